//! A function of the snapshot as text, for messages about faults. Instructions and blocks go by their ids.

use std::fmt::{self, Display, Write};

use super::{Function, Inst, InstId, Module, Op, Type, Value};

impl Module {
    /// Prints any function, however malformed.
    pub fn display<'a>(&'a self, function: &'a Function) -> impl Display + 'a {
        fmt::from_fn(move |f| {
            let params = function.params.iter().enumerate().map(|(index, ty)| format!("{ty} %arg{index}"));
            writeln!(f, "define {} @{}({}) {{", function.result, function.name, Vec::from_iter(params).join(", "))?;
            for &block in &function.layout {
                writeln!(f, "b{}:", block.index())?;
                for &id in function.blocks.get(block).map_or(&[][..], |block| &block.insts) {
                    function.insts.get(id).map_or(Ok(()), |inst| self.write_inst(f, id, inst))?;
                }
            }
            f.write_char('}')
        })
    }

    fn write_inst(&self, f: &mut fmt::Formatter<'_>, id: InstId, inst: &Inst) -> fmt::Result {
        write!(f, "  %{} = ", id.index())?;
        match inst.op {
            Op::Pure(opcode) => write!(f, "{opcode}{}", inst.flags)?,
            _ => write!(f, "{}{}", inst.op.name(), inst.flags)?,
        }
        if inst.ty != Type::Void {
            write!(f, " {}", inst.ty)?;
        }
        let values = inst.operands.iter().map(|&operand| self.spell(operand));
        let blocks = inst.blocks.iter().map(|block| format!("b{}", block.index()));
        let details = match &inst.op {
            Op::Alloca { size: Some(size), .. } => vec![format!("size {size}")],
            Op::ExtractValue(index) | Op::InsertValue(index) => vec![index.to_string()],
            Op::ShuffleVector(mask) => {
                mask.iter().map(|lane| lane.map_or("poison".to_owned(), |lane| lane.to_string())).collect()
            }
            Op::Switch(cases) => cases.iter().map(|&case| self.spell(case)).collect(),
            op => op.access().map(|access| format!("align {}", access.align)).into_iter().collect(),
        };
        let parts: Vec<_> = values.chain(blocks).chain(details).collect();
        writeln!(f, "{}{}", if parts.is_empty() { "" } else { " " }, parts.join(", "))
    }

    fn spell(&self, value: Value) -> String {
        let symbol = |name: Option<&String>| format!("@{}", name.map_or("<unknown>", String::as_str));
        match value {
            Value::Inst(id) => format!("%{}", id.index()),
            Value::Arg(index) => format!("%arg{index}"),
            Value::Global(id) => symbol(self.globals.get(id).map(|global| &global.name)),
            Value::Function(id) => symbol(self.functions.get(id).map(|function| &function.name)),
            Value::Const(id) => format!("constant{}", id.index()),
            Value::Undef(ty) => format!("{ty} undef"),
            Value::Poison(ty) => format!("{ty} poison"),
            Value::Literal(literal) => format!("{} {literal}", literal.ty),
        }
    }
}
