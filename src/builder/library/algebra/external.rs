//! External operations, described with the builder. `ir::external` has the design.
//!
//! To add one, implement [`Rules`] in a file of its own, call it with [`Builder::external`], and
//! list it in the table.

use std::sync::Arc;

use cotangent_runtime::Builtin;
use cotangent_runtime::kernel::{Host, Kernel, Operand, Outcome, Refusal};

use crate::builder::Builder;
use crate::builder::library::formula::Num;
use crate::error::{Location, Result};
use crate::ir::{self, Emitted, Emitter, External, Mode, Op, Region, Scalar, Situation, Var};

/// A call, as its operation's rules see it.
pub struct Site<'b> {
    pub b: &'b Builder,
    pub args: Vec<Num<'b>>,
    /// The sizes of each result. Unlike those of an argument, they show whether they are constant.
    pub shapes: Vec<Vec<Num<'b>>>,
    pub functions: &'b [Region],
    /// For each argument, whether it is being differentiated.
    pub active: &'b [bool],
}

/// Code for a call's results, or none.
pub type Code<'b> = Result<Option<Vec<Num<'b>>>>;

/// The methods are those of [`ir::Operation`].
pub trait Rules: Send + Sync + 'static {
    fn name(&self) -> &str;

    fn builtin(&self) -> Option<Builtin> {
        None
    }

    fn run(&self, args: &[Operand], results: &mut [Operand], host: &mut Host) -> Outcome {
        match self.builtin() {
            Some(kernel) => kernel.run(args, results, host),
            None => Err(Refusal::Failed("it has no kernel".into())),
        }
    }

    fn unfold<'b>(&self, _: &Site<'b>, _: &Situation) -> Code<'b> {
        Ok(None)
    }

    fn surrogate<'b>(&self, site: &Site<'b>, _held: &[Num<'b>]) -> Code<'b> {
        Err(site.b.error(format!("`{}` has no derivative", self.name())))
    }

    fn direct_rule<'b>(
        &self,
        _: &Site<'b>,
        _results: &[Num<'b>],
        _: Mode,
        _seeds: &[Num<'b>],
    ) -> Result<Vec<Num<'b>>> {
        unreachable!("an operation without direct rules has a surrogate")
    }
}

/// A call that is being put together.
pub struct Pending<'b> {
    b: &'b Builder,
    call: External,
}

impl Builder {
    /// Starts a call. No derivative passes through the `constants`, which are the first arguments.
    pub(in crate::builder) fn external(
        &self,
        rules: impl Rules,
        constants: &[Num],
        others: &[Num],
    ) -> Pending<'_> {
        let call = External {
            operation: Arc::new(Described(rules)),
            args: vars(&[constants, others].concat()),
            constants: constants.len(),
            results: Vec::new(),
            functions: Vec::new(),
        };
        Pending { b: self, call }
    }
}

impl<'b> Pending<'b> {
    /// Adds a result of `f64`.
    pub fn floats(mut self, shape: &[Num]) -> Self {
        self.call.results.push((Scalar::F64, vars(shape).into()));
        self
    }

    /// Adds a result of `i64`.
    pub fn ints(mut self, shape: &[Num]) -> Self {
        self.call.results.push((Scalar::I64, vars(shape).into()));
        self
    }

    pub fn functions(mut self, functions: impl IntoIterator<Item = Region>) -> Self {
        self.call.functions.extend(functions);
        self
    }

    pub fn results(self) -> Vec<Num<'b>> {
        let results = self.b.emit(|e| e.emit(Op::External(Box::new(self.call))));
        self.b.nums(&results)
    }

    pub fn result(self) -> Num<'b> {
        self.results()[0]
    }
}

pub fn vars(nums: &[Num]) -> Vec<Var> {
    nums.iter().map(|num| num.var).collect()
}

struct Described<R>(R);

impl<R: Rules> Kernel for Described<R> {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn builtin(&self) -> Option<Builtin> {
        self.0.builtin()
    }

    fn run(&self, args: &[Operand], results: &mut [Operand], host: &mut Host) -> Outcome {
        self.0.run(args, results, host)
    }
}

impl<R: Rules> ir::Operation for Described<R> {
    fn unfold(
        &self,
        e: &mut Emitter,
        call: &External,
        at: &Situation,
    ) -> Emitted<Option<Vec<Var>>> {
        resume(e, call, &[], &|site| self.0.unfold(site, at))
    }

    fn surrogate(
        &self,
        e: &mut Emitter,
        call: &External,
        held: &[Var],
        active: &[bool],
    ) -> Emitted<Option<Vec<Var>>> {
        resume(e, call, active, &|site| {
            self.0.surrogate(site, &site.b.nums(held))
        })
    }

    fn direct_rule(
        &self,
        e: &mut Emitter,
        call: &External,
        results: &[Var],
        active: &[bool],
        (mode, seeds): (Mode, &[Var]),
    ) -> Emitted {
        let derived = resume(e, call, active, &|site| {
            let (results, seeds) = (site.b.nums(results), site.b.nums(seeds));
            self.0.direct_rule(site, &results, mode, &seeds).map(Some)
        });
        derived.map(Option::unwrap_or_default)
    }
}

/// Runs a rule on a builder that writes where the emitter does.
fn resume(
    e: &mut Emitter,
    call: &External,
    active: &[bool],
    rule: &dyn for<'b> Fn(&Site<'b>) -> Code<'b>,
) -> Emitted<Option<Vec<Var>>> {
    // The table of locations has stayed with the front end. The builder gets one entry, and what
    // it writes is put down to the call afterwards.
    let b = Builder::new(Location::Rust(std::panic::Location::caller()));
    let at = e.at;
    e.at.location = 0;
    e.open();
    b.emit(|own| std::mem::swap(own, e));
    let site = Site {
        b: &b,
        args: b.nums(&call.args),
        shapes: call.results.iter().map(|(_, dims)| b.nums(dims)).collect(),
        functions: &call.functions,
        active,
    };
    let code = rule(&site).map(|code| code.as_deref().map(vars));
    b.emit(|own| std::mem::swap(own, e));
    e.at = at;
    let mut written = e.close(Vec::new(), Vec::new());
    written.rewrite(&mut |region| {
        let is_new = |stmt: &&mut ir::Stmt| stmt.at.location == 0 || call.functions.is_empty();
        (region.stmts.iter_mut().filter(is_new)).for_each(|stmt| stmt.at = at);
    });
    if let Ok(Some(_)) = code {
        written.stmts.into_iter().for_each(|stmt| e.push(stmt));
    }
    code.map_err(|error| error.message().to_string())
}
