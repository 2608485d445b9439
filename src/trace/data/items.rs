//! The items of an array: in rows of words where they are made of scalars, else a leaf at a time.

use super::{Input, Output};
use crate::Result;
use crate::call::{Place, Reader};
use crate::trace::Value;

/// Writes the items, which come in row-major order.
#[inline]
pub fn write_items<'a, V: Value, H: Input<V> + 'a>(
    items: impl Iterator<Item = &'a H>,
    shape: &[usize],
    leaf: usize,
    place: Place<'a, '_>,
) -> Result<()> {
    match place.takes_rows(V::LEAVES) {
        true => place.copy_rows(shape, V::LEAVES, items, H::write_row),
        false => place.gather(shape, items, |item, to| item.write(leaf, to)),
    }
}

/// Overwrites the items, each of which comes with its offset in row-major order.
#[inline]
pub fn read_items<'o, V: Value, H: Output<V> + 'o>(
    mut items: impl Iterator<Item = (usize, &'o mut H)>,
    from: Reader,
) -> Result<()> {
    let Some(rows) = from.rows(V::LEAVES)? else {
        return items.try_for_each(|(offset, item)| item.read(from.element(offset)));
    };
    items.for_each(|(offset, item)| item.read_row(&mut rows.row(offset)));
    Ok(())
}
