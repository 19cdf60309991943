//! Extraction straight from egg's graphs.

use egg::{Analysis, EGraph, Id, Language, RecExpr};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::{ClassId, ExtractError, Extractor, NodeId, Problem, Solution, Term, solve};

/// The part of an [`EGraph`] that some roots can reach, with a cost on each node.
///
/// ```
/// use egg::{Runner, SymbolLang, rewrite};
/// use eqopt_extract::{EggGraph, Search};
///
/// let rules = [rewrite!("square"; "(cos2 ?x)" => "(- 1 (* (sin ?x) (sin ?x)))")];
/// let runner = Runner::<SymbolLang, ()>::default().with_expr(&"(/ (sin x) (cos2 x))".parse()?).run(&rules);
///
/// let cost = |node: &SymbolLang| if matches!(node.op.as_str(), "sin" | "cos2") { 20.0 } else { 1.0 };
/// let term = EggGraph::new(&runner.egraph, &runner.roots, cost)?.extract(&Search)?;
/// assert_eq!(term.expr.to_string(), "(/ (sin x) (- 1 (* (sin x) (sin x))))");
/// assert_eq!((term.solution.dag_cost(), term.solution.lower_bound()), (25.0, 25.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct EggGraph<'a, L> {
    problem: Problem,
    nodes: IndexVec<NodeId, &'a L>,
    /// As they were given, with repeats.
    roots: Vec<ClassId>,
}

/// What was extracted from an [`EggGraph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EggTerm<L> {
    /// Each shared subterm stands in it once. With a single root, that is its last node.
    pub expr: RecExpr<L>,
    /// The place in `expr` of each root, in the order given.
    pub roots: Vec<Id>,
    /// Its cost and the lower bound.
    pub solution: Solution,
}

impl<'a, L: Language> EggGraph<'a, L> {
    /// `cost` prices a node without its children. A node of infinite cost is never chosen.
    pub fn new<N: Analysis<L>>(
        egraph: &'a EGraph<L, N>,
        roots: &[Id],
        mut cost: impl FnMut(&L) -> f64,
    ) -> Result<Self, ExtractError> {
        if let Some(&root) = roots.iter().find(|&&root| usize::from(root) >= egraph.nodes().len()) {
            return Err(ExtractError::UnknownRoot { root: ClassId::new(root.into()) });
        }
        let (mut numbers, mut classes) = (FxHashMap::default(), IndexVec::<ClassId, Id>::new());
        let mut number = |id: Id, classes: &mut IndexVec<ClassId, Id>| {
            *numbers.entry(egraph.find(id)).or_insert_with_key(|&id| classes.push(id))
        };
        let roots = Vec::from_iter(roots.iter().map(|&root| number(root, &mut classes)));
        let (mut found, mut class) = (Vec::new(), ClassId::new(0));
        while let Some(&id) = classes.get(class) {
            for (node, cost) in egraph[id].iter().map(|node| (node, cost(node))).filter(|own| own.1 != f64::INFINITY) {
                let children = Vec::from_iter(node.children().iter().map(|&child| number(child, &mut classes)));
                found.push((node, class, cost, children));
            }
            class += 1;
        }
        let (mut builder, mut nodes) = (Problem::builder(classes.len()), IndexVec::new());
        for (node, class, cost, children) in found {
            builder.add_node(class, cost, children);
            nodes.push(node);
        }
        roots.iter().for_each(|&root| builder.add_root(root));
        Ok(Self { problem: builder.build()?, nodes, roots })
    }

    /// What an extractor sees, for instance to [compare](crate::compare) several. The roots are its first classes.
    pub fn problem(&self) -> &Problem {
        &self.problem
    }

    /// The node of the e-graph that a node of the problem stands for.
    pub fn node(&self, node: NodeId) -> &'a L {
        self.nodes[node]
    }

    /// Runs `extractor`, and checks its answer.
    pub fn extract(&self, extractor: &dyn Extractor) -> Result<EggTerm<L>, ExtractError> {
        let (problem, mut expr) = (&self.problem, RecExpr::default());
        let solution = solve(extractor, problem)?;
        let mut places: IndexVec<ClassId, Id> = index_vec![Id::from(0); problem.class_count()];
        for &node in Term::new(problem, &solution).nodes() {
            let mut copy = self.nodes[node].clone();
            for (slot, &child) in copy.children_mut().iter_mut().zip(problem.children(node)) {
                *slot = places[child];
            }
            places[problem.class_of(node)] = expr.add(copy);
        }
        Ok(EggTerm { expr, roots: self.roots.iter().map(|&root| places[root]).collect(), solution })
    }
}
