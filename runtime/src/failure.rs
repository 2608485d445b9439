//! The message of a failure, which generated code reports as a status and two integers.

use crate::kernel::failure_text;

/// What a failure's two integers mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum Cause {
    /// They are the operands of a check.
    Check,
    /// They are the elements, which saturate, and the bytes of each in a refused request.
    Memory,
    /// The first is the key of a kernel's message.
    Kernel,
    /// Nothing: a NaN guard has failed, so the call must run the fallback.
    Fallback,
}

impl Cause {
    /// The template with the integers for `{a}` and `{b}`, and then the text as it is.
    pub fn message(self, template: &str, text: &str, [a, b]: [i64; 2]) -> String {
        match self {
            Self::Memory if a == i64::MAX => {
                "memory refused: the array has more elements than can be counted".into()
            }
            Self::Memory => format!("memory refused for {a} elements of {b} bytes"),
            Self::Kernel => failure_text(a),
            Self::Fallback => "internal error: a derivative was left unchecked".into(),
            Self::Check => {
                let filled = template.replace("{a}", &a.to_string());
                filled.replace("{b}", &b.to_string()) + text
            }
        }
    }
}
