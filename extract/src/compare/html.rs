//! One page that needs no other file: plots, and tables that sort.

use html_escape::encode_text;

use super::{Comparison, plots};

impl Comparison {
    /// A self-contained page.
    pub fn to_html(&self) -> String {
        self.to_html_with("")
    }

    /// Likewise, with some more HTML at its end. Tables in that sort too.
    pub fn to_html_with(&self, appendix: &str) -> String {
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            script = include_str!("page.js"),
            failures = failures(&self.failures),
            overview = plots::overview(&self.rows),
            courses = plots::courses(&self.rows),
            summary = self.summary_sheet().to_html(),
            rows = self.row_sheet().to_html(),
            appendix = appendix,
        )
    }
}

fn failures(messages: &[String]) -> String {
    let items: String = messages.iter().map(|message| format!("<li>{}</li>\n", encode_text(message))).collect();
    let title = match messages.len() {
        0 => return String::new(),
        1 => "1 error".to_owned(),
        count => format!("{count} errors"),
    };
    format!("<details class=\"failures\"><summary>{title}</summary>\n<ul>\n{items}</ul></details>\n")
}
