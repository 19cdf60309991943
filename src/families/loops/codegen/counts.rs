//! Counting how often a nest's run-time test passes, for the program to report when it exits.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::families::loops::words::location_of;
use crate::ir::{Builder, FuncId, Function, Requests, Type, Value};

const COUNTS: &str = include_str!("counts.ll");

/// The function of `counts.ll` for one nest.
#[derive(Clone, Copy)]
pub struct Tally(FuncId);

/// How far a run of the nest has got. Each comes after the one before it.
#[derive(Clone, Copy)]
pub enum Event {
    Reached,
    LargeEnough,
    Passed,
}

impl Tally {
    /// For the nest that `name` stands for in a forced schedule, whose first loop is `root`.
    pub fn request(analyses: &FunctionAnalyses<'_>, root: LoopId, name: &str, requests: &mut Requests) -> Self {
        let label = match location_of(analyses, root) {
            Some(location) => format!("{location}: {name}"),
            // Another module may have another function of this name.
            None if analyses.function.linkage.is_local() => format!("{}: {name}", analyses.module.source_file),
            None => name.to_owned(),
        };
        let key = format!("{:x}", FxBuildHasher.hash_one(&label));
        let escaped = String::from_iter(label.bytes().chain([0]).map(|byte| format!("\\{byte:02X}")));
        let library = COUNTS.replace("KEY", &key).replace("LENGTH", &(label.len() + 1).to_string());
        let declaration = Function::declaration(&format!("eqopt.count.{key}"), &[Type::I64], Type::Void);
        Self(requests.import(declaration, &library.replace("LABEL", &escaped).into()))
    }

    pub fn count(self, builder: &mut Builder<'_>, event: Event) {
        // What was inferred of the function's effects no longer holds.
        for promise in ["memory", "nosync"] {
            builder.function.attributes_mut().function.remove(promise);
        }
        builder.call(self.0, Type::Void, &[Value::int(Type::I64, event as i128)]);
    }
}
