//! An isl context: its budget, and the first thing that went wrong in it.

use std::cell::RefCell;
use std::ffi::CStr;

use super::ffi::*;

/// Why isl gave no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IslError {
    OverBudget,
    /// An expression has a constant too large to compute with.
    LargeConstant,
    /// isl refused its input, or failed. That is a bug, here or there.
    Internal(String),
}

/// It belongs to one thread.
pub struct Isl {
    pub(super) raw: Raw,
    /// isl keeps only the last error, and one failure leads to others.
    first_error: RefCell<Option<IslError>>,
}

impl Isl {
    /// A context in which everything fails after `operations` steps.
    pub fn new(operations: u32) -> Self {
        // SAFETY: the context is fresh.
        unsafe {
            let raw = isl_ctx_alloc();
            assert!(!raw.is_null(), "out of memory");
            isl_options_set_on_error(raw, ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(raw, operations.into());
            Self { raw, first_error: RefCell::new(None) }
        }
    }

    /// Starts the budget afresh, and forgets any error.
    pub fn refill(&self) {
        self.first_error.take();
        // SAFETY: the context is alive.
        unsafe {
            isl_ctx_reset_operations(self.raw);
            isl_ctx_reset_error(self.raw);
        }
    }

    /// The first error since the last refill. No answer is trusted from then on.
    pub(super) fn status(&self) -> Result<(), IslError> {
        self.first_error.borrow().clone().map_or(Ok(()), Err)
    }

    /// Must follow each call of isl. `has_failed` is what its result says.
    pub(super) fn note(&self, has_failed: bool) {
        // SAFETY: the context is alive.
        if self.status().is_ok() && (has_failed || unsafe { isl_ctx_last_error(self.raw) } != 0) {
            self.first_error.replace(Some(self.diagnose()));
        }
    }

    /// Like [`Self::note`], for a call that makes an object.
    pub(super) fn made(&self, object: Raw) -> Raw {
        self.note(object.is_null());
        object
    }

    /// The answer of a call that gives -1 for an error.
    pub(super) fn answer(&self, answer: i32) -> Result<i32, IslError> {
        self.note(answer < 0);
        self.status().map(|()| answer)
    }

    /// isl's own error code will not do: its parser reports a spent budget as bad syntax. But the budget is spent
    /// exactly if isl cannot make even a number.
    fn diagnose(&self) -> IslError {
        // SAFETY: the context is alive, its message is copied before the next call, and the number is ours to free.
        unsafe {
            let message = isl_ctx_last_error_msg(self.raw).as_ref().map(|text| CStr::from_ptr(text).to_string_lossy());
            let message = format!("isl failed: {}", message.as_deref().unwrap_or("it gave no reason"));
            let probe = isl_val_zero(self.raw);
            isl_val_free(probe);
            if probe.is_null() { IslError::OverBudget } else { IslError::Internal(message) }
        }
    }
}

impl Drop for Isl {
    fn drop(&mut self) {
        // SAFETY: every object borrows the context, so none is left.
        unsafe { isl_ctx_free(self.raw) }
    }
}
