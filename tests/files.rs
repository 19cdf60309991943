//! Runs the `; RUN:` or `// RUN:` lines of every source file under `tests/files`, as LLVM's `lit` would.
//!
//! Each command runs in bash with `pipefail`, in a scratch folder, with `eqopt` and LLVM 22's tools
//! on PATH. A trailing `\` continues it on the next such line. `%s` is the file, `%S` its folder,
//! `%t` a scratch path, `%P` the plugin and `%%` a percent sign. Folders named `Inputs` hold no tests.
//! In a file that mentions NVPTX, each such module that `eqopt` writes must pass `ptxas`.
//!
//! `EQOPT_FILES=scalar/shift cargo test files` runs the files whose path contains that text.

use std::path::{Path, PathBuf};
use std::{env, fs};

use rayon::prelude::*;

use crate::support::{Scratch, plugin_path, repository, require_test_tools, tool, with_ptxas};

/// Turns a miscompiled loop into a failure rather than a hung suite.
const TIME_LIMIT: &str = "120s";

const EXTENSIONS: [&str; 7] = ["ll", "c", "cpp", "cl", "cu", "hip", "rules"];

#[test]
fn file_tests() {
    require_test_tools();
    let root = repository("tests/files");
    let filter = env::var("EQOPT_FILES").unwrap_or_default();
    let mut files = tests_under(&root);
    files.retain(|file| {
        let relative = file.strip_prefix(repository("")).unwrap();
        relative.to_string_lossy().contains(&filter)
    });
    files.sort();
    assert!(!files.is_empty(), "no file test matches {filter:?}");

    let failures: Vec<String> = files.par_iter().filter_map(|file| run_file(file).err()).collect();
    assert!(failures.is_empty(), "{} of {} file tests failed\n\n{}", failures.len(), files.len(), failures.join("\n"));
}

#[test]
fn the_runner_reports_failures() {
    let scratch = Scratch::new();
    let run = |text: &str| run_file(&scratch.write("it's a test.ll", text));
    assert_eq!(run("; RUN: cp %s %t && \\\n; RUN: cmp %t %S/*.ll"), Ok(()));
    for (text, complaint) in [
        ("; RUN: true\n; RUN: false | true", ":2: "),
        ("; RUN: echo 100%% >&2; false", "100%\n"),
        ("; RUN: true \\", "unfinished"),
        ("; RUN true", "no RUN line"),
    ] {
        let failure = run(text).unwrap_err();
        assert!(failure.contains(complaint), "{failure}");
    }
}

fn tests_under(folder: &Path) -> Vec<PathBuf> {
    let mut tests = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() && !path.ends_with("Inputs") {
            tests.extend(tests_under(&path));
        } else if path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known)) {
            tests.push(path);
        }
    }
    tests
}

fn run_file(file: &Path) -> Result<(), String> {
    let name = file.display();
    let text = fs::read(file).unwrap();
    let commands = run_lines(&String::from_utf8_lossy(&text)).map_err(|why| format!("{name}: {why}"))?;
    let scratch = Scratch::new();
    let mentions_nvptx = ["nvptx", "=sm_"].iter().any(|word| String::from_utf8_lossy(&text).contains(word));
    for (line, command) in commands {
        let mut timeout = tool("timeout");
        let output = if mentions_nvptx { with_ptxas(&mut timeout) } else { &mut timeout }
            .args([TIME_LIMIT, "bash", "-o", "pipefail", "-c"])
            .arg(substitute(&command, file, &scratch.path("t")))
            .current_dir(scratch.folder())
            .output()
            .unwrap();
        if !output.status.success() {
            let stdout = String::from_utf8_lossy(&output.stdout);
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(format!("{name}:{line}: {}\n$ {command}\n{stdout}{stderr}", output.status));
        }
    }
    Ok(())
}

/// Each command, with the number of the line on which it ends.
fn run_lines(text: &str) -> Result<Vec<(usize, String)>, &'static str> {
    let mut commands = Vec::new();
    let mut pending = String::new();
    for (index, line) in text.lines().enumerate() {
        let Some(part) = ["; RUN:", "// RUN:"].iter().find_map(|start| line.trim().strip_prefix(start)) else {
            continue;
        };
        match part.trim_start().strip_suffix('\\') {
            Some(start) => pending += start,
            None => commands.push((index + 1, std::mem::take(&mut pending) + part.trim_start())),
        }
    }
    if !pending.is_empty() {
        Err("unfinished RUN line")
    } else if commands.is_empty() {
        Err("no RUN line")
    } else {
        Ok(commands)
    }
}

fn substitute(command: &str, file: &Path, temporary: &Path) -> String {
    let mut pieces = command.split('%');
    let mut result = pieces.next().unwrap().to_owned();
    while let Some(piece) = pieces.next() {
        let path = match piece.chars().next() {
            Some('s') => file,
            Some('S') => file.parent().unwrap(),
            Some('t') => temporary,
            Some('P') => &plugin_path(),
            next => {
                result.push('%');
                result += if next.is_some() { piece } else { pieces.next().unwrap_or_default() };
                continue;
            }
        };
        result += &shlex::try_quote(&path.to_string_lossy()).unwrap();
        result += &piece[1..];
    }
    result
}
