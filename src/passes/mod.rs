//! Rewrites of the IR that keep its meaning.

mod batch;
mod contract;
mod copy_fission;
mod distribute;
mod gather;
mod horizontal_fusion;
mod invariant_fission;
mod parallelise;
mod producer_fusion;
mod promote;
mod prune;
mod simplify;
mod tabulate;
mod unmonoid;
mod unpack;

pub use batch::batch_products;
pub use contract::extract_products;
pub use copy_fission::copy_fission;
pub use distribute::distribute_calls;
pub use gather::gather_accumulations;
pub use horizontal_fusion::horizontal_fusion;
pub use invariant_fission::invariant_fission;
pub use parallelise::{has_counted_state, parallelise};
pub use promote::promote_accumulations;
pub use prune::prune;
pub use simplify::{Goal, simplify};
pub use tabulate::tabulate;
pub use unmonoid::{Presence, linear_gain, must_track_presence, unmonoid};
pub use unpack::unpack_small_arrays;
