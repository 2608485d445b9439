//! The functions behind a C header. The object file gives them the header's names.
//!
//! The arguments and the results are each a struct with a field for each leaf. An array is
//! `{ data, shape[rank] }` among the arguments, and `{ data, capacity, shape[rank] }` among the results.

use std::ffi::{CString, c_char, c_int};
use std::{ptr, slice};

use super::call::{Array, Call, describe};
use super::description::{Function, HEADER, Leaf, Scalar};
use super::tensor::element_count;
use super::values::{Argument, Output};
use super::{Error, ErrorKind, Workspace};

/// The status where a result does not fit its buffer. The others are those of [`ErrorKind`].
const TOO_SMALL: c_int = 5;
/// The words of an argument's field before an array's sizes.
pub const ARGUMENT_HEADER: usize = 1;
/// Those of a result's field.
pub const RESULT_HEADER: usize = 2;

#[derive(Default)]
struct Handle {
    workspace: Workspace,
    message: CString,
}

#[unsafe(export_name = symbol!("new"))]
extern "C" fn new() -> Box<Handle> {
    Box::default()
}

#[unsafe(export_name = symbol!("free"))]
extern "C" fn free(_: Option<Box<Handle>>) {}

#[unsafe(export_name = symbol!("set_memory_limit"))]
extern "C" fn set_memory_limit(handle: Option<&mut Handle>, bytes: usize) {
    if let Some(handle) = handle {
        handle.workspace.set_memory_limit(bytes);
    }
}

#[unsafe(export_name = symbol!("message"))]
extern "C" fn message(handle: Option<&Handle>) -> *const c_char {
    let message = handle.map_or(c"the workspace is null", |handle| &handle.message);
    message.as_ptr()
}

/// # Safety
/// Each pointer is null or as the function's header describes it.
#[unsafe(export_name = symbol!("call"))]
unsafe extern "C" fn call(
    function: &Function,
    handle: Option<&mut Handle>,
    arguments: *const u8,
    results: *mut u8,
) -> c_int {
    let Some(handle) = handle else {
        return ErrorKind::Argument as c_int;
    };
    // SAFETY: as the caller promises.
    let outcome = unsafe { run(function, &mut handle.workspace, arguments, results) };
    let (status, message) = match outcome {
        Ok(None) => return 0,
        Ok(Some(message)) => (TOO_SMALL, message),
        Err(error) => (error.kind() as c_int, error.to_string()),
    };
    handle.message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
    status
}

/// Evaluates `$body` with `$native` as the Rust type of a scalar.
macro_rules! with_native {
    ($scalar:expr, $native:ident => $body:expr) => {
        with_native!($scalar, $native => $body, F64 f64, F32 f32, I64 i64, I32 i32, Bool bool)
    };
    ($scalar:expr, $native:ident => $body:expr, $($variant:ident $ty:ty),*) => {
        match $scalar {
            $(Scalar::$variant => {
                type $native = $ty;
                $body
            })*
        }
    };
}

/// The size and the alignment of a field or an element, which is a scalar if it has no ranks.
#[inline]
pub fn layout(scalar: Scalar, ranks: &[usize], header: usize) -> (usize, usize) {
    match ranks.first() {
        None => (scalar.bytes(), scalar.bytes()),
        Some(rank) => (8 * (header + rank), 8),
    }
}

/// Evaluates `$body` on an array's ranks. A vector and a matrix each get a copy with no loops.
macro_rules! with_ranks {
    ($leaf:expr, $ranks:ident => $body:expr) => {
        with_ranks!($leaf, $ranks => $body, 1, 2)
    };
    ($leaf:expr, $ranks:ident => $body:expr, $($rank:literal),*) => {
        match &*$leaf.ranks {
            $([$rank] => {
                let $ranks = &[$rank];
                $body
            })*
            $ranks => $body,
        }
    };
}

#[cold]
fn refusal(leaf: &Leaf, problem: &str) -> Error {
    let message = format!("the array `{}` {problem}", &*leaf.name);
    Error::new(ErrorKind::Argument, message)
}

#[cold]
fn too_small(leaf: &Leaf, count: usize, capacity: usize) -> String {
    let name = &*leaf.name;
    format!("`{name}` needs room for {count} elements, but has room for {capacity}")
}

/// Checks what can be checked of the address of so many elements.
#[inline]
fn check(leaf: &Leaf, data: *const u8, count: usize, element: (usize, usize)) -> Result<(), Error> {
    let (size, alignment) = element;
    match count.checked_mul(size).map(isize::try_from) {
        Some(Ok(0)) => Ok(()),
        None | Some(Err(_)) => Err(refusal(leaf, "has more elements than can be counted")),
        _ if data.is_null() => Err(refusal(leaf, "is not empty, but its data is null")),
        _ if data.addr() & (alignment - 1) != 0 => Err(refusal(leaf, "is not aligned")),
        _ => Ok(()),
    }
}

/// Gives a message if a result does not fit.
///
/// # Safety
/// As for [`call`].
#[inline]
unsafe fn run(
    function: &Function,
    workspace: &mut Workspace,
    arguments: *const u8,
    results: *mut u8,
) -> Result<Option<String>, Error> {
    let mut call = Call::new(function, workspace)?;
    if arguments.is_null() || results.is_null() {
        let message = "the arguments or the results are null";
        return Err(Error::new(ErrorKind::Argument, message.into()));
    }
    let mut misfit = None;
    // SAFETY: each field has the type of its leaf, as have the leaf's words.
    unsafe {
        for leaf in function.arguments.iter() {
            let (from, to) = (arguments.add(leaf.field), call.words(leaf));
            match leaf.ranks.is_empty() {
                true => {
                    with_native!(leaf.scalar, T => (*from.cast::<T>()).write(to, call.workspace))?
                }
                false => with_ranks!(leaf, ranks => {
                    write_array(leaf, ranks, from.cast(), to, call.workspace)?
                }),
            }
        }
        for leaf in function.results.iter() {
            if !leaf.ranks.is_empty() {
                let (data, capacity) = room(leaf, &leaf.ranks, results.add(leaf.field).cast())?;
                call.lend_buffer(leaf, data, capacity);
            }
        }
        call.run()?;
        for leaf in function.results.iter() {
            let (from, to) = (call.words(leaf), results.add(leaf.field));
            match leaf.ranks.is_empty() {
                true => with_native!(leaf.scalar, T => {
                    let mut value = T::default();
                    value.read(from)?;
                    to.cast::<T>().write(value);
                }),
                false => with_ranks!(leaf, ranks => {
                    read_array(leaf, ranks, from, to.cast(), &mut misfit)?
                }),
            }
        }
    }
    Ok(misfit)
}

/// # Safety
/// `from` is an argument's array with these ranks, and `to` has room for its words.
#[inline(always)]
unsafe fn write_array(
    leaf: &Leaf,
    ranks: &[usize],
    from: *const usize,
    to: *mut u64,
    workspace: &mut Workspace,
) -> Result<(), Error> {
    let inner = &ranks[1..];
    // SAFETY: as the caller promises.
    unsafe {
        let mut data = *from.cast::<*const u8>();
        let shape = slice::from_raw_parts(from.add(ARGUMENT_HEADER), ranks[0]);
        let count = element_count(shape).unwrap_or(usize::MAX);
        let element = layout(leaf.scalar, inner, ARGUMENT_HEADER);
        check(leaf, data, count, element)?;
        if count == 0 {
            data = ptr::null();
        } else if !inner.is_empty() {
            data = write_rows(leaf, inner, data, count, workspace)?.cast();
        }
        describe(to, data, shape, workspace);
    }
    Ok(())
}

/// Apart from [`write_array`], so that a flat array costs no call.
///
/// # Safety
/// `from` is so many arrays of an argument, with these ranks.
#[inline(never)]
unsafe fn write_rows(
    leaf: &Leaf,
    ranks: &[usize],
    from: *const u8,
    count: usize,
    workspace: &mut Workspace,
) -> Result<*const u64, Error> {
    let (size, _) = layout(leaf.scalar, ranks, ARGUMENT_HEADER);
    let words = HEADER + ranks[0];
    let rows = workspace.scratch.take(count, 8 * words)?;
    for k in 0..count {
        // SAFETY: as the caller promises, and the scratch memory has room for each row.
        unsafe {
            let (from, to) = (from.add(k * size), rows.add(k * words));
            write_array(leaf, ranks, from.cast(), to, workspace)?;
        }
    }
    Ok(rows)
}

/// The address and the capacity of a result's buffer.
///
/// # Safety
/// `field` is a result's array with these ranks.
#[inline]
unsafe fn room(leaf: &Leaf, ranks: &[usize], field: *mut usize) -> Result<(*mut u8, usize), Error> {
    // SAFETY: as the caller promises.
    let (data, capacity) = unsafe { (*field.cast::<*mut u8>(), *field.add(1)) };
    let element = layout(leaf.scalar, &ranks[1..], RESULT_HEADER);
    check(leaf, data, capacity, element).map(|()| (data, capacity))
}

/// Writes the shape, and the elements if they fit.
///
/// # Safety
/// `from` is a settled result with these ranks, and `to` is its field or row, which has passed [`room`].
#[inline(always)]
unsafe fn read_array(
    leaf: &Leaf,
    ranks: &[usize],
    from: *const u64,
    to: *mut usize,
    misfit: &mut Option<String>,
) -> Result<(), Error> {
    let inner = &ranks[1..];
    // SAFETY: as the caller promises, and no element past the capacity is touched.
    unsafe {
        let array = Array::at(from, ranks[0]);
        let (data, capacity) = (*to.cast::<*mut u8>(), *to.add(1));
        for (axis, &size) in array.shape.iter().enumerate() {
            to.add(RESULT_HEADER + axis).write(size);
        }
        let (count, (size, _)) = (array.count(), layout(leaf.scalar, inner, RESULT_HEADER));
        if count > capacity {
            misfit.get_or_insert_with(|| too_small(leaf, count, capacity));
        } else if !inner.is_empty() {
            read_rows(leaf, inner, array, data, misfit)?;
        } else if leaf.scalar == Scalar::Bool {
            (0..count).for_each(|k| data.add(k).write((*array.data.add(k) != 0).into()));
        } else if count != 0 && array.data != data {
            ptr::copy(array.data, data, count * size);
        }
    }
    Ok(())
}

/// # Safety
/// The elements of `array` have these ranks, and `to` has a field for each.
#[inline(never)]
unsafe fn read_rows(
    leaf: &Leaf,
    ranks: &[usize],
    array: Array,
    to: *mut u8,
    misfit: &mut Option<String>,
) -> Result<(), Error> {
    let (size, _) = layout(leaf.scalar, ranks, RESULT_HEADER);
    // SAFETY: as the caller promises.
    (0..array.count()).try_for_each(|k| unsafe {
        let (from, to) = (array.row(k, ranks[0]), to.add(k * size));
        room(leaf, ranks, to.cast())?;
        read_array(leaf, ranks, from, to.cast(), misfit)
    })
}
