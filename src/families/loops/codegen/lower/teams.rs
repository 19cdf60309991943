//! A loop over threads as IR: code that any number of threads may run, each taking iterations until none is left.

use super::emit::Emitter;
use crate::families::loops::codegen::code::{Code, ForLoop, Pace};
use crate::families::loops::codegen::plan::Plan;
use crate::ir::{Flags, IntPredicate, Opcode, Outlined, Outlining, Type, Value};
use crate::poly::expr::Expr;

/// The bytes of `%eqopt.team`, and of that with its lines of progress.
const TEAM_BYTES: [u64; 2] = [64, 65 * 64];

/// The loop over threads that is open.
#[derive(Clone, Copy)]
pub struct Team {
    pub state: Value,
    pub counter: usize,
    pub has_front: bool,
}

impl<'a> Emitter<'a> {
    pub fn share_out(&mut self, plan: &'a Plan, own: &'a ForLoop) -> Option<()> {
        let (threads, has_front) = (plan.runtime.threads?, has_front(&own.body));
        let (first, last) = (self.number(&Expr::from(&own.first))?, self.number(&Expr::from(&own.last))?);
        let stack = self.builder.call(plan.runtime.save_stack, Type::Ptr(0), &[]);
        let state = self.builder.alloca(TEAM_BYTES[usize::from(has_front)], 64, 0).into();
        self.builder.call(threads.start, Type::Void, &[state, first, last, Value::int(Type::I1, has_front.into())]);
        let is_worth = self.is_worth_a_team(plan, &own.body);
        // Outlining fills in the code and its argument.
        self.builder.call(threads.fork, Type::Void, &[Value::null(0), Value::null(0), is_worth]);

        let (laid, outside) = (self.builder.function.layout.len(), (self.locals.clone(), self.areas.clone()));
        let start = self.block("team");
        self.builder.jump(start);
        self.builder.switch_to(start);
        self.team = Some(Team { state, counter: own.counter, has_front });
        self.with_private_areas(plan, state, &|this| this.repeat(plan, own))?;
        (self.team, (self.locals, self.areas)) = (None, outside);
        self.teams.push(Outlined { blocks: self.builder.function.layout[laid..].to_vec(), purpose: Outlining::Team });
        let end = self.block("team.end");
        self.builder.jump(end);
        self.builder.switch_to(end);
        self.builder.call(plan.runtime.restore_stack, Type::Void, &[stack.into()]);
        Some(())
    }

    /// The first thread takes the nest's own block. Another that gets none leaves the work to the rest.
    fn with_private_areas(
        &mut self,
        plan: &'a Plan,
        state: Value,
        work: &dyn Fn(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let private = &plan.memory.private;
        let Some((heap, shared)) = plan.heap.zip(self.borrowed).filter(|_| !private.is_empty()) else {
            self.lay_out(private, None);
            return work(self);
        };
        let is_first = self.builder.call(plan.runtime.threads?.claim, Type::I1, &[state]).into();
        let (before, [borrow, ready, give_back, done]) = (
            self.builder.block(),
            ["team.borrow", "team.ready", "team.return", "team.done"].map(|name| self.block(name)),
        );
        self.builder.branch(is_first, ready, borrow);
        self.builder.switch_to(borrow);
        let (own, has_block) = self.borrow(heap);
        self.builder.branch(has_block, ready, done);
        self.builder.switch_to(ready);
        let block = self.builder.phi(Type::Ptr(0), &[(shared, before), (own, borrow)]).into();
        self.lay_out(private, Some(block));
        work(self)?;
        self.builder.branch(is_first, done, give_back);
        self.builder.switch_to(give_back);
        self.builder.call(heap.give_back, Type::Void, &[block]);
        self.builder.jump(done);
        self.builder.switch_to(done);
        Some(())
    }

    fn is_worth_a_team(&mut self, plan: &Plan, body: &Code) -> Value {
        let Some((_, size)) = plan.team_sizes.iter().find(|&(&statement, _)| calls(body, statement)) else {
            return Value::int(Type::I1, 1);
        };
        let long = |value: i64| Value::int(Type::I64, value.into());
        let instances = size.factors.iter().fold(long(1), |product, (trips, block)| {
            let trips = self.polynomial(trips, Type::I64, |_| unreachable!("a size has no counter"));
            let trips = block.map_or(trips, |block| self.binary(Opcode::SMin, trips, long(block)));
            self.pure(Opcode::Mul, Flags::empty(), Type::I64, &[product, trips])
        });
        self.compare(IntPredicate::Sge, instances, long(size.least))
    }

    /// The value that a loop's counter takes after `counter`.
    pub fn following(&mut self, plan: &Plan, own: &ForLoop, counter: Value) -> Value {
        match self.team.zip(plan.runtime.threads).filter(|_| own.pace == Pace::Threads) {
            Some((team, threads)) => {
                let next = if team.has_front { threads.next_row } else { threads.next };
                self.builder.call(next, Type::I64, &[team.state, counter]).into()
            }
            None => self.binary(Opcode::Add, counter, Value::int(Type::I64, 1)),
        }
    }

    /// The body of a loop. In a wavefront it waits for the row before, and then lets the next row go on.
    pub fn paced(&mut self, plan: &'a Plan, own: &'a ForLoop) -> Option<()> {
        let Some((team, threads)) = self.team.zip(plan.runtime.threads).filter(|_| own.pace == Pace::Wavefront) else {
            return self.code(plan, &own.body);
        };
        let arguments = [team.state, self.counters[&team.counter], self.counters[&own.counter]];
        self.builder.call(threads.wait, Type::Void, &arguments);
        self.code(plan, &own.body)?;
        self.builder.call(threads.post, Type::Void, &arguments);
        Some(())
    }
}

fn has_front(code: &Code) -> bool {
    matches!(code, Code::For(own) if own.pace == Pace::Wavefront) || code.parts().into_iter().any(has_front)
}

fn calls(code: &Code, statement: usize) -> bool {
    matches!(code, Code::Instance(instance) | Code::Fill(instance) if instance.statement == statement)
        || code.parts().into_iter().any(|part| calls(part, statement))
}
