//! The functions that native code inlines, over their whole ranges and at every processor level.

use std::f64::consts::{FRAC_PI_2, LN_2};

use cotangent::{CpuLevel, Optimisation};
use cotangent_runtime::math::Function::{self, *};
use cotangent_runtime::math::Function2;

use super::precise::Truth;
use super::*;

/// Each with its spelling.
const FUNCTIONS: [(Function, &str); 11] = [
    (Exp, "exp(x)"),
    (Expm1, "expm1(x)"),
    (Log, "log(x)"),
    (Log1p, "log1p(x)"),
    (Tanh, "tanh(x)"),
    (Sigmoid, "sigmoid(x)"),
    (
        SigmoidSlope,
        "jvp(|t| jvp(|u| sigmoid(u), t, 1.0).1, x, 1.0).0",
    ),
    (Softplus, "softplus(x)"),
    (Sin, "sin(x)"),
    (Cos, "cos(x)"),
    (Erf, "erf(x)"),
];

const EDGES: [f64; 12] = [
    0.0,
    5e-324,
    f64::MIN_POSITIVE,
    0.5,
    1.0,
    2.0,
    3.0,
    1.5e6,
    1e300,
    f64::MAX,
    INF,
    NAN,
];

fn edges() -> Vec<f64> {
    EDGES.iter().flat_map(|&x| [x, -x]).collect()
}

pub fn targets() -> Vec<Options> {
    let levels = [CpuLevel::Baseline, CpuLevel::Avx2, CpuLevel::Avx512];
    let at = |level| Options::new().backend(Backend::Native).max_cpu_level(level);
    let both = |options: Options| [options.clone().without(Optimisation::WideVectors), options];
    levels.map(at).into_iter().flat_map(both).collect()
}

/// For each target, a formula in `x` and `y` at these pairs. Every one is computed in lanes.
fn in_lanes(formula: &str, pairs: &[(f64, f64)]) -> Vec<Vec<f64>> {
    let text = format!(
        "fn f(xs: [f64; n], ys: [f64; n]) -> [f64; n] {{
            build(n, |i| {{ let x = xs[i]; let y = ys[i]; {formula} }})
        }}"
    );
    let padded = pairs.iter().cycle().take(pairs.len().next_multiple_of(64));
    let (xs, ys): (Vec<f64>, Vec<f64>) = padded.copied().unzip();
    let arguments = [xs.into(), ys.into()];
    let run = |options| numbers(&compile(&text, options), &arguments);
    targets().iter().map(run).collect()
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// A zero has the scalar function's sign, and what is not finite there is the same here.
fn assert_within(
    ulps: f64,
    formula: &str,
    pairs: &[(f64, f64)],
    scalar: impl Fn(f64, f64) -> f64,
    truth: impl Fn(f64, f64) -> Truth,
) {
    let answers = in_lanes(formula, pairs);
    let mut worst = vec![(0.0, NAN, NAN); answers.len()];
    for (k, &(x, y)) in pairs.iter().enumerate() {
        let expected = scalar(x, y);
        let is_exact = |value: f64| value == 0.0 || !value.is_finite();
        let truth = (![x, y, expected].into_iter().any(is_exact)).then(|| truth(x, y));
        let truth = truth.or((!is_exact(expected)).then(|| Truth::rounded(expected)));
        for (answers, worst) in answers.iter().zip(&mut worst) {
            let error = match &truth {
                Some(truth) if answers[k].is_finite() => truth.ulps(answers[k]),
                _ if same(answers[k], expected) => 0.0,
                _ => INF,
            };
            if error.is_nan() || error > worst.0 {
                *worst = (error, x, y);
            }
        }
    }
    let report = format!("{formula}: the worst (ULP, x, y) of each target is {worst:?}");
    assert!(worst.iter().all(|worst| worst.0 <= ulps), "{report}");
}

/// Numbers of every size, with more of them where a sequence changes its course.
fn arguments(mut state: u64) -> Vec<f64> {
    let mut bits = || {
        state = state.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        state ^ (state >> 32)
    };
    let mut all = edges();
    all.extend([709.782_712_893_384, 709.782_712_893_384_1, -745.13, -745.14]);
    for k in 0..1000 {
        all.extend([f64::from_bits(bits()), f64::from_bits(bits() >> 12)]);
        let mut unit = || bits() as i64 as f64 / i64::MAX as f64;
        all.extend([0.1, 0.5, 1.0, 2.0, 5.0, 40.0, 750.0, 2e6].map(|range| range * unit()));
        let small = unit() * (-f64::from(k % 64)).exp2();
        all.extend([small, 1.0 + small, 2.0 + small, small - 1.0]);
        all.push(-727.0 + 20.0 * unit());
        all.push(((unit() * 64.0).round() + small) * LN_2 / 32.0);
        all.push(((unit() * 64.0).round() + small) * LN_2 / 2.0);
        all.extend([f64::from(k), (unit() * 9e5).round()].map(|turns| turns * FRAC_PI_2));
    }
    all
}

fn singles() -> Vec<(f64, f64)> {
    arguments(1).into_iter().map(|x| (x, 1.0)).collect()
}

fn pairs_of_edges() -> Vec<(f64, f64)> {
    let with_each = |x| edges().into_iter().map(move |y| (x, y));
    edges().into_iter().flat_map(with_each).collect()
}

#[test]
fn functions_of_one_number_are_within_two_ulps() {
    for (function, formula) in FUNCTIONS {
        let truth = |x, _| Truth::of(function, x);
        assert_within(2.0, formula, &singles(), |x, _| function.eval(x), truth);
    }
}

#[test]
fn powers_are_within_two_ulps() {
    let (bases, mut pairs) = (arguments(1), pairs_of_edges());
    for (&x, &y) in bases.iter().zip(arguments(2).iter().skip(3)) {
        // The last two reach the ends of the result's range, and of the inlined exponents.
        pairs.extend([(x, y), (x, y.round()), (x.abs(), y % 760.0 / x.abs().ln())]);
        pairs.extend([64.0, 512.0].map(|most| (1.0 + x % 1.0, (most - y.abs() % 9.0).copysign(y))));
    }
    let truth = |x: f64, y: f64| Truth::power(x, y, x.powf(y));
    assert_within(2.0, "pow(x, y)", &pairs, f64::powf, truth);
    for y in [-1.0, -0.5, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0] {
        let pairs = Vec::from_iter(bases.iter().map(|&x| (x, y)));
        assert_within(2.0, &format!("pow(x, {y:?})"), &pairs, f64::powf, truth);
    }
}

#[test]
fn a_power_that_is_a_float_is_exact() {
    let (mut pairs, mut powers) = (Vec::new(), Vec::new());
    for base in 1..200_u64 {
        let exact = (0..54).map_while(|k| base.checked_pow(k).filter(|&power| power < 1 << 53));
        for (k, power) in exact.enumerate() {
            pairs.extend([
                (base as f64, k as f64),
                ((base * base) as f64, k as f64 / 2.0),
            ]);
            powers.extend([power as f64; 2]);
        }
    }
    for answers in in_lanes("pow(x, y)", &pairs) {
        let mut all = pairs.iter().zip(answers.iter().zip(&powers));
        assert_eq!(all.find(|(_, (found, power))| found != power), None);
    }
}

/// The scalar functions have errors of a few ULP themselves.
#[test]
fn the_rest_are_near_their_scalar_forms() {
    let check = |ulps, formula, pairs: &[_], scalar: fn(f64, f64) -> f64| {
        assert_within(ulps, formula, pairs, scalar, |x, y| {
            Truth::rounded(scalar(x, y))
        });
    };
    check(6.0, "lgamma(x)", &singles(), |x, _| Lgamma.eval(x));
    check(8.0, "digamma(x)", &singles(), |x, _| {
        Function2::Polygamma.eval(0.0, x)
    });
    check(2.0, "xlogy(x, y)", &pairs_of_edges(), |x, y| {
        Function2::Xlogy.eval(x, y)
    });
}

#[test]
fn the_slopes_of_a_power_hold_where_its_value_has_overflowed_or_vanished() {
    let mut pairs = vec![
        (1e200, 2.25),
        (1e-200, 2.25),
        (1e-160, 2.0),
        (0.0, 1.0),
        (0.0, 2.5),
    ];
    pairs.extend([
        (5e-324, 1.0),
        (-3.0, 3.0),
        (1.7, -0.3),
        (1e-310, 0.5),
        (INF, 0.5),
    ]);
    let by_base = Vec::from_iter(pairs.iter().map(|&(x, y)| y * x.powf(y - 1.0)));
    let by_exponent = pairs
        .iter()
        .map(|&(x, y)| Function2::Xlogy.eval(x.powf(y), x));
    for (by, expected) in [("x", by_base), ("y", by_exponent.collect())] {
        for answers in in_lanes(&derivative("pow(x, y)", by, true), &pairs) {
            assert_close(&answers[..pairs.len()], &expected, 1e-15, by);
        }
    }
}

#[test]
fn a_lane_does_not_depend_on_its_neighbours() {
    let calm = Vec::from_iter((1..200).map(|k| (f64::from(k) * 0.37, 2.6)));
    let wild = |&pair| [pair, (1e300, 1e3), (NAN, 0.0), (-7.5, -2.0), (0.0, INF)];
    let crowded = Vec::from_iter(calm.iter().flat_map(wild));
    for formula in ["sin(x)", "cos(x)", "pow(x, y)", "lgamma(x)", "digamma(x)"] {
        for (alone, among) in in_lanes(formula, &calm)
            .iter()
            .zip(in_lanes(formula, &crowded))
        {
            let among = Vec::from_iter(among.into_iter().step_by(5).take(calm.len()));
            assert_eq!(alone[..calm.len()], among, "{formula}");
        }
    }
}

#[test]
fn a_gradient_takes_no_more_exponentials_and_logarithms_than_its_value() {
    // One constant of each portable sequence.
    let marks = ["1.4426950408889634", "0.400000000000078"];
    let counts = |body: String| {
        let text = format!("fn f(x: [f64; 64], p: [f64; 2]) -> ([f64; 2], f64) {{ {body} }}");
        let function = Model::parse("m.ct", &text)
            .unwrap()
            .last_function()
            .unwrap();
        let lir = function.listing("lir", &targets()[0]).unwrap();
        marks.map(|mark| lir.matches(mark).count())
    };
    for term in ["pow(p[0] + x, p[1])", "softplus(p[0] + p[1] * x)"] {
        let value = counts(format!("(p, sum({term}))"));
        let both = format!("let (y, slopes) = vjp(|p| sum({term}), p, 1.0); (slopes, y)");
        assert!(!value.contains(&0), "{term}");
        assert_eq!(counts(both), value, "{term}");
    }
}
