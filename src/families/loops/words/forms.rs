//! The model of a nest in the source's words: its counters, parameters, accesses and statements.

use super::text::{Precedence, Text};
use super::values::Words;
use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::recurrence::Parameter;
use crate::analysis::recurrence::polynomial::{Polynomial, Variable};
use crate::families::loops::model::{Access, Guard, Nest, ScalarSlot, Storage};
use crate::ir::{Function, InstId, Op, Type, Value};

/// A statement that does more ends with `...`.
const MAX_ACTIONS: usize = 3;

pub struct NestWords<'a> {
    pub nest: &'a Nest,
    pub words: Words<'a>,
    function: &'a Function,
}

/// A variable that is `sign` times a counter, plus `offset`.
#[derive(Clone)]
pub struct Counter {
    pub name: Text,
    pub sign: i64,
    /// In parameters alone.
    pub offset: Polynomial,
}

/// Spells a form in the counters of a nest's loops. `None` if its numbers are too large.
type Speller<'s> = &'s dyn Fn(&Polynomial) -> Option<Text>;

impl Counter {
    pub fn plain(name: Text) -> Self {
        Self { name, sign: 1, offset: Polynomial::default() }
    }

    /// The counter with the number `index`, in terms of a variable that takes over that number.
    pub fn solved(&self, index: usize) -> Option<Polynomial> {
        Polynomial::counter(index).plus(-1, &self.offset)?.scaled(self.sign)
    }
}

impl<'a> NestWords<'a> {
    pub fn new(analyses: &'a FunctionAnalyses<'a>, nest: &'a Nest) -> Self {
        Self { nest, words: Words::new(analyses, nest.loops[0].id), function: analyses.function }
    }

    pub fn loop_name(&self, level: usize) -> Text {
        self.words.loop_name(self.nest.loops[level].id)
    }

    /// The source's own variable if that goes up or down by one, and else the number of the iteration.
    pub fn counter(&self, level: usize) -> Counter {
        let id = self.nest.loops[level].id;
        let own = || {
            let form = self.nest.inductions.get(&self.words.counter_of(id)?).filter(|form| form.base.is_none())?;
            let sign = form.value.slope(level).as_constant().filter(|slope| slope.abs() == 1)?;
            let offset = Some(form.value.without(level)).filter(|offset| offset.counters().next().is_none())?;
            Some(Counter { name: self.loop_name(level), sign, offset })
        };
        own().unwrap_or_else(|| Counter::plain(self.words.neutral_counter(id)))
    }

    pub fn parameter(&self, index: usize) -> Text {
        match self.nest.parameters[index] {
            Parameter::Value(value) => self.words.value(value),
            Parameter::Uniform(id) | Parameter::Placeholder(id) => self.words.value(id.into()),
            Parameter::Distance { from, to, .. } => Text::binary(&self.words.value(to), "-", &self.words.value(from)),
            Parameter::Quotient { dividend, divisor } => {
                Text::binary(&self.parameter(dividend), "/", &Text::atom(divisor.to_string()))
            }
            Parameter::Steps(ref forms) => {
                let [room, step] = forms.each_ref().map(|form| Text::polynomial(form, &|own| self.variable(own)));
                Text::binary(&room, "/", &step)
            }
            Parameter::Product(ref factors) => {
                Text::polynomial(&Polynomial::term(1, factors), &|own| self.variable(own))
            }
        }
    }

    pub fn guard(&self, Guard { slot, holds }: Guard) -> Text {
        let name = self.slot(slot);
        if holds { name } else { Text::atom(format!("!{}", name.within(Precedence::Atom))) }
    }

    fn slot(&self, slot: ScalarSlot) -> Text {
        match slot {
            ScalarSlot::Condition(branch) => {
                Text::atom(format!("%if{}", self.nest.scalars[&slot].statements.first().unwrap_or(&branch.index())))
            }
            _ => self.scalar(slot.inst()),
        }
    }

    /// A counter goes by the name of its [variable](Self::counter).
    pub fn variable(&self, variable: Variable) -> Text {
        match variable {
            Variable::Parameter(index) => self.parameter(index),
            Variable::Counter(level) => self.counter(level).name,
        }
    }

    pub fn array(&self, index: usize) -> Text {
        self.words.array(self.nest.arrays[index].base)
    }

    /// A form in the nest's own counters. `None` if its numbers are too large.
    pub fn form(&self, form: &Polynomial) -> Option<Text> {
        let form = form.substitute(|level| self.counter(level).solved(level))?;
        Some(Text::polynomial(&form, &|variable| self.variable(variable)))
    }

    /// With a subscript for each dimension that was recovered, as in `a[i][j]` for `a[i * n + j]`.
    pub fn access(&self, access: &Access) -> Text {
        self.element(access, &|form| self.form(form))
    }

    /// The instruction that best stands for an access: what writes, if anything does.
    pub fn site(&self, access: &Access) -> Option<InstId> {
        match access.storage {
            Storage::Slot(slot) if access.sites.is_empty() => {
                access.written.first().and_then(|value| value.as_inst()).or(Some(slot.inst()))
            }
            _ => access.sites.iter().copied().min_by_key(|&id| !self.is_store(id)),
        }
    }

    /// What a statement assigns and calls, and the instruction to take its line from.
    pub fn statement(&self, index: usize, spell: Speller<'_>) -> (String, Option<InstId>) {
        let (statement, mut words) = (&self.nest.statements[index], self.words.clone());
        for access in &statement.accesses {
            let element = self.element(access, spell);
            words.given.extend(access.sites.iter().map(|&site| (site, element.clone())));
        }
        for &level in self.nest.loops_of(index) {
            let counter = words.counter_of(self.nest.loops[level].id);
            let form = counter.and_then(|phi| self.nest.inductions.get(&phi)).filter(|form| form.base.is_none());
            words.given.extend(counter.zip(form.and_then(|form| spell(&form.value))));
        }

        let insts = statement.blocks.iter().flat_map(|&block| &self.function[block].insts);
        let effect = |&id: &InstId| match &self.function[id].op {
            Op::Store(_) => {
                let is_optional = |access: &Access| access.is_may_access && access.sites.contains(&id);
                let guard = if statement.accesses.iter().any(is_optional) { "if (...) " } else { "" };
                Some((
                    guard.to_owned() + &assignment(&words.target(id), &words.value(self.function[id].operands[0])),
                    id,
                ))
            }
            Op::Call(_) if self.function[id].ty == Type::Void => Some((words.definition(id.into()).0, id)),
            _ => None,
        };
        let effects = insts.filter(|id| statement.needed.contains(id)).filter_map(effect);
        let output = |&(slot, value): &(ScalarSlot, Value)| {
            let own = value.as_inst().filter(|id| statement.needed.contains(id));
            let source = if own.is_some() { words.definition(value) } else { words.value(value) };
            (assignment(&self.slot(slot), &source), own)
        };
        let mut actions: Vec<_> =
            effects.map(|(text, id)| (text, Some(id))).chain(statement.outputs.iter().map(output)).collect();
        actions.sort_by_key(|&(_, site)| (site.is_none(), site));
        let (mut actions, sites): (Vec<_>, Vec<_>) = actions.into_iter().unzip();
        if actions.len() > MAX_ACTIONS || actions.is_empty() {
            actions.truncate(MAX_ACTIONS);
            actions.push("...".to_owned());
        }
        (actions.join("; "), sites.into_iter().flatten().find(|&id| words.line(id).is_some()))
    }

    /// The variable that holds an instruction's value.
    pub fn scalar(&self, id: InstId) -> Text {
        self.words.name(id)
    }

    fn element(&self, access: &Access, spell: Speller<'_>) -> Text {
        let array = match access.storage {
            Storage::Slot(slot) if access.sites.is_empty() => return self.slot(slot),
            Storage::Slot(slot) => self.words.array(slot.inst().into()),
            Storage::Array(array) => self.array(array),
        };
        let subscripts = access.subscripts.iter().map(|subscript| Some(format!("[{}]", spell(subscript)?)));
        match subscripts
            .collect::<Option<String>>()
            .filter(|subscripts| !subscripts.is_empty() && access.scatter.is_none())
        {
            Some(subscripts) => Text::atom(array.within(Precedence::Atom) + &subscripts),
            None => self.site(access).map_or(array, |site| self.words.target(site)),
        }
    }

    fn is_store(&self, id: InstId) -> bool {
        matches!(self.function[id].op, Op::Store(_))
    }
}

fn assignment(target: &Text, source: &Text) -> String {
    match source.0.strip_prefix(&format!("{target} + ")).filter(|_| source.1 == Precedence::Sum) {
        Some(addend) => format!("{target} += {addend}"),
        None => format!("{target} = {source}"),
    }
}
