//! A comparison as a table, as CSV and as JSON.

use serde::Serialize;

use super::{Cell, Comparison, Entry, Field, Row, Setting, Sheet, Status, Summary};

fn cost_model(setting: Option<&Setting>) -> Cell {
    setting.map_or(Cell::Empty, |setting| Cell::text(&setting.cost_model))
}

fn rules(setting: Option<&Setting>) -> Cell {
    setting.map_or(Cell::Empty, |setting| Cell::text(&setting.rules))
}

const SUMMARY_FIELDS: &[Field<Summary>] = &[
    ("suite", |sum| Cell::text(sum.suite.as_deref().unwrap_or("(all)"))),
    ("cost_model", |sum| cost_model(sum.setting.as_ref())),
    ("rules", |sum| rules(sum.setting.as_ref())),
    ("extractor", |sum| Cell::text(&sum.extractor)),
    ("graphs", |sum| Cell::count(sum.graphs)),
    ("failed", |sum| if sum.failed > 0 { Cell::count(sum.failed) } else { Cell::Empty }),
    ("input_cost", |sum| sum.input_cost.map_or(Cell::Empty, Cell::cost)),
    ("dag_cost", |sum| if sum.graphs > 0 { Cell::cost(sum.dag_cost) } else { Cell::Empty }),
    ("over_best", |sum| sum.mean_ratio.map_or(Cell::Empty, |ratio| Cell::Number(ratio, 4))),
    ("gap", |sum| sum.mean_gap.map_or(Cell::Empty, Cell::Share)),
    ("best", |sum| Cell::count(sum.best)),
    ("optimal", |sum| Cell::count(sum.optimal)),
    ("ms", |sum| Cell::Number(sum.ms, 3)),
];

impl Entry<'_> {
    fn answer(&self, cell: impl FnOnce(&Row) -> Cell) -> Cell {
        self.outcome.map_or(Cell::Empty, cell)
    }

    fn status(&self) -> &'static str {
        match self.outcome.map_err(|failed| failed.status) {
            Ok(_) => "ok",
            Err(Status::Crashed) => "crashed",
            Err(Status::Timeout) => "timeout",
            Err(Status::Wrong) => "wrong",
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Object<'a> {
    Answered {
        #[serde(flatten)]
        row: &'a Row,
        status: &'a str,
    },
    Failed {
        graph: &'a str,
        extractor: &'a str,
        ms: f64,
        suite: &'a str,
        nodes: usize,
        #[serde(flatten)]
        setting: Option<&'a Setting>,
        status: &'a str,
        error: &'a str,
    },
}

impl Comparison {
    /// In the order of CSV, whose readers may count on the places of columns.
    fn row_fields<'a>() -> [Field<Entry<'a>>; 15] {
        [
            ("graph", |entry| Cell::text(entry.graph)),
            ("extractor", |entry| Cell::text(entry.extractor)),
            ("dag_cost", |entry| entry.answer(|row| Cell::cost(row.dag_cost))),
            ("tree_cost", |entry| entry.answer(|row| Cell::cost(row.tree_cost))),
            ("lower_bound", |entry| entry.answer(|row| Cell::cost(row.lower_bound))),
            ("optimal", |entry| entry.answer(|row| Cell::Text(row.optimal.to_string()))),
            ("ms", |entry| Cell::Number(entry.ms, 3)),
            ("nodes", |entry| Cell::count(entry.nodes)),
            ("input_cost", |entry| entry.answer(|row| row.input_cost.map_or(Cell::Empty, Cell::cost))),
            ("cost_model", |entry| cost_model(entry.setting)),
            ("rules", |entry| rules(entry.setting)),
            ("suite", |entry| Cell::text(entry.suite)),
            ("gap", |entry| entry.answer(|row| Cell::Share(row.gap))),
            ("status", |entry| Cell::text(entry.status())),
            ("error", |entry| entry.outcome.err().map_or(Cell::Empty, |failed| Cell::text(&failed.error))),
        ]
    }

    /// For people, who read the messages elsewhere.
    pub(super) fn row_sheet(&self) -> Sheet {
        let mut fields = Self::row_fields().to_vec();
        let place =
            |fields: &[Field<_>], wanted| fields.iter().position(|&(heading, _)| heading == wanted).unwrap_or(0);
        for (heading, after) in [("gap", "lower_bound"), ("status", "extractor")] {
            let field = fields.remove(place(&fields, heading));
            fields.insert(place(&fields, after) + 1, field);
        }
        fields.retain(|&(heading, _)| heading != "error" && (heading != "status" || !self.failed_rows.is_empty()));
        Sheet::new(&fields, &self.entries())
    }

    pub(super) fn summary_sheet(&self) -> Sheet {
        Sheet::new(SUMMARY_FIELDS, &self.summary())
    }

    /// The rows, then the summary, aligned for a terminal.
    pub fn to_table(&self) -> String {
        if self.rows.is_empty() && self.failed_rows.is_empty() {
            return "no graphs\n".to_owned();
        }
        format!("{}\n{}", self.row_sheet().to_table(), self.summary_sheet().to_table())
    }

    /// The rows, as by [`Sheet::to_csv`].
    pub fn to_csv(&self) -> String {
        Sheet::new(&Self::row_fields(), &self.entries()).to_csv()
    }

    /// An array with an object for each row.
    pub fn to_json(&self) -> String {
        let objects = self.entries().into_iter().map(|entry| {
            let (Entry { graph, extractor, suite, setting, nodes, ms, outcome }, status) = (entry, entry.status());
            match outcome {
                Ok(row) => Object::Answered { row, status },
                Err(failed) => {
                    Object::Failed { graph, extractor, ms, suite, nodes, setting, status, error: &failed.error }
                }
            }
        });
        serde_json::to_string_pretty(&Vec::from_iter(objects)).expect("rows hold only strings and numbers") + "\n"
    }
}
