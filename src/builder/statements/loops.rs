//! `for`, `while` and `loop`. One that nothing leaves early keeps its count, and carries only the
//! leaves that its body changes.

use std::rc::Rc;

use super::{Flow, Label, Statements, Stop, Values};
use crate::builder::{Term, Ty};
use crate::error::Result;
use crate::ir::{self, Binary, Iterations, Op, Output, Region, Scalar, Type, Var, VarMap};

/// Where `break` and `continue` go.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub exit: Label,
    pub next: Label,
}

/// A loop's body, which is in no statement yet.
struct Body {
    /// It yields the next values of `outputs`.
    region: Region,
    outputs: Vec<Output>,
    /// The variable and the leaf that each of the first outputs becomes.
    targets: Vec<(usize, usize)>,
    /// What an iteration that runs to its end gives, and else a placeholder.
    value: Option<Term>,
}

impl Statements {
    /// `for i in from..to`, or its reverse.
    pub fn for_range(
        &self,
        from: &Term,
        to: &Term,
        is_reversed: bool,
        body: impl FnOnce(Term, Loop) -> Flow<()>,
    ) -> Flow<()> {
        let b = &self.b;
        b.expect("the end of a range", &from.ty, to)?;
        let scalar = from.ty.as_scalar();
        let (from, to) = (b.integer("a range", from)?, b.integer("a range", to)?);
        let count = match b.emit(|e| e.vars.int(from)) {
            Some(0) => to,
            _ => b.operate(Binary::Sub, to, from),
        };
        self.for_count(&Term::int(count), |k, labels| {
            let index = match is_reversed {
                true => {
                    let last = b.operate(Binary::Sub, to, b.literal(1i64));
                    b.operate(Binary::Sub, last, k.var())
                }
                false => b.operate(Binary::Add, from, k.var()),
            };
            body(b.narrow(scalar.expect("an integer"), index)?, labels)
        })
    }

    /// `for k in 0..count`.
    pub fn for_count(&self, count: &Term, body: impl FnOnce(Term, Loop) -> Flow<()>) -> Flow<()> {
        let b = &self.b;
        let count = b.integer("a count", count)?;
        self.statement(|exit| {
            let body = self.body(|k| {
                self.iteration(exit, |labels| body(Term::int(k), labels))?;
                let next = b.operate(Binary::Add, k, b.literal(1i64));
                let goes_on = b.operate(Binary::Lt, next, count);
                Ok(Term::scalar(Scalar::Bool, goes_on))
            })?;
            if self.taken_labels().is_empty() {
                self.close(body, Iterations::Count(count))?;
                return Ok(());
            }
            self.repeat_while(b.operate(Binary::Lt, b.literal(0i64), count), body)
        })
    }

    /// The array of what `element` gives for each `k` below a count that is not negative. It may
    /// assign to variables, but not jump out.
    pub fn collect(&self, count: &Term, element: impl FnOnce(Term) -> Flow<Term>) -> Result<Term> {
        let (leaves, ty) = self.gather(count, Output::Collect, element)?;
        self.b.term(Ty::array(ty, 1), leaves)
    }

    /// As [`Statements::collect`], but adds the `f64`s or `i64`s to `init`.
    pub fn sum(
        &self,
        count: &Term,
        init: &Term,
        term: impl FnOnce(Term) -> Flow<Term>,
    ) -> Result<Term> {
        let (leaves, ty) = self.gather(count, Output::Sum(init.var()), term)?;
        self.b.term(ty, leaves)
    }

    fn gather(
        &self,
        count: &Term,
        output: Output,
        element: impl FnOnce(Term) -> Flow<Term>,
    ) -> Result<(Vec<Var>, Ty)> {
        let count = self.b.integer("a count", count)?;
        let mut body = self.body(|k| element(Term::int(k)))?;
        let value = body.value.take().filter(|_| self.taken_labels().is_empty());
        let value = value.ok_or_else(|| self.b.error("this loop's body must give a value"))?;
        (body.outputs).extend(value.leaves.iter().map(|_| output.clone()));
        body.region.results.extend(value.leaves);
        Ok((self.close(body, Iterations::Count(count))?, value.ty))
    }

    /// The test is built twice: before the loop, and at the end of its body.
    pub fn while_loop(
        &self,
        mut test: impl FnMut() -> Flow<Term>,
        body: impl FnOnce(Loop) -> Flow<()>,
    ) -> Flow<()> {
        let mut test = || {
            let holds = self.b.keeping_location(&mut test)?;
            self.b.expect("a condition", &Ty::BOOL, &holds)?;
            Ok(holds)
        };
        self.statement(|exit| {
            let first = test()?;
            let body = self.body(|_| self.iteration(exit, body).and_then(|()| test()))?;
            self.repeat_while(first.var(), body)
        })
    }

    /// `loop`, whose value is that of its `break`.
    pub fn forever(&self, body: impl FnOnce(Loop) -> Flow<()>) -> Flow<Term> {
        self.block(|exit| {
            let always = self.b.constant(true);
            let body = self.body(|_| self.iteration(exit, body).map(|()| always.clone()))?;
            if self.taken_labels().is_empty() {
                let message = "this `loop` never ends: it needs a `break` or a `return`";
                return Err(self.b.error(message).into());
            }
            self.close_while(always.var(), body)?;
            Err(Stop::Left)
        })
    }

    /// A block with no value.
    fn statement(&self, body: impl FnOnce(Label) -> Flow<()>) -> Flow<()> {
        self.block(|label| body(label).map(|()| self.b.tuple(&[])))?;
        Ok(())
    }

    fn iteration(&self, exit: Label, body: impl FnOnce(Loop) -> Flow<()>) -> Flow<()> {
        self.statement(|next| body(Loop { exit, next }))
    }

    fn repeat_while(&self, first: Var, body: Body) -> Flow<()> {
        self.close_while(first, body)?;
        Ok(self.go_on_unless_left()?)
    }

    /// The body's value says whether to go on. After a jump it is the placeholder, `false`.
    fn close_while(&self, first: Var, mut body: Body) -> Result<()> {
        let goes_on = self.b.emit(|e| e.vars.fresh(Type::BOOL));
        let next = body.value.as_ref().map(Term::var);
        body.outputs.push(Output::carry(goes_on, first));
        (body.region.results).push(next.unwrap_or_else(|| self.b.literal(false)));
        self.close(body, Iterations::While(goes_on)).map(drop)
    }

    /// Builds a body as if it changed every variable, and then keeps what it does change. Those
    /// that it is the first to set, labels among them, start as placeholders.
    fn body(&self, fill: impl FnOnce(Var) -> Flow<Term>) -> Result<Body> {
        let b = &self.b;
        let parameter = |value: &Option<Rc<Term>>| Some(Rc::new(b.parameter(&value.as_ref()?.ty)));
        let params: Values = self.values.borrow().iter().map(parameter).collect();
        let mut before = self.values.replace(params.clone());
        let mut value = None;
        let (mut region, _) = b.loop_body(|k| {
            value = self.closed_block(|_| fill(k))?;
            Ok(b.tuple(&[]))
        })?;
        region.results.clear();

        let (mut outputs, mut targets, mut unchanged) = (Vec::new(), Vec::new(), VarMap::default());
        for (variable, next) in self.values.take().into_iter().enumerate() {
            let Some(next) = next else { continue };
            let init = before[variable].get_or_insert_with(|| Rc::new(b.placeholder(&next.ty)));
            let param = params[variable].clone();
            let param = param.unwrap_or_else(|| Rc::new(b.parameter(&next.ty)));
            for (leaf, (&param, &init)) in param.leaves.iter().zip(&init.leaves).enumerate() {
                if next.leaves[leaf] == param {
                    unchanged.insert(param, init);
                } else {
                    outputs.push(Output::carry(param, init));
                    region.results.push(next.leaves[leaf]);
                    targets.push((variable, leaf));
                }
            }
        }
        let mut resolve = |var| *unchanged.get(&var).unwrap_or(&var);
        region.substitute(&mut resolve);
        for leaf in value.iter_mut().flat_map(|value| &mut value.leaves) {
            *leaf = resolve(*leaf);
        }
        self.values.replace(before);
        Ok(Body {
            region,
            outputs,
            targets,
            value,
        })
    }

    /// Emits the loop and updates the variables. Gives its further results.
    fn close(&self, body: Body, iterations: Iterations) -> Result<Vec<Var>> {
        let looped = ir::Loop {
            iterations,
            outputs: body.outputs,
            body: body.region,
            is_statement: true,
        };
        let results = self.b.emit(|e| e.emit(Op::Loop(looped.into())));
        let mut values = self.values.borrow_mut();
        for (&(variable, leaf), &result) in body.targets.iter().zip(&results) {
            let value = values[variable].as_mut().expect("the body has set it");
            Rc::make_mut(value).leaves[leaf] = result;
        }
        self.b.reserve(0)?;
        Ok(results[body.targets.len()..].to_vec())
    }
}
