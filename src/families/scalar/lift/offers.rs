//! Adding the parts of a user's candidate, which the verifier has proved.

use std::sync::Arc;

use egg::Id;
use rustc_hash::FxHashMap;

use super::Lifted;
use crate::analysis::values::facts::Facts;
use crate::engine::context::Offer;
use crate::families::scalar::graph::scope::Scopes;
use crate::families::scalar::saturate::editor::Editor;
use crate::ir::{InstId, Module, Value};

/// The name under which reports count the links that a user made.
pub const CANDIDATE: &str = "candidate";

impl Lifted {
    /// What the graph cannot hold, such as a new `freeze`, is left out with all that uses it.
    pub fn accept(&mut self, offer: &Offer, module: &Module, scopes: &mut Scopes) {
        let (mut added, name) = (FxHashMap::<InstId, Id>::default(), Arc::from(CANDIDATE));
        let Self { graph, results, others, .. } = self;
        let mut editor = Editor { graph, scopes, layout: &module.layout };
        let mut class = |editor: &mut Editor<'_>, added: &FxHashMap<InstId, Id>, value: Value| {
            let mut leaf = || editor.leaf(value, Facts::of_opaque(module, &offer.function, value)).ok();
            match value {
                Value::Literal(literal) => editor.literal(literal).ok(),
                Value::Inst(id) if id >= offer.first => added.get(&id).copied(),
                Value::Inst(id) => results[id].or_else(leaf).inspect(|&class| results[id] = Some(class)),
                _ => others.get(&value).copied().or_else(&mut leaf).inspect(|&class| _ = others.insert(value, class)),
            }
        };
        for (id, inst) in offer.function.insts.iter_enumerated().skip(offer.first.index()) {
            let operands: Option<Vec<_>> =
                inst.operands.iter().map(|&value| class(&mut editor, &added, value)).collect();
            if let Some((opcode, operands)) = inst.opcode().zip(operands) {
                added.extend(editor.operation(opcode, inst.flags, inst.ty, &operands).map(|class| (id, class)));
            }
        }
        for &(from, to) in &offer.edges {
            if let Some((from, to)) = class(&mut editor, &added, from).zip(class(&mut editor, &added, to)) {
                _ = editor.link(from, to, false, &name);
            }
        }
    }
}
