//! Offsets as sums of products, and the few other operations that a layout needs.
//!
//! The cost model counts the operations of a formula, and lowering emits the same ones. Division looks for the row
//! that the program has already computed: with `x` below 32,
//!
//! ```text
//! (128 y + 4 x + 1024) / 128  =  y + 8
//! ```
//!
//! so padding a tile changes a factor and adds no instruction. All arithmetic wraps at 32 bits.

use std::cmp::Reverse;

use indexmap::IndexSet;
use num_integer::Integer;
use rustc_hash::FxBuildHasher;
use smallvec::{SmallVec, smallvec};

use crate::gpu::inlined::InstanceId;
use crate::ir::Value;

/// Stands for any greater power of two.
pub const ANY_ALIGNMENT: u32 = 1 << 20;
/// A sum that stays nearer to zero than this has not wrapped.
const SMALL: i64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(usize);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    /// Sorted, and without a factor of zero.
    pub terms: SmallVec<[(NodeId, i32); 3]>,
    pub constant: i32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A value of the program, cut or sign-extended to 32 bits.
    Integer(InstanceId, Value),
    /// The distance of a pointer from the start of the array.
    Pointer(InstanceId, Value),
    /// Of what is not negative in a valid program. By a power of two it is signed, so that a stray read just below an
    /// array stays near it.
    Quotient(Sum, u32),
    /// By a power of two.
    Remainder(Sum, u32),
    Xor(Sum, Sum),
    /// `mapped` if the launch has the whole group of bytes that `offset` lies in, and otherwise `offset`.
    IfLaunched {
        offset: Sum,
        group: u32,
        mapped: Sum,
    },
}

/// What holds of a value of the program at one access.
#[derive(Clone, Copy)]
pub struct Fact {
    pub node: NodeId,
    pub range: Option<(i64, i64)>,
    pub align: u32,
}

/// Each node once.
#[derive(Clone, Default)]
pub struct Formulas(IndexSet<Node, FxBuildHasher>);

/// Builds formulas that are right wherever `facts` hold.
pub struct Algebra<'a> {
    pub formulas: &'a mut Formulas,
    pub facts: &'a [Fact],
}

/// The greatest power of two that divides `number`.
pub fn alignment_of(number: u32) -> u32 {
    1 << (number | ANY_ALIGNMENT).trailing_zeros()
}

impl Sum {
    pub fn constant(constant: i32) -> Self {
        Self { terms: SmallVec::new(), constant }
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn without_constant(&self) -> Self {
        Self { terms: self.terms.clone(), constant: 0 }
    }

    pub fn moved(&self, distance: i32) -> Self {
        Self { terms: self.terms.clone(), constant: self.constant.wrapping_add(distance) }
    }

    pub fn times(&self, factor: i32) -> Self {
        Self::default().plus(factor, self)
    }

    /// `self + factor * other`.
    pub fn plus(&self, factor: i32, other: &Self) -> Self {
        let mut sum = self.moved(other.constant.wrapping_mul(factor));
        for &(node, own) in &other.terms {
            match sum.terms.binary_search_by_key(&node, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.wrapping_add(own.wrapping_mul(factor)),
                Err(at) => sum.terms.insert(at, (node, own.wrapping_mul(factor))),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    /// `(whole, rest)` such that this is `divisor * whole + rest`.
    pub fn split(&self, divisor: u32) -> (Self, Self) {
        let divisor = divisor as i32;
        let (mut whole, mut rest) =
            (Self::constant(self.constant.div_euclid(divisor)), Self::constant(self.constant.rem_euclid(divisor)));
        for &(node, factor) in &self.terms {
            match factor % divisor {
                0 => whole.terms.push((node, factor / divisor)),
                _ => rest.terms.push((node, factor)),
            }
        }
        (whole, rest)
    }
}

impl Node {
    pub fn operands(&self) -> SmallVec<[&Sum; 2]> {
        match self {
            Self::Integer(..) | Self::Pointer(..) => SmallVec::new(),
            Self::Quotient(sum, _) | Self::Remainder(sum, _) => smallvec![sum],
            Self::Xor(a, b) | Self::IfLaunched { offset: a, mapped: b, .. } => smallvec![a, b],
        }
    }
}

impl Formulas {
    pub fn add(&mut self, node: Node) -> Sum {
        Sum { terms: smallvec![(NodeId(self.0.insert_full(node).0), 1)], constant: 0 }
    }
}

impl std::ops::Index<NodeId> for Formulas {
    type Output = Node;
    fn index(&self, id: NodeId) -> &Node {
        &self.0[id.0]
    }
}

impl Algebra<'_> {
    fn fact(&self, node: NodeId) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.node == node)
    }

    /// Its least and greatest value, if it cannot wrap.
    pub fn range(&self, sum: &Sum) -> Option<(i64, i64)> {
        let is_small = |&(low, high): &(i64, i64)| -SMALL < low && high < SMALL;
        let start = Some((sum.constant.into(), sum.constant.into())).filter(is_small)?;
        sum.terms.iter().try_fold(start, |(low, high), &(node, factor)| {
            let (first, last) = self.range_of(node).filter(is_small)?;
            let (a, b) = (first * i64::from(factor), last * i64::from(factor));
            Some((low + a.min(b), high + a.max(b))).filter(is_small)
        })
    }

    fn range_of(&self, node: NodeId) -> Option<(i64, i64)> {
        let unsigned = |sum| self.range(sum).filter(|range| range.0 >= 0);
        match &self.formulas[node] {
            Node::Integer(..) | Node::Pointer(..) => self.fact(node)?.range,
            Node::Quotient(sum, by) => unsigned(sum).map(|(low, high)| (low / i64::from(*by), high / i64::from(*by))),
            Node::Remainder(_, by) => Some((0, i64::from(*by) - 1)),
            Node::Xor(a, b) => {
                let greatest = unsigned(a)?.1.max(unsigned(b)?.1) as u64;
                Some((0, (greatest + 1).next_power_of_two() as i64 - 1))
            }
            Node::IfLaunched { .. } => None,
        }
    }

    /// A power of two that divides it.
    pub fn alignment(&self, sum: &Sum) -> u32 {
        let of_node = |node| match &self.formulas[node] {
            Node::Integer(..) | Node::Pointer(..) => self.fact(node).map_or(1, |fact| fact.align),
            Node::Quotient(..) => 1,
            other => other.operands().into_iter().map(|sum| self.alignment(sum)).fold(ANY_ALIGNMENT, u32::min),
        };
        let terms = sum.terms.iter().map(|&(node, factor)| of_node(node).saturating_mul(alignment_of(factor as u32)));
        terms.fold(alignment_of(sum.constant as u32), u32::min)
    }

    /// Of a sum that is not negative.
    pub fn quotient(&mut self, sum: &Sum, divisor: u32) -> Sum {
        let exact = self.range(sum).and_then(|_| {
            let (whole, rest) = sum.split(divisor);
            Some(whole.plus(1, &self.floor(&rest, divisor)?))
        });
        exact.unwrap_or_else(|| self.formulas.add(Node::Quotient(sum.clone(), divisor)))
    }

    /// Rounds down, and leaves out the terms that are too small to carry: `(64 y + 4 x) / 128` is `y / 2` for `x < 16`.
    fn floor(&mut self, sum: &Sum, divisor: u32) -> Option<Sum> {
        let mut by_size = sum.terms.clone();
        by_size.sort_by_key(|term| Reverse(term.1.unsigned_abs()));
        let common = by_size.iter().scan(divisor, |common, term| {
            *common = common.gcd(&term.1.unsigned_abs());
            Some(*common)
        });
        let (large, common) = [divisor].into_iter().chain(common).find_map(|common| {
            let (large, small) = sum.split(common);
            let (low, high) = self.range(&small)?;
            let carry = low.div_euclid(common.into());
            (carry == high.div_euclid(common.into())).then(|| (large.moved(carry as i32), common))
        })?;
        let divisor = divisor / common;
        if divisor == 1 {
            return Some(large);
        }
        let borrowed = self.range(&large)?.0.min(0).div_euclid(divisor.into()) as i32;
        let dividend = large.moved(-borrowed * divisor as i32);
        Some(self.formulas.add(Node::Quotient(dividend, divisor)).moved(borrowed))
    }

    /// By a power of two.
    pub fn remainder(&mut self, sum: &Sum, divisor: u32) -> Sum {
        let (_, rest) = sum.split(divisor);
        match self.range(&rest) {
            Some((0.., high)) if high < divisor.into() => rest,
            _ => self.formulas.add(Node::Remainder(rest, divisor)),
        }
    }

    pub fn xor(&mut self, a: &Sum, b: &Sum) -> Sum {
        match (a.as_constant(), b.as_constant()) {
            (Some(a), Some(b)) => Sum::constant(a ^ b),
            (Some(0), _) => b.clone(),
            (_, Some(0)) => a.clone(),
            _ => {
                let factors = a.terms.iter().chain(&b.terms).map(|term| term.1);
                let common = alignment_of(factors.fold(a.constant | b.constant, |all, factor| all | factor) as u32);
                self.formulas.add(Node::Xor(a.split(common).0, b.split(common).0)).times(common as i32)
            }
        }
    }
}
