//! A checked function: lists of steps on numbered values, with no names, patterns or closures left.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Span;
use super::ast::{Declared, Signature};
use super::builtin::Builtin;
use crate::builder::library::Operation;
use crate::builder::library::densities::Constraint;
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
    Branch,
    /// The blocks are the arms.
    Match(Box<Decision>),
    /// The function at this position in the file.
    Call(usize),
    /// Checks the sizes of what the text names.
    Annotate(Box<(String, Declared)>),
    Raise(Box<str>),
}

/// How a `match` finds its arm.
pub enum Decision {
    Arm(usize),
    /// Follows a path of children to a variant, and goes on by whether its tag is set or not.
    Test(Vec<usize>, Box<[Decision; 2]>),
}
