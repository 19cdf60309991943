//! What the program itself says of its variables: who runs each site, where the address goes, and when it is live.

pub mod allocas;
pub mod captures;
pub mod device;
pub mod escape;
pub mod gather;
pub mod kernels;
pub mod live;
mod overwrite;
mod read_only;
pub mod relocation;
pub mod runtime;
pub mod sites;
mod size;
#[cfg(test)]
mod tests;
pub mod variable;
