//! The expressions that isl generates, copied into plain Rust trees.

use std::ffi::CStr;
use std::mem::ManuallyDrop;

use super::context::{Isl, IslError};
use super::ffi::*;
use super::objects::{Set, object};
use crate::poly::expr::{Expr, Operator};

/// Larger constants are refused, which keeps generated arithmetic far from the ends of 64 bits.
const MAX_CONSTANT: i64 = 1 << 48;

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
    fn new(context: &Set<'i>) -> Result<Self, IslError> {
        let isl = context.1;
        isl.status()?;
        // SAFETY: the copy is handed over.
        let build = Self(isl.made(unsafe { isl_ast_build_from_context(isl_set_copy(context.0)) }), isl);
        isl.status().map(|()| build)
    }
}

impl Set<'_> {
    /// A test for this set of parameter values, given that they are in `context`.
    pub fn test(self, context: &Self) -> Result<Expr, IslError> {
        let (build, isl) = (Build::new(context)?, self.1);
        // SAFETY: the build is alive, and the set is handed over.
        Tree(isl.made(unsafe { isl_ast_build_expr_from_set(build.0, ManuallyDrop::new(self).0) }), isl).read()
    }

    /// The least and greatest value of each dimension. The set must have a point throughout `context`.
    pub fn bounds(&self, context: &Self) -> Result<Vec<[Expr; 2]>, IslError> {
        let (build, isl) = (Build::new(context)?, self.1);
        // SAFETY: the set is alive or null.
        let dimensions = isl.answer(unsafe { isl_set_dim(self.0, DIM_SET) })?;
        let bound = |extreme: unsafe extern "C" fn(Raw, i32) -> Raw, dimension| {
            // SAFETY: the build is alive, and each intermediate object is handed over.
            let tree =
                unsafe { isl_ast_build_expr_from_pw_aff(build.0, isl.made(extreme(isl_set_copy(self.0), dimension))) };
            Tree(isl.made(tree), isl).read()
        };
        (0..dimensions).map(|at| Ok([bound(isl_set_dim_min, at)?, bound(isl_set_dim_max, at)?])).collect()
    }
}

impl Name<'_> {
    /// The number of a parameter.
    fn read(self) -> Result<usize, IslError> {
        self.1.status()?;
        // SAFETY: the id is alive, and its name lives as long as it does.
        let name = unsafe { isl_id_get_name(self.0).as_ref().map(|name| CStr::from_ptr(name)) };
        let index = name.and_then(|name| name.to_str().ok()?.strip_prefix('p')?.parse().ok());
        index.ok_or_else(|| IslError::Internal(format!("isl used the unknown name {name:?}")))
    }
}

impl Number<'_> {
    fn read(self) -> Result<i64, IslError> {
        self.1.status()?;
        // SAFETY: the number is alive. To ask for one that does not fit a `long` would be an error.
        let value = unsafe {
            let is_small = isl_val_cmp_si(self.0, MAX_CONSTANT) <= 0 && isl_val_cmp_si(self.0, -MAX_CONSTANT) >= 0;
            is_small.then(|| isl_val_get_num_si(self.0))
        };
        self.1.note(false);
        self.1.status()?;
        value.ok_or(IslError::LargeConstant)
    }
}

impl Tree<'_> {
    fn read(self) -> Result<Expr, IslError> {
        let Self(expr, isl) = self;
        isl.status()?;
        // SAFETY: the expression is alive and is asked only what its type has.
        unsafe {
            match isl.answer(isl_ast_expr_get_type(expr))? {
                EXPR_OPERATION => {
                    let kind = isl.answer(isl_ast_expr_op_get_type(expr))?;
                    let unknown = || IslError::Internal(format!("isl used the unknown operator {kind}"));
                    let operator = *OPERATORS.get(kind as usize).ok_or_else(unknown)?;
                    let operand = |index| Tree(isl.made(isl_ast_expr_op_get_arg(expr, index)), isl).read();
                    let count = isl.answer(isl_ast_expr_op_get_n_arg(expr))?;
                    Ok(Expr::Apply(operator, (0..count).map(operand).collect::<Result<_, _>>()?))
                }
                EXPR_NAME => Name(isl.made(isl_ast_expr_get_id(expr)), isl).read().map(Expr::Parameter),
                _ => Number(isl.made(isl_ast_expr_get_val(expr)), isl).read().map(Expr::Int),
            }
        }
    }
}
