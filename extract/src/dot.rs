//! A graph's picture in Graphviz's DOT.

use std::fmt::Write;

use index_vec::{IndexVec, index_vec};

use crate::{ClassId, LabelledGraph, Problem, Solution};

impl LabelledGraph {
    /// Draws what the roots reach: a box for each class, and the nodes of `chosen` filled.
    pub fn to_dot(&self, title: &str, chosen: &Solution) -> String {
        let problem = self.problem();
        let mut dot = format!("digraph egraph {{\n  label=\"{}\"; labelloc=t; compound=true;\n", escape(title));
        dot += "  node [shape=box, style=rounded, color=gray50]; edge [color=gray70];\n";
        let is_chosen = |node| chosen.choice(problem.class_of(node)) == Some(node);
        let classes = reached(problem);
        for &(class, is_root) in &classes {
            let style = if is_root { "label=root; style=bold" } else { "label=\"\"; style=dashed" };
            _ = writeln!(dot, "  subgraph cluster_{class} {{\n    {style};");
            for &node in problem.members(class) {
                let mark = if is_chosen(node) { ", style=\"rounded,filled\", fillcolor=gold, color=black" } else { "" };
                let (label, cost) = (escape(self.label(node)), problem.cost(node));
                _ = writeln!(dot, "    n{node} [label=\"{label}\\ncost {cost}\"{mark}];");
            }
            dot += "  }\n";
        }
        for &node in classes.iter().flat_map(|&(class, _)| problem.members(class)) {
            let children = problem.children(node);
            for (position, &child) in children.iter().enumerate() {
                let Some(target) = chosen.choice(child).or(problem.members(child).first().copied()) else { continue };
                let attributes = [
                    (child != problem.class_of(node)).then(|| format!("lhead=cluster_{child}")),
                    (children.len() > 1).then(|| format!("label={position}")),
                    is_chosen(node).then(|| "color=black, penwidth=2".to_owned()),
                ];
                let attributes: Vec<_> = attributes.into_iter().flatten().collect();
                _ = writeln!(dot, "  n{node} -> n{target} [{}];", attributes.join(", "));
            }
        }
        dot + "}\n"
    }
}

/// The classes that the roots reach through any nodes, each with whether it is a root.
fn reached(problem: &Problem) -> Vec<(ClassId, bool)> {
    let mut seen: IndexVec<ClassId, bool> = index_vec![false; problem.class_count()];
    for &root in problem.roots() {
        seen[root] = true;
    }
    let mut classes: Vec<_> = problem.roots().iter().map(|&root| (root, true)).collect();
    let mut next = 0;
    while let Some(&(class, _)) = classes.get(next) {
        let children = problem.members(class).iter().flat_map(|&node| problem.children(node));
        let unseen = children.filter(|&&child| !std::mem::replace(&mut seen[child], true));
        classes.extend(unseen.map(|&child| (child, false)));
        next += 1;
    }
    classes
}

/// Graphviz reads backslash escapes and HTML entities inside a quoted label.
pub(crate) fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace(char::is_control, "\u{fffd}")
}
