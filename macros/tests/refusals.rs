//! The message for each thing outside the subset. `TRYBUILD=overwrite` records new ones.

#[test]
fn each_is_one_error_that_says_what_to_write() {
    trybuild::TestCases::new().compile_fail("tests/refused/subset.rs");
}
