//! Rule files: reading them, and choosing which rules are loaded.

mod scan;
mod syntax;

use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub(crate) use scan::MAX_DEPTH;
pub(crate) use syntax::{Case, Expr, Fault, MAX_ATOMS};
pub use syntax::{Rule, RuleKind};

use crate::error::{Error, Source};
use crate::families::scalar::Scalar;
use crate::families::{self, Family};

/// The path and the text of each file under `rules/`.
const SHIPPED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// Rules with distinct names, each checked by its family.
///
/// A call that fails leaves the set as it was.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    rules: Vec<Rule>,
    files: Vec<PathBuf>,
}

impl RuleSet {
    /// No rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// The rules that come with eqopt.
    pub fn shipped() -> Result<Self, Error> {
        Self::select(["default"])
    }

    /// Loads each item: a family, `default` for all families, `none`, a file, or a folder of
    /// `.rules` files. A file that is named twice is loaded once.
    pub fn select(items: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        let families: Vec<_> = families::all().iter().map(|family| family.name()).collect();
        let (mut set, mut loaded, mut paths) = (Self::new(), FxHashSet::default(), Vec::new());
        let mut load = |source: Source| {
            if loaded.insert((source.name.clone(), source.text.clone())) { set.add(source) } else { Ok(()) }
        };
        for item in items {
            match item.as_ref() {
                "none" => {}
                family if family == "default" || families.contains(&family) => {
                    let folder = Path::new("rules").join(if family == "default" { "" } else { family });
                    let mut files = SHIPPED.iter().filter(|(path, _)| Path::new(path).starts_with(&folder));
                    files.try_for_each(|(path, text)| load(Source::new(path, text)))?;
                }
                name if !name.contains(['/', '.']) && !Path::new(name).exists() => {
                    let known = families.iter().copied().chain(["default", "none"]);
                    return Err(Error::unknown("rule family or file", name, known));
                }
                path => {
                    let sources = sources_at(Path::new(path))?;
                    paths.extend(sources.iter().map(|source| PathBuf::from(&source.name)));
                    sources.into_iter().try_for_each(&mut load)?;
                }
            }
        }
        Ok(Self { files: paths, ..set })
    }

    /// The files that [`select`](Self::select) read, whether or not a rule of theirs is left.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Adds the rules in `text`. Errors and [`Rule::file`] call it `name`.
    pub fn add_text(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.add(Source::new(name, text))
    }

    /// Adds an egg rewrite, to run beside the scalar rules. See [`scalar`](crate::scalar#egg-rewrites).
    ///
    /// That its sides are equal, or that the right refines the left, is taken on trust.
    pub fn add_rewrite(&mut self, kind: RuleKind, rewrite: crate::scalar::Rewrite) -> Result<(), Error> {
        let rule = Rule::of_rewrite(kind, rewrite);
        Scalar::default().add_rule(&rule).map_err(|fault| Error::Rules(rule.diagnose(fault)))?;
        self.append(vec![rule])
    }

    /// The rule called `name`.
    pub fn get(&self, name: &str) -> Result<&Rule, Error> {
        Ok(&self.rules[self.position(name)?])
    }

    /// Takes out the rule called `name`.
    pub fn remove(&mut self, name: &str) -> Result<Rule, Error> {
        Ok(self.rules.remove(self.position(name)?))
    }

    fn position(&self, name: &str) -> Result<usize, Error> {
        let unknown = || Error::unknown("loaded rule", name, self.iter().map(Rule::name));
        self.iter().position(|rule| rule.name() == name).ok_or_else(unknown)
    }

    /// Keeps the rules that `wanted` accepts. A family without rules does not run, so this also chooses rounds.
    pub fn retain(&mut self, wanted: impl FnMut(&Rule) -> bool) {
        self.rules.retain(wanted);
    }

    /// The rules, in the order of loading.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Rule> {
        self.rules.iter()
    }

    fn add(&mut self, source: Source) -> Result<(), Error> {
        // The tests check the shipped rules, so that each start need not.
        let shipped = SHIPPED.contains(&(&source.name, &source.text));
        let mut rules = syntax::parse(source).map_err(Error::Rules)?;
        let mut families = families::all();
        let operators: Vec<_> = families.iter().map(|family| family.operators()).collect();
        for rule in &mut rules {
            let root = rule.cases[0].left.head();
            let Some(owner) = operators.iter().position(|operators| operators.contains(&root)) else {
                let fault = Fault::unknown("operator", root, operators.iter().flatten().copied());
                return Err(Error::Rules(rule.diagnose(fault)));
            };
            rule.family = families[owner].name();
            if !shipped {
                families[owner].add_rule(rule).map_err(|fault| Error::Rules(rule.diagnose(fault)))?;
            }
        }
        self.append(rules)
    }

    fn append(&mut self, mut rules: Vec<Rule>) -> Result<(), Error> {
        let mut by_name = FxHashMap::with_capacity_and_hasher(self.rules.len() + rules.len(), FxBuildHasher);
        for rule in self.rules.iter().chain(&rules) {
            if let Some(first) = by_name.insert(rule.name(), rule) {
                let message = format!("duplicate name, first used at {}:{}", first.file(), first.line());
                return Err(Error::Rules(rule.diagnose(Fault::at(rule.name(), message))));
            }
        }
        self.rules.append(&mut rules);
        Ok(())
    }
}

/// A file, or the `.rules` files under a folder in the order of their names.
fn sources_at(path: &Path) -> Result<Vec<Source>, Error> {
    if !path.is_dir() {
        return Ok(vec![Source::read(path)?]);
    }
    let mut sources = Vec::new();
    let hidden =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in walkdir::WalkDir::new(path)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| !hidden(entry))
    {
        let entry = entry.map_err(|error| Error::io(path, error.into()))?;
        if entry.file_type().is_file() && entry.path().extension().is_some_and(|extension| extension == "rules") {
            sources.push(Source::read(entry.path())?);
        }
    }
    if sources.is_empty() {
        return Err(Error::io(path, std::io::Error::other("the folder holds no `.rules` file")));
    }
    Ok(sources)
}

#[cfg(test)]
pub(crate) fn parse_for_test(text: &str) -> Vec<Rule> {
    syntax::parse(Source::new("test", text)).unwrap()
}
