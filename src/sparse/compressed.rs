//! The general method: the pattern from a survey, and the values from a pass for each colour.

use cotangent_runtime::assemble::copy_entries;

use super::colour::{NO_COLOUR, colour_rows, colour_symmetric, long_rows};
use super::guard::guard;
use super::pattern::Pattern;
use super::problem::{MOST, Order, Problem, explain, locate, too_large};
use super::survey::{Graph, Node, Sets, Value};
use super::{Arguments, Storage};
use crate::call::{Executable, resize};
use crate::interp::Limits;
use crate::ir::{Failure, Fault, Mode, Position};
use crate::pipeline::Presence;
use crate::{Error, ErrorKind, Result, Workspace};

/// About what an entry takes in all, while the passes are planned.
const ENTRY_BYTES: usize = 48;

/// How many numbers the passes of one call should give, and the least and the most passes in one.
const BATCH_NUMBERS: usize = 1 << 22;
const BATCH_PASSES: [usize; 2] = [8, 256];

/// How many rows are looked at, to refuse a matrix that is far too large before it is listed.
const SAMPLES: usize = 15;

/// The passes of each mode. The forward ones come first, and give the value too.
pub struct Compressed(Vec<Passes>);

struct Passes {
    mode: Mode,
    executable: Executable,
    /// How many colours a call takes, and how many numbers it gives for each.
    shape: [usize; 2],
    /// For each call, where its numbers go among the entries.
    moves: Vec<Vec<[u32; 2]>>,
}

/// Finds the pattern. `is_read` gains the arguments that it depends on.
pub fn find_pattern(
    problem: &Problem,
    columns: usize,
    is_read: &mut [bool],
    limits: &Limits,
) -> Result<Pattern> {
    // The version that tracks presence says what every derivative is.
    let tangent = problem.tangent(columns, Presence::Tracked)?;
    let (mut program, mut sets) = (tangent.program.clone(), Sets::new(columns));
    program.body.results.drain(..program.body.results.len() / 2);
    let found = tangent.survey(program, problem, &mut sets, limits)?;
    (is_read.iter_mut().zip(&found.is_read)).for_each(|(all, own)| *all |= own);
    let blame = |error: Error, at: Option<Position>| {
        locate(error, at.unwrap_or_default(), &tangent.locations)
    };
    let pieces: Option<Vec<_>> = found.results.iter().map(Value::nodes).collect();
    let Some(pieces) = pieces else {
        let message = "a sparse matrix needs a result whose sizes do not depend on floats, and \
                       that can be computed";
        return Err(blame(Error::new(ErrorKind::Program, message), found.vague));
    };
    let most = MOST.min(limits.memory / ENTRY_BYTES);
    let refusal = || {
        let why = match found.vague {
            Some(_) => ", since an index or a number of iterations here depends on floats",
            None => "",
        };
        let error = too_large(&format!("it would pass {most} rows or entries{why}"));
        blame(error, found.vague)
    };
    let rows: Vec<Node> = pieces.into_iter().flatten().take(most + 1).collect();
    if rows.len() > most || typical_length(&mut sets, &rows).saturating_mul(rows.len() / 4) > most {
        return Err(refusal());
    }
    let (mut pattern, mut row) = (Pattern::new(columns), Vec::new());
    for &set in &rows {
        sets.list(set, &mut row);
        row.sort_unstable();
        (pattern.columns).extend(row.iter().map(|&node| node as usize - 1));
        pattern.end_row();
        if pattern.columns.len() > most || sets.bytes() > limits.memory {
            return Err(refusal());
        }
        if limits
            .interrupted
            .load(std::sync::atomic::Ordering::Relaxed)
        {
            let (failure, values, at) = (Failure::Interrupted, [0; 2], Position::default());
            return Err(explain(
                &Fault {
                    failure,
                    values,
                    at,
                },
                &tangent.locations,
            ));
        }
    }
    Ok(match problem.order {
        Order::Jacobian => pattern,
        Order::Hessian => pattern.symmetrised().unwrap_or(pattern),
    })
}

/// The median length of a few rows.
fn typical_length(sets: &mut Sets, rows: &[Node]) -> usize {
    let mut row = Vec::new();
    let mut lengths: [usize; SAMPLES] = std::array::from_fn(|k| {
        let set = rows.get((2 * k + 1) * rows.len() / (2 * SAMPLES));
        set.inspect(|&&set| sets.list(set, &mut row));
        row.len()
    });
    lengths.sort_unstable();
    lengths[SAMPLES / 2]
}

impl Compressed {
    pub fn new(problem: &Problem, pattern: &Pattern, is_read: &[bool]) -> Result<Self> {
        let passes = |mode, colours: &[i32], source: &dyn Fn(usize, usize) -> _| {
            Passes::new(problem, pattern, is_read, (mode, colours), source)
        };
        if problem.order == Order::Hessian {
            let colours = colour_symmetric(pattern);
            let source = |i: usize, j: usize| Some((colours[j], i).min((colours[i], j)));
            return Ok(Self(vec![passes(Mode::Forward, &colours, &source)?]));
        }
        // Every column has a colour, even one with no entry, so that a rule that fails is run.
        let is_long = long_rows(pattern);
        let colours = colour_rows(&pattern.transposed(), |_| true, |row| !is_long[row]);
        let source = |i: usize, j: usize| (!is_long[i]).then(|| (colours[j], i));
        let mut all = vec![passes(Mode::Forward, &colours, &source)?];
        if is_long.contains(&true) {
            let colours = colour_rows(pattern, |row| is_long[row], |_| true);
            let source = |i: usize, j: usize| is_long[i].then(|| (colours[i], j));
            all.push(passes(Mode::Reverse, &colours, &source)?);
        }
        Ok(Self(all))
    }

    /// How many passes each mode makes.
    #[cfg(test)]
    pub fn passes(&self) -> Vec<usize> {
        let count = |passes: &Passes| passes.shape[0] * passes.moves.len();
        self.0.iter().map(count).collect()
    }

    pub fn run(&self, workspace: &mut Workspace, args: Arguments, to: Storage) -> Result<()> {
        for passes in &self.0 {
            let [count, length] = passes.shape;
            if to.buffer.len() < count * length {
                resize(to.buffer, count * length, f64::default)?;
            }
            let is_forward = passes.mode == Mode::Forward;
            for (batch, moves) in passes.moves.iter().enumerate() {
                let mut results = (&mut to.buffer[..count * length], &mut *to.value);
                passes.executable.call(
                    workspace,
                    args.leaves + 1,
                    |leaf, place| match leaf < args.leaves {
                        true => (args.write)(leaf, place),
                        false => place.scalar((batch * count) as i64),
                    },
                    &mut results,
                    |(buffer, value), buffers| {
                        buffers.lend(0, buffer);
                        buffers.lend(1, value);
                    },
                    |(buffer, value), reader| {
                        if is_forward {
                            reader.skip(1).leaf()?.copy_to(value)?;
                        }
                        reader.leaf()?.copy_to(buffer)
                    },
                )?;
                copy_entries(moves, to.buffer, to.entries);
            }
        }
        Ok(())
    }
}

impl Passes {
    /// `source` gives the colour of an entry's pass and its place there, if this mode has it.
    fn new(
        problem: &Problem,
        pattern: &Pattern,
        is_read: &[bool],
        (mode, colours): (Mode, &[i32]),
        source: &dyn Fn(usize, usize) -> Option<(i32, usize)>,
    ) -> Result<Self> {
        let all = (colours.iter().fold(NO_COLOUR, |all, &c| all.max(c)) + 1).max(1) as usize;
        let length = match mode {
            Mode::Forward => pattern.height(),
            Mode::Reverse => pattern.width,
        };
        let [least, most] = BATCH_PASSES;
        let batch = (BATCH_NUMBERS / (1 + pattern.height() + pattern.width)).clamp(least, most);
        let batches = all.div_ceil(batch.min(u32::MAX as usize / length.max(1)));
        let count = all.div_ceil(batches);
        let mut moves = vec![Vec::new(); batches];
        for (entry, (i, j)) in pattern.entries().enumerate() {
            if let Some((colour, place)) = source(i, j) {
                let (batch, pass) = (colour as usize / count, colour as usize % count);
                moves[batch].push([entry as u32, (pass * length + place) as u32]);
            }
        }
        let built = problem.compressed(mode, colours.to_vec(), count)?;
        let program = guard(built.program, problem, is_read);
        Ok(Self {
            mode,
            executable: Executable::new(program, built.locations, &problem.options)?,
            shape: [count, length],
            moves,
        })
    }
}
