//! The three ways to install, each outside the checkout and without optimization.

use std::path::Path;
use std::process::Command;

use crate::support::{Run, Scratch, eqopt_path, repository, tool};

const INPUT: &str = "define i32 @f(i32 %a, i32 %b) {\n%c = xor i32 %a, %b\n%d = xor i32 %c, %b\nret i32 %d\n}";

/// A command whose cargo reuses the dependencies built for these tests, but puts its results in `target`,
/// so that the binary under test stays as it is.
fn building(program: &str, target: &Path) -> Command {
    let mut command = tool(program);
    command.current_dir(repository("")).env("CARGO_TARGET_DIR", target);
    command.env("CARGO_BUILD_BUILD_DIR", eqopt_path().ancestors().nth(2).unwrap());
    command
}

fn does_the_main_job(prefix: &Path) {
    let elsewhere = Scratch::new();
    elsewhere.write("f.ll", INPUT);
    let output = Command::new(prefix.join("bin/eqopt")).args(["f.ll", "-S"]).current_dir(elsewhere.folder()).succeeds();
    assert!(output.contains("ret i32 %a"), "{output}");
}

/// Installs from `source`, and removes the folder `sources` before the first run.
fn install(scratch: &Scratch, source: &[&str]) {
    let mut cargo = building("cargo", &scratch.path("target"));
    cargo.args(["install", "--debug", "--locked", "eqopt"]).args(source).env("CARGO_INCREMENTAL", "0");
    cargo.arg("--root").arg(scratch.path("prefix")).succeeds();
    std::fs::remove_dir_all(scratch.path("sources")).unwrap();
    does_the_main_job(&scratch.path("prefix"));
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn make_installs_the_command_and_the_plugin() {
    let scratch = Scratch::new();
    let (mut make, prefix) = (building("make", &scratch.path("target")), scratch.path("prefix"));
    make.args(["install", "PROFILE=dev"]).arg(format!("PREFIX={}", prefix.display())).succeeds();
    does_the_main_job(&prefix);
    let mut opt = tool("opt-22");
    opt.arg("-load-pass-plugin").arg(prefix.join("lib/libeqopt_plugin.so")).args(["-passes=eqopt", "-S"]);
    let output = opt.arg(scratch.write("f.ll", INPUT)).succeeds();
    assert!(output.contains("ret i32 %a"), "{output}");
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn cargo_installs_the_packaged_crate() {
    let scratch = Scratch::new();
    let (target, sources) = (scratch.path("target"), scratch.path("sources"));
    let mut cargo = building("cargo", &target);
    cargo
        .args(["package", "--locked", "--no-verify", "--allow-dirty", "-p", "eqopt-extract", "-p", "eqopt"])
        .succeeds();
    for name in ["eqopt", "eqopt-extract"] {
        let (package, folder) = (format!("package/{name}-{}.crate", env!("CARGO_PKG_VERSION")), sources.join(name));
        std::fs::create_dir_all(&folder).unwrap();
        tool("tar").arg("-xf").arg(target.join(package)).arg("--strip-components=1").current_dir(folder).succeeds();
    }
    // The registry does not have this version of the extractors yet.
    let patch = format!("--config=patch.crates-io.eqopt-extract.path={:?}", sources.join("eqopt-extract"));
    install(&scratch, &["--path", sources.join("eqopt").to_str().unwrap(), &patch]);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn cargo_installs_from_git() {
    let scratch = Scratch::new();
    let sources = scratch.path("sources");
    tool("git").args(["init", "--quiet"]).arg(&sources).succeeds();
    // The checkout may have changes, or no history.
    for step in [&["add", "--all"][..], &["commit", "--no-verify", "--no-gpg-sign", "--message=Test"]] {
        let mut git = tool("git");
        git.current_dir(repository("")).env("GIT_DIR", sources.join(".git")).env("GIT_WORK_TREE", repository(""));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(step).succeeds();
    }
    install(&scratch, &["--git", &format!("file://{}", sources.display())]);
}
