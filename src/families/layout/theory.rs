//! The terms of the `layout` family, and their legality.

use egg::Id;

use super::array::{Array, MOST_BYTES};
use super::barriers::Barrier;
use super::cost::{Estimate, Model};
use super::kernel::Kernel;
use super::mapping::{Mapping, Step};
use super::owners::{Cell, Owners};
use super::remap::Remapping;
use crate::engine::structural::Structure;
use crate::engine::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};

const DECLARED: &str = "declared";
const PADDED: &str = "padded";
const UNPADDED: &str = "unpadded";
const SWIZZLED: &str = "swizzled";
const TRANSPOSED: &str = "transposed";
const IN_BANKS: &str = "in-banks";
const IN_REGISTERS: &str = "in-registers";
const WAITED: &str = "waited";
const SKIPPED: &str = "skipped";

const ARRAY: &str = "array";
const LAYOUT: &str = "layout";

/// The most steps of a layout.
const MOST_STEPS: usize = 4;
/// The layouts of one step that `promising` accepts for an array.
const BEAM: usize = 2;
/// The values of `rows`.
const MOST_ROWS: usize = 6;
const SHORTEST_ROW: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Array(usize),
    Barrier(usize),
}

/// Arrays, barriers and layouts are named by their indices.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Number,
    Atom(Atom),
    Layout(usize),
    InBanks(usize),
    InRegisters(usize),
    Waited(usize),
    Skipped(usize),
}

#[derive(Clone)]
pub struct Layout {
    pub array: usize,
    pub mapping: Mapping,
    /// One for each likely launch.
    pub estimates: Vec<Estimate>,
}

/// What one kernel may do with its arrays and barriers.
pub struct Choices<'k> {
    kernel: &'k Kernel<'k>,
    arrays: &'k [Array],
    barriers: &'k [Barrier],
    model: &'k Model<'k>,
    owners: Owners<'k>,
    /// The declared layout of each array has that array's index.
    pub layouts: Vec<Layout>,
    /// By array, once it is known to have them.
    pub cells: Vec<Option<Vec<Cell>>>,
    /// By array, the layouts that `promising` accepts, once it has been asked.
    beams: Vec<Option<Vec<usize>>>,
}

type Graph<'k> = TermGraph<Choices<'k>>;

impl<'k> Choices<'k> {
    pub fn new(
        kernel: &'k Kernel<'k>,
        arrays: &'k [Array],
        barriers: &'k [Barrier],
        model: &'k Model<'k>,
        owners: Owners<'k>,
    ) -> Self {
        let declared = |(array, details): (usize, &Array)| {
            let mapping = Mapping::identity(details.size);
            Layout { array, estimates: model.estimate(array, &mapping, None), mapping }
        };
        let layouts = arrays.iter().enumerate().map(declared).collect();
        let (cells, beams) = (vec![None; arrays.len()], vec![None; arrays.len()]);
        Self { kernel, arrays, barriers, model, owners, layouts, cells, beams }
    }

    pub fn declared(&self, array: usize) -> &Layout {
        &self.layouts[array]
    }

    fn meaning(&mut self, graph: &Graph<'k>, node: &Term<Atom>) -> Result<Meaning, String> {
        let (operator, operands) = match node {
            Term::Atom(atom) => return Ok(Meaning::Atom(*atom)),
            Term::Int(_) => return Ok(Meaning::Number),
            Term::Apply(operator, operands) => (*operator, &operands[..]),
        };
        let (&subject, numbers) = operands.split_last().ok_or("it has no operand")?;
        Ok(match (operator, *graph.data(subject)) {
            (DECLARED, Meaning::Atom(Atom::Array(array))) => Meaning::Layout(array),
            (IN_BANKS, Meaning::Layout(layout)) => Meaning::InBanks(layout),
            (IN_REGISTERS, Meaning::Atom(Atom::Array(array))) => {
                self.cells[array] = Some(self.owners.cells(&self.arrays[array])?);
                Meaning::InRegisters(array)
            }
            (WAITED, Meaning::Atom(Atom::Barrier(barrier))) => Meaning::Waited(barrier),
            (SKIPPED, Meaning::Atom(Atom::Barrier(barrier))) if self.barriers[barrier].is_needless => {
                Meaning::Skipped(barrier)
            }
            (_, Meaning::Layout(inner)) => {
                let numbers = numbers.iter().map(|&id| u32::try_from(graph.int(id)?).ok());
                let numbers: Option<Vec<_>> =
                    numbers.map(|number| number.filter(|number| (1..=MOST_BYTES).contains(number))).collect();
                Meaning::Layout(self.extend(inner, operator, &numbers.unwrap_or_default())?)
            }
            (SKIPPED, _) => return Err("it may order two accesses".to_owned()),
            _ => return Err("its operand is of another sort".to_owned()),
        })
    }

    /// Adds the layout that has one step more than `inner`.
    fn extend(&mut self, inner: usize, operator: &str, numbers: &[u32]) -> Result<usize, String> {
        let Layout { array, mapping, .. } = &self.layouts[inner];
        let step = match (operator, numbers) {
            (PADDED, &[row, bytes]) if row < mapping.size || self.arrays[*array].is_dynamic() => {
                Step::Pad { row, bytes }
            }
            (UNPADDED, &[row, bytes]) if bytes < row => Step::Unpad { row, bytes },
            (SWIZZLED, &[unit, bits, shift])
                if unit.is_power_of_two() && unit.ilog2() + bits + shift <= MOST_BYTES.ilog2() =>
            {
                Step::Swizzle { unit, bits, shift }
            }
            (TRANSPOSED, &[row, unit]) if unit.is_power_of_two() && row % unit == 0 => {
                Step::Transpose { row, unit, rows: mapping.size.div_ceil(row) }
            }
            _ => return Err("its numbers describe no layout of this array".to_owned()),
        };
        let is_modest = |mapping: &Mapping| mapping.size <= MOST_BYTES && mapping.steps.len() <= MOST_STEPS;
        let (array, mapping) = (*array, mapping.then(step).filter(is_modest).ok_or("it is too large")?);
        if let Some(objection) = Remapping::new(&self.arrays[array], &mapping).objection() {
            return Err(objection);
        }
        let estimates = self.model.estimate(array, &mapping, Some(&self.declared(array).estimates));
        self.layouts.push(Layout { array, mapping, estimates });
        Ok(self.layouts.len() - 1)
    }

    /// Under the most usual launch.
    fn has_conflicts(&self, layout: usize) -> bool {
        self.layouts[layout].estimates[0].has_conflicts()
    }

    /// Whether one more step may pay: the layout has conflicts, and has moved no byte or is among the best that have.
    fn is_promising(&mut self, index: usize) -> bool {
        let Layout { array, mapping, .. } = &self.layouts[index];
        match mapping.steps[..] {
            _ if !self.has_conflicts(index) => false,
            [] | [Step::Unpad { .. }] => true,
            [Step::Swizzle { .. }] => self.beam(*array).contains(&index),
            _ => false,
        }
    }

    fn beam(&mut self, array: usize) -> &[usize] {
        let (layouts, model) = (&self.layouts, self.model);
        self.beams[array].get_or_insert_with(|| {
            let is_first = |&index: &usize| {
                layouts[index].array == array && matches!(layouts[index].mapping.steps[..], [Step::Swizzle { .. }])
            };
            let price = |index: usize| model.mean_price(&layouts[index].estimates);
            let mut best = Vec::from_iter((0..layouts.len()).filter(is_first));
            best.sort_by(|&a, &b| price(a).total_cmp(&price(b)));
            best.truncate(BEAM);
            best
        })
    }

    /// The distances at which a swizzle of these bits finds a key that tells the lines of the banks apart.
    fn shifts(&self, unit: i64, bits: i64, layout: &Layout) -> Vec<i64> {
        let (array, line) = (&self.arrays[layout.array], i64::from(self.model.banks.line()));
        let patterns = self
            .model
            .traces
            .iter()
            .flat_map(|trace| &trace.visits[layout.array])
            .flat_map(|visits| visits.patterns.keys());
        let reached = || patterns.flatten().filter(|&&offset| offset < MOST_BYTES).max().map_or(0, |&last| last + 1);
        let size = i64::from(if array.is_dynamic() { reached() } else { layout.mapping.size });
        let narrowest = array.sites.iter().map(|site| site.bytes.min(site.align)).min().unwrap_or(1);
        if !(narrowest.into()..line).contains(&unit) || !(1..8).contains(&bits) || unit << bits > line {
            return Vec::new();
        }
        let shifts = (1..).take_while(|shift| unit << (bits + shift - 1) < size);
        shifts.filter(|shift| unit << (bits + shift) > line).collect()
    }

    fn subject(&self, meaning: Meaning) -> Option<Atom> {
        match meaning {
            Meaning::InBanks(layout) => Some(Atom::Array(self.layouts[layout].array)),
            Meaning::InRegisters(array) => Some(Atom::Array(array)),
            Meaning::Waited(barrier) | Meaning::Skipped(barrier) => Some(Atom::Barrier(barrier)),
            Meaning::Number | Meaning::Atom(_) | Meaning::Layout(_) => None,
        }
    }
}

impl<'k> Theory for Choices<'k> {
    type Atom = Atom;
    type Data = Meaning;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Signature(IN_BANKS, &[LAYOUT], "home"),
            Signature(IN_REGISTERS, &[ARRAY], "home"),
            Signature(DECLARED, &[ARRAY], LAYOUT),
            Signature(PADDED, &[INT, INT, LAYOUT], LAYOUT),
            Signature(UNPADDED, &[INT, INT, LAYOUT], LAYOUT),
            Signature(SWIZZLED, &[INT, INT, INT, LAYOUT], LAYOUT),
            Signature(TRANSPOSED, &[INT, INT, LAYOUT], LAYOUT),
            Signature(WAITED, &["barrier"], "wait"),
            Signature(SKIPPED, &["barrier"], "wait"),
        ],
        functions: &[Signature("rows", &[ARRAY], INT), Signature("shifts", &[INT, INT, LAYOUT], INT)],
        guards: &[Signature("conflicts", &[LAYOUT], ""), Signature("promising", &[LAYOUT], "")],
    };

    fn admit(&mut self, graph: &Graph<'k>, node: &Term<Atom>) -> Option<Meaning> {
        self.meaning(graph, node).ok()
    }

    fn objection(&mut self, graph: &Graph<'k>, node: &Term<Atom>) -> Option<String> {
        self.meaning(graph, node).err()
    }

    fn mismatch(&self, _: &Meaning, _: &Meaning) -> Option<String> {
        Some("a rule can replace only the home of an array by another of its own, or what a barrier does".to_owned())
    }

    fn can_replace(&mut self, &old: &Meaning, &new: &Meaning) -> bool {
        self.subject(old).is_some() && self.subject(old) == self.subject(new)
    }

    fn holds(&mut self, graph: &Graph<'k>, guard: &str, operands: &[Id]) -> bool {
        let Meaning::Layout(layout) = *graph.data(operands[0]) else { return false };
        if guard == "conflicts" { self.has_conflicts(layout) } else { self.is_promising(layout) }
    }

    fn compute(&mut self, graph: &mut Graph<'k>, _: &str, operands: &[Id]) -> Vec<Id> {
        let numbers = match (operands, operands.last().map(|&last| *graph.data(last))) {
            (_, Some(Meaning::Atom(Atom::Array(array)))) => {
                let strides = self.arrays[array].strides(self.kernel.module);
                Vec::from_iter(strides.range(SHORTEST_ROW..).take(MOST_ROWS).map(|&row| row.into()))
            }
            (&[unit, bits, _], Some(Meaning::Layout(layout))) => {
                let numbers = graph.int(unit).zip(graph.int(bits));
                numbers.map_or(Vec::new(), |(unit, bits)| self.shifts(unit, bits, &self.layouts[layout]))
            }
            _ => Vec::new(),
        };
        numbers.into_iter().filter_map(|number| graph.add(self, Term::Int(number))).collect()
    }
}

impl<'k> Structure for Choices<'k> {
    /// The roots are the arrays, and then the barriers.
    fn lift(&mut self, graph: &mut Graph<'k>) -> Option<Vec<Id>> {
        let arrays = (0..self.arrays.len()).map(|array| (Atom::Array(array), &[DECLARED, IN_BANKS][..]));
        let barriers = (0..self.barriers.len()).map(|barrier| (Atom::Barrier(barrier), &[WAITED][..]));
        let root = |(atom, operators): (Atom, &[&'static str])| {
            let leaf = graph.add(self, Term::Atom(atom))?;
            operators.iter().try_fold(leaf, |inner, operator| graph.add(self, Term::apply(operator, &[inner])))
        };
        arrays.chain(barriers).map(root).collect()
    }

    fn label(&self, atom: &Atom) -> String {
        match *atom {
            Atom::Array(array) => format!("@{}", self.arrays[array].name),
            Atom::Barrier(barrier) => format!("barrier{}", barrier + 1),
        }
    }
}
