//! The boundary between safe Rust and a compiled function.
//!
//! Every value crosses it as IR leaves, in the layout of native code: written through a [`Place`]
//! and read through a [`View`]. Both check what they are given against the program's own types,
//! so no mistake outside this module can cause undefined behaviour. The interpreter is called
//! through the same layout. For native code, an array of tuples crosses in rows: see `packing`.

mod datum;
mod executable;
#[cfg(all(test, unix))]
mod guarded;
mod inspect;
mod native;
mod options;
mod packing;
mod place;
mod precompute;
mod primitive;
mod results;
mod rows;
mod scratch;
mod source;
mod view;
mod workspace;

pub use datum::{
    collect, is_delivered, lend, read, read_array, read_over, read_scalar, resize, write,
    write_scalar,
};
pub use executable::{Executable, limits};
pub use inspect::listing;
#[cfg(test)]
pub use native::Native;
pub use options::{Backend, CpuLevel, Optimisation, Options};
pub use packing::Packing;
pub use place::{Place, element_count, misshapen};
pub use primitive::Primitive;
pub use results::{OutputBuffers, Reader};
pub use rows::{RowReader, RowWriter};
pub use view::View;
pub use workspace::{Interrupter, Workspace};
#[cfg(feature = "export")]
pub use {native::emit, source::Source};
