//! Integer sets and relations: a safe wrapper of the isl inside LLVM's shared library.
//!
//! An object is null once an operation has failed or the budget has run out, and isl passes null on.
//! So a computation is a plain chain of calls, and only the question at its end returns an `Option`.
#![allow(unsafe_code)]

mod expr;
mod ffi;

use std::ffi::CString;
use std::mem::ManuallyDrop;

pub use expr::{Expr, Operator};
use ffi::*;

/// An isl context, which belongs to one thread.
pub struct Isl(Raw);

/// Declares a type that owns one reference to an isl object, or null.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, $copy:ident, $free:ident) => {
        $(#[$doc])*
        pub struct $name<'i>(Raw, &'i Isl);

        impl Clone for $name<'_> {
            fn clone(&self) -> Self {
                // SAFETY: the object is alive or null.
                Self(unsafe { $copy(self.0) }, self.1)
            }
        }

        impl Drop for $name<'_> {
            fn drop(&mut self) {
                // SAFETY: this reference is ours to give up.
                unsafe { $free(self.0) };
            }
        }
    };
}
use object;

/// Declares methods that hand their operands over to an isl function.
macro_rules! consuming {
    ($($(#[$doc:meta])* $name:ident($($operand:ident: $ty:ty)?) = $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $operand: $ty)?) -> Self {
            let isl = self.1;
            // SAFETY: the function takes over each reference, and accepts null.
            Self(unsafe { $function(ManuallyDrop::new(self).0 $(, ManuallyDrop::new($operand).0)?) }, isl)
        }
    )*};
}

object!(
    /// A set of integer points, or of parameter values.
    Set, isl_set_copy, isl_set_free
);
object!(
    /// A relation between points of any number of spaces.
    Relation, isl_union_map_copy, isl_union_map_free
);
object!(
    /// A schedule tree.
    Schedule, isl_schedule_copy, isl_schedule_free
);

impl Isl {
    /// A context in which everything fails after `operations` steps.
    pub fn new(operations: u32) -> Self {
        // SAFETY: the context is fresh.
        unsafe {
            let context = isl_ctx_alloc();
            assert!(!context.is_null(), "out of memory");
            isl_options_set_on_error(context, ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(context, operations.into());
            Self(context)
        }
    }

    /// Starts the budget afresh.
    pub fn refill(&self) {
        // SAFETY: the context is alive.
        unsafe {
            isl_ctx_reset_operations(self.0);
            isl_ctx_reset_error(self.0);
        }
    }

    /// Whether something has failed since the last refill. No answer is trusted from then on.
    pub fn has_failed(&self) -> bool {
        // SAFETY: the context is alive.
        unsafe { isl_ctx_last_error(self.0) != 0 }
    }

    pub fn set(&self, text: &str) -> Set<'_> {
        Set(self.read(text, isl_set_read_from_str), self)
    }

    pub fn relation(&self, text: &str) -> Relation<'_> {
        Relation(self.read(text, isl_union_map_read_from_str), self)
    }

    /// Reads a schedule tree in isl's YAML form.
    pub fn schedule(&self, text: &str) -> Schedule<'_> {
        Schedule(self.read(text, isl_schedule_read_from_str), self)
    }

    fn read(&self, text: &str, parse: unsafe extern "C" fn(Raw, *const std::ffi::c_char) -> Raw) -> Raw {
        let text = CString::new(text).ok().filter(|_| !self.has_failed());
        // SAFETY: the context and the text are alive.
        text.map_or(std::ptr::null_mut(), |text| unsafe { parse(self.0, text.as_ptr()) })
    }

    fn answer(&self, answer: i32) -> Option<bool> {
        (answer >= 0 && !self.has_failed()).then_some(answer > 0)
    }
}

impl Drop for Isl {
    fn drop(&mut self) {
        // SAFETY: every object borrows the context, so none is left.
        unsafe { isl_ctx_free(self.0) }
    }
}

impl Set<'_> {
    consuming! {
        /// The parameter values for which the set has a point.
        params() = isl_set_params;
        coalesce() = isl_set_coalesce;
        /// A superset without existential variables, on which later operations stay cheap.
        relaxed() = isl_set_remove_divs;
        intersect(other: Self) = isl_set_intersect;
        intersect_params(params: Self) = isl_set_intersect_params;
        subtract(other: Self) = isl_set_subtract;
        /// Drops the constraints that `context` implies.
        gist(context: Self) = isl_set_gist;
    }

    pub fn is_empty(&self) -> Option<bool> {
        // SAFETY: the set is alive or null.
        self.1.answer(unsafe { isl_set_is_empty(self.0) })
    }
}

impl Relation<'_> {
    consuming! {
        reverse() = isl_union_map_reverse;

        intersect(other: Self) = isl_union_map_intersect;

        /// The pairs whose first image, under this relation, comes before the second, under `other`.
        before(other: Self) = isl_union_map_lex_lt_union_map;
    }

    /// Whether the second of some pair has an earlier time than the first.
    pub fn runs_backwards_under(self, times: &Self) -> Option<bool> {
        let reversed = times.clone().before(times.clone()).reverse().intersect(self);
        // SAFETY: the relation is alive or null.
        reversed.1.answer(unsafe { isl_union_map_is_empty(reversed.0) }).map(|none| !none)
    }
}

impl<'i> Schedule<'i> {
    /// The time at which each instance runs.
    pub fn times(&self) -> Relation<'i> {
        // SAFETY: the schedule is alive or null, and is only read.
        Relation(unsafe { isl_schedule_get_map(self.0) }, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_are_exact_or_missing() {
        let odd_and_even = "[n] -> { [i] : exists a, b : i = 2a and i = 2b + 1 and 0 <= i < n }";
        assert_eq!(Isl::new(100_000).set(odd_and_even).is_empty(), Some(true));
        assert_eq!(Isl::new(100_000).set("[n] -> { [i] : 0 <= i < n }").is_empty(), Some(false));
        assert_eq!(Isl::new(100_000).set("{ [i] : i * i }").is_empty(), None);
        assert_eq!(Isl::new(3).set(odd_and_even).is_empty(), None);
    }
}
