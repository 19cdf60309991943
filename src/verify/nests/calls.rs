//! Calls. Those of the program are not entered: they touch no memory, and their results are made up.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::smallvec;

use super::machine::{Frame, Halt, Lanes, Machine, definite, unsupported, within_range};
use super::memory::{Object, Origin};
use super::operations;
use crate::ir::{Checked, Flags, Inst, InstId, Intrinsic, Module, Opcode, Type};

/// The functions of C's `math.h` on one or two numbers, without the suffix for their type. They write only `errno`.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp exp10 exp2 expm1 fdim fmod hypot \
    ldexp log log10 log1p log2 logb pow remainder scalbn sin sinh sqrt tan tanh tgamma";

fn is_mathematics(name: &str) -> bool {
    MATHEMATICS.split(' ').any(|stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l")))
}

impl<'a> Machine<'a> {
    pub fn call(&mut self, frame: &Frame<'a>, inst: &Inst, arguments: &[Lanes]) -> Result<Lanes, Halt> {
        let (module, name) = (frame.module, frame.module.callee_name(inst).unwrap_or("a pointer"));
        let checked = Checked::ALL
            .into_iter()
            .find(|own| name.strip_prefix("llvm.").is_some_and(|rest| rest.starts_with(own.name())));
        match module.intrinsic(inst) {
            Some(Intrinsic::Assume) if arguments[0][0] != Some(1) => Err(Halt::Undefined("an assumption is false")),
            Some(Intrinsic::ObjectSize | Intrinsic::StackSave) => Ok(smallvec![Some(0)]),
            Some(own) if own.is_marker() || own == Intrinsic::StackRestore => Ok(Lanes::new()),
            Some(Intrinsic::MemCpy | Intrinsic::MemMove | Intrinsic::MemSet) => self.transfer(name, arguments),
            _ if name.starts_with("llvm.expect") => Ok(arguments[0].clone()),
            _ if name.starts_with("llvm.masked.load") => {
                let loaded = self.load(frame, inst, inst.ty, arguments[0][0], Some(&arguments[1]))?;
                let lanes = loaded.into_iter().zip(&arguments[1]).zip(&arguments[2]);
                Ok(lanes.map(|((loaded, &is_read), &other)| if is_read == Some(1) { loaded } else { other }).collect())
            }
            _ if name.starts_with("llvm.masked.store") => self.store(
                frame,
                inst,
                frame.type_of(inst.operands[0]),
                arguments[1][0],
                &arguments[0],
                Some(&arguments[2]),
            ),
            _ if let Some(checked) = checked.filter(|_| arguments[0].len() == 1) => {
                let (ty, operands) = (frame.type_of(inst.operands[0]), [arguments[0][0], arguments[1][0]]);
                let members = [(checked.plain().0, ty), (Opcode::Overflow(checked), Type::I1)];
                members
                    .into_iter()
                    .map(|(opcode, to)| operations::apply(opcode, Flags::empty(), ty, to, &operands))
                    .collect()
            }
            _ if name.starts_with("eqopt.") || !std::ptr::eq(module, self.program.module) => {
                self.support(frame, inst, name, arguments)
            }
            _ => self.opaque(frame, inst, name, arguments),
        }
    }

    /// A function of the run-time library, on one thread. A team's code follows its fork, and so runs anyway.
    fn support(&mut self, frame: &Frame<'a>, inst: &Inst, name: &str, arguments: &[Lanes]) -> Result<Lanes, Halt> {
        let defined =
            |library: &'a Module| library.definitions().find(|own| own.1.name == name).map(|own| (library, own.1));
        match (name, self.program.libraries.iter().find_map(defined)) {
            ("eqopt.fork" | "eqopt.return", _) => Ok(Lanes::new()),
            ("eqopt.borrow", _) => {
                let size = Some(definite(arguments[0][0], "a buffer's size is poison")? as u64);
                let origin = Origin::Variable(Some(name.to_owned()), InstId::new(self.steps as usize));
                Ok(smallvec![Some(self.memory.address(origin, Object { size, is_private: true })?.into())])
            }
            ("omp_get_max_threads", _) => Ok(smallvec![Some(1)]),
            (_, Some((library, function))) => self.enter(library, function, arguments.to_vec()),
            _ => self.made_up(frame, inst.ty, 0),
        }
    }

    fn transfer(&mut self, name: &str, arguments: &[Lanes]) -> Result<Lanes, Halt> {
        let length = definite(arguments[2][0], "a length is poison")? as u64;
        self.spend(length / 4)?;
        let address =
            |index: usize| definite(arguments[index][0], "an address is poison").map(|address| address as u64);
        let byte = |offset| match name.starts_with("llvm.memset") {
            true => Ok(arguments[1][0]),
            false => self.read(address(1)?.wrapping_add(offset), Type::I8, 1),
        };
        let bytes: Vec<_> = (0..length).map(byte).collect::<Result<_, _>>()?;
        for (offset, byte) in (0..).zip(bytes) {
            let target = address(0)?.wrapping_add(offset);
            self.memory.check(target, 1)?;
            self.memory.write(target, 1, Type::I8, byte);
        }
        Ok(Lanes::new())
    }

    fn opaque(&mut self, frame: &Frame<'a>, inst: &Inst, name: &str, arguments: &[Lanes]) -> Result<Lanes, Halt> {
        let (module, Some(call)) = (frame.module, inst.as_call()) else { return unsupported("a call") };
        let mut lanes = Lanes::new();
        for (index, (argument, &value)) in arguments.iter().zip(inst.arguments()).enumerate() {
            if call.attributes.param(index).has("noundef") {
                argument.iter().try_for_each(|&lane| definite(lane, "an argument is poison").map(drop))?;
            }
            match frame.type_of(value).lane() {
                Type::Ptr(_) => argument.iter().flatten().for_each(|&pointer| self.memory.expose(pointer as u64)),
                Type::Float(_) if self.inputs.is_inexact => continue,
                _ => {}
            }
            lanes.extend_from_slice(argument);
        }
        // A call that writes at most `errno` may move, and one that traces new code is not the program's.
        let memory = module
            .call_memory(inst)
            .filter(|memory| !memory.on_arguments().only_reads() || !memory.on_globals().only_reads());
        let has_effects = memory.is_some()
            && !is_mathematics(name)
            && inst.direct_callee().is_none_or(|id| id.index() < self.program.old_functions);
        if !has_effects && lanes.contains(&None) {
            return Ok(smallvec![None; frame.lanes(inst.ty)?.len()]);
        }
        let key = match has_effects {
            true => FxBuildHasher.hash_one((name, self.calls.len())),
            false => FxBuildHasher.hash_one((name, &lanes)),
        };
        self.calls.extend(has_effects.then(|| (name.to_owned(), lanes)));
        let declared = inst.direct_callee().map(|callee| &module[callee].attributes.result);
        let result = self.made_up(frame, inst.ty, key)?;
        Ok(declared
            .into_iter()
            .chain([&call.attributes.result])
            .fold(result, |lanes, own| within_range(lanes, inst.ty, own)))
    }
}
