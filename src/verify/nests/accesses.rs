//! Loads and stores.

use std::sync::Arc;

use smallvec::SmallVec;

use super::machine::{Frame, Halt, Lane, Lanes, Machine, definite, is_within, unsupported};
use super::memory::{Object, Origin};
use crate::ir::eval::mask;
use crate::ir::{Inst, Type};

/// An object's first bytes may be a size or a descriptor, and the rest are taken for an array.
const HEADER_BYTES: i64 = 96;

/// The address, the type and the size of a lane, unless it is masked.
type Place = Option<(u64, Type, u64)>;

impl Machine<'_> {
    fn places(
        &mut self,
        frame: &Frame<'_>,
        inst: &Inst,
        ty: Type,
        address: Lane,
        mask: Option<&Lanes>,
    ) -> Result<SmallVec<[Place; 1]>, Halt> {
        let (lanes, bits) = (frame.lanes(ty)?, frame.plain(ty).lane_bits().unwrap_or(0));
        if bits == 0 || lanes.len() > 1 && !bits.is_multiple_of(8) {
            return unsupported(format_args!("`{ty}` in memory"));
        }
        let (size, tag) = (u64::from(bits.div_ceil(8)), inst.metadata.get("tbaa").and_then(|tag| tag.node(1)));
        // A type right below the root, such as `char`, may alias all.
        let tag = tag.filter(|ty| ty.node(1).and_then(|parent| parent.node(1)).is_some()).map(|ty| {
            let next = self.tags.len() as u32 + 1;
            *self.tags.entry(Arc::as_ptr(ty)).or_insert(next)
        });
        let place = |index: usize| {
            if mask.map_or(Ok(1), |mask| definite(mask[index], "a mask is poison"))? == 0 {
                return Ok(None);
            }
            let address = (definite(address, "an address is poison")? as u64).wrapping_add(index as u64 * size);
            self.memory.check(address, size)?;
            tag.map_or(Ok(()), |tag| self.memory.claim(address, size, tag))?;
            Ok(Some((address, ty.lane(), size)))
        };
        (0..lanes.len()).map(place).collect()
    }

    /// The lanes that `mask` stops are poison.
    pub fn load(
        &mut self,
        frame: &Frame<'_>,
        inst: &Inst,
        ty: Type,
        address: Lane,
        mask: Option<&Lanes>,
    ) -> Result<Lanes, Halt> {
        let places = self.places(frame, inst, ty, address, mask)?;
        let lanes =
            places.into_iter().map(|place| place.map_or(Ok(None), |(address, ty, size)| self.read(address, ty, size)));
        let lanes: Lanes = lanes.collect::<Result<_, _>>()?;
        let is_allowed = |&bits: &u128| {
            let Some(ranges) = inst.metadata.get("range") else { return true };
            let range = |pair: usize| ranges.int(2 * pair).zip(ranges.int(2 * pair + 1));
            (0..).map_while(range).any(|(low, end)| is_within(bits, low as u128, end as u128, ty))
        };
        Ok(lanes
            .into_iter()
            .map(|lane| lane.map(|bits| bits & self::mask(ty.lane_bits().unwrap_or(128))).filter(is_allowed))
            .collect())
    }

    pub fn read(&mut self, address: u64, ty: Type, size: u64) -> Result<Lane, Halt> {
        if let Some(lane) = self.memory.read(address, size) {
            return Ok(lane);
        }
        let ((offset, is_private), mut rng) = (self.memory.check(address, size)?, self.inputs.random(address));
        let bits = match ty {
            _ if is_private => return Ok(None),
            Type::Ptr(_) if self.inputs.may_overlap && rng.u32(..4) == 0 => {
                self.memory.address(Origin::Pointee(0), Object::default())?.into()
            }
            Type::Ptr(_) => self.memory.address(Origin::Pointee(address), Object::default())?.into(),
            _ if (0..HEADER_BYTES).contains(&offset) => self.inputs.parameter(ty, &mut rng),
            _ => self.inputs.datum(ty, &mut rng),
        };
        self.memory.make_up(address, size, bits);
        Ok(self.memory.read(address, size).flatten())
    }

    pub fn store(
        &mut self,
        frame: &Frame<'_>,
        inst: &Inst,
        ty: Type,
        address: Lane,
        lanes: &[Lane],
        mask: Option<&Lanes>,
    ) -> Result<Lanes, Halt> {
        for (place, &lane) in self.places(frame, inst, ty, address, mask)?.into_iter().zip(lanes) {
            let Some((address, ty, size)) = place else { continue };
            self.memory.write(address, size, ty, lane);
            if let (Type::Ptr(_), Some(pointer)) = (ty, lane) {
                self.memory.expose(pointer as u64);
            }
        }
        Ok(Lanes::new())
    }
}
