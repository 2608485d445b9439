//! Calls that add their results to slots: all of them, or none.

use super::{Slot, absorb};
use crate::{Compiled, Data, Destination, Input, Result, Value, Workspace};

/// Where [`Compiled::accumulate`] adds a result of the traced type `V`: `&mut` to a [`Slot`], or
/// for a tuple, a tuple of these.
#[diagnostic::on_unimplemented(
    message = "a result of type `{V}` cannot be added to `{Self}`",
    note = "pass `&mut` to a slot for each part, the value too: `(&mut losses, &mut gradients)`"
)]
pub trait Slots<V: Value> {
    #[doc(hidden)]
    fn pending(&mut self) -> impl Destination<V>;

    #[doc(hidden)]
    fn check_pending(&self) -> Result<()>;

    #[doc(hidden)]
    fn commit(self);
}

impl<G: Data> Slots<G::Traced> for &mut Slot<G> {
    fn pending(&mut self) -> impl Destination<G::Traced> {
        &mut self.pending
    }

    fn check_pending(&self) -> Result<()> {
        self.check(&self.pending)
    }

    fn commit(self) {
        absorb(&mut self.sum, &mut self.is_set, &mut self.pending);
    }
}

macro_rules! tuple {
    () => {};
    ($($field:tt $traced:ident $slots:ident),*) => {
        impl<$($traced: Value, $slots: Slots<$traced>),*> Slots<($($traced,)*)> for ($($slots,)*) {
            fn pending(&mut self) -> impl Destination<($($traced,)*)> {
                ($(self.$field.pending(),)*)
            }

            fn check_pending(&self) -> Result<()> {
                $(self.$field.check_pending()?;)*
                Ok(())
            }

            fn commit(self) {
                $(self.$field.commit();)*
            }
        }
    };
}

crate::trace::value::for_tuples!(tuple);

impl<A: Value, Y: Value> Compiled<A, Y> {
    /// Calls the function, and adds its result to a [`Slot`], or its parts to several.
    ///
    /// # Errors
    /// If the call fails, or any part has another shape than its slot. No slot is then changed.
    pub fn accumulate(
        &self,
        workspace: &mut Workspace,
        arguments: impl Input<A>,
        mut slots: impl Slots<Y>,
    ) -> Result<()> {
        self.call_into(workspace, arguments, slots.pending())?;
        slots.check_pending()?;
        slots.commit();
        Ok(())
    }
}
