//! What each operation on scalars gives.

use cotangent_runtime::math::powi;

use crate::ir::{Binary, Bits, Literal, Prim, Scalar, Unary};

/// The linear value that is absent.
const ABSENT: f64 = -0.0;

/// The value of an operation on scalars; `None` if it fails, or is not such an operation.
#[inline]
pub fn scalar(prim: &Prim, args: &[Literal]) -> Option<Literal> {
    Some(match (prim, args) {
        (Prim::Unary(op), &[x]) => unary(*op, x),
        (Prim::Binary(op), &[a, b]) => match a.scalar {
            Scalar::F64 => float_binary(*op, a.float(), b)?,
            _ => int_binary(*op, a.int(), b.int())?,
        },
        (Prim::Call(function), _) => {
            let operand = |k| args.get(k).map_or(0.0, |x: &Literal| x.float());
            function.eval(std::array::from_fn(operand)).into()
        }
        (Prim::Cast(to), &[x]) => cast(*to, x)?,
        (Prim::Select, &[condition, a, _]) if condition.is_true() => a,
        (Prim::Select, &[_, _, x]) | (Prim::StopGradient, &[x]) => x,
        (Prim::Zero, []) => ABSENT.into(),
        (Prim::Plus, &[a, b]) => (a.float() + b.float()).into(),
        (Prim::Scale, &[linear, _]) if is_absent(linear) => linear,
        (Prim::Scale, &[linear, partial]) => (linear.float() * partial.float() + 0.0).into(),
        (Prim::Inject | Prim::Total, &[x]) => (x.float() + 0.0).into(),
        (Prim::IsPresent, &[linear]) => (!is_absent(linear)).into(),
        (Prim::IsFallback, []) => true.into(),
        (Prim::NanGuard, &[x]) if !x.float().is_nan() => x,
        _ => return None,
    })
}

fn is_absent(x: Literal) -> bool {
    x.bits == ABSENT.to_bits()
}

fn unary(op: Unary, x: Literal) -> Literal {
    match op {
        Unary::Neg if x.scalar == Scalar::I64 => x.int().wrapping_neg().into(),
        Unary::Abs if x.scalar == Scalar::I64 => x.int().wrapping_abs().into(),
        Unary::Neg => (-x.float()).into(),
        Unary::Abs => x.float().abs().into(),
        Unary::Sqrt => x.float().sqrt().into(),
        Unary::Floor => x.float().floor().into(),
        Unary::Ceil => x.float().ceil().into(),
        Unary::Not => (!x.is_true()).into(),
        Unary::IsNegativeZero => is_absent(x).into(),
        Unary::Call(function) => function.eval(x.float()).into(),
    }
}

#[inline]
fn float_binary(op: Binary, a: f64, second: Literal) -> Option<Literal> {
    let b = second.float();
    Some(match op {
        Binary::Add => (a + b).into(),
        Binary::Sub => (a - b).into(),
        Binary::Mul => (a * b).into(),
        Binary::Div => (a / b).into(),
        Binary::Max => if a >= b || a.is_nan() { a } else { b }.into(),
        Binary::Min => if a <= b || a.is_nan() { a } else { b }.into(),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Powi => powi(a, second.int()).into(),
        Binary::Call(function) => function.eval(a, b).into(),
        Binary::Rem | Binary::And | Binary::Or | Binary::Bits(_) | Binary::Random(_) => {
            return None;
        }
    })
}

/// Of integers, or of `bool`s as 0 and 1.
#[inline]
fn int_binary(op: Binary, a: i64, b: i64) -> Option<Literal> {
    Some(match op {
        Binary::Add => a.wrapping_add(b).into(),
        Binary::Sub => a.wrapping_sub(b).into(),
        Binary::Mul => a.wrapping_mul(b).into(),
        Binary::Div if b != 0 => a.wrapping_div(b).into(),
        Binary::Rem if b != 0 => a.wrapping_rem(b).into(),
        Binary::Max => a.max(b).into(),
        Binary::Min => a.min(b).into(),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::And => (a & b != 0).into(),
        Binary::Or => (a | b != 0).into(),
        Binary::Bits(Bits::And) => (a & b).into(),
        Binary::Bits(Bits::Or) => (a | b).into(),
        Binary::Bits(Bits::Xor) => (a ^ b).into(),
        Binary::Bits(Bits::Left) => a.wrapping_shl(b as u32).into(),
        Binary::Bits(Bits::Right) => a.wrapping_shr(b as u32).into(),
        Binary::Random(distribution) => distribution.draw()(a, b).into(),
        Binary::Div | Binary::Rem | Binary::Powi | Binary::Call(_) => return None,
    })
}

fn cast(to: Scalar, x: Literal) -> Option<Literal> {
    Some(match (x.scalar.is_float(), to) {
        (true, Scalar::F64) => x.float().into(),
        (true, Scalar::F32) => (x.float() as f32).into(),
        (true, Scalar::I64) => (x.float() as i64).into(),
        (true, Scalar::I32) => (x.float() as i32).into(),
        (false, Scalar::F64) => (x.int() as f64).into(),
        (false, Scalar::F32) => (x.int() as f32).into(),
        (false, Scalar::I64) => x.int().into(),
        (false, Scalar::I32) => (x.int() as i32).into(),
        (_, Scalar::Bool) => return None,
    })
}
