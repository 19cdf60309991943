//! The reasons why not every access to an array can be seen and remapped.

use rustc_hash::{FxHashMap, FxHashSet};

use super::array::{Array, Site};
use super::kernel::Kernel;
use crate::analysis::calls::graph::{is_kernel, is_used_list, symbols_in};
use crate::gpu::SHARED_SPACE;
use crate::gpu::inlined::InstanceId;
use crate::gpu::variable::Variable;
use crate::ir::{ConstantKind, FuncId, GlobalId, GlobalKind, Inst, InstId, Module, Op, Opcode, Type, Value};
use crate::llvm::plain_name;

/// Where the module names its variables, apart from the kernels.
pub struct Mentions {
    by_functions: FxHashSet<Variable>,
    /// In an initializer, an alias or an opaque constant.
    by_data: FxHashSet<Variable>,
    assembly: Vec<Box<str>>,
}

pub struct Obstacles<'k> {
    kernel: &'k Kernel<'k>,
    mentions: &'k Mentions,
    /// A call of code that the module does not show, and that may touch memory.
    unseen_call: Option<InstId>,
    /// Every call of a definition, whether or not it can run, is direct and was copied into the view.
    is_call_tree: bool,
    /// It has a pointer to shared memory that comes from no variable.
    has_raw_address: bool,
}

impl Mentions {
    pub fn new(module: &Module) -> Self {
        let variables = |values: &mut dyn Iterator<Item = Value>| {
            symbols_in(module, values).into_iter().filter_map(|symbol| Variable::of(module, symbol)).collect()
        };
        let functions = module.definitions().filter(|(_, function)| !is_kernel(function));
        let insts = functions.flat_map(|(_, function)| function.instructions());
        let globals = module.globals.iter().filter(|global| !global.erased && !is_used_list(global));
        let opaque = module.constants.iter().filter(|constant| matches!(constant.kind, ConstantKind::Opaque(_)));
        let mut data = (globals.filter_map(|global| global.initializer))
            .chain(opaque.flat_map(|constant| constant.operands().iter().copied()))
            .chain(module.definitions().flat_map(|(_, function)| function.mentioned.iter().copied()));
        let text =
            |kind: &ConstantKind| if let ConstantKind::InlineAsm(text) = kind { Some(text.clone()) } else { None };
        // That list is for what assembly names.
        let used =
            module.globals.iter().filter(|global| global.name == "llvm.used").filter_map(|list| list.initializer);
        Self {
            by_functions: variables(&mut insts.flat_map(|(_, inst)| inst.operands.iter().copied()).chain(used)),
            by_data: variables(&mut data),
            assembly: module.constants.iter().filter_map(|constant| text(&constant.kind)).collect(),
        }
    }
}

/// Whether a call of the view may touch memory in ways that the view does not show.
pub fn is_unseen(module: &Module, inst: &Inst) -> bool {
    module.intrinsic(inst).is_none() && module.call_memory(inst).is_some_and(|memory| !memory.is_none())
}

impl<'k> Obstacles<'k> {
    pub fn new(kernel: &'k Kernel<'k>, mentions: &'k Mentions) -> Self {
        let Kernel { module, view, body, .. } = *kernel;
        let copied: FxHashMap<_, FuncId> =
            view.instances.iter().filter_map(|instance| Some((instance.caller?, instance.function))).collect();
        let is_call_tree = view.instances.iter_enumerated().all(|(id, instance)| {
            module[instance.function].instructions().all(|(call, inst)| match inst.callee() {
                None | Some(Value::Const(_)) => true,
                Some(Value::Function(callee)) => module[callee].is_declaration() || copied.contains_key(&(id, call)),
                Some(_) => false,
            })
        });
        let is_raw = |inst: &Inst| {
            let makes_pointer = matches!(inst.op, Op::Pure(Opcode::IntToPtr) | Op::Load(_) | Op::Call(_));
            makes_pointer && inst.ty.lane() == Type::Ptr(SHARED_SPACE)
                || inst.operands.contains(&Value::null(SHARED_SPACE)) && !matches!(inst.opcode(), Some(Opcode::ICmp(_)))
        };
        Self {
            kernel,
            mentions,
            unseen_call: body.instructions().find(|(_, inst)| is_unseen(module, inst)).map(|(id, _)| id),
            is_call_tree,
            has_raw_address: body.params.contains(&Type::Ptr(SHARED_SPACE))
                || body.instructions().any(|(_, inst)| is_raw(inst)),
        }
    }

    pub fn of(&self, array: &Array) -> Option<String> {
        if let Some(&culprit) = self.kernel.flow.given_up.get(&array.variable) {
            return Some(culprit.map_or("a function that cannot be followed uses it".to_owned(), |id| self.escape(id)));
        }
        let of_site = |site: &Site| Some(format!("{}{}", self.of_site(site)?, self.line(site.access.inst)));
        (self.of_variable(array).map(str::to_owned)).or_else(|| array.sites.iter().find_map(of_site))
    }

    fn escape(&self, id: InstId) -> String {
        let inst = &self.kernel.body[id];
        let how = match (self.kernel.module.callee_name(inst), &inst.op) {
            (Some(callee), _) => format!("is passed to `{}`", plain_name(callee)),
            (_, Op::Store(_)) => "is stored".to_owned(),
            (_, Op::Pure(Opcode::PtrToInt)) => "becomes an integer".to_owned(),
            (_, op) => format!("is used by a `{}`", op.name()),
        };
        format!("its address {how}{}", self.line(id))
    }

    fn line(&self, id: InstId) -> String {
        self.kernel.body[id].users_location().map_or(String::new(), |at| format!(" at {at}"))
    }

    fn of_variable(&self, array: &Array) -> Option<&'static str> {
        let (module, Mentions { by_functions, by_data, assembly }) = (self.kernel.module, self.mentions);
        let is_name = |&id: &GlobalId| Variable::of(module, Value::Global(id)) == Some(array.variable);
        let names = || module.globals.indices().filter(is_name).map(|id| &module[id]);
        let is_named_by_function = by_functions.contains(&array.variable);
        let is_visible = array.is_dynamic() || !module[array.global].linkage.is_local() || is_named_by_function;
        let is_plain = names().all(|global| {
            let is_blank = matches!(global.initializer, Some(Value::Undef(_) | Value::Poison(_)));
            (is_blank || array.is_dynamic())
                && global.kind == GlobalKind::Variable
                && !global.externally_initialized
                && global.section.is_empty()
                && global.metadata.get("absolute_symbol").is_none()
        });
        Some(if !is_plain {
            "its place or its contents are fixed elsewhere"
        } else if by_data.contains(&array.variable) {
            "its address is in an initializer"
        } else if names().any(|global| assembly.iter().any(|text| text.contains(&global.name))) {
            "inline assembly names it"
        } else if is_visible && self.unseen_call.is_some() {
            "code that the module does not show may use it"
        } else if is_named_by_function && !self.is_call_tree {
            "a function that cannot be followed may use it"
        } else if array.is_dynamic() && self.has_raw_address {
            "the kernel has addresses in shared memory that belong to no variable"
        } else if array.is_dynamic() && !self.can_read_dynamic_size() {
            "the kernel cannot learn its size"
        } else if is_named_by_function && self.kernel.view.instances.iter().any(|one| !self.can_edit(one.function)) {
            "a function that may not be changed may use it"
        } else {
            return None;
        })
    }

    fn of_site(&self, site: &Site) -> Option<&'static str> {
        let Kernel { module, view, .. } = *self.kernel;
        let callers = |&id: &InstanceId| Some(view.instances[id].caller?.0);
        let mut path = std::iter::successors(Some(site.instance), callers).map(|id| view.instances[id]);
        let can_redirect = |(caller, call): (InstanceId, InstId)| {
            module[view.instances[caller].function][call].direct_callee().is_some()
        };
        Some(if !site.access.certain {
            "a pointer may lead to it or elsewhere"
        } else if site.access.length.and_then(Value::as_int) != Some(site.bytes.into()) {
            "it is copied in a length that is not fixed"
        } else if !path.all(|instance| self.can_edit(instance.function) && instance.caller.is_none_or(can_redirect)) {
            "it is accessed in a function that cannot be copied for this kernel"
        } else {
            return None;
        })
    }

    /// That takes an HSA dispatch packet, or PTX 4.1, which every processor from sm_52 on implies.
    fn can_read_dynamic_size(&self) -> bool {
        let cpu = self.kernel.function().attributes.function.text("target-cpu").unwrap_or_default();
        let version =
            cpu.strip_prefix("sm_").and_then(|rest| rest.trim_end_matches(char::is_alphabetic).parse::<u32>().ok());
        if self.kernel.is_on_amdgpu() { self.kernel.module.triple.contains("amdhsa") } else { version >= Some(52) }
    }

    fn can_edit(&self, id: FuncId) -> bool {
        let function = &self.kernel.module[id];
        id == self.kernel.id || function.can_be_cloned() && !function.is_optnone()
    }
}
