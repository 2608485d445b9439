//! Names, calls, and the methods of the subset.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, Result};

use crate::expressions::constant;
use crate::translator::{Translator, bare, node, optional, refuse, wrap};

/// The methods that the library traces, by their number of arguments after the receiver.
const METHODS: [&str; 3] = [
    "abs acos acosh asin asinh atan atanh cbrt ceil cos cosh exp exp2 exp_m1 floor fract is_finite \
     is_infinite is_nan is_normal is_sign_negative is_sign_positive is_subnormal ln ln_1p log10 log2 \
     next_down next_up recip round round_ties_even signum sin sin_cos sinh sqrt tan tanh to_degrees \
     to_radians trunc \
     unsigned_abs wrapping_neg clone into to_owned \
     as_deref as_ref is_none is_some take unwrap unwrap_or_default \
     as_mut_slice as_slice clear first is_empty iter iter_mut into_iter last len pop reverse to_vec \
     cloned collect copied count enumerate flatten max min product rev sum",
    "atan2 copysign div_euclid hypot log max midpoint min powf powi rem_euclid \
     abs_diff checked_add checked_sub div_ceil is_multiple_of pow rotate_left rotate_right \
     saturating_add saturating_sub wrapping_add wrapping_mul wrapping_sub then then_some \
     and_then expect is_none_or is_some_and or unwrap_or unwrap_or_else \
     chunks chunks_exact chunks_exact_mut chunks_mut clone_from_slice contains copy_from_slice extend \
     extend_from_slice fill get push split_at split_at_mut truncate windows \
     all any chain filter filter_map find flat_map for_each map position reduce skip step_by take \
     take_while zip",
    "clamp mul_add map_or map_or_else resize swap fold",
];

/// Those whose result's type does not follow from their operands', or is needed before them.
const PROBED: [(&str, usize); 9] = [
    ("collect", 0),
    ("find", 1),
    ("into", 0),
    ("last", 0),
    ("max", 0),
    ("min", 0),
    ("product", 0),
    ("reduce", 1),
    ("sum", 0),
];

/// After these an item's position is not known in advance.
const STREAMING: [&str; 6] = [
    "chain",
    "filter",
    "filter_map",
    "flat_map",
    "flatten",
    "take_while",
];
const POSITIONAL: [&str; 5] = ["rev", "skip", "step_by", "take", "zip"];

const PRIMITIVES: [&str; 13] = [
    "f64", "f32", "bool", "usize", "u64", "u32", "u16", "u8", "isize", "i64", "i32", "i16", "i8",
];

pub fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
}

fn is_method(name: &str, arguments: usize) -> bool {
    METHODS
        .get(arguments)
        .is_some_and(|all| all.split(' ').any(|known| known == name))
}

fn unknown_method<T>(name: &Ident) -> Result<T> {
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

fn is_streamed(e: &Expr) -> bool {
    let Expr::MethodCall(call) = bare(e) else {
        return false;
    };
    let name = call.method.to_string();
    let keeps_kind = matches!(&*name, "map" | "copied" | "cloned" | "enumerate");
    STREAMING.contains(&&*name) || (keeps_kind && is_streamed(&call.receiver))
}

/// A path's last name, and the one before it or else nothing.
fn last_names(path: &ExprPath) -> (String, &Ident) {
    let mut names = path
        .path
        .segments
        .iter()
        .rev()
        .map(|segment| &segment.ident);
    let last = names.next().expect("a path has a name");
    (names.next().map(Ident::to_string).unwrap_or_default(), last)
}

impl Translator {
    pub fn path(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let span = e.span();
        if let Some(slot) = self.variable(e) {
            self.uses[slot] += 1;
            let (check, local) = (self.check_hygiene(e), node(span, quote!(Local(#slot))));
            return Ok(quote!({ #check #local }));
        }
        let Expr::Path(path) = &*e else {
            unreachable!("the caller has looked");
        };
        match last_names(path).1 {
            name if name == "None" => Ok(self.empty(e)),
            name if name != "Some" && is_capitalised(name) => Ok(constant(e)),
            _ => self.function_name(path),
        }
    }

    /// A function as a value.
    fn function_name(&mut self, path: &ExprPath) -> Result<TokenStream> {
        let (span, (owner, name)) = (path.span(), last_names(path));
        let method = |name: &str, ty: Option<TokenStream>| {
            let ty = optional(ty);
            Ok(node(span, quote!(MethodName(#name, #ty))))
        };
        let (text, is_primitive) = (name.to_string(), PRIMITIVES.contains(&&*owner));
        match (&*owner, &*text) {
            (_, "Some") => return method("Some", None),
            (_, "from") if is_primitive => {
                let owner = Ident::new(&owner, span);
                return method("into", Some(quote!(<#owner as __p::Plain>::plain_type())));
            }
            (_, name) if is_primitive && (0..3).any(|n| is_method(name, n)) => {
                return method(name, None);
            }
            _ if is_primitive => return unknown_method(name),
            ("Vec", "from") => return method("to_vec", None),
            ("Vec", "len") | ("cmp", "max" | "min") => return method(&text, None),
            ("mem", "swap" | "replace") => return method(&format!("mem::{text}"), None),
            ("" | "self", _) if *name == self.name => {
                return refuse(path, "be recursive", "use a loop");
            }
            _ => {}
        }
        let has_arguments = path
            .path
            .segments
            .iter()
            .any(|segment| !segment.arguments.is_none());
        if path.qself.is_some() || has_arguments || owner.starts_with(char::is_uppercase) {
            let instead = "write it as a free function, and mark that `#[differentiable]`";
            return refuse(path, "call an associated or generic function", instead);
        }
        // `use` brings in the function's type if it has one, which then hides the stand-in.
        let callee = Ident::new("__Callee", name.span());
        Ok(node(
            span,
            quote_spanned!(span=> Function({
                type #callee = __p::Unmarked;
                {
                    use #path as #callee;
                    __p::callee::<#callee>()
                }
            })),
        ))
    }

    pub fn call(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let Expr::Call(call) = e else {
            unreachable!("the caller has looked");
        };
        let (span, mut swaps) = (call.span(), false);
        let function = match bare(&call.func) {
            Expr::Path(path) if self.variable(&call.func).is_none() => {
                let (owner, name) = last_names(path);
                swaps = owner == "mem" && name == "swap";
                match (&*owner, &*name.to_string()) {
                    ("Vec", "new" | "with_capacity") => {
                        let (capacity, empty) = (self.exprs(&mut call.args)?, self.empty(e));
                        let capacity = node(span, quote!(Tuple(#capacity)));
                        return Ok(node(span, quote!(Sequence(::std::vec![#capacity, #empty]))));
                    }
                    ("array", "from_fn") => {
                        let (arguments, ty) =
                            (self.exprs(&mut call.args)?, optional(Some(self.type_of(e))));
                        return Ok(node(
                            span,
                            quote!(Method("array::from_fn", #arguments, #ty)),
                        ));
                    }
                    _ => self.function_name(path)?,
                }
            }
            _ => self.expr(&mut call.func)?,
        };
        let arguments = self.exprs(&mut call.args)?;
        if swaps && let Some(first) = call.args.first_mut() {
            wrap(first, quote!(swapped));
        }
        Ok(node(span, quote!(Call(#function, #arguments))))
    }

    pub fn method_call(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let Expr::MethodCall(call) = e else {
            unreachable!("the caller has looked");
        };
        let (span, mut name, count) =
            (call.method.span(), call.method.to_string(), call.args.len());
        let is_named = matches!(bare(&call.receiver), Expr::Path(_) | Expr::Field(_));
        let zips_a_stream = name == "zip" && call.args.iter().any(is_streamed);
        let follows_a_stream = POSITIONAL.contains(&&*name) && is_streamed(&call.receiver);
        let mut arguments = vec![self.expr(&mut call.receiver)?];
        if !is_method(&name, count) {
            return unknown_method(&call.method);
        }
        if zips_a_stream || follows_a_stream {
            let what = format!("use `{name}` after `filter`, `chain` or their like");
            return refuse(&call.method, &what, "`collect` the items first");
        }
        if is_named && matches!(&*name, "all" | "any" | "find" | "position") {
            let instead = format!("call `{name}` where the iterator is made");
            return refuse(
                &call.method,
                "advance an iterator that a variable holds",
                &instead,
            );
        }
        match &*name {
            "expect" => name = "unwrap".into(),
            _ => {
                for argument in &mut call.args {
                    arguments.push(self.expr(argument)?);
                }
            }
        }
        let ty = PROBED.contains(&(&name, count)).then(|| match &*name {
            "collect" => {
                let probe = self.probe(e);
                quote_spanned!(span=> __p::collection_type(#probe))
            }
            _ => self.type_of(e),
        });
        let ty = optional(ty);
        Ok(node(
            span,
            quote!(Method(#name, ::std::vec![#(#arguments),*], #ty)),
        ))
    }
}
