//! A rule can be proved and yet never apply. So each case of each shipped rule is given its own left side.

use fastrand::Rng;

use super::rules::compile::compile;
use super::rules::term::{Form, MEMORY, Rewrite, SCALAR, Term, TypeBound, is_well_typed};
use super::{Scalar, Stages};
use crate::RuleSet;
use crate::engine::family::Rewriter;
use crate::engine::options::Options;
use crate::ir::*;
use crate::rules::Rule;

const TRIES: usize = 30_000;
/// Runs beside the rule under test: see [`Instantiation::disguise`].
const UNDISGUISE: &str = "(refine undisguise (xor (xor ?x ?y) ?y) ?x)";
const TYPES: [Type; 9] = {
    use Type::*;
    [Int(1), Int(8), Int(8), Int(16), Int(32), Int(64), Float(FloatKind::Float), Float(FloatKind::Double), Ptr(0)]
};

/// Builds a left side at random types, on random constants and on arguments of which some bits are known.
struct Instantiation<'a> {
    rewrite: &'a Rewrite,
    types: Vec<Type>,
    variables: Vec<Value>,
    /// By shape, the number of lanes, and by variable, what it is as a mask.
    lanes: Vec<u16>,
    masks: Vec<Vec<Option<u32>>>,
    /// The two blocks before that of the phis.
    arms: Vec<BlockId>,
    builder: Builder<'a>,
    rng: &'a mut Rng,
}

fn with_lanes(ty: Type, lanes: u16) -> Type {
    Type::vector(ty, lanes, false).filter(|_| lanes > 1).unwrap_or(ty)
}

impl Instantiation<'_> {
    fn constant(&mut self, ty: Type) -> Option<Value> {
        let Some(width) = ty.int_bits() else {
            let float = self.rng.choice([0.0, -0.0, 0.5, 1.0, -1.0, 2.0, 3.0, 4.0])?;
            return Some(Literal::exact_float(ty, float).map_or(Value::null(0), Value::Literal));
        };
        let bit = 1 << self.rng.u32(..width);
        let (small, amount, sign) = (self.rng.i128(-2..9), self.rng.u32(..=width).into(), 1 << (width - 1));
        let earlier = self.rng.choice(&self.variables).and_then(|value| value.as_int()).unwrap_or(1);
        let related = [
            earlier,
            earlier + 1,
            earlier - 1,
            -earlier,
            !earlier,
            i128::from(width) - earlier,
            earlier ^ bit,
            1 << (earlier & 63),
            (1 << (earlier & 63)) - 1,
            -1 << (earlier & 63),
        ];
        let related = self.rng.choice(related)?;
        Some(Value::int(
            ty,
            self.rng.choice([small, small, amount, bit, bit - 1, -bit, sign, sign - 1, related, related, related])?,
        ))
    }

    /// Now and then hides `value` until a rule finds it. The analysis folds `(and x 0)` before any rule sees it,
    /// so some rules apply only to what others have derived.
    fn disguise(&mut self, value: Value, term: &Term) -> Value {
        let type_variable = term.ty;
        let (ty, key) = (self.types[type_variable], Value::Arg((self.rewrite.variables.len() + type_variable) as u32));
        if ty.int_bits().is_none() || !self.rewrite.is_lanewise() || self.rng.u8(..8) != 0 {
            return value;
        }
        let hidden = self.builder.pure(Opcode::Xor, Flags::empty(), ty, &[value, key]);
        self.builder.pure(Opcode::Xor, Flags::empty(), ty, &[hidden, key])
    }

    fn variable(&mut self, index: usize) -> Option<Value> {
        let variable = &self.rewrite.variables[index];
        let (ty, mut value) =
            (with_lanes(self.types[variable.ty], self.lanes[variable.shape]), Value::Arg(index as u32));
        if variable.constant || self.rng.u8(..12) == 0 {
            return self.constant(ty);
        }
        if let Some(width) = ty.int_bits().filter(|_| self.rng.u8(..12) == 0) {
            let sign = Value::int(ty, (width - 1).into());
            return Some(self.builder.pure(Opcode::AShr, Flags::empty(), ty, &[value, sign]));
        }
        for opcode in [Opcode::And, Opcode::Or] {
            if ty.int_bits() > Some(1) && self.rng.u8(..5) < 1 + u8::from(opcode == Opcode::And) {
                let mask = self.constant(ty)?;
                value = self.builder.pure(opcode, Flags::empty(), ty, &[value, mask]);
            }
        }
        Some(value)
    }

    fn term(&mut self, term: &Term) -> Option<Value> {
        let ty = with_lanes(self.types[term.ty], self.lanes[term.shape]);
        match term.form {
            Form::Op { opcode, .. } if !opcode.is_lanewise() => self.moved(opcode, ty, &term.operands),
            Form::Var(index) => Some(self.disguise(self.variables[index], term)),
            Form::Number(number) => Some(self.disguise(Value::Literal(number.literal(ty)?), term)),
            Form::Op { opcode, flags, .. } if is_well_typed(opcode, self.types[term.operands[0].ty], ty) => {
                let operands: Vec<_> = term.operands.iter().map(|operand| self.term(operand)).collect::<Option<_>>()?;
                // The scale of a GEP is always a literal.
                let is_valid = opcode != Opcode::Gep || operands[2].as_int().is_some();
                is_valid.then(|| self.builder.pure(opcode, flags, ty, &operands))
            }
            _ => None,
        }
    }

    fn moved(&mut self, opcode: Opcode, ty: Type, operands: &[Term]) -> Option<Value> {
        if opcode == Opcode::Phi {
            let (merge, mut incoming) = (self.builder.block(), Vec::new());
            for (operand, arm) in operands.iter().zip(self.arms.clone()) {
                self.builder.switch_to(arm);
                incoming.push((self.term(operand)?, arm));
            }
            let phi = Builder::at(self.builder.function, merge, 0).phi(ty, &incoming);
            self.builder.switch_to(merge);
            return Some(phi.into());
        }
        let values: Vec<_> = operands.iter().map(|operand| self.term(operand)).collect::<Option<_>>()?;
        Some(match (opcode, operands[operands.len() - 1].form) {
            (Opcode::ExtractElement, _) => self.builder.extract_element(ty, values[0], values[1]),
            (Opcode::InsertElement, _) => self.builder.insert_element(ty, values[0], values[1], values[2]),
            (Opcode::ShuffleVector, Form::Var(mask)) => {
                self.builder.shuffle(ty, values[0], values[1], &self.masks[mask])
            }
            (Opcode::Load, _) => self.builder.load(ty, values[0], Access::plain(1)),
            _ => self.builder.store(values[0], values[1], Access::plain(1)).into(),
        })
    }
}

/// Returns a new block, which runs once the first argument is at most the second.
fn order_first_arguments(function: &mut Function) -> BlockId {
    let (entry, test, body) = (function.entry(), function.add_block(""), function.add_block(""));
    Builder::at(function, entry, 0).jump(test);
    let (mut builder, arguments) = (Builder::at(function, test, 0), [Value::Arg(0), Value::Arg(1)]);
    let is_ordered = builder.pure(Opcode::ICmp(IntPredicate::Ule), Flags::empty(), Type::I1, &arguments);
    builder.branch(is_ordered, body, test);
    body
}

fn instantiate(rewrite: &Rewrite, rng: &mut Rng) -> Option<Function> {
    let pick = |bound: &TypeBound| match *bound {
        TypeBound::Exactly(ty) => Some(ty),
        _ => rng.choice(Vec::from_iter(TYPES.into_iter().filter(|&ty| bound.admits(ty)))),
    };
    let types: Vec<_> = rewrite.types.iter().map(pick).collect::<Option<_>>()?;
    let lanes =
        Vec::from_iter((0..rewrite.shapes).map(|shape| 1 + u16::from(shape != SCALAR && rewrite.tells_lanes_apart())));
    let params = rewrite.variables.iter().map(|variable| with_lanes(types[variable.ty], lanes[variable.shape]));
    let params = Vec::from_iter(params.chain(types.iter().copied().filter(|&ty| ty != MEMORY)).chain([Type::I1]));
    let mut function =
        Function::declaration("f", &params, with_lanes(types[rewrite.left.ty], lanes[rewrite.left.shape]));
    let mut defined = AttributeSet::default();
    defined.set("noundef", AttributeValue::Builtin(0));
    function.attributes_mut().params = vec![defined; params.len()];
    let mut body = function.add_block("");
    if matches!(params[..], [a @ Type::Int(_), b, ..] if a == b) && rng.u8(..12) == 0 {
        body = order_first_arguments(&mut function);
    }
    let builder = Builder::at(&mut function, body, 0);
    let masks = rewrite.variables.iter().map(|_| vec![Some(rng.u32(..4)), Some(rng.u32(..4))]).collect();
    let mut instantiation =
        Instantiation { rewrite, types, variables: Vec::new(), lanes, masks, arms: Vec::new(), builder, rng };
    for index in 0..rewrite.variables.len() {
        let value = instantiation.variable(index)?;
        instantiation.variables.push(value);
    }
    if rewrite.has(|opcode| opcode == Opcode::Phi) {
        let [first, second, merge] = [(); 3].map(|()| instantiation.builder.function.add_block(""));
        instantiation.builder.branch(Value::Arg(params.len() as u32 - 1), first, second);
        instantiation.builder.switch_to(merge);
        (instantiation.arms, body) = (vec![first, second], merge);
    }
    let result = instantiation.term(&rewrite.left)?;
    instantiation.builder.ret(Some(result));
    for arm in instantiation.arms {
        instantiation.builder.switch_to(arm);
        instantiation.builder.jump(body);
    }
    verify(&Module::default(), &function).is_ok().then_some(function)
}

/// The cases of `rule` that add nothing to the graph of any function that was tried.
fn idle_cases(rule: &Rule) -> Vec<String> {
    let (module, mut rng) = (Module::default(), Rng::with_seed(0));
    let undisguise = &crate::rules::parse_for_test(UNDISGUISE)[0];
    let idle = rule.cases().filter(|case| {
        let (mut alone, rewrite) = (Scalar::default(), compile(rule, case).unwrap());
        let own = compile(rule, case).unwrap();
        // Its left side alone holds nothing to decide. `tests/files/scalar/theories.ll` has terms that do.
        if own.theory.is_some() {
            return false;
        }
        alone.matcher.add(&case.left, 0, || own);
        alone.add_rule(undisguise).unwrap();
        !(0..TRIES).filter_map(|_| instantiate(&rewrite, &mut rng)).any(|function| {
            let mut stages = Stages::lift(&module, &function);
            stages.saturate(&alone, &module, &Options::default());
            stages.summary().rules.contains_key(rule.name())
        })
    });
    idle.map(|case| format!("{}: {}", rule.name(), case.left)).collect()
}

#[test]
#[ignore = "slow: `.ci/run` runs it"]
fn every_case_of_every_shipped_rule_fires() {
    let idle = Vec::from_iter(RuleSet::select(["scalar"]).unwrap().iter().flat_map(idle_cases));
    assert!(idle.is_empty(), "never fired:\n{}", idle.join("\n"));
}

#[test]
fn a_rule_that_is_true_but_never_applies_is_found() {
    let rules = crate::rules::parse_for_test("(refine dead (sub ?x ?x) 0 :if (eq (width ?x) 0))");
    assert_eq!(idle_cases(&rules[0]), ["dead: (sub ?x ?x)"]);
}
