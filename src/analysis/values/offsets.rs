//! Bounds on how far a pointer lies from the start of the global that it is based on, whichever that is.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::bounds::Bounds;
use super::known::Known;
use crate::analysis::control::points::Point;
use crate::analysis::uses::Uses;
use crate::analysis::walk::reachable;
use crate::ir::{Flags, Gep, InstId, Op, Opcode, Value};

/// How many steps of an address are bounded anew, under the conditions at the point that is asked about.
const LOCAL_STEPS: u32 = 5;
/// How many pointers may wait for one another's bounds.
const MAX_NESTING: usize = 128;

pub struct Offsets<'a> {
    known: Known<'a>,
    uses: &'a Uses,
    /// Offsets wrap at this width.
    width: u32,
    /// What holds wherever a pointer is available. Nothing is claimed of one that is still being worked out.
    everywhere: FxHashMap<InstId, Bounds>,
    nesting: usize,
}

impl<'a> Offsets<'a> {
    pub fn new(known: Known<'a>, uses: &'a Uses, width: u32) -> Self {
        Self { known, uses, width, everywhere: FxHashMap::default(), nesting: 0 }
    }

    pub fn known(&self) -> &Known<'a> {
        &self.known
    }

    /// Constant expressions are not looked into.
    pub fn at(&mut self, pointer: Value, point: Point) -> Bounds {
        self.local(pointer, point, LOCAL_STEPS)
    }

    fn local(&mut self, pointer: Value, point: Point, steps: u32) -> Bounds {
        match pointer {
            Value::Global(_) => Bounds::exactly(self.width, 0),
            Value::Inst(id) if steps > 0 && self.known.function[id].op != Op::Phi => self.compute(id, point, steps - 1),
            Value::Inst(id) => self.anywhere(id),
            _ => Bounds::any(self.width),
        }
    }

    fn anywhere(&mut self, id: InstId) -> Bounds {
        let any = Bounds::any(self.width);
        if let Some(&bounds) = self.everywhere.get(&id) {
            return bounds;
        } else if self.nesting == MAX_NESTING {
            return any;
        }
        let point = self.known.points.of_value(id.into()).start;
        let is_phi = self.known.function[id].op == Op::Phi;
        let sources = if is_phi { self.sources(id, point) } else { Vec::new() };
        self.everywhere.insert(id, any);
        self.nesting += 1;
        let bounds = if is_phi {
            let bounds = sources.into_iter().map(|(source, edge)| self.local(source, edge, 1));
            bounds.reduce(|a, b| a.join(&b)).unwrap_or(any)
        } else {
            self.compute(id, point, 0)
        };
        self.nesting -= 1;
        self.everywhere.insert(id, bounds);
        bounds
    }

    /// The pointers that phis and selects pass on to `phi`, each with the point where it is taken. So two buffers that
    /// change places in a loop keep their bounds, while a pointer that advances meets itself and loses them.
    fn sources(&self, phi: InstId, point: Point) -> Vec<(Value, Point)> {
        let mut sources = Vec::new();
        reachable([(Value::Inst(phi), point)], |(pointer, point)| {
            let choices = self.choices(pointer, point);
            if choices.is_none() {
                sources.push((pointer, point));
            }
            choices.unwrap_or_default()
        });
        sources
    }

    fn choices(&self, pointer: Value, point: Point) -> Option<SmallVec<[(Value, Point); 2]>> {
        let id = pointer.as_inst().filter(|id| !self.everywhere.contains_key(id))?;
        let inst = &self.known.function[id];
        match inst.op {
            Op::Pure(Opcode::Select) => Some(smallvec![(inst.operands[1], point), (inst.operands[2], point)]),
            Op::Phi => {
                let (block, _) = self.uses.position(id)?;
                let on_edge = |(value, from)| Some((value, self.known.conditions.on_edge(from, block)?));
                Some(inst.incoming().filter_map(on_edge).collect())
            }
            _ => None,
        }
    }

    fn compute(&mut self, id: InstId, point: Point, steps: u32) -> Bounds {
        let inst = &self.known.function[id];
        match (inst.opcode(), inst.as_gep()) {
            (_, Some(gep)) => {
                let base = self.local(gep.base, point, steps);
                self.advance(base, gep, point)
            }
            (Some(Opcode::AddrSpaceCast), _) => self.local(inst.operands[0], point, steps),
            (Some(Opcode::Select), _) => {
                self.local(inst.operands[1], point, steps).join(&self.local(inst.operands[2], point, steps))
            }
            _ => Bounds::any(self.width),
        }
    }

    fn advance(&self, mut offset: Bounds, gep: Gep<'_>, point: Point) -> Bounds {
        let width = self.width;
        let wrapping = |opcode, a: &Bounds, b: &Bounds| Bounds::of(opcode, Flags::empty(), width, a, b);
        for step in gep.steps() {
            let index = match self.known.at(step.index, point).bounds {
                Some(index) if index.width < width => wrapping(Opcode::SExt, &index, &index),
                Some(index) if index.width > width => wrapping(Opcode::Trunc, &index, &index),
                index => index.unwrap_or(Bounds::any(width)),
            };
            let scale = Bounds::wrapping(width, step.scale as u128, step.scale as u128);
            offset = wrapping(Opcode::Add, &offset, &wrapping(Opcode::Mul, &index, &scale));
        }
        offset
    }
}
