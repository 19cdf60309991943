//! Trying every value of a formula's unknowns. Multiplication and division defeat the solver at
//! widths where this is still quick.

use symbolic_expressions::{Sexp, parser::parse_str};

use super::formula::{Formula, Smt, Sort};
use super::solver::Answer;

/// The most bits that the unknowns may have together.
const MAX_BITS: u32 = 18;

/// Computes from two operands and the width of the first. The caller cuts the result to width.
type Operator = fn(u128, u128, u32) -> u128;

enum Node {
    /// Some bits of the counter, from this position on.
    Unknown(u32),
    Number(u128),
    Binary(Operator, usize, usize),
    Choice(usize, usize, usize),
}

/// A formula as nodes with their widths. A Boolean is one bit.
#[derive(Default)]
struct Circuit {
    nodes: Vec<(Node, u32)>,
    /// The node of each shared term. The unknowns are the first nodes.
    terms: Vec<usize>,
}

/// Like [`Solver::solve`](super::solver::Solver::solve), for a small formula over bits alone.
pub fn solve(formula: &Formula, goal: &str, probes: &[Smt]) -> Option<Answer> {
    let (mut circuit, mut bits) = (Circuit::default(), 0);
    for sort in &formula.unknowns {
        let width = match *sort {
            Sort::Bool => 1,
            Sort::Bits(width) => width,
            Sort::Real => return None,
        };
        circuit.add(Node::Unknown(bits), width)?;
        bits = Some(bits + width).filter(|&bits| bits <= MAX_BITS)?;
    }
    for term in &formula.terms {
        let node = circuit.read(term)?;
        circuit.terms.push(node);
    }
    let goal = circuit.read(goal)?;
    let probes: Vec<_> = probes.iter().map(|probe| circuit.read(probe)).collect::<Option<_>>()?;
    let mut known = vec![(u128::MAX, 0); circuit.nodes.len()];
    Some(match (0..1 << bits).find(|&counter| circuit.value(goal, counter, &mut known) == 1) {
        Some(counter) => {
            Answer::Possible(probes.iter().map(|&probe| circuit.value(probe, counter, &mut known)).collect())
        }
        None => Answer::Impossible,
    })
}

fn signed(value: u128, width: u32) -> i128 {
    (value << (128 - width)) as i128 >> (128 - width)
}

/// An operator of SMT-LIB, and whether it is a comparison.
fn operator(name: &str) -> Option<(Operator, bool)> {
    let operator: Operator = match name {
        "bvadd" => |a, b, _| a.wrapping_add(b),
        "bvsub" => |a, b, _| a.wrapping_sub(b),
        "bvmul" => |a, b, _| a.wrapping_mul(b),
        "bvudiv" => |a, b, _| a.checked_div(b).unwrap_or(u128::MAX),
        "bvurem" => |a, b, _| a.checked_rem(b).unwrap_or(a),
        "bvsdiv" => |a, b, w| match (signed(a, w), signed(b, w)) {
            (a, 0) => (if a < 0 { 1 } else { -1i128 }) as u128,
            (a, b) => a.wrapping_div(b) as u128,
        },
        "bvsrem" => |a, b, w| if b == 0 { a } else { signed(a, w).wrapping_rem(signed(b, w)) as u128 },
        "bvshl" => |a, b, _| a.unbounded_shl(b.min(128) as u32),
        "bvlshr" => |a, b, _| a.unbounded_shr(b.min(128) as u32),
        "bvashr" => |a, b, w| (signed(a, w) >> b.min(127)) as u128,
        "bvand" => |a, b, _| a & b,
        "bvor" => |a, b, _| a | b,
        "bvxor" => |a, b, _| a ^ b,
        "bvnot" | "not" => |a, _, _| !a,
        "bvneg" => |a, _, _| a.wrapping_neg(),
        _ => return comparison(name).map(|operator| (operator, true)),
    };
    Some((operator, false))
}

fn comparison(name: &str) -> Option<Operator> {
    Some(match name {
        "=" => |a, b, _| (a == b).into(),
        "bvult" => |a, b, _| (a < b).into(),
        "bvule" => |a, b, _| (a <= b).into(),
        "bvugt" => |a, b, _| (a > b).into(),
        "bvuge" => |a, b, _| (a >= b).into(),
        "bvslt" => |a, b, w| (signed(a, w) < signed(b, w)).into(),
        "bvsle" => |a, b, w| (signed(a, w) <= signed(b, w)).into(),
        "bvsgt" => |a, b, w| (signed(a, w) > signed(b, w)).into(),
        "bvsge" => |a, b, w| (signed(a, w) >= signed(b, w)).into(),
        _ => return None,
    })
}

/// The words of `(_ NAME INDEX ...)` after the underscore.
fn indexed(items: &[Sexp]) -> Option<Vec<&str>> {
    let words: Vec<_> = items.iter().map(|item| item.string().ok().map(String::as_str)).collect::<Option<_>>()?;
    Some(words.strip_prefix(&["_"])?.to_vec())
}

impl Circuit {
    fn add(&mut self, node: Node, width: u32) -> Option<usize> {
        self.nodes.push((node, width));
        (width <= 128).then_some(self.nodes.len() - 1)
    }

    fn read(&mut self, term: &str) -> Option<usize> {
        self.compile(&parse_str(term).ok()?)
    }

    fn compile(&mut self, term: &Sexp) -> Option<usize> {
        let items = match term {
            Sexp::List(items) => items,
            Sexp::String(word) if let Ok(truth) = word.parse::<bool>() => {
                return self.add(Node::Number(truth.into()), 1);
            }
            Sexp::String(word) if let Some(index) = word.strip_prefix('u') => return index.parse().ok(),
            Sexp::String(word) => return self.terms.get(word.strip_prefix('t')?.parse::<usize>().ok()?).copied(),
            Sexp::Empty => return None,
        };
        if let Some([value, width]) = indexed(items).as_deref() {
            return self.add(Node::Number(value.strip_prefix("bv")?.parse().ok()?), width.parse().ok()?);
        }
        let operands: Vec<_> = items.iter().skip(1).map(|item| self.compile(item)).collect::<Option<_>>()?;
        let (&a, &b) = (operands.first()?, operands.last()?);
        let (width, last_width) = (self.nodes[a].1, self.nodes[b].1);
        let name = match &items[0] {
            Sexp::List(head) => {
                let (operator, index, width): (Operator, u32, u32) = match indexed(head)?[..] {
                    ["extract", high, low] => {
                        let (high, low): (u32, u32) = (high.parse().ok()?, low.parse().ok()?);
                        (|a, low, _| a >> low, low, high + 1 - low)
                    }
                    ["zero_extend", by] => (|a, _, _| a, 0, width + by.parse::<u32>().ok()?),
                    ["sign_extend", by] => (|a, _, w| signed(a, w) as u128, 0, width + by.parse::<u32>().ok()?),
                    _ => return None,
                };
                let index = self.add(Node::Number(index.into()), 32)?;
                return self.add(Node::Binary(operator, a, index), width);
            }
            name => name.string().ok()?.as_str(),
        };
        match name {
            "ite" => self.add(Node::Choice(a, operands[1], b), last_width),
            "and" => operands[1..].iter().try_fold(a, |so_far, &next| self.add(Node::Choice(so_far, next, so_far), 1)),
            "or" => operands[1..].iter().try_fold(a, |so_far, &next| self.add(Node::Choice(so_far, so_far, next), 1)),
            "concat" => self.add(Node::Binary(|low, high, w| high << w | low, b, a), width + last_width),
            _ => {
                let (operator, compares) = operator(name)?;
                self.add(Node::Binary(operator, a, b), if compares { 1 } else { width })
            }
        }
    }

    /// `known` has each node's last value, with the counter at which it was computed.
    fn value(&self, index: usize, counter: u128, known: &mut [(u128, u128)]) -> u128 {
        if known[index].0 != counter {
            let value = match self.nodes[index].0 {
                Node::Unknown(position) => counter >> position,
                Node::Number(value) => value,
                Node::Binary(operator, a, b) => {
                    operator(self.value(a, counter, known), self.value(b, counter, known), self.nodes[a].1)
                }
                Node::Choice(condition, a, b) => {
                    let taken = if self.value(condition, counter, known) == 1 { a } else { b };
                    self.value(taken, counter, known)
                }
            };
            known[index] = (counter, value & u128::MAX >> (128 - self.nodes[index].1));
        }
        known[index].1
    }
}
