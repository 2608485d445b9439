//! The intermediate representation, in A-normal form.
//!
//! Invariants, which [`verify`] checks:
//! - A variable is defined once, and is visible from there to the end of its region. Literals are
//!   variables with no definition, visible everywhere.
//! - There are no tuples or sum types: the builder spreads them over several variables.
//! - Arithmetic is on `f64` and `i64`. The narrow types only pass through casts and arrays.
//! - Arrays are immutable. The one effect is adding to an accumulator, which is opened and closed
//!   in one region and never leaves it, so each addition names its accumulator statically.
//! - Every operation checks its own operands, so no rewrite can make a program unsafe. A statement
//!   whose results are unused may be dropped even if it could fail; a `Check` lives as long as its
//!   region does, and one that a size is a constant keeps its region alive.

mod data;
mod effects;
mod emitter;
mod external;
mod failure;
mod formula;
mod op;
mod print;
mod saturation;
mod types;
mod vars;
mod verify;
mod visit;

pub use cotangent_runtime::math::{Distribution, Family, Function, Function2, Special};
pub use data::{Array, Datum, Elements, Literal};
pub use effects::{Fails, Placement, Work};
pub use emitter::Emitter;
pub use external::{Emitted, External, Operation, Situation};
pub use failure::{Failure, Fault, Test};
pub use formula::Operand;
pub use op::{Binary, Bits, Prim, Table, Unary};
pub use saturation::Saturation;
pub use types::{Scalar, Type};
pub use vars::{Var, VarList, VarMap, VarSet, Vars};
pub use verify::{Stage, verify};
pub use visit::Renamer;

/// A whole function. Its arguments are its body's parameters.
#[derive(Clone)]
pub struct Program {
    pub vars: Vars,
    pub body: Region,
}

#[derive(Clone, Default)]
pub struct Region {
    pub params: Vec<Var>,
    pub stmts: Vec<Stmt>,
    pub results: Vec<Var>,
}

#[derive(Clone)]
pub struct Stmt {
    pub results: VarList,
    pub op: Op,
    pub at: Position,
}

/// Where in the user's source a statement comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position {
    /// An index into the front end's table of locations.
    pub location: u32,
    pub phase: Phase,
}

/// Whether a statement computes the user's function or a derivative of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Phase {
    #[default]
    Primal,
    Forward,
    Reverse,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Primal => "primal",
            Self::Forward => "forward",
            Self::Reverse => "reverse",
        }
    }
}

#[derive(Clone)]
pub enum Op {
    Prim(Prim, VarList),
    /// Runs the first region if the condition holds, else the second.
    If(Var, Box<[Region; 2]>),
    Loop(Box<Loop>),
    /// Runs a region. Reverse mode keeps no tape of it, and runs it again.
    Recompute(Box<Region>),
    Custom(Box<Custom>),
    Derive(Box<Derive>),
    External(Box<External>),
}

/// The one loop: every build, map, reduction, fold, scan and while loop.
///
/// The body's one parameter counts the iterations from 0. Its `k`th result goes to `outputs[k]`,
/// which makes the statement's `k`th result. Without a `Carry`, the iterations are independent.
#[derive(Clone)]
pub struct Loop {
    pub iterations: Iterations,
    pub outputs: Vec<Output>,
    pub body: Region,
    /// Whether it was written as a statement, so that its state may hide a sum or a build. One who
    /// writes `fold` or `iterate` has chosen it over those.
    pub is_statement: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Iterations {
    /// So many, or none if the count is negative.
    Count(Var),
    /// For as long as this `bool`, the `param` of a `Carry`, holds before the iteration.
    While(Var),
}

/// What a loop does with a value that its body yields in each iteration.
#[derive(Clone, PartialEq, Eq)]
pub enum Output {
    /// Hands it to the next iteration as `param`, and gives the last. `same_shape` records that an
    /// array is known to keep the shape of `init`.
    ///
    /// CHAD's `Fold1Inner` is a loop with this output. Only the builder, which cuts a long vector
    /// into runs, needs the commutativity flag.
    Carry {
        param: Var,
        init: Var,
        same_shape: bool,
    },
    /// Adds it, in any grouping, to this initial `f64` or `i64`: CHAD's `Sum1Inner`.
    Sum(Var),
    /// The largest `f64`: NaN if any is, `-inf` if there is none. It has no derivative.
    Max,
    /// The iteration of the first NaN, or else of the first largest `f64` or `i64`; 0 with no
    /// iterations. CHAD's `Maximum1Inner` is this and a read of the winner, which alone gets a
    /// cotangent.
    ArgMax,
    /// As `ArgMax`, of the smallest.
    ArgMin,
    /// An array of rank 1 with an element for each iteration. The elements may be arrays of any
    /// shapes. CHAD's `Build` is a parallel loop with this output, or with `Stack` for each further
    /// axis.
    Collect,
    /// An array of one rank more than the yielded arrays, which must have these sizes.
    Stack(VarList),
}

/// A function with the user's own reverse rule. The statement's results are those of `forward`.
#[derive(Clone)]
pub struct Custom {
    pub args: Vec<Var>,
    /// From `args` to `value_count` values, followed by the tape.
    pub forward: Region,
    pub value_count: usize,
    /// From the tape and then a cotangent for each value that holds floats, to a cotangent for
    /// each argument that holds floats. These are ordinary numbers, of the types they belong to.
    pub backward: Region,
}

/// A derivative. The statement gives the function's results, then the derived linear values.
///
/// The function's parameters and results all hold floats, apart from results that just pass
/// through. Linear values (see [`Prim::Zero`]) have the type [`Type::linear`].
#[derive(Clone)]
pub struct Derive {
    pub mode: Mode,
    pub function: Region,
    pub at: Vec<Var>,
    /// Forward: a tangent for each parameter. Reverse: a cotangent for each result that holds
    /// floats. Shapes must match. The statement gives the opposite list.
    pub seeds: Vec<Var>,
    /// If given, the seeds and the derived values have one more axis, first and of this size. The
    /// function runs once for all of these directions.
    pub directions: Option<Var>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Forward,
    Reverse,
}

impl Derive {
    /// The type of the seed or derived value that belongs to a value of the function.
    pub fn linear_type(&self, primal: &Type) -> Type {
        let rank = primal.rank() + usize::from(self.directions.is_some());
        primal.linear().with_rank(rank)
    }
}

impl Loop {
    pub fn index(&self) -> Var {
        self.body.params[0]
    }

    pub fn count(&self) -> Option<Var> {
        match self.iterations {
            Iterations::Count(count) => Some(count),
            Iterations::While(_) => None,
        }
    }

    /// Whether the iterations may run in any order.
    pub fn is_parallel(&self) -> bool {
        self.carried().next().is_none()
    }

    /// Whether it is parallel and builds no array.
    pub fn is_reduction(&self) -> bool {
        self.is_parallel() && !self.outputs.iter().any(Output::is_array)
    }

    pub fn has_loops(&self) -> bool {
        self.body.any(&mut |stmt| stmt.as_loop().is_some())
    }

    pub fn has_recurrences(&self) -> bool {
        (self.body).any(&mut |stmt| stmt.as_loop().is_some_and(|inner| !inner.is_parallel()))
    }

    pub fn has_calls(&self) -> bool {
        (self.body).any(&mut |stmt| stmt.prim().is_some_and(|(prim, _)| prim.is_call()))
    }

    /// Each carried value as `(param, init, next)`.
    pub fn carried(&self) -> impl Iterator<Item = (Var, Var, Var)> {
        let yields = self.outputs.iter().zip(&self.body.results);
        yields.filter_map(|(output, &next)| match *output {
            Output::Carry { param, init, .. } => Some((param, init, next)),
            _ => None,
        })
    }
}

impl Output {
    pub fn carry(param: Var, init: Var) -> Self {
        Self::Carry {
            param,
            init,
            same_shape: false,
        }
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Collect | Self::Stack(_))
    }

    /// The sizes of an array's rows. An element has none.
    pub fn row_dims(&self) -> &[Var] {
        match self {
            Self::Stack(dims) => dims,
            _ => &[],
        }
    }

    /// The type of the loop's result, given that of the yielded value.
    pub fn result_type(&self, yielded: &Type) -> Type {
        match self {
            Self::Carry { .. } | Self::Sum(_) | Self::Max => yielded.clone(),
            Self::ArgMax | Self::ArgMin => Type::I64,
            Self::Collect => Type::array(yielded.clone(), 1),
            Self::Stack(_) => yielded.with_rank(yielded.rank() + 1),
        }
    }
}
