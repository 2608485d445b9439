//! Arithmetic, comparisons, casts and the scalar functions, also elementwise on arrays.

use super::{Builder, Term, Ty};
use crate::error::Result;
use crate::ir::{
    Binary, Bits, Emitter, Function, Function2, Literal, Prim, Saturation, Scalar, Unary, Var,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Neg,
    Not,
    Abs,
    Sign,
    Relu,
    Sqrt,
    Floor,
    Ceil,
    IsNan,
    Digamma,
    Call(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Max,
    Min,
    Pow,
    /// A float to an integer power.
    Powi,
    Atan2,
    Xlogy,
    /// Of integers' bits, or of `bool`s that are both computed already. Short-circuiting is a branch.
    And,
    Or,
    Xor,
    /// An integer shifted by any integer, which is taken modulo the width.
    Shl,
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// The scalars that an operation accepts.
#[derive(Clone, Copy)]
pub enum Domain {
    Any,
    Numbers,
    Floats,
    Integers,
    Bits,
}

impl Domain {
    pub fn holds(self, scalar: Scalar) -> bool {
        match self {
            Self::Any => true,
            Self::Numbers => scalar != Scalar::Bool,
            Self::Floats => scalar.is_float(),
            Self::Integers => matches!(scalar, Scalar::I64 | Scalar::I32),
            Self::Bits => !scalar.is_float(),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "scalars",
            Self::Numbers => "numbers",
            Self::Floats => "floats (`f64` or `f32`)",
            Self::Integers => "integers (`i64` or `i32`)",
            Self::Bits => "`bool` or integers",
        }
    }
}

/// The type that arithmetic on a scalar is done in.
pub(super) fn wide(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::F32 => Scalar::F64,
        Scalar::I32 => Scalar::I64,
        _ => scalar,
    }
}

pub(super) fn widen(e: &mut Emitter, x: Var) -> Var {
    e.cast(wide(e.ty(x).scalar()), x)
}

/// A small whole number, as a literal of any numeric type.
pub(super) fn whole(scalar: Scalar, value: i32) -> Literal {
    let bits = match scalar.is_float() {
        true => f64::from(value).to_bits(),
        false => i64::from(value) as u64,
    };
    Literal { scalar, bits }
}

impl UnaryOp {
    pub fn domain(self) -> Domain {
        match self {
            Self::Not => Domain::Bits,
            Self::Neg | Self::Abs | Self::Sign | Self::Relu => Domain::Numbers,
            _ => Domain::Floats,
        }
    }

    /// `x` has been widened from the type `own`.
    pub(super) fn emit(self, e: &mut Emitter, x: Var, own: Scalar) -> Var {
        let scalar = wide(own);
        let zero = e.constant(Literal::zero(scalar));
        match self {
            Self::Neg => e.unary(Unary::Neg, x),
            Self::Not if scalar == Scalar::Bool => e.unary(Unary::Not, x),
            Self::Not => e.op(x, Binary::Bits(Bits::Xor), -1_i64),
            Self::Abs => e.unary(Unary::Abs, x),
            Self::Sqrt => e.unary(Unary::Sqrt, x),
            Self::Floor => e.unary(Unary::Floor, x),
            Self::Ceil => e.unary(Unary::Ceil, x),
            Self::Call(function) => {
                // What is saturated in `f32` must be so in the `f64` that it is computed in.
                let narrow = Saturation::of(function, own).filter(|_| own == Scalar::F32);
                let x = narrow.map_or(x, |saturation| saturation.deepen(e, x));
                e.call(function, x)
            }
            Self::IsNan => e.binary(Binary::Ne, x, x),
            Self::Digamma => e.binary(Binary::Call(Function2::Polygamma), zero, x),
            Self::Relu => {
                let is_off = e.binary(Binary::Le, x, zero);
                e.select(is_off, zero, x)
            }
            Self::Sign => {
                let mut sign = zero;
                if scalar.is_float() {
                    let (is_nan, nan) = (e.binary(Binary::Ne, x, x), e.constant(f64::NAN));
                    sign = e.select(is_nan, nan, zero);
                }
                for (low, high, value) in [(x, zero, -1), (zero, x, 1)] {
                    let holds = e.binary(Binary::Lt, low, high);
                    let value = e.constant(whole(scalar, value));
                    sign = e.select(holds, value, sign);
                }
                sign
            }
        }
    }
}

impl BinaryOp {
    pub fn domain(self) -> Domain {
        match self {
            Self::And | Self::Or | Self::Xor => Domain::Bits,
            Self::Shl | Self::Shr => Domain::Integers,
            Self::Pow | Self::Powi | Self::Atan2 | Self::Xlogy => Domain::Floats,
            _ => Domain::Numbers,
        }
    }

    fn primitive(self, scalar: Scalar) -> Binary {
        match self {
            Self::Add => Binary::Add,
            Self::Sub => Binary::Sub,
            Self::Mul => Binary::Mul,
            Self::Div => Binary::Div,
            Self::Rem if scalar.is_float() => Binary::Call(Function2::Remainder),
            Self::Rem => Binary::Rem,
            Self::Max => Binary::Max,
            Self::Min => Binary::Min,
            Self::Pow => Binary::Call(Function2::Pow),
            Self::Powi => Binary::Powi,
            Self::Atan2 => Binary::Call(Function2::Atan2),
            Self::Xlogy => Binary::Call(Function2::Xlogy),
            Self::And if scalar == Scalar::Bool => Binary::And,
            Self::Or if scalar == Scalar::Bool => Binary::Or,
            Self::Xor if scalar == Scalar::Bool => Binary::Ne,
            Self::And => Binary::Bits(Bits::And),
            Self::Or => Binary::Bits(Bits::Or),
            Self::Xor => Binary::Bits(Bits::Xor),
            Self::Shl => Binary::Bits(Bits::Left),
            Self::Shr => Binary::Bits(Bits::Right),
        }
    }
}

impl Builder {
    /// The kind of a scalar, or of an array's scalar elements, which must be in the domain.
    pub(super) fn scalar_of(&self, what: &str, domain: Domain, term: &Term) -> Result<Scalar> {
        let scalar = term.ty.element().as_scalar().filter(|&s| domain.holds(s));
        scalar.ok_or_else(|| self.mismatch(what, domain.name(), &term.ty))
    }

    /// Combines scalars, and the elements of arrays of one shape, into scalars of type `result`.
    pub(super) fn elementwise(
        &self,
        operands: &[&Term],
        result: Scalar,
        combine: impl Fn(&mut Emitter, &[Var]) -> Var,
    ) -> Result<Term> {
        let mut arrays = operands.iter().filter(|term| term.ty.rank() > 0);
        let mut dims = Vec::new();
        if let Some(first) = arrays.next() {
            dims = self.dims(first);
            for other in arrays {
                self.require_same_dims("the operands of an elementwise operation", first, other)?;
            }
            self.reserve_depth(dims.len())?;
        }
        let mut element = |e: &mut Emitter, indices: &[Var]| {
            let read = |term: &&Term| match term.ty.rank() {
                0 => term.var(),
                _ => e.index(term.var(), indices),
            };
            let scalars: Vec<Var> = operands.iter().map(read).collect();
            let value = combine(e, &scalars);
            e.cast(result, value)
        };
        let value = self.emit(|e| e.build(&dims, &mut element));
        self.term(Ty::array(Ty::Scalar(result), dims.len()), vec![value])
    }

    pub fn unary(&self, op: UnaryOp, x: &Term) -> Result<Term> {
        let scalar = self.scalar_of("mismatched operand", op.domain(), x)?;
        let result = match op {
            UnaryOp::IsNan => Scalar::Bool,
            _ => scalar,
        };
        self.elementwise(&[x], result, |e, x| {
            let x = widen(e, x[0]);
            op.emit(e, x, scalar)
        })
    }

    pub fn binary(&self, op: BinaryOp, a: &Term, b: &Term) -> Result<Term> {
        let scalar = self.scalar_of("mismatched operand", op.domain(), a)?;
        let is_shift = matches!(op, BinaryOp::Shl | BinaryOp::Shr);
        if op == BinaryOp::Powi {
            self.scalar_of("the exponent of `powi`", Domain::Integers, b)?;
        } else if is_shift {
            self.scalar_of("the count of a shift", Domain::Integers, b)?;
        } else if b.ty.element().as_scalar() != Some(scalar) {
            return Err(self.mismatch("mismatched operands", &format!("`{scalar}`"), &b.ty));
        }
        self.elementwise(&[a, b], scalar, |e, x| {
            let (a, mut b) = (widen(e, x[0]), widen(e, x[1]));
            if is_shift && scalar == Scalar::I32 {
                b = e.op(b, Binary::Bits(Bits::And), i64::from(i32::BITS - 1));
            }
            e.binary(op.primitive(scalar), a, b)
        })
    }

    pub fn compare(&self, op: Comparison, a: &Term, b: &Term) -> Result<Term> {
        let Some(scalar) = a.ty.as_scalar() else {
            return Err(self.mismatch("a comparison", "scalars", &a.ty));
        };
        self.expect("mismatched operands", &a.ty, b)?;
        let (op, a, b) = match op {
            Comparison::Eq => (Binary::Eq, a, b),
            Comparison::Ne => (Binary::Ne, a, b),
            Comparison::Lt => (Binary::Lt, a, b),
            Comparison::Le => (Binary::Le, a, b),
            Comparison::Gt => (Binary::Lt, b, a),
            Comparison::Ge => (Binary::Le, b, a),
        };
        let compared_as = match (scalar, op) {
            (Scalar::Bool, Binary::Lt | Binary::Le) => Scalar::I64,
            _ => wide(scalar),
        };
        self.elementwise(&[a, b], Scalar::Bool, |e, x| {
            let (a, b) = (e.cast(compared_as, x[0]), e.cast(compared_as, x[1]));
            e.binary(op, a, b)
        })
    }

    /// Rust's `as`, also elementwise.
    pub fn cast(&self, x: &Term, to: Scalar) -> Result<Term> {
        let from = self.scalar_of("a cast", Domain::Any, x)?;
        if from == to {
            return Ok(x.clone());
        }
        if to == Scalar::Bool {
            let message = format!("cannot cast `{from}` as `bool`: compare it with zero instead");
            return Err(self.error(message));
        }
        self.elementwise(&[x], to, |_, x| x[0])
    }

    pub fn stop_gradient(&self, x: &Term) -> Result<Term> {
        let stop = |e: &mut Emitter, leaf: Var| match e.ty(leaf).holds_floats() {
            true => e.map_scalars(&[leaf], &mut |e, x| e.prim(Prim::StopGradient, x)),
            false => leaf,
        };
        let leaves = self.emit(|e| x.leaves.iter().map(|&leaf| stop(e, leaf)).collect());
        self.term(x.ty.clone(), leaves)
    }

    /// A primitive on variables whose types are known to fit it.
    pub(super) fn operate(&self, op: Binary, a: Var, b: Var) -> Var {
        self.emit(|e| e.binary(op, a, b))
    }

    pub(super) fn select(&self, condition: Var, a: Var, b: Var) -> Var {
        self.emit(|e| e.select(condition, a, b))
    }
}
