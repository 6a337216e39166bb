//! The driver objects that live as long as anything on a GPU does.
#![allow(unsafe_code)]

use std::sync::Mutex;

use super::allocator::Allocator;
use super::info::GpuInfo;
use super::lane::Lane;
use super::libraries::driver::{cuda, fetch};
use super::libraries::types;
use crate::Result;
use crate::host::lock;

/// Streams beside the main one, for kernels that may run at the same time.
const SIDE_STREAMS: usize = 4;
pub(super) const START: &str = "start";

/// A driver handle. The driver lets any thread use one.
#[derive(Clone, Copy)]
pub(super) struct Handle<Raw>(pub(super) Raw);

// SAFETY: the driver API is thread-safe, and handles are never dereferenced here.
unsafe impl<Object> Send for Handle<*mut Object> {}
// SAFETY: as for `Send`.
unsafe impl<Object> Sync for Handle<*mut Object> {}

pub(super) type Stream = Handle<types::CUstream>;
pub(super) type Event = Handle<types::CUevent>;

/// A stream beside the main one, with the event that orders the two.
pub(super) struct SideStream {
    pub(super) stream: Stream,
    pub(super) event: Event,
}

/// The GPU's primary context, with this crate's own memory and streams in it.
pub(super) struct Context {
    pub(super) info: GpuInfo,
    raw: Handle<types::CUcontext>,
    pub(super) allocator: Allocator,
    /// Allocations, kernels and frees are ordered on this stream.
    pub(super) stream: Stream,
    pub(super) side_streams: Mutex<Vec<SideStream>>,
    pub(super) idle_lanes: Mutex<Vec<Lane>>,
}

impl Context {
    pub(super) fn open(info: GpuInfo, memory_limit: Option<u64>) -> Result<Self> {
        // SAFETY: the device is the driver's own, and the first call writes the handle that the second takes.
        let raw = unsafe {
            let raw = fetch(START, |raw| cuda().cuDevicePrimaryCtxRetain(raw, info.handle))?;
            cuda().cuCtxSetCurrent(raw).check(START)?;
            Handle(raw)
        };
        let context = Self {
            allocator: Allocator::new(&info, memory_limit)?,
            info,
            raw,
            stream: create_stream()?,
            side_streams: Mutex::default(),
            idle_lanes: Mutex::default(),
        };
        for _ in 0..SIDE_STREAMS {
            let side = SideStream { stream: context.new_stream()?, event: context.new_event()? };
            lock(&context.side_streams).push(side);
        }
        Ok(context)
    }

    /// Makes this the calling thread's context, which every other driver call needs.
    pub(super) fn enter(&self) -> Result<()> {
        // SAFETY: the context is retained until `drop`.
        unsafe { cuda().cuCtxSetCurrent(self.raw.0) }.check("take calls from this thread")
    }

    pub(super) fn new_stream(&self) -> Result<Stream> {
        self.enter()?;
        create_stream()
    }

    /// An event that orders streams and keeps no time.
    pub(super) fn new_event(&self) -> Result<Event> {
        self.enter()?;
        let flags = types::CU_EVENT_DISABLE_TIMING;
        // SAFETY: the call writes the handle.
        unsafe { fetch("create an event", |event| cuda().cuEventCreate(event, flags)).map(Handle) }
    }

    /// Waits until everything on one of this context's streams has run.
    pub(super) fn finish(&self, stream: Stream) -> Result<()> {
        self.enter()?;
        // SAFETY: the stream belongs to this context.
        unsafe { cuda().cuStreamSynchronize(stream.0) }.check("run a kernel or a copy")
    }
}

/// A stream in the calling thread's context.
fn create_stream() -> Result<Stream> {
    let flags = types::CU_STREAM_NON_BLOCKING;
    // SAFETY: the call writes the handle.
    unsafe { fetch("create a stream", |stream| cuda().cuStreamCreate(stream, flags)).map(Handle) }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.release_memory();
        for lane in lock(&self.idle_lanes).drain(..) {
            lane.release();
        }
        // SAFETY: every buffer and module holds this context, so none is left. Each handle is destroyed once.
        unsafe {
            for side in lock(&self.side_streams).drain(..) {
                cuda().cuStreamDestroy_v2(side.stream.0);
                cuda().cuEventDestroy_v2(side.event.0);
            }
            cuda().cuStreamDestroy_v2(self.stream.0);
            cuda().cuDevicePrimaryCtxRelease_v2(self.info.handle);
        }
    }
}
