//! Compiles the C++ shim against the LLVM that llvm-sys links, and lists the data files to embed.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

const SHIMS: [&str; 4] = ["shim", "calls", "pipeline", "source"];
const PREFIX: &str = "LLVM_SYS_221_PREFIX";

fn main() -> Result<(), Box<dyn Error>> {
    embed("rules", "rules")?;
    embed("costs", "toml")?;
    compile_shim()?;
    if env::var_os(PREFIX).is_some() {
        // The loader does not search a prefix of the user's.
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", llvm_config(&["--libdir"])?.trim());
    }
    find_isl()
}

fn llvm_config(arguments: &[&str]) -> Result<String, Box<dyn Error>> {
    let candidates: Vec<PathBuf> = match env::var_os(PREFIX) {
        Some(prefix) => vec![Path::new(&prefix).join("bin/llvm-config")],
        None => vec!["llvm-config-22".into(), "llvm-config".into()],
    };
    let output = candidates
        .iter()
        .find_map(|config| Command::new(config).args(arguments).output().ok())
        .ok_or(format!("llvm-config-22 was not found: install llvm-22-dev, or set {PREFIX}"))?;
    Ok(String::from_utf8(output.stdout)?)
}

/// libLLVM exports isl where Polly is linked in, as on Debian. Elsewhere, as on conda-forge, isl is a library of its own.
fn find_isl() -> Result<(), Box<dyn Error>> {
    let llvm = llvm_config(&["--link-shared", "--ldflags", "--libs"])?;
    if link_isl_probe(&llvm)?.status.success() {
        return Ok(());
    }
    let linked = link_isl_probe(&format!("{llvm} -lisl"))?;
    if !linked.status.success() {
        eprintln!("{}", String::from_utf8_lossy(&linked.stderr));
        return Err("isl is neither in libLLVM nor installed: install libisl-dev, or conda-forge's isl".into());
    }
    println!("cargo::rustc-link-lib=isl");
    Ok(())
}

/// Links a small program, so that the absence of isl is not a page of undefined symbols later.
fn link_isl_probe(flags: &str) -> Result<Output, Box<dyn Error>> {
    let probe = PathBuf::from(env::var("OUT_DIR")?).join("isl-probe.c");
    fs::write(&probe, "void *isl_ctx_alloc(void);\nint main(void) { return !isl_ctx_alloc(); }\n")?;
    let mut linker = cc::Build::new().try_get_compiler()?.to_command();
    Ok(linker.arg(&probe).arg("-o").arg(probe.with_extension("out")).args(flags.split_whitespace()).output()?)
}

/// Writes `<folder>.rs`: the path and the text of each file under `folder`, sorted.
fn embed(folder: &str, extension: &str) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={folder}");
    let mut entries = String::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|found| found == extension) {
            entries += &format!("({path:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n");
        }
    }
    let list = Path::new(&env::var("OUT_DIR")?).join(folder).with_extension("rs");
    Ok(fs::write(list, format!("&[\n{entries}]"))?)
}

fn compile_shim() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={PREFIX}");
    let flags = llvm_config(&["--cxxflags"])?;
    // For the plugin's build script.
    println!("cargo::metadata=cxxflags={}", flags.trim());
    let mut compiler = cc::Build::new();
    compiler.cpp(true).warnings(false).debug(false).define("NDEBUG", None);
    let mut library = compiler.clone();
    compiler.flags(flags.split_whitespace());
    for name in SHIMS {
        let source = format!("src/llvm/{name}.cpp");
        println!("cargo::rerun-if-changed={source}");
        // This script also runs for each edited rule, and LLVM's headers take ten seconds to compile.
        let object = PathBuf::from(env::var("OUT_DIR")?).join(name).with_extension("o");
        let (stamp, inputs) = (object.with_extension("inputs"), [flags.as_bytes(), &fs::read(&source)?].concat());
        if fs::read(&stamp).ok().as_ref() != Some(&inputs) {
            fs::rename(&compiler.clone().file(source).try_compile_intermediates()?[0], &object)?;
            fs::write(stamp, inputs)?;
        }
        library.object(object);
    }
    Ok(library.try_compile("eqopt_shim")?)
}
