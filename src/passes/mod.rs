//! Rewrites of the IR that keep its meaning.

mod batch;
mod contract;
mod distribute;
mod fission;
mod gather;
mod inlining;
mod merge;
mod parallelise;
mod promote;
mod prune;
mod simplify;
mod tabulate;
mod unmonoid;
mod unpack;

pub use batch::batch_products;
pub use contract::extract_products;
pub use distribute::distribute_calls;
pub use fission::{split_copies, split_invariants};
pub use gather::gather_accumulations;
pub use merge::merge_siblings;
pub use parallelise::{has_counted_state, parallelise};
pub use promote::promote_accumulations;
pub use prune::prune;
pub use simplify::{Goal, simplify};
pub use tabulate::tabulate;
pub use unmonoid::{linear_gain, must_track_presence, unmonoid};
pub use unpack::unpack_small_arrays;
