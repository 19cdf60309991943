//! Edits of the snapshot, judged by LLVM once they are applied.

use inkwell::context::Context;

use super::verify::Malformed;
use super::*;
use crate::llvm::{self, Snapshot};

const DIAMOND: &str = "define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %then, label %end
then:
  %a = add i32 %x, 1
  %b = mul i32 %a, %a
  br label %end
end:
  %r = phi i32 [ %b, %then ], [ %x, %entry ]
  ret i32 %r
}";

const F: FuncId = FuncId::from_raw_unchecked(0);

fn block(index: usize) -> BlockId {
    BlockId::new(index)
}

fn inst(index: usize) -> InstId {
    InstId::new(index)
}

fn snapshot_of(text: &str) -> Module {
    let context = Context::create();
    Snapshot::take(&llvm::read(&context, "test.ll", text.as_bytes()).unwrap().module).module()
}

/// The module after `edit`, which both verifiers must accept.
fn edited(text: &str, edit: impl FnOnce(&mut Module)) -> String {
    let context = Context::create();
    let module = llvm::read(&context, "test.ll", text.as_bytes()).unwrap().module;
    let snapshot = Snapshot::take(&module);
    let mut copy = snapshot.module();
    edit(&mut copy);
    for (_, function) in copy.definitions() {
        assert_eq!(verify(&copy, function), Ok(()), "{}", copy.display(function));
    }
    snapshot.apply(&copy).unwrap();
    llvm::verify(&module).unwrap();
    module.to_string()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

#[test]
fn the_builder_makes_vector_operations() {
    let text = "define void @f(ptr %p, i32 %x) { ret void }";
    let output = edited(text, |module| {
        let [four, two] = [4, 2].map(|lanes| Type::vector(Type::I32, lanes, false).unwrap());
        let scalable = Type::vector(Type::I32, 4, true).unwrap();
        let sum = module.add_function(Function::overloaded_intrinsic("vector.reduce.add", &[two], &[two], Type::I32));
        let mut builder = Builder::at(&mut module[F], block(0), 0);
        let splat = builder.splat(four, Value::Arg(1));
        let loaded = builder.load(four, Value::Arg(0), Access::plain(4));
        let mixed = builder.shuffle(two, splat, loaded, &[Some(5), None]);
        let lane = builder.extract_element(four, loaded, Value::int(Type::I64, 3));
        let filled = builder.insert_element(two, mixed, lane, Value::int(Type::I64, 1));
        let total = builder.call(sum, Type::I32, &[filled]).into();
        let everywhere = builder.splat(scalable, total);
        builder.store(everywhere, Value::Arg(0), Access::plain(4));
    });
    assert_has(
        &output,
        &[
            "<4 x i32> zeroinitializer",
            "<2 x i32> <i32 5, i32 poison>",
            "extractelement <4 x i32> %3, i64 3",
            "insertelement <2 x i32> %4, i32 %5, i64 1",
            "call i32 @llvm.vector.reduce.add.v2i32(<2 x i32> %6)",
            "<vscale x 4 x i32> zeroinitializer",
        ],
    );
    let read_back = snapshot_of(&output);
    assert!(read_back[F].instructions().any(|(_, inst)| inst.op == Op::ShuffleVector([Some(5), None].into())));
}

#[test]
fn the_builder_makes_atomics_aggregates_and_every_branch() {
    let text = "define i32 @f(ptr %p, i32 %x, { i32, i1 } %pair) {
      %old = atomicrmw umax ptr %p, i32 %x monotonic
      unreachable
    }";
    let output = edited(text, |module| {
        let function = &mut module[F];
        let (Op::AtomicRmw(_, umax), pair) = (function[inst(0)].op.clone(), function.params[2]) else { panic!() };
        let (address, x, access) =
            (Value::Arg(0), Value::Arg(1), Access { ordering: Ordering::AcquireRelease, ..Access::plain(4) });
        function.retain(|_| false);
        let [done, never] = ["done", "never"].map(|name| function.add_block(name));
        let mut builder = Builder::at(function, block(0), 0);
        let old = builder.atomic_rmw(umax, Type::I32, address, x, access);
        let outcome = builder.cmpxchg(pair, address, old, x, access);
        let changed = builder.insert_value(pair, outcome, x, 0);
        let member = builder.extract_value(Type::I32, changed, 0);
        builder.fence(Ordering::Acquire, "");
        let result = builder.call_value(address, Type::I32, &[member]).into();
        builder.switch(result, done, &[(Value::int(Type::I32, 7), never)]);
        builder.switch_to(done);
        builder.ret(Some(result));
        builder.switch_to(never);
        builder.unreachable();
    });
    assert_has(
        &output,
        &[
            "atomicrmw umax ptr %p, i32 %x acq_rel",
            "cmpxchg ptr %p, i32 %1, i32 %x acq_rel acquire",
            "insertvalue { i32, i1 } %2, i32 %x, 0",
            "fence acquire",
            "call i32 %p(i32 %4)",
            "i32 7, label %never",
        ],
    );
}

#[test]
fn llvm_accepts_the_declaration_of_each_intrinsic() {
    use Intrinsic::*;
    let all = [
        MemCpy,
        MemMove,
        MemSet,
        LifetimeStart,
        LifetimeEnd,
        Assume,
        StackSave,
        StackRestore,
        ObjectSize,
        LaunderInvariantGroup,
        Annotation,
        DoNothing,
        SideEffect,
        Trap,
    ];
    let output = edited("define void @f() { ret void }", |module| {
        for intrinsic in all {
            let id = module.declare_intrinsic(intrinsic, 0);
            let Function { params, result, .. } = module[id].clone();
            let argument = |&ty: &Type| if ty == Type::Ptr(0) { Value::Poison(ty) } else { Value::int(ty, 0) };
            Builder::before(&mut module[F], inst(0)).call(id, result, &Vec::from_iter(params.iter().map(argument)));
        }
    });
    let module = snapshot_of(&output);
    assert_eq!(Vec::from_iter(module[F].instructions().filter_map(|(_, inst)| module.intrinsic(inst))), all);
    assert_eq!(Intrinsic::from_name("llvm.trapezium"), Some(Other));
    assert_eq!(Intrinsic::from_name("memcpy"), None);
}

#[test]
fn effects_name_the_locations_that_are_touched() {
    let module = snapshot_of(
        "define void @f(ptr %p, ptr %q, i64 %n) {
      %slot = alloca i8
      call void @llvm.lifetime.start.p0(ptr %slot)
      %a = load i16, ptr %p
      %b = load volatile i16, ptr %p
      call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 %n, i1 false)
      call void @llvm.memset.element.unordered.atomic.p0.i64(ptr align 1 %p, i8 0, i64 %n, i32 1)
      call void @g() nounwind willreturn memory(none)
      call void @g() nounwind memory(none)
      %v = va_arg ptr %p, i32
      ret void
    }
    declare void @g()",
    );
    let effects = Vec::from_iter(module[F].instructions().map(|(_, inst)| module.effects(&module[F], inst)));
    let observable = Vec::from_iter(effects.iter().map(Effects::are_observable));
    assert_eq!(observable, [false, false, false, true, true, true, false, true, true, false]);
    let at = |argument, length, writes: bool| Location {
        address: Value::Arg(argument),
        length: Some(length),
        reads: !writes,
        writes,
    };
    assert_eq!(effects[2].locations(), [at(0, Value::int(Type::I64, 2), false)]);
    assert_eq!(effects[4].locations(), [at(1, Value::Arg(2), false), at(0, Value::Arg(2), true)]);
    assert!(matches!(
        effects[4..6],
        [Effects::Accesses { is_plain: true, .. }, Effects::Accesses { is_plain: false, .. }]
    ));
}

#[test]
fn a_gep_is_seen_in_bytes_whether_it_is_an_instruction_or_a_constant() {
    let module = snapshot_of(
        "@g = global [9 x i32] zeroinitializer
    define void @f(i64 %i) {
      %a = getelementptr { i8, [4 x i32] }, ptr getelementptr (i32, ptr @g, i64 -2), i64 0, i32 1, i64 %i
      ret void
    }",
    );
    let outer = module.gep(&module[F], inst(0).into()).unwrap();
    assert_eq!(Vec::from_iter(outer.steps().map(Step::constant)), [Some(0), Some(4), None]);
    assert_eq!(
        (outer.steps().next_back(), outer.constant_offset()),
        (Some(Step { index: Value::Arg(0), scale: 4 }), None)
    );
    assert_eq!(module.gep(&module[F], outer.base).unwrap().constant_offset(), Some(-8));
}

#[test]
fn phis_follow_split_blocks_and_edges() {
    let output = edited(DIAMOND, |module| {
        let function = &mut module[F];
        let tail = function.split_block(block(1), 1, "tail");
        Builder::at(function, block(1), 1).jump(tail);
        function.split_edge(block(0), block(2), "edge");
    });
    assert_has(
        &output,
        &["label %then, label %edge", "%a = add i32 %x, 1\n  br label %tail", "[ %b, %tail ], [ %x, %edge ]"],
    );
}

#[test]
fn a_copy_of_a_block_uses_its_own_values() {
    let output = edited(DIAMOND, |module| {
        let (function, mut map) = (&mut module[F], ValueMap::default());
        map.values.insert(Value::Arg(1), Value::int(Type::I32, 20));
        function.clone_blocks(&[block(1)], &mut map, "copy");
        let copy = map.block(block(1));
        function[inst(0)].blocks[1] = copy;
        function.remove_predecessor(block(2), block(0));
        function[inst(4)].operands.push(map.value(inst(2).into()));
        function[inst(4)].blocks.push(copy);
    });
    assert_has(&output, &["%0 = add i32 20, 1\n  %1 = mul i32 %0, %0", "[ %b, %then ], [ %1, %copy ]"]);
}

#[test]
fn jobs_get_the_symbols_that_they_requested_and_used() {
    let text = "define void @f() { ret void }  define void @g() { ret void }  declare void @known(ptr)";
    let output = edited(text, |module| {
        let job = |id: usize| {
            let (mut body, mut requests) = (module[FuncId::new(id)].clone(), Requests::new(module));
            let [_, known, fresh] = ["unused", "known", "fresh"]
                .map(|name| requests.function(Function::declaration(name, &[Type::Ptr(0)], Type::Void)));
            let variable = |name| Global::variable(name, 0, Type::I8, 1);
            let text = requests.global(Global { constant: true, ..variable("text") }, Contents::Bytes(b"hi".into()));
            let counter = requests.global(variable("counter"), Contents::Zeros(8));
            let mut helper =
                Function { linkage: Linkage::Internal, ..Function::declaration("helper", &[], Type::Void) };
            let entry = helper.add_block("");
            let mut builder = Builder::at(&mut helper, entry, 0);
            builder.call(fresh, Type::Void, &[Value::Global(counter)]);
            builder.ret(None);
            let (helper, mut builder) = (requests.function(helper), Builder::before(&mut body, inst(0)));
            builder.call(known, Type::Void, &[Value::Global(text)]);
            builder.call(helper, Type::Void, &[]);
            (FuncId::new(id), body, requests)
        };
        let edits = vec![job(0), job(1)];
        module.install(edits);
    });
    let count = |part| output.matches(part).count();
    let counts = [
        "unused",
        "declare void @known",
        "declare void @fresh",
        "c\"hi\"",
        "[8 x i8] zeroinitializer",
        "define internal",
    ];
    assert_eq!(counts.map(count), [0, 1, 1, 1, 2, 2], "{output}");
    assert_eq!(
        ["call void @known(ptr @text)", "call void @helper()", "@fresh(ptr @counter)"].map(count),
        [2, 1, 1],
        "{output}"
    );
}

#[test]
fn the_verifier_names_each_kind_of_fault() {
    type Edit = fn(&mut Function);
    let cases: [(Edit, Malformed); 10] = [
        (|f| f.layout.push(block(1)), Malformed::Layout(block(1))),
        (|f| f[block(1)].insts.truncate(2), Malformed::Order(block(1))),
        (|f| f[block(2)].insts.reverse(), Malformed::Order(block(2))),
        (|f| f[block(2)].insts.insert(1, inst(1)), Malformed::Placement(inst(1))),
        (|f| f[inst(3)].blocks[0] = block(0), Malformed::Successor(inst(3))),
        (|f| f.remove_predecessor(block(2), block(0)), Malformed::Incoming(inst(4))),
        (|f| f.retain(|id| id != inst(1)), Malformed::Dangling(inst(2), 0)),
        (|f| f[block(1)].insts.swap(0, 1), Malformed::Dominance(inst(2), 0)),
        (|f| f[inst(4)].operands[1] = inst(1).into(), Malformed::Dominance(inst(4), 1)),
        (|f| f[inst(1)].operands[0] = Value::Arg(0), Malformed::Types(inst(1))),
    ];
    for (edit, fault) in cases {
        let mut module = snapshot_of(DIAMOND);
        edit(&mut module[F]);
        assert_eq!(verify(&module, &module[F]), Err(fault), "{}", module.display(&module[F]));
    }
}

#[test]
fn the_printer_shows_ids() {
    let module = snapshot_of(DIAMOND);
    let text = module.display(&module[F]).to_string();
    assert_has(
        &text,
        &["define i32 @f(i1 %arg0, i32 %arg1) {\nb0:\n  %0 = br %arg0, b1, b2\n", "%1 = add i32 %arg1, i32 1\n"],
    );
}
