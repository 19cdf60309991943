//! Cost models: the files under `costs/`, with a user's file laid over them.

mod custom;
mod file;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::de::value::MapDeserializer;

use crate::error::{Error, Source, unknown_word};
use crate::ir::{Module, Opcode, Target};
use file::{CostFile, Entry};

pub(crate) use custom::PriceFunction;
pub use custom::Priced;

/// The path and the text of each file under `costs/`.
const SHIPPED_FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/costs.rs"));

static SHIPPED: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let parse = |&(name, text)| CostFile::parse(&Source::new(name, text)).unwrap_or_else(|fault| panic!("{fault}"));
    SHIPPED_FILES.iter().flat_map(|file| parse(file).entries).collect()
});

/// Marks the price of an operation whose last operand is a constant.
const BY_CONSTANT: &str = "-by-constant";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Goal {
    #[default]
    Speed,
    Size,
}

impl Goal {
    fn name(self) -> &'static str {
        ["speed", "size"][self as usize]
    }

    fn from_name(name: &str) -> Option<Self> {
        [Self::Speed, Self::Size].into_iter().find(|goal| goal.name() == name)
    }
}

/// What to minimise, on any target. The default is [`CostModel::speed`].
#[derive(Clone, Debug, Default)]
pub struct CostModel {
    goal: Goal,
    overrides: Vec<Entry>,
    custom: Option<PriceFunction>,
}

impl CostModel {
    /// Running time.
    pub fn speed() -> Self {
        Self::default()
    }

    /// Code size.
    pub fn size() -> Self {
        Self { goal: Goal::Size, ..Self::default() }
    }

    /// Reads a cost file. What it leaves out comes from the model that its `base` names.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_source(&Source::read(path.as_ref())?)
    }

    /// Like [`Self::from_file`], for text that errors call `name`.
    pub fn from_text(name: &str, text: &str) -> Result<Self, Error> {
        Self::from_source(&Source::new(name, text))
    }

    /// A cost file that states every price of this model for a processor, or for a target such as `aarch64`.
    pub fn to_text(&self, cpu: Option<&str>) -> String {
        self.resolve(&Module::default(), cpu).to_string()
    }

    fn from_source(source: &Source) -> Result<Self, Error> {
        let file = CostFile::parse(source).map_err(Error::Costs)?;
        let known = || SHIPPED.iter().map(|entry| entry.key.as_str());
        for entry in &file.entries {
            let key =
                entry.key.strip_suffix(BY_CONSTANT).filter(|key| key.starts_with("scalar.")).unwrap_or(&entry.key);
            if !known().any(|known| known == key) {
                return Err(Error::Costs(source.at(entry.span.clone(), unknown_word("cost", &entry.key, known()))));
            }
        }
        Ok(Self { goal: file.base.unwrap_or_default(), overrides: file.entries, custom: None })
    }

    /// The prices for `module`. Without `cpu`, the first function that names a processor decides.
    pub(crate) fn resolve(&self, module: &Module, cpu: Option<&str>) -> Costs {
        let target = cpu.and_then(Target::of_cpu).unwrap_or(Target::of_module(module));
        let cpu = cpu
            .or_else(|| module.definitions().find_map(|(_, function)| function.attributes.function.text("target-cpu")));
        let applies = |entry: &&Entry| {
            entry.target.is_none_or(|wanted| wanted == target)
                && entry.goal.is_none_or(|wanted| wanted == self.goal)
                && entry.cpu.as_deref().is_none_or(|wanted| Some(wanted) == cpu)
        };
        let mut prices = BTreeMap::new();
        for entry in SHIPPED.iter().chain(&self.overrides).filter(applies) {
            // A new price for an operation covers its constant form too, until that gets its own.
            prices.remove(&format!("{}{BY_CONSTANT}", entry.key));
            prices.insert(entry.key.clone(), entry.value);
        }
        Costs { goal: self.goal, target, prices, custom: self.custom.clone() }
    }
}

/// A cost model for one machine. Its `Display` is a cost file.
#[derive(Clone, Debug)]
pub(crate) struct Costs {
    pub goal: Goal,
    /// What is priced, which `--mcpu` can change. For what is legal, ask [`Target::of_module`].
    pub target: Target,
    prices: BTreeMap<String, f64>,
    pub custom: Option<PriceFunction>,
}

impl Costs {
    /// A family's table, as its own struct. A shipped file must state each field without conditions.
    pub fn table<T: DeserializeOwned>(&self, family: &str) -> T {
        let entries =
            self.prices.iter().filter_map(|(key, &price)| Some((key.strip_prefix(family)?.strip_prefix('.')?, price)));
        T::deserialize(MapDeserializer::<_, serde::de::value::Error>::new(entries)).expect("the shipped files have it")
    }

    /// The price of a scalar operation: with a variable last operand, and with a constant one.
    pub fn of_opcode(&self, opcode: Opcode) -> [f64; 2] {
        let key = format!("scalar.{}", opcode.name());
        let usual = self.prices[&key];
        [usual, self.prices.get(&(key + BY_CONSTANT)).copied().unwrap_or(usual)]
    }
}

impl fmt::Display for Costs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Costs on {}.\nformat = 1\nbase = \"{}\"", self.target.name(), self.goal.name())?;
        let mut section = "";
        for (key, price) in &self.prices {
            let (family, name) = key.split_once('.').unwrap_or_default();
            if std::mem::replace(&mut section, family) != family {
                writeln!(f, "\n[{family}]")?;
            }
            writeln!(f, "{name} = {price}")?;
        }
        Ok(())
    }
}
