//! Gets device memory from the driver, keeps some for reuse, and counts what is in use against a limit.
#![allow(unsafe_code)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::{Context, Handle, START};
use super::info::GpuInfo;
use super::libraries::driver::{cuda, fetch};
use super::libraries::types;
use crate::burble::{Activity, Timer};
use crate::host::lock;
use crate::{Error, Result};

/// Kernels load and store aligned runs of up to this many bytes, past an array's end, so allocations are rounded up.
const VECTOR_BYTES: u128 = 128;
/// Up to this many freed blocks are kept for a request of the same size. A tiny product would otherwise spend longer
/// in the driver's allocator than in its kernels, and a large one waits while the driver pieces memory together.
const MAX_SPARES: usize = 32;
/// Spares above this size go back to the driver before it is asked for as much, so keeping them raises no peak.
const SMALL_BYTES: usize = 64 << 10;

/// One allocation of the driver's.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) address: u64,
    pub(super) bytes: usize,
}

pub(super) struct Allocator {
    /// `None` on a GPU that has no memory pools, where giving memory back waits for the queued kernels.
    pool: Option<Handle<types::CUmemoryPool>>,
    limit: u64,
    /// Other programs may since have taken or given back some of this.
    free_at_start: u64,
    used: AtomicU64,
    peak: AtomicU64,
    /// Blocks that are free but have not gone back to the driver, oldest first.
    spares: Mutex<Vec<Block>>,
}

impl Allocator {
    /// The GPU's context must be the calling thread's.
    pub(super) fn new(gpu: &GpuInfo, limit: Option<u64>) -> Result<Self> {
        let pool = if gpu.has_memory_pools { Some(create_pool(gpu)?) } else { None };
        let mut total = 0;
        // SAFETY: the call writes two sizes.
        let free = unsafe { fetch(START, |free| cuda().cuMemGetInfo_v2(free, &mut total))? };
        Ok(Self {
            pool,
            limit: limit.unwrap_or(u64::MAX),
            free_at_start: free as u64,
            used: AtomicU64::new(0),
            peak: AtomicU64::new(0),
            spares: Mutex::default(),
        })
    }

    /// The bytes that are in use.
    pub(super) fn used(&self) -> u64 {
        self.used.load(Relaxed)
    }

    /// The most bytes that have been in use at once.
    pub(super) fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    /// How many more bytes can be expected to fit.
    pub(super) fn room(&self) -> u64 {
        self.limit.min(self.free_at_start).saturating_sub(self.used())
    }

    /// Counts `bytes` as in use, unless that would pass the limit. The test and the count are one step, so that two
    /// threads cannot pass the limit together. Returns the new total.
    fn reserve(&self, bytes: u128) -> Option<u64> {
        let bytes = u64::try_from(bytes).ok()?;
        let within_limit = |used: u64| used.checked_add(bytes).filter(|&total| total <= self.limit);
        let before = self.used.fetch_update(Relaxed, Relaxed, within_limit).ok()?;
        Some(before + bytes)
    }
}

/// A pool of memory on this GPU, which keeps what is freed: mapping memory again costs more than most kernels.
fn create_pool(gpu: &GpuInfo) -> Result<Handle<types::CUmemoryPool>> {
    let properties = types::CUmemPoolProps {
        allocation_type: types::CU_MEM_ALLOCATION_TYPE_PINNED,
        handle_types: 0,
        location_type: types::CU_MEM_LOCATION_TYPE_DEVICE,
        location_id: gpu.handle,
        win32_security_attributes: std::ptr::null_mut(),
        reserved: [0; 64],
    };
    let release_threshold = types::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    let mut never = u64::MAX;
    // SAFETY: the first call writes the handle, and the attribute is a `u64`.
    unsafe {
        let pool = fetch(START, |pool| cuda().cuMemPoolCreate(pool, &properties))?;
        cuda().cuMemPoolSetAttribute(pool, release_threshold, (&raw mut never).cast()).check(START)?;
        Ok(Handle(pool))
    }
}

impl Context {
    /// A block of at least `bytes`, with unspecified content.
    pub(super) fn allocate(&self, bytes: u128) -> Result<Block> {
        let allocator = &self.allocator;
        let bytes = bytes.max(1).next_multiple_of(VECTOR_BYTES);
        let Some(total) = allocator.reserve(bytes) else { return Err(self.refusal(bytes)) };
        let outcome = match self.take_spare(bytes as usize) {
            Some(spare) => Ok(Some(spare)),
            None => self.ask_driver(bytes as usize),
        };
        if let Ok(Some(block)) = outcome {
            allocator.peak.fetch_max(total, Relaxed);
            return Ok(block);
        }
        allocator.used.fetch_sub(bytes as u64, Relaxed);
        Err(outcome.err().unwrap_or_else(|| self.refusal(bytes)))
    }

    /// Takes back a block, which kernels that are queued on the main stream may still use.
    pub(super) fn free(&self, block: Block) {
        self.allocator.used.fetch_sub(block.bytes as u64, Relaxed);
        let mut spares = lock(&self.allocator.spares);
        spares.push(block);
        if spares.len() > MAX_SPARES {
            self.give_to_driver(spares.remove(0));
        }
    }

    /// The error for `wanted` more bytes that do not fit.
    pub(super) fn refusal(&self, wanted: u128) -> Error {
        let limit = self.allocator.limit;
        let bytes = wanted + u128::from(self.allocator.used());
        let available = match bytes > u128::from(limit) {
            true => format!("the memory limit of {limit} bytes"),
            false => format!("is free on the {}", self.info.name),
        };
        Error::OutOfMemory { bytes, available }
    }

    /// Gives all memory back to the driver, and waits for the main stream. Every block must have been freed.
    pub(super) fn release_memory(&mut self) {
        for spare in lock(&self.allocator.spares).drain(..) {
            self.give_to_driver(spare);
        }
        let _ = self.finish(self.stream);
        if let Some(pool) = self.allocator.pool.take() {
            // SAFETY: the pool is ours, and nothing is allocated from it.
            unsafe { cuda().cuMemPoolDestroy(pool.0) };
        }
    }

    /// The newest spare of exactly this size. If a large request finds none, the large spares are given back.
    fn take_spare(&self, bytes: usize) -> Option<Block> {
        let mut spares = lock(&self.allocator.spares);
        if let Some(place) = spares.iter().rposition(|spare| spare.bytes == bytes) {
            return Some(spares.remove(place));
        }
        if bytes > SMALL_BYTES {
            for spare in spares.extract_if(.., |spare| spare.bytes > SMALL_BYTES) {
                self.give_to_driver(spare);
            }
        }
        None
    }

    /// A new block, or `None` if the GPU has no room for it.
    fn ask_driver(&self, bytes: usize) -> Result<Option<Block>> {
        let _timer = Timer::new("allocate on the GPU", Activity::Allocation);
        self.enter()?;
        let mut address = 0;
        // SAFETY: the pool and the stream belong to the current context, and the call writes the address.
        let status = unsafe {
            match self.allocator.pool {
                Some(pool) => cuda().cuMemAllocFromPoolAsync(&mut address, bytes, pool.0, self.stream.0),
                None => cuda().cuMemAlloc_v2(&mut address, bytes),
            }
        };
        if status.is(types::CUDA_ERROR_OUT_OF_MEMORY) {
            return Ok(None);
        }
        status.check("allocate memory")?;
        Ok(Some(Block { address, bytes }))
    }

    fn give_to_driver(&self, block: Block) {
        let _timer = Timer::new("free on the GPU", Activity::Allocation);
        if self.allocator.pool.is_some() {
            if self.enter().is_ok() {
                // SAFETY: nothing else owns the block, and side streams join the main one before a launch returns.
                unsafe { cuda().cuMemFreeAsync(block.address, self.stream.0) };
            }
        } else if self.finish(self.stream).is_ok() {
            // SAFETY: nothing else owns the block, and the kernels that used it have ended.
            unsafe { cuda().cuMemFree_v2(block.address) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Allocator, AtomicU64, Mutex, Relaxed};

    #[test]
    fn threads_cannot_pass_the_limit_together() {
        let allocator = Allocator {
            pool: None,
            limit: 100,
            free_at_start: 1000,
            used: AtomicU64::new(0),
            peak: AtomicU64::new(0),
            spares: Mutex::default(),
        };
        let contend = || {
            for _ in 0..100_000 {
                if allocator.reserve(60).is_some() {
                    assert_eq!(allocator.used.fetch_sub(60, Relaxed), 60);
                }
            }
        };
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(contend);
            }
        });
        assert_eq!([allocator.reserve(100), allocator.reserve(1)], [Some(100), None]);
    }
}
