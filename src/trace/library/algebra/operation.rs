//! A user's Rust function as an operation.

use std::error::Error;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::Numeric;
use crate::builder::library::algebra::{Foreign, Rule};
use crate::trace::session::{capture, record};
use crate::trace::{IntoValue, Value};

/// A Rust function from `X` to `Y` that traced code can call: a solver or a special function that
/// this crate lacks.
///
/// The function must depend on its argument alone, as a call may be dropped, moved, repeated or run
/// on another thread. Its `Err` or panic becomes the compiled call's error.
///
/// Give it a rule in either mode, or both. A rule is traced code, linear in its last argument. It
/// may call operations, and is itself differentiated for higher orders, and transposed for the
/// other mode. A derivative that would need a missing rule is an error when compiling.
///
/// ```
/// use cotangent::Operation;
/// use cotangent::prelude::*;
///
/// let lambert = Operation::<Scalar, Scalar>::new("lambert_w", |x| {
///     if x < 0.0 {
///         return Err(format!("{x} is negative").into());
///     }
///     Ok((0..50).fold(x.ln_1p(), |w, _| (w * w + x * (-w).exp()) / (w + 1.0)))
/// })
/// .with_jvp(|x, w, dx| dx / (x + w.exp()));
///
/// let slope = trace(|x: Scalar| lambert.call(x))?.value_and_grad().compile()?;
/// assert_eq!(slope.call(0.0)?, (0.0, 1.0));
/// assert!(slope.call(-1.0).unwrap_err().message().contains("-1 is negative"));
/// # Ok::<(), cotangent::Error>(())
/// ```
pub struct Operation<X, Y>(Foreign, PhantomData<fn(X) -> Y>);

impl<X: Numeric, Y: Numeric> Operation<X, Y> {
    /// An operation with no derivative yet. Errors call it `name`.
    pub fn new(
        name: &str,
        function: impl Fn(X::View<'_>) -> Result<Y::Data, Box<dyn Error>> + Send + Sync + 'static,
    ) -> Self {
        let foreign = Foreign {
            name: name.into(),
            function: Arc::new(move |args, results| {
                let y = function(X::view(&mut args.iter())).map_err(|cause| cause.to_string())?;
                Y::store(&y, &mut results.iter_mut())
            }),
            forward: None,
            reverse: None,
        };
        Self(foreign, PhantomData)
    }

    /// Adds the forward rule, which takes `x`, `y` and the tangent of `x`, and gives that of `y`.
    ///
    /// A rule is traced when a derivative is compiled, so it can capture no traced value.
    #[must_use]
    pub fn with_jvp(mut self, rule: impl Fn(X, Y, X) -> Y + Send + Sync + 'static) -> Self {
        self.0.forward = Some(traced(move |(x, y, dx)| rule(x, y, dx)));
        self
    }

    /// Adds the reverse rule, which takes `x`, `y` and the cotangent of `y`, and gives that of `x`.
    #[must_use]
    pub fn with_vjp(mut self, rule: impl Fn(X, Y, Y) -> X + Send + Sync + 'static) -> Self {
        self.0.reverse = Some(traced(move |(x, y, dy)| rule(x, y, dy)));
        self
    }

    /// Calls an operation that gives no array.
    #[track_caller]
    pub fn call(&self, x: impl IntoValue<Value = X>) -> Y {
        Y::from_node(record(|s| {
            let (b, name, ty) = (&s.builder, &self.0.name, Y::ty().0);
            if ty.holds_arrays() {
                let message = format!("`{name}` gives an array: say its shape with `call_like`");
                return Err(b.error(message));
            }
            b.foreign(&self.0, &s.of(x)?, &b.placeholder(&ty))
        }))
    }

    /// Calls the operation, whose result must have the shapes of `like`. Only the sizes of that are
    /// used, so a `build` costs nothing.
    #[track_caller]
    pub fn call_like(&self, x: impl IntoValue<Value = X>, like: impl IntoValue<Value = Y>) -> Y {
        Y::from_node(record(|s| {
            s.builder.foreign(&self.0, &s.of(x)?, &s.of(like)?)
        }))
    }
}

fn traced<A: Value, B: Value>(rule: impl Fn(A) -> B + Send + Sync + 'static) -> Rule {
    Arc::new(move || capture(&rule))
}

impl<X, Y> Clone for Operation<X, Y> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<X, Y> fmt::Debug for Operation<X, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut debug = f.debug_struct("Operation");
        debug.field("name", &self.0.name).finish_non_exhaustive()
    }
}
