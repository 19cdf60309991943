//! The terms that this family's rules rewrite, and their prices.

use egg::Id;

use super::facts::Variable;
use crate::cost::Costs;
use crate::egraph::terms::{INT, Signature, Term, TermGraph, Theory, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Runtime,
    Stack,
}

impl Home {
    const ALL: [Self; 2] = [Self::Runtime, Self::Stack];

    pub const fn operator(self) -> &'static str {
        match self {
            Self::Runtime => "globalized",
            Self::Stack => "stack",
        }
    }

    pub fn of(node: &Term<usize>) -> Option<Self> {
        let (operator, _) = node.as_apply()?;
        Self::ALL.into_iter().find(|home| home.operator() == operator)
    }
}

/// What a term stands for. Variables are numbered within their function.
#[derive(Clone, Copy)]
pub enum Meaning {
    Number,
    Site(usize),
    Housed(usize, Home),
}

/// What rules can learn of one function's variables.
pub struct Homes {
    variables: Vec<Properties>,
}

#[derive(Clone, Copy)]
struct Properties {
    stays_in_thread: bool,
    suits_stack: bool,
    bytes: Option<u64>,
}

impl Homes {
    pub fn new(variables: &[Variable]) -> Self {
        let properties = |variable: &Variable| Properties {
            stays_in_thread: variable.stays_in_thread(),
            suits_stack: variable.stack_obstacle().is_none(),
            bytes: variable.bytes,
        };
        Self { variables: variables.iter().map(properties).collect() }
    }

    fn site(&self, graph: &TermGraph<Self>, class: Id) -> Option<Properties> {
        graph.atom(class).map(|&index| self.variables[index])
    }
}

impl Theory for Homes {
    type Atom = usize;
    type Data = Meaning;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[
            Signature(Home::Runtime.operator(), &["site"], "home"),
            Signature(Home::Stack.operator(), &["site"], "home"),
        ],
        functions: &[],
        guards: &[Signature("stays-in-thread", &["site"], ""), Signature("fits-in", &["site", INT], "")],
    };

    /// Refuses a home that cannot be built. Whether threads share the variable is for guards to ask.
    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<usize>) -> Option<Meaning> {
        match node {
            Term::Int(_) => Some(Meaning::Number),
            Term::Atom(index) => Some(Meaning::Site(*index)),
            Term::Apply(_, operands) => {
                let Meaning::Site(index) = *graph.data(operands[0]) else { return None };
                let home = Home::of(node)?;
                (home != Home::Stack || self.variables[index].suits_stack).then_some(Meaning::Housed(index, home))
            }
        }
    }

    fn can_replace(&mut self, old: &Meaning, new: &Meaning) -> bool {
        matches!((old, new), (Meaning::Housed(old, _), Meaning::Housed(new, _)) if old == new)
    }

    fn holds(&mut self, graph: &TermGraph<Self>, guard: &str, operands: &[Id]) -> bool {
        let Some(site) = self.site(graph, operands[0]) else { return false };
        match guard {
            "stays-in-thread" => site.stays_in_thread,
            "fits-in" => {
                site.bytes.zip(graph.int(operands[1])).is_some_and(|(bytes, most)| i128::from(bytes) <= most.into())
            }
            _ => false,
        }
    }
}

pub struct Prices {
    allocation: f64,
    stack: f64,
    stack_byte: f64,
    /// The most bytes that one function's frame may gain.
    pub stack_limit: u64,
}

impl Prices {
    pub fn new(costs: &Costs) -> Self {
        Self {
            allocation: costs.get("globalize.allocation"),
            stack: costs.get("globalize.stack"),
            stack_byte: costs.get("globalize.stack-byte"),
            stack_limit: costs.get("globalize.stack-limit") as u64,
        }
    }

    pub fn of(&self, variable: &Variable, home: Home) -> f64 {
        match home {
            Home::Runtime => self.allocation * variable.frequency,
            Home::Stack => self.stack + self.stack_byte * variable.frame_bytes() as f64,
        }
    }
}
