//! nalgebra's vectors, matrices and views. They lie in column-major order and may have gaps, so
//! arguments are copied.

use nalgebra::{
    DMatrix, DVector, Dim, Dyn, Matrix, RawStorage, RawStorageMut, SMatrix, Scalar, U1, VecStorage,
    ViewStorageMut,
};

use super::sequences::{expect_shape, shape_of};
use super::summable::{Extent, Extents, Numbers, Summable, array_extents};
use super::{Data, Input, Output, read_items, write_items};
use crate::Result;
use crate::call::{OutputBuffers, Place, Reader, resize};
use crate::trace::{Array, Value};

impl<V: Value, H: Input<V>, R: Dim, S> Input<Array<V, 1>> for Matrix<H, R, U1, S>
where
    S: RawStorage<H, R, U1>,
{
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        write_items(self.iter(), &[self.len()], leaf, place)
    }
}

impl<V: Value, H: Input<V>, R: Dim, C: Dim, S> Input<Array<V, 2>> for Matrix<H, R, C, S>
where
    S: RawStorage<H, R, C>,
{
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        let (rows, columns) = self.shape();
        let items = (0..rows * columns).map(|k| &self[(k / columns, k % columns)]);
        write_items(items, &[rows, columns], leaf, place)
    }
}

/// Overwrites a vector or a matrix that must have the result's shape, of this rank.
fn read_in_place<V: Value, H: Output<V>, R: Dim, C: Dim>(
    matrix: &mut Matrix<H, R, C, impl RawStorageMut<H, R, C>>,
    rank: usize,
    from: Reader,
) -> Result<()> {
    let (rows, columns) = matrix.shape();
    expect_shape(from, &[rows, columns][..rank])?;
    let offsets = (0..rows * columns).map(|k| k % rows * columns + k / rows);
    read_items(offsets.zip(matrix.iter_mut()), from)
}

/// Vectors and matrices that cannot take another shape.
macro_rules! fixed {
    ($([$($generics:tt)*] $rank:literal $matrix:ty;)*) => {$(
        impl<V: Value, H: Output<V>, $($generics)*> Output<Array<V, $rank>> for $matrix {
            fn read(&mut self, from: Reader) -> Result<()> {
                read_in_place(self, $rank, from)
            }
        }
    )*};
}

fixed! {
    [const R: usize] 1 SMatrix<H, R, 1>;
    [const R: usize, const C: usize] 2 SMatrix<H, R, C>;
    [R: Dim, RS: Dim, CS: Dim] 1 Matrix<H, R, U1, ViewStorageMut<'_, H, R, U1, RS, CS>>;
    [R: Dim, C: Dim, RS: Dim, CS: Dim] 2 Matrix<H, R, C, ViewStorageMut<'_, H, R, C, RS, CS>>;
}

fn blanks<H: Data>(count: usize) -> Result<Vec<H>> {
    let mut items = Vec::new();
    resize(&mut items, count, H::blank)?;
    Ok(items)
}

fn vector<H>(items: Vec<H>) -> DVector<H> {
    Matrix::from_data(VecStorage::new(Dyn(items.len()), U1, items))
}

fn matrix<H>([rows, columns]: [usize; 2], items: Vec<H>) -> DMatrix<H> {
    Matrix::from_data(VecStorage::new(Dyn(rows), Dyn(columns), items))
}

impl<V: Value, H: Output<V> + Data + Scalar> Output<Array<V, 1>> for DVector<H> {
    fn lend<'o>(&'o mut self, first: usize, buffers: &mut OutputBuffers<'o, '_>) {
        <H as Output<V>>::lend_array(self.as_mut_slice(), first, buffers);
    }

    fn read(&mut self, from: Reader) -> Result<()> {
        let [length] = shape_of(from)?;
        if length != self.len() {
            *self = vector(blanks(length)?);
        }
        <H as Output<V>>::read_array(self.as_mut_slice(), from)
    }
}

impl<V: Value, H: Output<V> + Data + Scalar> Output<Array<V, 2>> for DMatrix<H> {
    fn read(&mut self, from: Reader) -> Result<()> {
        let shape @ [rows, columns] = shape_of(from)?;
        if (rows, columns) != self.shape() {
            *self = matrix(shape, blanks(rows * columns)?);
        }
        read_in_place::<V, _, _, _>(self, 2, from)
    }
}

/// The owned types, which a record or a slot can hold.
macro_rules! owned {
    ($($owned:ident $rank:literal $make:expr;)*) => {$(
        impl<H: Data + Scalar> Data for $owned<H> {
            type Traced = Array<H::Traced, $rank>;

            fn blank() -> Self {
                $make([0; $rank], Vec::new())
            }
        }

        impl<H: Summable + Scalar> Summable for $owned<H> {
            fn extents(&self, each: &mut impl FnMut(Extent)) {
                array_extents(&[self.nrows(), self.ncols()][..$rank], self.iter(), each);
            }

            fn zeros(extents: &mut Extents) -> Self {
                let (shape, zeros) = extents.zero_array::<H, $rank>();
                $make(shape, zeros)
            }

            fn add_elements(&mut self, other: &Self) {
                (self.iter_mut().zip(other)).for_each(|(sum, other)| sum.add_elements(other));
            }

            fn replace_numbers(&mut self, with: &mut impl Numbers) {
                self.iter_mut().for_each(|x| x.replace_numbers(with));
            }
        }
    )*};
}

owned! {
    DVector 1 |_, items| vector(items);
    DMatrix 2 matrix;
}
