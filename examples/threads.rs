//! Share one optimizer among threads. Only lifting and applying stay on the thread of the LLVM context.

use std::thread;

use eqopt::inkwell::context::Context;
use eqopt::scalar::Snapshot;
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

fn main() -> Result<(), Error> {
    let function = |n| format!("define i32 @f{n}(i32 %a) {{\n%r = udiv i32 %a, {}\nret i32 %r\n}}\n", 1 << n);
    let ir: String = (1..=4).map(function).collect();
    let context = Context::create();
    let module = llvm::read(&context, "example.ll", ir.as_bytes())?.module;

    let options = Options::default();
    let optimizer = Optimizer::new(&RuleSet::shipped()?, options.clone())?;
    let snapshot = Snapshot::new(&module);
    let graphs = snapshot.functions().map(|name| snapshot.lift(name)).collect::<Result<Vec<_>, _>>()?;

    let lowered = thread::scope(|scope| {
        let (optimizer, options) = (&optimizer, &options);
        let mut workers = Vec::new();
        for mut graph in graphs {
            workers.push(scope.spawn(move || {
                graph.saturate(optimizer);
                graph.lower(options)
            }));
        }
        workers.into_iter().map(|worker| worker.join().unwrap()).collect::<Result<Vec<_>, _>>()
    })?;
    snapshot.apply(lowered)?;

    println!("{}", module.to_string());
    assert!((1..=4).all(|n| module.to_string().contains(&format!("lshr i32 %a, {n}"))));
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
