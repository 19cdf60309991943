//! What generated code does to variables, which is enough to join pieces of it without a race.

/// A set, with a bit for each variable.
pub type Variables = u32;

#[derive(Clone, Copy, Default)]
pub struct Accesses {
    reads: Variables,
    writes: Variables,
}

#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// What may happen before the first barrier that orders LDS, and after the last.
    pub early: Accesses,
    pub late: Accesses,
    /// Whether every path crosses such a barrier.
    pub orders: bool,
    /// Whether some path has a barrier of any kind, so that the whole group must run it.
    pub waits: bool,
    /// What must have been written in full beforehand, and what is on every path.
    pub needs: Variables,
    pub fills: Variables,
}

#[derive(Clone, Default)]
pub struct Code {
    pub text: String,
    pub effects: Effects,
}

impl Accesses {
    fn and(self, other: Self) -> Self {
        Self { reads: self.reads | other.reads, writes: self.writes | other.writes }
    }
}

impl Effects {
    pub fn reading(reads: Variables) -> Self {
        let accesses = Accesses { reads, writes: 0 };
        Self { early: accesses, late: accesses, needs: reads, ..Self::default() }
    }

    pub fn writing(writes: Variables) -> Self {
        let accesses = Accesses { reads: 0, writes };
        Self { early: accesses, late: accesses, ..Self::default() }
    }

    /// Whether `next` needs a barrier after this.
    pub fn races_with(self, next: Self) -> bool {
        self.late.writes & (next.early.reads | next.early.writes) != 0 || self.late.reads & next.early.writes != 0
    }

    /// The effects of running one or the other.
    pub fn or(self, other: Self) -> Self {
        Self {
            early: self.early.and(other.early),
            late: self.late.and(other.late),
            orders: self.orders && other.orders,
            waits: self.waits || other.waits,
            needs: self.needs | other.needs,
            fills: self.fills & other.fills,
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            early: if self.orders { self.early } else { self.early.and(next.early) },
            late: if next.orders { next.late } else { self.late.and(next.late) },
            orders: self.orders || next.orders,
            waits: self.waits || next.waits,
            needs: self.needs | next.needs & !self.fills,
            fills: self.fills | next.fills,
        }
    }
}

impl Code {
    pub fn new(statement: &str, effects: Effects) -> Self {
        Self { text: format!("{statement}\n"), effects }
    }

    pub fn barrier() -> Self {
        Self::new("SYNC;", Effects { orders: true, waits: true, ..Effects::default() })
    }

    /// This and then `next`, with a barrier between them if they would race.
    pub fn then(self, next: Self) -> Self {
        let first = if self.effects.races_with(next.effects) { self.then(Self::barrier()) } else { self };
        Self { text: first.text + &next.text, effects: first.effects.then(next.effects) }
    }

    /// This, made safe to follow itself.
    pub fn repeatable(self) -> Self {
        if self.effects.races_with(self.effects) { self.then(Self::barrier()) } else { self }
    }
}
