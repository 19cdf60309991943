//! The globals that reserve bytes, and the constants by which code names them.
//!
//! There is a global for each cell and place, so that LLVM still tells variables apart. Where it
//! would conclude something false from that, code has the address as an integer instead.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Layout;
use crate::analysis::calls::is_kernel;
use crate::families::lds::frame::{Cell, Place};
use crate::families::lds::program::{Site, Variable};
use crate::families::lds::theory::Form;
use crate::families::lds::{ADDRESS, SPACE};
use crate::ir::*;

pub struct Symbols {
    instances: FxHashMap<(FuncId, Cell), Symbol>,
    gaps: FxHashMap<FuncId, GlobalId>,
    /// For code that will not run, or will not use the address.
    pub nowhere: Value,
}

#[derive(Clone, Copy)]
struct Symbol {
    global: GlobalId,
    origin: u64,
    /// The origin, as a pointer made from an integer.
    integer: Value,
    is_nameless: bool,
}

impl Symbols {
    pub(super) fn new(module: &mut Module, layout: &Layout<'_>) -> Self {
        let nameless = nameless(layout);
        let (mut instances, mut by_place, mut placed) =
            (FxHashMap::default(), FxHashMap::default(), FxHashSet::default());
        // Cells at one origin get a constant each, so that an access can still be traced to its variable.
        let mut integers = FxHashMap::default();
        for (&kernel, frame) in &layout.frames {
            for (&cell, place) in &frame.places {
                let global = match cell {
                    Cell::DYNAMIC => dynamic_marker(module, kernel, place),
                    _ => *(by_place.entry((cell, place.origin, place.bytes.clone())))
                        .or_insert_with(|| static_global(module, layout, cell, place, &mut placed)),
                };
                let origin = place.origin;
                let integer = *integers.entry((cell, origin)).or_insert_with(|| integer_address(module, origin));
                let is_nameless = nameless.contains(&(cell, origin));
                instances.insert((kernel, cell), Symbol { global, origin, integer, is_nameless });
            }
        }
        let kernels = layout.frames.keys();
        let gaps = kernels.filter_map(|&kernel| Some((kernel, gaps_global(module, layout, kernel)?))).collect();
        Self { instances, gaps, nowhere: integer_address(module, 0) }
    }

    /// What reserves the cell's bytes in the frame of `kernel`.
    pub fn global(&self, kernel: FuncId, cell: Cell) -> Value {
        Value::Global(self.instances[&(kernel, cell)].global)
    }

    /// What stands for the bytes of the frame that no cell has, where llc needs to count them.
    pub fn gaps(&self, kernel: FuncId) -> Option<Value> {
        self.gaps.get(&kernel).map(|&global| Value::Global(global))
    }

    /// How `function` names a cell of `kernel`. llc would lower a zero-sized global again if another than the kernel named it.
    pub fn seen_from(&self, function: FuncId, kernel: FuncId, cell: Cell) -> Value {
        match self.instances.get(&(kernel, cell)) {
            None => self.nowhere,
            Some(symbol) if symbol.is_nameless || cell == Cell::DYNAMIC && function != kernel => symbol.integer,
            Some(symbol) => Value::Global(symbol.global),
        }
    }

    /// The variable's address in `kernel` as a number, if it has one.
    pub fn origin(&self, kernel: FuncId, variable: Variable) -> Option<u64> {
        self.instances.get(&(kernel, Cell::Variable(variable))).map(|symbol| symbol.origin)
    }
}

fn is_trimmed(module: &Module, cell: Cell, place: &Place) -> bool {
    matches!(cell, Cell::Variable(Variable::Static(id)) if Some(place.size()) < module.size_of(module[id].value_type))
}

/// The cells, each with an origin, that no code may name by a global. Two globals never alias, so
/// overlaid cells are among them. A pointer is in bounds of its global, so trimmed cells are. And
/// llc aborts on a global outside the frame, so those are that inlining could bring into a kernel that lacks them.
fn nameless(layout: &Layout<'_>) -> FxHashSet<(Cell, u64)> {
    let (program, mut cells) = (layout.program, FxHashSet::default());
    for frame in layout.frames.values() {
        let trimmed = frame.places.iter().filter(|&(&cell, place)| is_trimmed(program.module, cell, place));
        let overlaid = frame.overlays().into_iter().map(|(cell, _)| cell);
        cells.extend(overlaid.chain(trimmed.map(|(&cell, _)| cell)).map(|cell| (cell, frame.places[&cell].origin)));
    }
    let mut callers = index_vec::index_vec![0; program.module.functions.len()];
    for (kernel, _) in program.module.definitions().filter(|(_, function)| is_kernel(function)) {
        program.calls.reachable([kernel]).into_iter().for_each(|function: FuncId| callers[function] += 1);
    }
    let callers: &index_vec::IndexVec<FuncId, usize> = &callers;
    for (&site @ Site { function, variable }, form) in &layout.forms {
        let (cell, kernels) = match form {
            Form::Fixed | Form::Cloned => (Cell::Variable(variable), program.kernels_of(site)),
            Form::Slot => (Cell::Slot(variable), program.kernels(function)),
            Form::Table | Form::Argument => continue,
        };
        let places = || kernels.iter().filter_map(|kernel| layout.frames[kernel].places.get(&cell));
        if cell != Cell::DYNAMIC && places().count() < callers[function] {
            cells.extend(places().map(|place| (cell, place.origin)));
        }
    }
    cells
}

/// The first place of a whole variable goes to the variable itself, which so keeps its name and debug info.
fn static_global(
    module: &mut Module,
    layout: &Layout<'_>,
    cell: Cell,
    place: &Place,
    placed: &mut FxHashSet<GlobalId>,
) -> GlobalId {
    let label = cell.label(layout.program);
    let add = |module: &mut Module, name: &str, ty| module.globals.push(Global::variable(name, SPACE, ty, 1));
    let id = match cell {
        Cell::Variable(Variable::Static(_)) if is_trimmed(module, cell, place) => {
            let ty = module.array_type(Type::I8, place.size());
            add(module, &format!("{label}.part"), ty)
        }
        Cell::Variable(Variable::Static(source)) if placed.insert(source) => source,
        Cell::Variable(Variable::Static(source)) => {
            let ty = module[source].value_type;
            add(module, &format!("{label}.at.{}", place.origin), ty)
        }
        _ => add(module, &label, Type::Int(16)),
    };
    let global = &mut module[id];
    global.linkage = Linkage::Internal;
    global.initializer.get_or_insert(Value::Poison(global.value_type));
    set_place(global, place);
    id
}

/// llc moves allocas into the LDS that it takes to be free, which it finds by adding up the sizes of the kernel's
/// globals. Only the size of this one matters, since nothing accesses it.
fn gaps_global(module: &mut Module, layout: &Layout<'_>, kernel: FuncId) -> Option<GlobalId> {
    let (program, frame) = (layout.program, layout.frames[&kernel]);
    let size = frame.size.saturating_sub(frame.places.values().map(Place::size).sum());
    let has_alloca = |id: FuncId| program.module[id].insts.iter().any(|inst| matches!(inst.op, Op::Alloca { .. }));
    if size == 0 || !program.calls.reachable([kernel]).into_iter().any(has_alloca) {
        return None;
    }
    let (name, ty) = (format!("{}.gaps", module[kernel].name), module.array_type(Type::I8, size));
    let mut global = Global { initializer: Some(Value::Poison(ty)), ..Global::variable(&name, SPACE, ty, 1) };
    set_place(&mut global, &Place { origin: 0, bytes: 0..size, align: 1 });
    Some(module.globals.push(global))
}

/// llc knows by this name that the kernel has dynamic LDS, and checks its address against the frame.
fn dynamic_marker(module: &mut Module, kernel: FuncId, place: &Place) -> GlobalId {
    let (name, empty) = (format!("llvm.amdgcn.{}.dynlds", module[kernel].name), module.array_type(Type::I8, 0));
    let mut marker =
        Global { linkage: Linkage::External, initializer: None, ..Global::variable(&name, SPACE, empty, 1) };
    set_place(&mut marker, place);
    module.globals.push(marker)
}

fn set_place(global: &mut Global, place: &Place) {
    let address = place.bytes.start;
    let bounds = [address, address + 1].map(|bound| Metadata::Value(Value::int(Type::I32, bound.into())));
    global.metadata.set(ADDRESS, MetadataNode::new(bounds));
    global.align = 1 << (address | place.align).trailing_zeros();
}

fn integer_address(module: &mut Module, address: u64) -> Value {
    let cast = ConstantKind::Expr(Opcode::IntToPtr, Flags::empty(), vec![Value::int(Type::I32, address.into())]);
    module.add_constant(Type::Ptr(SPACE), cast)
}
