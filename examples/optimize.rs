//! Optimize a module with the shipped rules.

use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const IR: &str = "define i32 @f(i32 %a, i32 %b) {
    %sum = add i32 %a, %b
    %back = sub i32 %sum, %b
    ret i32 %back
}";

fn main() -> Result<(), Error> {
    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;

    let report = Optimizer::new(&RuleSet::shipped()?, Options::default())?.run(&module)?;

    println!("{report}\n{}", module.to_string());
    assert!(module.to_string().contains("ret i32 %a"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
