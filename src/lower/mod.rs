//! From the core stage to native code.

use cotangent_runtime::Context;

use crate::ir::{Failure, Position, Program};
use crate::settings::Settings;

/// Compiled code, with all that it refers to.
pub struct Native {
    /// Takes the words of the arguments and of the results. Gives 0, or 1 more than an index into
    /// `failures`, whose two values it leaves in the context.
    ///
    /// A scalar is one word, the bits of an `ir::Literal`. An array is its data's address, its
    /// owner and its sizes, and an array of arrays holds such words as its elements. Before the
    /// call, an array result's first two words offer a buffer: its address and its exact number of
    /// elements, or `u64::MAX` for no offer. Afterwards they describe the result, which is in the
    /// offered buffer, in an argument, in a constant or in the context's memory.
    pub entry: unsafe extern "C" fn(*mut Context, *const u64, *mut u64) -> u64,
    pub failures: Vec<(Failure, Position)>,
    pub listings: Listings,
}

#[derive(Default)]
pub struct Listings {
    pub clif: String,
    pub machine_code: String,
    /// For each loop, how it was vectorised or why it was not.
    pub remarks: Vec<(Position, String)>,
}

/// Fails only on an internal error or an unsupported host.
pub fn compile(_program: &Program, _settings: &Settings) -> Result<Native, String> {
    Err("the native back end is not written yet".into())
}
