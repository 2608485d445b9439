//! The versions of an array that a loop carries, where each is made from the one before.

use crate::ir::*;

/// The array as one variable that is updated: nothing reads a version after the next is made, and
/// nothing does more than read its sizes, index it and update it.
#[derive(Default)]
pub struct Versions {
    pub all: VarSet,
    /// The statements that index or update one.
    pub accesses: Vec<Stmt>,
}

impl Versions {
    /// Of the loop's output at this position, whose parameter is `param`.
    pub fn of(looped: &Loop, output: usize, param: Var) -> Option<Self> {
        let mut versions = Self::default();
        versions.all.insert(param);
        let last = versions.through(&looped.body, param)?;
        (last != param && versions.position(&looped.body, last)? == Some(output))
            .then_some(versions)
    }

    /// Where a region gives its last version, provided that it gives no other.
    fn position(&self, region: &Region, last: Var) -> Option<Option<usize>> {
        let mut given = region
            .results
            .iter()
            .enumerate()
            .filter(|(_, var)| self.all.contains(var));
        match (given.next(), given.next()) {
            (None, _) => Some(None),
            (Some((k, &var)), None) if var == last => Some(Some(k)),
            _ => None,
        }
    }

    /// The version at the end of a region.
    fn through(&mut self, region: &Region, first: Var) -> Option<Var> {
        region.stmts.iter().try_fold(first, |current, stmt| {
            let next = self.after(stmt, current)?;
            self.all.insert(next);
            Some(next)
        })
    }

    fn after(&mut self, stmt: &Stmt, current: Var) -> Option<Var> {
        let mut operands = 0;
        stmt.op
            .operands(|var| operands += usize::from(self.all.contains(var)));
        match &stmt.op {
            Op::Prim(..) if operands == 0 => Some(current),
            Op::Prim(Prim::Dim(_), _) => Some(current),
            Op::Prim(prim @ (Prim::Index | Prim::Update), args)
                if operands == 1 && args[0] == current =>
            {
                self.accesses.push(stmt.clone());
                Some(if *prim == Prim::Index {
                    current
                } else {
                    stmt.results[0]
                })
            }
            Op::If(_, sides) => {
                let last = [
                    self.through(&sides[0], current)?,
                    self.through(&sides[1], current)?,
                ];
                match [
                    self.position(&sides[0], last[0])?,
                    self.position(&sides[1], last[1])?,
                ] {
                    [None, None] if last == [current; 2] => Some(current),
                    [Some(k), Some(other)] if k == other => Some(stmt.results[k]),
                    _ => None,
                }
            }
            Op::Loop(inner) => {
                let carried =
                    inner
                        .outputs
                        .iter()
                        .enumerate()
                        .find_map(|(k, output)| match *output {
                            Output::Carry { param, init, .. } if init == current => {
                                Some((k, param))
                            }
                            _ => None,
                        });
                let (output, first) = (
                    carried.map(|(k, _)| k),
                    carried.map_or(current, |(_, param)| param),
                );
                self.all.insert(first);
                let last = self.through(&inner.body, first)?;
                let is_threaded = operands == usize::from(carried.is_some())
                    && self.position(&inner.body, last)? == output
                    && (carried.is_some() || last == current);
                is_threaded.then(|| output.map_or(current, |k| stmt.results[k]))
            }
            _ => {
                let mut is_used = false;
                stmt.uses(&mut |var| is_used |= self.all.contains(&var));
                (!is_used).then_some(current)
            }
        }
    }
}
