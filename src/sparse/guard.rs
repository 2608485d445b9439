//! Makes a program fail unless its arguments are ones that a pattern holds for.
//!
//! The sizes of the arguments themselves are checked where a program is started, in `problem`.

use std::sync::Arc;

use super::problem::{MISFIT, Problem};
use crate::ir::*;

/// Adds checks of the integers and `bool`s of the arguments that the pattern has read, and of the
/// sizes of all inner arrays.
pub fn guard(program: Program, problem: &Problem, is_read: &[bool]) -> Program {
    let Program { vars, body } = program;
    let mut e = Emitter::new(vars);
    for (k, argument) in problem.arguments.iter().enumerate() {
        let name = &problem.names[k];
        let text = format!("the sizes or integers of {name} are not those that {MISFIT}");
        let (failure, zero) = (Failure::Unmet(text.into()), e.constant(0_i64));
        let leaf = body.params[k];
        let differences = match argument {
            Datum::Scalar(known) if is_read[k] => {
                let known = e.constant(*known);
                differs(&mut e, leaf, known)
            }
            Datum::Array(array) if is_read[k] || e.ty(leaf).is_nested() => {
                let mut expected = Expected {
                    words: Vec::new(),
                    has_scalars: is_read[k],
                };
                expected.note_elements(array);
                let (shape, has_scalars) = (vec![expected.words.len()], is_read[k]);
                let elements = Elements::I64(expected.words);
                let table = Table(Scalar::I64, Arc::new(Array { shape, elements }));
                let table = e.prim(Prim::Table(table), &[]);
                compare_elements(&mut e, leaf, (table, has_scalars), zero)[0]
            }
            _ => continue,
        };
        e.check(failure, differences, zero);
    }
    body.stmts.into_iter().for_each(|stmt| e.push(stmt));
    e.finish(body.params, body.results)
}

/// An array's contents in the order in which they are compared.
struct Expected {
    words: Vec<i64>,
    has_scalars: bool,
}

impl Expected {
    fn note_elements(&mut self, array: &Array) {
        if !self.has_scalars && !matches!(array.elements, Elements::Arrays(_)) {
            return;
        }
        for offset in 0..array.shape.iter().product() {
            match array.elements.get(offset) {
                Datum::Scalar(scalar) => self.words.push(scalar.int()),
                Datum::Array(inner) => {
                    self.words.extend(inner.shape.iter().map(|&n| n as i64));
                    self.note_elements(&inner);
                }
            }
        }
    }
}

/// 1 if two integers or `bool`s differ, else 0.
fn differs(e: &mut Emitter, a: Var, b: Var) -> Var {
    let [a, b] = [a, b].map(|x| e.cast(Scalar::I64, x));
    let differs = e.binary(Binary::Ne, a, b);
    e.cast(Scalar::I64, differs)
}

/// Compares an array's elements with the table from `start` on. Gives the number of differences,
/// which counts a table that is too short, and where the comparison ends.
fn compare_elements(e: &mut Emitter, array: Var, table: (Var, bool), start: Var) -> [Var; 2] {
    let ((words, has_scalars), zero) = (table, e.constant(0_i64));
    let is_nested = e.ty(array).is_nested();
    if !is_nested && !has_scalars {
        return [zero, start];
    }
    let dims = e.dims(array);
    let count = (dims[1..].iter()).fold(dims[0], |all, &size| e.binary(Binary::Mul, all, size));
    let flat = match dims.len() {
        1 => array,
        _ => e.prim(Prim::Reshape, &[array, count]),
    };
    if !is_nested {
        return compare_words(e, count, &mut |e, k| e.index(flat, &[k]), words, start);
    }
    let results = e.counted(count, |e, k| {
        let (inner, before) = (e.index(flat, &[k]), e.vars.fresh(Type::I64));
        let dims = e.dims(inner);
        let (rank, sizes) = (e.constant(dims.len() as i64), e.prim(Prim::Pack, &dims));
        let [first, next] = compare_words(e, rank, &mut |e, k| e.index(sizes, &[k]), words, before);
        let [second, after] = compare_elements(e, inner, table, next);
        let both = e.binary(Binary::Add, first, second);
        vec![
            (Output::Sum(zero), both),
            (Output::carry(before, start), after),
        ]
    });
    [results[0], results[1]]
}

fn compare_words(
    e: &mut Emitter,
    count: Var,
    word: &mut dyn FnMut(&mut Emitter, Var) -> Var,
    words: Var,
    start: Var,
) -> [Var; 2] {
    let (end, length) = (
        e.binary(Binary::Add, start, count),
        e.prim(Prim::Dim(0), &[words]),
    );
    let (fits, zero) = (e.binary(Binary::Le, end, length), e.constant(0_i64));
    let compare = |e: &mut Emitter| {
        e.counted(count, |e, k| {
            let (found, at) = (word(e, k), e.binary(Binary::Add, start, k));
            let known = e.index(words, &[at]);
            vec![(Output::Sum(zero), differs(e, found, known))]
        })[0]
    };
    [e.either(fits, compare, |e| e.constant(1_i64)), end]
}
