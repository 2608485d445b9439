//! `#[differentiable]` functions, each held to itself as plain Rust.

mod coercions;
mod control;
mod failures;
mod generated;
mod harness;
mod iterators;
mod numbers;
mod places;
mod programs;
mod records;
mod rustc;
