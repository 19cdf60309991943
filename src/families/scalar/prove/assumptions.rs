//! Where the model is narrower than a rule as it is written. A claim adds the conditions that it puts on values.

use super::direction::Direction;
use super::verdict::Assumption;
use super::widths::most_lanes;
use crate::families::scalar::rules::term::{Form, Rewrite, Term, TypeBound};
use crate::ir::{Flags, Opcode};

fn operations(term: &Term) -> impl Iterator<Item = (Opcode, Flags)> {
    term.parts().filter_map(|part| match part.form {
        Form::Op { opcode, optional, .. } => Some((opcode, optional)),
        _ => None,
    })
}

pub fn of_model(rewrite: &Rewrite, direction: Direction, over_reals: bool) -> Vec<Assumption> {
    let source = direction.source(rewrite);
    let has = |wanted: fn(Opcode) -> bool| {
        operations(&rewrite.left).chain(operations(&rewrite.right)).any(|(opcode, _)| wanted(opcode))
    };
    let is_open = |part: &Term| match part.form {
        Form::Op { opcode, flags, optional } => opcode.chooses_nan() || (flags | optional).contains(Flags::NSZ),
        _ => false,
    };
    let is_shared = |flag| operations(&rewrite.left).filter(|(_, optional)| optional.contains(flag)).count() > 1;
    let open_types = rewrite.types.iter().filter(|bound| matches!(bound, TypeBound::Any(_))).count();
    let relevant = [
        (Assumption::FlagsTogether, direction == Direction::Reverse && Flags::all().iter().any(is_shared)),
        (Assumption::SomeNarrowerTypes, open_types > 1),
        (Assumption::FewLanes(most_lanes(rewrite).unwrap_or_default()), rewrite.tells_lanes_apart()),
        (Assumption::OpenExtremes, has(|opcode| matches!(opcode, Opcode::MinNum | Opcode::MaxNum))),
        (Assumption::FullIndex, has(|opcode| opcode == Opcode::Gep)),
        (Assumption::ObjectByAddress, has(|opcode| matches!(opcode, Opcode::IntToPtr | Opcode::AddrSpaceCast))),
        (
            Assumption::DefaultFloats,
            !over_reals && has(|opcode| opcode.chooses_nan() || matches!(opcode, Opcode::FCmp(_))),
        ),
        (Assumption::AnyNan, !over_reals && operations(source).any(|(opcode, _)| opcode.chooses_nan())),
        (Assumption::PrivateChoices, !over_reals && source.parts().skip(1).any(is_open)),
    ];
    let plain_constants = rewrite.variables.iter().filter(|it| it.constant && it.name.starts_with('?'));
    let constants = plain_constants.map(|variable| Assumption::Constant(variable.name.to_string()));
    constants.chain(relevant.into_iter().filter_map(|(assumption, applies)| applies.then_some(assumption))).collect()
}
