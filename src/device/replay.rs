//! A recorded sequence of copies and kernels, which the driver replays as a CUDA graph.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys;

use super::context::{Context, Handle, check, fetch};
use super::{Device, Queue};
use crate::Result;

const RECORD: &str = "record a pipeline";

/// A device address, and the bytes of the stage that go to it or come from it.
pub(crate) type Transfer = (u64, Range<usize>);

pub(crate) struct Replay {
    context: Arc<Context>,
    /// Pinned memory that the graph copies from and to.
    stage: Handle<*mut c_void>,
    bytes: usize,
    graph: Option<Handle<sys::CUgraphExec>>,
}

impl Device {
    /// Records the copies in from a stage of `bytes`, what `work` queues, and the copies out. Every address must stay
    /// valid while the result lives. `work` is run once beforehand, since nothing may be loaded during a recording.
    pub(crate) fn record(
        &self,
        bytes: usize,
        [inputs, outputs]: [&[Transfer]; 2],
        work: &dyn Fn(Queue<'_>) -> Result<()>,
    ) -> Result<Replay> {
        work(self.queue()).and(self.finish())?;
        // SAFETY: the call writes the pointer, to that many bytes.
        let stage = unsafe {
            let stage = fetch("pin host memory", |start| sys::cuMemHostAlloc(start, bytes.max(1), 0))?;
            stage.cast::<u8>().write_bytes(0, bytes);
            stage
        };
        let mut replay = Replay { context: self.context.clone(), stage: Handle(stage), bytes, graph: None };
        // A stream of its own keeps other threads' work out of the recording.
        let stream = self.context.new_stream()?;
        // SAFETY: the stream and the graph are made and destroyed here, and each copy lies within the stage.
        unsafe {
            let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
            let recorded = check(RECORD, sys::cuStreamBeginCapture_v2(stream.0, mode)).and_then(|()| {
                for (address, range) in inputs {
                    check(
                        RECORD,
                        sys::cuMemcpyHtoDAsync_v2(*address, stage.byte_add(range.start), range.len(), stream.0),
                    )?;
                }
                work(Queue { device: self, recording: Some(stream) })?;
                outputs.iter().try_for_each(|(address, range)| {
                    check(
                        RECORD,
                        sys::cuMemcpyDtoHAsync_v2(stage.byte_add(range.start), *address, range.len(), stream.0),
                    )
                })
            });
            let built = fetch(RECORD, |graph| sys::cuStreamEndCapture(stream.0, graph)).and_then(|graph| {
                let built = fetch(RECORD, |built| sys::cuGraphInstantiateWithFlags(built, graph, 0));
                sys::cuGraphDestroy(graph);
                built.map(|built| replay.graph = Some(Handle(built)))
            });
            sys::cuStreamDestroy_v2(stream.0);
            recorded.and(built).map(|()| replay)
        }
    }
}

impl Replay {
    pub(crate) fn stage(&self) -> &[u8] {
        // SAFETY: the stage has that many bytes, and the device uses it only during `run`.
        unsafe { std::slice::from_raw_parts(self.stage.0.cast(), self.bytes) }
    }

    pub(crate) fn stage_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `stage`.
        unsafe { std::slice::from_raw_parts_mut(self.stage.0.cast(), self.bytes) }
    }

    /// Replays the recording, and waits for it.
    pub(crate) fn run(&mut self) -> Result<()> {
        let (context, graph) = (&self.context, self.graph.expect("it was recorded"));
        context.enter()?;
        // SAFETY: the graph is ours; see `Device::record` for its addresses.
        check("replay a pipeline", unsafe { sys::cuGraphLaunch(graph.0, context.stream.0) })
            .and(context.finish(context.stream))
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            // SAFETY: the graph is not running, and both handles are ours.
            unsafe {
                self.graph.map(|graph| sys::cuGraphExecDestroy(graph.0));
                sys::cuMemFreeHost(self.stage.0);
            }
        }
    }
}
