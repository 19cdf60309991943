//! A schedule as C-like loops. `(for 1 0 32 (for 0 0 1 (for 1 32 1 S2)))` on a transpose is:
//!
//! ```c
//! for (j_32 = 0; j_32 < n; j_32 += 32)
//!   for (i = 0; i < n; i++)
//!     for (j = j_32; j < min(j_32 + 32, n); j++)
//!       to[i][j] = from[j][i];  // S2, line 4
//! ```
//!
//! It shows the term and not the generated code, in which peeling and unrolling repeat each statement many times.
//! Throughout, `Counter(d)` is coordinate `d`.

use std::collections::BTreeMap;

use egg::Id;

use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::schedule::{LoopKind, Placed, Schedule, ScheduleNode, Tile, WHOLE};
use crate::families::loops::words::{Comparison, Counter, NestWords, Text};
use crate::poly::inequalities::{System, irredundant};

struct Printer<'a> {
    words: &'a NestWords<'a>,
    schedule: &'a Schedule<'a>,
}

/// What the loops around some code have established.
#[derive(Clone, Default)]
struct Scope {
    /// The variable that shows each coordinate which a loop has begun to walk.
    variables: BTreeMap<usize, Counter>,
    known: System,
}

pub fn pseudo_c(words: &NestWords<'_>, schedule: &Schedule<'_>) -> String {
    // Only a form with numbers far beyond those of any real nest cannot be restated.
    let lines = Printer { words, schedule }.term(schedule.code, &Scope::default());
    lines.map_or_else(|| schedule.spell(schedule.code), |lines| lines.join("\n"))
}

impl Printer<'_> {
    fn term(&self, class: Id, scope: &Scope) -> Option<Vec<String>> {
        let tile = self.schedule.tile(class);
        match self.schedule.node(class) {
            ScheduleNode::Statement => self.statement(self.schedule.table.statements(tile).next()?, scope),
            ScheduleNode::Seq(first, second) => Some([self.term(first, scope)?, self.term(second, scope)?].concat()),
            ScheduleNode::Steady(body)
            | ScheduleNode::Held(body)
            | ScheduleNode::Packed(_, body)
            | ScheduleNode::Nest(body) => self.term(body, scope),
            ScheduleNode::Pack(read, code) => {
                let element = self.words.access(self.schedule.table.reads[read].access);
                Some(
                    [vec![format!("pack({element});  // read {read}, for the loop below")], self.term(code, scope)?]
                        .concat(),
                )
            }
            ScheduleNode::Loop { coordinate, step, body, kind, .. } => {
                let (mut inside, marked) = (scope.clone(), self.schedule.tile(body));
                let header = self.header(tile, coordinate, step, &mut inside)?;
                let marks = [
                    (kind == LoopKind::Copies, "unrolled"),
                    (kind == LoopKind::Vector, "in the lanes of a vector"),
                    (kind == LoopKind::Threads, "on threads"),
                    (kind == LoopKind::Wavefront, "behind the row before"),
                    (marked.steady, "edges peeled"),
                    (marked.held, "elements in registers"),
                ];
                let marks = Vec::from_iter(marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)));
                let comment = if marks.is_empty() { String::new() } else { format!("  // {}", marks.join(", ")) };
                let is_block = self.is_sequence(body);
                let mut lines = vec![format!("{header}{}{comment}", if is_block { " {" } else { "" })];
                lines.extend(self.term(body, &inside)?.into_iter().map(|line| format!("  {line}")));
                lines.extend(is_block.then(|| "}".to_owned()));
                Some(lines)
            }
        }
    }

    fn is_sequence(&self, class: Id) -> bool {
        match self.schedule.node(class) {
            ScheduleNode::Steady(body) | ScheduleNode::Held(body) | ScheduleNode::Packed(_, body) => {
                self.is_sequence(body)
            }
            node => matches!(node, ScheduleNode::Seq(..) | ScheduleNode::Pack(..)),
        }
    }

    fn statement(&self, placed: &Placed, scope: &Scope) -> Option<Vec<String>> {
        let spell = |form: &Polynomial| self.spell(&scope.restate(&placed.in_coordinates(form)?)?, scope).into();
        let (code, site) = self.words.statement(placed.map.statement, &spell);
        let line = site.and_then(|site| self.words.words.line(site)).map(|line| format!(", {line}"));
        let line = format!("{code};  // S{}{}{}", placed.map.statement, placed.map.mark(), line.unwrap_or_default());

        let (mut open, mut tests) = (irredundant(&scope.known, placed.domain()?), Vec::new());
        while let Some(bound) = open.pop() {
            let opposite = open.iter().position(|other| bound.scaled(-1).as_ref() == Some(other));
            let Comparison { left, operator, right } =
                Comparison::not_negative(&scope.restate(&bound)?, &|variable| self.name(variable, scope))?;
            let operator = opposite.map(|index| open.remove(index)).map_or(operator, |_| "==");
            tests.push(Text::binary(&left, operator, &right).0);
        }
        tests.extend(self.schedule.table.guards(placed).iter().map(|&guard| self.words.guard(guard).0));
        Some(if tests.is_empty() {
            vec![line]
        } else {
            vec![format!("if ({})", tests.join(" && ")), format!("  {line}")]
        })
    }

    /// The head of a loop that walks `tile`. It enters `scope` into the loop.
    fn header(&self, tile: Tile, coordinate: usize, step: i64, scope: &mut Scope) -> Option<String> {
        let variable = scope.variables.entry(coordinate).or_insert(self.variable(tile, coordinate)?).clone();
        let counter = |step: i64| if step == 1 { variable.name.0.clone() } else { format!("{}_{step}", variable.name) };
        let (own, block, rises) = (counter(step), tile.block[coordinate], variable.sign > 0);

        let (mut starts, mut ends) = (Vec::new(), Vec::new());
        if block != WHOLE {
            starts.push(Text::atom(counter(block)));
            let (operator, reach) = if rises { ("+", block) } else { ("-", block - 1) };
            ends.push(Text::binary(&starts[0], operator, &Text::atom(reach.to_string())));
        }
        let bounds = self.bounds(tile, coordinate, scope)?;
        for bound in &bounds {
            let form = scope.restate(bound)?;
            let (slope, rest) = (form.slope(coordinate).as_constant()?, form.without(coordinate));
            let is_start = (slope > 0) == rises;
            // The first strip already starts there.
            if is_start && block != WHOLE && rest.counters().next().is_none() {
                continue;
            }
            // A lower bound is rounded up, and the end of a rising loop is exclusive.
            let dividend =
                if slope > 0 { rest.scaled(-1)?.offset(slope - 1)? } else { rest.offset(-slope * i64::from(rises))? };
            let end = match (self.spell(&dividend, scope), slope.abs()) {
                (end, 1) => end,
                (dividend, divisor) => Text::binary(&dividend, "/", &Text::atom(divisor.to_string())),
            };
            if is_start { starts.push(end) } else { ends.push(end) }
        }
        if step == 1 {
            scope.known = scope.known.with(&bounds);
        }

        let tightest = |name: &str, ends: Vec<Text>| match &ends[..] {
            [] => Text::atom("..."),
            [only] => only.clone(),
            several => Text::call(name, several),
        };
        let (start, test, end, sign) = match rises {
            true => (tightest("max", starts), "<", tightest("min", ends), '+'),
            false => (tightest("min", starts), ">=", tightest("max", ends), '-'),
        };
        let advance = if step == 1 { format!("{sign}{sign}") } else { format!(" {sign}= {step}") };
        Some(format!("for ({own} = {start}; {own} {test} {end}; {own}{advance})"))
    }

    /// The bounds on a coordinate, in the parameters and the fixed coordinates, that all statements of `tile` keep.
    fn bounds(&self, tile: Tile, coordinate: usize, scope: &mut Scope) -> Option<Vec<Polynomial>> {
        let is_open = |variable| matches!(variable, Variable::Counter(at) if at != coordinate && tile.block[at] != 1);
        let shadow = |placed: &Placed| Some(System::default().with(&placed.domain()?).without(is_open).forms());
        let shadows: Vec<_> = self.schedule.table.statements(tile).map(shadow).collect::<Option<_>>()?;
        let is_common = |form: &&Polynomial| shadows.iter().all(|shadow| scope.known.with(shadow).implies(form));
        let common = shadows.iter().flatten().filter(is_common).cloned();
        let (bounds, facts): (Vec<_>, Vec<_>) = common.partition(|form| form.counters().any(|at| at == coordinate));
        // The run-time test has shown that no loop is always empty.
        scope.known = scope.known.with(facts.iter().filter(|fact| fact.counters().next().is_none()));
        Some(irredundant(&scope.known, bounds))
    }

    /// The source's own variable, if the deepest statement's coordinate is that or its negative.
    fn variable(&self, tile: Tile, coordinate: usize) -> Option<Counter> {
        let axis = &self.schedule.table.deepest(tile).next()?.map.axes[coordinate];
        let Some(level) = axis.level else { return Some(Counter::plain(Text::atom(format!("%edge{coordinate}")))) };
        let (own, rest) = (self.words.counter(level), axis.value.without(level));
        Some(match rest.as_constant() {
            Some(0) => Counter { sign: own.sign * axis.value.slope(level).as_constant()?, ..own },
            Some(_) => Counter::plain(Text::atom(format!("{}_shifted", own.name))),
            None => Counter::plain(Text::atom(format!("{}_skewed", own.name))),
        })
    }

    fn spell(&self, form: &Polynomial, scope: &Scope) -> Text {
        Text::polynomial(form, &|variable| self.name(variable, scope))
    }

    fn name(&self, variable: Variable, scope: &Scope) -> Text {
        match variable {
            Variable::Parameter(index) => self.words.parameter(index),
            Variable::Counter(coordinate) => scope.variables[&coordinate].name.clone(),
        }
    }
}

impl Scope {
    /// With the variables that show them in place of the coordinates.
    fn restate(&self, form: &Polynomial) -> Option<Polynomial> {
        form.substitute(|coordinate| self.variables.get(&coordinate)?.solved(coordinate))
    }
}
