//! Building an OpenMP program's device code for a GPU, and running that on the CPU with `device.c`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, Scratch, eqopt, repository, tool};

pub const NVPTX: &[&str] = &["--offload-arch=sm_90", "--cuda-feature=+ptx80"];
pub const AMDGPU: &[&str] = &["--offload-arch=gfx90a"];

const OFFLOAD: [&str; 3] = ["-fopenmp", "-nogpulib", "-nogpuinc"];

/// A program whose host half is linked with the model.
pub struct Program {
    source: PathBuf,
    pub scratch: Scratch,
}

/// The device half of a program, as text IR.
pub struct Device<'p> {
    program: &'p Program,
    path: PathBuf,
}

impl Program {
    pub fn new(name: &str) -> Self {
        let (source, scratch) = (repository("tests/files/globalize/Inputs").join(name), Scratch::new());
        let object = scratch.path("host.o");
        let mut compile = tool("clang-22");
        compile
            .args(OFFLOAD)
            .args([NVPTX[0], "--offload-host-only", "-c"])
            .arg(&source)
            .arg("-o")
            .arg(&object)
            .succeeds();
        let mut link = tool("clang-22");
        link.arg(object).arg(repository("tests/globalize/device.c"));
        link.args(["-rdynamic", "-ldl", "-lstdc++", "-o"]).arg(scratch.path("host")).succeeds();
        Self { source, scratch }
    }

    /// The front end's IR, with no pass run on it.
    pub fn device(&self, flags: &[&str]) -> Device<'_> {
        let path = self.scratch.path("device.ll");
        let mut clang = tool("clang-22");
        clang.args(OFFLOAD).args([
            "--offload-device-only",
            "-O3",
            "-S",
            "-emit-llvm",
            "-Xclang",
            "-disable-llvm-passes",
        ]);
        clang.args(flags).arg(&self.source).arg("-o").arg(&path).succeeds();
        Device { program: self, path }
    }
}

impl Device<'_> {
    fn through(&self, suffix: &str, command: &mut Command) -> Self {
        let path = self.path.with_extension(format!("{suffix}.ll"));
        command.arg(&self.path).args(["-S", "-o"]).arg(&path).succeeds();
        Self { program: self.program, path }
    }

    pub fn optimized(&self, rules: impl AsRef<Path>) -> Self {
        self.through("eqopt", eqopt().args(["--prepare", "--rules"]).arg(rules.as_ref()))
    }

    pub fn after_llvm(&self) -> Self {
        self.through("llvm", tool("opt-22").arg("-O3"))
    }

    pub fn compiles_for_its_gpu(&self) {
        tool("llc-22").args(["-O0", "-o", "-"]).arg(&self.path).succeeds();
    }

    /// The number of runtime allocations.
    pub fn sites(&self) -> usize {
        let text = fs::read_to_string(&self.path).unwrap();
        text.lines().filter(|line| line.contains("call ") && line.contains("@__kmpc_alloc_shared(")).count()
    }

    /// Commands that run the program with its threads in forward and in reverse order.
    pub fn runs(&self) -> [Command; 2] {
        let (retargeted, library) = (self.path.with_extension("cpu.ll"), self.path.with_extension("so"));
        fs::write(&retargeted, retarget(&fs::read_to_string(&self.path).unwrap())).unwrap();
        let mut clang = tool("clang-22");
        clang
            .args(["-O0", "-w", "-shared", "-fPIC", "-Wl,-Bsymbolic"])
            .arg(retargeted)
            .arg("-o")
            .arg(&library)
            .succeeds();
        [None, Some(("REVERSE_THREADS", "1"))].map(|order| {
            let mut command = Command::new(self.program.scratch.path("host"));
            command.env("DEVICE_LIBRARY", &library).env_remove("REVERSE_THREADS").envs(order);
            command
        })
    }
}

/// Drops all that ties `ir` to a GPU: the target, the kernels' convention and the address spaces.
fn retarget(ir: &str) -> String {
    let lines = ir.lines().filter(|line| !line.starts_with("target "));
    let mut text: String = lines.flat_map(|line| [line, "\n"]).collect();
    for space in 1..=5 {
        text = text.replace(&format!(", addrspace({space})"), "").replace(&format!(" addrspace({space})"), "");
    }
    let replacements = [
        ("addrspacecast", "bitcast"),
        (" amdgpu_kernel ", " "),
        (" ptx_kernel ", " "),
        ("\"target-cpu\"", "\"gpu\""),
        ("\"target-features\"", "\"gpu-features\""),
    ];
    replacements.iter().fold(text, |text, (old, new)| text.replace(old, new))
}
