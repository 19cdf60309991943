//! Writing the instances of the groups that win into a copy of the function.

use rustc_hash::FxHashMap;

use super::Lowering;
use super::inherit::Inheritance;
use super::place::{Instance, Operand, Placement};
use crate::families::scalar::graph::language::Operation;
use crate::ir::{Function, Inst, InstId, Op, Opcode, Type, Value};

impl Lowering<'_> {
    /// `wins` is by site, and by instance.
    pub(super) fn edit(
        &self,
        placement: &Placement<'_>,
        results: &[(usize, Operand)],
        wins: (&[bool], &[bool]),
        inheritance: &Inheritance,
    ) -> Function {
        let (sites, (site_wins, instance_wins)) = (&self.lifted.sites, wins);
        let mut function = self.function.clone();
        let mut erased = site_wins.to_vec();
        let mut inserted: FxHashMap<InstId, Vec<InstId>> = FxHashMap::default();
        let mut values: Vec<Value> = Vec::with_capacity(placement.instances.len());
        let value = |values: &[Value], operand: Operand| match operand {
            Operand::Instance(index) => values[index],
            Operand::Value(value) => value,
        };
        for (index, instance) in placement.instances.iter().enumerate() {
            let mut id = sites[instance.position].inst;
            if instance_wins[index] {
                let operands = instance.operands.iter().map(|&operand| value(&values, operand)).collect();
                if instance.keeps_site {
                    erased[instance.position] = false;
                    self.update(&mut function[id], &instance.operation, operands);
                } else {
                    let mut inst = self.instruction(&instance.operation, operands);
                    inst.locate_like(&function[id]);
                    id = function.insts.push(inst);
                    inserted.entry(self.follower(instance)).or_default().push(id);
                }
                for (kind, node) in inheritance.metadata.get(&index).iter().flat_map(|metadata| metadata.iter()) {
                    if function[id].metadata.get(kind).is_none() {
                        function[id].metadata.set(kind, node.clone());
                    }
                }
            }
            values.push(id.into());
        }

        let results = results.iter().filter(|&&(root, _)| site_wins[root]);
        let replaced: FxHashMap<_, _> =
            results.map(|&(root, result)| (sites[root].inst, value(&values, result))).collect();
        for &block in &self.function.layout {
            function[block].insts.clear();
            for &id in &self.function[block].insts {
                function[block].insts.extend(inserted.get(&id).into_iter().flatten());
                match self.lifted.site(id.into()) {
                    Some(site) if erased[site] => function.replaced.extend(replaced.get(&id).map(|&value| (id, value))),
                    Some(_) => function[block].insts.push(id),
                    None => {
                        function[block].insts.push(id);
                        for operand in &mut function[id].operands {
                            *operand =
                                operand.as_inst().and_then(|old| replaced.get(&old).copied()).unwrap_or(*operand);
                        }
                    }
                }
            }
        }
        function
    }

    /// Gives an instruction that is kept its new flags and operands.
    fn update(&self, inst: &mut Inst, operation: &Operation, operands: Vec<Value>) {
        inst.flags = operation.flags;
        if inst.op == Op::Phi {
            let new = self.instruction(operation, operands);
            let is_swapped = inst.blocks != new.blocks;
            inst.operands = Vec::from([0, 1].map(|edge| new.operands[edge ^ usize::from(is_swapped)]));
            return;
        }
        for operand in &mut inst.operands {
            let Some(old) = self.lifted.class_of(*operand) else { continue };
            let mut chosen = operation.operands().iter().zip(&operands);
            if let Some((_, &new)) = chosen.find(|&(&class, _)| self.lifted.graph.stands_for(class, old)) {
                *operand = new;
            }
        }
    }

    fn instruction(&self, operation: &Operation, mut operands: Vec<Value>) -> Inst {
        let (Operation { opcode, flags, ty, .. }, graph) = (*operation, &self.lifted.graph);
        let op = match (opcode, ty) {
            (Opcode::ExtractElement, _) => Op::ExtractElement,
            (Opcode::InsertElement, _) => Op::InsertElement,
            (Opcode::ShuffleVector, Type::Vector(vector)) => {
                let mask = operation.operands()[2];
                let index = |lane: usize| graph.literal(mask).or_else(|| Some(graph.lanes(mask)?[lane]));
                operands.pop();
                Op::ShuffleVector((0..vector.lanes.into()).map(|lane| Some(index(lane)?.bits() as u32)).collect())
            }
            (Opcode::Phi, _) => Op::Phi,
            _ => Op::Pure(opcode),
        };
        let jumps = self.lifted.merge(operation).into_iter().flat_map(|merge| merge.jumps);
        Inst { flags, blocks: jumps.map(|jump| self.lifted.sites[jump].block).collect(), ..Inst::new(op, ty, operands) }
    }

    /// The instruction before which a new one goes. Only a phi can stand among phis.
    fn follower(&self, instance: &Instance) -> InstId {
        let (function, site) = (self.function, &self.lifted.sites[instance.position]);
        match function[site.inst].op {
            Op::Phi if instance.operation.opcode != Opcode::Phi => {
                function[site.block].insts[function.phis(site.block).len()]
            }
            _ => site.inst,
        }
    }
}
