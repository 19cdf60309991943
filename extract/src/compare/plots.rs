//! Cost and bound against time, in SVG.

use std::fmt::Write;

use html_escape::encode_text;
use indexmap::{IndexMap, IndexSet};

use super::{Cell, Row};
use crate::Milestone;

/// Told apart by most colour-blind readers.
const COLOURS: [&str; 7] = ["#e69f00", "#cc79a7", "#0072b2", "#009e73", "#d55e00", "#56b4e9", "#777777"];
/// Shorter times are drawn as this one.
const LEAST_MS: f64 = 1e-4;
/// The most graphs that get a plot of their own.
const MAX_COURSES: usize = 48;

fn palette(rows: &[Row]) -> impl Iterator<Item = (&str, &'static str)> {
    IndexSet::<_>::from_iter(rows.iter().map(|row| &*row.extractor)).into_iter().zip(COLOURS.into_iter().cycle())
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

/// A point for each row.
pub(super) fn overview(rows: &[Row]) -> String {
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
    for (series, (extractor, colour)) in palette(rows).enumerate() {
        let name = encode_text(extractor);
        _ = write!(legend, r#"<label><input type="checkbox" checked style="accent-color:{colour}">{name}</label>"#);
        _ = writeln!(svg, r#"<g data-series="{series}" fill="{colour}" stroke="{colour}">"#);
        for row in rows.iter().filter(|row| row.extractor == extractor) {
            let (x, y) = (time.place(row.ms), cost.place(row.ratio().unwrap_or(worst)));
            let class = if row.optimal { "proved" } else { "open" };
            let title = format!("{}\n{name}: {} in {:.3} ms", encode_text(&row.graph), row.dag_cost, row.ms);
            _ = writeln!(
                svg,
                r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="4"><title>{title}</title></circle>"#
            );
        }
        svg += "</g>\n";
    }
    format!("<p id=\"legend\">{legend}</p>\n{svg}</svg>")
}

/// A plot for each graph on which a search made progress, or that no extractor solved. The widest gaps come first.
pub(super) fn courses(rows: &[Row]) -> String {
    let mut graphs: IndexMap<_, Vec<&Row>> = IndexMap::new();
    for row in rows {
        graphs.entry((&row.graph, &row.suite, &row.setting)).or_default().push(row);
    }
    let gap = |rows: &[&Row]| rows.iter().map(|row| row.gap).fold(f64::MAX, f64::min);
    graphs.retain(|_, rows| gap(rows) > 0.0 || rows.iter().any(|row| !row.history.is_empty()));
    graphs.sort_by(|_, a, _, b| gap(b).total_cmp(&gap(a)));
    let palette = Vec::from_iter(palette(rows));
    let figures: String = graphs.values().take(MAX_COURSES).map(|rows| course(rows, &palette)).collect();
    match graphs.len().checked_sub(MAX_COURSES) {
        _ if graphs.is_empty() => "<p>Every graph was solved at once.</p>".to_owned(),
        None | Some(0) => format!("<div class=\"courses\">\n{figures}</div>"),
        Some(more) => format!("<div class=\"courses\">\n{figures}</div>\n<p>{more} more have smaller gaps.</p>"),
    }
}

fn milestones(row: &Row) -> Vec<Milestone> {
    let end = Milestone { seconds: row.ms / 1e3, cost: row.dag_cost, lower_bound: row.lower_bound };
    row.history.iter().copied().chain([end]).collect()
}

fn course(rows: &[&Row], palette: &[(&str, &str)]) -> String {
    const PIXELS: [[f64; 2]; 2] = [[62.0, 308.0], [150.0, 10.0]];
    let all = Vec::from_iter(rows.iter().flat_map(|row| milestones(row)));
    let decades = || all.iter().map(|point| (point.seconds * 1e3).max(LEAST_MS).log10());
    let (first, last) = (decades().fold(f64::MAX, f64::min).floor(), decades().fold(f64::MIN, f64::max) + 0.1);
    let time = Axis { values: [10f64.powf(first), 10f64.powf(last)], pixels: PIXELS[0] };
    // Weak bounds would flatten what matters, so the plot starts where the best bound did.
    let strongest = rows.iter().max_by(|a, b| a.lower_bound.total_cmp(&b.lower_bound));
    let low = strongest.map_or(0.0, |row| milestones(row)[0].lower_bound);
    let high = all.iter().map(|point| point.cost).fold(low, f64::max);
    let [bottom, top] = PIXELS[1];
    let height =
        |cost: f64| bottom + (top - bottom) * ((cost - low) / (high - low).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);

    let mut svg =
        String::from("<svg viewBox=\"0 0 320 180\" role=\"img\" aria-label=\"Cost and bound against time\">\n");
    for decade in first as i32..=last.floor() as i32 {
        let (x, seconds) = (time.place(10f64.powi(decade)), decade >= 3);
        let label =
            if seconds { format!("{} s", 10f64.powi(decade - 3)) } else { format!("{} ms", 1.0 / 10f64.powi(-decade)) };
        _ = writeln!(svg, r#"<path d="M{x:.1} {top}V{bottom}"/><text x="{x:.1}" y="168">{label}</text>"#);
    }
    for (cost, y) in [(low, bottom), (high, top)] {
        _ = writeln!(
            svg,
            r#"<path d="M60 {y}H308"/><text class="end" x="56" y="{y}" dy="4">{}</text>"#,
            Cell::cost(cost)
        );
    }
    for (series, &(extractor, colour)) in palette.iter().enumerate() {
        let Some(row) = rows.iter().find(|row| row.extractor == extractor) else { continue };
        let points = milestones(row);
        let x = |point: &Milestone| time.place(point.seconds * 1e3);
        let steps = |value: fn(&Milestone) -> f64| {
            let start = format!("M{:.1} {:.1}", x(&points[0]), height(value(&points[0])));
            points.iter().fold(start, |path, point| path + &format!("H{:.1}V{:.1}", x(point), height(value(point))))
        };
        let (end, name) = (x(&points[points.len() - 1]), encode_text(extractor));
        _ = write!(svg, r#"<g data-series="{series}" fill="{colour}" stroke="{colour}">"#);
        _ = write!(svg, "<title>{name}: cost {}, bound {}</title>", row.dag_cost, row.lower_bound);
        _ = write!(svg, r#"<path class="cost" d="{}"/>"#, steps(|point| point.cost));
        _ = write!(svg, r#"<circle cx="{end:.1}" cy="{:.1}" r="3"/>"#, height(row.dag_cost));
        if row.lower_bound >= low {
            _ = write!(svg, r#"<path class="bound" d="{}"/>"#, steps(|point| point.lower_bound));
            _ = write!(svg, r#"<circle class="open" cx="{end:.1}" cy="{:.1}" r="3"/>"#, height(row.lower_bound));
        }
        svg += "</g>\n";
    }
    let caption = rows.first().map_or(String::new(), |row| match &row.setting {
        Some(setting) => format!("{} ({}, {})", row.graph, setting.cost_model, setting.rules),
        None => row.graph.clone(),
    });
    format!("<figure>{svg}</svg><figcaption>{}</figcaption></figure>\n", encode_text(&caption))
}
