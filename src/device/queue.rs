//! Queues kernels, alone or side by side, and times them for the burble.
#![allow(unsafe_code)]

use std::time::Duration;

use super::Device;
use super::context::{Event, Stream};
use super::launch::{Label, Launch};
use super::libraries::driver::{cuda, fetch};
use crate::Result;
use crate::burble;
use crate::host::lock;

/// Where work goes: to the device's main stream, or into a recording.
#[derive(Clone, Copy)]
pub(crate) struct Queue<'a> {
    pub(crate) device: &'a Device,
    pub(super) recording: Option<Stream>,
}

impl Queue<'_> {
    pub(crate) fn run(self, launch: Launch<'_>) -> Result<()> {
        self.submit(launch.label, &|stream| launch.queue(stream))
    }

    /// Queues work. With the burble on, it also waits for it and reports its device time, unless this is a recording.
    pub(super) fn submit(self, label: Label, work: &dyn Fn(Stream) -> Result<()>) -> Result<()> {
        self.device.context.enter()?;
        if let Some(recording) = self.recording {
            return work(recording);
        }
        if !burble::is_timing() {
            return work(self.device.context.stream);
        }
        let Label { name, count, unit } = label;
        burble::timed_on_gpu(name, count, unit, || self.device.time(work))
    }
}

impl Device {
    /// The main stream.
    pub(crate) fn queue(&self) -> Queue<'_> {
        Queue { device: self, recording: None }
    }

    /// Queues a kernel on the main stream.
    pub(crate) fn run(&self, launch: Launch<'_>) -> Result<()> {
        self.queue().run(launch)
    }

    /// Queues kernels that do not depend on each other, so that they may overlap.
    pub(crate) fn run_together(&self, launches: Vec<Launch<'_>>) -> Result<()> {
        if launches.len() < 2 || burble::is_timing() {
            return launches.into_iter().try_for_each(|launch| self.run(launch));
        }
        self.context.enter()?;
        let main = self.context.stream;
        // The lock keeps the events to this thread.
        let sides = lock(&self.context.side_streams);
        let sides = &sides[..sides.len().min(launches.len())];
        for side in sides {
            wait_for(main, side.stream, side.event)?;
        }
        let mut assigned = launches.iter().zip(sides.iter().cycle());
        let queued = assigned.try_for_each(|(launch, side)| launch.queue(side.stream));
        // The main stream waits even after a failure, since it frees the buffers of the kernels that were queued.
        for side in sides {
            wait_for(side.stream, main, side.event)?;
        }
        queued
    }

    /// Runs `work` on the main stream, and measures it there.
    fn time(&self, work: &dyn Fn(Stream) -> Result<()>) -> Result<Duration> {
        const ACTION: &str = "time a kernel";
        let stream = self.context.stream;
        // SAFETY: the events are made, used and destroyed here.
        unsafe {
            let start = fetch(ACTION, |event| cuda().cuEventCreate(event, 0))?;
            let end = fetch(ACTION, |event| cuda().cuEventCreate(event, 0))?;
            let measure = || {
                cuda().cuEventRecord(start, stream.0).check(ACTION)?;
                work(stream)?;
                cuda().cuEventRecord(end, stream.0).check(ACTION)?;
                self.finish()?;
                fetch(ACTION, |milliseconds| cuda().cuEventElapsedTime(milliseconds, start, end))
            };
            let milliseconds = measure();
            cuda().cuEventDestroy_v2(start);
            cuda().cuEventDestroy_v2(end);
            Ok(Duration::from_secs_f32(milliseconds?.max(0.0) / 1e3))
        }
    }
}

/// Makes `follower` wait for what is queued on `leader`. All three belong to the calling thread's context.
fn wait_for(leader: Stream, follower: Stream, event: Event) -> Result<()> {
    const ACTION: &str = "order its streams";
    // SAFETY: the handles are live, because their context is.
    unsafe {
        cuda().cuEventRecord(event.0, leader.0).check(ACTION)?;
        cuda().cuStreamWaitEvent(follower.0, event.0, 0).check(ACTION)
    }
}
