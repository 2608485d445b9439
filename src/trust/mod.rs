//! Tests of the guarantees in `docs/guarantees.md` that need the compiler's private parts.

mod random;

/// A count that an environment variable may change.
fn count(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}
