use eqopt_extract::Greedy;

use super::*;
use crate::engine::graph::Budget;
use crate::report::Stop;
use crate::rules::parse_for_test;

/// Piles of stones, which can be split but must keep their number. No pile may hold 13.
struct Piles;

impl Theory for Piles {
    type Atom = ();
    type Data = i64;

    const VOCABULARY: Vocabulary = Vocabulary {
        operators: &[Signature("pile", &[INT], "stones"), Signature("both", &["stones", "stones"], "stones")],
        functions: &[Signature("part", &[INT], INT)],
        guards: &[Signature("even", &[INT], "")],
    };

    fn admit(&mut self, graph: &TermGraph<Self>, node: &Term<()>) -> Option<i64> {
        match node {
            Term::Int(count) => Some(*count).filter(|&count| count != 13),
            _ => Some(node.children().iter().map(|&child| graph.data(child)).sum()),
        }
    }

    fn can_replace(&mut self, old: &i64, new: &i64) -> bool {
        old == new
    }

    fn holds(&mut self, graph: &TermGraph<Self>, _: &str, operands: &[Id]) -> bool {
        graph.data(operands[0]) % 2 == 0
    }

    fn compute(&mut self, graph: &mut TermGraph<Self>, _: &str, operands: &[Id]) -> Vec<Id> {
        (1..*graph.data(operands[0])).filter_map(|part| graph.add(self, Term::Int(part))).collect()
    }
}

const BUDGET: Budget = Budget { nodes: 10_000, iterations: 20, steps: 100_000, rewrites: usize::MAX };

fn rules(text: &str) -> Result<TermRules<Piles>, String> {
    let mut rules = TermRules::new();
    parse_for_test(text).iter().try_for_each(|rule| rules.add(rule)).map_err(|fault| fault.message)?;
    Ok(rules)
}

/// The largest pile left when the square of each pile's size is its cost.
fn largest_pile(text: &str, stones: i64, budget: Budget) -> (i64, Stop) {
    let mut graph = TermGraph::new();
    let count = graph.add(&mut Piles, Term::Int(stones)).unwrap();
    let root = graph.add(&mut Piles, Term::apply("pile", &[count])).unwrap();
    let stop = graph.saturate(&mut Piles, &rules(text).unwrap(), &budget).stop;
    let cost = |id, node: &Term<()>| {
        Some(if node.discriminant() == Some("pile") { graph.data(id).pow(2) as f64 } else { 0.0 })
    };
    let extracted = graph.extract([root], &Greedy, cost).unwrap();
    let (mut pending, mut largest) = (vec![root], 0);
    while let Some(class) = pending.pop() {
        match extracted.node(class).1 {
            Term::Int(count) => largest = largest.max(*count),
            node => pending.extend(node.children()),
        }
    }
    (largest, stop)
}

#[test]
fn rules_guards_and_the_theory_decide() {
    let split = "(refine split (pile ?n) (both (pile (part ?n)) (pile (part ?n))) :if (even ?n))";
    assert_eq!(largest_pile(split, 8, BUDGET), (1, Stop::Saturated));
    assert_eq!(largest_pile(split, 7, BUDGET), (7, Stop::Saturated));
    assert_eq!(largest_pile(&split.replace("(even ?n)", "(not (even ?n))"), 8, BUDGET).0, 8);
    assert_eq!(largest_pile("(equal lose (pile ?n) (pile 1))", 8, BUDGET).0, 8);
    assert_eq!(largest_pile("(equal unlucky (pile 26) (both (pile 13) (pile 13)))", 26, BUDGET).0, 26);
    assert_eq!(largest_pile(split, 8, Budget { rewrites: 0, ..BUDGET }), (8, Stop::RewriteLimit));
}

#[test]
fn ill_formed_rules_are_refused() {
    for (text, complaint) in [
        ("(equal r (pile ?n) ?n)", "wrong type"),
        ("(equal r (pile ?n) (both ?n))", "takes 2 operands"),
        ("(equal r (pile (part ?n)) (pile ?n))", "is computed"),
        ("(equal r (pile ?n) (pyle ?n))", "did you mean `pile`"),
        ("(equal r (pile ?n) (pile ?n) :if (evan ?n))", "unknown guard"),
    ] {
        let message = rules(text).err().unwrap();
        assert!(message.contains(complaint), "{message}");
    }
}
