//! The program that runs generated kernels before and after eqopt, and compares what they do.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use crate::support::{Run, Scratch, repository, tool};

/// With these, `opt -passes=sancov-module` makes a module tell the driver of each load and store.
pub const TRACING: [&str; 3] =
    ["-sanitizer-coverage-level=1", "-sanitizer-coverage-trace-loads", "-sanitizer-coverage-trace-stores"];

pub fn build(output: &Path, flags: &[&str]) {
    let sources = ["main.c", "arena.c", "layout.c"].map(|file| repository("tests/loops/driver").join(file));
    tool("clang-22").args(["-O2", "-rdynamic"]).args(flags).args(sources).arg("-o").arg(output).succeeds();
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn the_driver_sees_each_planted_fault() {
    let scratch = Scratch::new();
    let [driver, module, old, new] = ["driver", "faults.bc", "old.so", "new.so"].map(|name| scratch.path(name));
    build(&driver, &[]);
    for (library, define) in [(&old, "-DIS_NEW=0"), (&new, "-DIS_NEW=1")] {
        let source = repository("tests/loops/driver/faults.c");
        tool("clang-22").args([define, "-fPIC", "-c", "-emit-llvm"]).arg(source).arg("-o").arg(&module).succeeds();
        tool("opt-22").arg("-passes=sancov-module").args(TRACING).arg(&module).arg("-o").arg(&module).succeeds();
        tool("clang-22").arg("-shared").arg(&module).arg("-o").arg(library).succeeds();
    }

    let cases = [
        ("reads_between_cells", "flat", None),
        ("writes_another_value", "flat", Some("the results differ")),
        ("keeps_another_scalar", "flat", Some("the scalars differ")),
        ("reads_past_the_end", "flat", Some("the new code reads outside an array")),
        ("stores_the_same_value", "flat", Some("only the new code stores")),
        ("stores_unseen", "flat", Some("only the new code stores")),
        ("ignores_overlap", "flat", Some("the results differ")),
        ("reads_between_rows", "table", Some("the new code reads outside an array")),
        ("ignores_repeated_rows", "table", Some("the results differ")),
        ("trusts_unused_rows", "table", Some("the new code crashed")),
    ];
    for (name, storage, expected) in cases {
        let arrays = format!(" ({storage} bytes=4 overlaps=1)").repeat(4);
        let kernels =
            scratch.write("kernels.txt", format!("{name} real=0 ties=0 largest=9 negatives=0 null=1 empty=1{arrays}"));
        let output = Command::new(&driver).args([&old, &new]).stdin(File::open(kernels).unwrap()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.success(), expected.is_none(), "{name}: {message}");
        assert!(message.contains(expected.unwrap_or_default()), "{name}: {message}");
    }
}
