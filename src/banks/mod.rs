//! The bank conflicts of a module's GPU kernels, found without a GPU. See [`Optimizer::banks`].

mod html;
mod table;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::driver::{Optimizer, require_definition};
use crate::engine::context::Context;
use crate::engine::options::Options;
use crate::engine::shapes::{self, ShapeText};
use crate::error::Error;
use crate::families::layout;
use crate::llvm::{Snapshot, plain_name};

pub use crate::families::layout::profile::{AccessProfile, ArrayProfile, Conflicts, KernelProfile};

/// Each access to shared memory, with its conflicts now and in the layout that it would get. Its `Display` is a table.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The version of this format.
    pub format: u32,
    /// The kernels that have shared memory, in module order.
    pub kernels: Vec<KernelProfile>,
    /// The kernels that were not looked at, by symbol, each with the reason.
    pub left_out: BTreeMap<String, String>,
}

impl Optimizer {
    /// Traces the kernels of `module` and chooses their layouts, without editing it.
    pub fn banks(&self, module: &inkwell::module::Module<'_>) -> Result<Profile, Error> {
        let snapshot = Snapshot::take(module);
        let block_shapes = shapes::with_symbols(&self.options.block_shapes, module)?;
        let (options, module) = (Options { block_shapes, ..self.options.clone() }, snapshot.taken());
        options.only_functions.iter().try_for_each(|name| require_definition(module, name))?;
        let (costs, family) = (options.costs.resolve(module, options.cpu.as_deref()), layout::FAMILY.name);
        let kernels = layout::profiles(self.rules.of_family(family), module, &Context::new(&options, &costs, family))?;
        let closed = layout::closed_kernels(module).into_iter();
        let left_out = closed.map(|(id, reason)| (module[id].name.clone(), reason.to_owned())).collect();
        Ok(Profile { format: 1, kernels, left_out })
    }
}

impl Profile {
    /// As JSON, with the names of the fields.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("it has only numbers, text and lists") + "\n"
    }

    /// What to say of the kernels that have no figures.
    fn remarks(&self) -> Vec<String> {
        if self.kernels.is_empty() && self.left_out.is_empty() {
            return vec!["No kernel of this module uses shared memory.".to_owned()];
        }
        self.left_out.iter().map(|(symbol, reason)| format!("{} is left out: {reason}.", plain_name(symbol))).collect()
    }
}

impl KernelProfile {
    fn launch_in_words(&self) -> String {
        let others = Vec::from_iter(self.other_shapes.iter().map(|&shape| ShapeText(shape).to_string()));
        let origin = match (self.shape_is_guessed, &others[..]) {
            (false, _) => String::new(),
            (true, []) => " (guessed)".to_owned(),
            (true, _) => format!(" (guessed; as likely: {})", others.join(", ")),
        };
        let barriers = match self.needless_barriers {
            0 => String::new(),
            1 => "; 1 barrier orders nothing".to_owned(),
            count => format!("; {count} barriers order nothing"),
        };
        let argument =
            self.guessed_argument.map_or(String::new(), |value| format!(", with unknown integers taken as {value}"));
        format!("a block of {}{origin}{argument}{barriers}", ShapeText(self.shape))
    }
}

impl ArrayProfile {
    fn in_words(&self) -> String {
        let size = match self.bytes {
            None => "sized at launch".to_owned(),
            Some([before, after]) if before == after => format!("{before} bytes"),
            Some([before, after]) => format!("{before} -> {after} bytes"),
        };
        let reason = self.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        format!("{size}, {}{reason}", self.layout)
    }

    /// Accesses in a row that differ only in their addresses, as those of an unrolled loop do.
    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let key = |access: &'_ AccessProfile| {
            let degrees = [&access.before, &access.after].map(|side| side.as_ref().map(|side| side.degree));
            (access.file.clone(), access.line, access.kind, access.bytes, access.depends_on_data, degrees)
        };
        let mut rows = indexmap::IndexMap::<_, Vec<_>>::new();
        for access in &self.accesses {
            rows.entry(key(access)).or_default().push(access);
        }
        rows.into_values().map(Row)
    }
}

/// At least one access.
struct Row<'a>(Vec<&'a AccessProfile>);

impl Row<'_> {
    const HEADINGS: [&'static str; 5] = ["line", "access", "copies", "degree", "bank cycles"];

    fn cells(&self) -> [String; 5] {
        let first = self.0[0];
        let place = first.file.as_ref().zip(first.line).map_or("-".to_owned(), |(file, line)| format!("{file}:{line}"));
        let access =
            format!("{} {} B{}", first.kind, first.bytes, if first.depends_on_data { ", by data" } else { "" });
        let sides: [fn(&AccessProfile) -> Option<&Conflicts>; 2] =
            [|one| one.before.as_ref(), |one| one.after.as_ref()];
        let degrees = sides.map(|side| side(first).map_or("-".to_owned(), |side| side.degree.to_string()));
        let cycles = sides.map(|side| {
            let cycles = self.0.iter().filter_map(|access| side(access)).fold(0.0, |sum, side| sum + side.cycles);
            format!("{cycles:.0}")
        });
        [place, access, self.0.len().to_string(), degrees.join(" -> "), cycles.join(" -> ")]
    }
}
