//! An external operation is one call to the runtime, which runs its kernel.

use cotangent_runtime::kernel;

use super::Lowering;
use super::bounds::{fail_on, sizes};
use super::buffers::new_array;
use super::value::{Val, kind_of};
use crate::ir::{External, Failure, Stmt};
use crate::lir::{Kind, Operand, Routine, Symbol};

const OPERAND_BYTES: usize = size_of::<kernel::Operand>();

pub fn call(f: &mut Lowering, stmt: &Stmt, call: &External) -> Vec<Val> {
    let mut values: Vec<Val> = call.args.iter().map(|&arg| f.val(arg)).collect();
    for (&result, (_, dims)) in stmt.results.iter().zip(&call.results) {
        let dims = sizes(f, dims);
        values.push(match f.vars.ty(result).is_scalar() {
            true => Val::Uniform(Operand::int(0)),
            false => Val::Array(new_array(f, result, dims)),
        });
    }

    // The operands, and after them the words that they point at: sizes, or a scalar itself.
    let words = |value: &Val| match value {
        Val::Array(array) => array.dims.to_vec(),
        scalar => vec![scalar.scalar()],
    };
    let mut offset = OPERAND_BYTES * values.len();
    let word_count: usize = values.iter().map(|value| words(value).len()).sum();
    let slot = f.lir.reserve(offset + 8 * word_count);
    let (start, mut offsets) = (f.lir.slot_address(slot), Vec::new());
    for (k, value) in values.iter().enumerate() {
        let own = start.plus(offset as i64);
        let operand = match value {
            Val::Array(array) => [array.data, own, Operand::int(array.dims.len() as i64)],
            _ => [own, own, Operand::int(0)],
        };
        f.lir
            .store_words(start.plus((OPERAND_BYTES * k) as i64), &operand);
        f.lir.store_words(own, &words(value));
        offsets.push(offset as i64);
        offset += 8 * words(value).len();
    }

    let kernel = f.lir.address(Symbol::Kernel(call.operation.clone()));
    let [args, results] = [call.args.len(), call.results.len()].map(|n| Operand::int(n as i64));
    let args = [f.context, kernel, start, args, results];
    let [status] = f.lir.call(Routine::RunKernel, &args, [(Kind::Int, 1)]);
    fail_on(f, status, kernel::OUT_OF_MEMORY as i64, Failure::Memory);
    fail_on(f, status, kernel::FAILED as i64, Failure::Kernel);

    let start = f.lir.slot_address(slot);
    let results = values.into_iter().zip(offsets).skip(call.args.len());
    let read = |((value, offset), (scalar, _)): ((Val, i64), &(_, _))| match value {
        Val::Array(_) => value,
        _ => Val::Uniform(f.lir.load(kind_of(*scalar), start.plus(offset))),
    };
    results.zip(&call.results).map(read).collect()
}
