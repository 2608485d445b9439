//! Code in this process's memory.

use std::sync::Mutex;

use cotangent_runtime::math::Level;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_jit::JITModule;
use cranelift_module::FuncId;
use target_lexicon::HOST;

use super::{Linker, Place, explain, internal, libcalls, target};
use crate::Result;
use crate::backend::symbols::Symbols;
use crate::lir::Symbol;
use crate::settings::Settings;

/// Executable memory and the data that it refers to, which are freed when this is dropped.
pub struct Code {
    jit: Mutex<Option<JITModule>>,
    isa: OwnedTargetIsa,
    symbols: Symbols,
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.jit.get_mut().map(Option::take) {
            // SAFETY: `call::Native` holds the only pointer into the code, beside this owner.
            unsafe { module.free_memory() };
        }
    }
}

impl Code {
    pub fn new(settings: &Settings) -> Result<Self> {
        let builder = match settings.is_aarch64 && !cfg!(target_arch = "aarch64") {
            true => isa::lookup_by_name("aarch64-unknown-linux-gnu"),
            false => isa::lookup(HOST),
        };
        let isa = target::isa(builder.map_err(internal)?, settings.level, false)?;
        Ok(Self {
            jit: Mutex::new(Some(JITModule::new(libcalls::builder(isa.clone())))),
            isa,
            symbols: Symbols::new(settings.level),
        })
    }

    fn jit(&mut self) -> &mut JITModule {
        let module = self.jit.get_mut().ok().and_then(Option::as_mut);
        module.expect("the module lives until it is dropped")
    }

    /// Makes the code executable, and gives the address of one function.
    pub fn finish(&mut self, entry: FuncId) -> Result<*const u8> {
        self.jit().finalize_definitions().map_err(explain)?;
        Ok(self.jit().get_finalized_function(entry))
    }
}

impl Linker for Code {
    fn isa(&self, _: Level) -> Result<OwnedTargetIsa> {
        Ok(self.isa.clone())
    }

    fn module(&mut self) -> &mut dyn cranelift_module::Module {
        self.jit()
    }

    fn place(&mut self, symbol: &Symbol, _: Level) -> Result<Place> {
        Ok(Place::Address(self.symbols.address(symbol)))
    }

    fn keeps_code_together(&self) -> bool {
        false
    }
}
