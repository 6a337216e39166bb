//! One run of a kernel: its parameters and its grid.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::{from_ref, null_mut, without_provenance_mut};

use super::context::Stream;
use super::libraries::driver::cuda;
use super::{Kernel, Module};
use crate::Result;

/// The threads of a block, unless a launch says otherwise.
pub(crate) const BLOCK: usize = 256;
/// The threads in a block of a resident kernel, which is a persistent one that takes many steps in one launch.
pub(crate) const RESIDENT_BLOCK: usize = 1024;

/// One run of a kernel. It keeps the buffers that its parameters point to borrowed until it has been queued.
#[must_use]
pub(crate) struct Launch<'a> {
    module: &'a Module,
    entry: &'static CStr,
    parameters: Box<dyn AnyParameters + 'a>,
    blocks: usize,
    block_threads: usize,
    shared_bytes: usize,
    /// True if all blocks must run at once.
    is_resident: bool,
    pub(super) label: Label,
}

/// A kernel's parameter struct, of which a launch needs only the bytes and where each field begins.
trait AnyParameters {
    fn field_offsets(&self) -> &'static [usize];
}

impl<Parameters: Kernel> AnyParameters for Parameters {
    fn field_offsets(&self) -> &'static [usize] {
        Self::FIELD_OFFSETS
    }
}

/// What the burble calls a piece of work, and how much of what it handles.
#[derive(Clone, Copy)]
pub(super) struct Label {
    pub(super) name: &'static str,
    pub(super) count: usize,
    pub(super) unit: &'static str,
}

impl Module {
    /// Prepares a run of one of the module's kernels. Its grid begins as one block of [`BLOCK`] threads.
    ///
    /// The types of the parameters were checked when the module was compiled. That each array is as long as the kernel
    /// expects is not checked: the launchers in `gpu` answer for it.
    pub(crate) fn launch<'a, Parameters: Kernel + 'a>(&'a self, parameters: Parameters) -> Launch<'a> {
        let entry = Parameters::ENTRY;
        let is_checked = self.template.kernels.iter().any(|kernel| kernel.entry == entry);
        assert!(is_checked, "{entry:?} is not listed among the kernels of {}", self.template.path);
        Launch {
            module: self,
            entry,
            parameters: Box::new(parameters),
            blocks: 1,
            block_threads: BLOCK,
            shared_bytes: 0,
            is_resident: false,
            label: Label { name: "kernel", count: 0, unit: "items" },
        }
    }
}

impl Launch<'_> {
    /// The threads of a block, and its dynamic shared memory. Set this before the size of the grid.
    pub(crate) fn block_shape(self, block_threads: usize, shared_bytes: usize) -> Self {
        Self { block_threads, shared_bytes, ..self }
    }

    /// The size of the grid. With no blocks, nothing is launched.
    pub(crate) fn blocks(self, blocks: usize) -> Self {
        Self { blocks, ..self }
    }

    /// Enough blocks for `count` threads.
    pub(crate) fn threads(self, count: usize) -> Self {
        let blocks = count.div_ceil(self.block_threads);
        self.blocks(blocks)
    }

    /// For a kernel whose threads stride over `count` items: as many blocks as the GPU runs at once, many times over.
    /// Short-lived blocks keep to one part of memory together, which in `benches/dense.rs` is 5% quicker.
    pub(crate) fn striding(self, count: usize) -> Result<Self> {
        const WAVES: usize = 256;
        let blocks = count.div_ceil(self.block_threads).min(WAVES * self.blocks_at_once()?);
        Ok(self.blocks(blocks))
    }

    /// For a kernel that strides over a number of items that only the device knows: the blocks that it runs at once.
    pub(crate) fn one_wave(self) -> Result<Self> {
        let blocks = self.blocks_at_once()?;
        Ok(self.blocks(blocks))
    }

    /// For a kernel that calls `grid_sync` of `common/grid.cuh`: a block of [`RESIDENT_BLOCK`] threads on each
    /// multiprocessor. The launch is cooperative, so the driver starts it only when all the blocks can run at once.
    pub(crate) fn resident(self) -> Self {
        Self { blocks: self.module.multiprocessors(), block_threads: RESIDENT_BLOCK, is_resident: true, ..self }
    }

    /// The burble's name for this launch, and the `count` of `unit`s by which it gives a rate.
    pub(crate) fn label(self, name: &'static str, count: usize, unit: &'static str) -> Self {
        Self { label: Label { name, count, unit }, ..self }
    }

    /// The blocks of this shape that the GPU runs at once.
    pub(crate) fn blocks_at_once(&self) -> Result<usize> {
        self.module.blocks_at_once(self.entry, self.block_threads, self.shared_bytes)
    }

    pub(super) fn queue(&self, stream: Stream) -> Result<()> {
        if self.blocks == 0 {
            return Ok(());
        }
        let function = self.module.function(self.entry, self.shared_bytes)?;
        let parameters = from_ref(&*self.parameters).cast::<c_void>().cast_mut();
        let blocks = u32::try_from(self.blocks).unwrap_or(u32::MAX);
        let threads = self.block_threads as u32;
        let shared = self.shared_bytes as u32;
        let status = if self.is_resident {
            let offsets = self.parameters.field_offsets().iter();
            let mut fields: Vec<_> = offsets.map(|&offset| parameters.wrapping_byte_add(offset)).collect();
            let fields = fields.as_mut_ptr();
            // SAFETY: the driver copies the parameters before it returns; see `Module::launch` for their content.
            unsafe { cuda().cuLaunchCooperativeKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream.0, fields) }
        } else {
            let mut size = size_of_val(&*self.parameters);
            // The driver takes a list of keys and values: key 1 is a block of parameters, key 2 its size, and 0 the end.
            let mut extra =
                [without_provenance_mut(1), parameters, without_provenance_mut(2), (&raw mut size).cast(), null_mut()];
            let extra = extra.as_mut_ptr();
            // SAFETY: as above.
            unsafe { cuda().cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream.0, null_mut(), extra) }
        };
        status.check("launch a kernel")
    }
}
