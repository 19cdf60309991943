//! What a kernel's attributes promise about the work-items of a group.

use crate::ir::{Function, Inst, Module};

/// The most work-items that a group can have.
const MAX_GROUP: u32 = 1024;

pub type ItemId = [u32; 3];

pub struct Launch {
    /// Each id is below this.
    pub limits: ItemId,
    /// Every work-item with ids below these exists.
    certain: ItemId,
    max_size: u32,
    /// The dimensions whose id the kernel reads.
    read: [bool; 3],
}

/// The dimension whose work-item id `inst` reads.
pub fn id_dimension(module: &Module, inst: &Inst) -> Option<usize> {
    let dimension = module.callee_name(inst)?.strip_prefix("llvm.amdgcn.workitem.id.")?;
    ["x", "y", "z"].iter().position(|&name| name == dimension)
}

impl Launch {
    /// `body` is the kernel with its callees.
    pub fn new(module: &Module, kernel: &Function, body: &Function) -> Self {
        let sizes = kernel.attributes.function.text("amdgpu-flat-work-group-size").and_then(|text| {
            let (min, max) = text.split_once(',')?;
            Some((min.trim().parse().ok()?, max.trim().parse().ok()?))
        });
        let is_valid = |&(min, max): &(u32, u32)| 1 <= min && min <= max && max <= MAX_GROUP;
        let max_size = sizes.filter(is_valid).map_or(MAX_GROUP, |(_, max)| max);
        let required = kernel.metadata.get("reqd_work_group_size").and_then(|node| {
            let size = |index| u32::try_from(node.int(index)?).ok().filter(|size| (1..=MAX_GROUP).contains(size));
            Some([size(0)?, size(1)?, size(2)?])
        });
        let mut read = [false; 3];
        body.insts.iter().filter_map(|inst| id_dimension(module, inst)).for_each(|dimension| read[dimension] = true);
        let is_full = kernel.attributes.function.text("uniform-work-group-size") == Some("true");
        // A flat size says nothing of the shape, and the last group of an uneven launch gets what is left over.
        let certain = required.filter(|_| is_full).unwrap_or([1; 3]);
        let max_size = required.map_or(max_size, |shape| shape.iter().product());
        Self { limits: required.unwrap_or([max_size; 3]), certain, max_size, read }
    }

    /// The work-items that a group may have, as far as the kernel can tell them apart.
    pub fn items(&self) -> impl Iterator<Item = ItemId> {
        let ids = |dimension: usize, others: u32| {
            0..if self.read[dimension] { self.limits[dimension].min(self.max_size / others) } else { 1 }
        };
        ids(2, 1).flat_map(move |z| ids(1, z + 1).flat_map(move |y| ids(0, (y + 1) * (z + 1)).map(move |x| [x, y, z])))
    }

    pub fn is_certain(&self, item: ItemId) -> bool {
        item.iter().zip(self.certain).all(|(&id, limit)| id < limit)
    }
}
