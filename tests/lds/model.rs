//! A CPU model of a work-group. It retargets a module's text to the host and links `model.c`.
//!
//! A variable without an address stays a global of its own, which is right for one group at a time.
//! One with an address becomes a place in one array, so a wrong layout gives wrong results. The
//! program is not position independent, so that array's addresses fit in 32 bits, as those of LDS do.

use crate::support::{Scratch, compile_and_run, repository};

const LDS: &str = "ptr addrspace(3)";

/// What every kernel of the module computes. Each must take `(in, out, n)`.
pub fn run(module: &str) -> String {
    let launches = module.lines().filter(|line| line.starts_with("define") && line.contains("amdgpu_kernel"));
    let launches = launches.map(|line| {
        let attributes = definition(module, &format!("attributes #{}", number_after(line, " #").unwrap()));
        let frame = number_after(attributes, "\"amdgpu-lds-size\"=\"").unwrap_or(0);
        let id = first_number(module, line, "!llvm.amdgcn.lds.kernel.id !").unwrap_or(-1);
        format!("K({},{id},{frame})", line.split_once('@').unwrap().1.split('(').next().unwrap())
    });
    let kernels = format!("-DKERNELS={}", launches.collect::<String>());
    let dynamic = format!("-DDYNAMIC={}", u8::from(module.contains("addrspace(3) global [0 x")));
    let scratch = Scratch::new();
    let (host, harness) = (scratch.write("host.ll", retarget(module)), repository("tests/lds/model.c"));
    compile_and_run([host.to_str().unwrap(), harness.to_str().unwrap(), &kernels, &dynamic, "-fno-pic", "-no-pie"])
}

fn retarget(module: &str) -> String {
    let mut host = "@model_lds = external dso_local addrspace(3) global [262144 x i8]\n".to_owned();
    let dropped = ["target triple", "target datalayout", "source_filename", "@llvm.donothing", "@llvm.compiler.used"];
    for line in module.lines().filter(|line| !dropped.iter().any(|part| line.contains(part))) {
        host += &if line.starts_with("attributes ") {
            format!("{}{{ nounwind }}", &line[..line.find('{').unwrap()])
        } else {
            line.replace("amdgpu_kernel ", "").replace("s_nop 0", "nop")
        };
        host.push('\n');
    }
    // The integer addresses of dynamic LDS.
    host = host.replace(&format!("{LDS} null"), &format!("{LDS} @model_lds"));
    let start = "inttoptr (i32 ";
    while let Some(address) = number_after(&host, start) {
        host = host.replace(&format!("{start}{address} to {LDS})"), &place(address));
    }
    for line in module.lines().filter(|line| line.starts_with('@') && line.contains("addrspace(3) global")) {
        let address = first_number(module, line, "!absolute_symbol !");
        let Some(address) = address.or(line.contains("global [0 x").then_some(0)) else { continue };
        let name = line.split(' ').next().unwrap();
        host = host.replace(&format!("{line}\n"), "");
        for end in [" ", ",", ")", "\n", ">"] {
            host = host.replace(&format!("{name}{end}"), &format!("{}{end}", place(address)));
        }
    }
    let intrinsics = ["workitem.id.x", "workgroup.id.x", "lds.kernel.id", "s.barrier", "wave.barrier"];
    intrinsics.iter().fold(host, |host, name| {
        host.replace(&format!("@llvm.amdgcn.{name}("), &format!("@model_{}(", name.replace('.', "_")))
    })
}

fn place(address: i64) -> String {
    format!("getelementptr (i8, {LDS} @model_lds, i64 {address})")
}

fn definition<'m>(module: &'m str, name: &str) -> &'m str {
    module.lines().find(|line| line.starts_with(&format!("{name} = "))).unwrap()
}

/// The first number in the metadata node that `line` attaches after `prefix`.
fn first_number(module: &str, line: &str, prefix: &str) -> Option<i64> {
    number_after(definition(module, &format!("!{}", number_after(line, prefix)?)), "i32 ")
}

pub fn number_after(text: &str, prefix: &str) -> Option<i64> {
    text.split_once(prefix)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
