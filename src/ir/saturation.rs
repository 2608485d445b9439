//! Where a function is so flat that its slope underflows to 0.

use super::*;

/// Beyond the bounds of every type.
const FAR: f64 = 1e200;

/// A function is saturated at or below the first bound, and at or above the second.
#[derive(Clone, Copy)]
pub struct Saturation(Option<f64>, Option<f64>);

impl Saturation {
    /// In a float of this type; `None` if the function never saturates.
    pub fn of(function: Function, scalar: Scalar) -> Option<Self> {
        use Function::*;
        let (left, right, [wide, narrow]) = match function {
            Exp | Expm1 | Softplus => (true, false, [745.133_219_101_941_2, 103.972_078]),
            Exp2 => (true, false, [1075.0, 150.0]),
            Sigmoid => (true, true, [745.133_219_101_941_2, 103.972_078]),
            Tanh => (true, true, [372.566_609_550_970_6, 52.679_186]),
            Atan => (true, true, [6.362_424_904_190_393e161, 3.777_893_186e22]),
            Erf | Erfc => (true, true, [27.297_128_403_953_796, 10.202_591]),
            Ndtr => (true, true, [38.575_500_173_381_37, 14.356_402]),
            LogNdtr => (false, true, [38.575_500_173_381_37, 14.356_402]),
            _ => return None,
        };
        let bound: f64 = if scalar == Scalar::F32 { narrow } else { wide };
        Some(Self(left.then_some(-bound), right.then_some(bound)))
    }

    /// Whether `x` is beyond a bound.
    pub fn test(self, e: &mut Emitter, x: Var) -> Var {
        match self {
            Self(Some(low), None) => e.op(x, Binary::Le, low),
            Self(None, Some(high)) => e.op(high, Binary::Le, x),
            Self(_, high) => {
                let magnitude = e.unary(Unary::Abs, x);
                e.op(high.expect("a bound"), Binary::Le, magnitude)
            }
        }
    }

    /// Moves an `x` that is beyond a bound so far out that it is beyond that of every type.
    pub fn deepen(self, e: &mut Emitter, x: Var) -> Var {
        let mut shift = e.constant(-0.0);
        if let Some(low) = self.0 {
            let is_beyond = e.op(x, Binary::Le, low);
            shift = e.choose(is_beyond, -FAR, shift);
        }
        if let Some(high) = self.1 {
            let is_beyond = e.op(high, Binary::Le, x);
            shift = e.choose(is_beyond, FAR, shift);
        }
        e.binary(Binary::Add, x, shift)
    }

    /// The bound of a function that saturates only on the left.
    pub fn low(self) -> Option<f64> {
        self.0.filter(|_| self.1.is_none())
    }

    /// For such a function, the `x` from which [`Self::deepen`] made a variable, if it did.
    pub fn before_deepening<'a>(
        self,
        deepened: Var,
        definition: impl Fn(Var) -> Option<(&'a Prim, &'a [Var])>,
        vars: &Vars,
    ) -> Option<Var> {
        let (Prim::Binary(Binary::Add), &[x, shift]) = definition(deepened)? else {
            return None;
        };
        let (Prim::Select, &[is_beyond, far, nothing]) = definition(shift)? else {
            return None;
        };
        let (Prim::Binary(Binary::Le), &[tested, bound]) = definition(is_beyond)? else {
            return None;
        };
        let numbers = [bound, far, nothing].map(|var| vars.float(var));
        (tested == x && numbers == [self.low()?, -FAR, 0.0].map(Some)).then_some(x)
    }
}
