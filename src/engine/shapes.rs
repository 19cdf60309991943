//! The shape that the user declares for the blocks of a GPU kernel.

use std::fmt;
use std::str::FromStr;

use inkwell::module::Module;

use crate::error::Error;
use crate::gpu::launch::{ItemId, MAX_GROUP};
use crate::ir::Function;
use crate::llvm;

/// A promise that a kernel is launched only with blocks of one shape. With another it may go wrong.
///
/// As text it is `32x8` for all kernels, or `KERNEL=32x8` for one. Commas may stand for the `x`.
///
/// ```
/// let shape: eqopt::BlockShape = "transpose=32x8".parse()?;
/// assert_eq!((shape.kernel.as_deref(), shape.extents), (Some("transpose"), [32, 8, 1]));
/// # Ok::<(), eqopt::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BlockShape {
    /// The kernel, by its symbol or demangled. `None` stands for every kernel that no other shape names.
    pub kernel: Option<String>,
    /// The threads along x, y and z.
    pub extents: [u32; 3],
}

/// Writes `32x8`.
pub struct ShapeText(pub ItemId);

/// The same shapes, each with the symbol of its kernel in `module`.
pub fn with_symbols(shapes: &[BlockShape], module: &Module<'_>) -> Result<Vec<BlockShape>, Error> {
    let resolve = |shape: &BlockShape| {
        let kernel = shape.kernel.as_ref().map(|name| llvm::find_function(module, name)).transpose()?;
        Ok(BlockShape { kernel, ..*shape })
    };
    shapes.iter().map(resolve).collect()
}

/// The last of `shapes` that has the symbol of `kernel`, or else the last that has none.
pub fn of(shapes: &[BlockShape], kernel: &Function) -> Option<ItemId> {
    let last = |name: Option<&str>| shapes.iter().rfind(|shape| shape.kernel.as_deref() == name);
    last(Some(&kernel.name)).or_else(|| last(None)).map(|shape| shape.extents)
}

impl FromStr for BlockShape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refused = |reason: String| Error::BlockShape { text: text.to_owned(), reason };
        let (kernel, shape) = text.rsplit_once('=').map_or((None, text), |(kernel, shape)| (Some(kernel), shape));
        let extents: Option<Vec<u32>> = shape.split(['x', 'X', ',']).map(|extent| extent.trim().parse().ok()).collect();
        let extents = extents.filter(|extents| extents.len() <= 3 && !extents.contains(&0));
        let extents = extents.ok_or_else(|| refused("write it as 256, 32x8, 8x8x8 or KERNEL=32x8".to_owned()))?;
        if extents.iter().fold(1, |size: u32, &extent| size.saturating_mul(extent)) > MAX_GROUP {
            return Err(refused(format!("a block has at most {MAX_GROUP} threads")));
        }
        let extents = std::array::from_fn(|dimension| extents.get(dimension).copied().unwrap_or(1));
        Ok(Self { kernel: kernel.map(|kernel| kernel.trim().to_owned()), extents })
    }
}

impl fmt::Display for ShapeText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, y, 1] => write!(f, "{x}x{y}"),
            [x, y, z] => write!(f, "{x}x{y}x{z}"),
        }
    }
}
