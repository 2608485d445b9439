//! `#[derive(Record)]`: a traced form with no name, and what `record!` implements.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataStruct, DeriveInput, Error, Fields, Result};

pub fn expand(item: &DeriveInput) -> Result<TokenStream> {
    let (name, visibility) = (&item.ident, &item.vis);
    let fields = match &item.data {
        Data::Struct(DataStruct { fields, .. }) if !fields.is_empty() => fields,
        _ => {
            let message =
                "a record is a struct with fields: for an enum, use an integer or an `Option`";
            return Err(Error::new(name.span(), message));
        }
    };
    if !item.generics.params.is_empty() {
        let message =
            "a record cannot be generic or borrow: name the types of its fields, and own them";
        return Err(Error::new_spanned(&item.generics, message));
    }
    let traced = format_ident!("Traced{name}");
    let members: Vec<_> = fields.members().collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let visibilities = fields.iter().map(|field| &field.vis);
    let (body, constructor) = match fields {
        Fields::Named(_) => (
            quote!({ #(#visibilities #members: <#types as ::cotangent::Data>::Traced,)* }),
            None,
        ),
        _ => (
            quote!((#(#visibilities <#types as ::cotangent::Data>::Traced,)*);),
            Some(quote! {
                impl ::cotangent::__private::plain::Differentiable for #name
                where
                    for<'any> Self: ::cotangent::__private::plain::Plain,
                {
                    fn definition() -> ::cotangent::__private::plain::Function {
                        ::cotangent::__private::plain::constructor::<Self>()
                    }
                }
            }),
        ),
    };
    Ok(quote! {
        const _: () = {
            #[doc(hidden)]
            #[derive(Clone, Copy, Debug)]
            #[allow(dead_code, non_snake_case)]
            #visibility struct #traced #body

            ::cotangent::__record_impls!(#name => #traced { #(#members: #types),* });
            #constructor
        };
    })
}
