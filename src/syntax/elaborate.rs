//! Runs the steps of a checked function through the builder.

use std::cell::{Cell, RefCell};

use super::Module;
use super::Span;
use super::ast::{Declared, Variant};
use super::builtin::Builtin;
use super::steps::{Action, Block, Decision, Function, Slot, Step};
use crate::builder::library::Call;
use crate::builder::{Builder, Built, Term};
use crate::error::Result;
use crate::limits;

pub fn elaborate(module: &Module, function: &Function) -> Result<Built> {
    build(module, function, |shared, params| {
        shared.call(function, params, None)
    })
}

/// A constraint's bound. It checks no sizes, since some of its arguments are not yet known.
pub fn elaborate_bound(module: &Module, bound: &Function) -> Result<Built> {
    build(module, bound, |shared, params| {
        let activation = shared.activate(bound, params)?;
        let sizes = activation.sizes.iter().map(|(_, size)| size);
        let inputs: Vec<Term> = params.iter().chain(sizes).cloned().collect();
        activation.run(&bound.body, &inputs)
    })
}

fn build(
    module: &Module,
    function: &Function,
    run: impl FnOnce(&Shared, &[Term]) -> Result<Term>,
) -> Result<Built> {
    let signature = &function.signature;
    let builder = Builder::new(module.file.location(signature.result.span));
    let params = signature.params.iter();
    let params: Vec<Term> = params
        .map(|(_, declared)| builder.parameter(&declared.ty))
        .collect();
    let shared = Shared {
        module,
        builder,
        leaves_made: Cell::new(0),
    };
    let result = run(&shared, &params)?;
    Ok(shared.builder.finish(&params, &result))
}

struct Shared<'a> {
    module: &'a Module,
    builder: Builder,
    /// Counts the steps that make no operation too, such as those that only regroup tuples.
    leaves_made: Cell<usize>,
}

/// One call of a function.
struct Activation<'a> {
    shared: &'a Shared<'a>,
    function: &'a Function,
    sizes: Vec<(&'a str, Term)>,
    slots: RefCell<Vec<Option<Term>>>,
}

impl Shared<'_> {
    fn locate(&self, span: Span) {
        self.builder.locate(self.module.file.location(span));
    }

    fn activate<'a>(&'a self, function: &'a Function, args: &[Term]) -> Result<Activation<'a>> {
        let (builder, signature) = (&self.builder, &function.signature);
        let annotations = signature
            .params
            .iter()
            .map(|(_, declared)| declared.annotation());
        let annotated: Vec<_> = args.iter().zip(annotations).collect();
        let mut sizes = Vec::new();
        for (size, name) in signature.size_names.iter().enumerate() {
            let value = match signature.parameter_for_size(size) {
                Some(param) => args[param].clone(),
                None => builder.find_size(size, &annotated)?,
            };
            sizes.push((name.as_str(), value));
        }
        let activation = Activation {
            shared: self,
            function,
            sizes,
            slots: RefCell::new(vec![None; function.slot_count]),
        };
        for &(slot, literal) in &function.constants {
            activation.set(slot, builder.constant(literal));
        }
        Ok(activation)
    }

    /// Arguments of the wrong size are reported at the call, or for the outermost at the parameter.
    fn call(&self, function: &Function, args: &[Term], site: Option<Span>) -> Result<Term> {
        let (activation, signature) = (self.activate(function, args)?, &function.signature);
        let mut inputs = Vec::new();
        for (arg, (name, declared)) in args.iter().zip(&signature.params) {
            self.locate(site.unwrap_or(declared.span));
            let what = format!("the parameter `{name}` of `{}`", signature.name);
            inputs.push(activation.annotate(&what, arg, declared)?);
        }
        inputs.extend(activation.sizes.iter().map(|(_, size)| size.clone()));
        let result = activation.run(&function.body, &inputs)?;
        self.locate(signature.result.span);
        activation.annotate(
            &format!("the result of `{}`", signature.name),
            &result,
            &signature.result,
        )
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

    fn annotate(&self, what: &str, term: &Term, declared: &Declared) -> Result<Term> {
        self.shared
            .builder
            .check_sizes(what, term, declared.annotation(), &self.sizes)
    }

    fn run(&self, block: &Block, args: &[Term]) -> Result<Term> {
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
                return Err(self.shared.module.file.past_limit(
                    step.span,
                    problem,
                    limits::OPERATIONS,
                ));
            }
            self.set(step.result, result);
        }
        Ok(self.get(block.result))
    }

    fn step(&self, step: &Step) -> Result<Term> {
        let b = &self.shared.builder;
        let args: Vec<Term> = step.args.iter().map(|&slot| self.get(slot)).collect();
        let inferred = || &self.function.inferred[&step.result];
        let block = |k: usize| self.run(&step.blocks[k], &[]);
        match &step.action {
            Action::Builtin(builtin) => self.builtin(*builtin, &args, step),
            Action::Library(operation) => {
                let call = Call {
                    operands: &args,
                    result: inferred(),
                    closure: &|args| {
                        let result = self.run(&step.blocks[0], args);
                        self.shared.locate(step.span);
                        result
                    },
                };
                (operation.build)(b, &call)
            }
            Action::Compare(comparison) => b.compare(*comparison, &args[0], &args[1]),
            Action::Cast(to) => b.cast(&args[0], *to),
            Action::Tuple => Ok(b.tuple(&args)),
            Action::Array => b.array(inferred().element(), &args),
            Action::Child(position) => Ok(args[0].children().swap_remove(*position)),
            Action::Index => b.index(&args[0], &args[1..]),
            Action::Branch => b.branch(&args[0], || block(0), || block(1)),
            Action::Match(decision) => self.decide(decision, &args[0], &step.blocks),
            Action::Call(callee) => self.shared.call(
                &self.shared.module.functions[*callee],
                &args,
                Some(step.span),
            ),
            Action::Annotate(annotation) => self.annotate(&annotation.0, &args[0], &annotation.1),
            Action::Raise(text) => b.raise(text, inferred()),
        }
    }

    fn decide(&self, decision: &Decision, subject: &Term, arms: &[Block]) -> Result<Term> {
        match decision {
            Decision::Arm(arm) => self.run(&arms[*arm], &[]),
            Decision::Test(path, next) => {
                let variant = path
                    .iter()
                    .fold(subject.clone(), |term, &k| term.children().swap_remove(k));
                let side = |k: usize| self.decide(&next[k], subject, arms);
                self.shared
                    .builder
                    .branch(&variant.tag(), || side(0), || side(1))
            }
        }
    }

    fn builtin(&self, builtin: Builtin, args: &[Term], step: &Step) -> Result<Term> {
        let b = &self.shared.builder;
        let closure = |args: &[Term]| self.run(&step.blocks[0], args);
        let of_one = |x| closure(&[x]);
        let of_two = |x, y| closure(&[x, y]);
        let pair = |(first, second)| b.tuple(&[first, second]);
        let payloads = || self.function.inferred[&step.result].children();
        match builtin {
            Builtin::Unary(op) => b.unary(op, &args[0]),
            Builtin::Binary(op) => b.binary(op, &args[0], &args[1]),
            Builtin::Variant(Variant::Some) => Ok(b.some(&args[0])),
            Builtin::Variant(Variant::None) => Ok(b.none(&payloads()[0])),
            Builtin::Variant(Variant::Left) => Ok(b.left(&args[0], &payloads()[1])),
            Builtin::Variant(Variant::Right) => Ok(b.right(&payloads()[0], &args[0])),
            Builtin::Range => b.range(&args[0]),
            Builtin::Build => b.build(&b.spread(&args[0]), closure),
            Builtin::Map => b.map(&args[0], of_one),
            Builtin::Zip => b.zip(&args[0], &args[1]),
            Builtin::Replicate => b.replicate(&args[0], &args[1]),
            Builtin::Reshape => b.reshape(&args[0], &b.spread(&args[1])),
            Builtin::Transpose => b.transpose(&args[0]),
            Builtin::Concat => b.concat(&args[0], &args[1]),
            Builtin::Slice => b.slice(&args[0], &args[1], &args[2]),
            Builtin::Stack => b.stack(&args[0]),
            Builtin::Len => b.len(&args[0]),
            Builtin::Shape if args[0].ty.rank() == 1 => b.len(&args[0]),
            Builtin::Shape => Ok(b.tuple(&b.shape(&args[0])?)),
            Builtin::Update => b.update(&args[0], &b.spread(&args[1]), &args[2]),
            Builtin::ScatterAdd => b.scatter_add(&args[0], &args[1], &args[2]),
            Builtin::Sum => b.sum(&args[0]),
            Builtin::Product => b.product(&args[0]),
            Builtin::Extreme(which) => b.extreme(which, &args[0]),
            Builtin::ArgExtreme(which) => b.arg_extreme(which, &args[0]),
            Builtin::SumInner => b.sum_inner(&args[0]),
            Builtin::ExtremeInner(which) => b.extreme_inner(which, &args[0]),
            Builtin::FoldInner => b.fold_inner(&args[0], &args[1], of_two),
            Builtin::Fold => b.fold(&args[0], &args[1], of_two),
            Builtin::Scan => b.scan(&args[0], &args[1], of_two),
            Builtin::Iterate => b.iterate(&args[0], &args[1], of_two),
            Builtin::WhileLoop => b.while_loop(&args[0], of_one, |state| {
                self.run(&step.blocks[1], &[state])
            }),
            Builtin::Dot => b.dot(&args[0], &args[1]),
            Builtin::Matvec => b.matvec(&args[0], &args[1]),
            Builtin::Matmul => b.matmul(&args[0], &args[1]),
            Builtin::Norm => b.norm(&args[0]),
            Builtin::Logsumexp => b.logsumexp(&args[0]),
            Builtin::Cholesky => b.cholesky(&args[0]),
            Builtin::SolveLower => b.solve_lower(&args[0], &args[1]),
            Builtin::Grad => Ok(b.value_and_grad(&args[0], of_one)?.1),
            Builtin::Jvp => b.jvp(&args[0], &args[1], of_one).map(pair),
            Builtin::Vjp => b.vjp(&args[0], &args[1], of_one).map(pair),
            Builtin::Jacobian => Ok(b.jacobian(&args[0], of_one)?.1),
            Builtin::StopGradient => b.stop_gradient(&args[0]),
            Builtin::Recompute => b.recompute(|| closure(&[])),
            Builtin::CustomVjp => b.custom_vjp(&args[0], of_one, |tape, dy| {
                self.run(&step.blocks[1], &[tape, dy])
            }),
            Builtin::Error => unreachable!("the checker makes it `Action::Raise`"),
        }
    }
}
