//! Scalar operations, in one lane or in many.

use cotangent_runtime::math;

use super::Lowering;
use super::value::Val;
use crate::codegen::{Assembler, Compare, Kind, Reg, Regs};
use crate::ir::*;

/// The address of a function of the runtime.
pub fn address(function: *const ()) -> Reg {
    Reg::int(function as i64)
}

impl Lowering<'_> {
    pub fn unary(&mut self, op: Unary, x: Var, result: Var) -> Val {
        let instruction: fn(&mut Assembler, Reg) -> Reg = match op {
            Unary::Neg => Assembler::neg,
            Unary::Abs => Assembler::abs,
            Unary::Sqrt => Assembler::sqrt,
            Unary::Floor => Assembler::floor,
            Unary::Ceil => Assembler::ceil,
            Unary::Not => Assembler::not,
            Unary::IsNegativeZero => |asm, x| {
                let kind = if x.kind.is_vector() {
                    Kind::Ints
                } else {
                    Kind::Int
                };
                let bits = asm.bitcast(x, kind);
                asm.compare(Compare::Eq, bits, Reg::constant(kind, i64::MIN))
            },
            Unary::Call(function) => return self.call(function, x, result),
        };
        self.apply([&self.val(x)], |asm, [x]| instruction(asm, x))
    }

    pub fn binary(&mut self, op: Binary, a: Var, b: Var) -> Val {
        let is_float = *self.vars.ty(a) == Type::F64;
        let callee = match op {
            Binary::Powi => address(math::powi as *const ()),
            Binary::Call(function) => address(function.scalar() as *const ()),
            Binary::Random(distribution) => address(distribution.draw() as *const ()),
            Binary::Bits(Bits::Left) => return self.shift(Assembler::shift_left, a, b),
            Binary::Bits(Bits::Right) => return self.shift(Assembler::shift_right, a, b),
            Binary::Div | Binary::Rem if !is_float => {
                return self.by_lane([a, b], |this, [a, b], lane| this.divide(op, a, b, lane));
            }
            Binary::Add | Binary::Sub if is_float => return self.add_or_subtract(op, a, b),
            _ => {
                let args = [a, b].map(|var| self.val(var));
                return match self.vars.ty(a).scalar() {
                    Scalar::I64 => self.integer(op, &args[0], &args[1]),
                    _ => self.arithmetic(op, &args[0], &args[1]),
                };
            }
        };
        self.by_lane([a, b], |this, args, _| this.call_scalar(callee, &args))
    }

    /// A vector instruction shifts all of its lanes by one count.
    fn shift(&mut self, shift: fn(&mut Assembler, Reg, Reg) -> Reg, x: Var, count: Var) -> Val {
        match self.val(count) {
            Val::One(count) => self.apply([&self.val(x)], |asm, [x]| shift(asm, x, count)),
            _ => self.by_lane([x, count], |this, [x, by], _| shift(&mut this.asm, x, by)),
        }
    }

    fn add_or_subtract(&mut self, op: Binary, a: Var, b: Var) -> Val {
        let factors = |var| {
            self.survey
                .products
                .get(&var)
                .map(|pair| pair.map(|v| self.val(v)))
        };
        let ([x, y], addend, product_is_second) = match (factors(a), factors(b)) {
            (Some(factors), _) => (factors, self.val(b), false),
            (_, Some(factors)) => (factors, self.val(a), true),
            _ => return self.arithmetic(op, &self.val(a), &self.val(b)),
        };
        let is_total = [a, b].iter().any(|var| self.survey.totals.contains(var));
        self.apply([&x, &y, &addend], |asm, [mut x, y, mut addend]| {
            if is_total {
                let product = asm.mul(x, y);
                return match product_is_second {
                    true => combine(asm, op, addend, product),
                    false => combine(asm, op, product, addend),
                };
            }
            match op {
                Binary::Sub if product_is_second => x = asm.negated_operand(x),
                Binary::Sub => addend = asm.negated_operand(addend),
                _ => {}
            }
            asm.mul_add(x, y, addend)
        })
    }

    /// A variable, which may be a fused product. It is zero in the lanes outside `mask`.
    pub fn term(&mut self, term: Var, mask: Option<Regs>) -> Val {
        let value = match self.survey.products.get(&term) {
            Some(&[a, b]) => self.arithmetic(Binary::Mul, &self.val(a), &self.val(b)),
            None => self.val(term),
        };
        match mask {
            Some(mask) => {
                let nothing = if self.vars.ty(term).holds_floats() {
                    Reg::float(-0.0)
                } else {
                    Reg::int(0)
                };
                self.select(&Val::Each(mask), &value, &Val::One(nothing))
            }
            None => value,
        }
    }

    /// Keeps an integer that steps evenly across the lanes symbolic.
    pub fn integer(&mut self, op: Binary, a: &Val, b: &Val) -> Val {
        let line = |value: &Val| match *value {
            Val::One(first) => Some([first, Reg::int(0)]),
            Val::Stepped { first, step } => Some([first, step]),
            _ => None,
        };
        let lines = line(a).zip(line(b)).filter(|_| !(a.is_one() && b.is_one()));
        let [first, step] = match (op, lines) {
            (Binary::Add, Some((a, b))) => [0, 1].map(|k| self.asm.add(a[k], b[k])),
            (Binary::Sub, Some((a, b))) => [0, 1].map(|k| self.asm.sub(a[k], b[k])),
            (Binary::Mul, Some((line, _))) if b.is_one() => {
                line.map(|part| self.asm.mul(part, b.reg()))
            }
            (Binary::Mul, Some((_, line))) if a.is_one() => {
                line.map(|part| self.asm.mul(part, a.reg()))
            }
            _ => return self.arithmetic(op, a, b),
        };
        Val::Stepped { first, step }
    }

    pub fn arithmetic(&mut self, op: Binary, a: &Val, b: &Val) -> Val {
        // Only the second operand can be in memory.
        let swaps = matches!((op, a), (Binary::Add | Binary::Mul, Val::Stored(_)));
        let (a, b) = if swaps { (b, a) } else { (a, b) };
        self.apply([a, b], |asm, [a, b]| combine(asm, op, a, b))
    }

    /// The processor would trap on a divisor of 0, and on -1 under the lowest integer.
    fn divide(&mut self, op: Binary, a: Reg, b: Reg, lane: Option<usize>) -> Reg {
        let zero = Reg::int(0);
        let is_nonzero = self.asm.compare(Compare::Ne, b, zero);
        self.require(is_nonzero, lane, Failure::DivisionByZero, [a, b]);
        let is_special = self.asm.compare(Compare::Below, b.plus(1), Reg::int(2));
        let divisor = self.asm.select(is_special, Reg::int(1), b);
        let result = self.asm.divide(a, divisor, op == Binary::Rem);
        let special = if op == Binary::Rem {
            zero
        } else {
            self.asm.sub(zero, a)
        };
        self.asm.select(is_special, special, result)
    }

    pub fn cast(&mut self, to: Scalar, x: Var) -> Val {
        use Scalar::*;
        let value = self.val(x);
        let instruction = match (self.vars.ty(x).scalar(), to) {
            (F32 | F64, F64) | (F32, F32) | (I32 | I64, I64) | (I32, I32) => return value,
            (F64, F32) => return self.apply([&value], |asm, [x]| asm.round_to_f32(x)),
            (Bool, _) => {
                let one = if to.is_float() {
                    Reg::float(1.0)
                } else {
                    Reg::int(1)
                };
                return self.select(
                    &value,
                    &Val::One(one),
                    &Val::One(Reg::constant(one.kind, 0)),
                );
            }
            (I64, F64)
                if matches!(value, Val::Stepped { .. })
                    && self.lanes.as_ref().is_some_and(|lanes| lanes.index == x) =>
            {
                return self.index_as_float(&value);
            }
            (I32 | I64, F64) => Assembler::float_of,
            (I32 | I64, F32) => Assembler::round_to_f32,
            (I64, I32) => Assembler::wrap_to_i32,
            (F32 | F64, I64) => Assembler::int_of,
            (F32 | F64, I32) => Assembler::int32_of,
            (_, Bool) => unreachable!("no cast gives a bool"),
        };
        self.by_lane([x], |this, [x], _| instruction(&mut this.asm, x))
    }

    /// Exact, since no loop lives to count 2⁵³ trips.
    fn index_as_float(&mut self, index: &Val) -> Val {
        let first = self.lane(index, 0, Kind::Int);
        let first = Val::One(self.asm.float_of(first));
        let offsets = self.gather_lanes(|_, lane| Reg::float(lane as f64));
        self.arithmetic(Binary::Add, &first, &offsets)
    }

    /// Tests the values that were vouched for since the last test, two to a comparison.
    pub fn test_vouched(&mut self) {
        let mut found: Option<Val> = None;
        for pair in std::mem::take(&mut self.vouched).chunks(2) {
            let is_nan = self.apply([&pair[0], &pair[pair.len() - 1]], |asm, [a, b]| {
                asm.compare(Compare::Unordered, a, b)
            });
            found = Some(found.map_or(is_nan.clone(), |earlier| {
                self.arithmetic(Binary::Or, &earlier, &is_nan)
            }));
        }
        let any = match (
            found,
            self.lanes.as_ref().and_then(|lanes| lanes.active.clone()),
        ) {
            (None, _) => return,
            (Some(Val::One(is_nan)), _) => is_nan,
            (Some(mut mask), active) => {
                if let Some(active) = active {
                    mask = self.arithmetic(Binary::And, &mask, &Val::Each(active));
                }
                let mask = self.regs(&mask);
                self.any(&mask)
            }
        };
        self.forbid(any, Failure::Unsure);
    }
}

pub fn combine(asm: &mut Assembler, op: Binary, a: Reg, b: Reg) -> Reg {
    match op {
        Binary::Add => asm.add(a, b),
        Binary::Sub => asm.sub(a, b),
        Binary::Mul => asm.mul(a, b),
        Binary::Div => asm.div(a, b),
        Binary::Max | Binary::Min => extreme(asm, op, a, b),
        Binary::Eq => asm.compare(Compare::Eq, a, b),
        Binary::Ne => asm.compare(Compare::Ne, a, b),
        Binary::Lt => asm.compare(Compare::Lt, a, b),
        Binary::Le => asm.compare(Compare::Le, a, b),
        Binary::And | Binary::Bits(Bits::And) => asm.and(a, b),
        Binary::Or | Binary::Bits(Bits::Or) => asm.or(a, b),
        Binary::Bits(Bits::Xor) => asm.xor(a, b),
        _ => unreachable!("{op:?} is not one instruction"),
    }
}

fn extreme(asm: &mut Assembler, op: Binary, a: Reg, b: Reg) -> Reg {
    if !a.kind.is_float() {
        let (low, high) = if op == Binary::Max { (a, b) } else { (b, a) };
        let takes_second = asm.compare(Compare::Lt, low, high);
        return asm.select(takes_second, b, a);
    }
    // These give `a` if either is NaN.
    let ordered = if op == Binary::Max {
        asm.greater(a, b)
    } else {
        asm.lesser(a, b)
    };
    let is_nan = asm.compare(Compare::Unordered, b, b);
    if !a.kind.is_vector() {
        return asm.select_rarely(is_nan, b, ordered);
    }
    // A mask of all ones is itself a NaN.
    let poison = asm.bitcast(is_nan, Kind::Floats);
    asm.or(ordered, poison)
}
