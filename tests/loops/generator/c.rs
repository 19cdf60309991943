//! A kernel as a C function.

use super::arrays::{Array, NAMES, Storage};
use super::kernel::Kernel;

pub const PRELUDE: &str = concat!(include_str!("../driver/kernel.h"), include_str!("support.h"));

impl Kernel {
    fn parameter(&self, array: usize) -> String {
        use Storage::*;
        let Array { element, bytes, storage, .. } = self.arrays[array];
        let pointer = format!("*{}{}", if self.is_restrict { "restrict " } else { "" }, NAMES[array]);
        let of_struct = |name| format!("struct {name}{bytes}{} {pointer}", if self.is_real { "f" } else { "" });
        match storage {
            VariableLength if self.batches.ranks > 0 => format!("{element} {pointer}_start"),
            VariableLength => format!("{element} ({pointer})[p]"),
            Fixed => format!("{element} ({pointer})[96]"),
            Records => of_struct("record"),
            Table => format!("{element} *{pointer}"),
            Cube => format!("{element} **{pointer}"),
            Spans => of_struct("span"),
            Slices => of_struct("slice"),
            _ => format!("{element} {pointer}"),
        }
    }

    /// Declares the arrays that no parameter can.
    fn views(&self) -> String {
        let mut text = String::new();
        let extents: String = (1..self.batches.ranks).map(|batch| format!("[e{batch}]")).collect();
        for (Array { element, storage, .. }, name) in self.arrays.iter().zip(NAMES) {
            if *storage == Storage::VariableLength && self.batches.ranks > 0 {
                text += &format!("{element} (*{name}){extents}[h][p] = (void *){name}_start;\n");
            }
        }
        if self.arrays.iter().any(|array| array.storage == Storage::Field) {
            // Each field fills a region, so that it starts where the array of its name does.
            let field = |(array, name): (&Array, _)| {
                format!("{} {name}[REGION / {} / 128][128];\n", array.element, array.bytes)
            };
            let fields: String = self.arrays.iter().zip(NAMES).map(field).collect();
            text += &format!("struct {{\n{fields}}} *grid = shape->grid;\n");
        }
        text
    }

    pub fn c_function(&self, name: &str, body: &str) -> String {
        let arrays = [0, 1, 2, 3].map(|array| self.parameter(array)).join(", ");
        let scalars = self.declared_scalars(body);
        let scalars: String =
            scalars.map(|(scalar, value)| format!("{} {} = {value};\n", scalar.kind, scalar.name)).collect();
        let keep = |(name, is_real)| format!("keep_{}({name});\n", if is_real { "real" } else { "integer" });
        let kept: String = self.kept_scalars().map(keep).collect();
        indent(&format!(
            "void {name}(int n, int m, int q, int p, int h, {arrays}, struct shape *shape, int *limit) {{
typedef {} scalar;
int flag = shape->flag, reach = shape->reach, span = shape->span;
float beta = shape->beta;
unsigned char *keys = shape->keys;
scalar *bias = shape->bias;
{scalars}{}{}{body}{kept}}}",
            self.arrays[0].element,
            self.declarations,
            self.views(),
        ))
    }
}

fn indent(text: &str) -> String {
    let (mut depth, mut indented) = (0, String::new());
    for line in text.lines().filter(|line| !line.is_empty()) {
        depth -= usize::from(line.starts_with('}'));
        indented += &format!("{}{line}\n", "  ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}
