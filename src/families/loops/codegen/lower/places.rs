//! The memory behind a site: an array of the program's, a buffer or a panel.

use std::collections::BTreeSet;

use super::copy::Pointer;
use super::emit::Emitter;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::families::loops::codegen::code::{Instance, LANE, Site};
use crate::families::loops::codegen::memory::{AREA_ALIGN, Area, Size};
use crate::families::loops::codegen::runtime::Heap;
use crate::families::loops::model::{ScalarSlot, Storage};
use crate::ir::{Flags, IntPredicate, Opcode, Type, Value};

/// An element of one of the schedule's own areas.
pub struct Place {
    area: Area,
    /// In elements of `bytes`.
    index: Polynomial,
    bytes: u64,
}

fn room(size: Size) -> u64 {
    size.total().next_multiple_of(AREA_ALIGN)
}

impl Emitter<'_> {
    /// Asks the heap for all the areas. Returns their block, and whether there is one.
    pub fn borrow(&mut self, heap: Heap) -> (Value, Value) {
        // The heap keeps the first line for itself.
        let bytes = AREA_ALIGN + self.memory.sizes.values().map(|&size| room(size)).sum::<u64>();
        let block = self.builder.call(heap.borrow, Type::Ptr(0), &[Value::int(Type::I64, bytes.into())]).into();
        let address = self.builder.pure(Opcode::PtrToInt, Flags::empty(), Type::I64, &[block]);
        (block, self.binary(Opcode::ICmp(IntPredicate::Ne), address, Value::int(Type::I64, 0)))
    }

    /// Gives some areas their places in `block`, or without one on the stack.
    pub fn lay_out(&mut self, areas: &BTreeSet<Area>, block: Option<Value>) {
        let mut offset = AREA_ALIGN;
        for (&area, &size) in &self.memory.sizes {
            if areas.contains(&area) {
                let start = match block {
                    Some(block) => self.offset(block, Value::int(Type::I64, offset.into()), 1, true),
                    None => {
                        self.builder.alloca(size.total(), AREA_ALIGN, self.analyses.module.layout.alloca_space).into()
                    }
                };
                self.areas.insert(area, start);
            }
            offset += room(size);
        }
    }

    pub fn pointer(&mut self, instance: &Instance, site: Site) -> Option<Pointer> {
        let (None, Site::Access(id)) = (self.place(instance, site), site) else {
            return self.element(&self.place(instance, site)?);
        };
        let (copy, old) = (self.replica(instance)?, &self.analyses.function[id]);
        let address = self.rebuild(&copy, copy.shortcuts.addresses.get(&id)?, self.type_of(old.address()?))?;
        Some((address, old.op.access()?.align))
    }

    /// `None` for a site that goes where its own address leads.
    pub fn place(&self, instance: &Instance, site: Site) -> Option<Place> {
        let id = match (site, instance.panels.get(&site)) {
            (_, Some(&(read, ref index))) => return Some(self.in_area(Area::Panel(read), index.clone())),
            (Site::Buffer(slot), _) => {
                return Some(self.in_area(Area::Buffer(slot), instance.buffer_indices.get(&slot)?.clone()));
            }
            (Site::Access(id), None) => id,
        };
        let access = self.nest.statements[instance.statement].accesses.iter().find(|own| own.sites.contains(&id))?;
        let Storage::Slot(slot @ ScalarSlot::Array(_)) = access.storage else { return None };
        self.memory.buffers.get(&slot)?.lanes?;
        let (area, element) = (Area::Buffer(slot), self.restated(instance, &access.subscripts[0])?);
        let index = instance.buffer_indices[&slot].plus(self.memory.sizes[&area].elements as i64, &element)?;
        Some(Place { area, index, bytes: self.nest.scalars[&slot].unit })
    }

    pub fn in_area(&self, area: Area, index: Polynomial) -> Place {
        Place { area, index, bytes: self.memory.sizes[&area].bytes }
    }

    pub fn element(&mut self, Place { area, index, bytes }: &Place) -> Option<Pointer> {
        let index = self.affine(index)?;
        Some((self.offset(self.areas[area], index, *bytes, true), (1 << bytes.trailing_zeros()).min(AREA_ALIGN)))
    }

    /// The bytes from one lane's element to the next one's, if that is a constant.
    pub fn lane_stride(&self, instance: &Instance, site: Site) -> Option<i64> {
        let (None, Site::Access(id)) = (self.place(instance, site), site) else {
            let Place { index, bytes, .. } = self.place(instance, site)?;
            return index.slope(LANE).as_constant()?.checked_mul(bytes as i64);
        };
        let statement = &self.nest.statements[instance.statement];
        let form = statement.shortcuts(instance.in_interior).addresses.get(&id)?;
        let mut in_buffers =
            statement.accesses.iter().filter(|access| access.sites.contains(&id)).filter_map(|access| {
                if let Storage::Slot(slot) = access.storage { instance.buffer_indices.get(&slot) } else { None }
            });
        let is_still = |offset: &Polynomial| offset.counters().all(|counter| counter != LANE);
        let has_one_base = self.row_of(instance, form)?.1.iter().all(is_still) && in_buffers.all(is_still);
        self.restated(instance, &form.value).filter(|_| has_one_base)?.slope(LANE).as_constant()
    }

    /// A form in a statement's counters, in those of the new loops.
    pub fn restated(&self, instance: &Instance, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|level| instance.counters.get(self.nest.loops[level].path.len() - 1).cloned())
    }
}
