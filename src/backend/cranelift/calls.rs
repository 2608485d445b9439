//! Calls, and the addresses of symbols.

use cranelift_codegen::ir::{
    self, AbiParam, InstBuilder, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_module::Module as _;
use rustc_hash::FxHashMap;

use super::Module;
use super::registers::{Registers, part_type};
use super::spills::{FLAGS, Part};
use crate::lir::{Operand, Symbol};

pub struct Calls<'m> {
    module: &'m mut Module,
    signatures: FxHashMap<ir::Signature, ir::SigRef>,
    /// Room for the results that a callee stores.
    results: Option<ir::StackSlot>,
}

impl<'m> Calls<'m> {
    pub fn new(module: &'m mut Module) -> Self {
        Self {
            module,
            signatures: FxHashMap::default(),
            results: None,
        }
    }

    pub fn address(&mut self, r: &mut Registers, symbol: &Symbol) -> Part {
        let Symbol::Function(id) = symbol else {
            return Part::Constant(types::I64, self.module.code.symbols.address(symbol) as i64);
        };
        let (id, caller) = (self.module.functions[id.0], &mut r.body.function);
        let function = self.module.jit().declare_func_in_func(id, caller);
        // Two functions may lie further apart than a relative call reaches.
        caller.dfg.ext_funcs[function].colocated = false;
        let address = r.body.cursor().ins().func_addr(types::I64, function);
        r.body.define(address)
    }

    pub fn call(
        &mut self,
        r: &mut Registers,
        callee: &Symbol,
        args: &[Operand],
        results: &[Operand],
    ) {
        if results.len() > 1 {
            return self.call_storing(r, callee, args, results);
        }
        let convention = match callee {
            Symbol::Function(id) => self.module.convention(*id),
            _ => r.body.function.signature.call_conv,
        };
        let (args, callee) = (r.all_values(args), self.address(r, callee));
        let call = self.emit(r, convention, callee, &args, results);
        for &result in results {
            r.define(result, |r, _| r.body.function.dfg.first_result(call));
        }
    }

    /// Calls a function that stores its two results at the address that it takes last.
    fn call_storing(
        &mut self,
        r: &mut Registers,
        callee: &Symbol,
        args: &[Operand],
        results: &[Operand],
    ) {
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, 16, 3);
        let slot =
            *(self.results).get_or_insert_with(|| r.body.function.create_sized_stack_slot(room));
        let (mut args, callee) = (r.all_values(args), self.address(r, callee));
        args.push(r.body.cursor().ins().stack_addr(types::I64, slot, 0));
        let convention = r.body.function.signature.call_conv;
        self.emit(r, convention, callee, &args, &[]);
        let stored = r.body.cursor().ins().stack_addr(types::I64, slot, 0);
        for (offset, &result) in [0, 8].into_iter().zip(results) {
            let ty = part_type(result);
            r.define(result, |r, _| {
                r.body.cursor().ins().load(ty, FLAGS, stored, offset)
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
