//! State that is only added to.

use smallvec::SmallVec;

use crate::ir::*;

/// How each variable of a region is used.
#[derive(Default)]
pub struct Uses {
    /// The variables that each may be a part of, and the statements that do anything else with it.
    flows: VarMap<SmallVec<[Var; 2]>>,
    escapes: VarMap<SmallVec<[Escape; 1]>>,
    sources: VarMap<Source>,
}

/// A use that is no addition.
#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    /// As the region's result at this position.
    Result(usize),
    /// As the value that the `Update` with this result writes.
    Written(Var),
    Other,
}

enum Source {
    Either([Var; 2]),
    Sum([Var; 2]),
}

impl Uses {
    pub fn of(region: &Region) -> Self {
        let mut uses = Self::default();
        region.walk(&mut |stmt| uses.note(stmt));
        for (k, &result) in region.results.iter().enumerate() {
            uses.escape(result, Escape::Result(k));
        }
        uses
    }

    fn escape(&mut self, var: Var, how: Escape) {
        self.escapes.entry(var).or_default().push(how);
    }

    fn flow(&mut self, to: Var, source: Source) {
        let (Source::Either(parts) | Source::Sum(parts)) = source;
        for part in parts {
            self.flows.entry(part).or_default().push(to);
        }
        self.sources.insert(to, source);
    }

    /// `to` is `from`, with something of `other` added.
    fn offset(&mut self, to: Var, from: Var, other: Var) {
        self.flow(to, Source::Either([from; 2]));
        self.escape(other, Escape::Other);
    }

    fn note(&mut self, stmt: &Stmt) {
        let results = &stmt.results;
        match (&stmt.op, stmt.prim()) {
            (_, Some((Prim::Binary(Binary::Add), &[a, b]))) => {
                self.flow(results[0], Source::Sum([a, b]))
            }
            (_, Some((Prim::Binary(Binary::Sub), &[a, b]))) => self.offset(results[0], a, b),
            (_, Some((Prim::Select, &[_, a, b]))) => self.flow(results[0], Source::Either([a, b])),
            (_, Some((Prim::Cast(Scalar::I32 | Scalar::I64), &[a]))) => {
                self.flow(results[0], Source::Either([a; 2]));
            }
            (_, Some((Prim::Update, [rest @ .., value]))) => {
                rest.iter().for_each(|&var| self.escape(var, Escape::Other));
                self.escape(*value, Escape::Written(results[0]));
            }
            (Op::If(_, sides), _) => {
                for (k, &result) in results.iter().enumerate() {
                    self.flow(
                        result,
                        Source::Either(sides.each_ref().map(|side| side.results[k])),
                    );
                }
            }
            (Op::Loop(looped), _) => self.note_loop(looped, results),
            (op, _) => {
                op.operands(|&var| self.escape(var, Escape::Other));
                let yields = op.regions().into_iter().flat_map(|region| &region.results);
                yields.for_each(|&var| self.escape(var, Escape::Other));
            }
        }
    }

    fn note_loop(&mut self, looped: &Loop, results: &[Var]) {
        looped
            .count()
            .into_iter()
            .for_each(|count| self.escape(count, Escape::Other));
        for ((output, &next), &result) in
            looped.outputs.iter().zip(&looped.body.results).zip(results)
        {
            match output {
                Output::Sum(init) => self.offset(result, *init, next),
                &Output::Carry { param, init, .. } => {
                    self.flow(param, Source::Either([init, next]));
                    self.flow(result, Source::Either([init, next]));
                }
                Output::Stack(dims) => {
                    dims.iter()
                        .chain([&next])
                        .for_each(|&var| self.escape(var, Escape::Other));
                }
                _ => self.escape(next, Escape::Other),
            }
        }
    }

    /// The other uses of all that depends on `base`, provided that each such value is `base` plus
    /// something that does not. Integers may change width, but not become narrower than `base`.
    pub fn of_total(&self, vars: &Vars, base: Var) -> Option<Vec<Escape>> {
        let scalar = vars.ty(base).scalar();
        let (mut totals, mut pending, mut escapes) =
            (VarSet::from_iter([base]), vec![base], Vec::new());
        while let Some(total) = pending.pop() {
            escapes.extend(self.escapes.get(&total).into_iter().flatten());
            let fits = vars.ty(total).scalar() == scalar || scalar == Scalar::I32;
            if !fits || escapes.contains(&Escape::Other) {
                return None;
            }
            let next = self.flows.get(&total).into_iter().flatten();
            pending.extend(next.filter(|&&next| totals.insert(next)));
        }
        let count = |parts: &[Var; 2]| parts.iter().filter(|part| totals.contains(part)).count();
        let holds_once = |total: &Var| match self.sources.get(total) {
            _ if *total == base => true,
            Some(Source::Either(parts)) => count(parts) == 2,
            Some(Source::Sum(parts)) => count(parts) == 1,
            None => false,
        };
        totals.iter().all(holds_once).then_some(escapes)
    }
}

/// The value that adds nothing, even to a negative zero.
pub fn nothing(e: &mut Emitter, scalar: Scalar) -> Var {
    match scalar {
        Scalar::F64 => e.constant(-0.0),
        _ => e.constant(Literal::zero(scalar)),
    }
}

/// Makes a sum of each state of these types that is only added to. Gives their positions.
fn to_sums(e: &mut Emitter, looped: &mut Loop, scalars: &[Scalar]) -> Vec<usize> {
    let (mut uses, mut zeroed, mut positions) = (None, Renamer::default(), Vec::new());
    for (k, output) in looped.outputs.iter_mut().enumerate() {
        if let Output::Carry { param, init, .. } = *output
            && let Type::Scalar(scalar) = *e.ty(param)
            && scalars.contains(&scalar)
            && let uses = uses.get_or_insert_with(|| Uses::of(&looped.body))
            && uses
                .of_total(&e.vars, param)
                .is_some_and(|all| all == [Escape::Result(k)])
        {
            *output = Output::Sum(init);
            zeroed.0.insert(param, nothing(e, scalar));
            positions.push(k);
        }
    }
    if !positions.is_empty() {
        looped.body.substitute(&mut |var| zeroed.get(var));
    }
    positions
}

/// The loop, with a sum for each `f64` that is only added to.
pub fn with_sums(e: &mut Emitter, looped: &Loop) -> Loop {
    let mut summed = looped.clone();
    to_sums(e, &mut summed, &[Scalar::F64]);
    summed
}

/// Emits a statement, with sums for the totals of a loop. An `i32` is summed as an `i64`, which
/// wraps alike. An `f32` is left, since it rounds at each step.
pub fn emit_with_sums(e: &mut Emitter, mut stmt: Stmt) {
    let mut narrowed = Vec::new();
    if let Op::Loop(looped) = &mut stmt.op
        && looped.is_statement
    {
        for k in to_sums(e, looped, &[Scalar::F64, Scalar::I64, Scalar::I32]) {
            let (Output::Sum(init), term) = (&mut looped.outputs[k], &mut looped.body.results[k])
            else {
                unreachable!("it has been made a sum");
            };
            if e.ty(*init).scalar() == Scalar::I32 {
                *init = e.cast(Scalar::I64, *init);
                let widened = e.region(|e| vec![e.cast(Scalar::I64, *term)]);
                *term = widened.results[0];
                looped.body.stmts.extend(widened.stmts);
                let wide = e.vars.fresh(Type::I64);
                let result = std::mem::replace(&mut stmt.results[k], wide);
                narrowed.extend(super::defining(e, result, |e| e.cast(Scalar::I32, wide)));
            }
        }
    }
    [stmt]
        .into_iter()
        .chain(narrowed)
        .for_each(|stmt| e.push(stmt));
}
