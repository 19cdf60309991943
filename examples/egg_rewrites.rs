//! Optimize with ordinary egg rewrites: a pattern, a condition on facts, and an applier that computes.

use eqopt::egg::{Applier, Id, PatternAst, Subst, Symbol, Var, rewrite};
use eqopt::inkwell::context::Context;
use eqopt::scalar::{EGraph, Flags, Knowledge, Literal, Node, Opcode, Type};
use eqopt::{Error, Optimizer, Options, RuleKind, RuleSet, llvm};

const IR: &str = "define i32 @f(i32 range(i32 0, 1000) %small, i32 %any) {
    %doubled = mul nsw i32 2, %any
    %quotient = sdiv i32 %small, 16
    %sum = add i32 %doubled, %quotient
    ret i32 %sum
}";

fn is_non_negative(variable: &str) -> impl Fn(&mut EGraph, Id, &Subst) -> bool + use<> {
    let variable: Var = variable.parse().unwrap();
    move |egraph, _, subst| egraph[subst[variable]].data.signed_range().is_some_and(|range| *range.start() >= 0)
}

/// Divides by a power of two with a shift.
struct Shift {
    dividend: Var,
    divisor: Var,
}

impl Applier<Node, Knowledge> for Shift {
    fn apply_one(
        &self,
        egraph: &mut EGraph,
        root: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        let divisor = egraph[subst[self.divisor]].data.constant();
        let Some(divisor) = divisor.filter(|divisor| divisor.signed() > 0 && divisor.bits().is_power_of_two()) else {
            return Vec::new();
        };
        let amount = egraph.add(Node::Literal(Literal::new(divisor.ty, divisor.bits().ilog2().into())));
        let shift = Node::operation(Opcode::LShr, Flags::empty(), Type::Void, &[subst[self.dividend], amount]);
        let shift = egraph.add(shift.expect("a shift has two operands"));
        Vec::from_iter(egraph.union(root, shift).then_some(root))
    }
}

fn main() -> Result<(), Error> {
    let shift = Shift { dividend: "?x".parse().unwrap(), divisor: "?c".parse().unwrap() };
    let mut rules = RuleSet::new();
    rules.add_rewrite(RuleKind::Equal, rewrite!("double"; "(mul ?x 2)" => "(shl ?x 1)"))?;
    rules.add_rewrite(RuleKind::Refine, rewrite!("shift"; "(sdiv ?x ?c)" => shift if is_non_negative("?x")))?;

    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;
    let report = Optimizer::new(&rules, Options::default())?.run(&module)?;

    let (text, applied) = (module.to_string(), &report.rounds[0].functions[0].saturation.rules);
    println!("{applied:?}\n{text}");
    assert!(text.contains("shl i32 %any, 1") && text.contains("lshr i32 %small, 4"));
    assert_eq!((applied["double"], applied["shift"]), (1, 1));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
