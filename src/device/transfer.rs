//! Copies between ordinary host memory and the device.
//!
//! The driver moves pageable memory through one thread at a few GB/s, and pinning it in place costs more
//! than the copy. So large copies go through lanes: threads that each keep two small pinned buffers, and
//! fill one while the other is on the bus.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::time::Instant;

use cudarc::driver::sys;

use super::context::{Context, Event, Handle, Stream, check, fetch};
use super::{Buffer, Device, lock};
use crate::burble::{self, Rate};
use crate::{Result, host};

const STAGE_BYTES: usize = 1 << 20;
const MOST_LANES: usize = 16;
/// A lane has this much to move at least, which pays for its thread.
const LANE_BYTES: usize = 4 << 20;
/// Up to this much is read back by `report.cu`.
const REPORTED_BYTES: usize = 4096;
const COPY: &str = "copy memory";

pub(super) struct Lane {
    stream: Stream,
    pinned: Handle<*mut c_void>,
    /// For each of the two stages, the end of its last copy.
    copied: [Event; 2],
}

impl Lane {
    fn new(context: &Context) -> Result<Self> {
        let (stream, copied) = (context.new_stream()?, [context.new_event()?, context.new_event()?]);
        // SAFETY: the call writes the pointer.
        let pinned = unsafe { fetch("pin host memory", |start| sys::cuMemHostAlloc(start, 2 * STAGE_BYTES, 0))? };
        Ok(Self { stream, pinned: Handle(pinned), copied })
    }

    pub(super) fn release(self) {
        // SAFETY: an idle lane has no copy in flight, and `self` is consumed.
        unsafe {
            sys::cuMemFreeHost(self.pinned.0);
            sys::cuStreamDestroy_v2(self.stream.0);
            self.copied.iter().for_each(|event| _ = sys::cuEventDestroy_v2(event.0));
        }
    }

    fn stage(&self, piece: usize) -> (*mut u8, sys::CUevent) {
        (self.pinned.0.cast::<u8>().wrapping_add(piece % 2 * STAGE_BYTES), self.copied[piece % 2].0)
    }

    fn upload(&self, source: &[u8], address: u64) -> Result<()> {
        for (piece, bytes) in source.chunks(STAGE_BYTES).enumerate() {
            let ((stage, copied), target) = (self.stage(piece), address + (piece * STAGE_BYTES) as u64);
            // SAFETY: the stage holds `STAGE_BYTES`, and is written only once its last copy has ended.
            unsafe {
                check(COPY, sys::cuEventSynchronize(copied))?;
                stage.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                check(COPY, sys::cuMemcpyHtoDAsync_v2(target, stage.cast(), bytes.len(), self.stream.0))?;
                check(COPY, sys::cuEventRecord(copied, self.stream.0))?;
            }
        }
        Ok(())
    }

    fn download(&self, stream: Stream, address: u64, target: &mut [u8]) -> Result<()> {
        let len = target.len();
        let request = |piece: usize| {
            let ((stage, copied), start) = (self.stage(piece), piece * STAGE_BYTES);
            if start >= len {
                return Ok(());
            }
            let (source, bytes) = (address + start as u64, STAGE_BYTES.min(len - start));
            // SAFETY: the stage holds `STAGE_BYTES`, and the piece that it held before has been taken out.
            unsafe {
                check(COPY, sys::cuMemcpyDtoHAsync_v2(stage.cast(), source, bytes, stream.0))?;
                check(COPY, sys::cuEventRecord(copied, stream.0))
            }
        };
        request(0)?;
        for (piece, bytes) in target.chunks_mut(STAGE_BYTES).enumerate() {
            request(piece + 1)?;
            let (stage, copied) = self.stage(piece);
            // SAFETY: the stage is read only once its copy has ended.
            unsafe {
                check(COPY, sys::cuEventSynchronize(copied))?;
                stage.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
            }
        }
        Ok(())
    }
}

/// The bytes that each lane takes of a copy, or `None` if the copy is too small for lanes.
fn lane_share(bytes: usize) -> Option<usize> {
    let lanes = || (bytes / LANE_BYTES).min(MOST_LANES).min(rayon::current_num_threads());
    (bytes >= LANE_BYTES).then(|| bytes.div_ceil(lanes()).next_multiple_of(2 * STAGE_BYTES))
}

impl Context {
    fn with_lane(&self, copy: impl FnOnce(&Lane) -> Result<()>) -> Result<()> {
        self.enter()?;
        let idle = lock(&self.idle_lanes).pop();
        let lane = idle.map_or_else(|| Lane::new(self), Ok)?;
        let outcome = copy(&lane);
        lock(&self.idle_lanes).push(lane);
        outcome
    }

    /// Gives each share of a copy a lane of its own, and waits for them all.
    fn on_lanes<Share: Send>(
        &self,
        shares: impl Iterator<Item = Share>,
        copy: impl Fn(&Lane, usize, Share) -> Result<()> + Sync,
    ) -> Result<()> {
        self.finish(self.stream)?;
        let outcomes = host::map_each(shares.enumerate(), |(index, share)| {
            self.with_lane(|lane| copy(lane, index, share).and(self.finish(lane.stream)))
        });
        outcomes.into_iter().collect()
    }
}

impl Device {
    pub(crate) fn upload(&self, bytes: &[u8]) -> Result<Buffer> {
        let (_span, start) = (burble::span!("upload"), Instant::now());
        let buffer = self.allocate(bytes.len(), 1)?;
        let (context, address) = (&self.context, buffer.address());
        if let Some(share) = lane_share(bytes.len()) {
            context.on_lanes(bytes.chunks(share), |lane, index, bytes| {
                lane.upload(bytes, address + (index * share) as u64)
            })?;
        } else if !bytes.is_empty() {
            context.enter()?;
            // SAFETY: both ranges are `bytes` long, and the driver has read pageable memory when it returns.
            check(COPY, unsafe {
                sys::cuMemcpyHtoDAsync_v2(address, bytes.as_ptr().cast(), bytes.len(), context.stream.0)
            })?;
            self.finish()?;
        }
        burble::say!("  upload: {}", Rate::new(bytes.len(), "bytes", start.elapsed()));
        Ok(buffer)
    }

    /// `len` items of 4 or 8 bytes from `first` on, once every queued kernel has run. It leaves no line in the burble.
    pub(crate) fn read<T: bytemuck::Pod>(&self, buffer: &Buffer, first: usize, len: usize) -> Result<Vec<T>> {
        let (mut items, skipped) = (host::zeroed::<T>(len)?, first * size_of::<T>());
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut items);
        if !(1..=REPORTED_BYTES).contains(&bytes.len()) {
            return buffer.copy_out(skipped, bytes).map(|()| items);
        }
        assert!(skipped + bytes.len() <= buffer.bytes);
        let module = self.reporter()?;
        self.context.with_lane(|lane| {
            let parameters = [buffer.address() + skipped as u64, bytes.len() as u64 / 4, lane.pinned.0 as u64];
            module.kernel(c"report", &parameters).queue(self.context.stream).and(self.finish())?;
            // SAFETY: the stage is larger than `REPORTED_BYTES`, and the kernel that wrote it has ended.
            unsafe { lane.stage(0).0.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
            Ok(())
        })?;
        Ok(items)
    }
}

impl Buffer {
    /// Fills `bytes` from the start of the buffer, once every queued kernel has run.
    pub(crate) fn download(&self, bytes: &mut [u8]) -> Result<()> {
        let (_span, start) = (burble::span!("download"), Instant::now());
        self.copy_out(0, bytes)?;
        burble::say!("  download: {}", Rate::new(bytes.len(), "bytes", start.elapsed()));
        Ok(())
    }

    fn copy_out(&self, skipped: usize, bytes: &mut [u8]) -> Result<()> {
        assert!(skipped + bytes.len() <= self.bytes);
        let (context, address) = (&self.context, self.address() + skipped as u64);
        if let Some(share) = lane_share(bytes.len()) {
            context.on_lanes(bytes.chunks_mut(share), |lane, index, bytes| {
                lane.download(lane.stream, address + (index * share) as u64, bytes)
            })?;
        } else if !bytes.is_empty() {
            context.with_lane(|lane| lane.download(context.stream, address, bytes))?;
        }
        Ok(())
    }
}
