//! Infers the types in each function by unification, and flattens it into steps.
//!
//! A closure is checked anew at each call, where its body's steps are written out. So it may take
//! any types, other closures among them, and no closure is left in the result.

mod call;
mod expression;
mod frames;
mod library;
mod mismatch;
mod operator;
mod pattern;
mod place;
mod rule;
mod signatures;
mod statement;
mod unify;

use rustc_hash::FxHashSet;

use self::call::Given;
use self::frames::{Frame, Made};
use self::mismatch::{STACK_CURE, Site, too_large};
use self::rule::{Deferred, Rule};
use self::unify::{TypeId, Types};
use super::ast::{self, Declared, Expr, Magnitude, Tree};
use super::builtin::Builtin;
use super::steps::{Action, Block, Effects, Function, Slot, Step};
use super::{Files, Span};
use crate::builder::Ty;
use crate::builder::library::Operation;
use crate::error::Result;
use crate::ir::{Literal, Scalar};
use crate::limits;

pub fn check(files: &Files, tree: &Tree) -> Result<Vec<Function>> {
    let mut checker = Checker {
        files,
        tree,
        checked: Vec::new(),
        types: Types::new(),
        // A chain of operators is an expression beside those that the parser counts.
        visits_left: 8 * tree.expression_count + limits::CLOSURE_EXPANSION,
        depth: 0,
        body: Body::default(),
    };
    for function in &tree.items {
        let checked = checker.function(function)?;
        checker.checked.push(checked);
    }
    Ok(checker.checked)
}

struct Checker<'a> {
    files: &'a Files,
    tree: &'a Tree,
    checked: Vec<Function>,
    types: Types,
    visits_left: usize,
    depth: usize,
    body: Body<'a>,
}

/// What is known of the function that is being checked.
#[derive(Default)]
struct Body<'a> {
    slots: Vec<(TypeId, Span)>,
    /// The steps of each open block, outermost first.
    open: Vec<Vec<Step>>,
    frames: Vec<Frame<'a>>,
    deferred: Vec<Deferred<'a>>,
    numbers: Vec<(Slot, Magnitude)>,
    constants: Vec<(Slot, Literal)>,
    /// The results of the steps that are told their types.
    to_infer: Vec<Slot>,
    inlined_size: usize,
    call_depth: usize,
    callbacks: Vec<Given<'a>>,
    /// How many steps so far do more than give a value.
    effects: usize,
    /// How many expressions that are there for their effects lie around this one.
    statement_depth: usize,
    asserts: bool,
    /// The steps that jump away or fail on every path.
    never: FxHashSet<Slot>,
}

/// What an expression or a local can stand for.
#[derive(Clone, Copy)]
enum Item<'a> {
    Value(Slot),
    Variable(Slot),
    Callable(Callable<'a>),
    Text(&'a str),
}

#[derive(Clone, Copy)]
enum Callable<'a> {
    Closure(Made<'a>),
    Function(usize),
    /// A parameter that is a function, by its position in `Body::callbacks`.
    Callback(usize),
    Builtin(&'a str, Builtin, usize),
    Library(&'static Operation),
}

impl<'a> Checker<'a> {
    fn function(&mut self, function: &'a ast::Function) -> Result<Function> {
        let mut constraints = Vec::new();
        for (constraint, param) in function.constraints.iter().zip(&function.signature.params) {
            let bound = |bound| self.code(function, |c| c.bound(bound, param));
            constraints.push(constraint.as_ref().map(|c| c.try_map(bound)).transpose()?);
        }
        let code = self.code(function, |c| c.function_body(function))?;
        Ok(Function {
            constraints,
            ..code
        })
    }

    fn function_body(&mut self, function: &'a ast::Function) -> Result<Slot> {
        let signature = &function.signature;
        let part = if function.is_constant {
            "value"
        } else {
            "result"
        };
        let what = format!("the {part} of `{}`", signature.name);
        let ty = self.types.import(&signature.result.ty);
        self.routine(&what, &function.body, function.has_statements, ty)
    }

    /// A bound has its parameter's type, or is a scalar of it.
    fn bound(&mut self, bound: &'a Expr, (name, declared): &(String, Declared)) -> Result<Slot> {
        let (what, found) = (format!("the bound of `{name}`"), self.types.unknown());
        let (site, named) = (
            Site::phrase("a bound", bound.span),
            Site::phrase(&what, bound.span),
        );
        let (slot, ty) = (
            self.routine(&what, bound, true, found)?,
            self.types.import(&declared.ty),
        );
        let (expected, scalar) = (
            self.apply(site, Rule::Scalar, ty)?,
            self.apply(site, Rule::Scalar, found)?,
        );
        self.expect(named, expected, scalar)?;
        let shaped = self.apply(site, Rule::Broadcast(ty), found)?;
        self.expect(named, ty, shaped).map(|()| slot)
    }

    /// The steps that `fill` makes, as a function of the same parameters as this one.
    fn code(
        &mut self,
        function: &'a ast::Function,
        fill: impl FnOnce(&mut Self) -> Result<Slot>,
    ) -> Result<Function> {
        let signature = &function.signature;
        let inputs = self.inputs(signature)?;
        let body = self.block(inputs.clone(), signature.span, |c| {
            c.enter_function(function, &inputs, &[])?;
            fill(c)
        })?;
        self.solve_deferred()?;

        let mut done = std::mem::take(&mut self.body);
        let mut export = |slot: Slot| {
            let (ty, span) = done.slots[slot as usize];
            self.types
                .export(ty)
                .map_err(|_| too_large(self.files, span))
        };
        // A type may have grown since its value was made.
        (0..done.slots.len() as Slot).try_for_each(|slot| export(slot).map(drop))?;
        for &(slot, number) in &done.numbers {
            let span = done.slots[slot as usize].1;
            done.constants
                .push((slot, literal(self.files, span, number, &export(slot)?)?));
        }
        let inferred = done.to_infer.iter().map(|&slot| Ok((slot, export(slot)?)));
        Ok(Function {
            signature: signature.clone(),
            body,
            constraints: Vec::new(),
            inferred: inferred.collect::<Result<_>>()?,
            slot_count: done.slots.len(),
            constants: done.constants,
            inlined_size: done.inlined_size,
            call_depth: done.call_depth,
            asserts: done.asserts,
        })
    }

    fn ty(&self, slot: Slot) -> TypeId {
        self.body.slots[slot as usize].0
    }

    fn slot(&mut self, ty: TypeId, span: Span) -> Result<Slot> {
        self.grow(1, span)?;
        self.types
            .measure(ty)
            .map_err(|_| too_large(self.files, span))?;
        self.body.slots.push((ty, span));
        Ok(self.body.slots.len() as Slot - 1)
    }

    fn grow(&mut self, size: usize, span: Span) -> Result<()> {
        self.body.inlined_size += size;
        if self.body.inlined_size <= limits::OPERATIONS {
            return Ok(());
        }
        let problem =
            "the function is too large: it has too many operations once its calls are inlined";
        Err(self.files.past_limit(span, problem, limits::OPERATIONS))
    }

    fn step(
        &mut self,
        action: Action,
        args: &[Slot],
        blocks: Vec<Block>,
        ty: TypeId,
        span: Span,
    ) -> Result<Slot> {
        let result = self.slot(ty, span)?;
        if matches!(
            action,
            Action::Array
                | Action::Library(_)
                | Action::Raise(..)
                | Action::Placeholder
                | Action::Builtin(Builtin::Variant(_))
        ) {
            self.body.to_infer.push(result);
        }
        let step = Step {
            result,
            action,
            args: args.into(),
            blocks: blocks.into(),
            span,
        };
        self.body
            .open
            .last_mut()
            .expect("a block is open")
            .push(step);
        Ok(result)
    }

    fn block(
        &mut self,
        params: Vec<Slot>,
        span: Span,
        fill: impl FnOnce(&mut Self) -> Result<Slot>,
    ) -> Result<Block> {
        if self.body.open.len() > limits::REGION_DEPTH {
            let problem = "loops, branches and derivatives are nested too deeply";
            return Err(self.files.past_limit(span, problem, limits::REGION_DEPTH));
        }
        self.body.open.push(Vec::new());
        let result = fill(self)?;
        let steps = self.body.open.pop().expect("it was just opened");
        Ok(Block {
            params,
            steps,
            result,
        })
    }

    /// What has been done since `Body::effects` was `before`.
    fn effects_since(&self, before: usize) -> Effects {
        if self.body.effects == before {
            Effects::None
        } else {
            Effects::Some
        }
    }
}

fn literal(files: &Files, span: Span, number: Magnitude, ty: &Ty) -> Result<Literal> {
    let is_wide = matches!(*ty, Ty::Scalar(Scalar::F64 | Scalar::I64));
    let literal = match number {
        Magnitude::Integer { digits, negative } => {
            let value = i128::from(digits) * if negative { -1 } else { 1 };
            match is_wide {
                true => i64::try_from(value).ok().map(Literal::from),
                false => i32::try_from(value).ok().map(Literal::from),
            }
        }
        Magnitude::Float(wide, narrow) => {
            let literal = if is_wide {
                Literal::from(wide)
            } else {
                narrow.into()
            };
            let is_digits = files.text(span).starts_with(|c: char| c.is_ascii_digit());
            Some(literal).filter(|literal| !is_digits || literal.float().is_finite())
        }
    };
    literal.ok_or_else(|| {
        files.error(
            span,
            format!(
                "the literal {} is out of range for `{ty}`",
                files.text(span)
            ),
        )
    })
}
