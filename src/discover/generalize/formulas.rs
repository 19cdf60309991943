//! Small expressions of a rule's symbols. They explain its new constants, and are what its guards are made of.

use fastrand::Rng;

use crate::discover::draft::{Draft, integer_types};
use crate::discover::terms::bank::{Bank, LANES};
use crate::discover::terms::eval::{RuleInstance, apply};
use crate::discover::terms::testing::draw;
use crate::discover::terms::{Form, Term, ValueType, mask};
use crate::scalar::{Flags, IntPredicate, Opcode};

/// The most formulas that are kept.
const MAX_FORMULAS: usize = 12_000;

/// Each with its value where the rule was found. No two agree everywhere, and the smallest come first.
pub struct Formulas {
    all: Vec<(Term, u64)>,
    symbols: Vec<Term>,
    /// The symbols that serve only as shift amounts.
    amounts: Vec<Form>,
    /// The types whose widths may vary.
    open: Vec<ValueType>,
    found: RuleInstance,
}

impl Formulas {
    /// All formulas of one operation, and those of two that give 0, a symbol's value, or one of `constants`.
    pub fn new(draft: &Draft, found: &RuleInstance, constants: &[Term]) -> Self {
        use Opcode::*;
        let symbols: Vec<_> =
            draft.left.distinct(|part| matches!(part.form, Form::Symbol(_))).into_iter().cloned().collect();

        let targets: Vec<_> = symbols.iter().chain(constants).map(|term| (term.ty, found.constant(term))).collect();
        let mut types = integer_types(&draft.left);
        types.retain(|&ty| targets.iter().any(|target| target.0 == ty));

        let mut bank = Bank::new(f64::INFINITY, Vec::new(), &|_| 1.0);
        give_leaves(&mut bank, &symbols, &types, &integer_types(&draft.left), found);
        let leaves = 0..bank.entries.len();
        // The plainest operations first, since they give a formula its spelling.
        for opcode in [Or, And, Xor, Add, Sub, Shl, LShr, Mul, AShr, UMin, UMax, SMin, SMax, UDiv, Cttz, Ctlz, CtPop] {
            for a in leaves.clone() {
                let ty = bank.entries[a].ty;
                for b in bank.typed(leaves.clone(), ty) {
                    bank.combine(opcode, ty, &[a, b][..opcode.arity()]);
                }
            }
        }
        for a in leaves.end..bank.entries.len() {
            let from = bank.entries[a].ty;
            let casts = types.iter().flat_map(|&to| casts(from, to).iter().map(move |&cast| (cast, to, [a, a])));
            let partners = bank.typed(leaves.clone(), from).into_iter().flat_map(|b| [[a, b], [b, a]]);
            let binary = partners.flat_map(|pair| [Or, And, Xor, Add, Sub, Shl, LShr, Mul].map(|op| (op, from, pair)));
            for (opcode, ty, operands) in casts.chain(binary) {
                let [x, y] = operands.map(|operand| bank.entries[operand].lanes[0]);
                let value = apply(opcode, Flags::empty(), from.bits(), ty.bits(), [x, y, 0]);
                if (value == Some(0) || targets.contains(&(ty, value))) && bank.entries.len() < MAX_FORMULAS {
                    bank.combine(opcode, ty, &operands[..opcode.arity()]);
                }
            }
        }
        let exists = |&index: &usize| bank.entries[index].poison & 1 == 0;
        let mut all: Vec<_> = (0..bank.entries.len())
            .filter(exists)
            .map(|index| (bank.term(index), bank.entries[index].lanes[0]))
            .collect();
        let is_amount = |symbol: &&Term| {
            let shifts =
                draft.left.parts().filter(|part| matches!(part.opcode(), Some(Shl | LShr | AShr | FShl | FShr)));
            shifts.filter(|shift| shift.operands.last() == Some(symbol)).count() == draft.left.uses(symbol.form)
        };
        let amounts: Vec<_> = symbols.iter().filter(is_amount).map(|symbol| symbol.form).collect();
        all.retain(|(term, _)| is_sensible(term, &amounts));
        all.sort_by_cached_key(|(term, _)| term.size());
        Self { all, symbols, amounts, open: draft.open_types(), found: *found }
    }

    pub fn symbols(&self) -> &[Term] {
        &self.symbols
    }

    /// Those that have the value of `term` where the rule was found.
    pub fn equal_to(&self, term: &Term) -> impl Iterator<Item = &Term> {
        let (ty, wanted) = (term.ty, self.found.constant(term));
        self.all
            .iter()
            .filter(move |(formula, value)| formula.ty == ty && Some(*value) == wanted)
            .map(|(formula, _)| formula)
    }

    /// What a symbol may be tied to: its own number, or formulas of the others.
    pub fn definitions(&self, symbol: &Term) -> impl Iterator<Item = Term> {
        let own = self.found.constant(symbol).map(|value| Term::number(symbol.ty, value));
        let is_of_others = |formula: &&Term| !formula.contains(symbol) && formula.as_number().is_none();
        own.into_iter().chain(self.equal_to(symbol).filter(is_of_others).cloned())
    }

    /// The conditions that are true where the rule was found, smallest first.
    pub fn conditions(&self) -> Vec<Term> {
        use {IntPredicate::*, Opcode::*};
        let compare = |predicate, a: &Term, b: &Term| Term::op(ICmp(predicate), ValueType::I1, [a.clone(), b.clone()]);
        let test = |form, operand: Term| Term::new(ValueType::I1, form, [operand]);
        let has_symbol = |term: &Term| term.parts().any(|part| matches!(part.form, Form::Symbol(_)));
        let mut conditions = Vec::new();
        for symbol in &self.symbols {
            conditions.extend(self.definitions(symbol).map(|formula| compare(Eq, symbol, &formula)));
        }
        let is_leaf = |term: &Term| {
            term.operands.is_empty() || matches!(term.opcode(), Some(Trunc | ZExt | SExt)) && term.size() == 2
        };
        let leaves: Vec<_> = self.all.iter().map(|(term, _)| term).filter(|term| is_leaf(term)).collect();
        let is_compared = |ty: ValueType| self.symbols.iter().any(|symbol| symbol.ty == ty);
        for (formula, value) in self.all.iter().filter(|(formula, _)| is_compared(formula.ty)) {
            let is_plain = formula.operands.iter().all(is_leaf);
            if *value == 0 && has_symbol(formula) {
                conditions.push(compare(Eq, formula, &Term::number(formula.ty, 0)));
            } else if is_plain && has_symbol(formula) {
                conditions.push(test(Form::PowerOfTwo, formula.clone()));
            }
            let orders: &[_] = match formula.opcode() {
                _ if is_leaf(formula) => &[Ult, Ule, Slt, Sle, Sgt, Sge, Ugt, Uge, Ne],
                Some(Add | Sub | Shl | LShr | Cttz | Ctlz) if is_plain => &[Ult, Ule, Ugt, Uge],
                _ => &[],
            };
            for other in
                leaves.iter().filter(|other| other.ty == formula.ty && (has_symbol(formula) || has_symbol(other)))
            {
                conditions.extend(orders.iter().map(|&predicate| compare(predicate, formula, other)));
            }
        }
        for (a, b) in self.symbols.iter().flat_map(|a| leaves.iter().filter(|b| b.ty == a.ty).map(move |&b| (a, b))) {
            let wraps =
                [Add, Sub, Shl, Mul].into_iter().flat_map(|opcode| [(opcode, Flags::NUW), (opcode, Flags::NSW)]);
            for (opcode, flag) in wraps.chain([(LShr, Flags::EXACT), (UDiv, Flags::EXACT)]) {
                conditions.push(test(Form::Fits, Term::flagged(opcode, flag, a.ty, [a.clone(), b.clone()])));
            }
        }
        for &ty in &self.open {
            conditions.extend((1..8).map(|least| Term::leaf(ValueType::I1, Form::WiderThan(ty, least))));
        }
        conditions.retain(|condition| self.found.satisfies(condition) && is_sensible(condition, &self.amounts));
        conditions.sort_by_cached_key(Term::size);
        conditions
    }
}

/// Whether `term` leaves the bits of counts alone, and uses a symbol once. Other formulas fit narrow types by chance.
fn is_sensible(term: &Term, amounts: &[Form]) -> bool {
    use Opcode::*;
    term.parts().all(|part| {
        let bit_patterns = match (part.opcode(), part.form) {
            (Some(And | Or | Xor | Mul | UDiv | Ctlz | Cttz | CtPop), _) | (_, Form::Log2 | Form::PowerOfTwo) => {
                &part.operands[..]
            }
            (Some(Shl | LShr | AShr), _) => &part.operands[..1],
            _ => &[],
        };
        let is_repeated = matches!(part.form, Form::Symbol(_)) && term.size() > 4 && term.uses(part.form) > 1;
        !is_repeated && !bit_patterns.iter().any(|operand| is_count(operand, amounts))
    })
}

/// Whether `term` is a number of bits.
fn is_count(term: &Term, amounts: &[Form]) -> bool {
    use Opcode::*;
    match (term.opcode(), term.form) {
        (Some(Ctlz | Cttz | CtPop), _) | (_, Form::Log2 | Form::Width(_)) => true,
        (Some(Add | Sub | UMin | UMax | SMin | SMax | Trunc | ZExt | SExt), _) => {
            term.operands.iter().all(|operand| operand.as_number().is_some() || is_count(operand, amounts))
        }
        _ => amounts.contains(&term.form),
    }
}

fn casts(from: ValueType, to: ValueType) -> &'static [Opcode] {
    match from.cmp(&to) {
        std::cmp::Ordering::Less => &[Opcode::ZExt, Opcode::SExt],
        std::cmp::Ordering::Equal => &[],
        std::cmp::Ordering::Greater => &[Opcode::Trunc],
    }
}

/// The first lane is where the rule was found. The others only tell formulas apart.
fn give_leaves(
    bank: &mut Bank<'_>,
    symbols: &[Term],
    types: &[ValueType],
    all_types: &[ValueType],
    found: &RuleInstance,
) {
    let (mut random, mut probes) = (Rng::with_seed(2), [*found; LANES]);
    for (lane, probe) in probes.iter_mut().enumerate().skip(1) {
        for symbol in symbols {
            let (Form::Symbol(index), width) = (symbol.form, symbol.ty.bits()) else { continue };
            // Small values keep shifts from being poison.
            probe.symbols[index] =
                if lane % 2 == 0 { random.u64(..8) & mask(width) } else { draw(&mut random, width, &[]) };
        }
    }
    for &ty in types {
        for symbol in symbols {
            let cast = casts(symbol.ty, ty).iter().map(|&cast| Term::op(cast, ty, [symbol.clone()]));
            let own =
                [symbol.clone(), Term::new(ty, Form::Log2, [symbol.clone()])].into_iter().filter(|_| symbol.ty == ty);
            for term in own.chain(cast) {
                bank.give(term.clone(), 0, |lane| probes[lane].constant(&term));
            }
        }
        for measured in [ty].into_iter().chain(all_types.iter().copied().filter(|&other| other != ty)) {
            let term = Term::leaf(ty, Form::Width(measured));
            let mut other = || random.u64(1..=measured.bits().into()) & mask(ty.bits());
            bank.give(term.clone(), 0, |lane| if lane == 0 { found.constant(&term) } else { Some(other()) });
        }
        for value in [0, 1, mask(ty.bits()), 1 << (ty.bits() - 1)] {
            bank.give_number(ty, value);
        }
    }
}
