//! What terms need to know of the processor. Their prices are the concern of [`cost`](super::super::cost).

use crate::families::loops::model::LaneBytes;

#[derive(Clone, Copy)]
pub struct Hardware {
    /// Of a register that `vector` may use, or 0 if there is none.
    pub vector_bytes: u64,
    pub vector_registers: u64,
    /// Those registers are wider than the ones that LLVM's vectorizer would take.
    pub is_wider_than_llvm: bool,
    /// The narrowest element that can be loaded and stored under a mask.
    pub maskable_bytes: Option<u64>,
    /// Storing under a mask takes as long as a well-predicted branch for each lane.
    pub has_slow_masked_stores: bool,
    /// What a nest can count on of the first cache and of the second.
    pub cache_bytes: [u64; 2],
    /// The most that the buffers of one term may take.
    pub buffer_bytes: u64,
    pub has_threads: bool,
}

impl Hardware {
    pub fn can_mask(&self, bytes: LaneBytes) -> bool {
        self.maskable_bytes.is_some_and(|least| bytes.narrowest >= least)
    }

    /// Whether a mask costs next to nothing. Under AVX, some processors take a cycle or more for each lane of a store.
    pub fn has_mask_registers(&self) -> bool {
        self.maskable_bytes == Some(1)
    }

    /// The registers that so many elements take.
    pub fn registers_for(&self, lanes: i64, bytes: u64) -> u64 {
        (lanes as u64 * bytes).div_ceil(self.vector_bytes.max(1))
    }
}
