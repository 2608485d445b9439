//! Cuts very long regions into pieces, each of which becomes a native function.
//!
//! A register allocator's time is worse than linear in a function's values and blocks.

use crate::ir::*;

/// What a loop and a branch count for beside a plain statement, since they make blocks.
const LOOP: usize = 24;
const BRANCH: usize = 3;
/// The longest region that stays whole is this many pieces long.
const PIECES: usize = 8;

/// A region is named by the first variable that it defines.
#[derive(Default)]
pub struct Pieces {
    cuts: VarMap<Vec<usize>>,
    /// The regions of which one function cannot hold two versions.
    long: VarSet,
}

impl Pieces {
    pub fn of(body: &Region, longest: usize) -> Self {
        let mut pieces = Self::default();
        pieces.cut(body, longest);
        pieces
    }

    /// The number of statements in each piece, unless the region stays whole.
    pub fn of_region(&self, region: &Region) -> Option<&[usize]> {
        Some(self.cuts.get(&first_defined(region)?)?)
    }

    pub fn fits_twice(&self, region: &Region) -> bool {
        first_defined(region).is_none_or(|name| !self.long.contains(&name))
    }

    /// Gives what the region's loops and branches add to the length of the code around it.
    fn cut(&mut self, region: &Region, longest: usize) -> usize {
        let mut length = |stmt: &Stmt| {
            let inner = stmt.op.regions().into_iter().map(|r| self.cut(r, longest));
            let own = match stmt.op {
                Op::Loop(_) => LOOP,
                Op::If(..) => BRANCH,
                _ => 0,
            };
            1 + own + inner.sum::<usize>()
        };
        let lengths: Vec<usize> = region.stmts.iter().map(&mut length).collect();
        let total: usize = lengths.iter().sum();
        (self.long).extend(first_defined(region).filter(|_| 2 * total > longest));
        if let Some(name) = first_defined(region).filter(|_| total > longest) {
            let mut filled = 0;
            let pieces = lengths.chunk_by(|before, next| {
                let fits = filled + before + next <= longest / PIECES;
                filled = if fits { filled + before } else { 0 };
                fits
            });
            self.cuts.insert(name, pieces.map(<[usize]>::len).collect());
        }
        total - lengths.len()
    }
}

fn first_defined(region: &Region) -> Option<Var> {
    let name = |stmt: &Stmt| (stmt.results.first().copied()).or(stmt.as_loop().map(Loop::index));
    region.stmts.iter().find_map(name)
}
