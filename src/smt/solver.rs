//! Z3, as a child process.

use std::io;

use easy_smt::{Context, ContextBuilder, SExpr, SExprData};

use super::answer::{Answer, Model};
use super::print::{Command, Formula};
use super::term::{Bool, Sort};
use crate::error::Error;

/// Echoed after each batch of commands.
const END: &str = "end";

/// What it was asked before changes how far its steps take it. For answers that repeat, give each job its own.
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
        solver.exchange(&[Command::Configure])?;
        Ok(solver)
    }

    /// Looks for values of the unknowns that make `goal` true, within `steps` of Z3's resource units.
    pub fn solve(&mut self, goal: Bool<'_>, steps: u32) -> Result<Answer, Error> {
        // An unknown that the goal does not mention stays 0.
        let zeros = Model(vec![0; goal.terms().unknowns().len()]);
        match goal.as_constant() {
            Some(true) => return Ok(Answer::Satisfiable(zeros)),
            Some(false) => return Ok(Answer::Unsatisfiable),
            None => {}
        }
        let formula = Formula::new(goal);
        // To Z3, 0 means no limit.
        let check = Command::Check(formula.theory(), steps.max(1));
        let replies = self.exchange(&[Command::Push, Command::Assert(&formula), check])?;
        let answer = match replies[..] {
            [reply] if self.0.get_atom(reply) == Some("unsat") => Answer::Unsatisfiable,
            [reply] if self.0.get_atom(reply) == Some("sat") => Answer::Satisfiable(self.read_model(&formula, zeros)?),
            [_, ..] if replies.iter().all(|&reply| self.says_out_of_steps(reply)) => Answer::OutOfSteps,
            _ => return Err(self.unexpected(&replies)),
        };
        self.send(&[Command::Pop])?;
        Ok(answer)
    }

    /// Some tactics report that as an error.
    fn says_out_of_steps(&self, reply: SExpr) -> bool {
        let text = self.0.display(reply).to_string();
        text == "unknown" || text.contains("canceled") || text.contains("resource")
    }

    fn read_model(&mut self, formula: &Formula<'_>, mut model: Model) -> Result<Model, Error> {
        let unknowns: Vec<_> =
            formula.unknowns().filter(|&(_, sort)| sort != Sort::Real).map(|(number, _)| number).collect();
        if unknowns.is_empty() {
            return Ok(model);
        }
        let replies = self.exchange(&[Command::GetValues(&unknowns)])?;
        let values = self.values_in(&replies).filter(|values| values.len() == unknowns.len());
        for (number, value) in unknowns.into_iter().zip(values.ok_or_else(|| self.unexpected(&replies))?) {
            model.0[number] = value;
        }
        Ok(model)
    }

    /// Of a reply such as `((u0 #x2a) (u1 true))`.
    fn values_in(&self, replies: &[SExpr]) -> Option<Vec<u128>> {
        let &[reply] = replies else { return None };
        let SExprData::List(pairs) = self.0.get(reply) else { return None };
        let value = |&pair: &SExpr| {
            let SExprData::List(&[_, value]) = self.0.get(pair) else { return None };
            let word = self.0.get_atom(value)?;
            match word.split_at_checked(2)? {
                ("#x", digits) => u128::from_str_radix(digits, 16).ok(),
                ("#b", digits) => u128::from_str_radix(digits, 2).ok(),
                _ => word.parse::<bool>().ok().map(u128::from),
            }
        };
        pairs.iter().map(value).collect()
    }

    fn unexpected(&self, replies: &[SExpr]) -> Error {
        let texts: Vec<_> = replies.iter().map(|&reply| self.0.display(reply).to_string()).collect();
        failure(texts.join(" "))
    }

    /// The replies to `commands`.
    fn exchange(&mut self, commands: &[Command<'_>]) -> Result<Vec<SExpr>, Error> {
        self.send(&[commands, &[Command::Echo(END)]].concat())?;
        let mut replies = Vec::new();
        loop {
            let reply = self.0.raw_recv().map_err(failure)?;
            // Versions of Z3 differ in whether they echo the quotes.
            if self.0.display(reply).to_string().trim_matches('"') == END {
                return Ok(replies);
            }
            replies.push(reply);
        }
    }

    /// In one piece, since a round trip costs more than most proofs.
    fn send(&mut self, commands: &[Command<'_>]) -> Result<(), Error> {
        let text: String = commands.iter().map(Command::to_string).collect();
        self.0.raw_send(self.0.atom(text)).map_err(failure)
    }
}
