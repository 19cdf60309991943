//! Ask what the rules can show, then offer a better expression that was found some other way.

use eqopt::inkwell::context::Context;
use eqopt::scalar::{Refusal, Snapshot};
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const IR: &str = "define i32 @f(i32 %a, i32 %b) {
    %either = or i32 %a, %b
    %both = and i32 %a, %b
    %sum = add i32 %either, %both
    %scaled = mul i32 %sum, 8
    ret i32 %scaled
}";

fn main() -> Result<(), Error> {
    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;
    let snapshot = Snapshot::new(&module);
    let mut graph = snapshot.lift("f")?;
    let (sum, scaled) = (graph.value("%sum")?, graph.value("%scaled")?);
    let (shifted, short) = (graph.add("(shl %sum 3)")?, graph.add("(shl (add %a %b) 3)")?);

    let mut rules = RuleSet::new();
    rules.add_text("mine.rules", "(equal times-eight (mul ?x 8) (shl ?x 3) :if (ugt (width ?x) 3))")?;
    graph.saturate(&Optimizer::new(&rules, Options::default())?);
    assert!(graph.are_equal(scaled, shifted));
    assert!(!graph.may_replace(scaled, short));

    let candidate = graph.add("(add %a %b)")?;
    graph.refine(sum, candidate)?;
    assert!(graph.may_replace(scaled, short));
    assert_eq!(graph.add("(udiv %a %b)"), Err(Refusal::MayTrap));

    let lowered = graph.lower(&Options::default())?;
    println!("cost {} -> {}", lowered.report().cost_before, lowered.report().cost_after);
    snapshot.apply([lowered])?;
    println!("{}", module.to_string());
    assert!(module.to_string().contains("add i32 %a, %b") && !module.to_string().contains("%either"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
