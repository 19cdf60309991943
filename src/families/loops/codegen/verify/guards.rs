//! Each instance runs if its own guards hold, and only then.

use super::claim::{Claim, Violation, require};
use crate::families::loops::codegen::code::{Code, GuardTest};
use crate::families::loops::model::{Guard, Nest};
use crate::families::loops::refusal::Failure;

/// A test that has passed, and whether its failure would have skipped the code rather than chosen other code.
type Passed<'c> = (&'c GuardTest, bool);

pub fn check(claim: &Claim<'_>) -> Result<(), Failure> {
    check_under(claim.nest, claim.code, &[])
}

fn check_under<'c>(nest: &Nest, code: &'c Code, passed: &[Passed<'c>]) -> Result<(), Failure> {
    match code {
        Code::For(own) => check_under(nest, &own.body, passed),
        Code::At { body, .. } | Code::Hold { body, .. } | Code::Pack { body, .. } => check_under(nest, body, passed),
        Code::Fill(instance) => Err(Violation::Stray(instance.statement).into()),
        Code::Block(parts) => parts.iter().try_for_each(|part| check_under(nest, part, passed)),
        Code::If { guards, then, otherwise, .. } => {
            let more = guards.iter().map(|test| (test, otherwise.is_nothing()));
            check_under(nest, then, &Vec::from_iter(passed.iter().copied().chain(more)))?;
            check_under(nest, otherwise, passed)
        }
        Code::Instance(instance) => {
            let statement = &nest.statements[instance.statement];
            let test = |&guard: &Guard| GuardTest { guard, index: instance.buffer_indices.get(&guard.slot).cloned() };
            let own = Vec::from_iter(statement.guards.iter().map(test));
            let is_tested = own.iter().all(|test| passed.iter().any(|(other, _)| *other == test));
            let is_skipped_rightly = passed.iter().all(|&(test, skips)| !skips || own.contains(test));
            let is_stale =
                passed.iter().any(|(test, _)| statement.outputs.iter().any(|output| output.0 == test.guard.slot));
            require(is_tested && is_skipped_rightly && !is_stale, Violation::Misguarded(instance.statement))
        }
    }
}
