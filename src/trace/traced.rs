//! A recorded function, and its derivatives.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::session::capture;
use super::value::for_tuples;
use super::{
    Compiled, Float, Input, IntoValue, Matrix, Scalar, SparseDerivative, Value, Vector, bind, dense,
};
use crate::builder::{Builder, Built, Term, Ty};
use crate::call::{self, Executable, Packing};
use crate::contain::contained;
use crate::error::Location;
use crate::ir::{VarMap, VarSet};
use crate::sparse::Order;
use crate::{Error, ErrorKind, Options, Result, Workspace};

/// A function or closure of up to 12 [`Value`]s, which [`trace`] can record.
/// `Parameters` is the tuple of their types, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be traced",
    note = "it must take up to 12 handles by value, and a closure must name their types, as in \
            `|w: Vector, b: Scalar| ...`"
)]
pub trait Traceable<Parameters> {
    /// The one parameter, or the tuple of them all.
    type Arguments: Value;
    /// The result.
    type Result: Value;

    #[doc(hidden)]
    const ARITY: usize;

    #[doc(hidden)]
    fn apply(self, arguments: Self::Arguments) -> Self::Result;
}

macro_rules! traceable {
    (@ $arguments:ty, $name:ident; $($part:ident: $argument:expr),*) => {
        impl<F: FnOnce($($part),*) -> Y, Y: IntoValue, $($part: Value),*> Traceable<($($part,)*)>
            for F
        {
            type Arguments = $arguments;
            type Result = Y::Value;

            const ARITY: usize = <[&str]>::len(&[$(stringify!($part)),*]);

            fn apply(self, $name: $arguments) -> Y::Value {
                self($($argument),*).into_value()
            }
        }
    };
    ($field:tt $only:ident $_unused:ident) => {
        traceable!(@ $only, argument; $only: argument);
    };
    ($($field:tt $part:ident $_unused:ident),*) => {
        traceable!(@ ($($part,)*), _arguments; $($part: _arguments.$field),*);
    };
}

for_tuples!(traceable);

/// Records a function by running it once on handles.
///
/// Rust's own loops, branches and calls run now, and leave only the operations on handles.
///
/// # Errors
/// If a handle is used outside the loop, branch or trace that made it, or a limit is passed. The
/// error names the line.
#[track_caller]
pub fn trace<P, F: Traceable<P>>(function: F) -> Result<Traced<F::Arguments, F::Result>> {
    let built = capture(|arguments| function.apply(arguments))?;
    let parameters = match F::ARITY {
        1 => built.params.clone(),
        _ => built.params[0].children().to_vec(),
    };
    Ok(Traced::new(Ok(built), parameters, false))
}

/// A recorded function from `A` to `Y`, whose derivatives are taken with respect to `W`.
///
/// `A` is the one parameter or the tuple of them all, and `W` is `A` until [`wrt`](Self::wrt)
/// chooses a part. Each derivative is a traced function too, so they compose; its own `W` is all of
/// its arguments again. An error in taking one is held until [`compile`](Self::compile).
#[must_use]
pub struct Traced<A, Y, W = A> {
    /// A function of one parameter, `A`.
    function: Result<Arc<Built>>,
    /// The parts of `A` that `Options::fixed_size` counts.
    parameters: Vec<Ty>,
    /// From `A` to `W`, with no statements. Without it, `W` is `A`.
    selection: Option<Arc<Built>>,
    /// Whether it holds bound data.
    is_bound: bool,
    types: PhantomData<fn(A, W) -> Y>,
}

/// What a derivative is made from: the function of `W` alone, its point, and any further argument.
struct Problem<'p> {
    function: &'p dyn Fn(Term) -> Result<Term>,
    at: Term,
    seed: Term,
}

impl<A: Value, Y: Value, W: Value> Traced<A, Y, W> {
    fn new(function: Result<Built>, parameters: Vec<Ty>, is_bound: bool) -> Self {
        Self {
            function: function.map(Arc::new),
            parameters,
            selection: None,
            is_bound,
            types: PhantomData,
        }
    }

    /// Chooses what derivatives are taken with respect to. The closure picks arguments, or fields
    /// of them, in any order: `|(w, b, _)| (w, b)`.
    #[track_caller]
    pub fn wrt<Part: Value>(&self, pick: impl FnOnce(A) -> Part) -> Traced<A, Y, Part> {
        let selection = capture(pick).and_then(only_picks).map(Arc::new);
        Traced {
            function: selection.clone().and(self.function.clone()),
            parameters: self.parameters.clone(),
            selection: selection.ok(),
            is_bound: self.is_bound,
            types: PhantomData,
        }
    }

    /// Fixes some arguments, and gives the function of the others. The closure parts the arguments,
    /// or their fields, into those that stay free and those that `data` gives. The data are copied.
    ///
    /// Compiling the new function, or a derivative of it, computes once what depends on the data
    /// alone, checks the indices among them, and takes their sizes as constants. An index that is
    /// out of bounds is still an error of each call.
    ///
    /// ```
    /// use cotangent::prelude::*;
    ///
    /// let loss = trace(|w: Vector, x: Matrix, y: Vector| (x.matvec(w) - y).powi(2).sum())?;
    /// let (x, y) = ([[1.0, 0.0], [1.0, 1.0]], [1.0, 3.0]);
    /// let gradient = loss.bind(|(w, x, y)| (w, (x, y)), (x, y)).grad().compile()?;
    /// assert_eq!(gradient.call([1.0, 1.0])?, [-2.0, -2.0]);
    /// # Ok::<(), cotangent::Error>(())
    /// ```
    #[track_caller]
    pub fn bind<Free: Value, Fixed: Value>(
        &self,
        split: impl FnOnce(A) -> (Free, Fixed),
        data: impl Input<Fixed>,
    ) -> Traced<Free, Y> {
        let location = Location::Rust(std::panic::Location::caller());
        let bound = capture(split)
            .and_then(|split| bind::bind(&*self.function.clone()?, &split, data, location));
        let parameters = match Free::ty().0 {
            Ty::Tuple(parts) => parts.to_vec(),
            only => vec![only],
        };
        Traced::new(bound, parameters, true)
    }

    /// From the arguments and a direction to the value and its derivative along that direction.
    #[track_caller]
    pub fn jvp(&self) -> Traced<(A, W), (Y, Y)> {
        self.derive(Some(W::ty().0), |b, p| {
            Ok(pair(b, b.jvp(&p.at, &p.seed, p.function)?))
        })
    }

    /// From the arguments and a cotangent of the result, to the value and the gradient of its
    /// inner product with that cotangent.
    #[track_caller]
    pub fn vjp(&self) -> Traced<(A, Y), (Y, W)> {
        self.derive(Some(Y::ty().0), |b, p| {
            Ok(pair(b, b.vjp(&p.at, &p.seed, p.function)?))
        })
    }

    /// The dense Jacobian, laid out as [`jacobian`](crate::jacobian) says.
    #[track_caller]
    pub fn jacobian(&self) -> Traced<A, Matrix> {
        self.derive(None, |b, p| Ok(dense::jacobian(b, &p.at, p.function)?.1))
    }

    /// The result's floats as a vector, and the Jacobian with a row for each.
    #[track_caller]
    pub fn value_and_jacobian(&self) -> Traced<A, (Vector, Matrix)> {
        self.derive(None, |b, p| {
            Ok(pair(b, dense::jacobian(b, &p.at, p.function)?))
        })
    }

    /// Finds the pattern of the Jacobian for the sizes and the integers of these arguments, and
    /// compiles the code for its entries. Rows and columns are those of [`jacobian`](Self::jacobian).
    ///
    /// # Errors
    /// If the sizes of the result depend on floats, or the matrix is too large.
    pub fn sparse_jacobian(&self, arguments: impl Input<A>) -> Result<SparseDerivative<A>> {
        self.sparse_jacobian_with(arguments, &Options::new(), &mut Workspace::new())
    }

    /// As [`sparse_jacobian`](Self::sparse_jacobian), with these options. The workspace's memory
    /// limit and its interrupter apply to the search for the pattern.
    pub fn sparse_jacobian_with(
        &self,
        arguments: impl Input<A>,
        options: &Options,
        workspace: &mut Workspace,
    ) -> Result<SparseDerivative<A>> {
        self.sparse(Order::Jacobian, arguments, options, workspace)
    }

    fn sparse(
        &self,
        order: Order,
        arguments: impl Input<A>,
        options: &Options,
        workspace: &mut Workspace,
    ) -> Result<SparseDerivative<A>> {
        let (prepared, selection) = (self.prepare(options)?, self.selection.as_deref());
        SparseDerivative::new(
            order,
            prepared,
            selection,
            &self.parameters,
            arguments,
            workspace,
        )
    }

    /// Compiles the function to native code, once for all sizes.
    pub fn compile(&self) -> Result<Compiled<A, Y>> {
        self.compile_with(&Options::new())
    }

    /// Compiles the function as the options say.
    pub fn compile_with(&self, options: &Options) -> Result<Compiled<A, Y>> {
        let (built, options) = self.prepare(options)?;
        let options = options.with_packing(Packing::of(&built.params[0], &built.result));
        Executable::new(built.program, built.locations, &options).map(Compiled::new)
    }

    /// What the compiler makes of the function, for people to read; the form may change.
    ///
    /// The stage is the name of a pass, `"schedule"`, `"lir"`, `"clif"`, `"asm"`, or `"remarks"`
    /// for how each loop runs. The error for any other name lists them all.
    pub fn listing(&self, stage: &str, options: &Options) -> Result<String> {
        let (built, options) = self.prepare(options)?;
        let options = options.with_packing(Packing::of(&built.params[0], &built.result));
        call::listing(built.program, built.locations, &options, stage)
    }

    /// The options without their fixed sizes, and the function with those built in, so that they
    /// outlast a change of parameters.
    #[cfg(any(feature = "argmin", feature = "nuts"))]
    pub(crate) fn with_fixed_sizes(&self, options: &Options) -> Result<(Options, Self)> {
        let (mut built, mut options) = self.prepare(options)?;
        built.program = options.check_sizes(built.program)?;
        let function = Ok(Arc::new(built));
        Ok((
            options,
            Self {
                function,
                ..self.clone()
            },
        ))
    }

    /// Prepares to compile the function ahead of time, under this name in C or in Rust.
    #[cfg(feature = "export")]
    pub fn export(&self, name: &str, options: &Options) -> Result<crate::Export> {
        let named = |(k, ty): (_, &Ty)| (format!("argument_{k}"), ty.clone());
        let parameters = match &self.parameters[..] {
            [] => vec![named((0, &Ty::unit()))],
            all => all.iter().enumerate().map(named).collect(),
        };
        Ok(crate::Export::new(name, self.prepare(options)?, parameters))
    }

    fn prepare(&self, options: &Options) -> Result<(Built, Options)> {
        let parameters = self.parameters.iter().map(|ty| (ty.width(), ty.rank() > 0));
        let options = options.for_arguments(&parameters.collect::<Vec<_>>())?;
        let options = options.with_bound_data(self.is_bound);
        Ok((Built::clone(&*self.function.clone()?), options))
    }

    /// A derivative, whose parameter is `A`, or with a seed the pair of `A` and that.
    #[track_caller]
    fn derive<B: Value, Z: Value>(
        &self,
        seed: Option<Ty>,
        make: fn(&Builder, Problem) -> Result<Term>,
    ) -> Traced<B, Z> {
        let location = Location::Rust(std::panic::Location::caller());
        let (selection, is_seeded) = (self.selection.as_deref(), seed.is_some());
        let derived = contained(|| {
            let (built, b) = (self.function.clone()?, Builder::new(location));
            let parameter = b.parameter(&B::ty().0);
            let (arguments, seed) = match is_seeded {
                true => (b.field(&parameter, 0)?, b.field(&parameter, 1)?),
                false => (parameter.clone(), b.tuple(&[])),
            };
            let at = match selection {
                Some(selection) => b.call(selection, std::slice::from_ref(&arguments))?,
                None => arguments.clone(),
            };
            let function = &|part| b.call(&built, &[with_part(&arguments, selection, part)]);
            let result = make(&b, Problem { function, at, seed })?;
            Ok(b.finish(&[parameter], &result))
        });
        Traced::new(
            derived,
            self.parameters.iter().cloned().chain(seed).collect(),
            self.is_bound,
        )
    }
}

/// For a function whose result is one number. For any other, see [`jacobian`](Self::jacobian) and
/// [`vjp`](Self::vjp).
impl<A: Value, T: Float, W: Value> Traced<A, Scalar<T>, W> {
    /// The gradient. It has the type and shape of `W`, with zeros for integers and `bool`s.
    #[track_caller]
    pub fn grad(&self) -> Traced<A, W> {
        self.derive(None, |b, p| Ok(b.value_and_grad(&p.at, p.function)?.1))
    }

    /// The value and the gradient, from one run.
    #[track_caller]
    pub fn value_and_grad(&self) -> Traced<A, (Scalar<T>, W)> {
        self.derive(None, |b, p| {
            Ok(pair(b, b.value_and_grad(&p.at, p.function)?))
        })
    }

    /// From the arguments and a direction to the Hessian times that direction, with no matrix made.
    #[track_caller]
    pub fn hvp(&self) -> Traced<(A, W), W> {
        self.derive(Some(W::ty().0), |b, p| {
            Ok(b.hvp(&p.at, &p.seed, p.function)?.2)
        })
    }

    /// The dense Hessian, with a row and a column for each float of `W`, in the order of
    /// [`jacobian`](crate::jacobian).
    #[track_caller]
    pub fn hessian(&self) -> Traced<A, Matrix> {
        self.derive(None, |b, p| dense::hessian(b, &p.at, p.function))
    }

    /// As [`sparse_jacobian`](Self::sparse_jacobian), for the Hessian, with both its triangles.
    pub fn sparse_hessian(&self, arguments: impl Input<A>) -> Result<SparseDerivative<A>> {
        self.sparse_hessian_with(arguments, &Options::new(), &mut Workspace::new())
    }

    /// As [`sparse_jacobian_with`](Self::sparse_jacobian_with), for the Hessian.
    pub fn sparse_hessian_with(
        &self,
        arguments: impl Input<A>,
        options: &Options,
        workspace: &mut Workspace,
    ) -> Result<SparseDerivative<A>> {
        self.sparse(Order::Hessian, arguments, options, workspace)
    }
}

fn pair(b: &Builder, (first, second): (Term, Term)) -> Term {
    b.tuple(&[first, second])
}

fn only_picks(selection: Built) -> Result<Built> {
    let (vars, body) = (&selection.program.vars, &selection.program.body);
    let mut unpicked: VarSet = body.params.iter().copied().collect();
    let mut floats = body
        .results
        .iter()
        .filter(|&&leaf| vars.ty(leaf).holds_floats());
    if body.stmts.is_empty() && floats.all(|leaf| unpicked.remove(leaf)) {
        return Ok(selection);
    }
    let message =
        "`wrt` must pick arguments or their fields, each at most once, and compute nothing";
    Err(Error::new(ErrorKind::Program, message).at(selection.locations[0].clone()))
}

/// The arguments with their selected part replaced.
fn with_part(arguments: &Term, selection: Option<&Built>, part: Term) -> Term {
    let Some(selection) = selection else {
        return part;
    };
    let body = &selection.program.body;
    let picked: VarMap<_> = body.results.iter().copied().zip(part.leaves).collect();
    let mut arguments = arguments.clone();
    for (leaf, param) in arguments.leaves.iter_mut().zip(&body.params) {
        *leaf = *picked.get(param).unwrap_or(leaf);
    }
    arguments
}

impl<A, Y, W> Clone for Traced<A, Y, W> {
    fn clone(&self) -> Self {
        Self {
            function: self.function.clone(),
            parameters: self.parameters.clone(),
            selection: self.selection.clone(),
            is_bound: self.is_bound,
            types: PhantomData,
        }
    }
}

impl<A: Value, Y: Value, W> fmt::Debug for Traced<A, Y, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Traced({} -> {})", A::ty().0, Y::ty().0)
    }
}
