//! One page that needs no other file: a plot of cost against time, and tables that sort.

use std::fmt::Write;

use indexmap::IndexSet;

use super::sheet::{Cell, Sheet};
use super::{Comparison, Row};
use crate::html::escape;

/// Told apart by most colour-blind readers.
const COLOURS: [&str; 7] = ["#e69f00", "#cc79a7", "#0072b2", "#009e73", "#d55e00", "#56b4e9", "#777777"];
/// Shorter times are drawn as this one.
const LEAST_MS: f64 = 1e-4;

impl Comparison {
    /// A self-contained page.
    pub fn to_html(&self) -> String {
        let failure = |message: &String| format!("<p class=\"failure\">{}</p>\n", escape(message));
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            failures = self.failures.iter().map(failure).collect::<String>(),
            plot = plot(&self.rows),
            summary = table(&Sheet::of_summary(self)),
            rows = table(&Sheet::of_rows(self)),
        )
    }
}

fn table(sheet: &Sheet) -> String {
    let mut html = String::from("<table>\n<thead><tr>");
    for column in &sheet.columns {
        let class = if column.is_numeric() { " class=\"number\"" } else { "" };
        _ = write!(html, "<th{class}><button>{}</button></th>", column.heading.replace('_', " "));
    }
    html += "</tr></thead>\n<tbody>\n";
    for row in 0..sheet.height {
        html += "<tr>";
        for cell in sheet.columns.iter().map(|column| &column.cells[row]) {
            _ = match cell {
                Cell::Number(value, _) => write!(html, "<td class=\"number\" data-value=\"{value:e}\">{cell}</td>"),
                _ => write!(html, "<td>{}</td>", escape(&cell.to_string())),
            };
        }
        html += "</tr>\n";
    }
    html + "</tbody>\n</table>"
}

/// A logarithmic axis from one value and pixel to another.
struct Axis {
    values: [f64; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn place(&self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.values, self.pixels);
        from + (to - from) * (value.max(low) / low).ln() / (high / low).ln()
    }
}

fn plot(rows: &[Row]) -> String {
    const RATIO_STEPS: i32 = 5;
    let decades = || rows.iter().map(|row| row.ms.max(LEAST_MS).log10().floor() as i32);
    let (first, last) = (decades().min().unwrap_or(0), decades().max().unwrap_or(0) + 1);
    let worst = rows.iter().filter_map(Row::ratio).fold(1.05, f64::max);
    let time = Axis { values: [10f64.powi(first), 10f64.powi(last)], pixels: [80.0, 960.0] };
    let cost = Axis { values: [1.0, worst], pixels: [330.0, 20.0] };

    let mut svg = String::from("<svg viewBox=\"0 0 1000 390\" role=\"img\" aria-label=\"Cost against time\">\n");
    for decade in first..=last {
        let (ms, decimals) = (10f64.powi(decade), (-decade).max(0) as usize);
        let x = time.place(ms);
        _ = writeln!(svg, r#"<path d="M{x:.1} 20V340"/><text x="{x:.1}" y="358">{ms:.decimals$}</text>"#);
    }
    for step in 0..=RATIO_STEPS {
        let ratio = worst.powf(f64::from(step) / f64::from(RATIO_STEPS));
        let y = cost.place(ratio);
        _ = writeln!(svg, r#"<path d="M74 {y:.1}H960"/><text x="52" y="{y:.1}" dy="4">{ratio:.2}</text>"#);
    }
    svg += "<text x=\"520\" y=\"384\">time in milliseconds</text>\n";
    svg += "<text transform=\"translate(14 175) rotate(-90)\">DAG cost over the best found</text>\n";

    let mut legend = String::new();
    let extractors: IndexSet<_> = rows.iter().map(|row| &row.extractor).collect();
    for (extractor, colour) in extractors.into_iter().zip(COLOURS.iter().cycle()) {
        let name = escape(extractor);
        _ = write!(legend, r#"<label><input type="checkbox" checked style="accent-color:{colour}">{name}</label>"#);
        _ = writeln!(svg, r#"<g fill="{colour}" stroke="{colour}">"#);
        for row in rows.iter().filter(|row| row.extractor == *extractor) {
            let (x, y) = (time.place(row.ms), cost.place(row.ratio().unwrap_or(worst)));
            let class = if row.optimal { "proved" } else { "open" };
            let title = format!("{}\n{name}: {} in {:.3} ms", escape(&row.graph), row.dag_cost, row.ms);
            _ = writeln!(
                svg,
                r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="4"><title>{title}</title></circle>"#
            );
        }
        svg += "</g>\n";
    }
    format!("<p id=\"legend\">{legend}</p>\n{svg}</svg>")
}
