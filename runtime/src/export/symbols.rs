//! The names by which an object file finds the functions of numbers and the kernels.

use crate::kernel::{Operand, run_at};
use crate::math::{Distribution, Function, Function2, Level};
use crate::{Builtin, Context};

/// What every symbol of this crate starts with.
pub const PREFIX: &str = symbol!("");

/// Exports `KIND_VARIANT` for each variant. One that is missing does not compile.
macro_rules! export {
    ($kind:ident: $($variant:ident)*; |$each:ident| $function:tt) => {
        $(export!(@ $kind $variant $each $function);)*
        const _: fn($kind) = |($($kind::$variant)|*)| {};
    };
    (@ $kind:ident $variant:ident $each:ident {($($arg:ident: $ty:ty),*) => $value:expr}) => {
        const _: () = {
            #[unsafe(export_name = symbol!(stringify!($kind), "_", stringify!($variant)))]
            extern "C" fn function($($arg: $ty),*) -> f64 {
                let $each = $kind::$variant;
                $value
            }
        };
    };
}

export! {
    Function: Exp Expm1 Log Log1p Sin Cos Tan Sinh Cosh Tanh Asin Acos Atan Sigmoid SigmoidSlope
        Softplus Erf Erfc LogNdtr LogNdtrSlope Lgamma Asinh Acosh Atanh Cbrt Exp2 Log2 Log10 Logit
        Ndtr Ndtri UnknownSlope;
    |function| { (x: f64) => function.eval(x) }
}

export! {
    Function2: Pow Atan2 Remainder Xlogy Polygamma Hypot Cosine;
    |function| { (x: f64, y: f64) => function.eval(x, y) }
}

export! {
    Distribution: Uniform Normal;
    |distribution| { (seed: i64, index: i64) => distribution.draw()(seed, index) }
}

/// A kernel in an object file: four bytes.
#[repr(C)]
struct Bound {
    kernel: Builtin,
    level: Level,
}

const _: () = assert!(size_of::<Bound>() == 4);

/// # Safety
/// As for [`crate::kernel::run_kernel`].
#[unsafe(export_name = symbol!("run_kernel"))]
unsafe extern "C" fn run_kernel(
    context: *mut Context,
    bound: &Bound,
    operands: *mut Operand,
    args: usize,
    results: usize,
) -> u64 {
    // SAFETY: as the caller promises.
    unsafe { run_at(context, &bound.kernel, bound.level, operands, args, results) }
}
