//! Which values differ between the lanes of a vectorised loop, or why it cannot be one.

use rustc_hash::FxHashSet;

use super::crowding::crowded_places;
use super::stride::Strides;
use super::survey::Survey;
use crate::analysis::Graph;
use crate::ir::*;

/// More boundaries than this would leave few blocks whole.
const BOUNDARIES: usize = 6;
/// So few trips at either end of a loop are not worth a vector of their own.
const EDGE: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    /// An integer that grows by one from lane to lane.
    Consecutive,
    /// An integer that grows evenly.
    Stepped,
    /// Anything. An array so marked is wide.
    Scattered,
}

/// A branch's comparison of an index with a fixed limit. Blocks that straddle the limit are run
/// trip by trip, so in all others the lanes agree.
pub struct Boundary {
    pub result: Var,
    /// The comparison, and its operands.
    pub test: (Binary, [Var; 2]),
    pub moving: Var,
    pub limit: Var,
    pub may_wrap: bool,
    /// The result on all but a few trips, if that is known. Only such blocks are vectorised.
    pub usually: Option<bool>,
}

#[derive(Default)]
pub struct Variance {
    spreads: VarMap<Spread>,
    local: VarSet,
    pub boundaries: Vec<Boundary>,
    /// The outer matrices whose row for this trip is read many times over.
    pub staged: Vec<Var>,
    pub crowded: FxHashSet<VarList>,
}

type Verdict = Result<(), &'static str>;

impl Variance {
    pub fn of(looped: &Loop, vars: &Vars, survey: &Survey) -> Result<Self, &'static str> {
        if !looped.is_parallel() {
            return Err("each trip depends on the one before");
        }
        let is_ragged = |(output, &value): (&Output, &Var)| {
            let ty = vars.ty(value);
            ty.is_nested() || (*output == Output::Collect && !ty.is_scalar())
        };
        if looped
            .outputs
            .iter()
            .zip(&looped.body.results)
            .any(is_ragged)
        {
            return Err("it builds an array of arrays");
        }
        let mut variance = Self {
            boundaries: boundaries(looped, vars),
            crowded: crowded_places(looped, vars),
            ..Self::default()
        };
        looped.body.walk(&mut |stmt| {
            variance.local.extend(&stmt.results);
            stmt.op.bound(|&var| _ = variance.local.insert(var));
        });
        variance.spreads.insert(looped.index(), Spread::Consecutive);
        let mut walk = Walk {
            variance,
            vars,
            survey,
            index: looped.index(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.region(&looped.body, false, 0)?;
        }
        Ok(walk.variance)
    }

    pub fn spread(&self, var: Var) -> Option<Spread> {
        self.spreads.get(&var).copied()
    }

    pub fn varies(&self, var: Var) -> bool {
        self.spreads.contains_key(&var)
    }

    pub fn is_local(&self, var: Var) -> bool {
        self.local.contains(&var)
    }

    fn is_boundary(&self, comparison: Var) -> bool {
        self.boundaries
            .iter()
            .any(|boundary| boundary.result == comparison)
    }
}

fn boundaries(looped: &Loop, vars: &Vars) -> Vec<Boundary> {
    let mut conditions = VarSet::default();
    looped.body.walk(&mut |stmt| {
        if let Op::If(condition, _) = stmt.op {
            conditions.insert(condition);
        }
    });
    let (strides, mut found) = (Strides::of(looped), Vec::new());
    let is_small = |offset: i64| offset.unsigned_abs() <= EDGE;
    for stmt in looped.body.stmts.iter().rev() {
        let decides = stmt.results.iter().any(|var| conditions.contains(var));
        match stmt.prim().filter(|_| decides) {
            Some((Prim::Binary(op), &[a, b])) if *vars.ty(a) == Type::I64 => {
                let pairs = [(a, b), (b, a)].into_iter();
                let mut fitting =
                    pairs.filter(|&(m, l)| strides.rises(m).is_some() && strides.is_outer(l));
                found.extend(fitting.next().map(|(moving, limit)| Boundary {
                    result: stmt.results[0],
                    test: (*op, [a, b]),
                    moving,
                    limit,
                    usually: match (op, strides.offset(moving, vars).filter(|&by| is_small(by))) {
                        (Binary::Eq | Binary::Ne, _) => Some(*op == Binary::Ne),
                        (_, Some(_)) if Some(limit) == looped.count() => Some(moving == a),
                        (_, Some(_)) if vars.int(limit).is_some_and(is_small) => Some(moving == b),
                        _ => None,
                    },
                    may_wrap: moving != looped.index() && matches!(op, Binary::Lt | Binary::Le),
                }));
            }
            Some((_, args)) => {
                conditions.extend(args.iter().filter(|&&v| *vars.ty(v) == Type::BOOL))
            }
            None => {}
        }
    }
    if found.len() > BOUNDARIES {
        Vec::new()
    } else {
        found
    }
}

struct Walk<'a> {
    variance: Variance,
    vars: &'a Vars,
    survey: &'a Survey,
    index: Var,
    changed: bool,
}

impl Walk<'_> {
    fn varies(&self, var: Var) -> bool {
        self.variance.varies(var)
    }

    fn set(&mut self, var: Var, spread: Spread) -> Verdict {
        if !self.variance.is_local(var) {
            return Err("an outer array would have to differ between lanes");
        }
        self.changed |= self.variance.spreads.insert(var, spread) != Some(spread);
        Ok(())
    }

    fn scatter_if(&mut self, varies: bool, var: Var) -> Verdict {
        if varies {
            self.set(var, Spread::Scattered)
        } else {
            Ok(())
        }
    }

    /// A value becomes, or becomes part of, another. Arrays that share memory have one width.
    fn flow(&mut self, from: Var, to: Var) -> Verdict {
        self.scatter_if(self.varies(from), to)?;
        self.scatter_if(self.varies(to) && !self.vars.ty(from).is_scalar(), from)
    }

    fn uniform(&self, vars: &[Var], otherwise: &'static str) -> Verdict {
        if vars.iter().any(|&var| self.varies(var)) {
            Err(otherwise)
        } else {
            Ok(())
        }
    }

    fn region(&mut self, region: &Region, diverges: bool, depth: usize) -> Verdict {
        for stmt in &region.stmts {
            self.moves(stmt)?;
            match &stmt.op {
                Op::Prim(prim, args) => {
                    self.prim(prim, args, stmt.results.first().copied(), diverges, depth)?
                }
                Op::If(condition, sides) => {
                    let splits = self.varies(*condition);
                    for &result in stmt.results.iter().filter(|_| splits) {
                        if !self.vars.ty(result).is_scalar() {
                            return Err("a branch that differs between lanes gives an array");
                        }
                        self.set(result, Spread::Scattered)?;
                    }
                    sides
                        .iter()
                        .try_for_each(|side| self.region(side, diverges || splits, depth))?;
                }
                Op::Loop(looped) => {
                    self.region(&looped.body, diverges, depth + 1)?;
                    self.outputs(looped, &stmt.results)?;
                }
                Op::External(_) => return Err("it calls an external operation"),
                _ => unreachable!("not an operation of the core stage"),
            }
            self.moves(stmt)?;
        }
        Ok(())
    }

    fn moves(&mut self, stmt: &Stmt) -> Verdict {
        let mut verdict = Ok(());
        Graph::moves(stmt, |from, to| {
            verdict = verdict.and_then(|()| self.flow(from, to))
        });
        verdict
    }

    fn outputs(&mut self, looped: &Loop, results: &[Var]) -> Verdict {
        let (Trips::Count(trips) | Trips::While(trips)) = looped.trips;
        self.uniform(&[trips], "an inner loop's length differs between lanes")?;
        for ((output, &yielded), &result) in
            looped.outputs.iter().zip(&looped.body.results).zip(results)
        {
            match output {
                Output::Sum(init) => self.flow(*init, result)?,
                Output::Stack(dims) => {
                    self.uniform(dims, "an array's size differs between lanes")?
                }
                _ => {}
            }
            self.flow(yielded, result)?;
        }
        Ok(())
    }

    fn prim(
        &mut self,
        prim: &Prim,
        args: &[Var],
        result: Option<Var>,
        diverges: bool,
        depth: usize,
    ) -> Verdict {
        let any_varies = args.iter().any(|&arg| self.varies(arg));
        let Some(result) = result else {
            let adds_to_own =
                *prim == Prim::Accumulate && self.variance.is_local(self.survey.root(args[0]));
            return self.scatter_if(adds_to_own && (any_varies || diverges), args[0]);
        };
        let is_scalar = self.vars.ty(result).is_scalar();
        match (prim, args) {
            (Prim::Dim(_) | Prim::Empty(_), _) => Ok(()),
            (Prim::Table(_), _) => self.uniform(
                &[result],
                "a constant array would have to differ between lanes",
            ),
            (Prim::Fill, _) => self.uniform(args, "an array's size differs between lanes"),
            (Prim::Pack, _) => args
                .iter()
                .try_for_each(|&element| self.flow(element, result)),
            (Prim::Update, &[array, ref indices @ .., value]) => {
                self.uniform(indices, "an update's index differs between lanes")?;
                self.flow(array, result)?;
                self.flow(value, result)
            }
            (_, &[array, ref rest @ ..]) if !is_scalar => {
                self.uniform(rest, "each lane takes a different part of an array whole")?;
                self.flow(array, result)
            }
            (Prim::Index, &[matrix, row, column]) if row == self.index && !self.varies(column) => {
                let is_new =
                    !self.variance.is_local(matrix) && !self.variance.staged.contains(&matrix);
                self.variance
                    .staged
                    .extend((depth >= 2 && is_new).then_some(matrix));
                self.set(result, Spread::Scattered)
            }
            _ if !any_varies || self.variance.is_boundary(result) => Ok(()),
            _ => self.set(result, self.spread_of(prim, args)),
        }
    }

    fn spread_of(&self, prim: &Prim, args: &[Var]) -> Spread {
        use Binary::{Add, Mul, Sub};
        use Spread::*;
        let (Prim::Binary(op), &[a, b]) = (prim, args) else {
            return Scattered;
        };
        match (op, self.variance.spread(a), self.variance.spread(b)) {
            (_, Some(Scattered), _) | (_, _, Some(Scattered)) => Scattered,
            (Add | Sub, Some(Consecutive), None) | (Add, None, Some(Consecutive)) => Consecutive,
            (Add | Sub, ..) | (Mul, None, _) | (Mul, _, None) => Stepped,
            _ => Scattered,
        }
    }
}
