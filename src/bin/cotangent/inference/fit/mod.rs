//! `cotangent fit`: the best values of the parameters, and their standard errors.

mod curvature;
mod least_squares;
mod minimise;
mod uncertainty;

use std::time::Duration;

use cotangent::model::{Objective, Type};
use indicatif::{ProgressBar, ProgressStyle};
use nalgebra::DVector;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use self::curvature::Curvature;
use self::uncertainty::Uncertainty;
use super::elements::numbers;
use super::plot::{self, Marks, Panel};
use super::report::{Report, significant};
use super::{Estimation, Interrupt, Interrupted, warn};
use crate::Result;
use crate::arguments::Fit;

/// The length of the first step, for each run. A doubtful result is followed by another run, which
/// also takes a new start for the parameters that the data give none.
const FIRST_STEPS: [f64; 4] = [1.0, 0.01, 100.0, 1.0];

/// The most vectors of the data that residuals are plotted against.
const PLOTTED_DATA: usize = 6;

/// What a solver works with.
struct Run<'a> {
    objective: &'a Objective,
    interrupt: &'a Interrupt,
    progress: &'a ProgressBar,
    first_step: f64,
}

/// The best point that a solver found.
struct Solution {
    position: DVector<f64>,
    /// What was minimised.
    cost: f64,
    /// Each cost that was the lowest so far.
    history: Vec<f64>,
    /// Why this is no optimum, if it is not.
    failure: Option<&'static str>,
    /// The curvature, or why there is none.
    curvature: std::result::Result<Curvature, String>,
    /// What the curvature's covariance is multiplied by.
    variance: f64,
}

const INTERRUPTED: &str = "interrupted";
const TOO_LONG: &str = "the limit on evaluations was reached: the function may have no optimum, or need a better start";
const STALLED: &str = "no step improves the value, though its gradient is not zero: the function may have a kink, or be undefined nearby, or have no optimum; state the parameters' bounds, try another start, or for a log likelihood use `--maximize`";

impl Run<'_> {
    fn note(&self, history: &mut Vec<f64>, cost: f64) {
        history.push(cost);
        self.progress.inc(1);
    }
}

/// Whether no entry of the gradient could change the cost by more than a small part of `size`.
fn is_level(gradient: &DVector<f64>, position: &DVector<f64>, size: f64) -> bool {
    let mut entries = gradient.iter().zip(position);
    entries.all(|(slope, x)| slope.abs() * x.abs().max(1.0) <= 1e-5 * size)
}

pub fn fit(arguments: &Fit) -> Result<()> {
    let estimation = Estimation::load(&arguments.subject, arguments.backend)?;
    let has_residuals = matches!(estimation.function.result(), Type::Array(..));
    if has_residuals && arguments.maximize {
        return Err(
            "`--maximize` needs a result of one float, but this one is an array, of residuals"
                .into(),
        );
    }
    arguments.plot.as_deref().map(plot::probe).transpose()?;
    let sign = if arguments.maximize { -1.0 } else { 1.0 };
    let interrupt = Interrupt::catch()?;
    let style = ProgressStyle::with_template("{spinner} fitting: {pos} steps in {elapsed}")?;
    let progress = ProgressBar::no_length().with_style(style);
    if !progress.is_hidden() {
        progress.enable_steady_tick(Duration::from_millis(100));
    }
    let found = search(&estimation, arguments.seed, &mut |first_step, start| {
        let run = Run {
            objective: &estimation.objective,
            interrupt: &interrupt,
            progress: &progress,
            first_step,
        };
        match has_residuals {
            true => least_squares::solve(&run, start),
            false => minimise::solve(&run, start, sign),
        }
    });
    progress.finish_and_clear();
    let (solution, uncertainty) = found?;

    let parameters = estimation
        .objective
        .parameters(solution.position.as_slice())?;
    let estimates: Vec<f64> = parameters.iter().flat_map(numbers).collect();
    let value = sign * solution.cost;
    let mut facts = vec![
        (
            "value",
            serde_json::Number::from_f64(value).map_or("Infinity".into(), Into::into),
        ),
        ("converged", solution.failure.is_none().into()),
    ];
    facts.extend(solution.failure.map(|reason| ("reason", reason.into())));
    Report {
        facts,
        elements: &estimation.elements,
        columns: &[
            ("estimate", &estimates, |x| significant(x, 6)),
            ("standard_error", &uncertainty.errors, |x| significant(x, 3)),
        ],
    }
    .print()?;
    if solution.failure.is_none() {
        uncertainty.warnings.iter().for_each(warn);
    }
    if let Some(path) = &arguments.plot {
        let panels = match has_residuals {
            true => residual_panels(&estimation, &solution)?,
            false => vec![history_panel(&solution, sign)],
        };
        plot::write(path, &panels)?;
    }
    match solution.failure {
        None => Ok(()),
        Some(INTERRUPTED) => Err(Interrupted("at the best point so far".into()).into()),
        Some(reason) => Err(format!("the fit did not converge: {reason}").into()),
    }
}

/// Runs the solver until a result leaves no doubt, and gives the best.
fn search(
    estimation: &Estimation,
    seed: u64,
    solve: &mut dyn FnMut(f64, DVector<f64>) -> Result<Solution>,
) -> Result<(Solution, Uncertainty)> {
    let (objective, mut random) = (&estimation.objective, ChaCha8Rng::seed_from_u64(seed));
    let mut best: Option<(Solution, Uncertainty)> = None;
    for first_step in FIRST_STEPS {
        let mut drawn = 0;
        let start = objective.start(|| {
            drawn += 1;
            // The very first start is small and positive: few models overflow or are symmetric there.
            match best.is_none() && drawn <= objective.dimension() {
                true => random.random_range(0.51..0.55),
                false => random.random(),
            }
        });
        let start = match start {
            Ok(start) => start,
            Err(_) if best.is_some() => continue,
            Err(error) => return Err(error.into()),
        };
        if best.is_none() && estimation.has_start && drawn > objective.dimension() {
            warn(
                "the value or its gradient is not finite at the given start, so the fit starts from a point nearby",
            );
        }
        let solution = solve(first_step, start.into())?;
        let uncertainty = Uncertainty::of(estimation, &solution)?;
        let is_interrupted = solution.failure == Some(INTERRUPTED);
        let is_better = best.as_ref().is_none_or(|(best, _)| {
            let margin = 1e-9 * best.cost.abs();
            match (solution.failure, best.failure) {
                (None, Some(_)) => solution.cost <= best.cost + margin,
                _ => solution.cost < best.cost - margin,
            }
        });
        if is_better {
            best = Some((solution, uncertainty));
        }
        let (best, uncertainty) = best.as_mut().expect("the first is the best so far");
        if is_interrupted {
            best.failure = Some(INTERRUPTED);
        }
        if is_interrupted || best.failure.is_none() && !uncertainty.is_doubtful {
            break;
        }
    }
    Ok(best.expect("the first run gave a solution"))
}

/// The residuals in order, their density, and the residuals against each vector of their length.
fn residual_panels(estimation: &Estimation, solution: &Solution) -> Result<Vec<Panel>> {
    let residuals = estimation.objective.value(solution.position.as_slice())?;
    let against = |name: &str, series| Panel {
        axes: [name.into(), "residual".into()],
        marks: Marks::Dots,
        series: vec![series],
    };
    let mut panels = vec![
        against("row", plot::numbered(&residuals)),
        Panel::densities("residual", std::slice::from_ref(&residuals)),
    ];
    let vectors = estimation.data.iter().filter_map(|(name, value)| {
        let is_alike = value.as_array()?.shape() == [residuals.len()];
        let across = is_alike.then(|| numbers(value))?;
        let points = across.iter().copied().zip(residuals.iter().copied());
        (across.len() == residuals.len()).then(|| against(name, points.collect()))
    });
    panels.extend(vectors.take(PLOTTED_DATA));
    Ok(panels)
}

/// A float has no residuals, so its plot shows how the solver came to it.
fn history_panel(solution: &Solution, sign: f64) -> Panel {
    let values: Vec<f64> = solution.history.iter().map(|cost| sign * cost).collect();
    Panel {
        axes: ["step".into(), "value".into()],
        marks: Marks::Lines,
        series: vec![plot::numbered(&values)],
    }
}
