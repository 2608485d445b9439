//! The syntax tree. Its depth is that of the source's nesting: a long chain of operators is a list.

use std::sync::Arc;

use super::Span;
use crate::builder::library::densities::Constraint;
use crate::builder::{Annotation, BinaryOp, Comparison, Size, Ty, UnaryOp};
use crate::ir::Scalar;

pub struct Tree {
    pub functions: Vec<Function>,
    pub expression_count: usize,
}

pub struct Function {
    pub signature: Arc<Signature>,
    /// Its first locals are the parameters, and then the size names.
    pub body: Expr,
    /// For each parameter. A bound has the same first locals as the body.
    pub constraints: Vec<Option<Constraint<Expr>>>,
}

#[derive(Clone)]
pub struct Signature {
    pub name: String,
    pub span: Span,
    pub params: Vec<(String, Declared)>,
    /// For each parameter, the kind of its constraint, and the parameters that its bounds name.
    #[allow(dead_code)]
    pub constraints: Vec<Option<Constraint<()>>>,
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
    pub fn annotation(&self) -> Annotation<'_> {
        Annotation {
            ty: &self.ty,
            sizes: &self.sizes,
        }
    }
}

/// A name that is bound in a function, or in a closure `level` deep inside it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Local {
    pub level: u32,
    pub index: u32,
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
    /// A function or a built-in. The span holds its name.
    Global(Span),
    Tuple(Vec<Expr>),
    Array(Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    /// An operand, and what is then done to it, in order.
    Chain(Box<Expr>, Vec<(Link, Span)>),
    Block(Vec<(Binder, Expr)>, Box<Expr>),
    /// The condition and the two branches.
    If(Box<[Expr; 3]>),
    Match(Box<Expr>, Vec<(Pattern, Expr)>),
    Closure(Box<Closure>),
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
            ExprKind::Block(_, value) => value.value_span(),
            _ => self.span,
        }
    }
}
