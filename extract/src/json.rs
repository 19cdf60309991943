//! The JSON format of egraph-serialize, which extraction-gym reads, as egg, egglog and e-boost write it.
//!
//! That crate's own reader cannot say which node is at fault, and lets a repeated id overwrite the first.

use std::borrow::Cow;
use std::fmt::{self, Write};

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use serde::de::{self, MapAccess};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::tree::cheapest_trees_under;
use crate::{ClassId, ExtractError, LabelledGraph, NodeId, Problem};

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
    nodes: Vec<(Name<'a>, Node<'a>)>,
    root_eclasses: Option<Vec<Name<'a>>>,
    /// By class. Only egglog's `let` is read, and other tools put anything here.
    #[serde(default)]
    class_data: Value,
}

#[derive(Deserialize)]
#[serde(expecting = "a node with `op` and `eclass`")]
struct Node<'a> {
    op: String,
    /// Classes, or nodes that stand for theirs.
    #[serde(borrow, default)]
    children: Box<[Name<'a>]>,
    eclass: Name<'a>,
    /// JSON has no infinity, so egglog writes `null`.
    #[serde(default = "unit_cost")]
    cost: Option<f64>,
    #[serde(default)]
    subsumed: bool,
}

/// The id of a node or a class. `7` and `"7"` are the same one.
struct Name<'a> {
    text: Cow<'a, str>,
    is_number: bool,
}

/// The classes of a file, by their own ids and by those of their nodes.
struct Classes<'a> {
    by_id: FxHashMap<&'a str, ClassId>,
    by_node: FxHashMap<&'a str, ClassId>,
}

fn unit_cost() -> Option<f64> {
    Some(1.0)
}

impl<'de: 'a, 'a> Deserialize<'de> for Name<'a> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Names;
        impl<'de> de::Visitor<'de> for Names {
            type Value = Name<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an id, which is a string or an integer")
            }

            fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
                Ok(Name { text: text.into(), is_number: false })
            }

            fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Name { text: text.to_owned().into(), is_number: false })
            }

            fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
                Ok(Name { text: number.to_string().into(), is_number: true })
            }

            fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
                Ok(Name { text: number.to_string().into(), is_number: true })
            }
        }
        input.deserialize_any(Names)
    }
}

impl Node<'_> {
    /// `None` if the node may not be extracted. Its id still stands for its class.
    fn price(&self) -> Option<f64> {
        self.cost.filter(|_| !self.subsumed)
    }
}

fn nodes_in_order<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(Name<'de>, Node<'de>)>, D::Error> {
    struct Nodes;
    impl<'de> de::Visitor<'de> for Nodes {
        type Value = Vec<(Name<'de>, Node<'de>)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a map from ids to nodes")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut nodes = Vec::new();
            while let Some(id) = map.next_key::<Name<'de>>()? {
                let node =
                    map.next_value().map_err(|error| de::Error::custom(format!("node `{}`: {error}", id.text)))?;
                nodes.push((id, node));
            }
            Ok(nodes)
        }
    }
    input.deserialize_map(Nodes)
}

impl File<'_> {
    fn classes(&self) -> Result<Classes<'_>, String> {
        let mut by_id: FxHashMap<&str, ClassId> = FxHashMap::default();
        let mut by_node = FxHashMap::with_capacity_and_hasher(self.nodes.len(), Default::default());
        for (id, node) in &self.nodes {
            let fresh = ClassId::new(by_id.len());
            if by_node.insert(&*id.text, *by_id.entry(&node.eclass.text).or_insert(fresh)).is_some() {
                return Err(format!("node `{}` is defined twice", id.text));
            }
        }
        Ok(Classes { by_id, by_node })
    }

    /// What the children name. That is decided for the whole file, since a node and a class may have the same id.
    fn children<'c>(&self, classes: &'c Classes<'_>) -> Result<&'c FxHashMap<&'c str, ClassId>, String> {
        let edges = || self.nodes.iter().flat_map(|(id, node)| node.children.iter().map(move |child| (id, child)));
        let mut readings = [("node", &classes.by_node), ("class", &classes.by_id)];
        if edges().all(|(_, child)| child.is_number) {
            readings.reverse();
        }
        let mut faults = Vec::new();
        for (kind, known) in readings {
            match edges().enumerate().find(|(_, (_, child))| !known.contains_key(&*child.text)) {
                Some((position, (id, child))) => faults.push((position, kind, &id.text, &child.text)),
                None => return Ok(known),
            }
        }
        let (_, kind, id, child) = faults[usize::from(faults[1].0 > faults[0].0)];
        let kind = if faults[0].0 == faults[1].0 { "node or class" } else { kind };
        Err(format!("node `{id}` has the child `{child}`, which is no {kind}"))
    }

    /// Each name that egglog's `let` gave, with the id of its class.
    fn lets(&self) -> impl Iterator<Item = (&str, &str)> {
        let classes = self.class_data.as_object().into_iter().flatten();
        let named = classes.filter_map(|(class, data)| Some((data.get("let")?.as_str()?, class.as_str())));
        named.flat_map(|(names, class)| names.split(',').map(move |name| (name.trim(), class)))
    }

    /// Each root's class, with what it is called.
    fn roots<'r>(&'r self, classes: &Classes<'_>, chosen: &[&'r str]) -> Result<Vec<(ClassId, &'r str)>, String> {
        let class = |id: &str| classes.by_id.get(id).copied();
        let by_let = |wanted: &str| {
            let (_, id) = self.lets().find(|&(name, _)| name == wanted || name.strip_prefix('$') == Some(wanted))?;
            class(id)
        };
        let listed = self.root_eclasses.as_deref().unwrap_or_default();
        let (roots, kinds): (Vec<_>, _) = if !chosen.is_empty() {
            let find = |name: &str| class(name).or_else(|| by_let(name)).or_else(|| classes.by_node.get(name).copied());
            (chosen.iter().map(|&name| (find(name), name)).collect(), "a class, a `let` name or a node")
        } else if !listed.is_empty() {
            (listed.iter().map(|id| (class(&id.text), &*id.text)).collect(), "a class")
        } else {
            (self.lets().map(|(name, id)| (class(id), name)).collect(), "a class")
        };
        if roots.is_empty() {
            return Err("the graph has no root, in `root_eclasses` or by a `let`; name one with `--root`".to_owned());
        }
        let exists = |(class, name): (Option<_>, _)| Ok((class.ok_or(format!("root `{name}` is not {kinds}"))?, name));
        roots.into_iter().map(exists).collect()
    }

    fn graph(&self, chosen_roots: &[&str]) -> Result<LabelledGraph, String> {
        let classes = self.classes()?;
        let (children, roots) = (self.children(&classes)?, self.roots(&classes, chosen_roots)?);
        let usable = || self.nodes.iter().filter_map(|(id, node)| Some((&*id.text, node, node.price()?)));
        let mut builder = Problem::builder(classes.by_id.len());
        for (id, node, cost) in usable() {
            builder.add_node(classes.by_node[id], cost, node.children.iter().map(|child| children[&*child.text]));
        }
        for &(root, _) in roots.iter() {
            builder.add_root(root);
        }
        let describe = |error| match error {
            ExtractError::InvalidCost { node, cost } => {
                let id = usable().nth(node.index()).map_or("", |(id, ..)| id);
                format!("node `{id}` costs {cost}, but a cost must be finite and at least -1e100")
            }
            ExtractError::NoFiniteTerm { root } => {
                let name = roots.iter().find(|&&(class, _)| class == root).map_or("", |&(_, name)| name);
                let is_whole = usable().count() == self.nodes.len();
                let cause = if is_whole { "" } else { " without the nodes that are subsumed or cost `null`" };
                format!("root `{name}` has no finite term{cause}")
            }
            other => other.to_string(),
        };
        let problem = builder.build().map_err(describe)?;
        cheapest_trees_under(&problem, |_| 0.0).map_err(describe)?;
        let (nodes, mut class_ids) = (Vec::from_iter(usable()), index_vec![""; classes.by_id.len()]);
        for (&id, &class) in &classes.by_id {
            class_ids[class] = id;
        }
        let (label, id) =
            (|node: NodeId| nodes[node.index()].1.op.clone(), |node: NodeId| nodes[node.index()].0.to_owned());
        Ok(LabelledGraph::with_ids(problem, label, id, |class| class_ids[class].to_owned()))
    }
}

impl LabelledGraph {
    /// Reads egraph-serialize JSON, and makes sure that it has roots, each with a finite term. `name` is for errors.
    ///
    /// The roots are `root_eclasses` or else the classes that egglog's `let` names. Nodes that are subsumed or cost
    /// `null` are left out. The other nodes, and all classes, are numbered in order of appearance.
    pub fn from_json(name: &str, bytes: &[u8]) -> Result<Self, JsonError> {
        Self::from_json_with_roots(name, bytes, &[])
    }

    /// Like [`Self::from_json`], but any `roots` replace the file's. Each is a class, a `let` name or a node.
    pub fn from_json_with_roots(name: &str, bytes: &[u8], roots: &[&str]) -> Result<Self, JsonError> {
        let fail = |reason| JsonError { file: name.to_owned(), reason };
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] = bytes {
            return Err(fail("the file is in UTF-16; save it as UTF-8".to_owned()));
        }
        let file: File<'_> = serde_json::from_slice(without_bom(bytes)).map_err(|error| fail(error.to_string()))?;
        file.graph(roots).map_err(fail)
    }

    /// Writes egraph-serialize JSON, a node to a line.
    pub fn to_json(&self) -> String {
        write(self.problem())
    }
}

pub(crate) fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(crate) fn write(problem: &Problem) -> String {
    let writable = writable(problem);
    let first_member = |class| problem.members(class).iter().copied().find(|&node| writable[node]);
    let spokesmen: IndexVec<ClassId, _> = problem.classes().map(first_member).collect();
    let mut json = String::from("{\n  \"nodes\": {");
    for (position, node) in problem.nodes().filter(|&node| writable[node]).enumerate() {
        let children = problem.children(node).iter().filter_map(|&child| spokesmen[child]);
        let fields = serde_json::json!({
            "op": problem.label(node),
            "children": children.map(|child| problem.node_name(child)).collect::<Vec<_>>(),
            "eclass": problem.class_name(problem.class_of(node)),
            "cost": problem.cost(node),
        });
        let id = Value::from(problem.node_name(node));
        _ = write!(json, "{}\n    {id}: {fields}", if position == 0 { "" } else { "," });
    }
    let roots: Value = problem.roots().iter().map(|&root| problem.class_name(root)).collect();
    json + &format!("\n  }},\n  \"root_eclasses\": {roots}\n}}\n")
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
