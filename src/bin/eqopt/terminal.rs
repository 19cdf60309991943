//! What the command says on standard error. Colour and progress appear only on a terminal.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use anstyle::AnsiColor;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub fn error(message: impl Display) {
    say(AnsiColor::Red, "error", message);
}

pub fn warning(message: impl Display) {
    say(AnsiColor::Yellow, "warning", message);
}

pub fn hint(message: impl Display) {
    say(AnsiColor::Cyan, "hint", message);
}

pub fn dump(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}

fn say(colour: AnsiColor, kind: &str, message: impl Display) {
    let style = colour.on_default().bold();
    // If standard error is closed, there is nobody to tell.
    _ = writeln!(anstream::stderr(), "eqopt: {style}{kind}:{style:#} {message}");
}

/// A bar for `count` pieces of work, which goes when it is dropped.
pub fn progress(count: usize, message: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}").expect("a valid template");
    let bar =
        ProgressBar::new(count as u64).with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}
