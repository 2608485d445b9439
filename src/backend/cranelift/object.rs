//! Code and data in an object file, which names the runtime's functions for a linker.

use std::io;
use std::sync::Arc;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use cotangent_runtime::export::__private::PREFIX;
use cotangent_runtime::math::Level;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, types};
use cranelift_codegen::isa::{self, LookupError, OwnedTargetIsa};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module as _};
use cranelift_object::{ObjectBuilder, ObjectModule};
use target_lexicon::{Aarch64Architecture, Architecture, BinaryFormat, PointerWidth, Triple};

use super::{Linker, Place, internal, target};
use crate::ir::{Array, Elements};
use crate::lir::{Routine, Symbol};
use crate::settings::Settings;
use crate::{Error, ErrorKind, Result};

const AARCH64: Architecture = Architecture::Aarch64(Aarch64Architecture::Aarch64);
const TABLE_ALIGNMENT: u64 = 64;

pub struct Object {
    module: ObjectModule,
    triple: Triple,
    /// Each version of the code names the same constants.
    tables: Vec<(Arc<Array>, DataId)>,
}

/// A word of constant data.
#[derive(Clone, Copy)]
pub enum Word {
    Int(u64),
    Data(DataId),
    Function(FuncId),
}

fn unsupported(target: &str, reason: &str) -> Error {
    let message = format!("cannot export for the target `{target}`: {reason}");
    Error::new(ErrorKind::Argument, message)
}

fn parse_target(target: &str) -> Result<Triple> {
    let no_triple = |_| unsupported(target, "it is no triple, such as `aarch64-apple-darwin`");
    let triple: Triple = target.parse().map_err(no_triple)?;
    use BinaryFormat::{Coff, Elf, Macho};
    match (triple.architecture, triple.binary_format) {
        (Architecture::X86_64, Elf | Macho | Coff) | (AARCH64, Elf | Macho)
            if triple.pointer_width() == Ok(PointerWidth::U64) =>
        {
            Ok(triple)
        }
        _ => Err(unsupported(
            target,
            "object files are ELF or Mach-O for x86-64 and aarch64, or COFF for x86-64",
        )),
    }
}

fn isa_of(triple: &Triple, level: Level) -> Result<OwnedTargetIsa> {
    let builder = isa::lookup(triple.clone()).map_err(|error| match error {
        LookupError::SupportDisabled => unsupported(
            &triple.to_string(),
            "another architecture than this machine's needs the feature `all-arch` of the crate \
             cranelift-codegen",
        ),
        LookupError::Unsupported => internal(error),
    })?;
    // COFF has no table of global offsets, and its loader relocates code.
    target::isa(builder, level, triple.binary_format != BinaryFormat::Coff)
}

impl Object {
    pub fn new(target: &str, name: &str) -> Result<Self> {
        let triple = parse_target(target)?;
        let isa = isa_of(&triple, Level::Baseline)?;
        let builder = ObjectBuilder::new(isa, name, cranelift_module::default_libcall_names());
        Ok(Self {
            module: ObjectModule::new(builder.map_err(internal)?),
            triple,
            tables: Vec::new(),
        })
    }

    /// Fits the settings to the target.
    pub fn restrict(&self, settings: &mut Settings) {
        settings.is_aarch64 = self.triple.architecture == AARCH64;
        if settings.is_aarch64 {
            settings.level = Level::Baseline;
        }
    }

    /// The address of these bytes.
    pub fn bytes(&mut self, bytes: &[u8]) -> Word {
        Word::Data(self.anonymous(data(bytes.into(), 1)))
    }

    /// The address of these words.
    pub fn words(&mut self, words: &[Word]) -> Word {
        let data = self.relocated(words);
        Word::Data(self.anonymous(data))
    }

    /// Gives these words a name that other object files see.
    pub fn publish(&mut self, name: &str, words: &[Word]) -> Result<()> {
        let id = (self.module).declare_data(name, Linkage::Export, false, false);
        let data = self.relocated(words);
        (self.module.define_data(id.map_err(internal)?, &data)).map_err(internal)
    }

    /// Defines a function of so many words, which passes them to one of the runtime's, after
    /// the address of `first`.
    pub fn forward(
        &mut self,
        name: &str,
        callee: &str,
        first: Option<Word>,
        parameters: usize,
    ) -> Result<()> {
        let [signature, callee_signature] =
            [0, usize::from(first.is_some())].map(|more| self.signature(parameters + more));
        let declared = (self.module).declare_function(name, Linkage::Export, &signature);
        let callee = self.import(callee, &callee_signature)?;
        let mut function = ir::Function::with_name_signature(Default::default(), signature);
        let callee = self.module.declare_func_in_func(callee, &mut function);
        let block = function.dfg.make_block();
        function.layout.append_block(block);
        let parameter = |_| function.dfg.append_block_param(block, types::I64);
        let mut args: Vec<_> = (0..parameters).map(parameter).collect();
        let mut at = FuncCursor::new(&mut function).at_bottom(block);
        if let Some(Word::Data(data)) = first {
            let data = self.module.declare_data_in_func(data, at.func);
            args.insert(0, at.ins().symbol_value(types::I64, data));
        }
        let call = at.ins().call(callee, &args);
        let result = at.func.dfg.first_result(call);
        at.ins().return_(&[result]);
        let mut context = cranelift_codegen::Context::for_function(function);
        let id = declared.map_err(internal)?;
        (self.module.define_function(id, &mut context)).map_err(internal)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.module.finish().emit().map_err(internal)
    }

    /// A static library of this one object. Unlike an object, it may be linked twice.
    pub fn finish_as_library(self, name: &str) -> Result<Vec<u8>> {
        let kind = match self.triple.binary_format {
            BinaryFormat::Macho => ArchiveKind::Darwin,
            BinaryFormat::Coff => ArchiveKind::Coff,
            _ => ArchiveKind::Gnu,
        };
        let (object, name) = (self.finish()?, format!("{name}.o"));
        let members = [NewArchiveMember::new(object, &DEFAULT_OBJECT_READER, name)];
        let mut library = io::Cursor::new(Vec::new());
        ar_archive_writer::write_archive_to_stream(&mut library, &members, kind, false, None)
            .map_err(internal)?;
        Ok(library.into_inner())
    }

    fn signature(&self, parameters: usize) -> ir::Signature {
        super::signature(self.module.isa().default_call_conv(), parameters)
    }

    fn import(&mut self, name: &str, signature: &ir::Signature) -> Result<FuncId> {
        let name = format!("{PREFIX}{name}");
        let declared = (self.module).declare_function(&name, Linkage::Import, signature);
        declared.map_err(internal)
    }

    fn anonymous(&mut self, data: DataDescription) -> DataId {
        let id = self.module.declare_anonymous_data(false, false);
        let id = id.expect("anonymous data clash with none");
        (self.module.define_data(id, &data)).expect("new data can be defined");
        id
    }

    fn relocated(&self, words: &[Word]) -> DataDescription {
        let bytes = words.iter().flat_map(|word| match word {
            Word::Int(value) => value.to_le_bytes(),
            _ => [0; 8],
        });
        let mut data = data(bytes.collect(), 8);
        for (offset, &word) in (0..).step_by(8).zip(words) {
            match word {
                Word::Int(_) => {}
                Word::Data(id) => {
                    let address = self.module.declare_data_in_data(id, &mut data);
                    data.write_data_addr(offset, address, 0);
                }
                Word::Function(id) => {
                    let address = self.module.declare_func_in_data(id, &mut data);
                    data.write_function_addr(offset, address);
                }
            }
        }
        data
    }

    fn table(&mut self, array: &Arc<Array>) -> DataId {
        if let Some(&(_, id)) = (self.tables.iter()).find(|(own, _)| Arc::ptr_eq(own, array)) {
            return id;
        }
        let bytes = match &array.elements {
            Elements::F64(list) => list.iter().flat_map(|x| x.to_le_bytes()).collect(),
            Elements::F32(list) => list.iter().flat_map(|x| x.to_le_bytes()).collect(),
            Elements::I64(list) => list.iter().flat_map(|x| x.to_le_bytes()).collect(),
            Elements::I32(list) => list.iter().flat_map(|x| x.to_le_bytes()).collect(),
            Elements::Bool(list) => list.iter().map(|&x| x.into()).collect(),
            Elements::Arrays(_) => unreachable!("a table holds scalars"),
        };
        let id = self.anonymous(data(bytes, TABLE_ALIGNMENT));
        self.tables.push((array.clone(), id));
        id
    }
}

fn data(mut bytes: Vec<u8>, alignment: u64) -> DataDescription {
    // A linker may drop or move a symbol of no size.
    bytes.resize(bytes.len().max(1), 0);
    let mut data = DataDescription::new();
    data.define(bytes.into());
    data.set_align(alignment);
    data
}

impl Linker for Object {
    fn isa(&self, level: Level) -> Result<OwnedTargetIsa> {
        isa_of(&self.triple, level)
    }

    fn module(&mut self) -> &mut dyn cranelift_module::Module {
        &mut self.module
    }

    fn place(&mut self, symbol: &Symbol, level: Level) -> Result<Place> {
        let name = match symbol {
            Symbol::Runtime(routine) => routine_name(*routine).into(),
            Symbol::Math(function) => format!("Function_{function:?}"),
            Symbol::Math2(function) => format!("Function2_{function:?}"),
            Symbol::Random(distribution) => format!("Distribution_{distribution:?}"),
            Symbol::Table(table) => return Ok(Place::Data(self.table(&table.1))),
            Symbol::Kernel(kernel) => {
                let Some(builtin) = kernel.builtin() else {
                    let message = format!(
                        "cannot export the operation `{}`: its kernel is a Rust closure of this \
                         process. Write it with traced operations instead",
                        kernel.name()
                    );
                    return Err(Error::new(ErrorKind::Program, message));
                };
                let [left, right] = builtin.transposed.map(u8::from);
                let bytes = vec![builtin.algorithm as u8, left, right, level as u8];
                return Ok(Place::Data(self.anonymous(data(bytes, 1))));
            }
            Symbol::Function(_) => unreachable!("the module knows its own functions"),
        };
        // Only the address is taken: each call has its own signature.
        self.import(&name, &self.signature(0)).map(Place::Function)
    }

    fn keeps_code_together(&self) -> bool {
        true
    }
}

fn routine_name(routine: Routine) -> &'static str {
    match routine {
        Routine::Allocate => "allocate",
        Routine::Release => "release",
        Routine::Duplicate => "duplicate",
        Routine::Grow => "grow",
        Routine::Copy => "copy",
        Routine::Fill => "fill",
        Routine::Group => "group",
        Routine::Multiply => "multiply",
        Routine::Share => "share",
        Routine::RunKernel => "run_kernel",
        Routine::Powi => "powi",
        Routine::Special => "special",
        Routine::SinCos => "sin_cos",
    }
}
