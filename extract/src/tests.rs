use proptest::collection::vec;
use proptest::prelude::*;

use crate::budget::Meter;
use crate::local::LocalSearch;
use crate::progress::{Progress, Worker};
use crate::reduce::Reduction;
use crate::relaxation::Relaxation;
use crate::session::brancher;
use crate::*;

/// A node as its class, cost and children.
type Node<'a> = (usize, f64, &'a [usize]);

fn build(classes: usize, nodes: &[Node], roots: &[usize]) -> Result<Problem, ExtractError> {
    let mut builder = Problem::builder(classes);
    for &(class, cost, children) in nodes {
        builder.add_node(ClassId::new(class), cost, children.iter().copied().map(ClassId::new));
    }
    for &root in roots {
        builder.add_root(ClassId::new(root));
    }
    builder.build()
}

fn check_choices(problem: &Problem, choices: &[(usize, usize)]) -> Result<Solution, ExtractError> {
    let mut selection = Selection::new(problem);
    for &(class, node) in choices {
        selection.choose(ClassId::new(class), NodeId::new(node));
    }
    check(problem, &selection)
}

fn chosen(extractor: &dyn Extractor, problem: &Problem, class: usize) -> usize {
    let solution = solve(extractor, problem).unwrap();
    solution.choice(ClassId::new(class)).unwrap().index()
}

/// Half of the graphs have their costs lowered, so that some are negative.
fn discounts() -> impl Strategy<Value = f64> {
    prop_oneof![3 => Just(0.0), 1 => Just(0.5), 1 => Just(1.0), 1 => Just(3.0)]
}

/// Small graphs with cycles, free nodes, empty classes and repeated roots.
fn problems() -> impl Strategy<Value = Problem> {
    (1..7usize, discounts()).prop_flat_map(|(classes, discount)| {
        let node = (0..classes, 0..5u8, vec(0..classes, 0..3));
        (vec(node, 1..16), vec(0..classes, 1..4)).prop_map(move |(nodes, roots)| {
            let nodes =
                nodes.iter().map(|(class, cost, children)| (*class, f64::from(*cost) / 2.0 - discount, &children[..]));
            build(classes, &Vec::from_iter(nodes), &roots).unwrap()
        })
    })
}

/// Denser graphs, in which every class can be built from those before it. Some have no other edges.
fn solvable_problems() -> impl Strategy<Value = Problem> {
    (2..8usize, discounts(), proptest::bool::weighted(0.3)).prop_flat_map(|(classes, discount, is_acyclic)| {
        let node = move || (0..classes, 0..9u8, vec(0..classes, 0..4));
        (vec(node(), classes), vec(node(), 3..12), vec(0..classes, 1..5)).prop_map(
            move |(mut nodes, mut more, roots)| {
                for (index, (class, cost, children)) in nodes.iter_mut().enumerate() {
                    (*class, *cost) = (index, *cost * 2);
                    children.retain(|&child| child < index);
                }
                for (class, _, children) in more.iter_mut().filter(|_| is_acyclic) {
                    children.retain(|child| child < class);
                }
                let all = nodes.iter().chain(&more);
                let nodes =
                    all.map(|(class, cost, children)| (*class, f64::from(*cost) - 2.0 * discount, &children[..]));
                build(classes, &Vec::from_iter(nodes), &roots).unwrap()
            },
        )
    })
}

fn is_acyclic(problem: &Problem) -> bool {
    problem.nodes().all(|node| problem.children(node).iter().all(|&child| child < problem.class_of(node)))
}

/// A sum in every association: a class for each subset of the terms, and a node for each split.
fn associations(terms: u32) -> Problem {
    let mut builder = Problem::builder(1 << terms);
    for set in 1..1usize << terms {
        let splits = (1..set).filter(|part| part & set == *part).map(|part| vec![part, set ^ part]);
        for children in splits.chain(set.is_power_of_two().then(Vec::new)) {
            builder.add_node(ClassId::new(set), 1.0, children.into_iter().map(ClassId::new));
        }
    }
    builder.add_root(ClassId::new((1 << terms) - 1));
    builder.build().unwrap()
}

/// Many roots, each with a few ways to be made from a pool of shared leaves. It is set cover, and hard to prove.
fn covering(roots: usize, leaves: usize) -> Problem {
    let (mut rng, mut builder) = (fastrand::Rng::with_seed(1), Problem::builder(roots + leaves));
    for leaf in roots..roots + leaves {
        builder.add_node(ClassId::new(leaf), f64::from(rng.u8(20..40)), []);
    }
    for root in (0..roots).map(ClassId::new) {
        for _ in 0..4 {
            builder.add_node(root, 1.0, [(); 2].map(|()| ClassId::new(rng.usize(roots..roots + leaves))));
        }
        builder.add_root(root);
    }
    builder.build().unwrap()
}

fn cheapest(problem: &Problem) -> Solution {
    all_solutions(problem).into_iter().min_by(|a, b| a.dag_cost().total_cmp(&b.dag_cost())).unwrap()
}

/// Every valid answer, by brute force.
fn all_solutions(problem: &Problem) -> Vec<Solution> {
    let mut selections = vec![Selection::new(problem)];
    for class in problem.classes().filter(|&class| !problem.members(class).is_empty()) {
        let extend = |selection: Selection| {
            problem.members(class).iter().map(move |&node| {
                let mut selection = selection.clone();
                selection.choose(class, node);
                selection
            })
        };
        selections = selections.into_iter().flat_map(extend).collect();
    }
    selections.iter().filter_map(|selection| check(problem, selection).ok()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, failure_persistence: None, ..Default::default() })]

    #[test]
    fn extractors_agree_with_brute_force(problem in problems()) {
        let all = all_solutions(&problem);
        let (tree, greedy) = (solve(&Tree, &problem), solve(&Greedy, &problem));
        if all.is_empty() {
            for result in [tree, greedy] {
                let refused = matches!(result, Err(ExtractError::NoFiniteTerm { .. }));
                prop_assert!(refused);
            }
        } else {
            let (tree, greedy) = (tree?, greedy?);
            let least = |cost: fn(&Solution) -> f64| all.iter().map(cost).fold(f64::MAX, f64::min);
            prop_assert!(tree.tree_cost() == least(Solution::tree_cost) || problem.has_rewards());
            prop_assert!(greedy.dag_cost() <= tree.dag_cost());
            let optimum = least(Solution::dag_cost);
            prop_assert!(greedy.dag_cost() >= optimum && path_bound(&problem) <= optimum);
            for extractor in [&Search as &dyn Extractor, &Search.within(Budget::default()), &Exact::default()] {
                let solution = solve(extractor, &problem)?;
                prop_assert_eq!((solution.dag_cost(), solution.lower_bound()), (optimum, optimum));
            }
        }
    }

    #[test]
    fn reduction_keeps_the_optimum(problem in solvable_problems()) {
        let reduction = Reduction::new(&problem, &tree::cheapest_trees(&problem)?);
        let answers: Vec<_> = reduction.parts.iter().map(|part| cheapest(&part.problem)).collect();
        let cost = reduction.settled_cost + answers.iter().map(Solution::dag_cost).sum::<f64>();
        let expanded = reduction.expand(&answers.into_iter().map(Solution::into_selection).collect::<Vec<_>>());
        prop_assert_eq!([cost, check(&problem, &expanded)?.dag_cost()], [cheapest(&problem).dag_cost(); 2]);
    }

    #[test]
    fn trees_are_cheapest_under_negative_costs_too(problem in solvable_problems().prop_filter("has a cycle", is_acyclic)) {
        let least = all_solutions(&problem).iter().map(Solution::tree_cost).fold(f64::MAX, f64::min);
        prop_assert_eq!(solve(&Tree, &problem)?.tree_cost(), least);
    }

    /// Without reduction, which would solve most of these by itself.
    #[test]
    fn bounds_hold_under_any_budget(problem in solvable_problems(), budget in 0..600usize) {
        let (all, optimum) = (all_solutions(&problem), cheapest(&problem).dag_cost());
        let (mut progress, mut worker) = (Progress::new(&problem)?, brancher(&problem));
        worker.work(&problem, &mut progress, &mut Meter::new(budget))?;
        prop_assert!(progress.lower_bound() <= optimum);
        for (landmark, answer) in progress.landmarks.iter().flat_map(|one| all.iter().map(move |answer| (one, answer))) {
            prop_assert!(landmark.iter().any(|&node| answer.choice(problem.class_of(node)) == Some(node)));
        }
        let mut resumed = progress.clone();
        worker.work(&problem, &mut resumed, &mut Meter::new(usize::MAX))?;
        exact::finish(&problem, &mut progress, || std::time::Duration::from_secs(60));
        // The solver's bound may count rewards that no root reaches.
        prop_assert!(progress.lower_bound() <= optimum && (!progress.is_open() || problem.has_rewards()));
        prop_assert_eq!([resumed.best.dag_cost(), resumed.lower_bound()], [optimum; 2]);
    }

    /// From the dearest answer, so that the best one known does not cap a false bound.
    #[test]
    fn the_relaxation_and_local_search_stay_on_their_sides(problem in solvable_problems()) {
        let (all, optimum) = (all_solutions(&problem), cheapest(&problem).dag_cost());
        let mut progress = Progress::new(&problem)?;
        progress.best = all.into_iter().max_by(|a, b| a.dag_cost().total_cmp(&b.dag_cost())).unwrap();
        Relaxation::new(&problem).work(&problem, &mut progress, &mut Meter::new(20_000))?;
        prop_assert!(progress.lower_bound() <= optimum);
        let dearest = progress.best.dag_cost();
        LocalSearch::new(0).work(&problem, &mut progress, &mut Meter::new(10_000))?;
        prop_assert!((optimum..=dearest).contains(&progress.best.dag_cost()));
    }

    #[test]
    fn subsumed_nodes_are_as_good_as_absent(problem in solvable_problems(), subsumed in vec(proptest::bool::weighted(0.2), 20)) {
        let json = LabelledGraph::new(problem.clone(), |node| format!("#{node}#")).to_json();
        let hide = |json: String, node| json.replace(&format!("\"#{node}#\""), "\"\", \"subsumed\": true");
        let json = problem.nodes().filter(|node| subsumed[node.index()]).fold(json, hide);
        let allowed = all_solutions(&problem).into_iter().filter(|own| own.nodes().all(|node| !subsumed[node.index()]));
        let optimum = allowed.map(|answer| answer.dag_cost()).reduce(f64::min);
        let graph = LabelledGraph::from_json("g.json", json.as_bytes()).ok();
        prop_assert_eq!(graph.map(|graph| solve(&Search, graph.problem()).unwrap().dag_cost()), optimum);
    }
}

#[test]
fn malformed_problems_are_refused() {
    use ExtractError::*;
    assert!(matches!(build(1, &[(1, 1.0, &[])], &[]), Err(UnknownClass { .. })));
    assert!(matches!(build(1, &[(0, 1.0, &[1])], &[]), Err(DanglingChild { .. })));
    assert!(matches!(build(1, &[(0, 1.0, &[])], &[1]), Err(UnknownRoot { .. })));
    for cost in [f64::MIN, f64::NAN, f64::INFINITY] {
        assert!(matches!(build(1, &[(0, cost, &[])], &[0]), Err(InvalidCost { .. })));
    }
}

#[test]
fn checker_refuses_bad_answers() {
    use ExtractError::*;
    let nodes: &[Node] = &[(0, 1.0, &[1]), (1, 0.0, &[0]), (1, 0.0, &[1]), (1, 2.0, &[])];
    let problem = build(2, nodes, &[0]).unwrap();
    let refusal = |choices| check_choices(&problem, choices).unwrap_err();
    let [root, child] = [0, 1].map(ClassId::new);
    assert_eq!(refusal(&[(1, 3)]), Uncovered { class: root });
    assert_eq!(refusal(&[(0, 0)]), Uncovered { class: child });
    assert_eq!(refusal(&[(0, 0), (1, 1)]), Cycle { class: root });
    assert_eq!(refusal(&[(0, 0), (1, 2)]), Cycle { class: child });
    assert_eq!(refusal(&[(0, 3)]), WrongClass { class: root, node: NodeId::new(3) });
    assert_eq!(refusal(&[(0, 9)]), WrongClass { class: root, node: NodeId::new(9) });
}

#[test]
fn checker_refuses_a_bound_above_the_cost() {
    let problem = build(1, &[(0, 2.0, &[])], &[0]).unwrap();
    let claim = |bound| check(&problem, &Tree.extract(&problem).unwrap().with_lower_bound(bound));
    assert!([2.5, f64::NAN].into_iter().all(|bound| matches!(claim(bound), Err(ExtractError::FalseBound { .. }))));
    assert_eq!([1.0, 2.0].map(|bound| claim(bound).unwrap().is_optimal()), [false, true]);
}

#[test]
fn out_of_time_the_exact_extractor_returns_an_answer_and_its_gap() {
    let solution = solve(&Exact::new(std::time::Duration::ZERO), &associations(7)).unwrap();
    assert_eq!(solution.dag_cost(), 13.0);
    assert!(solution.lower_bound() >= 4.0 && !solution.is_optimal());
}

#[test]
fn the_relaxation_sees_that_both_ways_need_the_same_class() {
    let nodes: &[Node] = &[(0, 1.0, &[1]), (0, 1.0, &[2]), (1, 1.0, &[3]), (2, 1.0, &[3]), (3, 10.0, &[])];
    let problem = build(4, nodes, &[0]).unwrap();
    let mut progress = Progress::new(&problem).unwrap();
    Relaxation::new(&problem).work(&problem, &mut progress, &mut Meter::new(100_000)).unwrap();
    assert_eq!(progress.lower_bound(), 12.0);
}

#[test]
fn a_larger_budget_narrows_the_gap_from_both_sides_whatever_the_threads() {
    let problem = covering(300, 150);
    let on = |threads| {
        let budget = Budget { threads: std::num::NonZeroUsize::new(threads).unwrap(), ..Budget::of_steps(12_000_000) };
        solve(&Search.within(budget), &problem).unwrap()
    };
    let (quick, one, three) = (solve(&Search, &problem).unwrap(), on(1), on(3));
    assert!(one.dag_cost() < quick.dag_cost() && one.lower_bound() > quick.lower_bound(), "{one:?}");
    assert!(one.nodes().eq(three.nodes()) && one.lower_bound() == three.lower_bound());
    let history = one.history();
    assert!(history.len() > 2 && history.is_sorted_by(|a, b| a.cost >= b.cost && a.lower_bound <= b.lower_bound));
    assert_eq!(history.last().map(|last| (last.cost, last.lower_bound)), Some((one.dag_cost(), one.lower_bound())));
}

#[test]
fn an_interrupt_ends_a_search_that_has_no_limit() {
    let (problem, budget) = (covering(300, 150), Budget::default());
    let interrupt = budget.interrupt.clone();
    let search = std::thread::spawn(move || solve(&Search.within(budget), &problem));
    std::thread::sleep(std::time::Duration::from_millis(100));
    interrupt.store(true, std::sync::atomic::Ordering::Relaxed);
    assert!(!search.join().unwrap().unwrap().is_optimal());
}

#[test]
fn a_reward_counts_only_where_a_root_reaches_it() {
    // The two classes of the cycle would pay 10, but the way to them costs 11.
    let nodes: &[Node] = &[(0, 0.0, &[]), (0, 11.0, &[1]), (1, -5.0, &[2]), (2, -5.0, &[1]), (2, -5.0, &[])];
    for name in NAMES {
        assert_eq!(solve(&*by_name(name).unwrap(), &build(3, nodes, &[0]).unwrap()).unwrap().dag_cost(), 0.0);
    }
}

#[test]
fn costs_that_cancel_do_not_hide_a_gap() {
    let nodes: &[Node] = &[(0, 5.0, &[]), (1, 4.0, &[]), (1, 1.0, &[0]), (2, 1e10, &[]), (3, -1e10, &[])];
    let problem = build(4, nodes, &[0, 1, 2, 3]).unwrap();
    let claim = check(&problem, &Tree.extract(&problem).unwrap().with_lower_bound(6.0)).unwrap();
    assert_eq!((claim.dag_cost(), claim.lower_bound()), (9.0, 6.0));
}

#[test]
fn the_least_costs_can_be_folded_together() {
    let nodes: &[Node] =
        &[(0, -1e100, &[1, 2]), (0, 0.0, &[3]), (1, -1e100, &[]), (2, 0.0, &[3]), (2, 1.0, &[]), (3, -1.0, &[])];
    assert_eq!(solve(&Search, &build(4, nodes, &[0]).unwrap()).unwrap().dag_cost(), -2e100);
}

#[test]
fn a_wide_node_above_a_reward_is_extracted() {
    let leaves = Vec::from_iter(1..200_000);
    let nodes = Vec::from_iter(leaves.iter().map(|&leaf| (leaf, -1.0, &[][..])).chain([(0, 0.0, &leaves[..])]));
    assert_eq!(solve(&Tree, &build(200_000, &nodes, &[0]).unwrap()).unwrap().dag_cost(), -199_999.0);
}

#[test]
fn a_deep_or_shared_term_is_written_in_linear_size() {
    let chain = Vec::from_iter((1..5_000).map(|class| [class - 1; 2]));
    for arity in [1, 2] {
        let links = chain.iter().enumerate().map(|(below, children)| (below + 1, 1.0, &children[..arity]));
        let nodes = Vec::from_iter([(0, 1.0, &[][..])].into_iter().chain(links));
        let problem = build(5_000, &nodes, &[4_999]).unwrap();
        let sexp = Term::new(&problem, &solve(&Tree, &problem).unwrap()).to_sexp();
        assert!(sexp.len() < 200_000 && sexp.lines().all(|line| line.matches('(').count() <= 33));
    }
}

#[test]
fn operators_that_could_be_misread_are_quoted() {
    let labels = ["a b", "", "$1", "let", "\"text\"", "x)", "$x", "\"a b\"", "f"];
    let nodes =
        Vec::from_iter((0..9).map(|class| (class, 1.0, if class == 8 { &[0, 1, 2, 3, 4, 5, 6, 7][..] } else { &[] })));
    let graph = LabelledGraph::new(build(9, &nodes, &[8]).unwrap(), |node| labels[node.index()].to_owned());
    let sexp = Term::new(graph.problem(), &solve(&Tree, graph.problem()).unwrap()).to_sexp();
    assert_eq!(sexp.trim_end(), r#"(f "a b" "" "$1" "let" "text" "x)" $x "\"a b\"")"#);
}

#[test]
fn negative_zero_is_zero_and_sums_may_overflow() {
    let zero = build(2, &[(0, -0.0, &[]), (0, 1.0, &[]), (1, 1.0, &[0])], &[1]).unwrap();
    assert_eq!((path_bound(&zero), solve(&Search, &zero).unwrap().dag_cost()), (1.0, 1.0));
    // Once class 2 is folded into it, the only way out of the cycle costs infinity.
    let nodes: &[Node] = &[(0, 1.0, &[1]), (1, 1.0, &[0]), (0, f64::MAX, &[2]), (2, f64::MAX, &[])];
    assert_eq!(solve(&Search, &build(3, nodes, &[0, 1]).unwrap()).unwrap().dag_cost(), f64::MAX);
}

#[test]
fn checker_prices_only_what_the_roots_need() {
    let nodes: &[Node] = &[(0, 1.0, &[1, 1]), (1, 3.0, &[]), (2, 9.0, &[2])];
    let problem = build(3, nodes, &[0, 1, 0]).unwrap();
    let solution = check_choices(&problem, &[(0, 0), (1, 1), (2, 2)]).unwrap();
    assert_eq!((solution.dag_cost(), solution.tree_cost()), (4.0, 10.0));
    assert_eq!(solution.choice(ClassId::new(2)), None);
}

#[test]
fn ties_go_to_the_node_added_first() {
    // The first node is free, so its child is settled no sooner than its rival.
    let nodes: &[Node] = &[(0, 0.0, &[1]), (0, 1.0, &[]), (1, 1.0, &[]), (1, 1.0, &[])];
    let problem = build(2, nodes, &[0]).unwrap();
    for name in NAMES {
        let extractor = by_name(name).unwrap();
        assert_eq!(extractor.name(), *name);
        assert_eq!([0, 1].map(|class| chosen(&*extractor, &problem, class)), [0, 2]);
    }
}

#[test]
fn greedy_reuses_what_another_root_needs() {
    // Root 1 needs class 0, which root 2 can reach through class 3.
    let nodes: &[Node] =
        &[(0, 10.0, &[]), (1, 1.0, &[0]), (2, 4.0, &[]), (2, 1.0, &[3]), (3, 5.0, &[]), (3, 1.0, &[0])];
    let problem = build(4, nodes, &[1, 2]).unwrap();
    assert_eq!(solve(&Tree, &problem).unwrap().dag_cost(), 15.0);
    assert_eq!(solve(&Greedy, &problem).unwrap().dag_cost(), 13.0);
}

#[test]
fn greedy_keeps_sharing_that_no_single_root_would_pay_for() {
    let nodes: &[Node] = &[(0, 4.0, &[]), (1, 1.0, &[0]), (2, 1.0, &[0]), (1, 4.0, &[]), (2, 4.0, &[])];
    let problem = build(3, nodes, &[1, 2]).unwrap();
    assert_eq!(solve(&Greedy, &problem).unwrap().dag_cost(), 6.0);
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn deep_graphs_need_no_stack_and_saturate_tree_cost() {
    const DEPTH: usize = 30_000;
    // Two chains, with a way across and a way back up at every level.
    let class = |level: usize, side: usize| ClassId::new(2 * level + side);
    let mut builder = Problem::builder(2 * DEPTH);
    for side in 0..2 {
        builder.add_node(class(0, side), 1.0, []);
        for level in 1..DEPTH {
            builder.add_node(class(level, side), 1.0, [class(level - 1, side); 2]);
            builder.add_node(class(level, side), 2.0, [class(level - 1, 1 - side); 2]);
            builder.add_node(class(level - 1, side), 0.0, [class(level, side)]);
        }
    }
    builder.add_root(class(DEPTH - 1, 0));
    let problem = builder.build().unwrap();
    for name in NAMES {
        let solution = solve(&*by_name(name).unwrap(), &problem).unwrap();
        assert_eq!((solution.dag_cost(), solution.tree_cost()), (DEPTH as f64, f64::MAX));
    }
}
