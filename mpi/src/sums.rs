//! Slots as flat lists of numbers.

use std::hash::{DefaultHasher, Hash};

use cotangent::__private::Numbers;
use cotangent::{Data, Slot};

/// What [`Ranks::sum`](crate::Ranks::sum) adds up: a [`Slot`], or a tuple of up to 8, or `&mut` to
/// any of these. Only this crate implements it.
pub trait Sums {
    #[doc(hidden)]
    fn reset(&mut self);

    #[doc(hidden)]
    fn pack(&mut self, message: &mut Message);

    #[doc(hidden)]
    fn unpack(&mut self, totals: &mut Totals);
}

/// The numbers of some slots. Before each slot's comes a float that counts the ranks where it is set.
#[derive(Default)]
pub struct Message {
    pub floats: Vec<f64>,
    pub integers: Vec<i64>,
    pub shapes: DefaultHasher,
}

impl Message {
    pub fn clear(&mut self) {
        self.floats.clear();
        self.integers.clear();
        self.shapes = DefaultHasher::new();
    }
}

impl Numbers for Message {
    #[inline]
    fn float(&mut self, x: f64) -> f64 {
        self.floats.push(x);
        x
    }

    #[inline]
    fn integer(&mut self, x: i64) -> i64 {
        self.integers.push(x);
        x
    }
}

/// What is left to read of the sum of the ranks' messages.
pub struct Totals<'a> {
    pub floats: std::slice::Iter<'a, f64>,
    pub integers: std::slice::Iter<'a, i64>,
}

impl Numbers for Totals<'_> {
    #[inline]
    fn float(&mut self, own: f64) -> f64 {
        self.floats.next().copied().unwrap_or(own)
    }

    #[inline]
    fn integer(&mut self, own: i64) -> i64 {
        self.integers.next().copied().unwrap_or(own)
    }
}

/// Edits the sum, or zeros if the slot is unset, and keeps it if `edit` says so.
fn edit_sum<G: Data + Clone>(slot: &mut Slot<G>, edit: impl FnOnce(&mut G) -> bool) {
    let mut sum = (slot.take()).unwrap_or_else(|| slot.get_or_zeros().into_owned());
    if edit(&mut sum) {
        slot.add(sum).expect("a slot's own sum has its shape");
    }
}

impl<G: Data + Clone> Sums for Slot<G> {
    fn reset(&mut self) {
        Slot::reset(self);
    }

    fn pack(&mut self, message: &mut Message) {
        message.float(self.get().is_some().into());
        edit_sum(self, |sum| {
            sum.extents(&mut |extent| extent.hash(&mut message.shapes));
            sum.replace_numbers(message);
            true
        });
        (message.floats.len(), message.integers.len()).hash(&mut message.shapes);
    }

    fn unpack(&mut self, totals: &mut Totals) {
        let is_set = totals.float(0.0) != 0.0;
        edit_sum(self, |sum| {
            sum.replace_numbers(totals);
            is_set
        });
    }
}

impl<S: Sums> Sums for &mut S {
    fn reset(&mut self) {
        S::reset(self);
    }

    fn pack(&mut self, message: &mut Message) {
        S::pack(self, message);
    }

    fn unpack(&mut self, totals: &mut Totals) {
        S::unpack(self, totals);
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($part:ident)*) => {
        tuples!(@ $first $($part)*);
        tuples!($($part)*);
    };
    (@ $($part:ident)*) => {
        #[allow(non_snake_case, reason = "each part is named for its type")]
        impl<$($part: Sums),*> Sums for ($($part,)*) {
            fn reset(&mut self) {
                let ($($part,)*) = self;
                $($part.reset();)*
            }

            fn pack(&mut self, message: &mut Message) {
                let ($($part,)*) = self;
                $($part.pack(message);)*
            }

            fn unpack(&mut self, totals: &mut Totals) {
                let ($($part,)*) = self;
                $($part.unpack(totals);)*
            }
        }
    };
}

tuples!(A B C D E F G H);
