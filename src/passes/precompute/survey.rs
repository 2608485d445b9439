//! Which values are static, and which of those are worth keeping.

use crate::analysis::cost::{self, ARITHMETIC, DIVISION};
use crate::analysis::{Affine, influenced};
use crate::ir::*;

/// A table for the inside of loops has at most as many elements as the data, or so many.
const SMALL_TABLE: i64 = 1 << 16;
/// The most loops around a candidate.
const DEPTH: usize = 8;

pub struct Survey {
    /// What may depend on an argument.
    dynamic: VarSet,
    pub candidates: VarMap<Candidate>,
    pub has_static_checks: bool,
}

pub struct Candidate {
    /// The indices of the loops that it depends on, outermost first.
    pub axes: VarList,
}

/// The loops around a value that it depends on, as a bit for each.
type Axes = u8;

/// What reading a value from a table would save, if nothing else needs its operands.
#[derive(Clone, Copy, Default)]
struct Saving {
    cycles: f64,
    reads: bool,
}

/// Where a region lies, if its values can be kept.
#[derive(Clone, Copy)]
struct Site {
    /// The loops that decide whether it runs.
    control: Axes,
    is_in_branch: bool,
}

struct Walk<'a> {
    survey: Survey,
    vars: &'a Vars,
    affine: Affine,
    uses: Vec<u32>,
    largest: i64,
    /// The index and the count of each loop around the current statement.
    loops: Vec<(Var, i64)>,
    axes: VarMap<Axes>,
    savings: VarMap<Saving>,
}

impl Survey {
    pub fn of(program: &mut Program) -> Self {
        let tables = program.tables().into_values();
        let data: usize = tables.map(|table| table.1.elements.count()).sum();
        let Program { vars, body } = program;
        let dynamic = influenced(&body.stmts, body.params.iter().copied(), vars);
        let mut uses = vec![0; vars.count()];
        body.uses(&mut |var| uses[var.as_u32() as usize] += 1);
        let mut walk = Walk {
            survey: Self {
                dynamic,
                candidates: VarMap::default(),
                has_static_checks: false,
            },
            vars,
            affine: Affine::of(body, vars),
            uses,
            largest: SMALL_TABLE.max(data as i64),
            loops: Vec::new(),
            axes: VarMap::default(),
            savings: VarMap::default(),
        };
        let site = Site {
            control: 0,
            is_in_branch: false,
        };
        walk.region(body, Some(site));
        walk.survey
    }

    fn is_static(&self, var: Var) -> bool {
        !self.dynamic.contains(&var)
    }

    /// Whether a check's outcome, a branch's side or a loop's trip count is static, given that the
    /// statement runs.
    pub fn is_decided(&self, stmt: &Stmt) -> bool {
        match &stmt.op {
            Op::Prim(_, args) => args.iter().all(|&arg| self.is_static(arg)),
            Op::If(condition, _) => self.is_static(*condition),
            Op::Loop(looped) => {
                let (Iterations::Count(var) | Iterations::While(var)) = looped.iterations;
                self.is_static(var)
            }
            _ => false,
        }
    }
}

/// The sizes of the `k`th result, if the statement gives them. A scalar has none.
pub fn sizes(stmt: &Stmt, k: usize) -> Option<VarList> {
    match &stmt.op {
        Op::Loop(looped) if looped.outputs[k].is_array() => {
            let row = looped.outputs[k].row_dims();
            Some([&[looped.count()?], row].concat().into())
        }
        Op::External(call) => Some(call.results[k].1.clone()),
        Op::Prim(Prim::Fill, args) => Some(args[1..].into()),
        _ => None,
    }
}

impl Walk<'_> {
    fn region(&mut self, region: &Region, site: Option<Site>) {
        for stmt in &region.stmts {
            let is_decided = self.survey.is_decided(stmt);
            self.survey.has_static_checks |=
                is_decided && matches!(stmt.op, Op::Prim(Prim::Check(_), _));
            let site = site.map(|site| Site {
                control: site.control | self.axes_read_by(stmt),
                ..site
            });
            if let Some(site) = site {
                for (k, &result) in stmt.results.iter().enumerate() {
                    self.axes.insert(result, site.control);
                    if self.survey.is_static(result) && self.is_worth_keeping(stmt, k, site) {
                        self.offer(result, &sizes(stmt, k).unwrap_or_default());
                    }
                }
            }
            match &stmt.op {
                Op::Loop(looped) if is_decided => self.repeat(looped, site),
                // Outside loops the condition becomes a constant, and the next round looks inside.
                Op::If(_, sides) if is_decided => {
                    let site = site.filter(|_| !self.loops.is_empty()).map(|site| Site {
                        is_in_branch: true,
                        ..site
                    });
                    sides.iter().for_each(|side| self.region(side, site));
                }
                _ => {}
            }
        }
    }

    fn repeat(&mut self, looped: &Loop, site: Option<Site>) {
        let count = looped.count().and_then(|count| self.vars.int(count));
        let can_keep = site.is_some_and(|site| !site.is_in_branch) && self.loops.len() < DEPTH;
        let Some(count) = count.filter(|&count| count > 0 && can_keep) else {
            return self.region(&looped.body, None);
        };
        self.axes.insert(looped.index(), 1 << self.loops.len());
        self.loops.push((looped.index(), count));
        for (param, ..) in looped.carried() {
            self.axes.insert(param, self.all_axes());
            if self.survey.is_static(param) && *self.vars.ty(param) == Type::F64 {
                self.offer(param, &[]);
            }
        }
        let site = Site {
            control: 0,
            is_in_branch: false,
        };
        self.region(&looped.body, Some(site));
        self.loops.pop();
    }

    fn all_axes(&self) -> Axes {
        ((1_u32 << self.loops.len()) - 1) as Axes
    }

    fn axes_read_by(&self, stmt: &Stmt) -> Axes {
        let of = |var: &Var| match self.vars.ty(*var).is_accumulator() {
            true => self.all_axes(),
            false => self.axes.get(var).copied().unwrap_or(0),
        };
        match self.loops.is_empty() {
            true => 0,
            false => stmt.free().iter().fold(0, |all, var| all | of(var)),
        }
    }

    /// Makes a value of these sizes a candidate, if its table would not be too large. Outside
    /// loops it is stored anyway.
    fn offer(&mut self, var: Var, sizes: &[Var]) {
        let depends = |(k, _): &(usize, _)| self.axes[&var] >> k & 1 == 1;
        let loops = self.loops.iter().copied().enumerate().filter(depends);
        let (axes, counts): (VarList, Vec<i64>) = loops.map(|pair| pair.1).unzip();
        let sizes = sizes.iter().map(|&size| self.vars.int(size));
        let elements = (counts.into_iter().map(Some).chain(sizes))
            .try_fold(1_i64, |all, size| all.checked_mul(size?));
        if self.loops.is_empty() || elements.is_some_and(|n| (1..=self.largest).contains(&n)) {
            self.survey.candidates.insert(var, Candidate { axes });
        }
    }

    fn is_worth_keeping(&mut self, stmt: &Stmt, k: usize, site: Site) -> bool {
        let (result, is_outermost) = (stmt.results[k], self.loops.is_empty());
        let ty = self.vars.ty(result);
        if ty.is_nested() || ty.is_accumulator() {
            return false;
        }
        match (stmt.prim(), ty.is_scalar()) {
            (_, true) if is_outermost => true,
            (Some((prim, _)), false) => is_outermost && (*prim == Prim::Pack || prim.takes_over()),
            (None, false) => is_outermost || (!site.is_in_branch && sizes(stmt, k).is_some()),
            // Branches on conditions and on the index are left for the schedule to see.
            _ if ![Type::F64, Type::I64].contains(ty) => false,
            (None, true) => true,
            (Some((prim, args)), true) => self.saves(prim, args, result),
        }
    }

    /// Whether a read from a table is cheaper than an operation inside a loop.
    fn saves(&mut self, prim: &Prim, args: &[Var], result: Var) -> bool {
        let (index, _) = *self.loops.last().expect("a loop");
        let step = |var| self.affine.in_loop(var, index, self.vars);
        let is_fixed = |var| {
            (self.affine.along(var, index, self.vars)).is_some_and(|linear| linear.stride == 0)
        };
        let mut saving = match (prim, args) {
            (Prim::Index, &[_, ref leading @ .., last]) => {
                let is_straight = leading.iter().all(|&i| is_fixed(i))
                    && (is_fixed(last) || self.affine.moves_by_one(last, index, self.vars));
                Saving {
                    cycles: if is_straight { 0.0 } else { ARITHMETIC },
                    reads: true,
                }
            }
            // A table of the wide type would take twice the memory.
            (Prim::Cast(_), &[x]) if self.vars.ty(x).scalar().bytes() < 8 => Saving::default(),
            (Prim::Dim(_), _) => Saving::default(),
            _ => Saving {
                cycles: cost::cycles(prim, args, self.vars),
                reads: false,
            },
        };
        for arg in args
            .iter()
            .filter(|arg| self.uses[arg.as_u32() as usize] == 1)
        {
            if let Some(operand) = self
                .savings
                .get(arg)
                .filter(|_| !self.affine.is_outside(*arg, index))
            {
                saving.cycles += operand.cycles;
                saving.reads |= operand.reads;
            }
        }
        self.savings.insert(result, saving);
        // An index that moves evenly makes better reads than a table of it would.
        let moves_evenly = *self.vars.ty(result) == Type::I64 && step(result).stride != 0;
        let least = if saving.reads { ARITHMETIC } else { DIVISION };
        saving.cycles >= least && !moves_evenly
    }
}
