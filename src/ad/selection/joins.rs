//! The places where several arrays meet in one variable: branches, loop state, and arrays of arrays.

use std::collections::BTreeMap;

use super::Resolver;
use super::reference::{self, Reference, Root, Roots, nesting};
use crate::analysis::identity::{Origins, is_float_array};
use crate::ir::*;

/// The most rows of a literal that its reads choose among.
const PACKED_ROWS: usize = 64;

/// How the arrays that meet in a variable are passed.
struct Join {
    ty: Type,
    borrowed: Roots,
    /// The variable that holds any array that is not borrowed. The tag names such an array by this
    /// variable.
    own: Option<Var>,
}

impl Join {
    fn levels(&self, e: &Emitter) -> usize {
        let around = |root: &Root| nesting(e.ty(root.array)) - nesting(&self.ty);
        1 + self.borrowed.values().map(around).max().unwrap_or(0)
    }

    fn fresh_fields(&self, e: &mut Emitter, ty: &Type) -> Vec<Var> {
        let count = 1 + self.levels(e) + self.ty.rank();
        (0..count).map(|_| e.vars.fresh(ty.clone())).collect()
    }

    /// The reference with these integers, where `own` is the variable that holds its own array.
    fn reference(&self, fields: &[Var], own: Var) -> Reference {
        let mut roots = self.borrowed.clone();
        let whole = Root {
            array: own,
            is_whole: true,
        };
        roots.extend(self.own.map(|name| (name, whole)));
        Reference::from_fields(roots, fields, self.ty.rank())
    }
}

impl Resolver<'_> {
    /// The roots of all these arrays.
    fn all_roots(&self, arrays: impl IntoIterator<Item = Var>) -> Roots {
        let mut all = Roots::new();
        for (name, root) in arrays.into_iter().flat_map(|array| self.roots(array)) {
            all.entry(name).or_insert(root).is_whole &= root.is_whole;
        }
        all
    }

    /// Whether an array is made outside the innermost open loop.
    fn is_foreign(&self, root: &Root) -> bool {
        self.aliases.depth(root.array).loops < self.depth.loops
    }

    fn is_visible(&self, root: &Root) -> bool {
        self.aliases.depth(root.array).regions <= self.depth.regions
    }

    /// What to pass for an array: the value of the join's own variable, and the integers.
    fn pass(&mut self, array: Var, join: &Join) -> (Var, Vec<Var>) {
        let is_own = |root| !join.borrowed.contains_key(&root);
        let levels = join.levels(self.e);
        if !self.roots(array).into_keys().any(is_own) {
            let fields = self.reference(array).fields(self.e, levels);
            return (self.e.placeholder(&join.ty), fields);
        }
        let own_tag = reference::tag(
            self.e,
            join.own.expect("a variable for what is not borrowed"),
        );
        let Some(mut given) = self.references.get(&array).cloned() else {
            let mut whole = Reference::to(self.e, array);
            whole.tag = own_tag;
            return (array, whole.fields(self.e, levels));
        };
        let value = given.array(self.e, &join.ty, is_own);
        let (chosen, zero) = (given.tag, self.e.constant(0_i64));
        for &root in given.roots.keys().filter(|&&root| is_own(root)) {
            let tag = reference::tag(self.e, root);
            let is_this = self.e.binary(Binary::Eq, chosen, tag);
            given.tag = self.e.select(is_this, own_tag, given.tag);
            given.offsets[0] = self.e.select(is_this, zero, given.offsets[0]);
        }
        (value, given.fields(self.e, levels))
    }

    /// An `If`, or a `Recompute` as a branch with one side.
    pub fn branch(&mut self, stmt: &mut Stmt) {
        let outside = self.depth;
        self.depth = outside.inside(&stmt.op);
        let mut sides = stmt.op.regions_mut();
        sides.iter_mut().for_each(|side| self.stmts(side));
        self.depth = outside;
        for k in 0..stmt.results.len() {
            let result = stmt.results[k];
            if !is_float_array(self.e.ty(result)) {
                continue;
            }
            let join = self.join_sides(result, sides.iter().map(|side| side.results[k]));
            for side in &mut sides {
                let array = side.results[k];
                let (value, fields) = self.append(side, |this| match &join {
                    Some(join) => this.pass(array, join),
                    None => (this.whole(array), Vec::new()),
                });
                side.results[k] = value;
                side.results.extend(fields);
            }
            if let Some(join) = join {
                let fields = join.fresh_fields(self.e, &Type::I64);
                self.references
                    .insert(result, join.reference(&fields, result));
                stmt.results.extend(fields);
            }
        }
    }

    /// A loop's state is passed by reference only if the result is just read. Otherwise it is
    /// passed by value, as is an array made in this iteration, and its cotangent is passed back the
    /// same way.
    fn join_sides(&self, result: Var, arrays: impl Iterator<Item = Var>) -> Option<Join> {
        let is_only_read = self.depth.loops > 0 && !self.aliases.escaping.contains(&result);
        let borrows = |root: &Root| {
            self.is_foreign(root)
                || (is_only_read
                    && self.is_visible(root)
                    && self.aliases.carried.contains(&root.array))
        };
        let (borrowed, others): (BTreeMap<_, _>, _) =
            (self.all_roots(arrays).into_iter()).partition(|(_, root)| borrows(root));
        (!borrowed.is_empty() || others.is_empty()).then(|| Join {
            ty: self.e.ty(result).clone(),
            borrowed,
            own: (!others.is_empty()).then_some(result),
        })
    }

    /// The joins of those states of a loop that borrow, by output.
    fn join_states(&self, looped: &Loop, results: &[Var]) -> BTreeMap<usize, Join> {
        let mut states: BTreeMap<usize, (Var, Var, Origins)> = BTreeMap::new();
        for (k, output) in looped.outputs.iter().enumerate() {
            if let Output::Carry { param, init, .. } = *output
                && is_float_array(self.e.ty(param))
            {
                states.insert(
                    k,
                    (param, init, self.aliases.origins(looped, param, self.depth)),
                );
            }
        }
        // An array that the outer loop passes through this one, and then updates or carries, must
        // stay a value and not become a reference.
        let is_handed_through = |k: &usize| {
            self.depth.loops > 0
                && self.aliases.escaping.contains(&results[*k])
                && (states[k].2.states.iter())
                    .flat_map(|j| self.roots(states[j].1).into_values())
                    .any(|root| !self.is_foreign(&root))
        };
        let owns =
            |k: &usize| states[k].2.is_made || states[k].2.states.iter().any(is_handed_through);
        let owners: Vec<usize> = states.keys().copied().filter(owns).collect();
        let mut joins = BTreeMap::new();
        for (&k, (param, _, origins)) in &states {
            let borrowers = origins.states.iter().filter(|j| !owners.contains(j));
            let arrays = borrowers
                .map(|j| states[j].1)
                .chain(origins.outer.iter().copied());
            let mut borrowed = self.all_roots(arrays);
            let tables = origins
                .outer
                .iter()
                .filter_map(|array| self.tables.get(array));
            borrowed.extend(tables.flat_map(|table| table.roots.clone()));
            let ty = self.e.ty(*param).clone();
            borrowed.retain(|_, root| nesting(self.e.ty(root.array)) >= nesting(&ty));
            borrowed.values_mut().for_each(|root| root.is_whole = false);
            let join = Join {
                ty,
                borrowed,
                own: owners.contains(&k).then_some(*param),
            };
            if !join.borrowed.is_empty() || join.own.is_none() {
                joins.insert(k, join);
            }
        }
        joins
    }

    pub fn repeat(&mut self, stmt: &mut Stmt) {
        let (outside, inside) = (self.depth, self.depth.inside(&stmt.op));
        let (Op::Loop(looped), results) = (&mut stmt.op, &mut stmt.results) else {
            unreachable!("a loop");
        };
        let (joins, count) = (self.join_states(looped, results), results.len());
        for k in 0..count {
            let Output::Carry {
                param,
                init,
                same_shape,
            } = looped.outputs[k]
            else {
                continue;
            };
            let Some(join) = joins.get(&k) else {
                let init = self.whole(init);
                looped.outputs[k] = Output::Carry {
                    param,
                    init,
                    same_shape,
                };
                continue;
            };
            let (value, first) = self.pass(init, join);
            let fields = join.fresh_fields(self.e, &Type::I64);
            looped.outputs[k] = Output::carry(param, value);
            let carries = fields
                .iter()
                .zip(first)
                .map(|(&p, init)| Output::carry(p, init));
            looped.outputs.extend(carries);
            self.references
                .insert(param, join.reference(&fields, param));
        }
        self.depth = inside;
        self.stmts(&mut looped.body);
        self.depth = outside;
        let yielded = looped.body.results.clone();
        for (k, &array) in yielded.iter().enumerate() {
            let (value, fields) = self.append(&mut looped.body, |this| match joins.get(&k) {
                Some(join) => this.pass(array, join),
                None => (this.whole(array), Vec::new()),
            });
            looped.body.results[k] = value;
            looped.body.results.extend(fields);
            if let Some(join) = joins.get(&k) {
                let fields = join.fresh_fields(self.e, &Type::I64);
                self.references
                    .insert(results[k], join.reference(&fields, results[k]));
                results.extend(fields);
            }
        }
        for (k, &array) in yielded.iter().enumerate() {
            if looped.outputs[k] == Output::Collect && is_float_array(self.e.ty(array)) {
                self.collect(looped, results, array, k);
            }
        }
    }

    /// Collects references beside the rows, if every row lies outside the loop.
    fn collect(&mut self, looped: &mut Loop, results: &mut VarList, row: Var, k: usize) {
        let join = self.join_rows(&[row]);
        if !join.borrowed.values().all(|root| self.is_visible(root)) {
            return;
        }
        let (_, fields) = self.append(&mut looped.body, |this| this.pass(row, &join));
        looped
            .outputs
            .extend(fields.iter().map(|_| Output::Collect));
        looped.body.results.extend(fields);
        let columns = join.fresh_fields(self.e, &Type::array(Type::I64, 1));
        self.tables
            .insert(results[k], join.reference(&columns, row));
        results.extend(columns);
    }

    /// Packs references beside the rows, if one of them lies outside the loop.
    pub fn pack(&mut self, rows: &[Var], result: Var) {
        let join = self.join_rows(rows);
        if rows.len() > PACKED_ROWS || !join.borrowed.values().any(|root| self.is_foreign(root)) {
            return;
        }
        let fields: Vec<Vec<Var>> = rows.iter().map(|&row| self.pass(row, &join).1).collect();
        let column = |k: usize| {
            let integers: Vec<Var> = fields.iter().map(|row| row[k]).collect();
            self.e.prim(Prim::Pack, &integers)
        };
        let columns: Vec<Var> = (0..fields[0].len()).map(column).collect();
        self.tables.insert(result, join.reference(&columns, result));
    }

    fn join_rows(&self, rows: &[Var]) -> Join {
        Join {
            ty: self.e.ty(rows[0]).clone(),
            borrowed: self.all_roots(rows.iter().copied()),
            own: None,
        }
    }
}
