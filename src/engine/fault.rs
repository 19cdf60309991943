//! Saying where a fault of eqopt's own happened.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::error::Error;

/// Runs `work`. A panic or an internal error in it becomes an internal error that names `place`.
pub fn within<T>(place: impl Display, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    // What `work` leaves half done is dropped with the snapshot.
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Err(Error::Internal(cause))) => Err(Error::Internal(format!("{place}: {cause}"))),
        Ok(result) => result,
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Error::Internal(format!("{place}: {}", cause.unwrap_or("a panic"))))
        }
    }
}
