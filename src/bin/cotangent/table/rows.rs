//! The rows of a CSV file, and the checks that they line up as one table.

use csv::{ReaderBuilder, StringRecord};

use crate::Result;

/// Those least likely to be part of a cell come first.
pub const SEPARATORS: [u8; 4] = *b"\t;|,";

/// Labels of a last row that was probably computed from the others.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "mean", "average"];

pub struct Row {
    /// Its line in the file, from 1.
    pub number: u64,
    /// Whether an empty line comes right before it.
    follows_gap: bool,
    record: StringRecord,
}

impl Row {
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(str::trim)
    }

    /// Empty past the row's end.
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(column).unwrap_or("").trim()
    }

    /// The number of cells, up to the last that is not empty.
    pub fn width(&self) -> usize {
        let last = (0..self.record.len()).rfind(|&column| !self.cell(column).is_empty());
        last.map_or(0, |last| last + 1)
    }

    pub fn is_blank(&self) -> bool {
        self.width() == 0
    }
}

/// The `csv` crate counts lines by `\n` alone.
pub fn with_plain_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub fn read(text: &str, separator: u8) -> impl Iterator<Item = Result<Row>> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    reader.into_records().map(|record| {
        let record = record?;
        // A record's position is that of the empty lines before it.
        let position = record.position().expect("a reader gives positions");
        let rest = text.as_bytes()[position.byte() as usize..].iter();
        let gap = rest.take_while(|&&byte| byte == b'\n').count() as u64;
        Ok(Row {
            number: position.line() + gap,
            follows_gap: gap > 0,
            record,
        })
    })
}

pub struct Table {
    pub separator: u8,
    pub header: Option<Row>,
    /// Those that are not blank. There is at least one.
    pub rows: Vec<Row>,
    pub width: usize,
    /// In a table of one column, the first empty line between rows. It may be a missing value.
    pub gap: Option<u64>,
}

impl Table {
    pub fn new(separator: u8, header: Option<Row>, mut rows: Vec<Row>) -> Result<Self> {
        let Some(last) = rows.iter().rposition(|row| !row.is_blank()) else {
            return Err("the table has no rows below its header".into());
        };
        let model = header.as_ref().unwrap_or(&rows[0]);
        let (model_number, mut cells) = (model.number, model.record.len());
        let widest = rows.iter().map(Row::width).max().unwrap_or(0);
        let width = model.width().max(widest.min(cells));
        let mut gap = None;
        if cells == 1 {
            // Here a missing value is written `""`, which is a row with one empty cell.
            let after = rows[..=last].iter().skip(header.is_none().into());
            gap = after
                .filter(|row| row.follows_gap)
                .map(|r| r.number - 1)
                .min();
            rows.retain(|row| !row.is_blank() || row.record[0].is_empty());
        } else {
            rows.retain(|row| !row.is_blank());
            // A separator at the end of the header alone makes no room for a cell.
            if rows.iter().any(|row| row.record.len() < cells) {
                cells = header.as_ref().map_or(cells, Row::width);
            }
        }
        for row in &rows {
            let number = row.number;
            let holds_rows = |cell: &str| {
                let count = |line: &str| 1 + line.bytes().filter(|&b| b == separator).count();
                cell.lines().skip(1).any(|line| count(line) >= cells)
            };
            if row.cells().any(holds_rows) {
                return Err(format!(
                    "a quote in row {number} is not closed, so it takes in the rows after it"
                )
                .into());
            }
            if row.width() > cells {
                let hint = match separator {
                    b',' => {
                        ": put quotes around a cell that holds a comma, such as a decimal comma"
                    }
                    _ => "",
                };
                let found = row.width();
                return Err(format!(
                    "row {number} has {found} cells, but row {model_number} has {cells}{hint}"
                )
                .into());
            }
        }
        require_no_summary(&rows)?;
        Ok(Self {
            separator,
            header,
            rows,
            width,
            gap,
        })
    }

    /// The place of a cell, as a spreadsheet would show it.
    pub fn place(&self, row: &Row, column: usize) -> String {
        match self.header.as_ref().map(|header| header.cell(column)) {
            None | Some("") => format!("row {}, column {}", row.number, column + 1),
            Some(title) => format!("row {}, column `{}`", row.number, title.escape_debug()),
        }
    }

    /// pandas gives unnamed columns the titles `0,1,2`, and writes every float with a point.
    pub fn require_no_numbered_header(&self) -> Result<()> {
        let (first, rest) = self.rows.split_first().expect("there is a row");
        let skipped = usize::from(first.cell(0).is_empty());
        let counts = (skipped..self.width).all(|k| first.cell(k) == (k - skipped).to_string());
        let is_floats = |row: &Row| (skipped..self.width).all(|k| row.cell(k).contains('.'));
        if self.header.is_none() && counts && !rest.is_empty() && rest.iter().all(is_floats) {
            let number = first.number;
            return Err(format!("row {number} is ambiguous: it counts from 0, so it may be a header; remove it, or write its first number as `0.0`").into());
        }
        Ok(())
    }
}

fn require_no_summary(rows: &[Row]) -> Result<()> {
    let label = |row: &Row| {
        let mut cells = row.cells().filter(|cell| !cell.is_empty());
        let first = cells.next()?.trim_end_matches(':').to_lowercase();
        SUMMARIES.contains(&first.as_str()).then_some(first)
    };
    let (last, others) = rows.split_last().expect("there is a row");
    match label(last) {
        Some(word) if !others.iter().any(|row| label(row).as_ref() == Some(&word)) => {
            let number = last.number;
            Err(format!("row {number} is ambiguous: it is labelled {word:?}, so it may be a summary of the data; remove it, or change its label").into())
        }
        _ => Ok(()),
    }
}
