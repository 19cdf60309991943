//! Instructions that only compute.

use super::choices::key;
use super::program::{Modelled, Unsupported, unsupported};
use super::run::{Executor, Lanes, bits, ids};
use super::world::Tag;
use crate::ir::{Flags, Inst, InstId, Op, Opcode, Type};
use crate::smt::semantics::{Data, SymbolicFlags, SymbolicValue};
use crate::smt::term::{Bits, Bool};

/// No operation on floats has more choices than this, beside the bits of a NaN.
const FLOAT_CHOICES: u32 = 8;

impl<'t> Executor<'_, 't> {
    /// Any instruction but a phi or a terminator.
    pub fn instruction(&mut self, id: InstId) -> Modelled<Lanes<'t>> {
        let (inst, program) = (&self.function[id], self.program);
        let lanes = match &inst.op {
            Op::Pure(opcode) => {
                let operands = self.operands_of(inst, &inst.operands)?;
                self.operation(*opcode, inst.flags, inst.ty, &operands)?
            }
            Op::Alloca { .. } => vec![self.allocate(id)?],
            Op::Load(access) if access.is_plain() => self.load(inst, access.align)?,
            Op::Store(access) if access.is_plain() => self.store(inst, access.align).map(|()| Vec::new())?,
            Op::Load(_) | Op::Store(_) => return unsupported("a volatile or atomic access"),
            Op::Call(_) => self.call(inst)?,
            &(Op::ExtractValue(index) | Op::InsertValue(index)) => {
                let members = program.members(program.module.type_of(self.function, inst.operands[0]))?;
                let sizes = members.iter().map(|&member| Ok(program.lanes(member)?.len()));
                let sizes = sizes.take(index as usize + 1).collect::<Modelled<Vec<_>>>()?;
                let (mut whole, end) = (self.read(inst.operands[0])?, sizes.iter().sum::<usize>());
                let place = end - sizes[index as usize]..end;
                match inst.operands.get(1) {
                    Some(&member) => whole[place].copy_from_slice(&self.read(member)?),
                    None => whole = whole[place].to_vec(),
                }
                whole
            }
            Op::ExtractElement => {
                let (vector, index) = (self.read(inst.operands[0])?, self.read(inst.operands[1])?[0]);
                let beyond = self.poison(inst.ty);
                let lanes = vector.into_iter().enumerate();
                vec![lanes.fold(beyond, |rest, (at, lane)| SymbolicValue::ite(is_index(index, at), lane, rest))]
            }
            Op::InsertElement => {
                let [vector, new, index] = [0, 1, 2].map(|at| self.read(inst.operands[at]));
                let (vector, new, index) = (vector?, new?[0], index?[0]);
                let fits = self.terms.any((0..vector.len()).map(|at| is_index(index, at)));
                let lanes =
                    vector.into_iter().enumerate().map(|(at, old)| SymbolicValue::ite(is_index(index, at), new, old));
                lanes.map(|lane| lane.or_poison_if(!fits)).collect()
            }
            Op::ShuffleVector(mask) => {
                let both = [self.read(inst.operands[0])?, self.read(inst.operands[1])?].concat();
                mask.iter()
                    .map(|from| from.map_or_else(|| self.poison(inst.ty.lane()), |at| both[at as usize]))
                    .collect()
            }
            other => return unsupported(format_args!("`{}`", other.name())),
        };
        self.annotated(inst, lanes)
    }

    pub fn operation(&mut self, opcode: Opcode, flags: Flags, ty: Type, operands: &[Lanes<'t>]) -> Modelled<Lanes<'t>> {
        let types = self.program.lanes(ty)?;
        if opcode == Opcode::BitCast && types.len() != operands[0].len() {
            return Ok(self.regrouped(&operands[0], &types));
        }
        let of_lane = |(index, &lane): (usize, &Type)| {
            // A scalar among vectors serves every lane.
            let operands = Vec::from_iter(operands.iter().map(|lanes| lanes[index.min(lanes.len() - 1)]));
            self.scalar(opcode, flags, lane, &operands)
        };
        let lanes = types.iter().enumerate().map(of_lane).collect::<Modelled<_>>()?;
        Ok(self.rewritten(flags, Some(opcode), &operands.concat(), lanes))
    }

    pub fn scalar(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        operands: &[SymbolicValue<'t>],
    ) -> Modelled<SymbolicValue<'t>> {
        match opcode {
            Opcode::Freeze => {
                let value = self.choices.for_all_uses(|choices| choices.settled("a freeze", operands))?[0];
                let role = self.choices.next("a frozen poison");
                let any = self.choices.choose(role, self.width(ty));
                Ok(SymbolicValue {
                    poison: self.terms.truth(false),
                    ..SymbolicValue::ite(value.poison, self.of_bits(ty, any), value)
                })
            }
            Opcode::Gep => self.address(flags, operands),
            Opcode::IntToPtr => {
                let address = resized(bits(&operands[0]), self.world.pointer_bits, false);
                let exposed = self.choices.settled("an address", &[self.semantics.integer(address)])?;
                let object = self.world.object("an integer", &[bits(&exposed[0])], Tag::None, false);
                self.doubt("the provenance of `inttoptr`");
                Ok(self.of_pointer(address, object).or_poison_if(operands[0].poison))
            }
            _ => self.apply(opcode, flags, ty, operands),
        }
    }

    pub fn apply(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        operands: &[SymbolicValue<'t>],
    ) -> Modelled<SymbolicValue<'t>> {
        if matches!(ty, Type::Float(_)) && (opcode.chooses_nan() || flags.contains(Flags::NSZ)) {
            let role = key((opcode, Vec::from_iter(operands.iter().map(|operand| bits(operand).id()))));
            self.semantics.choices.wanted = Some(Data::Int(self.choices.choose_for(operands, role, self.width(ty))));
            let truth = |index| self.choices.choose_for(operands, key((role, index)), 1).bit_is_set(0);
            self.semantics.choices.truths = (0..FLOAT_CHOICES).map(truth).collect();
        }
        let execution = self.semantics.apply(opcode, &SymbolicFlags::new(self.terms, flags), ty, operands);
        self.semantics.choices.truths.clear();
        let execution =
            execution.ok_or_else(|| Unsupported(format!("`{opcode}` on `{}` is not modelled", operands[0].ty)))?;
        if opcode.is_division() {
            let traps = self.settled_truth("a division", execution.traps)?;
            self.undefined_if(traps, format_args!("`{opcode}` overflows, or divides by zero or poison"));
        }
        Ok(execution.value)
    }

    /// A `getelementptr`: a base, then each index with its scale.
    fn address(&mut self, flags: Flags, operands: &[SymbolicValue<'t>]) -> Modelled<SymbolicValue<'t>> {
        let (width, mut address) = (self.world.pointer_bits, operands[0]);
        let (ty, mut total) = (Type::Int(width), self.semantics.integer(self.world.address(0)));
        let signed = if flags.contains(Flags::NUSW) { Flags::NSW } else { Flags::empty() };
        for step in operands[1..].chunks(2) {
            let index = match bits(&step[0]).width() > width {
                true => self.apply(Opcode::Trunc, signed | flags & Flags::NUW, ty, &step[..1])?,
                false => self.semantics.integer(resized(bits(&step[0]), width, true)).or_poison_if(step[0].poison),
            };
            address = self.apply(Opcode::Gep, flags, address.ty, &[address, index, step[1]])?;
            // Within an object, the offsets cannot add up to that much.
            if operands.len() > 3 && !flags.contains(Flags::INBOUNDS) {
                total = self.apply(
                    Opcode::Add,
                    signed,
                    ty,
                    &[total, self.semantics.integer(bits(&index) * bits(&step[1]))],
                )?;
            }
        }
        Ok(address.or_poison_if(total.poison))
    }

    /// A `bitcast` that changes the number of lanes.
    fn regrouped(&mut self, lanes: &[SymbolicValue<'t>], types: &[Type]) -> Lanes<'t> {
        let (old, new) = (self.width(lanes[0].ty), self.width(types[0]));
        let of_lane = |(index, &ty): (usize, &Type)| {
            let (low, high) = (index as u32 * new, (index as u32 + 1) * new);
            let parts = &lanes[(low / old) as usize..high.div_ceil(old) as usize];
            let whole = parts[1..].iter().fold(bits(&parts[0]), |low, part| bits(part).concat(low));
            self.of_bits(ty, whole.extract(low % old, new))
                .or_poison_if(self.terms.any(parts.iter().map(|part| part.poison)))
        };
        types.iter().enumerate().map(of_lane).collect()
    }

    /// The result under the flags that allow another one. A phi or a call has no `opcode`, and is its own operand.
    fn rewritten(
        &mut self,
        flags: Flags,
        opcode: Option<Opcode>,
        operands: &[SymbolicValue<'t>],
        mut lanes: Lanes<'t>,
    ) -> Lanes<'t> {
        for flag in (flags & Flags::REWRITING).iter() {
            self.doubt("fast-math flags");
            if let Some(name) = self.claim_breakable(format!("the flag{flag}"), (opcode, ids(operands))) {
                lanes = self.perturbed(&name, lanes);
            }
        }
        lanes
    }

    /// What the flags of a phi or a call make of its value.
    pub fn under_fast_math(&mut self, inst: &Inst, lanes: Lanes<'t>) -> Modelled<Lanes<'t>> {
        let (flags, yes) = (inst.flags & Flags::FAST, self.semantics.integer(self.terms.number(1, 1)));
        if flags.is_empty() {
            return Ok(lanes);
        }
        let lanes = self.rewritten(flags, None, &lanes, lanes.clone());
        lanes.into_iter().map(|lane| self.apply(Opcode::Select, flags, lane.ty, &[yes, lane, lane])).collect()
    }
}

fn is_index(index: SymbolicValue<'_>, at: usize) -> Bool<'_> {
    let bits = bits(&index);
    match bits.as_constant() {
        Some(constant) => !index.poison & bits.terms().truth(constant == at as u128),
        None if bits.width() < usize::BITS && at >> bits.width() != 0 => bits.terms().truth(false),
        None => !index.poison & bits.equals(bits.number(at as u128)),
    }
}

pub fn resized(bits: Bits<'_>, width: u32, is_signed: bool) -> Bits<'_> {
    match (width.checked_sub(bits.width()), bits.as_constant()) {
        (None, _) => bits.extract(0, width),
        (Some(_), Some(value)) if !is_signed || value >> (bits.width() - 1) == 0 => bits.terms().number(value, width),
        (Some(more), _) if is_signed => bits.sign_extend(more),
        (Some(more), _) => bits.zero_extend(more),
    }
}
