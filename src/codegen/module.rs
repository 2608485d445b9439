//! Compiles assembled functions, and owns their memory.

mod libcalls;

use std::fmt::Write;
use std::sync::Mutex;

use cotangent_runtime::math::Level;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, types};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module as _, ModuleError};

use super::{Assembler, Features, Kind, Reg};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

/// Executable memory, which is freed when this is dropped.
pub struct Code(Mutex<Option<JITModule>>);

impl Drop for Code {
    fn drop(&mut self) {
        if let Ok(Some(module)) = self.0.get_mut().map(Option::take) {
            // SAFETY: `lower::Native` holds the only pointer into the code, beside this owner.
            unsafe { module.free_memory() };
        }
    }
}

/// A function from integers to a status.
#[derive(Clone, Copy)]
pub struct Routine(FuncId);

pub struct Module {
    code: Code,
    features: Features,
    error: Option<Error>,
    /// The CLIF and the machine code, if they are wanted.
    pub listings: Option<[String; 2]>,
}

fn internal(error: impl std::fmt::Debug) -> Error {
    let message = format!("internal error: Cranelift failed: {error:?}");
    Error::new(ErrorKind::Internal, message)
}

/// Tells the system's refusal to map or protect memory from a fault of ours.
fn explain(error: ModuleError) -> Error {
    let cause = match error {
        ModuleError::Allocation { err } => err.to_string(),
        ModuleError::Backend(error) => error.root_cause().to_string(),
        _ => return internal(error),
    };
    let message = format!(
        "the system refuses executable memory: {cause}. The interpreter needs none: choose \
         `Backend::Interpreter` in Rust, or `--backend interpreter` on the command line"
    );
    Error::new(ErrorKind::Limit, message)
}

fn target(level: Level) -> Result<OwnedTargetIsa> {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) {
        "true"
    } else {
        "false"
    };
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", verifies),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("use_colocated_libcalls", "false"),
        ("is_pic", "false"),
    ] {
        flags.set(name, value).map_err(internal)?;
    }
    let builder = match level {
        Level::Baseline => isa::lookup(target_lexicon::HOST).map_err(internal)?,
        _ => {
            let mut builder = cranelift_native::builder().map_err(internal)?;
            if level == Level::Avx2 {
                for name in [
                    "has_avx512f",
                    "has_avx512dq",
                    "has_avx512vl",
                    "has_avx512vbmi",
                    "has_avx512bitalg",
                ] {
                    builder.set(name, "false").map_err(internal)?;
                }
            }
            builder
        }
    };
    builder
        .finish(settings::Flags::new(flags))
        .map_err(internal)
}

impl Module {
    /// `level` is at most the host's.
    pub fn new(level: Level, settings: &Settings) -> Result<Self> {
        let isa = target(level)?;
        #[cfg(test)]
        let isa = match settings.is_aarch64 {
            true => (isa::lookup_by_name("aarch64-unknown-linux-gnu").map_err(internal)?)
                .finish(isa.flags().clone())
                .map_err(internal)?,
            false => isa,
        };
        let features = Features {
            fma: isa.has_native_fma(),
            avx: level > Level::Baseline,
        };
        let module = JITModule::new(libcalls::builder(isa));
        Ok(Self {
            code: Code(Mutex::new(Some(module))),
            features,
            error: None,
            listings: settings.listings.then(Default::default),
        })
    }

    fn jit(&mut self) -> &mut JITModule {
        let module = self.code.0.get_mut().ok().and_then(Option::as_mut);
        module.expect("the module lives until it is dropped")
    }

    /// Starts a function of so many integers, and gives them.
    pub fn begin(&mut self, arity: usize) -> (Assembler, Vec<Reg>) {
        let mut signature = self.jit().make_signature();
        signature.params = vec![AbiParam::new(types::I64); arity];
        signature.returns.push(AbiParam::new(types::I64));
        let mut function = ir::Function::with_name_signature(Default::default(), signature);
        let entry = function.dfg.make_block();
        function.layout.append_block(entry);
        (0..arity).for_each(|_| _ = function.dfg.append_block_param(entry, types::I64));
        let mut assembler = Assembler::new(function, entry, self.features);
        let params = assembler.params();
        (assembler, params)
    }

    /// A failure is reported by `finish`.
    pub fn define(&mut self, assembler: Assembler) -> Routine {
        let mut context = cranelift_codegen::Context::for_function(assembler.function);
        if let Some([clif, _]) = &mut self.listings {
            _ = writeln!(clif, "{}", context.func.display());
            context.set_disasm(true);
        }
        let id = self
            .jit()
            .declare_anonymous_function(&context.func.signature);
        let id = id.expect("an anonymous function clashes with none");
        if let Err(error) = self.jit().define_function(id, &mut context) {
            self.error = Some(explain(error));
        }
        if let Some([_, machine_code]) = &mut self.listings {
            machine_code.extend(
                context
                    .compiled_code()
                    .and_then(|code| code.vcode.as_deref()),
            );
        }
        Routine(id)
    }

    /// The absolute address of a routine, since two may lie further apart than a call reaches.
    pub fn address(&mut self, assembler: &mut Assembler, routine: Routine) -> Reg {
        let function = self
            .jit()
            .declare_func_in_func(routine.0, &mut assembler.function);
        assembler.function.dfg.ext_funcs[function].colocated = false;
        let value = assembler.cursor(None).ins().func_addr(types::I64, function);
        assembler.define(Kind::Int, value)
    }

    /// Makes the code executable, and gives the address of one routine.
    pub fn finish(mut self, entry: Routine) -> Result<(Code, *const u8)> {
        self.error.take().map_or(Ok(()), Err)?;
        self.jit().finalize_definitions().map_err(explain)?;
        let address = self.jit().get_finalized_function(entry.0);
        Ok((self.code, address))
    }
}
