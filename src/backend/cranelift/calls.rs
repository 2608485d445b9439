//! Calls, and the addresses of symbols.

use cranelift_codegen::ir::{
    self, AbiParam, InstBuilder, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_module::Module as _;
use rustc_hash::FxHashMap;

use super::Module;
use super::registers::{PART_BYTES, Parts, Registers, part_count, part_type};
use super::spills::{FLAGS, Part};
use crate::lir::{Operand, Symbol};

/// A wide kernel takes so many parts, and stores as many for each of its two results at most.
const KERNEL_PARTS: usize = 4;
const ROW_BYTES: i64 = PART_BYTES * KERNEL_PARTS as i64;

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
        if let &[x] = args
            && (x.is_vector() || results.len() > 1)
        {
            return self.call_storing(r, callee, x, results);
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

    /// Calls a function of a float or of a vector, which stores its results.
    fn call_storing(
        &mut self,
        r: &mut Registers,
        callee: &Symbol,
        x: Operand,
        results: &[Operand],
    ) {
        let (callee, parts_a_call, row_bytes) = match x.is_vector() {
            true => (
                self.module.code.symbols.wide_address(callee),
                KERNEL_PARTS,
                ROW_BYTES,
            ),
            false => (self.module.code.symbols.address(callee), 1, 8),
        };
        // Windows' own convention would not pass vectors in registers.
        let convention = match r.body.function.signature.call_conv {
            CallConv::WindowsFastcall if x.is_vector() => CallConv::SystemV,
            native => native,
        };
        let room = StackSlotData::new(StackSlotKind::ExplicitSlot, 2 * ROW_BYTES as u32, 4);
        let slot =
            *(self.results).get_or_insert_with(|| r.body.function.create_sized_stack_slot(room));
        let (count, mut rows) = (
            part_count(x).min(parts_a_call),
            vec![Parts::new(); results.len()],
        );
        for first in (0..part_count(x)).step_by(parts_a_call) {
            let mut args: Vec<Value> = (0..parts_a_call)
                .map(|k| r.value(x, first + k % count))
                .collect();
            args.push(r.body.cursor().ins().stack_addr(types::I64, slot, 0));
            self.emit(
                r,
                convention,
                Part::Constant(types::I64, callee as i64),
                &args,
                &[],
            );
            let stored = r.body.cursor().ins().stack_addr(types::I64, slot, 0);
            for (row, parts) in (0..).zip(&mut rows) {
                for k in 0..count as i64 {
                    let offset = (row * row_bytes + k * PART_BYTES) as i32;
                    let value = r
                        .body
                        .cursor()
                        .ins()
                        .load(part_type(x), FLAGS, stored, offset);
                    parts.push(r.body.define(value));
                }
            }
        }
        r.assign(results, rows.into_iter().flatten());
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
