//! A core program compiled to machine code: scheduled, lowered, and handed to the back end.

use cotangent_runtime::Context;
use cotangent_runtime::math::Level;

use crate::Result;
use crate::backend::{Code, Module};
use crate::ir::{Failure, Position, Program};
use crate::lir;
use crate::lower::lower;
use crate::schedule::Schedule;
use crate::settings::Settings;

type Entry = unsafe extern "C" fn(*mut Context, *const u64, *mut u64) -> u64;

pub struct Native {
    /// The `lower` module describes what it takes and gives.
    pub entry: Entry,
    pub failures: Vec<(Failure, Position)>,
    pub listings: Listings,
    _code: Code,
}

/// Empty unless the settings ask for them.
#[derive(Default)]
pub struct Listings {
    pub lir: String,
    pub clif: String,
    pub machine_code: String,
}

/// The schedule for the instructions that both the settings and this processor allow.
pub fn schedule(core: &Program, settings: &Settings) -> Schedule {
    let level = settings.level.min(Level::host());
    Schedule::of(core, &Settings { level, ..*settings })
}

impl Native {
    /// Fails only on an internal error, an unsupported host or refused executable memory.
    pub fn compile(core: &Program, settings: &Settings) -> Result<Self> {
        let schedule = schedule(core, settings);
        let level = schedule.level;
        let mut module = Module::new(&Settings { level, ..*settings })?;
        let mut listing = String::new();
        let lowered = lower(core, &schedule, &mut |function| {
            if cfg!(any(test, debug_assertions))
                && let Err(fault) = lir::verify(&function)
            {
                panic!("lowering made a bad function: {fault}");
            }
            let id = module.define(&function);
            if settings.listings {
                listing += &format!("@function{} = {function}\n", id.0);
            }
            id
        });
        let [clif, machine_code] = module.listings.take().unwrap_or_default();
        let (code, address) = module.finish(lowered.entry)?;
        Ok(Self {
            // SAFETY: the entry function takes three words and returns one, in the host's C convention.
            entry: unsafe { std::mem::transmute::<*const u8, Entry>(address) },
            failures: lowered.failures,
            listings: Listings {
                lir: listing,
                clif,
                machine_code,
            },
            _code: code,
        })
    }
}
