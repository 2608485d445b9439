//! Sparse derivatives are the dense ones, and no entry lies outside a pattern.

use std::sync::atomic::{AtomicU64, Ordering};

use super::engine::Setting;
use super::generate::Case;
use super::tally::note;
use super::tape::Dice;
use super::types::{Sampler, Ty, map_floats, show};
use crate::builder::flat::{flatten, unflatten};
use crate::builder::{Builder, Term};
use crate::ir::{Datum, Elements, Program};
use crate::model::{Model, Value, leaves};
use crate::pipeline::{self, Presence};
use crate::settings::Settings;
use crate::syntax::Module;
use crate::{Backend, ErrorKind, SparseMatrix, Workspace, interp};

/// A dense derivative that needs more is left out.
const STEPS: u64 = 400_000;

#[derive(Debug, Default)]
struct Counts {
    by_blocks: AtomicU64,
    by_colours: AtomicU64,
    /// Calls after which the colours behind some blocks had been needed.
    fallen_back: AtomicU64,
    zeros_left_out: AtomicU64,
    refused: AtomicU64,
    excused: AtomicU64,
}

/// The dense derivative of `f` by its first parameters, neither simplified nor fused.
struct Dense {
    module: Module,
    position: usize,
    program: Program,
}

impl Dense {
    fn new(text: &str, varied: usize, is_hessian: bool) -> crate::Result<Option<Self>> {
        let module = Module::new("random.ct", text)?;
        let position = module.signatures().position(|s| s.name == "f").unwrap();
        let f = module.build(position)?;
        let b = Builder::new(f.locations[0].clone());
        let params: Vec<Term> = f.params.iter().map(|ty| b.parameter(ty)).collect();
        let at = b.tuple(&params[..varied]);
        let call = |x| {
            let args = [&b.parts(&unflatten(&b, &at, x)?)?, &params[varied..]].concat();
            b.call(&f, &args)
        };
        let vector = |x| match is_hessian {
            true => Ok(b.value_and_grad(&x, call)?.1),
            false => flatten(&b, &call(x)?),
        };
        let (value, matrix) = b.jacobian(&flatten(&b, &at)?, vector)?;
        let source = b.finish(&params, &b.tuple(&[value, matrix])).program;
        let plain = Settings {
            simplify: false,
            fuse: false,
            ..Settings::default()
        };
        let program = pipeline::run(source, Presence::Tracked, &plain, &mut |_, _| {});
        Ok(program.ok().map(|program| Self {
            module,
            position,
            program,
        }))
    }

    /// The vector, and then the matrix by rows.
    fn at(&self, point: &[Value]) -> Option<Vec<f64>> {
        let signature = self.module.signatures().nth(self.position).unwrap();
        let arguments = leaves::flatten(signature, point).unwrap();
        let outcome = interp::run_within(STEPS, &self.program, arguments).ok()?;
        let floats = |result: &Datum| match result {
            Datum::Array(array) if let Elements::F64(floats) = &array.elements => floats.clone(),
            _ => unreachable!("both are arrays of `f64`"),
        };
        Some(outcome.results.iter().flat_map(floats).collect())
    }
}

fn check(case: &Case, is_hessian: bool, counts: &Counts) -> Result<(), String> {
    let (text, varied) = (case.text(None), case.params.len());
    let Some(dense) = Dense::new(&text, varied, is_hessian).map_err(|e| e.to_string())? else {
        return Ok(());
    };
    let dice = &mut Dice(case.seed);
    let (n, m) = (dice.pick(&[0, 1, 2, 3, 5, 7, 9, 12]), dice.below(5));
    let is_awkward = dice.below(4) == 0;
    let mut sampler = Sampler {
        dice,
        n,
        m,
        is_awkward,
    };
    let mut first: Vec<_> = case.params.iter().map(|ty| sampler.value(ty)).collect();
    first.extend(case.takes_m().then_some(Value::I64(m as i64)));
    if dense.at(&first).is_none() {
        return Ok(());
    }
    let mut options = Setting::random(dice).options(n);
    if dice.below(6) == 0 {
        options = options.backend(Backend::Interpreter);
    }
    let model = Model::parse("random.ct", &text).unwrap();
    let (f, workspace) = (model.function("f").unwrap(), &mut Workspace::new());
    let wrt: Vec<&str> = (f.parameters()[..varied].iter().map(|p| &*p.name)).collect();
    let made = match is_hessian {
        true => f.sparse_hessian_with(&wrt, &first, &options, workspace),
        false => f.sparse_jacobian_with(&wrt, &first, &options, workspace),
    };
    let mut sparse = match made {
        Ok(sparse) => sparse,
        // An unused operation may fail, and a result's sizes may depend on floats.
        Err(error) if error.kind() == ErrorKind::Run || error.message().contains("on floats") => {
            note(&counts.refused);
            return Ok(());
        }
        Err(error) => return Err(error.to_string()),
    };

    // Other floats must give their own matrix, and other integers that or an error.
    for round in 0..5 {
        let point = match round {
            0 => first.clone(),
            1 | 2 => moved(&first, &mut |_| 3.0 * dice.signed()),
            3 => moved(&first, &mut |_| dice.pick(&[0.0, 0.0, 1.0, -1.0, 2.0])),
            _ => {
                let (k, mut other) = (dice.below(varied), first.clone());
                let mut sampler = Sampler {
                    dice,
                    n,
                    m,
                    is_awkward,
                };
                other[k] = sampler.value(&case.params[k]);
                other
            }
        };
        let Some(expected) = dense.at(&point) else {
            continue;
        };
        let (vector, matrix) = match sparse.call(&point) {
            Ok(found) => found,
            Err(error) if error.kind() == ErrorKind::Argument && round == 4 => continue,
            Err(error) if error.kind() == ErrorKind::Run => {
                note(&counts.refused);
                continue;
            }
            Err(error) => return Err(format!("{error} at {}", show(&Value::Tuple(point)))),
        };
        let blame = |why| {
            format!(
                "{why}\n{matrix:?} at {}",
                show(&Value::Tuple(point.clone()))
            )
        };
        let found = spread(vector, matrix, &expected, counts).map_err(blame)?;
        let precision = if case.is_narrow() { 1e-4 } else { 1e-8 };
        if let Some(k) = first_difference(&found, &expected, precision) {
            // Rounding decides a derivative that moves as much when the point barely does.
            let mut nearby = (0..16).map(|_| {
                let mut nudge = |x: f64| x + (x.abs() + 1.0) * 1e-3 * precision * dice.signed();
                dense.at(&moved(&point, &mut nudge))
            });
            let differs =
                |other: Vec<f64>| first_difference(&other, &expected, precision).is_some();
            if !nearby.any(|other| other.is_none_or(differs)) {
                let why = format!("number {k} is {}, and not {}", found[k], expected[k]);
                return Err(blame(why));
            }
            note(&counts.excused);
        }
        match sparse.evaluator.passes() {
            (true, passes) if !passes.is_empty() => note(&counts.fallen_back),
            (true, _) => note(&counts.by_blocks),
            (false, _) => note(&counts.by_colours),
        }
    }
    Ok(())
}

fn moved(point: &[Value], change: &mut dyn FnMut(f64) -> f64) -> Vec<Value> {
    point.iter().map(|x| map_floats(x, change)).collect()
}

/// The vector and the dense form of the matrix, unless its pattern lacks an entry.
fn spread(
    vector: &[f64],
    matrix: &SparseMatrix,
    expected: &[f64],
    counts: &Counts,
) -> Result<Vec<f64>, String> {
    let ([height, width], mut all) = (matrix.shape(), vector.to_vec());
    if expected.len() != height * (1 + width) {
        return Err("the matrix has the wrong shape".into());
    }
    for (i, j) in (0..height).flat_map(|i| (0..width).map(move |j| (i, j))) {
        let (stored, dense) = (matrix.get(i, j), expected[all.len()]);
        if stored.is_none() {
            if dense != 0.0 {
                return Err(format!("({i}, {j}) is {dense}, outside the pattern"));
            }
            note(&counts.zeros_left_out);
        }
        all.push(stored.unwrap_or(0.0));
    }
    Ok(all)
}

/// The modes may differ in how a number fails to be finite, but not in whether it does.
fn first_difference(found: &[f64], expected: &[f64], precision: f64) -> Option<usize> {
    let finite = expected.iter().filter(|x| x.is_finite());
    let tolerance = precision * finite.fold(1.0, |all, x| x.abs().max(all));
    let differs = |k: usize| match (found.get(k), expected.get(k)) {
        (Some(a), Some(b)) if a.is_finite() && b.is_finite() => (a - b).abs() > tolerance,
        (Some(a), Some(b)) => a.is_finite() != b.is_finite(),
        _ => true,
    };
    (0..found.len().max(expected.len())).find(|&k| differs(k))
}

#[test]
fn sparse_derivatives_are_the_dense_ones() {
    let counts = Counts::default();
    super::require(100, 7, |case, _| {
        check(case, false, &counts).map_err(|why| format!("the Jacobian: {why}"))?;
        if case.result == Ty::F64 {
            check(case, true, &counts).map_err(|why| format!("the Hessian: {why}"))?;
        }
        Ok(())
    });
    println!("{counts:?}");
    let of = |count: &AtomicU64| count.load(Ordering::Relaxed);
    let compared = of(&counts.by_blocks) + of(&counts.by_colours);
    assert!(10 * of(&counts.by_blocks).min(of(&counts.by_colours)) > compared);
    assert!(of(&counts.zeros_left_out) > compared);
    assert!(20 * (of(&counts.refused) + of(&counts.excused)) < compared);
}
