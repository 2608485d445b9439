//! Structs.

use cotangent::prelude::*;
use cotangent::{Record, differentiable};

use super::harness::cases;
use crate::api::harness::both;

#[derive(Clone, Copy, Debug, PartialEq, Record)]
struct Point(f64, f64);

#[derive(Clone, Debug, PartialEq, Record)]
struct Body {
    at: Point,
    steps: u16,
    trail: Vec<f64>,
    mass: Option<f64>,
}

record! {
    struct Gain => TracedGain {
        factor: f64,
    }
}

const ORIGIN: Point = Point(0.5, -0.5);

#[differentiable]
fn advance(body: &mut Body, Gain { factor }: &Gain) {
    let Point(x, y) = body.at;
    body.at = Point(x + factor * y, y - factor * x / body.mass.unwrap_or(1.0));
    body.trail.push(x);
    body.steps += 1;
    if let Some(mass) = &mut body.mass {
        *mass += x * x;
    }
}

#[differentiable]
fn moment(body: &Body) -> f64 {
    body.mass.map_or(0.0, |m| m * body.at.1) + body.trail[0] * body.steps as f64
}

cases! {
    fn bodies(x: &[f64], n: usize) -> f64 {
        let trail = vec![x[0]];
        let light = Body { trail, mass: None, steps: 0, at: ORIGIN };
        let mut heavy = Body { mass: Some(x[1]), ..light.clone() };
        let mut all = vec![light; 2];
        for &factor in x {
            advance(&mut heavy, &Gain { factor });
            advance(&mut all[n % 2], &Gain { factor: 0.1 * factor });
        }
        moment(&heavy) + all.iter().map(moment).sum::<f64>() + all[0].at.0 + heavy.trail[n]
    }
}

#[test]
fn a_gradient_is_the_same_struct() {
    let body = |at, steps, first, mass| Body {
        at,
        steps,
        trail: vec![first],
        mass: Some(mass),
    };
    for gradient in both(&trace(moment::traced).unwrap().grad()) {
        let found = gradient.call(body(Point(1.0, 2.0), 7, 0.0, 3.0)).unwrap();
        assert_eq!(found, body(Point(0.0, 3.0), 0, 7.0, 2.0));
    }
}

#[test]
fn combinators_can_call_a_plain_function() {
    let total = trace(|all: Array<_, 1>| all.map(moment::traced).sum()).unwrap();
    let body = Body {
        at: ORIGIN,
        steps: 2,
        trail: vec![4.0],
        mass: Some(2.0),
    };
    assert_eq!(total.compile().unwrap().call([&body, &body]).unwrap(), 14.0);
}
