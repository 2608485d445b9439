//! An external operation is one call to the runtime, which runs its kernel.

use std::mem::size_of;

use cotangent_runtime::kernel::{self, Bound, Operand};

use super::Lowering;
use super::scalars::address;
use super::value::{Val, kind_of};
use crate::codegen::{Compare, Kind, Reg};
use crate::ir::{External, Failure, Stmt};

const OPERAND_BYTES: usize = size_of::<Operand>();

impl Lowering<'_> {
    pub fn external(&mut self, stmt: &Stmt, call: &External) -> Vec<Val> {
        let mut values: Vec<Val> = call.args.iter().map(|&arg| self.val(arg)).collect();
        for (&result, (_, dims)) in stmt.results.iter().zip(&call.results) {
            let dims = dims.iter().map(|&size| self.size(self.reg(size))).collect();
            values.push(match self.vars.ty(result).is_scalar() {
                true => Val::One(Reg::int(0)),
                false => Val::Array(self.new_array(result, dims)),
            });
        }

        // The operands, and after them the words that they point at: sizes, or a scalar itself.
        let words = |value: &Val| match value {
            Val::Array(array) => array.dims.to_vec(),
            scalar => vec![scalar.reg()],
        };
        let mut offset = OPERAND_BYTES * values.len();
        let word_count: usize = values.iter().map(|value| words(value).len()).sum();
        let slot = self.asm.reserve(offset + 8 * word_count);
        let (start, mut offsets) = (self.asm.slot_address(slot), Vec::new());
        for (k, value) in values.iter().enumerate() {
            let own = start.plus(offset as i64);
            let operand = match value {
                Val::Array(array) => [array.data, own, Reg::int(array.dims.len() as i64)],
                _ => [own, own, Reg::int(0)],
            };
            self.store_all(start.plus((OPERAND_BYTES * k) as i64), &operand);
            self.store_all(own, &words(value));
            offsets.push(offset as i64);
            offset += 8 * words(value).len();
        }

        let (kernel, level) = (call.operation.clone(), self.unit.level);
        let bound = std::sync::Arc::new(Bound { kernel, level });
        let [args, results] = [call.args.len(), call.results.len()].map(|n| Reg::int(n as i64));
        let kernel = address(std::sync::Arc::as_ptr(&bound).cast());
        self.unit.kernels.push(bound);
        let callee = address(kernel::run_kernel as *const ());
        let args = [self.context, kernel, start, args, results];
        let status = (self.asm.call(callee, &args, Some(Kind::Int))).expect("a status");
        for (code, failure) in [
            (kernel::OUT_OF_MEMORY, Failure::Memory),
            (kernel::FAILED, Failure::Kernel),
        ] {
            let failed = self.asm.compare(Compare::Eq, status, Reg::int(code as i64));
            self.fail_if(failed, true, failure, None);
        }

        let start = self.asm.slot_address(slot);
        let results = values.into_iter().zip(offsets).skip(call.args.len());
        let read = |((value, offset), (scalar, _)): ((Val, i64), &(_, _))| match value {
            Val::Array(_) => value,
            _ => Val::One(self.asm.load(kind_of(*scalar), start.plus(offset))),
        };
        results.zip(&call.results).map(read).collect()
    }

    fn store_all(&mut self, address: Reg, words: &[Reg]) {
        for (k, &word) in (0..).zip(words) {
            self.asm.store(address.plus(8 * k), word);
        }
    }
}
