//! The price of one operation, from the `scalar` section of the cost model.

use super::given::Role;
use crate::cost::{Costs, PriceFunction, Priced};
use crate::ir::{Flags, Literal, Opcode, Type};

pub struct Prices {
    /// By ordinal: with a variable last operand, and with a constant one.
    operations: Vec<[f64; 2]>,
    word_bits: f64,
    missing_flags: f64,
    branch: f64,
    phi_constant: f64,
    custom: Option<PriceFunction>,
    /// Whether an operation in a loop counts for more.
    pub weighs_loops: bool,
}

impl Prices {
    pub fn new(costs: &Costs) -> Self {
        let keys = Opcode::ALL.iter().map(|opcode| format!("scalar.{}", opcode.name()));
        Self {
            operations: keys.map(|key| [costs.get(&key), costs.by_constant(&key)]).collect(),
            word_bits: costs.get("scalar.word-bits").max(1.0),
            missing_flags: costs.get("scalar.missing-flags"),
            branch: costs.get("scalar.branch"),
            phi_constant: costs.get("scalar.phi-constant"),
            custom: costs.custom.clone(),
            weighs_loops: costs.goal == crate::cost::Goal::Speed,
        }
    }

    pub fn of_use(&self, role: Role) -> f64 {
        match role {
            Role::Operand => 0.0,
            Role::Test => self.branch,
            Role::Incoming => self.phi_constant,
        }
    }

    /// `operand` is the type of the first operand, and `literal` gives each operand that is one.
    pub fn of(
        &self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        operand: Type,
        literal: impl Fn(usize) -> Option<Literal>,
    ) -> f64 {
        use Opcode::*;
        let is_constant = |index: usize| literal(index).is_some();
        let by_constant = match opcode {
            Gep => is_constant(1),
            _ => is_constant(opcode.arity() - 1) || opcode.commuted().is_some() && is_constant(0),
        };
        let computed_in = if matches!(opcode, ICmp(_) | UCmp | SCmp) { operand } else { ty };
        let words = computed_in.int_bits().map_or(1.0, |bits| (f64::from(bits) / self.word_bits).ceil());
        let lacks_flags = flags.is_empty() && matches!(opcode, Add | Sub | Mul | Shl | Gep);
        let price = self.operations[opcode.ordinal()][usize::from(by_constant)];
        let price = price * words + if lacks_flags { self.missing_flags } else { 0.0 };
        self.custom
            .as_ref()
            .map_or(price, |custom| custom.price(&Priced::new(opcode, flags, ty, operand, &literal), price))
    }
}
