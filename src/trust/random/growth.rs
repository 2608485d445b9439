//! No pass changes how a program's time or memory grows with its sizes.
//!
//! The interpreter counts steps and peak bytes before and after each pass, at sizes four times
//! apart. A pass may cost a constant factor, but that factor must not follow the size.

use super::engine::{Tamper, stages, unfolded};
use super::generate::Case;
use super::tally::{Tally, note};
use super::tape::Dice;
use super::types::{Sampler, Ty};
use crate::builder::{Builder, Built, Term};
use crate::interp;
use crate::ir::{Datum, Program};
use crate::model::{Value, leaves};
use crate::passes::prune;
use crate::syntax::Module;

const SIZES: [usize; 4] = [5, 20, 80, 320];
/// The sizes are raised for as long as the program with no optimisation takes no more steps.
const STEPS: u64 = 150_000;
/// A smaller factor proves nothing, however it has grown.
const FACTOR: f64 = 4.0;
const MEASURES: [&str; 2] = ["steps", "memory"];

type Call<'a> = &'a dyn Fn(Term) -> crate::Result<Term>;
type Derivative = fn(&Builder, &Term, Call) -> crate::Result<(Term, Term)>;

/// Each is by the first parameter. Those from `grad` on need a scalar result.
const DERIVATIVES: [(&str, Derivative); 5] = [
    ("the value", |_, x, f| f(x.clone()).map(|y| (y.clone(), y))),
    ("`jvp`", |b, x, f| b.jvp(x, x, f)),
    ("`jacobian`", |b, x, f| b.jacobian(x, f)),
    ("`grad`", |b, x, f| b.value_and_grad(x, f)),
    ("`hessian`", |b, x, f| b.hessian(x, f)),
];

pub fn check(case: &Case, tamper: Tamper, tally: &Tally) -> Result<(), String> {
    let module = Module::new("random.ct", &case.text(Some(0.5))).map_err(|e| e.to_string())?;
    let mut signatures = module.signatures().enumerate();
    let (position, signature) = signatures.find(|(_, s)| s.name == "f").unwrap();
    let function = module.build(position).map_err(|e| e.to_string())?;
    let arguments = |size| leaves::flatten(signature, &point(case, size)).unwrap();
    let count = if case.result == Ty::F64 { 5 } else { 3 };
    for (name, derivative) in &DERIVATIVES[..count] {
        let source = derived(&function, *derivative).map_err(|e| e.to_string())?;
        let mut programs = Vec::from_iter(stages(&source, false, false, tamper)?.pop());
        programs.extend(stages(&source, true, true, tamper)?);
        programs.iter_mut().for_each(|stage| prune(&mut stage.1));
        programs.dedup_by_key(|stage| stage.1.to_string());
        compare(&programs, &arguments, tally).map_err(|why| format!("{name}: {why}"))?;
    }
    note(&tally.programs);
    Ok(())
}

fn derived(function: &Built, derivative: Derivative) -> crate::Result<Program> {
    let b = Builder::new(function.locations[0].clone());
    let args: Vec<Term> = function.params.iter().map(|ty| b.parameter(ty)).collect();
    let call = |x| b.call(function, &[&[x], &args[1..]].concat());
    let (value, derived) = derivative(&b, &args[0], &call)?;
    Ok(b.finish(&args, &b.tuple(&[value, derived])).program)
}

/// Arguments in which `n`, `m` or both have this size.
fn point(case: &Case, size: usize) -> Vec<Value> {
    let dice = &mut Dice(case.seed);
    let (n, m) = dice.pick(&[(size, size), (size, size), (size, 3), (3, size)]);
    let mut sampler = Sampler {
        dice,
        n,
        m,
        is_awkward: false,
    };
    let values = case.params.iter().map(|ty| sampler.value(ty));
    let values: Vec<Value> = values.collect();
    let size = case.takes_m().then_some(Value::I64(m as i64));
    values.into_iter().chain(size).collect()
}

/// Steps and words, each with one more for every element of a vector, which any call may take.
fn cost(program: &Program, arguments: &[Datum], size: usize, steps: u64) -> Option<[f64; 2]> {
    let outcome = interp::run_within(steps, &unfolded(program), arguments.to_vec()).ok()?;
    Some([outcome.steps as usize, outcome.peak_bytes / 8].map(|cost| (cost + size) as f64))
}

fn compare(
    programs: &[(&str, Program)],
    arguments: &dyn Fn(usize) -> Vec<Datum>,
    tally: &Tally,
) -> Result<(), String> {
    let is_quick = |&size: &usize| cost(&programs[0].1, &arguments(size), size, STEPS).is_some();
    let [.., small, large] = SIZES.into_iter().take_while(is_quick).collect::<Vec<_>>()[..] else {
        return Ok(());
    };
    let costs = |programs: &[(&str, Program)], size| -> Vec<_> {
        let (arguments, steps) = (arguments(size), 100 * STEPS * size as u64);
        let costs = programs.iter().map(|p| cost(&p.1, &arguments, size, steps));
        costs.collect()
    };
    let factor = |costs: &[Option<[f64; 2]>], k: usize| Some(costs[1]?[k] / costs[0]?[k]);
    let [at_small, at_large] = [small, large].map(|size| costs(programs, size));
    for (at, pair) in programs.windows(2).enumerate() {
        for (k, measure) in MEASURES.iter().enumerate() {
            let (Some(a), Some(b)) = (factor(&at_small[at..], k), factor(&at_large[at..], k))
            else {
                continue;
            };
            note(&tally.growths_compared);
            // Terms of a lower order can hide a constant factor at first, so a third size decides.
            if b > FACTOR
                && b > 2.0 * a
                && let Some(c) = factor(&costs(pair, 2 * large), k).filter(|&c| c > 1.6 * b)
            {
                let (pass, before, after) = (pair[1].0, &pair[0].1, &pair[1].1);
                return Err(format!(
                    "`{pass}` multiplies the {measure} by {a:.1} at size {small}, {b:.1} at \
                     {large} and {c:.1} at twice that\n{before}\n{after}"
                ));
            }
        }
    }
    Ok(())
}
