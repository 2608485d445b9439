//! The shadows of scalar operations, and what they change in those operations' derivatives.

use super::saturation;
use super::shadows::Shadows;
use crate::ad::rules;
use crate::ir::Binary::{Add, And, Call, Div, Eq, Le, Lt, Mul, Or, Powi, Sub};
use crate::ir::*;

/// The shadow of a subnormal number in a function's tail, which a product may yet round to 0. No
/// sum of these comes near the 1 of a value that varies.
const FAINT: f64 = 1e-200;

impl Shadows {
    /// Emits `y = prim(args)`, and gives its shadow.
    pub fn scalar(&mut self, prim: &Prim, args: &[Var], y: Var) -> Var {
        let mut value = self.e.prim(prim.clone(), args);
        let shadows = self.operand_shadows(prim, args, value);
        let mut shadow = sum(&mut self.e, &shadows);
        let mut operands = VarList::from_slice(args);
        if self.e.is_inside_derivative
            && let Some(is_pole) = self.at_pole(prim, args, value)
        {
            for x in operands.iter_mut().filter(|x| self.followers.contains(x)) {
                let lost = self.e.call(Function::UnknownSlope, self.shadows[&*x]);
                // Subtracting 0 keeps the sign of a zero.
                let zero = self.e.choose(is_pole, lost, 0.0);
                *x = self.e.binary(Sub, *x, zero);
            }
        }
        value = self.e.prim(prim.clone(), &operands);
        if let Some([is_flat, is_fading]) = self.flatness(prim, args, value) {
            let with_value = self.e.binary(Add, shadow, value);
            let cut = self.e.select(is_flat, with_value, shadow);
            let lost = self.e.call(Function::UnknownSlope, cut);
            let faint = self.e.op(lost, Add, FAINT);
            shadow = self.e.select(is_fading, faint, shadow);
            shadow = self.e.select(is_flat, lost, shadow);
            let detached = self.e.detach(value);
            value = self.e.select(is_flat, detached, value);
        }
        self.rename_last(value, y);
        shadow
    }

    /// Where the derivative's rule passes nothing on, the fast version makes no NaN. So a shadow
    /// must be cut there too.
    fn operand_shadows(&mut self, prim: &Prim, args: &[Var], y: Var) -> VarList {
        let mut shadows = VarList::new();
        for (k, &x) in args.iter().enumerate() {
            if self.e.ty(x).holds_floats() {
                let (shadow, e) = (self.shadow(x), &mut self.e);
                shadows.push(match rules::is_flat(e, prim, args, y, k) {
                    None => shadow,
                    Some(always) if e.vars.literal(always).is_some() => e.detach(shadow),
                    Some(is_flat) => {
                        let detached = e.detach(shadow);
                        e.select(is_flat, detached, shadow)
                    }
                });
            }
        }
        shadows
    }

    /// Whether `y` is locally constant though its operands are not, and whether it is at most a
    /// subnormal number on the way there. `None` if it can be neither.
    fn flatness(&mut self, prim: &Prim, args: &[Var], y: Var) -> Option<[Var; 2]> {
        use Function::*;
        let is_tiny = |e: &mut Emitter, x| e.magnitude_is(x, Lt, f64::MIN_POSITIVE);
        if let Some(saturation) = saturation(prim) {
            let is_flat = saturation.test(&mut self.e, args[0]);
            return Some(match prim {
                // These are tiny only where they are steep.
                Prim::Unary(Unary::Call(Expm1 | Tanh | Atan | Erf)) => [is_flat; 2],
                _ => [is_flat, is_tiny(&mut self.e, y)],
            });
        }
        let factors = match prim {
            Prim::Binary(Mul) => args,
            Prim::Binary(Div | Call(Function2::Pow | Function2::Xlogy)) => &args[..1],
            _ => return None,
        };
        let has_fading_factor = self.any(factors, |this, factor| {
            // A zero must be constant. A subnormal number may be faint.
            let (shadow, e) = (this.shadow(factor), &mut this.e);
            let (is_zero, is_tiny) = (e.op(factor, Eq, 0.0), is_tiny(e, factor));
            let bound = e.choose(is_zero, 0.0, FAINT.sqrt());
            let is_faint = e.op(shadow, Le, bound);
            e.binary(And, is_tiny, is_faint)
        })?;
        let tests = [self.e.op(y, Eq, 0.0), is_tiny(&mut self.e, y)];
        Some(tests.map(|test| self.e.binary(And, test, has_fading_factor)))
    }

    /// Whether a finite operand has made `y` infinite, or a quotient NaN, if one can.
    fn at_pole(&mut self, prim: &Prim, args: &[Var], y: Var) -> Option<Var> {
        use {Function::*, Function2::*};
        let vars = &self.e.vars;
        let is_natural = |k| vars.int(k).is_some_and(|k| k >= 0);
        let operands = match (prim, args) {
            (Prim::Binary(Powi), &[_, k]) if is_natural(k) => return None,
            (Prim::Binary(Call(Pow)), &[_, k]) if vars.float(k) >= Some(0.0) => return None,
            (Prim::Binary(Powi | Call(Pow)), _) => &args[..1],
            (Prim::Binary(Div | Call(Xlogy | Polygamma)), _) => &args[1..],
            (Prim::Unary(Unary::Call(Log | Log1p | Log2 | Log10 | Lgamma)), _) => args,
            (Prim::Unary(Unary::Call(Logit | Atanh | Ndtri)), _) => args,
            (Prim::Call(function), _) if function.family == Family::Lbeta => args,
            _ => return None,
        };
        let is_finite = |e: &mut Emitter, x| e.magnitude_is(x, Lt, f64::INFINITY);
        let has_finite_operand = self.any(operands, |this, x| is_finite(&mut this.e, x))?;
        let is_singular = match prim {
            Prim::Binary(Div) => {
                let is_regular = is_finite(&mut self.e, y);
                self.e.unary(Unary::Not, is_regular)
            }
            _ => self.e.magnitude_is(y, Eq, f64::INFINITY),
        };
        Some(self.e.binary(And, is_singular, has_finite_operand))
    }

    /// Whether the test holds of any operand that may follow a saturating function, if one may.
    fn any(&mut self, operands: &[Var], test: impl Fn(&mut Self, Var) -> Var) -> Option<Var> {
        let mut found = None;
        for &operand in operands {
            if self.followers.contains(&operand) {
                let holds = test(self, operand);
                found = Some(found.map_or(holds, |other| self.e.binary(Or, other, holds)));
            }
        }
        found
    }
}

fn sum(e: &mut Emitter, terms: &[Var]) -> Var {
    let mut total = e.constant(-0.0);
    for &term in terms {
        let wide = e.cast(Scalar::F64, term);
        total = e.binary(Add, total, wide);
    }
    total
}
