//! The wide kernels, and their scalar forms, at every level that the host has.

use std::arch::x86_64::__m128d;
use std::f64::consts::{FRAC_PI_2, LN_2};
use std::mem::transmute;

use cotangent_runtime::math::Function::{self, *};
use cotangent_runtime::math::{Level, wide_sin_cos};

use crate::precise::error_in_ulps;

#[allow(
    improper_ctypes_definitions,
    reason = "System V passes vectors in registers"
)]
type Wide = extern "sysv64" fn(__m128d, __m128d, __m128d, __m128d, *mut [f64; 8]);

const WIDE: [Function; 10] = [
    Exp,
    Expm1,
    Log,
    Log1p,
    Tanh,
    Sigmoid,
    SigmoidSlope,
    Softplus,
    Sin,
    Cos,
];
const SAMPLES: usize = 2000;

fn levels() -> impl Iterator<Item = Level> {
    let all = [Level::Baseline, Level::Avx2, Level::Avx512];
    all.into_iter().filter(|&level| level <= Level::host())
}

fn wide(function: Function, level: Level, lanes: [f64; 8]) -> [f64; 8] {
    run(function.wide(level).unwrap(), lanes)[0]
}

fn run(kernel: *const u8, lanes: [f64; 8]) -> [[f64; 8]; 2] {
    let mut out = [[0.0; 8]; 2];
    // SAFETY: this is the documented type of the address, and any bits are a vector.
    unsafe {
        let kernel = transmute::<*const u8, Wide>(kernel);
        let [a, b, c, d] = transmute::<[f64; 8], [__m128d; 4]>(lanes);
        kernel(a, b, c, d, out.as_mut_ptr());
    }
    out
}

/// Numbers of every size, with more of them where a kernel changes its course.
fn arguments() -> Vec<f64> {
    let mut state = 1u64;
    let mut bits = || {
        state = state.wrapping_mul(0xd134_2543_de82_ef95).wrapping_add(1);
        state ^ (state >> 32)
    };
    let mut all = vec![f64::MAX, f64::MIN, f64::MIN_POSITIVE, 5e-324, -5e-324];
    all.extend([709.782_712_893_384, -745.13, 1.5e6, 1.500_001e6]);
    for k in 0..SAMPLES {
        all.extend([f64::from_bits(bits()), f64::from_bits(bits() >> 12)]);
        let mut unit = || bits() as i64 as f64 / i64::MAX as f64;
        all.extend([0.1, 0.5, 1.0, 2.0, 5.0, 40.0, 750.0, 2e6].map(|range| range * unit()));
        let small = unit() * (-(k as f64 % 64.0)).exp2();
        all.extend([small, 1.0 + small, small - 1.0, -727.0 + 20.0 * unit()]);
        all.push(((unit() * 64.0).round() + small) * LN_2 / 2.0);
        all.extend([k as f64, (unit() * 9e5).round()].map(|turns| turns * FRAC_PI_2));
    }
    all
}

#[test]
fn every_kernel_is_within_two_ulps() {
    let arguments = arguments();
    for function in WIDE {
        for &lanes in arguments.as_chunks::<8>().0 {
            let answers: Vec<_> = levels().map(|l| (l, wide(function, l, lanes))).collect();
            for (lane, x) in lanes.into_iter().enumerate() {
                let scalar = function.eval(x);
                let error = scalar.is_finite().then(|| error_in_ulps(function, x));
                let within = |y, ulps| error.as_ref().map_or(same(y, scalar), |e| e(y) <= ulps);
                // The scalar forms are made from the system's library, and round more often.
                assert!(within(scalar, 4.0), "{function:?}({x:e}): {scalar:e}");
                for &(level, results) in &answers {
                    let y = results[lane];
                    assert!(within(y, 2.0), "{function:?}({x:e}) at {level:?}: {y:e}");
                }
            }
        }
    }
}

#[test]
fn the_sine_and_cosine_are_the_same_together_as_apart() {
    let mut arguments = vec![0.0, -0.0, f64::INFINITY, f64::NAN];
    arguments.extend(self::arguments());
    for level in levels() {
        for &lanes in arguments.as_chunks::<8>().0 {
            let together = run(wide_sin_cos(level).unwrap(), lanes).concat();
            let apart = [Sin, Cos].map(|function| wide(function, level, lanes));
            let mut pairs = together.into_iter().zip(apart.concat());
            assert!(pairs.all(|(a, b)| same(a, b)), "{lanes:?} at {level:?}");
        }
    }
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

#[test]
fn special_values_are_exact() {
    let infinity = f64::INFINITY;
    let lanes = [
        0.0,
        -0.0,
        infinity,
        -infinity,
        f64::NAN,
        -f64::NAN,
        1e300,
        -1e300,
    ];
    for function in WIDE {
        for level in levels() {
            for (x, y) in lanes.into_iter().zip(wide(function, level, lanes)) {
                assert!(
                    same(y, function.eval(x)),
                    "{function:?}({x:e}) at {level:?}: {y:e}"
                );
            }
        }
    }
    for level in levels() {
        assert_eq!(wide(Log1p, level, [-1.0; 8]), [-infinity; 8]);
        assert_eq!(wide(Log, level, [1.0; 8]).map(f64::to_bits), [0; 8]);
    }
}

#[test]
fn a_lane_does_not_depend_on_its_neighbours() {
    for function in WIDE {
        for level in levels() {
            for x in (1..200).map(|k| f64::from(k) * 0.37) {
                let crowded = wide(function, level, [x, 1e300, f64::NAN, 0.0, x, x, x, x]);
                assert_eq!(crowded[0], wide(function, level, [x; 8])[0]);
            }
        }
    }
}
