//! Small kernels at the edge of each term's legality: one that gets it, and those that must not.

use eqopt::Report;

use super::GPUS;
use crate::gpu_model::{Launch, Model, Shape};
use crate::support::{Run, Scratch, eqopt};

const PRELUDE: &str = r#"
#include "gpu.h"
#define CALLED __attribute__((device, noinline))
#define FENCE() __scoped_atomic_thread_fence(__ATOMIC_ACQ_REL, __MEMORY_SCOPE_DEVICE)
#define FILL(a) for (U i = t; i < sizeof a / 4; i += 256) ((U *)a)[i] = in[i]; BARRIER()
// A frame at the limit, or at a step of occupancy.
#ifdef __NVPTX__
#define FULL 49152
#else
#define FULL 32768
#endif
typedef U Quad __attribute__((ext_vector_type(4)));
extern SHARED __attribute__((aligned(16))) U pool[];
static __attribute__((device)) U *volatile slot;
static CALLED U peek(const U *p, U i) { return p[i]; }
static CALLED U climb(const U *p, U i) { return i < 64 ? p[i] : climb(p + 64, i - 64) * i ^ 5; }
"#;

/// Under costs with which only legality stands in a term's way.
fn check(options: &[&str], rules: &str, cases: &[(&str, &str)]) {
    check_under("instruction = 0\nregister = 0\nmost-addresses = 1000", options, rules, cases);
}

/// Optimizes each body as a kernel of 32 x 8 threads, and runs it before and after. Its notes must have the text beside
/// it, or lack that text if it starts with `!`.
fn check_under(prices: &str, options: &[&str], rules: &str, cases: &[(&str, &str)]) {
    let kernel = |(index, (body, _)): (usize, &(&str, &str))| {
        format!("KERNEL(256) k{index}(const U *in, U *out, U n) {{ U x = ID(x), y = ID(y), t = x + 32 * y; {body} }}\n")
    };
    let (scratch, model) = (Scratch::new(), Model::new());
    let source = scratch.write("in.cu", PRELUDE.to_owned() + &cases.iter().enumerate().map(kernel).collect::<String>());
    let launch = |index| Launch {
        kernel: format!("k{index}"),
        shape: Shape([32, 8, 1]),
        n: 3,
        // This ends inside a group of any swizzle.
        dynamic_bytes: 4096 + 4,
        in_place: false,
    };
    let launches = Vec::from_iter((0..cases.len()).map(launch));
    let rules = if rules.is_empty() { "layout".into() } else { scratch.write("own.rules", rules) };
    let costs = scratch.write("costs.toml", format!("format = 1\n[layout]\n{prices}\n"));
    for gpu in GPUS {
        let original = gpu.clang(&source, "-O2").succeeds();
        let mut command = eqopt();
        command.arg(scratch.write("in.ll", &original)).arg("-S").args(options).arg("--rules").arg(&rules);
        let output = command.arg("--cost").arg(&costs).arg("--report").arg(scratch.path("report.json")).succeeds();
        let report: Report = serde_json::from_str(&scratch.read("report.json")).unwrap();
        gpu.assemble(&output, "-O0");
        let outcomes = model.run(&original, &launches).into_iter().zip(model.run(&output, &launches));
        for ((launch, (body, expected)), (old, new)) in launches.iter().zip(cases).zip(outcomes) {
            assert!(old.fault.is_none() && new.fault.is_none() && old.result == new.result, "{body}: {old:?}, {new:?}");
            let notes = report.rounds[0].notes.iter().filter(|note| note.function.as_ref() == Some(&launch.kernel));
            let notes = Vec::from_iter(notes.map(|note| note.message.as_str())).join("\n");
            let (text, is_wanted) = expected.strip_prefix('!').map_or((*expected, true), |text| (text, false));
            assert_eq!(notes.contains(text), is_wanted, "{body}\non {gpu:?}, `{expected}` in:\n{notes}");
        }
    }
}

#[test]
fn an_array_changes_only_if_every_access_is_seen() {
    let tile = |read: &str| format!("SHARED U a[1024]; FILL(a); U at = x * 32 + y; {read}");
    let cases = [
        ("out[t] = a[at];", " -> "),
        ("out[t] = peek(a, at) + peek(a + 1, at) + peek(in, t);", " -> "),
        ("U *p = a + at; for (U i = 0; i < n; i++, p += in[i] & 3) out[t] += *p;", " -> "),
        ("U four[4]; __builtin_memcpy(four, a + at, 16); out[t] = four[0] + four[1] * four[3] + four[2];", " -> "),
        ("if (t == 0) slot = a; BARRIER(); out[t] = slot[t] + a[at];", "its address is stored"),
        ("out[t] = a[at] + *(U *)((unsigned long)(a + t) ^ n >> 8);", "its address becomes an integer"),
        ("out[t] = a[at] + climb(a, t);", "its address is passed to `climb`"),
        ("out[t] = a[at] + (n & 1 ? a : in)[t];", "a pointer may lead to it or elsewhere"),
        ("__builtin_memcpy(out + t, a + t, n); out[256 + t] = a[at];", "a length that is not fixed"),
    ]
    .map(|(read, expected)| (tile(read), expected));
    check(&[], "", &cases.each_ref().map(|(body, expected)| (body.as_str(), *expected)));
}

#[test]
fn an_array_grows_only_where_there_is_room() {
    let only_padding = "(refine pad (in-banks (declared ?a)) (in-banks (padded 128 4 (declared ?a))))";
    check(
        &[],
        only_padding,
        &[
            ("SHARED U a[1024]; FILL(a); out[t] = a[x * 32 + y];", "`a` padded"),
            (
                "SHARED U a[1024], b[FULL / 4 - 1024]; FILL(a); b[t] = t; BARRIER(); out[t] = a[x * 32 + y] + b[t ^ n];",
                "!padded",
            ),
            // The launch may have asked for all that is left.
            ("SHARED U a[1024]; FILL(a); pool[t] = t; BARRIER(); out[t] = a[x * 32 + y] + pool[t ^ n];", "!padded"),
            ("for (U i = t; i < 1024; i += 256) pool[i] = in[i]; BARRIER(); out[t] = pool[x * 32 + y];", "!padded"),
        ],
    );
}

#[test]
fn a_swizzle_stays_inside_the_bytes_of_the_launch() {
    // Word 1024 would move to 1025.
    let swizzle =
        "(refine swizzle (in-banks (declared ?a)) (in-banks (swizzled 4 5 5 (swizzled 4 1 10 (declared ?a)))))";
    let body =
        "for (U i = t; i < 1022 + n; i += 256) pool[i] = in[i]; BARRIER(); out[t] = pool[x * 32 + y] + pool[1021 + n];";
    check(&[], swizzle, &[(body, "`pool` swizzled")]);
    check(&["--block-shape", "32x8"], swizzle, &[(body, "`pool` swizzled")]);
}

#[test]
fn an_access_is_split_unless_it_must_stay_whole() {
    let swizzle = "(refine swizzle (in-banks (declared ?a)) (in-banks (swizzled 4 5 5 (declared ?a))))";
    let tile =
        |wide: &str| format!("SHARED __attribute__((aligned(16))) U a[1024]; FILL(a); out[t] = a[x * 32 + y]; {wide}");
    let atomic =
        "BARRIER(); __scoped_atomic_fetch_add((unsigned long *)a + t, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);";
    check(
        &[],
        swizzle,
        &[
            (&tile("((Quad *)out)[64 + t] = ((Quad *)a)[t];"), "`a` swizzled"),
            (&tile("((Quad *)out)[64 + t] = ((volatile Quad *)a)[t];"), "!swizzled"),
            (&tile(atomic), "!swizzled"),
        ],
    );
}

#[test]
fn only_bytes_that_no_index_reaches_are_unpadded() {
    let unpad = "(refine unpad (in-banks (declared ?a)) (in-banks (unpadded 132 4 (declared ?a))))";
    let diagonal = |columns: &str| {
        format!(
            "SHARED U a[32][33]; for (U i = y; i < 32; i += 8) a[i][x] = in[i * 32 + x]; {columns} BARRIER(); out[t] = a[x][(31 - x) % 32];"
        )
    };
    check(
        &["--block-shape", "32x8"],
        unpad,
        &[
            (&diagonal(""), "`a` unpadded"),
            (&diagonal("if (y == 0) a[x][32] = n;"), "!unpadded"),
            (&diagonal("BARRIER(); if (y == 0) a[x][in[0] % 33] = n;"), "!unpadded"),
        ],
    );
}

#[test]
fn only_cells_of_one_thread_go_to_registers() {
    let own = "SHARED U a[256]; a[t] = in[t]; for (U i = 0; i < n; i++) { BARRIER(); if (in[i] & 1) a[t] += i; } out[t] = a[t];";
    check(&[], "", &[(own, "!registers")]);
    check(
        &["--block-shape", "32x8"],
        "",
        &[
            (own, "`a` kept in registers"),
            (
                "SHARED U a[32]; if (y == 0) a[x] = in[x]; BARRIER(); if (y == 0) out[x] = a[x];",
                "`a` kept in registers",
            ),
            ("SHARED U a[32]; if (y == 0) a[x] = in[x]; BARRIER(); out[t] = a[x];", "!registers"),
            ("SHARED U a[256]; a[t] = in[t]; BARRIER(); out[t] = a[t ^ 1];", "!registers"),
            ("SHARED U a[256]; a[t] = in[t]; BARRIER(); out[t] = a[t + (n >> 8)];", "!registers"),
            ("SHARED U a[256]; a[t] = in[t]; BARRIER(); out[t] = ((unsigned char *)(a + t))[1];", "!registers"),
            ("SHARED U a[256]; a[t] = in[t]; BARRIER(); out[t] = peek(a, t) + peek(in, t);", "!registers"),
        ],
    );
}

#[test]
fn only_a_barrier_that_orders_nothing_goes() {
    let twice = "SHARED U a[256]; a[t] = in[t]; BARRIER(); U v = a[t ^ 1]; BARRIER();";
    let after = |rest: &str| format!("{twice} {rest}");
    check(
        &["--block-shape", "32x8"],
        "",
        &[
            (&after("out[t] = v;"), "barrier removed"),
            (&after("a[t ^ 1 ^ n >> 8] = v + 1; out[t] = a[t ^ 1];"), "!barrier removed"),
            (&after("a[t] = v; BARRIER(); out[t] = a[t ^ 2];"), "!barrier removed"),
            (&after("__scoped_atomic_fetch_add(out, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);"), "!barrier removed"),
            ("out[t] = in[t]; BARRIER(); out[256 + t] = out[t ^ 1];", "!barrier removed"),
            // Those who write never reach the second barrier.
            (
                "SHARED U a[256]; if (t >= 128) a[t] = in[t]; BARRIER(); if (t >= 128) return; BARRIER(); out[t] = a[t + 128];",
                "!barrier removed",
            ),
            // The fence speaks for all threads only between the two.
            ("out[t] = t; BARRIER(); if (t == 0) FENCE(); BARRIER();", "!barrier removed"),
            // The second barrier orders this trip's read against the next trip's write.
            (
                "SHARED U a[256]; U v = t; for (U i = 0; i < n; i++) { a[t] = v; BARRIER(); v += a[t ^ 1]; BARRIER(); } out[t] = v;",
                "!barrier removed",
            ),
        ],
    );
}

#[test]
fn a_shape_that_the_kernel_rules_out_is_ignored() {
    let own = "SHARED U a[256]; a[t] = in[t]; BARRIER(); out[t] = a[t];";
    check(&["--block-shape", "k0=512", "--block-shape", "32,8"], "", &[(own, "512x1 is ignored"), (own, "registers")]);
}

#[test]
fn a_loop_may_not_keep_many_swizzled_addresses() {
    let columns = |count: u32| {
        let reads = String::from_iter((0..count).map(|k| format!("s = s * 3 + pool[x * {} % 32 * 32 + y];", k + 2)));
        let trip = format!("BARRIER(); {reads} BARRIER(); pool[t] = s;");
        format!("for (U i = t; i < 1024; i += 256) pool[i] = in[i]; U s = 0; while (n--) {{ {trip} }} out[t] = s;")
    };
    check_under("", &["--block-shape=32x8"], "", &[(&columns(6), "swizzled"), (&columns(24), "!swizzled")]);
    check(&["--block-shape=32x8"], "", &[(&columns(24), "swizzled")]);
}

#[test]
fn an_unrolled_loop_may_not_keep_many_swizzled_addresses() {
    // No stretch between barriers computes many addresses, but the second trip uses them all again.
    let columns = |trips: usize| {
        let read = |k| format!("BARRIER(); s = s * 3 + pool[x * {k} % 32 * 32 + y]; BARRIER(); pool[t] = s;");
        let reads = String::from_iter((2..26).map(read)).repeat(trips);
        format!("for (U i = t; i < 1024; i += 256) pool[i] = in[i]; U s = 0; {reads} out[t] = s;")
    };
    check_under("", &["--block-shape=32x8"], "", &[(&columns(1), "swizzled"), (&columns(2), "!swizzled")]);
}
