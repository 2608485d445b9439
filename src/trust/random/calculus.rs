//! Checks of the reference's derivatives against each other, and against the function.

use super::check::{Checker, Trial};
use super::engine::Outcome;
use super::rounding;
use super::tally::note;
use super::tape::Dice;
use super::types::{Parts, map_floats};
use crate::model::Value;

const STEP: f64 = 1e-6;
const FINE_STEP: f64 = 1e-9;

pub fn check(checker: &Checker, trial: &Trial) -> Result<(), String> {
    use Outcome::Gave;
    let [(point, Gave(y)), (forward, Gave(dy)), (reverse, Gave(dx))] = &trial.runs[..] else {
        return Ok(());
    };
    let [tangent, cotangent] = [forward, reverse].map(|list| Parts::of(list.last().unwrap()));
    let (y, dy, dx) = (Parts::of(y), Parts::of(dy), Parts::of(dx));
    if dy.floats.len() != y.floats.len() || dx.floats.len() != tangent.floats.len() {
        return Err("a derivative has the wrong shape".into());
    }
    let is_tame = |parts: &Parts| parts.floats.iter().all(|x| x.abs() < 1e8);
    if !is_tame(&dy) || !is_tame(&dx) {
        return Ok(());
    }

    let terms = |a: &Parts, b: &Parts| -> Vec<f64> {
        a.floats.iter().zip(&b.floats).map(|(a, b)| a * b).collect()
    };
    let (ahead, back) = (terms(&dy, &cotangent), terms(&dx, &tangent));
    let scale: f64 = ahead.iter().chain(&back).map(|x| x.abs()).sum();
    let (ahead, back) = (ahead.iter().sum::<f64>(), back.iter().sum::<f64>());
    let precision = if checker.is_narrow { 1e-5 } else { 1e-10 };
    let excess = (ahead - back).abs() - precision * (1.0 + scale);
    let spread = |k: usize, parts| rounding::spread(&checker.subjects[k], &trial.runs[k].0, parts);
    if excess <= 0.0 {
        note(&checker.tally.dot_products);
    } else if excess <= 4.0 * (spread(1, &dy) + spread(2, &dx)) {
        note(&checker.tally.derivatives_excused);
    } else {
        return Err(format!(
            "forward mode gives {ahead}, and reverse mode {back}"
        ));
    }

    let is_exact = !checker.is_narrow && !checker.case.body.contains("stop_gradient");
    // Awkward points lie on kinks, some of which cancel: `relu(x) - relu(-x)` at 0.
    if !is_exact || !is_tame(&y) || trial.is_awkward {
        return Ok(());
    }
    let moved = |step: f64| {
        let parts = checker.subjects[0].parts(&shifted(point, &tangent, step))?;
        (parts.form == y.form).then_some(parts.floats)
    };
    let (Some(above), Some(below)) = (moved(STEP), moved(-STEP)) else {
        return Ok(());
    };
    let mut is_compared = false;
    for (k, (&value, &dy)) in y.floats.iter().zip(&dy.floats).enumerate() {
        let (right, left) = ((above[k] - value) / STEP, (value - below[k]) / STEP);
        let tolerance = 1e-4 * (1.0 + dy.abs()) + 1e-7 * value.abs();
        let is_smooth = (right - left).abs() < tolerance;
        let slope = (right + left) / 2.0;
        is_compared |= is_smooth;
        if is_smooth && (slope - dy).abs() > tolerance {
            // A fine staircase, such as `floor` of a steep function, looks like a slope.
            let finer = moved(FINE_STEP).zip(moved(-FINE_STEP));
            let finer = finer.map(|(above, below)| (above[k] - below[k]) / (2.0 * FINE_STEP));
            let is_confirmed = finer.is_some_and(|slope| (slope - dy).abs() <= tolerance);
            let is_attained = || {
                let seen = nearby_derivatives(checker, trial, &tangent);
                let seen = seen.iter().filter_map(|dy| dy.floats.get(k));
                seen.clone().any(|&dy| dy <= slope) && seen.clone().any(|&dy| dy >= slope)
            };
            if !is_confirmed && spread(0, &y) < 1e-9 && !is_attained() {
                return Err(format!(
                    "float {k} has the derivative {dy}, but the slope {slope}"
                ));
            }
            note(&checker.tally.derivatives_excused);
            return Ok(());
        }
    }
    if is_compared {
        note(&checker.tally.finite_differences);
    }
    Ok(())
}

fn shifted(point: &[Value], tangent: &Parts, step: f64) -> Vec<Value> {
    let mut tangent = tangent.floats.iter();
    let shift = |x: &Value| map_floats(x, &mut |x| x + step * tangent.next().unwrap());
    point.iter().map(shift).collect()
}

/// Forward mode's results within the step, and with rounding errors. By the mean value theorem a
/// slope is the derivative somewhere in its step, so one between these refutes nothing: the function
/// swings too fast for a finite difference.
fn nearby_derivatives(checker: &Checker, trial: &Trial, tangent: &Parts) -> Vec<Parts> {
    let (forward, arguments) = (&checker.subjects[1], &trial.runs[1].0);
    let (point, seed) = arguments.split_at(arguments.len() - 1);
    let dice = &mut Dice(checker.case.seed);
    let nearby = (0..32).filter_map(|_| {
        let point = shifted(point, tangent, STEP * dice.signed());
        forward.parts(&[&point, seed].concat())
    });
    nearby
        .chain(rounding::noisy_results(forward, arguments))
        .collect()
}
