//! The JSON format of egraph-serialize, which extraction-gym reads.
//!
//! That crate's own reader cannot say which node is at fault, and lets a repeated id overwrite the first.

use std::borrow::Cow;
use std::fmt::{self, Write};

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use serde::de::{self, MapAccess};
use serde::{Deserialize, Deserializer};

use super::{ClassId, ExtractError, LabelledGraph, NodeId, Problem, Tree, solve};

/// A file that is not an e-graph with an answer.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{file}: {reason}")]
#[non_exhaustive]
pub struct JsonError {
    /// The name given to the reader.
    pub file: String,
    /// What is wrong, and at which node or root.
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an e-graph with `nodes` and `root_eclasses`")]
struct File<'a> {
    #[serde(borrow, deserialize_with = "nodes_in_order")]
    nodes: Vec<(Text<'a>, Node<'a>)>,
    root_eclasses: Vec<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a node with `op` and `eclass`")]
struct Node<'a> {
    op: String,
    /// Nodes, each standing for its class.
    #[serde(borrow, default)]
    children: Box<[Text<'a>]>,
    eclass: Text<'a>,
    #[serde(default = "unit_cost")]
    cost: f64,
}

/// Borrowed from the file, unless it has escapes.
#[derive(Deserialize)]
#[serde(transparent)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

fn unit_cost() -> f64 {
    1.0
}

fn nodes_in_order<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(Text<'de>, Node<'de>)>, D::Error> {
    struct Nodes;
    impl<'de> de::Visitor<'de> for Nodes {
        type Value = Vec<(Text<'de>, Node<'de>)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map from ids to nodes")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut nodes = Vec::new();
            while let Some(id) = map.next_key::<Text<'de>>()? {
                let node = map.next_value().map_err(|error| de::Error::custom(format!("node `{}`: {error}", id.0)))?;
                nodes.push((id, node));
            }
            Ok(nodes)
        }
    }
    input.deserialize_map(Nodes)
}

impl File<'_> {
    fn problem(&self) -> Result<Problem, String> {
        let mut classes: FxHashMap<&str, ClassId> = FxHashMap::default();
        let mut class_of = FxHashMap::with_capacity_and_hasher(self.nodes.len(), Default::default());
        for (Text(id), node) in &self.nodes {
            let fresh = ClassId::new(classes.len());
            if class_of.insert(&**id, *classes.entry(&node.eclass.0).or_insert(fresh)).is_some() {
                return Err(format!("node `{id}` is defined twice"));
            }
        }
        let (mut builder, mut children) = (Problem::builder(classes.len()), Vec::new());
        for (Text(id), node) in &self.nodes {
            for Text(child) in &node.children {
                let class = class_of.get(&**child);
                children.push(*class.ok_or_else(|| format!("node `{id}` has the child `{child}`, which is no node"))?);
            }
            builder.add_node(class_of[&**id], node.cost, children.drain(..));
        }
        for Text(root) in &self.root_eclasses {
            builder.add_root(*classes.get(&**root).ok_or_else(|| format!("root `{root}` is not a class"))?);
        }
        let describe = |error| match error {
            ExtractError::InvalidCost { node, cost } => {
                let Text(id) = &self.nodes[node.index()].0;
                format!("node `{id}` costs {cost}, but a cost must be finite and not negative")
            }
            ExtractError::NoFiniteTerm { root } => {
                let name = classes.iter().find_map(|(&name, &class)| (class == root).then_some(name));
                format!("root `{}` has no finite term", name.unwrap_or_default())
            }
            other => other.to_string(),
        };
        let problem = builder.build().map_err(describe)?;
        solve(&Tree, &problem).map_err(describe)?;
        Ok(problem)
    }
}

impl LabelledGraph {
    /// Reads egraph-serialize JSON, and makes sure that every root has a finite term. `name` is for errors.
    ///
    /// Nodes and classes are numbered in order of appearance. `subsumed` and `class_data` are ignored.
    pub fn from_json(name: &str, bytes: &[u8]) -> Result<Self, JsonError> {
        let fail = |reason| JsonError { file: name.to_owned(), reason };
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut file: File<'_> = serde_json::from_slice(bytes).map_err(|error| fail(error.to_string()))?;
        let problem = file.problem().map_err(fail)?;
        Ok(Self::new(problem, |node| std::mem::take(&mut file.nodes[node.index()].1.op)))
    }

    /// Writes egraph-serialize JSON, a node to a line.
    pub fn to_json(&self) -> String {
        let problem = self.problem();
        let writable = writable(problem);
        let first_member = |class| problem.members(class).iter().copied().find(|&node| writable[node]);
        let spokesmen: IndexVec<ClassId, _> = problem.classes().map(first_member).collect();
        let mut json = String::from("{\n  \"nodes\": {");
        for (position, node) in problem.nodes().filter(|&node| writable[node]).enumerate() {
            let children = problem.children(node).iter().filter_map(|&child| spokesmen[child]);
            let fields = serde_json::json!({
                "op": self.label(node),
                "children": children.map(|child| format!("n{child}")).collect::<Vec<_>>(),
                "eclass": format!("c{}", problem.class_of(node)),
                "cost": problem.cost(node),
            });
            _ = write!(json, "{}\n    \"n{node}\": {fields}", if position == 0 { "" } else { "," });
        }
        let roots: serde_json::Value = problem.roots().iter().map(|root| format!("c{root}")).collect();
        json + &format!("\n  }},\n  \"root_eclasses\": {roots}\n}}\n")
    }
}

/// The format cannot name an empty class, so a node that needs one is left out, which may empty another.
fn writable(problem: &Problem) -> IndexVec<NodeId, bool> {
    let mut writable: IndexVec<NodeId, bool> = index_vec![true; problem.node_count()];
    let mut sizes: IndexVec<ClassId, _> = problem.classes().map(|class| problem.members(class).len()).collect();
    let mut empty: Vec<_> = problem.classes().filter(|&class| sizes[class] == 0).collect();
    while let Some(class) = empty.pop() {
        for &user in problem.users(class).iter().filter(|&&user| std::mem::take(&mut writable[user])) {
            let class = problem.class_of(user);
            sizes[class] -= 1;
            empty.extend((sizes[class] == 0).then_some(class));
        }
    }
    writable
}
