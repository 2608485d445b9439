//! Users' own operations: a Rust function, with rules that are traced when they are needed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use cotangent_runtime::kernel::{Host, Operand, Outcome, Refusal, panic_text};

use super::external::{Code, Rules, Site, vars};
use crate::builder::library::formula::Num;
use crate::builder::{Builder, Built, Term, Ty};
use crate::error::Result;
use crate::ir::{Literal, Mode, Scalar};

type Function = dyn Fn(&[Operand], &mut [Operand]) -> Result<(), String> + Send + Sync;

/// Traces a function of the triple of the argument, the result and a seed.
pub type Rule = Arc<dyn Fn() -> Result<Built> + Send + Sync>;

#[derive(Clone)]
pub struct Foreign {
    pub name: Arc<str>,
    /// It gets an operand for each leaf.
    pub function: Arc<Function>,
    pub forward: Option<Rule>,
    pub reverse: Option<Rule>,
}

impl Builder {
    /// The leaves of both terms are flat, and of `f64` or `i64`. The result has the shapes of `like`.
    pub fn foreign(&self, foreign: &Foreign, x: &Term, like: &Term) -> Result<Term> {
        let rules = Typed {
            foreign: foreign.clone(),
            types: [x.ty.clone(), like.ty.clone()],
            traced: Default::default(),
        };
        let mut call = self.external(rules, &[], &self.nums(&x.leaves));
        for leaf in self.nums(&like.leaves) {
            call = match self.holds_floats(leaf.var) {
                true => call.floats(&leaf.shape()),
                false => call.ints(&leaf.shape()),
            };
        }
        self.term(like.ty.clone(), vars(&call.results()))
    }
}

struct Typed {
    foreign: Foreign,
    /// Of the argument and the result.
    types: [Ty; 2],
    /// The forward rule and the reverse one.
    traced: OnceLock<Result<[Option<Built>; 2], String>>,
}

impl Typed {
    fn rules(&self, b: &Builder) -> Result<&[Option<Built>; 2]> {
        let Foreign {
            name,
            forward,
            reverse,
            ..
        } = &self.foreign;
        let trace = |rule: &Rule| match catch_unwind(AssertUnwindSafe(|| rule())) {
            Ok(built) => built.map_err(|error| format!("in a rule of `{name}`: {error}")),
            Err(panic) => Err(format!(
                "a rule of `{name}` panicked: {}",
                panic_text(panic)
            )),
        };
        let traced = self.traced.get_or_init(|| match [forward, reverse].map(|r| r.as_ref().map(trace)) {
            [None, None] => Err(format!(
                "`{name}` has no derivative rule: give it one with `with_jvp` or `with_vjp`, or \
                 apply `stop_gradient` to its argument"
            )),
            [forward, reverse] => Ok([forward.transpose()?, reverse.transpose()?]),
        });
        traced.as_ref().map_err(|message| b.error(message))
    }
}

impl Rules for Typed {
    fn name(&self) -> &str {
        &self.foreign.name
    }

    fn run(&self, args: &[Operand], results: &mut [Operand], _: &mut Host) -> Outcome {
        (self.foreign.function)(args, results).map_err(Refusal::Failed)
    }

    fn surrogate<'b>(&self, site: &Site<'b>, _: &[Num<'b>]) -> Code<'b> {
        self.rules(site.b).map(|_| None)
    }

    fn direct_rule<'b>(
        &self,
        site: &Site<'b>,
        results: &[Num<'b>],
        mode: Mode,
        seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        let b = site.b;
        let term = |side: usize, leaves: &[Num]| b.term(self.types[side].clone(), vars(leaves));
        let ends = [term(0, &site.args)?, term(1, results)?];
        let is_float: Vec<bool> = results.iter().map(|y| b.holds_floats(y.var)).collect();
        // For the argument and the result, the leaves that have seeds or want derived values.
        let takes_part = [site.active, &is_float];
        let zeros = |side: usize| -> Vec<Num> {
            let leaves = b.nums(&ends[side].leaves).into_iter();
            let scalar = |x: Num| {
                if b.holds_floats(x.var) {
                    Scalar::F64
                } else {
                    Scalar::I64
                }
            };
            leaves
                .map(|x| x.mapped(|_, _| b.num(Literal::zero(scalar(x)))))
                .collect()
        };
        let (from, to) = if mode == Mode::Forward {
            (0, 1)
        } else {
            (1, 0)
        };
        let mut seed = zeros(from);
        let seeded = seed.iter_mut().zip(takes_part[from]).filter(|pair| *pair.1);
        seeded
            .zip(seeds)
            .for_each(|((leaf, _), &given)| *leaf = given);
        let seed = term(from, &seed)?;

        let rules = self.rules(b)?;
        let apply = |from: usize, rule: &Built, seed: Term| {
            let derived = b.call(rule, &[b.tuple(&[ends[0].clone(), ends[1].clone(), seed])])?;
            let what = format!(
                "a rule of `{}` and what it is the derivative of",
                self.name()
            );
            b.require_same_shape(&what, &derived, &ends[1 - from])?;
            Ok(derived)
        };
        let derived = match (&rules[from], &rules[to]) {
            (Some(rule), _) => apply(from, rule, seed)?,
            // The other rule is linear, so its own reverse derivative is its transpose.
            (None, Some(rule)) => {
                b.vjp(&term(to, &zeros(to))?, &seed, |s| apply(to, rule, s))?
                    .1
            }
            (None, None) => unreachable!("an operation without rules has been refused"),
        };
        let wanted = derived
            .leaves
            .iter()
            .zip(takes_part[to])
            .filter(|pair| *pair.1);
        Ok(wanted.map(|(&leaf, _)| b.num(leaf)).collect())
    }
}
