//! Any text is a model, or is refused with an error that can be shown. The fuzzer shares this file.

use cotangent::ErrorKind;
use cotangent::model::Model;

/// Panics unless the text is read, checked and built, or else refused. Gives which.
pub fn is_model(text: &str) -> bool {
    let outcome = Model::parse("any.ct", text).and_then(|model| model.last_function());
    if let Err(error) = &outcome {
        let shown = error.to_string();
        let is_refusal = matches!(error.kind(), ErrorKind::Program | ErrorKind::Limit);
        assert!(is_refusal && shown.contains("any.ct"), "{shown}");
    }
    outcome.is_ok()
}

#[test]
fn a_file_may_end_anywhere() {
    let text = "/* é */ fn f(x: [f64; n, 2]) -> Option<f32> {\r\n\
        \tif n > 1 { Some(x[0, 1] as f32 * 1e-3) } else { error(\"\\\"\u{1f600}\") } }";
    assert!(text.char_indices().all(|(end, _)| !is_model(&text[..end])));
    assert!(is_model(text));
}
