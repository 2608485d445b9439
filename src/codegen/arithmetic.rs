//! Arithmetic on registers. Each method takes scalars or vectors, of integers or floats, as it can.

use cranelift_codegen::ir::InstBuilder;

use super::pure::{Compare, Pure};
use super::{Assembler, Kind, Reg};

/// Defines methods that are one instruction, whose result has the kind of the first operand or
/// the kind given.
macro_rules! instructions {
    ($($name:ident($first:ident $(, $rest:ident)*) = $op:ident $(-> $kind:ident)?;)*) => {$(
        pub fn $name(&mut self, $first: Reg $(, $rest: Reg)*) -> Reg {
            let kind = [$(Kind::$kind,)? $first.kind][0];
            self.pure(Pure::$op, kind, &[$first $(, $rest)*])
        }
    )*};
}

impl Assembler {
    instructions! {
        div(a, b) = Div;
        mul_high(a, b) = MulHigh;
        negated_operand(x) = Neg;
        sqrt(x) = Sqrt;
        floor(x) = Floor;
        ceil(x) = Ceil;
        xor(a, b) = Xor;
        shift_left(x, count) = ShiftLeft;
        shift_right(x, count) = ShiftRight;
        greater(a, b) = Greater;
        lesser(a, b) = Lesser;
        sign_bits(mask) = SignBits -> Int;
        widen_bool(x) = Widen -> Int;
        float_of(x) = ToFloat -> Float;
        int_of(x) = ToInt -> Int;
        int32_of(x) = ToInt32 -> Int;
        wrap_to_i32(x) = WrapToI32;
    }

    /// Cranelift would build the mask anew each time. Only `mul_add` absorbs a `negated_operand`.
    pub fn neg(&mut self, x: Reg) -> Reg {
        match x.kind {
            Kind::Floats => self.xor(x, Reg::constant(x.kind, i64::MIN)),
            _ => self.negated_operand(x),
        }
    }

    pub fn abs(&mut self, x: Reg) -> Reg {
        match x.kind {
            Kind::Floats => self.and(x, Reg::constant(x.kind, i64::MAX)),
            _ => self.pure(Pure::Abs, x.kind, &[x]),
        }
    }

    pub fn round_to_f32(&mut self, x: Reg) -> Reg {
        let kind = if x.kind == Kind::Floats {
            x.kind
        } else {
            Kind::Float
        };
        self.pure(Pure::RoundToF32, kind, &[x])
    }

    pub fn bitcast(&mut self, x: Reg, to: Kind) -> Reg {
        self.pure(Pure::Bitcast, to, &[x])
    }

    pub fn add(&mut self, a: Reg, b: Reg) -> Reg {
        match (a.kind, a.known(), b.known()) {
            (Kind::Int, Some(constant), _) => b.plus(constant),
            (Kind::Int, _, Some(constant)) => a.plus(constant),
            (Kind::Int, ..) => {
                let sum = self.pure(Pure::Add, a.kind, &[a.bare(), b.bare()]);
                sum.plus(a.bits).plus(b.bits)
            }
            _ => self.pure(Pure::Add, a.kind, &[a, b]),
        }
    }

    pub fn sub(&mut self, a: Reg, b: Reg) -> Reg {
        match (a.kind, a.minus(b), b.known()) {
            (Kind::Int, Some(difference), _) => Reg::int(difference),
            (Kind::Int, _, Some(constant)) => a.plus(constant.wrapping_neg()),
            (Kind::Int, ..) => {
                let difference = self.pure(Pure::Sub, a.kind, &[a.bare(), b.bare()]);
                difference.plus(a.bits.wrapping_sub(b.bits))
            }
            _ => self.pure(Pure::Sub, a.kind, &[a, b]),
        }
    }

    pub fn mul(&mut self, a: Reg, b: Reg) -> Reg {
        match (a.kind, a.known(), b.known()) {
            (Kind::Int, Some(a), Some(b)) => Reg::int(a.wrapping_mul(b)),
            (Kind::Int, Some(_), None) => self.mul(b, a),
            (Kind::Int, _, Some(0)) => b,
            (Kind::Int, _, Some(1)) => a,
            (Kind::Int, _, Some(factor)) => {
                let product = match factor.count_ones() {
                    1 => self.pure(
                        Pure::Shift(factor.trailing_zeros() as i8),
                        a.kind,
                        &[a.bare()],
                    ),
                    _ => self.pure(Pure::Mul, a.kind, &[a.bare(), b]),
                };
                product.plus(a.bits.wrapping_mul(factor))
            }
            _ => self.pure(Pure::Mul, a.kind, &[a, b]),
        }
    }

    pub fn has_fma(&self) -> bool {
        self.features.fma
    }

    /// `a * b + c`, in one rounding if the processor can.
    pub fn mul_add(&mut self, a: Reg, b: Reg, c: Reg) -> Reg {
        if self.features.fma {
            // The instruction overwrites its first factor, so that should be the shorter-lived.
            let [a, b] = if self.depth(a) < self.depth(b) {
                [b, a]
            } else {
                [a, b]
            };
            return self.pure(Pure::Fma, a.kind, &[a, b, c]);
        }
        let product = self.mul(a, b);
        self.add(product, c)
    }

    pub fn and(&mut self, a: Reg, b: Reg) -> Reg {
        match (a.kind, a.known(), b.known()) {
            (Kind::Bool, Some(0), _) | (Kind::Bool, _, Some(1)) => a,
            (Kind::Bool, Some(1), _) | (Kind::Bool, _, Some(0)) => b,
            _ => self.pure(Pure::And, a.kind, &[a, b]),
        }
    }

    pub fn or(&mut self, a: Reg, b: Reg) -> Reg {
        match (a.kind, a.known(), b.known()) {
            (Kind::Bool, Some(1), _) | (Kind::Bool, _, Some(0)) => a,
            (Kind::Bool, Some(0), _) | (Kind::Bool, _, Some(1)) => b,
            _ => self.pure(Pure::Or, a.kind, &[a, b]),
        }
    }

    /// Of a `Bool` or a mask.
    pub fn not(&mut self, x: Reg) -> Reg {
        if let (Kind::Bool, Some(holds)) = (x.kind, x.known()) {
            return Reg::bool(holds == 0);
        }
        self.xor(
            x,
            Reg::constant(x.kind, if x.kind == Kind::Bool { 1 } else { -1 }),
        )
    }

    pub fn compare(&mut self, compare: Compare, a: Reg, b: Reg) -> Reg {
        match (a.kind, a.known(), b.known()) {
            (Kind::Int, Some(a), Some(b)) => Reg::bool(compare.holds(a, b)),
            (Kind::Int, ..) if a == b => Reg::bool(compare.holds(0, 0)),
            _ => {
                let kind = if a.kind.is_vector() {
                    Kind::Ints
                } else {
                    Kind::Bool
                };
                self.pure(Pure::Compare(compare), kind, &[a, b])
            }
        }
    }

    /// A scalar float `select` would be a branch, so it goes through a vector.
    pub fn select(&mut self, condition: Reg, a: Reg, b: Reg) -> Reg {
        match (condition.known(), a.kind) {
            (Some(holds), _) => [a, b][usize::from(holds == 0)],
            (None, Kind::Float) => {
                let [mask, a, b] = [condition, a, b].map(|x| self.splat(x));
                let chosen = self.select(mask, a, b);
                self.lane(chosen, 0, Kind::Float)
            }
            _ => self.pure(Pure::Select, a.kind, &[condition, a, b]),
        }
    }

    /// A `select` on a condition that is nearly always the same.
    pub fn select_rarely(&mut self, condition: Reg, a: Reg, b: Reg) -> Reg {
        self.pure(Pure::Select, a.kind, &[condition, a, b])
    }

    /// A `Bool` becomes a mask.
    pub fn splat(&mut self, x: Reg) -> Reg {
        if let Some((Pure::Compare(compare), args)) = self.definitions.get(&x).cloned()
            && args[0].kind == Kind::Float
        {
            let (a, b) = (self.splat(args[0]), self.splat(args[1]));
            return self.compare(compare, a, b);
        }
        let x = self.lane_bits(x);
        match x.known() {
            Some(bits) => Reg::constant(x.kind.vector(), bits),
            None => self.pure(Pure::Splat, x.kind.vector(), &[x]),
        }
    }

    pub fn pair(&mut self, low: Reg, high: Reg) -> Reg {
        let lanes = [low, high].map(|x| self.lane_bits(x));
        self.pure(Pure::Pair, low.kind.vector(), &lanes)
    }

    fn lane_bits(&mut self, x: Reg) -> Reg {
        match (x.kind, x.known()) {
            (Kind::Bool, Some(holds)) => Reg::int(-holds),
            (Kind::Bool, None) => {
                let one = self.widen_bool(x);
                self.neg(one)
            }
            _ => x,
        }
    }

    /// One lane of a vector, as a scalar of this kind.
    pub fn lane(&mut self, vector: Reg, lane: usize, kind: Kind) -> Reg {
        if kind == Kind::Bool {
            let bits = self.lane(vector, lane, Kind::Int);
            return self.compare(Compare::Ne, bits, Reg::int(0));
        }
        match (vector.known(), self.definitions.get(&vector)) {
            (Some(bits), _) => Reg::constant(kind, bits),
            (_, Some((Pure::Splat, args))) => args[0],
            (_, Some((Pure::Pair, args))) => args[lane],
            _ => self.pure(Pure::Extract(lane as u8), kind, &[vector]),
        }
    }

    /// The quotient or remainder of integers. The divisor is neither 0 nor -1, which would trap.
    pub fn divide(&mut self, a: Reg, b: Reg, remainder: bool) -> Reg {
        if let Some(divisor) = b.known().filter(|&b| b > 0 && b.count_ones() == 1) {
            let sign = self.pure(Pure::Shift(-63), Kind::Int, &[a]);
            let bias = self.and(sign, b.plus(-1));
            let biased = self.add(a, bias);
            let quotient = self.pure(Pure::Shift(-(divisor.ilog2() as i8)), Kind::Int, &[biased]);
            let multiple = self.mul(quotient, b);
            return if remainder {
                self.sub(a, multiple)
            } else {
                quotient
            };
        }
        let (a, b) = (self.value(a), self.value(b));
        let mut at = self.cursor(None);
        let value = if remainder {
            at.ins().srem(a, b)
        } else {
            at.ins().sdiv(a, b)
        };
        self.define(Kind::Int, value)
    }
}
