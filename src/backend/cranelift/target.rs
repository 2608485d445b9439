//! Cranelift's description of a processor.

use cotangent_runtime::math::Level;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};

use super::internal;
use crate::Result;

/// Exactly the instructions that `Level::host` tests for, so that code is the same in memory and in
/// an object file.
fn extensions(level: Level) -> impl Iterator<Item = &'static str> {
    let avx2 = "has_sse3 has_ssse3 has_sse41 has_sse42 has_popcnt has_avx has_avx2 has_fma \
                has_bmi1 has_bmi2 has_lzcnt";
    let avx512 = "has_avx512f has_avx512dq has_avx512vl";
    let added = [avx2, avx512].into_iter().take(level as usize);
    added.flat_map(|names| names.split(' '))
}

pub fn isa(mut builder: isa::Builder, level: Level, is_pic: bool) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let text = |is_on: bool| if is_on { "true" } else { "false" };
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", text(cfg!(debug_assertions))),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("use_colocated_libcalls", "false"),
        ("is_pic", text(is_pic)),
    ] {
        flags.set(name, value).map_err(internal)?;
    }
    for name in extensions(level) {
        builder.enable(name).map_err(internal)?;
    }
    (builder.finish(settings::Flags::new(flags))).map_err(internal)
}
