//! The arrays that a kernel has in shared memory, each with its accesses.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::formula::{Algebra, Fact, Formulas, Node, NodeId, Sum, alignment_of};
use super::kernel::Kernel;
use super::obstacles::{Mentions, Obstacles};
use super::offset::OffsetReader;
use crate::analysis::values::known::Known;
use crate::gpu::inlined::InstanceId;
use crate::gpu::usage::accesses::Access;
use crate::gpu::variable::Variable;
use crate::ir::{BlockId, GlobalId, Inst, InstId, Module, Op, Shape, Type, Value};
use crate::llvm::plain_name;

/// Larger than the shared memory of any processor.
pub const MOST_BYTES: u32 = 1 << 20;

#[derive(Clone)]
pub struct Array {
    pub variable: Variable,
    /// One that names it.
    pub global: GlobalId,
    /// As the source has it.
    pub name: String,
    /// Of a dynamic array, the bytes that every launch is known to have.
    pub size: u32,
    /// What its declaration and its accesses ask for.
    pub align: u32,
    /// In reverse postorder.
    pub sites: Vec<Site>,
    /// The leaves of the sites' offsets.
    pub formulas: Formulas,
    /// The block of the view that defines each leaf.
    pub definitions: FxHashMap<NodeId, BlockId>,
    /// Why it must keep its layout.
    pub obstacle: Option<String>,
    /// No pointer into it is compared, or passed to a callee.
    pub is_only_accessed: bool,
}

/// One access, or one side of a copy.
#[derive(Clone)]
pub struct Site {
    /// In the view.
    pub access: Access,
    pub instance: InstanceId,
    /// The instruction in the instance's function, and the operand that is the address.
    pub original: (InstId, usize),
    /// A length that varies counts as one byte, and is an obstacle.
    pub bytes: u32,
    pub divisible: Divisible,
    pub offset: Sum,
    /// Of the offset.
    pub align: u32,
    pub facts: Vec<Fact>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Divisible {
    /// It is atomic or volatile, or its type has no lanes of whole bytes.
    No,
    /// A vector into lanes of this many bytes, and a scalar or a lane into any smaller integers.
    Lanes(u32),
    /// A `memcpy`, `memmove` or `memset`.
    Copy,
}

impl Array {
    pub fn find_all(kernel: &Kernel<'_>, mentions: &Mentions) -> Vec<Self> {
        let mut arrays =
            Vec::from_iter(kernel.flow.accesses.keys().filter_map(|&variable| Self::read(kernel, variable)));
        let leaves = arrays.iter().flat_map(|array| {
            let nodes = array.sites.iter().flat_map(|site| &site.offset.terms);
            nodes.filter_map(|&(node, _)| array.in_view(kernel, node))
        });
        let (known, obstacles) =
            (kernel.analyses.known_of(leaves, kernel.launch.seeds()), Obstacles::new(kernel, mentions));
        for array in &mut arrays {
            array.learn(kernel, &known);
            array.obstacle = obstacles.of(array);
        }
        arrays
    }

    fn read(kernel: &Kernel<'_>, variable: Variable) -> Option<Self> {
        let Kernel { module, body, .. } = *kernel;
        let operands = body.instructions().flat_map(|(_, inst)| &inst.operands);
        let names = operands.filter(|&&operand| Variable::of(module, operand) == Some(variable));
        let globals = names.filter_map(|name| if let Value::Global(id) = *name { Some(id) } else { None });
        let global = globals.max_by_key(|&id| (module[id].align, std::cmp::Reverse(id)))?;
        let size = match variable {
            Variable::Dynamic => kernel.unavoidable.dynamic_bytes(module, body, &kernel.launch).min(MOST_BYTES),
            Variable::Static(_) => u32::try_from(module.size_of(module[global].value_type)?).ok()?,
        };
        let mut formulas = Formulas::default();
        let sites = kernel.flow.accesses[&variable].iter().map(|access| Site::read(kernel, access, &mut formulas));
        let sites: Vec<_> = sites.collect::<Option<_>>().filter(|_| size <= MOST_BYTES)?;
        Some(Self {
            variable,
            global,
            name: plain_name(&module[global].name).rsplit([':', '.']).next()?.to_owned(),
            size,
            align: sites.iter().map(|site| site.align).fold(module[global].align as u32, u32::max),
            is_only_accessed: kernel.view.instances.len() == 1 && !kernel.flow.compared.contains(&variable),
            sites,
            formulas,
            definitions: FxHashMap::default(),
            obstacle: None,
        })
    }

    fn in_view(&self, kernel: &Kernel<'_>, leaf: NodeId) -> Option<Value> {
        let (Node::Integer(instance, value) | Node::Pointer(instance, value)) = self.formulas[leaf] else {
            return None;
        };
        kernel.view.copies[instance].get(&value).copied()
    }

    fn learn(&mut self, kernel: &Kernel<'_>, known: &Known<'_>) {
        let mut sites = std::mem::take(&mut self.sites);
        for site in &mut sites {
            let point = kernel.analyses.points().before(site.access.block, site.access.place);
            for &(node, _) in &site.offset.terms {
                let Some(value) = self.in_view(kernel, node) else { continue };
                let position = value.as_inst().and_then(|id| kernel.analyses.uses().position(id));
                self.definitions.extend(position.map(|(block, _)| (node, block)));
                if let (Node::Integer(..), Some(bounds)) = (&self.formulas[node], known.at(value, point).bounds) {
                    let range = i64::try_from(bounds.signed.0).ok().zip(i64::try_from(bounds.signed.1).ok());
                    site.facts.push(Fact { node, range, align: alignment_of(!bounds.zeros as u32) });
                }
            }
            let algebra = Algebra { formulas: &mut self.formulas, facts: &site.facts };
            site.align = site.align.max(algebra.alignment(&site.offset));
        }
        self.sites = sites;
    }

    pub fn is_dynamic(&self) -> bool {
        self.variable == Variable::Dynamic
    }

    /// Whether an offset must be recovered from a pointer, as from one that a loop advances.
    pub fn has_pointer_leaf(&self) -> bool {
        let mut terms = self.sites.iter().flat_map(|site| &site.offset.terms);
        terms.any(|term| matches!(self.formulas[term.0], Node::Pointer(..)))
    }

    /// The lengths of its nested arrays and the bytes of their elements, from the outside in.
    pub fn dimensions(&self, module: &Module) -> Vec<(u64, u64)> {
        let (mut ty, mut dimensions) = (module[self.global].value_type, Vec::new());
        while let Type::Other(id) = ty
            && let Shape::Array { element, len } = module.types[id].shape
        {
            dimensions.push((len, module.size_of(element).unwrap_or(0)));
            ty = element;
        }
        dimensions
    }

    /// The distances at which its type or its indexing repeats.
    pub fn strides(&self, module: &Module) -> BTreeSet<u32> {
        let declared = self.dimensions(module).into_iter().filter_map(|(_, bytes)| u32::try_from(bytes).ok());
        let indexed = self.sites.iter().flat_map(|site| &site.offset.terms).map(|term| term.1.unsigned_abs());
        declared.chain(indexed).filter(|&stride| 0 < stride && stride < self.size).collect()
    }
}

impl Site {
    fn read(kernel: &Kernel<'_>, access: &Access, formulas: &mut Formulas) -> Option<Self> {
        let (&(function, id), &instance) =
            kernel.view.origins.get(&access.inst).zip(kernel.view.homes.get(&access.inst))?;
        let (module, function) = (kernel.module, &kernel.module[function]);
        let inst = &function[id];
        let operand = inst.address_index().unwrap_or(usize::from(access.reads));
        let length = access.length.and_then(|length| u32::try_from(length.as_int()?).ok());
        let divisible = match inst.op {
            Op::Load(access) if access.is_plain() => lanes_of(inst.ty),
            Op::Store(access) if access.is_plain() => lanes_of(module.type_of(function, inst.operands[0])),
            Op::Call(_) => Divisible::Copy,
            _ => Divisible::No,
        };
        Some(Self {
            access: access.clone(),
            instance,
            original: (id, operand),
            bytes: length.unwrap_or(1).clamp(1, MOST_BYTES),
            divisible,
            offset: OffsetReader::new(module, function, instance, formulas).pointer(inst.operands[operand]),
            // Nothing looks at the address, so a valid program is still valid with the array at a multiple of this.
            align: alignment_of(stated_alignment(inst, operand) as u32),
            facts: Vec::new(),
        })
    }
}

/// Of an address among the operands of an access or a copy.
pub fn stated_alignment(inst: &Inst, operand: usize) -> u64 {
    let of_copy = || inst.as_call()?.attributes.param(operand).number("align");
    inst.op.access().map(|access| access.align).or_else(of_copy).unwrap_or(1)
}

fn lanes_of(ty: Type) -> Divisible {
    let bits = ty.lane_bits().filter(|&bits| bits >= 8 && bits.is_power_of_two());
    bits.map_or(Divisible::No, |bits| Divisible::Lanes(bits / 8))
}
