//! Names, calls, and the methods of the subset.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprPath, Ident, Result, parse_quote_spanned};

use crate::expressions::constant;
use crate::methods::{
    CONVERTIBLE, ITERABLE, Kind, SCALARS, kinds, receivers, require_kind, unknown_method,
};
use crate::translator::{Translator, bare, node, optional, refuse, store, wrap};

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

const PRIMITIVES: [&str; 13] = [
    "f64", "f32", "bool", "usize", "u64", "u32", "u16", "u8", "isize", "i64", "i32", "i16", "i8",
];

pub fn is_capitalised(name: &Ident) -> bool {
    name.unraw().to_string().starts_with(char::is_uppercase)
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
            _ => self.function_name(path).inspect(|_| check_function(e)),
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
        let kind = match owner.chars().next() {
            Some('f') => Kind::Float,
            Some('b') => Kind::Bool,
            _ => Kind::Integer,
        };
        match (&*owner, &*text) {
            (_, "Some") => return method("Some", None),
            (_, "from") if is_primitive => {
                let owner = Ident::new(&owner, span);
                return method("into", Some(quote!(<#owner as __p::Plain>::plain_type())));
            }
            (_, name) if is_primitive && (0..3).any(|n| receivers(name, n).contains(&kind)) => {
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
        let (span, mut module) = (call.span(), String::new());
        let function = match bare(&call.func) {
            Expr::Path(path) if self.variable(&call.func).is_none() => {
                let (owner, name) = last_names(path);
                if ["swap", "replace", "max", "min"]
                    .iter()
                    .any(|known| name == known)
                {
                    module.clone_from(&owner);
                }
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
                    _ => (self.function_name(path)).inspect(|_| check_function(&mut call.func))?,
                }
            }
            _ => self.expr(&mut call.func)?,
        };
        let arguments = self.exprs(&mut call.args)?;
        match (&*module, call.args.first_mut()) {
            ("mem", Some(first)) => wrap(first, quote!(swapped)),
            ("cmp", _) => wrap(e, quote!(number)),
            _ => {}
        }
        Ok(node(span, quote!(Call(#function, #arguments))))
    }

    pub fn method_call(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let Expr::MethodCall(call) = e else {
            unreachable!("the caller has looked");
        };
        let (span, mut name, count) =
            (call.method.span(), call.method.to_string(), call.args.len());
        let fits = self.check_method(call);
        let mut arguments = vec![self.expr(&mut call.receiver)?];
        match &receivers(&name, count)[..] {
            [] if count == 0 && matches!(&*name, "clone" | "to_owned") => {}
            [] => return unknown_method(&call.method),
            kinds => require_kind(&mut call.receiver, kinds),
        }
        fits?;
        match &*name {
            "expect" => name = "unwrap".into(),
            _ => {
                for argument in &mut call.args {
                    arguments.push(self.expr(argument)?);
                }
            }
        }
        match (&*name, call.args.first_mut()) {
            ("chain" | "extend" | "zip", Some(items)) => require_kind(items, ITERABLE),
            ("contains", Some(wanted)) => wrap(wanted, quote!(equatable)),
            _ => {}
        }
        let ty = PROBED.contains(&(&name, count)).then(|| match &*name {
            "collect" => {
                let probe = self.probe(e);
                quote_spanned!(span=> __p::collection_type(#probe))
            }
            _ => self.type_of(e),
        });
        match (&*name, count) {
            ("sum" | "product", _) => wrap(e, quote!(number)),
            ("max" | "min", 0) => wrap(e, quote!(extreme)),
            ("into", _) => require_kind(e, CONVERTIBLE),
            ("unwrap_or_default", _) => require_kind(e, SCALARS),
            ("map", _) => wrap(e, quote!(mapped)),
            ("fold" | "map_or" | "map_or_else" | "then" | "then_some", _) => store(e),
            _ => {}
        }
        let ty = optional(ty);
        Ok(node(
            span,
            quote!(Method(#name, ::std::vec![#(#arguments),*], #ty)),
        ))
    }
}

/// Has rustc check the argument of a standard function, which a user's types may have too.
fn check_function(function: &mut Expr) {
    let Expr::Path(path) = bare(function) else {
        return;
    };
    let (span, (owner, name)) = (path.span(), last_names(path));
    if name == "Some" {
        let arguments = path.path.segments.iter().map(|segment| &segment.arguments);
        *function = parse_quote_spanned!(span=> __p::some #(#arguments)*);
    } else if name == "from" && (owner == "Vec" || PRIMITIVES.contains(&&*owner)) {
        let kinds = kinds(if owner == "Vec" {
            &[Kind::Sequence]
        } else {
            SCALARS
        });
        wrap(function, quote_spanned!(span=> takes::<#kinds, _, _, _>));
    }
}
