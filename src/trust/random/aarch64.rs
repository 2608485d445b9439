//! Random programs compile for aarch64. The code is not run.

use cotangent_runtime::math::Level;

use super::generate::Case;
use super::tape::Tape;
use crate::call::Native;
use crate::contain::contained;
use crate::pipeline::{self, Presence};
use crate::settings::Settings;
use crate::syntax::Module;
use crate::trust::count;

#[test]
fn programs_compile_for_aarch64() {
    for seed in 0..count("COTANGENT_PROGRAMS", 100) {
        let case = Case::new(&mut Tape::random(seed), seed);
        let settings = Settings {
            is_aarch64: true,
            level: Level::Baseline,
            listings: true,
            parallel: seed % 2 == 0,
            ..Settings::default()
        };
        let presence = [Presence::Tracked, Presence::Ignored][usize::from(seed % 3 != 0)];
        let module = Module::new("random.ct", &case.text(None)).unwrap();
        let last = module.signatures().len() - 1;
        for function in last - 2..=last {
            let source = module.build(function).unwrap().program;
            let compile = || {
                let core = pipeline::run(source, presence, &settings, &mut |_, _| {}).unwrap();
                Ok(Native::compile(&core, &settings)
                    .unwrap()
                    .listings
                    .machine_code)
            };
            let code = contained(compile).unwrap_or_else(|error| panic!("{error}\n{case:?}"));
            assert!(code.contains("x0") && !code.contains("%rax"), "{code}");
        }
    }
}
