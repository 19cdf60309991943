//! A chosen term, written out.

use std::fmt::Write;

use index_vec::{IndexVec, index_vec};
use serde_json::json;

use crate::dot::escape;
use crate::{ClassId, NodeId, Problem, Solution};

/// A subterm that lies deeper gets a name, so that no reader needs a deep stack.
const MAX_DEPTH: usize = 32;

/// The term that a [`Solution`] chooses.
///
/// ```
/// use eqopt_extract::{LabelledGraph, Search, Term, solve};
///
/// let json = br#"{"nodes": {
///     "x": {"op": "x", "eclass": "X"},
///     "sin": {"op": "sin", "eclass": "S", "children": ["x"], "cost": 10},
///     "square": {"op": "*", "eclass": "Q", "children": ["sin", "sin"]}
/// }, "root_eclasses": ["Q"]}"#;
/// let graph = LabelledGraph::from_json("square.json", json)?;
/// let solution = solve(&Search, graph.problem())?;
/// assert_eq!(Term::new(graph.problem(), &solution).to_sexp(), "(let $1 (sin x))\n(* $1 $1)\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Term<'a> {
    problem: &'a Problem,
    solution: &'a Solution,
    nodes: Vec<NodeId>,
}

impl<'a> Term<'a> {
    /// `solution` must be one of `problem`.
    pub fn new(problem: &'a Problem, solution: &'a Solution) -> Self {
        let (mut nodes, mut seen): (_, IndexVec<ClassId, _>) = (Vec::new(), index_vec![false; problem.class_count()]);
        let mut pending = Vec::from_iter(problem.roots().iter().rev().map(|&root| (root, false)));
        while let Some((class, children_done)) = pending.pop() {
            let Some(node) = solution.choice(class) else { continue };
            if children_done {
                nodes.push(node);
            } else if !std::mem::replace(&mut seen[class], true) {
                pending.push((class, true));
                pending.extend(problem.children(node).iter().rev().map(|&child| (child, false)));
            }
        }
        Self { problem, solution, nodes }
    }

    /// Each chosen node once, after its children.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// A line for each root, after a `(let $N TERM)` for each subterm that is shared or deep. An operator that could be
    /// misread is written as a string.
    pub fn to_sexp(&self) -> String {
        let problem = self.problem;
        let mut uses: IndexVec<ClassId, usize> = index_vec![0; problem.class_count()];
        for &class in self.nodes.iter().flat_map(|&node| problem.children(node)).chain(problem.roots()) {
            uses[class] += 1;
        }
        // By class, what stands for it, and how deep that is.
        let mut texts: IndexVec<ClassId, (String, usize)> = index_vec![Default::default(); problem.class_count()];
        let (mut sexp, mut names) = (String::new(), 0);
        for &node in &self.nodes {
            let (class, mut text, mut depth) = (problem.class_of(node), atom(&problem.label(node)), 0);
            for &child in problem.children(node) {
                _ = write!(text, " {}", texts[child].0);
                depth = depth.max(texts[child].1 + 1);
            }
            if depth > 0 {
                text = format!("({text})");
            }
            if depth > 0 && uses[class] > 1 || depth == MAX_DEPTH {
                names += 1;
                _ = writeln!(sexp, "(let ${names} {text})");
                (text, depth) = (format!("${names}"), 0);
            }
            texts[class] = (text, depth);
        }
        problem.roots().iter().fold(sexp, |sexp, &root| sexp + &texts[root].0 + "\n")
    }

    /// The costs, the `choices` by class, and the term as an egraph-serialize graph with one node in each class.
    pub fn to_json(&self) -> String {
        let (problem, solution) = (self.problem, self.solution);
        let name = |&class: &ClassId| solution.choice(class).map(|node| problem.node_name(node));
        let node = |&node: &NodeId| {
            let fields = json!({
                "op": problem.label(node),
                "children": Vec::from_iter(problem.children(node).iter().map(name)),
                "eclass": problem.class_name(problem.class_of(node)),
                "cost": problem.cost(node),
            });
            format!("{}: {fields}", json!(problem.node_name(node)))
        };
        let choice = |&node: &NodeId| {
            format!("{}: {}", json!(problem.class_name(problem.class_of(node))), json!(problem.node_name(node)))
        };
        let object = |entry: &dyn Fn(&NodeId) -> String| {
            format!("{{\n    {}\n  }}", Vec::from_iter(self.nodes.iter().map(entry)).join(",\n    "))
        };
        let roots = Vec::from_iter(problem.roots().iter().map(|&root| problem.class_name(root)));
        let fields = [
            ("dag_cost", json!(solution.dag_cost()).to_string()),
            ("tree_cost", json!(solution.tree_cost()).to_string()),
            ("lower_bound", json!(solution.lower_bound()).to_string()),
            ("optimal", solution.is_optimal().to_string()),
            ("root_eclasses", json!(roots).to_string()),
            ("choices", object(&choice)),
            ("nodes", object(&node)),
        ];
        format!("{{\n{}\n}}\n", fields.map(|(key, value)| format!("  \"{key}\": {value}")).join(",\n"))
    }

    /// A picture in Graphviz's DOT, with the roots filled.
    pub fn to_dot(&self, title: &str) -> String {
        let problem = self.problem;
        let mut dot = format!("digraph term {{\n  label=\"{}\"; labelloc=t; ordering=out;\n", escape(title));
        dot += "  node [shape=box, style=rounded];\n";
        for &node in &self.nodes {
            let (class, label) = (problem.class_of(node), escape(&problem.label(node)));
            _ = writeln!(dot, "  c{class} [label=\"{label}\\ncost {}\"];", problem.cost(node));
            for child in problem.children(node) {
                _ = writeln!(dot, "  c{class} -> c{child};");
            }
        }
        for root in problem.roots() {
            _ = writeln!(dot, "  c{root} [style=\"rounded,filled\", fillcolor=gold];");
        }
        dot + "}\n"
    }
}

fn atom(label: &str) -> String {
    // egglog's strings come with their quotes. One stays as it is unless another operator would print alike.
    let unquoted = label.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    if is_plain(unquoted.unwrap_or(label)) { label.to_owned() } else { json!(label).to_string() }
}

fn is_plain(label: &str) -> bool {
    let is_special = |letter: char| letter.is_whitespace() || letter.is_control() || "()\";\\".contains(letter);
    let is_name = label == "let" || label.strip_prefix('$').is_some_and(|rest| rest.parse::<usize>().is_ok());
    !label.is_empty() && !is_name && !label.contains(is_special)
}
