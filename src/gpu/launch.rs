//! What a kernel's attributes promise about the work-items of a group.

use super::intrinsic::GpuIntrinsic;
use crate::analysis::values::bounds::Bounds;
use crate::analysis::values::known::Seeds;
use crate::ir::{Function, Inst, InstId, Module, Op, Type};

/// The most work-items that a group can have.
pub const MAX_GROUP: u32 = 1024;

/// One number for each dimension.
pub type ItemId = [u32; 3];

#[derive(Clone)]
pub struct Launch {
    /// Each id is below this.
    limits: ItemId,
    /// Every work-item with ids below these exists.
    certain: ItemId,
    max_size: u32,
    /// The calls that read an id, each with its width and its dimension.
    reads: Vec<(InstId, u32, usize)>,
}

/// The dimension whose work-item id `inst` reads.
pub fn id_dimension(module: &Module, inst: &Inst) -> Option<usize> {
    match GpuIntrinsic::of(module, inst)? {
        GpuIntrinsic::WorkItemId(dimension) => Some(dimension),
        _ => None,
    }
}

/// The dimension in which `inst` reads the group's extent.
pub fn size_dimension(module: &Module, body: &Function, inst: &Inst) -> Option<usize> {
    if let Some(GpuIntrinsic::GroupSize(dimension)) = GpuIntrinsic::of(module, inst) {
        return Some(dimension);
    }
    let address = inst.address().filter(|_| matches!(inst.op, Op::Load(_)) && inst.ty == Type::Int(16))?;
    let field = module.gep(body, address)?;
    let GpuIntrinsic::GroupSizesAt(first) = GpuIntrinsic::of(module, body.definition(field.base)?)? else {
        return None;
    };
    (0..3).position(|dimension| field.constant_offset() == Some((first + 2 * dimension).into()))
}

/// The most work-items in a group, as the back end counts them.
pub fn max_group_size(kernel: &Function) -> u32 {
    let flat = || match sizes(kernel, "amdgpu-flat-work-group-size")?[..] {
        [min, max] if min <= max => Some(max),
        _ => None,
    };
    // `maxntid` is written as a shape, but bounds only the product.
    let shape = || nvptx_shape(kernel, "nvvm.reqntid").or_else(|| nvptx_shape(kernel, "nvvm.maxntid"));
    flat().or_else(|| Some(shape()?.iter().product())).map_or(MAX_GROUP, |size| size.min(MAX_GROUP))
}

/// The work-items of a group, in the order in which they fill its waves.
pub fn items_of([width, height, depth]: ItemId) -> impl Iterator<Item = ItemId> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

fn is_size(size: &u32) -> bool {
    (1..=MAX_GROUP).contains(size)
}

/// The numbers in an attribute such as `"16,8"`, if a group could have each of them.
fn sizes(kernel: &Function, attribute: &str) -> Option<Vec<u32>> {
    let text = kernel.attributes.function.text(attribute)?;
    text.split(',').map(|size| size.trim().parse().ok().filter(is_size)).collect()
}

fn nvptx_shape(kernel: &Function, attribute: &str) -> Option<ItemId> {
    let sizes = sizes(kernel, attribute).filter(|sizes| sizes.len() <= 3)?;
    Some(std::array::from_fn(|dimension| sizes.get(dimension).copied().unwrap_or(1)))
}

fn opencl_shape(kernel: &Function) -> Option<ItemId> {
    let node = kernel.metadata.get("reqd_work_group_size")?;
    let size = |index| u32::try_from(node.int(index)?).ok().filter(is_size);
    Some([size(0)?, size(1)?, size(2)?])
}

impl Launch {
    /// `body` is the kernel with its callees.
    pub fn new(module: &Module, kernel: &Function, body: &Function) -> Self {
        let is_possible = |shape: &ItemId| shape.iter().product::<u32>() <= MAX_GROUP;
        let [nvptx, opencl] =
            [nvptx_shape(kernel, "nvvm.reqntid"), opencl_shape(kernel)].map(|shape| shape.filter(is_possible));
        let required = nvptx.or(opencl);
        // A flat size says nothing of the shape, and in OpenCL the last group of an uneven launch gets what is left.
        let is_full = nvptx.is_some() || kernel.attributes.function.text("uniform-work-group-size") == Some("true");
        let max_size = required.map_or_else(|| max_group_size(kernel), |shape| shape.iter().product());
        Self {
            limits: required.unwrap_or([max_size; 3]),
            certain: required.filter(|_| is_full).unwrap_or([1; 3]),
            max_size,
            reads: Vec::new(),
        }
        .seen_from(module, body)
    }

    /// The same launch, for another function that it runs.
    pub fn seen_from(&self, module: &Module, body: &Function) -> Self {
        let read = |(id, inst): (InstId, &Inst)| Some((id, inst.ty.int_bits()?, id_dimension(module, inst)?));
        Self { reads: body.instructions().filter_map(read).collect(), ..*self }
    }

    /// Whether a group could have this shape.
    pub fn admits(&self, shape: ItemId) -> bool {
        (0..3).all(|at| (self.certain[at]..=self.limits[at]).contains(&shape[at]))
            && shape.iter().product::<u32>() <= self.max_size
    }

    /// Takes it as given that every group has this shape.
    pub fn declare(&mut self, shape: ItemId) {
        (self.limits, self.certain, self.max_size) = (shape, shape, shape.iter().product());
    }

    /// Takes it as given that the ids in a dimension are below `limit`.
    pub fn restrict(&mut self, dimension: usize, limit: u32) {
        self.limits[dimension] = self.limits[dimension].min(limit.max(self.certain[dimension]));
    }

    /// Each id is below these.
    pub fn limits(&self) -> ItemId {
        self.limits
    }

    /// That of every group, if it is known.
    pub fn shape(&self) -> Option<ItemId> {
        (self.certain == self.limits).then_some(self.limits)
    }

    pub fn reads(&self, dimension: usize) -> bool {
        self.reads.iter().any(|read| read.2 == dimension)
    }

    /// The bounds of the body's work-item ids, for the range analysis.
    pub fn seeds(&self) -> Seeds {
        let below = |width, limit: u32| Bounds::wrapping(width, 0, (limit - 1).into());
        let bounds = self.reads.iter().map(|&(id, width, dimension)| (id, below(width, self.limits[dimension])));
        Seeds { bounds: bounds.collect(), ..Seeds::default() }
    }

    /// The work-items that a group may have, as far as the kernel can tell them apart.
    pub fn items(&self) -> impl Iterator<Item = ItemId> {
        let is_read = [0, 1, 2].map(|dimension| self.reads(dimension));
        let ids = move |dimension: usize, others: u32| {
            0..if is_read[dimension] { self.limits[dimension].min(self.max_size / others) } else { 1 }
        };
        ids(2, 1).flat_map(move |z| ids(1, z + 1).flat_map(move |y| ids(0, (y + 1) * (z + 1)).map(move |x| [x, y, z])))
    }

    /// Whether every group has this work-item.
    pub fn is_certain(&self, item: ItemId) -> bool {
        item.iter().zip(self.certain).all(|(&id, limit)| id < limit)
    }
}
