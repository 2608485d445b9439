//! Living in another program: its threads, its memory and its processor.

mod destructors;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod executable;
mod processor;
mod threads;
mod vectors;

use super::api::harness::numbers;

/// A matrix as `SIZE` rows, large enough for a product to pack its factors.
type Square = Vec<[f64; SIZE]>;
const SIZE: usize = 150;

fn square(seed: usize) -> Square {
    numbers(SIZE * SIZE, seed).as_chunks().0.to_vec()
}
