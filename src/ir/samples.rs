//! Operations and operands for tests of anything that computes or bounds their results.

use proptest::prelude::*;
use proptest::sample::select;

use super::{Checked, Flags, FloatPredicate, IntPredicate, Opcode};

/// Every opcode that works lane by lane, with each predicate.
pub fn opcodes() -> impl Iterator<Item = Opcode> {
    let compares =
        IntPredicate::ALL.map(Opcode::ICmp).into_iter().chain((0..16).map(|bits| Opcode::FCmp(FloatPredicate(bits))));
    let is_alone = |opcode: &Opcode| !matches!(opcode, Opcode::ICmp(_) | Opcode::FCmp(_) | Opcode::Overflow(_));
    let lanewise = Opcode::ALL.iter().copied().filter(|opcode| opcode.is_lanewise());
    lanewise.filter(is_alone).chain(compares).chain(Checked::ALL.map(Opcode::Overflow))
}

/// Whether the operands and the result are all integers.
pub fn is_on_integers(opcode: Opcode) -> bool {
    use Opcode::*;
    !matches!(opcode, Gep | FPToUI | FPToSI | UIToFP | SIToFP | PtrToInt | IntToPtr | BitCast | AddrSpaceCast)
        && (opcode == Select || !opcode.allowed_flags().contains(Flags::FAST))
}

/// Bits that are often small, next to a power of two, or the negation of such a number.
pub fn bits() -> impl Strategy<Value = u128> {
    let near_power =
        (0..128u32, select(&[0, 1, u128::MAX][..])).prop_map(|(power, offset)| offset.wrapping_add(1 << power));
    let narrow = (any::<u128>(), 0..128u32).prop_map(|(bits, unused)| bits >> unused);
    (prop_oneof![0..9u128, near_power, narrow], any::<bool>())
        .prop_map(|(bits, invert)| if invert { !bits } else { bits })
}

/// An integer opcode, some of its flags, and valid widths for its operands and its result.
pub fn integer_operation() -> impl Strategy<Value = (Opcode, Flags, u32, u32)> {
    use Opcode::*;
    let width = || select(&[1u32, 2, 3, 4, 5, 8, 16, 32, 33, 64, 127, 128][..]);
    let opcode = select(opcodes().filter(|&opcode| is_on_integers(opcode)).collect::<Vec<_>>());
    (opcode, any::<u32>(), width(), width()).prop_filter_map("no such instruction", |(opcode, flags, a, b)| {
        let (from, to) = match opcode {
            Trunc => (a != b).then_some((a.max(b), a.min(b)))?,
            ZExt | SExt => (a != b).then_some((a.min(b), a.max(b)))?,
            UCmp | SCmp => (a, b.max(2)),
            ICmp(_) | Overflow(_) => (a, 1),
            BSwap => (a.next_multiple_of(16), a.next_multiple_of(16)),
            _ => (a, a),
        };
        Some((opcode, (Flags::from_bits_truncate(flags) & opcode.allowed_flags()) - Flags::FAST, from, to))
    })
}

/// Runs `test` on the same `cases` inputs each time, and shrinks one that fails.
pub fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> Result<(), TestCaseError>) {
    let config =
        ProptestConfig { cases, max_local_rejects: u32::MAX, failure_persistence: None, ..ProptestConfig::default() };
    let rng = proptest::test_runner::TestRng::deterministic_rng(config.rng_algorithm);
    proptest::test_runner::TestRunner::new_with_rng(config, rng).run(&strategy, test).unwrap();
}
