//! Telling plain numbers from addresses, which any value may otherwise carry.

use rustc_hash::FxHashSet;

use crate::analysis::memory::tbaa::Lineage;
use crate::ir::{Function, Inst, Op, Opcode, Value};

/// The roots of clang's type trees. Accesses under different roots say nothing about each other.
const LANGUAGES: [&str; 2] = ["Simple C/C++ TBAA", "Simple C++ TBAA"];
const NUMBERS: [&str; 8] = ["double", "float", "_Float16", "long long", "long", "int", "short", "bool"];

/// The most steps of an address that are looked at.
const MAX_STEPS: usize = 32;
/// So few low bits of an address tell its alignment, but not its object.
const ALIGNMENT_MASK: i128 = 0xff;

/// What `!tbaa` says that an access moves, in the language with this index.
///
/// An array that is indexed by a variable may reach any field of its struct as far as offsets go.
/// But the language lets no number be read where a pointer was written, nor the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Any,
    Number(u8),
    Pointer(u8),
}

impl Content {
    pub fn of(access: &Inst) -> Self {
        let Some(lineage) = Lineage::of(access) else { return Self::Any };
        let names = Vec::from_iter(lineage.names());
        let [.., kind, "omnipotent char", root] = names[..] else { return Self::Any };
        match (0..).zip(LANGUAGES).find(|&(_, language)| language == root) {
            Some((language, _)) if kind == "any pointer" => Self::Pointer(language),
            Some((language, _)) if NUMBERS.contains(&kind) => Self::Number(language),
            _ => Self::Any,
        }
    }

    pub fn excludes(self, other: Self) -> bool {
        matches!((self, other), (Self::Number(a), Self::Pointer(b)) | (Self::Pointer(a), Self::Number(b)) if a == b)
    }
}

/// Whether `inst` makes of addresses a number that leads back to no object: an alignment, or a
/// distance within one object.
pub fn forgets_address(function: &Function, inst: &Inst, allocates: impl Fn(&Inst) -> bool) -> bool {
    let address = |value| {
        let cast = function.definition(value).filter(|cast| cast.opcode() == Some(Opcode::PtrToInt))?;
        Some(cast.operands[0])
    };
    let Some(first) = inst.operands.first().and_then(|&value| address(value)) else { return false };
    let constant = || inst.operands[1].as_int();
    match inst.opcode() {
        Some(Opcode::And) => constant().is_some_and(|mask| (0..=ALIGNMENT_MASK).contains(&mask)),
        Some(Opcode::URem) => {
            constant().is_some_and(|unit| unit.count_ones() == 1 && (1..=ALIGNMENT_MASK + 1).contains(&unit))
        }
        Some(Opcode::Sub) => {
            address(inst.operands[1]).is_some_and(|second| share_base(function, [first, second], allocates))
        }
        _ => false,
    }
}

fn share_base(function: &Function, pointers: [Value; 2], allocates: impl Fn(&Inst) -> bool) -> bool {
    let (mut pending, mut seen) = (Vec::from(pointers), FxHashSet::default());
    let (mut base, mut crosses_phi) = (None, false);
    while let Some(pointer) = pending.pop() {
        if !seen.insert(pointer) {
            continue;
        } else if seen.len() > MAX_STEPS {
            return false;
        }
        match function.definition(pointer).map(|inst| (&inst.op, &inst.operands)) {
            Some((Op::Pure(Opcode::Gep), operands)) => pending.push(operands[0]),
            Some((Op::Pure(Opcode::Select), operands)) => pending.extend(&operands[1..]),
            Some((Op::Phi, operands)) => {
                crosses_phi = true;
                pending.extend(operands);
            }
            _ if base.replace(pointer).is_some() => return false,
            _ => {}
        }
    }
    // A phi may hold the base of an earlier iteration, which could be another object.
    let is_one_object = |inst: &Inst| !crosses_phi || matches!(inst.op, Op::Alloca { .. }) || allocates(inst);
    base.is_some_and(|base| function.definition(base).is_none_or(is_one_object))
}
