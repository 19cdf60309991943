//! Following a function's branches.
//!
//! A block is visited once for each number of jumps back that can lead to it, so any control flow becomes a graph without
//! cycles. Where ways join, their values are merged under the conditions of the edges.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::{Choices, Made, Policy, key};
use super::memory::Memory;
use super::program::{Modelled, Side, unsupported};
use super::run::{Executor, Lanes, Run, bits};
use super::world::World;
use crate::analysis::control::cfg::reverse_postorder;
use crate::ir::{BlockId, Function, Inst, InstId, Op, Value};
use crate::smt::semantics::{Chooser, FloatModel, Semantics, SymbolicValue};
use crate::smt::term::{Bits, Bool};

const CALL_COUNT_BITS: u32 = 24;

/// One way into a visit of a block.
struct Edge<'t> {
    taken: Bool<'t>,
    from: BlockId,
    values: Rc<FxHashMap<InstId, Lanes<'t>>>,
    call_count: Bits<'t>,
}

/// Runs a function for up to `unroll` jumps back. Returns the run, and the choices that it made.
pub fn execute<'a, 't>(
    side: Side<'a>,
    world: &'a mut World<'t>,
    policy: Policy<'a, 't>,
    unroll: usize,
) -> Modelled<(Run<'t>, Made<'t>)> {
    let mut executor = Executor::new(side, world, policy)?;
    let function = side.function;
    let order = reverse_postorder(function);
    let ranks = FxHashMap::from_iter(order.iter().enumerate().map(|(rank, &block)| (block, rank)));
    let exported = exported_values(function);
    executor.enter()?;

    let first = Edge { taken: executor.path, from: order[0], values: Rc::default(), call_count: executor.call_count };
    let mut visits = BTreeMap::from([((0, 0), vec![first])]);
    while let Some(((jumps, rank), edges)) = visits.pop_first() {
        let block = order[rank];
        executor.join(block, &edges)?;
        let mut exits = Vec::new();
        for &id in &function[block].insts[function.phis(block).len()..] {
            executor.choices.go_to(key((jumps, id)));
            if function[id].is_terminator() {
                exits = executor.leave(&function[id])?;
            } else {
                let lanes = executor.instruction(id)?;
                executor.values.insert(id, lanes);
            }
            executor.world.require_room()?;
        }
        executor.values.retain(|id, _| exported.contains(id));
        let values = Rc::new(std::mem::take(&mut executor.values));
        for (condition, next) in exits {
            let (taken, jumps) = (executor.path & condition, jumps + usize::from(ranks[&next] <= rank));
            if jumps > unroll {
                executor.run.is_cut_off = executor.run.is_cut_off | taken;
            } else if !taken.is_false() {
                let edge = Edge { taken, from: block, values: values.clone(), call_count: executor.call_count };
                visits.entry((jumps, ranks[&next])).or_default().push(edge);
            }
        }
    }
    executor.choices.go_to(key("the end"));
    executor.run.result = executor.choices.twice("the result", &executor.result)?;
    Ok((executor.run, executor.choices.made))
}

/// The instructions that a phi or another block uses.
fn exported_values(function: &Function) -> FxHashSet<InstId> {
    let mut exported = FxHashSet::default();
    for &block in &function.layout {
        let own = FxHashSet::from_iter(&function[block].insts);
        for inst in function[block].insts.iter().map(|&id| &function[id]) {
            let used = inst.operands.iter().filter_map(|operand| operand.as_inst());
            exported.extend(used.filter(|id| inst.op == Op::Phi || !own.contains(id)));
        }
    }
    exported
}

fn merged<'t>(condition: Bool<'t>, then: &[SymbolicValue<'t>], otherwise: &[SymbolicValue<'t>]) -> Lanes<'t> {
    then.iter().zip(otherwise).map(|(&then, &otherwise)| SymbolicValue::ite(condition, then, otherwise)).collect()
}

impl<'a, 't> Executor<'a, 't> {
    fn new(Side { program, function }: Side<'a>, world: &'a mut World<'t>, policy: Policy<'a, 't>) -> Modelled<Self> {
        let (terms, no) = (world.terms, world.terms.truth(false));
        let widths: &'static dyn Fn(u32) -> u32 = match world.pointer_bits {
            64 => &|_| 64,
            32 => &|_| 32,
            16 => &|_| 16,
            bits => return unsupported(format_args!("a pointer of {bits} bits")),
        };
        let mut semantics = Semantics::new(terms, FloatModel::Ieee, widths);
        semantics.choices.chooser = Chooser::First;
        let (result, calls, steps, doubts, claims, stack) = Default::default();
        let memory = Memory::default();
        Ok(Self {
            terms,
            program,
            function,
            choices: Choices::new(terms, policy, world.target_picks.clone()),
            world,
            semantics,
            run: Run {
                undefined: no,
                is_cut_off: no,
                returns: no,
                result,
                calls,
                memory,
                steps,
                doubts,
                claims,
                stack,
            },
            arguments: Vec::new(),
            result: Vec::new(),
            locals: Vec::new(),
            touches: Vec::new(),
            path: terms.truth(true),
            call_count: terms.number(0, CALL_COUNT_BITS),
            breaches: Vec::new(),
            values: FxHashMap::default(),
        })
    }

    fn join(&mut self, block: BlockId, edges: &[Edge<'t>]) -> Modelled<()> {
        let function = self.function;
        let mut joined: Option<FxHashMap<InstId, Lanes<'t>>> = None;
        for edge in edges {
            self.values = (*edge.values).clone();
            let mut phis = Vec::new();
            for &id in function.phis(block) {
                let inst = &function[id];
                let incoming = inst.incoming().find(|&(_, from)| from == edge.from).map(|(value, _)| value);
                let lanes = self.peek(incoming.unwrap_or(Value::Poison(inst.ty)))?;
                phis.push((id, self.under_fast_math(inst, lanes)?));
            }
            self.values.extend(phis);
            let own = std::mem::take(&mut self.values);
            (joined, self.call_count) = match joined {
                None => (Some(own), edge.call_count),
                Some(others) => {
                    // In the order of their ids, so that the terms are numbered alike on every run.
                    let shared =
                        BTreeMap::from_iter(own.iter().filter_map(|(id, lanes)| Some((*id, (lanes, others.get(id)?)))));
                    let values =
                        shared.into_iter().map(|(id, (then, otherwise))| (id, merged(edge.taken, then, otherwise)));
                    (Some(values.collect()), edge.taken.ite(edge.call_count, self.call_count))
                }
            };
        }
        self.values = joined.unwrap_or_default();
        self.path = self.terms.any(edges.iter().map(|edge| edge.taken));
        Ok(())
    }

    /// Each successor, with the condition for it.
    fn leave(&mut self, inst: &Inst) -> Modelled<Vec<(Bool<'t>, BlockId)>> {
        let mut tested = |sink| {
            let lanes = self.peek(inst.operands[0])?;
            Ok(bits(&self.definite(sink, &lanes)?[0]))
        };
        match &inst.op {
            Op::Br if inst.operands.is_empty() => Ok(vec![(self.terms.truth(true), inst.blocks[0])]),
            Op::Br => {
                let holds = tested("the condition of a branch")?.bit_is_set(0);
                Ok(vec![(holds, inst.blocks[0]), (!holds, inst.blocks[1])])
            }
            Op::Switch(cases) => {
                let (value, mut exits) = (tested("the condition of a switch")?, Vec::new());
                for (&case, &block) in cases.iter().zip(&inst.blocks[1..]) {
                    exits.push((value.equals(bits(&self.constant(case)?[0])), block));
                }
                exits.push((!self.terms.any(exits.iter().map(|&(is_case, _)| is_case)), inst.blocks[0]));
                Ok(exits)
            }
            Op::Unreachable => {
                self.undefined_if(self.terms.truth(true), "it reaches `unreachable`");
                Ok(Vec::new())
            }
            Op::Ret => self.exit(inst).map(|()| Vec::new()),
            Op::Call(_) => unsupported("`invoke` or `callbr`"),
            other => unsupported(format_args!("`{}`", other.name())),
        }
    }

    fn exit(&mut self, inst: &Inst) -> Modelled<()> {
        let lanes = self.returned(inst.operands.first().copied())?;
        self.result = if self.run.returns.is_false() { lanes } else { merged(self.path, &lanes, &self.result) };
        self.run.returns = self.run.returns | self.path;
        Ok(())
    }
}
