use proptest::prelude::*;

use super::*;

const CELLS: usize = 4;
const KERNELS: usize = 2;

/// The least total over every choice of one origin for each cell.
fn by_brute_force(needs: &BTreeMap<usize, Vec<Need<usize>>>, origins: &mut Vec<u64>, cells: &[(u64, u64)]) -> u64 {
    let at = |need: &Need<usize>| origins.get(need.cell).map(|&origin| origin..origin + need.size());
    let clash = |a: &Need<usize>, b: &Need<usize>| {
        let overlap = at(a).zip(at(b)).is_some_and(|(a, b)| a.start < b.end && b.start < a.end);
        overlap && a.cell != b.cell && !a.sharing.allows(b.sharing)
    };
    if needs.values().any(|needs| needs.iter().any(|a| needs.iter().any(|b| clash(a, b)))) {
        return u64::MAX;
    }
    let Some(&(_, align)) = cells.get(origins.len()) else {
        return needs.values().map(|needs| needs.iter().filter_map(at).map(|at| at.end).max().unwrap_or(0)).sum();
    };
    let totals = (0..16).step_by(align as usize).map(|origin| {
        origins.push(origin);
        let total = by_brute_force(needs, origins, cells);
        origins.pop();
        total
    });
    totals.min().unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn small_problems_are_packed_exactly(
        cells in prop::collection::vec((1..=4u64, prop::sample::select(vec![1u64, 2, 4])), CELLS),
        held in any::<[[bool; CELLS]; KERNELS]>(),
        shares in any::<[[[bool; CELLS]; CELLS]; KERNELS]>(),
    ) {
        let need = |kernel: usize, index: usize| {
            let mates = (0..CELLS).filter(|&other| other != index && shares[kernel][index.min(other)][index.max(other)]);
            let sharing = Sharing { own: 1 << index, mates: mates.map(|other| 1 << other).sum() };
            Need { sharing, ..Need::new(index, cells[index].0, cells[index].1) }
        };
        let list = |kernel: usize| (0..CELLS).filter(|&at| kernel == 0 || held[kernel][at]).map(|at| need(kernel, at)).collect();
        let needs: BTreeMap<usize, Vec<Need<usize>>> = (0..KERNELS).map(|kernel| (kernel, list(kernel))).collect();
        let kernels = Vec::from_iter(needs.keys().copied());
        let ties: Vec<_> = (0..CELLS).map(|cell| Tie { cell, kernels: &kernels }).collect();

        let frames = pack(&needs, &ties, &mut 0);
        prop_assert_eq!(frames.values().map(|frame| frame.size).sum::<u64>(), by_brute_force(&needs, &mut Vec::new(), &cells));
        for (kernel, frame) in &frames {
            let sharing = |cell: usize| needs[kernel].iter().find(|need| need.cell == cell).unwrap().sharing;
            prop_assert!(frame.overlays().into_iter().all(|(a, b)| sharing(a).allows(sharing(b))));
            for need in &needs[kernel] {
                let origin = frame.places[&need.cell].origin;
                prop_assert!(origin.is_multiple_of(need.align) && origin == frames[&kernels[0]].places[&need.cell].origin);
            }
        }
    }
}
