//! Imports point one way. Code under `#[cfg(test)]` is free.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use crate::support::repository;
use syn::visit::{self, Visit};

/// Each imports only from those before it.
const LAYERS: &[&str] = &[
    "ir", "error", "report", "analysis", "gpu", "poly", "smt", "cost", "rules", "llvm", "engine", "families", "verify",
    "driver", "banks", "capture", "explain", "compare", "scalar", "prove", "discover", "cli",
];

type Name = Vec<String>;

/// Each module's file, and the full paths that it names.
type Modules = BTreeMap<Name, (PathBuf, BTreeSet<Name>)>;

#[derive(Default)]
struct Paths {
    found: Vec<Name>,
    children: Vec<String>,
    prefix: Name,
}

impl Visit<'_> for Paths {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_test = |attribute: &syn::Attribute| {
            attribute.path().is_ident("cfg") && attribute.parse_args().is_ok_and(|word: syn::Ident| word == "test")
        };
        if !module.attrs.iter().any(is_test) {
            assert!(module.content.is_none(), "the module `{}` needs a file of its own", module.ident);
            self.children.push(module.ident.to_string());
        }
    }

    fn visit_use_tree(&mut self, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => {
                self.prefix.push(path.ident.to_string());
                self.visit_use_tree(&path.tree);
                self.prefix.pop();
            }
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.found.push([&self.prefix[..], &[ident.to_string()]].concat());
            }
            syn::UseTree::Glob(_) => self.found.push(self.prefix.clone()),
            syn::UseTree::Group(_) => visit::visit_use_tree(self, tree),
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.found.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

fn read(file: &Path, name: Name, modules: &mut Modules) {
    let mut paths = Paths::default();
    paths.visit_file(&syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap());
    let absolute = |path: &Name| match path[0].as_str() {
        "crate" => Some(path[1..].to_vec()),
        "self" => Some([&name[..], &path[1..]].concat()),
        "super" => {
            let levels = path.iter().take_while(|part| *part == "super").count();
            Some([&name[..name.len() - levels], &path[levels..]].concat())
        }
        _ => paths.children.contains(&path[0]).then(|| [&name[..], path].concat()),
    };
    modules.insert(name.clone(), (file.to_owned(), paths.found.iter().filter_map(absolute).collect()));
    for child in &paths.children {
        let alone = file.with_file_name(format!("{child}.rs"));
        let file = if alone.exists() { alone } else { file.with_file_name(child).join("mod.rs") };
        read(&file, [&name[..], std::slice::from_ref(child)].concat(), modules);
    }
}

fn faults(root: &Path) -> Vec<String> {
    let mut modules = Modules::new();
    read(&root.join("lib.rs"), Name::new(), &mut modules);
    let (mut graph, mut faults) = (DiGraph::<&Path, ()>::new(), Vec::new());
    let nodes: BTreeMap<_, _> = modules.iter().map(|(name, (file, _))| (&name[..], graph.add_node(file))).collect();
    let layer =
        |name: &str| LAYERS.iter().position(|&layer| layer == name).unwrap_or_else(|| panic!("`{name}` has no layer"));
    for (name, (file, paths)) in modules.iter().filter(|(name, _)| !name.is_empty()) {
        for path in paths {
            let target =
                (0..=path.len()).rev().map(|length| &path[..length]).find(|name| nodes.contains_key(name)).unwrap();
            graph.update_edge(nodes[&name[..]], nodes[target], ());
            let is_right = match (&name[..], target) {
                // It is written on the public API, as anybody's superoptimizer would be.
                ([own, ..], []) => own == "discover",
                ([own, ..], [other, ..]) if own == "discover" => {
                    ["discover", "llvm", "prove", "scalar"].contains(&&**other)
                }
                ([own, family, ..], [other, sibling, ..]) if own == "families" && other == own => family == sibling,
                _ => layer(&target[0]) <= layer(&name[0]),
            };
            if !is_right {
                faults.push(format!("{} must not import `crate::{}`", file.display(), path.join("::")));
            }
        }
    }
    for cycle in tarjan_scc(&graph) {
        let files = BTreeSet::from_iter(cycle.iter().map(|&node| graph[node]));
        if BTreeSet::from_iter(files.iter().map(|file| file.parent())).len() > 1 {
            faults.push(format!("a cycle crosses folders: {files:?}"));
        }
    }
    faults
}

#[test]
fn imports_point_one_way() {
    let faults = faults(&repository("src"));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn an_upward_import_and_a_cycle_are_found() {
    let scratch = crate::support::Scratch::new();
    fs::create_dir_all(scratch.path("engine/terms")).unwrap();
    scratch.write("lib.rs", "mod engine; mod ir;");
    scratch.write("ir.rs", "fn f() { crate::engine::g() }");
    scratch.write("engine/mod.rs", "mod terms; pub use terms::{Term, Other};");
    scratch.write("engine/terms/mod.rs", "use super::g;");
    let faults = faults(scratch.folder());
    assert!(faults.len() == 2 && faults[0].contains("ir.rs must not") && faults[1].contains("cycle"), "{faults:?}");
}
