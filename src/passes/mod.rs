//! Rewrites of the IR that keep its meaning.

mod batch;
mod columns;
mod contract;
mod copy_fission;
mod distribute;
mod gather;
mod horizontal_fusion;
mod invariant_fission;
mod parallelise;
mod precompute;
mod producer_fusion;
mod promote;
mod prune;
mod regroup;
mod simplify;
mod tabulate;
mod unmonoid;
mod unpack;

pub use batch::batch;
pub use columns::columns;
pub use contract::contract;
pub use copy_fission::copy_fission;
pub use distribute::distribute;
pub use gather::gather;
pub use horizontal_fusion::horizontal_fusion;
pub use invariant_fission::invariant_fission;
pub use parallelise::{has_counted_state, parallelise};
pub use precompute::{Evaluator, precompute};
pub use promote::promote;
pub use prune::prune;
pub use regroup::regroup;
pub use simplify::{Goal, simplify};
pub use tabulate::tabulate;
pub use unmonoid::{Presence, linear_gain, must_track_presence, unmonoid};
pub use unpack::unpack;
