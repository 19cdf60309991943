//! Measuring the machine code that `llc` makes.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use inkwell::module::Module;

use super::io::{Format, write};

/// By symbol, or else why there are none, as for a target without object files.
pub fn code_sizes(module: &Module<'_>) -> Result<BTreeMap<String, u64>, String> {
    let object = run("llc", &["-O2", "-filetype=obj", "-relocation-model=pic"], &write(module, Format::Bitcode))?;
    let symbols = run("llvm-nm", &["--defined-only", "--format=posix", "--radix=d", "-"], &object)?;
    let sized = |line: &str| match Vec::from_iter(line.rsplitn(4, ' '))[..] {
        [size, _, _, name] => Some((name.to_owned(), size.parse().ok().filter(|&size| size > 0)?)),
        _ => None,
    };
    Ok(String::from_utf8_lossy(&symbols).lines().filter_map(sized).collect())
}

/// The instructions that `llc -O2` makes of `module` for `cpu`, or else why there are none.
pub fn machine_instructions(module: &Module<'_>, cpu: Option<&str>) -> Result<usize, String> {
    let cpu = format!("-mcpu={}", cpu.unwrap_or_default());
    let assembly = run("llc", &["-O2", "-relocation-model=pic", &cpu], &write(module, Format::Bitcode))?;
    let is_instruction = |line: &&[u8]| matches!(line, [b'\t', b'a'..=b'z' | b'@', ..]);
    Ok(assembly.split(|&byte| byte == b'\n').filter(is_instruction).count())
}

/// The bitcode of a module with only these `functions` of `bitcode`, or else why there is none.
pub fn extract_functions(bitcode: &[u8], functions: &[&str]) -> Result<Vec<u8>, String> {
    let arguments = Vec::from_iter(functions.iter().map(|name| format!("--func={name}")));
    run("llvm-extract", &Vec::from_iter(arguments.iter().map(String::as_str)), bitcode)
}

/// Runs a program of the LLVM that eqopt was built against. Each reads all its input before it writes.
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
