//! One page that needs no other file: for each access, its lanes stacked on the banks that they ask.

use std::collections::BTreeMap;
use std::fmt::Write;

use html_escape::encode_double_quoted_attribute as escape;

use super::{ArrayProfile, Conflicts, Profile, Row};

/// Of a square in the drawing, in pixels.
const SIDE: u32 = 18;

impl Profile {
    /// A self-contained page.
    pub fn to_html(&self) -> String {
        let mut body: String = self.remarks().iter().map(|remark| format!("<p>{}</p>\n", escape(remark))).collect();
        for kernel in &self.kernels {
            _ = writeln!(body, "<h2>{}</h2>\n<p>For {}.</p>", escape(&kernel.name), escape(&kernel.launch_in_words()));
            body.extend(kernel.arrays.iter().map(|array| section(array, kernel.banks)));
        }
        format!(include_str!("page.html"), style = include_str!("page.css"), body = body)
    }
}

fn section(array: &ArrayProfile, banks: u32) -> String {
    let cells =
        |cells: &[String]| cells.iter().map(|cell| format!("<span>{}</span>", escape(cell))).collect::<String>();
    let mut html = format!("<h3><code>{}</code>: {}</h3>\n", escape(&array.name), escape(&array.in_words()));
    _ = writeln!(html, "<div class=\"row head\">{}</div>", cells(&Row::HEADINGS.map(str::to_owned)));
    let degree = |row: &Row<'_>| row.0[0].before.as_ref().map_or(0, |before| before.degree);
    let mut unopened = array.rows().map(|row| degree(&row)).max().filter(|&worst| worst > 1);
    for row in array.rows() {
        let open = if unopened.take_if(|worst| *worst == degree(&row)).is_some() { " open" } else { "" };
        let class = if degree(&row) > 1 { "row conflict" } else { "row" };
        _ = write!(
            html,
            "<details{open}><summary class=\"{class}\">{}</summary><div class=\"sides\">",
            cells(&row.cells())
        );
        for (title, side) in [("Now", &row.0[0].before), ("After", &row.0[0].after)] {
            html.extend(side.iter().map(|side| figure(title, side, banks)));
        }
        html += "</div></details>\n";
    }
    html
}

/// Each bank is a column. Lanes that ask for one word share a square, and each further word takes another cycle.
fn figure(title: &str, conflicts: &Conflicts, banks: u32) -> String {
    let (words, mut columns) = (conflicts.width.div_ceil(4), BTreeMap::<u32, BTreeMap<u32, Vec<String>>>::new());
    for &(lane, offset) in &conflicts.lanes {
        columns.entry(offset / 4 % banks).or_default().entry(offset / 4).or_default().push(lane.to_string());
    }
    let (width, height) = (banks * SIDE, conflicts.degree * SIDE);
    let mut svg = format!(r#"<svg width="{width}" viewBox="0 0 {width} {}" role="img">"#, height + SIDE);
    for bank in 0..banks {
        let (x, middle) = (bank * SIDE, bank * SIDE + SIDE / 2);
        _ = write!(svg, r#"<rect class="bank" x="{x}" y="{SIDE}" width="{SIDE}" height="{height}"/>"#);
        _ = write!(svg, r#"<text class="axis" x="{middle}" y="{}">{bank}</text>"#, SIDE / 2);
    }
    for (bank, column) in &columns {
        for ((word, lanes), cycle) in column.iter().zip(1..) {
            let (x, y, class) = (bank * SIDE, cycle * SIDE, if cycle == 1 { "first" } else { "late" });
            let label = if let [only] = &lanes[..] { only.clone() } else { format!("×{}", lanes.len()) };
            _ = write!(svg, r#"<g class="{class}"><title>lane {}: offset {}</title>"#, lanes.join(", "), word * 4);
            _ = write!(svg, r#"<rect x="{x}" y="{y}" width="{}" height="{SIDE}"/>"#, words * SIDE);
            _ = write!(svg, r#"<text x="{}" y="{}">{label}</text></g>"#, x + words * SIDE / 2, y + SIDE / 2);
        }
    }
    let cycles = if conflicts.degree == 1 { "no conflict".to_owned() } else { format!("{} cycles", conflicts.degree) };
    format!("<figure><figcaption>{title}: {cycles}, {} bytes a lane</figcaption>{svg}</svg></figure>", conflicts.width)
}
