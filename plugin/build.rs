//! Compiles the C++ half of the plugin against the LLVM that the library links.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/passes.cpp");
    let flags = std::env::var("DEP_EQOPT_SHIM_CXXFLAGS")?;
    let mut compiler = cc::Build::new();
    // None of it is hot, and LLVM's pass manager takes long to optimize.
    compiler.cpp(true).warnings(false).debug(false).opt_level(0).define("NDEBUG", None);
    Ok(compiler.flags(flags.split_whitespace()).file("src/passes.cpp").try_compile("eqopt_passes")?)
}
