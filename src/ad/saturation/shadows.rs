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
    };
    pass.region(&mut body, |_, _| {});
    let vars = pass.e.vars;
    Program { vars, body }
}

pub struct Shadows {
    pub e: Emitter,
    pub followers: VarSet,
    shadows: VarMap<Var>,
}

impl Shadows {
    fn has_shadow(&self, var: Var) -> bool {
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
    fn bind_all(&mut self, var: Var, shadow: Var) {
        let shadow = self.e.map_scalars(&[var], &mut |_, _| shadow);
        self.shadows.insert(var, shadow);
    }

    /// `finish` may add to the region's results.
    fn region(&mut self, region: &mut Region, finish: impl FnOnce(&mut Self, &mut Vec<Var>)) {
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
            op => {
                for region in op.regions_mut() {
                    self.region(region, |_, _| {});
                }
                let mut operands = Vec::new();
                op.operands(|&var| operands.push(var));
                let origin = self.total(&operands);
                return self.opaque(stmt, origin);
            }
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

    /// The function gains a result, the total of its results' shadows, for its derivatives to
    /// take theirs from.
    fn derivative(&mut self, mut stmt: Stmt) {
        let Op::Derive(derive) = &mut stmt.op else {
            unreachable!("a derivative");
        };
        for (&param, &at) in derive.function.params.iter().zip(&derive.at) {
            if self.has_shadow(param) {
                let outer = self.shadow(at);
                let varied = &mut |e: &mut Emitter, x: &[Var]| e.op(x[0], Binary::Add, 1.0);
                let shadow = self.e.map_scalars(&[outer], varied);
                self.shadows.insert(param, shadow);
            }
        }
        let is_nested = std::mem::replace(&mut self.e.is_inside_derivative, true);
        let count = derive.function.results.len();
        self.region(&mut derive.function, |this, results| {
            results.extend(this.total(results).filter(|_| is_nested));
        });
        self.e.is_inside_derivative = is_nested;
        if derive.function.results.len() == count {
            return self.opaque(stmt, None);
        }
        match derive.mode {
            Mode::Forward => (stmt.results).push(self.e.vars.fresh(derive.linear_type(&Type::F64))),
            Mode::Reverse => {
                let absent = &mut |e: &mut Emitter, _: &[Var]| e.prim(Prim::Zero, &[]);
                let seed = self.e.build(derive.directions.as_slice(), absent);
                derive.seeds.push(seed);
            }
        }
        let origin = self.e.vars.fresh(Type::F64);
        stmt.results.insert(count, origin);
        self.opaque(stmt, Some(origin));
    }

    /// The sum of the shadows of those values that may follow a saturating function, if any does.
    fn total(&mut self, values: &[Var]) -> Option<Var> {
        fn add(e: &mut Emitter, sum: Var, shadow: Var) -> Var {
            if e.ty(shadow).is_scalar() {
                return e.binary(Binary::Add, sum, shadow);
            }
            let (count, zero) = (e.prim(Prim::Dim(0), &[shadow]), e.constant(0.0));
            e.counted(count, |e, i| {
                let part = e.index(shadow, &[i]);
                vec![(Output::Sum(sum), add(e, zero, part))]
            })[0]
        }
        let followers = values.iter().filter(|var| self.followers.contains(var));
        let shadows: Vec<Var> = followers.map(|var| self.shadows[var]).collect();
        let zero = self.e.constant(0.0);
        let sum = |sum, &shadow| add(&mut self.e, sum, shadow);
        (!shadows.is_empty()).then(|| shadows.iter().fold(zero, sum))
    }

    /// A statement whose insides are not seen. Any of its results may come from a pole, and from
    /// whatever `origin` is the shadow of.
    fn opaque(&mut self, mut stmt: Stmt, origin: Option<Var>) {
        let (results, mut shadow) = (stmt.results.clone(), self.e.constant(1.0));
        let origin = origin.filter(|_| self.e.is_inside_derivative);
        for result in stmt.results.iter_mut().filter(|_| origin.is_some()) {
            if self.followers.contains(result) {
                *result = self.e.vars.fresh_like(*result);
            }
        }
        let renamed = stmt.results.clone();
        self.e.push(stmt);
        if let Some(origin) = origin {
            shadow = self.e.binary(Binary::Add, origin, shadow);
        }
        for (result, raw) in results.into_iter().zip(renamed) {
            if raw != result {
                let guarded = self.e.map_scalars(&[raw], &mut |e, x| {
                    let wide = e.cast(Scalar::F64, x[0]);
                    let is_infinite = e.magnitude_is(wide, Binary::Eq, f64::INFINITY);
                    let guarded = super::scalars::with_unknown_slopes(e, wide, is_infinite, shadow);
                    e.cast(e.ty(x[0]).scalar(), guarded)
                });
                self.rename_last(guarded, result);
            }
            if self.has_shadow(result) {
                self.bind_all(result, shadow);
            }
        }
    }

    /// Has the last statement, whose one result is `fresh`, define `result` instead.
    pub fn rename_last(&mut self, fresh: Var, result: Var) {
        let last = self.e.frames.last_mut().and_then(|stmts| stmts.last_mut());
        let results = &mut last.expect("a statement").results;
        debug_assert!(results[..] == [fresh]);
        results[0] = result;
    }
}
