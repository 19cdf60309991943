//! Counting verdicts.

use std::fmt;

use crate::families::scalar::prove::verdict::Verdict;

/// How many rules got each kind of verdict. Collect it from verdicts; its `Display` is one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Proved at every width that was tried.
    pub proved: usize,
    /// Proved below the width at which the solver gave up.
    pub proved_below_timeout: usize,
    /// Proved, in some case only for exact arithmetic.
    pub proved_over_reals: usize,
    /// Of a family that has no prover.
    pub resting_on_guards: usize,
    /// Calls of decision procedures.
    pub resting_on_procedures: usize,
    /// Neither proved nor refuted.
    pub undecided: usize,
    /// Wrong.
    pub refuted: usize,
    /// Those of the proved ones whose proofs state assumptions.
    pub with_assumptions: usize,
}

impl Summary {
    /// Whether some verdict [is a failure](Verdict::is_failure).
    pub fn has_failures(&self) -> bool {
        self.undecided + self.refuted > 0
    }
}

impl<'a> FromIterator<&'a Verdict> for Summary {
    fn from_iter<I: IntoIterator<Item = &'a Verdict>>(verdicts: I) -> Self {
        let mut summary = Self::default();
        for verdict in verdicts {
            match verdict {
                Verdict::Proved(coverage) if coverage.over_reals => summary.proved_over_reals += 1,
                Verdict::Proved(coverage) if coverage.timed_out.is_some() => summary.proved_below_timeout += 1,
                Verdict::Proved(_) => summary.proved += 1,
                Verdict::RestsOnGuards => summary.resting_on_guards += 1,
                Verdict::RestsOnProcedure => summary.resting_on_procedures += 1,
                Verdict::Refuted(_) => summary.refuted += 1,
                _ => summary.undecided += 1,
            }
            if matches!(verdict, Verdict::Proved(coverage) if !coverage.assumptions.is_empty()) {
                summary.with_assumptions += 1;
            }
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            (self.proved, "proved at every width tried"),
            (self.proved_below_timeout, "proved below a timeout"),
            (self.proved_over_reals, "proved over the reals"),
            (self.resting_on_guards, "resting on guards"),
            (self.resting_on_procedures, "resting on decision procedures"),
            (self.undecided, "undecided"),
            (self.refuted, "refuted"),
        ];
        let counts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
        if counts.is_empty() {
            return f.write_str("no rules");
        }
        f.write_str(&counts.join(", "))?;
        if self.with_assumptions > 0 {
            write!(f, "; {} under stated assumptions", self.with_assumptions)?;
        }
        Ok(())
    }
}
