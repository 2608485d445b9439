//! Reads CSV files: a column for each vector parameter, or a whole table for one matrix.

mod cells;
mod rows;

use cotangent::model::{Parameter, Type, Value};

use self::cells::{Cell, is_missing, is_value};
use self::rows::{Row, SEPARATORS, Table};
use crate::Result;
use crate::arguments::Decimal;
use crate::output::listed;

/// How many rows are searched for the header.
const PREAMBLE: usize = 200;

/// The element and the rank of an array whose elements each fit in a cell.
fn array_of_cells(ty: &Type) -> Option<(&Type, usize)> {
    let Type::Array(element, rank) = ty else {
        return None;
    };
    let scalar = match &**element {
        Type::Option(payload) => payload,
        other => other,
    };
    let fits = matches!(
        scalar,
        Type::F64 | Type::F32 | Type::I64 | Type::I32 | Type::Bool
    );
    fits.then_some((element, *rank))
}

fn title(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || "#\"\u{feff}".contains(c))
}

/// A name without its letter case and its choice of what goes between words.
fn folded(name: &str) -> String {
    title(name).to_lowercase().replace([' ', '-', '.'], "_")
}

/// The columns that could be a parameter's: those of exactly its name, or else those spelled
/// nearly so that are not exactly another's.
fn candidates(header: &Row, name: &str, names: &[&str]) -> Vec<usize> {
    let columns = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        let cells = header.cells().enumerate();
        cells.filter(|(_, c)| test(title(c))).map(|c| c.0).collect()
    };
    let (exact, wanted) = (columns(&|cell| cell == name), folded(name));
    match exact.is_empty() {
        true => columns(&|cell| !names.contains(&cell) && folded(cell) == wanted),
        false => exact,
    }
}

/// The separator and the position of the first row that names the most parameters.
fn find_header(text: &str, names: &[&str]) -> Result<(u8, usize)> {
    let (mut best, mut found) = ((0, false, 0), None);
    let wanted: Vec<String> = names.iter().map(|name| folded(name)).collect();
    for separator in SEPARATORS {
        for (position, row) in rows::read(text, separator).take(PREAMBLE).enumerate() {
            let row = row?;
            let titles: Vec<String> = row.cells().map(folded).collect();
            let named = wanted.iter().filter(|name| titles.contains(name)).count();
            let score = (named, !row.cells().any(is_value), row.width());
            if named > 0 && score > best {
                (best, found) = (score, Some((separator, position)));
            }
        }
    }
    found.ok_or_else(|| {
        let cure = "or give the whole table to one parameter with `--data NAME=FILE.csv`";
        match (text.lines().find(|line| !line.trim().is_empty()), names) {
            (None, _) => "the file is empty".into(),
            (_, []) => format!("no parameter is a vector that a column could fill: add one, {cure}"),
            (Some(line), _) => format!(
                "no column is named after a vector parameter ({}); the file starts with {:?}: rename the columns, {cure}",
                listed(names),
                line.chars().take(80).collect::<String>()
            ),
        }
        .into()
    })
}

/// The value of each vector parameter that has a column.
pub fn columns<'p>(
    text: &str,
    parameters: &'p [Parameter],
    decimal: Option<Decimal>,
) -> Result<Vec<(&'p str, Result<Value>)>> {
    let vector = |parameter: &'p Parameter| match array_of_cells(&parameter.ty) {
        Some((element, 1)) => Some((parameter.name.as_str(), element)),
        _ => None,
    };
    let vectors: Vec<_> = parameters.iter().filter_map(vector).collect();
    let names: Vec<&str> = vectors.iter().map(|(name, _)| *name).collect();
    let text = rows::with_plain_line_ends(text);
    let (separator, position) = find_header(&text, &names)?;
    let mut rows = rows::read(&text, separator).skip(position);
    let header = rows.next().expect("the header was found")?;

    let mut used: Vec<(&str, &Type, usize)> = Vec::new();
    for (name, element) in vectors {
        match candidates(&header, name, &names)[..] {
            [] if !name.is_ascii() && header.cells().any(|cell| cell.contains('\u{fffd}')) => {
                return Err("the header is not valid UTF-8; save the file as UTF-8".into());
            }
            [] => {}
            [column] => match used.iter().find(|(.., taken)| *taken == column) {
                None => used.push((name, element, column)),
                Some((other, ..)) => {
                    let title = header.cell(column);
                    return Err(format!("the column {title:?} is ambiguous: it could be `{other}` or `{name}`; spell it as one of them").into());
                }
            },
            [first, second, ..] => {
                let (first, second) = (first + 1, second + 1);
                return Err(format!("`{name}` is ambiguous: columns {first} and {second} both have that name; rename one").into());
            }
        }
    }
    let table = Table::new(separator, Some(header), rows.collect::<Result<_>>()?)?;
    let columns: Vec<usize> = used.iter().map(|(.., column)| *column).collect();
    let notation = cells::notation(&table, &columns, decimal)?;
    let read = |(name, element, column)| {
        let cells = table.rows.iter().map(|row| Cell { row, column });
        let value = notation.array(&table, element, &[table.rows.len()], cells);
        (name, value)
    };
    Ok(used.into_iter().map(read).collect())
}

/// The header among the rows above the first that has a number. Fails where it may be something else.
fn header_among(mut above: Vec<Row>, width: usize) -> Result<Option<Row>> {
    above.retain(|row| !row.is_blank());
    let Some(last) = above.pop() else {
        return Ok(None);
    };
    let (number, titles) = (last.number, last.width());
    if titles > 1 && titles + 1 == width {
        return Err(format!("row {number} is ambiguous: it is one cell shorter than the rows below, so their first cells may be names; start it with an empty cell, or remove it").into());
    }
    if titles < width {
        return Ok(None);
    }
    let has_letters = last.cells().any(|cell| cell.contains(char::is_alphabetic));
    if !has_letters && above.iter().any(|row| row.width() >= width) {
        let cell = last.cell(titles - 1);
        return Err(format!("row {number} is ambiguous: it may be data, but {cell:?} is not a number; correct the row, or remove it").into());
    }
    Ok(Some(last))
}

/// All of a table, for a matrix; or its one row or column, for a vector.
pub fn whole(text: &str, ty: &Type, decimal: Option<Decimal>) -> Result<Value> {
    let Some((element, rank @ (1 | 2))) = array_of_cells(ty) else {
        return Err(format!("a CSV table cannot hold `{ty}`: use JSON").into());
    };
    let text = rows::with_plain_line_ends(text);
    // There may be no header, so the last row shows the separator.
    let last = text.lines().rfind(|line| !line.trim().is_empty());
    let last = last.ok_or("the file is empty")?;
    let separator = SEPARATORS.into_iter().find(|&s| last.contains(s as char));
    let separator = separator.unwrap_or(SEPARATORS[0]);
    let mut rows = rows::read(&text, separator).collect::<Result<Vec<_>>>()?;
    let is_data = |row: &Row| row.cells().any(is_value) || row.cells().all(is_missing);
    let first = rows.iter().position(|row| !row.is_blank() && is_data(row));
    let body = rows.split_off(first.ok_or("the table has no row of numbers")?);
    let header = header_among(rows, body[0].width())?;
    let table = Table::new(separator, header, body)?;
    table.require_no_numbered_header()?;

    // R and pandas write the rows' names in a first column with no title.
    let has_row_names = (table.header.as_ref()).is_some_and(|header| header.cell(0).is_empty());
    let columns: Vec<usize> = (has_row_names.into()..table.width).collect();
    let shape = match (rank, table.rows.len(), columns.len()) {
        (2, height, width) => vec![height, width],
        (_, 1, length) | (_, length, 1) => vec![length],
        (_, height, width) => {
            return Err(format!("a vector needs one row or one column, but the table is {height} by {width}: leave out `NAME=` to take columns by name").into());
        }
    };
    let cells = table.rows.iter();
    let cells = cells.flat_map(|row| columns.iter().map(move |&column| Cell { row, column }));
    cells::notation(&table, &columns, decimal)?.array(&table, element, &shape, cells)
}
