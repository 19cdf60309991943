//! The price of one operation, from the `scalar` section of the cost model.

use serde::Deserialize;

use crate::cost::{Costs, Goal, PriceFunction, Priced};
use crate::families::scalar::graph::given::Role;
use crate::ir::{Flags, Literal, Opcode, Type};

pub struct Prices {
    /// By ordinal: with a variable last operand, and with a constant one.
    operations: Vec<[f64; 2]>,
    table: Table,
    custom: Option<PriceFunction>,
    /// Whether an operation in a loop counts for more.
    pub weighs_loops: bool,
}

/// The figures of `costs/scalar.toml`, which explains them.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Table {
    word_bits: f64,
    missing_flags: f64,
    branch: f64,
    phi_constant: f64,
    constant_in_register: f64,
    wide_constant: f64,
    odd_scale: f64,
    extend_bit: f64,
    trunc_to_bit: f64,
}

impl Prices {
    pub fn new(costs: &Costs) -> Self {
        Self {
            operations: Opcode::ALL.iter().map(|&opcode| costs.of_opcode(opcode)).collect(),
            table: costs.table("scalar"),
            custom: costs.custom.clone(),
            weighs_loops: costs.goal == Goal::Speed,
        }
    }

    pub fn of_use(&self, role: Role) -> f64 {
        match role {
            Role::Operand => 0.0,
            Role::Test => self.table.branch,
            Role::Incoming => self.table.phi_constant,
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
            Phi => is_constant(0) || is_constant(1),
            _ => is_constant(opcode.arity() - 1) || opcode.commuted().is_some() && is_constant(0),
        };
        let computed_in = if matches!(opcode, ICmp(_) | Overflow(_) | UCmp | SCmp) { operand } else { ty };
        let words = computed_in.int_bits().map_or(1.0, |bits| (f64::from(bits) / self.table.word_bits.max(1.0)).ceil());
        let lacks_flags = flags.is_empty() && matches!(opcode, Add | Sub | Mul | Shl | Gep);
        let least = match opcode {
            ZExt | SExt if operand == Type::I1 => self.table.extend_bit,
            Trunc if ty == Type::I1 => self.table.trunc_to_bit,
            _ => 0.0,
        };
        let literals = (0..opcode.arity()).filter_map(|index| Some(self.of_literal(opcode, index, literal(index)?)));
        let literals =
            if opcode == Gep && by_constant || !opcode.is_lanewise() { 0.0 } else { literals.fold(0.0, f64::max) };
        let price = self.operations[opcode.ordinal()][usize::from(by_constant)];
        let price = (price * words).max(least) + literals + if lacks_flags { self.table.missing_flags } else { 0.0 };
        self.custom
            .as_ref()
            .map_or(price, |custom| custom.price(&Priced::new(opcode, flags, ty, operand, &literal), price))
    }

    /// What it takes to supply `literal` as operand number `index`.
    fn of_literal(&self, opcode: Opcode, index: usize, literal: Literal) -> f64 {
        use Opcode::*;
        // A select of conditions is `&&` or `||`.
        let Type::Int(2..) = literal.ty else { return 0.0 };
        let value = literal.signed();
        // A mask of 32 bits is applied in the low half of a register.
        let is_wide = i32::try_from(value).is_err() && (opcode != And || u32::try_from(value).is_err());
        match (opcode, index) {
            (Gep, _) if matches!(value, 1 | 2 | 4 | 8) => 0.0,
            (Gep, _) => self.table.odd_scale,
            (UDiv | SDiv | URem | SRem, 1) => 0.0,
            _ if is_wide => self.table.wide_constant,
            (Sub, 0) if value == 0 => 0.0,
            (UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat | Select, _)
            | (Shl | LShr | AShr | Sub | UDiv | SDiv | URem | SRem, 0) => self.table.constant_in_register,
            _ => 0.0,
        }
    }
}
