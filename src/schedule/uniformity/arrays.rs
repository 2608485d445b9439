//! Which arrays are wide or lane views, and which of their axes are uneven.

use super::{Axes, Reason, Verdict, Walk};
use crate::ir::*;

const ALL: Axes = -1;

/// The axes that are left behind so many indices.
fn after(axes: Axes, indices: usize) -> Axes {
    axes >> indices.min(63)
}

/// Axes with so many even ones put before them.
fn behind(axes: Axes, even: usize) -> Result<Axes, Reason> {
    let moved = axes << even.min(63);
    let fits = after(moved, even) == axes && (axes == 0 || even < 63);
    fits.then_some(moved).ok_or(Reason::SizeVaries)
}

fn make_uneven(walk: &mut Walk, array: Var, axes: Axes) {
    if axes & !walk.found.uneven(array) != 0 {
        *walk.found.uneven.entry(array).or_default() |= axes;
        walk.changed = true;
    }
}

fn make_lane_view(walk: &mut Walk, is_one: bool, array: Var) {
    walk.changed |= is_one && walk.found.lane_views.insert(array);
}

/// Only a wide array has room for what each lane writes past the others' ends, or for the sizes of
/// uneven arrays in it.
fn make_own(walk: &mut Walk, array: Var, axes: Axes) -> Verdict {
    make_uneven(walk, array, axes);
    walk.vary_if(axes != 0, array)
}

/// Arrays that share memory have one width.
fn share_width(walk: &mut Walk, from: Var, to: Var) -> Verdict {
    walk.vary_if(walk.varies(from), to)?;
    walk.vary_if(walk.varies(to) && !walk.cx.vars.ty(from).is_scalar(), from)
}

fn uniform(walk: &Walk, vars: &[Var], otherwise: Reason) -> Verdict {
    match vars.iter().any(|&var| walk.varies(var)) {
        true => Err(otherwise),
        false => Ok(()),
    }
}

/// A value becomes part of another, behind so many axes.
fn flow_into(walk: &mut Walk, from: Var, to: Var, axes: usize) -> Verdict {
    if walk.found.is_lane_view(from) {
        return Err(Reason::PartVaries);
    }
    make_own(walk, to, behind(walk.found.uneven(from), axes)?)?;
    share_width(walk, from, to)
}

/// A value becomes another.
pub(super) fn flow(walk: &mut Walk, from: Var, to: Var) -> Verdict {
    flow_into(walk, from, to, 0)
}

/// For a branch's result. Where the lanes `disagree`, one side's array must be empty, as that of a
/// tape is. Its lanes then get the other's, with sizes of 0.
pub(super) fn join(walk: &mut Walk, given: [Var; 2], result: Var, disagree: bool) -> Verdict {
    let ty = walk.cx.vars.ty(result);
    if ty.is_scalar() {
        let varies = disagree || given.iter().any(|&var| walk.varies(var));
        return walk.vary_if(varies, result);
    }
    for array in given {
        make_lane_view(walk, walk.found.is_lane_view(array), result);
        make_uneven(walk, result, walk.found.uneven(array));
        share_width(walk, array, result)?;
    }
    let is_view = walk.found.is_lane_view(result);
    if disagree {
        if !given.iter().any(|&array| walk.found.is_empty(array)) || (ty.rank() > 1 && !is_view) {
            return Err(Reason::BranchGivesArray);
        }
        make_uneven(walk, result, if is_view { ALL } else { 1 });
    }
    Ok(())
}

/// A row's elements are copied into an array, whose sizes it must have.
fn copy_row(walk: &mut Walk, row: Var, to: Var) -> Verdict {
    let [outer, inner] = [to, row].map(|array| walk.cx.vars.ty(array));
    match inner.is_nested() {
        false if walk.found.is_lane_view(row) || !walk.found.is_local(row) => {
            walk.vary_if(walk.found.differs(row), to)
        }
        false => share_width(walk, row, to),
        true if walk.found.uneven(row) & 1 != 0 => Err(Reason::SizeVaries),
        true => flow_into(walk, row, to, outer.rank() - inner.rank()),
    }
}

/// For a loop's output that is an array.
pub(super) fn rows(
    walk: &mut Walk,
    output: &Output,
    row: Var,
    to: Var,
    is_ragged: bool,
) -> Verdict {
    uniform(walk, output.row_dims(), Reason::SizeVaries)?;
    make_own(walk, to, is_ragged.into())?;
    match output {
        Output::Stack(_) => copy_row(walk, row, to),
        _ => flow_into(walk, row, to, 1),
    }
}

/// For a primitive that gives an array.
pub(super) fn prim(walk: &mut Walk, prim: &Prim, args: &[Var], result: Var) -> Verdict {
    match (prim, args) {
        (Prim::Empty(_), _) => {
            walk.found.empty.insert(result);
            Ok(())
        }
        (Prim::Table(_), _) => uniform(walk, &[result], Reason::SharedArrayVaries),
        (Prim::Fill, &[value, length, ref sizes @ ..]) => {
            uniform(walk, &[&[value], sizes].concat(), Reason::SizeVaries)?;
            make_own(walk, result, walk.varies(length).into())
        }
        (Prim::Pack, _) => (args.iter()).try_for_each(|&part| flow_into(walk, part, result, 1)),
        (Prim::Update, &[array, ref indices @ .., value]) => {
            uniform(walk, indices, Reason::UpdateVaries)?;
            flow(walk, array, result)?;
            match indices.len() < walk.cx.vars.ty(array).rank() {
                true => copy_row(walk, value, result),
                false => flow_into(walk, value, result, indices.len()),
            }
        }
        (Prim::Open | Prim::Close, &[array]) => flow(walk, array, result),
        (_, &[array, ref rest @ ..]) => view(walk, prim, array, rest, result),
        _ => unreachable!("{prim:?} gives no array in the core stage"),
    }
}

fn view(walk: &mut Walk, prim: &Prim, array: Var, rest: &[Var], result: Var) -> Verdict {
    let (ty, uneven) = (walk.cx.vars.ty(array), walk.found.uneven(array));
    let varies = |vars: &[Var]| vars.iter().any(|&var| walk.varies(var));
    let starts = if *prim == Prim::Slice {
        &rest[..1]
    } else {
        rest
    };
    let is_view = varies(starts) || walk.found.is_lane_view(array);
    let axes = match prim {
        // Each lane's row is an array of its own, to which the lanes hold no references.
        Prim::Index if is_view && rest.len() == ty.rank() => {
            if ty.is_accumulator() || walk.found.is_local(walk.cx.schedule.buffers.root(array)) {
                return Err(Reason::PartVaries);
            }
            ALL
        }
        Prim::Index => after(uneven, rest.len()),
        Prim::Slice => uneven & !1 | Axes::from(varies(rest)),
        _ if uneven != 0 || varies(rest) => return Err(Reason::SizeVaries),
        _ => 0,
    };
    make_lane_view(walk, is_view, result);
    make_uneven(walk, result, axes);
    share_width(walk, array, result)
}
