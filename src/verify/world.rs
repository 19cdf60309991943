//! All that the source and the target are given alike: arguments, memory, objects, and what callees do.
//!
//! Each is an unknown function of some terms. Asked about `b` after `a`, one answers `if b == a { old } else { new }`, so
//! that the formula needs nothing but bit vectors.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::claims::Claims;
use super::program::{Modelled, Unsupported};
use super::undef::{IDENTITY_BITS, Picks, Set};
use crate::smt::semantics::{Object, Pointer};
use crate::smt::term::{Bits, Bool, Op, TermId, Terms, mask};

/// An object's identity says what a pointer is based on. It is 0 for one that memory or a callee supplied.
const TAG_BITS: u32 = 16;
/// The solver would not finish a larger formula.
const MAX_TERMS: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    None,
    Argument(usize),
    Global(usize),
    /// An alloca whose address others may see.
    Stack(usize),
    /// Any other alloca.
    Private(usize),
}

struct Cell<'t> {
    arguments: Vec<Bits<'t>>,
    own: Bits<'t>,
    value: Bits<'t>,
}

/// A global, or an alloca whose address is seen.
#[derive(Clone, Copy)]
pub struct Named<'t> {
    pub pointer: Pointer<'t>,
    pub tag: Tag,
    pub size: Option<u64>,
    pub align: u64,
}

pub struct World<'t> {
    pub terms: &'t Terms,
    pub pointer_bits: u32,
    /// Whether inputs may be undef, and whether any was asked for that could be.
    pub has_undef: bool,
    pub lacks_undef: bool,
    /// The inputs that never are.
    pub steady: Vec<String>,
    /// Whether the [claims](super::claims) of instructions may be false.
    pub breaks_claims: bool,
    /// Those of the target, once it has run.
    pub target_claims: Option<Claims>,
    /// What the target took from undef inputs, once it has run.
    pub target_picks: Option<Picks<'t>>,
    /// The inputs that have a set of values under their name alone.
    sets: IndexSet<String>,
    /// That the inputs are neither poison nor undef.
    pub plain: Vec<Bool<'t>>,
    /// Each with the object that it is about, if it matters only where that does.
    axioms: Vec<(Option<Object<'t>>, Bool<'t>)>,
    cells: FxHashMap<(String, Vec<u32>), Vec<Cell<'t>>>,
    named: IndexMap<String, Named<'t>>,
    /// Those that existed before the call.
    old_objects: Vec<Object<'t>>,
    /// Terms as another one, if any, plus a constant.
    sums: FxHashMap<TermId, (Option<TermId>, u128)>,
}

impl Tag {
    pub fn term(self, terms: &Terms) -> Bits<'_> {
        let (kind, index) = match self {
            Self::None => (0, 0),
            Self::Argument(index) => (1, index),
            Self::Global(index) => (2, index),
            Self::Stack(index) => (3, index),
            Self::Private(index) => (4, index),
        };
        terms.number(5 * index as u128 + kind, TAG_BITS)
    }
}

impl<'t> World<'t> {
    /// More tags of one kind would not fit their bits.
    pub const MAX_TAGS: usize = (1 << TAG_BITS) / 5;

    pub fn new(terms: &'t Terms, pointer_bits: u32, has_undef: bool) -> Self {
        let (plain, axioms, old_objects) = (Vec::new(), Vec::new(), Vec::new());
        let (lacks_undef, steady, target_picks, sets, cells, named, sums) = Default::default();
        Self {
            terms,
            pointer_bits,
            has_undef,
            lacks_undef,
            steady,
            breaks_claims: false,
            target_claims: None,
            target_picks,
            sets,
            plain,
            axioms,
            cells,
            named,
            old_objects,
            sums,
        }
    }

    /// `goal`, with what is true of the objects in it.
    pub fn with_axioms(&self, goal: Bool<'t>) -> Bool<'t> {
        let reached = self.terms.parts_where([goal.id()], |_| true);
        let is_reached =
            |own: Object<'t>| [own.start, own.end].iter().any(|side| reached.binary_search(&side.id()).is_ok());
        let relevant = self.axioms.iter().filter(|(subject, _)| subject.is_none_or(is_reached));
        self.terms.all(relevant.map(|&(_, axiom)| axiom).chain([goal]))
    }

    /// Once this fails, memory reads as nonsense, so nothing may be concluded.
    pub fn require_room(&self) -> Modelled<()> {
        if self.terms.count() <= MAX_TERMS {
            Ok(())
        } else {
            Err(Unsupported("the formula grows too large".to_owned()))
        }
    }

    pub fn address(&self, value: u128) -> Bits<'t> {
        self.terms.number(value, self.pointer_bits)
    }

    /// The unknown function called `name`.
    pub fn ask(&mut self, name: &str, arguments: &[Bits<'t>], width: u32) -> Bits<'t> {
        let key = (name.to_owned(), arguments.iter().map(|own| own.width()).chain([width]).collect());
        let (mut cells, mut earlier, mut known) = (self.cells.remove(&key).unwrap_or_default(), Vec::new(), None);
        for cell in &cells {
            let is_same = self.terms.all(cell.arguments.iter().zip(arguments).map(|(&a, &b)| self.equal(a, b)));
            match is_same.as_constant() {
                Some(true) => known = known.or(Some(cell.value)),
                Some(false) => {}
                None => earlier.push((is_same, cell.own)),
            }
        }
        let value = known.unwrap_or_else(|| {
            let own = self.terms.unknown_bits(width);
            let value = earlier.into_iter().rfold(own, |rest, (is_same, old)| is_same.ite(old, rest));
            cells.push(Cell { arguments: arguments.to_vec(), own, value });
            value
        });
        self.cells.insert(key, cells);
        value
    }

    pub fn whether(&mut self, name: &str, arguments: &[Bits<'t>]) -> Bool<'t> {
        self.ask(name, arguments, 1).bit_is_set(0)
    }

    /// Whether an input is poison, and whether it is undef.
    pub fn defects(&mut self, name: &str, arguments: &[Bits<'t>]) -> [Bool<'t>; 2] {
        let bits = self.ask(&format!("defects of {name}"), arguments, 2);
        self.plain.push(bits.is_zero());
        let may_vary = !self.steady.iter().any(|own| own == name);
        self.lacks_undef |= may_vary && !self.has_undef;
        [bits.bit_is_set(0), self.terms.truth(may_vary && self.has_undef) & bits.bit_is_set(1)]
    }

    /// The values of an input if it is undef. `plain` is its value if it is not.
    pub fn set(&mut self, name: &str, arguments: &[Bits<'t>], plain: Bits<'t>) -> Set<'t> {
        if !self.has_undef {
            return Set::everything(self.terms, plain.width());
        }
        let identity = if arguments.is_empty() {
            self.terms.number(self.sets.insert_full(name.to_owned()).0 as u128 + 1, IDENTITY_BITS)
        } else {
            // It is unknown, as equal addresses must have one set. The top bit keeps it from the numbered ones.
            self.terms.number(1, 1).concat(self.ask(&format!("set of {name}"), arguments, IDENTITY_BITS - 1))
        };
        let other = self.ask(&format!("another value of {name}"), arguments, plain.width());
        Set { identity, anchors: [plain, other.equals(plain).ite(!plain, other)] }
    }

    /// That of `null`, and of a pointer made of an integer's bytes. Nothing can be accessed through it.
    pub fn no_object(&self) -> Object<'t> {
        Object { identity: Tag::None.term(self.terms), start: self.address(0), end: self.address(0) }
    }

    /// Some object, or none. If it `is_old`, it is no alloca of this call.
    pub fn object(&mut self, name: &str, arguments: &[Bits<'t>], tag: Tag, is_old: bool) -> Object<'t> {
        let [start, end] = self.bounds(name, arguments);
        let object = Object { identity: tag.term(self.terms), start, end };
        let is_sound = !end.unsigned_less(start) & !(end - start).is_negative() & (!start.is_zero() | end.is_zero());
        self.axioms.push((Some(object), is_sound));
        if is_old && !self.old_objects.contains(&object) {
            self.axioms.extend(self.named.values().map(|named| (Some(object), named.admits(object))));
            self.old_objects.push(object);
        }
        object
    }

    pub fn bounds(&mut self, name: &str, arguments: &[Bits<'t>]) -> [Bits<'t>; 2] {
        ["start", "end"].map(|side| self.ask(&format!("{side} of {name}"), arguments, self.pointer_bits))
    }

    /// The object called `name`, made if it is new. `tag` is given its number.
    pub fn named(&mut self, name: &str, size: Option<u64>, align: u64, tag: fn(usize) -> Tag) -> Named<'t> {
        if let Some(&known) = self.named.get(name) {
            return known;
        }
        let tag = tag(self.named.len());
        let object = self.object(name, &[], tag, false);
        let Object { start, end, .. } = object;
        let named = Named { pointer: Pointer { address: start, provenance: object }, tag, size, align };
        let is_placed = !start.is_zero() & (start & self.address(u128::from(align) - 1)).is_zero();
        let has_size = size.map(|size| end.equals(start + start.number(size.into())));
        let apart = self.named.values().map(|other| are_apart(object, other.pointer.provenance));
        let is_ordered = !end.unsigned_less(start);
        self.axioms.push((None, self.terms.all(apart.chain(has_size).chain([is_placed, is_ordered]))));
        self.axioms.extend(self.old_objects.iter().map(|&old| (Some(old), named.admits(old))));
        self.named.insert(name.to_owned(), named);
        named
    }

    pub fn named_count(&self) -> usize {
        self.named.len()
    }

    pub fn stack(&self) -> impl Iterator<Item = Named<'t>> {
        self.named.values().copied().filter(|own| matches!(own.tag, Tag::Stack(_)))
    }

    /// `a - b`, as a constant where the two differ only by one.
    pub fn difference(&mut self, a: Bits<'t>, b: Bits<'t>) -> Bits<'t> {
        let ((x, above_x), (y, above_y)) = (self.sum(a.id()), self.sum(b.id()));
        if x == y { a.number(above_x.wrapping_sub(above_y)) } else { a - b }
    }

    pub fn equal(&mut self, a: Bits<'t>, b: Bits<'t>) -> Bool<'t> {
        match self.difference(a, b).as_constant() {
            Some(difference) => self.terms.truth(difference == 0),
            None => a.equals(b),
        }
    }

    fn sum(&mut self, id: TermId) -> (Option<TermId>, u128) {
        if let Some(&known) = self.sums.get(&id) {
            return known;
        }
        let node = self.terms.node(id);
        let (base, offset) = match node.op {
            Op::Constant(value) => (None, value),
            Op::Add | Op::Mul => match (node.op, self.sum(node.operands[0]), self.sum(node.operands[1])) {
                (Op::Add, (base, a), (None, b)) | (Op::Add, (None, a), (base, b)) => (base, a.wrapping_add(b)),
                (Op::Mul, (None, a), (None, b)) => (None, a.wrapping_mul(b)),
                _ => (Some(id), 0),
            },
            _ => (Some(id), 0),
        };
        *self.sums.entry(id).or_insert((base, offset & mask(node.sort.width().unwrap_or(0))))
    }
}

impl<'t> Named<'t> {
    /// Whether an object from before the call can lie there: it is this global, or else clear of it.
    fn admits(&self, old: Object<'t>) -> Bool<'t> {
        let own = self.pointer.provenance;
        let is_it = own.start.equals(old.start) & own.end.equals(old.end);
        if matches!(self.tag, Tag::Global(_)) { is_it | are_apart(own, old) } else { are_apart(own, old) }
    }
}

fn are_apart<'t>(a: Object<'t>, b: Object<'t>) -> Bool<'t> {
    !b.start.unsigned_less(a.end) | !a.start.unsigned_less(b.end)
}
