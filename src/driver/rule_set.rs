//! Choosing which rules are loaded.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::shipped;
use crate::engine::family::Family;
use crate::error::{Error, Source};
use crate::families::{self, scalar};
use crate::rules::{self, Fault, Rule, RuleKind};

/// Rules with distinct names, each checked by its family.
///
/// A call that fails leaves the set as it was.
#[derive(Clone, Debug, Default)]
pub struct RuleSet {
    groups: Vec<Group>,
    files: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
enum Group {
    /// All the shipped rules of a family, which are parsed when they are first needed.
    Shipped(&'static str),
    Parsed(Arc<[Rule]>),
}

impl Group {
    fn rules(&self) -> &[Rule] {
        match self {
            Self::Shipped(family) => shipped::rules(family),
            Self::Parsed(rules) => rules,
        }
    }

    fn has_family(&self, family: &str) -> bool {
        match self {
            Self::Shipped(own) => *own == family,
            Self::Parsed(rules) => rules.iter().any(|rule| rule.family() == family),
        }
    }

    fn keeping(&self, mut wanted: impl FnMut(&Rule) -> bool) -> Self {
        let kept: Vec<_> = self.rules().iter().filter(|rule| wanted(rule)).collect();
        if kept.len() == self.rules().len() { self.clone() } else { Self::Parsed(kept.into_iter().cloned().collect()) }
    }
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
        let mut selection = Selection::default();
        for item in items {
            match item.as_ref() {
                "none" => {}
                "default" => families::names().try_for_each(|family| selection.add_family(family))?,
                name if let Some(family) = families::names().find(|&family| family == name) => {
                    selection.add_family(family)?;
                }
                name if !name.contains(['/', '.']) && !Path::new(name).exists() => {
                    let known = families::names().chain(["default", "none"]);
                    return Err(Error::unknown("rule family or file", name, known));
                }
                path => {
                    for source in sources_at(Path::new(path))? {
                        selection.set.files.push(PathBuf::from(&source.name));
                        selection.add_file(source)?;
                    }
                }
            }
        }
        Ok(selection.set)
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
    pub fn add_rewrite(&mut self, kind: RuleKind, rewrite: scalar::EggRewrite) -> Result<(), Error> {
        let rule = scalar::rule_of_rewrite(kind, rewrite);
        check(&scalar::FAMILY, &rule)?;
        self.append(vec![rule])
    }

    /// The rule called `name`.
    pub fn get(&self, name: &str) -> Result<&Rule, Error> {
        let unknown = || Error::unknown("loaded rule", name, self.iter().map(Rule::name));
        self.iter().find(|rule| rule.name() == name).ok_or_else(unknown)
    }

    /// Takes out the rule called `name`.
    pub fn remove(&mut self, name: &str) -> Result<Rule, Error> {
        let rule = self.get(name)?.clone();
        self.retain(|other| other.name() != name);
        Ok(rule)
    }

    /// Keeps the rules that `wanted` accepts. A family without rules does not run, so this also chooses rounds.
    pub fn retain(&mut self, mut wanted: impl FnMut(&Rule) -> bool) {
        for group in &mut self.groups {
            *group = group.keeping(&mut wanted);
        }
    }

    /// Like [`retain`](Self::retain), by the name of the family. It is quicker, as it parses no shipped rule.
    pub fn retain_families(&mut self, wanted: impl Fn(&str) -> bool) {
        self.groups.retain_mut(|group| match group {
            Group::Shipped(family) => wanted(family),
            Group::Parsed(_) => {
                *group = group.keeping(|rule| wanted(rule.family()));
                true
            }
        });
    }

    /// The rules, in the order of loading.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Rule> {
        Vec::from_iter(self.groups.iter().flat_map(Group::rules)).into_iter()
    }

    /// Whether it has no rule.
    pub fn is_empty(&self) -> bool {
        !families::names().any(|family| self.has_family(family))
    }

    pub(crate) fn has_family(&self, family: &str) -> bool {
        self.groups.iter().any(|group| group.has_family(family))
    }

    pub(crate) fn of_family(&self, family: &str) -> impl Iterator<Item = &Rule> {
        let groups = self.groups.iter().filter(move |group| group.has_family(family));
        groups.flat_map(Group::rules).filter(move |rule| rule.family() == family)
    }

    fn add(&mut self, source: Source) -> Result<(), Error> {
        let mut rules = rules::parse(source).map_err(Error::Rules)?;
        let operators = families::ALL.map(|family| (family.operators)());
        for rule in &mut rules {
            let left = rule.case(0).left;
            let root = left.head();
            let knowing = families::ALL.into_iter().zip(&operators).filter(|(_, own)| own.contains(&root));
            let knowing = Vec::from_iter(knowing.map(|(family, _)| family));
            let Some(&first) = knowing.first() else {
                let fault = Fault::unknown("operator", root, operators.iter().flatten().copied());
                return Err(Error::Rules(rule.diagnose(fault)));
            };
            // Two families may have an operator of one name, as `lds` and `globalize` have `overlaid`.
            rule.family = match check(first, rule) {
                Ok(()) => first.name,
                Err(error) => knowing[1..].iter().find(|other| check(other, rule).is_ok()).ok_or(error)?.name,
            };
        }
        self.append(rules)
    }

    fn append(&mut self, rules: Vec<Rule>) -> Result<(), Error> {
        let mut by_name = FxHashMap::default();
        for rule in self.iter().chain(&rules) {
            if let Some(first) = by_name.insert(rule.name(), rule) {
                let message = format!("duplicate name, first used at {}:{}", first.file(), first.line());
                return Err(Error::Rules(rule.diagnose(Fault::at(rule.name(), message))));
            }
        }
        self.groups.push(Group::Parsed(rules.into()));
        Ok(())
    }
}

fn check(family: &Family, rule: &Rule) -> Result<(), Error> {
    (family.new)().add_rule(rule).map_err(|fault| Error::Rules(rule.diagnose(fault)))
}

/// A set that is being selected, with the name and the text of each file in it.
#[derive(Default)]
struct Selection {
    set: RuleSet,
    loaded: FxHashSet<(Cow<'static, str>, Cow<'static, str>)>,
}

impl Selection {
    fn add_file(&mut self, source: Source) -> Result<(), Error> {
        let is_new = self.loaded.insert((source.name.clone().into(), source.text.clone().into()));
        if is_new { self.set.add(source) } else { Ok(()) }
    }

    fn add_family(&mut self, family: &'static str) -> Result<(), Error> {
        // A user's rule may have taken one of its names.
        if !self.set.files.is_empty() {
            return shipped::files(family).try_for_each(|(path, text)| self.add_file(Source::new(path, text)));
        }
        if !self.set.has_family(family) {
            self.loaded.extend(shipped::files(family).map(|(path, text)| (path.into(), text.into())));
            self.set.groups.push(Group::Shipped(family));
        }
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
mod tests {
    use super::*;

    #[test]
    fn a_shared_operator_goes_to_the_family_that_accepts_the_rule() {
        let mut rules = RuleSet::new();
        rules.add_text("", "(refine apart (overlaid ?v ?k ?part) (stored ?v ?k ?part))").unwrap();
        rules.add_text("", "(refine back (overlaid ?site) (globalized ?site))").unwrap();
        assert_eq!(Vec::from_iter(rules.iter().map(Rule::family)), ["lds", "globalize"]);
        assert!(rules.add_text("", "(refine neither (overlaid ?a ?b) ?a)").is_err());
    }
}
