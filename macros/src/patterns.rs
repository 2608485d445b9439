//! Patterns, which declare the variables.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Expr, Lit, Pat, RangeLimits, Result, Token, parse_quote};

use crate::calls::is_capitalised;
use crate::expressions::{constant, field_name};
use crate::translator::{Translator, optional, refuse};

fn bound(e: &Expr) -> Result<TokenStream> {
    let (literal, sign) = match e {
        Expr::Lit(literal) => (&literal.lit, 1),
        Expr::Unary(negated) if let Expr::Lit(literal) = &*negated.expr => (&literal.lit, -1),
        _ => return Ok(constant_bound(e)),
    };
    Ok(match literal {
        Lit::Int(number) => {
            let number = number.base10_parse::<i128>()? * sign;
            quote!(__p::Bound::Int(#number))
        }
        Lit::Float(number) => {
            let number = number.base10_parse::<f64>()? * sign as f64;
            quote!(__p::Bound::Float(#number))
        }
        _ => constant_bound(e),
    })
}

fn constant_bound(e: &Expr) -> TokenStream {
    let value = constant(e);
    quote!(__p::Bound::Constant(#value))
}

fn equals(e: &Expr) -> Result<TokenStream> {
    if matches!(e, Expr::Path(path) if path.path.segments.last().is_some_and(|last| last.ident == "None"))
    {
        return Ok(quote!(None));
    }
    let value = bound(e)?;
    Ok(quote!(Compare(::std::vec![(__p::Comparison::Eq, #value)])))
}

fn is_rest(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(named) => named.subpat.as_ref().is_some_and(|(_, rest)| is_rest(rest)),
        _ => matches!(pattern, Pat::Rest(_)),
    }
}

impl Translator {
    /// Where the pattern may fail, a capitalised name is a constant.
    pub fn pattern(&mut self, pattern: &mut Pat, may_fail: bool) -> Result<TokenStream> {
        let boxed = |this: &mut Self, inner: &mut Pat| {
            let inner = this.pattern(inner, may_fail)?;
            Result::Ok(quote!(::std::boxed::Box::new(#inner)))
        };
        let kind = match pattern {
            Pat::Wild(_) | Pat::Rest(_) => quote!(Any),
            Pat::Paren(inner) => return self.pattern(&mut inner.pat, may_fail),
            Pat::Type(typed) => return self.pattern(&mut typed.pat, may_fail),
            Pat::Ident(named)
                if may_fail && is_capitalised(&named.ident) && named.subpat.is_none() =>
            {
                let name = &named.ident;
                equals(&parse_quote!(#name))?
            }
            Pat::Ident(named) if named.by_ref.is_some() && named.mutability.is_some() => {
                return refuse(named, "use `ref mut`", "match on `&mut value` instead");
            }
            Pat::Ident(named) => {
                // With `@`, rustc refuses a name that turns out to be a constant's.
                let (_, also) = named
                    .subpat
                    .get_or_insert_with(|| (Default::default(), parse_quote!(_)));
                let (also, slot, is_mutable) =
                    (boxed(self, also)?, self.slot(), named.mutability.is_some());
                self.variables.push((named.ident.clone(), slot));
                self.facts[slot].is_mutable = is_mutable;
                return Ok(quote!(__p::name(#slot, #is_mutable, #also, __assigned)));
            }
            Pat::Reference(reference) => {
                let target = boxed(self, &mut reference.pat)?;
                quote!(Deref(#target))
            }
            Pat::TupleStruct(some)
                if some
                    .path
                    .segments
                    .last()
                    .is_some_and(|last| last.ident == "Some")
                    && some.elems.len() == 1 =>
            {
                let payload = boxed(self, &mut some.elems[0])?;
                quote!(Some(#payload))
            }
            Pat::TupleStruct(record) => self.elements(&mut record.elems, may_fail)?,
            Pat::Tuple(tuple) => self.elements(&mut tuple.elems, may_fail)?,
            Pat::Slice(slice) => self.elements(&mut slice.elems, may_fail)?,
            Pat::Struct(record) => {
                let mut fields = Vec::new();
                for field in &mut record.fields {
                    let may_fail =
                        may_fail && field.colon_token.replace(Default::default()).is_some();
                    field.colon_token.get_or_insert_default();
                    let (name, pattern) = (
                        field_name(&field.member),
                        self.pattern(&mut field.pat, may_fail)?,
                    );
                    fields.push(quote!((#name, #pattern)));
                }
                quote!(Fields(::std::vec![#(#fields),*]))
            }
            Pat::Or(cases) => {
                let (declared, written) = (self.variables.len(), cases.clone());
                let cases = cases.cases.iter_mut().map(|case| self.pattern(case, true));
                let cases = cases.collect::<Result<Vec<_>>>()?;
                if self.variables.len() > declared {
                    return refuse(
                        written,
                        "bind names in the cases of `|`",
                        "write an arm for each",
                    );
                }
                quote!(Or(::std::vec![#(#cases),*]))
            }
            Pat::Lit(literal) => equals(&Expr::Lit(literal.clone()))?,
            Pat::Path(path) => equals(&Expr::Path(path.clone()))?,
            Pat::Range(range) => {
                let upper = match range.limits {
                    RangeLimits::Closed(_) => quote!(Le),
                    RangeLimits::HalfOpen(_) => quote!(Lt),
                };
                let mut tests = Vec::new();
                for (op, end) in [(quote!(Ge), &range.start), (upper, &range.end)] {
                    if let Some(end) = end.as_deref().map(bound).transpose()? {
                        tests.push(quote!((__p::Comparison::#op, #end)));
                    }
                }
                quote!(Compare(::std::vec![#(#tests),*]))
            }
            _ => return refuse(pattern, "use this pattern", "test with `if`"),
        };
        Ok(quote!(__p::Pattern::#kind))
    }

    fn elements(
        &mut self,
        all: &mut Punctuated<Pat, Token![,]>,
        may_fail: bool,
    ) -> Result<TokenStream> {
        let (mut first, mut rest, mut last) = (Vec::new(), None, Vec::new());
        for element in all {
            let (is_rest, pattern) = (is_rest(element), self.pattern(element, may_fail)?);
            match rest {
                _ if is_rest => rest = Some(quote!(::std::boxed::Box::new(#pattern))),
                None => first.push(pattern),
                Some(_) => last.push(pattern),
            }
        }
        let rest = optional(rest);
        Ok(quote!(Elements(::std::vec![#(#first),*], #rest, ::std::vec![#(#last),*])))
    }
}
