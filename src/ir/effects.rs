//! What an instruction does beside giving a value.

use smallvec::{SmallVec, smallvec};

use super::{Function, Inst, Intrinsic, MemoryEffects, Module, Op, Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Effects {
    /// It computes, branches or reserves stack. A division may still trap.
    None,
    /// See [`Intrinsic::is_marker`].
    Marker,
    /// It touches these locations and no others. `is_plain` unless it is volatile or atomic.
    Accesses {
        locations: SmallVec<[Location; 2]>,
        is_plain: bool,
    },
    Fence,
    /// A call, or an instruction that is not modelled. `returns` if it can neither unwind nor run for ever.
    Opaque {
        memory: MemoryEffects,
        returns: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    pub address: Value,
    /// In bytes. `None` for a scalable vector.
    pub length: Option<Value>,
    pub reads: bool,
    pub writes: bool,
}

impl Effects {
    /// Whether the instruction must run even if nothing uses its value.
    pub fn are_observable(&self) -> bool {
        match self {
            Self::None | Self::Marker => false,
            Self::Accesses { locations, is_plain } => !is_plain || locations.iter().any(|location| location.writes),
            Self::Fence => true,
            Self::Opaque { memory, returns } => !(memory.is_none() && *returns),
        }
    }

    /// The locations that it is known to touch, those that it only reads first.
    pub fn locations(&self) -> &[Location] {
        if let Self::Accesses { locations, .. } = self { locations } else { &[] }
    }
}

impl Module {
    pub fn effects(&self, function: &Function, inst: &Inst) -> Effects {
        let access = |address: usize, ty: Type, reads, writes| {
            let length = self.size_of(ty).map(|bytes| Value::int(Type::I64, bytes.into()));
            let locations = smallvec![Location { address: inst.operands[address], length, reads, writes }];
            Effects::Accesses { locations, is_plain: inst.op.access().is_some_and(|access| access.is_plain()) }
        };
        match inst.op {
            Op::Load(_) => access(0, inst.ty, true, false),
            Op::Store(_) => access(1, self.type_of(function, inst.operands[0]), false, true),
            Op::AtomicRmw(..) | Op::CmpXchg(_) => access(0, self.type_of(function, inst.operands[1]), true, true),
            Op::Fence { .. } => Effects::Fence,
            Op::Call(_) => self.call_effects(inst),
            Op::Other("extractvalue" | "insertvalue" | "getelementptr" | "ptrtoaddr" | "indirectbr") => Effects::None,
            Op::Other(_) => Effects::Opaque { memory: MemoryEffects::ANY, returns: false },
            _ => Effects::None,
        }
    }

    fn call_effects(&self, call: &Inst) -> Effects {
        if self.intrinsic(call).is_some_and(Intrinsic::is_marker) {
            return Effects::Marker;
        }
        if let Some(transfer) = self.transfer(call) {
            let at =
                |address, writes: bool| Location { address, length: Some(transfer.length), reads: !writes, writes };
            let read = transfer.source.map(|source| at(source, false));
            let locations = read.into_iter().chain([at(transfer.destination, true)]).collect();
            return Effects::Accesses { locations, is_plain: transfer.is_plain };
        }
        let returns = self.call_has(call, "nounwind") && self.call_has(call, "willreturn");
        Effects::Opaque { memory: self.call_memory(call).unwrap_or(MemoryEffects::ANY), returns }
    }
}
