//! Tridiagonal systems, by elimination with partial pivoting.

use crate::kernel::{Host, Outcome};

/// Replaces a right-hand side with the solution. The outer diagonals are one shorter than `main`.
pub fn solve_tridiagonal(
    host: &mut Host,
    [below, main, above]: [&[f64]; 3],
    x: &mut [f64],
) -> Outcome {
    let Some(last) = main.len().checked_sub(1) else {
        return Ok(());
    };
    host.with_floats(3 * main.len(), |_, u| {
        // Each row of U from its diagonal on. A swap gives it a third element.
        let u = u.as_chunks_mut::<3>().0;
        let beyond = |i: usize| above.get(i).copied().unwrap_or(0.0);
        let mut row = [main[0], beyond(0), 0.0];
        for i in 0..last {
            let mut next = [below[i], main[i + 1], beyond(i + 1)];
            if next[0].abs() > row[0].abs() {
                std::mem::swap(&mut row, &mut next);
                x.swap(i, i + 1);
            }
            let factor = next[0] / row[0];
            x[i + 1] -= factor * x[i];
            u[i] = row;
            row = [next[1] - factor * row[1], next[2] - factor * row[2], 0.0];
        }
        u[last] = row;
        let mut known = [0.0; 2];
        for (x, [pivot, first, second]) in x.iter_mut().zip(u).rev() {
            *x = (*x - *second * known[1] - *first * known[0]) / *pivot;
            known = [*x, known[0]];
        }
        Ok(())
    })
}
