//! Random loop nests, run before and after the loop rules.
//!
//! `EQOPT_LOOP_PROGRAMS=100 cargo test random_nests` tries more than the few that run by default.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::support::{Scratch, repository, tool};

const NESTS_PER_PROGRAM: usize = 25;
const ROTATING: &str = "function(sroa,early-cse,simplifycfg,loop(loop-rotate),instcombine<no-verify-fixpoint>)";

/// Makes any saving of cycles worth having, so that many nests change.
const EAGER: &str = "[loops]\ninstruction = 0\nleast-gain = 0\nrun-time-test = 0\n";

/// Each kernel gets small, empty and negative sizes, odd pitches, and pointers that may overlap.
const DRIVER: &str = r#"
unsigned pool[4000];
int main(void) {
  static const int sizes[] = {5, 0, 1, 6, -2, 3, 7}, pitches[] = {20, 4, 24, -3, 0}, gaps[] = {1500, 0, 1400, 1, -19, 60};
  for (int kernel = 0; kernel < sizeof kernels / sizeof *kernels; kernel++) {
    unsigned hash = 0;
    for (int i = 0; i < 4000; i++) pool[i] = i * 2654435761u;
    for (int t = 0; t < 210; t++)
      hash = hash * 31 + kernels[kernel](sizes[t % 7], sizes[t / 3 % 7], pitches[t % 5], pool + 900, pool + 900 + gaps[t % 6]);
    for (int i = 0; i < 4000; i++) hash = hash * 33 + pool[i];
    printf("%d %x\n", kernel, hash);
  }
}
"#;

fn header(depth: usize) -> impl Strategy<Value = String> {
    let forms = [
        "int @ = 0; @ < n; @++",
        "int @ = 0; @ < m; @++",
        "int @ = 1; @ <= m; @ += 2",
        "int @ = n - 1; @ >= 0; @--",
        "int @ = ^; @ < n; @++",
        "long @ = 0; @ <= ^; @++",
        "int @ = ^; @ != ^ + 2; @++",
        "unsigned char @ = 0; @ < 3; @++",
        "int @ = 3; @ > 0; @--",
        "@ = 0; @ < m; @++",
    ];
    let (own, outer) = (["i", "j", "k"][depth], ["2", "i", "j"][depth]);
    select(forms.to_vec()).prop_map(move |form| format!("for ({})", form.replace('@', own).replace('^', outer)))
}

fn cell(depth: usize) -> impl Strategy<Value = String> {
    let counter = || select(&["i", "j", "k"][..depth]);
    let row = prop_oneof![3 => Just(["i", "j", "k"][depth - 1]), 1 => counter()];
    let column = prop_oneof![3 => Just("i"), 1 => counter()];
    let shift = || select(&["", "", "", " + 1", " + 2"][..]);
    (select(&["a", "b"][..]), row, shift(), select(&["p", "p", "p", "32"][..]), column, shift()).prop_map(
        |(array, row, down, pitch, column, right)| format!("{array}[({row}{down}) * {pitch} + {column}{right}]"),
    )
}

fn statement(depth: usize) -> impl Strategy<Value = String> {
    let forms = [
        "X = X * 3 + Y + i;",
        "X = X * 5 + Y;",
        "X = Y * 7 + 1;",
        "if (Y & 3) X = X / (Y & 3) + 5; else Y += 1;",
        "s = s * 3 + X;",
        "{ unsigned old = t; t = s + X; s = old; }",
        "X += t;",
    ];
    (select(forms.to_vec()), cell(depth), cell(depth)).prop_map(|(form, x, y)| form.replace('X', &x).replace('Y', &y))
}

/// A loop at `depth`, with loops inside it down to `deepest`.
fn nest(depth: usize, deepest: usize) -> BoxedStrategy<String> {
    let inner = || if depth == deepest { statement(depth + 1).boxed() } else { nest(depth + 1, deepest) };
    let extra = || prop_oneof![10 => Just(String::new()), 1 => statement(depth + 1), 1 => inner()];
    (header(depth), extra(), inner(), extra()).prop_map(|(head, a, b, c)| format!("{head} {{ {a} {b} {c} }}")).boxed()
}

fn program(runner: &mut TestRunner) -> String {
    let (mut text, mut names) = ("#include <stdio.h>\n".to_owned(), String::new());
    for index in 0..NESTS_PER_PROGRAM {
        let body = nest(0, [1, 1, 2, 1, 0][index % 5]).new_tree(runner).unwrap().current();
        text += &format!(
            "unsigned k{index}(int n, int m, int p, unsigned *a, unsigned *b) {{\n  \
             unsigned s = 1, t = 2; int i = 9, j = 9, k = 9;\n  {body}\n  return s * 3 + t + i + j * 5 + k;\n}}\n"
        );
        names += &format!("k{index}, ");
    }
    format!("{text}unsigned (*kernels[])(int, int, int, unsigned *, unsigned *) = {{{names}}};{DRIVER}")
}

#[test]
fn random_nests_keep_their_results() {
    let programs = std::env::var("EQOPT_LOOP_PROGRAMS").map_or(4, |count| count.parse().unwrap());
    let (mut runner, scratch, mut changed) = (TestRunner::deterministic(), Scratch::new(), 0);
    let inputs = repository("tests/files/loops/Inputs");
    scratch.write("eager.toml", EAGER);
    for index in 0..programs {
        let source = program(&mut runner);
        let mut compare = tool("bash");
        compare.arg(inputs.join("compare")).arg(scratch.write("nests.c", &source)).args(["--cost", "eager.toml"]);
        if index % 2 == 1 {
            compare.env("PASSES", ROTATING);
        }
        if index % 4 >= 2 {
            compare.env("RULES", format!("loops,{}", inputs.join("fission.rules").display()));
        }
        let output = compare.current_dir(scratch.folder()).output().unwrap();
        let [notes, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "{source}\n{notes}{errors}");
        assert!(!notes.contains("final dependence check"), "{source}\n{notes}");
        changed += notes.matches("rescheduled").count();
    }
    assert!(changed * 5 >= programs * NESTS_PER_PROGRAM, "only {changed} nests changed");
}
