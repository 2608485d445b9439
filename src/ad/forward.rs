//! Forward mode: every active value gets a tangent, computed beside it.

use super::external::{apply_rule, ends};
use super::{deep_zero, floats, rules, without_rule, zero_with_dims};
use crate::analysis::{Activity, Shapes};
use crate::ir::*;

/// Emits the function, and gives the tangents of its results that hold floats.
pub fn derive(e: &mut Emitter, derive: Derive, activity: &Activity, shapes: &Shapes) -> Vec<Var> {
    let Region {
        params,
        stmts,
        results,
    } = derive.function;
    let tangents = params.into_iter().zip(derive.seeds).collect();
    let mut forward = Forward {
        e,
        activity,
        shapes,
        tangents,
    };
    let at = forward.e.at;
    stmts.into_iter().for_each(|stmt| forward.stmt(stmt));
    forward.e.at = at;
    let results = floats(forward.e, &results);
    results
        .into_iter()
        .map(|var| forward.tangent(var))
        .collect()
}

struct Forward<'a> {
    e: &'a mut Emitter,
    activity: &'a Activity,
    shapes: &'a Shapes,
    tangents: VarMap<Var>,
}

impl Forward<'_> {
    fn tangent(&mut self, var: Var) -> Var {
        let known = self.tangents.get(&var).copied();
        // The array's own sizes, since the check that equates them with others may be still to come.
        let dims = self.shapes.dims.get(&var).map_or(&[][..], |dims| dims);
        known.unwrap_or_else(|| zero_with_dims(self.e, var, dims))
    }

    fn bind_fresh(&mut self, primal: Var) -> Var {
        let tangent = self.e.vars.fresh(self.e.ty(primal).linear());
        self.tangents.insert(primal, tangent);
        tangent
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        self.e.at = Position {
            phase: Phase::Forward,
            ..stmt.at
        };
        let active: Vec<usize> = (0..stmt.results.len())
            .filter(|&k| self.activity.includes(stmt.results[k]))
            .collect();
        match &mut stmt.op {
            Op::Prim(prim, args) => {
                let (prim, args) = (prim.clone(), args.clone());
                return self.prim(stmt, prim, &args);
            }
            Op::Custom(_) | Op::External(_) if active.is_empty() => return self.e.push(stmt),
            Op::External(_) => return self.external(stmt),
            Op::Custom(_) => return self.custom(stmt),
            Op::Loop(looped) => return self.repeat(std::mem::take(&mut looped.outputs), stmt),
            op => op
                .regions_mut()
                .into_iter()
                .for_each(|region| self.region(region, &active)),
        }
        for k in active {
            let tangent = self.bind_fresh(stmt.results[k]);
            stmt.results.push(tangent);
        }
        self.e.push(stmt);
    }

    /// Adds the tangents of the chosen results to a region's results.
    fn region(&mut self, region: &mut Region, chosen: &[usize]) {
        let at = self.e.at;
        self.e.open();
        std::mem::take(&mut region.stmts)
            .into_iter()
            .for_each(|stmt| self.stmt(stmt));
        self.e.at = at;
        for &k in chosen {
            let tangent = self.tangent(region.results[k]);
            region.results.push(tangent);
        }
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
    }

    fn repeat(&mut self, mut outputs: Vec<Output>, mut stmt: Stmt) {
        let mut active = Vec::new();
        for k in 0..outputs.len() {
            let tangent = match outputs[k].clone() {
                Output::Carry {
                    param,
                    init,
                    same_shape,
                } if self.activity.includes(param) => Output::Carry {
                    init: self.tangent(init),
                    param: self.bind_fresh(param),
                    same_shape,
                },
                _ if !self.activity.includes(stmt.results[k]) => continue,
                Output::Sum(init) => Output::Sum(self.tangent(init)),
                output => output,
            };
            outputs.push(tangent);
            active.push(k);
            let result = self.bind_fresh(stmt.results[k]);
            stmt.results.push(result);
        }
        if let Op::Loop(looped) = &mut stmt.op {
            looped.outputs = outputs;
            self.region(&mut looped.body, &active);
        }
        self.e.push(stmt);
    }

    fn prim(&mut self, stmt: Stmt, prim: Prim, args: &[Var]) {
        let has_tangent = |var: &Var| self.tangents.contains_key(var);
        let Some(&y) = stmt.results.first() else {
            if let (Prim::Accumulate, [total, indices @ .., value]) = (prim, args)
                && has_tangent(total)
                && has_tangent(value)
            {
                self.e
                    .accumulate(self.tangents[total], indices, self.tangents[value]);
            }
            return self.e.push(stmt);
        };
        if !self.activity.includes(y) {
            return self.e.push(stmt);
        }
        let tangent = if prim.is_structural() {
            // The tangent goes first: making a zero may read an array that is about to change.
            let map = |&arg: &Var| {
                if self.e.ty(arg).holds_floats() {
                    self.tangent(arg)
                } else {
                    arg
                }
            };
            let args: VarList = args.iter().map(map).collect();
            let tangent = self.e.prim(prim, &args);
            self.e.push(stmt);
            tangent
        } else {
            self.e.push(stmt);
            let mut sum = self.e.prim(Prim::Zero, &[]);
            for (k, arg) in args.iter().enumerate() {
                if let Some(&linear) = self.tangents.get(arg) {
                    let term = rules::apply(self.e, &prim, args, y, k, linear);
                    sum = self.e.prim(Prim::Plus, &[sum, term]);
                }
            }
            sum
        };
        self.tangents.insert(y, tangent);
    }

    fn external(&mut self, stmt: Stmt) {
        let [args, results] = ends(self.e, &stmt, self.activity);
        let mut tangents: VarList = args.into_iter().map(|arg| self.tangent(arg)).collect();
        self.e.push(stmt.clone());
        if (stmt.as_external()).is_some_and(|call| !call.operation.is_attachment()) {
            let shapes = self.shapes;
            let absent =
                |e: &mut Emitter| results.iter().map(|&y| deep_zero(e, shapes, y)).collect();
            let seeds = (Mode::Forward, &tangents[..]);
            tangents = apply_rule(self.e, &stmt, self.activity, seeds, absent);
        }
        self.tangents.extend(results.into_iter().zip(tangents));
    }

    /// A custom reverse rule is linear in the cotangent, so differentiating it in reverse mode
    /// transposes it into a forward rule.
    fn custom(&mut self, stmt: Stmt) {
        let Op::Custom(custom) = &stmt.op else {
            unreachable!("a custom rule");
        };
        let seeds = floats(self.e, &custom.args)
            .into_iter()
            .map(|arg| self.tangent(arg))
            .collect();
        let op = without_rule(self.e, custom);
        let results = stmt.results.clone();
        self.e.push(Stmt {
            results,
            op,
            at: stmt.at,
        });
        let (values, tape) = stmt.results.split_at(custom.value_count);
        let values = floats(self.e, values);
        let params: Vec<Var> = values
            .iter()
            .map(|&value| self.e.vars.fresh_like(value))
            .collect();
        let mut function = self
            .e
            .region(|e| e.inline(&custom.backward, &[tape, &params].concat()));
        function.params = params;
        let origin = |&value: &Var| {
            let zero = self.e.constant(Literal::zero(self.e.ty(value).scalar()));
            self.e.map_scalars(&[value], &mut |_, _| zero)
        };
        let at = values.iter().map(origin).collect();
        let skipped = function.results.len();
        let transposed = Derive {
            mode: Mode::Reverse,
            function,
            at,
            seeds,
            directions: None,
        };
        let derived = self.e.emit(Op::Derive(Box::new(transposed)));
        self.tangents
            .extend(values.into_iter().zip(derived[skipped..].iter().copied()));
    }
}
