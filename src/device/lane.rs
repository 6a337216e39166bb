//! A lane moves data between ordinary host memory and the device through two small pinned buffers, its stages. It fills
//! or empties one while the other is on the bus.
#![allow(unsafe_code)]

use std::ffi::c_void;

use super::context::{Context, Event, Handle, Stream};
use super::libraries::driver::{cuda, fetch};
use super::libraries::types;
use crate::Result;
use crate::host::lock;

pub(super) const STAGE_BYTES: usize = 1 << 20;
pub(super) const COPY: &str = "copy memory";

pub(super) struct Lane {
    pub(super) stream: Stream,
    /// The two stages, one after the other.
    pub(super) pinned: Handle<*mut c_void>,
    /// For each stage, the end of its last copy.
    copied: [Event; 2],
}

struct Stage {
    start: *mut u8,
    copied: types::CUevent,
}

impl Lane {
    fn new(context: &Context) -> Result<Self> {
        let stream = context.new_stream()?;
        let copied = [context.new_event()?, context.new_event()?];
        // SAFETY: the call writes the pointer.
        let pinned = unsafe { fetch("pin host memory", |start| cuda().cuMemHostAlloc(start, 2 * STAGE_BYTES, 0))? };
        Ok(Self { stream, pinned: Handle(pinned), copied })
    }

    /// Destroys a lane that is idle.
    pub(super) fn release(self) {
        // SAFETY: an idle lane has no copy in flight, and `self` is consumed.
        unsafe {
            cuda().cuMemFreeHost(self.pinned.0);
            cuda().cuStreamDestroy_v2(self.stream.0);
            for event in self.copied {
                cuda().cuEventDestroy_v2(event.0);
            }
        }
    }

    /// The pieces of a copy take the two stages in turn.
    fn stage_of(&self, piece: usize) -> Stage {
        let start = self.pinned.0.cast::<u8>().wrapping_add(piece % 2 * STAGE_BYTES);
        Stage { start, copied: self.copied[piece % 2].0 }
    }

    /// Queues a copy to `address` on the lane's stream.
    pub(super) fn upload(&self, source: &[u8], address: u64) -> Result<()> {
        for (piece, bytes) in source.chunks(STAGE_BYTES).enumerate() {
            let stage = self.stage_of(piece);
            let target = address + (piece * STAGE_BYTES) as u64;
            // SAFETY: the stage holds `STAGE_BYTES`, and is written only once its last copy has ended.
            unsafe {
                cuda().cuEventSynchronize(stage.copied).check(COPY)?;
                stage.start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
                cuda().cuMemcpyHtoDAsync_v2(target, stage.start.cast(), bytes.len(), self.stream.0).check(COPY)?;
                cuda().cuEventRecord(stage.copied, self.stream.0).check(COPY)?;
            }
        }
        Ok(())
    }

    /// Fills `target` from `address`, after the work that is queued on `stream`.
    pub(super) fn download(&self, stream: Stream, address: u64, target: &mut [u8]) -> Result<()> {
        let total_bytes = target.len();
        let request = |piece: usize| {
            let start = piece * STAGE_BYTES;
            if start >= total_bytes {
                return Ok(());
            }
            let stage = self.stage_of(piece);
            let bytes = STAGE_BYTES.min(total_bytes - start);
            // SAFETY: the stage holds `STAGE_BYTES`, and the piece that it held before has been taken out.
            unsafe {
                cuda().cuMemcpyDtoHAsync_v2(stage.start.cast(), address + start as u64, bytes, stream.0).check(COPY)?;
                cuda().cuEventRecord(stage.copied, stream.0).check(COPY)
            }
        };
        request(0)?;
        for (piece, bytes) in target.chunks_mut(STAGE_BYTES).enumerate() {
            request(piece + 1)?;
            let stage = self.stage_of(piece);
            // SAFETY: the stage is read only once its copy has ended.
            unsafe {
                cuda().cuEventSynchronize(stage.copied).check(COPY)?;
                stage.start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
            }
        }
        Ok(())
    }
}

impl Context {
    /// Lends `copy` an idle lane, or a new one.
    pub(super) fn with_lane(&self, copy: impl FnOnce(&Lane) -> Result<()>) -> Result<()> {
        self.enter()?;
        let idle = lock(&self.idle_lanes).pop();
        let lane = match idle {
            Some(lane) => lane,
            None => Lane::new(self)?,
        };
        let outcome = copy(&lane);
        lock(&self.idle_lanes).push(lane);
        outcome
    }
}
