//! Type-based alias analysis: what the `!tbaa` tag of a load or store says of the type that it moves.
//!
//! A tag is `(enclosing type, accessed type, offset)`, and a scalar type is `(name, parent, 0)`. So clang's `int`
//! has the lineage `int`, `omnipotent char`, `Simple C/C++ TBAA`. The last, the root, has nothing but a name.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::ir::{Inst, MetadataNode};

/// The longest lineage that is read. It also ends a cycle.
const MAX_LINEAGE: usize = 32;

/// An accessed type, and each type that may alias it from there up to the root.
pub struct Lineage<'a>(SmallVec<[&'a Arc<MetadataNode>; 4]>);

impl<'a> Lineage<'a> {
    /// `None` without a tag, or for one in another format.
    pub fn of(access: &'a Inst) -> Option<Self> {
        let accessed = access.metadata.get("tbaa")?.node(1);
        let types: SmallVec<[_; 4]> = std::iter::successors(accessed, |ty| ty.node(1)).take(MAX_LINEAGE).collect();
        let is_whole = types.last()?.operands.len() == 1 && types.iter().all(|ty| ty.string(0).is_some());
        is_whole.then_some(Self(types))
    }

    /// The accessed type comes first, and the root last.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &'a str> + use<'a, '_> {
        self.0.iter().filter_map(|&ty| ty.string(0))
    }

    /// Whether both are of one language, and neither type is the other or above it.
    pub fn excludes(&self, other: &Self) -> bool {
        self.0.last() == other.0.last() && !self.0.contains(&other.0[0]) && !other.0.contains(&self.0[0])
    }
}

/// Whether the language's type rules keep two accesses apart.
pub fn differ_in_type(a: &Inst, b: &Inst) -> bool {
    Lineage::of(a).zip(Lineage::of(b)).is_some_and(|(a, b)| a.excludes(&b))
}

/// Whether an access is tagged as one to a member of a struct.
pub fn is_field(access: &Inst) -> bool {
    access.metadata.get("tbaa").is_some_and(|tag| tag.node(0) != tag.node(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Access, Metadata, Op, Type, Value};

    fn ty(name: &str, parent: Option<&Arc<MetadataNode>>) -> Arc<MetadataNode> {
        let parent = parent.cloned().map(Metadata::Node);
        MetadataNode::new(Vec::from_iter([Metadata::String(name.into())].into_iter().chain(parent)))
    }

    fn load(enclosing: &Arc<MetadataNode>, accessed: &Arc<MetadataNode>) -> Inst {
        let mut load = Inst::new(Op::Load(Access::plain(1)), Type::I8, [Value::Arg(0)]);
        load.metadata.set("tbaa", MetadataNode::new([enclosing, accessed].map(|ty| Metadata::Node(ty.clone()))));
        load
    }

    #[test]
    fn only_unrelated_types_of_one_language_differ() {
        let byte = ty("char", Some(&ty("C", None)));
        let (int, float) = (ty("int", Some(&byte)), ty("float", Some(&byte)));
        let real = ty("real", Some(&ty("Fortran", None)));
        let nameless = MetadataNode::new([Metadata::Null, Metadata::Node(byte.clone())]);
        let field = load(&ty("struct", None), &int);
        let [byte, int, float, real, nameless] = [byte, int, float, real, nameless].map(|ty| load(&ty, &ty));
        let untagged = Inst { metadata: Default::default(), ..int.clone() };

        assert!(Lineage::of(&int).unwrap().names().eq(["int", "char", "C"]));
        assert!(differ_in_type(&int, &float) && differ_in_type(&field, &float));
        for other in [&int, &field, &byte, &real, &nameless, &untagged] {
            assert!(!differ_in_type(&int, other) && !differ_in_type(other, &int));
        }
        assert!(is_field(&field) && !is_field(&int) && !is_field(&untagged));
    }
}
