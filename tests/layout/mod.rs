//! Layouts of shared memory: each output is assembled for its GPU, and run in the CPU model beside its input.

mod accesses;
mod arrays;
mod cases;
mod command;
mod controls;
mod generator;
mod guards;
mod indices;
mod random;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::gpu_model::number_after;
use crate::support::{Run, Scratch, plugin_path, repository, tool};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gpu {
    Amd,
    Nvidia,
}

const GPUS: [Gpu; 2] = [Gpu::Amd, Gpu::Nvidia];

fn input(name: &str) -> PathBuf {
    repository("tests/files/layout/Inputs").join(name)
}

impl Gpu {
    /// A command that prints the IR of `source`.
    fn clang(self, source: &Path, flags: &str) -> Command {
        let target = match self {
            Self::Amd => "-x hip --offload-arch=gfx90a",
            Self::Nvidia => "-x cuda --offload-arch=sm_90 --cuda-feature=+ptx80",
        };
        let flags = format!("{target} --cuda-device-only -nogpulib -nogpuinc -fuse-cuid=none -S -emit-llvm {flags}");
        let mut clang = tool("clang-22");
        clang.args(flags.split_whitespace()).arg("-I").arg(input("")).arg(source).arg("-o-");
        clang
    }

    /// The IR of `source` after the plugin, with `options` such as `rules=layout`.
    fn through_plugin(self, source: &Path, flags: &str, options: &[String]) -> String {
        let mut clang = self.clang(source, flags);
        clang.arg(format!("-fpass-plugin={}", plugin_path().display())).env_remove("EQOPT_FLAGS");
        clang.args(options.iter().map(|option| format!("-mllvm=-eqopt-{option}")));
        // The plugin only warns when it fails.
        let output = clang.arg("-fverify-intermediate-code").output().unwrap();
        let complaints = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !complaints.contains("warning: eqopt"), "{clang:?}\n{complaints}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes machine code of `module` at a `level` such as `-O0`. Returns the first kernel's static shared bytes.
    fn assemble(self, module: &str, level: &str) -> i64 {
        let (scratch, mut llc) = (Scratch::new(), tool("llc-22"));
        llc.args([level, "-o", "-"]).arg(scratch.write("in.ll", module));
        if self == Self::Amd {
            return number_after(&llc.arg("-mcpu=gfx90a").succeeds(), ".amdhsa_group_segment_fixed_size ").unwrap();
        }
        let ptx = scratch.write("in.ptx", llc.args(["-mcpu=sm_90", "-mattr=+ptx80"]).succeeds());
        let log = tool("ptxas").args([level, "-v", "-arch=sm_90", "-o", "/dev/null"]).arg(ptx).fails_with(0);
        log.split_once(" bytes smem").map_or(0, |(start, _)| start.rsplit(' ').next().unwrap().parse().unwrap())
    }
}

/// The command's spelling of `options` such as `rules=layout`.
fn as_flags(options: &[String]) -> impl Iterator<Item = String> {
    options.iter().map(|option| format!("--{option}"))
}
