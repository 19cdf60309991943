//! Instructions as the expressions that they were compiled from.
//!
//! `load (gep a, (sext (load (gep idx, i))))` is `a[idx[i]]`. Casts are left out, and operands are followed only as far
//! as the first that has a name.

use rustc_hash::FxHashMap;

use super::places::line_of;
use super::text::{Precedence, Text, quoted};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::families::loops::refusal::Refusal;
use crate::ir::{InstId, IntPredicate, Op, Opcode, SourceName, Step, Type, Value};
use crate::llvm::plain_name;

/// The operators that one expression shows, one inside another. Below that it has `...`.
const MAX_DEPTH: u32 = 6;
/// A longer operand is `...` too.
const MAX_OPERAND_BYTES: usize = 72;
/// The casts, or the steps of an address, that are followed. Unreachable code may have cycles of them.
const MAX_CHAIN: usize = 8;

/// The words for the nest whose first loop is `root`.
#[derive(Clone)]
pub struct Words<'a> {
    analyses: &'a FunctionAnalyses<'a>,
    root: LoopId,
    /// What to show in place of some values, and for a store in place of what it writes to.
    pub(super) given: FxHashMap<InstId, Text>,
}

impl<'a> Words<'a> {
    pub fn new(analyses: &'a FunctionAnalyses<'a>, root: LoopId) -> Self {
        Self { analyses, root, given: FxHashMap::default() }
    }

    /// The reason, and the access, call or test that it is about.
    pub fn refusal(&self, refusal: Refusal) -> String {
        let Some(id) = refusal.culprit else { return refusal.to_string() };
        let inst = &self.analyses.function[id];
        let what = match (&inst.op, inst.address(), inst.callee()) {
            (_, Some(_), _) => Some(quoted(self.target(id))),
            (_, _, Some(Value::Const(_))) => Some("inline assembly".to_owned()),
            (_, _, Some(callee)) => Some(format!("the call of {}", quoted(self.value(callee)))),
            (Op::Br, ..) => inst.operands.first().map(|&test| format!("the test {}", quoted(self.value(test)))),
            (Op::Pure(_) | Op::Phi, ..) => Some(quoted(self.value(id.into()))),
            (op, ..) => Some(format!("the {}", quoted(op.name()))),
        };
        match (what, self.line(id)) {
            (Some(what), Some(line)) => format!("{refusal}: {what} at {line}"),
            (Some(what), None) => format!("{refusal}: {what}"),
            (None, Some(line)) => format!("{refusal}: see {line}"),
            (None, None) => refusal.to_string(),
        }
    }

    pub fn line(&self, id: InstId) -> Option<String> {
        line_of(self.analyses, self.root, id)
    }

    pub fn value(&self, value: Value) -> Text {
        self.operand(value, MAX_DEPTH)
    }

    /// How an instruction computes its value, even if that has a name.
    pub fn definition(&self, value: Value) -> Text {
        let computed = value.as_inst().filter(|id| !self.given.contains_key(id));
        computed.and_then(|id| self.computation(id, MAX_DEPTH)).unwrap_or_else(|| self.value(value))
    }

    /// The variable that holds an instruction's value.
    pub fn name(&self, id: InstId) -> Text {
        self.source_name(id.into()).unwrap_or_else(|| self.opaque(id))
    }

    /// What a load reads or a store writes to.
    pub fn target(&self, id: InstId) -> Text {
        let address = self.analyses.function[id].address().map(|address| self.memory(address, MAX_DEPTH));
        self.given.get(&id).cloned().or(address).unwrap_or_else(|| self.value(id.into()))
    }

    /// The array that starts at `pointer`.
    pub fn array(&self, pointer: Value) -> Text {
        self.variable_at(pointer).unwrap_or_else(|| self.value(pointer))
    }

    /// The header phi that counts a loop. A front end may add a hidden count to the source's own variable.
    pub(super) fn counter_of(&self, id: LoopId) -> Option<InstId> {
        let function = self.analyses.function;
        let step = |phi: InstId| {
            let steps = function[phi].operands.iter().filter_map(|&next| function.definition(next));
            steps.into_iter().find_map(|next| match (next.opcode()?, &next.operands[..]) {
                (Opcode::Add, &[own, step]) if own == phi.into() => step.as_int(),
                (Opcode::Sub, &[own, step]) if own == phi.into() => step.as_int()?.checked_neg(),
                (Opcode::Gep, &[own, ..]) if own == phi.into() => Some(0),
                _ => None,
            })
        };
        let phis = function.phis(self.analyses.loops().loops[id].header).iter();
        let steps = phis.filter_map(|&phi| Some((phi, step(phi)?)));
        steps
            .min_by_key(|&(phi, step)| (self.source_name(phi.into()).is_none(), step != 1, step != -1))
            .map(|(phi, _)| phi)
    }

    pub(super) fn loop_name(&self, id: LoopId) -> Text {
        let own = self.counter_of(id).and_then(|phi| self.source_name(phi.into()).or(self.ir_name(phi.into())));
        own.unwrap_or_else(|| self.neutral_counter(id))
    }

    pub(super) fn neutral_counter(&self, id: LoopId) -> Text {
        let loops = &self.analyses.loops().loops;
        let depth = |id| std::iter::successors(Some(id), |&id: &LoopId| loops[id].parent).count();
        let (own, root) = (depth(id), depth(self.root));
        Text::atom(if own < root { format!("%outer{}", root - own) } else { format!("%L{}", own - root) })
    }

    fn source_name(&self, value: Value) -> Option<Text> {
        match self.analyses.function.source_names.get(&value)? {
            SourceName::Variable(name) => Some(Text::atom(&**name)),
            _ => None,
        }
    }

    fn ir_name(&self, value: Value) -> Option<Text> {
        match self.analyses.function.source_names.get(&value)? {
            SourceName::Ir(name) => Some(Text::atom(format!("%{name}"))),
            _ => None,
        }
    }

    /// The variable whose address `pointer` is.
    fn variable_at(&self, pointer: Value) -> Option<Text> {
        match (self.analyses.function.source_names.get(&pointer), pointer) {
            (Some(SourceName::AddressOf(name)), _) => Some(Text::atom(&**name)),
            (_, Value::Global(id)) => Some(Text::atom(plain_name(&self.analyses.module[id].name))),
            _ => None,
        }
    }

    fn operand(&self, mut value: Value, depth: u32) -> Text {
        for _ in 0..MAX_CHAIN {
            let given = value.as_inst().and_then(|id| self.given.get(&id).cloned());
            if let Some(name) = given.or_else(|| self.source_name(value)).or_else(|| self.variable_at(value)) {
                return name;
            }
            let Some(passed) = self.passed_on(value) else { break };
            value = passed;
        }
        match value {
            Value::Inst(_) | Value::Const(_) if depth == 0 => Text::atom("..."),
            Value::Inst(id) => match self.computation(id, depth) {
                Some(text) if text.0.len() > MAX_OPERAND_BYTES && depth < MAX_DEPTH => Text::atom("..."),
                Some(text) => text,
                None => self.opaque(id),
            },
            Value::Arg(index) => self.ir_name(value).unwrap_or_else(|| Text::atom(format!("%arg{index}"))),
            Value::Function(id) => Text::atom(plain_name(&self.analyses.module[id].name)),
            Value::Literal(literal) => Text::atom(literal.to_string()),
            _ => self.address(value, depth).unwrap_or_else(|| Text::atom("...")),
        }
    }

    /// The operand of a cast, or of arithmetic that changes nothing, of which flang's subscripts are full.
    fn passed_on(&self, value: Value) -> Option<Value> {
        let (opcode, _, operands) = self.analyses.module.operation(self.analyses.function, value)?;
        let neutral = match opcode {
            Opcode::Add | Opcode::Sub => 0,
            Opcode::Mul => 1,
            _ => return (opcode.is_cast() || opcode == Opcode::Freeze).then(|| operands[0]),
        };
        let is_neutral = |index: usize| operands[index].as_int() == Some(neutral);
        is_neutral(1).then(|| operands[0]).or((opcode != Opcode::Sub && is_neutral(0)).then(|| operands[1]))
    }

    /// A value that no expression describes, such as a phi.
    fn opaque(&self, id: InstId) -> Text {
        let block = self.analyses.uses().position(id).map(|(block, _)| block);
        let around = block.and_then(|block| self.analyses.loops().around(block).next());
        match around.filter(|&around| self.counter_of(around) == Some(id)) {
            Some(counted) => self.loop_name(counted),
            None => self.ir_name(id.into()).unwrap_or_else(|| Text::atom(format!("%v{}", id.index()))),
        }
    }

    fn computation(&self, id: InstId, depth: u32) -> Option<Text> {
        let inst = &self.analyses.function[id];
        let operand = |index: usize| self.operand(inst.operands[index], depth - 1);
        let all = |values: &[Value]| Vec::from_iter(values.iter().map(|&value| self.operand(value, depth - 1)));
        let opcode = match inst.op {
            Op::Pure(opcode) => opcode,
            Op::Load(_) => return Some(self.memory(inst.operands[0], depth)),
            Op::Call(_) => return Some(Text::call(&self.operand(inst.callee()?, 0).0, &all(inst.arguments()))),
            _ => return None,
        };
        Some(match (opcode, operator(opcode)) {
            _ if self.passed_on(id.into()).is_some() => self.operand(self.passed_on(id.into())?, depth - 1),
            (Opcode::Add, _) if inst.operands[1].as_int().is_some_and(|amount| amount < 0) => {
                Text::binary(&operand(0), "-", &Text::atom(inst.operands[1].as_int()?.unsigned_abs().to_string()))
            }
            (Opcode::Xor, _) if inst.operands[1] == Value::int(Type::I1, 1) => {
                Text(format!("!{}", operand(0).within(Precedence::Atom)), Precedence::Product)
            }
            (_, Some(operator)) => Text::binary(&operand(0), operator, &operand(1)),
            (Opcode::Gep, _) => self.address(id.into(), depth)?,
            (Opcode::FNeg, _) => Text(format!("-{}", operand(0).within(Precedence::Atom)), Precedence::Product),
            (Opcode::FMulAdd, _) => Text::binary(&operand(2), "+", &Text::binary(&operand(0), "*", &operand(1))),
            (Opcode::Select, _) => match self.extremum(&inst.operands) {
                Some(name) => Text::call(name, &all(&inst.operands[1..])),
                None => Text(format!("{} ? {} : {}", operand(0), operand(1), operand(2)), Precedence::Loose),
            },
            _ => Text::call(opcode.llvm_name(), &all(&inst.operands)),
        })
    }

    /// `min` or `max`, if that is what a select with these operands computes.
    fn extremum(&self, operands: &[Value]) -> Option<&'static str> {
        let test = self.analyses.function.definition(operands[0]).filter(|test| test.operands == operands[1..])?;
        match operator(test.opcode()?)? {
            "<" | "<=" => Some("min"),
            ">" | ">=" => Some("max"),
            _ => None,
        }
    }

    fn address(&self, pointer: Value, depth: u32) -> Option<Text> {
        self.analyses.module.gep(self.analyses.function, pointer)?;
        Some(Text(format!("&{}", self.memory(pointer, depth)), Precedence::Product))
    }

    /// What is at `pointer`. A field shows as its offset in bytes, as in `points[i].@8`.
    fn memory(&self, mut pointer: Value, depth: u32) -> Text {
        let mut steps: Vec<Step> = Vec::new();
        for _ in 0..MAX_CHAIN {
            let gep = self.analyses.module.gep(self.analyses.function, pointer);
            let Some(gep) = gep.filter(|_| self.source_name(pointer).is_none()) else { break };
            // A leading zero only steps into an array or a struct.
            let skipped = gep.steps().len() > 1 && gep.steps().next().and_then(Step::constant) == Some(0);
            steps.splice(..0, gep.steps().skip(skipped.into()));
            pointer = gep.base;
        }
        let base = self.variable_at(pointer);
        if steps.is_empty() {
            let pointee = || Text(format!("*{}", self.operand(pointer, depth - 1)), Precedence::Product);
            return base.unwrap_or_else(pointee);
        }
        let mut text = base.unwrap_or_else(|| self.operand(pointer, depth - 1)).within(Precedence::Atom);
        for dimension in steps.chunk_by(|a, b| a.scale == b.scale) {
            let indices = dimension.iter().map(|step| self.operand(step.index, depth - 1));
            text += &match (dimension, indices.reduce(|a, b| Text::binary(&a, "+", &b))) {
                ([Step { index: Value::Literal(offset), scale: 1 }], _) => format!(".@{offset}"),
                (_, index) => format!("[{}]", index.expect("a chunk is not empty")),
            };
        }
        Text::atom(text)
    }
}

fn operator(opcode: Opcode) -> Option<&'static str> {
    use {IntPredicate::*, Opcode::*};
    Some(match opcode {
        Add | FAdd => "+",
        Sub | FSub => "-",
        Mul | FMul => "*",
        SDiv | UDiv | FDiv => "/",
        SRem | URem | FRem => "%",
        Shl => "<<",
        LShr | AShr => ">>",
        And => "&",
        Or => "|",
        Xor => "^",
        ICmp(Eq) => "==",
        ICmp(Ne) => "!=",
        ICmp(Slt | Ult) => "<",
        ICmp(Sle | Ule) => "<=",
        ICmp(Sgt | Ugt) => ">",
        ICmp(Sge | Uge) => ">=",
        // The low bits of the predicate allow equal, greater and less.
        FCmp(predicate) => {
            return ["", "==", ">", ">=", "<", "<=", "!="]
                .get(usize::from(predicate.0 & 7))
                .copied()
                .filter(|own| !own.is_empty());
        }
        _ => return None,
    })
}
