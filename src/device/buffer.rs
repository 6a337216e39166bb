//! Device memory that frees itself.
#![allow(unsafe_code)]

use std::sync::Arc;

use super::allocator::Block;
use super::context::Context;
use super::libraries::driver::cuda;
use super::{Device, Ptr};
use crate::{Error, Result};

/// An allocation on the device. It is freed in stream order, so it may be dropped while its kernels are queued.
pub(crate) struct Buffer {
    pub(super) context: Arc<Context>,
    block: Block,
}

impl Device {
    /// Room for `count` items of `size` bytes, with unspecified content.
    pub(crate) fn allocate(&self, count: usize, size: usize) -> Result<Buffer> {
        let block = self.context.allocate(count as u128 * size as u128)?;
        Ok(Buffer { context: self.context.clone(), block })
    }

    /// Room for `count` items of `size` bytes, all zero.
    pub(crate) fn allocate_zeroed(&self, count: usize, size: usize) -> Result<Buffer> {
        let buffer = self.allocate(count, size)?;
        let words = buffer.bytes() / size_of::<u32>();
        self.context.enter()?;
        // SAFETY: the range is the whole allocation.
        unsafe { cuda().cuMemsetD32Async(buffer.address(), 0, words, self.context.stream.0) }.check("clear memory")?;
        Ok(buffer)
    }

    /// A pointer to a buffer, unless it is on another GPU.
    pub(crate) fn pointer<'a, T>(&self, buffer: &'a Buffer) -> Result<Ptr<'a, T>> {
        let engine = self.info().number;
        let matrix = buffer.context.info.number;
        if matrix == engine { Ok(buffer.ptr()) } else { Err(Error::OnAnotherGpu { matrix, engine }) }
    }

    /// How many more bytes can be expected to fit.
    pub(crate) fn room(&self) -> usize {
        self.context.allocator.room() as usize
    }

    /// The error for `wanted` more bytes that do not fit.
    pub(crate) fn refusal(&self, wanted: u128) -> Error {
        self.context.refusal(wanted)
    }
}

impl Buffer {
    /// The device address.
    pub(super) fn address(&self) -> u64 {
        self.block.address
    }

    /// The size, which may be more than was asked for.
    pub(super) fn bytes(&self) -> usize {
        self.block.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.context.free(self.block);
    }
}
