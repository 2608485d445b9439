//! Code that the compile-time checks must let through, with the types that Rust gives it.
#![allow(clippy::useless_vec, clippy::needless_return, clippy::unnecessary_cast)]

use cotangent::differentiable;

use super::harness::cases;

#[differentiable]
fn longer<'a>(a: &'a mut [f64], b: &'a [f64]) -> &'a [f64] {
    if a.len() > b.len() {
        return a;
    }
    b
}

#[differentiable]
fn sign(x: f64) -> f64 {
    if x < 0.5 {
        return -x;
    } else {
        return x;
    };
}

#[differentiable]
fn scaler(k: f64) -> impl Fn(f64) -> f64 {
    move |x| x * k
}

#[differentiable]
fn tenths(x: &[f64]) -> impl Iterator<Item = (&f64, f32)> + '_ {
    x.iter().map(|x| (x, 0.1))
}

cases! {
    fn an_opaque_result_gives_its_types(x: &[f64], n: usize) -> f64 {
        tenths(&x[n..]).map(|(v, tenth)| scaler(*v)(f64::from(tenth))).sum()
    }

    fn an_exclusive_borrow_becomes_shared(x: &[f64], n: usize) -> f64 {
        let mut v = x.to_vec();
        let (front, back) = v.split_at_mut(2);
        front[0] *= back[1];
        let chosen: &[f64] = if n > 1 { front } else { back };
        let mut total = chosen[0] * chosen[1];
        let head = |s: &[f64]| (if n == 1 { s } else { x })[0];
        total += head(front) * longer(back, &x[..4])[1];
        let maybe: Option<&[f64]> = Some(front);
        total += maybe.map_or(0.0, |s| s[0]) + (back as &[f64])[0];
        let mut rest: &[f64] = back;
        while rest.len() > 1 {
            total = 0.5 * total + rest[0];
            rest = &rest[1..];
        }
        total
    }

    fn rows_are_coerced_to_slices(x: &[f64], n: usize) -> f64 {
        let (a, mut b) = (vec![x[0], x[1]], [x[2]]);
        let rows: &[&[f64]] = &[&a, &b, x];
        let total = rows[n % 3][0];
        let either: &[f64] = match n {
            0 => &a,
            1 => &mut b,
            _ => x,
        };
        total * either[0] + sign(x[1])
    }

    fn ranges_have_ends(x: &[f64], n: usize) -> f64 {
        let (range, empty) = (n..n + 2, (1..=n).is_empty() as u8 + 2 * (1..n).is_empty() as u8);
        let total = |s: Option<&[f64]>| s.map_or(-1.0, |s| s.iter().product());
        let ends = (range.start * 3 + range.end + (..n).end) as f64;
        let parts = [
            total(x.get(range)),
            total(x.get(n + 4..)),
            total(x.get(..=n + 4)),
            total(x.get(3..n)),
            total(x.get(2..=n)),
            total(x.get(..)),
            total(x.get(1..=usize::MAX)),
            total(x.get(usize::MAX..n)),
        ];
        parts.iter().fold(ends + f64::from(empty), |s, part| 0.7 * s + part)
    }

    fn a_closure_may_change_its_own_variables_anywhere(x: &[f64], n: usize) -> f64 {
        let (mut total, double) = (0.0, |v: &mut f64| *v *= 2.0);
        let squares = x.iter().copied().map(|mut v| {
            let mut total = v;
            total *= v;
            double(&mut v);
            total + v
        });
        for (a, b) in squares.skip(n).zip(x).rev() {
            total = 0.5 * total + a * b;
        }
        let [first, mut rest @ ..] = [x[0], x[1], x[2]];
        rest = [rest[1], first];
        let running = x.iter().map(|v| { total += v; total });
        running.take(3).sum::<f64>() + total * rest[0]
    }
}
