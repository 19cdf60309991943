//! The two modules, as the verifier sees them.

use std::sync::Arc;

use inkwell::values::AnyValue;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Attributes, ConstId, FuncId, Function, InstId, Module, Shape, Type, Value};
use crate::llvm::{Listing, Snapshot};
use crate::smt::semantics::width;

/// The most lanes that one value may have, and the most elements of a constant that are read.
const MAX_LANES: usize = 256;
const MAX_ELEMENTS: u32 = 4096;

/// Something that has no meaning here, in words.
pub struct Unsupported(pub String);

pub type Modelled<T> = Result<T, Unsupported>;

pub fn unsupported<T>(what: impl std::fmt::Display) -> Modelled<T> {
    Err(Unsupported(format!("{what} is not modelled")))
}

pub struct Program {
    pub module: Module,
    /// The elements of the constants that LLVM keeps as plain data.
    pub packed: FxHashMap<ConstId, Vec<u128>>,
    /// Those of the calls that the snapshot has as operations.
    pub intrinsic_attributes: FxHashMap<(FuncId, InstId), Arc<Attributes>>,
    pub call_conventions: FxHashMap<(FuncId, InstId), u32>,
    /// The text of each constant global's initializer.
    pub initializers: FxHashMap<String, String>,
    functions: FxHashMap<String, (FuncId, Vec<String>)>,
    is_big_endian: bool,
}

/// A function, in its program.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
}

pub struct Pair<'a> {
    pub source: Side<'a>,
    pub target: Side<'a>,
    pub argument_names: &'a [String],
    /// The scalar arguments that are known not to be undef, though they may be poison.
    pub steady: &'a [usize],
}

impl Program {
    pub fn read(input: &inkwell::module::Module<'_>) -> Self {
        let snapshot = Snapshot::take(input);
        let module = snapshot.module();
        let described = |((id, own), function): ((FuncId, &Function), _)| {
            let listing = if own.is_declaration() { Listing::default() } else { Listing::without_text(function) };
            let name = |index| listing.name(Value::Arg(index as u32)).unwrap_or_default();
            (own.name.clone(), (id, (0..own.params.len()).map(name).collect()))
        };
        let initializers = input.get_globals().filter(|global| global.is_constant()).filter_map(|global| {
            let text = global.get_initializer()?.print_to_string().to_string_lossy().into_owned();
            Some((global.get_name().to_string_lossy().into_owned(), text))
        });
        Self {
            packed: snapshot.packed_data(MAX_ELEMENTS),
            intrinsic_attributes: snapshot.intrinsic_attributes,
            call_conventions: snapshot.call_conventions,
            initializers: initializers.collect(),
            functions: module.functions().zip(input.get_functions()).map(described).collect(),
            is_big_endian: input
                .get_data_layout()
                .as_str()
                .to_bytes()
                .split(|&byte| byte == b'-')
                .any(|own| own == b"E"),
            module,
        }
    }

    /// For functions that touch no memory, and are not the module's own.
    pub fn of_module(module: Module) -> Self {
        let (packed, intrinsic_attributes, call_conventions, initializers, functions) = Default::default();
        Self { module, packed, intrinsic_attributes, call_conventions, initializers, functions, is_big_endian: false }
    }

    pub fn pointer_bits(&self) -> u32 {
        self.module.layout.pointer(0).bits
    }

    /// The scalars that a value of `ty` consists of.
    pub fn lanes(&self, ty: Type) -> Modelled<Vec<Type>> {
        let mut lanes = Vec::new();
        let members = match ty {
            Type::Void => return Ok(lanes),
            Type::Vector(vector) if !vector.scalable => vec![ty.lane(); usize::from(vector.lanes).min(MAX_LANES + 1)],
            Type::Other(_) => self.members(ty)?,
            Type::Int(_) | Type::Float(_) | Type::Ptr(0) if width(ty, &|_| self.pointer_bits()).is_some() => {
                return Ok(vec![ty]);
            }
            _ => return unsupported(format_args!("the type `{ty}`")),
        };
        for member in members {
            lanes.extend(self.lanes(member)?);
            if lanes.len() > MAX_LANES {
                return unsupported(format_args!("a value of over {MAX_LANES} lanes"));
            }
        }
        Ok(lanes)
    }

    /// Of a struct or an array.
    pub fn members(&self, ty: Type) -> Modelled<Vec<Type>> {
        match if let Type::Other(id) = ty { &self.module.types[id].shape } else { &Shape::Opaque } {
            Shape::Struct { fields } => Ok(fields.clone()),
            &Shape::Array { element, len } if len <= MAX_LANES as u64 => Ok(vec![element; len as usize]),
            _ => unsupported("a large or opaque type"),
        }
    }
}

impl<'a> Side<'a> {
    /// The globals that the function names, and those that their initializers do.
    fn reached_globals(self) -> Vec<&'a str> {
        let (module, mut seen, mut names) = (&self.program.module, FxHashSet::default(), Vec::new());
        let mut pending = Vec::from_iter(self.function.instructions().flat_map(|(_, inst)| &inst.operands).copied());
        while let Some(value) = pending.pop() {
            match value {
                Value::Global(id) if seen.insert(value) => {
                    names.push(&*module.globals[id].name);
                    pending.extend(module.globals[id].initializer);
                }
                Value::Const(id) if seen.insert(value) => pending.extend(module.constants[id].operands()),
                _ => {}
            }
        }
        names
    }
}

impl<'a> Pair<'a> {
    pub fn new([source, target]: &'a [Program; 2], function: &'a Function) -> Modelled<Self> {
        let namesake = target.functions.get(&function.name).map(|(id, _)| &target.module[*id]);
        let Some(namesake) = namesake.filter(|own| !own.is_declaration()) else {
            return Err(Unsupported("the target does not define it".to_owned()));
        };
        Self::with([source, target], [function, namesake])
    }

    pub fn with([source, target]: [&'a Program; 2], [function, other]: [&'a Function; 2]) -> Modelled<Self> {
        let sides = [Side { program: source, function }, Side { program: target, function: other }];
        let (mut signatures, mut widths) = (Vec::new(), Vec::new());
        for Side { program, function } in sides {
            let pointer = program.module.layout.pointer(0);
            if program.is_big_endian || pointer.bits != pointer.index_bits || !pointer.integral {
                return unsupported("this data layout");
            }
            let types = function.params.iter().chain([&function.result]).map(|&ty| program.lanes(ty));
            signatures.push((types.collect::<Modelled<Vec<_>>>()?, function.variadic, function.convention));
            widths.push(pointer.bits);
        }
        if signatures[0] != signatures[1] || widths[0] != widths[1] {
            return Err(Unsupported("the two differ in their types, calling conventions or data layouts".to_owned()));
        }
        // A callee or the caller may read a constant, so one name must mean the same contents.
        let is_shared = |name: &&str| source.module.globals.iter().any(|global| global.name == *name);
        let differs = |name: &&str| source.initializers.get(*name) != target.initializers.get(*name) && is_shared(name);
        if let Some(name) = sides[1].reached_globals().into_iter().find(differs) {
            return Err(Unsupported(format!("the constant `@{name}` differs between the two")));
        }
        Ok(Self {
            source: sides[0],
            target: sides[1],
            argument_names: &source.functions[&function.name].1,
            steady: &[],
        })
    }
}
