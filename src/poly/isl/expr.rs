//! isl's generated expressions, copied into plain Rust trees.

use std::ffi::CStr;
use std::mem::ManuallyDrop;

use super::ffi::*;
use super::{Isl, Set, object};

/// Larger constants are refused, which keeps generated arithmetic far from the ends of 64 bits.
const MAX_CONSTANT: u64 = 1 << 48;

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Int(i64),
    /// The parameter called `p` and this number.
    Parameter(usize),
    /// The counter of a new loop. isl makes none.
    Counter(usize),
    /// No operand can trap, so all may be evaluated. Divisors are positive constants.
    Apply(Operator, Vec<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    And,
    Or,
    Max,
    Min,
    Negate,
    Add,
    Sub,
    Mul,
    /// Rounds towards zero.
    Div,
    FloorDiv,
    Rem,
    Select,
    Eq,
    Le,
    Lt,
    Ge,
    Gt,
}

/// In the order of `isl_ast_expr_op_type`.
const OPERATORS: [Operator; 22] = {
    use Operator::*;
    [
        And, And, Or, Or, Max, Min, Negate, Add, Sub, Mul, Div, FloorDiv, Div, Rem, Rem, Select, Select, Eq, Le, Lt,
        Ge, Gt,
    ]
};

object!(Build, isl_ast_build_copy, isl_ast_build_free);
object!(Tree, isl_ast_expr_copy, isl_ast_expr_free);
object!(Name, isl_id_copy, isl_id_free);
object!(Number, isl_val_copy, isl_val_free);

impl<'i> Build<'i> {
    fn new(context: &Set<'i>) -> Option<Self> {
        // SAFETY: the copy is handed over.
        let build = Self(unsafe { isl_ast_build_from_context(isl_set_copy(context.0)) }, context.1);
        (!build.0.is_null()).then_some(build)
    }
}

impl Set<'_> {
    /// A test for this set of parameter values, given that they are in `context`.
    pub fn test(self, context: &Self) -> Option<Expr> {
        let build = Build::new(context)?;
        // SAFETY: the build is alive, and the set is handed over.
        Tree(unsafe { isl_ast_build_expr_from_set(build.0, ManuallyDrop::new(self).0) }, context.1).read()
    }

    /// The least and greatest value of each dimension. The set must have a point throughout `context`.
    pub fn bounds(&self, context: &Self) -> Option<Vec<[Expr; 2]>> {
        let build = Build::new(context)?;
        // SAFETY: the set is alive or null.
        let dimensions = unsafe { isl_set_dim(self.0, DIM_SET) };
        let bound = |extreme: unsafe extern "C" fn(Raw, i32) -> Raw, dimension| {
            // SAFETY: the build is alive, and each intermediate object is handed over.
            Tree(unsafe { isl_ast_build_expr_from_pw_aff(build.0, extreme(isl_set_copy(self.0), dimension)) }, self.1)
                .read()
        };
        let both = |dimension| Some([bound(isl_set_dim_min, dimension)?, bound(isl_set_dim_max, dimension)?]);
        (dimensions >= 0).then(|| (0..dimensions).map(both).collect())?
    }
}

impl Name<'_> {
    fn read(self) -> Option<usize> {
        // SAFETY: the id is alive or null, and its name lives as long as it does.
        unsafe { CStr::from_ptr(isl_id_get_name(self.0).as_ref()?) }.to_str().ok()?.strip_prefix('p')?.parse().ok()
    }
}

impl Tree<'_> {
    fn read(self) -> Option<Expr> {
        let Self(expr, isl) = self;
        if expr.is_null() {
            return None;
        }
        // SAFETY: the expression is alive and is asked only what its type has.
        let read = unsafe {
            match isl_ast_expr_get_type(expr) {
                0 => {
                    let operator = *OPERATORS.get(usize::try_from(isl_ast_expr_op_get_type(expr)).ok()?)?;
                    let read = |index| Tree(isl_ast_expr_op_get_arg(expr, index), isl).read();
                    Expr::Apply(operator, (0..isl_ast_expr_op_get_n_arg(expr)).map(read).collect::<Option<_>>()?)
                }
                1 => Expr::Parameter(Name(isl_ast_expr_get_id(expr), isl).read()?),
                _ => {
                    let number = Number(isl_ast_expr_get_val(expr), isl);
                    Expr::Int(Some(isl_val_get_num_si(number.0)).filter(|value| value.unsigned_abs() <= MAX_CONSTANT)?)
                }
            }
        };
        (!isl.has_failed()).then_some(read)
    }
}
