//! Tables of rows as IR: the tests of their entries, and the loads of their pointers.

use std::collections::BTreeMap;

use super::emit::Emitter;
use super::overlap::Extent;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::analysis::recurrence::{Recurrence, RowValue, Uniform};
use crate::families::loops::codegen::code::{ForLoop, Instance, LANE};
use crate::families::loops::codegen::runtime::Runtime;
use crate::families::loops::codegen::runtime_check::RuntimeCheck;
use crate::ir::{Access, Flags, IntPredicate, Opcode, Type, Value};
use crate::poly::expr::Expr;

/// The words of `%eqopt.rows`, and how many of them the caller fills in.
const WORDS: u64 = 12;
type Description = [Value; 10];

/// A table's base, and the offset of an entry in it and in each table behind it, in the counters of the new loops.
pub type Row = (Value, Vec<Polynomial>);

fn long(value: i64) -> Value {
    Value::int(Type::I64, value.into())
}

impl Emitter<'_> {
    /// A uniform's value where its counter is `counter`.
    pub fn uniform_at(&mut self, uniform: &Uniform, counter: Value) -> Value {
        let value = self.row_value(&uniform.value, counter);
        self.builder.pure(Opcode::Freeze, Flags::empty(), self.type_of(value), &[value])
    }

    fn row_value(&mut self, value: &RowValue, counter: Value) -> Value {
        match value {
            RowValue::Invariant(value) => self.hoisted.value(*value),
            RowValue::Load { load, base, offset } => {
                let offset = self.polynomial(offset, Type::I64, |_| counter);
                let address = self.offset(self.hoisted.value(*base), offset, 1, false);
                self.builder.load(self.analyses.function[*load].ty, address, Access::plain(1))
            }
            RowValue::Operation(opcode, ty, operands) => {
                let operands = Vec::from_iter(operands.iter().map(|operand| self.row_value(operand, counter)));
                self.builder.pure(*opcode, Flags::empty(), *ty, &operands)
            }
        }
    }

    /// Whether a uniform is `expected` for each counter between two. It stops at the first for which it is not.
    pub fn probe(&mut self, uniform: &Uniform, [first, last]: &[Expr; 2], expected: Value) -> Option<Value> {
        let (first, last, before) = (self.number(first)?, self.number(last)?, self.builder.block());
        let (body, after) = (self.block("nest.probe"), self.block("nest.test"));
        self.builder.jump(body);
        self.builder.switch_to(body);
        let counter = self.builder.phi(Type::I64, &[(first, before)]);
        let value = self.uniform_at(uniform, counter.into());
        let is_same = self.compare(IntPredicate::Eq, value, expected);
        let has_more = self.compare(IntPredicate::Slt, counter.into(), last);
        let (goes_on, next) =
            (self.binary(Opcode::And, is_same, has_more), self.binary(Opcode::Add, counter.into(), long(1)));
        self.builder.function[counter].operands.push(next);
        self.builder.function[counter].blocks.push(body);
        self.builder.branch(goes_on, body, after);
        self.builder.switch_to(after);
        Some(is_same)
    }

    /// Whether no written row overlaps another.
    pub fn test_rows(
        &mut self,
        check: &RuntimeCheck,
        extents: &BTreeMap<usize, Extent>,
        runtime: &Runtime,
    ) -> Option<Value> {
        let plain = |first, Extent { offset, bytes }, is_written: bool| {
            [first, long(0), long(1), long(0), long(1), long(0), long(0), offset, bytes, long(is_written.into())]
        };
        let mut descriptions: Vec<Description> = Vec::new();
        for load in check.cells.iter().map(|&load| &self.analyses.function[load]) {
            let bytes = long(self.analyses.module.size_of(load.ty)?.try_into().ok()?);
            descriptions.push(plain(self.frozen(load.address()?), Extent { offset: long(0), bytes }, false));
        }
        let mut arrays = Vec::from_iter(check.rows.iter().map(|&index| (index, &self.nest.arrays[index])));
        arrays.sort_by_key(|(_, array)| !array.is_written());
        for (index, array) in arrays {
            let (span, base) = (&check.spans[&index], self.frozen(array.base));
            let mut description = plain(base, extents[&index], array.is_written());
            description[1] = long(array.tables.len() as i64);
            for (depth, &origin) in array.tables.iter().enumerate() {
                let (stride, [first, last]) = (long(span.strides[depth].as_constant()?), &span.bounds[depth]);
                let (first, last) = (self.number(first)?, self.number(last)?);
                let (steps, skipped) = (self.binary(Opcode::Sub, last, first), self.binary(Opcode::Mul, first, stride));
                let (count, start) =
                    (self.binary(Opcode::Add, steps, long(1)), self.binary(Opcode::Add, skipped, long(origin)));
                if depth == 0 {
                    (description[0], description[2], description[3]) =
                        (self.offset(base, start, 1, false), count, stride);
                } else {
                    description[4..7].copy_from_slice(&[count, start, stride]);
                }
            }
            descriptions.push(description);
        }
        if descriptions.iter().any(|description| self.type_of(description[0]) != Type::Ptr(0)) {
            return None;
        }

        let stack = self.builder.call(runtime.save_stack, Type::Ptr(0), &[]);
        let list = self.builder.alloca(descriptions.len() as u64 * WORDS * 8, 8, 0).into();
        for (description, start) in descriptions.iter().zip((0..).step_by(WORDS as usize)) {
            for (&word, index) in description.iter().zip(start..) {
                let place = self.offset(list, long(index), 8, true);
                self.builder.store(word, place, Access::plain(8));
            }
        }
        let heap = runtime.heap.map_or([Value::null(0); 2], |heap| [heap.borrow, heap.give_back].map(Value::Function));
        let arguments = [list, long(descriptions.len() as i64), long(check.cells.len() as i64), heap[0], heap[1]];
        let are_apart = self.builder.call(runtime.rows_apart?, Type::I1, &arguments);
        self.builder.call(runtime.restore_stack, Type::Void, &[stack.into()]);
        Some(are_apart.into())
    }

    /// The row that an instance reaches through the lookups of `form`.
    pub fn row_of(&self, instance: &Instance, form: &Recurrence) -> Option<Row> {
        let offsets = form.lookups.iter().map(|lookup| self.restated(instance, &lookup.offset));
        Some((self.hoisted.value(form.base?), offsets.collect::<Option<_>>()?))
    }

    /// Loads the pointer of a row, unless a loop around has done so.
    pub fn look_up(&mut self, row: &Row, form: &Recurrence) -> Option<Value> {
        if let Some(&pointer) = self.rows.get(row) {
            return Some(pointer);
        }
        row.1.iter().zip(&form.lookups).try_fold(row.0, |table, (offset, lookup)| {
            let (offset, old) = (self.affine(offset)?, &self.analyses.function[lookup.load]);
            let entry = self.offset(table, offset, 1, true);
            Some(self.load(old.ty, (entry, old.op.access()?.align)))
        })
    }

    /// The rows that each iteration of a loop is sure to use, and that are the same in all. LLVM cannot always tell
    /// that the loop leaves their tables alone.
    pub fn steady_rows(&self, own: &ForLoop) -> BTreeMap<Row, Recurrence> {
        let mut rows = BTreeMap::new();
        for instance in own.body.straight_instances() {
            let statement = &self.nest.statements[instance.statement];
            let certain = statement.accesses.iter().filter(|access| access.is_certain(instance.in_interior));
            let addresses = &statement.shortcuts(instance.in_interior).addresses;
            for form in certain.flat_map(|access| &access.sites).filter_map(|site| addresses.get(site)) {
                let is_steady = |(_, offsets): &Row| {
                    !offsets.is_empty()
                        && offsets
                            .iter()
                            .flat_map(Polynomial::counters)
                            .all(|counter| counter != own.counter && counter != LANE)
                };
                rows.extend(self.row_of(instance, form).filter(is_steady).map(|row| (row, form.clone())));
            }
        }
        rows
    }
}
