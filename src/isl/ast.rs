//! isl's generated loops and expressions, copied into plain Rust trees.

use std::ffi::CStr;
use std::mem::ManuallyDrop;

use super::ffi::*;
use super::{Isl, Schedule, Set, object};

/// Larger constants are refused, which keeps generated arithmetic far from the ends of 64 bits.
const MAX_CONSTANT: u64 = 1 << 48;

#[derive(Clone, Debug, PartialEq)]
pub enum Ast {
    For {
        counter: String,
        start: Expr,
        test: Expr,
        step: Expr,
        body: Box<Ast>,
    },
    If {
        test: Expr,
        then: Box<Ast>,
        otherwise: Box<Ast>,
    },
    Block(Vec<Ast>),
    /// What came from under a mark in the schedule tree.
    Mark(String, Box<Ast>),
    /// The instance of the named statement at these coordinates.
    Instance(String, Vec<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Int(i64),
    Name(String),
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
    Call,
}

impl Expr {
    pub fn contains(&self, part: &Self) -> bool {
        self == part
            || matches!(self, Self::Apply(_, operands) if operands.iter().any(|operand| operand.contains(part)))
    }

    pub fn replace(&mut self, old: &Self, new: &Self) {
        if self == old {
            self.clone_from(new);
        } else if let Self::Apply(_, operands) = self {
            operands.iter_mut().for_each(|operand| operand.replace(old, new));
        }
    }
}

/// In the order of `isl_ast_expr_op_type`.
const OPERATORS: [Operator; 23] = {
    use Operator::*;
    [
        And, And, Or, Or, Max, Min, Negate, Add, Sub, Mul, Div, FloorDiv, Div, Rem, Rem, Select, Select, Eq, Le, Lt,
        Ge, Gt, Call,
    ]
};

object!(Build, isl_ast_build_copy, isl_ast_build_free);
object!(Node, isl_ast_node_copy, isl_ast_node_free);
object!(Nodes, isl_ast_node_list_copy, isl_ast_node_list_free);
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

impl<'i> Schedule<'i> {
    /// Loops that run the schedule, for parameters in `context`.
    pub fn generate(self, context: &Set<'i>) -> Option<Ast> {
        let build = Build::new(context)?;
        // SAFETY: the build is alive, and the schedule is handed over.
        Node(unsafe { isl_ast_build_node_from_schedule(build.0, ManuallyDrop::new(self).0) }, context.1).read()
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

impl Node<'_> {
    fn read(self) -> Option<Ast> {
        let Self(node, isl) = self;
        if node.is_null() || isl.has_failed() {
            return None;
        }
        let expr = |raw| Tree(raw, isl).read();
        let child = |raw| Node(raw, isl).read().map(Box::new);
        // SAFETY: the node is alive and is asked only what its type has. Each answer is a new reference.
        unsafe {
            Some(match isl_ast_node_get_type(node) {
                1 => {
                    let Expr::Name(counter) = expr(isl_ast_node_for_get_iterator(node))? else { return None };
                    Ast::For {
                        counter,
                        start: expr(isl_ast_node_for_get_init(node))?,
                        test: expr(isl_ast_node_for_get_cond(node))?,
                        step: expr(isl_ast_node_for_get_inc(node))?,
                        body: child(isl_ast_node_for_get_body(node))?,
                    }
                }
                2 => Ast::If {
                    test: expr(isl_ast_node_if_get_cond(node))?,
                    then: child(isl_ast_node_if_get_then_node(node))?,
                    otherwise: match isl_ast_node_if_has_else_node(node) {
                        0 => Box::new(Ast::Block(Vec::new())),
                        _ => child(isl_ast_node_if_get_else_node(node))?,
                    },
                },
                3 => {
                    let list = Nodes(isl_ast_node_block_get_children(node), isl);
                    let read = |index| Node(isl_ast_node_list_get_at(list.0, index), isl).read();
                    Ast::Block((0..isl_ast_node_list_size(list.0)).map(read).collect::<Option<_>>()?)
                }
                4 => Ast::Mark(
                    Name(isl_ast_node_mark_get_id(node), isl).read()?,
                    child(isl_ast_node_mark_get_node(node))?,
                ),
                5 => {
                    let Expr::Apply(Operator::Call, call) = expr(isl_ast_node_user_get_expr(node))? else {
                        return None;
                    };
                    let [Expr::Name(name), coordinates @ ..] = &call[..] else { return None };
                    Ast::Instance(name.clone(), coordinates.to_vec())
                }
                _ => return None,
            })
        }
    }
}

impl Name<'_> {
    fn read(self) -> Option<String> {
        // SAFETY: the id is alive or null, and its name lives as long as it does.
        unsafe { CStr::from_ptr(isl_id_get_name(self.0).as_ref()?) }.to_str().ok().map(str::to_owned)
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
                1 => Expr::Name(Name(isl_ast_expr_get_id(expr), isl).read()?),
                _ => {
                    let number = Number(isl_ast_expr_get_val(expr), isl);
                    Expr::Int(Some(isl_val_get_num_si(number.0)).filter(|value| value.unsigned_abs() <= MAX_CONSTANT)?)
                }
            }
        };
        (!isl.has_failed()).then_some(read)
    }
}
