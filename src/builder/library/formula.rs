//! Variables with Rust's operators, so that a formula reads as one.
//!
//! Nothing is checked: the caller has checked its operands' types, and reserved the depth of the
//! loops and branches that it opens.

use std::ops;

use crate::builder::{Builder, Term, Ty};
use crate::ir::{Binary, Function, Iterations, Output, Type, Unary, Var};
use crate::ir::{Literal, Scalar};

/// An `f64`, an `i64` or a `bool`, or an array of scalars.
#[derive(Clone, Copy)]
pub struct Num<'b> {
    pub b: &'b Builder,
    pub var: Var,
}

/// A variable or a constant.
pub trait Operand: Copy {
    fn var(self, b: &Builder) -> Var;
}

impl Operand for Num<'_> {
    fn var(self, _: &Builder) -> Var {
        self.var
    }
}

impl Operand for Var {
    fn var(self, _: &Builder) -> Var {
        self
    }
}

impl<T: Into<Literal> + Copy> Operand for T {
    fn var(self, b: &Builder) -> Var {
        b.literal(self)
    }
}

impl Builder {
    pub(in crate::builder) fn num(&self, value: impl Operand) -> Num<'_> {
        let var = value.var(self);
        Num { b: self, var }
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<T: Operand> ops::$trait<T> for Num<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }

        impl<'b> ops::$trait<Num<'b>> for f64 {
            type Output = Num<'b>;

            fn $method(self, other: Num<'b>) -> Num<'b> {
                other.b.num(self).binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or,);

impl ops::Neg for Num<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

macro_rules! methods {
    ($($unary:ident $op:expr,)*; $($binary:ident $kind:ident,)*) => {
        impl Num<'_> {
            $(pub fn $unary(self) -> Self {
                self.unary($op)
            })*

            $(pub fn $binary(self, other: impl Operand) -> Self {
                self.binary(Binary::$kind, other)
            })*
        }
    };
}

methods! {
    abs Unary::Abs,
    sqrt Unary::Sqrt,
    exp Unary::Call(Function::Exp),
    expm1 Unary::Call(Function::Expm1),
    log Unary::Call(Function::Log),
    log1p Unary::Call(Function::Log1p),
    tanh Unary::Call(Function::Tanh),
    sigmoid Unary::Call(Function::Sigmoid),
    softplus Unary::Call(Function::Softplus),
    lgamma Unary::Call(Function::Lgamma),
    ;
    eq Eq, lt Lt, le Le, min Min, max Max,
}

impl<'b> Num<'b> {
    pub fn unary(self, op: Unary) -> Self {
        self.b.num(self.b.emit(|e| e.unary(op, self.var)))
    }

    pub fn binary(self, op: Binary, other: impl Operand) -> Self {
        self.b.num(self.b.operate(op, self.var, other.var(self.b)))
    }

    pub fn gt(self, other: impl Operand) -> Self {
        self.b.num(other).lt(self)
    }

    pub fn ge(self, other: impl Operand) -> Self {
        self.b.num(other).le(self)
    }

    pub fn cast(self, to: Scalar) -> Self {
        self.b.num(self.b.emit(|e| e.cast(to, self.var)))
    }

    pub fn float(self) -> Self {
        self.cast(Scalar::F64)
    }

    pub fn term(self) -> Term {
        let ty = self.b.emit(|e| e.ty(self.var).clone());
        Term {
            ty: Ty::array(Ty::Scalar(ty.scalar()), ty.rank()),
            leaves: vec![self.var],
        }
    }

    /// An element in its wide type, or a row as it is. No indices give a scalar itself.
    pub fn at(self, indices: &[Self]) -> Self {
        let indices: Vec<Var> = indices.iter().map(|index| index.var).collect();
        let part = self.b.read(&self.term(), &indices);
        self.b.num(match part.ty.rank() {
            0 => self.b.read_wide(&part, &[]),
            _ => part.var(),
        })
    }

    /// By this condition, one of two scalars that are both computed.
    pub fn select(self, then: impl Operand, otherwise: impl Operand) -> Self {
        let b = self.b;
        b.num(b.select(self.var, then.var(b), otherwise.var(b)))
    }

    /// By this condition, one of two values, of which only that one is computed.
    pub fn branch(self, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        self.b.emit(|e| e.open());
        let then = then().var;
        let then = self.b.emit(|e| e.close(Vec::new(), vec![then]));
        self.b.emit(|e| e.open());
        let otherwise = otherwise().var;
        self.b.num(self.b.emit(|e| {
            let otherwise = e.close(Vec::new(), vec![otherwise]);
            e.branch(self.var, then, otherwise)[0]
        }))
    }

    /// A loop of this many iterations, with an output for each value that the body yields.
    pub fn repeat<const N: usize>(
        self,
        outputs: [Output; N],
        body: impl FnOnce(Self) -> [Self; N],
    ) -> [Self; N] {
        let index = self.b.emit(|e| {
            e.open();
            e.vars.fresh(Type::I64)
        });
        let yields = body(self.b.num(index)).map(|value| value.var);
        let results = self.b.emit(|e| {
            let body = e.close(vec![index], yields.into());
            e.repeat(Iterations::Count(self.var), outputs.into(), body)
        });
        std::array::from_fn(|k| self.b.num(results[k]))
    }

    /// The sum of this many `f64`s.
    pub fn sum(self, term: impl FnOnce(Self) -> Self) -> Self {
        self.repeat([Output::Sum(self.b.literal(0.0))], |i| [term(i)])[0]
    }

    /// A vector of this length.
    pub fn build(self, element: impl FnOnce(Self) -> Self) -> Self {
        self.repeat([Output::Collect], |i| [element(i)])[0]
    }

    /// The last state and a vector of this length. `step` takes the state and the index, and gives
    /// the next state and an element.
    pub fn scan(self, init: impl Operand, step: impl FnOnce(Self, Self) -> [Self; 2]) -> [Self; 2] {
        let init = init.var(self.b);
        let state = self.b.num(self.b.emit(|e| e.vars.fresh_like(init)));
        let outputs = [Output::carry(state.var, init), Output::Collect];
        self.repeat(outputs, |i| step(state, i))
    }
}
