//! Find a rule that a module lacks, and use it on other code. Proving needs `z3`.

use eqopt::discover::{Discovery, Ending, Event, Limits};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const SEEN: &str = "define i8 @seen(i8 %a, i8 %b) {
    %both = and i8 %a, %b
    %again = or i8 %both, %a
    ret i8 %again
}";

const UNSEEN: &str = "define i64 @unseen(i64 %p, i64 %q) {
    %both = and i64 %q, %p
    %again = or i64 %p, %both
    ret i64 %again
}";

fn main() -> Result<(), Error> {
    let context = Context::create();
    let mut rules = RuleSet::new();
    let mut discovery = Discovery::new(&rules, Options::default())?;
    discovery.add_module("seen.ll", llvm::read(&context, "seen.ll", SEEN.as_bytes())?.module)?;

    let mut limits = Limits::default();
    limits.steps = 10_000;
    let findings = discovery.run_with(&limits, |event, so_far| {
        match event {
            Event::Found(rule) => println!("found {}, which gains {:.2}", rule.name, rule.gain.cost),
            _ => println!("examined {} of {} expressions", so_far.examined, so_far.expressions),
        }
        Ok(())
    })?;
    print!("{}", findings.to_text());
    assert_eq!((findings.ending, findings.rules.len()), (Some(Ending::Finished), 1));
    assert!(findings.rules[0].coverage.widths.contains(&64));

    rules.add_text("found.rules", &findings.to_text())?;
    let module = llvm::read(&context, "unseen.ll", UNSEEN.as_bytes())?.module;
    Optimizer::new(&rules, Options::default())?.run(&module)?;
    assert!(module.to_string().contains("ret i64 %p"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
