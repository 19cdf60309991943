//! A CPU model of one block of an AMDGPU or NVPTX kernel. It retargets a module to the host and links the C files here.
//!
//! Pointers to shared memory stay offsets from 0, of the target's width, so tables, slots and stored pointers hold
//! what they would on a GPU. Kernels must take `(in, out, n)`.

mod places;
mod promises;
mod retarget;
mod routing;
mod text;

use std::fmt;
use std::path::PathBuf;
use std::process::Command;

use inkwell::context::Context;

use crate::support::{Run, Scratch, repository, tool};
use places::Places;
pub use text::{is_lowered, number_after};

/// Where shared memory starts among flat addresses. This agrees with `model.h`.
const APERTURE: u64 = 1 << 48;

/// The threads of a block along x, y and z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape(pub [u32; 3]);

impl Shape {
    pub fn threads(self) -> u32 {
        self.0.iter().product()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            [x, y, 1] => write!(f, "{x}x{y}"),
            [x, y, z] => write!(f, "{x}x{y}x{z}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    pub shape: Shape,
    pub n: u32,
    pub dynamic_bytes: u32,
    /// Whether `in` and `out` are one buffer.
    pub in_place: bool,
}

/// What a launch did.
#[derive(Debug)]
pub struct Outcome {
    /// A hash of the output.
    pub result: u64,
    pub barriers: u64,
    /// The first race, or access that is out of bounds or misaligned.
    pub fault: Option<String>,
    bank_cycles: u64,
}

pub struct Model(Scratch);

impl Model {
    pub fn new() -> Self {
        let model = Self(Scratch::new());
        let sources = ["block.c", "memory.c", "banks.c"].map(|name| repository("tests/gpu_model").join(name));
        tool("clang-22").args(["-O2", "-fPIE", "-r", "-o"]).arg(model.harness()).args(sources).succeeds();
        model
    }

    fn harness(&self) -> PathBuf {
        self.0.path("model.o")
    }

    /// Runs `module` as it is written. Successive launches run their threads in different orders.
    pub fn run(&self, module: &str, launches: &[Launch]) -> Vec<Outcome> {
        promises::check(module);
        self.execute(&with_frames(module), launches, false)
    }

    /// The bank cycles of each launch, once neighbouring accesses are merged as a back end would merge them.
    pub fn bank_cycles(&self, module: &str, launches: &[Launch]) -> Vec<u64> {
        let passes =
            "infer-address-spaces,separate-const-offset-from-gep,early-cse,infer-alignment,load-store-vectorizer";
        let merged = opt(&places::align_arrays(module), passes);
        self.execute(&with_frames(&merged), launches, true).iter().map(|outcome| outcome.bank_cycles).collect()
    }

    fn execute(&self, module: &str, launches: &[Launch], counts_banks: bool) -> Vec<Outcome> {
        let (scratch, context) = (Scratch::new(), Context::create());
        let host = retarget::retarget(module, &Places::new(module, counts_banks));
        let host = eqopt::llvm::read(&context, "host.ll", host.as_bytes()).unwrap().module;
        let sites = routing::route_accesses(&host, retarget::Target::of(module).shared_space);
        for (name, value) in [("model_sites", sites), ("model_counts_banks", counts_banks.into())] {
            let int = context.i32_type();
            host.add_global(int, None, name).set_initializer(&int.const_int(value, false));
        }
        let (code, program) = (scratch.path("host.bc"), scratch.path("program"));
        assert!(host.write_bitcode_to_path(&code));
        let flags = ["-O0", "-w", "-fuse-ld=lld", "-o"];
        tool("clang-22").args(flags).args([&program, &code, &self.harness()]).succeeds();

        let arguments =
            launches.iter().map(|Launch { kernel, shape: Shape([x, y, z]), n, dynamic_bytes, in_place }| {
                format!("{kernel} {x} {y} {z} {n} {dynamic_bytes} {}", u8::from(*in_place))
            });
        let outcome = |line: &str| {
            let (numbers, fault) = line.rsplit_once(',').unwrap();
            let numbers = Vec::from_iter(numbers.split(',').map(|number| number.parse().unwrap()));
            let fault = (!fault.is_empty()).then(|| fault.to_owned());
            Outcome { result: numbers[0], barriers: numbers[1], bank_cycles: numbers[2], fault }
        };
        let outcomes = Vec::from_iter(Command::new(program).args(arguments).succeeds().lines().map(outcome));
        assert_eq!(outcomes.len(), launches.len());
        outcomes
    }
}

/// The names of the kernels of `module`.
pub fn kernels(module: &str) -> impl Iterator<Item = &str> {
    module.lines().filter(|line| text::is_kernel(line)).map(text::symbol)
}

/// Has LLVM give eqopt's frames their addresses, if there are any.
fn with_frames(module: &str) -> String {
    if is_lowered(module) { opt(module, "amdgpu-lower-module-lds") } else { module.to_owned() }
}

fn opt(module: &str, passes: &str) -> String {
    let scratch = Scratch::new();
    tool("opt-22").args(["-S", &format!("-passes={passes}")]).arg(scratch.write("in.ll", module)).succeeds()
}
