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
    constant_in_register: f64,
    wide_constant: f64,
    odd_scale: f64,
    extend_bit: f64,
    trunc_to_bit: f64,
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
            constant_in_register: costs.get("scalar.constant-in-register"),
            wide_constant: costs.get("scalar.wide-constant"),
            odd_scale: costs.get("scalar.odd-scale"),
            extend_bit: costs.get("scalar.extend-bit"),
            trunc_to_bit: costs.get("scalar.trunc-to-bit"),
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
        let least = match opcode {
            ZExt | SExt if operand == Type::I1 => self.extend_bit,
            Trunc if ty == Type::I1 => self.trunc_to_bit,
            _ => 0.0,
        };
        let literals = (0..opcode.arity()).filter_map(|index| Some(self.of_literal(opcode, index, literal(index)?)));
        let literals = if opcode == Gep && by_constant { 0.0 } else { literals.fold(0.0, f64::max) };
        let price = self.operations[opcode.ordinal()][usize::from(by_constant)];
        let price = (price * words).max(least) + literals + if lacks_flags { self.missing_flags } else { 0.0 };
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
            (Gep, _) => self.odd_scale,
            (UDiv | SDiv | URem | SRem, 1) => 0.0,
            _ if is_wide => self.wide_constant,
            (Sub, 0) if value == 0 => 0.0,
            (UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat | Select, _)
            | (Shl | LShr | AShr | Sub | UDiv | SDiv | URem | SRem, 0) => self.constant_in_register,
            _ => 0.0,
        }
    }
}
