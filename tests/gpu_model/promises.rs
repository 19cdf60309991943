//! AMDGPU's `amdgpu-no-*` attributes. A function that has one is not given that input, and would read garbage.

use std::collections::{BTreeMap, BTreeSet};

use super::text::{attributes, split_name, symbol};

/// The x ids are missing because a kernel always has them.
const INPUTS: [&str; 6] =
    ["dispatch.ptr", "implicitarg.ptr", "workitem.id.y", "workitem.id.z", "workgroup.id.y", "workgroup.id.z"];

/// Panics if a function, or one that it calls, reads an input that it promises to do without.
pub fn check(module: &str) {
    let (mut callees, mut headers) = (BTreeMap::<&str, BTreeSet<&str>>::new(), Vec::new());
    for line in module.lines() {
        if line.starts_with("define") {
            headers.push(line);
        } else if line.starts_with(' ') && line.contains("call ") {
            let names = line.split('@').skip(1).map(split_name).filter(|(_, rest)| rest.starts_with('('));
            callees.entry(symbol(headers.last().unwrap())).or_default().extend(names.map(|(name, _)| name));
        }
    }
    for header in headers {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![symbol(header)]);
        while let Some(function) = pending.pop() {
            pending.extend(callees.get(function).into_iter().flatten().filter(|&&callee| reached.insert(callee)));
        }
        for input in INPUTS.iter().filter(|input| reached.contains(format!("llvm.amdgcn.{input}").as_str())) {
            let promise = format!("\"amdgpu-no-{}\"", input.replace('.', "-"));
            assert!(!attributes(module, header).contains(&promise), "{} breaks its promise {promise}", symbol(header));
        }
    }
}
