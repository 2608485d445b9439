//! Scalar statements whose operands may be numbers, so that formulas read as formulas.

use super::*;

/// A variable or a number.
pub trait Operand: Copy {
    fn var(self, e: &mut Emitter) -> Var;
}

impl Operand for Var {
    fn var(self, _: &mut Emitter) -> Var {
        self
    }
}

impl Operand for f64 {
    fn var(self, e: &mut Emitter) -> Var {
        e.constant(self)
    }
}

impl Operand for i64 {
    fn var(self, e: &mut Emitter) -> Var {
        e.constant(self)
    }
}

impl Emitter {
    pub fn op(&mut self, a: impl Operand, op: Binary, b: impl Operand) -> Var {
        let (a, b) = (a.var(self), b.var(self));
        self.binary(op, a, b)
    }

    /// `a` if the condition holds, else `b`.
    pub fn choose(&mut self, condition: Var, a: impl Operand, b: impl Operand) -> Var {
        let (a, b) = (a.var(self), b.var(self));
        self.select(condition, a, b)
    }

    /// As `choose`, but only the chosen side is computed.
    pub fn either(
        &mut self,
        condition: Var,
        a: impl FnOnce(&mut Self) -> Var,
        b: impl FnOnce(&mut Self) -> Var,
    ) -> Var {
        let (a, b) = (self.region(|e| vec![a(e)]), self.region(|e| vec![b(e)]));
        self.branch(condition, a, b)[0]
    }

    pub fn call(&mut self, function: Function, x: Var) -> Var {
        self.unary(Unary::Call(function), x)
    }

    pub fn special(&mut self, function: impl Into<Special>, args: &[Var]) -> Var {
        self.prim(Prim::Call(function.into()), args)
    }

    pub fn nan_unless_finite(&mut self, x: Var) -> Var {
        let poison = self.op(x, Binary::Mul, 0.0);
        self.op(poison, Binary::Add, x)
    }

    pub fn negate(&mut self, x: Var) -> Var {
        self.unary(Unary::Neg, x)
    }

    pub fn detach(&mut self, x: Var) -> Var {
        self.prim(Prim::StopGradient, &[x])
    }

    /// Compares `|x|` with a bound.
    pub fn magnitude_is(&mut self, x: Var, comparison: Binary, bound: f64) -> Var {
        let magnitude = self.unary(Unary::Abs, x);
        self.op(magnitude, comparison, bound)
    }

    pub fn both_zero(&mut self, a: Var, b: Var) -> Var {
        let [first, second] = [a, b].map(|x| self.op(x, Binary::Eq, 0.0));
        self.binary(Binary::And, first, second)
    }
}
