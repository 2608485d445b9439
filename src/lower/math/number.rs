//! Operands with arithmetic operators, so that a sequence of instructions reads as its formula.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Sub};

use crate::lir::{Builder, Compare, Kind, Operand, Pure};

/// Adding this rounds a small number to an integer, which then fills the sum's low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// What the processor does in one instruction.
#[derive(Clone, Copy)]
pub struct Target {
    pub has_fma: bool,
    /// `Lookup`, `Scale`, `Exponent` and `Mantissa`.
    pub has_tables: bool,
}

/// Where the instructions go.
pub struct Code<'a> {
    lir: RefCell<&'a mut Builder>,
    target: Target,
}

impl<'a> Code<'a> {
    pub fn new(lir: &'a mut Builder, target: Target) -> Self {
        let lir = RefCell::new(lir);
        Self { lir, target }
    }

    pub fn number(&'a self, operand: Operand) -> Number<'a> {
        Number {
            code: self,
            operand,
        }
    }
}

/// Floats, their bits or a mask. The logical operators work on the bits of any of them.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    code: &'a Code<'a>,
    pub operand: Operand,
}

/// A number, or a constant that takes its type from the number beside it.
pub trait Term: Copy {
    fn beside(self, other: Operand) -> Operand;
}

impl Term for Number<'_> {
    fn beside(self, _: Operand) -> Operand {
        self.operand
    }
}

impl Term for f64 {
    fn beside(self, other: Operand) -> Operand {
        if other.kind == Kind::Single {
            return Operand::singles(self as f32, other.lanes);
        }
        Operand {
            lanes: other.lanes,
            ..Operand::float(self)
        }
    }
}

impl Term for i64 {
    fn beside(self, other: Operand) -> Operand {
        other.like(self)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident,)*) => {$(
        impl<T: Term> $operator<T> for Number<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Pure::$op, other)
            }
        }

        impl<'a> $operator<Number<'a>> for f64 {
            type Output = Number<'a>;

            fn $method(self, other: Number<'a>) -> Number<'a> {
                other.constant(self).binary(Pure::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
}

impl Number<'_> {
    pub fn target(self) -> Target {
        self.code.target
    }

    /// A constant with as many lanes.
    pub fn constant(self, value: impl Term) -> Self {
        self.code.number(value.beside(self.operand))
    }

    fn emit(self, op: Pure, args: &[Operand]) -> Self {
        self.code.number(self.code.lir.borrow_mut().pure(op, args))
    }

    pub fn unary(self, op: Pure) -> Self {
        self.emit(op, &[self.operand])
    }

    pub fn binary(self, op: Pure, other: impl Term) -> Self {
        self.emit(op, &[self.operand, other.beside(self.operand)])
    }

    pub fn abs(self) -> Self {
        self.unary(Pure::Abs)
    }

    /// The larger of the two, which keeps a NaN in `self`.
    pub fn at_least(self, bound: f64) -> Self {
        self.binary(Pure::Greater, bound)
    }

    /// The smaller of the two, which keeps a NaN in `self`.
    pub fn at_most(self, bound: f64) -> Self {
        self.binary(Pure::Lesser, bound)
    }

    pub fn less(self, other: impl Term) -> Self {
        self.binary(Pure::Compare(Compare::Lt), other)
    }

    pub fn greater(self, other: impl Term) -> Self {
        self.constant(other).less(self)
    }

    pub fn equals(self, other: impl Term) -> Self {
        self.binary(Pure::Compare(Compare::Eq), other)
    }

    /// Of a mask: the first float where it is set, and else the second.
    pub fn select(self, a: impl Term, b: impl Term) -> Self {
        let mask = self.operand;
        self.emit(Pure::Select, &[mask, a.beside(mask), b.beside(mask)])
    }

    pub fn bits(self) -> Self {
        self.unary(Pure::Bitcast(Kind::Int))
    }

    pub fn float(self) -> Self {
        self.unary(Pure::Bitcast(Kind::Float))
    }

    pub fn shift_left(self, count: i64) -> Self {
        self.emit(Pure::ShiftLeft, &[self.operand, Operand::int(count)])
    }

    /// Fills with zeros.
    pub fn shift_right(self, count: i64) -> Self {
        self.emit(
            Pure::ShiftRightUnsigned,
            &[self.operand, Operand::int(count)],
        )
    }

    /// The entries that the low four bits of each float choose.
    pub fn look_up(self, table: &'static [u64; 16]) -> Self {
        self.unary(Pure::Lookup(table))
    }

    /// `self * b + c`, in one rounding if the processor can.
    pub fn mul_add(self, b: impl Term, c: impl Term) -> Self {
        let a = self.operand;
        self.emit(Pure::MulAdd, &[a, b.beside(a), c.beside(a)])
    }

    /// Likewise `self - a * b`.
    pub fn minus_product(self, a: Self, b: Self) -> Self {
        if !self.target().has_fma {
            return self - a * b;
        }
        // The fused instruction absorbs a plain negation.
        let negated = self.code.lir.borrow_mut().unfolded(Pure::Neg, &[a.operand]);
        self.code.number(negated).mul_add(b, self)
    }

    /// `self * b + c` where that nearly cancels, with all of the product's bits on any processor.
    pub fn cancelling(self, b: Self, c: Self) -> Self {
        if self.target().has_fma {
            return self.mul_add(b, c);
        }
        let [a_head, b_head] = [self, b].map(|x| x & (-1_i64 << 27));
        let rest = a_head.mul_add(b - b_head, (self - a_head) * b);
        a_head.mul_add(b_head, c) + rest
    }

    /// The polynomial with these coefficients, lowest first. The even and the odd powers make two
    /// chains, which halves the latency.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let (square, mut highest) = (self * self, coefficients.iter().rev());
        let mut next = || self.constant(*highest.next().expect("two coefficients"));
        let first = (next(), next());
        let (odd, even) = highest.fold(first, |(ahead, behind), &coefficient| {
            (behind, ahead.mul_add(square, coefficient))
        });
        odd.mul_add(self, even)
    }
}
