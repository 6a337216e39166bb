//! Reads a few words back from the device by a kernel that writes to pinned memory, which is quicker than a copy.
#![allow(unsafe_code)]

use super::{BLOCK, Buffer, Device, Module, Prelude, Ptr, PtrMut, Source, parameters, template};
use crate::burble::{Activity, Timer};
use crate::{Error, Result, host};

/// A longer read is an ordinary copy.
const MAX_REPORTED_BYTES: usize = 4096;

parameters! {
    struct Report<'a> for report { words: Ptr<'a, u32>, count: usize, pinned: PtrMut<'a, u32> }
}

template!(static REPORT = "common/report.cu", kernels: [Report], constants: [BLOCK]);

pub(crate) fn report_source() -> Source {
    REPORT.with(Prelude::new())
}

impl Device {
    /// `len` items of 4 or 8 bytes from `first` on, once every queued kernel has run.
    pub(crate) fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, first: usize, len: usize) -> Result<Vec<T>> {
        let _timer = Timer::new("read counts back", Activity::Waiting);
        let mut items = host::zeroed::<T>(len)?;
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut items);
        let skipped = first * size_of::<T>();
        if (1..=MAX_REPORTED_BYTES).contains(&bytes.len()) {
            let module = self.module(report_source())?;
            self.report(&module, buffer, skipped, bytes)?;
        } else {
            buffer.copy_out(skipped, bytes)?;
        }
        Ok(items)
    }

    /// Compiles a kernel afresh, runs it and checks what it wrote. That takes the compiler, the loader, the allocator
    /// and a copy in each direction.
    pub(crate) fn test(&self) -> Result<()> {
        let module = self.uncached_module(&report_source())?;
        let sent = *b"maskmul on a GPU";
        let mut returned = [0; 16];
        self.report(&module, &self.upload(&sent)?, 0, &mut returned)?;
        match returned == sent {
            true => Ok(()),
            false => Err(Error::Gpu { action: "run a test kernel", cause: "its result is wrong".into() }),
        }
    }

    /// Fills `bytes`, which are whole words, from `skipped` bytes into the buffer.
    fn report(&self, module: &Module, buffer: &Buffer, skipped: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(bytes.len() <= MAX_REPORTED_BYTES && skipped + bytes.len() <= buffer.bytes());
        let words = self.pointer(buffer)?.byte_add(skipped);
        self.context.with_lane(|lane| {
            // The GPU reaches pinned memory at the address that the host does.
            let pinned = Ptr::at(lane.pinned.0 as u64).cast_mut();
            let queued = module.launch(Report { words, count: bytes.len() / 4, pinned }).queue(self.context.stream);
            let finished = self.finish();
            queued.and(finished)?;
            // SAFETY: a stage is larger than `MAX_REPORTED_BYTES`, and the kernel that wrote it has ended.
            unsafe { lane.pinned.0.cast::<u8>().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
            Ok(())
        })
    }
}
