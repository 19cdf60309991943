//! The types at which a rule is tried.

use std::collections::BTreeSet;

use crate::families::scalar::rules::term::{Form, MEMORY, Number, Rewrite, Term, TypeBound, is_well_typed};
use crate::ir::{FloatKind, Opcode, Type};
use crate::smt::semantics::{self, Odometer, PointerWidths};

const WIDTHS: [u32; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64, 128];
pub const USUAL_WIDTHS: [u32; 5] = [8, 16, 32, 64, 128];
/// The solver is not asked about these. They lie beside and between the usual ones.
const ODD_WIDTHS: [u32; 11] = [9, 12, 17, 24, 31, 33, 48, 63, 65, 96, 127];
/// The most combinations of types that are looked at for one width.
const MAX_COMBINATIONS: usize = 1 << 16;
const MAX_LANES: usize = 9;

/// Rules are proved under a layout whose address space `n` has pointers of `n` bits, so that it has every width.
pub const POINTER_WIDTHS: PointerWidths<'static> = &|space| space;

/// The bits of an integer, float or address, if proofs can handle the type.
pub fn width(ty: Type) -> Option<u32> {
    semantics::width(ty, POINTER_WIDTHS)
}

/// The usual widths, and those at which a literal changes its role: as a sign bit, a shift amount or a bound on widths.
pub fn ladder(cases: &[Rewrite]) -> Vec<u32> {
    let mut widths = BTreeSet::from(WIDTHS);
    widths.extend(cases.iter().filter_map(fixed_width));
    let terms = cases.iter().flat_map(|case| [&case.left, &case.right].into_iter().chain(&case.guards));
    for part in terms.flat_map(Term::parts) {
        let Form::Number(Number::Int(value)) = part.form else { continue };
        let length = 128 - value.unsigned_abs().leading_zeros();
        widths.extend([length, length + 1]);
        if let Ok(count @ 1..=128) = u32::try_from(value) {
            widths.extend([count - 1, count, count + 1]);
        }
    }
    widths.range(1..=128).copied().collect()
}

/// The lanes of the longest vector that is tried: three, or one beyond each number in an index or a guard.
/// `None` if that is too many.
pub fn most_lanes(rewrite: &Rewrite) -> Option<usize> {
    let sides = || [&rewrite.left, &rewrite.right].into_iter().flat_map(Term::parts);
    let counts = |part: &&Term| part.operands.iter().any(|own| matches!(own.form, Form::Lane | Form::Lanes(_)));
    let moves = sides().filter(|part| part.opcode().is_some_and(Opcode::moves_lanes));
    let terms = moves.filter_map(|part| part.operands.last()).chain(sides().filter(counts)).chain(&rewrite.guards);
    let numbers = terms.flat_map(Term::parts).filter_map(|part| match part.form {
        Form::Number(Number::Int(value)) if rewrite.tells_lanes_apart() => Some(value.saturating_add(2)),
        _ => None,
    });
    usize::try_from(numbers.fold(3, i128::max)).ok().filter(|&lanes| lanes <= MAX_LANES)
}

/// The usual widths come first, since a counterexample there means most to a reader.
pub fn widths_to_test(ladder: &[u32]) -> Vec<u32> {
    let mut widths = Vec::from_iter(BTreeSet::from_iter(ladder.iter().copied().chain(ODD_WIDTHS)));
    widths.sort_by_key(|width| !USUAL_WIDTHS.contains(width));
    widths
}

/// The widest type on the left, if the rule has no open types.
fn fixed_width(rewrite: &Rewrite) -> Option<u32> {
    let types: Vec<_> = rewrite.types.iter().map(fixed).collect::<Option<_>>()?;
    rewrite.left.parts().filter_map(|part| width(types[part.ty])).max()
}

fn fixed(bound: &TypeBound) -> Option<Type> {
    if let TypeBound::Exactly(ty) = *bound { Some(ty) } else { None }
}

/// A type that the rule names and proofs cannot handle.
pub fn unsupported_type(rewrite: &Rewrite) -> Option<Type> {
    rewrite.types.iter().filter_map(fixed).find(|&ty| ty != MEMORY && width(ty).is_none())
}

/// The types for a rule's slots in which the widest open one has `top` bits, or `None` if they are too many.
pub fn assignments(rewrite: &Rewrite, top: u32) -> Option<Vec<Vec<Type>>> {
    assignments_from(&palette(top), rewrite, top)
}

/// Those and, as far as they are not too many, the ones with `fp128` and with any usual type below `top`.
pub fn assignments_to_test(rewrite: &Rewrite, top: u32) -> Option<Vec<Vec<Type>>> {
    let usual =
        USUAL_WIDTHS.map(Type::Int).into_iter().chain([Type::Ptr(32), Type::Ptr(64), Type::Float(FloatKind::Fp128)]);
    let more = usual.filter(|&ty| USUAL_WIDTHS.contains(&top) && width(ty) <= Some(top));
    let wider_palette = Vec::from_iter(BTreeSet::from_iter(palette(top).into_iter().chain(more)));
    assignments_from(&wider_palette, rewrite, top).or_else(|| assignments(rewrite, top))
}

fn assignments_from(palette: &[Type], rewrite: &Rewrite, top: u32) -> Option<Vec<Vec<Type>>> {
    let is_open = |bound: &TypeBound| matches!(bound, TypeBound::Any(_));
    let options = |bound: &TypeBound| match *bound {
        TypeBound::Exactly(ty) => vec![ty],
        _ => palette.iter().copied().filter(|&ty| bound.admits(ty)).collect(),
    };
    let options: Vec<Vec<Type>> = rewrite.types.iter().map(options).collect();
    let count = options.iter().try_fold(1usize, |count, types| count.checked_mul(types.len()))?;
    if count == 0 || count > MAX_COMBINATIONS {
        return (count == 0).then(Vec::new);
    }
    // A rule without open types is tried once.
    let rung = |types: &[Type]| {
        let open = rewrite.types.iter().zip(types).filter(|(bound, _)| is_open(bound));
        open.filter_map(|(_, &ty)| width(ty)).max().or_else(|| fixed_width(rewrite))
    };
    let (mut odometer, mut found) = (Odometer::default(), Vec::new());
    loop {
        let types: Vec<_> = options.iter().map(|types| types[odometer.choose(types.len())]).collect();
        if rung(&types) == Some(top) && rewrite.left.parts().all(|part| exists(part, &types)) {
            found.push(types);
        }
        if !odometer.advance() {
            return Some(found);
        }
    }
}

/// Beside `top` itself: the extremes below it, and the usual ratio.
fn palette(top: u32) -> Vec<Type> {
    let mut integers = vec![1, top.div_ceil(2), (top - 1).max(1), top];
    integers.dedup();
    let floats = [FloatKind::Half, FloatKind::BFloat, FloatKind::Float, FloatKind::Double]
        .into_iter()
        .filter(|kind| kind.bits() <= top);
    let pointers = [top / 2, top].into_iter().filter(|&bits| (4..=64).contains(&bits) && bits.is_power_of_two());
    integers.into_iter().map(Type::Int).chain(floats.map(Type::Float)).chain(pointers.map(Type::Ptr)).collect()
}

fn exists(term: &Term, types: &[Type]) -> bool {
    match term.form {
        Form::Op { opcode: Opcode::Gep, .. } => width(types[term.ty]) == width(types[term.operands[1].ty]),
        Form::Op { opcode, .. } => is_well_typed(opcode, types[term.operands[0].ty], types[term.ty]),
        _ => true,
    }
}
