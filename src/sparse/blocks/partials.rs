//! Parts a tangent program into the code for its partials, and the code that moves the direction.
//!
//! ```text
//! loop i { a = dx[j]; b = dx[k]; d = b - a; yield p * d + q * a }
//!     =>    numeric:   P, R = loop i { yield p, q - p }
//!           symbolic:  loop i { yield P[i] * dx[k] + R[i] * dx[j] }
//! ```
//! Where the symbolic half goes must not depend on floats, apart from branches that give scalars.
//! There it takes both sides, and the partials of the side that is not taken are 0. Loops with
//! linear numbers must have counts that no loop or branch changes, so that the partials fill
//! rectangular arrays. Every function here gives `None` if the program is not of this kind.

use super::forms::{Form, Forms, PARTIAL_BITS, Partial};
use crate::ir::*;
use crate::sparse::flow::{floats_from, steered_by_floats};

/// The most terms of one linear number, and the most for each statement on the whole.
const TERMS: usize = 256;
const MEAN_TERMS: usize = 32;

/// The most arrays of partials.
const ARRAYS: usize = 1024;

/// Both halves are the same statements, and must be pruned.
pub struct Halves {
    /// How many vectors make up the value, and as many the tangent.
    pub pieces: usize,
    /// Gives the value, and then the arrays of partials.
    pub numeric: Program,
    /// Gives the tangent, and then the length of each array of partials.
    pub symbolic: Program,
    /// For each partial, its array and where it starts there.
    pub places: Vec<(usize, usize)>,
}

pub fn split(program: Program) -> Option<Halves> {
    let mut splitter = Splitter {
        linear: floats_from(&program, &[*program.body.params.last()?]),
        steered: steered_by_floats(&program),
        budget: MEAN_TERMS * program.body.size(),
        known: VarMap::default(),
        forms: Forms::new(program.vars),
    };
    splitter.stmts(program.body.stmts)?;
    let mut forms = splitter.forms;
    let mut stored = std::mem::take(&mut forms.frame().stored);
    stored.sort_unstable();
    let is_scalar = |&(number, _): &(usize, Var)| forms.counts[number].is_empty();
    let (scalars, arrays): (Vec<_>, Vec<_>) = stored.into_iter().partition(is_scalar);
    if arrays.len() > ARRAYS || 2 * forms.counts.len() > 1 << PARTIAL_BITS {
        return None;
    }

    let (e, mut places) = (&mut forms.e, vec![(0, 0); forms.counts.len()]);
    let pieces = program.body.results.len() / 2;
    let (mut numeric, mut symbolic) = {
        let (value, tangent) = program.body.results.split_at(pieces);
        (value.to_vec(), tangent.to_vec())
    };
    // Only their elements matter, and an array itself can be built in the caller's buffer.
    for stmt in e.frames[0].iter().rev() {
        if let Some((Prim::Reshape, &[whole, ..])) = stmt.prim() {
            let views = numeric.iter_mut().filter(|var| **var == stmt.results[0]);
            views.for_each(|view| *view = whole);
        }
    }
    let vars: Vec<Var> = scalars.iter().map(|scalar| scalar.1).collect();
    (scalars.iter().enumerate()).for_each(|(k, scalar)| places[scalar.0] = (0, k));
    numeric.push(e.prim(Prim::Pack, &vars));
    symbolic.push(e.constant(vars.len() as i64));
    for (k, &(number, array)) in arrays.iter().enumerate() {
        places[number] = (k + 1, 0);
        numeric.push(array);
        let length = (forms.counts[number].iter()).fold(e.constant(1_i64), |all, &count| {
            let count = e.op(count, Binary::Max, 0_i64);
            e.binary(Binary::Mul, all, count)
        });
        symbolic.push(length);
    }
    let mut both = forms.e.finish(program.body.params, numeric);
    let numeric = both.clone();
    both.body.results = symbolic;
    Some(Halves {
        pieces,
        numeric,
        symbolic: both,
        places,
    })
}

struct Splitter {
    linear: VarSet,
    steered: VarSet,
    /// The linear numbers whose statements are left out.
    known: VarMap<Form>,
    /// How many more terms may be made.
    budget: usize,
    forms: Forms,
}

impl Splitter {
    /// A number that is not linear, in the place of one that is, is a zero.
    fn form(&mut self, var: Var) -> Form {
        match self.known.get(&var) {
            Some(form) => form.clone(),
            None if self.linear.contains(&var) => vec![(var, self.forms.constant(1.0))],
            None => Form::new(),
        }
    }

    fn learn(&mut self, var: Var, terms: Form) -> Option<()> {
        self.budget = self.budget.checked_sub(terms.len())?;
        let form = Some(self.forms.sum(terms)).filter(|form| form.len() <= TERMS)?;
        self.known.insert(var, form);
        Some(())
    }

    /// Gives a variable a definition again, if its statement was left out.
    fn restore(&mut self, var: &mut Var) {
        if let Some(form) = self.known.get(var) {
            *var = self.forms.emit(form, self.forms.e.ty(*var).scalar());
        }
    }

    fn keep(&mut self, stmt: Stmt) {
        stmt.results.iter().for_each(|&var| self.forms.define(var));
        self.forms.e.push(stmt);
    }

    fn stmts(&mut self, stmts: Vec<Stmt>) -> Option<()> {
        for mut stmt in stmts {
            let mut has_linear = false;
            stmt.uses(&mut |var| has_linear |= self.linear.contains(&var));
            self.forms.e.at = stmt.at;
            match &mut stmt.op {
                _ if !has_linear => self.keep(stmt),
                Op::Prim(..) => self.prim(stmt)?,
                Op::If(..) => self.branch(stmt)?,
                Op::Loop(_) => self.repeat(stmt)?,
                _ => return None,
            }
        }
        Some(())
    }

    fn prim(&mut self, mut stmt: Stmt) -> Option<()> {
        use Binary::{Add, Div, Mul, Sub};
        let (prim, args) = stmt.prim()?;
        let minus = self.forms.constant(-1.0);
        let mut scaled = |x: Var, op, by: Option<Var>| {
            let by = match by {
                Some(by) if self.linear.contains(&by) => return None,
                Some(by) => self.forms.partial(by),
                None => minus,
            };
            let form = self.form(x);
            Some(self.forms.scale(&form, op, by))
        };
        let terms = match (prim, args) {
            (Prim::Binary(Sub), &[a, b]) => [scaled(b, Mul, None)?, self.form(a)].concat(),
            (Prim::Unary(Unary::Neg), &[x]) => scaled(x, Mul, None)?,
            (Prim::Binary(Div), &[x, by]) => scaled(x, Div, Some(by))?,
            (Prim::Binary(Mul), &[a, b]) => {
                scaled(a, Mul, Some(b)).or_else(|| scaled(b, Mul, Some(a)))?
            }
            (Prim::Binary(Add), &[a, b]) => [self.form(a), self.form(b)].concat(),
            (Prim::NanGuard | Prim::Cast(Scalar::F64 | Scalar::F32), &[x]) => self.form(x),
            (Prim::Select, &[condition, a, b]) => {
                let side = |result| Region {
                    results: vec![result],
                    ..Region::default()
                };
                stmt.op = Op::If(condition, Box::new([side(a), side(b)]));
                return self.branch(stmt);
            }
            _ if prim.is_structural() || matches!(prim, Prim::Accumulate | Prim::Dim(_)) => {
                if args.iter().any(|arg| self.steered.contains(arg)) {
                    return None;
                }
                stmt.op.operands_mut(|var| self.restore(var));
                self.keep(stmt);
                return Some(());
            }
            _ => return None,
        };
        self.learn(stmt.results[0], terms)
    }

    fn branch(&mut self, mut stmt: Stmt) -> Option<()> {
        let Op::If(condition, sides) = &mut stmt.op else {
            return None;
        };
        let (is_steered, depth) = (self.steered.contains(condition), self.forms.frames.len());
        // The linear results that become forms, each with its terms on either side.
        let mut taken: Vec<(Var, [Form; 2])> = Vec::new();
        let mut stored = Vec::new();
        let is_taken: Vec<bool> = (stmt.results.iter())
            .map(|&var| self.linear.contains(&var) && self.forms.e.ty(var).is_scalar())
            .collect();
        for (&result, &is_taken) in stmt.results.iter().zip(&is_taken) {
            match is_taken {
                true => taken.push((result, Default::default())),
                false if is_steered && self.linear.contains(&result) => return None,
                false => {}
            }
        }
        for (k, side) in sides.iter_mut().enumerate() {
            let frame = self.forms.open();
            frame.is_in_branch = true;
            frame.floor = if is_steered { depth } else { frame.floor };
            self.stmts(std::mem::take(&mut side.stmts))?;
            let mut flags = is_taken.iter();
            let yields = side.results.extract_if(.., |_| flags.next() == Some(&true));
            (taken.iter_mut().zip(yields)).for_each(|(result, var)| result.1[k] = self.form(var));
            let own;
            (side.stmts, own) = self.forms.close();
            stored.extend(own.into_iter().map(|(number, var)| (k, number, var)));
        }
        let mut flags = is_taken.iter();
        stmt.results.retain(|_| flags.next() == Some(&false));

        // What a side hands on is 0 where the other is taken.
        let mut exported = rustc_hash::FxHashMap::default();
        let mut export = |forms: &mut Forms, side: usize, var: Var| {
            *exported.entry((side, var)).or_insert_with(|| {
                let result = forms.e.export(sides, side, var);
                stmt.results.push(result);
                result
            })
        };
        for (side, number, var) in stored {
            let result = export(&mut self.forms, side, var);
            self.forms.frame().stored.push((number, result));
        }
        for (_, both) in &mut taken {
            let is_shared = |var: &Var| both.iter().all(|form| form.iter().any(|t| t.0 == *var));
            let shared: VarSet = both[0].iter().map(|t| t.0).filter(is_shared).collect();
            for (side, form) in both.iter_mut().enumerate() {
                for (source, Partial { var, .. }) in form {
                    // The survey knows which side integers choose, so the source can say it.
                    let by_partial = is_steered || shared.contains(source);
                    if !by_partial || self.forms.depth(*source) >= depth {
                        *source = export(&mut self.forms, side, *source);
                    }
                    if by_partial || self.forms.depth(*var) >= depth {
                        *var = export(&mut self.forms, side, *var);
                    }
                }
            }
        }
        self.keep(stmt);
        (taken.into_iter()).try_for_each(|(result, both)| self.learn(result, both.concat()))
    }

    fn repeat(&mut self, mut stmt: Stmt) -> Option<()> {
        stmt.op.operands_mut(|var| self.restore(var));
        let mut bound = Vec::new();
        stmt.op.bound(|&var| bound.push(var));
        let Op::Loop(looped) = &mut stmt.op else {
            return None;
        };
        let count = looped.count()?;
        let is_regular = self.forms.depth(count) == 0 && !self.steered.contains(&count);
        let searches = |(output, var): (&Output, &Var)| {
            matches!(output, Output::Max | Output::ArgMax | Output::ArgMin)
                && self.linear.contains(var)
        };
        let mut yields = looped.outputs.iter().zip(&looped.body.results);
        if !is_regular || self.forms.frame().is_in_branch || yields.any(searches) {
            return None;
        }
        self.forms.open().counts.push(count);
        bound.into_iter().for_each(|var| self.forms.define(var));
        let position = match self.forms.frame().position {
            Some(outer) => {
                let before = self.forms.commute(Binary::Mul, outer, count);
                self.forms.commute(Binary::Add, before, looped.index())
            }
            None => looped.index(),
        };
        self.forms.frame().position = Some(position);
        self.stmts(std::mem::take(&mut looped.body.stmts))?;
        (looped.body.results.iter_mut()).for_each(|var| self.restore(var));
        let stored;
        (looped.body.stmts, stored) = self.forms.close();
        for (number, var) in stored {
            let output = Output::rows(&self.forms.counts[number][self.forms.frames.len()..]);
            let ty = output.result_type(self.forms.e.ty(var));
            let array = self.forms.e.vars.fresh(ty);
            looped.outputs.push(output);
            looped.body.results.push(var);
            stmt.results.push(array);
            self.forms.frame().stored.push((number, array));
        }
        self.keep(stmt);
        Some(())
    }
}
