//! Extract with an algorithm of one's own. Its answer is checked before anything is lowered.

use std::sync::Arc;

use eqopt::extract::{ExtractError, Extractor, Problem, Selection};
use eqopt::inkwell::context::Context;
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const IR: &str = "define i32 @f(i32 %a, i32 %b) {
    %sum = add i32 %a, %b
    %back = sub i32 %sum, %b
    ret i32 %back
}";

/// Takes the form with the shortest critical path.
struct Shallowest;

impl Extractor for Shallowest {
    fn name(&self) -> &str {
        "shallowest"
    }

    fn extract(&self, problem: &Problem) -> Result<Selection, ExtractError> {
        let (mut selection, mut depths) = (Selection::new(problem), vec![f64::INFINITY; problem.class_count()]);
        let mut improved = true;
        while std::mem::take(&mut improved) {
            for node in problem.nodes() {
                let below = problem.children(node).iter().map(|child| depths[child.index()]).fold(0.0, f64::max);
                let (class, depth) = (problem.class_of(node), below + problem.cost(node));
                if depth < depths[class.index()] {
                    selection.choose(class, node);
                    (depths[class.index()], improved) = (depth, true);
                }
            }
        }
        Ok(selection)
    }
}

fn main() -> Result<(), Error> {
    let mut options = Options::default();
    options.extractor = Arc::new(Shallowest);

    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;
    Optimizer::new(&RuleSet::select(["scalar"])?, options)?.run(&module)?;

    println!("{}", module.to_string());
    assert!(module.to_string().contains("ret i32 %a"));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
