//! One run of a kernel: its parameters and its grid.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use super::Module;
use super::context::Stream;
use super::libraries::driver::cuda;
use crate::Result;

/// Threads in a block unless a launch says otherwise; `BLOCK` in `warp.cuh`.
pub(crate) const BLOCK: usize = 256;

/// One run of a kernel. Every parameter is an 8-byte word, or a struct of such words.
pub(crate) struct Launch<'a> {
    module: &'a Module,
    entry: &'static CStr,
    parameters: Vec<u64>,
    blocks: usize,
    threads: usize,
    shared_bytes: usize,
    pub(super) label: Label,
}

/// What the burble calls a piece of work, and how much of what it handles.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub(super) name: &'static str,
    pub(super) count: usize,
    pub(super) unit: &'static str,
}

impl Module {
    /// Prepares a run of `entry`. The parameters must be those that the template declares, with addresses of
    /// buffers as large as it expects: launchers in `gpu` answer for that.
    pub(crate) fn kernel(&self, entry: &'static CStr, parameters: &[u64]) -> Launch<'_> {
        let parameters = parameters.to_vec();
        let label = Label { name: "kernel", count: 0, unit: "items" };
        Launch { module: self, entry, parameters, blocks: 1, threads: BLOCK, shared_bytes: 0, label }
    }
}

impl Launch<'_> {
    /// Enough blocks for `count` threads.
    pub(crate) fn threads(self, count: usize) -> Self {
        self.blocks(count.div_ceil(BLOCK))
    }

    /// For a kernel whose threads stride over `count` items: as many blocks as the GPU runs at once, many times over.
    /// Short-lived blocks keep to one part of memory together, which in `benches/dense.rs` is 5% quicker.
    pub(crate) fn striding(self, count: usize) -> Result<Self> {
        const WAVES: usize = 256;
        let resident = self.module.resident_blocks(self.entry)?;
        Ok(self.blocks(count.div_ceil(BLOCK).min(WAVES * resident)))
    }

    /// For a kernel that strides over a number of items that only the device knows: the blocks that it runs at once.
    pub(crate) fn resident(self) -> Result<Self> {
        self.module.resident_blocks(self.entry).map(|blocks| self.blocks(blocks))
    }

    pub(crate) fn blocks(self, blocks: usize) -> Self {
        Self { blocks, ..self }
    }

    pub(crate) fn block_shape(self, threads: usize, shared_bytes: usize) -> Self {
        Self { threads, shared_bytes, ..self }
    }

    pub(crate) fn step(self, name: &'static str, count: usize, unit: &'static str) -> Self {
        Self { label: Label { name, count, unit }, ..self }
    }

    pub(super) fn queue(&self, stream: Stream) -> Result<()> {
        if self.blocks == 0 {
            return Ok(());
        }
        let function = self.module.function(self.entry, self.shared_bytes)?;
        let size = size_of_val(self.parameters.as_slice());
        // The driver's keys for "one parameter block" and "its size", then the end of the list.
        let [block_key, size_key] = [1, 2].map(std::ptr::without_provenance_mut::<c_void>);
        let mut extra = [block_key, self.parameters.as_ptr() as _, size_key, &raw const size as _, null_mut()];
        let blocks = u32::try_from(self.blocks).unwrap_or(u32::MAX);
        let (threads, shared) = (self.threads as u32, self.shared_bytes as u32);
        // SAFETY: the driver copies the parameters before it returns; see `Module::kernel` for their content.
        let status = unsafe {
            cuda().cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                threads,
                1,
                1,
                shared,
                stream.0,
                null_mut(),
                extra.as_mut_ptr(),
            )
        };
        status.check("launch a kernel")
    }
}
