//! Explaining through the library.

use eqopt::explain::Explanation;
use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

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

#[test]
fn a_nests_schedules_can_be_forced_as_they_are_explained() {
    let text = std::fs::read_to_string(repository("tests/files/core/explain.ll")).unwrap();
    let text = text.split(";--- ").find_map(|part| part.strip_prefix("loops.ll")).unwrap();
    let contexts: [_; 4] = std::array::from_fn(|_| Context::create());
    let [searched, forced, kept, refused] =
        contexts.each_ref().map(|context| llvm::read(context, "loops.ll", text.as_bytes()).unwrap().module);
    let (input, rules) = (kept.to_string(), RuleSet::select(["loops"]).unwrap());
    let nest = Explanation::new(&rules, Options::default(), &searched, "clear").unwrap().nests.remove(0);
    let (original, best) = (nest.original.unwrap(), nest.best.unwrap());
    assert!(best.estimate.misses < original.estimate.misses && best.estimate.cost < original.estimate.cost);
    assert_eq!(nest.note.schedule, Some(best.schedule.to_string()));

    let force = |rules: &RuleSet, schedule, module| {
        let mut options = Options::default();
        options.schedules.push(schedule);
        Optimizer::new(rules, options).unwrap().run(module)
    };
    force(&RuleSet::new(), best.schedule, &forced).unwrap();
    assert_eq!(forced.to_string(), searched.to_string());
    force(&rules, original.schedule, &kept).unwrap();
    assert_eq!(kept.to_string(), input);
    let error = force(&rules, "clear:1=(for 0 0 1 S2)".parse().unwrap(), &refused).unwrap_err();
    assert!(matches!(&error, Error::Schedule { nest, .. } if nest == "clear:1"), "{error}");
    assert_eq!(refused.to_string(), input);
}
