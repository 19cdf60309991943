//! Constants and globals.

use super::choices::key;
use super::memory::Table;
use super::program::{Modelled, Program, Unsupported, unsupported};
use super::run::{Executor, Lanes, pointer};
use super::world::{Tag, World};
use crate::ir::{ConstantKind, GlobalId, GlobalKind, Linkage, Shape, Type, Value};
use crate::smt::semantics::SymbolicValue;

/// The contents of a larger constant are unknown.
const MAX_TABLE_BYTES: u64 = 4096;

impl<'t> Executor<'_, 't> {
    pub fn constant(&mut self, value: Value) -> Modelled<Lanes<'t>> {
        let program = self.program;
        let types = program.lanes(program.module.type_of(self.function, value))?;
        let of_numbers = |this: &mut Self, numbers: &mut dyn Iterator<Item = u128>| {
            let lane = |(&lane, number)| this.of_bits(lane, this.terms.number(number, this.width(lane)));
            Ok(types.iter().zip(numbers).map(lane).collect())
        };
        let id = match value {
            Value::Literal(literal) => return of_numbers(self, &mut std::iter::repeat(literal.bits())),
            Value::Undef(_) => return Ok(types.iter().map(|&lane| self.undef(lane, key("undef"))).collect()),
            Value::Poison(_) => return Ok(types.iter().map(|&lane| self.poison(lane)).collect()),
            Value::Global(id) => return Ok(vec![self.global(id)?]),
            Value::Function(id) => {
                let function = &program.module[id];
                return Ok(vec![self.symbol(&function.name, function.linkage, Some(1), 1)?]);
            }
            Value::Const(id) => id,
            Value::Inst(_) | Value::Arg(_) => return self.peek(value),
        };
        let constant = &program.module.constants[id];
        match (&constant.kind, program.packed.get(&id)) {
            (ConstantKind::Zero, _) => of_numbers(self, &mut std::iter::repeat(0)),
            (_, Some(elements)) => of_numbers(self, &mut elements.iter().copied()),
            (ConstantKind::Aggregate(members), _) => {
                Ok(members.iter().map(|&member| self.constant(member)).collect::<Modelled<Vec<_>>>()?.concat())
            }
            (ConstantKind::Expr(opcode, flags, operands), _) => {
                let operands = operands.iter().map(|&operand| self.constant(operand)).collect::<Modelled<Vec<_>>>()?;
                self.operation(*opcode, *flags, constant.ty, &operands)
            }
            _ => unsupported("a constant of this kind"),
        }
    }

    fn global(&mut self, id: GlobalId) -> Modelled<SymbolicValue<'t>> {
        let (program, global) = (self.program, &self.program.module.globals[id]);
        if global.kind != GlobalKind::Variable {
            return unsupported("an alias or ifunc");
        }
        let size = program.module.size_of(global.value_type).filter(|&size| size > 0 || global.initializer.is_some());
        let value = self.symbol(&global.name, global.linkage, size, global.align)?;
        let pointer = pointer(&value)?;
        if global.initializer.is_none() || global.linkage.is_interposable() {
            self.claim(format!("the alignment of `@{}`", global.name), global.align);
        } else if global.linkage.is_local() && !global.constant {
            self.doubt(format!("what the rest of the module does with `@{}`", global.name));
        }
        if global.constant && self.run.memory.tables.iter().all(|table| table.pointer != pointer) {
            let is_final = !global.linkage.is_interposable() && !global.externally_initialized;
            let initializer =
                global.initializer.filter(|_| is_final && size.is_some_and(|size| size <= MAX_TABLE_BYTES));
            let bytes = initializer.and_then(|own| program.image(own, global.value_type));
            // Two that are written alike have the same contents, known or not.
            let text = program.initializers.get(&global.name).filter(|_| is_final);
            if bytes.is_none() && text.is_some() {
                self.run.doubts.push((self.terms.truth(true), format!("the contents of `@{}`", global.name)));
            }
            let name = format!("{} = {}", global.name, text.map_or("", String::as_str));
            self.run.memory.tables.push(Table { name, pointer, bytes });
        }
        Ok(value)
    }

    fn symbol(&mut self, name: &str, linkage: Linkage, size: Option<u64>, align: u64) -> Modelled<SymbolicValue<'t>> {
        if name.is_empty() || linkage == Linkage::ExternWeak || self.world.named_count() >= World::MAX_TAGS {
            return unsupported("a global without a name, or with `extern_weak`,");
        }
        let named = self.world.named(&format!("@{name}"), size, align, Tag::Global);
        // The target came first. It may have raised the alignment.
        if named.size != size || named.align < align {
            return Err(Unsupported(format!("`@{name}` differs in size or alignment")));
        }
        Ok(self.of_pointer(named.pointer.address, named.pointer.provenance))
    }
}

impl Program {
    /// The bytes of a number, or of arrays of them.
    fn image(&self, value: Value, ty: Type) -> Option<Vec<u8>> {
        let size = self.module.size_of(ty)? as usize;
        let number = |bits: u128, size: usize| Some(bits.to_le_bytes().get(..size)?.to_vec());
        let (id, element) = match (value, ty) {
            (Value::Literal(literal), Type::Int(_) | Type::Float(_)) => return number(literal.bits(), size),
            (Value::Const(id), _) if self.module.constants[id].kind == ConstantKind::Zero => {
                return Some(vec![0; size]);
            }
            (Value::Const(id), Type::Other(ty)) => match self.module.types[ty].shape {
                Shape::Array { element, .. } => (id, element),
                _ => return None,
            },
            _ => return None,
        };
        let (step, kind) = (self.module.size_of(element)? as usize, &self.module.constants[id].kind);
        let elements: Option<Vec<_>> = match (self.packed.get(&id), kind) {
            (Some(numbers), _) => numbers.iter().map(|&bits| number(bits, step)).collect(),
            (None, ConstantKind::Aggregate(members)) => members.iter().map(|&own| self.image(own, element)).collect(),
            _ => None,
        };
        Some(elements?.concat())
    }
}
