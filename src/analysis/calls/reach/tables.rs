//! Addresses in constant globals, and what a load finds there.

use super::known::{Atom, Known, each_combination};
use crate::ir::{ConstantKind, Global, GlobalKind, Module, Shape, Type, Value};

/// A load at an unknown offset looks at no more parts of a table.
const MAX_PARTS: usize = 256;

/// Whether the global holds its initializer for ever.
pub fn is_table(global: &Global) -> bool {
    global.kind == GlobalKind::Variable
        && global.constant
        && global.initializer.is_some()
        && !(global.externally_initialized || global.linkage.is_interposable())
}

/// `base + index * scale`. Whatever the index, the result can only be used to read the same table.
pub fn advance(base: &Known, index: &Known, scale: &Known) -> Known {
    let exact = each_combination(&[base.clone(), index.clone(), scale.clone()], |atoms| {
        let &[Atom::Table(id, offset), Atom::Literal(index), Atom::Literal(scale)] = atoms else { return None };
        let moved = index.signed().checked_mul(scale.signed())?.checked_add(offset?.into())?;
        Some(Atom::Table(id, Some(moved.try_into().ok()?)))
    });
    if exact != Known::Any {
        return exact;
    }
    let anywhere = |atoms: &[Atom]| if let &[Atom::Table(id, _)] = atoms { Some(Atom::Table(id, None)) } else { None };
    each_combination(std::slice::from_ref(base), anywhere)
}

/// What a load of `ty` with alignment `align` reads at `address`.
pub fn load(module: &Module, address: &Known, ty: Type, align: u64) -> Known {
    let (Some(atoms), Some(size)) = (address.atoms(), module.size_of(ty)) else { return Known::Any };
    let read = |atom: &Atom| {
        let &Atom::Table(id, offset) = atom else { return (*atom == Atom::Poison).then_some(Known::never()) };
        let whole = (module[id].initializer?, module[id].value_type);
        match offset {
            Some(offset) => entry_at(module, whole, offset.try_into().ok()?, ty),
            // An aligned load cannot straddle two entries.
            None if size.is_power_of_two() && align.min(module[id].align) >= size => every_entry(module, whole, ty),
            None => None,
        }
    };
    atoms.iter().fold(Known::never(), |all, atom| all.join(&read(atom).unwrap_or(Known::Any)))
}

/// A constant and its type.
type Part = (Value, Type);

fn entry_at(module: &Module, mut part: Part, mut offset: u64, ty: Type) -> Option<Known> {
    while part.1 != ty || offset != 0 {
        let Value::Const(id) = part.0 else { return None };
        let (ConstantKind::Aggregate(values), shape) = (&module[id].kind, dense_shape(module, part.1)?) else {
            return None;
        };
        part = match shape {
            Shape::Array { element, .. } => {
                let size = module.size_of(*element)?;
                let index = usize::try_from(offset.checked_div(size)?).ok()?;
                offset %= size;
                (*values.get(index)?, *element)
            }
            Shape::Struct { fields } => values.iter().copied().zip(fields.iter().copied()).find(|&(_, field)| {
                let rest = offset.checked_sub(module.size_of(field).unwrap_or_default());
                offset = rest.unwrap_or(offset);
                rest.is_none()
            })?,
            Shape::Opaque => return None,
        };
    }
    Some(Known::of_constant(module, part.0))
}

/// For a table that is made of nothing but entries of type `ty`.
fn every_entry(module: &Module, whole: Part, ty: Type) -> Option<Known> {
    let (mut pending, mut all, mut room) = (vec![whole], Known::never(), MAX_PARTS);
    while let Some((value, part_type)) = pending.pop() {
        if part_type == ty {
            all = all.join(&Known::of_constant(module, value));
            continue;
        }
        let Value::Const(id) = value else { return None };
        let ConstantKind::Aggregate(values) = &module[id].kind else { return None };
        room = room.checked_sub(values.len())?;
        match dense_shape(module, part_type)? {
            Shape::Array { element, .. } => pending.extend(values.iter().map(|&value| (value, *element))),
            Shape::Struct { fields } => pending.extend(values.iter().copied().zip(fields.iter().copied())),
            Shape::Opaque => return None,
        }
    }
    Some(all)
}

/// The shape of an aggregate without padding, in which the sizes of the parts give their offsets.
fn dense_shape(module: &Module, ty: Type) -> Option<&Shape> {
    let Type::Other(id) = ty else { return None };
    let shape = &module.types[id].shape;
    let filled = match shape {
        Shape::Array { element, len } => module.size_of(*element)?.checked_mul(*len)?,
        Shape::Struct { fields } => {
            fields.iter().try_fold(0u64, |sum, &field| sum.checked_add(module.size_of(field)?))?
        }
        Shape::Opaque => return None,
    };
    (module.size_of(ty)? == filled).then_some(shape)
}
