//! A sparse matrix of 1 and -1.

/// The columns of a row's positive entries, and of its negative ones.
pub(super) type Row<'a> = [&'a [u32]; 2];

#[derive(Default)]
pub(super) struct Matrix {
    entries: Vec<u32>,
    /// Where each row's positive entries end, and its negative ones.
    ends: Vec<[u32; 2]>,
}

pub(super) fn product([more, less]: Row<'_>, values: &[f32]) -> f32 {
    let sum = |indices: &[u32]| indices.iter().fold(0.0, |sum, &index| sum + values[index as usize]);
    sum(more) - sum(less)
}

impl Matrix {
    pub fn new<'a>(rows: impl Iterator<Item = Row<'a>>) -> Self {
        let mut matrix = Self::default();
        for row in rows {
            let ends = row.map(|side| {
                matrix.entries.extend(side);
                matrix.entries.len() as u32
            });
            matrix.ends.push(ends);
        }
        matrix
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.ends.iter().scan(0, |start, &[middle, end]| {
            let start = std::mem::replace(start, end);
            Some([&self.entries[start as usize..middle as usize], &self.entries[middle as usize..end as usize]])
        })
    }

    /// By a counting sort.
    pub fn transposed(&self, columns: usize) -> Self {
        let cells = || {
            let sides = self.rows().enumerate().flat_map(|(row, [more, less])| [(row, 0, more), (row, 1, less)]);
            sides.flat_map(|(row, side, columns)| columns.iter().map(move |&column| (row, side, column as usize)))
        };
        let mut ends = vec![[0; 2]; columns];
        cells().for_each(|(_, side, column)| ends[column][side] += 1);
        let mut total = 0;
        for end in ends.as_flattened_mut() {
            total += std::mem::replace(end, total);
        }
        let mut entries = vec![0; self.entries.len()];
        cells().for_each(|(row, side, column)| {
            entries[ends[column][side] as usize] = row as u32;
            ends[column][side] += 1;
        });
        Self { entries, ends }
    }
}
