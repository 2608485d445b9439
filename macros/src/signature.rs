//! The types that a function names.

use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, FnArg, GenericParam, Ident, Lifetime, PathArguments, Result, ReturnType, Signature,
    Type, TypeParamBound, WherePredicate, parse_quote,
};

use crate::translator::refuse;

/// The data that a parameter passes, and whether by `&mut`.
pub fn data(ty: &Type) -> Option<(&Type, bool)> {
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
pub fn function_parameters(signature: &Signature) -> Result<Vec<(Ident, Type)>> {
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
pub struct Retype {
    pub functions: Vec<(Ident, Type)>,
    pub lifetime: Lifetime,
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
pub struct Survey {
    pub borrows_mutably: bool,
    /// A closure, or `impl Trait`.
    pub is_opaque: bool,
    pub condition: Option<Attribute>,
}

impl Survey {
    pub fn of(ty: &Type) -> Self {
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
