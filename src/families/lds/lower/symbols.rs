//! The global that holds each kernel's frame, and the constants by which code names its cells.
//!
//! All addresses in a frame have one base, since llc merges two accesses only if it sees their distance. The base is
//! the global where only the kernel names its cells, and otherwise address 0, where llc puts a kernel's only variable.
//! No global gets an absolute address: llc refuses a module in which only some have one, and linking could make one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ModuleLayout;
use crate::families::lds::contract::dynamic_name;
use crate::families::lds::frame::{Cell, Frame};
use crate::families::lds::program::Variable;
use crate::families::lds::theory::Form;
use crate::gpu::SHARED_SPACE;
use crate::ir::*;

pub struct Symbols {
    /// The origin of each kernel's cells, as a number and as a pointer.
    addresses: FxHashMap<(FuncId, Cell), (u64, Value)>,
    /// For each kernel, the globals of its frame and of its dynamic LDS.
    globals: FxHashMap<FuncId, Vec<Value>>,
    /// For code that will not run, or will not use the address.
    pub nowhere: Value,
}

impl Symbols {
    pub(super) fn new(module: &mut Module, layout: &ModuleLayout<'_>) -> Self {
        let cast = ConstantKind::Expr(Opcode::IntToPtr, Flags::empty(), vec![Value::int(Type::I32, 0)]);
        let zero = module.add_constant(Type::Ptr(SHARED_SPACE), cast);
        let mut symbols = Self { addresses: FxHashMap::default(), globals: FxHashMap::default(), nowhere: zero };
        let numbered = numbered(layout);
        for (&kernel, frame) in &layout.frames {
            let (name, is_numbered) = (module[kernel].name.clone(), numbered.contains(&kernel));
            let whole = (frame.size > 0).then(|| frame_global(module, &name, frame));
            let dynamic = frame.place(Variable::Dynamic).map(|it| dynamic_global(module, &name, it.align, is_numbered));
            for (&cell, place) in &frame.places {
                let address = match if cell == Cell::DYNAMIC { dynamic } else { whole }.filter(|_| !is_numbered) {
                    None => offset(module, zero, place.origin, Flags::empty()),
                    Some(global) if cell == Cell::DYNAMIC => global,
                    Some(global) => offset(module, global, place.origin, Flags::INBOUNDS | Flags::NUSW | Flags::NUW),
                };
                symbols.addresses.insert((kernel, cell), (place.origin, address));
            }
            symbols.globals.insert(kernel, whole.into_iter().chain(dynamic).collect());
        }
        symbols
    }

    /// What reserves the bytes of `kernel`.
    pub fn globals(&self, kernel: FuncId) -> &[Value] {
        &self.globals[&kernel]
    }

    /// How the code that `kernel` runs names a cell.
    pub fn address(&self, kernel: FuncId, cell: Cell) -> Value {
        self.addresses.get(&(kernel, cell)).map_or(self.nowhere, |&(_, address)| address)
    }

    /// The variable's address in `kernel` as a number, if it has one.
    pub fn origin(&self, kernel: FuncId, variable: Variable) -> Option<u64> {
        self.addresses.get(&(kernel, Cell::Variable(variable))).map(|&(origin, _)| origin)
    }
}

/// The kernels whose addresses count from 0: those with a callee or a table that must know one, and those with a
/// trimmed variable that hangs over the end, where a pointer would be out of the global's bounds.
pub(super) fn numbered(layout: &ModuleLayout<'_>) -> FxHashSet<FuncId> {
    let (program, mut kernels) = (layout.program, FxHashSet::default());
    for (site, &form) in &layout.forms {
        let users = program.kernels(site.function);
        let fits = |frame: &Frame| {
            frame.place(site.variable).is_none_or(|place| place.origin + program.sites[site].size <= frame.size)
        };
        if users != [site.function] || form != Form::Fixed || !fits(layout.frames[&site.function]) {
            kernels.extend(users);
        }
    }
    kernels
}

/// Each call makes a constant of its own, so an access can be traced to its variable even where two have one origin.
fn offset(module: &mut Module, base: Value, bytes: u64, flags: Flags) -> Value {
    let operands = vec![base, Value::int(Type::I32, bytes.into()), Value::int(Type::I32, 1)];
    module.add_constant(Type::Ptr(SHARED_SPACE), ConstantKind::Expr(Opcode::Gep, flags, operands))
}

fn frame_global(module: &mut Module, kernel: &str, frame: &Frame) -> Value {
    let ty = module.array_type(Type::I8, frame.size);
    let align = frame.places.values().map(|place| place.align).max().unwrap_or(1);
    Value::Global(module.globals.push(Global::variable(&format!("{kernel}.frame"), SHARED_SPACE, ty, align)))
}

/// llc moves no alloca into the LDS of a kernel that mentions such a global. If no code accesses it, only llc's own
/// name for it gives the kernel the hidden argument with the size.
fn dynamic_global(module: &mut Module, kernel: &str, align: u64, is_numbered: bool) -> Value {
    let name = if is_numbered { dynamic_name(kernel) } else { format!("{kernel}.dynamic") };
    let empty = module.array_type(Type::I8, 0);
    let global = Global::variable(&name, SHARED_SPACE, empty, align);
    Value::Global(module.globals.push(Global { linkage: Linkage::External, initializer: None, ..global }))
}
