//! Any text is a model, or is refused with an error that can be shown.

#![no_main]

use cotangent::ErrorKind;
use cotangent::model::Model;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = Model::parse("fuzz.ct", text).and_then(|model| model.last_function()) {
        let shown = error.to_string();
        assert_ne!(error.kind(), ErrorKind::Internal, "{shown}");
    }
});
