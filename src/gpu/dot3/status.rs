//! What the kernels tell the host between phases; `Status` in `dot3.cuh`.

use bytemuck::{Pod, Zeroable};

use super::bucket::Bucket;
use crate::Result;
use crate::device::{Buffer, Device};

const BUCKETS: usize = Bucket::ALL.len();

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Status {
    /// Not zero if phase1 may have left entries to the buckets.
    pub(super) any_waiting: u64,
    pub(super) longest_split: u64,
    pub(super) not_triangular: u64,
    pub(super) tasks: [u64; BUCKETS],
    pub(super) items: [u64; BUCKETS],
    cursors: [u64; BUCKETS + 1],
    totals: [[u64; 4]; 64],
}

impl Status {
    /// Waits for the kernels, and reads the start of `buffer`.
    pub(super) fn read(device: &Device, buffer: &Buffer) -> Result<Self> {
        Ok(*bytemuck::from_bytes(bytemuck::cast_slice(&device.read::<u64>(buffer, 0, size_of::<Self>() / 8)?)))
    }

    /// Whether every entry that waited for its mirror image was given a value by it.
    pub(super) fn is_balanced(&self) -> bool {
        self.totals().fold(0, u64::wrapping_add) == 0
    }

    /// The counters that a fused fold is spread over.
    pub(super) fn totals(&self) -> impl Iterator<Item = u64> {
        self.totals.into_iter().map(|counter| counter[0])
    }
}
