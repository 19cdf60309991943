//! `eqopt extract`, and other programs as extractors.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use crate::compare::{SHARED, rows, run};
use crate::support::{Run, Scratch};

fn with_graph(graph: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("g.json", graph);
    scratch
}

/// Set cover, which no search proves soon.
fn hard() -> String {
    let (mut rng, mut nodes) = (fastrand::Rng::with_seed(1), serde_json::Map::new());
    for leaf in 0..150 {
        nodes.insert(format!("l{leaf}"), json!({"op": "leaf", "eclass": format!("L{leaf}"), "cost": rng.u8(20..40)}));
    }
    for way in 0..1200 {
        let children = [(); 2].map(|()| format!("l{}", rng.u8(..150)));
        nodes.insert(format!("w{way}"), json!({"op": "way", "eclass": way / 4, "children": children}));
    }
    json!({"nodes": nodes, "root_eclasses": Vec::from_iter(0..300)}).to_string()
}

#[test]
fn the_term_is_written_in_three_formats() {
    let scratch = with_graph(SHARED);
    let output = run(&scratch, "extract g.json").output().unwrap();
    assert_eq!([&output.stdout[..], &output.stderr], [&b"mul\n(double mul)\n"[..], b"cost 4, optimal\n"]);
    assert_eq!(run(&scratch, "extract g.json --root d").succeeds(), "\"mul \\\"2\\\"\"\n");
    assert_eq!(run(&scratch, "extract g.json --format dot").succeeds().matches("->").count(), 1);

    run(&scratch, "extract g.json --extractor tree -o term.json").succeeds();
    let term: Value = serde_json::from_str(&scratch.read("term.json")).unwrap();
    assert_eq!([&term["dag_cost"], &term["lower_bound"]], [6.5, 3.5]);
    assert_eq!(term["choices"], json!({"p": "product", "d": "scratch"}));
    // The term is a graph too.
    assert_eq!(rows(&run(&scratch, "compare term.json --format json").succeeds())[0]["dag_cost"], 6.5);
    run(&scratch, "extract g.json -o g.json").fails_with(2);
}

#[test]
fn every_extractor_takes_a_reward() {
    let scratch = with_graph(
        r#"{"nodes": {"leave": {"op": "leave", "eclass": "R", "cost": 0},
            "take": {"op": "take", "eclass": "R", "children": ["bonus"], "cost": 0},
            "bonus": {"op": "bonus", "eclass": "B", "cost": -1}}, "root_eclasses": ["R"]}"#,
    );
    let rows = rows(&run(&scratch, "compare g.json --format json").succeeds());
    assert!(rows.len() == 4 && rows.iter().all(|row| row["dag_cost"] == -1.0 && row["optimal"] == true), "{rows:?}");
}

#[test]
fn a_budget_in_steps_narrows_the_gap_and_is_plotted() {
    let scratch = with_graph(&hard());
    let gap = |budget| {
        let arguments = format!("compare g.json --extractors search --format json{budget}");
        rows(&run(&scratch, &arguments).succeeds())[0]["gap"].as_f64().unwrap()
    };
    assert!(gap(" --steps 12000000") < gap(""));
    let page = run(&scratch, "compare g.json --extractors greedy,search --steps 6000000 --format html").succeeds();
    assert_eq!(["<figure>", "class=\"cost\"", "<button>gap<"].map(|text| page.matches(text).count()), [1, 2, 2]);
}

#[test]
fn a_time_limit_ends_a_search_that_would_go_on() {
    let verdict = run(&with_graph(&hard()), "extract g.json --time-limit 0.3 -o /dev/null").output().unwrap();
    assert!(verdict.status.success() && String::from_utf8_lossy(&verdict.stderr).contains("lower bound"));
}

#[test]
fn programs_join_a_comparison_and_each_failure_gets_a_row() {
    let scratch = with_graph(SHARED);
    let programs = [
        ("first", r#"jq '{choices: [.nodes | to_entries | reverse[] | {(.value.eclass): .key}] | add}'"#, "ok", ""),
        ("boasts", r#"jq -n '{choices: {p: "product", d: "reuse"}, lower_bound: 5}'"#, "wrong", "claims"),
        ("lazy", "jq -n {choices:{}}", "wrong", "class `p`"),
        ("lost", r#"jq -n '{choices: {p: "q"}}'"#, "wrong", "`q` is not a node"),
        ("chatty", "echo hello", "wrong", "cannot be read"),
        ("dies", "sh -c 'echo out of luck >&2; kill -SEGV $$'", "crashed", "out of luck"),
        ("absent", "./absent", "crashed", "cannot run `./absent`"),
        ("floods", "yes", "crashed", "far more"),
        ("hangs", "sh -c 'sleep 600 & echo $! > child; wait'", "timeout", "no answer within"),
    ];
    let mut command = run(&scratch, "compare g.json --extractors search --time-limit 2 -o rows.json");
    for (name, program, ..) in programs {
        command.arg(format!("--external={name}={program}"));
    }
    command.fails_with(1);
    let rows = rows(&scratch.read("rows.json"));
    assert_eq!((rows.len(), &rows[1]["dag_cost"], &rows[1]["best_cost"]), (10, &json!(6.5), &json!(4.0)));
    for (row, (name, _, status, error)) in rows[1..].iter().zip(programs) {
        assert_eq!([&row["extractor"], &row["status"]], [name, status]);
        assert!(row["error"].as_str().unwrap_or("").contains(error), "{row}");
    }
    assert!(has_ended(&scratch.read("child")));
    run(&scratch, "compare g.json --external tree=true").fails_with(2);
}

fn has_ended(process: &str) -> bool {
    let is_running =
        || std::fs::read_to_string(format!("/proc/{}/stat", process.trim())).is_ok_and(|stat| !stat.contains(") Z"));
    eventually(|| !is_running())
}

fn eventually(holds: impl Fn() -> bool) -> bool {
    (0..3_000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    })
}

#[test]
fn a_program_ends_with_the_command_however_that_ends() {
    let scratch = with_graph(SHARED);
    let mut command = run(&scratch, "compare g.json --time-limit 600 --external");
    let mut eqopt =
        command.arg("slow=sh -c 'echo $$ > id; mv id child; sleep 600'").stdout(Stdio::null()).spawn().unwrap();
    assert!(eventually(|| scratch.path("child").exists()));
    eqopt.kill().unwrap();
    eqopt.wait().unwrap();
    assert!(has_ended(&scratch.read("child")));
}
