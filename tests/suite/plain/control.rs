//! Branches, loops, jumps, closures and calls.
#![allow(clippy::needless_range_loop, clippy::needless_late_init)]

use cotangent::differentiable;

use super::harness::cases;

const LIMIT: usize = 3;
const WEIGHTS: [f64; 3] = [0.5, -1.0, 2.0];

#[differentiable]
fn huber(r: f64) -> f64 {
    if r.abs() <= 0.5 {
        return 0.5 * r * r;
    }
    0.5 * (r.abs() - 0.25)
}

#[differentiable]
fn twice<F: Fn(f64) -> f64>(f: F, x: f64) -> f64 {
    f(f(x))
}

#[differentiable]
fn visit(x: &[f64], mut f: impl FnMut(usize, f64)) {
    for i in 0..x.len() {
        f(i, x[i]);
    }
}

#[differentiable]
fn ratio(x: &[f64], i: usize) -> Option<f64> {
    Some(x.get(i)? / x.get(3 * i)?)
}

#[differentiable]
fn tail<'a>(x: &'a [f64], _: &[f64]) -> &'a [f64] {
    &x[1..]
}

cases! {
    fn jumps_cross_loops(x: &[f64], n: usize) -> f64 {
        let mut total = 0.0;
        'rows: for i in 0..x.len() {
            if x[i] < 0.2 {
                continue;
            }
            for j in (0..=i).rev() {
                if x[j] > 0.8 {
                    continue 'rows;
                } else if j + n == 2 {
                    break;
                }
                total += x[i] * x[j];
                if total > 9.0 {
                    return total.sin();
                }
                if total > 0.9 && n == 3 {
                    break 'rows;
                }
            }
            total *= 0.9;
        }
        total
    }

    fn loops_give_values(x: &[f64], n: usize) -> f64 {
        let (mut k, mut y) = (0, x[0]);
        let last = loop {
            y = y * x[1] + 1.0;
            k += 1;
            if k > n {
                break y * y;
            }
        };
        while y > 0.1 {
            y *= x[2];
        }
        let sign = 'found: {
            for &v in x {
                if v > 0.85 {
                    break 'found -v;
                }
            }
            1.0
        };
        sign * last + y
    }

    fn jumps_inside_expressions(x: &[f64], n: usize) -> f64 {
        let mut total = 0.0;
        for &v in x {
            total += v * match n {
                0 => return v,
                1 if v < 0.5 => continue,
                LIMIT => if v > 0.7 { break } else { v },
                2 | 4..=9 => 2.0,
                k => k as f64,
            };
        }
        total
    }

    fn patterns(x: &[f64], n: usize) -> f64 {
        let [first, middle @ .., last] = x else { return 0.0 };
        let mut best: Option<(usize, f64)> = None;
        for (i, &v) in middle.iter().enumerate() {
            match best {
                Some((_, b)) if b >= v => {}
                _ => best = Some((i, v)),
            }
        }
        let mut total = first * last;
        if let Some((i, b)) = best && i >= n && let Some(r) = ratio(x, n) {
            total += b * r;
        } else {
            total -= x[1];
        }
        let mut stack = x.to_vec();
        while let Some(top) = stack.pop() {
            total = 0.5 * total + top;
        }
        total + f64::from(matches!((n, n > 0), (1..4, true))) + ratio(x, 2).unwrap_or(-x[0])
    }

    fn names_and_order(x: &[f64], n: usize) -> f64 {
        let late;
        let mut a = x[0];
        let before = move || a;
        if n > 1 { late = x[1] } else { late = x[2] }
        let sum = a + { a *= 3.0; a } * a;
        a -= { a = 1.0; x[3] };
        {
            let a = 7.0;
            let x = tail(x, x);
            assert!(a > x[0], "they are small");
        }
        let (mut p, mut q) = (a, sum);
        (p, q) = (q, p + late);
        p * q + before()
    }

    fn closures_and_calls(x: &[f64], n: usize) -> f64 {
        let mut total = 0.0;
        visit(x, |i, v| total += WEIGHTS[(i + n) % 3] * huber(v));
        let clipped = |v: f64| {
            if v > 0.6 {
                return 0.6;
            }
            v * x[0]
        };
        total + twice(|v| twice(clipped, v), x[1]) + twice(huber, x[2]) + twice(f64::sin, x[3])
    }
}
