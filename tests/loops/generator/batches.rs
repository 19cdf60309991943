//! Tiny loops that deepen any nest, and the further subscripts that they give its arrays.
//!
//! ```c
//! for (b0 < e0) for (i < n) for (b1 < e1) for (b2 < e2) for (j < m)
//!   a[((b0 * e1 + b1) * h + i) * p + j] += c[((b0 * e1 + b1) * h + i) * p + j + b2];
//! ```
//! Here the arrays have two further ranks. The batch `b2` has no rank, so it slides a window.

use super::arrays::Storage;
use super::idiom::Idiom;
use super::kernel::{Kernel, block, factor};

/// No batch starts inside this many loops, so that with the rest of a shape there are mostly ten at most.
const DEEPEST_START: usize = 9;

#[derive(Default)]
pub struct Batches {
    /// The batches before this one are subscripts too.
    pub ranks: usize,
    pub count: usize,
    /// The batches before this one have started, or were merged into another.
    started: usize,
    /// The batches whose loops are around the current place.
    pub open: Vec<usize>,
}

impl Kernel {
    pub fn choose_batches(&mut self) {
        if self.wants(Idiom::Extents) {
            self.batches.ranks = self.pick(&[2, 2, 3, 3, 4]);
            self.batches.count = self.batches.ranks;
            self.limit_sizes(9);
        }
        if self.wants(Idiom::Levels) {
            self.batches.count = self.random.usize(4..=7);
            self.limit_sizes(5);
        }
        let kind = self.pick(&[self.counter_type, self.counter_type, "int", "long", "unsigned"]);
        self.contract.takes_negatives &= self.batches.count == 0;
        for batch in 0..self.batches.count {
            let (field, less) = if self.chance(25) { ("padded", " - span + 1") } else { ("tiny", "") };
            self.declarations += &if self.is_c() {
                format!("{kind} e{batch} = shape->{field}[{batch}]{less};\n")
            } else {
                format!("e{batch} = given%{field}({}){less}\n", batch + 1)
            };
        }
    }

    /// The next loop of a shape, perhaps inside some batches. The first takes most of them.
    pub fn in_batches(&mut self, body: impl FnOnce(&mut Self) -> String) -> String {
        let (started, opened) = (self.batches.started, self.batches.open.len());
        let left = self.batches.count - started;
        let taken = left - self.random.usize(..=left.min(if self.loops.is_empty() { 2 } else { 1 }));
        let (shift, mut headers) = (self.shift.clone(), Vec::new());
        while self.batches.started < started + taken && self.levels() < DEEPEST_START {
            headers.push(self.start_batch());
        }
        if self.levels() + 1 >= 7 && self.wants(Idiom::Levels) {
            self.used.insert(Idiom::Levels);
        }
        let body = body(self);
        self.batches.open.truncate(opened);
        (self.batches.started, self.shift) = (started, shift);
        headers.iter().rfold(body, |body, header| block(header, &body))
    }

    fn levels(&self) -> usize {
        self.loops.len() + self.batches.open.len()
    }

    fn start_batch(&mut self) -> String {
        let mut batch = self.batches.started;
        let mut extent = format!("e{batch}");
        // In a flat array, one loop can run through two dimensions.
        let is_flat = self.is_c() && self.arrays.iter().all(|array| array.storage != Storage::VariableLength);
        if batch + 1 < self.batches.ranks && is_flat && self.chance(15) {
            batch += 1;
            extent += &format!(" * e{batch}");
        } else if batch >= self.batches.ranks {
            self.shift = Some(format!("b{batch}"));
            if self.chance(20) {
                extent = "2".into();
            }
        }
        self.batches.started = batch + 1;
        self.batches.open.push(batch);
        self.counted_loop(self.counter_type, &format!("b{batch}"), &extent)
    }

    /// The subscripts before the row, outermost first.
    pub fn batch_subscripts(&mut self) -> Vec<String> {
        if self.batches.ranks > 0 {
            self.used.insert(Idiom::Extents);
        }
        let subscript = |batch| if self.batches.open.contains(&batch) { format!("b{batch}") } else { "0".into() };
        (0..self.batches.ranks).map(subscript).collect()
    }

    /// The number of a row among all those of a flat array.
    pub fn batched_row(&mut self, row: &str) -> String {
        let extents = (1..self.batches.ranks).map(|batch| format!("e{batch}")).chain(["h".into()]);
        let mut subscripts = self.batch_subscripts().into_iter().chain([row.into()]);
        let first = subscripts.next().unwrap();
        subscripts.zip(extents).fold(first, |outer, (inner, extent)| format!("{} * {extent} + {inner}", factor(&outer)))
    }
}
