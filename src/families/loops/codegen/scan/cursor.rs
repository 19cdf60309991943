//! What is known at a place in the new code.

use egg::Id;

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::codegen::bounds::Clause;
use crate::families::loops::codegen::code::{Buffer, Digit, Finishing, GuardTest, Pace};
use crate::families::loops::model::MAX_DEPTH;
use crate::families::loops::schedule::{Mask, Placed, Tile};
use crate::poly::inequalities::System;

/// The values of a coordinate that some code covers.
#[derive(Clone)]
pub struct Window {
    pub coordinate: usize,
    pub start: Polynomial,
    pub size: i64,
}

/// A place in the new code.
#[derive(Clone, Default)]
pub struct Cursor {
    pub known: System,
    /// One for each loop around it, outermost first.
    pub windows: Vec<Window>,
    pub finishing: Finishing,
    /// Innermost loops keep array elements in registers.
    pub holds: bool,
    /// Copies become loops.
    pub is_rolled: bool,
    /// Coordinates that loops further out have taken over.
    pub settled: Mask,
    /// The guards that are known to hold.
    pub passed: Vec<GuardTest>,
    /// The `pack` nodes around it, each with the number of windows outside it.
    pub packs: Vec<(Id, usize)>,
}

/// One walk along a coordinate.
#[derive(Clone, Copy)]
pub struct Walk {
    pub tile: Tile,
    pub coordinate: usize,
    pub step: i64,
    /// It becomes straight code if it has no more iterations than this.
    pub copies: i64,
    pub pace: Pace,
}

impl Walk {
    /// A plain loop, unless it has a single iteration.
    pub fn new(tile: Tile, coordinate: usize, step: i64) -> Self {
        Self { tile, coordinate, step, copies: 1, pace: Pace::InOrder }
    }
}

impl Cursor {
    pub fn next_counter(&self) -> usize {
        MAX_DEPTH + self.windows.len()
    }

    /// `None` where all of the coordinate is still to be walked.
    pub fn window(&self, coordinate: usize) -> Option<&Window> {
        self.windows.iter().rfind(|window| window.coordinate == coordinate)
    }

    /// Inside the iteration of a walk in which its counter has `value`, and `holding` are not negative.
    pub fn enter(&self, walk: Walk, value: &Polynomial, holding: &[Polynomial]) -> Option<Self> {
        let window = Window { coordinate: walk.coordinate, start: value.scaled(walk.step)?, size: walk.step };
        let (windows, passed) = ([&self.windows[..], &[window]].concat(), self.passed.clone());
        Some(Self { known: self.known.with(holding), windows, passed, packs: self.packs.clone(), ..*self })
    }

    pub fn passing(&self, guards: &[GuardTest]) -> Self {
        Self { passed: [&self.passed[..], guards].concat(), ..self.clone() }
    }

    /// What keeps a walk's counter within the window: its lower bound, then its upper one.
    pub fn limits(&self, walk: Walk) -> Option<Vec<Clause>> {
        let Some(window) = self.window(walk.coordinate) else { return Some(Vec::new()) };
        let done = Polynomial::counter(self.next_counter()).plus(-1, &window.start.divided(walk.step)?)?;
        let left = done.scaled(-1)?.offset(window.size / walk.step - 1)?;
        Some(vec![vec![done], vec![left]])
    }

    /// What holds of the parameters and the counters if a statement has an instance in the windows.
    pub fn shadow(&self, placed: &Placed) -> Option<Vec<Polynomial>> {
        let forms = [placed.domain()?, within(&self.windows, placed.map.axes.len())?].concat();
        let is_coordinate = |variable| matches!(variable, Variable::Counter(at) if at < MAX_DEPTH);
        Some(System::default().with(&forms).without(is_coordinate).forms())
    }

    /// A form in coordinates, at the start of the windows.
    pub fn here(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|at| Some(self.window(at)?.start.clone()))
    }

    /// The least value that a form in coordinates takes in the windows.
    pub fn least(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|at| {
            let window = self.window(at)?;
            window.start.offset(if form.slope(at).as_constant()? < 0 { window.size - 1 } else { 0 })
        })
    }

    /// The place of the current instance in a buffer.
    pub fn buffer_index(&self, buffer: &Buffer) -> Option<Polynomial> {
        self.index(&buffer.digits())
    }

    /// The number that some digits have here.
    pub fn index(&self, digits: &[Digit]) -> Option<Polynomial> {
        digits.iter().try_fold(Polynomial::default(), |outer, &Digit { coordinate, block, step }| {
            let sized = |size| self.windows.iter().rfind(|own| (own.coordinate, own.size) == (coordinate, size));
            let inner = if step == 1 { self.window(coordinate) } else { sized(step) };
            inner?.start.plus(-1, &sized(block)?.start)?.divided(step)?.plus(block / step, &outer)
        })
    }
}

/// The forms that are not negative where the first `depth` coordinates lie in `windows`.
pub fn within(windows: &[Window], depth: usize) -> Option<Vec<Polynomial>> {
    let mut forms = Vec::new();
    for window in (0..depth).filter_map(|at| windows.iter().rfind(|window| window.coordinate == at)) {
        let offset = Polynomial::counter(window.coordinate).plus(-1, &window.start)?;
        forms.extend([offset.scaled(-1)?.offset(window.size - 1)?, offset]);
    }
    Some(forms)
}
