//! The cost model's processors, against llc.

use std::fs;

use crate::support::{Run, Scratch, repository, tool};

/// More than any processor has, so that llc names the limit.
const HUGE: &str = "@a = addrspace(3) global [1000000 x i8] poison
    define amdgpu_kernel void @k() {
        store volatile i8 0, ptr addrspace(3) @a
        ret void
    }";

#[test]
fn each_limit_is_that_of_llc() {
    let (costs, scratch) = (fs::read_to_string(repository("costs/lds.toml")).unwrap(), Scratch::new());
    let module = scratch.write("huge.ll", HUGE);
    let processors = Vec::from_iter(
        costs.lines().filter(|line| line.starts_with("gfx")).filter_map(|line| line.split_once(".lds = ")),
    );
    assert!(processors.len() >= 4, "{processors:?}");
    for (name, figures) in processors {
        let limit = super::number_after(figures, "frame-limit = ").unwrap();
        let mut llc = tool("llc-22");
        let error = llc.args(["-mtriple=amdgcn-amd-amdhsa", "-mcpu", name, "-o", "-"]).arg(&module).fails_with(1);
        assert!(error.contains(&format!("exceeds limit ({limit})")), "{name}: {error}");
    }
}
