//! Which errors a back end may report.
//!
//! The order of a program's failing operations is not fixed, and unused ones may or may not run. So
//! an error that differs from the reference's needs a witness: a run of the interpreter, with no
//! optimisation, in which an operation fails in the same way.

use super::check::{Checker, NAMES};
use super::engine::{OTHER_STEPS, Outcome, PATIENT_STEPS, Subject, UNTOUCHED};
use super::tally::note;
use crate::ir::*;
use crate::model::Value;
use crate::passes::prune;
use crate::syntax::Module;

/// The iterations at each end of a long loop that are tried for a failure.
const END: i64 = 32;

/// A message without its numbers and its context. The checks of one slice's bounds are of one kind,
/// since lanes may make them in any order, and so is that of a size, which shares a message.
pub fn kind(message: &str) -> String {
    if message.starts_with("the slice") || message.contains("cannot be negative") {
        return "a bad range".into();
    }
    let cause = message.split(':').next().unwrap();
    cause.replace(|c: char| c.is_ascii_digit() || c == '-', "")
}

impl Checker<'_> {
    /// Whether some operation, needed or not, fails as the message says.
    pub fn has_witness(&self, function: usize, arguments: &[Value], message: &str) -> bool {
        let is_witness = |subject: &Subject| {
            let program = subject.in_full();
            let is_alike =
                |outcome| matches!(outcome, Outcome::Failed(m) if kind(&m) == kind(message));
            match subject.run(program, arguments, OTHER_STEPS).0 {
                Outcome::TooDear => {
                    note(&self.tally.failures_far_in);
                    slices(program)
                        .filter_map(|slice| subject.failure(&slice, arguments))
                        .map(Outcome::Failed)
                        .any(is_alike)
                        || is_alike(subject.run(program, arguments, PATIENT_STEPS).0)
                }
                outcome => is_alike(outcome),
            }
        };
        let mut twins = self.with_one_risk().map(|text| {
            let module = Module::new("twin.ct", &text).unwrap();
            Subject::new(&module, NAMES[function], UNTOUCHED).unwrap()
        });
        is_witness(&self.subjects[function]) || twins.any(|twin| is_witness(&twin))
    }

    /// For each function that can fail, the model in which all the others give a stand-in instead,
    /// so that their failures do not hide its own.
    fn with_one_risk(&self) -> impl Iterator<Item = String> {
        let [risky, safe] = [None, Some(1.375)].map(|stand_in| self.case.text(stand_in));
        let pairs = risky.lines().zip(safe.lines()).filter(|(a, b)| a != b);
        let texts: Vec<String> = pairs.map(|(a, b)| safe.replace(b, a)).collect();
        texts.into_iter()
    }
}

/// For each operation that can fail, a program that runs only that and what it needs. It fails only
/// if the whole program would, given the time.
pub fn slices(program: &Program) -> impl Iterator<Item = Program> {
    let mut count = 0;
    (program.body).walk(&mut |stmt| count += usize::from(can_fail(stmt, &program.vars)));
    (0..count).map(|target| slice(program.clone(), target))
}

fn can_fail(stmt: &Stmt, vars: &Vars) -> bool {
    stmt.prim()
        .is_some_and(|(prim, args)| match prim.effects().fails {
            Fails::Never => false,
            Fails::ZeroDivisor => !vars.ty(args[0]).holds_floats(),
            Fails::OutOfBounds | Fails::Possibly => true,
        })
}

/// The target adds to an accumulator that is the only result, so pruning leaves just its slice.
fn slice(mut program: Program, target: usize) -> Program {
    let mut e = Emitter::new(std::mem::take(&mut program.vars));
    let (zero, one, first) = (e.constant(0.0), e.constant(1_i64), e.constant(0_i64));
    let cell = e.prim(Prim::Fill, &[zero, one]);
    let marker = e.prim(Prim::Open, &[cell]);
    program.body.stmts.into_iter().for_each(|stmt| e.push(stmt));
    let total = e.prim(Prim::Close, &[marker]);
    let mut program = e.finish(program.body.params, vec![total]);
    let mut met = 0;
    program.replace_stmts(|e, stmt| {
        let is_candidate = can_fail(&stmt, &e.vars);
        let is_target = is_candidate && met == target;
        met += usize::from(is_candidate);
        let result = stmt.results.first().copied();
        if is_target || !matches!(stmt.prim(), Some((Prim::Check(_), _))) {
            e.push(stmt);
        }
        if is_target {
            let number = match result {
                Some(array) if !e.ty(array).is_scalar() => e.prim(Prim::Dim(0), &[array]),
                other => other.unwrap_or(zero),
            };
            let number = e.cast(Scalar::F64, number);
            e.accumulate(marker, &[first], number);
        }
    });
    prune(&mut program);
    keep_ends(&mut program, marker);
    program
}

/// Runs only the ends of each loop that does nothing but mark, since no value depends on the rest.
fn keep_ends(program: &mut Program, marker: Var) {
    program.replace_stmts(|e, mut stmt| {
        let is_other_total = |&var: &Var| var != marker && e.ty(var).is_accumulator();
        if stmt.results.is_empty()
            && !stmt.free().iter().any(is_other_total)
            && let Op::Loop(looped) = &mut stmt.op
            && let Some(count) = looped.count()
        {
            let (end, both) = (e.constant(END), e.constant(2 * END));
            let few = e.binary(Binary::Min, count, both);
            let skipped = e.binary(Binary::Sub, count, few);
            let (index, counter) = (looped.index(), e.vars.fresh(Type::I64));
            let mut head = e.region(|e| {
                let is_early = e.binary(Binary::Lt, counter, end);
                let late = e.binary(Binary::Add, counter, skipped);
                vec![e.select(is_early, counter, late)]
            });
            let moved = head.results[0];
            (looped.body).substitute(&mut |var| if var == index { moved } else { var });
            head.stmts.append(&mut looped.body.stmts);
            (looped.body.params, looped.body.stmts) = (vec![counter], head.stmts);
            looped.iterations = Iterations::Count(few);
        }
        e.push(stmt);
    });
}
