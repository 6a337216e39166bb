//! A recorded sequence of copies and kernels, which the driver replays as a CUDA graph.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use super::context::{Context, Handle, Stream};
use super::libraries::driver::{cuda, fetch};
use super::libraries::types;
use super::{Device, Ptr, Queue, Untyped};
use crate::Result;

const RECORD: &str = "record a pipeline";

/// A copy between an array on the device and a range of the stage.
pub(crate) struct Transfer<'a> {
    pub(crate) array: Ptr<'a, Untyped>,
    pub(crate) staged: Range<usize>,
}

pub(crate) struct Replay {
    graph: Handle<types::CUgraphExec>,
    stage: Stage,
}

/// The pinned memory that a graph copies from and to.
struct Stage {
    context: Arc<Context>,
    start: Handle<*mut c_void>,
    bytes: usize,
}

impl Device {
    /// Records the copies in from a stage of `bytes`, what `work` queues, and the copies out. Every array must stay
    /// allocated while the result lives. `work` is run once beforehand, since nothing may be loaded during a recording.
    pub(crate) fn record(
        &self,
        bytes: usize,
        inputs: &[Transfer<'_>],
        outputs: &[Transfer<'_>],
        work: &dyn Fn(Queue<'_>) -> Result<()>,
    ) -> Result<Replay> {
        let rehearsed = work(self.queue());
        let finished = self.finish();
        rehearsed.and(finished)?;
        let stage = Stage::new(&self.context, bytes)?;
        let graph = self.capture(&|stream| {
            for Transfer { array, staged } in inputs {
                let source = stage.at(staged);
                // SAFETY: the range lies within the stage, and the caller answers for the array.
                unsafe { cuda().cuMemcpyHtoDAsync_v2(array.address(), source, staged.len(), stream.0) }
                    .check(RECORD)?;
            }
            work(Queue { device: self, recording: Some(stream) })?;
            for Transfer { array, staged } in outputs {
                let target = stage.at(staged);
                // SAFETY: the range lies within the stage, and the caller answers for the array.
                unsafe { cuda().cuMemcpyDtoHAsync_v2(target, array.address(), staged.len(), stream.0) }
                    .check(RECORD)?;
            }
            Ok(())
        })?;
        Ok(Replay { graph, stage })
    }

    /// The graph of what `work` queues. It is given a stream of its own, which keeps other threads' work out.
    fn capture(&self, work: &dyn Fn(Stream) -> Result<()>) -> Result<Handle<types::CUgraphExec>> {
        let stream = self.context.new_stream()?;
        let mode = types::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the stream and the graph are made and destroyed here, and each fetched handle is written.
        unsafe {
            let recorded = cuda().cuStreamBeginCapture_v2(stream.0, mode).check(RECORD).and_then(|()| work(stream));
            let graph = fetch(RECORD, |graph| cuda().cuStreamEndCapture(stream.0, graph));
            cuda().cuStreamDestroy_v2(stream.0);
            let graph = match graph {
                Ok(graph) => graph,
                Err(cause) => return recorded.and(Err(cause)),
            };
            let instantiate = |executable| cuda().cuGraphInstantiateWithFlags(executable, graph, 0);
            let executable = recorded.and_then(|()| fetch(RECORD, instantiate));
            cuda().cuGraphDestroy(graph);
            executable.map(Handle)
        }
    }
}

impl Replay {
    pub(crate) fn stage(&self) -> &[u8] {
        // SAFETY: the stage has that many bytes, and the device uses it only during `run`.
        unsafe { std::slice::from_raw_parts(self.stage.start.0.cast(), self.stage.bytes) }
    }

    pub(crate) fn stage_mut(&mut self) -> &mut [u8] {
        // SAFETY: the stage has that many bytes, and the device uses it only during `run`.
        unsafe { std::slice::from_raw_parts_mut(self.stage.start.0.cast(), self.stage.bytes) }
    }

    /// Replays the recording, and waits for it.
    pub(crate) fn run(&mut self) -> Result<()> {
        let context = &self.stage.context;
        context.enter()?;
        // SAFETY: the graph is ours, and the caller of `Device::record` answers for its arrays.
        let launched = unsafe { cuda().cuGraphLaunch(self.graph.0, context.stream.0) }.check("replay a pipeline");
        let finished = context.finish(context.stream);
        launched.and(finished)
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        if self.stage.context.enter().is_ok() {
            // SAFETY: the graph is ours, and is not running.
            unsafe { cuda().cuGraphExecDestroy(self.graph.0) };
        }
    }
}

impl Stage {
    /// A stage of zeros.
    fn new(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        context.enter()?;
        // SAFETY: the call writes a pointer to that many bytes.
        let start = unsafe {
            let start = fetch("pin host memory", |start| cuda().cuMemHostAlloc(start, bytes.max(1), 0))?;
            start.cast::<u8>().write_bytes(0, bytes);
            start
        };
        Ok(Self { context: context.clone(), start: Handle(start), bytes })
    }

    /// The start of a range, which must lie within the stage.
    fn at(&self, range: &Range<usize>) -> *mut c_void {
        assert!(range.end <= self.bytes);
        self.start.0.wrapping_byte_add(range.start)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if self.context.enter().is_ok() {
            // SAFETY: the memory is ours, and no graph that uses it is running.
            unsafe { cuda().cuMemFreeHost(self.start.0) };
        }
    }
}
