//! What the prover says of a rule.

use std::fmt;

/// What is known of a rule. Its `Display` is one line, or several for a counterexample.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// Each case holds at some width, and fails at none that was decided or tested.
    Proved(Coverage),
    /// The rule is wrong.
    Refuted(Counterexample),
    /// A case was decided at no width.
    #[non_exhaustive]
    TimedOut {
        /// Its two sides.
        case: String,
        /// Where the prover gave up.
        width: u32,
    },
    /// The types, literals and guards of a case exclude every width that was tried.
    #[non_exhaustive]
    NeverApplies {
        /// Its two sides.
        case: String,
    },
    /// A case names a type that the prover cannot handle.
    #[non_exhaustive]
    Unsupported {
        /// Its two sides.
        case: String,
        /// The type's name.
        ty: String,
    },
    /// The rule's family has no prover.
    RestsOnGuards,
    /// The rule's right side is whatever a decision procedure finds.
    RestsOnProcedure,
    /// The rule is an egg rewrite, whose code the prover cannot read.
    Opaque,
}

/// How far a proof goes.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Coverage {
    /// The widths at which the rule applies and holds, in rising order.
    pub widths: Vec<u32>,
    /// The first width that was not decided. Nothing is proved for it or above it.
    pub timed_out: Option<u32>,
    /// The other widths at which samples passed the guards, and none was a counterexample.
    pub tested: Vec<u32>,
    /// The widths at which some case may apply, but was neither proved nor given a sample that passed its guards.
    pub untested: Vec<u32>,
    /// What the proof takes for granted beyond the rule's guards.
    pub assumptions: Vec<Assumption>,
    /// Some case is proved only for exact arithmetic, as its fast-math flags permit.
    pub over_reals: bool,
    /// The widths are those of floating-point formats.
    pub(crate) floats: bool,
}

/// A way in which what is proved is narrower than the rule as it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Assumption {
    /// This variable is a literal, since a divisor, a scale, `log2` or `power-of-two` needs one.
    Constant(String),
    /// This constant is `null`, the only literal pointer.
    Null(String),
    /// A divisor on the right is not 0, nor -1 if it is signed.
    SafeDivisor,
    /// The scale of an address is not negative, and on the right is from 1 to below 2^31.
    ValidScale,
    /// The operand of `log2` is not 0.
    LogarithmExists,
    /// No constant that the right side computes is poison.
    ConstantsExist,
    /// No constant that the right side computes involves a NaN or a subnormal number.
    OrdinaryConstants,
    /// From right to left, an optional flag is on all the operations that list it or on none.
    FlagsTogether,
    /// Beside the widest open type, an integer has 1 bit, half as many, one fewer or as many.
    SomeNarrowerTypes,
    /// An index is as wide as its pointer.
    FullIndex,
    /// `inttoptr` and `addrspacecast` give the same object for equal operands.
    ObjectByAddress,
    /// Floats are rounded to nearest, and subnormal ones are not flushed.
    DefaultFloats,
    /// Arithmetic on a NaN may give any NaN, whatever its payload was.
    AnyNan,
    /// No other user sees what an inner operation leaves open: a NaN's bits, a zero's sign, or fusing.
    PrivateChoices,
    /// A vector whose lanes the rule tells apart has at most so many.
    FewLanes(usize),
    /// Each lane of a new shuffle's mask indexes one of its operands.
    ValidMask,
    /// `minnum` and `maxnum` may give either of two zeros, and may pass on or ignore a signalling NaN.
    OpenExtremes,
}

/// Inputs on which the two sides of a rule differ.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Counterexample {
    /// The two sides of the case that fails.
    pub case: String,
    /// Each variable with its value, then the optional flags that are present.
    pub inputs: Vec<(String, String)>,
    /// What the left side gives.
    pub left: String,
    /// What the right side gives.
    pub right: String,
    /// The rule is an `equal`, and was refuted only from right to left.
    pub only_reverse: bool,
    /// The variables among the `inputs`, as numbers.
    pub bindings: Vec<Binding>,
    /// The bits in the type of the two sides.
    pub width: u32,
}

/// A variable's value in a [`Counterexample`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Binding {
    /// With its `?` or `#`.
    pub name: String,
    /// The bits in its type.
    pub width: u32,
    /// Its bits, or a pointer's address. None if it is poison, and several if it is undef.
    pub values: Vec<u128>,
}

impl Verdict {
    /// Whether the rule is refuted, or proved at no width although its family has a prover.
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Proved(_) | Self::RestsOnGuards | Self::RestsOnProcedure)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proved(coverage) => coverage.fmt(f),
            Self::Refuted(counterexample) => counterexample.fmt(f),
            Self::TimedOut { case, width } => write!(f, "UNDECIDED: timed out at width {width} on {case}"),
            Self::NeverApplies { case } => write!(f, "UNDECIDED: applies at no width: {case}"),
            Self::Unsupported { case, ty } => write!(f, "UNDECIDED: the prover does not handle {ty}: {case}"),
            Self::Opaque => f.write_str("UNDECIDED: the prover cannot read an egg rewrite"),
            Self::RestsOnProcedure => f.write_str("rests on its decision procedure"),
            Self::RestsOnGuards => f.write_str("rests on its guards"),
        }
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |width: u32| match (self.floats, width) {
            (true, 16) => "half".to_owned(),
            (true, 32) => "float".to_owned(),
            (true, 64) => "double".to_owned(),
            (true, 128) => "fp128".to_owned(),
            _ => width.to_string(),
        };
        let run = |run: &[u32]| match *run {
            [first, .., last] => format!("{first}-{last}"),
            _ => name(run[0]),
        };
        let list = |widths: &[u32]| widths.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(", ");
        match (self.over_reals, list(&self.widths).as_str()) {
            (true, "") => f.write_str("proved over the reals only"),
            (true, runs) => write!(f, "proved over the reals only, and in some cases at {runs}"),
            (false, "") => f.write_str("proved for each case, but at no common width"),
            (false, runs) => write!(f, "proved at {runs}"),
        }?;
        if let Some(width) = self.timed_out {
            write!(f, "; timed out at {}", name(width))?;
            if !self.tested.is_empty() {
                write!(f, "; tested at {}", list(&self.tested))?;
            }
        }
        if !self.untested.is_empty() {
            write!(f, "; NOT tested at {}", list(&self.untested))?;
        }
        self.assumptions.iter().try_for_each(|assumption| write!(f, "; {assumption}"))
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Constant(name) => return write!(f, "only for constant {name}"),
            Self::Null(name) => return write!(f, "only for null {name}"),
            Self::SafeDivisor => "only where the divisor on the right cannot trap",
            Self::ValidScale => "only for scales that are sizes of types",
            Self::LogarithmExists => "only where log2 is not of 0",
            Self::ConstantsExist => "only where no computed constant is poison",
            Self::OrdinaryConstants => "only where computed constants involve no NaN or subnormal",
            Self::FlagsTogether => "in reverse only where optional flags agree",
            Self::SomeNarrowerTypes => "only for some narrower types",
            Self::FullIndex => "assumes an index as wide as its pointer",
            Self::ObjectByAddress => "assumes that equal operands cast to the same object",
            Self::DefaultFloats => "assumes rounding to nearest and no flushing",
            Self::AnyNan => "assumes that a NaN may become any NaN",
            Self::PrivateChoices => "assumes that no other user sees an inner operation's choices",
            Self::FewLanes(lanes) => return write!(f, "only for vectors of up to {lanes} lanes"),
            Self::ValidMask => "only where a new mask is in range",
            Self::OpenExtremes => "assumes that minnum and maxnum may give either zero",
        })
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let direction = if self.only_reverse { " from right to left" } else { "" };
        write!(f, "REFUTED{direction}: {}\n  counterexample:", self.case)?;
        for (name, value) in &self.inputs {
            write!(f, "\n    {name} = {value}")?;
        }
        write!(f, "\n    left gives  {}\n    right gives {}", self.left, self.right)?;
        if self.only_reverse {
            f.write_str("\n  only the reverse direction fails: write `refine` instead of `equal`")?;
        }
        Ok(())
    }
}
