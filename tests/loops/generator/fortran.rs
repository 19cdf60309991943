//! A kernel as a Fortran module, with an entry that takes the driver's arguments and makes arrays of them.

use super::arrays::{Array, NAMES, Storage};
use super::kernel::Kernel;
use super::statements::Scalar;

pub const PRELUDE: &str = include_str!("support.f90");

const COUNTERS: &str = "integer :: v, w, tile0, tile1, tile2, b0, b1, b2, b3, b4, b5, b6";
const SIZES: [&str; 5] = ["n", "m", "q", "p", "h"];
const SETTINGS: [&str; 4] = ["flag", "reach", "span", "beta"];

/// The parts of a module that depend on how its variables are passed.
#[derive(Default)]
struct Parts {
    module_variables: String,
    /// The kernel's dummy arguments, each with a comma after it. The entry has variables of the same names.
    arguments: String,
    dummies: String,
    entry_variables: String,
    before_call: String,
    after_call: String,
}

impl Parts {
    fn declare(&mut self, name: &str, is_in_module: bool, as_dummy: &str, as_variable: &str) {
        if is_in_module {
            self.module_variables += &format!("{as_variable}\n");
        } else {
            self.arguments += &format!("{name}, ");
            self.dummies += &format!("{as_dummy}\n");
            self.entry_variables += &format!("{as_variable}\n");
        }
    }
}

impl Kernel {
    fn pass_scalars(&mut self, parts: &mut Parts) {
        let are_in_module = self.chance(25);
        let extents = (0..self.batches.count).map(|batch| format!("e{batch}"));
        for name in SIZES.into_iter().chain(SETTINGS).map(String::from).chain(extents) {
            let kind = if name == "beta" { "real" } else { "integer" };
            let dummy = format!("{kind}{} :: {name}", self.pick(&[", intent(in)", ", intent(in)", ""]));
            parts.declare(&name, are_in_module, &dummy, &format!("{kind} :: {name}"));
        }
        parts.before_call += "n = given%n; m = given%m; q = given%q; p = max(given%p, 1); h = height\n";
        parts.before_call.extend(SETTINGS.map(|name| format!("{name} = given%{name}\n")));
        parts.before_call += &self.declarations;
    }

    fn pass_array(&mut self, array: usize, parts: &mut Parts) {
        let (name, Array { bytes, storage, lower, .. }) = (NAMES[array], self.arrays[array]);
        let (kind, whole) = (format!("real({bytes})"), format!("{name}_whole"));
        if storage == Storage::ExplicitShape {
            let mut bounds = vec![format!("{lower}:p + ({lower}) - 1"), format!("{lower}:h + ({lower}) - 1")];
            bounds.extend((0..self.batches.ranks).rev().map(|batch| format!("0:e{batch} - 1")));
            let last = bounds.last_mut().unwrap();
            *last = format!("{}:*", last.split(':').next().unwrap());
            let dummy = format!("{kind} :: {name}({})", bounds.join(", "));
            parts.declare(name, false, &dummy, &format!("{kind}, pointer, contiguous :: {name}(:)"));
            parts.before_call += &format!("call c_f_pointer({name}_start, {name}, [50000])\n");
            return;
        }

        parts.entry_variables += &format!("{kind}, pointer :: {whole}(:, :)\n");
        parts.before_call += &format!("call c_f_pointer({name}_start, {whole}, [4 * given%rows, given%rows])\n");
        let is_in_module = storage != Storage::AssumedShape && self.chance(50);
        if storage == Storage::Allocatable {
            let declaration = format!("{kind}, allocatable :: {name}(:, :)");
            parts.declare(name, is_in_module, &declaration, &declaration);
            let last = |rows| format!("{lower}:{rows} * given%rows + ({lower}) - 1");
            let given = format!("{whole}(:2 * given%rows, :)");
            parts.before_call += &format!("allocate({name}({}, {}))\n", last(2), last(1));
            parts.before_call += &format!("call copy{bytes}({name}, {given})\n");
            parts.after_call += &format!("call copy{bytes}({given}, {name})\ndeallocate({name})\n");
            return;
        }

        let pointer = format!("{kind}, pointer :: {name}(:, :)");
        let dummy =
            if storage == Storage::Pointer { &pointer } else { &format!("{kind} :: {name}({lower}:, {lower}:)") };
        parts.declare(name, is_in_module, dummy, &pointer);
        let [columns, rows] =
            [1, 2].map(|axis| [1, 2, 3].map(|part| format!("given%section({part}, {axis})")).join(":"));
        parts.before_call += &format!("{name}({lower}:, {lower}:) => {whole}({columns}, {rows})\n");
        if self.contract.takes_null {
            let nothing = if storage == Storage::Pointer { "null()".into() } else { format!("{whole}(1:0, 1:0)") };
            parts.before_call += &format!("if (given%is_untouched({}) /= 0) {name} => {nothing}\n", array + 1);
        }
    }

    pub fn fortran_module(&mut self, name: &str, body: &str) -> String {
        let mut parts = Parts::default();
        self.pass_scalars(&mut parts);
        for array in 0..NAMES.len() {
            self.pass_array(array, &mut parts);
        }
        let Parts { module_variables, arguments, dummies, entry_variables, before_call, after_call } = parts;
        let scalar = format!("real({})", self.arrays[0].bytes);
        let (mut scalars, mut values) = (String::new(), String::new());
        for (&Scalar { name, kind }, value) in self.declared_scalars(body) {
            let kind = match kind {
                "scalar" => &scalar,
                "float" => "real",
                "long long" => "integer(8)",
                _ => "integer",
            };
            scalars += &format!("{kind} :: {name}\n");
            values += &format!("{name} = {value}\n");
        }
        let keep = |(name, is_real)| match is_real {
            true => format!("call keep_real(real({name}, 8))\n"),
            false => format!("call keep_integer(int({name}, 8))\n"),
        };
        let (body, kept) = (translate(body), self.kept_scalars().map(keep).collect::<String>());
        indent(&format!(
            "module {name}_module
use support
implicit none
{module_variables}contains
subroutine kernel({arguments}keys, bias)
{dummies}integer(1) :: keys(0:*)
{scalar}, optional :: bias(0:*)
{scalar} :: sum
{COUNTERS}
{scalars}{values}{body}{kept}end subroutine
subroutine enter(n_, m_, q_, p_, height, a_start, b_start, c_start, d_start, given, limit) bind(c, name='{name}')
integer, value :: n_, m_, q_, p_, height
type(c_ptr), value :: a_start, b_start, c_start, d_start, limit
type(arguments) :: given
integer(1), pointer, contiguous :: keys(:)
{scalar}, pointer, contiguous :: bias(:)
{entry_variables}call c_f_pointer(given%keys, keys, [8192])
bias => null()
if (c_associated(given%bias)) call c_f_pointer(given%bias, bias, [64])
{before_call}call kernel({arguments}keys, bias)
{after_call}end subroutine
end module"
        ))
    }
}

/// The lines of a body, whose loop headers and cells are Fortran already.
fn translate(body: &str) -> String {
    let (mut text, mut ends) = (String::new(), Vec::new());
    for line in body.lines().map(expressions) {
        if line == "} else {" {
            text += "else\n";
        } else if line == "}" {
            text += ends.pop().unwrap();
        } else if let Some(header) = line.strip_suffix(" {") {
            let (suffix, end) = if header.starts_with("do ") { ("", "end do\n") } else { (" then", "end if\n") };
            text += &format!("{header}{suffix}\n");
            ends.push(end);
        } else {
            let mut statements = line.split_terminator(';').map(str::trim).peekable();
            while let Some(first) = statements.next() {
                let Some((head, guarded)) = split_if(first) else {
                    text += &statement(first);
                    continue;
                };
                text += &format!("{head} then\n{}", statement(guarded));
                if let Some(other) = statements.next_if(|next| next.starts_with("else ")) {
                    text += &format!("else\n{}", statement(&other["else ".len()..]));
                }
                text += "end if\n";
            }
        }
    }
    text
}

/// Respells operators and drops the suffixes of numbers.
fn expressions(line: &str) -> String {
    let mut previous = ' ';
    let is_kept =
        |&letter: &char| !(std::mem::replace(&mut previous, letter).is_ascii_digit() && "fu".contains(letter));
    let line: String = line.chars().filter(is_kept).collect();
    let words = [("&&", ".and."), ("||", ".or."), ("!=", "/="), ("!(", ".not. ("), ("fmax", "max"), ("scalar ", "")];
    // `X /= 2` is the only division in place, and in Fortran it would be a comparison.
    words.iter().fold(line.replace(" /= 2;", " *= 0.5;"), |line, (c, fortran)| line.replace(c, fortran))
}

/// `if (condition)` and the statement after it.
fn split_if(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let closes = |letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        letter == ')' && depth == 0
    };
    let (head, rest) = text.split_at(text.starts_with("if (").then(|| text.find(closes))?? + 1);
    Some((head, rest.trim_start()))
}

fn statement(text: &str) -> String {
    let update = ['+', '-', '*'].into_iter().find_map(|sign| Some((sign, text.split_once(&format!(" {sign}= "))?)));
    match (text, update) {
        ("continue", _) => "cycle\n".into(),
        ("break", _) => "exit\n".into(),
        (_, Some((sign, (target, value)))) => format!("{target} = {target} {sign} ({value})\n"),
        _ => format!("{text}\n"),
    }
}

fn indent(text: &str) -> String {
    let (mut depth, mut indented) = (0, String::new());
    for line in text.lines().map(str::trim) {
        let first = line.split(' ').next().unwrap();
        depth -= usize::from(["end", "else", "contains"].contains(&first));
        indented += &format!("{}{line}\n", "  ".repeat(depth));
        depth +=
            usize::from(["module", "subroutine", "do", "else", "contains"].contains(&first) || line.ends_with(" then"));
    }
    indented
}
