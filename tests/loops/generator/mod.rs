//! Random loop nests in C and Fortran.
//!
//! [`nests`] has the shapes, [`headers`] their loops, [`statements`] their bodies and [`arrays`] their cells. An
//! [`Idiom`] is no shape of its own: it acts wherever one of these four is made, so any idioms can meet in any shape.
//! The body is written as C, and [`fortran`] translates the part of C that the two languages have in common.

mod arrays;
mod batches;
mod borders;
mod c;
mod conditions;
mod fortran;
mod headers;
mod idiom;
mod kernel;
mod locals;
mod nests;
mod statements;
mod teams;
mod walks;

use std::collections::BTreeSet;

use fastrand::Rng;

pub use idiom::{Idiom, Platform};
use kernel::Kernel;

/// A kernel may miss an idiom that it was meant to have, and is then drawn again.
const ATTEMPTS: usize = 30;

/// A finished kernel.
pub struct Nest {
    /// Each function that is made from the kernel has this in its name, and no other does.
    pub name: String,
    pub idioms: BTreeSet<Idiom>,
    /// What the driver must know, as a line of `kernels.txt`.
    pub description: String,
    source: String,
}

impl Nest {
    /// A kernel with up to three idioms, which are among `only` if that is given.
    pub fn new(random: &mut Rng, number: usize, platform: Platform, only: Option<&[Idiom]>) -> Self {
        let mut choices = only.unwrap_or(&Idiom::ALL).to_vec();
        choices.retain(|&idiom| platform.has(idiom));
        random.shuffle(&mut choices);
        let count = random.choice([0, 1, 1, 1, 1, 2, 2, 3]).unwrap().max(usize::from(only.is_some()));
        // Most of the terms of a schedule are for dense nests, so these get more than their turn.
        let dense = (choices.contains(&Idiom::Dense) && random.u8(..5) == 0).then_some(Idiom::Dense);
        let wanted: BTreeSet<_> = choices.into_iter().take(count).chain(dense).collect();

        let name = format!("nest{number:02}");
        let draw = |random: &mut Rng| {
            let mut kernel = Kernel::new(random.fork(), platform, wanted.clone());
            let body = kernel.nests();
            let source =
                if kernel.is_c() { kernel.c_function(&name, &body) } else { kernel.fortran_module(&name, &body) };
            Self { name: name.clone(), description: kernel.description(&name), idioms: kernel.used, source }
        };
        let mut nest = draw(random);
        for _ in 1..ATTEMPTS {
            if wanted.is_subset(&nest.idioms) {
                break;
            }
            nest = draw(random);
        }
        nest.idioms.extend(platform.idiom());
        nest
    }
}

/// A source file with these kernels.
pub fn program(platform: Platform, nests: &[&Nest]) -> String {
    let prelude = if platform == Platform::Fortran { fortran::PRELUDE } else { c::PRELUDE };
    nests.iter().fold(prelude.to_owned(), |text, nest| text + "\n" + &nest.source)
}
