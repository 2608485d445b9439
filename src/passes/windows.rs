//! Takes out of a loop its additions to neighbouring elements, as the reverse of a moving sum makes.
//!
//! ```text
//! loop n |i| { t[i] += x;  t[i + 1] += x;  t[i + 2] += y }
//!     =>    loop n |i| { a[i + 2] += x;  b[i + 2] += y };  loop n + 2 |j| { t[j] += a[j + 2] + a[j + 1] + b[j] }
//! ```
//!
//! In lanes, each of those additions would load what the last has partly stored, and stall. `a` and
//! `b` are padded with zeros. Unlike `gather`, this leaves the accumulator open for other additions.

use crate::analysis::Affine;
use crate::ir::*;

/// Fewer stalls cost less than another pass.
const ADDITIONS: usize = 3;
/// The most by which the places may differ, and the most different values among the additions.
const SPAN: i64 = 64;
const VALUES: usize = 8;

/// Additions at `base + offset`, where `base` rises by one with the loop's index.
struct Window {
    total: Var,
    base: Var,
    /// Each offset and value.
    additions: Vec<(i64, Var)>,
}

/// Gives whether it found any. It looks only at outermost loops, since others may be short.
pub fn windows(program: &mut Program) -> bool {
    let affine = Affine::of(&program.body, &program.vars);
    let (mut e, mut found) = (Emitter::new(std::mem::take(&mut program.vars)), false);
    for mut stmt in std::mem::take(&mut program.body.stmts) {
        e.at = stmt.at;
        let mut after = Vec::new();
        if let Op::Loop(looped) = &mut stmt.op
            && let Some(count) = looped.count()
            && looped.is_parallel()
            && !looped.has_loops()
        {
            for window in find(looped, &affine, &e.vars) {
                after.extend(take(&mut e, looped, count, &window, &affine));
            }
        }
        found |= !after.is_empty();
        e.push(stmt);
        after.into_iter().for_each(|stmt| e.push(stmt));
    }
    program.body.stmts = e.close(Vec::new(), Vec::new()).stmts;
    program.vars = e.vars;
    found
}

/// An addition to a vector: the total, the base and the offset of its place, and the value.
fn addition(stmt: &Stmt, affine: &Affine, vars: &Vars) -> Option<(Var, Var, i64, Var)> {
    let (Prim::Accumulate, &[total, index, value]) = stmt.prim()? else {
        return None;
    };
    let (base, offset) = affine.offset(index, vars);
    Some((total, base, offset, value))
}

fn find(looped: &Loop, affine: &Affine, vars: &Vars) -> Vec<Window> {
    let (index, mut windows) = (looped.index(), Vec::<Window>::new());
    for stmt in &looped.body.stmts {
        if let Some((total, base, offset, value)) = addition(stmt, affine, vars)
            && affine.is_outside(total, index)
            && (affine.along(base, index, vars)).is_some_and(|linear| linear.stride == 1)
        {
            match (windows.iter_mut()).find(|w| (w.total, w.base) == (total, base)) {
                Some(window) => window.additions.push((offset, value)),
                None => windows.push(Window {
                    total,
                    base,
                    additions: vec![(offset, value)],
                }),
            }
        }
    }
    windows.retain_mut(|Window { additions, .. }| {
        additions.sort();
        let span = additions[additions.len() - 1].0.checked_sub(additions[0].0);
        let values: VarSet = additions.iter().map(|addition| addition.1).collect();
        additions.chunk_by(|a, b| a.0 == b.0).count() >= ADDITIONS
            && span.is_some_and(|span| span <= SPAN)
            && values.len() <= VALUES
    });
    windows
}

/// Emits what goes before the loop, and gives what goes after it.
fn take(
    e: &mut Emitter,
    looped: &mut Loop,
    count: Var,
    window: &Window,
    affine: &Affine,
) -> Vec<Stmt> {
    let Window {
        total,
        base,
        ref additions,
    } = *window;
    let (least, most) = (additions[0].0, additions[additions.len() - 1].0);
    let plus = |e: &mut Emitter, var, by: i64| {
        let by = e.constant(by);
        e.binary(Binary::Add, var, by)
    };
    let (zero, span, index) = (e.constant(0_i64), most - least, looped.index());
    let runs = e.binary(Binary::Lt, zero, count);
    let (absent, length) = (e.constant(-0.0), plus(e, count, 2 * span));
    let mut padded = Vec::<(Var, Var)>::new();
    for &(_, value) in additions {
        if padded.iter().all(|pair| pair.0 != value) {
            let zeros = e.prim(Prim::Fill, &[absent, length]);
            padded.push((value, e.prim(Prim::Open, &[zeros])));
        }
    }
    let is_taken =
        |stmt: &Stmt| addition(stmt, affine, &e.vars).is_some_and(|a| (a.0, a.1) == (total, base));
    looped.body.stmts.retain(|stmt| !is_taken(stmt));
    let stores = e.region(|e| {
        let at = plus(e, index, span);
        (padded.iter()).for_each(|&(value, values)| e.accumulate(values, &[at], value));
        Vec::new()
    });
    looped.body.stmts.extend(stores.stmts);
    let after = e.region(|e| {
        let close = |&(value, values): &(Var, Var)| (value, e.prim(Prim::Close, &[values]));
        let closed: VarMap<Var> = padded.iter().map(close).collect();
        let first = affine.in_loop(base, index, &e.vars).first(e);
        let (first, touched) = (plus(e, first, least), plus(e, count, span));
        let touched = e.select(runs, touched, zero);
        e.counted(touched, |e, j| {
            let sum = additions.iter().fold(absent, |sum, &(offset, value)| {
                let at = plus(e, j, most - offset);
                let term = e.index(closed[&value], &[at]);
                e.binary(Binary::Add, sum, term)
            });
            let place = e.binary(Binary::Add, first, j);
            e.accumulate(total, &[place], sum);
            Vec::new()
        });
        Vec::new()
    });
    after.stmts
}
