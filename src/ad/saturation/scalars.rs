//! The shadows of scalar operations, and what they change in those operations' derivatives.

use super::saturation;
use super::shadows::Shadows;
use crate::ad::rules;
use crate::ir::Binary::{Add, And, Call, Div, Eq, Le, Lt, Mul, Or, Powi};
use crate::ir::*;

/// The shadow of a subnormal number in a function's tail, which a product may yet round to 0. No
/// sum of these comes near the 1 of a value that varies.
const FAINT: f64 = 1e-200;

impl Shadows {
    /// Emits `y = prim(args)`, and gives its shadow.
    pub fn scalar(&mut self, prim: &Prim, args: &[Var], y: Var) -> Var {
        let is_float = |var: &Var| self.e.ty(*var).holds_floats();
        let floats: VarList = args.iter().copied().filter(is_float).collect();
        let shadows = self.operand_shadows(prim, args);
        let mut shadow = sum(&mut self.e, &shadows);
        if let Prim::StopGradient | Prim::Unary(Unary::Floor | Unary::Ceil) = prim {
            shadow = self.e.detach(shadow);
        }
        let mut value = self.e.prim(prim.clone(), args);
        if let Some([is_flat, is_fading]) = self.flatness(prim, args, value) {
            let cut = sum(&mut self.e, &[&floats[..], &[shadow]].concat());
            let unknown = self.e.call(Function::UnknownSlope, cut);
            let faint = self.e.op(unknown, Add, FAINT);
            shadow = self.e.select(is_fading, faint, shadow);
            shadow = self.e.select(is_flat, unknown, shadow);
            let detached = self.e.detach(value);
            value = self.e.select(is_flat, detached, value);
        }
        if self.e.is_inside_derivative
            && let Some(is_pole) = self.at_pole(prim, args, value)
        {
            value = with_unknown_slopes(&mut self.e, value, is_pole, shadow);
        }
        self.rename_last(value, y);
        shadow
    }

    /// Where the derivative's rule passes nothing on, the fast version makes no NaN. So a shadow
    /// must be cut there too.
    fn operand_shadows(&mut self, prim: &Prim, args: &[Var]) -> VarList {
        let (y, mut shadows) = (self.e.prim(prim.clone(), args), VarList::new());
        for (k, &x) in args.iter().enumerate() {
            if self.e.ty(x).holds_floats() {
                let (shadow, e) = (self.shadow(x), &mut self.e);
                shadows.push(
                    rules::is_flat(e, prim, args, y, k).map_or(shadow, |is_flat| {
                        let detached = e.detach(shadow);
                        e.select(is_flat, detached, shadow)
                    }),
                );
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

/// `y`, but where the condition holds with a NaN slope by all that its shadow depends on.
pub fn with_unknown_slopes(e: &mut Emitter, y: Var, condition: Var, shadow: Var) -> Var {
    let unknown = e.call(Function::UnknownSlope, shadow);
    let addend = e.choose(condition, unknown, -0.0);
    e.binary(Add, y, addend)
}
