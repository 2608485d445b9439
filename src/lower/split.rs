//! Splits a very long region into several native functions.
//!
//! Register allocation is worse than linear, and spills to the stack. So the pieces are short, and
//! the values that outlive one wait in a buffer from the pool.

use super::Lowering;
use super::value::word_bytes;
use crate::codegen::{Compare, Kind, Reg};
use crate::ir::*;
use crate::settings::Settings;

/// What a loop and a branch count for beside a plain statement, since they make blocks.
const LOOP: usize = 16;
const BRANCH: usize = 3;
/// The longest region that stays whole is this many pieces long.
const PIECES: usize = 8;

fn length(stmt: &Stmt) -> usize {
    let mut length = 1;
    stmt.walk(&mut |inner| match inner.op {
        Op::Loop(_) => length += LOOP,
        Op::If(..) => length += BRANCH,
        _ => {}
    });
    length
}

pub fn is_long(region: &Region, settings: &Settings) -> bool {
    region.stmts.iter().map(length).sum::<usize>() > settings.longest_region
}

fn pieces<'r>(region: &'r Region, settings: &Settings) -> Vec<&'r [Stmt]> {
    let mut filled = 0;
    let pieces = region.stmts.chunk_by(|before, next| {
        filled += length(before);
        let fits = filled + length(next) <= settings.longest_region / PIECES;
        filled *= usize::from(fits);
        fits
    });
    pieces.collect()
}

/// Where in the buffer each value is that passes between functions.
#[derive(Default)]
struct Layout {
    offsets: VarMap<i64>,
    bytes: i64,
}

impl Lowering<'_> {
    /// Lowers the statements of the innermost frame's region. `owned` are that frame's arrays.
    pub fn run_in_pieces(&mut self, region: &Region, owned: &[Var]) {
        let pieces = pieces(region, self.settings);
        let (layout, inputs) = self.lay_out(&pieces, &region.results, owned);
        let storage = self.storage(&Type::array(Type::I64, 1), false);
        let [buffer, owner] = self.pooled(Reg::int(layout.bytes / storage.bytes), storage);
        for var in inputs {
            self.store_words(buffer.plus(layout.offsets[&var]), &self.val(var));
        }
        for piece in pieces {
            let routine = self.piece(piece, &layout);
            let status = self
                .asm
                .call(routine, &[self.context, buffer], Some(Kind::Int));
            self.pass_on(status.expect("a status"));
        }
        let last = self.needed_by(region.results.iter().copied());
        let defined: VarSet = region
            .stmts
            .iter()
            .flat_map(|stmt| stmt.results.iter().copied())
            .collect();
        for var in last.into_iter().filter(|var| defined.contains(var)) {
            let value = self.load_words(self.vars.ty(var), buffer.plus(layout.offsets[&var]));
            self.values.insert(var, value);
        }
        self.release(owner);
    }

    /// Fails as a callee did, if it did.
    pub fn pass_on(&mut self, status: Reg) {
        let succeeded = self.asm.compare(Compare::Eq, status, Reg::int(0));
        self.asm.jump_unless(succeeded, self.reported, &[status]);
    }

    /// The variables whose values it takes to use these: a fused product's factors, a view's root.
    fn needed_by(&self, used: impl IntoIterator<Item = Var>) -> Vec<Var> {
        let parts = |var| {
            self.survey
                .products
                .get(&var)
                .copied()
                .unwrap_or([var, self.survey.root(var)])
        };
        let needed = used.into_iter().flat_map(parts);
        needed
            .filter(|&var| self.vars.literal(var).is_none())
            .collect()
    }

    /// Also gives the values that come from outside the region.
    fn lay_out(&self, pieces: &[&[Stmt]], results: &[Var], owned: &[Var]) -> (Layout, Vec<Var>) {
        let (mut layout, mut inputs, mut makers) =
            (Layout::default(), Vec::new(), VarMap::default());
        let mut pass = |var: Var, from: Option<&usize>, to: usize| {
            if from != Some(&to) && !layout.offsets.contains_key(&var) {
                layout.offsets.insert(var, layout.bytes);
                layout.bytes += word_bytes(self.vars.ty(var));
                inputs.extend(from.is_none().then_some(var));
            }
        };
        owned.iter().for_each(|&var| pass(var, None, 0));
        for (piece, stmts) in pieces.iter().enumerate() {
            for stmt in *stmts {
                for var in self.needed_by(stmt.free()) {
                    pass(var, makers.get(&var), piece);
                }
                makers.extend(stmt.results.iter().map(|&var| (var, piece)));
            }
        }
        for var in self.needed_by(results.iter().copied()) {
            pass(var, makers.get(&var), usize::MAX);
        }
        (layout, inputs)
    }

    fn piece(&mut self, stmts: &[Stmt], layout: &Layout) -> Reg {
        let (asm, params) = self.unit.module.begin(2);
        let mut piece = Lowering::new(
            asm,
            params[0],
            self.unit,
            self.vars,
            self.survey,
            self.settings,
        );
        // An array on this function's stack would not outlive it.
        (piece.is_task, piece.stack_bytes) = (self.is_task, usize::MAX);
        piece.is_in_loop = self.is_in_loop;
        piece.frames.extend(self.frames.pop());
        let address = |var: Var| {
            layout
                .offsets
                .get(&var)
                .map(|&offset| params[1].plus(offset))
        };
        for stmt in stmts {
            let (dying, read) = (piece.dying(), piece.needed_by(stmt.free()));
            for var in dying.into_iter().chain(read) {
                if let Some(address) = address(var).filter(|_| !piece.values.contains_key(&var)) {
                    let value = piece.load_words(piece.vars.ty(var), address);
                    piece.values.insert(var, value);
                }
            }
            piece.step(stmt);
            for (&var, address) in stmt
                .results
                .iter()
                .filter_map(|var| Some((var, address(*var)?)))
            {
                piece.store_words(address, &piece.val(var));
            }
        }
        piece.test_vouched();
        piece.release_dead();
        self.frames.extend(piece.frames.pop());
        let asm = piece.finish();
        let routine = self.unit.module.define(asm);
        self.unit.module.address(&mut self.asm, routine)
    }
}
