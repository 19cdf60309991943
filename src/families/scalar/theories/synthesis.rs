//! Writing a normal form as a cheap term.
//!
//! In `mixed`, take `x + y - 2xy + 3z - 3w`. The atoms `x` and `y` share a product, so each function of two bits is
//! tried in its place, and `x ^ y` leaves nothing over. Terms of one size then share a factor: `(x ^ y) + (z - w) * 3`.
//! Products that remain are factored by Horner's rule.

use std::collections::BTreeMap;

use egg::Id;

use super::boolean;
use super::polynomial::{Monomial, Polynomial, Ring};
use super::sketch::{Sketch, ones};
use crate::families::scalar::graph::language::ScalarGraph;
use crate::families::scalar::rules::term::Algebra;
use crate::ir::Opcode;

type Terms = BTreeMap<Monomial, u64>;
/// A term and its coefficient.
type Part = (Sketch, u64);
/// A term, and whether it is subtracted.
type Signed = (Sketch, bool);

struct Writer<'a> {
    graph: &'a ScalarGraph,
    ring: Ring,
}

pub fn write(graph: &ScalarGraph, ring: Ring, polynomial: &Polynomial) -> Sketch {
    Writer { graph, ring }.sum(polynomial.0.iter().cloned().collect())
}

/// About the work that [`write()`] takes. Each product may be tried against every function of three bits.
pub fn steps(polynomial: &Polynomial) -> usize {
    let products = polynomial.0.iter().filter(|(monomial, _)| monomial.len() > 1).count();
    4 * polynomial.0.len() + products * (products + 256)
}

impl Writer<'_> {
    fn sum(&self, mut terms: Terms) -> Sketch {
        let mut parts = Vec::new();
        if self.ring.is_idempotent() {
            for atoms in clusters(&terms).iter().filter(|atoms| atoms.len() <= 3) {
                parts.extend(self.take_function(atoms, &mut terms));
            }
        }
        // `&` does not distribute over `+`.
        while self.ring.algebra != Algebra::Mixed
            && let Some(part) = self.take_multiples(&mut terms)
        {
            parts.push(part);
        }
        self.with_terms(parts, &terms)
    }

    fn with_terms(&self, parts: Vec<Part>, terms: &Terms) -> Sketch {
        let mut constant = self.ring.exchange(terms.get(&[][..]).copied().unwrap_or(0));
        let products = terms.iter().filter_map(|(monomial, &factor)| Some((self.product(monomial)?, factor)));
        let mut by_factor: BTreeMap<u64, Vec<Sketch>> = BTreeMap::new();
        for (term, factor) in products.chain(parts).filter(|&(_, factor)| factor != 0) {
            match term.as_number() {
                Some(number) => constant = self.ring.add(constant, self.ring.multiply(number, factor)),
                None => by_factor.entry(factor).or_default().push(term),
            }
        }
        match self.ring.algebra {
            Algebra::Bitwise => self.parity(by_factor, constant),
            _ => self.combination(by_factor, constant),
        }
    }

    fn times(&self) -> Opcode {
        if self.ring.is_idempotent() { Opcode::And } else { Opcode::Mul }
    }

    fn product(&self, atoms: &[Id]) -> Option<Sketch> {
        atoms.iter().map(|&atom| Sketch::of_class(self.graph, atom)).reduce(|a, b| a.with(self.times(), &b))
    }

    /// Takes out the multiples of the atom that most products have, if several terms have it.
    fn take_multiples(&self, terms: &mut Terms) -> Option<Part> {
        let count = |atom: &Id| terms.keys().filter(|monomial| monomial.contains(atom)).count();
        let in_products = terms.keys().filter(|monomial| monomial.len() > 1).flatten().copied();
        let atom = in_products.max_by_key(count).filter(|atom| count(atom) > 1)?;
        let quotient = terms.extract_if(.., |monomial, _| monomial.contains(&atom)).map(|(mut monomial, factor)| {
            monomial.remove(monomial.partition_point(|&other| other < atom));
            (monomial, factor)
        });
        let quotient = self.sum(quotient.collect());
        Some((quotient.with(self.times(), &Sketch::of_class(self.graph, atom)), self.ring.count(1)))
    }

    /// Takes out the multiple of a bitwise function of `atoms` that leaves no product of them, and the cheapest rest.
    fn take_function(&self, atoms: &[Id], terms: &mut Terms) -> Option<Part> {
        let (ring, sets) = (self.ring, 0..1usize << atoms.len());
        let monomial = |set: usize| (0..atoms.len()).filter(move |at| set >> at & 1 != 0).map(|at| atoms[at]).collect();
        let own = Vec::from_iter(sets.clone().map(|set| terms.get::<Monomial>(&monomial(set)).copied().unwrap_or(0)));
        let variables = Vec::from_iter(atoms.iter().map(|&atom| Sketch::of_class(self.graph, atom)));
        let products = sets.clone().filter(|set| set.count_ones() > 1);
        let attempt = |table| {
            let counts = boolean::coefficients(table);
            let first = products.clone().find(|&set| ring.count(counts[set]) != 0)?;
            let factor = match ring.algebra {
                Algebra::Bitwise => own[first],
                _ => ring.count(ring.signed(own[first]).checked_div(counts[first])?),
            };
            let left = |set: usize| ring.add(own[set], ring.multiply(factor, ring.count(-counts[set])));
            products.clone().all(|set| left(set) == 0).then_some(())?;
            let rest: Terms = sets.clone().map(|set| (monomial(set), left(set))).collect();
            let part = (boolean::write(table, &variables, ring.ty), factor);
            let whole = self.with_terms(vec![part.clone()], &rest);
            Some(((whole.repeats_undef(self.graph), whole.weight()), part, rest))
        };
        let (_, part, rest) = boolean::functions(atoms.len()).filter_map(attempt).min_by_key(|(rank, ..)| *rank)?;
        terms.extend(rest);
        terms.retain(|_, factor| *factor != 0);
        Some(part)
    }

    /// The `xor` of a constant and of some terms, each under its mask.
    fn parity(&self, by_mask: BTreeMap<u64, Vec<Sketch>>, constant: u64) -> Sketch {
        let (all, count) = (ones(self.ring.ty), by_mask.len());
        let xor = |a: Sketch, b: Sketch| a.with(Opcode::Xor, &b);
        let sets_rest = count == 1 && constant != 0 && by_mask.contains_key(&(all ^ constant));
        let masked = by_mask.into_iter().filter_map(|(mask, terms)| {
            let whole = terms.into_iter().reduce(xor)?;
            Some(if mask == all || sets_rest { whole } else { whole.by(Opcode::And, mask) })
        });
        match masked.reduce(xor) {
            None => Sketch::number(self.ring.ty, constant),
            Some(whole) if constant == 0 => whole,
            Some(whole) => whole.by(if sets_rest { Opcode::Or } else { Opcode::Xor }, constant),
        }
    }

    /// The sum of a constant and of some terms, each times its factor.
    fn combination(&self, by_factor: BTreeMap<u64, Vec<Sketch>>, constant: u64) -> Sketch {
        let mut by_size: BTreeMap<u64, Vec<Signed>> = BTreeMap::new();
        for (factor, terms) in by_factor {
            let size = factor.min(self.ring.negate(factor));
            by_size.entry(size).or_default().extend(terms.into_iter().map(|term| (term, size != factor)));
        }
        let scaled = by_size.into_iter().filter_map(|(size, terms)| {
            Some(match (chain(terms)?, size) {
                (whole, 1) => whole,
                ((whole, sign), _) if size.is_power_of_two() => (whole.by(Opcode::Shl, size.ilog2().into()), sign),
                ((whole, false), _) => (whole.by(Opcode::Mul, size), false),
                ((whole, true), _) => (whole.by(Opcode::Mul, self.ring.negate(size)), false),
            })
        });
        let number = Sketch::number(self.ring.ty, constant);
        match chain(scaled.collect()) {
            None => number,
            Some((whole, true)) => number.with(Opcode::Sub, &whole),
            Some((whole, false)) if constant == 0 => whole,
            Some((whole, false)) => whole.with(Opcode::Add, &number),
        }
    }
}

/// Their sum. It is itself to be subtracted only if they all are.
fn chain(mut terms: Vec<Signed>) -> Option<Signed> {
    terms.sort_by_key(|&(_, is_subtracted)| is_subtracted);
    let join = |(a, first): Signed, (b, next): Signed| {
        (a.with(if first == next { Opcode::Add } else { Opcode::Sub }, &b), first)
    };
    terms.into_iter().reduce(join)
}

/// The sets of atoms that products connect.
fn clusters(terms: &Terms) -> Vec<Monomial> {
    let mut clusters: Vec<Monomial> = Vec::new();
    for monomial in terms.keys().filter(|monomial| monomial.len() > 1) {
        let touched = clusters.extract_if(.., |cluster| cluster.iter().any(|atom| monomial.contains(atom)));
        let mut joined: Monomial = touched.flatten().chain(monomial.iter().copied()).collect();
        joined.sort_unstable();
        joined.dedup();
        clusters.push(joined);
    }
    clusters
}
