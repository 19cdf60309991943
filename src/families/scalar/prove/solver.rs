//! Z3, as a child process.

use std::io;

use easy_smt::{Context, ContextBuilder};

use super::formula::{Formula, Smt, Sort};
use crate::error::Error;

const BITS: &str = "(then simplify propagate-values bit-blast sat)";
const FLOATS: &str = "(then simplify fpa2bv simplify propagate-values bit-blast aig sat)";
const REALS: &str = "(then simplify (or-else qfnra-nlsat smt))";
/// Printed after each batch of commands.
const END: &str = "end";

pub enum Answer {
    Impossible,
    /// With the values of the terms asked for.
    Possible(Vec<u128>),
    OutOfSteps,
}

pub struct Solver(Context);

fn failure(error: impl ToString) -> Error {
    Error::Solver(error.to_string())
}

impl Solver {
    pub fn start() -> Result<Self, Error> {
        let context = ContextBuilder::new().with_z3_defaults().build().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => failure("no such program on the PATH; install the package z3"),
            _ => failure(error),
        })?;
        let mut solver = Self(context);
        // The encoding never looks at an unspecified result, so Z3 may fix them.
        solver.run("(set-option :print-success false)(set-option :rewriter.hi_fp_unspecified true)".into())?;
        Ok(solver)
    }

    /// Whether `goal` can be true and, if so, what the bit vectors `probes` are then.
    /// The search may take `steps` of Z3's resource units.
    pub fn solve(&mut self, formula: &Formula, goal: &str, probes: &[Smt], steps: u32) -> Result<Answer, Error> {
        let goal = formula.closed(goal);
        let tactic = match () {
            () if formula.unknowns.contains(&Sort::Real) => REALS,
            () if goal.contains("to_fp") => FLOATS,
            () => BITS,
        };
        let check = format!("(set-option :rlimit {steps})(check-sat-using {tactic})(set-option :rlimit 0)");
        let replies = self.run(format!("(push){}(assert {goal}){check}", formula.declarations()))?;
        let is_exhausted =
            |reply: &String| reply == "unknown" || reply.contains("canceled") || reply.contains("resource");
        let answer = match &replies[..] {
            [reply] if reply == "unsat" => Answer::Impossible,
            [reply] if reply == "sat" => Answer::Possible(self.values(formula, probes)?),
            [_, ..] if replies.iter().all(is_exhausted) => Answer::OutOfSteps,
            _ => return Err(failure(replies.join(" "))),
        };
        self.0.raw_send(self.0.atom("(pop)")).map_err(failure)?;
        Ok(answer)
    }

    fn values(&mut self, formula: &Formula, probes: &[Smt]) -> Result<Vec<u128>, Error> {
        let mut values = Vec::new();
        for probe in probes {
            let reply = self.run(format!("(eval {} :completion true)", formula.closed(probe)))?.concat();
            let value = match reply.split_at_checked(2) {
                Some(("#x", digits)) => u128::from_str_radix(digits, 16).ok(),
                Some(("#b", digits)) => u128::from_str_radix(digits, 2).ok(),
                _ => None,
            };
            values.push(value.ok_or_else(|| failure(reply))?);
        }
        Ok(values)
    }

    /// Sends `commands` in one piece, since a round trip costs more than most proofs.
    fn run(&mut self, commands: String) -> Result<Vec<String>, Error> {
        self.0.raw_send(self.0.atom(format!("{commands}(echo \"{END}\")"))).map_err(failure)?;
        let mut replies = Vec::new();
        loop {
            let reply = self.0.raw_recv().map_err(failure)?;
            match self.0.display(reply).to_string() {
                reply if reply.trim_matches('"') == END => return Ok(replies),
                reply => replies.push(reply),
            }
        }
    }
}
