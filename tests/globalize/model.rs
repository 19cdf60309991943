//! Building an OpenMP program's device code for a GPU, and running that on the CPU with `device.c`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::retarget::{retarget, shared_variable};
use crate::support::{Run, Scratch, eqopt, repository, tool};

pub const NVPTX: &[&str] = &["--offload-arch=sm_90", "--cuda-feature=+ptx80"];
pub const AMDGPU: &[&str] = &["--offload-arch=gfx90a"];

const OFFLOAD: [&str; 3] = ["-fopenmp", "-nogpulib", "-nogpuinc"];
const FRONT_END_ONLY: [&str; 5] = ["-O3", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"];
/// Stands in for `omp.h`, whose guard it defines.
const ONE_THREAD: [&str; 3] = ["-D__OMP_H", "-Domp_get_thread_num()=0", "-Domp_get_num_threads()=1"];

static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let object = Path::new(env!("CARGO_TARGET_TMPDIR")).join("openmp-device.o");
    tool("clang-22").arg("-c").arg(repository("tests/globalize/device.c")).arg("-o").arg(&object).succeeds();
    object
});

/// A program whose host half is linked with the model.
pub struct Program {
    source: PathBuf,
    /// What the program prints when it is built for the host, with its pragmas ignored.
    expected: String,
    pub scratch: Scratch,
}

/// The device half of a program, as text IR.
pub struct Device<'p> {
    program: &'p Program,
    path: PathBuf,
    pub text: String,
}

impl Program {
    /// One of the file tests' inputs.
    pub fn named(name: &str) -> Self {
        Self::new(repository("tests/files/globalize/Inputs").join(name))
    }

    pub fn new(source: PathBuf) -> Self {
        let scratch = Scratch::new();
        let [object, host, reference] = ["host.o", "host", "reference"].map(|name| scratch.path(name));
        let clang = |output: &Path| {
            let mut clang = tool("clang-22");
            clang.args(["-fno-exceptions", "-o"]).arg(output);
            clang
        };
        clang(&object).args(OFFLOAD).args([NVPTX[0], "--offload-host-only", "-c"]).arg(&source).succeeds();
        clang(&host).arg(object).arg(&*RUNTIME).args(["-fuse-ld=lld", "-rdynamic", "-ldl"]).succeeds();
        clang(&reference).arg(&source).arg("-fuse-ld=lld").args(ONE_THREAD).succeeds();
        let expected = Command::new(reference).succeeds();
        assert!(!expected.is_empty(), "{} prints nothing", source.display());
        Self { source, expected, scratch }
    }

    /// The front end's IR, with no pass run on it.
    pub fn device(&self, flags: &[&str]) -> Device<'_> {
        let path = self.scratch.path(&format!("{}.ll", flags[0].trim_start_matches("--offload-arch=")));
        let mut clang = tool("clang-22");
        clang.args(OFFLOAD).arg("--offload-device-only").args(FRONT_END_ONLY).args(flags);
        Device::made_by(clang.arg(&self.source), self, path)
    }
}

impl<'p> Device<'p> {
    fn made_by(command: &mut Command, program: &'p Program, path: PathBuf) -> Self {
        command.args(["-S", "-o"]).arg(&path).succeeds();
        Self { program, text: fs::read_to_string(&path).unwrap(), path }
    }

    fn through(&self, suffix: &str, command: &mut Command) -> Self {
        Self::made_by(command.arg(&self.path), self.program, self.path.with_extension(format!("{suffix}.ll")))
    }

    pub fn optimized(&self, options: &[&str]) -> Self {
        self.with_rules("globalize", options)
    }

    pub fn with_rules(&self, rules: impl AsRef<OsStr>, options: &[&str]) -> Self {
        self.through("eqopt", eqopt().args(["--prepare", "--rules"]).arg(rules).args(options))
    }

    pub fn after_llvm(&self) -> Self {
        self.through("llvm", tool("opt-22").arg("-O3"))
    }

    pub fn after_llvm_without_spmd(&self) -> Self {
        self.through("generic", tool("opt-22").args(["-O3", "-openmp-opt-disable-spmdization"]))
    }

    /// The same program with its allocations moved, right or wrong, to one shared buffer. `place` gives
    /// the offset for a size, or nothing to leave the allocation alone.
    pub fn in_one_buffer(&self, mut place: impl FnMut(u64) -> Option<u64>) -> Self {
        let mut text = String::from("@buffer = internal addrspace(3) global [65536 x i8] poison, align 16\n");
        let mut moved = Vec::new();
        for line in self.text.lines() {
            let allocation = line.split_once(" = call align 16 ptr @__kmpc_alloc_shared(i64 ");
            let placed =
                allocation.and_then(|(name, rest)| Some((name, place(rest.split(')').next()?.parse().ok()?)?)));
            if let Some((name, offset)) = placed {
                moved.push(format!("@__kmpc_free_shared(ptr {},", name.trim()));
                text += &format!("{name} = getelementptr i8, ptr @buffer, i64 {offset}\n");
            } else if !moved.iter().any(|free| line.contains(free)) {
                text.extend([line, "\n"]);
            }
            if line == "}" {
                moved.clear();
            }
        }
        Self { program: self.program, path: self.path.with_extension("buffer.ll"), text }
    }

    pub fn compiles_for_its_gpu(&self) {
        let version: &[&str] = if self.text.contains("nvptx64") { &["-mcpu=sm_90", "-mattr=+ptx80"] } else { &[] };
        tool("llc-22").args(version).args(["-O0", "-o", "-"]).arg(&self.path).succeeds();
    }

    /// The number of runtime allocations.
    pub fn sites(&self) -> usize {
        self.text.lines().filter(|line| line.contains("call ") && line.contains("@__kmpc_alloc_shared(")).count()
    }

    /// The size of all static shared variables but the buffer that clang adds for reductions.
    pub fn shared_bytes(&self) -> u64 {
        let variables = self.text.lines().filter_map(shared_variable);
        variables.filter(|variable| !variable.name.contains("data_transfer")).map(|variable| variable.bytes()).sum()
    }

    /// For each kernel, whether all its threads run its body.
    pub fn spmd_kernels(&self) -> Vec<bool> {
        let environments =
            self.text.lines().filter(|line| line.starts_with('@') && line.contains("_kernel_environment = "));
        let mode = |line: &str| {
            line.split_once("%struct.ConfigurationEnvironmentTy {")?.1.split(", ").nth(2).map(|mode| mode != "i8 1")
        };
        environments.map(|line| mode(line).unwrap()).collect()
    }

    /// Runs the program with its threads in forward and in reverse order, and says what went wrong in each run.
    pub fn mistakes(&self) -> Vec<String> {
        let (retargeted, library) = (self.path.with_extension("cpu.ll"), self.path.with_extension("so"));
        fs::write(&retargeted, retarget(&self.text)).unwrap();
        let flags = ["-O0", "-w", "-shared", "-nostdlib", "-fPIC", "-fuse-ld=lld", "-Wl,-Bsymbolic"];
        tool("clang-22").args(flags).arg(retargeted).arg("-o").arg(&library).succeeds();
        let run = |order| {
            let mut command = Command::new(self.program.scratch.path("host"));
            let output = command.env_clear().env("DEVICE_LIBRARY", &library).envs(order).output().unwrap();
            let (printed, expected) = (String::from_utf8_lossy(&output.stdout), &self.program.expected);
            match output.status.success() {
                true => (printed != *expected).then(|| format!("wrong output {printed:?}, not {expected:?}")),
                false => Some(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr))),
            }
        };
        [None, Some(("REVERSE_THREADS", "1"))].into_iter().filter_map(run).collect()
    }

    #[track_caller]
    pub fn runs_right(&self) {
        let (mistakes, stage) = (self.mistakes(), self.path.file_name().unwrap());
        assert!(mistakes.is_empty(), "{} as {}: {mistakes:?}", self.program.source.display(), stage.display());
    }
}
