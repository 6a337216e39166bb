//! Copies between ordinary host memory and the device.
//!
//! The driver moves pageable memory through one thread at a few GB/s, and pinning it in place costs more than the copy.
//! So a large copy is shared among several threads, each with a [`Lane`].
#![allow(unsafe_code)]

use super::context::Context;
use super::lane::{COPY, Lane, STAGE_BYTES};
use super::libraries::driver::cuda;
use super::{Buffer, Device};
use crate::burble::{self, Activity, Timer};
use crate::{Result, host};

const MAX_LANES: usize = 16;
/// A lane has at least this much to move, which pays for its thread.
const MIN_LANE_BYTES: usize = 2 << 20;

/// The bytes that each lane takes of a copy, or `None` if the copy is too small to share.
fn lane_share(bytes: usize) -> Option<usize> {
    if bytes < MIN_LANE_BYTES {
        return None;
    }
    let lanes = (bytes / MIN_LANE_BYTES).min(MAX_LANES).min(rayon::current_num_threads());
    Some(bytes.div_ceil(lanes).next_multiple_of(2 * STAGE_BYTES))
}

impl Context {
    /// Waits for the main stream, gives each share of a copy a lane of its own, and waits for them all. `copy` is also
    /// given the number of its share.
    fn on_lanes<Share: Send>(
        &self,
        shares: impl Iterator<Item = Share>,
        copy: impl Fn(&Lane, usize, Share) -> Result<()> + Sync,
    ) -> Result<()> {
        self.finish(self.stream)?;
        let outcomes = host::map_each(shares.enumerate(), |(number, share)| {
            self.with_lane(|lane| {
                let queued = copy(lane, number, share);
                let finished = self.finish(lane.stream);
                queued.and(finished)
            })
        });
        outcomes.into_iter().collect()
    }
}

impl Device {
    /// A copy of `bytes` on the device.
    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let _timer = Timer::new("upload", Activity::Transfer).counting(bytes.len(), "bytes").moving(bytes.len());
        let buffer = self.allocate(bytes.len(), 1)?;
        let address = buffer.address();
        if let Some(share) = lane_share(bytes.len()) {
            self.context.on_lanes(bytes.chunks(share), |lane, number, bytes| {
                lane.upload(bytes, address + (number * share) as u64)
            })?;
        } else if !bytes.is_empty() {
            self.context.enter()?;
            let stream = self.context.stream.0;
            // SAFETY: both ranges are `bytes` long, and the driver has read pageable memory when it returns.
            unsafe { cuda().cuMemcpyHtoDAsync_v2(address, bytes.as_ptr().cast(), bytes.len(), stream) }.check(COPY)?;
            self.finish()?;
        }
        Ok(buffer)
    }
}

impl Buffer {
    /// Fills `bytes` from the start of the buffer, once every queued kernel has run.
    pub(crate) fn download(&self, bytes: &mut [u8]) -> Result<()> {
        let _operation = burble::operation("download");
        let _timer = Timer::new("download", Activity::Transfer).counting(bytes.len(), "bytes").moving(bytes.len());
        self.copy_out(0, bytes)
    }

    /// Fills `bytes` from the buffer, starting `skipped` bytes into it, once every queued kernel has run.
    pub(super) fn copy_out(&self, skipped: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(skipped + bytes.len() <= self.bytes());
        let context = &self.context;
        let address = self.address() + skipped as u64;
        if let Some(share) = lane_share(bytes.len()) {
            context.on_lanes(bytes.chunks_mut(share), |lane, number, bytes| {
                lane.download(lane.stream, address + (number * share) as u64, bytes)
            })?;
        } else if !bytes.is_empty() {
            context.with_lane(|lane| lane.download(context.stream, address, bytes))?;
        }
        Ok(())
    }
}
