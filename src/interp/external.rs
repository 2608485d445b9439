//! Runs an external operation's kernel on copies of its operands.

use cotangent_runtime::Context;
use cotangent_runtime::kernel::{self, Bound};
use cotangent_runtime::math::Level;

use super::array::{Buffer, Cells, Number, Shape, Value, element_count};
use super::liveness::Step;
use super::machine::Machine;
use super::memory::Lease;
use super::provenance::Mark;
use super::{Fallible, stop};
use crate::ir::{Binary, External, Failure, Literal, Prim, Type};

impl<M: Mark> Machine<'_, M> {
    pub fn external(&mut self, call: &External, step: &Step) -> Fallible<()> {
        let mut lease = Lease::new(&self.memory, 0);
        let mut operands: Vec<(Shape, Vec<u64>)> = Vec::new();
        let mut mark = M::default();
        for &arg in &call.args {
            let (value, mut words) = (self.read(arg), Vec::new());
            let (shape, cells) = match &value {
                Value::Number(number) => (Shape::new(), &[(number.value.bits, number.mark)][..]),
                _ => match value.array().cells() {
                    Cells::Numbers(_, all) => {
                        (value.window().shape.clone(), &all[value.array().range()])
                    }
                    Cells::Arrays(_) => unreachable!("a kernel takes no array of arrays"),
                },
            };
            lease.reserve(&mut words, cells.len())?;
            words.extend(cells.iter().map(|cell| cell.0));
            mark = cells.iter().fold(mark, |all, cell| earliest(all, cell.1));
            operands.push((shape, words));
        }
        self.empty(&step.consumed);
        for (_, dims) in &call.results {
            let (shape, mut words) = (self.shape(dims), Vec::new());
            lease.reserve(&mut words, element_count(&shape))?;
            words.resize(element_count(&shape), 0);
            operands.push((shape, words));
        }
        (self.memory).count_steps(operands.iter().map(|operand| operand.1.len()).sum());
        self.run_kernel(call, &mut operands)?;

        let results = operands.split_off(call.args.len());
        for (&var, (shape, words)) in step.stmt.results.iter().zip(results) {
            let scalar = self.vars.ty(var).scalar();
            let number = |bits| {
                let value = Literal { scalar, bits };
                Value::Number(self.stamp(Number { value, mark }))
            };
            let value = if shape.is_empty() {
                number(words[0])
            } else {
                let mut buffer = Buffer::new(&self.memory, &Type::Scalar(scalar), words.len())?;
                (words.iter()).try_for_each(|&bits| buffer.push(&number(bits), 1))?;
                Value::Array(buffer.finish(shape))
            };
            self.set(var, value);
        }
        Ok(())
    }

    fn run_kernel(&self, call: &External, operands: &mut [(Shape, Vec<u64>)]) -> Fallible<()> {
        let mut context = Context::default();
        context.set_memory_limit(self.memory.left());
        let (kernel, level) = (call.operation.clone(), Level::host());
        let operands = operands.iter_mut();
        let mut operands: Vec<_> = operands
            .map(|(s, words)| (&s[..], &mut words[..]))
            .collect();
        let (args, results) = operands.split_at_mut(call.args.len());
        let status = Bound { kernel, level }.run(&mut context, args, results);
        let [a, b] = context.values;
        match status {
            0 => Ok(()),
            kernel::OUT_OF_MEMORY => Err(stop(Failure::Memory, a, b)),
            _ => Err(stop(Failure::Kernel, a, b)),
        }
    }
}

/// What a result takes over from two operands that both reach it.
fn earliest<M: Mark>(a: M, b: M) -> M {
    let value = Literal::from(0.0);
    let operands = [a, b].map(|mark| Number { value, mark });
    M::inherit(&Prim::Binary(Binary::Add), &operands, value)
}
