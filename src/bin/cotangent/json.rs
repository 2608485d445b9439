//! Reads a value of a known type from JSON.

use cotangent::model::{Array, Element, Function, Parameter, Type, Value};
use jiter::{JsonValue, LinePosition, PartialMode};

use crate::Result;

/// How R writes a missing number.
const MISSING: &str = "NA";

/// Data that does not fit: the way to it from the parameter, and what is wrong there.
struct Misfit {
    path: String,
    problem: String,
}

type Read<T> = std::result::Result<T, Misfit>;

fn misfit(expected: &str, found: &JsonValue) -> Misfit {
    Misfit {
        path: String::new(),
        problem: format!("expected {expected}, found {}", describe(found)),
    }
}

fn inside<T>(step: impl std::fmt::Display, read: Read<T>) -> Read<T> {
    read.map_err(|Misfit { path, problem }| Misfit {
        path: format!("[{step}]{path}"),
        problem,
    })
}

pub fn describe(json: &JsonValue) -> String {
    match json {
        JsonValue::Null => "null".into(),
        JsonValue::Bool(value) => value.to_string(),
        JsonValue::Int(value) => value.to_string(),
        JsonValue::BigInt(value) => value.to_string(),
        JsonValue::Float(value) if value.is_infinite() => "a number too large for `f64`".into(),
        JsonValue::Float(value) => format!("{value:?}"),
        JsonValue::Str(text) if text == MISSING => {
            format!("{MISSING:?}, a missing value, which only an `Option` can hold")
        }
        JsonValue::Str(text) => {
            format!("the string {:?}", text.chars().take(40).collect::<String>())
        }
        JsonValue::Array(items) => format!("a list of length {}", items.len()),
        JsonValue::Object(entries) => {
            let keys: Vec<_> = entries.iter().take(4).map(|(key, _)| key).collect();
            format!("an object with the keys {keys:?}")
        }
    }
}

/// The infinity or NaN that a word spells, in any letter case: `Inf`, `-Infinity`, `nan`.
pub fn non_finite(word: &str) -> Option<f64> {
    let has_digits = word.contains(|c: char| c.is_ascii_digit());
    word.parse().ok().filter(|_| !has_digits)
}

/// Quotes each bare infinity or NaN, as Python and Stan write them, and gives the offsets of the new
/// quotes. The parser then gives an infinite float only for a number that overflows.
fn quote_non_finite(text: &str) -> (String, Vec<usize>) {
    let (mut quoted, mut quotes) = (String::with_capacity(text.len()), Vec::new());
    let (mut in_string, mut escaped) = (false, false);
    let ends_word = |c: char| c.is_whitespace() || "\"\\,:[]{}".contains(c);
    for piece in text.split_inclusive(ends_word) {
        let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
        if !in_string && non_finite(word).is_some() {
            quotes.extend([quoted.len(), quoted.len() + 1 + word.len()]);
            quoted.extend(["\"", word, "\"", end]);
        } else {
            quoted.push_str(piece);
        }
        let is_plain = escaped && word.is_empty();
        in_string ^= end == "\"" && !is_plain;
        escaped = end == "\\" && !is_plain;
    }
    (quoted, quotes)
}

pub fn parse<'t>(origin: &str, text: &'t str) -> Result<JsonValue<'t>> {
    if let Ok(document) = JsonValue::parse(text.as_bytes(), false) {
        return Ok(document);
    }
    let (quoted, quotes) = quote_non_finite(text);
    JsonValue::parse_owned(quoted.as_bytes(), false, PartialMode::Off).map_err(|error| {
        let offset = error.index - quotes.partition_point(|&quote| quote < error.index);
        let place = LinePosition::find(text.as_bytes(), offset);
        let (cause, line, column) = (error.error_type, place.line, place.column.max(1));
        format!("invalid JSON: {cause}\n --> {origin}:{line}:{column}").into()
    })
}

/// `None` and `Some(None)` would both be `null`.
fn is_ambiguous(ty: &Type) -> bool {
    match ty {
        Type::Option(payload) => matches!(**payload, Type::Option(_)) || is_ambiguous(payload),
        Type::Tuple(parts) => parts.iter().any(is_ambiguous),
        Type::Either(left, right) => is_ambiguous(left) || is_ambiguous(right),
        Type::Array(element, _) => is_ambiguous(element),
        _ => false,
    }
}

/// Fails unless JSON can hold the function's parameters and result.
pub fn require_form(function: &Function) -> Result<()> {
    let problem = "an `Option` of an `Option` has no JSON form: use `Either`";
    if let Some(Parameter {
        name, ty, location, ..
    }) = function.parameters().iter().find(|p| is_ambiguous(&p.ty))
    {
        return Err(format!(
            "the parameter `{name}` has the type `{ty}`, but {problem}\n --> {location}"
        )
        .into());
    }
    let (name, ty) = (function.name(), function.result());
    match is_ambiguous(&ty) {
        true => Err(format!("the result of `{name}` has the type `{ty}`, but {problem}").into()),
        false => Ok(()),
    }
}

pub fn read(name: &str, ty: &Type, json: &JsonValue) -> Result<Value> {
    value(ty, json).map_err(|Misfit { path, problem }| match path.is_empty() {
        true => problem.into(),
        false => format!("at `{name}{path}`, {problem}").into(),
    })
}

fn value(ty: &Type, json: &JsonValue) -> Read<Value> {
    let boxed = |ty, json| value(ty, json).map(Box::new);
    Ok(match (ty, json) {
        (Type::F64, _) => double(json)?.into(),
        (Type::F32, _) => single(json)?.into(),
        (Type::I64, _) => integer::<i64>(json)?.into(),
        (Type::I32, _) => integer::<i32>(json)?.into(),
        (Type::Bool, _) => boolean(json)?.into(),
        (Type::Tuple(types), JsonValue::Array(items)) if types.len() == items.len() => {
            let parts = types.iter().zip(items.iter()).enumerate();
            Value::Tuple(
                parts
                    .map(|(k, (ty, item))| inside(k, value(ty, item)))
                    .collect::<Read<_>>()?,
            )
        }
        (Type::Tuple(types), _) => {
            return Err(misfit(
                &format!("`{ty}` as a list of length {}", types.len()),
                json,
            ));
        }
        (Type::Option(_), JsonValue::Null) => Value::Option(None),
        (Type::Option(_), JsonValue::Str(text)) if text == MISSING => Value::Option(None),
        (Type::Option(payload), _) => Value::Option(Some(boxed(payload, json)?)),
        (Type::Either(left, right), _) => match json {
            JsonValue::Object(entry) if entry.len() == 1 && entry[0].0 == "Left" => {
                Value::Left(inside("\"Left\"", boxed(left, &entry[0].1))?)
            }
            JsonValue::Object(entry) if entry.len() == 1 && entry[0].0 == "Right" => {
                Value::Right(inside("\"Right\"", boxed(right, &entry[0].1))?)
            }
            _ => return Err(misfit(r#"{"Left": ...} or {"Right": ...}"#, json)),
        },
        (Type::Array(element, rank), _) => match **element {
            Type::F64 => array(*rank, json, &double)?,
            Type::F32 => array(*rank, json, &single)?,
            Type::I64 => array(*rank, json, &integer::<i64>)?,
            Type::I32 => array(*rank, json, &integer::<i32>)?,
            Type::Bool => array(*rank, json, &boolean)?,
            _ => array(*rank, json, &|item| value(element, item))?,
        },
        _ => return Err(misfit(&format!("`{ty}`"), json)),
    })
}

fn float(json: &JsonValue) -> Option<f64> {
    match json {
        JsonValue::Float(value) => Some(*value),
        JsonValue::Int(value) => Some(*value as f64),
        JsonValue::BigInt(value) => value.to_string().parse().ok(),
        JsonValue::Str(text) => non_finite(text),
        _ => None,
    }
}

fn double(json: &JsonValue) -> Read<f64> {
    float(json).ok_or_else(|| misfit("a number (`f64`)", json))
}

fn single(json: &JsonValue) -> Read<f32> {
    match float(json) {
        Some(wide) if (wide as f32).is_finite() || matches!(json, JsonValue::Str(_)) => {
            Ok(wide as f32)
        }
        Some(_) => Err(misfit("a number in the range of `f32`", json)),
        None => Err(misfit("a number (`f32`)", json)),
    }
}

fn integer<T: TryFrom<i128>>(json: &JsonValue) -> Read<T> {
    let whole = match *json {
        JsonValue::Int(value) => Some(value.into()),
        // From 2⁵³ on, the digits that were written may have been rounded.
        JsonValue::Float(value) if value.fract() == 0.0 && value.abs() < 2.0_f64.powi(53) => {
            Some(value as i128)
        }
        JsonValue::Float(value) if value.fract() == 0.0 => {
            return Err(misfit(
                "so large an integer with no point or exponent",
                json,
            ));
        }
        _ => None,
    };
    let expected = || {
        format!(
            "an integer in the range of `{}`",
            std::any::type_name::<T>()
        )
    };
    whole
        .and_then(|whole| T::try_from(whole).ok())
        .ok_or_else(|| misfit(&expected(), json))
}

fn boolean(json: &JsonValue) -> Read<bool> {
    match json {
        JsonValue::Bool(value) => Ok(*value),
        _ => Err(misfit("true or false (`bool`)", json)),
    }
}

fn array<T: Element>(
    rank: usize,
    json: &JsonValue,
    element: &dyn Fn(&JsonValue) -> Read<T>,
) -> Read<Value> {
    let (mut shape, mut first) = (Vec::new(), Some(json));
    while shape.len() < rank
        && let Some(JsonValue::Array(items)) = first
    {
        shape.push(items.len());
        first = items.first();
    }
    shape.resize(rank, 0);
    let mut elements = Vec::new();
    gather(&shape, json, &mut |item| {
        element(item).map(|item| elements.push(item))
    })?;
    Ok(Array::new(&shape, elements)
        .expect("each list had its axis's length")
        .into())
}

fn gather(
    shape: &[usize],
    json: &JsonValue,
    element: &mut dyn FnMut(&JsonValue) -> Read<()>,
) -> Read<()> {
    match (shape.split_first(), json) {
        (None, _) => element(json),
        (Some((&length, rest)), JsonValue::Array(items)) if items.len() == length => {
            let mut items = items.iter().enumerate();
            items.try_for_each(|(k, item)| inside(k, gather(rest, item, element)))
        }
        (Some((length, _)), JsonValue::Array(_)) => Err(misfit(
            &format!("length {length} as in the first row, since the array is rectangular"),
            json,
        )),
        (Some(_), _) => Err(misfit(
            &format!("a list (an array of rank {})", shape.len()),
            json,
        )),
    }
}
