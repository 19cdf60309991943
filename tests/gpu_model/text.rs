//! Looking things up in the text of a module.

/// Whether eqopt has packed the shared variables into frames.
pub fn is_lowered(module: &str) -> bool {
    module.contains("\"ExplicitUse\"")
}

pub fn is_kernel(line: &str) -> bool {
    line.starts_with("define") && (line.contains("amdgpu_kernel ") || line.contains("ptx_kernel "))
}

pub fn is_shared_variable(line: &str) -> bool {
    line.starts_with('@') && line.contains("addrspace(3) global")
}

/// Splits the text after an `@` into a name and the rest.
pub fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find([' ', ',', '(', ')', '>', ']']).unwrap_or(text.len()))
}

/// The first global that `line` names.
pub fn symbol(line: &str) -> &str {
    split_name(line.split_once('@').unwrap().1).0
}

pub fn definition<'m>(module: &'m str, name: &str) -> &'m str {
    let start = format!("{name} = ");
    module.lines().find(|line| line.starts_with(&start)).unwrap()
}

/// The attributes of the function that starts with `header`.
pub fn attributes<'m>(module: &'m str, header: &str) -> &'m str {
    number_after(header, " #").map_or("", |group| definition(module, &format!("attributes #{group}")))
}

/// The first number in the metadata node that `line` attaches after `prefix`.
pub fn first_number(module: &str, line: &str, prefix: &str) -> Option<i64> {
    number_after(definition(module, &format!("!{}", number_after(line, prefix)?)), "i32 ")
}

pub fn number_after(text: &str, prefix: &str) -> Option<i64> {
    text.split_once(prefix)?.1.split(|c: char| !c.is_ascii_digit() && c != '-').next()?.parse().ok()
}
