//! A checked function: lists of steps on numbered values, with no names, patterns or closures left.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Span;
use super::ast::{Declared, Signature};
use super::builtin::Builtin;
use crate::builder::library::Operation;
use crate::builder::library::densities::Constraint;
use crate::builder::library::subscripts::Subscript;
use crate::builder::{Comparison, Ty};
use crate::ir::{Literal, Scalar};

/// A value's number within its function. The parameters come first, and then the size names.
pub type Slot = u32;

pub struct Function {
    pub signature: Arc<Signature>,
    pub body: Block,
    /// For each parameter. A bound is a function of the same parameters.
    pub constraints: Vec<Option<Constraint<Function>>>,
    pub slot_count: usize,
    pub constants: Vec<(Slot, Literal)>,
    /// The types that a step's arguments do not determine, by the step's result.
    pub inferred: FxHashMap<Slot, Ty>,
    /// The number of values, and the depth of calls, with every call inlined.
    pub inlined_size: usize,
    pub call_depth: usize,
    /// Whether a call may reach an `error` that is part of a statement.
    pub asserts: bool,
}

pub struct Block {
    pub params: Vec<Slot>,
    pub steps: Vec<Step>,
    pub result: Slot,
}

pub struct Step {
    pub result: Slot,
    pub action: Action,
    pub args: SmallVec<[Slot; 4]>,
    pub blocks: Box<[Block]>,
    pub span: Span,
}

pub enum Action {
    /// Its closures are the blocks, and its other arguments the `args`.
    Builtin(Builtin),
    Library(&'static Operation),
    Compare(Comparison),
    Cast(Scalar),
    Tuple,
    Array,
    /// A tuple's part, or a variant's payload whether it is in use or not.
    Child(usize),
    Index,
    Select(Vec<Subscript<Slot>>),
    /// The same value, sharing no memory with an array that it may be a row of.
    Copy,
    /// The first block or the second. For a `match`, the blocks are the arms.
    Branch(Effects),
    Match(Effects, Box<Decision>),
    /// The item at this position.
    Call(usize),
    /// As `Call`, where the block is the function's body, with the functions that it is given.
    Inline(usize),
    /// Checks the sizes of the first argument. The others are the values of the size names.
    Annotate(Box<Sizes>),
    Raise(Effects, Box<str>),
    /// The value of a block that never gets to its end.
    Placeholder,
    Statement(Statement),
}

/// Whether a step does more than give a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effects {
    None,
    Some,
}

pub struct Sizes {
    pub what: String,
    /// Its named sizes are positions in `names`.
    pub declared: Declared,
    pub names: Vec<String>,
}

/// A variable is named by the result of the step that declares it, and a label by a slot of its own.
pub enum Statement {
    Declare,
    Load(Slot, Vec<Access>),
    Assign(Slot, Vec<Access>),
    Labelled(Slot),
    Leave(Slot),
    /// With the labels of `break` and `continue`. The last block is the body.
    Repeat(Repeat, [Slot; 2]),
}

#[derive(Clone)]
pub enum Access {
    Field(usize),
    Index(Vec<Slot>),
}

#[derive(Clone, Copy)]
pub enum Repeat {
    Range {
        is_inclusive: bool,
        is_reversed: bool,
    },
    /// Over the outer axis of an array.
    Each,
    /// The first block is the test.
    While,
    Forever,
}

/// How a `match` finds its arm.
pub enum Decision {
    Arm(usize),
    /// Follows a path of children to a variant, and goes on by whether its tag is set or not.
    Test(Vec<usize>, Box<[Decision; 2]>),
}
