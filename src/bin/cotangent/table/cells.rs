//! The values in a table's cells, and whether its numbers have a decimal point or comma.

use std::borrow::Cow;

use cotangent::model::{Array, Element, Type, Value};
use jiter::JsonValue;

use super::rows::{Row, Table};
use crate::arguments::Decimal;
use crate::{Result, json};

/// What goes between groups of thousands, besides whichever of `.` and `,` is not the decimal mark.
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\''];

#[derive(Clone, Copy)]
pub struct Cell<'t> {
    pub row: &'t Row,
    pub column: usize,
}

impl<'t> Cell<'t> {
    fn text(self) -> &'t str {
        self.row.cell(self.column)
    }
}

/// How a table's numbers are written.
#[derive(Clone, Copy)]
pub struct Notation {
    decimal: Decimal,
    /// Whether the other mark separates thousands. Only the user can say so.
    is_stated: bool,
}

pub fn is_missing(text: &str) -> bool {
    let words = ["", "NA", "N/A", "#N/A", "null"];
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn boolean(text: &str) -> Option<bool> {
    text.to_ascii_lowercase().parse().ok()
}

/// Whether the text is a number in some notation, or a `bool`.
pub fn is_value(text: &str) -> bool {
    let is_stated = true;
    let is_number = |decimal| Notation { decimal, is_stated }.number(text).is_some();
    is_number(Decimal::Point) || is_number(Decimal::Comma) || boolean(text).is_some()
}

/// Whether this is a whole number with these marks between its thousands, as `-12,345` is.
fn is_grouped(text: &str, marks: &[char]) -> bool {
    let mut groups = text.trim_start_matches(['-', '+', '−']).split(marks);
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let first = groups.next().unwrap_or("");
    (1..=3).contains(&first.len())
        && is_digits(first)
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// The notation of these columns. Fails where two readings would give different numbers.
pub fn notation(table: &Table, columns: &[usize], stated: Option<Decimal>) -> Result<Notation> {
    let is_stated = stated.is_some();
    if let Some(decimal) = stated {
        return Ok(Notation { decimal, is_stated });
    }
    let with = |mark: char| {
        let rows = table.rows.iter();
        rows.flat_map(|row| columns.iter().map(move |&column| Cell { row, column }))
            .filter(move |cell| cell.text().contains(mark) && is_value(cell.text()))
    };
    let shown = |cell: Cell| format!("{:?} ({})", cell.text(), table.place(cell.row, cell.column));
    let cure = "say which is the decimal mark, with `--decimal point` or `--decimal comma`";
    if table.rows.iter().all(|row| row.width() <= 1)
        && let Some(cell) = with(' ').next()
    {
        let cell = shown(cell);
        return Err(format!("{cell} is ambiguous, since spaces may separate cells or thousands: put commas between cells, or {cure}").into());
    }
    let (cell, mark, decimal) = match (with('.').next(), with(',').next()) {
        (Some(point), Some(comma)) => {
            let (point, comma) = (shown(point), shown(comma));
            return Err(format!("the numbers are ambiguous, since {point} has a point and {comma} has a comma: {cure}").into());
        }
        (None, Some(cell)) => (Some(cell), ',', Decimal::Comma),
        (cell, None) => (cell, '.', Decimal::Point),
    };
    // Semicolons go with decimal commas, and other separators with points.
    let is_usual = (table.separator == b';') == (decimal == Decimal::Comma);
    match cell {
        Some(cell) if !is_usual && with(mark).all(|cell| is_grouped(cell.text(), &[mark])) => {
            let cell = shown(cell);
            Err(
                format!("{cell} is ambiguous, since `{mark}` may separate thousands: {cure}")
                    .into(),
            )
        }
        _ => Ok(Notation { decimal, is_stated }),
    }
}

impl Notation {
    fn number(self, text: &str) -> Option<JsonValue<'static>> {
        let (mark, other) = match self.decimal {
            Decimal::Point => ('.', ','),
            Decimal::Comma => (',', '.'),
        };
        let mut text = Cow::Borrowed(text);
        if text.contains(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.')
            || self.decimal == Decimal::Comma
        {
            let marks = [&SPACES[..], &[other][..self.is_stated.into()]].concat();
            let (whole, fraction) = text.split_at(text.find(mark).unwrap_or(text.len()));
            let whole = match is_grouped(whole, &marks) {
                true => &whole.replace(&marks[..], ""),
                false => whole,
            };
            let plain = [whole, fraction].concat();
            if plain.contains(other) {
                return None;
            }
            text = plain.replace(mark, ".").replace('−', "-").into();
        }
        if let Ok(integer) = text.parse() {
            return Some(JsonValue::Int(integer));
        }
        Some(match json::non_finite(&text) {
            Some(_) => JsonValue::Str(text.into_owned().into()),
            None => JsonValue::Float(text.parse().ok()?),
        })
    }

    fn value(self, table: &Table, ty: &Type, cell: Cell) -> Result<Value> {
        let text = cell.text();
        let at = |problem| format!("at {}, {problem}", table.place(cell.row, cell.column)).into();
        let json = match (ty, self.number(text)) {
            (Type::Option(_), _) if is_missing(text) => JsonValue::Null,
            (Type::Option(payload), _) => {
                let payload = self.value(table, payload, cell)?;
                return Ok(Value::Option(Some(payload.into())));
            }
            (Type::Bool, Some(JsonValue::Int(bit @ (0 | 1)))) => JsonValue::Bool(bit == 1),
            (_, Some(number)) => number,
            _ if is_missing(text) => {
                let found = if text.is_empty() { "empty" } else { text };
                return Err(at(format!(
                    "the value is missing (the cell is {found}): fill it in, remove the row, or make the elements `Option<{ty}>`"
                )));
            }
            _ => boolean(text).map_or(JsonValue::Str(text.into()), JsonValue::Bool),
        };
        json::read("", ty, &json).map_err(|problem| at(problem.to_string()))
    }

    pub fn array<'t>(
        self,
        table: &Table,
        element: &Type,
        shape: &[usize],
        cells: impl Iterator<Item = Cell<'t>>,
    ) -> Result<Value> {
        if let (Type::Option(_), Some(number)) = (element, table.gap) {
            return Err(format!("row {number} is ambiguous: with one column, an empty row may be a missing value; write `NA` there, or remove it").into());
        }
        let values = cells.map(|cell| self.value(table, element, cell));
        macro_rules! scalars {
            ($variant:ident) => {
                packed(shape, values, |value| match value {
                    Value::$variant(scalar) => scalar,
                    _ => unreachable!("a value has the type that it was read as"),
                })
            };
        }
        match element {
            Type::F64 => scalars!(F64),
            Type::F32 => scalars!(F32),
            Type::I64 => scalars!(I64),
            Type::I32 => scalars!(I32),
            Type::Bool => scalars!(Bool),
            _ => packed(shape, values, |value| value),
        }
    }
}

fn packed<T: Element>(
    shape: &[usize],
    values: impl Iterator<Item = Result<Value>>,
    element: fn(Value) -> T,
) -> Result<Value> {
    let elements = values.map(|value| value.map(element));
    Ok(Array::new(shape, elements.collect::<Result<_>>()?)?.into())
}
