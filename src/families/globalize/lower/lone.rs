//! Mending a [lone region](crate::families::globalize::spmd::lone).

use crate::analysis::memory::points_to::Place;
use crate::families::globalize::analysis::runtime::{CONDITION, THREADS};
use crate::ir::{Builder, Flags, IntPredicate, Module, Opcode, Type, Value};

/// Turns `if (c) num_threads(n)` into `num_threads(c ? n : 1)`.
pub fn ask_for_one_thread(module: &mut Module, Place { function, inst }: Place) {
    let [condition, threads] = [CONDITION, THREADS].map(|position| module[function][inst].operands[position]);
    let [flag, count] = [condition, threads].map(|value| module.type_of(&module[function], value));
    let mut builder = Builder::before(&mut module[function], inst);
    let forks =
        builder.pure(Opcode::ICmp(IntPredicate::Ne), Flags::empty(), Type::I1, &[condition, Value::int(flag, 0)]);
    let threads = builder.pure(Opcode::Select, Flags::empty(), count, &[forks, threads, Value::int(count, 1)]);
    let operands = &mut module[function][inst].operands;
    (operands[CONDITION], operands[THREADS]) = (Value::int(flag, 1), threads);
}
