//! The bytes of each function's machine code, as `llc` makes it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use inkwell::module::Module;

use crate::llvm::{self, Format};

/// By symbol, or else why there are none, as for a target without object files.
pub fn code_sizes(module: &Module<'_>) -> Result<BTreeMap<String, u64>, String> {
    let object = run("llc", &["-O2", "-filetype=obj", "-relocation-model=pic"], &llvm::write(module, Format::Bitcode))?;
    let symbols = run("llvm-nm", &["--defined-only", "--format=posix", "--radix=d", "-"], &object)?;
    let sized = |line: &str| match Vec::from_iter(line.rsplitn(4, ' '))[..] {
        [size, _, _, name] => Some((name.to_owned(), size.parse().ok().filter(|&size| size > 0)?)),
        _ => None,
    };
    Ok(String::from_utf8_lossy(&symbols).lines().filter_map(sized).collect())
}

/// Runs a program of the LLVM that eqopt was built against. Both read all their input before they write.
fn run(name: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let program = match option_env!("LLVM_SYS_221_PREFIX") {
        Some(prefix) => Path::new(prefix).join("bin").join(name),
        None => PathBuf::from(format!("{name}-22")),
    };
    let mut command = Command::new(&program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let cannot_run = |error| format!("cannot run {}, of the package llvm-22: {error}", program.display());
    let mut child = command.spawn().map_err(cannot_run)?;
    // If it ends early, its own message says why.
    _ = child.stdin.take().map(|mut stdin| stdin.write_all(input));
    let output = child.wait_with_output().map_err(cannot_run)?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(String::from_utf8_lossy(&output.stderr).lines().next().unwrap_or("it crashed").to_owned()),
    }
}
