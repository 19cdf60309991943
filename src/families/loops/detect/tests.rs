use crate::families::loops::refusal::Reason;
use crate::families::loops::samples::{two_loops, with_nest};
use crate::poly::affine::{Affine, Formula};

#[test]
fn a_refusal_blames_an_instruction() {
    let anywhere = "%k = load i64, ptr %q\n %r = inttoptr i64 %k to ptr\n store double 0.0, ptr %r";
    let unbounded_row = "%t = getelementptr inbounds ptr, ptr %b, i64 %i\n %row.start = load ptr, ptr %t
        %r = getelementptr double, ptr %row.start, i64 %j\n store double 0.0, ptr %r";
    let cases = [
        ("%n", "store double 0.0, ptr %p\n call void @unknown()", Reason::UnknownCall, "call"),
        ("%n", "%x = load volatile double, ptr %q\n store double %x, ptr %p", Reason::VolatileOrAtomic, "load"),
        ("%n", "%slot = alloca i64, i64 %n", Reason::NotCopyable, "alloca"),
        ("%n", anywhere, Reason::AddressNotAffine, "store"),
        ("%n", unbounded_row, Reason::UnsafeTable, "load"),
        ("%j", "", Reason::ExitNotAffine, "br"),
    ];
    for (bound, body, reason, operation) in cases {
        with_nest(&two_loops(bound, body), |analyses, nest| {
            let refusal = nest.map_or_else(Some, |nest| nest.ordered).expect(body);
            assert_eq!((refusal.reason, analyses.function[refusal.culprit.unwrap()].op.name()), (reason, operation));
        });
    }
}

#[test]
fn an_address_that_is_not_affine_may_touch_all_of_its_array() {
    for index in ["load i64, ptr %q", "mul nsw i64 %j, %j"] {
        let body = format!("%k = {index}\n %r = getelementptr double, ptr %a, i64 %k\n store double 0.0, ptr %r");
        with_nest(&two_loops("%n", &body), |_, nest| {
            let nest = nest.unwrap();
            let mut accesses = nest.statements.iter().flat_map(|statement| &statement.accesses);
            assert!(accesses.find(|access| access.writes()).unwrap().is_may_access, "{index}");
            assert!(nest.ordered.is_none() && nest.arrays[0].is_unbounded, "{index}");
        });
    }
}

#[test]
fn a_statement_has_its_domain_and_its_accesses() {
    let body =
        "%x = load double, ptr %q\n %is.large = fcmp ogt double %x, 1.0\n br i1 %is.large, label %then, label %join
        then: store double %x, ptr %p\n br label %join
        join:";
    with_nest(&two_loops("%i", body), |_, nest| {
        let nest = nest.unwrap();
        let [statement] = Vec::from_iter(nest.scheduled())[..] else { panic!("one statement") };
        let (statement, [i, j]) = (&nest.statements[statement], [0, 1].map(Affine::counter));
        let inner = Formula::All(vec![j.clone().at_least(0), j.at_most(i - 1)]);
        assert_eq!(Formula::none_negative(&statement.domain[2..]), Ok(inner));
        let kinds: Vec<_> = statement.accesses.iter().map(|access| (access.writes(), access.is_may_access)).collect();
        assert_eq!(kinds, [(true, true), (false, false)]);
        assert!(statement.accesses.iter().all(|access| access.subscripts.len() == 2));
        assert!(nest.arrays.iter().all(|array| array.may_alias.is_empty()));
    });
}
