//! All that guards, costs and lowering know of one variable.

use index_vec::IndexVec;

use super::captures::Capture;
use super::escape::Hop;
use super::live::LiveRange;
use super::runtime::{ALIGN, Threads};
use super::sites::{Lifetime, Site};
use crate::analysis::memory::points_to::Place;
use crate::ir::{FuncId, InstId};

index_vec::define_index_type! { pub struct VariableId = u32; }

/// Function by function: the sites in layout order, then the allocas.
pub type Variables = IndexVec<VariableId, Variable>;

/// Some of the runs of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    Whole,
    Main,
    Regions,
}

/// One side of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Part {
    pub variable: VariableId,
    pub side: Side,
}

/// A context in which a site runs, and how the variable may reach another thread there.
pub struct Activation {
    pub threads: Threads,
    pub escape: Option<Vec<Hop>>,
}

pub struct Variable {
    pub function: FuncId,
    pub site: Site,
    /// Clang left it on the stack, although another thread reads it.
    pub is_alloca: bool,
    /// Its size, or for an array of variable length a bound on that.
    pub bytes: Option<u64>,
    /// What the runtime promises, or the most that a use assumes.
    pub align: u64,
    pub llvm: Treatment,
    /// A guess at how often it is allocated in one call.
    pub frequency: f64,
    /// Empty if no kernel or outside caller reaches the site.
    pub runs: Vec<Activation>,
    /// A call that may free it and is not among the site's own.
    pub stray_free: Option<Place>,
    /// A runtime call of an unknown shape that can come by its address.
    pub unknown_call: Option<Place>,
    /// An operation on it that a GPU does not offer on the stack.
    pub needs_memory: Option<Place>,
    pub written_by_callee: bool,
    pub written_in_region: bool,
    /// It is below a recursion or an indirect call.
    pub deep: bool,
    /// Kernels of other modules may reach the site.
    pub open: bool,
    pub can_be_cloned: bool,
    /// Its function may call itself, directly or not.
    pub recursive: bool,
    /// It may do so without a region between the levels. LLVM gives no buffer to code that a region runs.
    pub recurses_on_one_thread: bool,
    /// On the main thread, if its uses can be told.
    pub live: Option<LiveRange>,
    /// The most threads in a team that reaches it, if they can ask for their id.
    pub threads: Option<u64>,
    pub can_ask_level: bool,
    /// If it leaves its thread only for regions that could as well read a copy, those regions.
    pub read_only_captures: Option<Vec<Capture>>,
    /// It escapes by way of a function that is weak or only declared, so linking may show that it does not.
    pub awaits_linking: bool,
    /// The outermost of the sites with which it could share an allocation.
    pub record: Option<InstId>,
}

/// What `openmp-opt` makes of a variable. The default is for a module that it will not touch.
#[derive(Default)]
pub struct Treatment {
    pub fate: Fate,
    /// Some copy of its function gets a buffer for it, whatever the others do.
    pub gets_buffer: bool,
    /// Why it is left to LLVM, as far as that gets it right.
    pub yielded: Option<Yield>,
    /// A store to it that LLVM's SPMD mode may leave to one thread.
    pub guarded_store: Option<Place>,
    /// A write in one of its kernels after which, in that mode, the threads may disagree on what they have read.
    pub race: Option<Place>,
    /// LLVM alone runs all its kernels in SPMD mode.
    pub is_spmd: bool,
    /// LLVM would align it too little, or give each thread a copy that only thread 0 writes.
    pub is_mishandled: bool,
    /// Only thread 0 writes the address that it holds. That is harmless for as long as LLVM can fold the address.
    pub holds_address: bool,
}

/// What LLVM does with a site. Where copies of it fare differently, the last of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// It ends on the stack, in registers or nowhere.
    Removed,
    Shared,
    #[default]
    Allocated,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yield {
    /// LLVM needs no memory for it.
    Removed,
    /// Only the link shows who calls its function, in what mode and how deep.
    Exported,
    /// In SPMD mode its allocation brings barriers, which may be all that holds this write back.
    Barrier(Place),
    /// One of its kernels came out worse in a rehearsal.
    NoGain,
    /// One of its kernels is generic until the link, where LLVM may make it SPMD.
    Undecided,
}

/// Why no rule can give a variable some home.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Unreached,
    StrayFree(Place),
    UnknownCall(Place),
    OutlivesIteration,
    OutlivesFunction,
    Unbounded,
    NeedsMemory(Place),
    GuardedStore(Place),
    Race(Place),
    Deep,
    Open,
}

impl Variable {
    pub fn place(&self) -> Place {
        Place { function: self.function, inst: self.site.call }
    }

    fn runs_on(&self, side: Side) -> impl Iterator<Item = &Activation> {
        self.runs.iter().filter(move |run| match side {
            Side::Whole => true,
            Side::Main => run.threads == Threads::Main,
            Side::Regions => run.threads == Threads::InRegion,
        })
    }

    fn runs_only_on(&self, side: Side, allowed: &[Threads]) -> bool {
        !self.runs.is_empty() && self.runs_on(side).all(|run| allowed.contains(&run.threads))
    }

    pub fn escape(&self, side: Side) -> Option<&[Hop]> {
        self.runs_on(side).find_map(|run| run.escape.as_deref())
    }

    pub fn stays_in_thread(&self, side: Side) -> bool {
        !self.runs.is_empty() && self.escape(side).is_none()
    }

    pub fn may_run_on_main(&self) -> bool {
        self.runs_on(Side::Main).next().is_some()
    }

    pub fn is_main_only(&self, side: Side) -> bool {
        self.runs_only_on(side, &[Threads::Main])
    }

    pub fn is_never_main(&self, side: Side) -> bool {
        self.runs_only_on(side, &[Threads::All, Threads::InRegion])
    }

    /// Whether it runs on main threads and in regions, and nowhere else: level 0 then means a main thread.
    pub fn has_two_sides(&self) -> bool {
        let only_these = self.runs_only_on(Side::Whole, &[Threads::Main, Threads::InRegion]);
        only_these && self.can_ask_level && self.may_run_on_main() && !self.is_main_only(Side::Whole)
    }

    /// Whether its thread may run the site again while the variable is live.
    pub fn is_reentered(&self, side: Side) -> bool {
        self.live.as_ref().filter(|_| self.is_main_only(side)).map_or(self.recursive, LiveRange::is_reentered)
    }

    pub fn outlives_iteration(&self) -> bool {
        self.site.lifetime == Lifetime::OutlivesIteration
    }

    /// What stands against any home of a fixed size and place.
    pub fn shape_obstacle(&self) -> Option<Obstacle> {
        let lifetime = match self.site.lifetime {
            Lifetime::Scoped => None,
            Lifetime::OutlivesIteration => Some(Obstacle::OutlivesIteration),
            Lifetime::OutlivesFunction => Some(Obstacle::OutlivesFunction),
        };
        let unreached = self.runs.is_empty().then_some(Obstacle::Unreached);
        unreached
            .or(self.stray_free.map(Obstacle::StrayFree))
            .or(self.unknown_call.map(Obstacle::UnknownCall))
            .or(lifetime)
            .or(self.bytes.is_none().then_some(Obstacle::Unbounded))
    }

    pub fn stack_obstacle(&self, side: Side) -> Option<Obstacle> {
        let in_spmd_mode = self.llvm.guarded_store.map(Obstacle::GuardedStore).or(self.llvm.race.map(Obstacle::Race));
        self.shape_obstacle()
            .or(self.needs_memory.map(Obstacle::NeedsMemory))
            .or(self.deep.then_some(Obstacle::Deep))
            .or(in_spmd_mode.filter(|_| side != Side::Regions))
    }

    /// Whether it is a site that LLVM does not take to the stack, and so may be one object for the team.
    pub fn may_be_common(&self) -> bool {
        !self.is_alloca && self.llvm.fate != Fate::Removed
    }

    /// Whether rules may put it on a main thread's stack.
    pub fn may_be_private(&self) -> bool {
        (self.read_only_captures.is_some() || self.stays_in_thread(Side::Main))
            && self.llvm.yielded.is_none()
            && self.stack_obstacle(Side::Main).is_none()
    }

    pub fn static_obstacle(&self) -> Option<Obstacle> {
        self.shape_obstacle().or(self.open.then_some(Obstacle::Open))
    }

    /// Whether no thread needs another's copy, as in SPMD mode each makes for itself what a region only reads.
    pub fn is_copied_by_spmd(&self) -> bool {
        let is_captured = |run: &Activation| matches!(run.escape.as_deref(), None | Some([.., Hop::Captured(..)]));
        self.llvm.is_spmd && self.runs.iter().all(is_captured) && !self.written_in_region
    }

    /// Whether it needs more alignment than the runtime or LLVM would give it.
    pub fn is_over_aligned(&self) -> bool {
        self.align > ALIGN && self.stray_free.is_none()
    }

    /// What it takes of a frame, a record or a thread's slots.
    pub fn padded_bytes(&self) -> u64 {
        self.bytes.and_then(|bytes| bytes.checked_next_multiple_of(self.align)).unwrap_or(u64::MAX)
    }
}
