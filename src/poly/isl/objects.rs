//! isl's sets and relations.

use std::ffi::{CString, c_char};
use std::mem::ManuallyDrop;

use super::context::{Isl, IslError};
use super::ffi::*;
use super::print::{Print, Union};
use crate::poly::sets::{Pairs, Points};

/// Declares a type that owns one reference to an isl object, or null.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, $copy:ident, $free:ident) => {
        $(#[$doc])*
        pub struct $name<'i>(pub(super) Raw, pub(super) &'i Isl);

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
pub(super) use object;

/// Declares methods that hand their operands over to an isl function.
macro_rules! consuming {
    ($($(#[$doc:meta])* $name:ident($($operand:ident: $ty:ident)?) -> $result:ident = $function:ident;)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $operand: $ty<'i>)?) -> $result<'i> {
            let isl = self.1;
            // SAFETY: the function takes over each reference, and accepts null.
            let result = unsafe { $function(ManuallyDrop::new(self).0 $(, ManuallyDrop::new($operand).0)?) };
            $result(isl.made(result), isl)
        }
    )*};
}

object!(
    /// A set of integer points in one space, or of parameter values.
    Set, isl_set_copy, isl_set_free
);
object!(
    /// A set of points in any number of spaces.
    UnionSet, isl_union_set_copy, isl_union_set_free
);
object!(
    /// A relation between points of any number of spaces.
    Relation, isl_union_map_copy, isl_union_map_free
);

/// Makes sets and relations over the same parameters.
pub struct Universe<'i> {
    isl: &'i Isl,
    parameters: Vec<usize>,
}

impl<'i> Universe<'i> {
    pub fn new(isl: &'i Isl, parameters: Vec<usize>) -> Self {
        Self { isl, parameters }
    }

    pub fn parameters(&self) -> &[usize] {
        &self.parameters
    }

    /// The pieces, of which there is at least one, lie in one space.
    pub fn set(&self, pieces: &[Points]) -> Set<'i> {
        Set(self.read(pieces, isl_set_read_from_str), self.isl)
    }

    pub fn union_set(&self, pieces: &[Points]) -> UnionSet<'i> {
        UnionSet(self.read(pieces, isl_union_set_read_from_str), self.isl)
    }

    pub fn relation(&self, pieces: &[Pairs]) -> Relation<'i> {
        Relation(self.read(pieces, isl_union_map_read_from_str), self.isl)
    }

    fn read(&self, pieces: &[impl Print], parse: unsafe extern "C" fn(Raw, *const c_char) -> Raw) -> Raw {
        if self.isl.status().is_err() {
            return std::ptr::null_mut();
        }
        let text = CString::new(Union(&self.parameters, pieces).to_string()).expect("the printer writes no NUL");
        // SAFETY: the context and the text are alive.
        self.isl.made(unsafe { parse(self.isl.raw, text.as_ptr()) })
    }
}

impl<'i> Set<'i> {
    consuming! {
        /// The parameter values for which the set has a point.
        params() -> Set = isl_set_params;
        coalesce() -> Set = isl_set_coalesce;
        /// A superset without existential variables, on which later operations stay cheap.
        relaxed() -> Set = isl_set_remove_divs;
        intersect(other: Set) -> Set = isl_set_intersect;
        intersect_params(params: Set) -> Set = isl_set_intersect_params;
        subtract(other: Set) -> Set = isl_set_subtract;
        /// Drops the constraints that `context` implies.
        gist(context: Set) -> Set = isl_set_gist;
    }

    pub fn is_empty(&self) -> Result<bool, IslError> {
        // SAFETY: the set is alive or null.
        Ok(self.1.answer(unsafe { isl_set_is_empty(self.0) })? > 0)
    }
}

impl<'i> Relation<'i> {
    consuming! {
        reverse() -> Relation = isl_union_map_reverse;
        domain() -> UnionSet = isl_union_map_domain;
        union(other: Relation) -> Relation = isl_union_map_union;
        intersect(other: Relation) -> Relation = isl_union_map_intersect;
        intersect_domain(points: UnionSet) -> Relation = isl_union_map_intersect_domain;
        intersect_range(points: UnionSet) -> Relation = isl_union_map_intersect_range;
        subtract_range(points: UnionSet) -> Relation = isl_union_map_subtract_range;
        /// This relation and then `other`.
        then(other: Relation) -> Relation = isl_union_map_apply_range;
        /// The pairs whose first image, under this relation, comes before the second, under `other`.
        before(other: Relation) -> Relation = isl_union_map_lex_lt_union_map;
    }

    pub fn is_empty(&self) -> Result<bool, IslError> {
        // SAFETY: the relation is alive or null.
        Ok(self.1.answer(unsafe { isl_union_map_is_empty(self.0) })? > 0)
    }
}
