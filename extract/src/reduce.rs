//! Shrinking a problem without losing its optimum, and cutting what is left into independent parts.
//!
//! A class is *forced* if every answer needs it. It becomes a root, and the edges to it that lie on no
//! cycle are dropped. A class with one choice left is folded into its users where that pays for nothing twice.
//! A choice is dropped if a sibling is as good whatever else is chosen. Each step enables the others.
//!
//! With negative costs, needing a class can be a gain. Choices that differ in such a class are not compared.

use index_vec::{IndexVec, index_vec};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use crate::acyclic::AcyclicSelection;
use crate::{ClassId, NodeId, Problem, Selection};

/// Each round takes linear time, and few find much after the first.
const MAX_ROUNDS: usize = 12;
/// These keep folding and the comparison of siblings from taking quadratic time.
const MAX_FOLDED_CHILDREN: usize = 16;
const MAX_RIVALS: usize = 48;

type Children = SmallVec<[ClassId; 4]>;

/// A node, together with the classes that have been folded into it.
#[derive(Clone)]
struct Bundle {
    cost: f64,
    /// Sorted, without repeats.
    children: Children,
    origin: Origin,
}

/// Some nodes of the original problem.
#[derive(Clone, Copy)]
enum Origin {
    Node(NodeId),
    /// An index into [`Reduction::joins`].
    Join(usize),
}

/// An independent piece of a reduced problem.
pub(crate) struct Part {
    pub problem: Problem,
    origins: IndexVec<NodeId, Origin>,
}

pub(crate) struct Reduction<'a> {
    original: &'a Problem,
    joins: Vec<[Origin; 2]>,
    /// What some cheapest answer is known to contain, and its cost.
    settled: Vec<Origin>,
    pub settled_cost: f64,
    pub parts: Vec<Part>,
}

/// The problem while it shrinks. Each round numbers the classes afresh.
struct Graph {
    classes: IndexVec<ClassId, Vec<Bundle>>,
    forced: IndexVec<ClassId, bool>,
}

impl<'a> Reduction<'a> {
    /// `finite` has a choice for every class with a finite term.
    pub fn new(original: &'a Problem, finite: &AcyclicSelection<'_>) -> Self {
        let bundles = |class: ClassId| {
            let members = original.members(class).iter().copied();
            let usable = members.filter(|&node| finite.can_build(node) && !original.children(node).contains(&class));
            let bundle = |node| Bundle {
                cost: original.cost(node),
                children: sorted(original.children(node).into()),
                origin: Origin::Node(node),
            };
            usable.map(bundle).collect()
        };
        let mut graph = Graph::reachable(original.class_count(), original.roots().iter().copied(), bundles);
        let mut reduction =
            Self { original, joins: Vec::new(), settled: Vec::new(), settled_cost: 0.0, parts: Vec::new() };
        for _ in 0..MAX_ROUNDS {
            let size = graph.size();
            graph = reduction.round(graph);
            if graph.classes.is_empty() || graph.size() == size {
                break;
            }
        }
        reduction.parts = graph.split();
        reduction
    }

    /// The answer to the original problem, from one for each part that chooses only what it needs.
    pub fn expand(&self, answers: &[Selection]) -> Selection {
        let mut pending = self.settled.clone();
        for (part, answer) in self.parts.iter().zip(answers) {
            pending
                .extend(part.problem.classes().filter_map(|class| answer.choice(class)).map(|node| part.origins[node]));
        }
        let (mut selection, mut seen) = (Selection::new(self.original), vec![false; self.joins.len()]);
        while let Some(origin) = pending.pop() {
            match origin {
                Origin::Node(node) => selection.choose(self.original.class_of(node), node),
                Origin::Join(index) if !std::mem::replace(&mut seen[index], true) => pending.extend(self.joins[index]),
                Origin::Join(_) => {}
            }
        }
        selection
    }

    fn round(&mut self, mut graph: Graph) -> Graph {
        graph.spread_force();
        let (order, components) = graph.bottom_up();
        let sole_users = graph.sole_users();
        let may_reward = self.original.has_rewards().then(|| graph.rewarding(&order, &components));
        let may_reward = |class: ClassId| may_reward.as_ref().is_some_and(|rewarding| rewarding[components[class]]);
        // For a finished class, the most that it can add to an answer.
        let mut most: IndexVec<ClassId, f64> = index_vec![f64::INFINITY; graph.classes.len()];
        for class in order {
            let is_below = |child: ClassId| components[child] != components[class];
            let mut bundles = std::mem::take(&mut graph.classes[class]);
            for bundle in &mut bundles {
                for child in std::mem::take(&mut bundle.children) {
                    let is_private = sole_users[child] == Some(class) && !graph.forced[child];
                    match &graph.classes[child][..] {
                        _ if graph.forced[child] && is_below(child) => {}
                        [only]
                            if only.children.len() <= MAX_FOLDED_CHILDREN
                                && (is_private || only.cost == 0.0 && is_below(child)) =>
                        {
                            self.joins.push([bundle.origin, only.origin]);
                            bundle.origin = Origin::Join(self.joins.len() - 1);
                            bundle.cost += only.cost;
                            bundle.children.extend_from_slice(&only.children);
                        }
                        _ => bundle.children.push(child),
                    }
                }
                bundle.children = sorted(std::mem::take(&mut bundle.children));
            }
            bundles.retain(|bundle| !bundle.children.contains(&class));
            let most_for = |child| if is_below(child) && !may_reward(child) { most[child] } else { f64::INFINITY };
            drop_dominated(&mut bundles, most_for, may_reward);
            let tree = |bundle: &Bundle| bundle.cost + bundle.children.iter().map(|&child| most[child]).sum::<f64>();
            most[class] = bundles.iter().map(tree).fold(f64::INFINITY, f64::min);
            graph.classes[class] = bundles;
        }
        // The cost of a forced class with one choice is certain, and with no children it then folds away.
        let mut roots = Vec::new();
        for (class, bundles) in graph.classes.iter_mut_enumerated().filter(|&(class, _)| graph.forced[class]) {
            if let [only] = &mut bundles[..] {
                self.settled_cost += std::mem::take(&mut only.cost);
                if only.children.is_empty() {
                    self.settled.push(only.origin);
                    continue;
                }
            }
            roots.push(class);
        }
        Graph::reachable(graph.classes.len(), roots, |class| std::mem::take(&mut graph.classes[class]))
    }
}

impl Graph {
    /// What `roots` may need, of `count` classes.
    fn reachable(
        count: usize,
        roots: impl IntoIterator<Item = ClassId>,
        mut bundles: impl FnMut(ClassId) -> Vec<Bundle>,
    ) -> Self {
        let (mut numbers, mut found): (IndexVec<ClassId, _>, _) =
            (index_vec![None; count], IndexVec::<ClassId, _>::new());
        let mut number =
            |class: ClassId, found: &mut IndexVec<ClassId, _>| *numbers[class].get_or_insert_with(|| found.push(class));
        for root in roots {
            number(root, &mut found);
        }
        let (root_count, mut classes) = (found.len(), IndexVec::new());
        while let Some(&class) = found.get(classes.len()) {
            let mut own = bundles(class);
            for bundle in &mut own {
                for child in bundle.children.iter_mut() {
                    *child = number(*child, &mut found);
                }
                bundle.children.sort_unstable();
            }
            classes.push(own);
        }
        Self { forced: (0..classes.len()).map(|index| index < root_count).collect(), classes }
    }

    fn size(&self) -> usize {
        self.classes.iter().flatten().map(|bundle| 1 + bundle.children.len()).sum()
    }

    fn edges(&self) -> impl Iterator<Item = (ClassId, ClassId)> {
        let all = self
            .classes
            .iter_enumerated()
            .flat_map(|(class, bundles)| bundles.iter().map(move |bundle| (class, bundle)));
        all.flat_map(|(class, bundle)| bundle.children.iter().map(move |&child| (class, child)))
    }

    /// A class that every choice of a forced class needs is forced too.
    fn spread_force(&mut self) {
        let mut pending: Vec<_> = self.forced.indices().filter(|&class| self.forced[class]).collect();
        while let Some(class) = pending.pop() {
            let Some((first, others)) = self.classes[class].split_first() else { continue };
            for &child in &first.children {
                if !self.forced[child] && others.iter().all(|other| other.children.binary_search(&child).is_ok()) {
                    self.forced[child] = true;
                    pending.push(child);
                }
            }
        }
    }

    /// The classes, children first but for cycles, and the strongly connected component of each.
    fn bottom_up(&self) -> (Vec<ClassId>, IndexVec<ClassId, usize>) {
        let (mut order, mut numbers) = (Vec::new(), index_vec![0; self.classes.len()]);
        for (number, component) in components(self.classes.len(), self.edges()).into_iter().enumerate() {
            for &class in component.iter() {
                numbers[class] = number;
            }
            order.extend(component.into_iter().rev());
        }
        (order, numbers)
    }

    /// By component, whether its classes can lead to a negative cost.
    fn rewarding(&self, order: &[ClassId], components: &IndexVec<ClassId, usize>) -> Vec<bool> {
        let mut rewarding = vec![false; self.classes.len()];
        for &class in order {
            let rewards = |bundle: &Bundle| {
                bundle.cost < 0.0 || bundle.children.iter().any(|&child| rewarding[components[child]])
            };
            let found = self.classes[class].iter().any(rewards);
            rewarding[components[class]] |= found;
        }
        rewarding
    }

    fn sole_users(&self) -> IndexVec<ClassId, Option<ClassId>> {
        let mut users: IndexVec<ClassId, _> = index_vec![None; self.classes.len()];
        for (class, child) in self.edges() {
            users[child] = Some(Some(class).filter(|_| users[child].is_none_or(|known| known == Some(class))));
        }
        users.into_iter().map(Option::flatten).collect()
    }

    fn split(&self) -> Vec<Part> {
        let mut linked = UnionFind::new(self.classes.len());
        for (class, child) in self.edges() {
            linked.union(class.index(), child.index());
        }
        let (labels, mut classes) = (linked.into_labeling(), Vec::from_iter(self.classes.indices()));
        classes.sort_by_key(|class| labels[class.index()]);
        let mut numbers: IndexVec<ClassId, _> = index_vec![ClassId::new(0); classes.len()];
        let part = |classes: &[ClassId]| {
            for (index, &class) in classes.iter().enumerate() {
                numbers[class] = ClassId::new(index);
            }
            let (mut builder, mut origins) = (Problem::builder(classes.len()), IndexVec::new());
            for &class in classes {
                for bundle in &self.classes[class] {
                    builder.add_node(
                        numbers[class],
                        bundle.cost.min(f64::MAX),
                        bundle.children.iter().map(|&child| numbers[child]),
                    );
                    origins.push(bundle.origin);
                }
                self.forced[class].then(|| builder.add_root(numbers[class]));
            }
            Part { problem: builder.build_derived(), origins }
        };
        classes.chunk_by(|a, b| labels[a.index()] == labels[b.index()]).map(part).collect()
    }
}

/// The strongly connected components of a graph of classes, each after those that it leads to.
pub(crate) fn components(count: usize, edges: impl Iterator<Item = (ClassId, ClassId)>) -> Vec<Vec<ClassId>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, count);
    for _ in 0..count {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.map(|(from, to)| (from.raw(), to.raw())));
    let class = |node: petgraph::graph::NodeIndex| ClassId::new(node.index());
    kosaraju_scc(&graph).into_iter().map(|component| component.into_iter().map(class).collect()).collect()
}

fn sorted(mut children: Children) -> Children {
    children.sort_unstable();
    children.dedup();
    children
}

/// Drops each bundle that a sibling can replace for no more, even if it must pay `most` for each child of its own.
fn drop_dominated(bundles: &mut Vec<Bundle>, most: impl Fn(ClassId) -> f64, may_reward: impl Fn(ClassId) -> bool) {
    let replaces = |winner: &Bundle, loser: &Bundle| {
        let mut own = winner.children.iter().filter(|child| loser.children.binary_search(child).is_err());
        let pay = |cost: f64, &child| Some(cost + most(child)).filter(|&cost| cost <= loser.cost.min(f64::MAX));
        let is_lost = |child: &ClassId| may_reward(*child) && winner.children.binary_search(child).is_err();
        own.try_fold(winner.cost, pay).is_some() && !loser.children.iter().any(is_lost)
    };
    bundles.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(a.children.len().cmp(&b.children.len())));
    let mut kept = 0;
    for index in 0..bundles.len() {
        if !bundles[..kept].iter().take(MAX_RIVALS).any(|winner| replaces(winner, &bundles[index])) {
            bundles.swap(kept, index);
            kept += 1;
        }
    }
    bundles.truncate(kept);
}
