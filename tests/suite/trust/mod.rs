//! The guarantees in `docs/guarantees.md`, as far as the public API shows them.

mod any_text;
mod conventions;
#[cfg(target_os = "linux")]
mod endurance;
mod extremes;
mod limits;
mod misuse;
mod regressions;

use cotangent::model::{Function, Model};
use cotangent::{Backend, CpuLevel, Optimisation, Options};

/// A count that an environment variable may change.
fn count(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

fn function(source: &str) -> Function {
    let model = Model::parse("m.ct", source).unwrap();
    model.last_function().unwrap()
}

fn on_a_small_stack<T: Send + 'static>(test: impl FnOnce() -> T + Send + 'static) -> T {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(test).unwrap().join().unwrap()
}

fn each_setting() -> [Options; 8] {
    let new = Options::new;
    [
        new().backend(Backend::Interpreter),
        new(),
        new().without(Optimisation::Simplify),
        new().without(Optimisation::Fuse),
        new().without(Optimisation::Vectorise),
        new().max_cpu_level(CpuLevel::Avx2),
        new().max_cpu_level(CpuLevel::Baseline),
        new().threads(2),
    ]
}
