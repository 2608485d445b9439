//! The laws of gradient slots, and compiled gradients that accumulate into them.

use cotangent::prelude::*;
use cotangent::{Backend, ErrorKind};
use proptest::collection::vec;
use proptest::prelude::*;

/// One of each kind of data that has a shape.
type Parameter = (
    Tensor<f64, 2>,
    Vec<Vec<f64>>,
    Option<Vec<f64>>,
    Either<f64, Vec<f64>>,
    [f64; 2],
);

#[derive(Clone, Debug, PartialEq)]
struct Shape {
    matrix: [usize; 2],
    ragged: Vec<usize>,
    optional: Option<usize>,
    right: Option<usize>,
}

/// More than any shape needs.
const NUMBERS: usize = 48;

fn shapes() -> impl Strategy<Value = Shape> {
    let length = || proptest::option::of(0..4_usize);
    let parts = (
        [0..5_usize, 0..5],
        vec(0..4_usize, 0..4),
        length(),
        length(),
    );
    parts.prop_map(|(matrix, ragged, optional, right)| Shape {
        matrix,
        ragged,
        optional,
        right,
    })
}

/// Two shapes that differ in one part alone, often with as many elements.
fn near_misses() -> impl Strategy<Value = (Shape, Shape)> {
    let pairs = (shapes(), shapes(), 0..6).prop_map(|(shape, donor, part)| {
        let mut other = shape.clone();
        match part {
            0 => other.matrix.reverse(),
            1 => other.ragged.reverse(),
            2 => other.matrix = donor.matrix,
            3 => other.ragged = donor.ragged,
            4 => other.optional = donor.optional,
            _ => other.right = donor.right,
        }
        (shape, other)
    });
    pairs.prop_filter("the shapes must differ", |(shape, other)| shape != other)
}

fn numbers() -> impl Strategy<Value = Vec<f64>> {
    vec(-1e6..1e6, NUMBERS)
}

impl Shape {
    fn filled(&self, numbers: &[f64]) -> Parameter {
        let mut numbers = numbers.iter().copied();
        let mut take = |count| numbers.by_ref().take(count).collect::<Vec<_>>();
        (
            Tensor::new(self.matrix, take(self.matrix[0] * self.matrix[1])).unwrap(),
            self.ragged.iter().map(|&length| take(length)).collect(),
            self.optional.map(&mut take),
            match self.right {
                Some(length) => Either::Right(take(length)),
                None => Either::Left(take(1)[0]),
            },
            take(2).try_into().unwrap(),
        )
    }

    fn slot(&self) -> Slot<Parameter> {
        Slot::like(&self.filled(&[1.0; NUMBERS]))
    }
}

fn buffers((matrix, ragged, optional, ..): &Parameter) -> Vec<*const f64> {
    let rows = ragged.iter().chain(optional);
    let matrix = matrix.as_slice().as_ptr();
    rows.map(Vec::as_ptr).chain([matrix]).collect()
}

proptest! {
    #[test]
    fn unset_reads_as_none_or_as_zeros(shape in shapes()) {
        let mut slot = shape.slot();
        prop_assert_eq!(&*slot.get_or_zeros(), &shape.filled(&[0.0; NUMBERS]));
        prop_assert_eq!(slot.get(), None);
        prop_assert_eq!(slot.take(), None);
    }

    #[test]
    fn a_held_gradient_reads_back_as_it_is(shape in shapes(), numbers in numbers()) {
        let (mut slot, gradient) = (shape.slot(), shape.filled(&numbers));
        slot.add(gradient.clone())?;
        prop_assert_eq!(slot.get(), Some(&gradient));
        prop_assert_eq!(&*slot.get_or_zeros(), &gradient);
        prop_assert_eq!(slot.take(), Some(gradient));
        prop_assert_eq!(slot.get(), None);
    }

    #[test]
    fn the_first_contribution_moves_in(shape in shapes(), numbers in numbers()) {
        let (mut slot, gradient) = (shape.slot(), shape.filled(&numbers));
        let before = buffers(&gradient);
        slot.add(gradient)?;
        prop_assert_eq!(slot.get().map(buffers), Some(before));
    }

    #[test]
    fn later_ones_add_element_by_element(shape in shapes(), all in vec(numbers(), 2..5)) {
        let mut slot = shape.slot();
        for numbers in &all {
            slot.add(shape.filled(numbers))?;
        }
        let sum = |k| all.iter().map(|numbers| numbers[k]).sum();
        let sums: [f64; NUMBERS] = std::array::from_fn(sum);
        prop_assert_eq!(slot.get(), Some(&shape.filled(&sums)));
    }

    #[test]
    fn the_right_shape_always_succeeds(
        shape in shapes(),
        steps in vec((vec(proptest::num::f64::ANY, NUMBERS), any::<bool>()), 1..6),
    ) {
        let mut slot = shape.slot();
        for (numbers, resets) in steps {
            if resets {
                slot.reset();
            }
            prop_assert!(slot.add(shape.filled(&numbers)).is_ok());
        }
    }

    #[test]
    fn another_shape_is_refused(
        (shape, other) in near_misses(),
        held in proptest::option::of(numbers()),
        numbers in numbers(),
    ) {
        let mut slot = shape.slot();
        if let Some(held) = held {
            slot.add(shape.filled(&held))?;
        }
        let refused = slot.add(other.filled(&numbers)).unwrap_err();
        prop_assert_eq!(refused.error.kind(), ErrorKind::Argument);
    }

    #[test]
    fn a_refusal_changes_neither_side(
        (shape, other) in near_misses(),
        held in proptest::option::of(numbers()),
        numbers in numbers(),
    ) {
        let (mut slot, held) = (shape.slot(), held.map(|held| shape.filled(&held)));
        if let Some(held) = &held {
            slot.add(held.clone())?;
        }
        let contribution = other.filled(&numbers);
        let before = buffers(&contribution);
        let returned = slot.add(contribution).unwrap_err().contribution;
        prop_assert_eq!(buffers(&returned), before);
        prop_assert_eq!(returned, other.filled(&numbers));
        prop_assert_eq!(slot.get(), held.as_ref());
    }

    #[test]
    fn after_a_reset_the_next_moves_in(shape in shapes(), old in numbers(), new in numbers()) {
        let (mut slot, gradient) = (shape.slot(), shape.filled(&new));
        slot.add(shape.filled(&old))?;
        slot.reset();
        prop_assert_eq!(slot.get(), None);
        prop_assert_eq!(&*slot.get_or_zeros(), &shape.filled(&[0.0; NUMBERS]));
        let before = buffers(&gradient);
        slot.add(gradient)?;
        prop_assert_eq!(slot.get().map(buffers), Some(before));
        prop_assert_eq!(slot.get(), Some(&shape.filled(&new)));
    }
}

#[test]
fn a_refusal_names_both_shapes() {
    let matrix = |shape| Tensor::new(shape, vec![0.0; 6]).unwrap();
    let refused = Slot::like(&matrix([2, 3])).add(matrix([3, 2])).unwrap_err();
    let expected = "the gradient has shape [3, 2] where its slot has shape [2, 3]";
    assert_eq!(refused.to_string(), expected);
}

#[test]
fn a_call_changes_its_slots_only_if_it_succeeds() {
    let function = trace(|a: Vector, b: Vector, i: Scalar<i64>| a.dot(a) + 3.0 * b.at(i)).unwrap();
    let function = function.wrt(|(a, b, _)| (a, b)).grad();
    for backend in [Backend::Interpreter, Backend::Native] {
        let gradient = function.compile_with(&Options::new().backend(backend));
        let (gradient, mut workspace) = (gradient.unwrap(), Workspace::new());
        let (a, b) = (vec![1.0, 2.0], vec![0.0; 3]);
        let mut slots = [Slot::like(&a), Slot::like(&b)];
        let mut call = |[for_a, for_b]: &mut [Slot<Vec<f64>>; 2], b: &[f64], i: i64| {
            let sums = (&mut *for_a, &mut *for_b);
            let outcome = gradient.accumulate(&mut workspace, (&a, b, i), sums);
            let held = for_a.get().cloned().into_iter().chain(for_b.get().cloned());
            (outcome.err().map(|e| e.kind()), held.flatten().collect())
        };
        // Twice, so that the second round runs in the memory that the first left.
        for _ in 0..2 {
            let mut held = Vec::new();
            for (i, sums) in [[2., 4., 3., 0., 0.], [4., 8., 3., 3., 0.]]
                .into_iter()
                .enumerate()
            {
                let (too_far, too_short) = (call(&mut slots, &b, 3), call(&mut slots, &b[1..], 0));
                assert_eq!(too_far, (Some(ErrorKind::Run), held.clone()));
                assert_eq!(too_short, (Some(ErrorKind::Argument), held));
                held = sums.to_vec();
                assert_eq!(call(&mut slots, &b, i as i64), (None, held.clone()));
            }
            slots.iter_mut().for_each(Slot::reset);
        }
    }
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarrays_add_by_index_whatever_their_layout() {
    let rows = ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let columns = ndarray::array![[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]];
    let mut slot = Slot::like(&rows);
    assert_eq!(*slot.get_or_zeros(), &rows * 0.0);
    slot.add(rows.clone()).unwrap();
    let columns = slot.add(columns).unwrap_err().contribution;
    slot.add(columns.reversed_axes()).unwrap();
    assert_eq!(slot.take(), Some(rows * 2.0));
}

#[test]
fn a_record_has_a_slot() {
    record! {
        #[derive(Clone, Debug, PartialEq)]
        struct Line => TracedLine {
            weights: Vec<f64>,
            bias: f64,
        }
    }
    let line = |weights: &[f64], bias| Line {
        weights: weights.into(),
        bias,
    };
    let predict = trace(|line: TracedLine, x: Vector| line.weights.dot(x) + line.bias).unwrap();
    let gradient = predict.wrt(|(line, _)| line).grad().compile().unwrap();
    let at = line(&[1.0, 1.0], 1.0);
    let (mut slot, mut workspace) = (Slot::like(&at), Workspace::new());
    assert_eq!(*slot.get_or_zeros(), line(&[0.0, 0.0], 0.0));
    for x in [[1.0, 2.0], [3.0, 4.0]] {
        gradient
            .accumulate(&mut workspace, (&at, x), &mut slot)
            .unwrap();
    }
    assert!(slot.add(line(&[1.0], 1.0)).is_err());
    assert_eq!(slot.take(), Some(line(&[4.0, 6.0], 2.0)));
}
