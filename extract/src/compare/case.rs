//! What is compared on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Problem;

/// A graph to extract from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Case {
    /// What it is called.
    pub name: String,
    /// The group that it is summed up in.
    pub suite: String,
    /// The graph itself.
    pub problem: Problem,
    /// The cost of the program that the graph grew from.
    pub input_cost: Option<f64>,
    /// For a module's graph, how it was made.
    pub setting: Option<Setting>,
}

/// The names of a cost model and a rule set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Setting {
    /// What priced the nodes.
    pub cost_model: String,
    /// What grew the graph.
    pub rules: String,
}

/// A graph that an optimizer has grown from a function.
#[derive(Clone, Debug)]
pub struct ModuleGraph {
    /// The function's name.
    pub function: String,
    /// The family of rules that grew it.
    pub family: String,
    /// The graph itself.
    pub problem: Problem,
    /// The cost of the function as it was.
    pub input_cost: Option<f64>,
}

impl Case {
    /// A graph that comes from no module.
    pub fn new(name: impl Into<String>, suite: impl Into<String>, problem: Problem) -> Self {
        Self { name: name.into(), suite: suite.into(), problem, input_cost: None, setting: None }
    }

    /// A module's graphs, such as those of eqopt's `Capture`. Each is named `MODULE:FUNCTION:FAMILY`, and is in the suite
    /// `SUITE:FAMILY`.
    pub fn from_capture(
        module: &str,
        suite: &str,
        setting: &Setting,
        capture: impl Into<Vec<ModuleGraph>>,
    ) -> Vec<Self> {
        let mut counts = BTreeMap::new();
        let case = |ModuleGraph { function, family, problem, input_cost }| {
            let name = format!("{module}:{function}:{family}");
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if count == 1 { name } else { format!("{name}#{count}") };
            Self { name, suite: format!("{suite}:{family}"), input_cost, setting: Some(setting.clone()), problem }
        };
        capture.into().into_iter().map(case).collect()
    }
}
