//! Runs the commands that the manual shows, and checks that what it links to or names exists.
//!
//! A `sh` block must succeed. In a `console` block each `$ ` line is a command, perhaps with a here-document, and the
//! lines after it are what it prints, with `...` for anything. The blocks of one page share a folder.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::support::{Scratch, plugin_path, repository, require_test_tools, tool};

/// These build, measure or prove the project itself, which other tests do, or need files that only a reader has.
const NOT_RUN: [&str; 5] = ["make", "cargo", "scripts/", "git", "eqopt prove  "];

/// The files that the pages take for granted.
const SET_UP: &str = r#"
ln -s "$ROOT/examples" "$ROOT/rules" .
mkdir -p .local/lib && ln -s "$PLUGIN" .local/lib/
cp examples/demo.c k.c
cp "$ROOT/tests/files/loops/Inputs/accumulate.f90" k.f90
cp "$ROOT/tests/files/loops/Inputs/accumulate.rs" k.rs
cp "$ROOT/tests/files/globalize/Inputs/team_tile.c" kernel.c
cp "$ROOT/tests/files/lds/Inputs/14_ir_forms.ll" kernels.ll
echo 'define i32 @f(i32 %x) { %y = mul i32 %x, 8 ret i32 %y }' | tee in.ll | llvm-as -o in.bc
echo '(refine mine (sub (add ?x ?y) ?y) ?x)' > mine.rules
"#;

/// A word that starts with one of these is a path from the root of the repository.
const FOLDERS: [&str; 13] = [
    ".ci/",
    "benches/",
    "costs/",
    "docs/",
    "examples/",
    "extract/",
    "fuzz/",
    "plugin/",
    "python/",
    "rules/",
    "scripts/",
    "src/",
    "tests/",
];

/// Stands for the reader's own family in a path.
const PLACEHOLDER: &str = "NAME";

fn files_under(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(repository(folder)).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path())
}

fn pages() -> Vec<PathBuf> {
    let manual = files_under("docs").filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    manual.chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "rules/README.md"].map(repository)).collect()
}

/// The lines outside fenced blocks.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// The target of each `[text](target)` that is not on the web.
fn links(page: &str) -> Vec<&str> {
    let starts = prose(page).flat_map(|line| line.split("](").skip(1));
    starts.map(|rest| rest.split(')').next().unwrap()).filter(|target| !target.starts_with("https://")).collect()
}

/// The name by which GitHub links to a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, ' ' | '-' | '_');
    heading.trim_start_matches('#').trim().to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

fn broken_links(path: &Path) -> Vec<String> {
    let page = fs::read_to_string(path).unwrap();
    let leads_somewhere = |link: &str| {
        let (file, section) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { path.to_owned() } else { path.parent().unwrap().join(file) };
        if section.is_empty() {
            return target.exists();
        }
        let target = fs::read_to_string(target).unwrap_or_default();
        prose(&target).any(|line| line.starts_with('#') && anchor(line) == section)
    };
    links(&page).into_iter().filter(|link| !leads_somewhere(link)).map(str::to_owned).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c)).map(|word| word.trim_end_matches('.'))
}

/// The paths in `text` that the repository lacks. A Rust file must be named in full, so that it can be checked.
fn missing_paths(text: &str) -> Vec<String> {
    let is_path =
        |word: &&str| FOLDERS.iter().any(|folder| word.starts_with(folder)) || word.ends_with(".rs") && *word != "k.rs";
    let paths = words(text).filter(is_path).filter(|path| !path.starts_with("../") && !path.contains(PLACEHOLDER));
    paths.filter(|path| !repository(path).exists()).map(str::to_owned).collect()
}

/// Fails with all that `faults` finds in `files`.
#[track_caller]
fn assert_none(files: impl IntoIterator<Item = PathBuf>, faults: impl Fn(&Path) -> Vec<String>) {
    let mut found = Vec::new();
    for file in files {
        found.extend(faults(&file).iter().map(|fault| format!("{}: {fault}", file.display())));
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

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
    let (counts, failures): (Vec<_>, Vec<_>) = pages().par_iter().map(|page| run_page(page)).partition(Result::is_ok);
    assert!(failures.is_empty(), "{}", failures.into_iter().filter_map(Result::err).collect::<Vec<_>>().join("\n"));
    assert!(counts.into_iter().flatten().sum::<usize>() > 40);
}

#[test]
fn output_that_differs_from_the_manual_is_noticed() {
    assert!(fits("a\n...\nc", "a\nb\nc\n") && fits("", "\n"));
    assert!(!fits("a\n...\nc", "a\nb\n") && !fits("a", "a\nb") && !fits("", "warning"));
}

#[test]
fn links_lead_somewhere() {
    assert_none(pages(), broken_links);
}

#[test]
fn the_paths_in_the_manual_exist() {
    assert_none(pages(), |page| missing_paths(&fs::read_to_string(page).unwrap()));
}

#[test]
fn the_pages_that_the_sources_name_exist() {
    let sources = ["costs", "extract/src", "plugin/src", "rules", "scripts", "src"].into_iter().flat_map(files_under);
    assert_none(sources, |source| {
        let mut missing = missing_paths(&String::from_utf8_lossy(&fs::read(source).unwrap()));
        missing.retain(|path| path.starts_with("docs/"));
        missing
    });
}

#[test]
fn the_readme_lists_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let listed: Vec<_> = links(&readme).into_iter().map(repository).chain([repository("README.md")]).collect();
    let unlisted: Vec<_> = pages().into_iter().filter(|page| !listed.contains(page)).collect();
    assert!(unlisted.is_empty(), "{unlisted:?}");
}

#[test]
fn a_broken_link_and_a_missing_path_are_noticed() {
    let scratch = Scratch::new();
    scratch.write("other.md", "# The `cli` feature\n```sh\n# comment\n```\n");
    let good = "# Top\n[a](#top) [b](other.md) [c](other.md#the-cli-feature) [d](https://llvm.org)\n";
    scratch.write("page.md", format!("{good}[e](gone.md), [f](#bottom) and [g](other.md#comment)"));
    assert_eq!(broken_links(&scratch.path("page.md")), ["gone.md", "#bottom", "other.md#comment"]);
    assert_eq!(missing_paths("`src/gone`, `lib.rs` and `rules/NAME/`. See src/lib.rs."), ["src/gone", "lib.rs"]);
}
