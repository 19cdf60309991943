//! Functions as analysed for the arguments that are known. Every kernel draws on the same instances.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::indirect::Indirect;
use super::known::Known;
use super::steering::Steering;
use super::{Run, body};
use crate::analysis::calls::graph::CallGraph;
use crate::analysis::control::cfg::Cfg;
use crate::ir::{FuncId, Module};

/// The budget: this many steps for each instruction, and for each of the spare ones. Once it is
/// spent no value is followed, so that each remaining function is walked once.
const STEPS_PER_INSTRUCTION: usize = 20;
const SPARE_INSTRUCTIONS: usize = 50_000;
/// From this many instances of a function in a chain of calls, only the arguments that stay the same are known.
const MAX_RECURSION: usize = 4;
/// The most analyses that may wait for a callee's result, which bounds the stack.
const MAX_WAITING: usize = 32;

index_vec::define_index_type! { pub struct InstanceId = u32; }

pub struct Instances<'m> {
    pub module: &'m Module,
    pub steering: Steering,
    calls: &'m CallGraph,
    indirect: OnceCell<Indirect>,
    graphs: IndexVec<FuncId, Option<Rc<Cfg>>>,
    instances: IndexVec<InstanceId, Instance>,
    ids: FxHashMap<(FuncId, Rc<[Known]>), InstanceId>,
    /// The instances being analysed, each waiting for the next.
    waiting: Vec<InstanceId>,
    steps_left: usize,
}

struct Instance {
    function: FuncId,
    arguments: Rc<[Known]>,
    /// The instance that first called it.
    creator: Option<InstanceId>,
    summary: Option<Rc<Summary>>,
}

pub struct Summary {
    pub run: Arc<Run>,
    pub callees: Vec<InstanceId>,
    /// It also reaches [`Instances::called_back`].
    pub calls_unseen: bool,
    pub result: Known,
}

impl<'m> Instances<'m> {
    pub fn new(module: &'m Module, calls: &'m CallGraph) -> Self {
        let size: usize = module.definitions().map(|(_, function)| function.insts.len()).sum();
        Self {
            module,
            steering: Steering::new(module, calls),
            calls,
            indirect: OnceCell::new(),
            graphs: index_vec![None; module.functions.len()],
            instances: IndexVec::new(),
            ids: FxHashMap::default(),
            waiting: Vec::new(),
            steps_left: (size + SPARE_INSTRUCTIONS) * STEPS_PER_INSTRUCTION,
        }
    }

    /// Most modules never need it.
    pub fn indirect(&self) -> &Indirect {
        self.indirect.get_or_init(|| Indirect::new(self.module, self.calls))
    }

    /// What unseen code may enter.
    pub fn called_back(&mut self) -> Vec<InstanceId> {
        self.indirect().called_back.clone().iter().map(|&function| self.general(function)).collect()
    }

    pub fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps_left == 0
    }

    /// The instance of which no argument is known.
    pub fn general(&mut self, function: FuncId) -> InstanceId {
        self.intern(function, vec![Known::Any; self.module[function].params.len()], None)
    }

    /// The instance that a call in `caller` enters.
    pub fn called(&mut self, caller: InstanceId, function: FuncId, mut arguments: Vec<Known>) -> InstanceId {
        if self.is_exhausted() || arguments.iter().all(|known| *known == Known::Any) {
            return self.general(function);
        }
        let chain = Vec::from_iter(std::iter::successors(Some(caller), |&id| self.instances[id].creator));
        self.spend(chain.len());
        let repeats = Vec::from_iter(chain.iter().map(|&id| &self.instances[id]).filter(|up| up.function == function));
        if repeats.len() >= MAX_RECURSION {
            let changed = arguments.iter_mut().zip(&*repeats[0].arguments).filter(|(new, old)| *new != *old);
            for (new, _) in changed {
                *new = Known::Any;
            }
        }
        self.intern(function, arguments, Some(caller))
    }

    fn intern(&mut self, function: FuncId, arguments: Vec<Known>, creator: Option<InstanceId>) -> InstanceId {
        *self.ids.entry((function, arguments.into())).or_insert_with_key(|(_, arguments)| {
            self.instances.push(Instance { function, arguments: arguments.clone(), creator, summary: None })
        })
    }

    /// What the instance returns. One that is still being analysed may return anything.
    pub fn result(&mut self, id: InstanceId) -> Known {
        let cannot_wait = self.waiting.len() >= MAX_WAITING || self.waiting.contains(&id);
        if cannot_wait && self.instances[id].summary.is_none() { Known::Any } else { self.analyse(id).1.result.clone() }
    }

    pub fn analyse(&mut self, id: InstanceId) -> (FuncId, Rc<Summary>) {
        let Instance { function, ref arguments, ref summary, .. } = self.instances[id];
        if let Some(summary) = summary {
            return (function, summary.clone());
        }
        let arguments = arguments.clone();
        let graph = self.graphs[function].get_or_insert_with(|| Rc::new(Cfg::new(&self.module[function]))).clone();
        self.waiting.push(id);
        let summary = Rc::new(body::summarize(self, id, function, &graph, &arguments));
        self.waiting.pop();
        self.instances[id].summary = Some(summary.clone());
        (function, summary)
    }
}
