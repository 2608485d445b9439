//! Computes once, into a table, the calls that depend on inner loops' indices but not an outer's.
//!
//! ```text
//! loop t { loop i { .. log(p[i]) .. } }    =>    l = build i { log(p[i]) };  loop t { loop i { .. l[i] .. } }
//! ```

use crate::ir::*;

/// The most statements that are copied for one table.
const SLICE: usize = 32;

/// Gives whether it made any.
pub fn tabulate(program: &mut Program) -> bool {
    let mut found = false;
    program.replace_stmts(|e, mut stmt| {
        if let Op::Loop(looped) = &mut stmt.op
            && let Some(count) = looped.count()
        {
            let local = looped
                .carried()
                .map(|c| c.0)
                .chain([looped.index()])
                .collect();
            let mut search = Search {
                e,
                count,
                local,
                axes: Vec::new(),
                fixed: VarMap::default(),
            };
            found |= search.region(&mut looped.body);
        }
        e.push(stmt);
    });
    found
}

struct Search<'a> {
    e: &'a mut Emitter,
    /// The outer loop's trip count.
    count: Var,
    local: VarSet,
    /// The index and count of each inner loop around the current statement.
    axes: Vec<(Var, Var)>,
    /// The scalars that depend on no local but those indices.
    fixed: VarMap<Stmt>,
}

impl Search<'_> {
    fn region(&mut self, region: &mut Region) -> bool {
        let mut found = false;
        for stmt in &mut region.stmts {
            self.local.extend(&stmt.results);
            if let Op::Loop(looped) = &mut stmt.op
                && let Some(count) = looped.count().filter(|count| !self.local.contains(count))
            {
                self.local.extend(looped.carried().map(|c| c.0));
                self.axes.push((looped.index(), count));
                found |= self.region(&mut looped.body);
                self.axes.pop();
            }
            let (Some((prim, args)), &[result]) = (stmt.prim(), &stmt.results[..]) else {
                continue;
            };
            let is_fixed = |arg: &Var| !self.local.contains(arg) || self.fixed.contains_key(arg);
            if self.e.ty(result).is_scalar() && args.iter().all(is_fixed) {
                let is_call = prim.is_call();
                self.fixed.insert(result, stmt.clone());
                if is_call && let Some(table) = self.table(result) {
                    let indices = self.axes.iter().map(|axis| axis.0);
                    stmt.op = Op::Prim(Prim::Index, [table].into_iter().chain(indices).collect());
                    self.fixed.insert(result, stmt.clone());
                    found = true;
                }
            }
        }
        found
    }

    fn table(&mut self, value: Var) -> Option<Var> {
        let mut stmts = Vec::new();
        self.slice(value, &mut stmts, SLICE)?;
        let (params, mut dims): (Vec<Var>, Vec<Var>) = self.axes.iter().copied().unzip();
        // Then the table is no larger than an array that exists.
        let reads_as_much = |stmt: &Stmt| matches!(stmt.prim(), Some((Prim::Index, args)) if params.iter().all(|i| args.contains(i)));
        if params.is_empty() || !stmts.iter().any(reads_as_much) {
            return None;
        }
        self.e.at = stmts.last()?.at;
        let zero = self.e.constant(0_i64);
        let runs = self.e.binary(Binary::Lt, zero, self.count);
        dims[0] = self.e.select(runs, dims[0], zero);
        let element = Region {
            params,
            stmts,
            results: vec![value],
        };
        Some(
            self.e
                .build(&dims, &mut |e, indices| e.inline(&element, indices)[0]),
        )
    }

    fn slice(&self, var: Var, stmts: &mut Vec<Stmt>, depth: usize) -> Option<()> {
        let is_new = !stmts.iter().any(|stmt| stmt.results[0] == var);
        if let Some(stmt) = self.fixed.get(&var).filter(|_| is_new) {
            let depth = depth.checked_sub(1)?;
            stmt.free()
                .into_iter()
                .try_for_each(|arg| self.slice(arg, stmts, depth))?;
            stmts.push(stmt.clone());
        }
        (stmts.len() <= SLICE).then_some(())
    }
}
