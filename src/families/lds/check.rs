//! The layout checker. llc checks almost nothing in a lowered module, so this runs on every output.
//!
//! It knows nothing of forms, plans or frames. It reads the output as llc would, kernel by kernel,
//! and compares what it finds with the variables that the kernel reaches in the input.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{ADDRESS, FRAME_SIZE, KERNEL_ID, NO_KERNEL_ID, SPACE};
use crate::analysis::calls::{CallGraph, is_kernel};
use crate::ir::{ConstantKind, FuncId, Function, GlobalId, Module, Opcode, Type, Value};

/// `sources` claims which variable of the input each placed global stands for.
pub fn check(input: &Module, output: &Module, sources: &FxHashMap<GlobalId, GlobalId>) -> Result<(), String> {
    let (before, after) = (View::new(input, input), View::new(output, input));
    for global in after.mentions.values().flat_map(|mentions| &mentions.variables).map(|&id| &output[id]) {
        if global.metadata.get(ADDRESS).is_none() {
            return Err(format!("`{}` has no address", global.name));
        }
    }
    let readers = after.mentions.iter().filter(|(_, mentions)| !mentions.tables.is_empty()).map(|(&id, _)| id);
    for function in after.calls.reaching(readers).into_iter().map(|id| &output[id]) {
        if function.attributes.function.has(NO_KERNEL_ID) {
            return Err(format!("`{}` drops the kernel id", function.name));
        }
    }
    for (kernel, function) in input.definitions().filter(|(_, function)| is_kernel(function)) {
        check_kernel(&before, &after, kernel, sources).map_err(|why| format!("in `{}`, {why}", function.name))?;
    }
    Ok(())
}

fn check_kernel(
    before: &View<'_>,
    after: &View<'_>,
    kernel: FuncId,
    sources: &FxHashMap<GlobalId, GlobalId>,
) -> Result<(), String> {
    let (input, output) = (before.module, after.module);
    let stated = output[kernel].attributes.function.text(FRAME_SIZE).unwrap_or("0");
    let mut bounds = stated.split(',').map(|bound| bound.parse::<u64>().ok());
    let frame = bounds.next().flatten().ok_or("the frame size is no number")?;
    let is_closed = bounds.next() == Some(Some(frame));

    let (mut globals, mut dynamic_starts) = (BTreeSet::new(), BTreeSet::new());
    for mentions in after.reached_by(kernel) {
        globals.extend(&mentions.variables);
        dynamic_starts.extend(&mentions.integers);
        for &table in &mentions.tables {
            globals.insert(entry(output, kernel, table).ok_or("a table has no entry for it")?);
        }
    }
    let (mut ranges, mut held) = (Vec::new(), BTreeSet::new());
    for id in globals {
        let (global, name) = (&output[id], &output[id].name);
        let address = global.metadata.get(ADDRESS).and_then(|node| node.int(0));
        let address = address.ok_or_else(|| format!("`{name}` has no address"))? as u64;
        let declared = sources.get(&id).map_or(1, |&source| input[source].align);
        if !address.is_multiple_of(global.align.max(declared)) {
            return Err(format!("`{name}` is misaligned"));
        }
        match output.size_of(global.value_type).unwrap_or_default() {
            0 => drop(dynamic_starts.insert(address)),
            size if address + size > frame => return Err(format!("`{name}` ends outside the frame")),
            _ if !held.insert(sources.get(&id)) => return Err(format!("`{name}` has a second address")),
            size => ranges.push((address, address + size, name)),
        }
    }
    ranges.sort_unstable();
    if let Some(pair) = ranges.windows(2).find(|pair| pair[0].1 > pair[1].0) {
        return Err(format!("`{}` overlaps `{}`", pair[0].2, pair[1].2));
    }
    if dynamic_starts.iter().any(|&start| start != frame || !is_closed) {
        return Err("dynamic LDS does not start where the frame ends".to_owned());
    }
    for id in before.reached_by(kernel).flat_map(|mentions| &mentions.variables) {
        let is_there = match input.size_of(input[*id].value_type) {
            Some(0) => !dynamic_starts.is_empty() && frame.is_multiple_of(input[*id].align),
            _ => held.contains(&Some(id)),
        };
        if !is_there {
            return Err(format!("`{}` has no place", input[*id].name));
        }
    }
    Ok(())
}

/// The global whose address `kernel` reads from `table`.
fn entry(module: &Module, kernel: FuncId, table: GlobalId) -> Option<GlobalId> {
    let parts = |value| if let Value::Const(id) = value { Some(module[id].operands()) } else { None };
    let index = usize::try_from(module[kernel].metadata.get(KERNEL_ID)?.int(0)?).ok()?;
    let &[Value::Global(id)] = parts(*parts(module[table].initializer?)?.get(index)?)? else { return None };
    Some(id)
}

struct View<'m> {
    module: &'m Module,
    calls: CallGraph,
    mentions: BTreeMap<FuncId, Mentions>,
}

/// The ways in which one function's body gets at LDS.
#[derive(Default)]
struct Mentions {
    variables: BTreeSet<GlobalId>,
    /// The globals that it indexes by the kernel id.
    tables: BTreeSet<GlobalId>,
    /// The addresses that it makes from integers and the input did not.
    integers: BTreeSet<u64>,
}

impl<'m> View<'m> {
    fn new(module: &'m Module, input: &Module) -> Self {
        let mentions = module.definitions().map(|(id, function)| (id, Mentions::new(module, function, input)));
        Self { module, calls: CallGraph::new(module), mentions: mentions.collect() }
    }

    fn reached_by(&self, kernel: FuncId) -> impl Iterator<Item = &Mentions> {
        self.calls.reachable([kernel]).into_iter().filter_map(|id| self.mentions.get(&id))
    }
}

impl Mentions {
    fn new(module: &Module, function: &Function, input: &Module) -> Self {
        let (mut mentions, mut pending, mut seen) = (Self::default(), Vec::<Value>::new(), BTreeSet::new());
        for (_, inst) in function.instructions() {
            if let (Some(Opcode::Gep), &[Value::Global(table), Value::Inst(index), _]) =
                (inst.opcode(), &*inst.operands)
                && module.callee_name(&function[index]) == Some(KERNEL_ID)
            {
                mentions.tables.insert(table);
            }
            pending.extend(&inst.operands);
        }
        while let Some(value) = pending.pop() {
            match value {
                Value::Global(id) if module[id].space == SPACE => drop(mentions.variables.insert(id)),
                Value::Const(id) if seen.insert(id) => {
                    if let ConstantKind::Expr(Opcode::IntToPtr, _, operands) = &module[id].kind
                        && module[id].ty == Type::Ptr(SPACE)
                        && id.index() >= input.constants.len()
                    {
                        mentions.integers.extend(operands[0].as_int().map(|address| address as u64));
                    }
                    pending.extend(module[id].operands());
                }
                _ => {}
            }
        }
        mentions
    }
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;

    use super::*;
    use crate::llvm;

    const LOWERED: &str = r#"
        target triple = "amdgcn-amd-amdhsa"
        @a = addrspace(3) global [8 x i8] poison, align 8, !absolute_symbol !{i32 0, i32 1}
        @b = addrspace(3) global [8 x i8] poison, align 8, !absolute_symbol !{i32 8, i32 9}
        @rest = external addrspace(3) global [0 x i8], !absolute_symbol !{i32 16, i32 17}
        @table = addrspace(4) constant [1 x i32] [i32 ptrtoint (ptr addrspace(3) @b to i32)]
        define void @f() nounwind {
            %id = call i32 @llvm.amdgcn.lds.kernel.id()
            %entry = getelementptr i32, ptr addrspace(4) @table, i32 %id
            ret void
        }
        define amdgpu_kernel void @k() "amdgpu-lds-size"="16,16" !llvm.amdgcn.lds.kernel.id !{i32 0} {
            store ptr addrspace(3) @rest, ptr addrspace(3) @a
            call void @f()
            ret void
        }"#;

    fn verdict(output: &str, source_of_b: usize) -> Result<(), String> {
        let context = Context::create();
        let read =
            |text: &str| llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module();
        let sources = [(0, 0), (1, source_of_b)].map(|(global, source)| (GlobalId::new(global), GlobalId::new(source)));
        check(&read(LOWERED), &read(output), &sources.into_iter().collect())
    }

    #[test]
    fn each_kind_of_wrong_layout_is_refused() {
        assert_eq!(verdict(LOWERED, 1), Ok(()));
        assert!(verdict(LOWERED, 0).unwrap_err().contains("second address"));
        for (right, wrong, complaint) in [
            ("i32 8, i32 9", "i32 0, i32 1", "overlaps"),
            ("i32 8, i32 9", "i32 4, i32 5", "misaligned"),
            ("i32 8, i32 9", "i32 16, i32 17", "outside the frame"),
            ("i32 16, i32 17", "i32 8, i32 9", "dynamic LDS"),
            ("16,16", "16", "dynamic LDS"),
            (", !absolute_symbol !{i32 0, i32 1}", "", "no address"),
            ("!{i32 0} {", "!{i32 1} {", "no entry"),
            ("nounwind", "\"amdgpu-no-lds-kernel-id\"", "drops the kernel id"),
            ("addrspace(3) @a\n", "addrspace(3) @b\n", "no place"),
        ] {
            let message = verdict(&LOWERED.replace(right, wrong), 1).unwrap_err();
            assert!(message.contains(complaint), "{message}");
        }
    }
}
