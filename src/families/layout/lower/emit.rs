//! The instructions of a formula.

use rustc_hash::FxHashMap;

use super::NO_DISPATCH_PACKET;
use crate::families::layout::formula::{Formulas, Node, Sum};
use crate::gpu::{CONSTANT_SPACE, SHARED_SPACE};
use crate::ir::{Access, Builder, Flags, GlobalId, IntPredicate, Module, Opcode, Step, Target, Type, Value};

/// Where an HSA dispatch packet has the static and dynamic bytes of a group together.
const GROUP_SEGMENT_SIZE: i128 = 28;
/// A constant beyond this is not kept apart, since the rest might wrap before it is widened.
const MOST_DISPLACEMENT: u32 = 1 << 24;

/// What the block so far has computed for one array.
#[derive(Default)]
pub struct Computed {
    sums: FxHashMap<Sum, Value>,
    nodes: FxHashMap<Node, Value>,
    bases: FxHashMap<Sum, Value>,
    limits: FxHashMap<u32, Value>,
}

pub struct Emitter<'a, 'f> {
    pub module: &'a mut Module,
    pub builder: &'a mut Builder<'f>,
    pub formulas: &'a Formulas,
    pub array: GlobalId,
    pub computed: &'a mut Computed,
}

fn number(value: impl Into<i128>) -> Value {
    Value::int(Type::I32, value.into())
}

/// `pointer + bytes`.
pub fn advance(module: &Module, builder: &mut Builder<'_>, pointer: Value, bytes: Value) -> Value {
    let ty = module.type_of(builder.function, pointer);
    let (Type::Ptr(space), false) = (ty, bytes.as_int() == Some(0)) else { return pointer };
    let index_type = module.layout.index_type(space);
    let index = if index_type == Type::I32 {
        bytes
    } else {
        builder.folded(Opcode::SExt, Flags::empty(), index_type, &[bytes])
    };
    builder.gep(Flags::empty(), ty, pointer, index_type, Step { index, scale: 1 })
}

impl Emitter<'_, '_> {
    /// The constant is added last, where an instruction has a field for it.
    pub fn address(&mut self, offset: &Sum) -> Value {
        let displacement = if offset.constant.unsigned_abs() < MOST_DISPLACEMENT { offset.constant } else { 0 };
        let variable = offset.moved(-displacement);
        let base = self.computed.bases.get(&variable).copied().unwrap_or_else(|| {
            let bytes = self.sum(&variable);
            advance(self.module, self.builder, Value::Global(self.array), bytes)
        });
        self.computed.bases.insert(variable, base);
        advance(self.module, self.builder, base, number(displacement))
    }

    fn binary(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        self.builder.folded(opcode, Flags::empty(), Type::I32, &[a, b])
    }

    fn sum(&mut self, sum: &Sum) -> Value {
        if let Some(&known) = self.computed.sums.get(sum) {
            return known;
        }
        let total = match sum.terms[..] {
            [] => number(sum.constant),
            _ if sum.constant != 0 => {
                let terms = self.sum(&sum.without_constant());
                self.binary(Opcode::Add, terms, number(sum.constant))
            }
            [ref start @ .., (node, factor)] => {
                let (start, value) =
                    (self.sum(&Sum { terms: start.into(), constant: 0 }), self.node(&self.formulas[node]));
                let product = match factor {
                    2.. if factor.count_ones() == 1 => self.binary(Opcode::Shl, value, number(factor.ilog2())),
                    _ => self.binary(Opcode::Mul, value, number(factor)),
                };
                self.binary(Opcode::Add, start, product)
            }
        };
        self.computed.sums.insert(sum.clone(), total);
        total
    }

    fn node(&mut self, node: &Node) -> Value {
        if let Some(&known) = self.computed.nodes.get(node) {
            return known;
        }
        let operands = Vec::from_iter(node.operands().into_iter().map(|sum| self.sum(sum)));
        let value = match *node {
            Node::Integer(_, value) => match self.module.type_of(self.builder.function, value) {
                Type::I32 => value,
                Type::Int(..32) => self.builder.folded(Opcode::SExt, Flags::empty(), Type::I32, &[value]),
                _ => self.builder.folded(Opcode::Trunc, Flags::empty(), Type::I32, &[value]),
            },
            Node::Pointer(_, pointer) => {
                let [pointer, start] = [pointer, Value::Global(self.array)].map(|pointer| self.as_integer(pointer));
                self.binary(Opcode::Sub, pointer, start)
            }
            Node::Quotient(_, by) if by.is_power_of_two() => self.binary(Opcode::AShr, operands[0], number(by.ilog2())),
            Node::Quotient(_, by) => self.binary(Opcode::UDiv, operands[0], number(by)),
            Node::Remainder(_, by) => self.binary(Opcode::And, operands[0], number(by - 1)),
            Node::Xor(..) => self.binary(Opcode::Xor, operands[0], operands[1]),
            Node::IfLaunched { group, .. } => {
                let (below, limit) = (Opcode::ICmp(IntPredicate::Ult), self.whole_groups(group));
                let is_launched = self.builder.pure(below, Flags::empty(), Type::I1, &[operands[0], limit]);
                self.builder.pure(Opcode::Select, Flags::empty(), Type::I32, &[is_launched, operands[1], operands[0]])
            }
        };
        self.computed.nodes.insert(node.clone(), value);
        value
    }

    fn as_integer(&mut self, mut pointer: Value) -> Value {
        let shared = Type::Ptr(SHARED_SPACE);
        if self.module.type_of(self.builder.function, pointer) != shared {
            pointer = self.builder.pure(Opcode::AddrSpaceCast, Flags::empty(), shared, &[pointer]);
        }
        self.builder.pure(Opcode::PtrToInt, Flags::empty(), Type::I32, &[pointer])
    }

    /// The dynamic bytes of the launch, rounded down to a multiple of `group`.
    fn whole_groups(&mut self, group: u32) -> Value {
        if let Some(&known) = self.computed.limits.get(&group) {
            return known;
        }
        let target = Target::of_module(self.module);
        let mut call =
            |name: &str, ty: Type| Value::from(self.builder.call(self.module.declare(name, &[], ty), ty, &[]));
        let bytes = if target == Target::Nvptx {
            call("llvm.nvvm.read.ptx.sreg.dynamic_smem_size", Type::I32)
        } else {
            let packet = call("llvm.amdgcn.dispatch.ptr", Type::Ptr(CONSTANT_SPACE));
            self.builder.function.attributes_mut().function.remove(NO_DISPATCH_PACKET);
            let field = advance(self.module, self.builder, packet, number(GROUP_SEGMENT_SIZE));
            let (end, start) =
                (self.builder.load(Type::I32, field, Access::plain(4)), self.as_integer(Value::Global(self.array)));
            self.binary(Opcode::Sub, end, start)
        };
        let limit = self.binary(Opcode::And, bytes, number(-i64::from(group)));
        self.computed.limits.insert(group, limit);
        limit
    }
}
