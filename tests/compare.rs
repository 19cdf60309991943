//! Exporting graphs, and comparing extractors on them.

use std::process::Command;

use eqopt::compare::{Case, Comparison};
use eqopt::extract::{ClassId, ExtractError, Extractor, Greedy, LabelledGraph, Problem, Selection, Tree, solve};
use eqopt::inkwell::context::Context;
use eqopt::{Optimizer, Options, RuleSet, llvm};
use serde_json::Value;

use crate::support::{Run, Scratch, eqopt, repository};

/// Tree extraction pays 6.5, and sharing `product` makes that 4.
pub const SHARED: &str = r#"{"nodes": {
    "product": {"op": "mul", "children": [], "eclass": "p", "cost": 3},
    "scratch": {"op": "mul \"2\"", "eclass": "d", "cost": 3.5, "subsumed": false},
    "re\u0075se": {"op": "double", "children": ["product"], "eclass": "d"}
}, "root_eclasses": ["p", "d", "p"], "class_data": {}}"#;

const MODULE: &str = r#"declare i32 @g()
define i32 @f(i32 %x) {
  %"a\22]\5CN&lt;" = call i32 @g()
  %mixed = xor i32 %"a\22]\5CN&lt;", %x
  %back = xor i32 %mixed, %x
  %r = mul i32 %back, 8
  ret i32 %r
}"#;

/// eqopt in a folder that holds `in.ll`.
pub fn run(scratch: &Scratch, arguments: &str) -> Command {
    scratch.write("in.ll", MODULE);
    let mut command = eqopt();
    command.current_dir(scratch.folder()).args(arguments.split(' '));
    command
}

pub fn rows(json: &str) -> Vec<Value> {
    serde_json::from_str(json).unwrap()
}

fn shared() -> LabelledGraph {
    LabelledGraph::from_json("shared.json", SHARED.as_bytes()).unwrap()
}

#[test]
fn json_survives_a_round_trip_a_bom_and_crlf() {
    let written = shared().to_json();
    for text in [written.clone(), format!("\u{feff}{}", SHARED.replace('\n', "\r\n"))] {
        let graph = LabelledGraph::from_json("g.json", text.as_bytes()).unwrap();
        assert_eq!(graph.to_json(), written);
        assert_eq!(graph.label(1.into()), "mul \"2\"");
        assert_eq!(solve(&Greedy, graph.problem()).unwrap().dag_cost(), 4.0);
    }
}

#[test]
fn nodes_that_need_an_empty_class_are_not_written() {
    let [root, emptied, empty] = [0, 1, 2].map(ClassId::new);
    let mut builder = Problem::builder(3);
    builder.add_node(root, 0.0, [emptied]);
    builder.add_node(emptied, 0.0, [empty, empty]);
    builder.add_node(root, 5.0, []);
    builder.add_root(root);
    let json = LabelledGraph::new(builder.build().unwrap(), |node| node.to_string()).to_json();
    let graph = LabelledGraph::from_json("g.json", json.as_bytes()).unwrap();
    assert_eq!((graph.problem().node_count(), graph.label(0.into())), (1, "2"));
}

#[test]
fn bad_graphs_name_the_file_and_the_node() {
    for (good, bad, expected) in [
        (r#"["product"]"#, r#"["q"]"#, "node `reuse` has the child `q`, which is no node or class"),
        (r#"["product"]"#, r#"["product", "p"]"#, "node `reuse` has the child `p`, which is no node"),
        (r#"["product"]"#, "[1.5]", "node `reuse`: invalid type: floating point `1.5`, expected an id"),
        (r#""cost": 3}"#, r#""cost": null}"#, "root `p` has no finite term without the nodes that are subsumed"),
        (r#"["p", "d""#, r#"["product", "d""#, "root `product` is not a class"),
        ("[]", r#"["product"]"#, "root `p` has no finite term"),
        ("3.5", "-1e101", "node `scratch` costs -1000"),
        ("3.5", "1e999", "node `scratch`: number out of range"),
        ("3.5", "NaN", "node `scratch`: expected value at line 3"),
        ("3.5", "true", "node `scratch`: invalid type"),
        (r#""scratch""#, r#""product""#, "node `product` is defined twice"),
        ("root_eclasses", "roots", "has no root"),
        (r#"["p", "d", "p"]"#, "[]", "name one with `--root`"),
        ("{}}", "{}", "EOF"),
    ] {
        let message = LabelledGraph::from_json("g.json", SHARED.replace(good, bad).as_bytes()).unwrap_err().to_string();
        assert!(message.starts_with("g.json: ") && message.contains(expected), "{message}");
    }
}

/// The shape that egglog writes. `f` refers to the class `R` by a subsumed node.
const EGGLOG: &str = r#"{"nodes": {
    "x": {"op": "x", "eclass": "X", "children": [], "cost": 1.0, "subsumed": false},
    "sugar": {"op": "sugar", "eclass": "R", "children": ["x"], "cost": 1.0, "subsumed": true},
    "dummy-R": {"op": "[...]", "eclass": "R", "children": [], "cost": null, "subsumed": false},
    "core": {"op": "core", "eclass": "R", "children": ["x"], "cost": 10.0, "subsumed": false},
    "f": {"op": "f", "eclass": "T", "children": ["sugar"], "cost": 100.0, "subsumed": false}
}, "root_eclasses": [], "class_data": {"X": {"type": "E"}, "R": {"type": "E", "let": "$r, $s"}, "T": {"let": "$t"}}}"#;

fn cost_of(graph: &str, options: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("g.json", graph);
    let output = run(&scratch, format!("compare g.json --extractors search --format json {options}").trim()).succeeds();
    rows(&output)[0]["dag_cost"].clone()
}

#[test]
fn egglog_graphs_have_their_lets_as_roots_and_no_subsumed_or_omitted_node() {
    for (options, cost) in
        [("", 111.0), ("--root s", 11.0), ("--root $r", 11.0), ("--root X", 1.0), ("--root x --root f", 111.0)]
    {
        assert_eq!(cost_of(EGGLOG, options), cost, "{options}");
    }
    assert_eq!(cost_of(&EGGLOG.replace(r#"sses": []"#, r#"sses": ["R"]"#), ""), 11.0);
    assert_eq!(LabelledGraph::from_json("g.json", EGGLOG.as_bytes()).unwrap().label(1.into()), "core");
}

#[test]
fn children_may_be_classes_and_ids_may_be_integers() {
    let graph = r#"{"nodes": {"0.0": {"op": "x", "id": "0.0", "eclass": 0, "children": [], "cost": 1},
        "0.1": {"op": "y", "eclass": 2, "cost": 10},
        "1.0": {"op": "f", "eclass": 1, "children": [0], "cost": 1}}, "root_eclasses": [1]}"#;
    assert_eq!(cost_of(graph, ""), 2.0);
    assert_eq!(cost_of(&graph.replace("[0]", r#"["0"]"#), ""), 2.0);
    // Where `0` is both, a number means the class and a string the node.
    let both = graph.replace(r#""0.1""#, r#""0""#);
    assert_eq!([cost_of(&both, ""), cost_of(&both.replace("[0]", r#"["0"]"#), "")], [2.0, 11.0]);
}

#[test]
fn a_graph_without_a_root_is_not_free() {
    let scratch = Scratch::new();
    scratch.write("g.json", EGGLOG.replace(r#""let""#, r#""note""#));
    assert!(run(&scratch, "compare g.json").fails_with(1).contains("g.json: the graph has no root"));
    assert!(run(&scratch, "compare g.json --root r").fails_with(1).contains("g.json: root `r` is not a class"));
    let comparison = Comparison::run(&[Case::new("g", "", Problem::builder(0).build().unwrap())], &[&Tree], || ());
    assert_eq!((comparison.rows.len(), &*comparison.failures[0]), (0, "g: the graph has no root"));
}

#[test]
fn a_rule_set_without_scalar_rules_has_rows_for_the_unchanged_code() {
    for (sets, count) in [("default --rules none", 2), ("default --rules loops", 2), ("none", 1)] {
        let arguments = format!("compare in.ll --extractors search --format json --rules {sets}");
        let rows = rows(&run(&Scratch::new(), &arguments).succeeds());
        assert_eq!(rows.len(), count, "{sets}");
        for row in rows {
            assert_eq!(row["graph"], "in.ll:f:scalar");
            assert_eq!(row["dag_cost"] == row["input_cost"], row["rules"] != "default", "{row}");
        }
    }
}

#[test]
fn every_family_is_captured_and_the_module_is_left_alone() {
    let optimizer = Optimizer::new(&RuleSet::select(&["default".to_owned()]).unwrap(), Options::default()).unwrap();
    let transpose = "define void @clear(ptr noalias %a) {
        entry: br label %outer
        outer: %j = phi i64 [0, %entry], [%j1, %latch]
            br label %inner
        inner: %i = phi i64 [0, %outer], [%i1, %inner]
            %p = getelementptr inbounds [512 x i64], ptr %a, i64 %i, i64 %j
            store i64 1, ptr %p
            %i1 = add nsw i64 %i, 1
            %more = icmp slt i64 %i1, 512
            br i1 %more, label %inner, label %latch
        latch: %j1 = add nsw i64 %j, 1
            %again = icmp slt i64 %j1, 512
            br i1 %again, label %outer, label %exit
        exit: ret void
    }";
    let file = |name: &str| std::fs::read_to_string(repository("tests/files").join(name)).unwrap();
    for (family, text) in [
        ("scalar", MODULE.to_owned()),
        ("loops", transpose.to_owned()),
        ("enqueue", file("enqueue/handles.ll")),
        ("globalize", file("globalize/allocas.ll")),
        ("lds", file("lds/accesses.ll")),
    ] {
        let context = Context::create();
        let module = llvm::read(&context, family, text.as_bytes()).unwrap().module;
        let before = module.to_string();
        let capture = optimizer.capture(&module, None).unwrap();
        assert_eq!(module.to_string(), before);
        assert!(capture.graphs.iter().any(|graph| graph.family == family), "no graph of {family}");
        for captured in &capture.graphs {
            assert_eq!(capture.report.rounds[captured.round].family, captured.family);
            assert_eq!(captured.input.is_none(), captured.family == "lds");
            let read = LabelledGraph::from_json(family, captured.graph.to_json().as_bytes());
            assert_eq!(read.is_err(), captured.graph.problem().roots().is_empty(), "{read:?}");
            let Ok(read) = read else { continue };
            let [ours, theirs] =
                [&captured.graph, &read].map(|graph| solve(&Tree, graph.problem()).unwrap().tree_cost());
            assert!((ours - theirs).abs() <= ours * 1e-9, "{family}: {ours} became {theirs}");
        }
    }
}

#[test]
fn an_exported_graph_costs_what_its_module_does() {
    let scratch = Scratch::new();
    run(&scratch, "export in.ll --function f -o f.json").succeeds();
    let rows = rows(&run(&scratch, "compare f.json in.ll --extractors exact --format json").succeeds());
    assert_eq!([&rows[0]["graph"], &rows[1]["graph"]], ["f.json", "in.ll:f:scalar"]);
    assert_eq!(rows[0]["dag_cost"], rows[1]["dag_cost"]);
    assert!(rows[1]["dag_cost"].as_f64() < rows[1]["input_cost"].as_f64());
}

#[test]
fn dot_marks_the_choice_and_keeps_names_as_text() {
    let dot = run(&Scratch::new(), "export in.ll --function f --format dot").succeeds();
    let is_marked = |label: &str| dot.lines().any(|line| line.contains(label) && line.contains("filled"));
    assert!(is_marked("shl") && is_marked(r#"%a\"]\\N&amp;lt;"#), "{dot}");
    assert!(dot.contains("xor i32") && !is_marked("xor i32"), "{dot}");
}

#[test]
fn export_says_what_is_missing() {
    let scratch = Scratch::new();
    assert!(run(&scratch, "export in.ll --function g").fails_with(1).contains("no function definition `g`"));
    assert!(run(&scratch, "export in.ll --function f --family lds").fails_with(1).contains("its graphs are: scalar"));
}

#[test]
fn a_whole_module_is_exported_to_files_with_safe_names() {
    let scratch = Scratch::new();
    let names = ["f", "F", "\"../f\"", &"long".repeat(100)];
    let define = |name| format!("define i8 @{name}(i8 %x) {{ %y = mul i8 %x, 8 ret i8 %y }}\n");
    scratch.write("many.ll", names.map(define).concat() + "define void @idle() { ret void }");
    run(&scratch, "export many.ll -o graphs/all").succeeds();
    let rows = rows(&run(&scratch, "compare graphs --extractors search --format json").succeeds());
    let found = Vec::from_iter(rows.iter().map(|row| row["graph"].as_str().unwrap().trim_start_matches("graphs/all/")));
    assert_eq!((found.len(), &found[..3]), (4, &["F.scalar.json", "___f.scalar.json", "f.scalar.2.json"][..]));
    for arguments in ["export many.ll", "export many.ll -o -", "export many.ll -o one.json"] {
        run(&scratch, arguments).fails_with(2);
    }
    assert!(run(&scratch, "export many.ll -o out --family lds").fails_with(1).contains("its graphs are: scalar"));
}

#[test]
fn the_budgets_of_saturation_can_be_set() {
    let scratch = Scratch::new();
    let sum: String = (1..9).map(|n| format!("%s{n} = add i32 %s{}, %a{n}\n", n - 1)).collect();
    let arguments: String = (1..9).map(|n| format!(", i32 %a{n}")).collect();
    scratch.write("sum.ll", format!("define i32 @f(i32 %s0{arguments}) {{\n{sum} ret i32 %s8 }}"));
    scratch.write("assoc.rules", "(equal regroup (add (add ?x ?y) ?z) (add ?x (add ?y ?z)))");
    let grown = |limits: &str| {
        let arguments = format!("sum.ll --rules assoc.rules -o /dev/null --report - {limits}");
        let report: Value = serde_json::from_str(&run(&scratch, arguments.trim()).succeeds()).unwrap();
        let function = &report["rounds"][0]["functions"][0];
        (function["nodes"].as_u64().unwrap(), function["stop"].as_str().unwrap().to_owned())
    };
    let (usual, large) = (grown(""), grown("--max-nodes 5000"));
    assert!(usual.0 < 700 && large.0 > 2 * usual.0 && large.1 == "node-limit", "{usual:?} {large:?}");
    assert_eq!([grown("--max-iterations 1").1, grown("--max-steps 5").1], ["iteration-limit", "step-limit"]);
    let compared =
        run(&scratch, "compare sum.ll --rules assoc.rules --extractors tree --format json --max-nodes 30").succeeds();
    assert!(rows(&compared)[0]["nodes"].as_u64() < Some(40));
}

#[test]
fn each_cost_models_choice_is_priced_by_the_other_and_by_llc() {
    let scratch = Scratch::new();
    scratch.write(
        "two.ll",
        "target triple = \"x86_64-linux-gnu\"
        define i32 @same(i32 %x) { %y = add i32 %x, 0 ret i32 %y }
        define i32 @other(i32 %x, i32 %y) { %z = mul i32 %x, 8 ret i32 %z }",
    );
    scratch.write("dear-shift.toml", "format = 1\n[scalar]\nshl = 50\n");
    let arguments = "compare two.ll --cost speed --cost dear-shift.toml";
    let rows = rows(&run(&scratch, &format!("{arguments} --choices --format json")).succeeds());
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["differs"])), [false, false, true, true]);
    let cost = |row: usize, model: &str| rows[row]["cost_under"][model].as_f64().unwrap();
    assert!(
        cost(2, "speed") < cost(3, "speed") && cost(2, "dear-shift.toml") > 40.0 && cost(3, "dear-shift.toml") < 10.0
    );
    // `mov eax, edi` and `ret`.
    assert_eq!(rows[0]["bytes"], 3);
    let table = run(&scratch, arguments).succeeds();
    assert!(
        table.contains("cost_under_dear-shift.toml")
            && table.contains("two.ll  other")
            && !table.contains("two.ll  same")
    );
}

#[test]
fn cost_models_and_rule_sets_are_compared() {
    let scratch = Scratch::new();
    scratch.write("idle.rules", "(equal idle (sub ?x 0) ?x)");
    let arguments = "compare in.ll --extractors search --format json --cost speed --cost size";
    let rows = rows(&run(&scratch, arguments).args(["--rules", "default", "--rules", "idle.rules"]).succeeds());
    assert_eq!(rows.len(), 4);
    assert_eq!([&rows[0]["cost_model"], &rows[3]["cost_model"]], ["speed", "size"]);
    for row in rows {
        assert_eq!(row["dag_cost"] == row["input_cost"], row["rules"] == "idle.rules", "{row}");
    }
}

#[test]
fn a_bad_file_does_not_stop_a_folder() {
    let scratch = Scratch::new();
    scratch.write("broken.json", "{");
    scratch.write("broken.ll", "define");
    scratch.write("good.json", SHARED);
    let errors = run(&scratch, "compare . --format json -o out").fails_with(1);
    assert!(errors.contains("broken.json") && errors.contains("broken.ll"), "{errors}");
    let rows = rows(&scratch.read("out"));
    assert_eq!(rows.len(), 8);
    assert_eq!([&rows[0]["dag_cost"], &rows[0]["lower_bound"], &rows[3]["lower_bound"]], [6.5, 3.5, 4.0]);
    assert_eq!([&rows[0]["optimal"], &rows[3]["optimal"]], [false, true]);

    let earlier = scratch.read("out");
    run(&scratch, "compare broken.json -o out").fails_with(1);
    assert_eq!(scratch.read("out"), earlier);
    run(&scratch, "compare good.json --time-limit nan").fails_with(2);
}

#[test]
fn a_users_extractor_joins_and_is_checked() {
    struct Idle;
    impl Extractor for Idle {
        fn name(&self) -> &str {
            "idle"
        }

        fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
            Ok(Selection::new(problem))
        }
    }
    let cases = ["one", "two"].map(|suite| Case::new("g", suite, shared().into_problem()));
    let comparison = Comparison::run(&cases, &[&Tree, &Idle, &Greedy], || ());
    assert!(comparison.failures[1].starts_with("g: idle: the extractor chose no node"));
    let summary = comparison.summary();
    let [.., tree, idle, greedy] = &summary[..] else { panic!("{summary:?}") };
    assert_eq!((summary.len(), &tree.suite, tree.dag_cost, tree.best, greedy.best), (9, &None, 13.0, 0, 2));
    assert_eq!((idle.graphs, idle.failed, comparison.to_table().matches(" wrong ").count()), (0, 2, 2));
    assert!((tree.mean_ratio.unwrap() - 6.5 / 4.0).abs() < 1e-9);
}

#[test]
fn names_stay_text_in_every_format() {
    let case = Case::new("=a,\"<script>\u{1b}", "<b>", shared().into_problem());
    let comparison = Comparison::run(&[case], &[&Tree], || ());
    assert!(comparison.to_csv().contains("\n\"'=a,\"\"<script>\u{1b}\",tree,6.5,"));
    assert!(!comparison.to_table().contains('\u{1b}'));
    let page = comparison.to_html();
    assert_eq!(["<script>", "<b>", "<figure>", "http"].map(|text| page.matches(text).count()), [1, 0, 1, 0]);
}
