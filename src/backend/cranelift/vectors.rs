//! Arithmetic and memory access of any width, as instructions on each part.

use cranelift_codegen::ir::{Value, types};

use super::Features;
use super::instructions::{self, load_narrow, narrow};
use super::registers::{PART_BYTES, Parts, Registers, part_count, part_type};
use crate::lir::{Access, Operand, Pure};

pub fn pure(r: &mut Registers, features: Features, op: Pure, args: &[Operand], result: Operand) {
    let ty = part_type(result);
    let emit = |r: &mut Registers, op, ty, args: &[Value]| {
        instructions::pure(&mut r.body.cursor(), features, op, ty, args)
    };
    let parts: Parts = match (op, args) {
        (Pure::Concat, &[low, high]) if low.is_vector() => {
            let all = [low, high]
                .into_iter()
                .flat_map(|x| (0..part_count(x)).map(move |k| (x, k)));
            all.map(|(half, k)| r.part(half, k)).collect()
        }
        (Pure::Half(which), &[x]) => {
            let first = usize::from(which) * part_count(result);
            (0..part_count(result))
                .map(|k| r.part(x, first + k))
                .collect()
        }
        (Pure::Extract(lane), &[x]) => {
            return r.define(result, |r, _| match r.deferred(x) {
                Some(address) => r.load(ty, address.plus(8 * i64::from(lane))),
                None => {
                    let part = r.value(x, usize::from(lane) / 2);
                    emit(r, op, ty, &[part])
                }
            });
        }
        (Pure::Any | Pure::Sum | Pure::Dot, _) => {
            let (wide, mut total) = (part_type(args[0]), None);
            for k in 0..part_count(args[0]) {
                total = Some(match (op, total, &r.values(args, k)[..]) {
                    (Pure::Any, Some(total), &[x]) => emit(r, Pure::Or, wide, &[total, x]),
                    (_, Some(total), &[x]) => emit(r, Pure::Add, wide, &[total, x]),
                    (_, Some(total), &[a, b]) => emit(r, Pure::MulAdd, wide, &[a, b, total]),
                    (_, None, &[a, b]) => emit(r, Pure::Mul, wide, &[a, b]),
                    (.., first) => first[0],
                });
            }
            let op = if op == Pure::Dot { Pure::Sum } else { op };
            return r.define(result, |r, _| emit(r, op, ty, total.as_slice()));
        }
        // Only the second operand can be in memory.
        (Pure::Add | Pure::Mul, &[a, b]) if r.deferred(a).is_some() && r.deferred(b).is_none() => {
            return pure(r, features, op, &[b, a], result);
        }
        // A conversion between masks and integers is no instruction.
        (Pure::Bitcast(_), &[x]) if part_type(x) == ty => {
            (0..part_count(x)).map(|k| r.part(x, k)).collect()
        }
        _ => {
            let mut before = None;
            return r.define(result, |r, k| {
                // The parts of a splat are one register, and so are those of what is made of splats.
                let repeats =
                    |&x: &Operand| r.held(x, k).is_some_and(|p| Some(p) == r.held(x, k - 1));
                let value = before
                    .filter(|_| args.iter().all(repeats))
                    .unwrap_or_else(|| {
                        let values = r.values(args, k);
                        emit(r, op, ty, &values)
                    });
                *before.insert(value)
            });
        }
    };
    r.assign(&[result], parts);
}

pub fn load(r: &mut Registers, access: Access, address: Operand, result: Operand) {
    let ty = part_type(result);
    match access {
        Access::Deferred if ty == types::F64X2 => r.defer(result, address),
        Access::Narrow => r.define(result, |r, k| {
            let place = r.place(address.plus(PART_BYTES / 2 * k as i64));
            load_narrow(&mut r.body.cursor(), ty, place)
        }),
        _ => r.define(result, |r, k| {
            r.load(ty, address.plus(PART_BYTES * k as i64))
        }),
    }
}

pub fn store(r: &mut Registers, access: Access, address: Operand, operand: Operand) {
    for k in 0..part_count(operand) {
        let mut value = r.value(operand, k);
        if access == Access::Narrow {
            value = narrow(&mut r.body.cursor(), value);
        }
        r.store(address.plus(PART_BYTES * k as i64), value);
    }
}

pub fn add_to(r: &mut Registers, features: Features, address: Operand, factors: &[Operand]) {
    let ty = part_type(factors[0]);
    let op = if factors.len() == 2 {
        Pure::MulAdd
    } else {
        Pure::Add
    };
    for k in 0..part_count(factors[0]) {
        let (address, mut values) = (address.plus(PART_BYTES * k as i64), r.values(factors, k));
        values.push(r.load(ty, address));
        let sum = instructions::pure(&mut r.body.cursor(), features, op, ty, &values);
        r.store(address, sum);
    }
}
