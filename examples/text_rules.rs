//! Load rules from text, prove them, and optimize with them. Proving needs `z3`.

use eqopt::inkwell::context::Context;
use eqopt::prove::{DEFAULT_STEPS, Verdict, prove};
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const IR: &str = "define i16 @f(i16 %a, i16 %b) {
    %either = or i16 %a, %b
    %both = and i16 %b, %a
    %one = xor i16 %either, %both
    ret i16 %one
}";

fn main() -> Result<(), Error> {
    let mut rules = RuleSet::new();
    rules.add_text("mine.rules", "(refine exactly-one (xor (or ?a ?b) (and ?a ?b)) (xor ?a ?b))")?;
    let verdict = prove(rules.get("exactly-one")?, DEFAULT_STEPS)?;
    println!("{verdict}");
    assert!(matches!(verdict, Verdict::Proved(_)));

    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;
    Optimizer::new(&rules, Options::default())?.run(&module)?;
    assert!(module.to_string().contains("xor i16 %a, %b"));

    let fault = rules.add_text("mine.rules", "(equal typo (xro ?a 0) ?a)").unwrap_err();
    println!("{fault}");
    assert!(fault.to_string().contains("did you mean `xor`?"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
