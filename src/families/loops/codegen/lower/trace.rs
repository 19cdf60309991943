//! Printing each statement instance as it runs, with its old counters and the scalars that it reads.

use super::emit::Emitter;
use crate::families::loops::codegen::runtime::Tracer;
use crate::ir::{Flags, FloatKind, Opcode, Type, Value};

const STANDARD_ERROR: i128 = 2;

impl Emitter<'_> {
    pub fn trace(&mut self, tracer: &Tracer, statement: usize, counters: &[Value], scalars: &[Value]) {
        // What was inferred of the function's effects no longer holds.
        self.builder.function.attributes_mut().function.remove("memory");
        let mut pieces = vec![vec![tracer.name, Value::int(Type::I64, statement as i128)]];
        pieces
            .extend(counters.iter().enumerate().map(|(index, &counter)| vec![tracer.counters[index.min(1)], counter]));
        pieces.push(vec![tracer.close]);
        for &scalar in scalars {
            let (ty, double) = (self.type_of(scalar), Type::Float(FloatKind::Double));
            let scalar = self.builder.pure(Opcode::Freeze, Flags::empty(), ty, &[scalar]);
            pieces.push(match ty {
                Type::Int(_) => vec![tracer.integer, self.resize(scalar, Type::I64)],
                Type::Float(FloatKind::Double) => vec![tracer.float, scalar],
                Type::Float(kind) => {
                    let opcode = if kind.bits() < 64 { Opcode::FPExt } else { Opcode::FPTrunc };
                    vec![tracer.float, self.builder.pure(opcode, Flags::empty(), double, &[scalar])]
                }
                Type::Ptr(_) => vec![tracer.pointer, scalar],
                _ => continue,
            });
        }
        pieces.push(vec![tracer.newline]);
        for piece in pieces {
            self.builder.call(
                tracer.print,
                Type::I32,
                &[&[Value::int(Type::I32, STANDARD_ERROR)], &piece[..]].concat(),
            );
        }
    }
}
