//! The generator reaches every operation of the language and of the IR.

use std::collections::BTreeSet;

use super::engine::{UNTOUCHED, stages};
use super::generate::Case;
use super::tape::Tape;
use crate::ir::*;
use crate::syntax::Module;

const PROGRAMS: u64 = 1_500;

fn cases() -> impl Iterator<Item = Case> {
    (0..PROGRAMS).map(|seed| Case::new(&mut Tape::random(seed), seed))
}

#[test]
fn every_builtin_is_called() {
    let texts: String = cases().map(|case| case.text(None)).collect();
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let words: BTreeSet<_> = texts.split(|c| !is_word(c)).collect();
    // The names come from the front end's own table, so that a new one is missed here.
    let table = include_str!("../../syntax/builtin.rs").lines();
    let arms = table.filter(|line| line.trim_start().starts_with('"'));
    let names: Vec<_> = arms
        .flat_map(|arm| arm.split('"').skip(1).step_by(2))
        .collect();
    let missed: Vec<_> = names.iter().filter(|name| !words.contains(*name)).collect();
    assert!(names.len() > 80 && missed.is_empty(), "{missed:?}");
}

/// Declares the kinds of statement. The matches are exhaustive, so a new kind must be added here.
macro_rules! kinds {
    ($($function:ident($ty:ty) [$($pattern:pat),*])*) => {
        $(#[allow(unreachable_patterns)] fn $function(value: &$ty) -> &'static str {
            match value { $($pattern => stringify!($pattern),)* _ => "" }
        })*
        const KINDS: &[&str] = &[$($(stringify!($pattern)),*),*];
    };
}

kinds! {
    op_kind(Op) [Op::Prim(..), Op::If(..), Op::Loop(_), Op::Recompute(_), Op::Custom(_), Op::Derive(_)]
    mode_kind(Mode) [Mode::Forward, Mode::Reverse]
    iterations_kind(Iterations) [Iterations::Count(_), Iterations::While(_)]
    output_kind(Output) [Output::Carry { .. }, Output::Sum(_), Output::Max, Output::ArgMax,
        Output::ArgMin, Output::Collect, Output::Stack(_)]
    prim_kind(Prim) [Prim::Unary(_), Prim::Binary(_), Prim::Cast(_), Prim::Select, Prim::StopGradient,
        Prim::Check(_), Prim::Table(_), Prim::Empty(_), Prim::Pack, Prim::Fill, Prim::Dim(_),
        Prim::Index, Prim::Slice, Prim::Reshape, Prim::Update, Prim::Open, Prim::Accumulate,
        Prim::Close, Prim::Zero, Prim::Plus, Prim::Scale, Prim::Inject, Prim::Total,
        Prim::IsPresent, Prim::NanGuard]
    unary_kind(Unary) [Unary::Neg, Unary::Abs, Unary::Sqrt, Unary::Floor, Unary::Ceil, Unary::Not,
        Unary::IsNegativeZero, Unary::Call(_)]
    binary_kind(Binary) [Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Rem,
        Binary::Max, Binary::Min, Binary::Eq, Binary::Ne, Binary::Lt, Binary::Le, Binary::And,
        Binary::Or, Binary::Powi, Binary::Call(_)]
}

fn kinds_of(stmt: &Stmt) -> Vec<&'static str> {
    let mut kinds = vec![op_kind(&stmt.op)];
    match &stmt.op {
        Op::Prim(prim, _) => kinds.extend([
            prim_kind(prim),
            match prim {
                Prim::Unary(op) => unary_kind(op),
                Prim::Binary(op) => binary_kind(op),
                _ => prim_kind(prim),
            },
        ]),
        Op::Loop(looped) => {
            kinds.push(iterations_kind(&looped.iterations));
            kinds.extend(looped.outputs.iter().map(output_kind));
        }
        Op::Derive(derive) => kinds.push(mode_kind(&derive.mode)),
        _ => {}
    }
    kinds
}

#[test]
fn every_kind_of_statement_is_made() {
    let mut missed: BTreeSet<_> = KINDS.iter().collect();
    // Only the Rust API can spell a table of constants.
    missed.remove(&"Prim::Table(_)");
    for case in cases() {
        let module = Module::new("random.ct", &case.text(None)).unwrap();
        let source = module.build(module.signatures().len() - 1).unwrap().program;
        let mut programs = vec![crate::passes::unmonoid(
            source.clone(),
            crate::pipeline::Presence::Ignored,
            1.0,
        )];
        if case.seed < 100 {
            programs.extend(
                stages(&source, true, true, UNTOUCHED)
                    .unwrap()
                    .into_iter()
                    .map(|stage| stage.1),
            );
        }
        for program in programs.iter().chain([&source]) {
            program.body.walk(&mut |stmt| {
                kinds_of(stmt)
                    .iter()
                    .for_each(|kind| _ = missed.remove(kind))
            });
        }
        if missed.is_empty() {
            return;
        }
    }
    panic!("{missed:?}");
}

#[test]
fn some_programs_are_batched() {
    let is_batched = |case: &Case| {
        let module = Module::new("random.ct", &case.text(None)).unwrap();
        let source = module.build(module.signatures().len() - 1).unwrap().program;
        let mut stages = stages(&source, true, true, UNTOUCHED).unwrap().into_iter();
        let (_, mut program) = stages.find(|stage| stage.0 == "horizontal-fusion").unwrap();
        crate::passes::batch(&mut program, crate::settings::Batching::EAGER)
    };
    let with_products = cases().filter(|case| case.body.contains("matvec"));
    assert_eq!(with_products.filter(is_batched).take(10).count(), 10);
}
