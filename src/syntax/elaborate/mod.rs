//! Runs the steps of a checked function through the builder.
//!
//! A branch or loop whose results are unused is dropped, with the failures inside it. So an `error`
//! that is a statement also adds to a hidden count, which is checked at the end of the function, or
//! of the closure of an operation.

mod builtin;
mod statement;

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::ast::{Declared, Signature};
use super::steps::{Action, Block, Decision, Effects, Function, Slot, Step};
use super::{Checked, Span};
use crate::builder::library::Call;
use crate::builder::statements::{Flow, Label, Statements, Stop, Variable};
use crate::builder::{BinaryOp, Builder, Built, Term};
use crate::error::Result;
use crate::limits;

pub fn elaborate(module: &Checked, function: &Function) -> Result<Built> {
    build(module, function, |shared, params| {
        shared.call(function, params, None)
    })
}

/// A constraint's bound. It checks no sizes, since some of its arguments are not yet known.
pub fn elaborate_bound(module: &Checked, bound: &Function) -> Result<Built> {
    build(module, bound, |shared, params| {
        let sizes = shared
            .sizes(&bound.signature, params)?
            .into_iter()
            .map(|(_, size)| size);
        let inputs: Vec<Term> = params.iter().cloned().chain(sizes).collect();
        shared.activate(bound).run(&bound.body, &inputs)
    })
}

fn build(
    module: &Checked,
    function: &Function,
    run: impl FnOnce(&Shared, &[Term]) -> Flow<Term>,
) -> Result<Built> {
    let signature = &function.signature;
    let builder = Builder::new(module.files.location(signature.result.span));
    let params = signature.params.iter();
    let params: Vec<Term> = params
        .map(|(_, declared)| builder.parameter(&declared.ty))
        .collect();
    let shared = Shared {
        module,
        statements: Statements::new(&builder),
        builder,
        failures: Cell::new(None),
        leaves_made: Cell::new(0),
    };
    let result = shared.enclosed(|| run(&shared, &params))?;
    Ok(shared.builder.finish(&params, &result))
}

struct Shared<'a> {
    module: &'a Checked,
    builder: Builder,
    statements: Statements,
    /// The hidden count.
    failures: Cell<Option<Variable>>,
    /// Counts the steps that make no operation too, such as those that only regroup tuples.
    leaves_made: Cell<usize>,
}

/// One call of a function.
struct Activation<'a> {
    shared: &'a Shared<'a>,
    function: &'a Function,
    slots: RefCell<Vec<Option<Term>>>,
    variables: RefCell<FxHashMap<Slot, Variable>>,
    labels: RefCell<FxHashMap<Slot, Label>>,
}

/// The value of steps that have no effects.
fn value(flow: Flow<Term>) -> Result<Term> {
    flow.map_err(|stop| match stop {
        Stop::Error(error) => error,
        Stop::Left => unreachable!("a jump is an effect"),
    })
}

impl Shared<'_> {
    fn locate(&self, span: Span) {
        self.builder.locate(self.module.files.location(span));
    }

    /// Runs steps that neither jump out nor assign to a variable from outside.
    fn enclosed(&self, run: impl FnOnce() -> Flow<Term>) -> Result<Term> {
        let (b, s) = (&self.builder, &self.statements);
        s.function(|_| {
            let zero = b.constant(0_i64);
            let failures = s.declare(Some(zero.clone()));
            let outer = self.failures.replace(Some(failures));
            let result = run()?;
            self.failures.set(outer);
            let count = s.get(failures)?;
            if count.leaves != zero.leaves {
                b.require_equal("the count of errors", &count, &zero)?;
            }
            Ok(result)
        })
    }

    fn count_failure(&self) -> Result<()> {
        let (b, s) = (&self.builder, &self.statements);
        let failures = self.failures.get().expect("steps are enclosed");
        s.set(
            failures,
            b.binary(BinaryOp::Add, &s.get(failures)?, &b.constant(1_i64))?,
        )
    }

    fn activate<'a>(&'a self, function: &'a Function) -> Activation<'a> {
        let activation = Activation {
            shared: self,
            function,
            slots: RefCell::new(vec![None; function.slot_count]),
            variables: RefCell::default(),
            labels: RefCell::default(),
        };
        for &(slot, literal) in &function.constants {
            activation.set(slot, self.builder.constant(literal));
        }
        activation
    }

    fn sizes<'s>(&self, signature: &'s Signature, args: &[Term]) -> Result<Vec<(&'s str, Term)>> {
        let annotations = signature
            .params
            .iter()
            .map(|(_, declared)| declared.annotation());
        let annotated: Vec<_> = args.iter().zip(annotations).collect();
        let named = |(size, name): (usize, &'s String)| {
            let value = match signature.parameter_for_size(size) {
                Some(param) => args[param].clone(),
                None => self.builder.find_size(size, &annotated)?,
            };
            Ok((name.as_str(), value))
        };
        signature.size_names.iter().enumerate().map(named).collect()
    }

    fn call(&self, function: &Function, args: &[Term], site: Option<Span>) -> Flow<Term> {
        self.checking_sizes(&function.signature, args, site, |inputs| {
            self.activate(function).run(&function.body, inputs)
        })
    }

    /// Runs a function's body on its arguments and sizes. Arguments of the wrong size are reported
    /// at the call, or for the outermost at the parameter.
    fn checking_sizes(
        &self,
        signature: &Signature,
        args: &[Term],
        site: Option<Span>,
        body: impl FnOnce(&[Term]) -> Flow<Term>,
    ) -> Flow<Term> {
        let sizes = self.sizes(signature, args)?;
        let annotate = |what: String, term: &Term, declared: &Declared| {
            self.builder
                .check_sizes(&what, term, declared.annotation(), &sizes)
        };
        let mut inputs = Vec::new();
        for (arg, (name, declared)) in args.iter().zip(&signature.params) {
            self.locate(site.unwrap_or(declared.span));
            let what = format!("the parameter `{name}` of `{}`", signature.name);
            inputs.push(annotate(what, arg, declared)?);
        }
        inputs.extend(sizes.iter().map(|(_, size)| size.clone()));
        let result = body(&inputs)?;
        self.locate(signature.result.span);
        let what = format!("the result of `{}`", signature.name);
        Ok(annotate(what, &result, &signature.result)?)
    }

    fn branch(
        &self,
        effects: Effects,
        condition: &Term,
        side: impl Fn(usize) -> Flow<Term>,
    ) -> Flow<Term> {
        match effects {
            Effects::None => {
                Ok(self
                    .builder
                    .branch(condition, || value(side(0)), || value(side(1)))?)
            }
            Effects::Some => self.statements.branch(condition, || side(0), || side(1)),
        }
    }
}

impl Activation<'_> {
    fn get(&self, slot: Slot) -> Term {
        let term = self.slots.borrow()[slot as usize].clone();
        term.expect("a step reads only earlier values")
    }

    fn set(&self, slot: Slot, term: Term) {
        self.slots.borrow_mut()[slot as usize] = Some(term);
    }

    fn run(&self, block: &Block, args: &[Term]) -> Flow<Term> {
        for (&param, arg) in block.params.iter().zip(args) {
            self.set(param, arg.clone());
        }
        for step in &block.steps {
            self.shared.locate(step.span);
            let result = self.step(step)?;
            let made = &self.shared.leaves_made;
            made.set(made.get() + result.leaves.len());
            if made.get() > 4 * limits::OPERATIONS {
                let problem = "the function is too large: it has too many operations once its calls are inlined";
                let files = &self.shared.module.files;
                return Err(files
                    .past_limit(step.span, problem, limits::OPERATIONS)
                    .into());
            }
            self.set(step.result, result);
        }
        Ok(self.get(block.result))
    }

    /// Runs a closure that is given to an operation.
    fn closure(&self, step: &Step, position: usize, args: &[Term]) -> Result<Term> {
        self.shared
            .enclosed(|| self.run(&step.blocks[position], args))
    }

    fn step(&self, step: &Step) -> Flow<Term> {
        let (shared, b) = (self.shared, &self.shared.builder);
        let args: Vec<Term> = step.args.iter().map(|&slot| self.get(slot)).collect();
        let inferred = || &self.function.inferred[&step.result];
        Ok(match &step.action {
            Action::Builtin(builtin) => self.builtin(*builtin, &args, step)?,
            Action::Library(operation) => {
                let call = Call {
                    operands: &args,
                    result: inferred(),
                    closure: &|args| self.closure(step, 0, args),
                };
                (operation.build)(b, &call)?
            }
            Action::Compare(comparison) => b.compare(*comparison, &args[0], &args[1])?,
            Action::Cast(to) => b.cast(&args[0], *to)?,
            Action::Tuple => b.tuple(&args),
            Action::Array => b.array(inferred().element(), &args)?,
            Action::Child(position) => args[0].children().swap_remove(*position),
            Action::Index => b.index(&args[0], &args[1..])?,
            Action::Select(subscripts) => {
                let subscripts = subscripts.iter().map(|s| s.map(|&slot| self.get(slot)));
                b.select_part(&args[0], &subscripts.collect::<Vec<_>>())?
            }
            Action::Copy if args[0].ty.rank() == 0 => args[0].clone(),
            Action::Copy => b.map(&args[0], Ok)?,
            Action::Branch(effects) => {
                shared.branch(*effects, &args[0], |k| self.run(&step.blocks[k], &[]))?
            }
            Action::Match(effects, decision) => {
                self.decide(*effects, decision, &args[0], &step.blocks)?
            }
            Action::Call(item) => {
                shared.call(&shared.module.items[*item], &args, Some(step.span))?
            }
            Action::Inline(item) => {
                let signature = &shared.module.items[*item].signature;
                let body = |inputs: &[Term]| self.run(&step.blocks[0], inputs);
                shared.checking_sizes(signature, &args, Some(step.span), body)?
            }
            Action::Annotate(sizes) => {
                let names = sizes.names.iter().map(String::as_str);
                let named: Vec<_> = names.zip(args[1..].iter().cloned()).collect();
                b.check_sizes(&sizes.what, &args[0], sizes.declared.annotation(), &named)?
            }
            Action::Raise(effects, text) => {
                if *effects == Effects::Some {
                    shared.count_failure()?;
                }
                b.raise(text, inferred())?
            }
            Action::Placeholder => b.placeholder(inferred()),
            Action::Statement(statement) => self.statement(statement, &args, step)?,
        })
    }

    fn decide(
        &self,
        effects: Effects,
        decision: &Decision,
        subject: &Term,
        arms: &[Block],
    ) -> Flow<Term> {
        match decision {
            Decision::Arm(arm) => self.run(&arms[*arm], &[]),
            Decision::Test(path, next) => {
                let child = |term: Term, &k: &usize| term.children().swap_remove(k);
                let variant = path.iter().fold(subject.clone(), child);
                self.shared.branch(effects, &variant.tag(), |k| {
                    self.decide(effects, &next[k], subject, arms)
                })
            }
        }
    }
}
