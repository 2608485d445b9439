//! Which values differ between the lanes of a vectorised loop, or why it cannot be one.

use super::{Context, Reason, Split};
use crate::analysis::Graph;
use crate::ir::*;

/// How a value differs from lane to lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    Uniform,
    /// An integer that grows evenly.
    Affine,
    /// Anything. Each scalar of such an array is a word for each lane.
    Varying,
}

#[derive(Default)]
pub struct Uniformity {
    spreads: VarMap<Spread>,
    local: VarSet,
    /// The outer matrices whose row for an iteration is read many times over. The lanes' rows are
    /// copied side by side first.
    pub staged: Vec<Var>,
}

type Verdict = Result<(), Reason>;

impl Uniformity {
    /// Of a parallel loop.
    pub(super) fn of(cx: &Context, looped: &Loop, splits: &[Split]) -> Result<Self, Reason> {
        let is_ragged = |(output, &value): (&Output, &Var)| {
            let ty = cx.vars.ty(value);
            ty.is_nested() || (*output == Output::Collect && !ty.is_scalar())
        };
        if (looped.outputs.iter().zip(&looped.body.results)).any(is_ragged) {
            return Err(Reason::RaggedResult);
        }
        let mut found = Self::default();
        looped.body.walk(&mut |stmt| {
            found.local.extend(&stmt.results);
            stmt.op.bound(|&var| _ = found.local.insert(var));
        });
        found.spreads.insert(looped.index(), Spread::Affine);
        let mut walk = Walk {
            found,
            cx,
            splits,
            index: looped.index(),
            changed: true,
        };
        while std::mem::take(&mut walk.changed) {
            walk.region(&looped.body, false, 0)?;
        }
        Ok(walk.found)
    }

    pub fn spread(&self, var: Var) -> Spread {
        self.spreads.get(&var).copied().unwrap_or(Spread::Uniform)
    }

    pub fn varies(&self, var: Var) -> bool {
        self.spreads.contains_key(&var)
    }

    /// Whether the loop's body defines it.
    pub fn is_local(&self, var: Var) -> bool {
        self.local.contains(&var)
    }
}

struct Walk<'a> {
    found: Uniformity,
    cx: &'a Context<'a>,
    splits: &'a [Split],
    index: Var,
    changed: bool,
}

impl Walk<'_> {
    fn varies(&self, var: Var) -> bool {
        self.found.varies(var)
    }

    fn set(&mut self, var: Var, spread: Spread) -> Verdict {
        if !self.found.is_local(var) {
            return Err(Reason::SharedArrayVaries);
        }
        self.changed |= self.found.spreads.insert(var, spread) != Some(spread);
        Ok(())
    }

    fn vary_if(&mut self, varies: bool, var: Var) -> Verdict {
        if varies {
            self.set(var, Spread::Varying)
        } else {
            Ok(())
        }
    }

    /// A value becomes, or becomes part of, another. Arrays that share memory have one width.
    fn flow(&mut self, from: Var, to: Var) -> Verdict {
        self.vary_if(self.varies(from), to)?;
        self.vary_if(self.varies(to) && !self.cx.vars.ty(from).is_scalar(), from)
    }

    fn uniform(&self, vars: &[Var], otherwise: Reason) -> Verdict {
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
                    let disagree = self.varies(*condition);
                    for &result in stmt.results.iter().filter(|_| disagree) {
                        if !self.cx.vars.ty(result).is_scalar() {
                            return Err(Reason::BranchGivesArray);
                        }
                        self.set(result, Spread::Varying)?;
                    }
                    sides
                        .iter()
                        .try_for_each(|side| self.region(side, diverges || disagree, depth))?;
                }
                Op::Loop(looped) => {
                    self.region(&looped.body, diverges, depth + 1)?;
                    self.outputs(looped, &stmt.results)?;
                }
                Op::External(_) => return Err(Reason::External),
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
        let (Iterations::Count(limit) | Iterations::While(limit)) = looped.iterations;
        self.uniform(&[limit], Reason::InnerLengthVaries)?;
        for ((output, &yielded), &result) in
            looped.outputs.iter().zip(&looped.body.results).zip(results)
        {
            match output {
                Output::Sum(init) => self.flow(*init, result)?,
                Output::Stack(dims) => self.uniform(dims, Reason::SizeVaries)?,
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
            let adds_to_own = *prim == Prim::Accumulate
                && self.found.is_local(self.cx.schedule.buffers.root(args[0]));
            return self.vary_if(adds_to_own && (any_varies || diverges), args[0]);
        };
        let is_scalar = self.cx.vars.ty(result).is_scalar();
        match (prim, args) {
            (Prim::Dim(_) | Prim::Empty(_), _) => Ok(()),
            (Prim::Table(_), _) => self.uniform(&[result], Reason::SharedArrayVaries),
            (Prim::Fill, _) => self.uniform(args, Reason::SizeVaries),
            (Prim::Pack, _) => args
                .iter()
                .try_for_each(|&element| self.flow(element, result)),
            (Prim::Update, &[array, ref indices @ .., value]) => {
                self.uniform(indices, Reason::UpdateVaries)?;
                self.flow(array, result)?;
                self.flow(value, result)
            }
            (_, &[array, ref rest @ ..]) if !is_scalar => {
                self.uniform(rest, Reason::PartVaries)?;
                self.flow(array, result)
            }
            (Prim::Index, &[matrix, row, column]) if row == self.index && !self.varies(column) => {
                let is_new = !self.found.is_local(matrix) && !self.found.staged.contains(&matrix);
                self.found
                    .staged
                    .extend((depth >= 2 && is_new).then_some(matrix));
                self.set(result, Spread::Varying)
            }
            _ if !any_varies || self.splits.iter().any(|split| split.result == result) => Ok(()),
            _ => self.set(result, self.spread_of(prim, args)),
        }
    }

    fn spread_of(&self, prim: &Prim, args: &[Var]) -> Spread {
        use Binary::{Add, Mul, Sub};
        use Spread::*;
        let (Prim::Binary(op), &[a, b]) = (prim, args) else {
            return Varying;
        };
        match (op, self.found.spread(a), self.found.spread(b)) {
            (_, Varying, _) | (_, _, Varying) => Varying,
            (Add | Sub, ..) | (Mul, Uniform, _) | (Mul, _, Uniform) => Affine,
            _ => Varying,
        }
    }
}
