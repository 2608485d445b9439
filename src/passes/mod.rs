//! Rewrites of the IR that keep its meaning.

mod inlining;
mod merge;
mod promote;
mod prune;
mod simplify;
mod unmonoid;

pub use merge::merge_loops;
pub use promote::promote_accumulations;
pub use prune::prune;
pub use simplify::{Goal, simplify};
pub use unmonoid::unmonoid;
