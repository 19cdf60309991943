//! The sections on loop nests, with which an explanation starts.

use std::fmt::{self, Display, Formatter};

use super::{Estimate, Nest, Proposal};
use crate::engine::forced::ForcedSchedule;

/// The option that forces a schedule, quoted for a shell.
pub struct Flag<'a>(pub &'a ForcedSchedule);

impl Display for Nest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "== nest {}", self.name)?;
        if let Some((file, line)) = self.note.file.as_ref().zip(self.note.line) {
            write!(f, ", at {file}:{line}")?;
        }
        writeln!(f, "\n{}", self.note.message)?;
        let Some(original) = &self.original else { return Ok(()) };

        let best = self.best.as_ref().map(|best| (if self.note.missed { "best found" } else { "new" }, best));
        let (label, shown) = best.unwrap_or(("original", original));
        writeln!(f, "\nThe {label} schedule:")?;
        shown.code.lines().try_for_each(|line| writeln!(f, "  {line}"))?;

        writeln!(f, "\n{:10} {:>9} {:>9} {:>9} {:>9}", "", "cycles", "misses", "size", "cost")?;
        for (label, Proposal { estimate, .. }) in [("original", original)].into_iter().chain(best) {
            let Estimate { cycles, misses, size, cost } = *estimate;
            let [cycles, misses, size, cost] = [cycles, misses, size, cost].map(figure);
            writeln!(f, "{label:10} {cycles:>9} {misses:>9} {size:>9} {cost:>9}")?;
        }
        writeln!(f)?;
        self.forbidden.iter().try_for_each(|form| writeln!(f, "forbidden: {form}"))?;
        writeln!(f, "to force it: {}", Flag(&shown.schedule))
    }
}

impl Display for Flag<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Primes are common in terms, and what double quotes let through is rare in symbols.
        let text = self.0.to_string();
        match text.contains(['"', '$', '`', '\\', '!']) {
            true => write!(f, "--schedule '{}'", text.replace('\'', r"'\''")),
            false => write!(f, "--schedule \"{text}\""),
        }
    }
}

/// To three digits, once it is long.
fn figure(value: f64) -> String {
    if value < 1e5 { format!("{value:.0}") } else { format!("{value:.2e}") }
}
