//! The methods of `Option`.

use super::Tracer;
use super::calls::Method;
use super::syntax::Site;
use super::types::{Data, Type};
use super::values::Val;
use crate::builder::statements::Flow;
use crate::builder::{Term, UnaryOp};

impl Tracer<'_> {
    /// `condition.then(value)`.
    pub(super) fn some_if(
        &self,
        site: Site,
        condition: &Term,
        value: impl FnOnce() -> Flow<Val>,
    ) -> Flow<Val> {
        self.or_none(site, condition, || {
            Ok(self.some(&self.stored(value()?)?).into())
        })
    }

    fn or_none(
        &self,
        site: Site,
        condition: &Term,
        option: impl FnOnce() -> Flow<Val>,
    ) -> Flow<Val> {
        let none = || {
            let always_fails = || self.b.error("this closure never gives a value");
            Ok(self
                .empty(&self.layout(site).ok_or_else(always_fails)?)
                .into())
        };
        self.choose(site, condition, option, none)
    }

    pub(super) fn option_method(&self, option: &Data, method: &Method) -> Flow<Val> {
        let (site, is_some) = (method.site, &option.term.tag());
        let payload = || self.part(&option.clone().into(), 0);
        let of_payload = |f| self.call(f, vec![payload()?]);
        match (method.name, method.arguments) {
            ("is_some", []) => Ok(Type::Bool.of(is_some.clone()).into()),
            ("is_none", []) => Ok(Type::Bool.of(self.b.unary(UnaryOp::Not, is_some)?).into()),
            ("as_ref" | "as_deref" | "copied" | "cloned", []) => Ok(option.clone().into()),
            ("unwrap", []) => {
                self.b
                    .require(is_some, "called `unwrap` or `expect` on `None`")?;
                payload()
            }
            ("unwrap_or_default", []) if option.parts()[0].ty.is_scalar() => {
                let zero = || Ok(self.empty(&option.parts()[0].ty).into());
                self.choose(site, is_some, payload, zero)
            }
            ("unwrap_or", [other]) => self.choose(site, is_some, payload, || Ok(other.clone())),
            ("unwrap_or_else", [f]) => {
                self.choose(site, is_some, payload, || self.call(f, Vec::new()))
            }
            ("or", [other]) => self.choose(
                site,
                is_some,
                || Ok(option.clone().into()),
                || Ok(other.clone()),
            ),
            ("map", [f]) => self.some_if(site, is_some, || of_payload(f)),
            ("and_then", [f]) => self.or_none(site, is_some, || of_payload(f)),
            ("filter", [f]) => {
                let passes = self.both(is_some, || Ok(self.load(&of_payload(f)?)?.term))?;
                self.some_if(site, &passes, payload)
            }
            ("map_or", [other, f]) => {
                self.choose(site, is_some, || of_payload(f), || Ok(other.clone()))
            }
            ("map_or_else", [other, f]) => self.choose(
                site,
                is_some,
                || of_payload(f),
                || self.call(other, Vec::new()),
            ),
            ("is_some_and", [f]) => self.choose(
                site,
                is_some,
                || of_payload(f),
                || Ok(self.truth(false).into()),
            ),
            ("is_none_or", [f]) => self.choose(
                site,
                is_some,
                || of_payload(f),
                || Ok(self.truth(true).into()),
            ),
            ("iter", []) => Ok(Val::Iterator(self.iterate(option.clone().into())?)),
            (name, _) => Err(self.no_method(name)),
        }
    }
}
