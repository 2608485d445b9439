//! Fuzzes the parser and the type checker. The property lives in the test suite, which compiles it.

#![no_main]

#[path = "../../tests/suite/trust/any_text.rs"]
mod any_text;

libfuzzer_sys::fuzz_target!(|text: &str| {
    any_text::is_model(text);
});
