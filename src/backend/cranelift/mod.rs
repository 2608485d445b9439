//! Compiles functions with Cranelift, and owns their memory.
//!
//! Cranelift's own optimiser is off. It sinks arithmetic to its first use, which makes vector loops
//! spill, and it costs compile time. The low-level IR has been shared and hoisted already.

mod calls;
mod function;
mod instructions;
mod libcalls;
mod registers;
mod spills;
mod vectors;

use std::fmt::Write;
use std::sync::Mutex;

use cotangent_runtime::math::Level;
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module as _, ModuleError};

use super::symbols::Symbols;
use super::x86;
use crate::lir::{Function, FunctionId, Isa};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

/// Executable memory and the data that it refers to, which are freed when this is dropped.
pub struct Code {
    jit: Mutex<Option<JITModule>>,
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

/// What the target can do in one instruction.
#[derive(Clone, Copy)]
struct Features {
    fma: bool,
    /// A blend, and operands in memory at any alignment.
    avx: bool,
}

pub struct Module {
    code: Code,
    features: Features,
    functions: Vec<FuncId>,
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
    pub fn new(settings: &Settings) -> Result<Self> {
        let isa = target(settings.level)?;
        #[cfg(test)]
        let isa = match settings.is_aarch64 {
            true => (isa::lookup_by_name("aarch64-unknown-linux-gnu").map_err(internal)?)
                .finish(isa.flags().clone())
                .map_err(internal)?,
            false => isa,
        };
        let features = Features {
            fma: isa.has_native_fma(),
            avx: settings.level > Level::Baseline,
        };
        Ok(Self {
            code: Code {
                jit: Mutex::new(Some(JITModule::new(libcalls::builder(isa)))),
                symbols: Symbols::new(settings.level),
            },
            features,
            functions: Vec::new(),
            error: None,
            listings: settings.listings.then(Default::default),
        })
    }

    fn jit(&mut self) -> &mut JITModule {
        let module = self.code.jit.get_mut().ok().and_then(Option::as_mut);
        module.expect("the module lives until it is dropped")
    }

    /// Compiles a function that calls only earlier ones. A failure is reported by `finish`.
    pub fn define(&mut self, function: &Function) -> FunctionId {
        let id = match function.isa {
            Isa::Portable => self.define_portable(function),
            _ => self.define_wide(function),
        };
        self.functions.push(id);
        FunctionId(self.functions.len() - 1)
    }

    fn define_wide(&mut self, function: &Function) -> FuncId {
        let mut signature = Signature::new(CallConv::SystemV);
        signature.params = vec![AbiParam::new(types::I64); function.body.params.len()];
        signature.returns.push(AbiParam::new(types::I64));
        let id = self.jit().declare_anonymous_function(&signature);
        let id = id.expect("an anonymous function clashes with none");
        let is_windows = self.jit().isa().default_call_conv() == CallConv::WindowsFastcall;
        let listing = self.listings.as_mut().map(|[_, machine_code]| machine_code);
        let bytes = x86::emit(function, is_windows, listing);
        if let Err(error) = (self.jit()).define_function_bytes(id, x86::ALIGNMENT, &bytes, &[]) {
            self.error = Some(explain(error));
        }
        id
    }

    fn convention(&mut self, function: FunctionId) -> CallConv {
        let id = self.functions[function.0];
        let declarations = JITModule::declarations(self.jit());
        declarations.get_function_decl(id).signature.call_conv
    }

    fn define_portable(&mut self, function: &Function) -> FuncId {
        let clif = function::translate(self, function);
        let mut context = cranelift_codegen::Context::for_function(clif);
        if let Some([clif, _]) = &mut self.listings {
            _ = writeln!(clif, "{}", context.func.display());
            context.set_disasm(true);
        }
        let id = (self.jit()).declare_anonymous_function(&context.func.signature);
        let id = id.expect("an anonymous function clashes with none");
        if let Err(error) = self.jit().define_function(id, &mut context) {
            self.error = Some(explain(error));
        }
        if let Some([_, machine_code]) = &mut self.listings {
            let code = context.compiled_code();
            machine_code.extend(code.and_then(|code| code.vcode.as_deref()));
        }
        id
    }

    /// Makes the code executable, and gives the address of one function.
    pub fn finish(mut self, entry: FunctionId) -> Result<(Code, *const u8)> {
        self.error.take().map_or(Ok(()), Err)?;
        self.jit().finalize_definitions().map_err(explain)?;
        let entry = self.functions[entry.0];
        let address = self.jit().get_finalized_function(entry);
        Ok((self.code, address))
    }
}
