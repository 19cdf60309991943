//! Rules that are `egg::Rewrite`s.

use eqopt::RuleKind::{Equal, Refine};
use eqopt::egg::{self, Applier, Id, Pattern, PatternAst, SearchMatches, Searcher, Subst, Symbol, Var, rewrite};
use eqopt::explain::{Explanation, Fate};
use eqopt::inkwell::context::Context;
use eqopt::prove::{Verdict, prove};
use eqopt::report::Stop;
use eqopt::scalar::{EGraph, Flags, FunctionGraph, Knowledge, Node, Opcode, Rewrite, Type};
use eqopt::{Optimizer, Options, RuleKind, RuleSet};

use super::{assert_same_results, lift, lower_after, optimizer, read};

fn rules(kind: RuleKind, rewrites: impl IntoIterator<Item = Rewrite>) -> RuleSet {
    let mut rules = RuleSet::new();
    rewrites.into_iter().for_each(|rewrite| rules.add_rewrite(kind, rewrite).unwrap());
    rules
}

fn function(body: &str) -> String {
    format!("define i32 @f(i32 %a, i32 %b) {{\n{}\nret i32 %r\n}}", body.replace("; ", "\n"))
}

fn saturated(body: &str, rules: &RuleSet) -> FunctionGraph {
    let mut graph = lift(&function(body));
    assert_eq!(graph.saturate(&optimizer(rules)).stop, Stop::Saturated);
    graph
}

/// Whether `text` may replace `%r`, and whether the two are one class.
fn relation(graph: &mut FunctionGraph, text: &str) -> (bool, bool) {
    let (result, other) = (graph.value("%r").unwrap(), graph.add(text).unwrap());
    (graph.may_replace(result, other), graph.egraph().find(result) == graph.egraph().find(other))
}

const MERGED: (bool, bool) = (true, true);
const REFINED: (bool, bool) = (true, false);
const UNRELATED: (bool, bool) = (false, false);

fn double() -> Rewrite {
    rewrite!("double"; "(mul ?x 2)" => "(shl ?x 1)")
}

fn variable(name: &str) -> Var {
    name.parse().unwrap()
}

/// Applies a function to the graph, the matched class and the class of `?x`.
struct Call(fn(&mut EGraph, Id, Id));

impl Applier<Node, Knowledge> for Call {
    fn apply_one(
        &self,
        egraph: &mut EGraph,
        root: Id,
        subst: &Subst,
        _: Option<&PatternAst<Node>>,
        _: Symbol,
    ) -> Vec<Id> {
        self.0(egraph, root, subst[variable("?x")]);
        Vec::new()
    }
}

/// Finds a pattern where `?x` is not negative, and may show the pattern.
struct Filter {
    pattern: Pattern<Node>,
    shows: bool,
}

impl Searcher<Node, Knowledge> for Filter {
    fn search_eclass_with_limit(&self, egraph: &EGraph, class: Id, limit: usize) -> Option<SearchMatches<'_, Node>> {
        let mut found = self.pattern.search_eclass_with_limit(egraph, class, limit)?;
        found.substs.retain(|subst| *egraph[subst[variable("?x")]].data.signed_range().unwrap().start() >= 0);
        Some(found)
    }

    fn get_pattern_ast(&self) -> Option<&PatternAst<Node>> {
        self.shows.then_some(&self.pattern.ast)
    }

    fn vars(&self) -> Vec<Var> {
        self.pattern.vars()
    }
}

#[test]
fn a_pattern_fits_every_width_and_order() {
    let context = Context::create();
    let types = ["i8", "i33", "i256", "<4 x i16>"];
    let function = |(index, ty): (usize, &&str)| {
        let two = if ty.starts_with('<') { "splat (i16 2)" } else { "2" };
        format!("define {ty} @f{index}({ty} %a) {{\n%r = mul {ty} {two}, %a\nret {ty} %r\n}}\n")
    };
    let module = read(&context, &types.iter().enumerate().map(function).collect::<String>());
    let report = optimizer(&rules(Equal, [double()])).run(&module).unwrap();
    assert!(types.iter().all(|ty| module.to_string().contains(&format!("shl {ty} %a"))), "{}", module.to_string());
    assert!(report.rounds[0].functions.iter().all(|function| function.saturation.rules["double"] == 1));
}

#[test]
fn rewrites_and_rule_files_build_on_each_other() {
    let before = function(
        "%o = or i32 %a, %b; %n = and i32 %b, %a; %x = xor i32 %n, %o; %y = xor i32 %x, %b; %r = mul i32 %y, 2",
    );
    let mut rules = rules(Refine, [double(), rewrite!("one"; "(xor (or ?a ?b) (and ?a ?b))" => "(xor ?a ?b)")]);
    rules.add_text("text", "(refine cancel (xor (xor ?a ?b) ?b) ?a)").unwrap();
    let after = lower_after(&before, |graph| _ = graph.saturate(&optimizer(&rules)));
    assert!(after.contains("shl i32 %a, 1") && !after.contains("xor"), "{after}");
    assert_same_results(&before, &after);
}

#[test]
fn only_an_exact_match_of_an_equality_merges() {
    let shifted = |body, kind| relation(&mut saturated(body, &rules(kind, [double()])), "(shl %a 1)");
    assert_eq!(shifted("%r = mul i32 %a, 2", Equal), MERGED);
    assert_eq!(shifted("%r = mul i32 %a, 2", Refine), REFINED);
    assert_eq!(shifted("%r = mul nsw i32 %a, 2", Equal), REFINED);
    assert_eq!(shifted("%r = mul i32 %a, 3", Equal), UNRELATED);

    let loses = rules(Equal, [rewrite!("absorb"; "(or ?x (and ?x ?y))" => "?x")]);
    assert_eq!(relation(&mut saturated("%n = and i32 %a, %b; %r = or i32 %a, %n", &loses), "%a"), REFINED);
}

#[test]
fn predicates_flags_and_types_follow_dots() {
    let rules = rules(
        Refine,
        [
            rewrite!("grows"; "(icmp.sgt (add.nsw ?x 1) ?x)" => "true"),
            rewrite!("byte"; "(zext (trunc.i8 ?x))" => "(and ?x 255)"),
            rewrite!("floor"; "(sub (umax ?x ?y) ?y)" => "(usub.sat ?x ?y)"),
        ],
    );
    for (body, text, expected) in [
        ("%s = add nsw i32 %a, 1; %c = icmp slt i32 %a, %s; %r = zext i1 %c to i32", "(as i32 1)", REFINED),
        ("%s = add i32 %a, 1; %c = icmp slt i32 %a, %s; %r = zext i1 %c to i32", "(as i32 1)", UNRELATED),
        ("%t = trunc i32 %a to i8; %r = zext i8 %t to i32", "(and %a 255)", REFINED),
        ("%t = trunc i32 %a to i16; %r = zext i16 %t to i32", "(and %a 255)", UNRELATED),
        ("%m = call i32 @llvm.umax.i32(i32 %b, i32 %a); %r = sub i32 %m, %b", "(usub.sat %a %b)", REFINED),
    ] {
        assert_eq!(relation(&mut saturated(body, &rules), text), expected, "{body}");
    }
    let text = "(fcmp.olt.nnan (uitofp.double (uadd.sat ?x int-max)) 0.5)";
    assert_eq!(text.parse::<Pattern<Node>>().unwrap().to_string(), text);
}

#[test]
fn a_wrong_rewrite_is_refused_when_it_is_read_or_added() {
    for (text, message) in [
        ("(ad ?x ?y)", "did you mean `add`"),
        ("(add ?x)", "takes 2 operands"),
        ("(icmp ?x ?y)", "needs a predicate"),
        ("(add.nws ?x ?y)", "did you mean `nsw`"),
        ("(xor.nsw ?x ?y)", "unknown flag or type"),
        ("(add ?x y)", "unknown literal"),
    ] {
        let fault = text.parse::<Pattern<Node>>().unwrap_err().to_string();
        assert!(fault.contains(message), "{text}: {fault}");
    }
    let mut rules = rules(Equal, [double()]);
    for (rewrite, message) in [
        (double(), "duplicate name"),
        (rewrite!("mixed"; "(add ?x 0)" => "(fneg ?x)"), "wrong type"),
        (rewrite!("frozen"; "(add ?x 0)" => "(freeze ?x)"), "not made"),
    ] {
        let fault = rules.add_rewrite(Refine, rewrite).unwrap_err().to_string();
        assert!(fault.contains(message), "{fault}");
    }
    assert_eq!(rules.iter().map(ToString::to_string).collect::<Vec<_>>(), ["(equal double (mul ?x 2) (shl ?x 1))"]);
    assert_eq!(prove(rules.get("double").unwrap(), 1).unwrap(), Verdict::Opaque);
}

#[test]
fn conditions_and_searchers_are_asked() {
    let is_small = |egraph: &mut EGraph, _, subst: &Subst| egraph[subst[variable("?x")]].data.known_zeros() >> 31 == 1;
    let filter = |shows| Filter { pattern: "(ashr ?x 3)".parse().unwrap(), shows };
    let right = || "(lshr ?x 3)".parse::<Pattern<Node>>().unwrap();
    for (rewrite, expected) in [
        (rewrite!("condition"; "(ashr ?x 3)" => "(lshr ?x 3)" if is_small), MERGED),
        (Rewrite::new("shown", filter(true), right()).unwrap(), MERGED),
        (Rewrite::new("hidden", filter(false), right()).unwrap(), REFINED),
    ] {
        let rules = rules(Equal, [rewrite]);
        let shifted = |body| relation(&mut saturated(body, &rules), "(lshr %x 3)");
        assert_eq!(shifted("%x = and i32 %a, 255; %r = ashr i32 %x, 3"), expected);
        assert_eq!(shifted("%x = and i32 %a, -256; %r = ashr i32 %x, 3"), UNRELATED);
    }
}

#[test]
fn a_refinement_lends_its_facts_to_nothing() {
    // `%u` is not negative unless it is poison, which says nothing of `%a`.
    let is_small = |egraph: &mut EGraph, _, subst: &Subst| egraph[subst[variable("?x")]].data.known_zeros() >> 31 == 1;
    let rules = rules(
        Refine,
        [
            rewrite!("undo"; "(lshr (shl.nuw ?x 1) 1)" => "?x"),
            rewrite!("unsigned"; "(ashr ?x 3)" => "(lshr ?x 3)" if is_small),
        ],
    );
    let mut graph = saturated("%s = shl nuw i32 %a, 1; %u = lshr i32 %s, 1; %r = ashr i32 %a, 3", &rules);
    assert!(graph.may_replace(graph.value("%u").unwrap(), graph.value("%a").unwrap()));
    assert_eq!(relation(&mut graph, "(lshr %a 3)"), UNRELATED);
}

#[test]
fn a_pattern_does_not_look_through_flags_below_a_freeze() {
    let rules = rules(Refine, [rewrite!("thaw"; "(freeze (add ?x 0))" => "?x")]);
    assert_eq!(relation(&mut saturated("%s = add i32 %a, 0; %r = freeze i32 %s", &rules), "%a"), REFINED);
    assert_eq!(relation(&mut saturated("%s = add nsw i32 %a, 0; %r = freeze i32 %s", &rules), "%a"), UNRELATED);
}

#[test]
fn what_an_applier_may_not_make_changes_nothing() {
    fn offer(egraph: &mut EGraph, root: Id, opcode: Opcode, ty: Type, operands: &[Id]) {
        let class = egraph.add(Node::operation(opcode, Flags::empty(), ty, operands).unwrap());
        egraph.union(root, class);
    }
    let appliers: [fn(&mut EGraph, Id, Id); 8] = [
        |egraph, root, x| offer(egraph, root, Opcode::UDiv, Type::Void, &[x, x]),
        |egraph, root, x| offer(egraph, root, Opcode::Freeze, Type::Void, &[x]),
        |egraph, root, x| offer(egraph, root, Opcode::FNeg, Type::Void, &[x]),
        |egraph, root, x| offer(egraph, root, Opcode::Add, Type::I8, &[x, x]),
        |egraph, root, x| offer(egraph, root, Opcode::Add, Type::Void, &[root, x]),
        |egraph, root, _| {
            let later = egraph.add(Node::Leaf(1));
            egraph.union(root, later);
        },
        |egraph, root, _| {
            let unknown = egraph.add(Node::Leaf(77));
            egraph.union(root, unknown);
        },
        |egraph, _, x| {
            let elsewhere = egraph.add(Node::Leaf(1));
            egraph.union(x, elsewhere);
        },
    ];
    for (index, applier) in appliers.into_iter().enumerate() {
        let rules = rules(Equal, [rewrite!("wrong"; "(mul ?x 3)" => { Call(applier) })]);
        let mut graph = lift(&function("%m = mul i32 %a, 3; %l = load i32, ptr null; %r = add i32 %m, %l"));
        let growth = graph.saturate(&optimizer(&rules));
        assert!(growth.rules.is_empty() && growth.classes == 5, "applier {index}: {growth:?}");
    }
}

#[test]
fn an_applier_may_offer_several_forms() {
    let both = Call(|egraph, root, x| {
        for text in ["(shl ?x 1)", "(add ?x ?x)"] {
            let mut subst = Subst::default();
            subst.insert(variable("?x"), x);
            let class = egraph.add_instantiation(&text.parse().unwrap(), &subst);
            egraph.union(class, root);
        }
    });
    let mut graph = saturated("%r = mul i32 %a, 2", &rules(Refine, [rewrite!("both"; "(mul ?x 2)" => both)]));
    assert_eq!([relation(&mut graph, "(shl %a 1)"), relation(&mut graph, "(add %a %a)")], [REFINED; 2]);
    let (shift, sum) = (graph.add("(shl %a 1)").unwrap(), graph.add("(add %a %a)").unwrap());
    assert!(!graph.may_replace(shift, sum));
}

#[test]
fn rewrites_keep_to_the_budgets_and_to_one_order() {
    let body: String = (1..12).map(|n| format!("%v{n} = add i32 %v{}, %b; ", n - 1)).collect();
    let ir = function(&format!("%v0 = mul i32 %a, %a; {body}%r = add i32 %v11, 1"));
    let mut rewrites = rewrite!("regroup"; "(add (add ?x ?y) ?z)" <=> "(add ?x (add ?y ?z))");
    rewrites.push(rewrite!("grow"; "(add ?x ?y)" => "(sub (add ?x 1) (sub 1 ?y))"));
    let rules = rules(Equal, rewrites);
    let run = |max_rewrites| {
        let (mut graph, mut options) = (lift(&ir), Options::default());
        options.max_rewrites = max_rewrites;
        (graph.saturate(&Optimizer::new(&rules, options).unwrap()), graph.egraph().nodes().to_vec())
    };
    let ((growth, nodes), (limited, _)) = (run(None), run(Some(3)));
    assert!(growth.stop == Stop::NodeLimit && nodes.len() < 700, "{growth:?}");
    assert_eq!(nodes, run(None).1);
    assert_eq!((limited.stop, limited.rules.values().sum()), (Stop::RewriteLimit, 3));
}

#[test]
fn an_explanation_tells_of_rewrites() {
    let never = |_: &mut EGraph, _, _: &Subst| false;
    let rules = rules(Equal, [double(), rewrite!("never"; "(mul ?x ?y)" => "?x" if never)]);
    let context = Context::create();
    let module = read(&context, &function("%r = mul i32 %a, 2"));
    let explanation = Explanation::new(&rules, Options::default(), &module, "f").unwrap();
    assert!(matches!(explanation.rule("double").unwrap().fates[0], Fate::Used { .. }), "{explanation}");
    assert!(matches!(explanation.rule("never").unwrap().fates[0], Fate::GuardFailed { .. }));
}

#[test]
fn a_pattern_can_search_the_graph_itself() {
    let graph = lift(&function("%x = mul i32 %a, 2; %y = mul nsw i32 %b, 2; %r = mul i32 %x, %y"));
    let found = "(mul ?x 2)"
        .parse::<egg::Pattern<Node>>()
        .unwrap()
        .search(graph.egraph())
        .iter()
        .map(|it| it.eclass)
        .collect::<Vec<_>>();
    assert_eq!(found, [graph.value("%x").unwrap()]);
}
