//! A copy of a statement that runs several instances at once. A value is a vector if it differs from lane to lane.

use super::copy::Replica;
use super::emit::Emitter;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::code::{Instance, LANE, Lanes, Site};
use crate::families::loops::codegen::plan::Plan;
use crate::families::loops::model::Input;
use crate::ir::{Flags, Function, Inst, InstId, Op, Opcode, Type, Value};

/// Where the lanes of an access lie.
#[derive(PartialEq)]
enum Cells {
    One,
    Adjacent,
    Apart,
}

impl Lanes {
    /// `lane` must be a number.
    pub(super) fn of(&self, lane: Type) -> Type {
        Type::vector(lane, self.width as u16, false).unwrap_or(lane)
    }
}

impl Emitter<'_> {
    pub fn widen(&mut self, plan: &Plan, instance: &Instance, lanes: &Lanes) -> Option<()> {
        self.enter_lane(lanes, 0)?;
        let (function, mut copy) = (self.analyses.function, self.replica(instance)?);
        let (statement, live) = (copy.statement, &copy.shortcuts.instructions);
        let is_used = |value: Value| {
            live.iter().any(|&id| function[id].operands.contains(&value))
                || statement.outputs.iter().any(|own| own.1 == value)
        };
        for &(id, input) in statement.inputs.iter().filter(|&&(id, _)| is_used(id.into())) {
            let value = match (input, function[id].ty) {
                (Input::Read(slot), _) => self.read_site(instance, Site::Buffer(slot))?,
                // An address is rebuilt where it is used.
                (Input::Recomputed, _) | (_, Type::Ptr(_)) => continue,
                (Input::Induction, ty) => self.in_each_lane(&copy, &self.nest.inductions[&id].value, ty, lanes)?,
                (Input::ExitValue(index), ty) => {
                    self.in_each_lane(&copy, &self.nest.exit_values[index].value, ty, lanes)?
                }
            };
            copy.map.values.insert(id.into(), value);
        }
        let here = self.builder.block();
        copy.map.blocks.extend(statement.live_blocks(instance.in_interior).into_iter().map(|(block, _)| (block, here)));
        for &id in live {
            self.builder.locate_at(id);
            let value = match function[id].op {
                Op::Load(_) => self.read_site(instance, Site::Access(id))?,
                Op::Store(_) => {
                    self.write_site(instance, Site::Access(id), copy.map.value(function[id].operands[0]))?;
                    continue;
                }
                Op::Phi => self.incoming(&copy, id, self.analyses.uses().position(id)?.0).first()?.0,
                _ => self.operation(plan, &copy, id, lanes),
            };
            copy.map.values.insert(id.into(), value);
        }
        for &(slot, value) in &statement.outputs {
            self.write_site(instance, Site::Buffer(slot), copy.map.value(value))?;
        }
        Some(())
    }

    /// From its register, or else from memory.
    fn read_site(&mut self, instance: &Instance, site: Site) -> Option<Value> {
        match instance.local(site) {
            Some(local) => Some(self.read(local, site.ty(self.analyses))),
            None => self.load_site(instance, site),
        }
    }

    fn write_site(&mut self, instance: &Instance, site: Site, value: Value) -> Option<()> {
        let value = self.spread(value, instance.lanes.as_ref()?);
        match instance.local(site) {
            Some(local) => self.locals.insert(local, value),
            None => return self.store_site(instance, site, value),
        };
        Some(())
    }

    /// What an instance finds in the memory behind a site.
    pub fn load_site(&mut self, instance: &Instance, site: Site) -> Option<Value> {
        let (ty, (cells, address)) = (site.ty(self.analyses), self.cells(instance, site)?);
        let Some(lanes) = instance.lanes.as_ref().filter(|_| cells != Cells::One) else {
            return Some(self.load(ty, address));
        };
        let whole = lanes.of(ty);
        match (cells, self.mask(lanes)?) {
            (Cells::Adjacent, None) => Some(self.load(whole, address)),
            (Cells::Adjacent, Some(mask)) => {
                // Zeros are the least likely to slow the idle lanes down.
                Some(self.masked("masked.load", whole, &[address.0, mask, Value::int(whole, 0)], whole))
            }
            (_, None) => (0..lanes.width).try_fold(Value::Poison(whole), |vector, lane| {
                self.enter_lane(lanes, lane)?;
                let element = self.pointer(instance, site).map(|pointer| self.load(ty, pointer))?;
                Some(self.builder.insert_element(whole, vector, element, Value::int(Type::I64, lane.into())))
            }),
            (_, Some(_)) => None,
        }
    }

    pub fn store_site(&mut self, instance: &Instance, site: Site, value: Value) -> Option<()> {
        let (whole, (cells, address)) = (self.type_of(value), self.cells(instance, site)?);
        let Some(lanes) = &instance.lanes else {
            self.store(value, address);
            return Some(());
        };
        match (cells, self.mask(lanes)?) {
            (Cells::Adjacent, None) => self.store(value, address),
            (Cells::Adjacent, Some(mask)) => {
                _ = self.masked("masked.store", whole, &[value, address.0, mask], Type::Void)
            }
            (Cells::Apart, None) => {
                for lane in 0..lanes.width {
                    self.enter_lane(lanes, lane)?;
                    let element = self.builder.extract_element(whole, value, Value::int(Type::I64, lane.into()));
                    self.pointer(instance, site).map(|pointer| self.store(element, pointer))?;
                }
            }
            _ => return None,
        }
        Some(())
    }

    /// With the address of the first lane, which need not be active.
    fn cells(&mut self, instance: &Instance, site: Site) -> Option<(Cells, (Value, u64))> {
        let Some(lanes) = &instance.lanes else { return Some((Cells::One, self.pointer(instance, site)?)) };
        self.enter_lane(lanes, 0)?;
        let bytes = self.analyses.module.size_of(site.ty(self.analyses))?;
        let cells = match self.lane_stride(instance, site) {
            Some(0) => Cells::One,
            Some(stride) if stride as u64 == bytes => Cells::Adjacent,
            _ => Cells::Apart,
        };
        let (address, align) = self.pointer(instance, site)?;
        if let Some(id) = address.as_inst().filter(|_| !lanes.mask.is_empty()) {
            self.builder.function[id].flags -= Flags::INBOUNDS | Flags::NUSW;
        }
        Some((cells, (address, align)))
    }

    fn masked(&mut self, stem: &str, vector: Type, arguments: &[Value], result: Type) -> Value {
        let params = Vec::from_iter(arguments.iter().map(|&argument| self.type_of(argument)));
        let pointer = params.iter().copied().filter(|ty| matches!(ty, Type::Ptr(_)));
        let overloads = Vec::from_iter([vector].into_iter().chain(pointer));
        let callee = self.requests.function(Function::overloaded_intrinsic(stem, &overloads, &params, result));
        self.builder.call(callee, result, arguments).into()
    }

    /// The inner `None` if all lanes are active.
    fn mask(&mut self, lanes: &Lanes) -> Option<Option<Value>> {
        if lanes.mask.is_empty() {
            return Some(None);
        } else if let Some((.., mask)) =
            self.last_mask.as_ref().filter(|own| own.0 == self.builder.block() && own.1 == *lanes)
        {
            return Some(Some(*mask));
        }
        let (all, zero) = (Value::int(Type::I64, (1 << lanes.width) - 1), Value::int(Type::I64, 0));
        let mut bits = Value::int(Type::I64, -1);
        for form in &lanes.mask {
            // A bound shuts out as many lanes as it falls short by in the lane at its end.
            let (end, shift) =
                if form.slope(LANE).constant_term() > 0 { (0, Opcode::Shl) } else { (lanes.width - 1, Opcode::LShr) };
            let shortfall = self.affine(&form.at(LANE, &lanes.start.offset(end)?)?.scaled(-1)?)?;
            let idle = self.binary(Opcode::SMax, shortfall, zero);
            let own = self.pure(shift, Flags::empty(), Type::I64, &[all, idle]);
            bits = self.binary(Opcode::And, bits, own);
        }
        let bits = self.resize(bits, Type::Int(lanes.width as u32));
        let mask = self.builder.pure(Opcode::BitCast, Flags::empty(), lanes.of(Type::I1), &[bits]);
        self.last_mask = Some((self.builder.block(), lanes.clone(), mask));
        Some(Some(mask))
    }

    fn enter_lane(&mut self, lanes: &Lanes, lane: i64) -> Option<()> {
        let value = self.affine(&lanes.start.offset(lane)?)?;
        self.counters.insert(LANE, value);
        Some(())
    }

    /// A vector with `value` in each lane, unless it is one already.
    fn spread(&mut self, value: Value, lanes: &Lanes) -> Value {
        match self.type_of(value) {
            Type::Vector(_) => value,
            ty => self.builder.splat(lanes.of(ty), value),
        }
    }

    fn operation(&mut self, plan: &Plan, copy: &Replica<'_>, id: InstId, lanes: &Lanes) -> Value {
        let old = &self.analyses.function[id];
        let mut new =
            Inst::new(old.op.clone(), old.ty, Vec::from_iter(old.operands.iter().map(|&own| copy.map.value(own))));
        new.flags = plan.flags(id, old.flags);
        if new.operands.iter().any(|&operand| self.type_of(operand).is_vector()) {
            new.operands = new.operands.iter().map(|&operand| self.spread(operand, lanes)).collect();
            new.ty = lanes.of(old.ty);
        }
        self.builder.insert(new).into()
    }

    /// A polynomial in a statement's counters.
    fn in_each_lane(&mut self, copy: &Replica<'_>, form: &Polynomial, ty: Type, lanes: &Lanes) -> Option<Value> {
        let form = self.restated(copy.instance, form)?;
        let (mut rest, mut power, whole) = (form, None, lanes.of(ty));
        let (counters, mut sum) = (self.counters.clone(), None);
        // One power of the lane's coordinate after another.
        loop {
            let coefficient = self.polynomial(&rest.without(LANE), ty, |counter| counters[&counter]);
            let total = match sum.zip(power) {
                Some((sum, power)) => {
                    let [sum, coefficient] = [sum, coefficient].map(|value| self.spread(value, lanes));
                    let term = self.builder.pure(Opcode::Mul, Flags::empty(), whole, &[coefficient, power]);
                    self.builder.pure(Opcode::Add, Flags::empty(), whole, &[sum, term])
                }
                None => coefficient,
            };
            rest = rest.cofactor(&[Variable::Counter(LANE)]);
            if rest == Polynomial::default() {
                return Some(total);
            }
            let coordinate = self.lane_coordinates(lanes, ty)?;
            let next = power.map(|power| self.builder.pure(Opcode::Mul, Flags::empty(), whole, &[power, coordinate]));
            (sum, power) = (Some(total), next.or(Some(coordinate)));
        }
    }

    fn lane_coordinates(&mut self, lanes: &Lanes, ty: Type) -> Option<Value> {
        let (whole, start) = (lanes.of(ty), self.affine(&lanes.start)?);
        let steps = (0..lanes.width.into()).fold(Value::Poison(whole), |steps, lane| {
            self.builder.insert_element(whole, steps, Value::int(ty, lane), Value::int(Type::I64, lane))
        });
        let start = self.resize(start, ty);
        let start = self.spread(start, lanes);
        Some(self.builder.pure(Opcode::Add, Flags::empty(), whole, &[start, steps]))
    }
}
