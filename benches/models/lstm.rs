//! A stack of LSTM layers with diagonal weights, which predicts a sequence's next row.

use cotangent::prelude::*;

/// A layer's hidden value and cell, for each unit.
type Layer = Array<(Scalar, Scalar), 1>;

/// The mean loss over the sequence.
///
/// `main` has a row of weights and one of biases for each layer, and `state` a row of hidden
/// values and one of cells. `extra` holds the input weights, output weights and output biases.
pub fn objective(main: Matrix, extra: Matrix, state: Matrix, sequence: Matrix) -> Scalar {
    let (depth, [length, width]) = (main.len() / 2, sequence.shape());
    let start = build(depth, |l| state.row(2 * l).zip(state.row(2 * l + 1)));
    let (_, total) = iterate(length - 1, (start, 0.0), |(before, total), t| {
        let input = (sequence.row(t) * extra.row(0)).map(|x| (x, 0.0));
        let layers = range(depth).scan(input, |below, l| {
            advance(main.row(2 * l), main.row(2 * l + 1), before.at(l), below)
        });
        let hidden = layers.at(depth - 1).map(|(hidden, _)| hidden);
        let prediction = hidden * extra.row(1) + extra.row(2);
        let log_normaliser = (prediction.exp().sum() + 2.0).ln();
        let score = sequence.row(t + 1).dot(prediction - log_normaliser);
        (layers, total + score)
    });
    -total / ((length - 1) * width).cast::<f64>()
}

fn advance(weights: Vector, biases: Vector, before: Layer, below: Layer) -> Layer {
    let width = below.len();
    build(width, |j| {
        let ((hidden, cell), (input, _)) = (before.at(j), below.at(j));
        let gate = |k: i64, x: Scalar| x * weights.at(k * width + j) + biases.at(k * width + j);
        let (forget, admit) = (gate(0, input).sigmoid(), gate(1, hidden).sigmoid());
        let (emit, change) = (gate(2, input).sigmoid(), gate(3, hidden).tanh());
        let cell = cell * forget + admit * change;
        (emit * cell.tanh(), cell)
    })
}
