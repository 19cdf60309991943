//! Sorts.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Bool,
    Bits(u32),
    Float(FloatFormat),
    Real,
}

/// A binary format of IEEE 754, or one that is laid out like them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FloatFormat {
    pub exponent_bits: u32,
    /// With the hidden bit.
    pub significand_bits: u32,
}

/// The low `width` bits.
pub fn mask(width: u32) -> u128 {
    if width < 128 { (1 << width) - 1 } else { u128::MAX }
}

impl Sort {
    /// The bits in a value. A truth value has one.
    pub fn width(self) -> Option<u32> {
        match self {
            Self::Bool => Some(1),
            Self::Bits(width) => Some(width),
            Self::Float(format) => Some(format.width()),
            Self::Real => None,
        }
    }

    pub fn format(self) -> Option<FloatFormat> {
        if let Self::Float(format) = self { Some(format) } else { None }
    }
}

/// The bit patterns exist only for a format of at most 128 bits.
impl FloatFormat {
    pub fn width(self) -> u32 {
        self.exponent_bits + self.significand_bits
    }

    pub fn fraction_bits(self) -> u32 {
        self.significand_bits - 1
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.width() - 1)
    }

    pub fn infinity(self) -> u128 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    /// The positive quiet NaN without a payload.
    pub fn quiet_nan(self) -> u128 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    pub fn power_of_two(self, exponent: u32) -> u128 {
        (mask(self.exponent_bits - 1) + u128::from(exponent)) << self.fraction_bits()
    }
}
