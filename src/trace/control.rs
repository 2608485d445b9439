//! Branches and loops. Each closure is recorded as a body, perhaps more than once, and the values
//! made in it leave only as its result.

use super::session::record;
use super::{Array, IntoIndex, IntoValue, Scalar, Value};

/// `if condition { then() } else { otherwise() }`. The branch that is not taken never fails, and
/// contributes nothing to a derivative.
///
/// ```
/// use cotangent::prelude::*;
///
/// let sinc = trace(|x: Scalar| branch(x.eq(0.0), || 1.0, || x.sin() / x))?;
/// assert_eq!(sinc.value_and_grad().compile()?.call(0.0)?, (1.0, 0.0));
/// # Ok::<(), cotangent::Error>(())
/// ```
#[track_caller]
pub fn branch<A: IntoValue, B: IntoValue<Value = A::Value>>(
    condition: Scalar<bool>,
    then: impl FnOnce() -> A,
    otherwise: impl FnOnce() -> B,
) -> A::Value {
    Value::from_node(record(|s| {
        (s.builder).branch(&s.of(condition)?, || s.run(then), || s.run(otherwise))
    }))
}

/// The state after `count` steps. `step` takes the state and the step's number, from 0.
#[track_caller]
pub fn iterate<S: Value, N: IntoValue<Value = S>>(
    count: impl IntoIndex,
    init: impl IntoValue<Value = S>,
    mut step: impl FnMut(S, Scalar<i64>) -> N,
) -> S {
    S::from_node(record(|s| {
        s.builder
            .iterate(&s.term(count.index_node())?, &s.of(init)?, |state, i| {
                s.run_repeated(|| step(s.value(state.clone()), s.value(i.clone())))
            })
    }))
}

/// The first state that fails `test`. An [`Interrupter`](crate::Interrupter) stops a loop that
/// does not end.
#[track_caller]
pub fn while_loop<S: Value, N: IntoValue<Value = S>>(
    init: impl IntoValue<Value = S>,
    mut test: impl FnMut(S) -> Scalar<bool>,
    mut step: impl FnMut(S) -> N,
) -> S {
    S::from_node(record(|s| {
        s.builder.while_loop(
            &s.of(init)?,
            |state| s.run_repeated(|| test(s.value(state.clone()))),
            |state| s.run_repeated(|| step(s.value(state.clone()))),
        )
    }))
}

/// The closure's value. A reverse pass keeps no tape of it and runs it again, which trades time
/// for memory.
#[track_caller]
pub fn recompute<Y: IntoValue>(body: impl FnOnce() -> Y) -> Y::Value {
    Value::from_node(record(|s| s.builder.recompute(|| s.run(body))))
}

/// Makes the call fail with this message if it gets here, as in one side of a [`branch`]. It takes
/// its type from the other side.
#[track_caller]
pub fn error<V: Value>(message: &str) -> impl IntoValue<Value = V> + use<V> {
    V::from_node(record(|s| s.builder.raise(message, &V::ty().0)))
}

impl<V: Value> Array<V, 1> {
    /// The state after a step for each element, from first to last.
    #[track_caller]
    pub fn fold<S: Value, N: IntoValue<Value = S>>(
        self,
        init: impl IntoValue<Value = S>,
        mut step: impl FnMut(S, V) -> N,
    ) -> S {
        S::from_node(record(|s| {
            s.builder.fold(&s.of(self)?, &s.of(init)?, |state, x| {
                s.run_repeated(|| step(s.value(state.clone()), s.value(x.clone())))
            })
        }))
    }

    /// As [`fold`](Self::fold), but gives the state after every step.
    #[track_caller]
    pub fn scan<S: Value, N: IntoValue<Value = S>>(
        self,
        init: impl IntoValue<Value = S>,
        mut step: impl FnMut(S, V) -> N,
    ) -> Array<S, 1> {
        Array::wrap(record(|s| {
            s.builder.scan(&s.of(self)?, &s.of(init)?, |state, x| {
                s.run_repeated(|| step(s.value(state.clone()), s.value(x.clone())))
            })
        }))
    }
}
