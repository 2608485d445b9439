//! The integer types of [`Int`], which cross the boundary as `i64`s.

use super::summable::Numbers;
use super::{Data, Extents, Input, Output, Summable};
use crate::Result;
use crate::builder::integers::IntType;
use crate::call::{Place, Reader, RowReader, RowWriter};
use crate::trace::int::{Int, IntElement, Word};

macro_rules! integers {
    ($($native:ty),*) => {$(
        impl Word for $native {
            const TYPE: IntType = IntType::new(Self::BITS, Self::MIN != 0);

            #[inline(always)]
            fn word(self) -> i64 {
                self as i64
            }
        }

        impl IntElement for $native {}

        impl Input<Int<$native>> for $native {
            #[inline(always)]
            fn write<'a>(&'a self, _: usize, place: Place<'a, '_>) -> Result<()> {
                place.scalar(self.word())
            }

            #[inline(always)]
            fn write_row(&self, row: &mut RowWriter) {
                row.field(self);
            }
        }

        impl Output<Int<$native>> for $native {
            #[inline(always)]
            fn read(&mut self, from: Reader) -> Result<()> {
                *self = from.leaf()?.scalar::<i64>()? as Self;
                Ok(())
            }

            #[inline(always)]
            fn read_row(&mut self, row: &mut RowReader) {
                row.field(self);
            }
        }

        impl Data for $native {
            type Traced = Int<$native>;

            fn blank() -> Self {
                0
            }
        }

        impl Summable for $native {
            fn zeros(_: &mut Extents) -> Self {
                0
            }

            fn add_elements(&mut self, other: &Self) {
                *self = self.wrapping_add(*other);
            }

            fn replace_numbers(&mut self, with: &mut impl Numbers) {
                *self = with.integer(self.word()) as Self;
            }
        }
    )*};
}

integers!(usize, u64, u32, u16, u8, isize, i16, i8);
