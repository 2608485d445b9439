//! Calls, and the addresses of symbols.

use cranelift_codegen::ir::{
    self, AbiParam, InstBuilder, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxHashMap;

use super::registers::{Registers, part_type};
use super::spills::{FLAGS, Part};
use super::{Module, Place};
use crate::lir::{Operand, Symbol};

pub struct Calls<'m, 'l> {
    module: &'m mut Module<'l>,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
    /// Room for the two results that a callee stores.
    results: Option<ir::StackSlot>,
}

impl<'m, 'l> Calls<'m, 'l> {
    pub fn new(module: &'m mut Module<'l>) -> Self {
        Self {
            module,
            signatures: FxHashMap::default(),
            results: None,
        }
    }

    pub fn address(&mut self, r: &mut Registers, symbol: &Symbol) -> Part {
        let (module, caller) = (&mut *self.module, &mut r.body.function);
        let place = match symbol {
            Symbol::Function(id) => Ok(Place::Function(module.functions[id.0].0)),
            _ => module.linker.place(symbol, module.level),
        };
        let address = match place {
            Ok(Place::Address(address)) => return Part::Constant(types::I64, address as i64),
            Ok(Place::Function(id)) => {
                let function = module.linker.module().declare_func_in_func(id, caller);
                caller.dfg.ext_funcs[function].colocated &= module.linker.keeps_code_together();
                r.body.cursor().ins().func_addr(types::I64, function)
            }
            Ok(Place::Data(id)) => {
                let data = module.linker.module().declare_data_in_func(id, caller);
                r.body.cursor().ins().symbol_value(types::I64, data)
            }
            Err(error) => {
                module.error.get_or_insert(error);
                return Part::Constant(types::I64, 0);
            }
        };
        r.body.define(address)
    }

    pub fn call(
        &mut self,
        r: &mut Registers,
        callee: &Symbol,
        args: &[Operand],
        results: &[Operand],
    ) {
        let convention = match callee {
            Symbol::Function(id) => self.module.functions[id.0].1,
            _ => r.body.function.signature.call_conv,
        };
        let (mut args, callee) = (r.all_values(args), self.address(r, callee));
        if results.len() < 2 {
            let call = self.emit(r, convention, callee, &args, results);
            for &result in results {
                r.define(result, |r, _| r.body.function.dfg.first_result(call));
            }
            return;
        }
        // The C conventions have no common way to return two floats.
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 4);
        let slot =
            *(self.results).get_or_insert_with(|| r.body.function.create_sized_stack_slot(room));
        args.push(r.body.cursor().ins().stack_addr(types::I64, slot, 0));
        self.emit(r, convention, callee, &args, &[]);
        let stored = r.body.cursor().ins().stack_addr(types::I64, slot, 0);
        for (&result, offset) in results.iter().zip([0, 8]) {
            r.define(result, |r, _| {
                (r.body.cursor().ins()).load(types::F64, FLAGS, stored, offset)
            });
        }
    }

    fn emit(
        &mut self,
        r: &mut Registers,
        convention: CallConv,
        callee: Part,
        args: &[Value],
        results: &[Operand],
    ) -> ir::Inst {
        let (callee, function) = (r.body.value(callee), &mut r.body.function);
        let mut signature = ir::Signature::new(convention);
        let param = |&arg: &Value| AbiParam::new(function.dfg.value_type(arg));
        signature.params.extend(args.iter().map(param));
        (signature.returns).extend(results.iter().map(|&x| AbiParam::new(part_type(x))));
        let import = |signature: &ir::Signature| function.import_signature(signature.clone());
        let signature = *self.signatures.entry(signature).or_insert_with_key(import);
        r.body.cursor().ins().call_indirect(signature, callee, args)
    }
}
