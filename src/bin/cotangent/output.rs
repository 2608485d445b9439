//! Writes results to standard output.

use std::borrow::Borrow;
use std::cell::RefCell;
use std::io::{self, BufWriter, Write};

use cotangent::model::Value;
use serde::ser::{Error, Serialize, SerializeMap, Serializer};

use crate::arguments::Quantity;

pub fn print_json(value: &impl Serialize) -> crate::Result<()> {
    print(|out| {
        serde_json::to_writer(&mut *out, value)?;
        writeln!(out)
    })
}

pub fn print_text(text: &str) -> crate::Result<()> {
    print(|out| writeln!(out, "{}", text.trim_end()))
}

fn print(
    write: impl FnOnce(&mut BufWriter<io::StdoutLock>) -> io::Result<()>,
) -> crate::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        // A reader that has stopped, as `head` does, has what it wanted.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {cause}").into())
        }
        _ => Ok(()),
    }
}

/// Names for a message: the first few, each in backquotes.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 8;
    let quoted = |name: &dyn AsRef<str>| format!("`{}`", name.as_ref());
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| quoted(name)).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The value and the derivatives, in the result of a function's derivative.
pub fn split(result: &Value) -> (&Value, &[Value]) {
    match result {
        Value::Tuple(pair) if let [value, Value::Tuple(derivatives)] = &pair[..] => {
            (value, derivatives)
        }
        _ => unreachable!("a derivative gives `(value, (derivative, ...))`"),
    }
}

/// What `eval`, `grad`, `jacobian` and `hessian` print.
pub struct Answer<'a> {
    pub quantity: Quantity,
    pub wrt: &'a [String],
    pub result: &'a Value,
}

impl Serialize for Answer<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        if self.quantity == Quantity::Eval {
            object.serialize_entry("value", &Json(self.result, Role::Value))?;
            return object.end();
        }
        let (value, derivatives) = split(self.result);
        object.serialize_entry("value", &Json(value, Role::Value))?;
        object.serialize_entry(self.quantity.name(), &ByName(self.wrt, derivatives))?;
        object.end()
    }
}

/// Derivatives or statistics, each under its parameter's name.
pub struct ByName<'a>(pub &'a [String], pub &'a [Value]);

impl Serialize for ByName<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let derivatives = self.1.iter().map(|value| Json(value, Role::Derivative));
        serializer.collect_map(self.0.iter().zip(derivatives))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Value,
    /// Its integers and `bool`s are `null`.
    Derivative,
}

/// A value that is no derivative.
pub struct Plain<V>(pub V);

impl<V: Borrow<Value>> Serialize for Plain<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Json(self.0.borrow(), Role::Value).serialize(serializer)
    }
}

struct Json<'a>(&'a Value, Role);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = |value| Json(value, self.1);
        match self.0 {
            Value::F64(x) if x.is_nan() => serializer.serialize_str("NaN"),
            Value::F64(f64::INFINITY) => serializer.serialize_str("Infinity"),
            Value::F64(f64::NEG_INFINITY) => serializer.serialize_str("-Infinity"),
            Value::F64(x) => serializer.serialize_f64(*x),
            Value::F32(x) if x.is_finite() => serializer.serialize_f32(*x),
            Value::F32(x) => Json(&Value::F64(f64::from(*x)), self.1).serialize(serializer),
            Value::I64(_) | Value::I32(_) | Value::Bool(_) if self.1 == Role::Derivative => {
                serializer.serialize_none()
            }
            Value::I64(x) => serializer.serialize_i64(*x),
            Value::I32(x) => serializer.serialize_i32(*x),
            Value::Bool(x) => serializer.serialize_bool(*x),
            Value::Tuple(parts) => serializer.collect_seq(parts.iter().map(json)),
            Value::Option(payload) => payload.as_deref().map(json).serialize(serializer),
            Value::Left(payload) => serializer.collect_map([("Left", json(payload))]),
            Value::Right(payload) => serializer.collect_map([("Right", json(payload))]),
            Value::Array(array) => {
                let elements = &RefCell::new(array.values());
                Rows {
                    shape: array.shape(),
                    elements,
                    role: self.1,
                }
                .serialize(serializer)
            }
            other => Err(S::Error::custom(format!("{other:?} has no JSON form"))),
        }
    }
}

/// Nested lists of this shape, from the next elements.
struct Rows<'a> {
    shape: &'a [usize],
    elements: &'a RefCell<dyn Iterator<Item = Value> + 'a>,
    role: Role,
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.shape.split_first() {
            Some((&length, shape)) => {
                serializer.collect_seq((0..length).map(|_| Rows { shape, ..*self }))
            }
            None => {
                let element = self.elements.borrow_mut().next();
                Json(&element.expect("an array fills its shape"), self.role).serialize(serializer)
            }
        }
    }
}
