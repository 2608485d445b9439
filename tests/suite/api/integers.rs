//! Integers of every type, as data and as indices.

use cotangent::prelude::*;
use cotangent::{ErrorKind, Int};

use super::harness::both;

#[test]
fn any_integer_handle_is_an_index() {
    let read = trace(
        |m: Matrix, i: Scalar<i32>, j: Int<usize>, picks: Vector<i32>| {
            let row = m.row(i);
            let picked = picks.map(|k| row.at(k)).sum();
            let counted = iterate(j, 0.0, |n, _| n + 1.0) + range(i).len().cast::<f64>();
            (
                m.at((i, j)),
                m.at([i, i]),
                row.slice(i, j).sum(),
                picked,
                counted,
            )
        },
    );
    let m = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    for read in both(&read.unwrap()) {
        let found = read.call((m, 1, 2, [0, 2])).unwrap();
        assert_eq!(found, (6.0, 5.0, 5.0, 10.0, 3.0));
        assert_eq!(
            read.call((m, -1, 2, [0])).unwrap_err().kind(),
            ErrorKind::Run
        );
        assert!(read.call((m, 1, usize::MAX, [0])).is_err());
    }
}

#[test]
fn an_index_of_no_stated_type_is_still_an_i64() {
    fn first(m: Matrix, i: impl cotangent::Operand<Scalar<i64>>) -> Scalar {
        m.at((i, 0))
    }
    let read = trace(|m: Matrix, x: Scalar| {
        let row = m.row(x.cast());
        row.at(x.cast()) + m.at((x.cast(), 0)) + row.at(Scalar::from(0)) + first(m, 0)
    });
    let read = read.unwrap().compile().unwrap();
    assert_eq!(read.call(([[1.0, 2.0], [4.0, 8.0]], 1.5)).unwrap(), 17.0);
}

record! {
    #[derive(Debug, PartialEq)]
    struct Counts => TracedCounts {
        weight: f64,
        days: u32,
        levels: Vec<u8>,
        large: u64,
        small: Option<i8>,
    }
}

#[test]
fn a_record_holds_any_integers() {
    let counts = Counts {
        weight: 0.5,
        days: u32::MAX,
        levels: vec![255, 1],
        large: u64::MAX,
        small: Some(-128),
    };
    for same in both(&trace(|counts: TracedCounts| counts).unwrap()) {
        assert_eq!(same.call(&counts).unwrap(), counts);
    }
    let total =
        trace(|c: TracedCounts| c.weight * (c.days.cast::<f64>() + c.levels.cast::<f64>().sum()));
    for gradient in both(&total.unwrap().grad()) {
        let found = gradient.call(&counts).unwrap();
        assert_eq!(found.weight, f64::from(u32::MAX) + 256.0);
        assert_eq!((found.days, found.levels), (0, vec![0, 0]));
    }
}

#[test]
fn arithmetic_has_its_own_types_meaning() {
    let all = trace(|a: Int<u64>, b: Int<u64>, x: Scalar| {
        let byte = Int::<u8>::cast_from(x) + 200;
        (a + b, a / b, a % b, a.gt(b), a.cast::<f64>(), byte)
    });
    for all in both(&all.unwrap()) {
        for (a, b) in [(u64::MAX, 10), (7, u64::MAX), (1 << 63, 3), (9, 2)] {
            let expected = (a.wrapping_add(b), a / b, a % b, a > b, a as f64, 199);
            assert_eq!(all.call((a, b, 1e3)).unwrap(), expected);
        }
    }
    for less in both(&trace(|n: Int<u32>| n - 1).unwrap()) {
        assert_eq!(less.call(1).unwrap(), 0);
        assert!(less.call(0).unwrap_err().message().contains("subtract"));
    }
}

#[test]
fn integers_have_the_bit_operators() {
    let mixed = trace(|a: Scalar<i64>, v: Vector<i32>| ((1 << a) | (!a >> 1) & 12, v ^ 5));
    for mixed in both(&mixed.unwrap()) {
        assert_eq!(mixed.call((5, [1, -1])).unwrap(), (44, vec![4, -6]));
    }
}
