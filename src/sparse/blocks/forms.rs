//! Linear numbers as sums of terms at compile time, and the code for their partials.
//!
//! A partial is computed in the outermost region that has its operands, and stored once for each
//! iteration of the loops around that region. A sign is kept apart, so that a partial and its
//! negation are stored once.

use rustc_hash::FxHashMap;

use crate::interp;
use crate::ir::*;

/// A stored partial is named by an integer. So many low bits are its number and then its sign, and
/// the rest is the iteration.
pub const PARTIAL_BITS: u32 = 20;

/// The numbers of the partials that are these constants.
pub const ONE: usize = 0;
pub const ZERO: usize = 1;

#[derive(Clone, Copy)]
pub struct Partial {
    pub var: Var,
    pub is_negated: bool,
}

/// Linear numbers that were read, in their order as variables, each with its partial.
pub type Form = Vec<(Var, Partial)>;

/// An open region.
#[derive(Default)]
pub struct Frame {
    /// The counts of the loops around it.
    pub counts: Vec<Var>,
    /// The iteration, counted through all those loops.
    pub position: Option<Var>,
    /// The depth of the innermost side of a branch on floats around it.
    pub floor: usize,
    pub is_in_branch: bool,
    /// What it must hand on to be stored, by the numbers of the partials.
    pub stored: Vec<(usize, Var)>,
    numbers: VarMap<usize>,
}

pub struct Forms {
    pub e: Emitter,
    pub frames: Vec<Frame>,
    /// For each stored partial, the counts of its loops.
    pub counts: Vec<Vec<Var>>,
    depths: VarMap<usize>,
    shared: FxHashMap<(Prim, VarList), Var>,
}

impl Forms {
    pub fn new(vars: Vars) -> Self {
        let mut forms = Self {
            e: Emitter::new(vars),
            frames: vec![Frame::default()],
            counts: Vec::new(),
            depths: VarMap::default(),
            shared: FxHashMap::default(),
        };
        for constant in [1.0, 0.0] {
            let constant = forms.constant(constant);
            forms.store(constant);
        }
        forms
    }

    pub fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a region is open")
    }

    /// Opens a region that is like the current one, but has stored nothing.
    pub fn open(&mut self) -> &mut Frame {
        let outer = self.frame();
        let inner = Frame {
            counts: outer.counts.clone(),
            position: outer.position,
            floor: outer.floor,
            is_in_branch: outer.is_in_branch,
            ..Frame::default()
        };
        self.frames.push(inner);
        self.e.open();
        self.frame()
    }

    /// Gives the statements of the current region, and what it must hand on.
    pub fn close(&mut self) -> (Vec<Stmt>, Vec<(usize, Var)>) {
        let frame = self.frames.pop().expect("a region is open");
        (self.e.close(Vec::new(), Vec::new()).stmts, frame.stored)
    }

    /// How many regions lie around the variable's definition.
    pub fn depth(&self, var: Var) -> usize {
        self.depths.get(&var).copied().unwrap_or(0)
    }

    /// Notes that the current region defines the variable.
    pub fn define(&mut self, var: Var) {
        self.depths.insert(var, self.frames.len() - 1);
    }

    /// An operation that cannot fail, once and as far out as it can be.
    pub fn compute(&mut self, prim: Prim, args: &[Var]) -> Var {
        let literals: Option<Vec<_>> = args.iter().map(|&v| self.e.vars.literal(v)).collect();
        if let Some(folded) = literals.and_then(|literals| interp::scalar(&prim, &literals)) {
            return self.e.constant(folded);
        }
        let key = (prim.clone(), VarList::from_slice(args));
        if let Some(&known) = self.shared.get(&key) {
            return known;
        }
        let stmt = self.e.statement(Op::Prim(prim, args.into()));
        let (result, depth) = (stmt.results[0], args.iter().map(|&v| self.depth(v)).max());
        self.e.frames[depth.unwrap_or(0)].push(stmt);
        self.depths.insert(result, depth.unwrap_or(0));
        self.shared.insert(key, result);
        result
    }

    /// A commutative operation, whose operands' order must not keep it from being shared.
    pub fn commute(&mut self, op: Binary, a: Var, b: Var) -> Var {
        self.compute(Prim::Binary(op), &[a.min(b), a.max(b)])
    }

    pub fn constant(&mut self, value: f64) -> Partial {
        Partial {
            var: self.e.constant(value.abs()),
            is_negated: value < 0.0,
        }
    }

    pub fn partial(&mut self, var: Var) -> Partial {
        let is_negated = false;
        match self.e.vars.float(var) {
            Some(value) => self.constant(value),
            None => Partial { var, is_negated },
        }
    }

    /// A form times or over a number.
    pub fn scale(&mut self, form: &Form, op: Binary, by: Partial) -> Form {
        let one = self.e.constant(1.0);
        let term = |&(source, own): &(Var, Partial)| {
            let var = match op {
                _ if by.var == one => own.var,
                Binary::Mul if own.var == one => by.var,
                Binary::Mul => self.commute(op, own.var, by.var),
                _ => self.compute(Prim::Binary(op), &[own.var, by.var]),
            };
            let is_negated = own.is_negated != by.is_negated;
            (source, Partial { var, is_negated })
        };
        form.iter().map(term).collect()
    }

    /// The sum of some terms, with those of one source added up.
    pub fn sum(&mut self, mut terms: Form) -> Form {
        terms.sort_by_key(|term| term.0);
        let same = |terms: &[(Var, Partial)]| {
            let partials = terms[1..].iter().map(|term| term.1);
            (terms[0].0, partials.fold(terms[0].1, |a, b| self.add(a, b)))
        };
        terms.chunk_by(|a, b| a.0 == b.0).map(same).collect()
    }

    fn add(&mut self, a: Partial, b: Partial) -> Partial {
        let (a, b) = if a.var <= b.var { (a, b) } else { (b, a) };
        let op = match a.is_negated == b.is_negated {
            true => Binary::Add,
            false => Binary::Sub,
        };
        let sum = self.compute(Prim::Binary(op), &[a.var, b.var]);
        let mut sum = self.partial(sum);
        sum.is_negated ^= a.is_negated;
        sum
    }

    /// Has a partial stored, and gives its name as a float. Under a branch on floats it is stored
    /// from there, so that it is 0 where the other side is taken.
    fn store(&mut self, partial: Partial) -> Var {
        let depth = self.depth(partial.var).max(self.frame().floor);
        let frame = &mut self.frames[depth];
        let number = *frame.numbers.entry(partial.var).or_insert_with(|| {
            frame.stored.push((self.counts.len(), partial.var));
            self.counts.push(frame.counts.clone());
            self.counts.len() - 1
        });
        let position = frame.position;
        let mut name = (self.e).constant(2 * number as i64 + i64::from(partial.is_negated));
        if let Some(position) = position {
            let unit = self.e.constant(1_i64 << PARTIAL_BITS);
            let high = self.commute(Binary::Mul, position, unit);
            name = self.commute(Binary::Add, high, name);
        }
        self.compute(Prim::Cast(Scalar::F64), &[name])
    }

    /// The code that tells a survey the terms of a linear number of this type.
    pub fn emit(&mut self, form: &Form, scalar: Scalar) -> Var {
        let (one, mut sum) = (self.e.constant(1.0), None);
        for &(source, partial) in form {
            let source = self.e.cast(Scalar::F64, source);
            let is_plain = partial.var == one && !partial.is_negated && self.frame().floor == 0;
            sum = Some(match sum {
                None if is_plain => source,
                _ => {
                    let rest = sum.unwrap_or_else(|| self.e.constant(0.0));
                    let name = self.store(partial);
                    self.e.special(Family::MulAdd, &[name, source, rest])
                }
            });
        }
        let sum = sum.unwrap_or_else(|| self.e.constant(0.0));
        self.e.cast(scalar, sum)
    }
}
