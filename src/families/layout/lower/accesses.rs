//! Giving each access its new address, in pieces where the layout parts its bytes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::emit::{Computed, Emitter, advance};
use crate::analysis::uses::Uses;
use crate::families::layout::array::{Site, stated_alignment};
use crate::families::layout::formula::alignment_of;
use crate::families::layout::remap::Remapping;
use crate::gpu::inlined::InstanceId;
use crate::ir::{Access, BlockId, Builder, Flags, Function, GlobalId, Inst, InstId, Module, Op, Opcode, Type, Value};

/// An array in its new layout.
pub struct Moved<'a> {
    pub remapping: Remapping<'a>,
    pub base: GlobalId,
}

/// Rewrites one instruction.
struct Rewriter<'a, 'm, 'f> {
    module: &'a mut Module,
    builder: Builder<'f>,
    inst: Inst,
    moved: &'a mut [Moved<'m>],
    /// The addresses of the instruction that change, each with the index of its array.
    sites: &'a [(usize, &'m Site)],
    computed: &'a mut FxHashMap<(BlockId, usize), Computed>,
}

/// Returns the loads that are to be replaced, and the old addresses.
pub fn remap(
    module: &mut Module,
    function: &mut Function,
    instance: InstanceId,
    moved: &mut [Moved<'_>],
) -> (Vec<(InstId, Value)>, Vec<Value>) {
    let (uses, mut by_position) = (Uses::new(function), BTreeMap::<_, Vec<_>>::new());
    for (index, Moved { remapping, .. }) in moved.iter().enumerate() {
        for site in remapping.array.sites.iter().filter(|site| site.instance == instance) {
            by_position.entry((uses.position(site.original.0), site.original.0)).or_default().push((index, site));
        }
    }
    let (mut computed, mut replacements, mut addresses, mut gone) =
        (FxHashMap::default(), Vec::new(), Vec::new(), Vec::new());
    for (&(_, id), sites) in &by_position {
        let inst = function[id].clone();
        addresses.extend(sites.iter().map(|(_, site)| inst.operands[site.original.1]));
        let piece = sites.iter().filter_map(|&(index, site)| moved[index].remapping.piece(site)).min();
        let (bytes, piece) = (sites[0].1.bytes, piece.unwrap_or(sites[0].1.bytes));
        let builder = Builder::before(function, id);
        let mut rewriter = Rewriter { module, builder, inst, moved, sites, computed: &mut computed };
        match rewriter.inst.op {
            Op::Call(_) => rewriter.copy(bytes, piece),
            _ if piece == bytes => {
                rewriter.whole(id);
                continue;
            }
            Op::Load(_) => replacements.push((id, rewriter.load(bytes, piece))),
            _ => rewriter.store(bytes, piece),
        }
        gone.push(id);
    }
    gone.sort_unstable();
    function.retain(|id| gone.binary_search(&id).is_err());
    (replacements, addresses)
}

fn integer(bytes: u32) -> Type {
    Type::Int(8 * bytes)
}

fn vector(lane: Type, lanes: u32) -> Type {
    Type::vector(lane, lanes as u16, false).unwrap_or(lane)
}

fn lane(index: u32) -> Value {
    Value::int(Type::I32, index.into())
}

impl Rewriter<'_, '_, '_> {
    /// Of the piece that starts `skipped` bytes after the address in `operand`.
    fn address(&mut self, operand: usize, skipped: u32) -> (Value, Access) {
        let Some(&(index, site)) = self.sites.iter().find(|(_, site)| site.original.1 == operand) else {
            let address = advance(self.module, &mut self.builder, self.inst.operands[operand], lane(skipped));
            return (
                address,
                Access::plain(alignment_of(stated_alignment(&self.inst, operand) as u32 | skipped).into()),
            );
        };
        let Moved { remapping, base } = &mut self.moved[index];
        let (place, computed) =
            (remapping.place(site, skipped), self.computed.entry((self.builder.block(), index)).or_default());
        let (module, builder, formulas) = (&mut *self.module, &mut self.builder, &remapping.formulas);
        let address = Emitter { module, builder, formulas, array: *base, computed }.address(&place.offset);
        (address, Access::plain(place.align.min(remapping.array.align).into()))
    }

    fn whole(&mut self, id: InstId) {
        let operand = self.sites[0].1.original.1;
        let (address, Access { align, .. }) = self.address(operand, 0);
        let inst = &mut self.builder.function[id];
        inst.operands[operand] = address;
        inst.op.access_mut().into_iter().for_each(|access| access.align = align);
    }

    /// The vector whose lanes are the pieces of a value.
    fn pieces_of(ty: Type, bytes: u32, piece: u32) -> Type {
        if ty.lane_bits() == Some(8 * piece) { ty } else { vector(integer(piece), bytes / piece) }
    }

    fn cast(&mut self, value: Value, from: Type, to: Type) -> Value {
        if from == to { value } else { self.builder.pure(Opcode::BitCast, Flags::empty(), to, &[value]) }
    }

    fn load(&mut self, bytes: u32, piece: u32) -> Value {
        let pieces = Self::pieces_of(self.inst.ty, bytes, piece);
        let whole = (0..bytes / piece).fold(Value::Poison(pieces), |so_far, index| {
            let (address, access) = self.address(0, index * piece);
            let loaded = self.builder.load(pieces.lane(), address, access);
            self.builder.insert_element(pieces, so_far, loaded, lane(index))
        });
        self.cast(whole, pieces, self.inst.ty)
    }

    fn store(&mut self, bytes: u32, piece: u32) {
        let ty = self.module.type_of(self.builder.function, self.inst.operands[0]);
        let pieces = Self::pieces_of(ty, bytes, piece);
        let whole = self.cast(self.inst.operands[0], ty, pieces);
        for index in 0..bytes / piece {
            let (value, (address, access)) =
                (self.builder.extract_element(pieces, whole, lane(index)), self.address(1, index * piece));
            self.builder.store(value, address, access);
        }
    }

    /// All is read before anything is written, as `memmove` needs.
    fn copy(&mut self, bytes: u32, piece: u32) {
        let ty = if piece <= 4 { integer(piece) } else { vector(Type::I32, piece / 4) };
        let (source, starts) = (self.inst.operands[1], (0..bytes).step_by(piece as usize));
        let values = match self.module.type_of(self.builder.function, source) {
            Type::Ptr(_) => Vec::from_iter(starts.clone().map(|skipped| {
                let (address, access) = self.address(1, skipped);
                self.builder.load(ty, address, access)
            })),
            byte => {
                let repeated = if piece == 1 { byte } else { vector(byte, piece) };
                let filler = self.builder.splat(repeated, source);
                vec![self.cast(filler, repeated, ty); starts.len()]
            }
        };
        for (skipped, value) in starts.zip(values) {
            let (address, access) = self.address(0, skipped);
            self.builder.store(value, address, access);
        }
    }
}
