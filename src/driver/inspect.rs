//! Checking and printing the module between rounds.

use super::rounds::{ROUNDS, Round};
use crate::engine::options::{Inspection, Options};
use crate::error::Error;
use crate::ir::{self, Module};
use crate::llvm::{self, Listing, Snapshot};

const ALL: &str = "all";

pub fn require_known_rounds(inspection: &Inspection) -> Result<(), Error> {
    let known = || ROUNDS.iter().map(|round| round.name).chain([ALL]);
    match inspection.print_after.iter().find(|&name| !known().any(|known| known == name)) {
        Some(name) => Err(Error::unknown("round", name, known())),
        None => Ok(()),
    }
}

/// `module` is the copy of `snapshot` as `round` left it.
pub fn after_round(round: &Round, options: &Options, snapshot: &Snapshot<'_>, module: &Module) -> Result<(), Error> {
    let Inspection { verify_each, print_after, printer } = &options.inspection;
    let printer = printer.as_ref().filter(|_| print_after.iter().any(|name| name == round.name || name == ALL));
    if printer.is_none() && !verify_each {
        return Ok(());
    }
    // LLVM cannot be trusted with a function that is malformed.
    for (_, function) in module.definitions().filter(|&(id, _)| module.has_changed(id, &snapshot.taken().functions.raw))
    {
        if let Err(fault) = ir::verify(module, function) {
            return Err(Error::Internal(format!(
                "function `{}`: {fault}\n{}",
                function.name,
                module.display(function)
            )));
        }
    }
    let preview = snapshot.preview(module)?;
    if let Some(print) = printer {
        let listings = options.only_functions.iter().filter_map(|name| Listing::of(&preview, name));
        let text: String = match options.only_functions.is_empty() {
            true => preview.to_string(),
            false => listings.map(|listing| listing.text).collect(),
        };
        print(&format!("; *** IR after the round `{}` ***\n{text}", round.name));
    }
    if *verify_each { llvm::verify(&preview) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use inkwell::context::Context;

    use super::*;
    use crate::ir::{FuncId, InstId, Op, Ordering};

    #[test]
    fn a_bad_edit_is_caught_only_when_each_round_is_verified() {
        let (context, text) = (Context::create(), "define i8 @f(ptr %p) { %a = load i8, ptr %p\n ret i8 %a }");
        let input = llvm::read(&context, "test.ll", text.as_bytes()).unwrap().module;
        let (snapshot, mut options) = (Snapshot::take(&input), Options::default());
        let (function, load) = (FuncId::new(0), InstId::new(0));
        let (mut malformed, mut invalid) = (snapshot.module(), snapshot.module());
        malformed[function].retain(|id| id != load);
        // Only LLVM knows that a load cannot release.
        invalid[function][load].op = Op::Load(ir::Access { ordering: Ordering::Release, ..ir::Access::plain(1) });
        assert!(after_round(&ROUNDS[0], &options, &snapshot, &malformed).is_ok());

        options.inspection.verify_each = true;
        let complaint = |module| after_round(&ROUNDS[0], &options, &snapshot, module).unwrap_err().to_string();
        assert!(complaint(&malformed).contains("function `f`: operand 0 of %1 is erased"));
        assert!(complaint(&invalid).contains("does not verify"));
    }
}
