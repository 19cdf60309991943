//! Random loop nests, run before and after the loop rules.
//!
//! `EQOPT_LOOP_PROGRAMS` sets the number of programs, and `EQOPT_SEED` chooses them. `EQOPT_IDIOMS=rows,borders` gives
//! every nest some of these [idioms](Idiom) and no others. Each program has its own costs, user rules and compiler
//! flags. If one fails, the nest at fault is kept under `target/tmp`, with a script that repeats it.

use std::env;
use std::fs;
use std::path::Path;

use eqopt::Report;
use fastrand::Rng;
use rayon::prelude::*;

use super::driver;
use super::generator::{self, Idiom, Nest, Platform};
use super::tally::{Fate, Tally};
use crate::support::{Scratch, eqopt_path, setting, tool};

const NESTS_PER_PROGRAM: usize = 25;
const DEFAULT_PROGRAMS: u64 = 4;
/// In a run of this many nests, chance is no excuse for an idiom that never ran new code.
const NESTS_FOR_EACH_IDIOM: usize = 500;
/// The same for the forms of schedule.
const NESTS_FOR_EACH_FORM: usize = 2000;

/// The cost file. A program takes one of each key's values, so that different schedules win.
/// Mostly any saving is worth having, so that many nests change. Most searches are short, or a few would take
/// most of the time.
const COSTS: &str = "[loops]
least-gain = 0
least-instances = 0 | 0 | 0 | 20
least-inner-trips = 0
break-even-trips = 0 | 0 | 0 | 0 | 4
module-steps = 10000000
function-steps = 15000 | 15000 | 15000 | 15000 | 15000 | 15000 | 60000 | 150000
stack-bytes = 0 | 65536
instruction-share = 0 | 0 | 0.0001
buffer-bytes = 2048 | 65536 | 4194304 | 4194304
registers = 8 | 32
instruction = 0 | 0 | 0 | 1
run-time-test = 0 | 0 | 30
assumed-extent = 40 | 300 | 1000 | 5000
loop-entry = 0 | 2 | 15 | 60
loads-per-cycle = 1 | 2 | 3
stores-per-cycle = 1 | 2
arithmetic-per-cycle = 1 | 2 | 4
float-latency = 1 | 4 | 20
vector-bytes = 0 | 4 | 8 | 8 | 16 | 16 | 16 | 32 | 64
line-bytes = 16 | 64 | 128
l1-bytes = 256 | 1024 | 4096 | 24576
l2-bytes = 4096 | 4096 | 32768 | 655360
l3-bytes = 1048576 | 8388608
l1-miss = 2 | 10 | 50
l2-miss = 0 | 6 | 50
l3-miss = 0 | 12 | 100
threads = 2 | 4 | 16
thread-grain = 300 | 3000 | 20000 | 100000
";

/// A program adds one of these to the shipped rules. The strips are short, so that small sizes span several.
const USER_RULES: [&str; 4] = [
    "(equal user-strip-3 (for ?i 0 1 ?body) (for ?i 0 3 (for ?i 3 1 ?body)))",
    "(equal user-strip-2 (for ?i 0 1 ?body) (for ?i 0 2 (for ?i 2 1 ?body)))",
    "(equal user-strip-5 (for ?i 0 1 ?body) (for ?i 0 5 (for ?i 5 1 ?body)))",
    "(equal user-strip-4 (for ?i 0 1 ?body) (for ?i 0 4 (for ?i 4 1 ?body)))
     (equal user-fission (for ?i ?n ?step (seq ?a ?b)) (seq (for ?i ?n ?step ?a) (for ?i ?n ?step ?b)))",
];

const ROTATING: &str = "function(sroa,early-cse,simplifycfg,loop(loop-rotate),instcombine<no-verify-fixpoint>)";

fn costs(random: &mut Rng) -> String {
    let choose = |line: &str| match line.split_once(" = ") {
        Some((key, values)) => {
            format!("{key} = {}\n", random.choice(values.split(" | ").collect::<Vec<_>>()).unwrap())
        }
        None => format!("{line}\n"),
    };
    COSTS.lines().map(choose).collect()
}

/// Without SSE, the x87 would round a value only if it is spilled.
const I386: [&str; 3] = ["-m32", "-msse2", "-mfpmath=sse"];
const AARCH64: [&str; 2] = ["--target=aarch64-linux-gnu", "-fuse-ld=lld"];
const DRIVERS: [(&str, &[&str]); 3] = [("driver", &[]), ("driver32", &I386), ("driver-aarch64", &AARCH64)];

/// The driver hears only of plain loads and stores, of up to 16 bytes.
const TRACE: &str = "'function(scalarize-masked-mem-intrin,scalarizer<load-store>),sancov-module'";
/// Without its features, a processor has no masks to keep.
const PLAIN_PROCESSOR: &str = r#"-e 's/"target-\(cpu\|features\)"="[^"]*"/"plain"/g'"#;

/// Makes the new loops of a kernel tell the driver that they ran. It acts on eqopt's output, so it sways no choice.
const MARKING: &str = r"/^define.*nest[0-9][0-9]/,/^}/ {
  /^nest\.fast[^:]*:/ a store volatile i8 1, ptr @new_code_ran
}
$ a @new_code_ran = external global i8
";

/// Kernels, and the settings under which they are built.
struct Program {
    platform: Platform,
    nests: Vec<Nest>,
    costs: String,
    user_rules: &'static str,
    script: String,
}

/// The idioms that `EQOPT_IDIOMS` names.
fn chosen_idioms() -> Option<Vec<Idiom>> {
    let parse = |name: &str| {
        let idiom = Idiom::ALL.into_iter().find(|idiom| idiom.name() == name);
        idiom.unwrap_or_else(|| panic!("EQOPT_IDIOMS: '{name}' is none of {}", Idiom::ALL.map(Idiom::name).join(", ")))
    };
    Some(env::var("EQOPT_IDIOMS").ok()?.split(',').map(parse).collect())
}

/// The platforms, in the order in which they take turns. Fortran takes the longest to build.
fn platforms(only: Option<&[Idiom]>) -> Vec<Platform> {
    use Platform::*;
    let Some(only) = only else { return vec![C, Fortran, C, CForI386, C, CForAarch64, C, C, C, C, C] };
    let is_named = |platform: &Platform| platform.idiom().is_some_and(|idiom| only.contains(&idiom));
    let mut platforms: Vec<_> = [Fortran, CForI386, CForAarch64].into_iter().filter(is_named).collect();
    if only.iter().any(|&idiom| C.has(idiom) && !platforms.iter().any(|platform| platform.has(idiom))) {
        platforms.push(C);
    }
    platforms
}

/// Builds the kernels without and with eqopt, and compares them. The settings take turns, so that a few programs cover
/// all.
fn script(number: u64, platform: Platform, has_user_rules: bool) -> String {
    // Only an optimizing compiler acts on wrong flags and metadata. Tracing would keep it from doing so.
    let is_optimized = number % 4 == 2;
    let processor = match (platform, number % 7) {
        (Platform::CForAarch64, _) | (_, 0 | 1) => "",
        (Platform::C | Platform::CForI386, 2 | 3) => "-march=native -mno-avx512f",
        _ => "-march=native",
    };
    let (level, plain, trace) = if is_optimized { ("-O2", "", "verify") } else { ("-O0", PLAIN_PROCESSOR, TRACE) };
    let parallel = if platform == Platform::C && number % 13 < 5 { "--parallel" } else { "" };
    let (rotate, input) = match number % 3 {
        1 => (format!("opt-22 -passes='{ROTATING}' raw.bc -o rotated.bc\n"), "rotated.bc"),
        _ => (String::new(), "raw.bc --prepare"),
    };
    let shipped = if number % 5 == 3 { "loops" } else { "default" };
    let verify = if number % 10 == 8 { "--verify" } else { "" };
    let user = if has_user_rules { ",user.rules" } else { "" };
    let (target, libraries, driver) = match platform {
        Platform::C => ("-fopenmp".into(), r#"-Wl,-rpath,"$(llvm-config-22 --libdir)""#, "./driver"),
        Platform::CForI386 => (I386.join(" "), "", "./driver32"),
        Platform::CForAarch64 => (AARCH64.join(" "), "", "qemu-aarch64 -L /usr/aarch64-linux-gnu ./driver-aarch64"),
        Platform::Fortran => (String::new(), r#""$(clang-22 -print-runtime-dir)"/libflang_rt.runtime.a"#, "./driver"),
    };
    // flang has no other way to leave out LLVM's passes.
    let front_end = match platform {
        Platform::Fortran => "flang-22 -mllvm -opt-bisect-limit=0 -mllvm -opt-bisect-verbose=0 nests.f90",
        _ => "clang-22 -Xclang -disable-llvm-passes nests.c",
    };
    let tracing = driver::TRACING.join(" ");
    format!(
        r#"set -e
cd "$(dirname "$0")"
flags='-w -fPIC -ffp-contract=off {target} {processor}'
link() {{ clang-22 $flags -shared -fuse-ld=lld "$@" {libraries} -lm; }}
tracing='{tracing}'

{front_end} $flags -O2 -c -emit-llvm -o raw.bc
opt-22 -passes='function(sroa),sancov-module' $tracing raw.bc -o old.bc
link -O0 old.bc -o old.so

{rotate}"${{EQOPT:-eqopt}}" {input} --rules {shipped}{user} --cost costs.toml {parallel} {verify} -j 1 --verify-each \
  -S -o out.ll --report report.json
sed -f mark.sed {plain} out.ll | opt-22 -passes={trace} $tracing -o new.bc
link {level} new.bc -o new.so

OMP_WAIT_POLICY=passive OMP_NUM_THREADS=3 {driver} ./old.so ./new.so < kernels.txt
"#
    )
}

impl Program {
    fn new(seed: u64, index: u64, only: Option<&[Idiom]>) -> Self {
        let (mut random, platforms) = (Rng::with_seed(seed << 32 | index), platforms(only));
        let platform = platforms[(seed + index) as usize % platforms.len()];
        Self {
            platform,
            nests: (0..NESTS_PER_PROGRAM).map(|number| Nest::new(&mut random, number, platform, only)).collect(),
            costs: costs(&mut random),
            user_rules: random.choice(USER_RULES).unwrap(),
            script: script(seed + index, platform, random.u8(..4) != 0),
        }
    }

    /// Builds and runs some of its nests in a new folder.
    fn run(&self, nests: &[&Nest], drivers: &Scratch) -> Result<Vec<Fate>, Failure> {
        let scratch = Scratch::new();
        let source = if self.platform == Platform::Fortran { "nests.f90" } else { "nests.c" };
        scratch.write(source, generator::program(self.platform, nests));
        scratch.write("kernels.txt", nests.iter().map(|nest| nest.description.as_str()).collect::<String>());
        scratch.write("costs.toml", &self.costs);
        scratch.write("user.rules", self.user_rules);
        scratch.write("mark.sed", MARKING);
        scratch.write("run.sh", &self.script);
        for driver in DRIVERS.map(|(name, _)| name) {
            fs::hard_link(drivers.path(driver), scratch.path(driver)).unwrap();
        }

        let output = tool("bash").arg(scratch.path("run.sh")).env_remove("EQOPT").output().unwrap();
        if !output.status.success() {
            let message = format!("{}run.sh ended with {}", String::from_utf8_lossy(&output.stderr), output.status);
            return Err(Failure { scratch, message });
        }
        let ran = String::from_utf8_lossy(&output.stdout);
        let report: Report = serde_json::from_str(&scratch.read("report.json")).unwrap();
        if report.rounds.iter().filter_map(|round| round.verification).any(|counts| counts.refuted > 0) {
            return Err(Failure { scratch, message: report.hints.join("\n") });
        }
        let fate = |nest: &&Nest| {
            let notes = report.rounds.iter().flat_map(|round| &round.notes);
            let own = notes.filter(|note| note.function.as_ref().is_some_and(|function| function.contains(&nest.name)));
            Fate::new(ran.lines().any(|name| name == nest.name), &Vec::from_iter(own))
        };
        Ok(nests.iter().map(fate).collect())
    }

    /// If it fails, this is the failure of one nest alone, unless none does so.
    fn judge(&self, drivers: &Scratch) -> Result<Vec<Fate>, Failure> {
        let mut nests: Vec<_> = self.nests.iter().collect();
        self.run(&nests, drivers).map_err(|failure| {
            nests.sort_by_key(|nest| !failure.message.contains(&nest.name));
            nests.iter().find_map(|nest| self.run(&[nest], drivers).err()).unwrap_or(failure)
        })
    }
}

struct Failure {
    scratch: Scratch,
    message: String,
}

impl Failure {
    /// Keeps the files, and says how to use them.
    fn keep(&self, name: &str) -> String {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        if kept.exists() {
            fs::remove_dir_all(&kept).unwrap();
        }
        fs::create_dir_all(&kept).unwrap();
        for file in fs::read_dir(self.scratch.folder()).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), kept.join(file.file_name())).unwrap();
        }
        let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap().into_owned();
        let replay = format!("EQOPT={} bash {}", quote(&eqopt_path()), quote(&kept.join("run.sh")));
        format!("{}\nThe source is in {}. To repeat it:\n  {replay}", self.message, kept.display())
    }
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn random_nests_keep_their_results() {
    let (seed, count) = (setting("EQOPT_SEED", 0), setting("EQOPT_LOOP_PROGRAMS", DEFAULT_PROGRAMS));
    let only = chosen_idioms();
    tool("flang-22");
    tool("qemu-aarch64");
    let drivers = Scratch::new();
    for (name, flags) in DRIVERS {
        driver::build(&drivers.path(name), flags);
    }
    let try_program = |index| {
        let program = Program::new(seed, index, only.as_deref());
        let fates = program.judge(&drivers).map_err(|failure| failure.keep(&format!("nests-{seed}-{index}")))?;
        Ok(program.nests.into_iter().zip(fates))
    };
    let outcomes: Vec<Result<_, String>> = (0..count).into_par_iter().map(try_program).collect();

    let (mut tally, mut failures) = (Tally::default(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(fates) => fates.for_each(|(nest, fate)| tally.add(&nest, &fate)),
            Err(failure) => failures.push(failure),
        }
    }
    println!("seed {seed}\n{tally}");
    assert!(failures.is_empty(), "{} of {count} programs failed\n\n{}", failures.len(), failures.join("\n\n"));

    // A few nests say little, and some idioms are harder than the mix.
    if only.is_none() && count >= DEFAULT_PROGRAMS {
        assert!(tally.all.ran * 2 > tally.all.nests, "most nests ran no new code");
    }
    if tally.all.nests >= NESTS_FOR_EACH_IDIOM {
        let idle = only.as_deref().unwrap_or(&Idiom::ALL).iter().filter(|&&idiom| tally.of(idiom).ran_whole == 0);
        let idle: Vec<_> = idle.map(|idiom| idiom.name()).collect();
        assert!(idle.is_empty(), "no nest ran wholly new code with: {}", idle.join(", "));
    }
    if only.is_none() && tally.all.nests >= NESTS_FOR_EACH_FORM {
        assert!(tally.idle_forms().is_empty(), "no new code ran with: {}", tally.idle_forms().join(", "));
    }
}
