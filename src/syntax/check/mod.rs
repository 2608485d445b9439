//! Infers the types in each function by unification, and flattens it into steps.
//!
//! A closure is checked anew at each call, where its body's steps are written out. So it may take
//! any types, other closures among them, and no closure is left in the result.

mod call;
mod expression;
mod library;
mod mismatch;
mod pattern;
mod rule;
mod signatures;
mod unify;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::mismatch::{STACK_CURE, Site, too_large};
use self::rule::{Deferred, Rule};
use self::unify::{TypeId, Types};
use super::ast::{self, Closure, Expr, Local, Magnitude, Signature, Tree};
use super::builtin::Builtin;
use super::steps::{Action, Block, Function, Slot, Step};
use super::{File, Span};
use crate::builder::Ty;
use crate::builder::library::Operation;
use crate::error::Result;
use crate::ir::{Literal, Scalar};
use crate::limits;

pub fn check(file: &File, tree: &Tree) -> Result<Vec<Function>> {
    let mut checker = Checker {
        file,
        tree,
        checked: Vec::new(),
        positions: FxHashMap::default(),
        types: Types::new(),
        // A chain of operators is an expression beside those that the parser counts.
        visits_left: 8 * tree.expression_count + limits::CLOSURE_EXPANSION,
        depth: 0,
        body: Body::default(),
    };
    for function in &tree.functions {
        let (name, span) = (function.signature.name.as_str(), function.signature.span);
        if checker.positions.contains_key(name) {
            return Err(file.error(
                span,
                format!("duplicate function: `{name}` is defined twice"),
            ));
        }
        let checked = checker.function(function)?;
        checker.positions.insert(name, checker.checked.len());
        checker.checked.push(checked);
    }
    Ok(checker.checked)
}

struct Checker<'a> {
    file: &'a File,
    tree: &'a Tree,
    checked: Vec<Function>,
    positions: FxHashMap<&'a str, usize>,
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
    /// The locals of the function, and of each call of a closure that is under way.
    frames: Vec<Frame<'a>>,
    deferred: Vec<Deferred<'a>>,
    numbers: Vec<(Slot, Magnitude)>,
    constants: Vec<(Slot, Literal)>,
    /// The results of the steps that are told their types.
    to_infer: Vec<Slot>,
    inlined_size: usize,
    call_depth: usize,
}

struct Frame<'a> {
    level: u32,
    /// The frame in which the closure was written.
    parent: usize,
    locals: FxHashMap<u32, Item<'a>>,
}

/// What an expression can stand for.
#[derive(Clone, Copy)]
enum Item<'a> {
    Value(Slot),
    Callable(Callable<'a>),
    Text(&'a str),
}

#[derive(Clone, Copy)]
enum Callable<'a> {
    /// With the frame in which it was written.
    Closure(&'a Closure, usize),
    Function(usize),
    Builtin(&'a str, Builtin, usize),
    Library(&'static Operation),
}

impl<'a> Checker<'a> {
    fn function(&mut self, function: &'a ast::Function) -> Result<Function> {
        let signature = &function.signature;
        let mut constraints = Vec::new();
        for (constraint, (name, declared)) in function.constraints.iter().zip(&signature.params) {
            let bound = |bound: &'a Expr| {
                self.code(signature, bound, |c, found| {
                    let (site, ty) = (
                        Site::phrase("a bound", bound.span),
                        c.types.import(&declared.ty),
                    );
                    let what = format!("the bound of `{name}`");
                    let named = Site::phrase(&what, bound.span);
                    let scalars = [ty, found].map(|ty| c.apply(site, Rule::Scalar, ty));
                    let [expected, scalar] = scalars;
                    c.expect(named, expected?, scalar?)?;
                    let shaped = c.apply(site, Rule::Broadcast(ty), found)?;
                    c.expect(named, ty, shaped)
                })
            };
            constraints.push(constraint.as_ref().map(|c| c.try_map(bound)).transpose()?);
        }
        let code = self.code(signature, &function.body, |c, found| {
            let expected = c.types.import(&signature.result.ty);
            let what = format!("the result of `{}`", signature.name);
            c.expect(
                Site::phrase(&what, function.body.value_span()),
                expected,
                found,
            )
        })?;
        Ok(Function {
            constraints,
            ..code
        })
    }

    /// An expression as a function of these parameters. `require` is given the type of its value.
    fn code(
        &mut self,
        signature: &Arc<Signature>,
        expr: &'a Expr,
        require: impl FnOnce(&mut Self, TypeId) -> Result<()>,
    ) -> Result<Function> {
        let mut params = Vec::new();
        for (_, declared) in &signature.params {
            let ty = self.types.import(&declared.ty);
            params.push(self.slot(ty, declared.span)?);
        }
        for _ in &signature.size_names {
            params.push(self.slot(TypeId::scalar(Scalar::I64), signature.span)?);
        }
        let locals = params
            .iter()
            .map(|&slot| (slot, Item::Value(slot)))
            .collect();
        self.body.frames.push(Frame {
            level: 0,
            parent: 0,
            locals,
        });
        let body = self.block(params, signature.span, |c| c.value(expr))?;
        require(self, self.ty(body.result))?;
        self.solve_deferred()?;

        let mut done = std::mem::take(&mut self.body);
        let mut export = |slot: Slot| {
            let (ty, span) = done.slots[slot as usize];
            self.types
                .export(ty)
                .map_err(|_| too_large(self.file, span))
        };
        // A type may have grown since its value was made.
        (0..done.slots.len() as Slot).try_for_each(|slot| export(slot).map(drop))?;
        for &(slot, number) in &done.numbers {
            let span = done.slots[slot as usize].1;
            done.constants
                .push((slot, literal(self.file, span, number, &export(slot)?)?));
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
        })
    }

    fn ty(&self, slot: Slot) -> TypeId {
        self.body.slots[slot as usize].0
    }

    fn slot(&mut self, ty: TypeId, span: Span) -> Result<Slot> {
        self.grow(1, span)?;
        self.types
            .measure(ty)
            .map_err(|_| too_large(self.file, span))?;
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
        Err(self.file.past_limit(span, problem, limits::OPERATIONS))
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
                | Action::Raise(_)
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
            return Err(self.file.past_limit(span, problem, limits::REGION_DEPTH));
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

    fn local(&self, local: Local) -> Item<'a> {
        let mut frame = self.body.frames.last().expect("the function has a frame");
        while frame.level > local.level {
            frame = &self.body.frames[frame.parent];
        }
        frame.locals[&local.index]
    }
}

fn literal(file: &File, span: Span, number: Magnitude, ty: &Ty) -> Result<Literal> {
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
            let is_digits = file.text(span).starts_with(|c: char| c.is_ascii_digit());
            Some(literal).filter(|literal| !is_digits || literal.float().is_finite())
        }
    };
    literal.ok_or_else(|| {
        file.error(
            span,
            format!("the literal {} is out of range for `{ty}`", file.text(span)),
        )
    })
}
