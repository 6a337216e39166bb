//! Keeps the end of the process from tearing NVRTC down under a thread that is still compiling.
//!
//! `exit` runs the destructors of NVRTC's static objects while other threads go on. So a hook that runs before them
//! tells those threads to give up, and waits until they have left NVRTC.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{PoisonError, RwLock};

static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// A background thread holds this for reading while it is in NVRTC.
static IN_NVRTC: RwLock<()> = RwLock::new(());

pub(super) fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst)
}

/// Runs `compile` on a thread that nobody joins, unless the process has begun to exit.
pub(super) fn unless_exiting<Out>(compile: impl FnOnce() -> Out) -> Option<Out> {
    let _inside = IN_NVRTC.read().unwrap_or_else(PoisonError::into_inner);
    if is_exiting() {
        return None;
    }
    register_hook();
    Some(compile())
}

/// Hooks and destructors run latest first, and NVRTC makes static objects as it goes. So this is called again after
/// each of its steps.
pub(super) fn register_hook() {
    // Windows ends the other threads before it runs a library's destructors.
    #[cfg(unix)]
    {
        unsafe extern "C" {
            safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
        }
        extern "C" fn wait_for_compilers() {
            IS_EXITING.store(true, SeqCst);
            drop(IN_NVRTC.write());
        }
        atexit(wait_for_compilers);
    }
}
