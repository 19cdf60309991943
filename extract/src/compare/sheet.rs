//! A table of cells, and its forms in plain text, CSV and HTML.

use std::fmt::{self, Write};

use html_escape::encode_text;

/// What stands in a [`Sheet`] at one place.
#[derive(Clone, Debug)]
pub enum Cell {
    /// Nothing is known.
    Empty,
    /// It stays text in every format.
    Text(String),
    /// With the decimals to show.
    Number(f64, usize),
    /// A share of a whole, shown in percent.
    Share(f64),
}

impl Cell {
    /// A name or a message.
    pub fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    /// A whole number.
    pub fn count(count: usize) -> Self {
        Self::Number(count as f64, 0)
    }

    /// With as many decimals as it takes to tell near costs apart.
    pub fn cost(cost: f64) -> Self {
        let decimals = if cost.abs() < 1.0 { 5 } else { 3 };
        Self::Number(cost, if cost.fract() == 0.0 { 0 } else { decimals })
    }

    fn value(&self) -> Option<f64> {
        match *self {
            Self::Number(value, _) | Self::Share(value) => Some(value),
            Self::Empty | Self::Text(_) => None,
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) => f.write_str(&text.replace(char::is_control, "\u{fffd}")),
            Self::Number(value, _) if value.abs() >= 1e12 => write!(f, "{value:.3e}"),
            Self::Number(value, decimals) => write!(f, "{value:.decimals$}"),
            Self::Share(share) => write!(f, "{:.1}%", 100.0 * share),
        }
    }
}

#[derive(Clone, Debug)]
struct Column {
    heading: String,
    cells: Vec<Cell>,
}

impl Column {
    fn is_numeric(&self) -> bool {
        self.cells.iter().any(|cell| cell.value().is_some())
    }
}

/// Columns of cells, each under a heading.
#[derive(Clone, Debug)]
pub struct Sheet {
    columns: Vec<Column>,
    height: usize,
}

/// A heading, and how to get its cell from an item.
pub type Field<T> = (&'static str, fn(&T) -> Cell);

impl Sheet {
    /// With a line for each item.
    pub fn new<T>(fields: &[Field<T>], items: &[T]) -> Self {
        let column = |&(heading, cell): &Field<T>| Column {
            heading: heading.to_owned(),
            cells: items.iter().map(cell).collect(),
        };
        Self { columns: fields.iter().map(column).collect(), height: items.len() }
    }

    /// With one more column, which has a cell for each line.
    #[must_use]
    pub fn with_column(mut self, heading: &str, cells: impl IntoIterator<Item = Cell>) -> Self {
        let cells = cells.into_iter().chain(std::iter::repeat(Cell::Empty)).take(self.height).collect();
        self.columns.push(Column { heading: heading.to_owned(), cells });
        self
    }

    fn filled_columns(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| column.cells.iter().any(|cell| !matches!(cell, Cell::Empty)))
    }

    /// Aligned for a terminal, without empty columns.
    pub fn to_table(&self) -> String {
        /// A longer name pushes its own line out rather than widening all.
        const MAX_WIDTH: usize = 120;
        let mut lines = vec![String::new(); self.height + 1];
        for column in self.filled_columns() {
            let texts: Vec<_> = [Cell::text(&column.heading).to_string()]
                .into_iter()
                .chain(column.cells.iter().map(Cell::to_string))
                .collect();
            let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).min(MAX_WIDTH);
            let is_numeric = column.is_numeric();
            for (line, text) in lines.iter_mut().zip(texts) {
                *line += &if is_numeric { format!("{text:>width$}  ") } else { format!("{text:width$}  ") };
            }
        }
        lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }

    /// Unrounded. A name that a spreadsheet would take for a formula gets a `'` in front.
    pub fn to_csv(&self) -> String {
        let field = |cell: &Cell| match cell {
            Cell::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
            Cell::Text(text) => text.clone(),
            _ => cell.value().map(|value| value.to_string()).unwrap_or_default(),
        };
        let write = || {
            let mut writer = csv::Writer::from_writer(Vec::new());
            writer.write_record(self.columns.iter().map(|column| &column.heading)).ok()?;
            for row in 0..self.height {
                writer.write_record(self.columns.iter().map(|column| field(&column.cells[row]))).ok()?;
            }
            String::from_utf8(writer.into_inner().ok()?).ok()
        };
        write().expect("records of one length are written to memory")
    }

    /// A `table` element, without empty columns.
    pub fn to_html(&self) -> String {
        let (columns, mut html) = (Vec::from_iter(self.filled_columns()), String::from("<table>\n<thead><tr>"));
        for column in &columns {
            let class = if column.is_numeric() { " class=\"number\"" } else { "" };
            _ = write!(html, "<th{class}><button>{}</button></th>", encode_text(&column.heading.replace('_', " ")));
        }
        html += "</tr></thead>\n<tbody>\n";
        for row in 0..self.height {
            html += "<tr>";
            for cell in columns.iter().map(|column| &column.cells[row]) {
                _ = match cell.value() {
                    Some(value) => write!(html, "<td class=\"number\" data-value=\"{value:e}\">{cell}</td>"),
                    None => write!(html, "<td>{}</td>", encode_text(&cell.to_string())),
                };
            }
            html += "</tr>\n";
        }
        html + "</tbody>\n</table>"
    }
}
