//! `Option` and `Either`. The payload that is not there stays as zeros and empty arrays.

use super::{Data, Input, Output};
use crate::Result;
use crate::call::{Place, Reader};
use crate::trace::{Choice, Maybe, Value};

/// One of two values: the data for a [`Choice`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Either<A, B> {
    /// The first.
    Left(A),
    /// The second.
    Right(B),
}

impl<V: Value, H: Input<V>> Input<Maybe<V>> for Option<H> {
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        match self {
            _ if leaf == 0 => place.scalar(self.is_some()),
            Some(payload) => payload.write(leaf - 1, place),
            None => Ok(()),
        }
    }
}

impl<V: Value, H: Output<V> + Data> Output<Maybe<V>> for Option<H> {
    fn read(&mut self, from: Reader) -> Result<()> {
        if from.leaf()?.scalar()? {
            return Output::<V>::read(self.get_or_insert_with(H::blank), from.skip(1));
        }
        *self = None;
        Ok(())
    }
}

impl<H: Data> Data for Option<H> {
    type Traced = Maybe<H::Traced>;

    fn blank() -> Self {
        None
    }
}

impl<A: Value, B: Value, L: Input<A>, R: Input<B>> Input<Choice<A, B>> for Either<L, R> {
    fn write<'a>(&'a self, leaf: usize, place: Place<'a, '_>) -> Result<()> {
        match self {
            _ if leaf == 0 => place.scalar(matches!(self, Self::Left(_))),
            Self::Left(left) if leaf <= A::LEAVES => left.write(leaf - 1, place),
            Self::Right(right) if leaf > A::LEAVES => right.write(leaf - 1 - A::LEAVES, place),
            _ => Ok(()),
        }
    }
}

impl<A: Value, B: Value, L, R> Output<Choice<A, B>> for Either<L, R>
where
    L: Output<A> + Data,
    R: Output<B> + Data,
{
    fn read(&mut self, from: Reader) -> Result<()> {
        match (from.leaf()?.scalar()?, &*self) {
            (true, Self::Right(_)) => *self = Self::Left(L::blank()),
            (false, Self::Left(_)) => *self = Self::Right(R::blank()),
            _ => {}
        }
        match self {
            Self::Left(left) => Output::<A>::read(left, from.skip(1)),
            Self::Right(right) => Output::<B>::read(right, from.skip(1 + A::LEAVES)),
        }
    }
}

impl<L: Data, R: Data> Data for Either<L, R> {
    type Traced = Choice<L::Traced, R::Traced>;

    fn blank() -> Self {
        Self::Left(L::blank())
    }
}
