//! The macros of cotangent. Use them through that crate.
