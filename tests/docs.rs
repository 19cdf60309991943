//! Runs the commands that the manual shows.
//!
//! A `sh` block must succeed. In a `console` block each `$ ` line is a command, perhaps with a here-document, and the
//! lines after it are what it prints, with `...` for anything. The blocks of one page share a folder.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::support::{Scratch, plugin_path, repository, require_test_tools, tool};

/// These build, measure or prove the project itself, which other tests do, or need files that only a reader has.
const NOT_RUN: [&str; 6] = ["make", "cargo", "cmake", "scripts/", "git", "eqopt prove  "];

/// The files that the pages take for granted.
const SET_UP: &str = r#"
ln -s "$ROOT/examples" "$ROOT/rules" .
mkdir -p .local/lib && ln -s "$PLUGIN" .local/lib/
cp examples/demo.c k.c
cp "$ROOT/tests/files/globalize/Inputs/team_tile.c" kernel.c
cp "$ROOT/tests/files/lds/Inputs/14_ir_forms.ll" kernels.ll
echo 'define i32 @f(i32 %x) { %y = mul i32 %x, 8 ret i32 %y }' | tee in.ll | llvm-as -o in.bc
echo '(refine mine (sub (add ?x ?y) ?y) ?x)' > mine.rules
"#;

/// Each command, with what it must print.
fn commands(page: &str) -> Vec<(String, Option<String>)> {
    let mut commands = Vec::new();
    for (kind, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if kind == "sh" {
            commands.extend(block.replace("\\\n", "").lines().map(|line| (line.to_owned(), None)));
        } else if kind == "console" {
            commands.extend(format!("\n{block}").split("\n$ ").skip(1).map(|part| {
                let end = part.find("\nEND").map(|at| at + 4).or(part.find('\n')).unwrap_or(part.len());
                (part[..end].to_owned(), Some(part[end..].trim().to_owned()))
            }));
        }
    }
    commands
        .retain(|(command, _)| !command.ends_with(" make") && !NOT_RUN.iter().any(|start| command.starts_with(start)));
    commands
}

fn fits(shown: &str, printed: &str) -> bool {
    let Some((first, rest)) = shown.split_once("...") else { return shown.trim() == printed.trim() };
    let Some(printed) = printed.trim_start().strip_prefix(first.trim()) else { return false };
    (0..=printed.len()).any(|skip| printed.get(skip..).is_some_and(|tail| fits(rest, tail)))
}

fn run_page(path: &Path) -> Result<usize, String> {
    let (scratch, commands) = (Scratch::new(), commands(&fs::read_to_string(path).unwrap()));
    for (command, shown) in [(SET_UP.to_owned(), None)].iter().chain(&commands) {
        let mut shell = tool("bash");
        shell.args(["-eo", "pipefail", "-c", &format!("exec 2>&1\n{command}")]).env("ROOT", repository(""));
        shell.env("PLUGIN", plugin_path()).env("HOME", scratch.folder());
        let output = shell.current_dir(scratch.folder()).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() || shown.as_ref().is_some_and(|shown| !fits(shown, &printed)) {
            return Err(format!("{}: {}\n$ {command}\n{printed}", path.display(), output.status));
        }
    }
    Ok(commands.len())
}

#[test]
fn the_commands_in_the_manual_work() {
    require_test_tools();
    let pages = fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let pages: Vec<PathBuf> = pages.chain(["README.md", "rules/README.md"].map(repository)).collect();
    let (counts, failures): (Vec<_>, Vec<_>) = pages.par_iter().map(|page| run_page(page)).partition(Result::is_ok);
    assert!(failures.is_empty(), "{}", failures.into_iter().filter_map(Result::err).collect::<Vec<_>>().join("\n"));
    assert!(counts.into_iter().flatten().sum::<usize>() > 20);
}

#[test]
fn output_that_differs_from_the_manual_is_noticed() {
    assert!(fits("a\n...\nc", "a\nb\nc\n") && fits("", "\n"));
    assert!(!fits("a\n...\nc", "a\nb\n") && !fits("a", "a\nb") && !fits("", "warning"));
}
