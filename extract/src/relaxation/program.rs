//! The linear program, and a first-order solver for it.
//!
//! There is a variable between 0 and 1 for each node and each class, and a class equals the sum of its nodes. The solver is
//! the primal-dual hybrid gradient method with diagonal steps (Pock and Chambolle, 2011), reflected and anchored in
//! Halpern's way (Lu and Yang, 2024). It only multiplies by the matrix, so rows can come and go at no cost.

use index_vec::IndexVec;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::matrix::{Matrix, product};
use crate::bound::Landmark;
use crate::budget::Meter;
use crate::{ClassId, NodeId, Problem};

/// A row goes once it has had no price at so many restarts in a row.
const MAX_IDLE_RUNS: u8 = 10;
/// The most entries that the matrix may have, for each node and child of the problem.
const ENTRIES_PER_EDGE: usize = 32;
/// Costs are counted in units of a typical one, and capped for the solver's precision.
const MAX_SCALED_COST: f64 = 1e6;
/// How quickly the steps of prices and of variables are brought into balance.
const ADAPTATION: f32 = 0.2;

/// A node's variable, or after all of those a class's.
pub(super) type Variable = u32;

pub(super) fn of_node(node: NodeId) -> Variable {
    node.raw()
}

pub(super) fn of_class(problem: &Problem, class: ClassId) -> Variable {
    (problem.node_count() + class.index()) as Variable
}

/// The sum of `more` is at least that of `less`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Constraint {
    pub more: Vec<Variable>,
    pub less: Vec<Variable>,
}

/// A variable or a price, in the course of one run.
#[derive(Clone, Copy, Default)]
struct Coordinate {
    /// The last plain step, which is within bounds.
    value: f32,
    /// Where the next step starts, and where the run did.
    point: f32,
    anchor: f32,
    step: f32,
}

pub(super) struct Program {
    /// Each with the runs for which it has been idle. The first rows tie each class to its nodes, and are equations.
    rows: IndexMap<Constraint, u8, FxBuildHasher>,
    equations: usize,
    entries: usize,
    max_entries: usize,
    matrix: Matrix,
    transposed: Matrix,
    unit: f64,
    /// By variable, the cost and the least value.
    costs: Vec<[f32; 2]>,
    variables: Vec<Coordinate>,
    prices: Vec<Coordinate>,
    /// The points of the prices, and the reflections of the variables, packed for multiplying.
    packed: [Vec<f32>; 2],
    /// How much longer the steps of prices are than those of variables.
    weight: f32,
    iteration: usize,
}

impl Program {
    pub fn new(problem: &Problem) -> Self {
        let magnitudes = problem.classes().map(|class| problem.least_cost(class).abs());
        let mut magnitudes = Vec::from_iter(magnitudes.filter(|cost| cost.is_normal()));
        magnitudes.sort_by(f64::total_cmp);
        let unit = magnitudes.get(magnitudes.len() / 2).copied().unwrap_or(1.0);
        let scaled = |node| (problem.cost(node) / unit).clamp(-MAX_SCALED_COST, MAX_SCALED_COST) as f32;
        let mut costs = Vec::from_iter(problem.nodes().map(|node| [scaled(node), 0.0]));
        costs.resize(problem.node_count() + problem.class_count(), [0.0; 2]);
        for &root in problem.roots() {
            costs[of_class(problem, root) as usize][1] = 1.0;
        }
        let equation = |class| Constraint {
            more: problem.members(class).iter().copied().map(of_node).collect(),
            less: vec![of_class(problem, class)],
        };
        let edges: usize = problem.nodes().map(|node| 1 + problem.children(node).len()).sum();
        Self {
            rows: problem.classes().map(|class| (equation(class), 0)).collect(),
            equations: problem.class_count(),
            entries: costs.len(),
            max_entries: (ENTRIES_PER_EDGE * edges).min(u32::MAX as usize),
            matrix: Matrix::default(),
            transposed: Matrix::default(),
            unit,
            variables: vec![Coordinate::default(); costs.len()],
            costs,
            prices: vec![Coordinate::default(); problem.class_count()],
            packed: Default::default(),
            weight: 1.0,
            iteration: 0,
        }
    }

    /// A typical cost.
    pub fn unit(&self) -> f64 {
        self.unit
    }

    pub fn fractions(&self, problem: &Problem) -> IndexVec<NodeId, f32> {
        self.variables[..problem.node_count()].iter().map(|variable| variable.value).collect()
    }

    /// They take part from the next restart on.
    pub fn add(&mut self, rows: Vec<Constraint>) {
        rows.into_iter().for_each(|row| self.add_priced(row, 0.0));
    }

    /// Each starts with a `share` of its cost as its price.
    pub fn add_landmarks(&mut self, problem: &Problem, landmarks: &[Landmark], share: f64) {
        let Some(one) = problem.roots().first().map(|&root| of_class(problem, root)) else { return };
        for Landmark { nodes, cost } in landmarks {
            let mut more = Vec::from_iter(nodes.iter().copied().map(of_node));
            more.sort_unstable();
            self.add_priced(
                Constraint { more, less: vec![one] },
                (share * cost / self.unit).min(MAX_SCALED_COST) as f32,
            );
        }
    }

    fn add_priced(&mut self, row: Constraint, price: f32) {
        if self.entries + row.len() > self.max_entries {
            return;
        }
        let (length, (index, known)) = (row.len(), self.rows.insert_full(row, 0));
        if known.is_none() {
            self.entries += length;
            self.prices.push(Coordinate::default());
        }
        self.prices[index].value += price;
    }

    /// Drops idle rows, and anchors a run at the present values.
    pub fn restart(&mut self, meter: &mut Meter<'_>) {
        self.balance();
        let mut prices = std::mem::take(&mut self.prices).into_iter().enumerate();
        self.rows.retain(|_, idle| {
            let (index, price) = prices.next().unwrap_or_default();
            *idle = if index < self.equations || price.value > 0.0 { 0 } else { *idle + 1 };
            self.prices.extend((*idle < MAX_IDLE_RUNS).then_some(price));
            *idle < MAX_IDLE_RUNS
        });
        self.entries = self.rows.keys().map(Constraint::len).sum();
        self.matrix = Matrix::new(self.rows.keys().map(|row| [&row.more[..], &row.less[..]]));
        self.transposed = self.matrix.transposed(self.variables.len());
        for (coordinates, matrix, scale) in
            [(&mut self.variables, &self.transposed, 1.0 / self.weight), (&mut self.prices, &self.matrix, self.weight)]
        {
            for (own, [more, less]) in coordinates.iter_mut().zip(matrix.rows()) {
                let step = scale / (more.len() + less.len()).max(1) as f32;
                *own = Coordinate { value: own.value, point: own.value, anchor: own.value, step };
            }
        }
        self.packed = [self.prices.iter().map(|price| price.point).collect(), vec![0.0; self.variables.len()]];
        self.iteration = 0;
        meter.spend(4 * self.entries);
    }

    /// Moves the weight towards the ratio of how far prices and variables went in the last run.
    fn balance(&mut self) {
        let distance = |coordinates: &[Coordinate], scale: f32| {
            let stepped = coordinates.iter().filter(|own| own.step > 0.0);
            (scale * stepped.map(|own| (own.value - own.anchor).powi(2) / own.step).sum::<f32>()).sqrt()
        };
        let ratio = distance(&self.prices, self.weight) / distance(&self.variables, 1.0 / self.weight);
        if ratio.is_normal() {
            self.weight = (self.weight * (ratio / self.weight).powf(ADAPTATION)).clamp(1e-3, 1e3);
        }
    }

    pub fn iterate(&mut self, meter: &mut Meter<'_>) {
        self.iteration += 1;
        let pull = 1.0 / (self.iteration + 1) as f32;
        let [prices, reflections] = &mut self.packed;
        let columns = self.transposed.rows().zip(&self.costs);
        for ((own, reflection), (column, &[cost, least])) in
            self.variables.iter_mut().zip(&mut *reflections).zip(columns)
        {
            let value = (own.point - own.step * (cost - product(column, prices))).max(least).min(1.0);
            *reflection = own.advance(value, pull);
        }
        for (index, ((own, packed), row)) in self.prices.iter_mut().zip(prices).zip(self.matrix.rows()).enumerate() {
            let value = own.point - own.step * product(row, reflections);
            own.advance(if index < self.equations { value } else { value.max(0.0) }, pull);
            *packed = own.point;
        }
        meter.spend(self.entries / 2 + 2 * (self.variables.len() + self.prices.len()));
    }

    /// The Lagrangian bound at a `share` of the present prices: with the inequalities paid for, each class chooses alone. An answer costs
    /// at least that, and what is left over of its nodes' costs.
    pub fn bound(&self, problem: &Problem, share: f64) -> (f64, IndexVec<NodeId, f64>) {
        let mut rebates = vec![0.0; self.variables.len()];
        for (row, price) in self.rows.keys().zip(&self.prices).skip(self.equations) {
            let price = f64::from(price.value) * self.unit * share;
            row.more.iter().for_each(|&variable| rebates[variable as usize] += price);
            row.less.iter().for_each(|&variable| rebates[variable as usize] -= price);
        }
        // Prices near the largest number overflow.
        if !rebates.iter().map(|rebate| rebate.abs()).sum::<f64>().is_finite() {
            rebates.fill(0.0);
        }
        let of_own_class = |node| rebates[of_class(problem, problem.class_of(node)) as usize];
        let net = |node: NodeId| problem.cost(node) - rebates[node.index()] - of_own_class(node);
        let (mut bound, mut left) = (0.0, IndexVec::from_iter(problem.nodes().map(net)));
        for class in problem.classes() {
            let is_root = self.costs[of_class(problem, class) as usize][1] > 0.0;
            let due = problem
                .members(class)
                .iter()
                .map(|&node| left[node])
                .fold(if is_root { f64::MAX } else { 0.0 }, f64::min);
            problem.members(class).iter().for_each(|&node| left[node] = (left[node] - due).min(f64::MAX));
            bound += due;
        }
        (bound, left)
    }
}

impl Constraint {
    fn len(&self) -> usize {
        self.more.len() + self.less.len()
    }
}

impl Coordinate {
    /// Takes the step to `value`, and returns the reflection of the old point in it.
    fn advance(&mut self, value: f32, pull: f32) -> f32 {
        let reflection = 2.0 * value - self.point;
        (self.value, self.point) = (value, reflection + pull * (self.anchor - reflection));
        reflection
    }
}
