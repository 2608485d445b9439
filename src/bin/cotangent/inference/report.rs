//! Prints estimates: as a table on a terminal, and otherwise as JSON.

use std::io::{self, IsTerminal};

use comfy_table::{CellAlignment, Table, presets};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value as Json;

use super::elements::Elements;
use crate::Result;
use crate::output::{ByName, print_json, print_text};

/// A statistic of each element: its key, its values, and how a table shows one.
pub type Column<'a> = (&'static str, &'a [f64], fn(f64) -> String);

pub struct Report<'a> {
    /// What is said of the whole run.
    pub facts: Vec<(&'static str, Json)>,
    pub elements: &'a Elements,
    pub columns: &'a [Column<'a>],
}

/// The number to so many significant digits, with an exponent if it is far from 1.
pub fn significant(number: f64, digits: usize) -> String {
    let exponent = number.abs().log10().floor();
    if number == 0.0 || !number.is_finite() {
        number.to_string()
    } else if (-4.0..7.0).contains(&exponent) {
        let decimals = (digits as f64 - 1.0 - exponent).max(0.0) as usize;
        format!("{number:.decimals$}")
    } else {
        format!("{number:.*e}", digits - 1)
    }
}

impl Report<'_> {
    pub fn print(&self) -> Result<()> {
        match io::stdout().is_terminal() {
            true => print_text(&self.table()),
            false => print_json(self),
        }
    }

    fn table(&self) -> String {
        let mut table = Table::new();
        let titles = self.columns.iter().map(|(key, ..)| key.replace('_', " "));
        let titles = titles.map(|title| title.replace("r hat", "R-hat").replace("ess", "ESS"));
        table.load_preset(presets::NOTHING);
        table.set_header([String::new()].into_iter().chain(titles));
        for (place, label) in self.elements.labels.iter().enumerate() {
            let cells = (self.columns.iter()).map(|(_, values, show)| show(values[place]));
            table.add_row([label.clone()].into_iter().chain(cells));
        }
        for column in table.column_iter_mut().skip(1) {
            column.set_cell_alignment(CellAlignment::Right);
            column.set_padding((2, 1));
        }
        let fact = |(key, value): &(&str, Json)| match value {
            Json::Bool(is) => format!(" {key}: {}\n", if *is { "yes" } else { "no" }),
            Json::String(text) => format!(" {key}: {text}\n"),
            Json::Number(number)
                if let (true, Some(number)) = (number.is_f64(), number.as_f64()) =>
            {
                format!(" {key}: {}\n", significant(number, 8))
            }
            other => format!(" {key}: {other}\n"),
        };
        let facts: String = self.facts.iter().map(fact).collect();
        format!("{}\n\n{facts}", table.trim_fmt())
    }
}

impl Serialize for Report<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        for (key, value) in &self.facts {
            object.serialize_entry(key, value)?;
        }
        for (key, values, _) in self.columns {
            let shaped = self.elements.shape(values);
            object.serialize_entry(key, &ByName(&self.elements.parameters, &shaped))?;
        }
        object.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_has_a_row_for_each_element() {
        let names = vec!["a".into(), "w".into()];
        let report = Report {
            facts: vec![("value", 0.5.into()), ("converged", true.into())],
            elements: &Elements::new(names, vec![0.0.into(), vec![0.0; 2].into()]),
            columns: &[("standard_error", &[12.345, 2e-7, f64::NAN], |x| {
                significant(x, 3)
            })],
        };
        let expected = "        standard error
 a                12.3
 w[0]          2.00e-7
 w[1]              NaN

 value: 0.50000000
 converged: yes
";
        assert_eq!(report.table(), expected);
    }
}
