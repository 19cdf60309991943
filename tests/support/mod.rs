//! Helpers for running eqopt, LLVM's tools and compiled programs. They panic on failure.

#![allow(dead_code, reason = "the tests and the benchmarks each use a part")]

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

const PACKAGES: &str = include_str!("../../scripts/packages.txt");

/// The folders searched for programs: eqopt's, then LLVM 22's and that of `ptxas`, then the user's PATH.
static SEARCH_PATH: LazyLock<OsString> = LazyLock::new(|| {
    let llvm = match env::var_os("LLVM_SYS_221_PREFIX") {
        Some(prefix) => Path::new(&prefix).join("bin"),
        None => {
            let output = Command::new("llvm-config-22").arg("--bindir").output();
            let output = output.expect("llvm-config-22 is missing: install the package llvm-22");
            String::from_utf8_lossy(&output.stdout).trim().into()
        }
    };
    let ours = eqopt_path().parent().unwrap().to_owned();
    let inherited = env::var_os("PATH").unwrap_or_default();
    let ptxas = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("ptxas/bin");
    env::join_paths([ours, llvm, ptxas].into_iter().chain(env::split_paths(&inherited))).unwrap()
});

/// A path given from the root of the repository.
pub fn repository(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A number from the environment.
pub fn setting(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{variable} must be a number")))
}

/// The eqopt binary under test.
pub fn eqopt_path() -> PathBuf {
    env!("CARGO_BIN_EXE_eqopt").into()
}

/// The pass plugin under test. Cargo builds it as a dependency of the tests.
pub fn plugin_path() -> PathBuf {
    eqopt_path().with_file_name("deps/libeqopt_plugin.so")
}

/// A command that runs the eqopt binary under test.
pub fn eqopt() -> Command {
    Command::new(eqopt_path())
}

/// A command that runs `program`, such as `opt-22`, with eqopt and LLVM 22 first on its PATH.
/// Names the package to install if there is no such program.
#[track_caller]
pub fn tool(program: &str) -> Command {
    let installed = env::split_paths(&*SEARCH_PATH).any(|folder| folder.join(program).is_file());
    if !installed {
        match packages().find(|package| package.programs.contains(&program)) {
            Some(package) => panic!("{program} is missing: install the package {}", package.name),
            None if program == "ptxas" => {
                panic!("ptxas is missing: run scripts/install-ptxas, for the PyPI package nvidia-cuda-nvcc-cu12")
            }
            None => panic!("{program} is missing, and scripts/packages.txt does not list it"),
        }
    }
    let mut command = Command::new(program);
    command.env("PATH", &*SEARCH_PATH);
    command
}

/// Makes `command` find `assemble-ptx`, and an `eqopt` that puts each NVPTX module that it writes through that.
#[track_caller]
pub fn with_ptxas(command: &mut Command) -> &mut Command {
    tool("ptxas");
    let folders = [repository("tests/support/nvptx")].into_iter().chain(env::split_paths(&*SEARCH_PATH));
    command.env("PATH", env::join_paths(folders).unwrap()).env("EQOPT_UNDER_TEST", eqopt_path())
}

/// Fails, naming the package, unless every program that the tests may use is installed.
pub fn require_test_tools() {
    for package in packages().filter(|package| package.jobs.contains(&"test")) {
        for program in package.programs {
            tool(program);
        }
    }
}

struct Package {
    name: &'static str,
    jobs: Vec<&'static str>,
    programs: Vec<&'static str>,
}

fn packages() -> impl Iterator<Item = Package> {
    PACKAGES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut columns = line.split_whitespace();
        Some(Package { name: columns.next()?, jobs: columns.next()?.split(',').collect(), programs: columns.collect() })
    })
}

/// Runs a [`Command`] to its end and checks how it ended.
pub trait Run {
    /// Expects success, and returns the standard output.
    fn succeeds(&mut self) -> String;

    /// Expects the exit status `status`, and returns the standard error.
    fn fails_with(&mut self, status: i32) -> String;
}

impl Run for Command {
    #[track_caller]
    fn succeeds(&mut self) -> String {
        String::from_utf8_lossy(&finish(self, 0).stdout).into_owned()
    }

    #[track_caller]
    fn fails_with(&mut self, status: i32) -> String {
        String::from_utf8_lossy(&finish(self, status).stderr).into_owned()
    }
}

#[track_caller]
fn finish(command: &mut Command, status: i32) -> Output {
    let output = match command.output() {
        Ok(output) => output,
        Err(error) => panic!("cannot start {command:?}: {error}"),
    };
    assert!(
        output.status.code() == Some(status),
        "{command:?}\nended with {}, not {status}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

/// A folder that is deleted when dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// The path of `name` in this folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    /// Writes the file `name` and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

/// Builds a program from C files, IR files and flags, runs it, and returns its standard output.
///
/// Unless `arguments` say otherwise clang does not optimize, so IR runs as it was written.
#[track_caller]
pub fn compile_and_run(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let scratch = Scratch::new();
    let program = scratch.path("program");
    tool("clang-22").args(["-O0", "-Wno-override-module"]).args(arguments).args(["-lm", "-o"]).arg(&program).succeeds();
    Command::new(program).succeeds()
}
