//! Ctrl-C, for the jobs that have something to finish first.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// The status with which a shell reports Ctrl-C.
pub const INTERRUPTED: u8 = 130;

/// From now on a first signal sets `stop`, and a second ends the process.
pub fn catch(stop: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, INTERRUPTED.into(), stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(())
}
