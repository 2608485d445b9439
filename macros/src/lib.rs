//! The macros of [cotangent](https://docs.rs/cotangent), which re-exports and documents them.

mod calls;
mod control;
mod expressions;
mod facts;
mod function;
mod macros;
mod methods;
mod patterns;
mod record;
mod signature;
mod translator;

use proc_macro::TokenStream;

/// Makes a plain Rust function traceable, as `NAME::traced`.
#[proc_macro_attribute]
pub fn differentiable(arguments: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(arguments.into(), item.into()).into()
}

/// Lets a struct be an argument, a result, and a value in a `#[differentiable]` function.
#[proc_macro_derive(Record)]
pub fn record(item: TokenStream) -> TokenStream {
    let item = syn::parse_macro_input!(item);
    record::expand(&item)
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}
