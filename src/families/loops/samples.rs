//! Small nests for tests.

use super::detect::{Forest, detect};
use super::model::Nest;
use super::refusal::Refusal;
use crate::analysis::cache::FunctionAnalyses;
use crate::llvm;

/// `for (i = 0; i < n; i++) for (j = 0; j < bound; j++) { body }`, with `%p` at `a[i][j]` and `%q` at `b[i][j]`.
pub fn two_loops(bound: &str, body: &str) -> String {
    format!(
        "declare void @unknown()
        define void @f(ptr noalias %a, ptr noalias %b, i64 %n) {{
          entry: br label %outer
          outer: %i = phi i64 [0, %entry], [%i.next, %row.end]
            %i.test = icmp slt i64 %i, %n
            br i1 %i.test, label %row, label %exit
          row: br label %inner
          inner: %j = phi i64 [0, %row], [%j.next, %latch]
            %j.test = icmp slt i64 %j, {bound}
            br i1 %j.test, label %body, label %row.end
          body: %p = getelementptr inbounds [1000 x double], ptr %a, i64 %i, i64 %j
            %q = getelementptr inbounds [1000 x double], ptr %b, i64 %i, i64 %j
            {body}
            br label %latch
          latch: %j.next = add nsw i64 %j, 1
            br label %inner
          row.end: %i.next = add nsw i64 %i, 1
            br label %outer
          exit: ret void
        }}"
    )
}

/// Detects the first outermost loop of the only function in `text`.
pub fn with_nest<T>(text: &str, test: impl FnOnce(&FunctionAnalyses<'_>, Result<Nest, Refusal>) -> T) -> T {
    let context = inkwell::context::Context::create();
    let module = llvm::Snapshot::take(&llvm::read(&context, "", text.as_bytes()).unwrap().module).module();
    let analyses = FunctionAnalyses::new(&module, module.definitions().next().unwrap().1);
    let forest = Forest::new(&analyses);
    test(&analyses, detect(&forest, &forest.outermost()[..1], 1000.0))
}
