//! When a run of the target is not one that a run of the source allows.

use super::memory::Byte;
use super::run::{Lanes, Run, bits};
use super::world::World;
use crate::smt::semantics::{Pointer, SymbolicValue};
use crate::smt::term::{Bits, Bool, Terms};

/// What is made of a run that takes more jumps back than were followed.
#[derive(Clone, Copy, PartialEq)]
pub enum CutOff {
    IsExcused,
    IsAFault,
}

pub struct Comparison<'t> {
    pub differs: Bool<'t>,
    /// The two differ in the provenance of stored bytes, which LLVM itself does not always keep.
    pub in_provenance: Bool<'t>,
    /// The target leaves undef where the source stores something that depends on undef, and so may be just as open.
    pub in_undef: Bool<'t>,
    /// Each probe's byte in the source and in the target, where they are compared: at a call, or at the end.
    pub looks: Vec<Look<'t>>,
}

pub struct Look<'t> {
    pub happens: Bool<'t>,
    pub address: Bits<'t>,
    pub bytes: [Byte<'t>; 2],
    pub is_final: bool,
}

/// Memory is compared at the `probes` alone, which are unknown addresses.
pub fn compare<'t>(world: &mut World<'t>, runs: [&Run<'t>; 2], probes: &[Bits<'t>], cut_off: CutOff) -> Comparison<'t> {
    let (terms, [source, target]) = (world.terms, runs);
    let no = terms.truth(false);
    let mut comparison = Comparison { differs: no, in_provenance: no, in_undef: no, looks: Vec::new() };
    let mut faults = Vec::new();
    let (mut has_twin, mut is_twin) = (vec![Vec::new(); source.calls.len()], vec![Vec::new(); target.calls.len()]);
    for (ours, has_twin) in source.calls.iter().zip(&mut has_twin) {
        for (theirs, is_twin) in
            target.calls.iter().zip(&mut is_twin).filter(|(own, _)| own.signature == ours.signature)
        {
            let meet = ours.happens & theirs.happens & world.equal(ours.number, theirs.number);
            if !meet.is_false() {
                let memory = comparison.memory(world, runs, Some([ours.time, theirs.time]), meet, probes);
                faults.push(meet & !(are_refined(terms, &ours.arguments, &theirs.arguments) & memory));
                has_twin.push(meet);
                is_twin.push(meet);
            }
        }
    }
    let twins = source.calls.iter().zip(has_twin).chain(target.calls.iter().zip(is_twin));
    faults.extend(twins.map(|(call, twins)| call.happens & !terms.any(twins)));
    let both = source.returns & target.returns;
    faults.push(source.returns.differs(target.returns));
    if !both.is_false() {
        let memory = comparison.memory(world, runs, None, both, probes);
        faults.push(both & !(are_refined(terms, &source.result, &target.result) & memory));
    }
    let differs = match cut_off {
        CutOff::IsExcused => !source.is_cut_off & (target.undefined | !target.is_cut_off & terms.any(faults)),
        CutOff::IsAFault => source.is_cut_off | target.is_cut_off | target.undefined | terms.any(faults),
    };
    Comparison { differs: !source.undefined & differs, ..comparison }
}

impl<'t> Comparison<'t> {
    /// Whether memory is refined after so many writes of each, or else at the end, when the allocas are gone.
    fn memory(
        &mut self,
        world: &mut World<'t>,
        runs: [&Run<'t>; 2],
        times: Option<[usize; 2]>,
        happens: Bool<'t>,
        probes: &[Bits<'t>],
    ) -> Bool<'t> {
        let (terms, is_final) = (world.terms, times.is_none());
        let times = times.unwrap_or(runs.map(|run| run.memory.writes.len()));
        if times == [0, 0] {
            return terms.truth(true);
        }
        let at = |&address: &Bits<'t>| {
            let pointer = Pointer { address, provenance: world.no_object() };
            let [ours, theirs] = [0, 1].map(|side| runs[side].memory.read(world, pointer, times[side]));
            let objects = world.stack().filter(|_| is_final).map(|own| own.pointer.provenance);
            let is_gone = terms.any(objects.map(|own| (address - own.start).unsigned_less(own.end - own.start)));
            let keeps_provenance =
                ours.poison | ours.undef | ours.object.start.is_zero() | ours.object.same(theirs.object);
            let is_refined = ours.is_refined_by(theirs, world.target_picks.get_or_insert_default());
            self.in_provenance = self.in_provenance | happens & !is_gone & is_refined & !keeps_provenance;
            let is_open = terms.truth(ours.loaded.0 != ours.bits[0]);
            self.in_undef = self.in_undef | happens & !is_gone & is_open & theirs.undef & !is_refined;
            self.looks.push(Look { happens: happens & !is_gone, address, bytes: [ours, theirs], is_final });
            is_gone | is_refined & keeps_provenance
        };
        terms.all(Vec::from_iter(probes.iter().map(at)))
    }
}

fn are_refined<'t>(terms: &'t Terms, source: &[Lanes<'t>; 2], target: &[Lanes<'t>; 2]) -> Bool<'t> {
    let is_refined = |(ours, theirs): (&SymbolicValue<'t>, &SymbolicValue<'t>)| match ours.data.pointer() {
        // Nothing can be reached through the address 0, whatever it is based on.
        Some(own) => ours.is_refined_by(*theirs) | !theirs.poison & own.address.is_zero() & bits(theirs).is_zero(),
        None => ours.is_refined_by(*theirs),
    };
    terms.all(source.iter().flatten().zip(target.iter().flatten()).map(is_refined))
}
