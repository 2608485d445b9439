//! The time from a Rust function to native code.

use cotangent::Result;
use cotangent::prelude::*;
use cotangent_benches::{ba, det, gmm, hello, ht, kmeans, llsq, lse, lstm, ode, particle, saddle};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};

use crate::contest::uniform;
use crate::nested::MODES;

fn time<A: Value, Y: Value>(
    group: &mut BenchmarkGroup<WallTime>,
    name: &str,
    function: impl Fn() -> Result<Traced<A, Y>>,
) {
    group.bench_function(name, |bencher| {
        bencher.iter(|| function().unwrap().compile().unwrap());
    });
}

pub fn all(c: &mut Criterion) {
    let g = &mut c.benchmark_group("compile");
    g.sampling_mode(SamplingMode::Flat);
    time(g, "hello", || Ok(trace(hello::square)?.grad()));
    time(g, "lse", || Ok(trace(lse::objective)?.grad()));
    time(g, "llsq", || {
        Ok(trace(llsq::objective)?.wrt(|(x, _)| x).grad())
    });
    time(g, "gmm", || {
        Ok(trace(gmm::objective)?.wrt(|(mixture, ..)| mixture).grad())
    });
    time(g, "kmeans", || trace(kmeans::direction));
    time(g, "lstm", || {
        Ok(trace(lstm::objective)?
            .wrt(|(main, extra, ..)| (main, extra))
            .grad())
    });
    time(g, "ode", || {
        Ok(trace(ode::objective)?.wrt(|(x, _)| x).grad())
    });
    time(g, "det", || {
        Ok(trace(|a: Matrix| det::determinant(a, 8))?.grad())
    });
    time(g, "ba", || trace(ba::jacobian));
    time(g, "ht", || trace(ht::surface_jacobian));
    for (modes, outer, inner) in MODES {
        time(g, &format!("particle_{modes}"), || {
            trace(|w: Scalar| particle::control(outer, inner, w))
        });
        time(g, &format!("saddle_{modes}"), || {
            trace(|start: [Scalar; 2]| saddle::saddle(outer, inner, start))
        });
    }

    for operations in [10_000, 100_000] {
        let chain = |a: Scalar, b: Scalar| (0..operations / 2).fold(a, |x, _| x * a + b);
        time(g, &format!("chain_{operations}"), || {
            Ok(trace(chain)?.grad())
        });
    }
    for length in [1000, 1_000_000] {
        let table = uniform(1, length, -1.0, 1.0);
        let distance = |x: Vector| (x - constant(&table)).powi(2).sum();
        time(g, &format!("constant_{length}"), || {
            Ok(trace(distance)?.grad())
        });
    }
}
