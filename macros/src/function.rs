//! `#[differentiable]`: the function as it is, and a type of the same name that describes it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{
    Error, Expr, FnArg, ItemFn, PatType, Result, ReturnType, Signature, TraitBound, Type,
    TypeParamBound, parse_quote,
};

use crate::signature::{Retype, Survey, data, function_parameters};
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
    let opaque = opaque_bounds(&function.sig.output, types);
    let definition = definition(function.clone(), opaque).unwrap_or_else(Error::into_compile_error);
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

/// The body, with the bounds of an `impl Trait` result, from which rustc infers types inside it.
fn bounded(body: &Expr, bounds: Vec<TraitBound>) -> TokenStream {
    match bounds.is_empty() {
        true => quote!(#body),
        false => quote! {
            fn __bounded<'any, T: #(#bounds)+*>(result: T) -> T { result }
            __bounded(#body)
        },
    }
}

/// The traits of an `impl Trait` result.
fn opaque_bounds(result: &ReturnType, mut types: Retype) -> Vec<TraitBound> {
    let ReturnType::Type(_, ty) = result else {
        return Vec::new();
    };
    let Type::ImplTrait(mut opaque) = (**ty).clone() else {
        return Vec::new();
    };
    types.lifetime = parse_quote!('any);
    types.visit_type_impl_trait_mut(&mut opaque);
    let traits = opaque.bounds.into_iter().filter_map(|bound| match bound {
        TypeParamBound::Trait(bound) => Some(bound),
        _ => None,
    });
    traits.collect()
}

fn definition(mut function: ItemFn, opaque: Vec<TraitBound>) -> Result<TokenStream> {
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
    let body = bounded(&body, opaque);
    let (probes, parameters) = (&translator.probes, parameters(signature));
    let assigned = &translator.assigned;
    let checks = checks
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> __p::plain::<#ty>();));
    // The copy is unreachable so that borrows go unchecked: a probed literal is no longer `'static`.
    Ok(quote! {
        #(#checks)*
        let __assigned: &[usize] = &[#(#assigned),*];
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
