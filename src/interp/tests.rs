//! The interpreter's costs, limits and aliasing, on programs written straight in the IR.

use super::*;
use crate::ir::*;

const N: i64 = 1000;

fn program(body: impl FnOnce(&mut Emitter) -> Vec<Var>) -> Program {
    let mut e = Emitter::new(Vars::default());
    let results = body(&mut e);
    let program = e.finish(Vec::new(), results);
    verify(&program, Stage::Differentiated).unwrap();
    program
}

fn outcome(body: impl FnOnce(&mut Emitter) -> Vec<Var>) -> Result<Outcome, Fault> {
    let limits = Limits {
        memory: 1 << 20,
        ..Limits::default()
    };
    run(&program(body), Vec::new(), &limits)
}

fn floats(datum: &Datum) -> Vec<f64> {
    match datum {
        Datum::Scalar(x) => vec![x.float()],
        Datum::Array(array) => (0..array.shape.iter().product())
            .flat_map(|offset| floats(&array.elements.get(offset)))
            .collect(),
    }
}

fn ints<const K: usize>(e: &mut Emitter, values: [i64; K]) -> [Var; K] {
    values.map(|value| e.constant(value))
}

fn ones(e: &mut Emitter, sizes: &[Var]) -> Var {
    let one = e.constant(1.0);
    e.prim(Prim::Fill, &[&[one], sizes].concat())
}

fn iterate(e: &mut Emitter, init: Var, step: impl FnOnce(&mut Emitter, Var, Var) -> Var) -> Var {
    let (count, state) = (e.constant(N), e.vars.fresh_like(init));
    e.counted(count, |e, i| {
        vec![(Output::carry(state, init), step(e, state, i))]
    })[0]
}

#[test]
fn updates_are_in_place_through_branches_and_past_dead_views() {
    let outcome = outcome(|e| {
        let [zero, half, n] = ints(e, [0, N / 2, N]);
        let init = ones(e, &[n]);
        vec![iterate(e, init, |e, state, i| {
            e.prim(Prim::Slice, &[state, zero, half]);
            let view = e.prim(Prim::Slice, &[state, zero, n]);
            let old = e.index(view, &[i]);
            let new = e.binary(Binary::Add, old, old);
            let early = e.binary(Binary::Lt, i, half);
            let then = e.region(|e| vec![e.prim(Prim::Update, &[state, i, new])]);
            let otherwise = e.region(|_| vec![state]);
            e.branch(early, then, otherwise)[0]
        })]
    });
    let Outcome { results, steps, .. } = outcome.unwrap();
    assert_eq!(floats(&results[0]), [[2.0; 500], [1.0; 500]].concat());
    assert!(steps < 10 * N as u64, "{steps}");
}

#[test]
fn moving_a_row_within_a_matrix_copies_only_the_row() {
    let outcome = outcome(|e| {
        let [zero, two, n] = ints(e, [0, 2, N]);
        let init = e.build(&[n, two], &mut |e, at| e.cast(Scalar::F64, at[1]));
        vec![iterate(e, init, |e, state, i| {
            let row = e.index(state, &[zero]);
            e.prim(Prim::Update, &[state, i, row])
        })]
    });
    let Outcome { results, steps, .. } = outcome.unwrap();
    assert_eq!(floats(&results[0]), [0.0, 1.0].repeat(N as usize));
    assert!(steps < 20 * N as u64, "{steps}");
}

#[test]
fn writes_leave_live_aliases_alone() {
    let outcome = outcome(|e| {
        let ([zero, one, two, three], five) = (ints(e, [0, 1, 2, 3]), e.constant(5.0));
        let whole = e.build(&[three], &mut |e, at| e.cast(Scalar::F64, at[0]));
        let row = e.prim(Prim::Slice, &[whole, one, three]);
        let updated = e.prim(Prim::Update, &[row, zero, five]);
        let rows = e.prim(Prim::Pack, &[row, row]);
        let total = e.prim(Prim::Open, &[rows]);
        let second = e.index(total, &[one]);
        let end = e.prim(Prim::Slice, &[second, one, two]);
        e.accumulate(second, &[zero], five);
        e.accumulate(end, &[zero], five);
        vec![whole, updated, e.prim(Prim::Close, &[total])]
    });
    let results: Vec<_> = outcome.unwrap().results.iter().map(floats).collect();
    let expected: [&[f64]; 3] = [&[0.0, 1.0, 2.0], &[5.0, 2.0], &[1.0, 2.0, 6.0, 7.0]];
    assert_eq!(results, expected);
}

#[test]
fn opening_a_dead_array_copies_nothing() {
    let outcome = outcome(|e| {
        let (n, one) = (e.constant(N), e.constant(1.0));
        let init = ones(e, &[n]);
        vec![iterate(e, init, |e, state, i| {
            let total = e.prim(Prim::Open, &[state]);
            e.accumulate(total, &[i], one);
            e.prim(Prim::Close, &[total])
        })]
    });
    let Outcome { results, steps, .. } = outcome.unwrap();
    assert_eq!(floats(&results[0]), [2.0; N as usize]);
    assert_eq!(steps, 2 + 4 * N as u64);
}

#[test]
fn huge_outputs_are_refused_before_the_first_iteration() {
    for (size, elements) in [(10_000_000, 100_000_000_000_000), (1i64 << 32, i64::MAX)] {
        let huge = program(|e| {
            let n = e.constant(size);
            vec![e.build(&[n, n], &mut |e, at| {
                e.check(Failure::Raised("an iteration ran".into()), n, n);
                at[0]
            })]
        });
        let fault = run(&huge, Vec::new(), &Limits::default()).unwrap_err();
        assert_eq!(
            (fault.failure, fault.values),
            (Failure::Memory, [elements, 8])
        );
    }
}

#[test]
fn an_endless_loop_meets_the_limit_or_the_interrupt() {
    let endless = program(|e| {
        let (yes, test) = (e.constant(true), e.vars.fresh(Type::BOOL));
        let mut body = e.region(|_| vec![yes, yes]);
        body.params.push(e.vars.fresh(Type::I64));
        let outputs = vec![Output::carry(test, yes), Output::Collect];
        e.repeat(Iterations::While(test), outputs, body).to_vec()
    });
    for (stopped, failure) in [(false, Failure::Memory), (true, Failure::Interrupted)] {
        let limits = Limits {
            memory: 1 << 16,
            interrupted: Arc::new(stopped.into()),
        };
        assert_eq!(
            run(&endless, Vec::new(), &limits).unwrap_err().failure,
            failure
        );
    }
}

#[test]
fn an_iterations_temporaries_end_with_it() {
    let outcome = outcome(|e| {
        let (n, zero) = (e.constant(N), e.constant(0.0));
        let iteration = |e: &mut Emitter, i| {
            let temporary = ones(e, &[n]);
            vec![(Output::Sum(zero), e.index(temporary, &[i]))]
        };
        e.counted(n, iteration).to_vec()
    });
    assert_eq!(floats(&outcome.unwrap().results[0]), [N as f64]);
}

#[test]
fn array_operations_check_their_operands() {
    for (prim, operands, failure, values) in [
        (Prim::Index, [1, -1], Failure::Index, [-1, 3]),
        (Prim::Index, [2, 0], Failure::Index, [2, 2]),
        (Prim::Slice, [-1, 1], Failure::Negative, [0, -1]),
        (Prim::Slice, [2, 1], Failure::SliceReversed, [2, 1]),
        (Prim::Slice, [0, 3], Failure::SliceEnd, [3, 2]),
        (Prim::Reshape, [2, 2], Failure::Reshape, [6, 4]),
        (Prim::Reshape, [-2, -3], Failure::Negative, [0, -2]),
    ] {
        let outcome = outcome(|e| {
            let (sizes, [a, b]) = (ints(e, [2, 3]), ints(e, operands));
            let matrix = ones(e, &sizes);
            vec![e.prim(prim, &[matrix, a, b])]
        });
        let fault = outcome.unwrap_err();
        assert_eq!((fault.failure, fault.values), (failure, values));
    }
}

#[test]
fn searches_take_the_first_nan_or_else_the_first_winner() {
    let nan = f64::NAN;
    for (values, largest, iterations) in [
        ([1.0, 3.0, 3.0, 1.0], 3.0, [1i64, 0]),
        ([1.0, 3.0, nan, nan], nan, [2, 2]),
    ] {
        let outcome = outcome(|e| {
            let (values, four) = (values.map(|x| e.constant(x)), e.constant(4i64));
            let array = e.prim(Prim::Pack, &values);
            let outputs = [Output::Max, Output::ArgMax, Output::ArgMin];
            let iteration =
                |e: &mut Emitter, i| outputs.map(|o| (o, e.index(array, &[i]))).to_vec();
            e.counted(four, iteration).to_vec()
        });
        let expected = [largest.into(), iterations[0].into(), iterations[1].into()];
        assert_eq!(outcome.unwrap().results, expected.map(Datum::Scalar));
    }
}

#[test]
fn scalars_follow_the_conventions() {
    let floats = |prim, a: f64, b: f64| scalar(&prim, &[a.into(), b.into()]);
    assert_eq!(floats(Prim::Scale, -0.0, f64::NAN), Some((-0.0).into()));
    assert_eq!(floats(Prim::Scale, 0.0, -1.0), Some(0.0.into()));
    assert_eq!(
        floats(Prim::Binary(Binary::Max), -0.0, 0.0),
        Some((-0.0).into())
    );
    let divide = |b: i64| scalar(&Prim::Binary(Binary::Div), &[i64::MIN.into(), b.into()]);
    assert_eq!([divide(-1), divide(0)], [Some(i64::MIN.into()), None]);
    assert_eq!(scalar(&Prim::NanGuard, &[f64::NAN.into()]), None);
}

#[test]
fn only_a_non_finite_value_that_reaches_the_results_is_reported() {
    let program = program(|e| {
        let [zero, one] = [0.0, 1.0].map(|x| e.constant(x));
        e.at.location = 1;
        let unused = e.binary(Binary::Div, zero, zero);
        e.at.location = 2;
        let infinite = e.binary(Binary::Div, one, zero);
        e.at.location = 3;
        let (both, second) = (e.prim(Prim::Pack, &[unused, infinite]), e.constant(1i64));
        let (read, no) = (e.index(both, &[second]), e.constant(false));
        let chosen = e.select(no, unused, read);
        let nan = e.binary(Binary::Mul, chosen, zero);
        vec![e.prim(Prim::Pack, &[one, nan])]
    });
    let found = first_non_finite(&program, Vec::new(), &Limits::default());
    let (at, value) = found.unwrap().unwrap();
    assert_eq!((at.location, value), (2, f64::INFINITY));
}
