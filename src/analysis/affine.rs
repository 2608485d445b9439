//! Integers as sums of multiples of others: how an index moves with a loop.
//!
//! Arithmetic wraps, and so do these identities: they hold modulo 2⁶⁴.

use smallvec::SmallVec;

use crate::ir::*;

/// The most definitions that one question follows.
const STEPS: usize = 32;

#[derive(Default)]
pub struct Affine {
    /// The integer sums, differences and products.
    definitions: VarMap<(Binary, [Var; 2])>,
    /// How many loops lie around each variable, unless none does.
    depths: VarMap<usize>,
}

/// `stride * index + constant`, plus multiples of other variables.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    pub stride: i64,
    pub constant: i64,
    pub terms: SmallVec<[(Var, i64); 2]>,
}

impl Linear {
    /// Whether it rises or falls by one on each iteration.
    pub fn is_unit(&self) -> bool {
        self.stride.unsigned_abs() == 1
    }

    /// Computes its value in the first iteration.
    pub fn first(&self, e: &mut Emitter) -> Var {
        let constant = e.constant(self.constant);
        self.terms.iter().fold(constant, |sum, &(var, times)| {
            let times = e.constant(times);
            let term = e.binary(Binary::Mul, var, times);
            e.binary(Binary::Add, term, sum)
        })
    }
}

/// The variable and the constant of `base + constant`, as the simplifier writes that.
pub fn plus_constant(prim: &Prim, args: &[Var], vars: &Vars) -> Option<(Var, i64)> {
    match (prim, args) {
        (Prim::Binary(Binary::Add), &[base, by]) => Some((base, vars.int(by)?)),
        _ => None,
    }
}

impl Affine {
    pub fn of(region: &Region, vars: &Vars) -> Self {
        let mut affine = Self::default();
        affine.region(region, 0, vars);
        affine
    }

    /// Of one loop, to which all else is outside.
    pub fn of_loop(looped: &Loop, vars: &Vars) -> Self {
        let mut affine = Self::default();
        affine.repeat(looped, 1, vars);
        affine
    }

    fn repeat(&mut self, looped: &Loop, depth: usize, vars: &Vars) {
        (self.depths).extend(looped.carried().map(|(param, ..)| (param, depth)));
        self.region(&looped.body, depth, vars);
    }

    fn region(&mut self, region: &Region, depth: usize, vars: &Vars) {
        let defined = region.stmts.iter().flat_map(|stmt| &stmt.results);
        let inside = defined.chain(&region.params).take_while(|_| depth > 0);
        self.depths.extend(inside.map(|&var| (var, depth)));
        for stmt in &region.stmts {
            match &stmt.op {
                &Op::Prim(
                    Prim::Binary(op @ (Binary::Add | Binary::Sub | Binary::Mul)),
                    ref args,
                ) if vars.ty(args[0]).is(Scalar::I64) => {
                    (self.definitions).insert(stmt.results[0], (op, [args[0], args[1]]));
                }
                Op::Loop(looped) => self.repeat(looped, depth + 1, vars),
                op => (op.regions().into_iter()).for_each(|inner| self.region(inner, depth, vars)),
            }
        }
    }

    /// How many loops lie around a variable's definition.
    pub fn depth(&self, var: Var) -> usize {
        self.depths.get(&var).copied().unwrap_or(0)
    }

    /// Whether a variable that is visible in the loop with this index comes from outside it.
    pub fn is_outside(&self, var: Var, index: Var) -> bool {
        self.depth(var) < self.depth(index)
    }

    /// An integer as another plus a constant, which may be 0.
    pub fn offset(&self, var: Var, vars: &Vars) -> (Var, i64) {
        let definition = self.definitions.get(&var);
        let sum = definition.and_then(|(op, args)| plus_constant(&Prim::Binary(*op), args, vars));
        sum.unwrap_or((var, 0))
    }

    /// An integer in the loop with this index. Each term is one that the loop reads or defines.
    pub fn in_loop(&self, var: Var, index: Var, vars: &Vars) -> Linear {
        let is_open = |var| !self.is_outside(var, index);
        let mut linear = self.expand(&[(var, 1)], is_open, |var| var, vars);
        if let Some(at) = linear.terms.iter().position(|term| term.0 == index) {
            linear.stride = linear.terms.remove(at).1;
        }
        linear
    }

    /// The sum of these multiples, if its variables cancel. Equal variables have one `canonical`.
    pub fn constant_sum(
        &self,
        multiples: &[(Var, i64)],
        canonical: impl Fn(Var) -> Var,
        vars: &Vars,
    ) -> Option<i64> {
        let linear = self.expand(multiples, |_| true, canonical, vars);
        linear.terms.is_empty().then_some(linear.constant)
    }

    /// Replaces each open variable by its definition, and gathers like terms.
    fn expand(
        &self,
        multiples: &[(Var, i64)],
        is_open: impl Fn(Var) -> bool,
        canonical: impl Fn(Var) -> Var,
        vars: &Vars,
    ) -> Linear {
        let (mut linear, mut steps) = (Linear::default(), 0..STEPS);
        let mut pending = SmallVec::<[_; 4]>::from_slice(multiples);
        while let Some((var, times)) = pending.pop() {
            let var = canonical(var);
            let definition = self.definitions.get(&var);
            let definition = definition.filter(|_| is_open(var) && steps.next().is_some());
            match (vars.int(var), definition) {
                (Some(value), _) => {
                    linear.constant = linear.constant.wrapping_add(value.wrapping_mul(times));
                }
                (_, Some(&(Binary::Add, [a, b]))) => pending.extend([(b, times), (a, times)]),
                (_, Some(&(Binary::Sub, [a, b]))) => {
                    pending.extend([(b, times.wrapping_neg()), (a, times)]);
                }
                (_, Some(&(_, [a, b]))) if let Some(factor) = vars.int(b) => {
                    pending.push((a, times.wrapping_mul(factor)));
                }
                _ => match linear.terms.iter_mut().find(|term| term.0 == var) {
                    Some(term) => term.1 = term.1.wrapping_add(times),
                    None => linear.terms.push((var, times)),
                },
            }
        }
        linear.terms.retain(|term| term.1 != 0);
        linear
    }

    /// As `in_loop`, if nothing but the index changes from one iteration to the next.
    pub fn along(&self, var: Var, index: Var, vars: &Vars) -> Option<Linear> {
        let linear = self.in_loop(var, index, vars);
        let is_fixed = |term: &(Var, i64)| self.is_outside(term.0, index);
        linear.terms.iter().all(is_fixed).then_some(linear)
    }

    /// Whether an integer rises or falls by one on each iteration, and so never repeats.
    pub fn moves_by_one(&self, var: Var, index: Var, vars: &Vars) -> bool {
        self.along(var, index, vars)
            .is_some_and(|linear| linear.is_unit())
    }
}
