//! `cotangent sample`: draws from a log density by NUTS, and their summary.

mod chains;
mod diagnostics;
mod stan_csv;

use cotangent::nuts::LogDensity;
use rayon::prelude::*;

use self::chains::{Draws, Plan};
use self::diagnostics::Summary;
use super::plot::{self, Marks, Panel};
use super::report::{Report, significant};
use super::{Estimation, Interrupt, Interrupted, warn};
use crate::Result;
use crate::arguments::{Metric, Sample};
use crate::output::listed;

/// The thresholds that Vehtari and others (2021) recommend.
const MAX_R_HAT: f64 = 1.01;
const MIN_ESS_PER_CHAIN: f64 = 100.0;

/// The most parameters for which the metric is low-rank by default. Its tuning takes cubic time.
const MAX_LOW_RANK: usize = 50;

/// The most elements that are plotted.
const PLOTTED: usize = 40;

/// The chains that have draws, as far as they all go.
struct Posterior<'a> {
    chains: Vec<&'a Draws>,
    length: usize,
}

impl Posterior<'_> {
    /// One element's draws in each chain.
    fn element(&self, place: usize) -> Vec<Vec<f64>> {
        let draws = |chain: &&Draws| (0..self.length).map(|k| chain.values(k)[place]).collect();
        self.chains.iter().map(draws).collect()
    }

    fn count(&self, test: impl Fn(&chains::Transition) -> bool) -> usize {
        let transitions = self
            .chains
            .iter()
            .flat_map(|chain| &chain.transitions[..self.length]);
        transitions.filter(|transition| test(transition)).count()
    }
}

pub fn sample(arguments: &Sample) -> Result<()> {
    let estimation = Estimation::load(&arguments.subject, arguments.backend)?;
    let density = LogDensity::model(&estimation.objective)?;
    if let Some(folder) = &arguments.output {
        stan_csv::prepare(folder, &estimation, arguments.chains.into())?;
    }
    arguments.plot.as_deref().map(plot::probe).transpose()?;
    let seed = arguments
        .seed
        .unwrap_or_else(|| rand::random::<u32>().into());
    let metric = arguments
        .metric
        .unwrap_or(match estimation.objective.dimension() {
            ..=MAX_LOW_RANK => Metric::LowRank,
            _ => Metric::Diagonal,
        });
    let plan = Plan { seed, metric };
    let interrupt = Interrupt::catch()?;
    let (chains, failure) = chains::run(density, arguments, plan, &interrupt)?;
    let failure = failure.map(Into::into);

    let begun: Vec<&Draws> = chains.iter().filter(|chain| chain.len() > 0).collect();
    let Some(length) = begun.iter().map(|chain| chain.len()).min() else {
        return Err(
            failure.unwrap_or_else(|| Interrupted("during warmup, with no draws".into()).into())
        );
    };
    let posterior = Posterior {
        chains: begun,
        length,
    };
    let (written, summaries) = rayon::join(
        || match &arguments.output {
            Some(folder) => stan_csv::write(folder, &estimation, &posterior, arguments, plan),
            None => Ok(()),
        },
        || {
            let places = (0..estimation.elements.labels.len()).into_par_iter();
            let scores = diagnostics::normal_scores(posterior.chains.len(), length);
            let summary = |place| Summary::of(&posterior.element(place), &scores);
            places.map(summary).collect::<Vec<_>>()
        },
    );
    let column = |pick: fn(&Summary) -> f64| summaries.iter().map(pick).collect::<Vec<_>>();
    let is_whole = posterior.chains.len() == chains.len() && length as u64 == arguments.draws;
    let mut facts = vec![("divergences", posterior.count(|t| t.is_divergent).into())];
    facts.extend(arguments.seed.is_none().then(|| ("seed", seed.into())));
    facts.extend((!is_whole).then(|| ("draws", (length * posterior.chains.len()).into())));
    Report {
        facts,
        elements: &estimation.elements,
        columns: &[
            ("mean", &column(|s| s.mean), |x| significant(x, 4)),
            ("sd", &column(|s| s.sd), |x| significant(x, 3)),
            ("r_hat", &column(|s| s.r_hat), |x| format!("{x:.3}")),
            ("ess", &column(|s| s.ess), |x| format!("{x:.0}")),
        ],
    }
    .print()?;
    advise(&estimation, &posterior, &summaries, arguments);
    if let Some(path) = &arguments.plot {
        plot::write(path, &panels(&estimation, &posterior))?;
    }
    written?;
    match failure {
        Some(failure) => Err(failure),
        None if is_whole => Ok(()),
        None => {
            let count = posterior.chains.len();
            Err(Interrupted(format!("after {length} draws in each of {count} chains")).into())
        }
    }
}

fn advise(
    estimation: &Estimation,
    posterior: &Posterior,
    summaries: &[Summary],
    arguments: &Sample,
) {
    let total = posterior.length * posterior.chains.len();
    let divergences = posterior.count(|transition| transition.is_divergent);
    if divergences > 0 {
        let higher = if arguments.target_accept < 0.95 {
            "0.95"
        } else {
            "0.999"
        };
        warn(format!(
            "{divergences} of {total} draws ended in a divergence, so the results may be biased: try `--target-accept {higher}`, state each parameter's bounds, or write a hierarchy in its non-centred form"
        ));
    }
    let cut_short = posterior.count(|transition| transition.is_cut_short);
    if cut_short * 100 > total {
        warn(format!(
            "{cut_short} of {total} draws reached the maximum tree depth, which is slow: centre and scale the predictors, check that each parameter has a prior, or try `--max-depth {}`",
            arguments.max_depth + 2
        ));
    }
    let elements = &estimation.elements;
    let unmixed = elements.such_that(|place| summaries[place].r_hat > MAX_R_HAT);
    if !unmixed.is_empty() {
        let worst = summaries
            .iter()
            .map(|summary| summary.r_hat)
            .fold(0.0, f64::max);
        warn(format!(
            "R-hat is up to {worst:.3} for {}, so the chains disagree: try more `--warmup` and `--draws`, or look for several modes with `--plot`",
            listed(&unmixed)
        ));
    }
    let enough = MIN_ESS_PER_CHAIN * posterior.chains.len() as f64;
    let scarce = elements.such_that(|place| summaries[place].ess < enough);
    if !scarce.is_empty() {
        warn(format!(
            "the effective sample size is under {enough} for {}, so the summary is imprecise: try more `--draws`",
            listed(&scarce)
        ));
    }
}

fn panels(estimation: &Estimation, posterior: &Posterior) -> Vec<Panel> {
    let labels = &estimation.elements.labels;
    // The first elements of each parameter come before the rest of any, so a long vector hides no scalar.
    let mut ranked: Vec<(usize, usize)> = Vec::new();
    for (place, label) in labels.iter().enumerate() {
        let follows = place > 0 && labels[place - 1].split('[').next() == label.split('[').next();
        ranked.push((if follows { ranked[place - 1].0 + 1 } else { 0 }, place));
    }
    ranked.sort_unstable();
    ranked.truncate(PLOTTED);
    ranked.sort_unstable_by_key(|&(_, place)| place);
    if labels.len() > PLOTTED {
        warn(format!(
            "the plot shows {PLOTTED} of the {} elements: `--output` writes them all",
            labels.len()
        ));
    }
    let pair = |(_, place): (usize, usize)| {
        let (label, chains) = (&labels[place], posterior.element(place));
        [
            Panel {
                axes: ["draw".into(), label.clone()],
                marks: Marks::Traces,
                series: chains.iter().map(|draws| plot::numbered(draws)).collect(),
            },
            Panel::densities(label, &chains),
        ]
    };
    ranked.into_iter().flat_map(pair).collect()
}
