//! The ways of writing a nest that the generator knows beyond plain loops over plain arrays.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Idiom {
    /// Arrays with four to six variable extents.
    Extents,
    /// Seven levels or more.
    Levels,
    /// 17 to 40 arrays.
    Arrays,
    /// Small arrays that are declared in a loop.
    Locals,
    /// Arrays of structs, arrays in structs, and bases that are loaded from structs.
    Structs,
    /// Tables of row pointers.
    Rows,
    /// Pointers and indices that one loop hands to the next.
    Walks,
    /// Loops that count the iterations that are left.
    Countdowns,
    /// Bounds with `min`, `max` and `&&`, and tiles.
    Bounds,
    /// Affine conditions.
    Domains,
    /// Clamped, mirrored, wrapped and padded subscripts.
    Borders,
    /// Invariant conditions around loops.
    Versions,
    /// Conditions on data around loops.
    Guards,
    /// Conditional counts, and running minima and maxima.
    Extrema,
    /// `omp parallel for`.
    Openmp,
    /// Subscripts that are not affine.
    Gathers,
    /// Products, factorizations and stencils with few flaws, which get vectors, panels and tiles in time.
    Dense,
    Fortran,
    I386,
    Aarch64,
}

impl Idiom {
    #[rustfmt::skip]
    pub const ALL: [Self; 20] = {
        use Idiom::*;
        [
            Extents, Levels, Arrays, Locals, Structs, Rows, Walks, Countdowns, Bounds, Domains, Borders, Versions,
            Guards, Extrema, Openmp, Gathers, Dense, Fortran, I386, Aarch64,
        ]
    };

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The language and the target of a whole program.
#[derive(Clone, Copy, PartialEq)]
pub enum Platform {
    C,
    CForI386,
    CForAarch64,
    Fortran,
}

impl Platform {
    /// The idiom that all its kernels count towards.
    pub fn idiom(self) -> Option<Idiom> {
        match self {
            Self::C => None,
            Self::CForI386 => Some(Idiom::I386),
            Self::CForAarch64 => Some(Idiom::Aarch64),
            Self::Fortran => Some(Idiom::Fortran),
        }
    }

    /// Whether a kernel can choose `idiom`.
    pub fn has(self, idiom: Idiom) -> bool {
        use Idiom::*;
        match idiom {
            Fortran | I386 | Aarch64 => false,
            // LLVM's packages have no OpenMP runtime for other processors than the host's.
            Openmp => self == Self::C,
            Arrays | Locals | Structs | Rows | Walks | Countdowns => self != Self::Fortran,
            Extents | Levels | Bounds | Domains | Borders | Versions | Guards | Extrema | Gathers | Dense => true,
        }
    }
}
