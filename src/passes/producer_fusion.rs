//! Chooses the builds whose elements are computed where they are read, and never stored.
//!
//! A build qualifies if it is only ever indexed, and inlining repeats no work worth keeping: it
//! only moves data, or is very cheap, or one loop reads each element at most once.
//!
//! Where a row takes work of its own that grows with a size, only the outer axis is inlined, and
//! the row is computed before the loop that reads it. A later round treats that row as any build.
//!
//! ```text
//! p = build i { s = sum ..; build j { f(s, j) } };  loop i { loop j { if c { p[i, j] } } }
//!     =>    loop i { s = sum ..; row = build j { f(s, j) }; loop j { if c { row[j] } } }
//! ```

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::analysis::{Affine, Product, consumed_arrays, cost, has_effects};
use crate::ir::*;

/// Arithmetic of this cost or less is cheaper to repeat than to store and load.
const REPEATABLE: usize = 4;
/// Index arithmetic of this size or less counts as a view.
const VIEW_SIZE: usize = 12;
/// Reads outside any loop that may each recompute an element.
const POINT_READS: usize = 8;
/// The statements that copying one build to several places may add.
const GROWTH: usize = 1000;
const COSTLY: usize = 100;

#[derive(Default)]
pub struct Choice {
    /// The results of the builds to inline.
    pub builds: VarSet,
    /// By a loop's index, the rows to compute before that loop: each a build's result and an index.
    pub rows: VarMap<Vec<(Var, Var)>>,
}

pub fn choose(program: &Program) -> Choice {
    let mut survey = Survey {
        consumed: consumed_arrays(&program.body, &program.vars),
        ..Survey::new(&program.vars)
    };
    survey.region(&program.body);
    let (mut chosen, mut rows) = (VarMap::default(), VarMap::<Vec<_>>::default());
    for build in survey.builds.iter().filter(|build| !build.is_needed_whole) {
        let mut weight = survey.weigh(build.stmt, &chosen);
        weight.grows |= build.is_read_by_rows;
        // A product is far faster whole. But a sum of its elements must store none of them.
        let is_product = build
            .stmt
            .as_loop()
            .is_some_and(|l| Product::built_by(l, survey.vars).is_some());
        let is_summed = build
            .elements
            .iter()
            .all(|element| survey.summed.contains(element));
        let has_sweeps = build.reads.values().any(|&read| read != Read::Point);
        let loses_lanes = !has_sweeps && build.reads.len() > 1 && build.is_abreast(survey.vars);
        if build.pays(weight) && !(is_product && has_sweeps && !is_summed) && !loses_lanes {
            chosen.extend(build.stmt.results.iter().map(|&var| (var, weight)));
            for &(before, row) in build.rows.iter().flatten().filter(|_| weight.row_grows) {
                rows.entry(before).or_default().push(row);
            }
        }
    }
    let builds = chosen.into_keys().collect();
    Choice { builds, rows }
}

/// The loop whose arrays are all that a loop of `Stack`s yields, and are used for nothing else.
pub fn row_loop(outer: &Loop) -> Option<&Stmt> {
    let inner = outer.body.stmts.last()?;
    let stacks = outer.outputs.iter().all(|o| matches!(o, Output::Stack(_)));
    let yields_rows = outer.body.results.iter().all(|v| inner.results.contains(v));
    (stacks && yields_rows && is_build(inner)).then_some(inner)
}

fn is_build(stmt: &Stmt) -> bool {
    let all_arrays = |looped: &Loop| looped.outputs.iter().all(Output::is_array);
    !stmt.results.is_empty() && stmt.as_loop().is_some_and(all_arrays)
}

fn axes(stmt: &Stmt) -> usize {
    1 + stmt.as_loop().and_then(row_loop).map_or(0, axes)
}

/// Whether a statement's own time depends on a size.
fn grows(stmt: &Stmt) -> bool {
    match stmt.prim() {
        Some((prim, _)) => !prim.is_cheap() && !prim.is_call() && *prim != Prim::Accumulate,
        None => !matches!(stmt.op, Op::If(..) | Op::Recompute(_)),
    }
}

/// What computing one element takes, inlined operands included.
#[derive(Clone, Copy, Default)]
struct Weight {
    size: usize,
    arithmetic: usize,
    reads_consumed: bool,
    /// Whether the time of one read depends on a size.
    grows: bool,
    /// Whether that holds of the work that the elements of a row share.
    row_grows: bool,
}

struct Build<'a> {
    stmt: &'a Stmt,
    /// How many loops lie around it.
    depth: usize,
    region: usize,
    writes_before: usize,
    is_needed_whole: bool,
    /// By the indices, since equal reads share their work.
    reads: FxHashMap<VarList, Read>,
    /// The results of the reads.
    elements: Vec<Var>,
    is_read_after_write: bool,
    /// Whether a read takes a row whole.
    is_read_by_rows: bool,
    /// The rows that inner loops read, each after the index of the outermost such loop. `None` if a
    /// row might be met twice, or might not exist.
    rows: Option<Vec<(Var, (Var, Var))>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Read {
    Point,
    /// In loops that reach each element at most once, in the build's own order.
    Sweep,
    /// Likewise, in another order, so that work on a whole row would be repeated.
    Transposed,
    Repeated,
}

impl Build<'_> {
    /// Whether it runs a few recurrences, which in lanes take the time of one.
    fn is_abreast(&self, vars: &Vars) -> bool {
        self.stmt.as_loop().is_some_and(|looped| {
            let count = looped.count().and_then(|count| vars.int(count));
            count.is_some_and(|count| count <= POINT_READS as i64) && looped.has_recurrences()
        })
    }

    fn pays(&self, weight: Weight) -> bool {
        let count = |kind| self.reads.values().filter(|&&read| read == kind).count();
        if weight.reads_consumed && self.is_read_after_write {
            return false;
        }
        if weight.size * self.elements.len().saturating_sub(self.stmt.results.len()) > GROWTH {
            return false;
        }
        if weight.row_grows && self.rows.is_none() {
            return false;
        }
        if weight.arithmetic == 0 && weight.size <= VIEW_SIZE && !weight.grows {
            return true;
        }
        let sweeps = count(Read::Sweep) + count(Read::Transposed);
        let repeatable = weight.arithmetic <= REPEATABLE && weight.size <= 2 * VIEW_SIZE;
        let rows_are_bare = self.stmt.as_loop().is_some_and(|l| l.body.stmts.len() == 1);
        count(Read::Repeated) == 0
            && count(Read::Point) <= POINT_READS
            && (count(Read::Transposed) == 0 || repeatable || rows_are_bare)
            && (sweeps <= 1 || (repeatable && (sweeps - 1) * weight.arithmetic <= REPEATABLE))
    }
}

struct Survey<'a> {
    vars: &'a Vars,
    consumed: VarSet,
    /// The values that loops add up.
    summed: VarSet,
    builds: Vec<Build<'a>>,
    build_of: VarMap<usize>,
    /// The indices of the loops around the current statement.
    loops: Vec<Var>,
    counts: VarMap<Var>,
    /// The outermost of those loops, and its indices once a read of a build has needed them.
    nest: Option<(&'a Loop, OnceCell<Affine>)>,
    /// The results of searches. Reading a winner again is little beside the search.
    winners: VarSet,
    /// For each open region, the overwrites up to the end of its current statement.
    writes: Vec<usize>,
}

impl<'a> Survey<'a> {
    fn new(vars: &'a Vars) -> Self {
        Self {
            vars,
            consumed: VarSet::default(),
            summed: VarSet::default(),
            builds: Vec::new(),
            build_of: VarMap::default(),
            loops: Vec::new(),
            counts: VarMap::default(),
            nest: None,
            winners: VarSet::default(),
            writes: Vec::new(),
        }
    }

    fn region(&mut self, region: &'a Region) {
        let level = self.writes.len();
        self.writes.push(0);
        for stmt in &region.stmts {
            let mut overwrites =
                |s: &Stmt| matches!(s.prim(), Some((Prim::Update | Prim::Open, _)));
            self.writes[level] +=
                usize::from(!self.consumed.is_empty() && stmt.any(&mut overwrites));
            self.stmt(stmt);
            if is_build(stmt) && !has_effects(stmt, self.vars) {
                let id = self.builds.len();
                self.build_of.extend(stmt.results.iter().map(|&v| (v, id)));
                self.builds.push(Build {
                    stmt,
                    depth: self.loops.len(),
                    region: level,
                    writes_before: self.writes[level],
                    is_needed_whole: false,
                    reads: FxHashMap::default(),
                    elements: Vec::new(),
                    is_read_after_write: false,
                    is_read_by_rows: false,
                    rows: Some(Vec::new()),
                });
            }
        }
        region.results.iter().for_each(|&var| self.need_whole(var));
        self.writes.pop();
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        match &stmt.op {
            Op::Prim(Prim::Index, args) => self.read(args[0], &args[1..], stmt.results[0]),
            op => op.operands(|&var| self.need_whole(var)),
        }
        if let Some(looped) = stmt.as_loop() {
            let yields = looped.outputs.iter().zip(&looped.body.results);
            self.summed.extend(
                yields
                    .filter(|(output, _)| matches!(output, Output::Sum(_)))
                    .map(|pair| *pair.1),
            );
        }
        let outputs = stmt.as_loop().into_iter().flat_map(|l| &l.outputs);
        let searches = outputs
            .zip(&stmt.results)
            .filter(|(o, _)| matches!(o, Output::ArgMax | Output::ArgMin));
        self.winners.extend(searches.map(|(_, &winner)| winner));
        let index = stmt.as_loop().map(Loop::index);
        if self.loops.is_empty() {
            self.nest = stmt.as_loop().map(|looped| (looped, OnceCell::new()));
        }
        self.loops.extend(index);
        (self.counts).extend(index.zip(stmt.as_loop().and_then(Loop::count)));
        stmt.op.regions().into_iter().for_each(|r| self.region(r));
        self.loops.truncate(self.loops.len() - index.iter().len());
    }

    /// Call it only inside a loop.
    fn affine(&self) -> &Affine {
        let (looped, affine) = self.nest.as_ref().expect("a loop");
        affine.get_or_init(|| Affine::of_loop(looped, self.vars))
    }

    fn need_whole(&mut self, var: Var) {
        if let Some(&id) = self.build_of.get(&var) {
            self.builds[id].is_needed_whole = true;
        }
    }

    fn read(&mut self, array: Var, indices: &[Var], element: Var) {
        let Some(&id) = self.build_of.get(&array) else {
            return;
        };
        self.read_row(id, array, indices[0]);
        let is_dealt = self.is_dealt(indices, self.builds[id].depth);
        let axis_of = |&index: &Var| {
            (indices.iter()).position(|&i| self.affine().moves_by_one(i, index, self.vars))
        };
        let swept: Option<Vec<usize>> = self.loops[self.builds[id].depth..]
            .iter()
            .map(axis_of)
            .collect();
        let build = &mut self.builds[id];
        let read = match swept {
            None if is_dealt => Read::Sweep,
            None => Read::Repeated,
            Some(axes) if axes.is_empty() => Read::Point,
            Some(_) if indices.iter().any(|i| self.winners.contains(i)) => Read::Point,
            Some(axes) if axes.is_sorted() => Read::Sweep,
            Some(_) => Read::Transposed,
        };
        build.is_needed_whole |= indices.len() > axes(build.stmt);
        build.is_read_by_rows |= indices.len() < axes(build.stmt);
        build.is_read_after_write |= self.writes[build.region] > build.writes_before;
        build.elements.push(element);
        let known = build.reads.entry(indices.into()).or_insert(read);
        if read == Read::Repeated {
            *known = read;
        }
    }

    /// Whether two loops, from this depth on, read `x[j * count + i]` for each `i` below `count`.
    fn is_dealt(&self, indices: &[Var], depth: usize) -> bool {
        let (&[index], &[outer, inner]) = (indices, &self.loops[depth..]) else {
            return false;
        };
        let mut linear = self.affine().in_loop(index, outer, self.vars);
        linear
            .terms
            .retain(|term| !self.affine().is_outside(term.0, outer));
        let count = self.counts.get(&outer).and_then(|&n| self.vars.int(n));
        linear.stride == 1 && count.is_some_and(|count| linear.terms[..] == [(inner, count)])
    }

    fn read_row(&mut self, id: usize, array: Var, index: Var) {
        let (stmt, depth) = (self.builds[id].stmt, self.builds[id].depth);
        let around = &self.loops[depth..];
        if around.is_empty() {
            return;
        }
        let inner = match self.affine().depth(index).saturating_sub(depth) {
            0 => Some(around),
            1 if self.affine().moves_by_one(index, around[0], self.vars) => Some(&around[1..]),
            _ => None,
        };
        let length = stmt.as_loop().and_then(Loop::count);
        let exists = self.counts.get(&index).copied() == length;
        match (inner, &mut self.builds[id].rows) {
            (Some([]), _) => {}
            (Some(&[before, ..]), Some(rows)) if exists => rows.push((before, (array, index))),
            (_, rows) => *rows = None,
        }
    }

    fn weigh(&self, build: &Stmt, chosen: &VarMap<Weight>) -> Weight {
        let (mut weight, mut loops) = (Weight::default(), 0);
        build.uses(&mut |var| {
            let operand = chosen.get(&var).copied().unwrap_or_default();
            weight.size += operand.size;
            weight.arithmetic += operand.arithmetic;
            weight.reads_consumed |= operand.reads_consumed || self.consumed.contains(&var);
            weight.row_grows |= operand.row_grows && axes(build) > 1;
        });
        let mut is_long = |stmt: &Stmt| {
            let array = stmt.prim().and_then(|(_, args)| chosen.get(args.first()?));
            grows(stmt) || array.is_some_and(|array| array.grows)
        };
        let mut axis = build.as_loop().expect("a build is a loop");
        while let Some(row) = row_loop(axis).and_then(Stmt::as_loop) {
            let shared = &axis.body.stmts[..axis.body.stmts.len() - 1];
            weight.row_grows |= shared.iter().any(|stmt| stmt.any(&mut is_long));
            axis = row;
        }
        weight.grows = weight.row_grows || axis.body.any(&mut is_long);
        build.walk(&mut |stmt| {
            weight.size += 1;
            let is_float = || stmt.results.iter().any(|&v| *self.vars.ty(v) == Type::F64);
            weight.arithmetic += match &stmt.op {
                Op::Loop(_) => {
                    loops += 1;
                    0
                }
                Op::If(..) => REPEATABLE + 1,
                Op::Prim(Prim::Index | Prim::Select | Prim::Cast(_) | Prim::Pack, _) => 0,
                Op::Prim(Prim::Zero | Prim::Inject | Prim::StopGradient, _) => 0,
                Op::Prim(prim, args) if prim.is_cheap() => {
                    match (cost::cycles(prim, args, self.vars) / cost::ARITHMETIC) as usize {
                        1 => usize::from(is_float()),
                        operations => operations,
                    }
                }
                _ => COSTLY,
            };
        });
        weight.arithmetic += COSTLY * (loops - axes(build));
        weight
    }
}
