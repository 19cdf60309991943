//! Which objects another thread may reach, and by what path.
//!
//! An address changes thread through a global, through code or memory outside the module, or as a
//! captured value of a region that the main thread hands to its workers. Whatever such an object
//! holds goes with it. Everything else stays in its thread.

use std::collections::VecDeque;

use index_vec::IndexVec;

use super::device::DeviceModule;
use super::runtime::Threads;
use crate::analysis::memory::points_to::{Exposure, Object, ObjectId, Place};

/// The most hops of a path that are kept.
const MAX_PATH: usize = 12;

/// One hop of an address on its way to another thread.
#[derive(Clone, Copy, Debug)]
pub enum Hop {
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
    Direct(Hop),
    Through(ObjectId, Hop),
}

pub struct Escapes {
    /// The first hop of a shortest path; `None` for an object that stays in its thread.
    routes: IndexVec<ObjectId, Option<Route>>,
}

impl Escapes {
    pub fn new(device: &DeviceModule<'_>) -> Self {
        let DeviceModule { module, runtime, flow, .. } = device;
        let mut pending = VecDeque::new();
        for (id, object) in flow.objects() {
            match (object, flow.exposure(id)) {
                (Object::Local(_), Some(Exposure::At(place))) => {
                    pending.push_back((id, Route::Direct(Hop::Exposed(place))))
                }
                (Object::Local(_), None | Some(Exposure::Held)) => {}
                _ => pending.push_back((id, Route::Public)),
            }
        }
        for instance in flow.instances() {
            for (id, inst) in module[instance.function].instructions() {
                if let Some(region) = runtime.region_of(inst)
                    && region.shares_slots(instance.context)
                {
                    let hop = Hop::Captured(instance.place(id), instance.context);
                    // The runtime copies the slots, so the array itself stays.
                    let captured = flow.points_to(instance, region.slots).flat_map(|array| flow.contents(array));
                    pending.extend(captured.map(|(object, _)| (object, Route::Direct(hop))));
                }
            }
        }
        let mut routes: IndexVec<ObjectId, _> = flow.objects().map(|_| None).collect();
        while let Some((holder, route)) = pending.pop_front() {
            if routes[holder].is_none() {
                routes[holder] = Some(route);
                let through = |place| Route::Through(holder, Hop::Stored(flow.object(holder), place));
                pending.extend(flow.contents(holder).map(|(held, place)| (held, through(place))));
            }
        }
        Self { routes }
    }

    /// How `object` may reach another thread, or `None` if it stays in its own.
    pub fn path(&self, object: ObjectId) -> Option<Vec<Hop>> {
        let next = |route: &Route| if let Route::Through(holder, _) = *route { self.routes[holder] } else { None };
        let hops = std::iter::successors(Some(self.routes[object]?), next).filter_map(|route| match route {
            Route::Public => None,
            Route::Direct(hop) | Route::Through(_, hop) => Some(hop),
        });
        Some(hops.take(MAX_PATH).collect())
    }
}
