//! Testing conditions on data ahead of the loops that they do not change in.

use super::cursor::{Cursor, Window};
use super::{Body, Scanner};
use crate::families::loops::codegen::code::{Code, GuardTest};
use crate::families::loops::model::Guard;
use crate::families::loops::schedule::{Mask, Tile};

impl<'a> Scanner<'a> {
    /// Tests ahead of `code` the guards that all the instances of `tile` share.
    pub(super) fn unswitch(&self, tile: Tile, cursor: &Cursor, code: Body<'_, 'a>) -> Option<Code> {
        let table = self.schedule.table;
        let is_shared = |guard: &Guard| table.statements(tile).all(|placed| table.guards(placed).contains(guard));
        let shared = table.guards(table.statements(tile).next()?).iter().copied().filter(is_shared);
        let guards = self.steady_guards(shared, tile, 0, cursor);
        let code = if guards.is_empty() { code(self, cursor)? } else { code(self, &cursor.passing(&guards))? };
        Some(Code::guarded(Vec::new(), guards, code, Code::NOTHING))
    }

    /// The tests of a guard for all the instances of a block in which only the coordinates of `varying` take several values.
    fn guard_tests(&self, guard: Guard, varying: Mask, cursor: &Cursor) -> Option<Vec<GuardTest>> {
        let Some(buffer) = self.memory.buffers.get(&guard.slot) else {
            return Some(vec![GuardTest { guard, index: None }]);
        };
        let mut points = vec![cursor.clone()];
        for coordinate in buffer.digits().into_iter().map(|digit| digit.coordinate) {
            let window = cursor.window(coordinate).filter(|own| own.size == 1 || varying >> coordinate & 1 == 1)?;
            let narrow = |(point, offset): (&Cursor, i64)| {
                let own = Window { coordinate, start: window.start.offset(offset)?, size: 1 };
                Some(Cursor { windows: [&point.windows[..], &[own]].concat(), ..point.clone() })
            };
            let offsets = points.iter().flat_map(|point| (0..window.size).map(move |offset| (point, offset)));
            points = offsets.map(narrow).collect::<Option<_>>()?;
        }
        points.iter().map(|point| Some(GuardTest { guard, index: Some(point.buffer_index(buffer)?) })).collect()
    }

    /// The tests, not yet made, of those `guards` that keep their values throughout `tile`.
    pub(super) fn steady_guards(
        &self,
        guards: impl Iterator<Item = Guard>,
        tile: Tile,
        varying: Mask,
        cursor: &Cursor,
    ) -> Vec<GuardTest> {
        let mut tests = Vec::new();
        for guard in guards.filter(|&guard| !self.schedule.table.sets(tile, guard)) {
            for test in self.guard_tests(guard, varying, cursor).into_iter().flatten() {
                if !cursor.passed.contains(&test) && !tests.contains(&test) {
                    tests.push(test);
                }
            }
        }
        tests
    }
}
