//! Runs the chains of nuts-rs, each on a thread.

use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use cotangent::nuts::LogDensity;
use indicatif::{ProgressBar, ProgressStyle};
use nuts_rs::{
    Chain, CpuMath, DiagNutsSettings, EuclideanAdaptOptions, InitPositionError,
    LowRankNutsSettings, Model, NutsSettings, Progress, SamplerStats, Settings, Storable,
};
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use serde::Serialize;

use crate::Result;
use crate::arguments::{Metric, Sample};
use crate::inference::Interrupt;

type Math = CpuMath<LogDensity<'static>>;

/// What the command line may leave to be chosen.
#[derive(Clone, Copy)]
pub struct Plan {
    pub seed: u64,
    pub metric: Metric,
}

/// How the sampler came to a draw.
pub struct Transition {
    pub log_density: f64,
    pub acceptance: f64,
    pub step_size: f64,
    pub depth: u64,
    pub steps: u64,
    pub is_divergent: bool,
    /// Whether it reached the maximum depth.
    pub is_cut_short: bool,
    pub energy: f64,
}

/// One chain's draws after warmup.
#[derive(Default)]
pub struct Draws {
    /// From 1.
    pub number: usize,
    pub transitions: Vec<Transition>,
    /// For each draw, every element on the constrained scale.
    values: Vec<f64>,
}

impl Draws {
    pub fn len(&self) -> usize {
        self.transitions.len()
    }

    pub fn values(&self, draw: usize) -> &[f64] {
        let width = self.values.len() / self.len();
        &self.values[draw * width..][..width]
    }
}

struct Sampling<'a> {
    density: Arc<LogDensity<'static>>,
    arguments: &'a Sample,
    plan: Plan,
    interrupt: &'a Interrupt,
    has_failed: AtomicBool,
    progress: ProgressBar,
}

impl Sampling<'_> {
    /// Counts an iteration, unless the chains are to stop.
    fn goes_on(&self) -> bool {
        if !self.progress.is_hidden() {
            self.progress.inc(1);
        }
        !self.interrupt.is_raised() && !self.has_failed.load(Ordering::Relaxed)
    }

    /// `settings` with the command line's choices.
    fn tuned<M: Debug + Copy + Default + Serialize>(
        &self,
        mut settings: NutsSettings<EuclideanAdaptOptions<M>>,
    ) -> NutsSettings<EuclideanAdaptOptions<M>> {
        settings.num_tune = self.arguments.warmup;
        settings.maxdepth = self.arguments.max_depth.into();
        settings.adapt_options.step_size_settings.target_accept = self.arguments.target_accept;
        settings
    }

    fn fill(&self, draws: &mut Draws) -> anyhow::Result<()> {
        // The types of the statistics have no public names, and differ with the metric.
        macro_rules! fill_with {
            ($settings:expr) => {
                self.fill_with(self.tuned($settings), draws, |stats, progress| Transition {
                    log_density: stats.point.logp,
                    acceptance: stats.adapt.step_size.mean_tree_accept,
                    step_size: stats.adapt.step_size.step_size_bar,
                    depth: stats.depth,
                    steps: progress.num_steps,
                    is_divergent: progress.diverging,
                    is_cut_short: stats.maxdepth_reached,
                    // nuts-rs's own is offset by the determinant of the mass matrix.
                    energy: stats.point.kinetic_energy - stats.point.logp,
                })
            };
        }
        match self.plan.metric {
            Metric::Diagonal => fill_with!(DiagNutsSettings::default()),
            Metric::LowRank => {
                let mut settings = LowRankNutsSettings::default();
                // Each update factorises the draws so far, which can cost more than making them.
                settings.adapt_options.mass_matrix_update_freq = self.arguments.warmup / 10 + 1;
                fill_with!(settings)
            }
        }
    }

    fn fill_with<S: Settings>(
        &self,
        settings: S,
        draws: &mut Draws,
        transition: impl Fn(<S::Chain<Math> as SamplerStats<Math>>::Stats, Progress) -> Transition,
    ) -> anyhow::Result<()> {
        let id = draws.number as u64 - 1;
        let mut random = ChaCha8Rng::seed_from_u64(self.plan.seed);
        random.set_stream(draws.number as u64);
        let math = self.density.clone().math(&mut random)?;
        let mut chain = settings.new_chain(id, math, &mut random)?;
        let mut position = vec![0.0; chain.dim()];
        let start = self.density.init_position(&mut random, id, &mut position);
        start
            .map_err(|(InitPositionError::Fatal(error) | InitPositionError::Retry(error))| error)?;
        chain.set_position(&position)?;

        for _ in (0..self.arguments.warmup).take_while(|_| self.goes_on()) {
            chain.draw()?;
        }
        for _ in (0..self.arguments.draws).take_while(|_| self.goes_on()) {
            let (_, mut expanded, stats, progress) = chain.expanded_draw()?;
            let math = chain.math();
            let Some((_, Some(nuts_rs::Value::F64(values)))) = expanded.get_all(&*math).pop()
            else {
                unreachable!("a draw is one vector");
            };
            draws.values.try_reserve(values.len())?;
            draws.transitions.try_reserve(1)?;
            draws.values.extend(values);
            draws.transitions.push(transition(stats, progress));
        }
        Ok(())
    }
}

/// Each chain's draws, and the first failure. A failure or Ctrl-C stops them all, and keeps the draws.
pub fn run(
    density: LogDensity<'static>,
    arguments: &Sample,
    plan: Plan,
    interrupt: &Interrupt,
) -> Result<(Vec<Draws>, Option<anyhow::Error>)> {
    let iterations = (arguments.warmup + arguments.draws) * u64::from(arguments.chains);
    let style = ProgressStyle::with_template("sampling {wide_bar} {pos}/{len}, {eta} left")?;
    let sampling = &Sampling {
        density: Arc::new(density),
        arguments,
        plan,
        interrupt,
        has_failed: AtomicBool::new(false),
        progress: ProgressBar::new(iterations).with_style(style),
    };
    let numbered = |number| Draws {
        number,
        ..Draws::default()
    };
    let mut chains: Vec<Draws> = (1..=arguments.chains.into()).map(numbered).collect();
    let note_failure = || sampling.has_failed.store(true, Ordering::Relaxed);
    let outcome = thread::scope(|scope| {
        let mut threads = Vec::new();
        for draws in &mut chains {
            let work = move || sampling.fill(draws).inspect_err(|_| note_failure());
            let spawned = thread::Builder::new().spawn_scoped(scope, work);
            threads.push(spawned.inspect_err(|_| note_failure())?);
        }
        let join = |thread: thread::ScopedJoinHandle<_>| {
            let panicked = |_| Err(anyhow::anyhow!("internal error: a chain panicked"));
            thread.join().unwrap_or_else(panicked)
        };
        let outcomes: Vec<anyhow::Result<()>> = threads.into_iter().map(join).collect();
        outcomes.into_iter().collect::<anyhow::Result<()>>()
    });
    sampling.progress.finish_and_clear();
    Ok((chains, outcome.err()))
}
