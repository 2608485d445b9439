//! What a run remembers of each scalar's history: nothing, or where it stopped being finite.

use super::array::{Array, Cells, Number, Value};
use crate::ir::{Binary, Literal, Position, Prim};

/// What goes with every scalar. The default knows nothing.
pub trait Mark: Copy + Default {
    /// The mark of a value that the statement at `at` reads or makes, given its mark so far.
    fn stamp(self, value: Literal, at: Position, step: u64) -> Self;

    /// What the result of an operation takes over from its operands.
    fn inherit(prim: &Prim, args: &[Number<Self>], result: Literal) -> Self;
}

impl Mark for () {
    fn stamp(self, _: Literal, _: Position, _: u64) {}

    fn inherit(_: &Prim, _: &[Number<Self>], _: Literal) {}
}

/// The making of a NaN or an infinity.
#[derive(Clone, Copy)]
pub struct Origin {
    pub step: u64,
    pub at: Position,
    pub value: f64,
}

impl Mark for Option<Origin> {
    fn stamp(self, value: Literal, at: Position, step: u64) -> Self {
        let value = Some(value.float()).filter(|x| value.scalar.is_float() && !x.is_finite())?;
        self.or(Some(Origin { step, at, value }))
    }

    fn inherit(prim: &Prim, args: &[Number<Self>], result: Literal) -> Self {
        match prim {
            Prim::Select => args[if args[0].value.is_true() { 1 } else { 2 }].mark,
            Prim::Binary(Binary::Max | Binary::Min) => {
                args.iter().find(|arg| arg.value == result)?.mark
            }
            _ => earliest(args.iter().map(|arg| arg.mark)),
        }
    }
}

fn earliest(origins: impl Iterator<Item = Option<Origin>>) -> Option<Origin> {
    origins.flatten().min_by_key(|origin| origin.step)
}

/// The earliest origin of any scalar in a value.
pub fn first_origin(value: &Value<Option<Origin>>) -> Option<Origin> {
    match value {
        Value::Number(number) => number.mark,
        _ => first_in_array(value.array()),
    }
}

fn first_in_array(array: &Array<Option<Origin>>) -> Option<Origin> {
    match array.cells() {
        Cells::Numbers(_, words) => earliest(words[array.range()].iter().map(|word| word.1)),
        Cells::Arrays(arrays) => earliest(arrays[array.range()].iter().map(first_in_array)),
    }
}
