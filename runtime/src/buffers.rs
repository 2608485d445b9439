//! Making, copying and releasing reference-counted buffers.
//!
//! An element of a *nested* buffer describes an array, and its second word is that array's owner,
//! or null. The buffer holds a reference to each owner.

use std::ptr::{self, null_mut};

use crate::{Context, Header};

/// A buffer with one reference, zeroed if it is nested. Gives null if memory is refused, with the
/// request in the context's `values`.
///
/// # Safety
/// `context` is valid, and no other thread uses it.
#[unsafe(export_name = symbol!("allocate"))]
pub unsafe extern "C" fn allocate(
    context: *mut Context,
    elements: u64,
    element_bytes: u64,
    nested: u64,
) -> *mut Header {
    // SAFETY: the caller vouches for the context, and the pool gives a valid header.
    unsafe {
        if nested == 0
            && let Some(bytes) = byte_count(elements, element_bytes)
            && let Some(header) = (*context).pool.reuse(bytes)
        {
            return describe(header, elements, element_bytes, false);
        }
        allocate_slowly(context, elements, element_bytes, nested)
    }
}

/// Kept apart, with the same convention, so that the common case needs no stack frame.
///
/// # Safety
/// As for [`allocate`].
#[inline(never)]
unsafe extern "C" fn allocate_slowly(
    context: *mut Context,
    elements: u64,
    element_bytes: u64,
    nested: u64,
) -> *mut Header {
    // SAFETY: as for `allocate`.
    let context = unsafe { &mut *context };
    let found = byte_count(elements, element_bytes).and_then(|bytes| {
        let pool = &mut context.pool;
        let kept = pool.reuse(bytes).or_else(|| pool.borrow_larger(bytes));
        let header = kept.or_else(|| pool.create(bytes))?;
        Some((header, bytes))
    });
    let Some((header, bytes)) = found else {
        context.values = [elements, element_bytes].map(|n| n.try_into().unwrap_or(i64::MAX));
        return null_mut();
    };
    // SAFETY: the pool gave a buffer of at least `bytes`.
    unsafe {
        if nested != 0 {
            (*header).data.write_bytes(0, bytes);
        }
        describe(header, elements, element_bytes, nested != 0)
    }
}

#[inline(always)]
fn byte_count(elements: u64, element_bytes: u64) -> Option<usize> {
    elements.checked_mul(element_bytes)?.try_into().ok()
}

/// # Safety
/// `header` is valid.
#[inline(always)]
unsafe fn describe(header: *mut Header, elements: u64, size: u64, nested: bool) -> *mut Header {
    // SAFETY: the caller has a valid header.
    unsafe {
        (*header).elements = elements as usize;
        (*header).element_bytes = size as usize;
        (*header).nested = nested;
    }
    header
}

/// The owners in nested elements.
///
/// # Safety
/// The elements stay readable while the iterator is used.
unsafe fn owners(
    data: *const u8,
    elements: usize,
    element_bytes: usize,
) -> impl Iterator<Item = *mut Header> {
    // SAFETY: the caller has so many elements, each of at least two words.
    let owner = move |k| unsafe { *data.add(k * element_bytes + 8).cast::<*mut Header>() };
    (0..elements).map(owner).filter(|owner| !owner.is_null())
}

/// Drops a reference, and frees the buffer with the last.
///
/// # Safety
/// `context` is as for [`allocate`]. The caller holds a reference to `owner`, which is that
/// context's or borrowed.
#[unsafe(export_name = symbol!("release"))]
pub unsafe extern "C" fn release(context: *mut Context, owner: *mut Header) {
    // SAFETY: the caller's reference keeps the header valid.
    unsafe {
        (*owner).references -= 1;
        match ((*owner).references, (*owner).nested) {
            (0, false) => (*context).pool.recycle(owner),
            (0, true) => free_nested(context, owner),
            _ => {}
        }
    }
}

/// Recurses only as deep as the array's type nests.
///
/// # Safety
/// As for [`release`], and `owner` is a nested buffer with no reference left.
#[inline(never)]
unsafe extern "C" fn free_nested(context: *mut Context, owner: *mut Header) {
    // SAFETY: the buffer is live until it is recycled, and holds a reference to each owner in it.
    unsafe {
        for inner in owners((*owner).data, (*owner).elements, (*owner).element_bytes) {
            release(context, inner);
        }
        (*context).pool.recycle(owner);
    }
}

/// Trades a reference to `owner` for a new buffer with a copy of the elements at `data`. Gives
/// null if memory is refused, as [`allocate`] does, and then releases nothing.
///
/// # Safety
/// As for [`release`], and `data` has so many elements.
#[unsafe(export_name = symbol!("duplicate"))]
pub unsafe extern "C" fn duplicate(
    context: *mut Context,
    owner: *mut Header,
    data: *const u8,
    elements: u64,
    element_bytes: u64,
    nested: u64,
) -> *mut Header {
    // SAFETY: the new buffer has room for the elements, and no owners yet.
    unsafe {
        let fresh = allocate(context, elements, element_bytes, nested);
        if !fresh.is_null() {
            copy(
                context,
                (*fresh).data,
                data,
                elements,
                element_bytes,
                nested,
            );
            release(context, owner);
        }
        fresh
    }
}

/// The buffer with room for `elements` and its old contents, which may have moved. Gives null if
/// memory is refused, as [`allocate`] does, and then leaves `owner` as it was.
///
/// # Safety
/// As for [`release`], and `owner` is from [`allocate`] and has one reference.
#[unsafe(export_name = symbol!("grow"))]
pub unsafe extern "C" fn grow(
    context: *mut Context,
    owner: *mut Header,
    elements: u64,
) -> *mut Header {
    // SAFETY: the caller alone refers to the buffer, and each write is within a capacity.
    unsafe {
        let (size, nested) = ((*owner).element_bytes as u64, (*owner).nested);
        let used = (*owner).elements * (*owner).element_bytes;
        match byte_count(elements, size) {
            Some(bytes) if bytes <= used => owner,
            Some(bytes) if bytes <= (*owner).capacity => {
                if nested {
                    (*owner).data.add(used).write_bytes(0, bytes - used);
                }
                describe(owner, elements, size, nested)
            }
            _ => {
                let fresh = allocate(context, elements, size, nested.into());
                if !fresh.is_null() {
                    // The elements' references move with them.
                    ptr::copy_nonoverlapping((*owner).data, (*fresh).data, used);
                    (*context).pool.recycle(owner);
                }
                fresh
            }
        }
    }
}

/// Copies elements between ranges that may overlap. If they are nested, it retains the incoming
/// owners and releases those that it overwrites.
///
/// # Safety
/// `context` is as for [`allocate`]. Both ranges have so many elements, and stay live throughout.
#[unsafe(export_name = symbol!("copy"))]
pub unsafe extern "C" fn copy(
    context: *mut Context,
    to: *mut u8,
    from: *const u8,
    elements: u64,
    element_bytes: u64,
    nested: u64,
) {
    let (elements, size) = (elements as usize, element_bytes as usize);
    if elements == 0 {
        return;
    }
    // SAFETY: the caller vouches for the ranges. Retaining first keeps an owner in both alive.
    unsafe {
        if nested != 0 {
            owners(from, elements, size).for_each(|owner| (*owner).references += 1);
            owners(to, elements, size).for_each(|owner| release(context, owner));
        }
        ptr::copy(from, to, elements * size);
    }
}

/// Sets every element to `value`.
///
/// # Safety
/// `data` has room for so many elements.
#[unsafe(export_name = symbol!("fill"))]
pub unsafe extern "C" fn fill(data: *mut f64, elements: u64, value: f64) {
    // The C library copies with the widest stores there are, so a long fill repeats its own start.
    const SEED: usize = 128;
    const BLOCK: usize = 1024;
    let elements = elements as usize;
    let mut done = if elements < 4 * SEED { elements } else { SEED };
    // SAFETY: every write is below `elements`, and each copy reads only what is done.
    unsafe {
        (0..done).for_each(|k| data.add(k).write(value));
        while done < elements {
            let step = done.min(BLOCK).min(elements - done);
            ptr::copy_nonoverlapping(data, data.add(done), step);
            done += step;
        }
    }
}
