//! The syntax tree. Its depth is that of the source's nesting: a long chain of operators is a list.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Span;
use crate::builder::library::densities::Constraint;
use crate::builder::{Annotation, BinaryOp, Comparison, Size, Ty, UnaryOp};
use crate::ir::Scalar;

#[derive(Default)]
pub struct Tree {
    /// The functions and constants of all the files, each after those that it names.
    pub items: Vec<Function>,
    /// The items that are functions in the model's own file: those that it uses, and then its own.
    pub functions: Vec<usize>,
    /// The values of the constants that can be sizes, by item.
    pub integers: FxHashMap<usize, i64>,
    pub expression_count: usize,
}

pub struct Function {
    pub signature: Arc<Signature>,
    /// Its first locals. After them come the size names that are not parameters.
    pub params: Vec<Param>,
    /// For each parameter of the signature. A bound has the same first locals as the body.
    pub constraints: Vec<Option<Constraint<Expr>>>,
    pub body: Expr,
    pub is_constant: bool,
    /// Whether it has mutable variables or jumps, outside its closures.
    pub has_statements: bool,
}

pub struct Param {
    pub local: Local,
    pub callback: Option<Callback>,
}

/// A parameter that is a function.
pub struct Callback {
    pub name: Span,
    pub params: Vec<Declared>,
    pub result: Declared,
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub span: Span,
    /// Those that are values.
    pub params: Vec<(String, Declared)>,
    /// The name of the first that is a function.
    pub first_callback: Option<Span>,
    /// For each parameter, the parameters that its bounds name.
    pub bound_inputs: Vec<Vec<usize>>,
    pub size_names: Vec<String>,
    pub result: Declared,
}

/// A type as it is written, with its sizes.
#[derive(Clone)]
pub struct Declared {
    pub ty: Ty,
    pub sizes: Vec<Size>,
    pub span: Span,
}

impl Signature {
    /// The `i64` parameter that has a size's name, and so gives its value.
    pub fn parameter_for_size(&self, size: usize) -> Option<usize> {
        self.params
            .iter()
            .position(|(name, _)| *name == self.size_names[size])
    }
}

impl Declared {
    pub fn named_sizes(&self) -> impl Iterator<Item = usize> {
        self.sizes.iter().filter_map(|size| match size {
            Size::Named(name) => Some(*name),
            _ => None,
        })
    }

    pub fn annotation(&self) -> Annotation<'_> {
        Annotation {
            ty: &self.ty,
            sizes: &self.sizes,
        }
    }
}

/// A name that is bound in a function, or in a closure `level` deep inside it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Local {
    pub level: u32,
    pub index: u32,
    pub is_mut: bool,
}

pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

pub enum ExprKind {
    Number(Number),
    Bool(bool),
    Text(String),
    Local(Local),
    /// A function or a constant, by its position in the tree.
    Item(usize),
    /// Any other name, which may be built in. The span holds it.
    Global(Span),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    /// `[element; count]`.
    Replicate(Box<[Expr; 2]>),
    Unary(UnaryOp, Box<Expr>),
    /// An operand, and what is then done to it, in order.
    Chain(Box<Expr>, Vec<(Link, Span)>),
    Block(Vec<Statement>, Option<Box<Expr>>),
    /// The condition and the first branch, and the second.
    If(Box<[Expr; 2]>, Option<Box<Expr>>),
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    Closure(Box<Closure>),
    /// Valid only as a subscript, or as what a `for` goes over.
    Range(Box<Range>),
    /// Valid only in the target of an assignment.
    Underscore,
    Assign(Box<Assignment>),
    /// The element, what it is from, and the body.
    For(Box<(Binder, Expr, Expr)>),
    While(Box<[Expr; 2]>),
    Loop(Box<Expr>),
    Jump(Jump, Option<Box<Expr>>),
}

pub enum Statement {
    Let(Binder, Expr),
    Do(Expr),
}

pub struct Range {
    pub ends: [Option<Expr>; 2],
    pub is_inclusive: bool,
    pub is_reversed: bool,
}

pub struct Assignment {
    pub target: Target,
    /// That of `+=` and its kin, whose target is a place.
    pub operator: Option<(Operator, Span)>,
    pub value: Expr,
}

pub enum Target {
    Ignore,
    Place(Place),
    Tuple(Vec<Target>, Span),
}

/// A mutable local, or the part of it at some fields and subscripts.
pub struct Place {
    pub local: Local,
    pub path: Vec<(Link, Span)>,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    Return,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub value: Magnitude,
    pub suffix: Option<Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Magnitude {
    /// Negative only where a minus sign stands directly before the digits.
    Integer { digits: u64, negative: bool },
    /// Rounded from the decimal digits to each width, so that neither is rounded twice.
    Float(f64, f32),
}

pub enum Link {
    Operator(Operator, Expr),
    Cast(Scalar),
    Field(usize),
    Index(Vec<Expr>),
    Call(Vec<Expr>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Arithmetic(BinaryOp),
    /// The library's operation that has the symbol for its name.
    Bits,
    Compare(Comparison),
    And,
    Or,
}

pub struct Closure {
    pub params: Vec<Binder>,
    pub result: Option<Declared>,
    pub body: Expr,
    /// The mutable locals that it names, of the function or closure directly around it.
    pub captures: Vec<Local>,
    pub has_statements: bool,
}

/// What a `let` or a closure binds a value to.
pub struct Binder {
    pub pattern: Pattern,
    pub declared: Option<Declared>,
}

pub struct Pattern {
    pub kind: PatternKind,
    pub span: Span,
}

pub enum PatternKind {
    Ignore,
    Bind(Local),
    Tuple(Vec<Pattern>),
    Variant(Variant, Option<Box<Pattern>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    Some,
    None,
    Left,
    Right,
}

impl Variant {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Some" => Self::Some,
            "None" => Self::None,
            "Left" => Self::Left,
            "Right" => Self::Right,
            _ => return None,
        })
    }

    pub fn tag(self) -> bool {
        matches!(self, Self::Some | Self::Left)
    }

    /// The position of its payload among the children of its type.
    pub fn payload(self) -> usize {
        usize::from(self == Self::Right)
    }

    pub fn other(self) -> Self {
        match self {
            Self::Some => Self::None,
            Self::None => Self::Some,
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

impl Expr {
    /// Where the value is written: for a block, its last expression.
    pub fn value_span(&self) -> Span {
        match &self.kind {
            ExprKind::Block(_, Some(value)) => value.value_span(),
            _ => self.span,
        }
    }
}
