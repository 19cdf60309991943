//! Which pairs of instances a schedule tree puts in order.

use super::context::IslError;
use super::objects::{Relation, Universe};
use crate::poly::affine::Affine;
use crate::poly::schedule::ScheduleTree;
use crate::poly::sets::{Pairs, Tuple};

impl<'i> Universe<'i> {
    /// Those of `pairs` whose first instance may run before their second.
    ///
    /// Each node decides some pairs and hands the rest down, so the relations get smaller with depth.
    pub fn in_order(&self, pairs: Relation<'i>, tree: &ScheduleTree) -> Result<Relation<'i>, IslError> {
        let mut found = self.relation(&[]);
        let mut pending = vec![(pairs, tree)];
        while let Some((pairs, node)) = pending.pop() {
            if is_leaf(node) || pairs.is_empty()? {
                continue;
            }
            match node {
                ScheduleTree::Leaf(_) => {}
                ScheduleTree::Band { forms, step, child } => {
                    let times = self.times(forms.iter().map(|(statement, form)| (statement, form.clone())), *step);
                    found = found.union(pairs.clone().intersect(times.clone().before(times.clone())));
                    if !is_leaf(child) {
                        pending.push((pairs.intersect(times.clone().then(times.reverse())), child));
                    }
                }
                ScheduleTree::Sequence(children) => {
                    let places = children.iter().zip(0..).flat_map(|(child, place)| {
                        child.statements().into_iter().map(move |statement| (statement, Affine::from(place)))
                    });
                    let times = self.times(places, 1);
                    found = found.union(pairs.clone().intersect(times.clone().before(times)));
                    pending.extend(children.iter().map(|child| (pairs.clone(), child)));
                }
                ScheduleTree::Alternatives(children) => {
                    pending.extend(children.iter().map(|child| (pairs.clone(), child)));
                }
            }
        }
        Ok(found)
    }

    /// From each instance to its form over `step`, rounded down.
    fn times<'t>(&self, forms: impl Iterator<Item = (&'t Tuple, Affine)>, step: i64) -> Relation<'i> {
        let piece = |(statement, form): (&Tuple, Affine)| {
            let time = statement.next_counter();
            let formula = form.among(Affine::counter(time) * step, step);
            Pairs { from: statement.clone(), to: Tuple::unnamed([time]), formula }
        };
        self.relation(&Vec::from_iter(forms.map(piece)))
    }
}

fn is_leaf(node: &ScheduleTree) -> bool {
    matches!(node, ScheduleTree::Leaf(_))
}
