// What a refused function's expansion names. The library itself would build Cranelift again.
extern crate self as cotangent;

pub mod __private {
    pub mod plain {
        pub struct Function;

        pub trait Differentiable {
            fn definition() -> Function;
        }

        pub trait Plain {
            type Traced;
        }

        impl<T> Plain for T {
            type Traced = T;
        }

        pub fn argument<T: Plain>(_: T::Traced, _: bool) {}

        pub fn traced<F, Y: Plain>(_: &[()], _: bool) -> Y::Traced {
            unreachable!()
        }
    }
}

use cotangent_macros::{Record, differentiable};

#[differentiable]
fn recursive(n: u32) -> u32 {
    if n == 0 { 1 } else { n * recursive(n - 1) }
}

#[differentiable]
fn bits(x: f64) -> u64 {
    x.to_bits()
}

#[differentiable]
fn sorted(mut x: Vec<u8>) {
    x.sort();
}

#[differentiable]
fn stepped(x: &[f64]) -> f64 {
    *x.iter().next().unwrap()
}

#[differentiable]
fn advanced(x: &[f64]) -> bool {
    let mut rest = x.iter();
    rest.any(|x| *x > 0.0) && rest.any(|x| *x < 0.0)
}

#[differentiable]
fn filtered(x: &[f64]) -> f64 {
    x.iter().filter(|x| **x > 0.0).skip(1).sum()
}

#[differentiable]
fn printed(x: f64) {
    println!("{x}");
}

#[differentiable]
fn formatted(x: f64) -> usize {
    format!("{x}").len()
}

#[differentiable]
fn chosen(a: u8, b: u8) -> u8 {
    (if a < b { a..b } else { b..a }).sum()
}

#[differentiable]
fn copied(mut total: f64) -> f64 {
    let mut add = move || {
        total += 1.0;
        total
    };
    add()
}

#[differentiable]
fn unchecked(x: &[f64]) -> f64 {
    unsafe { *x.get_unchecked(0) }
}

#[differentiable]
fn conditional(x: f64) -> f64 {
    #[cfg(any())]
    return 0.0;
    x
}

#[differentiable]
fn associated() -> f64 {
    Default::default()
}

#[differentiable]
fn generic<T: Copy>(x: T) -> T {
    x
}

#[derive(Record)]
enum Kind {
    Only,
}

#[derive(Record)]
struct Borrowed<'a> {
    x: &'a f64,
}

impl Kind {
    #[differentiable]
    fn method(&self) {}
}

#[differentiable]
fn pushed_to_a_copy(mut all: Vec<f64>) {
    (0..3).for_each(move |_| all.push(1.0));
}

#[differentiable]
fn narrowed(n: usize) -> usize {
    let mut range = 0..n;
    range.start += 1;
    range.sum()
}

#[differentiable]
fn kept(x: &[f64]) -> f64 {
    let positive = x.iter().filter(|x| **x > 0.0);
    x.iter().zip(positive).map(|(a, b)| a * b).sum()
}

#[differentiable]
fn skips_a_change(x: &[f64], mut total: f64) -> f64 {
    let add = |x: &f64| {
        total += x;
        total
    };
    let running = x.iter().map(add);
    running.skip(1).sum()
}

#[differentiable]
fn reverses_a_change(mut x: Vec<f64>) -> f64 {
    let doubled = x.iter_mut().map(|x| {
        *x *= 2.0;
        *x
    });
    doubled.take(2).rev().sum()
}

fn main() {}
