//! How far two right answers may lie apart.
//!
//! Regrouping a sum can tip a comparison, or change what is left after a cancellation. So where
//! results differ by more than a tight tolerance, the reference runs again with exaggerated rounding
//! errors, and the difference must be within the spread of those runs.

use super::engine::{Outcome, Subject};
use super::tape::Dice;
use super::types::Parts;
use crate::ir::*;
use crate::model::Value;
use crate::schedule::Singles;

const NOISE: f64 = 1e-13;
/// That of an exponential which native code may compute in `f32`: its documented 2 ULP.
const SINGLE_NOISE: f64 = 2.4e-7;
const RUNS: u64 = 96;

pub fn is_close(a: f64, b: f64, slack: f64) -> bool {
    let tolerance = 1e-11 * (1.0 + a.abs().min(b.abs())) + slack;
    a == b
        || (a.is_nan() && b.is_nan())
        || (a.is_finite() && b.is_finite() && (a - b).abs() <= tolerance)
}

/// From the least to the greatest of those that are finite.
pub fn width(floats: impl Iterator<Item = f64> + Clone) -> f64 {
    let finite = floats.filter(|x| x.is_finite());
    let ends = finite.clone().reduce(f64::max).zip(finite.reduce(f64::min));
    ends.map_or(0.0, |(greatest, least)| greatest - least)
}

/// How far rounding moves the floats of a finite result, in all.
pub fn spread(subject: &Subject, arguments: &[Value], exact: &Parts) -> f64 {
    let mut peers = noisy_results(subject, arguments);
    peers.retain(|peer| peer.form == exact.form);
    peers.push(exact.clone());
    let spread = |k| width(peers.iter().map(|peer| peer.floats[k]));
    (0..exact.floats.len()).map(spread).sum()
}

pub fn noisy_results(subject: &Subject, arguments: &[Value]) -> Vec<Parts> {
    let results = noisy_runs(subject, arguments).filter_map(|outcome| match outcome {
        Outcome::Gave(value) => Some(Parts::of(&value)),
        _ => None,
    });
    results.collect()
}

pub fn noisy_runs(subject: &Subject, arguments: &[Value]) -> impl Iterator<Item = Outcome> {
    let orders = orders(&subject.reference.body);
    let singles = Singles::of(&subject.reference, &|_| false).exponentials;
    let noise = move |var: Var| match singles.contains_key(&var) {
        true => Some(SINGLE_NOISE),
        false => (!orders.contains(&var)).then_some(NOISE),
    };
    let programs = (0..RUNS).map(move |seed| {
        let Program { vars, mut body } = subject.reference.clone();
        let mut e = Emitter::new(vars);
        let phase = e.constant(1.0);
        disturb(&mut e, &mut body, phase, &noise, &mut Dice(seed));
        Program { vars: e.vars, body }
    });
    (subject.run_variants("noisy", programs, arguments)).into_iter()
}

/// The orders of polygamma functions, which are computed as floats but must stay whole.
fn orders(body: &Region) -> VarSet {
    let mut orders = VarSet::default();
    body.walk(&mut |stmt| {
        if let Some((Prim::Binary(Binary::Call(Function2::Polygamma)), &[order, _])) = stmt.prim() {
            orders.insert(order);
        }
    });
    orders
}

fn rounds(stmt: &Stmt, result: usize) -> bool {
    use Binary::*;
    match &stmt.op {
        Op::Prim(Prim::Binary(op), _) => matches!(op, Add | Sub | Mul | Div | Powi | Call(_)),
        Op::Prim(Prim::Call(_), _) => true,
        Op::Prim(prim, _) => prim.is_call(),
        Op::Loop(looped) => matches!(looped.outputs[result], Output::Sum(_)),
        _ => false,
    }
}

/// `phase` differs from iteration to iteration, so that the errors of a sum's terms do not cancel.
/// Its pace differs from run to run, so that any iteration may win a tie.
fn disturb(
    e: &mut Emitter,
    region: &mut Region,
    mut phase: Var,
    noise: &dyn Fn(Var) -> Option<f64>,
    dice: &mut Dice,
) {
    e.open();
    if let [index] = region.params[..]
        && *e.ty(index) == Type::I64
    {
        let iteration = e.cast(Scalar::F64, index);
        let pace = e.constant(2.0 + dice.signed());
        let turned = e.binary(Binary::Mul, iteration, pace);
        let angle = e.binary(Binary::Add, turned, phase);
        phase = e.unary(Unary::Call(Function::Sin), angle);
    }
    for mut stmt in std::mem::take(&mut region.stmts) {
        for inner in stmt.op.regions_mut() {
            disturb(e, inner, phase, noise, dice);
        }
        let mut renamed = Vec::new();
        for k in 0..stmt.results.len() {
            let result = stmt.results[k];
            if *e.ty(result) == Type::F64
                && rounds(&stmt, k)
                && let Some(noise) = noise(result)
            {
                let exact = e.vars.fresh(Type::F64);
                renamed.push((exact, std::mem::replace(&mut stmt.results[k], exact), noise));
            }
        }
        e.push(stmt);
        for (exact, result, noise) in renamed {
            let (size, one) = (e.constant(noise * dice.signed()), e.constant(1.0));
            let error = e.binary(Binary::Mul, size, phase);
            let factor = e.binary(Binary::Add, one, error);
            let args = [exact, factor][..].into();
            let mut noisy = e.statement(Op::Prim(Prim::Binary(Binary::Mul), args));
            noisy.results[0] = result;
            e.push(noisy);
        }
    }
    region.stmts = e.close(Vec::new(), Vec::new()).stmts;
}
