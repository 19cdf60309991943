use super::{Claim, verify};
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::polynomial::Polynomial;
use crate::cost::CostModel;
use crate::engine::options::Options;
use crate::error::Error;
use crate::families::loops::codegen::code::{Bound, Code};
use crate::families::loops::codegen::memory::Memory;
use crate::families::loops::codegen::plan::Plan;
use crate::families::loops::codegen::polyhedra::Polyhedra;
use crate::families::loops::codegen::runtime::Support;
use crate::families::loops::codegen::scan::Scanner;
use crate::families::loops::cost::Machine;
use crate::families::loops::model::Nest;
use crate::families::loops::refusal::{Failure, Reason};
use crate::families::loops::samples::{two_loops, with_nest};
use crate::families::loops::schedule::{Dependences, Hardware, Map, Schedule, StatementTable};
use crate::ir::Requests;
use crate::poly::isl::Isl;

const COPY: &str = "%x = load double, ptr %q\n store double %x, ptr %p";
const INTERCHANGED: &str = "(for 1 0 1 (for 0 0 1 0))";
const JAMMED: &str = "(for 0 0 4 (for 1 0 1 (steady (copies 0 4 0))))";
const HARDWARE: Hardware = Hardware {
    has_slow_masked_stores: false,
    vector_bytes: 32,
    vector_registers: 16,
    is_wider_than_llvm: false,
    maskable_bytes: Some(4),
    cache_bytes: [1 << 15, 1 << 18],
    buffer_bytes: 1 << 16,
    has_threads: true,
};

/// `a[i][j] = a[i - 1][j + offset]`.
fn stencil(offset: i64) -> String {
    let source = format!("%r = getelementptr inbounds double, ptr %p, i64 {}", offset - 1000);
    two_loops("%n", &format!("{source}\n %x = load double, ptr %r\n store double %x, ptr %p"))
}

/// `for i { t = b[i]; for j { a[i][j] = t } }`.
fn broadcast() -> String {
    two_loops("%n", "store double %t, ptr %p")
        .replace("row: ", "row: %r = getelementptr inbounds double, ptr %b, i64 %i\n %t = load double, ptr %r\n")
}

/// A term for a nest, with changes to what it is made from and to what it becomes.
struct Case<'a> {
    text: &'a str,
    term: &'a str,
    change_nest: &'a dyn Fn(&mut Nest),
    change_maps: &'a dyn Fn(&mut [Map]),
    change_code: &'a dyn Fn(&mut Code, &mut Memory),
}

fn case<'a>(text: &'a str, term: &'a str) -> Case<'a> {
    Case { text, term, change_nest: &|_| {}, change_maps: &|_| {}, change_code: &|_, _| {} }
}

impl Case<'_> {
    fn with_schedule<T>(
        &self,
        operations: u32,
        test: impl FnOnce(&FunctionAnalyses<'_>, &Polyhedra<'_>, &Schedule<'_>) -> T,
    ) -> T {
        with_nest(self.text, |analyses, nest| {
            let (mut nest, isl) = (nest.unwrap(), Isl::new(operations));
            (self.change_nest)(&mut nest);
            let mut maps: Vec<_> = nest.scheduled().map(|statement| Map::original(&nest, statement)).collect();
            (self.change_maps)(&mut maps);
            let mut table = StatementTable::new(&nest);
            test(
                analyses,
                &Polyhedra::new(&isl, analyses, &nest).unwrap(),
                &Schedule::parse(&mut table, &maps, self.term),
            )
        })
    }

    fn plan(&self, operations: u32) -> Result<(), Failure> {
        self.with_schedule(operations, |analyses, polyhedra, schedule| {
            let machine = Machine::new(&CostModel::default().resolve(analyses.module, None));
            let runtime = Support::of(analyses.module, &Options::default())
                .request(analyses.function, &mut Requests::new(analyses.module));
            Plan::new(analyses, &machine, &runtime, polyhedra, &Dependences::new(polyhedra.nest), schedule).map(drop)
        })
    }

    /// What the check says is wrong, or nothing.
    fn verdict(&self) -> String {
        let outcome = self.with_schedule(u32::MAX, |analyses, polyhedra, schedule| {
            let (nest, mut memory, is_reordered) = (polyhedra.nest, Memory::of(schedule), !schedule.keeps_order());
            let mut code = Scanner::scan(analyses, schedule, &Dependences::new(nest), &HARDWARE, &memory).unwrap();
            (self.change_code)(&mut code, &mut memory);
            let claim = Claim { nest, code: &code, maps: schedule.maps().collect(), memory: &memory, is_reordered };
            // The loose context, since a stencil here reaches past its row.
            verify(&claim, &polyhedra.universe, &polyhedra.context(false).unwrap())
        });
        match outcome {
            Ok(()) => String::new(),
            Err(Failure::Error(Error::Internal(message))) => message.split_once(": ").unwrap().1.to_owned(),
            Err(other) => panic!("{other:?}"),
        }
    }
}

/// Calls `change` on each node, outermost first.
fn visit(code: &mut Code, change: &mut dyn FnMut(&mut Code)) {
    change(code);
    let inside: Vec<&mut Code> = match code {
        Code::For(own) => vec![&mut own.body],
        Code::If { then, otherwise, .. } => vec![then, otherwise],
        Code::Block(parts) => parts.iter_mut().collect(),
        Code::Hold { body, .. } | Code::At { body, .. } | Code::Pack { body, .. } => vec![body],
        Code::Instance(_) | Code::Fill(_) => Vec::new(),
    };
    for part in inside {
        visit(part, change);
    }
}

fn nudge(bound: &mut Bound, amount: i64) {
    match bound {
        Bound::Quotient(dividend, divisor) => *dividend = dividend.offset(amount * *divisor).unwrap(),
        Bound::Least(ends) | Bound::Greatest(ends) => {
            for end in ends {
                nudge(end, amount);
            }
        }
    }
}

#[test]
fn a_wrong_schedule_is_a_fault_and_no_refusal() {
    // a[i][j] = a[i - 1][j + 1], where rows are long enough.
    let text = stencil(1);
    let Err(Failure::Error(Error::Internal(message))) = case(&text, INTERCHANGED).plan(u32::MAX) else {
        panic!("no fault")
    };
    assert_eq!(message, "a schedule failed the final dependence check: a dependence is reversed");
    case(&stencil(0), INTERCHANGED).plan(u32::MAX).unwrap();
}

#[test]
fn a_spent_budget_and_a_product_are_refusals() {
    let text = two_loops("%n", COPY);
    let reason = |outcome| if let Err(Failure::Refused(refusal)) = outcome { Some(refusal.reason) } else { None };
    assert_eq!(reason(case(&text, INTERCHANGED).plan(500)), Some(Reason::AnalysisOverBudget));
    let square =
        |nest: &mut Nest| nest.statements[2].domain.extend(Polynomial::counter(0).times(&Polynomial::counter(1)));
    assert_eq!(
        reason(Case { change_nest: &square, ..case(&text, INTERCHANGED) }.plan(u32::MAX)),
        Some(Reason::FormNotAffine)
    );
}

#[test]
fn a_skew_or_a_shift_must_be_large_enough() {
    for (factor, verdict) in [(1, "a dependence is reversed"), (2, "")] {
        let skew = |maps: &mut [Map]| {
            maps[0].axes[1].value = maps[0].axes[1].value.plus(factor, &maps[0].axes[0].value).unwrap()
        };
        assert_eq!(Case { change_maps: &skew, ..case(&stencil(2), JAMMED) }.verdict(), verdict);
    }
    // a[i][j] = 0; b[i][j] = a[i][j - 2], with the first statement late.
    let body = "store double 0.0, ptr %p\n %r = getelementptr inbounds double, ptr %p, i64 -2
        %x = load double, ptr %r\n store double %x, ptr %q";
    for (delay, verdict) in [(2, ""), (3, "a dependence is reversed")] {
        let shift = |maps: &mut [Map]| maps[0].axes[1].value = maps[0].axes[1].value.offset(delay).unwrap();
        let text = two_loops("%n", body);
        assert_eq!(Case { change_maps: &shift, ..case(&text, "(for 0 0 1 (for 1 0 1 (seq 0 1)))") }.verdict(), verdict);
    }
}

#[derive(Clone, Copy, Debug)]
enum Slip {
    First(i64),
    Last(i64),
    Swap,
    Lose,
    Untest,
    NextInstance,
}

impl Slip {
    fn fits(self, code: &Code) -> bool {
        match code {
            Code::For(_) => matches!(self, Self::First(_) | Self::Last(_)),
            Code::Block(parts) => matches!(self, Self::Swap | Self::Lose) && parts.len() > 1,
            Code::If { .. } => matches!(self, Self::Untest),
            Code::Instance(_) => matches!(self, Self::NextInstance),
            Code::Hold { .. } | Code::At { .. } | Code::Pack { .. } | Code::Fill(_) => false,
        }
    }

    fn make(self, code: &mut Code) {
        match (self, code) {
            (Self::First(amount), Code::For(own)) => nudge(&mut own.first, amount),
            (Self::Last(amount), Code::For(own)) => nudge(&mut own.last, amount),
            (Self::Swap, Code::Block(parts)) => parts.swap(0, 1),
            (Self::Lose, Code::Block(parts)) => parts.truncate(parts.len() - 1),
            (Self::Untest, Code::If { tests, .. }) => tests.clear(),
            (Self::NextInstance, Code::Instance(call)) => call.counters[1] = call.counters[1].offset(1).unwrap(),
            _ => unreachable!("it fits"),
        }
    }
}

#[test]
fn each_slip_at_each_place_of_a_peeled_triangle_is_caught() {
    use Slip::*;
    let text = two_loops("%i", COPY);
    assert_eq!(case(&text, JAMMED).verdict(), "");
    for slip in [First(1), Last(-1), Swap, Lose, Untest, NextInstance] {
        for target in 0.. {
            let places = std::cell::Cell::new(0);
            let change = |code: &mut Code, _: &mut Memory| {
                visit(code, &mut |node| {
                    if slip.fits(node) && places.replace(places.get() + 1) == target {
                        slip.make(node);
                    }
                });
            };
            let verdict = Case { change_code: &change, ..case(&text, JAMMED) }.verdict();
            if target == places.get() {
                assert!(target > 0, "{slip:?} fits nowhere");
                break;
            }
            assert_ne!(verdict, "", "{slip:?} at place {target}");
        }
    }
}

#[test]
fn the_order_of_partial_blocks_is_checked_too() {
    // With three columns, `a[i][j] = a[i - 1][j + 1]` is one partial block, and the term walks it by rows.
    // A scanner that does not know of the dependence walks it by columns.
    let narrow = |offset| stencil(offset).replace("slt i64 %j, %n", "slt i64 %j, 3");
    let (text, term) = (narrow(1), "(for 1 0 4 (for 0 0 1 (steady (copies 1 4 0))))");
    assert_eq!(case(&text, term).verdict(), "");
    let blind = narrow(0);
    let code = case(&blind, term).with_schedule(0, |analyses, polyhedra, schedule| {
        Scanner::scan(analyses, schedule, &Dependences::new(polyhedra.nest), &HARDWARE, &Memory::default())
    });
    let code = std::cell::Cell::new(code);
    let swap = |own: &mut Code, _: &mut Memory| *own = code.take().unwrap();
    assert_eq!(Case { change_code: &swap, ..case(&text, term) }.verdict(), "a dependence is reversed");
}

#[test]
fn a_buffer_must_hold_all_that_is_live() {
    let (text, term) = (broadcast(), "(for 0 0 8 (seq (for 0 8 1 0) (for 1 0 1 (for 0 8 1 1))))");
    let expand = |maps: &mut [Map]| {
        for map in maps {
            map.expanded = true;
        }
    };
    let expanded = || Case { change_maps: &expand, ..case(&text, term) };
    assert_eq!(expanded().verdict(), "");
    assert_eq!(case(&text, term).verdict(), "a dependence is reversed");
    let unbuffered = Case { change_code: &|_, memory| memory.buffers.clear(), ..expanded() };
    assert_eq!(unbuffered.verdict(), "a scalar of S1 is overwritten while it is still needed");
    let misplace = |code: &mut Code, _: &mut Memory| {
        visit(code, &mut |node| {
            if let Code::Instance(instance) = node {
                for index in instance.buffer_indices.values_mut() {
                    *index = index.offset(1).unwrap();
                }
            }
        });
    };
    assert_eq!(Case { change_code: &misplace, ..expanded() }.verdict(), "S1 uses the wrong element of a buffer");
}

#[test]
fn the_last_value_must_be_written_last() {
    let text = two_loops("%n", "%x = load double, ptr %q")
        .replace("outer: ", "outer: %kept = phi double [0.0, %entry], [%last, %row.end]\n")
        .replace("inner: ", "inner: %last = phi double [%kept, %row], [%x, %latch]\n")
        .replace("exit: ", "exit: store double %kept, ptr %a\n");
    assert_eq!(case(&text, INTERCHANGED).verdict(), "");
    let reverse = |maps: &mut [Map]| maps[0].axes[1].value = maps[0].axes[1].value.scaled(-1).unwrap();
    assert_eq!(Case { change_maps: &reverse, ..case(&text, INTERCHANGED) }.verdict(), "a dependence is reversed");
}

#[test]
fn a_narrower_domain_and_an_access_to_anywhere_are_honoured() {
    let is_legal = |case: Case<'_>| {
        let is_admitted = case.with_schedule(0, |_, polyhedra, schedule| {
            Dependences::new(polyhedra.nest).allow_walk(schedule.table, schedule.tile(schedule.code), 1)
        });
        assert_eq!(is_admitted, case.verdict().is_empty());
        is_admitted
    };
    let (copy, slanted) = (two_loops("%n", COPY), stencil(1));
    let one_row = |nest: &mut Nest| nest.statements[2].domain.extend(Polynomial::counter(0).scaled(-1));
    assert!(!is_legal(case(&slanted, INTERCHANGED)));
    assert!(is_legal(Case { change_nest: &one_row, ..case(&slanted, INTERCHANGED) }));
    let scatter = |nest: &mut Nest| {
        let store = &mut nest.statements[2].accesses[0];
        (store.subscripts, store.is_may_access) = (Vec::new(), true);
    };
    assert!(is_legal(case(&copy, INTERCHANGED)));
    assert!(!is_legal(Case { change_nest: &scatter, ..case(&copy, INTERCHANGED) }));
}

#[test]
fn an_instance_on_a_border_must_keep_its_clamp() {
    let body = "%is.inside = icmp sgt i64 %j, 0\n %step = select i1 %is.inside, i64 -1, i64 0
        %r = getelementptr inbounds double, ptr %q, i64 %step\n %x = load double, ptr %r\n store double %x, ptr %p";
    let (text, term) = (two_loops("%n", body), "(for 0 0 1 (for 1 0 1 (steady 0)))");
    assert_eq!(case(&text, term).verdict(), "");
    let unclamp = |code: &mut Code, _: &mut Memory| {
        visit(code, &mut |node| {
            if let Code::Instance(instance) = node {
                instance.in_interior = true;
            }
        });
    };
    let verdict = Case { change_code: &unclamp, ..case(&text, term) }.verdict();
    assert!(verdict.ends_with("runs as in its interior where it is on a border"), "{verdict}");
}

#[test]
fn an_instance_must_keep_its_guard() {
    let guard = "row: %r = getelementptr inbounds double, ptr %b, i64 %i\n %t = load double, ptr %r
        %is.set = fcmp une double %t, 0.0\n br i1 %is.set, label %enter, label %row.end
        enter: ";
    let text = two_loops("%n", "store double %t, ptr %p").replace("row: ", guard).replace("[0, %row]", "[0, %enter]");
    let term = "(for 0 0 1 (seq 0 (for 1 0 1 1)))";
    assert_eq!(case(&text, term).verdict(), "");
    let unguard = |code: &mut Code, _: &mut Memory| {
        visit(code, &mut |node| {
            if let Code::If { guards, .. } = node {
                guards.clear();
            }
        });
    };
    let verdict = Case { change_code: &unguard, ..case(&text, term) }.verdict();
    assert!(verdict.ends_with("runs without its guards, or under those of another instance"), "{verdict}");
}

#[test]
fn lanes_and_threads_may_not_meet() {
    let (lanes, threads) = ("(for 0 0 4 (for 1 0 1 (steady (vector 0 4 0))))", "(threads 0 0 1 (for 1 0 1 0))");
    let (apart, tied) = (two_loops("%n", COPY), stencil(0));
    for term in [lanes, threads] {
        assert_eq!(case(&apart, term).verdict(), "");
        assert!(case(&tied, term).verdict().contains("at once"), "{term}");
    }
}

#[test]
fn a_wavefront_orders_only_what_is_no_later_in_it() {
    let term = "(threads 0 0 1 (wavefront 1 0 32 (for 1 32 1 0)))";
    assert_eq!(case(&stencil(-1), term).verdict(), "");
    assert!(case(&stencil(1), term).verdict().contains("at once"));
}

#[test]
fn a_panel_may_not_go_stale() {
    let text = stencil(0);
    assert_eq!(case(&text, "(for 0 0 1 (for 1 0 32 (pack 0 (for 1 32 1 (packed 0 0)))))").verdict(), "");
    let two_rows = "(for 0 0 2 (for 1 0 32 (pack 0 (for 0 2 1 (for 1 32 1 (packed 0 0))))))";
    assert_eq!(case(&text, two_rows).verdict(), "");
    // The scanner knows better, and has the second row read the array.
    let always_packed = |code: &mut Code, _: &mut Memory| {
        let mut panels = std::collections::BTreeMap::new();
        visit(code, &mut |node| match node {
            Code::Pack { fill, .. } => visit(fill, &mut |node| {
                if let Code::Fill(instance) = node {
                    panels = instance.panels.clone();
                }
            }),
            Code::Instance(instance) => instance.panels.clone_from(&panels),
            _ => {}
        });
    };
    assert!(
        Case { change_code: &always_packed, ..case(&text, two_rows) }.verdict().contains("written since it was packed")
    );
}
