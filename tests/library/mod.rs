//! The staged API, used as an outside crate would.

mod candidates;
mod rewrites;

use eqopt::inkwell::context::Context;
use eqopt::inkwell::module::Module;
use eqopt::scalar::{Flags, Folded, FunctionGraph, Literal, Lowered, Opcode, Priced, Snapshot, Type, fold};
use eqopt::{CostModel, Error, Optimizer, Options, RuleSet, llvm};

use crate::support::{Run, Scratch, compile_and_run, repository, tool};

const CANCELS: &str = "define i32 @f(i32 %a, i32 %b) {
    %sum = add nsw i32 %a, %b
    %1 = sub i32 %sum, %b
    ret i32 %1
}";

/// Prints `f` at each pair of some awkward numbers.
const DRIVER: &str = r#"#include <stdio.h>
int f(int, int);
int main(void) {
  int inputs[] = {0, 1, -1, 2, 7, -8, 255, 1000, 0x7fffffff, -0x7fffffff - 1};
  for (int i = 0; i < 100; i++) printf("%d\n", f(inputs[i / 10], inputs[i % 10]));
}"#;

fn read<'ctx>(context: &'ctx Context, ir: &str) -> Module<'ctx> {
    llvm::read(context, "test.ll", ir.as_bytes()).unwrap().module
}

fn optimizer(rules: &RuleSet) -> Optimizer {
    Optimizer::new(rules, Options::default()).unwrap()
}

fn lift(ir: &str) -> FunctionGraph {
    Snapshot::new(&read(&Context::create(), ir)).lift("f").unwrap()
}

/// The module after `work` on the graph of `f`.
fn lower_after(ir: &str, work: impl FnOnce(&mut FunctionGraph)) -> String {
    let context = Context::create();
    let module = read(&context, ir);
    let snapshot = Snapshot::new(&module);
    let mut graph = snapshot.lift("f").unwrap();
    work(&mut graph);
    snapshot.apply([graph.lower(&Options::default()).unwrap()]).unwrap();
    module.to_string()
}

/// For a function `f` from two `i32` to one.
#[track_caller]
fn assert_same_results(before: &str, after: &str) {
    let scratch = Scratch::new();
    let run = |ir| compile_and_run([scratch.write("main.c", DRIVER), scratch.write("f.ll", ir)]);
    assert_eq!(run(before), run(after), "{after}");
}

#[test]
fn the_stages_give_what_the_optimizer_does() {
    let mut clang = tool("clang-22");
    clang.args(["-O1", "-g", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]);
    let ir = clang.arg(repository("examples/demo.c")).succeeds();
    let contexts = [Context::create(), Context::create()];
    let (whole, staged) = (read(&contexts[0], &ir), read(&contexts[1], &ir));
    [&whole, &staged].into_iter().for_each(|module| llvm::prepare(module).unwrap());
    let optimizer = optimizer(&RuleSet::select(["scalar"]).unwrap());
    assert!(optimizer.run(&whole).unwrap().changed_functions().count() > 0);

    let snapshot = Snapshot::new(&staged);
    let lower = |name| {
        let mut graph = snapshot.lift(name).unwrap();
        graph.saturate(&optimizer);
        graph.lower(&Options::default()).unwrap()
    };
    let lowered: Vec<_> = snapshot.functions().map(lower).collect();
    snapshot.apply(lowered).unwrap();
    assert_eq!(whole.to_string(), staged.to_string());
}

#[test]
fn what_is_lifted_can_leave_its_thread() {
    fn is_free<T: Send + Sync + 'static>() {}
    let _ = [is_free::<FunctionGraph>, is_free::<Lowered>, is_free::<Optimizer>, is_free::<RuleSet>];
    let graph = lift(CANCELS);
    assert_eq!(std::thread::spawn(move || graph.instructions().count()).join().unwrap(), 2);
}

#[test]
fn instructions_and_values_go_by_their_names() {
    let graph = lift(CANCELS);
    let listed: Vec<_> = graph.instructions().map(|it| (it.name, it.operation.opcode, it.uses, it.is_root)).collect();
    assert_eq!(listed, [("%sum".into(), Opcode::Add, 1, false), ("%1".into(), Opcode::Sub, 1, true)]);
    let label = |name| graph.label(&graph.egraph()[graph.value(name).unwrap()].nodes[0]);
    assert_eq!(["%b", "%sum", "%1"].map(label), ["%b", "add nsw i32", "sub i32"]);
    assert!(graph.value("%sun").unwrap_err().to_string().contains("did you mean `%sum`?"));
}

#[test]
fn only_a_definition_is_lifted() {
    let context = Context::create();
    let module = read(&context, "declare void @g()\ndefine void @0() { ret void }\ndefine void @f() { ret void }");
    let snapshot = Snapshot::new(&module);
    assert_eq!(snapshot.functions().collect::<Vec<_>>(), ["f"]);
    assert!(["g", "h", "", "f\0"].iter().all(|name| matches!(snapshot.lift(name), Err(Error::UnknownName { .. }))));
}

#[test]
fn a_function_goes_back_only_into_the_module_that_it_came_from() {
    let context = Context::create();
    let (module, other) = (read(&context, CANCELS), read(&context, CANCELS));
    let optimizer = optimizer(&RuleSet::select(["scalar"]).unwrap());
    let lower = |snapshot: &Snapshot<'_, '_>| {
        let mut graph = snapshot.lift("f").unwrap();
        graph.saturate(&optimizer);
        graph.lower(&Options::default()).unwrap()
    };
    let snapshot = Snapshot::new(&module);
    assert!(matches!(Snapshot::new(&other).apply([lower(&snapshot)]), Err(Error::StaleSnapshot)));
    assert!(other.to_string().contains("%sum"));

    optimizer.run(&module).unwrap();
    let lowered = lower(&snapshot);
    assert!(lowered.report().changed && lowered.report().cost_after < lowered.report().cost_before);
    assert!(matches!(snapshot.apply([lowered]), Err(Error::StaleSnapshot)));
}

#[test]
fn optnone_is_left_alone() {
    let saturate = |graph: &mut FunctionGraph| _ = graph.saturate(&optimizer(&RuleSet::select(["scalar"]).unwrap()));
    assert!(!lower_after(CANCELS, saturate).contains("%sum"));
    assert!(lower_after(&CANCELS.replace(") {", ") noinline optnone {"), saturate).contains("%sum"));
}

#[test]
fn a_price_function_sees_the_usual_price_and_must_give_a_valid_one() {
    let context = Context::create();
    let module = read(&context, CANCELS);
    let (snapshot, mut options) = (Snapshot::new(&module), Options::default());
    let product = Priced::new(Opcode::Mul, Flags::empty(), Type::I32, Type::I32, |_| None);
    let usual = snapshot.prices(&options).of(&product);
    options.costs = CostModel::speed().with_prices(|_, usual| 3.0 * usual);
    assert!(usual > 0.0 && snapshot.prices(&options).of(&product) == 3.0 * usual);

    for price in [-1.0, f64::NAN, f64::INFINITY] {
        options.costs = CostModel::speed().with_prices(move |_, _| price);
        assert!(matches!(snapshot.lift("f").unwrap().lower(&options), Err(Error::Extract(_))));
    }
}

#[test]
fn folding_refuses_what_llvm_lacks() {
    let [byte, word, none] = [8, 32, 0].map(|width| Literal::new(Type::Int(width), 100));
    assert_eq!(
        fold(Opcode::Add, Flags::empty(), Type::I8, &[byte; 2]),
        Some(Folded::Value(Literal::new(Type::I8, 200)))
    );
    assert_eq!(fold(Opcode::Add, Flags::NSW, Type::I8, &[byte; 2]), Some(Folded::Poison));
    for (opcode, ty, operands) in [
        (Opcode::Add, Type::I8, &[byte, word][..]),
        (Opcode::Add, Type::I8, &[byte]),
        (Opcode::Add, Type::I8, &[byte; 4]),
        (Opcode::Select, Type::I8, &[byte; 3]),
        (Opcode::FShl, Type::Int(0), &[none; 3]),
        (Opcode::ZExt, Type::I8, &[word]),
    ] {
        assert_eq!(fold(opcode, Flags::empty(), ty, operands), None, "{opcode}");
    }
}

#[test]
fn a_panic_names_its_round_and_function_and_leaves_the_module_alone() {
    let context = Context::create();
    let text = "define i8 @f(i8 %x) { %y = add i8 %x, 0\n ret i8 %y }";
    let module = llvm::read(&context, "test.ll", text.as_bytes()).unwrap().module;
    let mut options = Options::default();
    options.costs = CostModel::speed().with_prices(|_, _| panic!("no price"));
    let error = Optimizer::new(&RuleSet::shipped().unwrap(), options).unwrap().run(&module).unwrap_err();
    assert_eq!(error.to_string(), "internal error: round `scalar`: function `f`: no price");
    assert!(module.to_string().contains("add i8 %x, 0"));
}
