//! A CPU model of a work-group. It retargets a module to the host and links `model.c`.
//!
//! LDS pointers stay 32-bit offsets from 0, so tables, slots and stored pointers hold what they would
//! on a GPU. eqopt's frames lie where LLVM's lowering puts them. Without
//! frames, each variable is far from all others.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use inkwell::context::Context;
use inkwell::module::Module;
use inkwell::targets::TargetData;
use inkwell::types::BasicTypeEnum;
use inkwell::values::{BasicValue, InstructionOpcode, InstructionValue, IntValue};
use inkwell::{AddressSpace, AtomicOrdering};

use super::is_lowered;
use crate::support::{Run, Scratch, repository, tool};

/// An address space of x86-64 whose pointers have 32 bits.
const HOST_SPACE: u16 = 271;
const LDS: &str = "ptr addrspace(271)";
/// The distance between variables that have no address.
const STRIDE: i64 = 1 << 17;

// These agree with `model.c`.
const APERTURE: u64 = 1 << 48;
const WRITES: u64 = 1;
const ATOMIC: u64 = 2;
const RELEASES: u8 = 1;
const ACQUIRES: u8 = 2;
const GROUP_WIDE: u8 = 4;

pub struct Model(Scratch);

impl Model {
    pub fn new() -> Self {
        let model = Self(Scratch::new());
        tool("clang-22")
            .args(["-O2", "-c"])
            .arg(repository("tests/lds/model.c"))
            .arg("-o")
            .arg(model.harness())
            .succeeds();
        model
    }

    fn harness(&self) -> PathBuf {
        self.0.path("model.o")
    }

    /// A line for each run of each kernel, with `FAULT` if it went wrong. Kernels must take `(in, out, n)`.
    /// A group is 256 work-items in a row, unless the kernel's name ends in a shape such as `_64x4`.
    pub fn run(&self, module: &str) -> String {
        let (scratch, context) = (Scratch::new(), Context::create());
        let place = || {
            let mut opt = tool("opt-22");
            opt.args(["-S", "-passes=amdgpu-lower-module-lds"]).arg(scratch.write("frames.ll", module)).succeeds()
        };
        let module = &if is_lowered(module) { place() } else { module.to_owned() };
        let host = eqopt::llvm::read(&context, "host.ll", retarget(module).as_bytes()).unwrap().module;
        route_accesses(&host);
        let (code, program) = (scratch.write("host.ll", host.to_string()), scratch.path("program"));
        let flags = ["-O0", "-w", "-fuse-ld=lld", "-o"];
        tool("clang-22").args(flags).args([&program, &code, &self.harness()]).succeeds();
        Command::new(program).succeeds()
    }
}

fn retarget(module: &str) -> String {
    let is_variable = |line: &&str| line.starts_with('@') && line.contains("addrspace(3) global");
    let is_dynamic = |line: &str| line.contains("addrspace(3) global [0 x");
    let variables: Vec<_> = module.lines().filter(is_variable).collect();
    let end = variables.len() as i64 * STRIDE;
    let places = (0..).zip(&variables).map(|(index, line)| {
        let apart = if is_dynamic(line) { end } else { index * STRIDE };
        let name = line[1..].split(' ').next().unwrap();
        let after_frame = name.strip_suffix(".dynamic").map(|kernel| frame_size(module, kernel));
        let address = first_number(module, line, "!absolute_symbol !").or(after_frame).unwrap_or(apart);
        (name, format!("inttoptr (i32 {address} to {LDS})"))
    });
    let places: BTreeMap<_, _> = places.collect();

    let (mut host, mut launches) = (String::new(), Vec::new());
    let dropped = [
        "source_filename",
        "target triple",
        "target datalayout",
        "@llvm.donothing",
        "@llvm.compiler.used",
        "@llvm.used",
    ];
    for line in module.lines().filter(|line| !is_variable(line) && !dropped.iter().any(|part| line.contains(part))) {
        if line.starts_with("define") && line.contains("amdgpu_kernel") {
            let name = line.split_once('@').unwrap().1.split('(').next().unwrap();
            let dynamic = [format!("@llvm.amdgcn.{name}.dynlds"), format!("@{name}.dynamic")];
            let (frame, has_dynamic) = match is_lowered(module) {
                true => (frame_size(module, name), dynamic.iter().any(|global| module.contains(global))),
                false => (end, true),
            };
            let id = first_number(module, line, "!llvm.amdgcn.lds.kernel.id !").unwrap_or(-1);
            host += &format!("@{name}.name = constant [{} x i8] c\"{name}\\00\"\n", name.len() + 1);
            launches.push(format!(
                "%Launch {{ptr @{name}, ptr @{name}.name, i32 {id}, i32 {frame}, i32 {}}}, ",
                u8::from(has_dynamic)
            ));
        }
        host += &retarget_line(module, &rename(line, &places));
        host.push('\n');
    }
    format!(
        "%Launch = type {{ptr, ptr, i32, i32, i32}}
        {host}
        @model_launches = constant [{} x %Launch] [{} %Launch zeroinitializer]
        declare ptr @model_access(i64, i64, i64, i64)
        declare void @model_fence(i32)
        declare ptr @model_to_flat({LDS})
        declare {LDS} @model_from_flat(ptr)",
        launches.len() + 1,
        launches.concat()
    )
}

fn frame_size(module: &str, kernel: &str) -> i64 {
    let header =
        module.lines().find(|line| line.starts_with("define") && line.contains(&format!("@{kernel}("))).unwrap();
    let attributes = definition(module, &format!("attributes #{}", number_after(header, " #").unwrap()));
    number_after(attributes, "\"amdgpu-lds-size\"=\"").unwrap_or(0)
}

/// Puts addresses in the place of variables, and the model's functions in that of intrinsics.
fn rename(line: &str, places: &BTreeMap<&str, String>) -> String {
    let mut pieces = line.split('@');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |line, piece| {
        let (name, rest) = piece.split_at(piece.find([' ', ',', '(', ')', '>', ']']).unwrap_or(piece.len()));
        match (places.get(name), name.strip_prefix("llvm.amdgcn.")) {
            (Some(place), _) => format!("{line}{place}{rest}"),
            (_, Some(intrinsic)) => format!("{line}@model_{}{rest}", intrinsic.replace('.', "_")),
            _ => format!("{line}@{piece}"),
        }
    })
}

fn retarget_line(module: &str, line: &str) -> String {
    if line.starts_with("attributes ") {
        return format!("{}{{ nounwind }}", &line[..line.find('{').unwrap()]);
    }
    if line.trim_start().starts_with("fence ") {
        return format!("call void @model_fence(i32 {})", fence_kind(module, line));
    }
    let line = line.replace("addrspace(3)", "addrspace(271)").replace("amdgpu_kernel ", "").replace("s_nop 0", "nop");
    let line = cast_constants(
        &line.replace(&format!("addrspacecast (ptr null to {LDS})"), &format!("inttoptr (i32 -1 to {LDS})")),
    );
    let Some((result, cast)) = line.split_once(" = addrspacecast ") else { return line };
    match cast.rsplit_once(" to ").unwrap() {
        (source, _) if source.starts_with(LDS) => format!("{result} = call ptr @model_to_flat({source})"),
        (source, ty) if ty.starts_with(LDS) => format!("{result} = call {LDS} @model_from_flat({source})"),
        _ => line,
    }
}

/// Moves the constant flat addresses of LDS into the aperture.
fn cast_constants(line: &str) -> String {
    let Some((before, rest)) = line.split_once(&format!("addrspacecast ({LDS}")) else { return line.to_owned() };
    let is_balanced = |&(end, _): &(usize, &str)| rest[..end].matches('(').count() == rest[..end].matches(')').count();
    let (end, closing) = rest.match_indices(" to ptr)").find(is_balanced).unwrap();
    let (source, after) = (&rest[..end], cast_constants(&rest[end + closing.len()..]));
    format!("{before}inttoptr (i64 add (i64 ptrtoint ({LDS}{source} to i64), i64 {APERTURE}) to ptr){after}")
}

/// What a fence does for LDS.
fn fence_kind(module: &str, line: &str) -> u8 {
    let tags = number_after(line, "!mmra !").map(|node| definition(module, &format!("!{node}")));
    if line.contains("one-as") || line.contains("singlethread") || tags.is_some_and(|tags| tags.contains("\"global\""))
    {
        return 0;
    }
    let unless = |word, bit| if line.contains(word) { 0 } else { bit };
    unless(" acquire", RELEASES) | unless(" release", ACQUIRES) | unless("wavefront", GROUP_WIDE)
}

/// Has `model_access` see and translate the address of each access.
fn route_accesses<'c>(module: &Module<'c>) {
    let (context, hook) = (module.get_context(), module.get_function("model_access").unwrap());
    let (builder, long, layout) = (context.create_builder(), context.i64_type(), TargetData::create("e-p271:32:32"));
    let blocks = module.get_functions().flat_map(|function| function.get_basic_blocks());
    for inst in blocks.flat_map(|block| block.get_instructions()).collect::<Vec<InstructionValue<'c>>>() {
        let operand = |index| inst.get_operand(index).unwrap().value().unwrap();
        let route = |index, size: IntValue<'c>, align: u32, kind| {
            let pointer = operand(index).into_pointer_value();
            let base =
                if pointer.get_type().get_address_space() == AddressSpace::from(HOST_SPACE) { APERTURE } else { 0 };
            let address = builder.build_ptr_to_int(pointer, long, "").unwrap();
            let flat = builder.build_int_add(address, long.const_int(base, false), "").unwrap();
            let size = builder.build_int_z_extend_or_bit_cast(size, long, "").unwrap();
            let arguments =
                [flat, size, long.const_int(align.into(), false), long.const_int(kind, false)].map(Into::into);
            builder.build_call(hook, &arguments, "").unwrap().try_as_basic_value().unwrap_basic().into_pointer_value()
        };
        let redirect = |index, ty: BasicTypeEnum<'c>, kind| {
            let is_atomic = inst.get_atomic_ordering().is_ok_and(|ordering| ordering != AtomicOrdering::NotAtomic);
            let size = long.const_int(layout.get_store_size(&ty), false);
            let align = inst.get_alignment().unwrap_or(1);
            inst.set_operand(
                index,
                route(index, size, align, kind | if is_atomic { ATOMIC } else { 0 }).as_basic_value_enum(),
            );
        };
        builder.position_before(&inst);
        match inst.get_opcode() {
            InstructionOpcode::Load => redirect(0, inst.get_type().try_into().unwrap(), 0),
            InstructionOpcode::Store => redirect(1, operand(0).get_type(), WRITES),
            InstructionOpcode::AtomicRMW | InstructionOpcode::AtomicCmpXchg => {
                redirect(0, operand(1).get_type(), WRITES | ATOMIC);
            }
            InstructionOpcode::Call
                if operand(inst.get_num_operands() - 1).get_name().to_bytes().starts_with(b"llvm.mem") =>
            {
                let size = operand(2).into_int_value();
                if operand(1).is_pointer_value() {
                    let source = route(1, size, 1, 0);
                    builder.build_memmove(route(0, size, 1, WRITES), 1, source, 1, size).unwrap();
                } else {
                    builder.build_memset(route(0, size, 1, WRITES), 1, operand(1).into_int_value(), size).unwrap();
                }
                inst.erase_from_basic_block();
            }
            _ => {}
        }
    }
}

fn definition<'m>(module: &'m str, name: &str) -> &'m str {
    let start = format!("{name} = ");
    module.lines().find(|line| line.starts_with(&start)).unwrap()
}

/// The first number in the metadata node that `line` attaches after `prefix`.
fn first_number(module: &str, line: &str, prefix: &str) -> Option<i64> {
    number_after(definition(module, &format!("!{}", number_after(line, prefix)?)), "i32 ")
}

pub fn number_after(text: &str, prefix: &str) -> Option<i64> {
    text.split_once(prefix)?.1.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}
