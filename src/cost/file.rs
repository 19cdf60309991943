//! Reading a cost file into a flat list of entries.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::Goal;
use crate::error::{Diagnostic, Source};
use crate::ir::Target;

/// The version of the format that this release writes and reads.
const FORMAT: f64 = 1.0;
/// Keeps sums over whole functions finite.
const MAX_COST: f64 = 1e12;

#[derive(Clone, Debug, Default)]
pub struct CostFile {
    /// The goal that the file's `base` names.
    pub base: Option<Goal>,
    /// Those with fewer conditions first, so that the more particular ones override them.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub target: Option<Target>,
    pub cpu: Option<String>,
    pub goal: Option<Goal>,
    /// The family and the name, as in `scalar.mul`.
    pub key: String,
    pub value: f64,
    pub span: Range<usize>,
}

impl CostFile {
    pub fn parse(source: &Source) -> Result<Self, Diagnostic> {
        let document = DeTable::parse(&source.text);
        let document = document.map_err(|error| source.at(error.span().unwrap_or_default(), error.message()))?;
        let mut file = Self::default();
        let mut tables = vec![(Vec::new(), document.get_ref())];
        while let Some((path, table)) = tables.pop() {
            for (name, value) in table {
                let path = [&path[..], &[name.get_ref().as_ref()]].concat();
                let wrong = |message: String| source.at(value.span(), message);
                match (&path[..], value.get_ref()) {
                    (["format"], version) if number(version) == Some(FORMAT) => {}
                    (["format"], _) => return Err(wrong(format!("this release reads cost files of format {FORMAT}"))),
                    (["base"], goal) => {
                        let goal = goal.as_str().and_then(Goal::from_name);
                        file.base = Some(goal.ok_or_else(|| wrong("`base` must be \"speed\" or \"size\"".into()))?);
                    }
                    (_, DeValue::Table(table)) => tables.push((path, table)),
                    (_, cost) => {
                        let value = number(cost).filter(|value| (0.0..=MAX_COST).contains(value));
                        let value = value.ok_or_else(|| wrong(format!("a cost is a number from 0 to {MAX_COST:e}")))?;
                        file.entries.push(Entry { value, span: name.span(), ..Entry::at(&path) });
                    }
                }
            }
        }
        file.entries
            .sort_by_key(|entry| (entry.goal.is_some(), entry.cpu.is_some(), entry.target.is_some(), entry.key.len()));
        Ok(file)
    }
}

impl Entry {
    /// Reads the conditions off the front of a dotted path.
    fn at(mut path: &[&str]) -> Self {
        let mut entry = Self::default();
        while let [first, rest @ ..] = path {
            let target = Target::ALL.into_iter().find(|target| target.name() == *first);
            path = match (target, Goal::from_name(first), rest) {
                (Some(_), ..) if entry.target.is_none() => {
                    entry.target = target;
                    rest
                }
                (_, goal @ Some(_), _) if entry.goal.is_none() => {
                    entry.goal = goal;
                    rest
                }
                (.., [cpu, rest @ ..]) if *first == "cpu" && entry.cpu.is_none() => {
                    entry.cpu = Some((*cpu).to_owned());
                    rest
                }
                _ => break,
            };
        }
        Self { key: path.join("."), ..entry }
    }
}

fn number(value: &DeValue<'_>) -> Option<f64> {
    match value {
        DeValue::Integer(integer) => {
            i64::from_str_radix(integer.as_str(), integer.radix()).ok().map(|value| value as f64)
        }
        DeValue::Float(float) => float.as_str().parse().ok(),
        _ => None,
    }
}
