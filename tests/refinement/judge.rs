//! Tests of the property test itself.

use eqopt::RuleSet;
use fastrand::Rng;

use super::{Tally, campaign, find_mismatch};
use crate::support::{Run, repository, tool};

/// Whether some input tells that `after` does not refine `before`. Each has instructions between `;`, and gives `%r`.
fn differs(before: &str, after: &str) -> bool {
    let [before, after] = [before, after].map(|body| {
        let body = body.replace(';', "\n");
        format!("void @f(i4 %x, i4 %y, i1 %c, float %f, ptr %p) {{\nentry:\n{body}\nret i4 %r")
    });
    find_mismatch(&before, &after, 600, &mut Rng::with_seed(0), &mut Tally::default()).is_some()
}

#[test]
fn the_interpreter_tells_a_refinement_from_its_reverse() {
    let same = "%r = or i4 %x, 0";
    for (loose, tight) in [
        ("%r = add nsw i4 %x, %y", "%r = add i4 %x, %y"),
        ("%r = add i4 %x, %x", "%r = shl i4 %x, 1"),
        ("%r = or i4 poison, 0", "%r = or i4 undef, 0"),
        ("%r = or i4 undef, 0", "%r = freeze i4 undef"),
        (same, "%r = freeze i4 %x"),
        ("%a = freeze i4 %x; %b = freeze i4 %x; %r = sub i4 %a, %b", "%a = freeze i4 %x; %r = sub i4 %a, %a"),
        ("%m = sext i1 %c to i4; %r = and i4 %m, %x", "%r = select i1 %c, i4 %x, i4 0"),
        ("%q = udiv i4 1, %y; %r = or i4 %x, 0", same),
        ("%r = or i4 %x, 0; br i1 %c, label %on, label %on; on:", same),
        ("%r = udiv i4 1, %y; call void @sink(i4 %x)", "call void @sink(i4 %x); %r = udiv i4 1, %y"),
        ("%r = getelementptr inbounds i8, ptr %p, i4 %x", "%r = getelementptr i8, ptr %p, i4 %x"),
        ("%r = fadd nsz float %f, 0.0", "%r = fadd float %f, 0.0"),
        ("%r = fmul float %f, 1.0", "%r = bitcast float %f to i32"),
    ] {
        assert!(!differs(loose, tight), "`{tight}` refines `{loose}`");
        assert!(differs(tight, loose), "`{loose}` does not refine `{tight}`");
    }
}

#[test]
fn a_wrong_rule_is_found_and_shrunk() {
    let mut rules = RuleSet::new();
    rules.add_text("wrong", "(refine wrong (xor ?x ?y) ?x)").unwrap();
    let failure = campaign(&rules, 1_000_003, 20).err().expect("the rule miscompiles");
    let path = failure.split(' ').find(|word| word.ends_with(".ll")).unwrap();
    let small = std::fs::read_to_string(path).unwrap();
    assert!(small.contains("xor") && small.lines().count() <= 9 && failure.contains("on the input"), "{failure}");
}

#[test]
fn the_planted_faults_still_apply() {
    tool("patch");
    tool("bash").arg(repository("scripts/planted-faults")).arg("--check").succeeds();
}
