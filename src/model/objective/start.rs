//! Finds a position from which a solver can start.

use super::binding::about;
use super::program::Quantity;
use super::{Objective, floats};
use crate::{Error, ErrorKind, Result, Workspace};

const ATTEMPTS: usize = 100;

/// Why a position is no start.
enum Flaw {
    Failure(Error),
    NotFinite(Vec<f64>),
    /// This entry of a density's gradient is zero, from which the sampler cannot guess a scale.
    Level(usize),
}

impl Objective {
    /// A position at which the value and its first derivatives are finite.
    ///
    /// A parameter starts from its value in the data, or else at random between -2 and 2 on the
    /// unconstrained scale. `uniform` gives the random numbers, between 0 and 1. Up to 100 positions
    /// are tried, further and further from that first choice.
    ///
    /// # Errors
    /// If none serves. The error names the line that failed, or made a NaN or an infinity, at the
    /// first.
    pub fn start(&self, mut uniform: impl FnMut() -> f64) -> Result<Vec<f64>> {
        let quantity = match self.0.binding.function.built.result.rank() {
            0 => Quantity::Gradient,
            _ => Quantity::Jacobian,
        };
        self.search(quantity, &mut uniform)
    }

    pub(super) fn search(
        &self,
        of: Quantity,
        uniform: &mut dyn FnMut() -> f64,
    ) -> Result<Vec<f64>> {
        let mut first = None;
        for attempt in 0..ATTEMPTS {
            let lateness = 2.0 * attempt as f64 / ATTEMPTS as f64;
            // The second half of the attempts are at scales from 0.01 to 100.
            let scale = match lateness < 1.0 {
                true => 1.0,
                false => 100f64.powf(2.0 * uniform() - 1.0),
            };
            let entry = |given: &Option<f64>| match (given, 4.0 * uniform() - 2.0) {
                (Some(given), step) => given + lateness.powi(3) * step * given.abs().max(1.0),
                (None, step) => scale * step,
            };
            let position: Vec<f64> = self.0.binding.start.iter().map(entry).collect();
            let flaw = match self.call(of, &position).map(|leaves| floats(&leaves)) {
                Err(error) if error.kind() == ErrorKind::Run => Flaw::Failure(error),
                Err(error) => return Err(error),
                Ok(all) if all.iter().any(|x| !x.is_finite()) => Flaw::NotFinite(position),
                Ok(all) => match all[all.len().min(1)..]
                    .iter()
                    .position(|&slope| slope == 0.0)
                {
                    Some(entry) if of == Quantity::Density => Flaw::Level(entry),
                    _ => return Ok(position),
                },
            };
            // A zero slope is the deeper trouble, since it shows where all else is well.
            if first.is_none() || matches!(flaw, Flaw::Level(_)) {
                first = Some(flaw);
            }
        }
        Err(self.explain(of, first.expect("there was an attempt"))?)
    }

    fn explain(&self, of: Quantity, flaw: Flaw) -> Result<Error> {
        let binding = &self.0.binding;
        let cause = match flaw {
            Flaw::Failure(error) => error,
            Flaw::NotFinite(position) => {
                let (executable, arguments) = (&self.compiled(of)?.0, self.arguments(&position)?);
                let found = executable.check_finite(&mut Workspace::new(), arguments);
                found.err().unwrap_or_else(|| {
                    let result = binding.function.built.locations[0].clone();
                    Error::new(ErrorKind::Run, "the result is not finite").at(result)
                })
            }
            Flaw::Level(entry) => {
                let pieces = binding.pieces.iter();
                let mut owners = pieces.flat_map(|&(owner, count)| (0..count).map(move |_| owner));
                let parameter = owners.nth(entry).expect("the pieces fill the position");
                let name = &binding.function.parameters()[parameter].name;
                let message = format!(
                    "the density is flat in `{name}`, or in an element of it: give it a prior, state its bounds, or give it with the data"
                );
                return Ok(about(&binding.function, parameter, message));
            }
        };
        let message = format!(
            "none of {ATTEMPTS} starting points has a finite value and gradient; at the first, {}",
            cause.message()
        );
        Ok(cause.reworded(message))
    }
}
