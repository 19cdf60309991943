//! The `loops` family: in what order the instances of a nest's statements run.
//!
//! A nest is recognised ([`nest`]), lifted to a term ([`terms`]) whose rewrites are checked against its
//! dependences ([`polyhedra`]), priced ([`cost`]), turned into loops by isl ([`plan`]) and copied into the
//! function ([`lower`]).

mod cost;
mod dependences;
mod lower;
mod nest;
mod notation;
mod plan;
mod polyhedra;
mod search;
mod terms;
mod version;

use lower::Editor;
use nest::{Facts, Nest};
use search::{ISL_OPERATIONS, Improvement, Search};
use terms::Schedules;

use super::{Context, Family, Outcome};
use crate::analysis::loops::LoopId;
use crate::cost::Goal;
use crate::egraph::terms::TermRules;
use crate::error::Error;
use crate::ir::{Function, Module};
use crate::isl::Isl;
use crate::report::{FunctionReport, Note, Round};
use crate::rules::{Fault, Rule};

pub struct LoopFamily {
    rules: TermRules<Schedules<'static, 'static>>,
}

impl LoopFamily {
    pub fn new() -> Self {
        Self { rules: TermRules::new() }
    }
}

impl Family for LoopFamily {
    fn name(&self) -> &'static str {
        "loops"
    }

    fn operators(&self) -> Vec<&'static str> {
        TermRules::<Schedules<'_, '_>>::operators()
    }

    fn add_rule(&mut self, rule: &Rule) -> Result<(), Fault> {
        self.rules.add(rule)
    }

    fn run(&self, module: &mut Module, context: &Context<'_>) -> Result<Round, Error> {
        Search::run(&self.rules, module, context)
    }
}

impl Search<'_> {
    fn optimize(&self, module: &Module, function: &Function) -> Result<Option<Outcome>, Error> {
        let Some(facts) = Facts::new(module, function) else { return Ok(None) };
        let mut report = FunctionReport::new(function);
        let (mut remarks, mut found) = (Vec::new(), Vec::new());
        let loops = &facts.loops.loops;
        let mut pending: Vec<LoopId> = loops.indices().filter(|&id| loops[id].parent.is_none()).collect();
        let mut isl = None;
        while let Some(id) = pending.pop() {
            let refusal = match Nest::recognise(&facts, id, self.machine.assumed_extent) {
                Err(reason) => reason,
                Ok(nest) => {
                    let isl = isl.get_or_insert_with(|| Isl::new(ISL_OPERATIONS));
                    match self.improve(isl, &facts, &nest, &mut report)? {
                        Err(reason) => reason,
                        Ok(improvement) => {
                            found.push((id, nest, improvement));
                            continue;
                        }
                    }
                }
            };
            remarks.push((id, format!("loop left alone: {refusal}")));
            pending.extend(facts.children(id));
        }

        let is_small = ["optsize", "minsize"].iter().any(|name| function.attributes.function.has(name));
        let may_grow = self.context.costs.goal == Goal::Speed && !is_small;
        let rank = |id: LoopId| facts.cfg.rank(loops[id].header);
        found.sort_by_key(|&(id, ..)| std::cmp::Reverse(rank(id)));
        let mut editor = None;
        report.cost_after = report.cost_before;
        for (id, nest, Improvement { plan, term, saving }) in found {
            let replaced = editor.get_or_insert_with(|| Editor::new(&facts)).replace(&nest, &plan, may_grow);
            report.cost_after -= replaced.map_or(0.0, |()| saving);
            remarks.push(match replaced {
                Ok(()) => (id, format!("loop rescheduled as {term}")),
                Err(reason) => (id, format!("loop left alone: {reason}")),
            });
        }
        remarks.sort_by_key(|&(id, _)| rank(id));
        let notes =
            remarks.into_iter().map(|(id, remark)| Note::in_function(function, facts.line(id), remark)).collect();
        Ok(Some(Outcome { function: editor.and_then(Editor::finish), report, notes }))
    }
}
