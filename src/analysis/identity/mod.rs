//! Identity analysis: which variables stand for the same thing.
//!
//! | question | answer | used for |
//! |---|---|---|
//! | which sizes are equal? | [`Shapes`] | dropping size checks, and making a zero cotangent without keeping the array |
//! | which arrays may this one be, or be a view of? | [`Aliases`] | sending a read's cotangent to the accumulator of the array that it really read |
//!
//! Equal scalars need no table, since the simplifier makes them one variable. It fills in `Shapes`
//! during the same walk. The pass `selection` turns `Aliases` into code.

mod arrays;
mod sizes;

pub use arrays::{Aliases, Depth, Origins, is_float_array};
pub use sizes::Shapes;
