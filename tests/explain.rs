//! Explaining through the library.

use eqopt::explain::Explanation;
use eqopt::inkwell::context::Context;
use eqopt::{Optimizer, Options, RuleSet, llvm};

use crate::support::repository;

#[test]
fn explaining_leaves_the_module_as_optimizing_does() {
    let rules = RuleSet::shipped().unwrap();
    let text = std::fs::read_to_string(repository("tests/files/core/explain.ll")).unwrap();
    let section = |name: &str| text.split(";--- ").find_map(|part| part.strip_prefix(name)).unwrap();
    for (file, function, family) in
        [("scalar.ll", "f", "scalar"), ("loops.ll", "clear", "loops"), ("lds.ll", "get", "lds")]
    {
        let contexts = [Context::create(), Context::create()];
        let read = |context| llvm::read(context, file, section(file).as_bytes()).unwrap().module;
        let (plain, explained) = (read(&contexts[0]), read(&contexts[1]));
        Optimizer::new(&rules, Options::default()).unwrap().run(&plain).unwrap();
        let explanation = Explanation::new(&rules, Options::default(), &explained, function).unwrap();

        assert_eq!(plain.to_string(), explained.to_string());
        assert!(plain.to_string().contains(explanation.after.as_deref().unwrap().trim()));
        let rounds = explanation.rounds.iter().filter(|round| round.family == family);
        let steps: Vec<_> = rounds.flat_map(|round| &round.choices).flat_map(|choice| &choice.steps).collect();
        assert!(!steps.is_empty(), "no steps in:\n{explanation}");
        assert!(steps.iter().all(|step| rules.get(&step.rule).unwrap().family() == family));
    }
}
