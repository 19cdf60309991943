//! A rule can be proved and yet never apply. So each case of each shipped rule is given its own left side.

use fastrand::Rng;

use super::rules::compile::compile;
use super::rules::term::{Form, Rewrite, Term, TypeBound, is_well_typed};
use super::{Scalar, Stages};
use crate::RuleSet;
use crate::ir::*;
use crate::rules::Rule;

const TRIES: usize = 30_000;
const TYPES: [Type; 9] = {
    use Type::*;
    [Int(1), Int(8), Int(8), Int(16), Int(32), Int(64), Float(FloatKind::Float), Float(FloatKind::Double), Ptr(0)]
};

/// Builds a left side at random types, on random constants and on arguments of which some bits are known.
struct Instantiation<'a> {
    rewrite: &'a Rewrite,
    types: Vec<Type>,
    variables: Vec<Value>,
    builder: Builder<'a>,
    rng: &'a mut Rng,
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

    fn variable(&mut self, index: usize) -> Option<Value> {
        let (ty, mut value) = (self.types[self.rewrite.variables[index].ty], Value::Arg(index as u32));
        if self.rewrite.variables[index].constant || self.rng.u8(..12) == 0 {
            return self.constant(ty);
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
        let ty = self.types[term.ty];
        match term.form {
            Form::Var(index) => Some(self.variables[index]),
            Form::Number(number) => number.literal(ty).map(Value::Literal),
            Form::Op { opcode, flags, .. } if is_well_typed(opcode, self.types[term.operands[0].ty], ty) => {
                let operands: Vec<_> = term.operands.iter().map(|operand| self.term(operand)).collect::<Option<_>>()?;
                Some(self.builder.pure(opcode, flags, ty, &operands))
            }
            _ => None,
        }
    }
}

fn instantiate(rewrite: &Rewrite, rng: &mut Rng) -> Option<Function> {
    let pick = |bound: &TypeBound| match *bound {
        TypeBound::Exactly(ty) => Some(ty),
        _ => rng.choice(Vec::from_iter(TYPES.into_iter().filter(|&ty| bound.admits(ty)))),
    };
    let types: Vec<_> = rewrite.types.iter().map(pick).collect::<Option<_>>()?;
    let params = Vec::from_iter(rewrite.variables.iter().map(|variable| types[variable.ty]));
    let mut function = Function::declaration("f", &params, types[rewrite.left.ty]);
    let mut defined = AttributeSet::default();
    defined.set("noundef", AttributeValue::Builtin(0));
    function.attributes_mut().params = vec![defined; params.len()];
    let entry = function.add_block("");
    let builder = Builder::at(&mut function, entry, 0);
    let mut instantiation = Instantiation { rewrite, types, variables: Vec::new(), builder, rng };
    for index in 0..params.len() {
        let value = instantiation.variable(index)?;
        instantiation.variables.push(value);
    }
    let result = instantiation.term(&rewrite.left)?;
    instantiation.builder.ret(Some(result));
    verify(&Module::default(), &function).is_ok().then_some(function)
}

/// The cases of `rule` that add nothing to the graph of any function that was tried.
fn idle_cases(rule: &Rule) -> Vec<String> {
    let (module, mut rng) = (Module::default(), Rng::with_seed(0));
    let idle = rule.cases.iter().filter(|case| {
        let (mut alone, rewrite) = (Scalar::default(), compile(rule, case).unwrap());
        alone.matcher.add(compile(rule, case).unwrap());
        !(0..TRIES).filter_map(|_| instantiate(&rewrite, &mut rng)).any(|function| {
            let mut stages = Stages::lift(&module, &function);
            stages.saturate(&alone, &module, usize::MAX);
            stages.summary().rules.contains_key(rule.name())
        })
    });
    idle.map(|case| format!("{}: {}", rule.name(), case.left)).collect()
}

#[test]
fn every_case_of_every_shipped_rule_fires() {
    let idle = Vec::from_iter(RuleSet::select(["scalar"]).unwrap().iter().flat_map(idle_cases));
    assert!(idle.is_empty(), "never fired:\n{}", idle.join("\n"));
}

#[test]
fn a_rule_that_is_true_but_never_applies_is_found() {
    let rules = crate::rules::parse_for_test("(refine dead (sub ?x ?x) 0 :if (eq (width ?x) 0))");
    assert_eq!(idle_cases(&rules[0]), ["dead: (sub ?x ?x)"]);
}
