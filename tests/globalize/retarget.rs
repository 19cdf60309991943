//! Turning device IR into IR that the CPU can run with `device.c`.

/// The bytes after each shared variable in which the model looks for stray stores.
const MARGIN: u32 = 64;

const REPLACEMENTS: [(&str, &str); 6] = [
    ("addrspacecast", "bitcast"),
    (" amdgpu_kernel ", " "),
    (" ptx_kernel ", " "),
    ("\"target-cpu\"", "\"gpu\""),
    ("\"target-features\"", "\"gpu-features\""),
    ("\n  store ", "\n  call void @model_before_store()\n  store "),
];

pub struct SharedVariable<'t> {
    pub name: &'t str,
    ty: &'t str,
}

impl SharedVariable<'_> {
    pub fn bytes(&self) -> u64 {
        let factor = |word: &str| match word {
            "double" | "ptr" => 8,
            "float" => 4,
            _ if word.starts_with('i') => word[1..].parse::<u64>().unwrap().div_ceil(8),
            _ => word.parse().unwrap_or_else(|_| panic!("cannot tell the size of {}", self.ty)),
        };
        self.ty.split(" x ").map(|word| factor(word.trim_matches(['[', ']', '<', '>']))).product()
    }
}

/// The variable in team-shared memory that `line` defines.
pub fn shared_variable(line: &str) -> Option<SharedVariable<'_>> {
    let (head, rest) = line.split_once(" addrspace(3) global ")?;
    let (ty, _) = rest.split_once(" poison").or_else(|| rest.split_once(" undef"))?;
    Some(SharedVariable { name: head.split_once(" = ")?.0, ty })
}

/// Drops all that ties `ir` to a GPU, and adds what the model needs: a list of the shared variables,
/// the size of a warp, and a chance to switch threads before each store.
pub fn retarget(ir: &str) -> String {
    let (mut text, mut list) = (String::new(), Vec::new());
    for line in ir.lines().filter(|line| !line.starts_with("target ") && !line.starts_with("source_filename")) {
        if let Some(SharedVariable { name, ty }) = shared_variable(line) {
            let alignment = line.split(", ").find(|part| part.starts_with("align ")).unwrap_or("align 16");
            text += &format!("{name} = internal global <{{ {ty}, [{MARGIN} x i8] }}> zeroinitializer, {alignment}\n");
            let size = format!("ptrtoint (ptr getelementptr ({ty}, ptr null, i32 1) to i64)");
            list.push(format!("{{ ptr, i64 }} {{ ptr {name}, i64 {size} }}"));
        } else {
            text.extend([line, "\n"]);
        }
    }
    list.push("{ ptr, i64 } zeroinitializer".to_owned());
    text += &format!("@model_shared_variables = constant [{} x {{ ptr, i64 }}] [{}]\n", list.len(), list.join(", "));
    text += &format!("@model_warp_size = constant i32 {}\n", if ir.contains("amdgcn-amd") { 64 } else { 32 });
    text += "declare void @model_before_store()\n";
    for space in 1..=5 {
        text = text.replace(&format!(", addrspace({space})"), "").replace(&format!(" addrspace({space})"), "");
    }
    REPLACEMENTS.iter().fold(text, |text, (old, new)| text.replace(old, new))
}
