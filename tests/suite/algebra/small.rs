//! Small matrices, which the compiler turns into scalars.

use cotangent::prelude::*;

use super::*;

fn bits(numbers: &[f64]) -> Vec<Option<u64>> {
    let bits = |x: &f64| (!x.is_nan()).then(|| x.to_bits());
    numbers.iter().map(bits).collect()
}

#[test]
fn a_constant_zero_keeps_its_sign_and_its_nan() {
    let terms = trace(|a: Scalar, b: Scalar| {
        [a + 0.0 * b, 0.0 * b - a, 1.0 / (0.0 * b), 1.0 + a + 0.0 * b]
    });
    let [interpreted, native] = both(&terms.unwrap());
    let values = [0.0, -0.0, 2.0, -2.0, f64::INFINITY, f64::NAN];
    for at in values.iter().flat_map(|&a| values.map(|b| (a, b))) {
        let [expected, found] = [&interpreted, &native].map(|f| bits(&f.call(at).unwrap()));
        assert_eq!(found, expected, "{at:?}");
    }
}

#[test]
fn a_state_keeps_the_sign_of_its_zero() {
    let last = trace(|x: Vector| {
        let step =
            |[a, b, c]: [Scalar; 3], v: Scalar| [a - (v + 0.0 * v), b + 0.0 * v, -(c + 0.0 * v)];
        x.fold([0.0, -0.0, 0.0], step)
    });
    let [interpreted, native] = both(&last.unwrap());
    let values = [0.0, -0.0, 2.0, -2.0, f64::INFINITY];
    for at in values.iter().flat_map(|&a| values.map(|b| [a, b])) {
        let [expected, found] = [&interpreted, &native].map(|f| bits(&f.call(at).unwrap()));
        assert_eq!(found, expected, "{at:?}");
    }
}

#[test]
fn a_sparse_recurrence_spreads_what_is_not_finite() {
    let last = trace(|inputs: Vector| {
        let rows = [[0.5, 0.0, 0.0], [0.0, 0.0, 0.0], [0.0, 0.0, 0.25]];
        let matrix: Matrix = array(rows.map(array)).stack();
        let step =
            |state: Vector, x: Scalar| matrix.matvec(state + array([0.0.into(), x, x.min(1.0)]));
        inputs.fold(array([1.0, 1.0, 1.0]), step)
    });
    let [interpreted, native] = both(&last.unwrap());
    for odd in [4.0, f64::INFINITY, f64::NAN] {
        let inputs = [0.5, odd, 2.0, 1.0];
        let [expected, found] = [&interpreted, &native].map(|f| bits(&f.call(inputs).unwrap()));
        assert_eq!(found, expected, "{odd}");
        assert_eq!(found[0].is_some(), odd.is_finite());
    }
}

#[test]
fn a_loop_that_a_nan_ends_still_ends() {
    let last = trace(|x: Scalar| {
        while_loop(
            1.0,
            |y: Scalar| y.gt(0.0),
            |y| 1.0 + y * y.min(0.5) + 0.0 * x,
        )
    });
    for last in both(&last.unwrap()) {
        assert!(last.call(f64::INFINITY).unwrap().is_nan());
    }
}

#[test]
fn a_few_directions_agree_with_one_at_a_time() {
    fn orbit(p: [Scalar; 3], steps: Vector) -> Vector {
        let advance = |y: [Scalar; 2], h: Scalar| {
            let halve = |(y, h): ([Scalar; 2], Scalar)| {
                (
                    [
                        y[0] + h * y[1],
                        y[1] - h * (p[1] * y[0].sin() + p[2] * y[1]),
                    ],
                    0.5 * h,
                )
            };
            while_loop((y, h), |(_, h)| h.gt(0.1), halve).0
        };
        steps.scan([p[0], 0.0.into()], advance).map(|y| y[0] * y[1])
    }
    let slopes = trace(|p: [Scalar; 3], steps: Vector| {
        let along = |k| jvp(|p| orbit(p, steps), p, [0, 1, 2].map(|j| f64::from(j == k))).1;
        (
            jacobian(|p: Vector| orbit(p.unpack(), steps), array(p)),
            array([0, 1, 2].map(along)).stack().transpose(),
        )
    });
    for slopes in both(&slopes.unwrap()) {
        for length in [0, 2, 3, 40] {
            let (all, each) = slopes.call(([1.0, 2.0, 0.25], numbers(length, 1))).unwrap();
            assert_close(all.as_slice(), each.as_slice(), 1e-13, "slopes");
        }
    }
}

#[test]
fn states_that_exchange_unequal_sizes_keep_them() {
    let last = trace(|x: Vector| {
        let start = (array([1.0, 2.0]), array([3.0, 4.0, 5.0]));
        x.fold(start, |(a, b): (Vector, Vector), v| (v * b, a)).0
    });
    for last in both(&last.unwrap()) {
        assert_eq!(last.call([2.0]).unwrap(), [6.0, 8.0, 10.0]);
        assert_eq!(last.call([2.0, 3.0]).unwrap(), [3.0, 6.0]);
    }
}

#[test]
fn an_empty_stack_of_short_rows_has_no_columns() {
    let rows = trace(|x: Vector| x.map(|v| array([v, 2.0 * v])).stack());
    for rows in both(&rows.unwrap()) {
        assert_eq!(rows.call(&[0.0; 0][..]).unwrap().shape(), [0, 0]);
        let found = rows.call([1.0, 3.0, 5.0]).unwrap();
        assert_eq!(found.shape(), [3, 2]);
        assert_eq!(found.as_slice(), [1.0, 2.0, 3.0, 6.0, 5.0, 10.0]);
    }
}
