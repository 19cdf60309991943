//! What extraction chose for a term and what it passed over, in words.

/// A term of the input, and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Choice {
    /// The term as it came.
    pub before: String,
    /// The term that was chosen in its place, if another was.
    pub after: Option<String>,
    /// The applications that lead from one to the other, each after those that it needs.
    pub steps: Vec<Step>,
    /// Why the family kept the input although extraction chose otherwise.
    pub dismissed: Option<String>,
    /// The nearest of the forms that lost, cheapest first.
    pub alternatives: Vec<Alternative>,
    pub(super) node: egg::Id,
}

/// One application of a rule.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The rule's name.
    pub rule: String,
    /// What it matched.
    pub from: String,
    /// What it gave.
    pub to: String,
}

/// A form that was not chosen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Alternative {
    /// The form.
    pub term: String,
    /// The rule that offered it, unless it is the input.
    pub rule: Option<String>,
    /// What the graph's roots would cost with it, all else being kept.
    pub cost: f64,
    /// What they cost as chosen.
    pub chosen_cost: f64,
    /// It needs something shared, such as bytes of a frame, that the module's plan found not worth its price.
    pub against_plan: bool,
    /// The term at the graph's first root, with this form in it.
    pub(crate) whole: String,
}

impl Alternative {
    pub(crate) fn by_margin(&self, other: &Self) -> std::cmp::Ordering {
        let margin = |alternative: &Self| alternative.cost - alternative.chosen_cost;
        self.against_plan.cmp(&other.against_plan).then(margin(self).total_cmp(&margin(other)))
    }
}
