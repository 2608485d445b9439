//! Runs loops, and gathers what their iterations yield.

use std::sync::atomic::Ordering;

use smallvec::SmallVec;

use super::array::{Buffer, Number, Shape, Value, element_count};
use super::liveness::Step;
use super::machine::Machine;
use super::provenance::Mark;
use super::{Fallible, stop};
use crate::ir::{Binary, Failure, Iterations, Literal, Loop, Output, Scalar, Var};

/// One of a loop's results, as far as it is known.
enum Partial<M> {
    /// The state for `param`, which moves there for the length of each iteration.
    Carried {
        param: Var,
        state: Value<M>,
    },
    Reduced(Binary, Number<M>),
    Searched {
        largest: bool,
        best: Option<Literal>,
        iteration: i64,
    },
    /// Rows of this shape, or with no axes elements.
    Gathered(Buffer<M>, Shape),
}

impl<M: Mark> Machine<'_, M> {
    pub fn repeat(&mut self, looped: &Loop, step: &Step) -> Fallible<()> {
        let count = looped.count().map_or(0, |count| self.int(count).max(0));
        let mut partials = SmallVec::<[Partial<M>; 2]>::new();
        for (output, &result) in looped.outputs.iter().zip(&step.stmt.results) {
            partials.push(self.start(output, result, count as usize)?);
        }
        self.empty(&step.consumed);
        let (body, mut iteration) = (&step.plans[0], 0);
        loop {
            for partial in &mut partials {
                if let Partial::Carried { param, state } = partial {
                    self.set(*param, std::mem::take(state));
                }
            }
            match looped.iterations {
                Iterations::Count(_) if iteration == count => break,
                Iterations::While(test) if self.int(test) == 0 => break,
                _ if self.interrupted.load(Ordering::Relaxed) => {
                    return Err(stop(Failure::Interrupted, 0, 0));
                }
                #[cfg(test)]
                _ if self.memory.steps() > self.most_steps => {
                    return Err(stop(Failure::Interrupted, 0, 0));
                }
                _ => {}
            }
            self.set(looped.index(), Value::Number(Number::new(iteration)));
            self.run(body)?;
            for (partial, &yielded) in partials.iter_mut().zip(&looped.body.results) {
                self.absorb(partial, yielded, iteration)?;
            }
            self.empty(&body.yielded);
            iteration += 1;
        }
        for (partial, &result) in partials.into_iter().zip(&step.stmt.results) {
            let value = self.finish(partial, iteration as usize);
            self.set(result, value);
        }
        Ok(())
    }

    /// Reserves the whole of an array that has `count` rows.
    fn start(&self, output: &Output, result: Var, count: usize) -> Fallible<Partial<M>> {
        let gathered = |row: Shape| {
            let room = count.saturating_mul(element_count(&row));
            let buffer = Buffer::new(&self.memory, self.vars.ty(result).element(), room)?;
            Ok(Partial::Gathered(buffer, row))
        };
        Ok(match *output {
            Output::Carry { param, init, .. } => Partial::Carried {
                param,
                state: self.read(init),
            },
            Output::Sum(init) => Partial::Reduced(Binary::Add, self.number(init)),
            Output::Max => Partial::Reduced(Binary::Max, Number::new(f64::NEG_INFINITY)),
            Output::ArgMax | Output::ArgMin => Partial::Searched {
                largest: *output == Output::ArgMax,
                best: None,
                iteration: 0,
            },
            Output::Collect => return gathered(Shape::new()),
            Output::Stack(ref sizes) => return gathered(self.shape(sizes)),
        })
    }

    fn absorb(&self, partial: &mut Partial<M>, yielded: Var, now: i64) -> Fallible<()> {
        match partial {
            Partial::Carried { state, .. } => *state = self.read(yielded),
            Partial::Reduced(op, total) => {
                let next = self.number(yielded);
                // A maximum starts from an infinity that no statement made.
                let replaces = now == 0 && *op == Binary::Max;
                *total = if replaces {
                    next
                } else {
                    self.combine(*op, *total, next)?
                };
            }
            Partial::Searched {
                largest,
                best,
                iteration,
            } => {
                let next = self.number(yielded).value;
                if best.is_none_or(|best| beats(next, best, *largest)) {
                    (*best, *iteration) = (Some(next), now);
                }
            }
            Partial::Gathered(buffer, row) if row.is_empty() => {
                buffer.push(&self.read(yielded), 1)?;
            }
            Partial::Gathered(buffer, row) => {
                let array = self.peek(yielded).array();
                array.window.require_shape(row)?;
                buffer.extend(array)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self, partial: Partial<M>, iterations: usize) -> Value<M> {
        match partial {
            Partial::Carried { param, .. } => {
                let last = self.read(param);
                self.empty(&[param]);
                last
            }
            Partial::Reduced(_, total) => Value::Number(self.stamp(total)),
            Partial::Searched { iteration, .. } => Value::Number(Number::new(iteration)),
            Partial::Gathered(buffer, mut shape) => {
                shape.insert(0, iterations);
                Value::Array(buffer.finish(shape))
            }
        }
    }
}

/// Whether `next` displaces the `best` of a search. NaN beats every number.
fn beats(next: Literal, best: Literal, largest: bool) -> bool {
    let order = match next.scalar {
        Scalar::F64 => next.float().partial_cmp(&best.float()),
        _ => Some(next.int().cmp(&best.int())),
    };
    match order {
        Some(order) if largest => order.is_gt(),
        Some(order) => order.is_lt(),
        None => !best.float().is_nan(),
    }
}
