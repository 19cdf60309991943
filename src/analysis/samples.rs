//! Functions for the tests of analyses.

use fastrand::Rng;

use crate::ir::{BlockId, Builder, Function, Module, Type, Value};
use crate::llvm;

/// Narrow enough for a run to meet most values, and to count through all of them.
pub const NIBBLE: Type = Type::Int(4);

pub fn parse(text: &str) -> Module {
    let context = inkwell::context::Context::create();
    llvm::Snapshot::take(&llvm::read(&context, "test.ll", text.as_bytes()).unwrap().module).module()
}

/// Blocks that hold only a terminator, which tests poison. Some may be unreachable, and loops may have no exit or
/// several entries.
pub fn control_flow(params: &[Type], most_blocks: usize, rng: &mut Rng) -> Function {
    let mut function = Function::declaration("f", params, Type::Void);
    let count = rng.usize(2..=most_blocks);
    let blocks = Vec::from_iter((0..count).map(|_| function.add_block("")));
    for (index, &block) in blocks.iter().enumerate() {
        let mut targets: [BlockId; 3] = std::array::from_fn(|_| blocks[rng.usize(1..count)]);
        let is_last = index + 1 == count;
        if !is_last && rng.u32(..8) > 0 {
            targets[rng.usize(..2)] = blocks[index + 1];
        }
        let mut builder = Builder::at(&mut function, block, 0);
        let first = rng.i128(0..16);
        let cases = [(first, targets[1]), (first + rng.i128(1..16), targets[2])];
        match if is_last && rng.bool() { 0 } else { rng.u32(..16) } {
            0 => builder.ret(None),
            1..4 => builder.jump(targets[0]),
            4..6 => {
                let cases = cases.map(|(case, target)| (Value::int(NIBBLE, case), target));
                builder.switch(Value::Poison(NIBBLE), targets[0], &cases)
            }
            _ => builder.branch(Value::Poison(Type::I1), targets[0], targets[1]),
        };
    }
    function
}
