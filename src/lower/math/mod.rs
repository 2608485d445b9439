//! `exp`, `log` and their kin as sequences of instructions, written once for every width and target.
//!
//! A sequence has no branch, so the builder hoists it, and shares what two have in common: the
//! exponential of `softplus` and `sigmoid`, the logarithm of `pow` and `log`, the reduced angle of
//! `sin` and `cos`. A lane's result depends on that lane alone.
//!
//! Some leave rare operands out. Those lanes then call the runtime's function, in a cold branch.

mod circular;
mod constants;
mod exponential;
mod logarithm;
mod number;
mod power;
pub mod single;
mod special;

use super::Lowering;
use super::control::{count_to, only_if, unless};
use super::value::Val;
use crate::analysis::inlined::Inlined;
use crate::ir::{Function, Function2, Var};
use crate::lir::{Access, Compare, Isa, Kind, Operand, Operands, Pure, Symbol};
use number::{Code, Number, Target};

const FLOAT: [(Kind, u8); 1] = [(Kind::Float, 1)];

/// A function's value, in the lanes where the sequence holds.
struct Partial<'a> {
    value: Number<'a>,
    holds: Number<'a>,
}

/// The call that stands in for a sequence where that does not hold.
struct Fallback {
    holds: Operand,
    callee: Symbol,
    args: Operands,
}

/// Of scalars only if the function is short or total.
pub fn inline(f: &mut Lowering, function: Inlined, args: &[Var]) -> Val {
    let values: Vec<Val> = args.iter().map(|&var| f.val(var)).collect();
    let is_uniform = values.iter().all(Val::is_uniform);
    let operands = values.iter().map(|value| match is_uniform {
        true if function.is_short() => value.scalar(),
        // The others need a vector's logical instructions.
        true => f.lir.splat(value.scalar(), 2),
        false => super::lanes::vector(f, value),
    });
    let operands: Operands = operands.collect();
    let code = code(f);
    let (value, fallback) = sequence(function, |k| code.number(operands[k]));
    if !is_uniform {
        return Val::Varying(fallback.map_or(value, |call| call.by_lane(f, value)));
    }
    let value = f.lir.extract(value, 0);
    Val::Uniform(fallback.map_or(value, |call| call.once(f, value)))
}

fn code<'a>(f: &'a mut Lowering) -> Code<'a> {
    let target = Target {
        has_fma: f.schedule.has_fma(),
        has_tables: f.schedule.isa == Isa::Avx512,
    };
    Code::new(&mut f.lir, target)
}

fn sequence<'a>(
    function: Inlined,
    arg: impl Fn(usize) -> Number<'a>,
) -> (Operand, Option<Fallback>) {
    let total = |value: Number| (value.operand, None);
    let partial = |found: Partial, callee, args: &[Number]| {
        let fallback = Fallback {
            holds: found.holds.operand,
            callee,
            args: args.iter().map(|arg| arg.operand).collect(),
        };
        (found.value.operand, Some(fallback))
    };
    let (x, pow) = (arg(0), Symbol::Math2(Function2::Pow));
    match function {
        Inlined::Exp => total(exponential::exp(x)),
        Inlined::Expm1 => total(exponential::expm1(x)),
        Inlined::Tanh => total(exponential::tanh(x)),
        Inlined::Sigmoid => total(exponential::sigmoid(x)),
        Inlined::SigmoidSlope => total(exponential::sigmoid_slope(x)),
        Inlined::Log => total(logarithm::log(x)),
        Inlined::Log1p => total(logarithm::log1p(x)),
        Inlined::Softplus => total(logarithm::softplus(x)),
        Inlined::Xlogy => total(logarithm::xlogy(x, arg(1))),
        Inlined::Erf => total(special::erf(x)),
        Inlined::SimplePower(y) => total(power::simple_power(x, y)),
        Inlined::Sin => partial(circular::sin(x), Symbol::Math(Function::Sin), &[x]),
        Inlined::Cos => partial(circular::cos(x), Symbol::Math(Function::Cos), &[x]),
        Inlined::Lgamma => partial(special::lgamma(x), Symbol::Math(Function::Lgamma), &[x]),
        Inlined::Digamma => {
            let callee = Symbol::Math2(Function2::Polygamma);
            partial(special::digamma(arg(1)), callee, &[x, arg(1)])
        }
        Inlined::Pow => partial(power::pow(x, arg(1)), pow, &[x, arg(1)]),
        Inlined::LowerPower => partial(power::lower_power(x, arg(2)), pow, &[x, arg(1) - 1.0]),
    }
}

impl Fallback {
    fn once(self, f: &mut Lowering, value: Operand) -> Operand {
        let [result] = unless(f, self.holds, [value], |f| {
            f.lir.call(self.callee, &self.args, FLOAT)
        });
        result
    }

    /// A loop over the lanes in memory, whose code does not grow with their number.
    fn by_lane(self, f: &mut Lowering, value: Operand) -> Operand {
        let is_done = f.active().map_or(self.holds, |active| {
            let is_idle = f.lir.not(active);
            f.lir.or(self.holds, is_idle)
        });
        let (all, lanes) = (f.lir.all(is_done), i64::from(value.lanes));
        let [result] = unless(f, all, [value], |f| {
            let flags = f.lir.pure(Pure::Bitcast(Kind::Int), &[is_done]);
            let rows = [&[value, flags], &self.args[..]].concat();
            let slot = f.lir.reserve(8 * lanes as usize * rows.len());
            let (start, row) = (f.lir.slot_address(slot), |k: usize| 8 * lanes * k as i64);
            for (k, &vector) in rows.iter().enumerate() {
                f.lir.store(Access::Plain, start.plus(row(k)), vector);
            }
            count_to(f, Operand::int(lanes), |f, lane| {
                let offset = f.lir.mul(lane, Operand::int(8));
                let at = f.lir.add(start, offset);
                let flag = f.lir.load(Kind::Int, at.plus(row(1)));
                let is_left = f.lir.compare(Compare::Eq, flag, Operand::int(0));
                only_if(f, is_left, &[], |f| {
                    let load = |k| f.lir.load(Kind::Float, at.plus(row(k)));
                    let args: Operands = (2..rows.len()).map(load).collect();
                    let [result] = f.lir.call(self.callee, &args, FLOAT);
                    f.lir.store(Access::Plain, at, result);
                    Operands::new()
                });
            });
            [f.lir
                .load_lanes(Access::Plain, Kind::Float, lanes as usize, start)]
        });
        result
    }
}
