//! Compiles functions with Cranelift, to this process's memory or to an object file.
//!
//! Cranelift's own optimiser is off. It sinks arithmetic to its first use, which makes vector loops
//! spill, and it costs compile time. The low-level IR has been shared and hoisted already.

mod calls;
mod function;
mod instructions;
mod jit;
mod libcalls;
#[cfg(feature = "export")]
mod object;
mod registers;
mod spills;
mod target;
mod vectors;

use std::fmt::Write;

use cotangent_runtime::math::Level;
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_module::{DataId, FuncId, ModuleError, ModuleReloc};

pub use jit::Code;
#[cfg(feature = "export")]
pub use object::{Object, Word};

use super::x86;
use crate::lir::{Function, FunctionId, Isa, Symbol};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

/// Where machine code goes, and how it finds what it names.
pub trait Linker {
    fn isa(&self, level: Level) -> Result<OwnedTargetIsa>;

    fn module(&mut self) -> &mut dyn cranelift_module::Module;

    /// Of any symbol but a function of the module itself, for code of this level.
    fn place(&mut self, symbol: &Symbol, level: Level) -> Result<Place>;

    /// Whether a relative address reaches from any of its functions to any other.
    fn keeps_code_together(&self) -> bool;
}

#[cfg_attr(not(feature = "export"), expect(dead_code))]
pub enum Place {
    Address(*const ()),
    Function(FuncId),
    Data(DataId),
}

/// What the target can do in one instruction.
#[derive(Clone, Copy)]
struct Features {
    fma: bool,
    /// A blend, and operands in memory at any alignment.
    avx: bool,
}

/// The functions of one program, at one level.
pub struct Module<'l> {
    linker: &'l mut dyn Linker,
    isa: OwnedTargetIsa,
    level: Level,
    features: Features,
    functions: Vec<(FuncId, CallConv)>,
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

/// Of a function that takes so many words and gives one.
fn signature(convention: CallConv, parameters: usize) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params = vec![AbiParam::new(types::I64); parameters];
    signature.returns.push(AbiParam::new(types::I64));
    signature
}

impl<'l> Module<'l> {
    pub fn new(linker: &'l mut dyn Linker, settings: &Settings) -> Result<Self> {
        let isa = linker.isa(settings.level)?;
        let features = Features {
            fma: isa.has_native_fma(),
            avx: settings.level > Level::Baseline,
        };
        Ok(Self {
            linker,
            isa,
            level: settings.level,
            features,
            functions: Vec::new(),
            error: None,
            listings: settings.listings.then(Default::default),
        })
    }

    /// Compiles a function that calls only earlier ones. A failure is reported by `finish`.
    pub fn define(&mut self, function: &Function) -> FunctionId {
        let convention = match function.isa {
            Isa::Portable => self.isa.default_call_conv(),
            _ => CallConv::SystemV,
        };
        let signature = signature(convention, function.body.params.len());
        let id = self.linker.module().declare_anonymous_function(&signature);
        let id = id.expect("an anonymous function clashes with none");
        let defined = match function.isa {
            Isa::Portable => self.define_portable(id, signature, function),
            _ => self.define_wide(id, function),
        };
        if let Err(error) = defined {
            self.error.get_or_insert(error);
        }
        self.functions.push((id, convention));
        FunctionId(self.functions.len() - 1)
    }

    fn define_wide(&mut self, id: FuncId, function: &Function) -> Result<()> {
        let is_windows = self.isa.default_call_conv() == CallConv::WindowsFastcall;
        let listing = self.listings.as_mut().map(|[_, machine_code]| machine_code);
        let bytes = x86::emit(function, is_windows, listing);
        let module = self.linker.module();
        (module.define_function_bytes(id, x86::ALIGNMENT, &bytes, &[])).map_err(explain)
    }

    fn define_portable(
        &mut self,
        id: FuncId,
        signature: Signature,
        function: &Function,
    ) -> Result<()> {
        let clif = function::translate(self, signature, function);
        let mut context = cranelift_codegen::Context::for_function(clif);
        if let Some([clif, _]) = &mut self.listings {
            _ = writeln!(clif, "{}", context.func.display());
            context.set_disasm(true);
        }
        // An object file holds code of several levels, so the linker's own does not serve.
        let compiled = context.compile(&*self.isa, &mut Default::default());
        compiled.map_err(|error| internal(error.inner))?;
        let code = context.compiled_code().expect("it has been compiled");
        if let Some([_, machine_code]) = &mut self.listings {
            machine_code.extend(code.vcode.as_deref());
        }
        let relocation = |own| ModuleReloc::from_mach_reloc(own, &context.func, id);
        let relocations: Vec<_> = code.buffer.relocs().iter().map(relocation).collect();
        let alignment = (code.buffer.alignment).max(self.isa.function_alignment().preferred);
        let (module, bytes) = (self.linker.module(), code.code_buffer());
        (module.define_function_bytes(id, alignment.into(), bytes, &relocations)).map_err(explain)
    }

    /// The linker's name for one function.
    pub fn finish(self, entry: FunctionId) -> Result<FuncId> {
        self.error.map_or(Ok(self.functions[entry.0].0), Err)
    }
}
