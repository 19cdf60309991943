//! What different cost models make of the same functions.

use std::collections::BTreeMap;

use eqopt_extract::compare::{Cell, Field, Setting, Sheet};
use indexmap::{IndexMap, IndexSet};
use inkwell::module::Module;
use serde::Serialize;

use crate::driver::Optimizer;
use crate::error::Error;
use crate::llvm;

/// What one cost model made of one function.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// The module's name.
    pub module: String,
    /// The function's symbol. It stands for its outlined nests too.
    pub function: String,
    /// The model that chose, and the rules.
    #[serde(flatten)]
    pub setting: Setting,
    /// Whether another model made other code with the same rules.
    pub differs: bool,
    /// The scalar cost of this code under each model.
    pub cost_under: IndexMap<String, f64>,
    /// The size of its machine code from `llc -O2`, if that could be had.
    pub bytes: Option<u64>,
}

/// See [`Lineup::choices`](super::Lineup::choices).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Choices {
    /// By module, rule set, function and cost model.
    pub rows: Vec<Choice>,
    /// Why some sizes are missing.
    pub hints: Vec<String>,
}

/// A cost model, in an optimizer that chooses by it and in one that only prices.
pub(super) struct Model<'a> {
    pub setting: &'a Setting,
    pub chooser: &'a Optimizer,
    pub pricer: &'a Optimizer,
}

/// The code that one model made of one function.
#[derive(Default)]
struct Code {
    text: String,
    cost_under: IndexMap<String, f64>,
    bytes: Option<u64>,
}

impl Choices {
    /// Adds the rows for `models`, which have the same rules.
    pub(super) fn add(&mut self, module: &Module<'_>, name: &str, models: &[Model<'_>]) -> Result<(), Error> {
        let functions = IndexSet::<String>::from_iter(definitions(module));
        let mut made = Vec::new();
        for model in models {
            let optimized = module.clone();
            model.chooser.run(&optimized)?;
            let sizes = llvm::code_sizes(&optimized).unwrap_or_else(|reason| {
                let hint = format!("{name}: the size of the code is not known: {reason}");
                self.hints.extend((!self.hints.contains(&hint)).then_some(hint));
                BTreeMap::new()
            });
            made.push(measure(&optimized, &functions, models, &sizes)?);
        }
        for (index, function) in functions.iter().enumerate() {
            let differs = made.iter().any(|codes| codes[index].text != made[0][index].text);
            self.rows.extend(models.iter().zip(&made).map(|(model, codes)| Choice {
                module: name.to_owned(),
                function: function.clone(),
                setting: model.setting.clone(),
                differs,
                cost_under: codes[index].cost_under.clone(),
                bytes: codes[index].bytes,
            }));
        }
        Ok(())
    }

    /// The functions on which the models differ, and then the sums over all functions, aligned for a terminal.
    pub fn to_table(&self) -> String {
        let (differing, totals) = (self.differing(), self.totals().to_table());
        if differing.is_empty() { totals } else { format!("{}\n{totals}", sheet(&differing).to_table()) }
    }

    /// The same, as a section for [`Comparison::to_html_with`](super::Comparison::to_html_with).
    pub fn to_html(&self) -> String {
        let tables = [self.totals(), sheet(&self.differing())].map(|sheet| sheet.to_html());
        let intro =
            "<p>The code that each model chose, priced by every model, and its bytes from <code>llc</code>.</p>";
        let [totals, functions] = tables.map(|table| format!("<div class=\"scroll\">{table}</div>"));
        format!("<h2>By cost model</h2>\n{intro}\n{totals}\n<h2>Where the models differ</h2>\n{functions}\n")
    }

    /// Every row.
    pub fn to_csv(&self) -> String {
        sheet(&Vec::from_iter(&self.rows))
            .with_column("differs", self.rows.iter().map(|row| Cell::Text(row.differs.to_string())))
            .to_csv()
    }

    /// An array with an object for each row.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.rows).expect("rows hold only strings and numbers") + "\n"
    }

    fn differing(&self) -> Vec<&Choice> {
        self.rows.iter().filter(|row| row.differs).collect()
    }

    fn totals(&self) -> Sheet {
        let mut groups: IndexMap<&Setting, Vec<&Choice>> = IndexMap::new();
        self.rows.iter().for_each(|row| groups.entry(&row.setting).or_default().push(row));
        let fields: [Field<Vec<&Choice>>; 4] = [
            ("chosen_by", |rows| Cell::text(&rows[0].setting.cost_model)),
            ("rules", |rows| Cell::text(&rows[0].setting.rules)),
            ("functions", |rows| Cell::count(rows.len())),
            ("differ", |rows| Cell::count(rows.iter().filter(|row| row.differs).count())),
        ];
        let groups = Vec::from_iter(groups.into_values());
        with_figures(Sheet::new(&fields, &groups), &groups)
    }
}

fn sheet(rows: &[&Choice]) -> Sheet {
    let fields: [Field<&Choice>; 4] = [
        ("module", |row| Cell::text(&row.module)),
        ("function", |row| Cell::text(&row.function)),
        ("chosen_by", |row| Cell::text(&row.setting.cost_model)),
        ("rules", |row| Cell::text(&row.setting.rules)),
    ];
    with_figures(Sheet::new(&fields, rows), &Vec::from_iter(rows.iter().map(|&row| vec![row])))
}

/// Adds each line's sums of costs and of bytes.
fn with_figures(mut sheet: Sheet, lines: &[Vec<&Choice>]) -> Sheet {
    for model in IndexSet::<_>::from_iter(lines.iter().flatten().flat_map(|row| row.cost_under.keys())) {
        let sum = |rows: &Vec<&Choice>| Cell::cost(rows.iter().filter_map(|row| row.cost_under.get(model)).sum());
        sheet = sheet.with_column(&format!("cost_under_{model}"), lines.iter().map(sum));
    }
    let sum = |rows: &Vec<&Choice>| rows.iter().filter_map(|row| row.bytes).reduce(u64::saturating_add);
    sheet.with_column(
        "bytes",
        lines.iter().map(|rows| sum(rows).map_or(Cell::Empty, |bytes| Cell::count(bytes as usize))),
    )
}

fn definitions(module: &Module<'_>) -> impl Iterator<Item = String> {
    let defined = module.get_functions().filter(|function| function.count_basic_blocks() > 0);
    defined.map(|function| function.get_name().to_string_lossy().into_owned())
}

/// The code of each of `functions` in an optimized module.
fn measure(
    optimized: &Module<'_>,
    functions: &IndexSet<String>,
    models: &[Model<'_>],
    sizes: &BTreeMap<String, u64>,
) -> Result<Vec<Code>, Error> {
    // A nest or a clone is named after its function, with a dot and more.
    let owner = |symbol: &str| {
        let prefixes = symbol.rmatch_indices('.').map(|(end, _)| &symbol[..end]);
        [symbol].into_iter().chain(prefixes).find_map(|name| functions.get_index_of(name))
    };
    let mut codes = Vec::from_iter(functions.iter().map(|_| Code::default()));
    // Printing one function takes time in proportion to the whole module.
    let text = optimized.to_string();
    let bodies = text.split("\ndefine ").skip(1).map(|rest| rest.split("\n}\n").next().unwrap_or(rest));
    for (symbol, body) in definitions(optimized).zip(bodies) {
        if let Some(code) = owner(&symbol).map(|index| &mut codes[index]) {
            code.text += &without_module_numbers(body);
            code.bytes = code.bytes.into_iter().chain(sizes.get(&symbol).copied()).reduce(u64::saturating_add);
        }
    }
    for Model { setting, pricer, .. } in models {
        codes.iter_mut().for_each(|code| _ = code.cost_under.insert(setting.cost_model.clone(), 0.0));
        let report = pricer.run(&optimized.clone())?;
        for function in report.rounds.iter().take(1).flat_map(|round| &round.functions) {
            if let Some(index) = owner(&function.name) {
                codes[index].cost_under[&setting.cost_model] += function.cost_before;
            }
        }
    }
    Ok(codes)
}

/// Metadata and attribute groups are numbered through a module, so a change to one function renumbers others.
fn without_module_numbers(body: &str) -> String {
    let mut parts = body.split(['!', '#']);
    let first = parts.next().unwrap_or_default();
    [first]
        .into_iter()
        .chain(parts.map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_digit())))
        .collect()
}
