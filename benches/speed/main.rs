//! Native code beside the interpreter and beside hand-derived safe Rust, and compile times.
//!
//! Names are `group/contender`, so `cargo bench -p cotangent-benches -- kernel_fold/` runs one
//! contest and `-- /native` one contender. Each contest first asserts that its contenders agree.

mod algebra;
mod binding;
mod compile;
mod contest;
mod dual;
mod evals;
#[cfg(target_os = "linux")]
mod export;
mod irregular;
mod kernels;
mod nested;
mod small;
mod sparse;
mod statistics;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

fn exported(_criterion: &mut Criterion) {
    #[cfg(target_os = "linux")]
    export::all(_criterion);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_millis(700))
        .sample_size(10)
        .nresamples(2000);
    targets = kernels::all, evals::all, statistics::all, binding::all, nested::all, algebra::all,
        small::all, irregular::all, sparse::all, exported, compile::all
}

criterion_main!(benches);
