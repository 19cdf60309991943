//! The terms that this family's rules rewrite.

use egg::Id;

use super::forecast::Fate;
use super::variable::{Part, Side, Variable};
use crate::engine::structural::Structure;
use crate::engine::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};
use crate::ir::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Home {
    /// An alloca as clang left it.
    Local,
    Runtime,
    /// In one runtime allocation with its neighbours.
    Field,
    Stack,
    /// On the stack, with a copy for each region that captures it.
    ByValue,
    /// In shared memory that it may have in common with others.
    Overlaid,
    Shared,
    Slots,
    /// To be decided again, in a copy of its function that only this module calls.
    Cloned,
}

impl Home {
    const ALL: [Self; 9] = {
        use Home::*;
        [Local, Runtime, Field, Stack, ByValue, Overlaid, Shared, Slots, Cloned]
    };

    pub const fn operator(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Runtime => "globalized",
            Self::Field => "record-field",
            Self::Stack => "stack",
            Self::ByValue => "by-value",
            Self::Overlaid => "overlaid",
            Self::Shared => "team-shared",
            Self::Slots => "thread-slots",
            Self::Cloned => "cloned",
        }
    }

    const fn signature(self) -> Signature {
        Signature(self.operator(), &["site"], "home")
    }

    pub fn is_on_stack(self) -> bool {
        matches!(self, Self::Stack | Self::ByValue)
    }

    pub fn is_static(self) -> bool {
        matches!(self, Self::Overlaid | Self::Shared | Self::Slots)
    }
}

/// What a term stands for.
#[derive(Clone, Copy)]
pub enum Meaning {
    Number,
    Site(Part),
    Housed(Part, Home),
    /// One home for the main thread and one inside regions.
    ByLevel(Part),
}

/// What rules can learn of the module's variables.
pub struct Homes<'f> {
    pub module: &'f Module,
    pub variables: &'f [Variable],
}

impl Homes<'_> {
    /// Whether the home can be built. Whether it is right to do so is for guards to ask.
    fn suits(&self, part: Part, home: Home) -> bool {
        let (variable, whole) = (&self.variables[part.variable], part.side == Side::Whole);
        match home {
            Home::Runtime => true,
            _ if variable.is_alloca => home == Home::Local,
            Home::Local => false,
            Home::Cloned => whole && variable.can_be_cloned && variable.shape_obstacle().is_none(),
            // What LLVM would do itself still has to be right, and to fit the budget.
            _ if variable.yielded.is_some() && !(whole && home == Home::Shared && variable.fate == Fate::Shared) => {
                false
            }
            Home::Field => whole && variable.record.is_some(),
            Home::Stack => variable.stack_obstacle(part.side).is_none(),
            Home::ByValue => whole && variable.read_only_capture && variable.stack_obstacle(part.side).is_none(),
            Home::Shared => variable.static_obstacle().is_none(),
            Home::Overlaid => variable.static_obstacle().is_none() && variable.live.is_some(),
            Home::Slots => variable.static_obstacle().is_none() && variable.threads.is_some(),
        }
    }
}

impl Theory for Homes<'_> {
    type Atom = Part;
    type Data = Meaning;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Home::Local.signature(),
            Home::Runtime.signature(),
            Home::Field.signature(),
            Home::Stack.signature(),
            Home::ByValue.signature(),
            Home::Overlaid.signature(),
            Home::Shared.signature(),
            Home::Slots.signature(),
            Home::Cloned.signature(),
            Signature("by-level", &["home", "home"], "home"),
        ],
        functions: &[Signature("on-main", &["site"], "site"), Signature("in-regions", &["site"], "site")],
        guards: &[
            Signature("stays-in-thread", &["site"], ""),
            Signature("only-read-by-regions", &["site"], ""),
            Signature("main-thread-only", &["site"], ""),
            Signature("never-main-thread", &["site"], ""),
            Signature("reentered", &["site"], ""),
            Signature("awaits-linking", &["site"], ""),
            Signature("copied-by-spmd", &["site"], ""),
            Signature("fits-in", &["site", INT], ""),
        ],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<Part>) -> Option<Meaning> {
        let (operator, operands) = match node {
            Term::Int(_) => return Some(Meaning::Number),
            Term::Atom(part) => return Some(Meaning::Site(*part)),
            Term::Apply(operator, operands) => (*operator, operands),
        };
        match (*graph.data(operands[0]), operands.get(1).map(|&second| *graph.data(second))) {
            (Meaning::Site(part), None) => {
                let home = Home::ALL.into_iter().find(|home| home.operator() == operator)?;
                self.suits(part, home).then_some(Meaning::Housed(part, home))
            }
            (Meaning::Housed(main, _), Some(Meaning::Housed(regions, _))) => {
                let fits = main.side == Side::Main && regions == Part { side: Side::Regions, ..main };
                fits.then_some(Meaning::ByLevel(Part { side: Side::Whole, ..main }))
            }
            _ => None,
        }
    }

    fn can_replace(&mut self, old: &Meaning, new: &Meaning) -> bool {
        use Meaning::{ByLevel, Housed};
        matches!((old, new), (Housed(old, _) | ByLevel(old), Housed(new, _) | ByLevel(new)) if old == new)
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let Some(&Part { variable, side }) = graph.atom(operands[0]) else { return false };
        let variable = &self.variables[variable];
        match guard {
            "stays-in-thread" => variable.stays_in_thread(side),
            "only-read-by-regions" => variable.read_only_capture,
            "main-thread-only" => variable.is_main_only(side),
            "never-main-thread" => variable.is_never_main(side),
            "reentered" => variable.is_reentered(side),
            "awaits-linking" => variable.awaits_linking,
            "copied-by-spmd" => variable.is_copied_by_spmd(),
            "fits-in" => {
                variable.bytes.zip(graph.int(operands[1])).is_some_and(|(bytes, most)| i128::from(bytes) <= most.into())
            }
            _ => false,
        }
    }

    /// A site has sides only if the nesting level tells its contexts apart.
    fn compute(&mut self, graph: &mut TermGraph<Self>, function: &str, operands: &[Id]) -> Vec<Id> {
        let side = if function == "on-main" { Side::Main } else { Side::Regions };
        let whole = graph.atom(operands[0]).copied();
        let whole = whole.filter(|part| part.side == Side::Whole && self.variables[part.variable].has_two_sides());
        whole.and_then(|whole| graph.add(self, Term::Atom(Part { side, ..whole }))).into_iter().collect()
    }
}

impl Structure for Homes<'_> {
    fn lift(&mut self, graph: &mut TermGraph<Self>) -> Option<Vec<Id>> {
        let variables = self.variables;
        let lift = |variable: usize| {
            let site = graph.add(self, Term::Atom(Part { variable, side: Side::Whole }))?;
            graph.add(self, Term::apply(variables[variable].first_home().operator(), &[site]))
        };
        (0..variables.len()).map(lift).collect()
    }

    fn label(&self, part: &Part) -> String {
        let variable = &self.variables[part.variable];
        let function = &self.module[variable.function];
        let name =
            function[variable.site.call].name.as_deref().map_or(format!("variable.{}", part.variable), str::to_owned);
        let side = match part.side {
            Side::Whole => "",
            Side::Main => ":main",
            Side::Regions => ":regions",
        };
        format!("@{}:{name}{side}", function.name)
    }

    fn is_about(&self, part: &Part, function: &str) -> bool {
        self.module[self.variables[part.variable].function].name == function
    }
}
