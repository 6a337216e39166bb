//! Device memory that frees itself, and the count of what is in use.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUresult};

use super::context::{Context, check};
use super::{Device, lock};
use crate::{Error, Result};

/// Kernels load and store aligned runs of up to this many bytes, past an array's end, so allocations are rounded up.
const VECTOR_BYTES: usize = 128;
/// Up to this many freed buffers are kept for a request of the same size. A tiny product would otherwise spend longer
/// in the driver's allocator than in its kernels, and a large one waits while the driver pieces memory together.
const MOST_SPARES: usize = 32;
/// Spares above this size go back to the driver before it is asked for as much, so keeping them raises no peak.
const SMALL_BYTES: usize = 64 << 10;

/// Bytes allocated on a device, held under a limit.
pub(super) struct Ledger {
    limit: u64,
    /// What was free when the device was opened. Other programs may since have taken or given back some.
    free: u64,
    used: AtomicU64,
    peak: AtomicU64,
    /// Size and address of buffers that are free but have not gone back to the driver, oldest first.
    pub(super) spares: Mutex<Vec<(usize, u64)>>,
}

impl Ledger {
    pub(super) fn new(limit: Option<u64>, free: u64) -> Self {
        Self {
            free,
            limit: limit.unwrap_or(u64::MAX),
            used: AtomicU64::new(0),
            peak: AtomicU64::new(0),
            spares: Mutex::default(),
        }
    }

    /// The bytes in use, and the most that have been.
    pub(super) fn figures(&self) -> [u64; 2] {
        [self.used.load(Relaxed), self.peak.load(Relaxed)]
    }
}

/// An allocation on the device. It is freed in stream order, so it may be dropped while its kernels are queued.
pub(crate) struct Buffer {
    pub(super) context: Arc<Context>,
    address: u64,
    pub(super) bytes: usize,
}

impl Device {
    /// The address of a buffer, unless it is on another GPU.
    pub(crate) fn address(&self, buffer: &Buffer) -> Result<u64> {
        let refusal =
            || Error::Invalid("a matrix is on another GPU than this engine's; build a copy of it for each".into());
        self.info().is(&buffer.context.info).then_some(buffer.address).ok_or_else(refusal)
    }

    /// How many more bytes can be expected to fit.
    pub(crate) fn room(&self) -> usize {
        let Ledger { limit, free, used, .. } = &self.context.memory;
        limit.min(free).saturating_sub(used.load(Relaxed)) as usize
    }

    /// The error for `wanted` more bytes that do not fit.
    pub(crate) fn refusal(&self, wanted: u128) -> Error {
        let Ledger { limit, used, .. } = &self.context.memory;
        let bytes = wanted + u128::from(used.load(Relaxed));
        let available = match bytes > u128::from(*limit) {
            true => format!("the memory limit of {limit} bytes"),
            false => format!("is free on the {}", self.info().name),
        };
        Error::OutOfMemory { bytes, available }
    }

    /// Room for `count` items of `size` bytes, with unspecified content.
    pub(crate) fn allocate(&self, count: usize, size: usize) -> Result<Buffer> {
        let (context, ledger) = (&self.context, &self.context.memory);
        let wanted = (count as u128 * size as u128).max(1).next_multiple_of(VECTOR_BYTES as u128);
        if wanted + u128::from(ledger.used.load(Relaxed)) > u128::from(ledger.limit) {
            return Err(self.refusal(wanted));
        }
        let (mut address, bytes, mut spares) = (0, wanted as usize, lock(&ledger.spares));
        if let Some(place) = spares.iter().rposition(|spare| spare.0 == bytes) {
            address = spares.remove(place).1;
        } else {
            if bytes > SMALL_BYTES {
                spares.extract_if(.., |spare| spare.0 > SMALL_BYTES).for_each(|spare| context.free(spare.1));
            }
            drop(spares);
            context.enter()?;
            // SAFETY: the pool and the stream belong to the current context.
            match unsafe { sys::cuMemAllocFromPoolAsync(&mut address, bytes, context.pool.0, context.stream.0) } {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY => return Err(self.refusal(wanted)),
                status => check("allocate memory", status)?,
            }
        }
        ledger.peak.fetch_max(ledger.used.fetch_add(bytes as u64, Relaxed) + bytes as u64, Relaxed);
        Ok(Buffer { context: context.clone(), address, bytes })
    }

    /// Room for `count` items of `size` bytes, all zero.
    pub(crate) fn allocate_zeroed(&self, count: usize, size: usize) -> Result<Buffer> {
        let buffer = self.allocate(count, size)?;
        self.context.enter()?;
        // SAFETY: the range is the whole allocation.
        let status = unsafe { sys::cuMemsetD32Async(buffer.address, 0, buffer.bytes / 4, self.context.stream.0) };
        check("clear memory", status).map(|()| buffer)
    }
}

impl Buffer {
    /// The device address, as kernels take it.
    pub(crate) fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.context.memory.used.fetch_sub(self.bytes as u64, Relaxed);
        let mut spares = lock(&self.context.memory.spares);
        spares.push((self.bytes, self.address));
        if spares.len() > MOST_SPARES {
            self.context.free(spares.remove(0).1);
        }
    }
}

impl Context {
    pub(super) fn free(&self, address: u64) {
        if self.enter().is_ok() {
            // SAFETY: nothing else owns the allocation, and side streams join the main one before a launch returns.
            unsafe { sys::cuMemFreeAsync(address, self.stream.0) };
        }
    }
}
