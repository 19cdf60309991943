//! What families tell an explanation while they run.

use std::sync::{Mutex, MutexGuard, PoisonError};

use egg::{Analysis, Id, Language};

use super::account::{Account, account};
use crate::capture::RoundRecorder;
use crate::egraph::{Extracted, Graph};
use crate::llvm::Listing;

/// Collects the accounts of one function's graphs. They come in order, as one thread works on a function.
pub struct Scribe<'a> {
    pub function: &'a str,
    pub listing: &'a Listing,
    accounts: Mutex<Vec<Account>>,
}

impl<'a> Scribe<'a> {
    pub fn new(function: &'a str, listing: &'a Listing) -> Self {
        Self { function, listing, accounts: Mutex::default() }
    }

    pub fn accounts(&self) -> MutexGuard<'_, Vec<Account>> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that the family kept those terms of the last graph for which `is_kept`, whatever was extracted.
    pub fn dismiss(&self, family: &str, reason: &str, is_kept: impl Fn(Id) -> bool) {
        if let Some(account) = self.accounts().last_mut().filter(|account| account.family == family) {
            account.dismiss(reason, is_kept);
        }
    }

    /// Closes the account of a graph that covers `parts` of the function, if there was one.
    /// Unless it is refused, it supersedes the earlier graphs of those parts.
    pub fn settle(&self, family: &str, parts: Vec<usize>, refusal: Option<&str>) {
        let mut accounts = self.accounts();
        let Some((last, earlier)) = accounts.split_last_mut() else { return };
        if last.family != family || !last.parts.is_empty() {
            return;
        }
        match refusal {
            Some(reason) => last.dismiss(reason, |_| true),
            None => {
                let overlaps = |account: &&mut Account| account.parts.iter().any(|part| parts.contains(part));
                let reason = "it does better together with its neighbours";
                earlier.iter_mut().filter(overlaps).for_each(|account| account.dismiss(reason, |_| true));
            }
        }
        last.parts = parts;
    }
}

impl RoundRecorder<'_> {
    /// Takes the account of a graph, if it kept a journal. A family may give up before it has `extracted`.
    pub(crate) fn explain<L: Language, N: Analysis<L>>(
        self,
        graph: &Graph<L, N>,
        extracted: Option<&Extracted<'_, L, N>>,
        label: impl Fn(Id, &L) -> String,
    ) {
        if let (Some(scribe), Some(account)) = (self.recorder.scribe, account(graph, extracted, &label)) {
            scribe.accounts().push(Account { family: self.family, round: self.round, ..account });
        }
    }
}
