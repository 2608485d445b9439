//! `#[differentiable]` functions, each held to itself as plain Rust.

mod control;
mod failures;
mod generated;
mod harness;
mod iterators;
mod numbers;
mod places;
mod records;
mod rustc;
