//! Tuples and fixed arrays, whose leaves are those of their parts in turn.

use super::{Data, Destination, Input, Output};
use crate::Result;
use crate::call::{OutputBuffers, Place, Reader, RowReader, RowWriter};
use crate::trace::Value;

/// The methods of `Input`, for a type with these fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __input_fields {
    ($($field:tt: $traced:ty),*) => {
        #[inline(always)]
        fn write<'a>(
            &'a self,
            _leaf: usize,
            _place: $crate::__private::Place<'a, '_>,
        ) -> $crate::Result<()> {
            $(
                let ::core::option::Option::Some(_leaf) =
                    _leaf.checked_sub(<$traced as $crate::Value>::LEAVES)
                else {
                    return $crate::Input::<$traced>::write(&self.$field, _leaf, _place);
                };
            )*
            $crate::Result::Ok(())
        }

        #[inline(always)]
        fn write_row(&self, _row: &mut $crate::__private::RowWriter) {
            $($crate::Input::<$traced>::write_row(&self.$field, _row);)*
        }
    };
}

/// The methods of `Output`, or those that it shares with `Destination`, for a type with these fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __output_fields {
    ($($field:tt: $traced:ty),*) => {
        $crate::__output_fields!(Output; $($field: $traced),*);

        #[inline(always)]
        fn read_row(&mut self, _row: &mut $crate::__private::RowReader) {
            $($crate::Output::<$traced>::read_row(&mut self.$field, _row);)*
        }
    };
    ($trait:ident; $($field:tt: $traced:ty),*) => {
        #[inline(always)]
        fn lend<'o>(&'o mut self, _first: usize, _buffers: &mut $crate::__private::OutputBuffers<'o, '_>) {
            $(
                $crate::$trait::<$traced>::lend(&mut self.$field, _first, _buffers);
                let _first = _first + <$traced as $crate::Value>::LEAVES;
            )*
        }

        #[inline(always)]
        fn read(&mut self, _from: $crate::__private::Reader) -> $crate::Result<()> {
            $(
                $crate::$trait::<$traced>::read(&mut self.$field, _from)?;
                let _from = _from.skip(<$traced as $crate::Value>::LEAVES);
            )*
            $crate::Result::Ok(())
        }
    };
}

macro_rules! tuple {
    ($($field:tt $traced:ident $host:ident),*) => {
        impl<$($traced: Value, $host: Input<$traced>),*> Input<($($traced,)*)> for ($($host,)*) {
            __input_fields!($($field: $traced),*);
        }

        impl<$($traced: Value, $host: Output<$traced>),*> Output<($($traced,)*)> for ($($host,)*) {
            __output_fields!($($field: $traced),*);
        }

        impl<$($traced: Value, $host: Destination<$traced>),*> Destination<($($traced,)*)>
            for ($($host,)*)
        {
            __output_fields!(Destination; $($field: $traced),*);
        }

        impl<$($host: Data),*> Data for ($($host,)*) {
            type Traced = ($($host::Traced,)*);

            #[inline(always)]
            #[allow(clippy::unused_unit, reason = "the tuple of no fields")]
            fn blank() -> Self {
                ($($host::blank(),)*)
            }
        }
    };
}

crate::trace::value::for_tuples!(tuple);

impl<V: Value, H: Input<V>, const N: usize> Input<[V; N]> for [H; N] {
    #[inline(always)]
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        let item = self.get(leaf / V::LEAVES);
        item.map_or(Ok(()), |item| item.write(leaf % V::LEAVES, place))
    }

    #[inline(always)]
    fn write_row(&self, row: &mut RowWriter) {
        self.iter().for_each(|item| item.write_row(row));
    }
}

impl<V: Value, H: Output<V>, const N: usize> Output<[V; N]> for [H; N] {
    #[inline(always)]
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        for (k, item) in self.iter_mut().enumerate() {
            item.lend(first + k * V::LEAVES, buffers);
        }
    }

    #[inline(always)]
    fn read(&mut self, from: Reader) -> Result<()> {
        for (k, item) in self.iter_mut().enumerate() {
            item.read(from.skip(k * V::LEAVES))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn read_row(&mut self, row: &mut RowReader) {
        self.iter_mut().for_each(|item| item.read_row(row));
    }
}

impl<H: Data, const N: usize> Data for [H; N] {
    type Traced = [H::Traced; N];

    fn blank() -> Self {
        std::array::from_fn(|_| H::blank())
    }
}
