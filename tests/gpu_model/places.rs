//! The addresses of shared variables.
//!
//! eqopt's frames lie where LLVM's lowering puts them. Any other variable is far from all others, so that an access
//! past its end is noticed. All those of no size name the dynamic memory, which comes last.

use std::collections::BTreeMap;

use inkwell::context::Context;
use inkwell::targets::TargetData;
use inkwell::types::BasicTypeEnum;

use super::text::{attributes, first_number, is_kernel, is_shared_variable, number_after, symbol};

/// The least distance between variables that have no address, and the first one's from 0.
const GAP: u64 = 1 << 17;
/// This agrees with `model.h`.
const SHARED_BYTES: u64 = 1 << 27;

pub struct Places<'m> {
    pub addresses: BTreeMap<&'m str, u64>,
    /// The start and size of each static array that lies in no frame.
    pub arrays: Vec<(u64, u64)>,
    dynamic_start: u64,
}

impl<'m> Places<'m> {
    /// Unless `on_bank_zero`, a variable has no more alignment than it asks for, so that relying on more goes wrong.
    pub fn new(module: &'m str, on_bank_zero: bool) -> Self {
        let context = Context::create();
        let parsed = eqopt::llvm::read(&context, "device.ll", module.as_bytes()).unwrap().module;
        let layout = TargetData::create(parsed.get_data_layout().as_str().to_str().unwrap());
        let skew = |align: u64| if on_bank_zero { 0 } else { align };

        let (mut addresses, mut arrays, mut dynamic, mut dynamic_align) = (BTreeMap::new(), vec![], vec![], 1);
        let mut free = 2 * GAP;
        for line in module.lines().filter(|line| is_shared_variable(line)) {
            let name = symbol(line);
            let global = parsed.get_global(name.trim_matches('"')).unwrap();
            let ty = BasicTypeEnum::try_from(global.get_value_type()).unwrap();
            let align =
                number_after(line, ", align ").map_or(layout.get_abi_alignment(&ty).into(), |align| align as u64);
            let after_frame = launched_with(name).and_then(|kernel| {
                let header = module.lines().find(|line| is_kernel(line) && symbol(line) == kernel)?;
                Some(frame_size(module, header).next_multiple_of(align))
            });
            let fixed = first_number(module, line, "!absolute_symbol !").map(|address| address as u64);
            match (fixed.or(after_frame), layout.get_abi_size(&ty)) {
                (Some(address), _) => _ = addresses.insert(name, address),
                (None, 0) => {
                    dynamic.push(name);
                    dynamic_align = align.max(dynamic_align);
                }
                (None, size) => {
                    addresses.insert(name, free + skew(align));
                    arrays.push((free + skew(align), size));
                    free = (free + size + GAP).next_multiple_of(GAP / 2);
                }
            }
        }
        assert!(free + 2 * GAP < SHARED_BYTES, "too many shared variables");
        let dynamic_start = free + skew(dynamic_align);
        addresses.extend(dynamic.into_iter().map(|name| (name, dynamic_start)));
        Self { addresses, arrays, dynamic_start }
    }

    pub fn dynamic_start(&self, kernel: &str) -> u64 {
        let own = self.addresses.iter().find(|(name, _)| launched_with(name) == Some(kernel));
        own.map_or(self.dynamic_start, |(_, &address)| address)
    }
}

/// The kernel whose dynamic memory `variable` marks, right after its frame.
fn launched_with(variable: &str) -> Option<&str> {
    variable.strip_suffix(".dynamic").or_else(|| variable.strip_prefix("llvm.amdgcn.")?.strip_suffix(".dynlds"))
}

/// The size of the frame of the kernel that starts with `header`, or 0 if it has none.
pub fn frame_size(module: &str, header: &str) -> u64 {
    number_after(attributes(module, header), "\"amdgpu-lds-size\"=\"").unwrap_or(0) as u64
}

/// Aligns each shared variable for the widest access.
pub fn align_arrays(module: &str) -> String {
    let align = |line: &str| match number_after(line, ", align ") {
        Some(old @ ..16) if is_shared_variable(line) => line.replace(&format!(", align {old}"), ", align 16") + "\n",
        _ => format!("{line}\n"),
    };
    module.lines().map(align).collect()
}
