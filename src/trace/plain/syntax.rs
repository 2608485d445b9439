//! A function as `#[differentiable]` describes it. Names are resolved to numbered slots, and rustc
//! has supplied the types that cannot be told from the operands.

use std::any::TypeId;
use std::panic::Location;
use std::rc::Rc;

use super::data::Constant;
use super::types::Type;
pub use crate::builder::{BinaryOp, Comparison};
use crate::trace::session::Caller;

/// A local variable or a label of one function.
pub type Slot = usize;

/// A function or a closure.
pub struct Function {
    /// Each with whether it may hold `&mut`. The others are read when the call begins.
    pub parameters: Vec<(Pattern, bool)>,
    pub body: Expr,
}

/// The type that shares its name with a function.
#[diagnostic::on_unimplemented(
    message = "a `#[differentiable]` function can only call others like it",
    label = "this is not marked",
    note = "put `#[cotangent::differentiable]` on the function, or `#[derive(cotangent::Record)]` \
            on the struct"
)]
pub trait Differentiable: 'static {
    fn definition() -> Function;
}

/// Stands in where a function has no type of its name.
pub enum Unmarked {}

#[derive(Clone, Copy)]
pub struct Callee {
    pub(super) id: TypeId,
    pub(super) define: fn() -> Function,
}

pub fn callee<F: Differentiable>() -> Callee {
    Callee {
        id: TypeId::of::<F>(),
        define: F::definition,
    }
}

pub struct Expr {
    pub(super) at: Caller,
    pub(super) kind: Box<Kind>,
}

/// An expression at the caller's line.
#[track_caller]
pub fn expr(kind: Kind) -> Expr {
    Expr {
        at: Location::caller(),
        kind: Box::new(kind),
    }
}

pub enum Kind {
    Constant(Type, Constant),
    /// `None`, or an empty sequence.
    Empty(Type),
    Local(Slot),
    /// `_` on the left of an assignment.
    Ignored,
    Tuple(Vec<Expr>),
    /// The fields that are named, and the record that gives the others.
    Record(Type, Vec<(&'static str, Expr)>, Option<Expr>),
    /// `[a, b]`, and whether it is in `vec!`.
    List(Vec<Expr>, bool),
    /// `[x; n]`, and whether it is in `vec!`.
    Repeat(Expr, Expr, bool),
    /// Its ends, and whether it holds the last.
    Range(Option<Expr>, Option<Expr>, bool),
    Field(Expr, &'static str),
    Index(Expr, Expr),
    Borrow(Expr),
    BorrowMut(Expr),
    Deref(Expr),
    Binary(BinaryOp, Expr, Expr),
    Compare(Comparison, Expr, Expr),
    /// With an operator, as in `+=`.
    Assign(Expr, Option<BinaryOp>, Expr),
    /// A method or a function of the standard library, whose first argument is the receiver. Some
    /// have the type of their result.
    Method(&'static str, Vec<Expr>, Option<Type>),
    /// A method as a value, such as `f64::max`.
    MethodName(&'static str, Option<Type>),
    Function(Callee),
    /// With the slots that a `move` closure copies.
    Closure(Rc<Function>, Vec<Slot>),
    Call(Expr, Vec<Expr>),

    /// Its value is that of the last.
    Sequence(Vec<Expr>),
    /// With the value and the `else`.
    Let(Pattern, Option<Expr>, Option<Expr>),
    If(Expr, Expr, Expr),
    Match(Expr, Vec<Arm>),
    Labelled(Slot, Expr),
    /// `break` or `return`.
    Break(Slot, Expr),
    Continue(Slot),
    For(For),
    While(Slot, Expr, Expr),
    Loop(Slot, Expr),
    /// Panics if the condition holds.
    PanicIf(Expr, &'static str),
    Panic(&'static str),
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

pub struct For {
    pub label: Slot,
    pub pattern: Pattern,
    pub items: Expr,
    pub body: Expr,
    /// The vectors that every iteration pushes to once, and does not otherwise use.
    pub pushed: Vec<Slot>,
}

pub enum Pattern {
    Any,
    /// With whether it may be assigned to, and the pattern after `@`.
    Bind(Slot, bool, Box<Pattern>),
    Fields(Vec<(&'static str, Pattern)>),
    /// Of a tuple or a sequence: those before `..`, the pattern of that, and those after it.
    Elements(Vec<Pattern>, Option<Box<Pattern>>, Vec<Pattern>),
    Some(Box<Pattern>),
    None,
    /// Passes if the value compares so with each.
    Compare(Vec<(Comparison, Bound)>),
    Or(Vec<Pattern>),
    Deref(Box<Pattern>),
}

/// A name. If it is ever assigned to as a whole it holds data, so a `&mut` that it is given has been
/// coerced to `&`.
pub fn name(slot: Slot, is_mutable: bool, also: Box<Pattern>, assigned: &[Slot]) -> Pattern {
    let name = Pattern::Bind(slot, is_mutable, also);
    match is_mutable && assigned.contains(&slot) {
        true => Pattern::Deref(Box::new(name)),
        false => name,
    }
}

/// A constant in a pattern. A number takes the type of the value.
pub enum Bound {
    Int(i128),
    Float(f64),
    Constant(Expr),
}

/// A place in a function that holds values, and so has one layout for them all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site(usize);

impl Site {
    /// Functions stay where they are for as long as they are being traced.
    pub(super) fn of<T>(node: &T) -> Self {
        Self(std::ptr::from_ref(node).addr())
    }
}
