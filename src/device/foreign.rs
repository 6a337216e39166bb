//! Memory that another library in this process owns, or reads.
//!
//! That library's streams are not known here. It shares the GPU's primary context, so waiting for the whole context
//! orders its work with this crate's.
#![allow(unsafe_code)]

use super::context::Context;
use super::libraries::driver::cuda;
use super::{Buffer, Device};
use crate::Result;

impl Context {
    fn finish_every_stream(&self) -> Result<()> {
        self.enter()?;
        // SAFETY: the call takes no argument.
        unsafe { cuda().cuCtxSynchronize() }.check("run a kernel or a copy")
    }
}

impl Device {
    /// A copy of `count` items of `size` bytes, made after all queued work, and finished on return.
    ///
    /// # Safety
    ///
    /// The items must be at `address` on this GPU.
    pub(crate) unsafe fn copy_of_foreign(&self, address: u64, count: usize, size: usize) -> Result<Buffer> {
        let buffer = self.allocate(count, size)?;
        self.context.finish_every_stream()?;
        if count > 0 {
            // SAFETY: the caller vouches for the source, and the target has just been allocated for as many bytes.
            unsafe { cuda().cuMemcpyDtoDAsync_v2(buffer.address(), address, count * size, self.context.stream.0) }
                .check("copy an array")?;
        }
        self.finish()?;
        Ok(buffer)
    }
}

impl Buffer {
    /// The address, for another library.
    pub(crate) fn foreign_address(&self) -> u64 {
        self.address()
    }

    pub(crate) fn gpu(&self) -> usize {
        self.context.info.number
    }

    /// Waits for the work that any library has queued, which may still use this buffer.
    pub(crate) fn wait_for_foreign_work(&self) -> Result<()> {
        self.context.finish_every_stream()
    }
}
