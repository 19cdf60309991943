//! The rows and the summary as columns of cells, and their forms in plain text and CSV.

use std::fmt;

use super::{Comparison, Row, Setting, Summary};

pub enum Cell {
    Empty,
    Text(String),
    /// With the decimals to show.
    Number(f64, usize),
}

impl Cell {
    fn text(text: &str) -> Self {
        Self::Text(text.to_owned())
    }

    fn count(count: usize) -> Self {
        Self::Number(count as f64, 0)
    }

    fn cost(cost: f64) -> Self {
        Self::Number(cost, if cost.fract() == 0.0 { 0 } else { 3 })
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => Ok(()),
            Self::Text(text) => f.write_str(&text.replace(char::is_control, "\u{fffd}")),
            Self::Number(value, _) if *value >= 1e12 => write!(f, "{value:.3e}"),
            Self::Number(value, decimals) => write!(f, "{value:.decimals$}"),
        }
    }
}

pub struct Column {
    pub heading: &'static str,
    pub cells: Vec<Cell>,
}

impl Column {
    pub fn is_numeric(&self) -> bool {
        self.cells.iter().any(|cell| matches!(cell, Cell::Number(..)))
    }
}

pub struct Sheet {
    pub columns: Vec<Column>,
    pub height: usize,
}

type Field<T> = (&'static str, fn(&T) -> Cell);

fn cost_model(setting: Option<&Setting>) -> Cell {
    setting.map_or(Cell::Empty, |setting| Cell::text(&setting.cost_model))
}

fn rules(setting: Option<&Setting>) -> Cell {
    setting.map_or(Cell::Empty, |setting| Cell::text(&setting.rules))
}

const ROW_FIELDS: &[Field<Row>] = &[
    ("graph", |row| Cell::text(&row.graph)),
    ("extractor", |row| Cell::text(&row.extractor)),
    ("dag_cost", |row| Cell::cost(row.dag_cost)),
    ("tree_cost", |row| Cell::cost(row.tree_cost)),
    ("lower_bound", |row| Cell::cost(row.lower_bound)),
    ("optimal", |row| Cell::Text(row.optimal.to_string())),
    ("ms", |row| Cell::Number(row.ms, 3)),
    ("nodes", |row| Cell::count(row.nodes)),
    ("input_cost", |row| row.input_cost.map_or(Cell::Empty, Cell::cost)),
    ("cost_model", |row| cost_model(row.setting.as_ref())),
    ("rules", |row| rules(row.setting.as_ref())),
    ("suite", |row| Cell::text(&row.suite)),
];

const SUMMARY_FIELDS: &[Field<Summary>] = &[
    ("suite", |sum| Cell::text(sum.suite.as_deref().unwrap_or("(all)"))),
    ("cost_model", |sum| cost_model(sum.setting.as_ref())),
    ("rules", |sum| rules(sum.setting.as_ref())),
    ("extractor", |sum| Cell::text(&sum.extractor)),
    ("graphs", |sum| Cell::count(sum.graphs)),
    ("input_cost", |sum| sum.input_cost.map_or(Cell::Empty, Cell::cost)),
    ("dag_cost", |sum| Cell::cost(sum.dag_cost)),
    ("over_best", |sum| sum.mean_ratio.map_or(Cell::Empty, |ratio| Cell::Number(ratio, 4))),
    ("best", |sum| Cell::count(sum.best)),
    ("optimal", |sum| Cell::count(sum.optimal)),
    ("ms", |sum| Cell::Number(sum.ms, 3)),
];

impl Sheet {
    fn new<T>(fields: &[Field<T>], items: &[T]) -> Self {
        let column = |&(heading, cell): &Field<T>| Column { heading, cells: items.iter().map(cell).collect() };
        Self { columns: fields.iter().map(column).collect(), height: items.len() }
    }

    pub fn of_rows(comparison: &Comparison) -> Self {
        Self::new(ROW_FIELDS, &comparison.rows).without_empty_columns()
    }

    pub fn of_summary(comparison: &Comparison) -> Self {
        Self::new(SUMMARY_FIELDS, &comparison.summary()).without_empty_columns()
    }

    fn without_empty_columns(mut self) -> Self {
        self.columns.retain(|column| column.cells.iter().any(|cell| !matches!(cell, Cell::Empty)));
        self
    }

    fn aligned(&self) -> String {
        /// A longer name pushes its own line out rather than widening all.
        const MAX_WIDTH: usize = 120;
        let mut lines = vec![String::new(); self.height + 1];
        for column in &self.columns {
            let texts: Vec<_> =
                [column.heading.to_owned()].into_iter().chain(column.cells.iter().map(Cell::to_string)).collect();
            let width = texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).min(MAX_WIDTH);
            let is_numeric = column.is_numeric();
            for (line, text) in lines.iter_mut().zip(texts) {
                *line += &if is_numeric { format!("{text:>width$}  ") } else { format!("{text:width$}  ") };
            }
        }
        lines.iter().flat_map(|line| [line.trim_end(), "\n"]).collect()
    }
}

impl Comparison {
    /// The rows, then the summary, aligned for a terminal.
    pub fn to_table(&self) -> String {
        if self.rows.is_empty() {
            return "no graphs\n".to_owned();
        }
        format!("{}\n{}", Sheet::of_rows(self).aligned(), Sheet::of_summary(self).aligned())
    }

    /// The rows, unrounded. A name that a spreadsheet would take for a formula gets a `'` in front.
    pub fn to_csv(&self) -> String {
        let field = |cell: &Cell| match cell {
            Cell::Empty => String::new(),
            Cell::Text(text) if text.starts_with(['=', '+', '-', '@', '\t', '\r']) => format!("'{text}"),
            Cell::Text(text) => text.clone(),
            Cell::Number(value, _) => value.to_string(),
        };
        let write = || {
            let (sheet, mut writer) = (Sheet::new(ROW_FIELDS, &self.rows), csv::Writer::from_writer(Vec::new()));
            writer.write_record(sheet.columns.iter().map(|column| column.heading)).ok()?;
            for row in 0..sheet.height {
                writer.write_record(sheet.columns.iter().map(|column| field(&column.cells[row]))).ok()?;
            }
            String::from_utf8(writer.into_inner().ok()?).ok()
        };
        write().expect("records of one length are written to memory")
    }
}
