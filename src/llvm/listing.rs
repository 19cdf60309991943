//! A function as LLVM prints it, with the names that its values have there.

use inkwell::llvm_sys::LLVMTypeKind;
use inkwell::llvm_sys::core::*;
use inkwell::module::Module;
use inkwell::values::{AnyValue, AsValueRef, FunctionValue};

use super::snapshot::name_of;
use super::walk;
use crate::ir::Value;

#[derive(Default)]
pub struct Listing {
    pub text: String,
    arguments: Vec<String>,
    /// In the order in which the snapshot numbers them.
    instructions: Vec<String>,
}

impl Listing {
    pub fn of(module: &Module<'_>, name: &str) -> Option<Self> {
        let function = module.get_functions().find(|function| function.get_name().to_string_lossy() == name)?;
        Some(Self { text: function.print_to_string().to_string_lossy().into_owned(), ..Self::without_text(function) })
    }

    /// Only the names, since printing a function takes time in proportion to its module.
    pub fn without_text(function: FunctionValue<'_>) -> Self {
        let function = function.as_value_ref();
        // SAFETY: `function` is a live function, whose lists are only read.
        unsafe {
            // Arguments, blocks and results without a name share one count.
            let mut unnamed = 0..;
            let mut name = |value| match name_of(value) {
                _ if LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMTypeKind::LLVMVoidTypeKind => String::new(),
                name if name.is_empty() => format!("%{}", unnamed.next().unwrap_or(0)),
                name => format!("%{name}"),
            };
            let arguments = walk(LLVMGetFirstParam(function), LLVMGetNextParam).map(&mut name).collect();
            let mut instructions = Vec::new();
            for block in walk(LLVMGetFirstBasicBlock(function), LLVMGetNextBasicBlock) {
                name(LLVMBasicBlockAsValue(block));
                instructions.extend(walk(LLVMGetFirstInstruction(block), LLVMGetNextInstruction).map(&mut name));
            }
            Self { text: String::new(), arguments, instructions }
        }
    }

    /// Each argument and each instruction that has a result, with its name.
    pub fn values(&self) -> impl Iterator<Item = (&str, Value)> {
        let arguments = self.arguments.iter().zip(0..).map(|(name, index)| (name.as_str(), Value::Arg(index)));
        let results = self.instructions.iter().enumerate().map(|(id, name)| (name.as_str(), Value::Inst(id.into())));
        arguments.chain(results).filter(|(name, _)| !name.is_empty())
    }

    /// What an argument or instruction is called. One that an earlier round made is `%new.N`.
    pub fn name(&self, value: Value) -> Option<String> {
        let (names, index) = match value {
            Value::Arg(index) => (&self.arguments, index as usize),
            Value::Inst(inst) => (&self.instructions, inst.index()),
            _ => return None,
        };
        Some(names.get(index).cloned().unwrap_or_else(|| format!("%new.{index}")))
    }
}
