//! What an object file says of its function. Every field is made of words, which the compiler
//! writes in this order.

use std::ops::Deref;
use std::slice;

use crate::{Cause, Context};

/// A hash of the files that define what generated code knows. Symbols carry the crate's version,
/// but two commits may share that.
pub const INTERFACE: u64 = hash(&[
    include_bytes!("c.rs"),
    include_bytes!("call.rs"),
    include_bytes!("description.rs"),
    include_bytes!("symbols.rs"),
    include_bytes!("../block.rs"),
    include_bytes!("../buffers.rs"),
    include_bytes!("../builtin.rs"),
    include_bytes!("../context.rs"),
    include_bytes!("../failure.rs"),
    include_bytes!("../group.rs"),
    include_bytes!("../kernel.rs"),
    include_bytes!("../math/mod.rs"),
    include_bytes!("../math/scalar.rs"),
    include_bytes!("../math/special.rs"),
    include_bytes!("../product.rs"),
    include_bytes!("../share.rs"),
]);

/// FNV-1a, without the carriage returns that a checkout may add.
const fn hash(mut files: &[&[u8]]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let &[mut bytes, ref later @ ..] = files {
        while let &[byte, ref rest @ ..] = bytes {
            if byte != b'\r' {
                hash = (hash ^ byte as u64).wrapping_mul(0x100_0000_01b3);
            }
            bytes = rest;
        }
        files = later;
    }
    hash
}

/// The words that describe an array before its sizes do: its address and its owner.
pub const HEADER: usize = 2;

/// An exported function. Nothing past `interface` is read unless that is [`INTERFACE`].
#[repr(C)]
pub struct Function {
    pub(super) interface: u64,
    pub(super) threads: usize,
    /// Of a call's words: the arguments, then the results, then the output buffers.
    pub(super) word_count: usize,
    pub(super) arguments: List<Leaf>,
    pub(super) results: List<Leaf>,
    /// One for each level from the baseline up.
    pub(super) variants: List<Variant>,
}

// SAFETY: it and all that it points at are constant.
unsafe impl Sync for Function {}

/// An argument or a result that is a scalar, an array of them, or an array of such arrays.
#[repr(C)]
pub struct Leaf {
    pub name: Text,
    pub scalar: Scalar,
    /// The rank at each level of nesting, outermost first.
    pub ranks: List<usize>,
    /// At how many levels it must have the shape of the leaf before it, as both are parts of one
    /// array's elements.
    pub shared_levels: usize,
    /// The offset of its field in C's struct.
    pub field: usize,
    /// The index of its first word.
    pub at: usize,
    /// The index of the address and the count of its output buffer, or 0 if it takes none.
    pub buffer: usize,
}

/// The type at the bottom of a leaf. The last digit is its size, so that a call looks none up.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
#[allow(missing_docs, reason = "Rust's own names")]
pub enum Scalar {
    F64 = 0x08,
    F32 = 0x04,
    I64 = 0x18,
    I32 = 0x14,
    Bool = 0x01,
}

impl Scalar {
    #[inline]
    pub(super) fn bytes(self) -> usize {
        self as usize & 0xf
    }
}

/// The code for one processor level.
#[repr(C)]
pub struct Variant {
    pub fast: Code,
    pub fallback: Code,
}

#[repr(C)]
pub struct Code {
    /// Gives 0, or 1 more than an index into `failures`.
    pub entry: unsafe extern "C" fn(*mut Context, *const u64, *mut u64) -> u64,
    pub failures: List<Failure>,
}

/// What [`Cause::message`] takes, and the place in the source that follows it.
#[repr(C)]
pub struct Failure {
    pub cause: Cause,
    pub template: Text,
    pub text: Text,
    pub place: Text,
}

#[repr(C)]
pub struct List<T>(*const T, usize);

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: only the compiler makes a list, and gives even an empty one an aligned address.
        unsafe { slice::from_raw_parts(self.0, self.1) }
    }
}

#[repr(C)]
pub struct Text(List<u8>);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default()
    }
}
