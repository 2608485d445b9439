//! Compiles an outlined loop nest to AVX2 or AVX-512.
//!
//! Only instruction selection is ours: `regalloc2` allocates the registers, and `iced-x86` encodes.
//! Selection emits every value where it is defined. A user that can do a definition itself, such as
//! a load or a comparison, does it again, and what is then unused is removed.
//!
//! The code follows the System V convention on every system. It holds its own constants and is
//! handed every other address, so it runs wherever it is put.

mod allocate;
mod assembler;
mod calls;
mod control;
mod encode;
mod flags;
mod floats;
mod frame;
mod integers;
mod machine;
mod masks;
mod memory;
mod opcodes;
mod selector;
mod shuffles;
mod singles;

use crate::lir::Function;

/// Of a function's first byte.
pub const ALIGNMENT: u64 = 64;

/// `is_windows` is the convention of the functions that it calls.
pub fn emit(function: &Function, is_windows: bool, listing: Option<&mut String>) -> Vec<u8> {
    let mut code = control::select(function, is_windows);
    allocate::remove_unused(&mut code);
    let allocation = allocate::allocate(&code);
    encode::encode(&code, &allocation, listing)
}
