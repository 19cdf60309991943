//! The programs under `tests/files/lds/Inputs`.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

use super::model::Model;
use super::{HIP, TARGETS, for_any_processor, frames, is_lowered, link, lower, restrictions};
use crate::support::{Run, Scratch, eqopt, plugin_path, repository, tool};

/// Lines of program, kernel, frame under LLVM's default strategy, and frame under eqopt.
const FRAMES: &str = include_str!("frames.txt");

fn compile(name: &str) -> String {
    let source = repository("tests/files/lds/Inputs").join(name);
    match name.rsplit('.').next().unwrap() {
        "cl" => super::compile(&source, "-target amdgcn-amd-amdhsa -mcpu=gfx90a -cl-std=CL2.0"),
        "hip" => super::compile(&source, HIP),
        _ => for_any_processor(tool("opt-22").arg("-S").arg(source).succeeds()),
    }
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn each_program_reaches_its_frames_and_computes_the_same_in_every_form() {
    let rows: Vec<Vec<_>> =
        FRAMES.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_whitespace().collect()).collect();
    let mut programs: Vec<_> = rows.chunk_by(|a, b| a[0] == b[0]).collect();
    assert_eq!(programs.len(), fs::read_dir(repository("tests/files/lds/Inputs")).unwrap().count());
    programs.reverse();
    let model = Model::new();
    programs.par_iter().enumerate().for_each(|(turn, rows)| {
        let (scratch, name) = (Scratch::new(), rows[0][0]);
        let text = compile(name);
        let (original, results) = (scratch.write("original.ll", &text), model.run(&text));
        assert!(!results.contains("FAULT"), "{name}: {results}");

        let mut outputs = vec![lower(&original, &[])];
        assert!(is_lowered(&outputs[0]), "{name} is not lowered");
        let expected = rows.iter().map(|row| (row[1].to_owned(), row[3].parse().unwrap())).collect();
        assert!(
            rows.iter().all(|row| row[2].parse::<u64>().unwrap() >= row[3].parse().unwrap()),
            "{name} loses to LLVM"
        );
        for without in restrictions() {
            let output = lower(&original, &["--without", &without]);
            // Not every form can serve every function.
            if is_lowered(&output) && !outputs.contains(&output) {
                outputs.push(output);
            }
        }
        for (index, output) in outputs.iter().enumerate().rev() {
            assert_eq!(model.run(output), results, "{name}, output {index}");
            let lowered = scratch.write("lowered.ll", output);
            // The default output meets every target. The others take turns.
            let target = TARGETS[(turn + index) % TARGETS.len()];
            let ours = frames(&lowered, target);
            let optimized = scratch.write("optimized.ll", tool("opt-22").args(["-O2", "-S"]).arg(&lowered).succeeds());
            for other in TARGETS.into_iter().filter(|&other| (other == target) != (index == 0)) {
                assert_eq!(frames(&optimized, other), ours, "{name}, output {index}, {other}");
            }
            assert!(index > 0 || ours == expected, "{name}: {ours:?}");
        }
    });
}

/// `module` after the command and after the plugin, each with the default rules.
fn optimized(module: &Path) -> [String; 2] {
    let mut opt = tool("opt-22");
    opt.arg("-load-pass-plugin").arg(plugin_path()).args(["-passes=eqopt", "-S"]).env("EQOPT_FLAGS", "--mcpu gfx90a");
    [eqopt().args(["-S", "--mcpu", "gfx90a"]).arg(module).succeeds(), opt.arg(module).succeeds()]
}

#[test]
fn launches_in_two_dimensions_compute_the_same() {
    let (model, scratch) = (Model::new(), Scratch::new());
    for name in ["folded-launch.hip", "two-dimensions.hip"] {
        let module = super::compile(&repository("tests/files/lds").join(name), HIP);
        let results = model.run(&module);
        assert!(!results.contains("FAULT"), "{name}: {results}");
        for output in optimized(&scratch.write("in.ll", &module)) {
            assert!(is_lowered(&output), "{name}");
            assert_eq!(model.run(&output), results, "{name}");
        }
    }
}

#[test]
fn the_halves_of_a_program_compute_the_same_once_linked() {
    let (model, scratch) = (Model::new(), Scratch::new());
    let half = |name: &str| {
        let source = repository("tests/files/lds/linked-later.hip");
        scratch.write(name, super::compile(&source, &format!("{HIP} -fgpu-rdc -cuid={name} -D{name}")))
    };
    let (client, library) = (half("CLIENT"), half("LIBRARY"));
    let results = model.run(&link(&client, &library));
    assert!(!results.contains("FAULT"), "{results}");
    for (client, library) in optimized(&client).into_iter().zip(optimized(&library)) {
        assert_eq!(model.run(&link(&scratch.write("a.ll", client), &scratch.write("b.ll", library))), results);
    }
}

/// `module` with the second variable of a function on the bytes of the first. Each is known by the words in its name.
fn overlay(module: &str, pair: [&str; 2]) -> String {
    let [kept, moved] = pair.map(|words| {
        let names = module
            .lines()
            .filter(|line| line.contains("addrspace(3) global"))
            .filter_map(|line| line.split(' ').next());
        names.into_iter().find(|name| words.split(' ').all(|word| name.contains(word))).expect(words)
    });
    let edit = |line: &str| if line.starts_with('@') { line.to_owned() } else { line.replace(moved, kept) };
    module.lines().map(edit).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_model_tells_wrong_overlays_from_right_ones() {
    let model = Model::new();
    // For each kernel, the pair, and whether overlaying it is right, is a race, or only loses a value.
    let programs: [(_, &[_]); 3] = [
        (
            "10_wrong_weak_sync.cl",
            &[
                ("no_barrier", ["no_barrier first", "no_barrier second"], "race"),
                ("skipped_barrier", ["skipped first", "skipped second"], "race"),
                ("wave_barrier_only", ["wave first", "wave second"], "race"),
            ],
        ),
        (
            "11_wrong_still_live.hip",
            &[("carried", ["lanes", "history"], "lost"), ("escaped", ["lanes", "backup"], "lost")],
        ),
        ("12_branches.hip", &[("by_wave", ["sums", "mixes"], "race"), ("by_argument", ["wide", "narrow"], "right")]),
    ];
    programs.par_iter().for_each(|&(program, overlays)| {
        let module = compile(program);
        let before = model.run(&module);
        for &(kernel, pair, expected) in overlays {
            let after = model.run(&overlay(&module, pair));
            let changed: Vec<_> = after
                .lines()
                .filter(|line| line.starts_with(kernel) && !before.contains(&format!("{line}\n")))
                .collect();
            let races = changed.iter().any(|line| line.contains("FAULT: race"));
            let verdict = if races {
                "race"
            } else if changed.is_empty() {
                "right"
            } else {
                "lost"
            };
            assert_eq!(verdict, expected, "{kernel}: {after}");
        }
    });
}

/// The fibers wait at any barrier, so with a weak one the results are right and only the history of accesses tells.
#[test]
fn the_model_finds_races_that_do_not_change_the_results() {
    let (model, module) = (Model::new(), compile("14_ir_forms.ll"));
    let results = model.run(&module);
    for (right, weak) in [
        ("fence syncscope(\"workgroup\") release", ""),
        ("fence syncscope(\"workgroup\") acquire", ""),
        ("\"workgroup\"", "\"wavefront\""),
        ("\"workgroup\"", "\"workgroup-one-as\""),
    ] {
        let weakened = model.run(&module.replace(right, weak));
        assert!(
            weakened.lines().zip(results.lines()).all(|(new, old)| new.starts_with(&format!("{old} FAULT: race"))),
            "{weakened}"
        );
    }
}

#[test]
fn the_model_notices_accesses_outside_the_frame_or_off_their_alignment() {
    let scratch = Scratch::new();
    let (model, lowered) = (Model::new(), lower(&scratch.write("in.ll", compile("14_ir_forms.ll")), &[]));
    assert!(model.run(&lowered.replace("[2056 x i8]", "[2052 x i8]")).contains("outside the frame"));
    assert!(model.run(&lowered.replace(" %p, align 4", " %p, align 8")).contains("misaligned"));
}
