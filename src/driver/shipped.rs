//! The rules that come with eqopt. Each family has a folder under `rules/`.

use std::path::Path;
use std::sync::OnceLock;

use crate::error::Source;
use crate::families;
use crate::rules::{self, Rule};

/// The path and the text of each file.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/rules.rs"));

pub fn files(family: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let folder = Path::new("rules").join(family);
    FILES.iter().copied().filter(move |(path, _)| Path::new(path).starts_with(&folder))
}

/// Parsed once in a process. A test checks them, so that each start need not.
pub fn rules(family: &'static str) -> &'static [Rule] {
    static PARSED: [OnceLock<Vec<Rule>>; families::ALL.len()] = [const { OnceLock::new() }; _];
    let parse =
        |(path, text)| rules::parse_checked(Source::new(path, text)).expect("the shipped rules are well formed");
    let Some(index) = families::names().position(|name| name == family) else { return &[] };
    PARSED[index].get_or_init(|| {
        let mut rules: Vec<_> = files(family).flat_map(parse).collect();
        for rule in &mut rules {
            rule.family = family;
        }
        rules
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::RuleSet;

    #[test]
    fn they_pass_the_checks_of_a_users_file_and_belong_to_the_family_of_their_folder() {
        let mut checked = RuleSet::new();
        for (path, text) in FILES {
            checked.add_text(path, text).unwrap();
        }
        let list = |set: &RuleSet| Vec::from_iter(set.iter().map(|rule| format!("{} {rule}", rule.family())));
        assert_eq!(list(&checked), list(&RuleSet::shipped().unwrap()));
    }
}
