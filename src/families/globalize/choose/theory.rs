//! The terms that this family's rules rewrite.

use egg::Id;

use super::home::Home;
use crate::engine::structural::Structure;
use crate::engine::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};
use crate::families::globalize::analysis::variable::{Fate, Part, Side, VariableId, Variables};
use crate::ir::Module;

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
    pub variables: &'f Variables,
}

impl Homes<'_> {
    /// Whether the program is still right with this home. What is left for rules to say is whether it is worth having.
    fn is_legal(&self, Part { variable, side }: Part, home: Home) -> bool {
        let (variable, whole) = (&self.variables[variable], side == Side::Whole);
        // What LLVM would do itself still has to be right, and to fit the budget.
        let is_llvms_own = whole && home == Home::Shared && variable.llvm.fate == Fate::Shared;
        let has_one_activation = variable.static_obstacle().is_none() && !variable.is_reentered(side);
        match home {
            Home::Runtime => true,
            Home::Local => whole && variable.is_alloca,
            _ if variable.is_alloca => false,
            Home::Cloned => whole && variable.can_be_cloned && variable.shape_obstacle().is_none(),
            _ if variable.llvm.yielded.is_some() && !is_llvms_own => false,
            Home::Field => whole && variable.record.is_some(),
            Home::Stack => variable.stays_in_thread(side) && variable.stack_obstacle(side).is_none(),
            Home::ByValue => whole && variable.read_only_captures.is_some() && variable.stack_obstacle(side).is_none(),
            Home::Shared => has_one_activation && variable.is_main_only(side),
            Home::Overlaid => has_one_activation && variable.is_main_only(side) && variable.live.is_some(),
            Home::Slots => has_one_activation && variable.is_never_main(side) && variable.threads.is_some(),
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
                self.is_legal(part, home).then_some(Meaning::Housed(part, home))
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
            "only-read-by-regions" => variable.read_only_captures.is_some(),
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
        let lift = |variable: VariableId| {
            let home = if variables[variable].is_alloca { Home::Local } else { Home::Runtime };
            let site = graph.add(self, Term::Atom(Part { variable, side: Side::Whole }))?;
            graph.add(self, Term::apply(home.operator(), &[site]))
        };
        variables.indices().map(lift).collect()
    }

    fn label(&self, part: &Part) -> String {
        let variable = &self.variables[part.variable];
        let function = &self.module[variable.function];
        let name = function[variable.site.call]
            .name
            .as_deref()
            .map_or(format!("variable.{}", part.variable.index()), str::to_owned);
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
