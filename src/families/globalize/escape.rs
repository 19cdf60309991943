//! Which objects another thread may reach, and by what path.
//!
//! An address changes thread through a global, through code or memory outside the module, or as a
//! captured value of a region that the main thread hands to its workers. Whatever such an object
//! holds goes with it. Everything else stays in its thread.

use std::collections::VecDeque;

use index_vec::IndexVec;

use super::runtime::{DeviceRuntime, RuntimeCall, Threads};
use crate::analysis::memory::points_to::{Exposure, Object, ObjectId, Place, PointerFlow};
use crate::ir::Module;

/// The most steps of a path that are kept.
const MAX_PATH: usize = 12;

/// One step of an address on its way to another thread.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// It is put into an object, by an instruction or an initializer.
    Stored(Object, Option<Place>),
    /// It is passed, stored or returned to the outside.
    Exposed(Place),
    /// A region that these threads start captures it.
    Captured(Place, Threads),
}

#[derive(Clone, Copy)]
enum Route {
    /// It is a global, or the outside itself.
    Public,
    Direct(Step),
    Through(ObjectId, Step),
}

pub struct Escapes {
    /// The first step of a shortest path; `None` for an object that stays in its thread.
    routes: IndexVec<ObjectId, Option<Route>>,
}

impl Escapes {
    pub fn new(module: &Module, runtime: &DeviceRuntime<'_>, flow: &PointerFlow<Threads>) -> Self {
        let mut pending = VecDeque::new();
        for (id, object) in flow.objects() {
            match (object, flow.exposure(id)) {
                (Object::Local(_), Some(Exposure::At(place))) => {
                    pending.push_back((id, Route::Direct(Step::Exposed(place))))
                }
                (Object::Local(_), None | Some(Exposure::Held)) => {}
                _ => pending.push_back((id, Route::Public)),
            }
        }
        for instance in flow.instances() {
            for (id, inst) in module[instance.function].instructions() {
                if let Some(RuntimeCall::Parallel(region)) = runtime.classify(inst)
                    && region.shares_slots(instance.context)
                {
                    let step = Step::Captured(Place { function: instance.function, inst: id }, instance.context);
                    // The runtime copies the slots, so the array itself stays.
                    let captured = flow.points_to(instance, region.slots).flat_map(|array| flow.contents(array));
                    pending.extend(captured.map(|(object, _)| (object, Route::Direct(step))));
                }
            }
        }
        let mut routes: IndexVec<ObjectId, _> = flow.objects().map(|_| None).collect();
        while let Some((holder, route)) = pending.pop_front() {
            if routes[holder].is_none() {
                routes[holder] = Some(route);
                let through = |place| Route::Through(holder, Step::Stored(flow.object(holder), place));
                pending.extend(flow.contents(holder).map(|(held, place)| (held, through(place))));
            }
        }
        Self { routes }
    }

    /// How `object` may reach another thread, or `None` if it stays in its own.
    pub fn path(&self, object: ObjectId) -> Option<Vec<Step>> {
        let next = |route: &Route| if let Route::Through(holder, _) = *route { self.routes[holder] } else { None };
        let steps = std::iter::successors(Some(self.routes[object]?), next).filter_map(|route| match route {
            Route::Public => None,
            Route::Direct(step) | Route::Through(_, step) => Some(step),
        });
        Some(steps.take(MAX_PATH).collect())
    }
}
