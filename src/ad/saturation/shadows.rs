//! Carries shadows through arrays, branches, loops and derivatives.
//!
//! Every array of floats has a shadow, made where the array is. Making one later, where a branch
//! chooses it, would cost its size each time.

use crate::ir::*;

pub fn add(program: Program, followers: VarSet) -> Program {
    let Program { vars, mut body } = program;
    let mut pass = Shadows {
        e: Emitter::new(vars),
        followers,
        shadows: VarMap::default(),
        guesses: 0,
    };
    pass.region(&mut body, |_, _| {});
    let vars = pass.e.vars;
    Program { vars, body }
}

pub struct Shadows {
    pub e: Emitter,
    pub followers: VarSet,
    pub shadows: VarMap<Var>,
    /// How many opaque statements have had their shadows guessed.
    pub guesses: usize,
}

impl Shadows {
    pub fn has_shadow(&self, var: Var) -> bool {
        let ty = self.e.ty(var);
        self.followers.contains(&var) || (ty.holds_floats() && !ty.is_scalar())
    }

    pub fn shadow(&mut self, var: Var) -> Var {
        let varies = f64::from(self.e.vars.literal(var).is_none());
        let known = self.shadows.get(&var).copied();
        known.unwrap_or_else(|| self.e.constant(varies))
    }

    fn bind_fresh(&mut self, var: Var) -> Var {
        let shadow = self.e.vars.fresh(self.e.ty(var).linear());
        self.shadows.insert(var, shadow);
        shadow
    }

    /// Gives every number of a value one shadow.
    pub fn bind_all(&mut self, var: Var, shadow: Var) {
        let shadow = self.e.map_scalars(&[var], &mut |_, _| shadow);
        self.shadows.insert(var, shadow);
    }

    /// `finish` may add to the region's results.
    pub fn region(&mut self, region: &mut Region, finish: impl FnOnce(&mut Self, &mut Vec<Var>)) {
        let (at, one) = (self.e.at, self.e.constant(1.0));
        self.e.open();
        for &param in &region.params {
            if self.has_shadow(param) && !self.shadows.contains_key(&param) {
                self.bind_all(param, one);
            }
        }
        for stmt in std::mem::take(&mut region.stmts) {
            self.e.at = stmt.at;
            self.stmt(stmt);
        }
        self.e.at = at;
        finish(self, &mut region.results);
        region.stmts = self.e.close(Vec::new(), Vec::new()).stmts;
    }

    fn stmt(&mut self, mut stmt: Stmt) {
        let chosen: Vec<usize> = (0..stmt.results.len())
            .filter(|&k| self.has_shadow(stmt.results[k]))
            .collect();
        match &mut stmt.op {
            Op::Prim(prim, args) => {
                let (prim, args) = (prim.clone(), args.clone());
                return self.prim(stmt, prim, &args);
            }
            Op::If(..) | Op::Recompute(_) => {}
            Op::Loop(looped) => self.outputs(&mut looped.outputs, &chosen),
            Op::Derive(_) => return self.derivative(stmt),
            _ => return self.external(stmt),
        }
        for region in stmt.op.regions_mut() {
            self.region(region, |this, results| {
                for &k in &chosen {
                    results.push(this.shadow(results[k]));
                }
            });
        }
        for k in chosen {
            let shadow = self.bind_fresh(stmt.results[k]);
            stmt.results.push(shadow);
        }
        self.e.push(stmt);
    }

    /// Adds an output for each of the chosen ones.
    fn outputs(&mut self, outputs: &mut Vec<Output>, chosen: &[usize]) {
        for &k in chosen {
            let mut output = outputs[k].clone();
            if let Output::Carry { init, .. } | Output::Sum(init) = &mut output {
                *init = self.shadow(*init);
            }
            if let Output::Carry { param, .. } = &mut output {
                *param = self.bind_fresh(*param);
            }
            outputs.push(output);
        }
    }

    fn prim(&mut self, stmt: Stmt, prim: Prim, args: &[Var]) {
        let Some(&y) = stmt.results.first() else {
            if let (Prim::Accumulate, &[total, ref indices @ .., value]) = (prim, args) {
                let (total, value) = (self.shadow(total), self.shadow(value));
                self.e.accumulate(total, indices, value);
            }
            return self.e.push(stmt);
        };
        if !self.has_shadow(y) {
            let zero = self.e.constant(0.0);
            if args.iter().all(|&arg| self.shadow(arg) == zero) {
                self.shadows.insert(y, zero);
            }
            return self.e.push(stmt);
        }
        let shadow = if prim.is_structural() {
            let map = |&arg: &Var| match self.e.ty(arg).holds_floats() {
                true => self.shadow(arg),
                false => arg,
            };
            let args: VarList = args.iter().map(map).collect();
            self.e.push(stmt);
            self.e.prim(prim, &args)
        } else if self.e.ty(y).is_scalar() {
            self.scalar(&prim, args, y)
        } else {
            let one = self.e.constant(1.0);
            self.e.push(stmt);
            return self.bind_all(y, one);
        };
        self.shadows.insert(y, shadow);
    }

    /// Has the last statement, whose one result is `fresh`, define `result` instead.
    pub fn rename_last(&mut self, fresh: Var, result: Var) {
        let last = self.e.frames.last_mut().and_then(|stmts| stmts.last_mut());
        let results = &mut last.expect("a statement").results;
        debug_assert!(results[..] == [fresh]);
        results[0] = result;
    }
}
