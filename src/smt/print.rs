//! Terms and commands, in SMT-LIB.
//!
//! Each term is bound by a `let`, so the text grows with the graph and not with the tree. `x * x == 0` is:
//!
//! ```text
//! (let ((t0 u0)) (let ((t1 (bvmul t0 t0))) (let ((t2 (_ bv0 8))) (let ((t3 (= t1 t2))) t3))))
//! ```

use std::cmp::Ordering;
use std::fmt::{self, Display, Formatter};

use super::term::{Bool, Class, FloatFormat, FloatOp, Op, Reading, RealOp, Rounding, Sort, TermId, TermNode, Terms};

/// A `double` has at most this many decimal places.
const DECIMAL_PLACES: usize = 1074;

/// A goal, with the terms that the solver must read for it.
pub struct Formula<'t> {
    goal: Bool<'t>,
    nodes: Vec<(TermId, TermNode)>,
}

/// What a formula is about, which decides how it is solved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Theory {
    BitVectors,
    Floats,
    Reals,
}

#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// Silences the replies that say nothing, and lets Z3 fix unspecified results, at which no semantics looks.
    Configure,
    Push,
    Pop,
    /// With the declarations that it needs.
    Assert(&'a Formula<'a>),
    /// Within this many of Z3's resource units.
    Check(Theory, u32),
    /// Of the unknowns with these numbers.
    GetValues(&'a [usize]),
    Echo(&'static str),
}

impl<'t> Formula<'t> {
    pub fn new(goal: Bool<'t>) -> Self {
        Self { goal, nodes: goal.terms().reached_from(goal.id(), Reading::Definition) }
    }

    /// Each with its number.
    pub fn unknowns(&self) -> impl Iterator<Item = (usize, Sort)> {
        self.nodes.iter().filter_map(|(_, node)| match node.op {
            Op::Unknown(number) => Some((number, node.sort)),
            _ => None,
        })
    }

    pub fn theory(&self) -> Theory {
        let theories = self.nodes.iter().map(|(_, node)| match node.sort {
            Sort::Bool | Sort::Bits(_) => Theory::BitVectors,
            Sort::Float(_) => Theory::Floats,
            Sort::Real => Theory::Reals,
        });
        theories.fold(Theory::BitVectors, Theory::max)
    }
}

impl Display for Command<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Configure => {
                f.write_str("(set-option :print-success false)(set-option :rewriter.hi_fp_unspecified true)")
            }
            Self::Push => f.write_str("(push)"),
            Self::Pop => f.write_str("(pop)"),
            Self::Assert(formula) => {
                for (number, sort) in formula.unknowns() {
                    write!(f, "(declare-const u{number} {sort})")?;
                }
                write!(f, "(assert {formula})")
            }
            Self::Check(theory, steps) => {
                let tactic = match theory {
                    Theory::BitVectors => "(then simplify propagate-values bit-blast sat)",
                    Theory::Floats => "(then simplify fpa2bv simplify propagate-values bit-blast aig sat)",
                    Theory::Reals => "(then simplify (or-else qfnra-nlsat smt))",
                };
                write!(f, "(set-option :rlimit {steps})(check-sat-using {tactic})(set-option :rlimit 0)")
            }
            Self::GetValues(unknowns) => {
                f.write_str("(get-value (")?;
                for number in unknowns {
                    write!(f, " u{number}")?;
                }
                f.write_str("))")
            }
            Self::Echo(word) => write!(f, "(echo \"{word}\")"),
        }
    }
}

impl Display for Sort {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("Bool"),
            Self::Bits(width) => write!(f, "(_ BitVec {width})"),
            Self::Float(format) => write!(f, "(_ FloatingPoint {format})"),
            Self::Real => f.write_str("Real"),
        }
    }
}

impl Display for FloatFormat {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.exponent_bits, self.significand_bits)
    }
}

impl Display for Formula<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (id, node) in &self.nodes {
            write!(f, "(let ((t{} ", id.index())?;
            write_node(f, self.goal.terms(), node)?;
            f.write_str(")) ")?;
        }
        write!(f, "t{}{}", self.goal.id().index(), ")".repeat(self.nodes.len()))
    }
}

fn write_node(f: &mut Formatter<'_>, terms: &Terms, node: &TermNode) -> fmt::Result {
    if let Some(definition) = node.definition {
        return write!(f, "t{}", definition.index());
    }
    let by_sort = |on_truths, on_bits| if node.sort == Sort::Bool { on_truths } else { on_bits };
    let width = || node.sort.width().unwrap_or(0);
    let added_bits = || width() - terms.node(node.operands[0]).sort.width().unwrap_or(0);
    match node.op {
        Op::Unknown(number) => return write!(f, "u{number}"),
        Op::Constant(bits) => return write_constant(f, node.sort, bits),
        Op::Equal => f.write_str("(="),
        Op::Ite => f.write_str("(ite"),
        Op::Not => f.write_str(by_sort("(not", "(bvnot")),
        Op::And => f.write_str(by_sort("(and", "(bvand")),
        Op::Or => f.write_str(by_sort("(or", "(bvor")),
        Op::Xor => f.write_str("(bvxor"),
        Op::Add => f.write_str("(bvadd"),
        Op::Sub => f.write_str("(bvsub"),
        Op::Mul => f.write_str("(bvmul"),
        Op::UDiv => f.write_str("(bvudiv"),
        Op::URem => f.write_str("(bvurem"),
        Op::SDiv => f.write_str("(bvsdiv"),
        Op::SRem => f.write_str("(bvsrem"),
        Op::Shl => f.write_str("(bvshl"),
        Op::LShr => f.write_str("(bvlshr"),
        Op::AShr => f.write_str("(bvashr"),
        Op::ULess => f.write_str("(bvult"),
        Op::SLess => f.write_str("(bvslt"),
        Op::Extract(low) => write!(f, "((_ extract {} {low})", low + width() - 1),
        Op::ZeroExtend => write!(f, "((_ zero_extend {})", added_bits()),
        Op::SignExtend => write!(f, "((_ sign_extend {})", added_bits()),
        Op::Concat => f.write_str("(concat"),
        Op::Float(op) => open_float(f, op, node.sort),
        Op::Real(RealOp::Add) => f.write_str("(+"),
        Op::Real(RealOp::Sub | RealOp::Negate) => f.write_str("(-"),
        Op::Real(RealOp::Mul) => f.write_str("(*"),
        Op::Real(RealOp::Div) => f.write_str("(/"),
        Op::Real(RealOp::Less) => f.write_str("(<"),
    }?;
    for operand in &node.operands {
        write!(f, " t{}", operand.index())?;
    }
    f.write_str(")")
}

/// All that comes before the operands.
fn open_float(f: &mut Formatter<'_>, op: FloatOp, result: Sort) -> fmt::Result {
    f.write_str(match (op, result) {
        (FloatOp::FromBits, Sort::Float(format)) => return write!(f, "((_ to_fp {format})"),
        (FloatOp::Convert | FloatOp::FromSigned, Sort::Float(format)) => return write!(f, "((_ to_fp {format}) RNE"),
        (FloatOp::ToSigned, Sort::Bits(width)) => return write!(f, "((_ fp.to_sbv {width}) RTZ"),
        (FloatOp::FromBits | FloatOp::Convert | FloatOp::FromSigned | FloatOp::ToSigned, _) => {
            unreachable!("the operator fixes the kind")
        }
        (FloatOp::ToBits, _) => "(fp.to_ieee_bv",
        (FloatOp::Integral(Rounding::TowardsZero), _) => "(fp.roundToIntegral RTZ",
        (FloatOp::Remainder | FloatOp::Integral(_), _) => unreachable!("its definition is printed"),
        (FloatOp::Negate, _) => "(fp.neg",
        (FloatOp::Abs, _) => "(fp.abs",
        (FloatOp::Add, _) => "(fp.add RNE",
        (FloatOp::Multiply, _) => "(fp.mul RNE",
        (FloatOp::Divide, _) => "(fp.div RNE",
        (FloatOp::Sqrt, _) => "(fp.sqrt RNE",
        (FloatOp::Fma, _) => "(fp.fma RNE",
        (FloatOp::Compare(Ordering::Less), _) => "(fp.lt",
        (FloatOp::Compare(Ordering::Equal), _) => "(fp.eq",
        (FloatOp::Compare(Ordering::Greater), _) => "(fp.gt",
        (FloatOp::Is(Class::NaN), _) => "(fp.isNaN",
        (FloatOp::Is(Class::Infinite), _) => "(fp.isInfinite",
        (FloatOp::Is(Class::Zero), _) => "(fp.isZero",
        (FloatOp::Is(Class::Subnormal), _) => "(fp.isSubnormal",
        (FloatOp::Is(Class::Negative), _) => "(fp.isNegative",
    })
}

fn write_constant(f: &mut Formatter<'_>, sort: Sort, bits: u128) -> fmt::Result {
    match sort {
        Sort::Bool => write!(f, "{}", bits == 1),
        Sort::Bits(width) => write!(f, "(_ bv{bits} {width})"),
        Sort::Float(_) => unreachable!("a constant float is made from bits"),
        Sort::Real => {
            let value = f64::from_bits(bits as u64);
            let digits = format!("{:.DECIMAL_PLACES$}", value.abs());
            let digits = digits.trim_end_matches('0');
            if value < 0.0 { write!(f, "(- {digits}0)") } else { write!(f, "{digits}0") }
        }
    }
}
