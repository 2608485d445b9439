//! The methods that the library traces, by the kind of type that has them.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Result, parse_quote_spanned};

use crate::translator::refuse;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Float,
    Integer,
    Bool,
    Sequence,
    Option,
    Range,
    Iterator,
}

pub const SCALARS: &[Kind] = &[Kind::Float, Kind::Integer, Kind::Bool];
/// What `into` converts between.
pub const CONVERTIBLE: &[Kind] = &[Kind::Float, Kind::Integer, Kind::Bool, Kind::Sequence];
pub const ITERABLE: &[Kind] = &[Kind::Sequence, Kind::Option, Kind::Iterator];

/// By their number of arguments after the receiver, and in the order of the library's `Kinds`.
const METHODS: [(Kind, [&str; 3]); 7] = [
    (
        Kind::Float,
        [
            "abs acos acosh asin asinh atan atanh cbrt ceil cos cosh exp exp2 exp_m1 floor fract into \
             is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive is_subnormal ln \
             ln_1p log10 log2 next_down next_up recip round round_ties_even signum sin sin_cos sinh \
             sqrt tan tanh to_degrees to_radians trunc",
            "atan2 copysign div_euclid hypot log max midpoint min powf powi rem_euclid",
            "clamp mul_add",
        ],
    ),
    (
        Kind::Integer,
        [
            "abs into signum unsigned_abs wrapping_neg",
            "abs_diff checked_add checked_sub div_ceil div_euclid is_multiple_of max min pow \
             rem_euclid rotate_left rotate_right saturating_add saturating_sub wrapping_add \
             wrapping_mul wrapping_sub",
            "clamp",
        ],
    ),
    (Kind::Bool, ["into", "then then_some", ""]),
    (
        Kind::Sequence,
        [
            "as_mut_slice as_ref as_slice clear first into into_iter is_empty iter iter_mut last len \
             pop reverse to_vec",
            "chunks chunks_exact chunks_exact_mut chunks_mut clone_from_slice contains \
             copy_from_slice extend extend_from_slice fill get map push split_at split_at_mut \
             truncate windows",
            "resize swap",
        ],
    ),
    (
        Kind::Option,
        [
            "as_deref as_ref cloned copied into_iter is_none is_some iter take unwrap \
             unwrap_or_default",
            "and_then expect filter is_none_or is_some_and map or unwrap_or unwrap_or_else",
            "map_or map_or_else",
        ],
    ),
    (Kind::Range, ["is_empty", "contains", ""]),
    (
        Kind::Iterator,
        [
            "cloned collect copied count enumerate flatten into_iter last len max min product rev sum",
            "all any chain filter filter_map find flat_map for_each map position reduce skip step_by \
             take take_while zip",
            "fold",
        ],
    ),
];

/// The kinds that have the method.
pub fn receivers(name: &str, arguments: usize) -> Vec<Kind> {
    let is_listed = |all: &&str| all.split(' ').any(|known| known == name);
    let found =
        (METHODS.iter()).filter(|(_, methods)| methods.get(arguments).is_some_and(is_listed));
    found.map(|&(kind, _)| kind).collect()
}

/// Whether the method takes `&mut self`.
pub fn changes_receiver(name: &str, arguments: usize) -> bool {
    let changing = "clear clone_from_slice copy_from_slice extend extend_from_slice fill pop push \
                    resize reverse swap truncate";
    name.contains("_mut")
        || (name, arguments) == ("take", 0)
        || changing.split(' ').any(|known| known == name)
}

/// The library's type for a set of kinds.
pub fn kinds(set: &[Kind]) -> TokenStream {
    let flags = METHODS.map(|(kind, _)| set.contains(&kind));
    quote!(__p::Kinds<#(#flags),*>)
}

/// Has rustc check that the expression's type is of one of these kinds. A place stays a place.
pub fn require_kind(e: &mut Expr, set: &[Kind]) {
    let (span, kinds) = (e.span(), kinds(set));
    let check = quote_spanned!(span=> __p::of_kind::<#kinds, _, _>);
    *e = parse_quote_spanned!(span=> (*#check(&(#e))));
}

pub fn unknown_method<T>(name: &Ident) -> Result<T> {
    let instead = match &*name.to_string() {
        "to_bits" | "from_bits" | "to_ne_bytes" | "to_le_bytes" | "to_be_bytes" => {
            "a float's bits have no derivative, so use arithmetic"
        }
        "partial_cmp" | "total_cmp" | "cmp" | "classify" => "compare with `<` and `==`",
        "max_by" | "min_by" | "max_by_key" | "min_by_key" => "use `fold`, as with `f64::max`",
        "next" | "nth" | "peekable" | "by_ref" => "use an index, or a `for` loop",
        "get_mut" | "first_mut" | "last_mut" | "as_mut" | "get_unchecked" | "get_unchecked_mut" => {
            "use an index"
        }
        "scan" | "unzip" | "skip_while" | "retain" => "use a `for` loop with `push`",
        _ => "write it as a function, and mark that `#[differentiable]`",
    };
    refuse(name, &format!("call `{name}`"), instead)
}
