//! Expressions that have no jump of their own.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Expr, ExprBinary, ExprClosure, Lit, Member, RangeLimits, Result, UnOp,
    parse_quote_spanned,
};

use crate::methods::{Kind, require_kind};
use crate::translator::{Translator, bare, node, optional, refuse, store, wrap};

pub fn field_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.to_string(),
        Member::Unnamed(position) => position.index.to_string(),
    }
}

/// Whether this is a number with at most signs, which rustc types as a whole.
fn is_literal(e: &Expr) -> bool {
    match bare(e) {
        Expr::Lit(literal) => matches!(
            literal.lit,
            Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_)
        ),
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        _ => false,
    }
}

/// Whether it is `+=` or the like.
pub fn is_compound_assignment(op: BinOp) -> bool {
    let is_comparison = matches!(
        op,
        BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_)
    );
    !is_comparison && quote!(#op).to_string().ends_with('=')
}

/// An expression that rustc evaluates, when the function is traced.
pub fn constant(e: &Expr) -> TokenStream {
    quote_spanned!(e.span()=> __p::expr(__p::constant(&(#e))))
}

impl Translator {
    pub fn exprs<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e mut Expr>,
    ) -> Result<TokenStream> {
        let all = all
            .into_iter()
            .map(|e| self.expr(e))
            .collect::<Result<Vec<_>>>()?;
        Ok(quote!(::std::vec![#(#all),*]))
    }

    pub fn optional(&mut self, e: Option<&mut Expr>) -> Result<TokenStream> {
        Ok(optional(e.map(|e| self.expr(e)).transpose()?))
    }

    pub fn empty(&mut self, e: &mut Expr) -> TokenStream {
        let (span, ty) = (e.span(), self.type_of(e));
        node(span, quote!(Empty(#ty)))
    }

    pub fn expr(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let mut span = e.span();
        if is_literal(e) {
            let (literal, probe) = (e.clone(), self.probe(e));
            return Ok(constant(
                &parse_quote_spanned!(span=> __p::probed(#probe, #literal)),
            ));
        }
        let kind = match e {
            Expr::Paren(inner) => return self.expr(&mut inner.expr),
            Expr::Group(inner) => return self.expr(&mut inner.expr),
            Expr::Const(_) => return Ok(constant(e)),
            // The literal takes its type from the cast.
            Expr::Cast(cast)
                if is_literal(&cast.expr) && !matches!(*cast.ty, syn::Type::Infer(_)) =>
            {
                return Ok(constant(e));
            }
            Expr::Cast(cast) => {
                let (value, ty) = (
                    self.exprs([&mut *cast.expr])?,
                    optional(Some(self.type_of(e))),
                );
                quote!(Method("as", #value, #ty))
            }
            Expr::Path(_) => return self.path(e),
            Expr::Call(_) => return self.call(e),
            Expr::MethodCall(_) => return self.method_call(e),
            Expr::Macro(_) => return self.macro_call(e),
            Expr::Infer(_) => quote!(Ignored),
            Expr::Tuple(tuple) => {
                let parts = self.exprs(&mut tuple.elems)?;
                quote!(Tuple(#parts))
            }
            Expr::Array(_) | Expr::Repeat(_) => return self.list(e, false).inspect(|_| store(e)),
            Expr::Struct(record) => {
                let mut fields = Vec::new();
                for field in &mut record.fields {
                    field.colon_token.get_or_insert_default();
                    let (name, value) = (field_name(&field.member), self.expr(&mut field.expr)?);
                    fields.push(quote!((#name, #value)));
                }
                let (rest, ty) = (self.optional(record.rest.as_deref_mut())?, self.type_of(e));
                quote!(Record(#ty, ::std::vec![#(#fields),*], #rest))
            }
            Expr::Range(range) => {
                let from = self.optional(range.start.as_deref_mut())?;
                let to = self.optional(range.end.as_deref_mut())?;
                let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Range(#from, #to, #is_inclusive))
            }
            Expr::Field(field) => {
                let (whole, name) = (self.expr(&mut field.base)?, field_name(&field.member));
                quote!(Field(#whole, #name))
            }
            Expr::Index(index) => {
                span = index.bracket_token.span.open();
                let (sequence, at) = (self.expr(&mut index.expr)?, self.expr(&mut index.index)?);
                require_kind(&mut index.expr, &[Kind::Sequence]);
                // No sequence takes a tuple, so `matrix[(i, j)]` has its one error already.
                if !matches!(*index.index, Expr::Tuple(_)) {
                    wrap(&mut index.index, quote!(position));
                }
                quote!(Index(#sequence, #at))
            }
            Expr::Reference(reference) => {
                if reference.mutability.is_some() {
                    self.check_change(&reference.expr)?;
                }
                let target = match &mut *reference.expr {
                    list @ (Expr::Array(_) | Expr::Repeat(_)) => self.borrowed_list(list)?,
                    target => self.expr(target)?,
                };
                match reference.mutability {
                    Some(_) => quote!(BorrowMut(#target)),
                    None => quote!(Borrow(#target)),
                }
            }
            Expr::Unary(unary) => {
                let operand = self.expr(&mut unary.expr)?;
                let name = match unary.op {
                    UnOp::Deref(_) => {
                        let pointer = &unary.expr;
                        *unary.expr = parse_quote_spanned!(span=> *__p::reference(&(#pointer)));
                        return Ok(node(span, quote!(Deref(#operand))));
                    }
                    UnOp::Not(_) => "!",
                    _ => "-",
                };
                wrap(e, quote!(number));
                quote!(Method(#name, ::std::vec![#operand], ::core::option::Option::None))
            }
            Expr::Binary(binary) => {
                span = binary.op.span();
                let (kind, is_arithmetic) = self.binary(binary)?;
                if is_arithmetic {
                    let ExprBinary {
                        left, op, right, ..
                    } = &*binary;
                    *e = parse_quote_spanned!(span=> __p::computed(
                        match __p::operands((#left, #right)) { (__a, __b) => __a #op __b }
                    ));
                }
                kind
            }
            Expr::Assign(assign) => {
                let (target, value) = (
                    self.target(&mut assign.left)?,
                    self.expr(&mut assign.right)?,
                );
                if !matches!(*assign.left, Expr::Infer(_)) {
                    store(&mut assign.right);
                }
                quote!(Assign(#target, ::core::option::Option::None, #value))
            }
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Lit(_) => return refuse(e, "use text or characters", "use numbers"),
            _ => return self.control(e),
        };
        Ok(node(span, kind))
    }

    /// An array, or the inside of `vec!`.
    pub fn list(&mut self, e: &mut Expr, is_vec: bool) -> Result<TokenStream> {
        let span = e.span();
        let kind = match e {
            Expr::Array(array) if !array.elems.is_empty() => {
                let elements = self.exprs(&mut array.elems)?;
                quote!(List(#elements, #is_vec))
            }
            Expr::Repeat(repeat) => {
                let (element, length) = (self.expr(&mut repeat.expr)?, &mut *repeat.len);
                let count = match is_vec {
                    true => self.expr(length)?,
                    false => constant(&parse_quote_spanned!(span=> [(); #length].len())),
                };
                quote!(Repeat(#element, #count, #is_vec))
            }
            _ => return Ok(self.empty(e)),
        };
        Ok(node(span, kind))
    }

    /// Its elements may be coerced to those of a slice, which a check around it would prevent.
    fn borrowed_list(&mut self, e: &mut Expr) -> Result<TokenStream> {
        let list = self.list(e, false)?;
        match e {
            Expr::Array(array) => array.elems.iter_mut().take(1).for_each(store),
            Expr::Repeat(repeat) => store(&mut repeat.expr),
            _ => {}
        }
        Ok(list)
    }

    /// Also gives whether the operands must be numbers.
    fn binary(&mut self, binary: &mut ExprBinary) -> Result<(TokenStream, bool)> {
        let span = binary.left.span();
        let assigns = is_compound_assignment(binary.op);
        if assigns {
            self.check_change(&binary.left)?;
        }
        let (a, b) = (self.expr(&mut binary.left)?, self.expr(&mut binary.right)?);
        let left = &mut *binary.left;
        let mut compare = |op: TokenStream, class: TokenStream| {
            *left = parse_quote_spanned!(span=> *__p::#class(&(#left)));
            Ok((quote!(Compare(__p::Comparison::#op, #a, #b)), false))
        };
        let truth = |holds: bool| constant(&parse_quote_spanned!(span=> #holds));
        let op = match binary.op {
            BinOp::Eq(_) => return compare(quote!(Eq), quote!(equatable)),
            BinOp::Ne(_) => return compare(quote!(Ne), quote!(equatable)),
            BinOp::Lt(_) => return compare(quote!(Lt), quote!(ordered)),
            BinOp::Le(_) => return compare(quote!(Le), quote!(ordered)),
            BinOp::Gt(_) => return compare(quote!(Gt), quote!(ordered)),
            BinOp::Ge(_) => return compare(quote!(Ge), quote!(ordered)),
            BinOp::And(_) | BinOp::Or(_) => {
                let (then, otherwise) = match binary.op {
                    BinOp::And(_) => (b, truth(false)),
                    _ => (truth(true), b),
                };
                return Ok((quote!(If(#a, #then, #otherwise)), false));
            }
            BinOp::Add(_) | BinOp::AddAssign(_) => quote!(Add),
            BinOp::Sub(_) | BinOp::SubAssign(_) => quote!(Sub),
            BinOp::Mul(_) | BinOp::MulAssign(_) => quote!(Mul),
            BinOp::Div(_) | BinOp::DivAssign(_) => quote!(Div),
            BinOp::Rem(_) | BinOp::RemAssign(_) => quote!(Rem),
            BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => quote!(And),
            BinOp::BitOr(_) | BinOp::BitOrAssign(_) => quote!(Or),
            BinOp::BitXor(_) | BinOp::BitXorAssign(_) => quote!(Xor),
            BinOp::Shl(_) | BinOp::ShlAssign(_) => quote!(Shl),
            BinOp::Shr(_) | BinOp::ShrAssign(_) => quote!(Shr),
            other => return refuse(other, "use this operator", "use another"),
        };
        if !assigns {
            return Ok((quote!(Binary(__p::BinaryOp::#op, #a, #b)), true));
        }
        *left = parse_quote_spanned!(span=> *__p::assigned(&mut (#left)));
        let op = optional(Some(quote!(__p::BinaryOp::#op)));
        Ok((quote!(Assign(#a, #op, #b)), false))
    }

    fn closure(&mut self, closure: &mut ExprClosure) -> Result<TokenStream> {
        if let Some(word) = closure.asyncness {
            return refuse(word, "be asynchronous", "await outside it");
        }
        let (before, outer) = (self.uses.clone(), self.first_uncopied);
        if closure.capture.is_some() {
            self.first_uncopied = before.len();
        }
        let parameters = closure.inputs.iter_mut().map(|pattern| (pattern, true));
        let function = self.function(parameters.collect(), &mut closure.body)?;
        // Rustc checks a closure's borrows even where the closure is unreachable.
        let body = &closure.body;
        *closure.body = parse_quote_spanned!(body.span()=> { loop {}; (#body) });
        self.first_uncopied = outer;
        let is_copied = |&slot: &usize| closure.capture.is_some() && self.uses[slot] > before[slot];
        let copied = (0..before.len()).filter(is_copied);
        Ok(quote!(Closure(::std::rc::Rc::new(#function), ::std::vec![#(#copied),*])))
    }

    /// The left of `=`. Of the patterns that can stand there, only tuples and arrays are followed.
    fn target(&mut self, target: &mut Expr) -> Result<TokenStream> {
        let span = target.span();
        let parts = match target {
            Expr::Paren(inner) => return self.target(&mut inner.expr),
            Expr::Group(inner) => return self.target(&mut inner.expr),
            Expr::Tuple(tuple) => &mut tuple.elems,
            Expr::Array(array) => &mut array.elems,
            Expr::Range(_) | Expr::Struct(_) | Expr::Call(_) => {
                let instead = "take the value apart with `let`";
                return refuse(target, "assign to this pattern", instead);
            }
            _ => {
                self.check_change(target)?;
                self.assigned.extend(self.variable(target));
                return self.expr(target);
            }
        };
        let parts = parts.iter_mut().map(|part| self.target(part));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(node(span, quote!(Tuple(::std::vec![#(#parts),*]))))
    }
}
