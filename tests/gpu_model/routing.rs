//! Has `model_access` see and translate the address of each access.

use std::cell::Cell;

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::module::Module;
use inkwell::targets::TargetData;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{CallSiteValue, InstructionOpcode, InstructionValue, IntValue};
use inkwell::{AddressSpace, AtomicOrdering};

use super::APERTURE;

// These agree with `model.h`.
const WRITES: u64 = 1;
const ATOMIC: u64 = 2;
const MASKED: u64 = 4;

/// Numbers the accesses, and returns how many there are.
pub fn route_accesses<'c>(module: &Module<'c>, shared_space: u16) -> u64 {
    let (context, hook) = (module.get_context(), module.get_function("model_access").unwrap());
    let (builder, long, layout) = (context.create_builder(), context.i64_type(), TargetData::create("e-p271:32:32"));
    let (number, sites) = (|value| long.const_int(value, false), Cell::new(0));
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    for inst in blocks.flat_map(|block| block.get_instructions()).collect::<Vec<InstructionValue<'c>>>() {
        let operand = |index| inst.get_operand(index).unwrap().value().unwrap();
        let route = |index, size: IntValue<'c>, align: u64, kind| {
            let pointer = operand(index).into_pointer_value();
            let is_shared = pointer.get_type().get_address_space() == AddressSpace::from(shared_space);
            let address = builder.build_ptr_to_int(pointer, long, "").unwrap();
            let flat = builder.build_int_add(address, number(if is_shared { APERTURE } else { 0 }), "").unwrap();
            let size = builder.build_int_z_extend_or_bit_cast(size, long, "").unwrap();
            let arguments = [flat, size, number(align), number(kind), number(sites.replace(sites.get() + 1))];
            let call = builder.build_call(hook, &arguments.map(Into::into), "").unwrap();
            call.try_as_basic_value().unwrap_basic().into_pointer_value()
        };
        let size_of = |ty: BasicTypeEnum<'c>| number(layout.get_store_size(&ty));
        let redirect = |index, ty: BasicTypeEnum<'c>, kind| {
            let is_atomic = inst.get_atomic_ordering().is_ok_and(|ordering| ordering != AtomicOrdering::NotAtomic);
            // An atomic access must be aligned to its size.
            let align =
                if kind & ATOMIC == 0 { inst.get_alignment().unwrap().into() } else { layout.get_store_size(&ty) };
            inst.set_operand(index, route(index, size_of(ty), align, kind | if is_atomic { ATOMIC } else { 0 }));
        };
        let calls =
            |start: &str| operand(inst.get_num_operands() - 1).get_name().to_bytes().starts_with(start.as_bytes());
        builder.position_before(&inst);
        match inst.get_opcode() {
            InstructionOpcode::Load => redirect(0, inst.get_type().try_into().unwrap(), 0),
            InstructionOpcode::Store => redirect(1, operand(0).get_type(), WRITES),
            InstructionOpcode::AtomicRMW | InstructionOpcode::AtomicCmpXchg => {
                redirect(0, operand(1).get_type(), WRITES | ATOMIC);
            }
            InstructionOpcode::Call if calls("llvm.mem") => {
                let size = operand(2).into_int_value();
                let [target, source] = [0, 1].map(|index| argument_alignment(inst, index));
                if operand(1).is_pointer_value() {
                    let source = route(1, size, source, 0);
                    builder.build_memmove(route(0, size, target, WRITES), 1, source, 1, size).unwrap();
                } else {
                    builder.build_memset(route(0, size, target, WRITES), 1, operand(1).into_int_value(), size).unwrap();
                }
                inst.erase_from_basic_block();
            }
            InstructionOpcode::Call if calls("llvm.masked.load") => {
                let host = route(0, size_of(inst.get_type().try_into().unwrap()), argument_alignment(inst, 0), MASKED);
                let address = builder.build_ptr_to_int(host, long, "").unwrap();
                inst.set_operand(
                    0,
                    builder.build_int_to_ptr(address, operand(0).into_pointer_value().get_type(), "").unwrap(),
                );
            }
            _ => {}
        }
    }
    sites.get()
}

fn argument_alignment(call: InstructionValue, index: u32) -> u64 {
    let kind = Attribute::get_named_enum_kind_id("align");
    let attribute = CallSiteValue::try_from(call).unwrap().get_enum_attribute(AttributeLoc::Param(index), kind);
    attribute.map_or(1, Attribute::get_enum_value)
}
