//! A core program compiled to machine code: scheduled, lowered, and handed to the back end.

use cotangent_runtime::Context;
use cotangent_runtime::math::Level;

use crate::Result;
use crate::backend::{Code, FuncId, Linker, Module};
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
        let settings = &Settings { level, ..*settings };
        let mut code = Code::new(settings)?;
        let emitted = emit(core, &schedule, settings, &mut code)?;
        let address = code.finish(emitted.entry)?;
        Ok(Self {
            // SAFETY: the entry function takes three words and returns one, in the host's C convention.
            entry: unsafe { std::mem::transmute::<*const u8, Entry>(address) },
            failures: emitted.failures,
            listings: emitted.listings,
            _code: code,
        })
    }
}

pub struct Emitted {
    pub entry: FuncId,
    pub failures: Vec<(Failure, Position)>,
    listings: Listings,
}

/// Lowers a program, and hands its machine code to the linker.
pub fn emit(
    core: &Program,
    schedule: &Schedule,
    settings: &Settings,
    linker: &mut dyn Linker,
) -> Result<Emitted> {
    let mut module = Module::new(linker, settings)?;
    let mut listing = String::new();
    let lowered = lower(core, schedule, &mut |function| {
        if cfg!(any(test, debug_assertions))
            && let Err(fault) = lir::verify(&function)
        {
            panic!("lowering made a bad function: {fault}");
        }
        #[cfg(test)]
        let function = if settings.loses_lanes {
            lir::tests::losing_lanes(function)
        } else {
            function
        };
        let id = module.define(&function);
        if settings.listings {
            listing += &format!("@function{} = {function}\n", id.0);
        }
        id
    });
    let [clif, machine_code] = module.listings.take().unwrap_or_default();
    Ok(Emitted {
        entry: module.finish(lowered.entry)?,
        failures: lowered.failures,
        listings: Listings {
            lir: listing,
            clif,
            machine_code,
        },
    })
}
