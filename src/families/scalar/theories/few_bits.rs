//! The cheapest term for a function of a few bits.
//!
//! `(x & 1) ^ (x >> 1 & 1) ^ (x >> 2 & 1)` has a table of eight rows. The search takes *fields* of the atoms, such as
//! `x & 7` and `ctpop(x & 7)`, and reads the constants of one or two last steps off the table: `0x96 >> (x & 7) & 1`.
//! That is guesswork. What decides is the table itself, and the [`Cone`]'s check that no other bit matters.

use egg::Id;

use super::boolean;
use super::cone::{Cone, Row};
use super::sketch::{Sketch, ones, width};
use crate::families::scalar::graph::language::ScalarGraph;
use crate::ir::IntPredicate::*;
use crate::ir::Opcode::{self, *};
use crate::ir::Type;
use crate::ir::eval::signed;

/// A mask and a test cannot be beaten, and are very common.
const MIN_WEIGHT: u32 = 6;
const MAX_CHAIN_BITS: u32 = 5;

struct Search<'a> {
    cone: &'a Cone<'a>,
    ty: Type,
    rows: &'a [Row],
    /// By row.
    results: Vec<u64>,
    best: Option<Sketch>,
    /// The weight to beat.
    limit: u32,
    /// The row that the last guess got wrong. The next will likely fail there too.
    telling: usize,
}

/// A term for `root` that is cheaper than its own.
pub fn cheapest(graph: &ScalarGraph, root: Id, work: &mut usize) -> Option<Sketch> {
    let cone = Cone::new(graph, root).filter(|cone| cone.term.weight() >= MIN_WEIGHT)?;
    // A light term has little to spare, and is not worth a long table.
    if cone.support.bits() + 2 > cone.term.weight()
        || cone.support.bits() > MAX_CHAIN_BITS && cone.term.classes().len() == 1
    {
        return None;
    }
    let (rows, results): (Vec<_>, Vec<_>) = cone.table().into_iter().unzip();
    *work += rows.len();
    let (ty, limit, &first) = (cone.term.ty(), cone.term.weight(), results.first()?);
    let Some(&second) = results.iter().find(|&&result| result != first) else { return Some(Sketch::number(ty, first)) };
    let mut search = Search { cone: &cone, ty, rows: &rows, results, best: None, limit, telling: 0 };
    let fields = search.fields(graph);
    search.run(&fields);

    // A function with two values is a choice between them.
    if width(ty) > Some(1) && search.results.iter().all(|result| [first, second].contains(result)) {
        let (yes, no) = (first.max(second), first.min(second));
        let results = search.results.iter().map(|&result| (result == yes).into()).collect();
        let mut test =
            Search { ty: ty.with_lane(Type::I1), results, best: None, limit: search.limit.saturating_sub(1), ..search };
        test.run(&fields);
        if let Some(test) = test.best {
            let arms = [yes, no].map(|arm| Sketch::number(ty, arm));
            search.offer(test.cast(ZExt, ty));
            search.offer(test.cast(SExt, ty));
            search.offer(Sketch::op(Select, ty, [&[test][..], &arms].concat()));
        }
    }
    search.best
}

impl Search<'_> {
    fn value(&self, sketch: &Sketch, row: &Row) -> Option<u64> {
        sketch.evaluate(&|atom| self.cone.support.value(row, atom))
    }

    fn offer(&mut self, sketch: Sketch) {
        if sketch.weight() >= self.limit {
            return;
        }
        let mut rows = [self.telling].into_iter().chain(0..self.rows.len());
        if let Some(row) = rows.find(|&row| self.value(&sketch, &self.rows[row]) != Some(self.results[row])) {
            self.telling = row;
        } else if self.cone.admits(&sketch) {
            (self.limit, self.best) = (sketch.weight(), Some(sketch));
        }
    }

    /// Each atom that the results depend on, with those of its bits.
    fn relevant(&self, graph: &ScalarGraph) -> Vec<(Sketch, u64)> {
        let support = &self.cone.support.0;
        let of_atom = |(index, &(atom, bits)): (usize, &(Id, u64))| {
            let matters = |&bit: &u64| {
                self.rows.iter().zip(&self.results).any(|(row, &result)| {
                    let mut flipped = row.clone();
                    flipped[index] ^= bit;
                    self.value(&self.cone.term, &flipped).is_some_and(|other| other != result)
                })
            };
            let mask: u64 = (0..64).map(|position| 1 << position).filter(|bit| bits & bit != 0).filter(matters).sum();
            (mask != 0).then(|| (Sketch::Class(atom, graph.facts(atom).ty), mask))
        };
        support.iter().enumerate().filter_map(of_atom).collect()
    }

    /// Cheap terms that keep the relevant bits, the cheapest first.
    fn fields(&self, graph: &ScalarGraph) -> Vec<Sketch> {
        let atoms = self.relevant(graph);
        let mut fields = match &atoms[..] {
            [(atom, mask)] => fields_of(atom, *mask),
            [(a, first), (b, second)] if a.ty() == b.ty() => {
                let joined = [And, Or, Xor, Add, Sub].map(|opcode| a.with(opcode, b));
                joined.iter().chain([&b.with(Sub, a)]).flat_map(|both| fields_of(both, first | second)).collect()
            }
            _ => Vec::new(),
        };
        if (2..=3).contains(&atoms.len()) && atoms.iter().all(|(atom, _)| width(atom.ty()) == Some(1)) {
            let variables = Vec::from_iter(atoms.into_iter().map(|(atom, _)| atom));
            let place = |row| variables.iter().rfold(0, |place, atom| place << 1 | self.value(atom, row).unwrap_or(0));
            let is_first = self.rows.iter().zip(&self.results).filter(|&(_, result)| *result == self.results[0]);
            let low = is_first.fold(0u8, |table, (row, _)| table | 1 << place(row));
            let table = if variables.len() == 2 { low * 0x11 } else { low };
            fields.extend([table, !table].map(|table| boolean::write(table, &variables, variables[0].ty())));
        }
        fields.sort_by_key(Sketch::weight);
        fields
    }

    fn run(&mut self, fields: &[Sketch]) {
        for field in fields {
            let casts = [ZExt, SExt].map(|extension| field.cast(extension, self.ty));
            let casts = &casts[..if width(field.ty()) < width(self.ty) { 2 } else { 1 }];
            casts.iter().for_each(|cast| self.offer(cast.clone()));
            let is_test = width(self.ty) == Some(1);
            for start in if is_test { std::slice::from_ref(field) } else { casts } {
                // Any last step weighs at least this much.
                if start.weight() + 2 < self.limit
                    && let Some(values) = self.rows.iter().map(|row| self.value(start, row)).collect::<Option<Vec<_>>>()
                {
                    let pairs = Vec::from_iter(values.into_iter().zip(self.results.iter().copied()));
                    if is_test { self.tests(start, &pairs) } else { self.numbers(start, &pairs) }
                }
            }
        }
    }

    /// Offers tests of `field`. Each pair is its value in a row, and the result.
    fn tests(&mut self, field: &Sketch, pairs: &[(u64, u64)]) {
        let bits = width(field.ty()).unwrap_or(64);
        for (outcome, [equal, below, above, less, greater]) in
            [(1, [Eq, Ule, Uge, Sle, Sge]), (0, [Ne, Ugt, Ult, Sgt, Slt])]
        {
            let values = pairs.iter().filter(|pair| pair.1 == outcome).map(|pair| pair.0);
            let Some((low, high)) = values.clone().min().zip(values.clone().max()) else { continue };
            let as_signed = values.map(|value| signed(value.into(), bits) as i64);
            let (least, most) = as_signed.fold((i64::MAX, i64::MIN), |(a, b), value| (a.min(value), b.max(value)));
            for (predicate, bound) in
                [(equal, low), (below, high), (above, low), (less, most as u64), (greater, least as u64)]
            {
                self.offer(field.by(ICmp(predicate), bound));
            }
            self.offer(field.by(Add, low.wrapping_neg()).by(ICmp(below), high - low));
        }
        self.offer(lookup(field, pairs).cast(ZExt, self.ty));
    }

    /// Offers operations on `field`, which has the type of the result.
    fn numbers(&mut self, field: &Sketch, pairs: &[(u64, u64)]) {
        let (ty, (value, result)) = (self.ty, pairs[0]);
        let (ever, always) = pairs.iter().fold((0, u64::MAX), |(ever, always), pair| (ever | pair.1, always & pair.1));
        let mut steps = vec![
            field.clone(),
            field.by(Add, result.wrapping_sub(value)),
            field.by(Xor, result ^ value),
            field.by(Or, always),
            Sketch::number(ty, result.wrapping_add(value)).with(Sub, field),
            Sketch::number(ty, result.unbounded_shr(value.min(64) as u32)).with(Shl, field),
            lookup(field, pairs),
        ];
        let (from, to) = (pairs.iter().fold(0, |bits, pair| bits | pair.0).trailing_zeros(), ever.trailing_zeros());
        steps.push(field.by(if to < from { LShr } else { Shl }, to.abs_diff(from).into()));
        if let Some(&(other, next)) = pairs.iter().find(|pair| pair.0 != value) {
            let gap = |a: u64, b: u64| signed(a.wrapping_sub(b).into(), width(ty).unwrap_or(64));
            let slope = (gap(next, result) / gap(other, value)) as u64;
            let scaled = field.by(Mul, slope);
            steps.extend([scaled.by(Add, result.wrapping_sub(slope.wrapping_mul(value))), scaled]);
        }
        for step in steps {
            if step.weight() + 2 < self.limit {
                self.offer(step.by(And, ever));
            }
            self.offer(step);
        }
    }
}

/// Ways to get at the bits `mask` of `whole`.
fn fields_of(whole: &Sketch, mask: u64) -> Vec<Sketch> {
    let (low, spare) = (mask.trailing_zeros().into(), mask.leading_zeros() - ones(whole.ty()).leading_zeros());
    let masked = whole.by(And, mask);
    let mut fields = vec![whole.clone(), masked.clone()];
    if mask.count_ones() > 2 {
        fields.push(Sketch::op(Opcode::CtPop, whole.ty(), [masked]));
    }
    if low > 0 {
        fields.extend([whole.by(LShr, low), whole.by(AShr, low), whole.by(LShr, low).by(And, mask >> low)]);
    }
    if spare > 0 {
        fields.extend([whole.by(Or, !mask), whole.by(Shl, spare.into()).by(AShr, u64::from(spare) + low)]);
    }
    fields
}

/// A constant that holds each result at the place that `field` gives, shifted down by that.
fn lookup(field: &Sketch, pairs: &[(u64, u64)]) -> Sketch {
    let table = pairs.iter().fold(0, |table, &(place, result)| table | result.unbounded_shl(place.min(64) as u32));
    Sketch::number(field.ty(), table).with(LShr, field)
}
