//! Writes draws in CmdStan's CSV format, a file for each chain.
//!
//! The only text in a file is the model's own names. They are identifiers, so none needs quotes and
//! a spreadsheet takes none for a formula. No path is written, since a path could be either.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::ser::{CompactFormatter, Formatter};

use super::Posterior;
use super::chains::{Draws, Plan};
use crate::Result;
use crate::arguments::{Metric, Sample};
use crate::inference::{Estimation, plot, warn};

const STATISTICS: &str =
    "lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__";

fn path(folder: &Path, chain: usize) -> PathBuf {
    folder.join(format!("chain-{chain}.csv"))
}

/// Makes the folder, and fails before sampling if the draws could not be written.
pub fn prepare(folder: &Path, estimation: &Estimation, chains: usize) -> Result<()> {
    let mut names = estimation.elements.parameters.iter();
    if let Some(name) = names.find(|name| name.ends_with("__")) {
        return Err(format!(
            "CmdStan's format keeps names that end in `__` for the sampler: rename `{name}`"
        )
        .into());
    }
    fs::create_dir_all(folder)
        .map_err(|cause| format!("cannot make the folder {}: {cause}", folder.display()))?;
    (1..=chains).try_for_each(|chain| plot::probe(&path(folder, chain)))
}

pub fn write(
    folder: &Path,
    estimation: &Estimation,
    posterior: &Posterior,
    arguments: &Sample,
    Plan { seed, metric }: Plan,
) -> std::result::Result<(), String> {
    let is_written = |number| posterior.chains.iter().any(|chain| chain.number == number);
    let others = (1..=usize::from(arguments.chains) + 1).filter(|&number| !is_written(number));
    if let Some(stale) = others
        .map(|number| path(folder, number))
        .find(|path| path.exists())
    {
        warn(format!(
            "{} is from an earlier run: leave it out when you load these draws",
            stale.display()
        ));
    }
    let Sample {
        warmup,
        target_accept,
        max_depth,
        ..
    } = arguments;
    let metric = match metric {
        Metric::Diagonal => "diag_e",
        Metric::LowRank => "dense_e",
    };
    let (name, length) = (estimation.function.name(), posterior.length);
    posterior.chains.par_iter().try_for_each(|chain| {
        let (id, version) = (chain.number, env!("CARGO_PKG_VERSION"));
        let settings = format!(
            "# cotangent_version = {version}
# model = {name}
# method = sample
#   sample
#     num_samples = {length}
#     num_warmup = {warmup}
#     save_warmup = 0
#     thin = 1
#     adapt
#       engaged = 1
#       delta = {target_accept}
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = {max_depth}
#         metric = {metric}
# id = {id}
# random
#   seed = {seed}
"
        );
        let path = path(folder, id);
        write_chain(
            &path,
            &settings,
            &estimation.elements.columns,
            chain,
            length,
        )
        .map_err(|cause| format!("cannot write {}: {cause}", path.display()))
    })
}

fn write_chain(
    path: &Path,
    settings: &str,
    columns: &[(String, usize)],
    chain: &Draws,
    length: usize,
) -> io::Result<()> {
    let out = &mut BufWriter::with_capacity(1 << 16, File::create(path)?);
    write!(out, "{settings}{STATISTICS}")?;
    columns
        .iter()
        .try_for_each(|(name, _)| write!(out, ",{name}"))?;
    writeln!(out, "\n# Adaptation terminated")?;
    writeln!(out, "# Step size = {}", chain.transitions[0].step_size)?;
    for (draw, t) in chain.transitions.iter().enumerate() {
        // Readers need chains of one length, so after Ctrl-C a longer chain's extra draws are comments.
        if draw >= length {
            write!(out, "# ")?;
        }
        for number in [t.log_density, t.acceptance, t.step_size] {
            write_number(out, number)?;
            out.write_all(b",")?;
        }
        write!(out, "{},{},{},", t.depth, t.steps, u8::from(t.is_divergent))?;
        write_number(out, t.energy)?;
        let values = chain.values(draw);
        for &(_, place) in columns {
            out.write_all(b",")?;
            write_number(out, values[place])?;
        }
        out.write_all(b"\n")?;
    }
    out.flush()
}

/// With the fewest digits that read back exactly.
fn write_number(out: &mut impl Write, number: f64) -> io::Result<()> {
    match number.is_finite() {
        true => CompactFormatter.write_f64(out, number),
        false => write!(out, "{number}"),
    }
}
