//! UnMonoid: lowers the monoid operations on linear values to ordinary arithmetic.
//!
//! # Note: presence
//!
//! A tangent or cotangent is *absent* where a value was never used. Absent times an infinite
//! partial is absent, whereas a computed zero times one is NaN. There are two lowerings.
//!
//! [`Presence::Tracked`] writes absent as `-0.0`, the one exact identity of addition, and keeps
//! every present zero at `+0.0`. Sums, moves, tapes and accumulators then carry presence for free,
//! and only a product must test for it. No value is compared with zero as a number, so the result
//! can be differentiated again.
//!
//! [`Presence::Ignored`] drops that test too. An absent value is then a zero, which either stays
//! a zero or meets a partial that is not finite and becomes NaN. Linear operations never lose a
//! NaN, so a derivative without one is the derivative that tracking would give. A NaN guard tests
//! each finished number; if one fails, the caller runs the fallback, which is the tracked program.

mod gain;

pub use gain::linear_gain;

use crate::ir::*;

/// How linear values are lowered. See the note above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Fast, and fails with [`Failure::Fallback`] where presence could have changed the result.
    Ignored,
    Tracked,
}

/// Whether a custom rule's use is differentiated again. Without tracking, a rule is skipped where
/// its cotangent is 0, which would lose that cotangent's own derivative. `depth` counts the
/// derivatives and rules around the region.
pub fn must_track_presence(region: &Region, depth: usize) -> bool {
    region.stmts.iter().any(|stmt| {
        let is_rule = matches!(stmt.op, Op::Custom(_));
        let inner = depth + usize::from(is_rule || matches!(stmt.op, Op::Derive(_)));
        let mut regions = stmt.op.regions().into_iter();
        (is_rule && depth >= 2) || regions.any(|region| must_track_presence(region, inner))
    })
}

/// `gain` is the same for every order of a program.
pub fn unmonoid(mut program: Program, presence: Presence, gain: f64) -> Program {
    let mut lowered = Renamer::default();
    // The derivative of a reciprocal underflows long before that of the quotient.
    let is_last_order = !(program.body).any(&mut |stmt| matches!(stmt.op, Op::Derive(_)));
    program.replace_stmts(|e, stmt| match stmt.prim() {
        Some((prim, args)) if prim.is_monoid() => {
            let value = lower(e, prim, args, presence, gain);
            lowered.0.insert(stmt.results[0], value);
        }
        Some((Prim::Binary(Binary::Div), &[a, b]))
            if presence == Presence::Ignored
                && is_last_order
                && stmt.at.phase != Phase::Primal
                && e.vars.literal(a).is_none()
                && e.ty(a).holds_floats() =>
        {
            lowered
                .0
                .insert(stmt.results[0], multiply_by_reciprocal(e, a, b));
        }
        Some((Prim::Check(Failure::Fallback), _)) if presence == Presence::Tracked => {}
        _ => e.push(stmt),
    });
    program.body.substitute(&mut |var| lowered.get(var));
    program
}

/// A partial's division, with a reciprocal that can be shared and hoisted. One that overflows is
/// made NaN, and so leaves the answer to the tracked program.
fn multiply_by_reciprocal(e: &mut Emitter, a: Var, b: Var) -> Var {
    let one = e.constant(1.0);
    let reciprocal = e.binary(Binary::Div, one, b);
    let finite = e.nan_unless_finite(reciprocal);
    e.binary(Binary::Mul, a, finite)
}

fn lower(e: &mut Emitter, prim: &Prim, args: &[Var], presence: Presence, gain: f64) -> Var {
    let (zero, absent) = (e.constant(0.0), e.constant(-0.0));
    let tracked = presence == Presence::Tracked;
    match (prim, args) {
        (Prim::Zero, []) => absent,
        (Prim::IsFallback, []) => e.constant(tracked),
        (Prim::Plus, &[a, b]) => e.binary(Binary::Add, a, b),
        (Prim::Scale, &[linear, partial]) if tracked => {
            let product = e.binary(Binary::Mul, linear, partial);
            let present = e.binary(Binary::Add, product, zero);
            let is_absent = e.unary(Unary::IsNegativeZero, linear);
            e.select(is_absent, absent, present)
        }
        (Prim::Scale, &[linear, partial]) => e.binary(Binary::Mul, linear, partial),
        (Prim::Inject | Prim::Total, &[x]) if tracked => e.binary(Binary::Add, x, zero),
        (Prim::Inject, &[x]) if gain != 1.0 => {
            let gain = e.constant(gain);
            e.binary(Binary::Mul, x, gain)
        }
        (Prim::Total, &[linear]) if gain != 1.0 => {
            let (finite, unit) = (e.nan_unless_finite(linear), e.constant(gain.recip()));
            let guarded = e.prim(Prim::NanGuard, &[finite]);
            let total = e.binary(Binary::Mul, guarded, unit);
            e.binary(Binary::Add, total, zero)
        }
        (Prim::Inject, &[x]) => e.binary(Binary::Add, x, absent),
        (Prim::Total, &[linear]) => {
            // The addition comes first, so that it can be fused with a last product.
            let total = e.binary(Binary::Add, linear, zero);
            e.prim(Prim::NanGuard, &[total])
        }
        (Prim::IsPresent, &[linear]) if tracked => {
            let is_absent = e.unary(Unary::IsNegativeZero, linear);
            e.unary(Unary::Not, is_absent)
        }
        (Prim::IsPresent, &[linear]) => {
            let guarded = e.prim(Prim::NanGuard, &[linear]);
            e.binary(Binary::Ne, guarded, zero)
        }
        _ => unreachable!("not a monoid operation"),
    }
}
