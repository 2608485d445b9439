//! Calls to the runtime's functions of numbers, in one lane or in many.

use cotangent_runtime::math;
use rustc_hash::FxHashMap;

use super::Lowering;
use super::scalars::address;
use super::value::Val;
use crate::codegen::{Kind, Reg};
use crate::ir::*;

/// What a wide kernel stores for each of its results.
pub const ROW_BYTES: usize = 64;

/// Where a region takes both the sine and the cosine of a number, as a derivative of either does,
/// gives the results of the earlier statement and of the later.
pub fn sines_and_cosines(region: &Region) -> Vec<(Var, Var)> {
    let (mut earlier, mut pairs) = (FxHashMap::default(), Vec::new());
    for stmt in &region.stmts {
        let (function, other, x) = match stmt.prim() {
            Some((Prim::Unary(Unary::Call(f @ Function::Sin)), &[x])) => (*f, Function::Cos, x),
            Some((Prim::Unary(Unary::Call(f @ Function::Cos)), &[x])) => (*f, Function::Sin, x),
            _ => continue,
        };
        match earlier.remove(&(other, x)) {
            Some(first) => pairs.push((first, stmt.results[0])),
            None => _ = earlier.insert((function, x), stmt.results[0]),
        }
    }
    pairs
}

impl Lowering<'_> {
    pub fn call(&mut self, function: Function, x: Var, result: Var) -> Val {
        if let Some(value) = self.computed_early.remove(&result) {
            return value;
        }
        let value = self.val(x);
        if let Some(&later) = self.survey.sines_and_cosines.get(&result)
            && let Some([sine, cosine]) = self.sin_cos(&value)
        {
            let (own, other) = match function {
                Function::Sin => (sine, cosine),
                _ => (cosine, sine),
            };
            self.computed_early.insert(later, other);
            return own;
        }
        let Some(wide) = function.wide(self.unit.level).filter(|_| !value.is_one()) else {
            let scalar = address(function.scalar(self.unit.level) as *const ());
            return self.by_lane([x], |this, args, _| this.call_scalar(scalar, &args));
        };
        let [row] = self.call_wide(wide, &value);
        row
    }

    pub fn special(&mut self, function: Special, args: &[Var]) -> Val {
        if function.family == Family::MulAdd && self.asm.has_fma() {
            let [a, b, c] = [0, 1, 2].map(|k| self.val(args[k]));
            return self.apply([&a, &b, &c], |asm, [a, b, c]| asm.mul_add(a, b, c));
        }
        let [m, n] = function.orders.map(|order| Reg::int(order.into()));
        let (callee, family) = (math::special as *const (), function.family as i64);
        // The function ignores the operands beyond its own.
        let args = std::array::from_fn(|k| args[k.min(args.len() - 1)]);
        self.by_lane(args, |this, [a, b, c], _| {
            this.call_scalar(address(callee), &[Reg::int(family), m, n, a, b, c])
        })
    }

    pub fn call_scalar(&mut self, function: Reg, args: &[Reg]) -> Reg {
        self.asm
            .call(function, args, Some(Kind::Float))
            .expect("a result")
    }

    fn sin_cos(&mut self, value: &Val) -> Option<[Val; 2]> {
        let &Val::One(x) = value else {
            return Some(self.call_wide(math::wide_sin_cos(self.unit.level)?, value));
        };
        let out = self.asm.slot_address(self.scratch);
        let callee = address(math::sin_cos as *const ());
        self.asm.call(callee, &[x, out], None);
        let out = self.asm.slot_address(self.scratch);
        Some([0, 8].map(|offset| Val::One(self.asm.load(Kind::Float, out.plus(offset)))))
    }

    fn call_wide<const N: usize>(&mut self, kernel: *const u8, value: &Val) -> [Val; N] {
        let regs = self.regs(value);
        let out = self.asm.slot_address(self.scratch);
        let args: Vec<Reg> = regs.iter().copied().cycle().take(4).chain([out]).collect();
        self.asm.call_with_vectors(address(kernel.cast()), &args);
        let out = self.asm.slot_address(self.scratch);
        std::array::from_fn(|row| {
            let row = out.plus((row * ROW_BYTES) as i64);
            let pair = |k| self.asm.load(Kind::Floats, row.plus(16 * k));
            Val::Each((0..regs.len() as i64).map(pair).collect())
        })
    }
}
