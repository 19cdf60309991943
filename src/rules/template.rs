//! A rule with its `:for` clauses still unexpanded.
//!
//! `(equal same (?op ?x ?x) ?x :for ?op (and or))` has two cases. Every run of a compiler loads thousands of cases and
//! uses few, so each is built only when it is asked for.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use symbolic_expressions::Sexp;

use super::syntax::{Case, Expr, Fault};

/// The most cases that the `:for` clauses of a rule may give.
const MAX_CASES: usize = 1024;
/// The most atoms in one case, after its `:for` variables are filled in.
pub const MAX_ATOMS: usize = 512;

/// An S-expression that is cheap to keep and to clone.
#[derive(Clone, Debug)]
pub enum Tree {
    Atom(Arc<str>),
    List(Arc<[Tree]>),
}

/// One copy of each atom, however many rules have it.
pub type Atoms<'a> = FxHashMap<&'a str, Arc<str>>;
/// The items of each `(list NAME ...)`.
pub type Lists<'a> = FxHashMap<&'a str, Tree>;
type Bindings<'a> = SmallVec<[(&'a str, &'a Tree); 8]>;

#[derive(Debug)]
pub struct Template {
    left: Tree,
    right: Tree,
    guards: Vec<Tree>,
    /// From one case to the next, the last changes first.
    choices: Vec<Choice>,
}

/// A `:for` clause.
#[derive(Debug)]
struct Choice {
    variables: Tree,
    rows: Tree,
}

impl Tree {
    pub fn new<'a>(sexp: &'a Sexp, atoms: &mut Atoms<'a>) -> Self {
        match sexp {
            Sexp::String(atom) => Self::Atom(atoms.entry(atom).or_insert_with(|| atom.as_str().into()).clone()),
            Sexp::List(items) => Self::of_items(items, atoms),
            Sexp::Empty => Self::of_items(&[], atoms),
        }
    }

    pub fn of_items<'a>(items: &'a [Sexp], atoms: &mut Atoms<'a>) -> Self {
        Self::List(items.iter().map(|item| Self::new(item, atoms)).collect())
    }

    fn of_expr(expr: &Expr) -> Self {
        match expr {
            Expr::Var(atom) | Expr::Word(atom) => Self::Atom(atom.clone()),
            Expr::Apply(head, operands) => {
                Self::List([Self::Atom(head.clone())].into_iter().chain(operands.iter().map(Self::of_expr)).collect())
            }
        }
    }

    /// The members of a list; an atom stands for itself alone.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Atom(_) => std::slice::from_ref(self),
        }
    }

    fn atom(&self) -> Option<&str> {
        if let Self::Atom(atom) = self { Some(atom) } else { None }
    }

    fn keyword(&self) -> Option<&str> {
        self.atom().filter(|word| word.starts_with(':'))
    }

    /// An item may use the variables of earlier `:for` clauses, so the substitution always ends.
    pub fn expand(&self, bindings: &[(&str, &Self)], room: &mut usize) -> Result<Expr, Fault> {
        let too_long = || Fault::at("", format!("longer than the limit of {MAX_ATOMS} terms"));
        *room = room.checked_sub(1).ok_or_else(too_long)?;
        match self {
            Self::Atom(atom) if !atom.starts_with(['?', '#']) => Ok(Expr::Word(atom.clone())),
            Self::Atom(atom) => match bindings.iter().rposition(|(name, _)| *name == &**atom) {
                Some(index) => bindings[index].1.expand(&bindings[..index], room),
                None => Ok(Expr::Var(atom.clone())),
            },
            Self::List(items) => {
                let mut parts = items.iter().map(|item| item.expand(bindings, room));
                match parts.next().transpose()? {
                    Some(Expr::Word(head)) => Ok(Expr::Apply(head, parts.collect::<Result<_, _>>()?)),
                    Some(Expr::Var(name)) => {
                        Err(Fault::at(&name, format!("the operator `{name}` needs a `:for` clause")))
                    }
                    _ => Err(Fault::at("", "a list must start with an operator")),
                }
            }
        }
    }
}

impl Template {
    /// From what follows a rule's name. No case may be asked for unless [`check`](Self::check) would pass.
    pub fn new(body: &[Tree], lists: &Lists<'_>) -> Result<Self, Fault> {
        let mut clauses = body.chunk_by(|_, next| next.keyword().is_none());
        let Some([left, right]) = clauses.next().filter(|sides| sides[0].keyword().is_none()) else {
            return Err(Fault::at("", "expected a left and a right side; a guard follows `:if`"));
        };
        let mut template = Self { left: left.clone(), right: right.clone(), guards: Vec::new(), choices: Vec::new() };
        for clause in clauses {
            match (clause[0].keyword().unwrap_or_default(), &clause[1..]) {
                (":if", []) => return Err(Fault::at(":if", "`:if` needs a guard")),
                (":if", conditions) => template.guards.extend_from_slice(conditions),
                (":for", [variables, values]) => template.add_choice(variables, values, lists)?,
                (":for", _) => return Err(Fault::at(":for", "expected `:for ?VARIABLE (ITEM ...)`")),
                (other, _) => return Err(Fault::unknown("clause", other, [":if", ":for"])),
            }
        }
        Ok(template)
    }

    pub fn of_case(Case { left, right, guards }: &Case) -> Self {
        let guards = guards.iter().map(Tree::of_expr).collect();
        Self { left: Tree::of_expr(left), right: Tree::of_expr(right), guards, choices: Vec::new() }
    }

    fn add_choice(&mut self, variables: &Tree, values: &Tree, lists: &Lists<'_>) -> Result<(), Fault> {
        let rows = match values.atom() {
            Some(name) => lists.get(name).ok_or_else(|| Fault::unknown("list", name, lists.keys().copied()))?,
            None => values,
        };
        let (choice, names) = (Choice { variables: variables.clone(), rows: rows.clone() }, variables.items());
        let earlier: usize = self.choices.iter().map(|choice| choice.variables.items().len()).sum();
        let message = if !(1..=MAX_CASES).contains(&(self.case_count() * rows.items().len())) {
            format!("`:for` must give from 1 to {MAX_CASES} cases")
        } else if !names.iter().all(|name| name.atom().is_some_and(|name| name.starts_with('?'))) {
            "`:for` binds variables such as `?op`".to_owned()
        } else if earlier + names.len() > MAX_ATOMS {
            format!("`:for` binds more than the limit of {MAX_ATOMS} variables")
        } else if (0..rows.items().len()).any(|row| choice.row(row).len() != names.len()) {
            format!("each item of this `:for` needs {} parts", names.len())
        } else {
            self.choices.push(choice);
            return Ok(());
        };
        Err(Fault::at(":for", message))
    }

    /// Whether each case is well formed.
    pub fn check(&self) -> Result<(), Fault> {
        for index in 0..self.case_count() {
            let Case { left, right, guards } = self.expand(index, MAX_ATOMS)?;
            if !matches!(left, Expr::Apply(..)) {
                return Err(Fault::at(left.head(), "the left side must be an operation"));
            }
            if let Some(unbound) = guards.iter().chain([&right]).find_map(|side| side.unbound(&left)) {
                return Err(Fault::at(unbound, format!("`{unbound}` is unbound: the left side does not have it")));
            }
        }
        Ok(())
    }

    pub fn case_count(&self) -> usize {
        self.choices.iter().map(|choice| choice.rows.items().len()).product()
    }

    pub fn case(&self, index: usize) -> Case {
        self.expand(index, usize::MAX).expect("the template is checked")
    }

    pub fn left_side(&self, index: usize) -> Expr {
        self.left.expand(&self.bindings(index), &mut { usize::MAX }).expect("the template is checked")
    }

    fn expand(&self, index: usize, mut room: usize) -> Result<Case, Fault> {
        let bindings = self.bindings(index);
        let mut expand = |tree: &Tree| tree.expand(&bindings, &mut room);
        let (left, right) = (expand(&self.left)?, expand(&self.right)?);
        Ok(Case { left, right, guards: self.guards.iter().map(expand).collect::<Result<_, _>>()? })
    }

    fn bindings(&self, index: usize) -> Bindings<'_> {
        let (mut bindings, mut stride) = (Bindings::new(), self.case_count());
        for choice in &self.choices {
            let rows = choice.rows.items().len();
            stride /= rows;
            let names = choice.variables.items().iter().filter_map(Tree::atom);
            bindings.extend(names.zip(choice.row(index / stride % rows)));
        }
        bindings
    }
}

impl Choice {
    /// The value of each variable.
    fn row(&self, index: usize) -> &[Tree] {
        let row = &self.rows.items()[index];
        if self.variables.atom().is_some() { std::slice::from_ref(row) } else { row.items() }
    }
}
