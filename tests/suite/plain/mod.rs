//! Plain Rust functions under `#[differentiable]`, against themselves.
