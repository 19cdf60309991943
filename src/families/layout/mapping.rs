//! A layout, as a map from the offset that the program computes to the offset at which the byte lies.

use std::fmt;

use smallvec::SmallVec;

use super::formula::{ANY_ALIGNMENT, Algebra, Sum, alignment_of};

/// All numbers but `bits`, `shift` and `rows` count bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// `bytes` unused ones follow each row.
    Pad { row: u32, bytes: u32 },
    /// The last `bytes` of each row are left out.
    Unpad { row: u32, bytes: u32 },
    /// The low `bits` bits of a unit's index are XORed with those that lie `shift` places higher.
    Swizzle { unit: u32, bits: u32, shift: u32 },
    /// The units of each column follow one another.
    Transpose { row: u32, unit: u32, rows: u32 },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub steps: SmallVec<[Step; 2]>,
    /// Of the array in this layout.
    pub size: u32,
    /// A run of this many bytes, if it is aligned to its length, stays in one piece.
    pub granule: u32,
    /// An offset keeps its alignment, up to this.
    pub align: u32,
}

impl Mapping {
    pub fn identity(size: u32) -> Self {
        Self { steps: SmallVec::new(), size, granule: ANY_ALIGNMENT, align: ANY_ALIGNMENT }
    }

    /// `None` if the size has no 32 bits.
    pub fn then(&self, step: Step) -> Option<Self> {
        let (size, granule, align) = match step {
            Step::Pad { row, bytes } => {
                let padding = (self.size.saturating_sub(1) / row).checked_mul(bytes)?;
                (self.size.checked_add(padding)?, alignment_of(row), alignment_of(row | bytes))
            }
            Step::Unpad { row, bytes } => {
                let size = self.size / row * (row - bytes) + (self.size % row).min(row - bytes);
                (size, alignment_of(row), alignment_of(row | bytes))
            }
            Step::Swizzle { unit, bits, .. } => (self.size.checked_next_multiple_of(unit << bits)?, unit, unit),
            Step::Transpose { row, unit, rows } => (row.checked_mul(rows)?, unit, unit),
        };
        let steps = self.steps.iter().copied().chain([step]).collect();
        Some(Self { steps, size, granule: granule.min(self.granule).min(self.align), align: align.min(self.align) })
    }

    /// Swizzles move no byte out of its aligned group of this many.
    pub fn group(&self) -> u32 {
        let group = |step: &Step| if let Step::Swizzle { unit, bits, .. } = step { unit << bits } else { 1 };
        self.steps.iter().map(group).fold(1, u32::max)
    }

    pub fn apply(&self, offset: u32) -> u32 {
        self.steps.iter().fold(offset, |at, step| match *step {
            Step::Pad { row, bytes } => at.wrapping_add((at / row).wrapping_mul(bytes)),
            Step::Unpad { row, bytes } => at - at / row * bytes,
            Step::Swizzle { unit, bits, shift } => at ^ (at >> shift & ((unit << bits) - unit)),
            Step::Transpose { row, unit, rows } => {
                (at % row - at % unit).wrapping_mul(rows).wrapping_add(at / row * unit + at % unit)
            }
        })
    }

    /// The same as a formula.
    pub fn formula(&self, algebra: &mut Algebra<'_>, offset: &Sum) -> Sum {
        self.steps.iter().fold(offset.clone(), |at, step| match *step {
            Step::Pad { row, bytes } => at.plus(bytes as i32, &algebra.quotient(&at, row)),
            Step::Unpad { row, bytes } => at.plus(-(bytes as i32), &algebra.quotient(&at, row)),
            Step::Swizzle { unit, bits, shift } => {
                let above = algebra.quotient(&at, unit << shift);
                let key = algebra.remainder(&above, 1 << bits).times(unit as i32);
                let (groups, rest) = at.split(unit << bits);
                algebra.xor(&rest, &key).plus((unit << bits) as i32, &groups)
            }
            Step::Transpose { row, unit, rows } => {
                let (row_index, in_unit) = (algebra.quotient(&at, row), algebra.remainder(&at, unit));
                let column = at.plus(-(row as i32), &row_index).plus(-1, &in_unit);
                in_unit.plus(unit as i32, &row_index).plus(rows as i32, &column)
            }
        })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Pad { row, bytes } => write!(f, "padded with {bytes} bytes after every {row}"),
            Self::Unpad { row, bytes } => write!(f, "unpadded from rows of {row} bytes to rows of {}", row - bytes),
            Self::Swizzle { unit, bits, shift } => {
                let span = |first: u32| match bits {
                    1 => format!("bit {first}"),
                    _ => format!("bits {first} to {}", first + bits - 1),
                };
                write!(f, "swizzled by XOR of offset {} into {}", span(unit.ilog2() + shift), span(unit.ilog2()))
            }
            Self::Transpose { row, unit, rows } => {
                write!(f, "transposed as {rows} x {} cells of {unit} bytes", row / unit)
            }
        }
    }
}

impl fmt::Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.steps.split_first() else { return f.write_str("as declared") };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|step| write!(f, ", then {step}"))
    }
}
