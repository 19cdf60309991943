//! The cycles that the banks take to serve one instruction of one wave.
//!
//! The lanes are served in phases. A phase takes as many cycles as the most distinct words that it asks of one bank:
//! with 32 banks, lanes at words 0, 2, ..., 62 take two.

use smallvec::SmallVec;

use super::prices::Prices;

pub const WORD: u32 = 4;
const MOST_BANKS: usize = 128;

/// The lanes that are served together.
pub type Phase = Vec<usize>;

pub struct Banks {
    pub count: u32,
    /// For up to 4 bytes a lane, for 8, and for 16.
    phases: [Vec<Phase>; 3],
    wide_reads: Vec<Phase>,
}

impl Banks {
    pub fn new(prices: &Prices, wave_size: usize) -> Self {
        let lanes = Vec::from_iter(0..wave_size);
        let consecutive = |length: f64| Vec::from_iter(lanes.chunks((length as usize).max(1)).map(<[_]>::to_vec));
        let phases = [prices.lanes_4, prices.lanes_8, prices.lanes_16].map(consecutive);
        let wide_reads = match prices.scattered_read_16 as u32 {
            0 => phases[2].clone(),
            first => translates(first, wave_size),
        };
        Self { count: (prices.banks as u32).clamp(4, MOST_BANKS as u32), phases, wide_reads }
    }

    /// The bytes after which the banks repeat.
    pub fn line(&self) -> u32 {
        self.count * WORD
    }

    pub fn phases(&self, bytes: u32, is_read: bool) -> &[Phase] {
        match bytes {
            ..=4 => &self.phases[0],
            5..=8 => &self.phases[1],
            _ if is_read => &self.wide_reads,
            _ => &self.phases[2],
        }
    }

    /// Of one phase, whose lanes access `bytes` at each of these aligned addresses.
    pub fn cycles(&self, addresses: impl Iterator<Item = u32>, bytes: u32) -> u32 {
        // Aligned accesses of one width that share a bank share all their banks.
        let width = bytes.next_power_of_two().max(WORD);
        let (slots, mut depths) = (self.line() / width, [0u8; MOST_BANKS]);
        let mut cells: SmallVec<[u32; 64]> = SmallVec::new();
        for cell in addresses.map(|address| address >> width.ilog2()) {
            let depth = &mut depths[(cell % slots) as usize];
            if *depth == 0 || !cells.contains(&cell) {
                *depth += 1;
                cells.push(cell);
            }
        }
        depths[..slots as usize].iter().max().map_or(0, |&most| most.into())
    }
}

/// The phases that come of XORing the lanes of the first with each lane that is still unserved.
fn translates(first: u32, wave_size: usize) -> Vec<Phase> {
    let mut phases: Vec<Phase> = Vec::new();
    for lane in 0..wave_size {
        if !phases.iter().any(|phase| phase.contains(&lane)) {
            let members = (0..32).filter(|member| (first | 1) >> member & 1 == 1).map(|member| member ^ lane);
            phases.push(members.filter(|&member| member < wave_size).collect());
        }
    }
    phases
}
