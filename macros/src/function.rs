//! `#[differentiable]`: the function as it is, and a type of the same name that describes it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Error, Expr, FnArg, GenericParam, Ident, ItemFn, Lifetime, PatType, PathArguments,
    Result, ReturnType, Signature, Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::translator::{Translator, refuse};

pub fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let added = syn::parse2(item.clone())
        .or_else(|_| {
            refuse(
                quote!(differentiable),
                "be anything but a free function",
                "mark each `fn`",
            )
        })
        .and_then(|function| match arguments.is_empty() {
            true => describe(function),
            false => Err(Error::new_spanned(
                arguments,
                "`#[differentiable]` takes no arguments",
            )),
        });
    let added = added.unwrap_or_else(Error::into_compile_error);
    // It may be used only through `traced`.
    quote!(#[allow(dead_code)] #item #added)
}

fn describe(mut function: ItemFn) -> Result<TokenStream> {
    let functions = function_parameters(&function.sig)?;
    let mut types = Retype {
        functions,
        lifetime: parse_quote!('_),
    };
    types.visit_signature_mut(&mut function.sig);
    types.visit_block_mut(&mut function.block);

    let (name, visibility) = (&function.sig.ident, &function.vis);
    let traced = traced(&function);
    // After an error the type still exists, so that its uses add no more errors.
    let definition = definition(function.clone()).unwrap_or_else(Error::into_compile_error);
    let about = format!("The traceable form of [`{name}()`].");
    Ok(quote! {
        #[doc = #about]
        #[allow(non_camel_case_types, dead_code)]
        #visibility enum #name {}

        #[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        const _: () = {
            use ::cotangent::__private::plain as __p;

            impl __p::Differentiable for #name {
                fn definition() -> __p::Function {
                    #definition
                }
            }

            impl #name {
                #traced
            }
        };
    })
}

fn parameters(signature: &mut Signature) -> impl Iterator<Item = &mut PatType> {
    signature.inputs.iter_mut().filter_map(|input| match input {
        FnArg::Typed(parameter) => Some(parameter),
        FnArg::Receiver(_) => None,
    })
}

fn definition(mut function: ItemFn) -> Result<TokenStream> {
    let mut survey = Survey::default();
    survey.visit_signature(&function.sig);
    survey.visit_block(&function.block);
    if let Some(attribute) = survey.condition {
        return refuse(attribute, "hold `#[cfg]`", "put it on the whole function");
    }
    let (signature, block) = (&mut function.sig, &function.block);
    let mut checks = Vec::new();
    let result = match &signature.output {
        ReturnType::Type(_, ty) if Survey::of(ty).is_opaque => quote!(),
        ReturnType::Type(_, ty) => {
            checks.extend(data(ty).map(|(ty, _)| ty.clone()));
            quote!(-> #ty)
        }
        ReturnType::Default => quote!(-> ()),
    };
    let (mut translator, mut body): (_, Expr) = (
        Translator::new(signature.ident.clone()),
        parse_quote!(#block),
    );
    let patterns = parameters(signature).map(|parameter| {
        checks.extend(data(&parameter.ty).map(|(ty, _)| ty.clone()));
        (
            &mut *parameter.pat,
            Survey::of(&parameter.ty).borrows_mutably,
        )
    });
    let description = translator.function(patterns.collect(), &mut body)?;
    let (probes, parameters) = (&translator.probes, parameters(signature));
    let checks = checks
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> __p::plain::<#ty>();));
    // The copy is unreachable so that borrows go unchecked: a probed literal is no longer `'static`.
    Ok(quote! {
        #(#checks)*
        #(let #probes = __p::probe();)*
        let _ = || #result {
            loop {}
            #(let #parameters = __p::any();)*
            #body
        };
        #description
    })
}

/// `NAME::traced`, unless a parameter or the result can have no handle.
fn traced(function: &ItemFn) -> Option<TokenStream> {
    let (mut signature, visibility) = (function.sig.clone(), &function.vis);
    Retype {
        functions: Vec::new(),
        lifetime: parse_quote!('static),
    }
    .visit_signature_mut(&mut signature);
    let mut outputs = Vec::new();
    match &signature.output {
        ReturnType::Type(_, ty) if !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty()) => {
            outputs.push(
                data(ty)
                    .filter(|&(_, is_mutable)| !is_mutable)?
                    .0
                    .to_token_stream(),
            );
        }
        _ => {}
    }
    let is_unit = outputs.is_empty();
    let (mut names, mut types, mut mutable) = (Vec::new(), Vec::new(), Vec::new());
    for (k, parameter) in parameters(&mut signature).enumerate() {
        let (ty, is_mutable) = data(&parameter.ty)?;
        outputs.extend(is_mutable.then(|| quote!(&'static #ty)));
        names.push(format_ident!("argument{k}"));
        types.push(ty.clone());
        mutable.push(is_mutable);
    }
    let output = quote!((#(#outputs),*));
    // A bound with `for` is checked where it is used, so a wrong type is reported only once.
    Some(quote! {
        /// The function on handles, for `trace`. The last value of each `&mut` argument follows
        /// the result.
        #[track_caller]
        #visibility fn traced(#(#names: <#types as __p::Plain>::Traced),*) -> <#output as __p::Plain>::Traced
        where
            #(for<'any> #types: __p::Plain,)*
            for<'any> #output: __p::Plain,
        {
            __p::traced::<Self, #output>(&[#(__p::argument::<#types>(#names, #mutable)),*], #is_unit)
        }
    })
}

/// The data that a parameter passes, and whether by `&mut`.
fn data(ty: &Type) -> Option<(&Type, bool)> {
    let (data, is_mutable) = match ty {
        Type::Group(inner) => return data(&inner.elem),
        Type::Reference(reference) if reference.mutability.is_some() => (&*reference.elem, true),
        _ => (ty, false),
    };
    let survey = Survey::of(data);
    (!survey.borrows_mutably && !survey.is_opaque).then_some((data, is_mutable))
}

/// The function pointer that has the signature of an `Fn` bound.
fn pointer<'b>(bounds: impl IntoIterator<Item = &'b TypeParamBound>) -> Option<Type> {
    bounds.into_iter().find_map(|bound| match bound {
        TypeParamBound::Trait(bound) => match &bound.path.segments.last()?.arguments {
            PathArguments::Parenthesized(signature) => Some(parse_quote!(fn #signature)),
            _ => None,
        },
        _ => None,
    })
}

/// Checks the signature. Its generic types must all be functions, which this gives.
fn function_parameters(signature: &Signature) -> Result<Vec<(Ident, Type)>> {
    if let Some(receiver) = signature.receiver() {
        return refuse(
            receiver,
            "be a method",
            "write a free function that takes the struct, and call it here",
        );
    }
    if signature.asyncness.is_some() || signature.unsafety.is_some() {
        return refuse(
            &signature.ident,
            "be `async` or `unsafe`",
            "write a plain `fn`",
        );
    }
    let mut functions = Vec::new();
    for parameter in &signature.generics.params {
        let found = match parameter {
            GenericParam::Lifetime(_) => continue,
            GenericParam::Const(_) => None,
            GenericParam::Type(generic) => {
                let predicates = signature
                    .generics
                    .where_clause
                    .iter()
                    .flat_map(|clause| &clause.predicates);
                let later = predicates.filter_map(|predicate| match predicate {
                    WherePredicate::Type(bound) if is_named(&bound.bounded_ty, &generic.ident) => {
                        Some(&bound.bounds)
                    }
                    _ => None,
                });
                pointer(generic.bounds.iter().chain(later.flatten()))
                    .map(|ty| (generic.ident.clone(), ty))
            }
        };
        match found {
            Some(function) => functions.push(function),
            None => {
                return refuse(
                    parameter,
                    "be generic, except over a closure",
                    "name the type, or take a slice",
                );
            }
        }
    }
    for input in &signature.inputs {
        if let FnArg::Typed(parameter) = input
            && let Type::ImplTrait(opaque) = &*parameter.ty
            && pointer(&opaque.bounds).is_none()
        {
            return refuse(
                opaque,
                "be generic, except over a closure",
                "name the type, or take a slice",
            );
        }
    }
    Ok(functions)
}

fn is_named(ty: &Type, name: &Ident) -> bool {
    matches!(ty, Type::Path(path) if path.path.is_ident(name))
}

/// Takes the generics out of types: closures become function pointers, and lifetimes all one.
struct Retype {
    functions: Vec<(Ident, Type)>,
    lifetime: Lifetime,
}

impl VisitMut for Retype {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_generics_mut(&mut self, _: &mut syn::Generics) {}

    fn visit_return_type_mut(&mut self, result: &mut ReturnType) {
        if !matches!(result, ReturnType::Type(_, ty) if matches!(**ty, Type::ImplTrait(_))) {
            visit_mut::visit_return_type_mut(self, result);
        }
    }

    fn visit_generic_argument_mut(&mut self, argument: &mut syn::GenericArgument) {
        match argument {
            syn::GenericArgument::Lifetime(lifetime) => *lifetime = self.lifetime.clone(),
            _ => visit_mut::visit_generic_argument_mut(self, argument),
        }
    }

    fn visit_type_mut(&mut self, ty: &mut Type) {
        let replacement = match &*ty {
            Type::ImplTrait(opaque) => pointer(&opaque.bounds),
            _ => self
                .functions
                .iter()
                .find(|(name, _)| is_named(ty, name))
                .map(|(_, ty)| ty.clone()),
        };
        if let Some(replacement) = replacement {
            *ty = replacement;
        }
        if let Type::Reference(reference) = ty {
            reference.lifetime = Some(self.lifetime.clone());
        }
        visit_mut::visit_type_mut(self, ty);
    }
}

/// What a type or a function holds, at any depth.
#[derive(Default)]
struct Survey {
    borrows_mutably: bool,
    /// A closure, or `impl Trait`.
    is_opaque: bool,
    condition: Option<Attribute>,
}

impl Survey {
    fn of(ty: &Type) -> Self {
        let mut survey = Self::default();
        survey.visit_type(ty);
        survey
    }
}

impl Visit<'_> for Survey {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if attribute.path().is_ident("cfg") {
            self.condition.get_or_insert_with(|| attribute.clone());
        }
    }

    fn visit_type(&mut self, ty: &Type) {
        match ty {
            Type::Reference(reference) => self.borrows_mutably |= reference.mutability.is_some(),
            Type::BareFn(_) | Type::ImplTrait(_) | Type::TraitObject(_) => self.is_opaque = true,
            _ => {}
        }
        visit::visit_type(self, ty);
    }
}
