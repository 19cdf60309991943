//! Lift a function, saturate it, and look at its e-graph and at what is known of its values.

use eqopt::inkwell::context::Context;
use eqopt::scalar::{Node, Opcode, Snapshot};
use eqopt::{Error, Optimizer, Options, RuleSet, llvm};

const IR: &str = "define i32 @f(i8 %byte) {
    %wide = zext i8 %byte to i32
    %scaled = mul i32 %wide, 4
    ret i32 %scaled
}";

fn main() -> Result<(), Error> {
    let context = Context::create();
    let module = llvm::read(&context, "example.ll", IR.as_bytes())?.module;
    let mut graph = Snapshot::new(&module).lift("f")?;
    let growth = graph.saturate(&Optimizer::new(&RuleSet::shipped()?, Options::default())?);
    println!("{} nodes, by {:?}", growth.nodes, growth.rules);

    let egraph = graph.egraph();
    for instruction in graph.instructions() {
        let class = &egraph[instruction.class];
        let forms: Vec<_> = class.iter().map(|node| graph.label(node)).collect();
        let refinements: Vec<_> = graph.refinements(class.id).collect();
        println!("{} is {forms:?}, and may become the classes {refinements:?}", instruction.name);
    }

    let scaled = &egraph[graph.value("%scaled")?];
    assert!(scaled.iter().any(|node| matches!(node, Node::Op(operation) if operation.opcode == Opcode::Shl)));
    assert_eq!(scaled.data.unsigned_range(), Some(0..=1020));
    assert_eq!(scaled.data.known_zeros() & 0b11, 0b11);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
