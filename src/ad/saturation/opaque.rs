//! Shadows of the statements whose arithmetic is not seen here: derivatives, custom rules and
//! external operations.
//!
//! These are guesses: that each result depends on every input, and that an infinite one comes from
//! a pole. A wrong guess makes a NaN slope that the fast version does not have. So a derivative
//! around a guess keeps a NaN only if it also has one with nothing detached.

use super::shadows::Shadows;
use crate::ir::*;

impl Shadows {
    /// A custom rule or an external operation.
    pub fn external(&mut self, mut stmt: Stmt) {
        let inputs = stmt.free();
        for region in stmt.op.regions_mut() {
            self.region(region, |_, _| {});
        }
        let origin = self.total(&inputs);
        self.opaque(stmt, origin, Emitter::push);
    }

    /// The function gains a result, the total of its results' and its seeds' shadows, for its
    /// derivatives to take theirs from.
    pub fn derivative(&mut self, mut stmt: Stmt) {
        let (original, earlier_guesses) = (stmt.clone(), self.guesses);
        let Op::Derive(derive) = &mut stmt.op else {
            unreachable!("a derivative");
        };
        for (&param, &at) in derive.function.params.iter().zip(&derive.at) {
            if self.has_shadow(param) {
                let outer = self.shadow(at);
                let varied = &mut |e: &mut Emitter, x: &[Var]| e.op(x[0], Binary::Add, 1.0);
                let shadow = self.e.map_scalars(&[outer], varied);
                self.shadows.insert(param, shadow);
            }
        }
        let is_nested = std::mem::replace(&mut self.e.is_inside_derivative, true);
        let (count, seeds) = (derive.function.results.len(), derive.seeds.clone());
        self.region(&mut derive.function, |this, results| {
            if is_nested {
                let total = this.total(&[&results[..], &seeds].concat());
                results.extend(total);
            }
        });
        self.e.is_inside_derivative = is_nested;
        let first_derived = derive.function.results.len();
        let origin = (first_derived > count).then(|| self.e.vars.fresh(Type::F64));
        if let Some(origin) = origin {
            match derive.mode {
                Mode::Forward => {
                    let tangent = self.e.vars.fresh(derive.linear_type(&Type::F64));
                    stmt.results.push(tangent);
                }
                Mode::Reverse => {
                    let absent = &mut |e: &mut Emitter, _: &[Var]| e.prim(Prim::Zero, &[]);
                    let seed = self.e.build(derive.directions.as_slice(), absent);
                    derive.seeds.push(seed);
                }
            }
            stmt.results.insert(count, origin);
        }
        if self.guesses == earlier_guesses {
            return self.opaque(stmt, origin, Emitter::push);
        }
        self.opaque(stmt, origin, |e, stmt| {
            push_confirmed(e, stmt, first_derived, &original, count);
        });
    }

    /// The sum of the shadows of those values that may follow a saturating function, if any does.
    fn total(&mut self, values: &[Var]) -> Option<Var> {
        let followers = values.iter().filter(|var| self.followers.contains(var));
        let shadows: Vec<Var> = followers.map(|var| self.shadows[var]).collect();
        (!shadows.is_empty()).then(|| sum(&mut self.e, &shadows))
    }

    /// Emits the statement with `push`. Any of its results may come from a pole, and from whatever
    /// `origin` is the shadow of.
    fn opaque(
        &mut self,
        mut stmt: Stmt,
        origin: Option<Var>,
        push: impl FnOnce(&mut Emitter, Stmt),
    ) {
        let (results, mut shadow) = (stmt.results.clone(), self.e.constant(1.0));
        let origin = origin.filter(|_| self.e.is_inside_derivative);
        for result in stmt.results.iter_mut().filter(|_| origin.is_some()) {
            if self.followers.contains(result) {
                *result = self.e.vars.fresh_like(*result);
            }
        }
        let renamed = stmt.results.clone();
        push(&mut self.e, stmt);
        if let Some(origin) = origin {
            shadow = self.e.binary(Binary::Add, origin, shadow);
            self.guesses += 1;
        }
        for (result, raw) in results.into_iter().zip(renamed) {
            if raw != result {
                let guard = &mut |e: &mut Emitter, x: &[Var]| steep_if_infinite(e, x[0], shadow);
                let guarded = self.e.map_scalars(&[raw], guard);
                self.rename_last(guarded, result);
            }
            if self.has_shadow(result) {
                self.bind_all(result, shadow);
            }
        }
    }
}

/// `y`, but where it is infinite with a NaN slope by all that its shadow depends on.
fn steep_if_infinite(e: &mut Emitter, y: Var, shadow: Var) -> Var {
    let wide = e.cast(Scalar::F64, y);
    let is_infinite = e.magnitude_is(wide, Binary::Eq, f64::INFINITY);
    let lost = e.call(Function::UnknownSlope, shadow);
    let steep = e.unary(Unary::Sqrt, lost);
    let zero = e.choose(is_infinite, steep, -0.0);
    let guarded = e.binary(Binary::Add, wide, zero);
    e.cast(e.ty(y).scalar(), guarded)
}

/// Emits a derivative whose derived values start at `first`. Where one of them is NaN, it gives that
/// of the `original`, whose own start at `first_original`.
fn push_confirmed(
    e: &mut Emitter,
    mut stmt: Stmt,
    first: usize,
    original: &Stmt,
    first_original: usize,
) {
    let derived = &mut stmt.results[first..][..original.results.len() - first_original];
    let results = VarList::from_slice(derived);
    derived
        .iter_mut()
        .for_each(|var| *var = e.vars.fresh_like(*var));
    let (doubted, at) = (derived.to_vec(), stmt.at);
    e.push(stmt);
    let total = sum(e, &doubted);
    let has_nan = e.binary(Binary::Ne, total, total);
    let confirmed = e.region(|e| {
        let copy = Renamer::default().copy(&mut e.vars, original);
        let others = copy.results[first_original..].to_vec();
        e.push(copy);
        let unless_nan = &mut |e: &mut Emitter, x: &[Var]| {
            let is_nan = e.binary(Binary::Ne, x[0], x[0]);
            e.select(is_nan, x[1], x[0])
        };
        let pairs = doubted.iter().zip(others);
        pairs
            .map(|(&own, other)| e.map_scalars(&[own, other], unless_nan))
            .collect()
    });
    let kept = e.region(|_| doubted);
    let op = Op::If(has_nan, Box::new([confirmed, kept]));
    e.push(Stmt { results, op, at });
}

/// The sum of every `f64` in these values.
fn sum(e: &mut Emitter, values: &[Var]) -> Var {
    fn add(e: &mut Emitter, sum: Var, value: Var) -> Var {
        if e.ty(value).is_scalar() {
            return e.binary(Binary::Add, sum, value);
        }
        let (count, zero) = (e.prim(Prim::Dim(0), &[value]), e.constant(0.0));
        e.counted(count, |e, i| {
            let part = e.index(value, &[i]);
            vec![(Output::Sum(sum), add(e, zero, part))]
        })[0]
    }
    let zero = e.constant(0.0);
    values.iter().fold(zero, |sum, &value| add(e, sum, value))
}
