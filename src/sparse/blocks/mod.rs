//! The structured method: a small dense block for each iteration of a loop.
//!
//! [`partials`] rewrites the tangent program so that each linear number that leaves an iteration is
//! a sum of the linear numbers that it read, each times a partial. That program has two halves.
//! One computes the value and stores the partials, and is compiled like any other, so it runs in
//! lanes and threads. The other moves the direction, and a survey of it gives the [`terms`] of every
//! entry.

mod forms;
mod partials;
mod segments;
mod terms;

use cotangent_runtime::assemble::Assembly;

use super::guard::guard;
use super::pattern::Pattern;
use super::problem::{MOST, Order, Problem};
use super::survey::{Node, Value};
use super::{Arguments, Storage};
use crate::call::{Executable, resize};
use crate::error::Location;
use crate::interp::Limits;
use crate::ir::Program;
use crate::passes::prune;
use crate::pipeline::Presence;
use crate::{Error, ErrorKind, Options, Result, Workspace};
use terms::{Expansion, Terms};

/// The most partials and terms for each entry, row and column. Colours serve better where many
/// items add to the same few entries.
const REDUNDANCY: usize = 16;

/// So many are cheap for any matrix.
const FEW: usize = 256;

/// The error of a call in which a NaN guard fails.
const NOT_FAST: &str = "internal error: blocks have no fallback of their own";

/// The code is first an [`Uncompiled`], and then an `Executable`.
pub struct Blocks<Code = Executable> {
    /// Gives the pieces of the value, and then the arrays of partials.
    code: Code,
    /// The length of each of those.
    pieces: Vec<usize>,
    partials: Vec<usize>,
    assembly: Assembly,
}

pub struct Uncompiled(Program, Vec<Location>);

impl Blocks<Uncompiled> {
    /// The pattern and its blocks, unless the program lacks that structure or colours would be
    /// faster. `is_read` becomes the arguments that they depend on.
    pub fn find(
        problem: &Problem,
        columns: usize,
        is_read: &mut [bool],
        limits: &Limits,
    ) -> Result<Option<(Pattern, Self)>> {
        let tangent = problem.tangent(columns, Presence::Ignored)?;
        let Some(halves) = partials::split(tangent.program.clone()) else {
            return Ok(None);
        };
        let mut numeric = halves.numeric;
        let (direction, mut is_apart) = (numeric.body.params.pop(), true);
        prune(&mut numeric);
        numeric
            .body
            .uses(&mut |var| is_apart &= Some(var) != direction);
        if !is_apart {
            return Ok(None);
        }

        let mut terms = Terms::new(columns);
        let found = match tangent.survey(halves.symbolic, problem, &mut terms, limits) {
            Err(error) if error.kind() == ErrorKind::Limit => return Ok(None),
            found => found?,
        };
        let (pieces, lengths) = found.results.split_at(halves.pieces);
        let pieces = pieces.iter().map(|piece| Some(piece.nodes()?.collect()));
        let pieces: Option<Vec<Vec<Node>>> = pieces.collect();
        let partials: Option<Vec<usize>> = lengths.iter().map(Value::size).collect();
        let (Some(pieces), Some(partials), None) = (pieces, partials, found.vague) else {
            return Ok(None);
        };
        let stored = partials.iter().fold(0, |all, n| n.saturating_add(all));
        let most = MOST.min(limits.memory / 32);
        let rows = pieces.concat();
        if stored.max(rows.len()) > most {
            return Ok(None);
        }
        let starts = halves.places.iter().map(|&(array, offset)| {
            let before: usize = partials[..array].iter().sum();
            before + offset
        });
        let Some(Expansion {
            mut pattern,
            mut addends,
            products,
        }) = terms.expand(&rows, &starts.collect::<Vec<_>>(), stored, most)
        else {
            return Ok(None);
        };
        let work = stored + products.len() + addends.len();
        if work > FEW + REDUNDANCY * (pattern.columns.len() + rows.len() + columns) {
            return Ok(None);
        }
        if problem.order == Order::Hessian
            && let Some(whole) = pattern.symmetrised()
        {
            addends = segments::pad(&addends, &pattern, &whole);
            pattern = whole;
        }

        let segments = segments::segments(&addends, &pattern, partials[0]);

        is_read.copy_from_slice(&found.is_read);
        let program = guard(numeric, problem, is_read);
        let blocks = Self {
            code: Uncompiled(program, tangent.locations),
            pieces: pieces.iter().map(Vec::len).collect(),
            partials,
            assembly: Assembly { products, segments },
        };
        Ok(Some((pattern, blocks)))
    }

    pub fn compile(self, options: &Options) -> Result<Blocks> {
        let executable = Executable::new(self.code.0, self.code.1, options)?;
        Ok(Blocks {
            code: executable.without_fallback(Error::new(ErrorKind::Internal, NOT_FAST)),
            pieces: self.pieces,
            partials: self.partials,
            assembly: self.assembly,
        })
    }
}

impl Blocks {
    /// Gives whether the results stand. `steady` holds the partials outside all loops that the
    /// entries were last made from, and must be emptied if anything else writes to those.
    pub fn run(
        &self,
        workspace: &mut Workspace,
        args: Arguments,
        to: Storage,
        steady: &mut Vec<f64>,
    ) -> Result<bool> {
        let length = self.partials.iter().sum::<usize>() + self.assembly.products.len();
        if to.buffer.len() < length {
            resize(to.buffer, length, f64::default)?;
        }
        let mut results = (to.value, &mut to.buffer[..length]);
        let outcome = self.code.call(
            workspace,
            args.leaves,
            args.write,
            &mut results,
            |(value, buffer), buffers| {
                (self.parts(value, buffer)).for_each(|(leaf, part)| buffers.lend(leaf, part));
            },
            |(value, buffer), reader| {
                let mut parts = self.parts(value, buffer);
                parts.try_for_each(|(leaf, part)| reader.skip(leaf).leaf()?.copy_to(part))
            },
        );
        match outcome {
            Err(error) if error.message() == NOT_FAST => return Ok(false),
            outcome => outcome?,
        }
        let (buffer, scalars) = (results.1, ..self.partials[0]);
        let is_same = |(a, b): (&f64, &f64)| a.to_bits() == b.to_bits();
        let keeps_steady = !steady.is_empty() && steady.iter().zip(&buffer[scalars]).all(is_same);
        steady.clear();
        steady.extend(&buffer[scalars]);
        Ok(self.assembly.run(buffer, to.entries, keeps_steady))
    }

    /// Each result's leaf, and its place.
    fn parts<'o>(
        &self,
        value: &'o mut [f64],
        buffer: &'o mut [f64],
    ) -> impl Iterator<Item = (usize, &'o mut [f64])> {
        let cut = |mut whole: &'o mut [f64]| {
            move |&length: &usize| whole.split_off_mut(..length).expect("the parts fit")
        };
        let pieces = self.pieces.iter().map(cut(value));
        let partials = self.partials.iter().map(cut(buffer));
        pieces.chain(partials).enumerate()
    }
}
