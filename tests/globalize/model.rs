//! Building an OpenMP program's device code for a GPU, and running that on the CPU with `device.c`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::retarget::{retarget, shared_variable};
use crate::support::{Run, Scratch, eqopt, plugin_path, repository, tool, with_ptxas};

pub const NVPTX: &[&str] = &["--offload-arch=sm_90", "--cuda-feature=+ptx80"];
pub const AMDGPU: &[&str] = &["--offload-arch=gfx90a"];

const OFFLOAD: [&str; 3] = ["-fopenmp", "-nogpulib", "-nogpuinc"];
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
    /// Arguments with which it takes other branches and recurses deeper. Only then may a fault of LLVM's show.
    pub other_inputs: &'static [&'static [&'static str]],
    pub scratch: Scratch,
}

/// The device half of a program, as text IR.
pub struct Device<'p> {
    program: &'p Program,
    path: PathBuf,
    pub text: String,
    /// eqopt has worked on it.
    is_ours: bool,
    /// eqopt says that it spent memory to mend what LLVM gets wrong, or to keep the budget.
    pub is_repaired: bool,
    /// The bytes of shared memory that eqopt was told to keep to.
    budget: u64,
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
        Self { source, expected, other_inputs: &[], scratch }
    }

    fn compile(&self, flags: &[&str], stage: &str) -> (Command, PathBuf) {
        let mut clang = tool("clang-22");
        clang.args(OFFLOAD).args(["--offload-device-only", "-O3", "-emit-llvm"]).args(flags).arg(&self.source);
        (clang, self.scratch.path(&format!("{}.{stage}.ll", flags[0].trim_start_matches("--offload-arch="))))
    }

    /// The front end's IR, with no pass run on it.
    pub fn device(&self, flags: &[&str]) -> Device<'_> {
        let (mut clang, path) = self.compile(flags, "raw");
        Device::made_by(clang.args(["-Xclang", "-disable-llvm-passes"]), self, path, false)
    }

    /// What `clang -O3` makes with the plugin.
    pub fn device_with_plugin(&self, flags: &[&str]) -> Device<'_> {
        let (mut clang, path) = self.compile(flags, "plugin");
        Device::made_by(clang.arg(format!("-fpass-plugin={}", plugin_path().display())), self, path, true)
    }
}

impl<'p> Device<'p> {
    /// All that eqopt had a hand in must assemble, if it is for NVPTX.
    fn made_by(command: &mut Command, program: &'p Program, path: PathBuf, is_ours: bool) -> Self {
        let complaints = command.args(["-S", "-o"]).arg(&path).fails_with(0);
        assert!(!complaints.contains("eqopt left the code as it was"), "{complaints}");
        let text = fs::read_to_string(&path).unwrap();
        if is_ours && text.contains("nvptx64") {
            with_ptxas(&mut Command::new("assemble-ptx")).arg(&path).succeeds();
        }
        Self { program, text, path, is_ours, is_repaired: false, budget: 0 }
    }

    fn through(&self, suffix: &str, command: &mut Command) -> Self {
        let path = self.path.with_extension(format!("{suffix}.ll"));
        Self {
            is_repaired: self.is_repaired,
            budget: self.budget,
            ..Self::made_by(command.arg(&self.path), self.program, path, self.is_ours)
        }
    }

    pub fn optimized(&self, options: &[&str]) -> Self {
        self.with_rules("globalize", options)
    }

    pub fn with_rules(&self, rules: impl AsRef<OsStr>, options: &[&str]) -> Self {
        self.unprepared(rules, &[&["--prepare"], options].concat())
    }

    /// As eqopt meets a module in which preparing would change a mode.
    pub fn unprepared(&self, rules: impl AsRef<OsStr>, options: &[&str]) -> Self {
        let (path, report) = (self.path.with_extension("eqopt.ll"), self.path.with_extension("json"));
        let mut command = eqopt();
        command.arg(&self.path).arg("--rules").arg(rules).args(options).arg("--report").arg(&report);
        let output = Self::made_by(&mut command, self.program, path, true);
        let budget = options.iter().skip_while(|&&option| option != "--shared-budget").nth(1);
        let default = if self.text.contains("nvptx64") { 48 << 10 } else { 62 << 10 };
        Self {
            budget: budget.map_or(default, |bytes| bytes.parse().unwrap()),
            is_repaired: fs::read_to_string(report).unwrap().contains("more memory than under LLVM alone"),
            ..output
        }
    }

    pub fn after_llvm(&self) -> Self {
        self.through("llvm", tool("opt-22").arg("-O3"))
    }

    /// Whether eqopt refuses this module as one that LLVM breaks, and `opt -O3` alone indeed fails on it.
    pub fn is_rightly_refused(&self) -> bool {
        let fails =
            |command: &mut Command| Some(command.arg(&self.path).output().unwrap()).filter(|it| !it.status.success());
        fails(tool("opt-22").args(["-O3", "-disable-output"])).is_some()
            && fails(eqopt().args(["--prepare", "-S"])).is_some_and(|output| {
                String::from_utf8_lossy(&output.stderr).contains("LLVM's own passes make invalid IR")
            })
    }

    /// After LLVM's passes at the link, with as much of the runtime as they need to make a kernel SPMD. For AMDGPU.
    pub fn linked(&self) -> Self {
        let runtime = repository("tests/files/globalize/Inputs/runtime.ll");
        let path = self.path.with_extension("linked.ll");
        let linked = Self::made_by(tool("llvm-link-22").arg(&self.path).arg(runtime), self.program, path, self.is_ours);
        linked.through("lto", tool("opt-22").arg("-passes=lto<O3>"))
    }

    pub fn after_llvm_without_spmd(&self) -> Self {
        self.through("generic", tool("opt-22").args(["-O3", "-openmp-opt-disable-spmdization"]))
    }

    /// The same program with its allocations moved, right or wrong, to one shared buffer. `place` gives
    /// the offset for a size, or nothing to leave the allocation alone.
    pub fn in_one_buffer(&self, mut place: impl FnMut(u64) -> Option<u64>) -> Self {
        let buffer = "@buffer = internal addrspace(3) global [65536 x i8] poison, align 16\n";
        let moved = self.rehoused(|bytes| Some(format!("getelementptr i8, ptr @buffer, i64 {}", place(bytes)?)));
        Self { text: format!("{buffer}{}", moved.text), ..moved }
    }

    /// The same program with all its allocations on the stack, right or wrong.
    pub fn on_the_stack(&self) -> Self {
        self.rehoused(|bytes| Some(format!("alloca [{bytes} x i8], align 16")))
    }

    /// `home` gives the instruction that takes the place of an allocation of some size, if any does.
    fn rehoused(&self, mut home: impl FnMut(u64) -> Option<String>) -> Self {
        let mut text = String::new();
        let mut moved = Vec::new();
        for line in self.text.lines() {
            let allocation = line.split_once(" = call align 16 ptr @__kmpc_alloc_shared(i64 ");
            let placed = allocation.and_then(|(name, rest)| Some((name, home(rest.split(')').next()?.parse().ok()?)?)));
            if let Some((name, instruction)) = placed {
                moved.push(format!("@__kmpc_free_shared(ptr {},", name.trim()));
                text += &format!("{name} = {instruction}\n");
            } else if !moved.iter().any(|free| line.contains(free)) {
                text.extend([line, "\n"]);
            }
            if line == "}" {
                moved.clear();
            }
        }
        Self { path: self.path.with_extension("rehoused.ll"), text, ..*self }
    }

    pub fn compiles_for_amdgpu(&self) {
        tool("llc-22").args(["-O0", "-o", "-"]).arg(&self.path).succeeds();
    }

    /// Compares with what LLVM alone makes. Shared memory may grow only as allocations go, or for a repair
    /// of a program that LLVM alone is seen to get wrong or to leave over budget.
    #[track_caller]
    pub fn is_no_worse_than(&self, llvms: &Self) {
        let name = self.program.source.display();
        assert_eq!(self.spmd_kernels(), llvms.spmd_kernels(), "{name}: the modes of the kernels");
        let [ours, theirs] = [self, llvms].map(|device| (device.sites(), device.shared_bytes()));
        let needs_repair = || {
            let padded = llvms.text.lines().filter_map(shared_variable).map(|it| it.bytes().next_multiple_of(16));
            let is_wrong = |arguments| llvms.mistakes_within("2", arguments).next().is_some();
            padded.sum::<u64>() > self.budget
                || is_wrong(&[])
                || self.program.other_inputs.iter().copied().any(is_wrong)
        };
        assert!(
            ours <= theirs || self.is_repaired && needs_repair(),
            "{name}: sites and bytes are {ours:?}, and LLVM has {theirs:?}"
        );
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
        self.mistakes_within("60", &[]).collect()
    }

    /// Whether some other interleaving of the threads gives this very mistake. The usual two can miss a race.
    pub fn can_make(&self, mistake: &str) -> bool {
        let turns = ["1", "3", "4", "5", "6", "7", "8"].map(|stores| Some(("FIRST_TURN", stores)));
        self.mistakes_under("60", &[], turns.to_vec()).any(|own| own == mistake)
    }

    /// A wrong program may never end.
    fn mistakes_within(&self, seconds: &'static str, arguments: &'static [&str]) -> impl Iterator<Item = String> {
        self.mistakes_under(seconds, arguments, vec![None, Some(("REVERSE_THREADS", "1"))])
    }

    /// Runs once for each of `orders`, which may set a variable of the model.
    fn mistakes_under(
        &self,
        seconds: &'static str,
        arguments: &'static [&str],
        orders: Vec<Option<(&'static str, &'static str)>>,
    ) -> impl Iterator<Item = String> {
        let (retargeted, library) = (self.path.with_extension("cpu.ll"), self.path.with_extension("so"));
        fs::write(&retargeted, retarget(&self.text)).unwrap();
        let flags = ["-O0", "-w", "-shared", "-nostdlib", "-fPIC", "-fuse-ld=lld", "-Wl,-Bsymbolic"];
        tool("clang-22").args(flags).arg(retargeted).arg("-o").arg(&library).succeeds();
        let expected = match arguments {
            [] => self.program.expected.clone(),
            _ => Command::new(self.program.scratch.path("reference")).args(arguments).succeeds(),
        };
        let run = move |order| {
            let mut command = Command::new("timeout");
            command.arg(seconds).arg(self.program.scratch.path("host")).args(arguments);
            let output = command.env_clear().env("DEVICE_LIBRARY", &library).envs(order).output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            match output.status.success() {
                true => (printed != expected).then(|| format!("wrong output {printed:?}, not {expected:?}")),
                false => Some(format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr))),
            }
        };
        orders.into_iter().filter_map(run)
    }

    #[track_caller]
    pub fn runs_right(&self) {
        let (mistakes, stage) = (self.mistakes(), self.path.file_name().unwrap());
        assert!(mistakes.is_empty(), "{} as {}: {mistakes:?}", self.program.source.display(), stage.display());
    }
}
