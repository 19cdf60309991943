//! Where loops and their instructions are in the source.

use crate::analysis::cache::FunctionAnalyses;
use crate::analysis::control::loops::LoopId;
use crate::ir::{InstId, Op, SourceLocation};

/// The number by which the user names a loop: from 1, in the order in which the front end wrote the headers.
pub fn number_of(analyses: &FunctionAnalyses<'_>, id: LoopId) -> usize {
    let loops = &analyses.loops().loops;
    loops.iter().filter(|other| other.header <= loops[id].header).count()
}

pub fn location_of<'a>(analyses: &FunctionAnalyses<'a>, id: LoopId) -> Option<&'a SourceLocation> {
    let function = analyses.function;
    function[analyses.loops().loops[id].header].insts.iter().rev().find_map(|&inst| function[inst].users_location())
}

/// `line 7`, or `matrix.h:7` in another file than that of the loop `root`. For code that was inlined into the loop it
/// is the line of the call, as the inside of an accessor does not tell which access is meant.
pub fn line_of(analyses: &FunctionAnalyses<'_>, root: LoopId, id: InstId) -> Option<String> {
    // A phi has the line of a declaration, or of any one assignment.
    let inst = Some(&analyses.function[id]).filter(|inst| inst.op != Op::Phi)?;
    let (own, home) = (inst.source.as_ref()?, location_of(analyses, root));
    let deeper = home.map_or(0, |home| own.frames().count().saturating_sub(home.frames().count()));
    let at = own.frames().nth(deeper)?.users_frame()?;
    Some(if home.is_some_and(|home| home.file == at.file) { format!("line {}", at.line) } else { at.to_string() })
}
