//! Vectors of integers that differ by lane. Each is a leaf, which rules see as one literal in each lane.

use std::sync::Arc;

use egg::Id;
use rustc_hash::FxHashMap;

use super::language::{Node, ScalarGraph};
use crate::analysis::values::facts::Facts;
use crate::ir::{ConstId, ConstantKind, Literal, Module, Requests, Type, Value};

/// Each has the type of the vector, so that it folds as a splat would.
pub type Lanes = Arc<[Literal]>;

#[derive(Clone, Default)]
pub struct LaneConstants {
    by_leaf: FxHashMap<u32, Lanes>,
    classes: FxHashMap<Lanes, Id>,
    /// Those that the module lacks. Their provisional ids count on from `first_new`.
    new: Vec<Lanes>,
    first_new: usize,
}

impl LaneConstants {
    pub fn new(module: &Module) -> Self {
        Self { first_new: module.constants.len(), ..Self::default() }
    }

    pub fn of_leaf(&self, leaf: u32) -> Option<&Lanes> {
        self.by_leaf.get(&leaf)
    }

    pub fn classes(&self) -> impl Iterator<Item = Id> {
        self.classes.values().copied()
    }

    /// `requests` must have no constant yet.
    pub fn request(&self, requests: &mut Requests) {
        for lanes in &self.new {
            let elements = lanes.iter().map(|lane| Value::Literal(Literal::new(lane.ty.lane(), lane.bits())));
            requests.constant(lanes[0].ty, ConstantKind::Aggregate(elements.collect()));
        }
    }
}

/// The lanes of `value`, if it is a vector of integers of which none is undef or poison.
pub fn read(module: &Module, value: Value) -> Option<Lanes> {
    let Value::Const(id) = value else { return None };
    let (ty @ Type::Vector(_), ConstantKind::Aggregate(elements)) = (module[id].ty, &module[id].kind) else {
        return None;
    };
    ty.int_bits()?;
    elements.iter().map(|element| Some(Literal::new(ty, element.as_literal()?.bits()))).collect()
}

pub fn spell(lanes: &Lanes) -> String {
    format!("<{}>", Vec::from_iter(lanes.iter().map(Literal::to_string)).join(", "))
}

impl ScalarGraph {
    /// The lanes of the constant that `id` was added as.
    pub fn lanes(&self, id: Id) -> Option<&Lanes> {
        let Node::Leaf(leaf) = *self.egraph.id_to_node(id) else { return None };
        self.egraph.analysis.constants.of_leaf(leaf)
    }

    /// `value` is the module's constant with these lanes, if it has one.
    pub fn add_lanes(&mut self, lanes: Lanes, value: Option<Value>) -> Id {
        let analysis = &mut self.egraph.analysis;
        if let Some(&class) = analysis.constants.classes.get(&lanes) {
            return class;
        } else if lanes.iter().all(|&lane| lane == lanes[0]) {
            return self.add_literal(lanes[0]);
        }
        let constants = &mut analysis.constants;
        let value = value.unwrap_or_else(|| {
            constants.new.push(lanes.clone());
            Value::Const(ConstId::new(constants.first_new + constants.new.len() - 1))
        });
        constants.by_leaf.insert(analysis.leaves.len() as u32, lanes.clone());
        let facts = lanes.iter().fold(Facts::of_literal(lanes[0]), |all, &lane| all.join(&Facts::of_literal(lane)));
        let class = self.add_leaf(value, facts);
        self.egraph.analysis.constants.classes.insert(lanes, class);
        class
    }
}
