//! The shortest formula for each function of three bits.

use std::sync::LazyLock;

use super::sketch::Sketch;
use crate::ir::{Opcode, Type};

/// Bit `r` is the result in the row `r`, whose own bits are the variables.
pub type TruthTable = u8;

const VARIABLES: [TruthTable; 3] = [0xaa, 0xcc, 0xf0];

#[derive(Clone, Copy)]
enum Formula {
    Constant,
    Variable(usize),
    Op(Opcode, TruthTable, TruthTable),
}

/// Built by rising number of operations. A negation is an `xor` with ones.
static FORMULAS: LazyLock<[Formula; 256]> = LazyLock::new(|| {
    let mut found = [None; 256];
    (found[0], found[255]) = (Some(Formula::Constant), Some(Formula::Constant));
    for (index, table) in VARIABLES.into_iter().enumerate() {
        found[usize::from(table)] = Some(Formula::Variable(index));
    }
    let mut by_size: Vec<Vec<TruthTable>> = vec![[&VARIABLES[..], &[255]].concat()];
    while found.iter().any(Option::is_none) {
        let (size, mut new) = (by_size.len(), Vec::new());
        for (larger, smaller) in (0..size.div_ceil(2)).map(|small| (&by_size[size - 1 - small], &by_size[small])) {
            for (&a, &b) in larger.iter().flat_map(|a| smaller.iter().map(move |b| (a, b))) {
                for (opcode, table) in [(Opcode::And, a & b), (Opcode::Or, a | b), (Opcode::Xor, a ^ b)] {
                    found[usize::from(table)].get_or_insert_with(|| {
                        new.push(table);
                        Formula::Op(opcode, a, b)
                    });
                }
            }
        }
        by_size.push(new);
    }
    found.map(|formula| formula.unwrap_or(Formula::Constant))
});

/// The function on each bit of up to three `variables`. One that is missing counts as 0.
pub fn write(table: TruthTable, variables: &[Sketch], ty: Type) -> Sketch {
    match FORMULAS[usize::from(table)] {
        Formula::Constant => Sketch::number(ty, if table == 0 { 0 } else { u64::MAX }),
        Formula::Variable(index) => variables.get(index).cloned().unwrap_or(Sketch::number(ty, 0)),
        Formula::Op(opcode, a, b) => write(a, variables, ty).with(opcode, &write(b, variables, ty)),
    }
}

/// The function as a sum of conjunctions: by set of variables, its coefficient. This is Möbius's inversion.
pub fn coefficients(table: TruthTable) -> [i64; 8] {
    let mut values: [i64; 8] = std::array::from_fn(|row| (table >> row & 1).into());
    for variable in [1, 2, 4] {
        for set in (0..8).filter(|set| set & variable != 0) {
            values[set] -= values[set ^ variable];
        }
    }
    values
}

/// The functions of the first `count` variables.
pub fn functions(count: usize) -> impl Iterator<Item = TruthTable> {
    let rows = 1 << count;
    (0..1u32 << rows).map(move |low| (0..8 / rows).fold(0, |table, copy| table | low << (copy * rows)) as TruthTable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_formula_has_its_table() {
        let variables = VARIABLES.map(|table| Sketch::number(Type::I8, table.into()));
        for table in functions(3) {
            assert_eq!(write(table, &variables, Type::I8).as_number(), Some(table.into()));
        }
        assert_eq!(coefficients(VARIABLES[0] ^ VARIABLES[1]), [0, 1, 1, -2, 0, 0, 0, 0]);
        assert!(functions(1).eq([0, !VARIABLES[0], VARIABLES[0], 255]));
    }
}
