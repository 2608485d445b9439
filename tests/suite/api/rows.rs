//! Arrays of tuples, fixed arrays and records, which native code takes and gives in rows.

use std::fmt::Debug;

use cotangent::prelude::*;
use cotangent::{Data, Int};

use super::harness::{LENGTHS, assert_close, both, numbers};

record! {
    #[derive(Clone, Debug, PartialEq)]
    struct Spring => TracedSpring {
        ends: [usize; 2],
        length: f64,
    }

    /// Rust is free to reorder these, and pads them.
    #[derive(Clone, Debug, PartialEq)]
    struct Mixed => TracedMixed {
        flag: bool,
        wide: f64,
        small: i8,
        narrow: f32,
        count: i32,
    }
}

/// Reverses arrays of these items, into a new destination and into a used one.
#[track_caller]
fn reverses<H: Data + Clone + Debug + PartialEq>(item: impl Fn(usize) -> H) {
    let reverse = |x: Array<H::Traced, 1>| build(x.len(), |i| x.at(x.len() - 1 - i));
    let twice = trace(|x: Array<H::Traced, 1>| (x, 1.0, reverse(x))).unwrap();
    for compiled in both(&twice) {
        let (mut workspace, mut used) = (Workspace::new(), (vec![], 0.0, vec![]));
        for n in LENGTHS {
            let x: Vec<H> = (0..n).map(&item).collect();
            let expected = (x.clone(), 1.0, x.iter().rev().cloned().collect::<Vec<_>>());
            // The second call finds buffers of the right length.
            for _ in 0..2 {
                compiled.call_into(&mut workspace, &x, &mut used).unwrap();
                assert_eq!(used, expected);
                used.2.rotate_left(n / 2);
            }
            let borrowed: Vec<&H> = x.iter().collect();
            compiled
                .call_into(&mut workspace, borrowed, &mut used)
                .unwrap();
            assert_eq!(used, expected);
        }
    }
}

#[test]
fn items_of_every_layout_go_there_and_back() {
    let float = |i: usize| i as f64 - 2.5;
    reverses(|i| [float(i), -0.0, f64::INFINITY]);
    reverses(|i| ([float(i); 2], [[float(2 * i), 1.0, 2.0]; 7]));
    reverses(|i| (i as i64 - 3, usize::MAX - i));
    reverses(|i| (i as f32, [i as u8; 3], -(i as i16)));
    reverses(|i| (float(i),));
    reverses(|i| i);
    reverses(|i| i as u16);
    reverses(|i| (float(i), (), (i % 2 == 0).then_some([1.0, float(i)])));
    reverses(|i| Spring {
        ends: [i, i + 1],
        length: float(i),
    });
    reverses(|i| Mixed {
        flag: i % 3 == 0,
        wide: float(i),
        small: -((i % 100) as i8),
        narrow: i as f32 / 3.0,
        count: -(i as i32),
    });
}

#[test]
fn matrices_of_pairs() {
    let swap = trace(|m: Array<(Scalar, Scalar<i64>), 2>| m.map(|(x, k)| (k + 1, 2.0 * x)));
    for compiled in both(&swap.unwrap()) {
        let rows = vec![vec![(1.0, 1), (2.0, 2), (3.0, 3)]; 2];
        let expected = vec![vec![(2, 2.0), (3, 4.0), (4, 6.0)]; 2];
        let mut nested = Vec::<Vec<(i64, f64)>>::new();
        (compiled.call_into(&mut Workspace::new(), &rows, &mut nested)).unwrap();
        assert_eq!(nested, expected);
        let tensor = Tensor::new([2, 3], rows.concat()).unwrap();
        assert_eq!(compiled.call(tensor).unwrap().as_slice(), expected.concat());
        let empty = Tensor::<(f64, i64), 2>::new([0, 3], vec![]).unwrap();
        assert_eq!(compiled.call(empty).unwrap().shape(), [0, 3]);
    }
}

type Points = Array<[Scalar; 2], 1>;

fn distance([a, b]: [Scalar; 2], [c, d]: [Scalar; 2]) -> Scalar {
    ((a - c).powi(2) + (b - d).powi(2) + 1.0).sqrt()
}

#[test]
fn gathers_and_repeated_sweeps_have_the_interpreters_gradients() {
    let energy = trace(|x: Points, springs: Array<TracedSpring, 1>| {
        let at = |end: Int<usize>| x.at(end);
        let stretch = |s: TracedSpring| distance(at(s.ends[0]), at(s.ends[1])) - s.length;
        let repulsion = x.map(|p| x.map(|q| 1.0 / distance(p, q)).sum()).sum();
        springs.map(|s| stretch(s).powi(2)).sum() + repulsion
    });
    let [interpreted, native] = both(&energy.unwrap().grad());
    let x = numbers(2 * 19, 1).as_chunks::<2>().0.to_vec();
    let spring = |i: usize| Spring {
        ends: [i % 19, i * i % 19],
        length: 0.1 * i as f64,
    };
    let mut springs: Vec<_> = (0..43).map(spring).collect();
    let [expected, found] = [&interpreted, &native].map(|f| {
        let (by_x, by_springs) = f.call((&x, &springs)).unwrap();
        assert!(by_springs.iter().all(|spring| spring.ends == [0, 0]));
        let lengths = by_springs.iter().map(|spring| spring.length);
        by_x.into_iter()
            .flatten()
            .chain(lengths)
            .collect::<Vec<_>>()
    });
    assert_close(&found, &expected, 1e-12, "gradient");
    springs[20].ends[1] = 19;
    let error = native.call((&x, &springs)).unwrap_err();
    assert!(error.message().contains("index 19"), "{error}");
}

#[test]
fn rows_are_read_and_written_in_place() {
    let turn = trace(|x: Points| x.map(|[a, b]| (-b, [a, a + b]))).unwrap();
    let (turn, mut workspace) = (turn.compile().unwrap(), Workspace::new());
    let (x, mut y) = (vec![[1.0, 2.0]; 1 << 14], vec![(0.0, [0.0; 2]); 1 << 14]);
    workspace.set_memory_limit(1 << 12);
    turn.call_into(&mut workspace, &x, &mut y).unwrap();
    assert!(y.iter().all(|&y| y == (-2.0, [1.0, 3.0])));
    let short = turn.call_into(&mut Workspace::new(), &x, &mut y[1..]);
    assert!(short.unwrap_err().message().contains("shape [16384]"));
}
