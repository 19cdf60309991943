//! Rewrites the text of a GPU module into one for the host.

use super::APERTURE;
use super::places::{Places, frame_size};
use super::text::{definition, first_number, is_kernel, is_shared_variable, number_after, split_name, symbol};

// These agree with `model.h`.
const RELEASES: u8 = 1;
const ACQUIRES: u8 = 2;
const BLOCK_WIDE: u8 = 4;
const ORDERS_SHARED: u8 = 8;
const ORDERS_GLOBAL: u8 = 16;

const DROPPED: [&str; 6] =
    ["source_filename", "target triple", "target datalayout", "@llvm.donothing", "@llvm.compiler.used", "@llvm.used"];

pub struct Target {
    /// The host's address space for pointers to shared memory, and their width.
    pub shared_space: u16,
    bits: u32,
    lanes: u32,
}

impl Target {
    pub fn of(module: &str) -> Self {
        match module.contains("target triple = \"nvptx") {
            true => Self { shared_space: 3, bits: 64, lanes: 32 },
            // In this address space of x86-64, pointers have 32 bits.
            false => Self { shared_space: 271, bits: 32, lanes: 64 },
        }
    }

    fn pointer(&self) -> String {
        format!("ptr addrspace({})", self.shared_space)
    }
}

pub fn retarget(module: &str, places: &Places) -> String {
    let (target, mut host, mut kernels) = (Target::of(module), String::new(), Vec::new());
    let is_kept = |line: &&str| !is_shared_variable(line) && !DROPPED.iter().any(|part| line.contains(part));
    for line in module.lines().filter(is_kept) {
        if is_kernel(line) {
            let name = symbol(line);
            let id = first_number(module, line, "!llvm.amdgcn.lds.kernel.id !").unwrap_or(-1);
            let (frame, dynamic) = (frame_size(module, line), places.dynamic_start(name));
            host += &format!("@{name}.name = constant [{} x i8] c\"{name}\\00\"\n", name.len() + 1);
            kernels.push(format!("%Kernel {{ptr @{name}, ptr @{name}.name, i32 {id}, i32 {frame}, i32 {dynamic}}}, "));
        }
        host += &retarget_line(module, &rename(line, places, &target), &target);
        host.push('\n');
    }
    let arrays =
        Vec::from_iter(places.arrays.iter().map(|(start, size)| format!("[2 x i32] [i32 {start}, i32 {size}]")));
    let (shared, Target { bits, lanes, .. }, count) = (target.pointer(), target, arrays.len());
    format!(
        "%Kernel = type {{ptr, ptr, i32, i32, i32}}
        {host}
        @model_kernels = constant [{} x %Kernel] [{} %Kernel zeroinitializer]
        @model_arrays = constant [{count} x [2 x i32]] [{}]
        @model_array_count = constant i32 {count}
        @model_lanes = constant i32 {lanes}
        declare ptr @model_access(i64, i64, i64, i64, i64)
        declare void @model_fence(i32)
        declare ptr @model_to_flat_{bits}({shared})
        declare {shared} @model_from_flat_{bits}(ptr)",
        kernels.len() + 1,
        kernels.concat(),
        arrays.join(", ")
    )
}

/// Puts addresses in the place of variables, and the model's functions in that of intrinsics.
fn rename(line: &str, places: &Places, target: &Target) -> String {
    let mut pieces = line.split('@');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |line, piece| {
        let (name, rest) = split_name(piece);
        match (places.addresses.get(name), name.strip_prefix("llvm.amdgcn.").or(name.strip_prefix("llvm.nvvm."))) {
            (Some(address), _) => format!("{line}inttoptr (i{} {address} to {}){rest}", target.bits, target.pointer()),
            (_, Some(intrinsic)) => format!("{line}@model_{}{rest}", intrinsic.replace('.', "_")),
            _ => format!("{line}@{piece}"),
        }
    })
}

fn retarget_line(module: &str, line: &str, target: &Target) -> String {
    if line.starts_with("attributes ") {
        return format!("{}{{ nounwind }}", &line[..line.find('{').unwrap()]);
    }
    if line.trim_start().starts_with("fence ") {
        return format!("call void @model_fence(i32 {})", fence_kind(module, line));
    }
    let (shared, bits) = (target.pointer(), target.bits);
    let line = line.replace("ptr addrspace(3)", &shared).replace("s_nop 0", "nop");
    let line = cast_constants(&line.replace("amdgpu_kernel ", "").replace("ptx_kernel ", ""), &shared);
    let Some((result, cast)) = line.split_once(" = addrspacecast ") else { return line };
    match cast.rsplit_once(" to ").unwrap() {
        (source, ty) if ty.starts_with('<') && cast.contains(&shared) => {
            cast_vector(result.trim(), source, ty, &shared)
        }
        (source, _) if source.starts_with(&shared) => format!("{result} = call ptr @model_to_flat_{bits}({source})"),
        (source, ty) if ty.starts_with(&shared) => {
            format!("{result} = call {shared} @model_from_flat_{bits}({source})")
        }
        _ => line,
    }
}

/// The host has no cast for a vector of pointers. None of these may be null.
fn cast_vector(result: &str, source: &str, ty: &str, shared: &str) -> String {
    let (numbers, name) = (format!("<{} x i64>", number_after(ty, "<").unwrap()), format!("%cast.{}", &result[1..]));
    let operation = if ty.contains(shared) { "sub" } else { "add" };
    format!(
        "{name}.old = ptrtoint {source} to {numbers}
        {name}.new = {operation} {numbers} {name}.old, splat (i64 {APERTURE})
        {result} = inttoptr {numbers} {name}.new to {ty}"
    )
}

/// Moves constant addresses of shared memory into the aperture and out of it.
fn cast_constants(line: &str, shared: &str) -> String {
    let Some((before, rest)) = line.split_once("addrspacecast (") else { return line.to_owned() };
    let mut depth = 0;
    let end = rest.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth < 0
    });
    let (cast, after) = rest.split_at(end.unwrap());
    let (source, ty) = cast.rsplit_once(" to ").unwrap();
    let source = cast_constants(source, shared);
    let moved =
        |operation| format!("inttoptr (i64 {operation} (i64 ptrtoint ({source} to i64), i64 {APERTURE}) to {ty})");
    let cast = match source.as_str() {
        "ptr null" if ty == shared => format!("inttoptr (i32 -1 to {shared})"),
        _ if ty == shared => moved("sub"),
        _ if source.starts_with(shared) => moved("add"),
        _ => format!("addrspacecast ({source} to {ty})"),
    };
    format!("{before}{cast}{}", cast_constants(&after[1..], shared))
}

/// What a fence does, and for which memory.
fn fence_kind(module: &str, line: &str) -> u8 {
    if line.contains("singlethread") {
        return 0;
    }
    let tags = number_after(line, "!mmra !").map_or("", |node| definition(module, &format!("!{node}")));
    let unless = |is_excluded, bit| if is_excluded { 0 } else { bit };
    unless(line.contains(" acquire"), RELEASES)
        | unless(line.contains(" release"), ACQUIRES)
        | unless(line.contains("wavefront"), BLOCK_WIDE)
        | unless(line.contains("one-as") || tags.contains("\"global\""), ORDERS_SHARED)
        | unless(tags.contains("\"local\""), ORDERS_GLOBAL)
}
