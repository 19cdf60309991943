//! The constant that tells OpenMP's device runtime how to run a kernel.

use crate::ir::{ConstantKind, Module, Opcode, Type, Value};

/// Which threads run the code of a kernel outside its parallel regions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// The main thread alone.
    Generic,
    Spmd,
    /// Generic code that LLVM has made SPMD: parts of it run on one thread only.
    GenericSpmd,
}

impl Mode {
    /// That of the environment at `address`, if there is one.
    pub fn of(module: &Module, address: Value) -> Option<Self> {
        match configuration(module, address)?[2].as_int()? {
            1 => Some(Self::Generic),
            2 => Some(Self::Spmd),
            3 => Some(Self::GenericSpmd),
            _ => None,
        }
    }
}

/// The environments of the kernels that are in generic mode, by name.
pub fn generic_environments(module: &Module) -> Vec<String> {
    let globals = module.globals.iter_enumerated();
    let generic = globals.filter(|&(id, _)| Mode::of(module, Value::Global(id)) == Some(Mode::Generic));
    generic.map(|(_, global)| global.name.clone()).collect()
}

/// The three bytes and six words that start a kernel's environment.
pub fn configuration(module: &Module, address: Value) -> Option<&[Value]> {
    let kind = |value| if let Value::Const(id) = value { Some(&module[id].kind) } else { None };
    let fields = |value| if let ConstantKind::Aggregate(fields) = kind(value)? { Some(fields) } else { None };
    let address = match kind(address) {
        Some(ConstantKind::Expr(Opcode::AddrSpaceCast, _, operands)) => operands[0],
        _ => address,
    };
    let Value::Global(id) = address else { return None };
    let global = &module[id];
    let fixed = global.constant && !global.externally_initialized && !global.linkage.is_interposable();
    let configuration = fields(*fields(global.initializer.filter(|_| fixed)?)?.first()?)?;
    let types = configuration.iter().map(|field| field.as_literal().map(|literal| literal.ty));
    types.eq([Some(Type::I8); 3].into_iter().chain([Some(Type::I32); 6])).then_some(configuration)
}
