//! A product in blocks that fit the caches, with the factors packed into panels where that pays.
//!
//! Only [`DEPTH`] decides how an element's terms are grouped, so packing never changes a bit.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::kernels::MOST_LANES;
use super::{Product, pieces};
use crate::{Context, allocate, release};

/// The most terms of an element in one block.
const DEPTH: usize = 512;
/// The most columns in one block. Every level's tiles divide it.
const COLUMNS: usize = 1536;

/// Where panels are packed.
struct Room {
    /// How many rows of `left` make a panel, and how many make a block.
    panel_rows: usize,
    block_rows: usize,
    /// Holds a block's panels.
    left: *mut f64,
    /// Holds a block of `right`, unless that is read in place.
    right: Option<*mut f64>,
}

impl Product {
    /// # Safety
    /// As for [`multiply`](super::multiply), and no size is 0.
    pub(super) unsafe fn in_blocks(&self, context: *mut Context) {
        let [rows, columns, _] = self.sizes();
        let ([height, width], depth) = (self.kernels.tile, self.depth());
        let block_rows = self.kernels.block_rows.min(rows.next_multiple_of(height));
        // Packing `right` pays once enough tiles read it. Only x86's kernels read it well in place,
        // and only down contiguous columns.
        let reads_well = cfg!(target_arch = "x86_64") && self.right_strides[0] == 1;
        let readers = if reads_well { 128 } else { 2 };
        let packs_right = rows > readers * height;
        let right_columns = match packs_right {
            true => columns.min(COLUMNS).next_multiple_of(width),
            false => 0,
        };
        let elements = (block_rows + right_columns) * depth;
        // SAFETY: the buffer holds a block of `left`, and after it one of `right`.
        unsafe {
            let buffer = allocate(context, elements as u64, 8, 0);
            if buffer.is_null() {
                return self.on_the_stack();
            }
            let left = (*buffer).data.cast::<f64>();
            self.with_room(&Room {
                panel_rows: height,
                block_rows,
                left,
                right: packs_right.then(|| left.add(block_rows * depth)),
            });
            release(context, buffer);
        }
    }

    /// The slower way when memory is refused: a vector of rows at a time.
    ///
    /// # Safety
    /// As for `in_blocks`.
    #[cold]
    #[inline(never)]
    unsafe fn on_the_stack(&self) {
        let mut panel = MaybeUninit::<[f64; MOST_LANES * DEPTH]>::uninit();
        let room = Room {
            panel_rows: self.kernels.lanes,
            block_rows: self.kernels.lanes,
            left: panel.as_mut_ptr().cast(),
            right: None,
        };
        // SAFETY: the array holds the one panel of a block.
        unsafe { self.with_room(&room) }
    }

    /// The terms in a block, which leaves no short one at the end.
    fn depth(&self) -> usize {
        match self.inner as usize {
            inner @ ..=DEPTH => inner,
            inner => inner.div_ceil(inner.div_ceil(DEPTH)),
        }
    }

    /// # Safety
    /// As for `in_blocks`, and the room is as large as it says, at this product's depth.
    unsafe fn with_room(&self, room: &Room) {
        let [rows, columns, inner] = self.sizes();
        let [down, across] = self.right_strides.map(|stride| stride as isize);
        for columns in pieces(0..columns, COLUMNS) {
            for terms in pieces(0..inner, self.depth()) {
                // SAFETY: the ranges lie within the matrices, and are no larger than a block.
                unsafe {
                    if let Some(panels) = room.right {
                        for tile in pieces(columns.clone(), self.kernels.tile[1]) {
                            let panel = panels.add((tile.start - columns.start) * terms.len());
                            let from = self.right_at(terms.start, tile.start);
                            let sizes = [tile.len(), terms.len()];
                            (self.kernels.pack_right)(panel, from, sizes, [across, down]);
                        }
                    }
                    for rows in pieces(0..rows, room.block_rows) {
                        self.block(room, rows, columns.clone(), terms.clone());
                    }
                }
            }
        }
    }

    /// Computes these terms of a block of `to`, once `right` is packed.
    ///
    /// # Safety
    /// As for `with_room`.
    #[inline(always)]
    unsafe fn block(
        &self,
        room: &Room,
        rows: Range<usize>,
        columns: Range<usize>,
        terms: Range<usize>,
    ) {
        let (kernels, depth) = (self.kernels, terms.len());
        let ([height, width], lanes) = (kernels.tile, kernels.lanes);
        let [to_strides, left_strides, right_strides] = self.strides();
        let pack = match room.panel_rows == height {
            true => kernels.pack_tile,
            false => kernels.pack_vector,
        };
        // The kernels load whole vectors, and many tiles repay a copy even where they could.
        let packs_all = left_strides[0] != 1 || columns.len() > 8 * width;
        let adds = self.add != 0 || terms.start != 0;
        for across in pieces(columns.clone(), width) {
            let (right, [right_down, right_across]) = match room.right {
                Some(panels) => {
                    let panel = panels.wrapping_add((across.start - columns.start) * depth);
                    (panel.cast_const(), [width as isize, 1])
                }
                None => (self.right_at(terms.start, across.start), right_strides),
            };
            for down in pieces(rows.clone(), room.panel_rows) {
                let vectors = (down.len() + lanes - 1) >> lanes.trailing_zeros();
                let mut left = (self.left_at(down.start, terms.start), left_strides[1]);
                // SAFETY: the tile lies within the matrices, and its panel within the room.
                unsafe {
                    if packs_all || vectors * lanes != down.len() {
                        let panel = room.left.add((down.start - rows.start) * depth);
                        if across.start == columns.start {
                            pack(panel, left.0, [down.len(), depth], left_strides);
                        }
                        left = (panel, room.panel_rows as isize);
                    }
                    kernels.tiles[(vectors - 1) * width + across.len() - 1](
                        down.len(),
                        across.len(),
                        depth,
                        self.result_at(down.start, across.start),
                        left.0,
                        right,
                        to_strides[1],
                        to_strides[0],
                        left.1,
                        right_down,
                        right_across,
                        f64::from(adds),
                        1.0,
                        u8::from(adds),
                        false,
                        false,
                        false,
                        std::ptr::null(),
                    );
                }
            }
        }
    }
}
