//! A very long region as several native functions. The values that outlive one wait in a buffer
//! from the pool.

use std::mem::take;

use super::access::Storage;
use super::bounds::pass_on;
use super::buffers::pooled;
use super::ownership::{release, release_dead};
use super::value::{load_value, store_value, word_bytes};
use super::{Lowering, nan_guards, regions};
use crate::ir::*;
use crate::lir::{FunctionId, Kind, Operand, Symbol};

/// Where in the buffer each value is that passes between functions.
#[derive(Default)]
struct Layout {
    offsets: VarMap<i64>,
    bytes: i64,
    /// Those that come from outside the region.
    inputs: Vec<Var>,
}

/// Lowers the statements of the current frame's region, in pieces of these lengths.
pub fn run(f: &mut Lowering, region: &Region, lengths: &[usize]) {
    let mut rest = &region.stmts[..];
    let pieces = lengths
        .iter()
        .map(|&length| rest.split_off(..length).expect("a piece"));
    let pieces: Vec<&[Stmt]> = pieces.collect();
    let layout = lay_out(f, &pieces, &region.results);
    let storage = Storage::of(f, &Type::array(Type::I64, 1), false);
    let [buffer, owner] = pooled(f, Operand::int(layout.bytes / storage.bytes), storage);
    for &var in &layout.inputs {
        store_value(f, buffer.plus(layout.offsets[&var]), &f.val(var));
    }
    for stmts in pieces {
        let callee = Symbol::Function(piece(f, stmts, &layout));
        let [status] = f.lir.call(callee, &[f.context, buffer], [(Kind::Int, 1)]);
        pass_on(f, status);
    }
    let defined: VarSet = (region
        .stmts
        .iter()
        .flat_map(|stmt| stmt.results.iter().copied()))
    .collect();
    for var in needed_by(f, &region.results)
        .into_iter()
        .filter(|var| defined.contains(var))
    {
        let value = load_value(f, f.vars.ty(var), buffer.plus(layout.offsets[&var]));
        f.values.insert(var, value);
    }
    release(f, owner);
}

/// The variables whose values it takes to use these: a fused product's factors, a view's root.
fn needed_by(f: &Lowering, used: &[Var]) -> Vec<Var> {
    let (products, buffers) = (&f.schedule.contractions.products, &f.schedule.buffers);
    let parts = |&var: &Var| {
        products
            .get(&var)
            .copied()
            .unwrap_or([var, buffers.root(var)])
    };
    (used.iter().flat_map(parts))
        .filter(|&var| f.vars.literal(var).is_none())
        .collect()
}

fn lay_out(f: &Lowering, pieces: &[&[Stmt]], results: &[Var]) -> Layout {
    let (mut layout, mut makers) = (Layout::default(), VarMap::default());
    let mut pass = |var: Var, from: Option<&usize>, to: usize| {
        // A task is given a view without its root.
        let exists = from.is_some() || f.values.contains_key(&var);
        if exists && from != Some(&to) && !layout.offsets.contains_key(&var) {
            layout.offsets.insert(var, layout.bytes);
            layout.bytes += word_bytes(f.vars.ty(var));
            layout.inputs.extend(from.is_none().then_some(var));
        }
    };
    f.frame.owned().for_each(|var| pass(var, None, 0));
    for (piece, stmts) in pieces.iter().enumerate() {
        for stmt in *stmts {
            (needed_by(f, &stmt.free()).into_iter())
                .for_each(|var| pass(var, makers.get(&var), piece));
            makers.extend(stmt.results.iter().map(|&var| (var, piece)));
        }
    }
    (needed_by(f, results).into_iter()).for_each(|var| pass(var, makers.get(&var), usize::MAX));
    layout
}

fn piece(f: &mut Lowering, stmts: &[Stmt], layout: &Layout) -> FunctionId {
    let frame = take(&mut f.frame);
    let (mut piece, [_, buffer]) = f.callee();
    // An array on this function's stack would not outlive it.
    (piece.frame, piece.stack_room) = (frame, -1);
    let address = |var: &Var| layout.offsets.get(var).map(|&offset| buffer.plus(offset));
    for stmt in stmts {
        for var in piece
            .frame
            .dead()
            .into_iter()
            .chain(needed_by(&piece, &stmt.free()))
        {
            if let Some(address) = address(&var).filter(|_| !piece.values.contains_key(&var)) {
                let ty = piece.vars.ty(var);
                let value = load_value(&mut piece, ty, address);
                piece.values.insert(var, value);
            }
        }
        regions::step(&mut piece, stmt);
        for (&var, address) in stmt
            .results
            .iter()
            .filter_map(|var| Some((var, address(var)?)))
        {
            let value = piece.val(var);
            store_value(&mut piece, address, &value);
        }
    }
    nan_guards::test(&mut piece);
    release_dead(&mut piece);
    let (frame, id) = (take(&mut piece.frame), piece.finish());
    f.frame = frame;
    id
}
