//! Queues kernels, alone or side by side, and times them for the burble.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use cudarc::driver::sys;

use super::context::{Stream, check, fetch};
use super::{Device, Module, lock};
use crate::Result;
use crate::burble::{self, Rate};

/// Threads in a block unless a launch says otherwise; `BLOCK` in `warp.cuh`.
pub(crate) const BLOCK: usize = 256;

/// One run of a kernel. Every parameter is an 8-byte word, or a struct of such words.
pub(crate) struct Launch<'a> {
    module: &'a Module,
    entry: &'static CStr,
    parameters: Vec<u64>,
    blocks: usize,
    threads: usize,
    shared_bytes: usize,
    /// What the burble calls this step, and how much of what it handles.
    step: Step,
}

type Step = (&'static str, usize, &'static str);

/// Where work goes: to the device's main stream, or into a recording.
#[derive(Clone, Copy)]
pub(crate) struct Queue<'a> {
    pub(crate) device: &'a Device,
    pub(super) recording: Option<Stream>,
}

impl Module {
    /// Prepares a run of `entry`. The parameters must be those that the template declares, with addresses of
    /// buffers as large as it expects: launchers in `gpu` answer for that.
    pub(crate) fn kernel(&self, entry: &'static CStr, parameters: &[u64]) -> Launch<'_> {
        let (parameters, step) = (parameters.to_vec(), ("kernel", 0, "items"));
        Launch { module: self, entry, parameters, blocks: 1, threads: BLOCK, shared_bytes: 0, step }
    }
}

impl Launch<'_> {
    /// Enough blocks for `count` threads.
    pub(crate) fn threads(self, count: usize) -> Self {
        self.blocks(count.div_ceil(BLOCK))
    }

    /// For a kernel whose threads stride over `count` items: as many blocks as the GPU runs at once, many times over.
    /// Short-lived blocks keep to one part of memory together, which in `benches/dense.rs` is 5% quicker.
    pub(crate) fn striding(self, count: usize) -> Result<Self> {
        const WAVES: usize = 256;
        let resident = self.module.resident_blocks(self.entry)?;
        Ok(self.blocks(count.div_ceil(BLOCK).min(WAVES * resident)))
    }

    /// For a kernel that strides over a number of items that only the device knows: the blocks that it runs at once.
    pub(crate) fn resident(self) -> Result<Self> {
        self.module.resident_blocks(self.entry).map(|blocks| self.blocks(blocks))
    }

    pub(crate) fn blocks(self, blocks: usize) -> Self {
        Self { blocks, ..self }
    }

    pub(crate) fn block_shape(self, threads: usize, shared_bytes: usize) -> Self {
        Self { threads, shared_bytes, ..self }
    }

    pub(crate) fn step(self, name: &'static str, count: usize, unit: &'static str) -> Self {
        Self { step: (name, count, unit), ..self }
    }

    pub(super) fn queue(&self, stream: Stream) -> Result<()> {
        if self.blocks == 0 {
            return Ok(());
        }
        let function = self.module.function(self.entry, self.shared_bytes)?;
        let size = size_of_val(self.parameters.as_slice());
        // The driver's keys for "one parameter block" and "its size", then the end of the list.
        let [block_key, size_key] = [1, 2].map(std::ptr::without_provenance_mut::<c_void>);
        let mut extra = [block_key, self.parameters.as_ptr() as _, size_key, &raw const size as _, null_mut()];
        let blocks = u32::try_from(self.blocks).unwrap_or(u32::MAX);
        let (threads, shared) = (self.threads as u32, self.shared_bytes as u32);
        // SAFETY: the driver copies the parameters before it returns; see `Module::kernel` for their content.
        let status = unsafe {
            sys::cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, shared, stream.0, null_mut(), extra.as_mut_ptr())
        };
        check("launch a kernel", status)
    }
}

impl Queue<'_> {
    pub(crate) fn run(self, launch: Launch<'_>) -> Result<()> {
        self.timed(launch.step, &|stream| launch.queue(stream))
    }

    /// Queues work. With the burble on, it also waits for it and reports its device time, unless this is a recording.
    pub(super) fn timed(self, (name, count, unit): Step, work: &dyn Fn(Stream) -> Result<()>) -> Result<()> {
        self.device.context.enter()?;
        if self.recording.is_some() || !burble::is_on() {
            return work(self.recording.unwrap_or(self.device.context.stream));
        }
        let _span = burble::span!(name);
        let time = self.device.time(work)?;
        burble::say!("  {name}: {}", Rate::new(count, unit, time));
        Ok(())
    }
}

impl Device {
    pub(crate) fn queue(&self) -> Queue<'_> {
        Queue { device: self, recording: None }
    }

    /// Queues a kernel on the main stream.
    pub(crate) fn run(&self, launch: Launch<'_>) -> Result<()> {
        self.queue().run(launch)
    }

    /// Queues kernels that do not depend on each other, so that they may overlap.
    pub(crate) fn run_together(&self, launches: Vec<Launch<'_>>) -> Result<()> {
        const ORDER: &str = "order its streams";
        if launches.len() < 2 || burble::is_on() {
            return launches.into_iter().try_for_each(|launch| self.run(launch));
        }
        self.context.enter()?;
        let (main, sides) = (self.context.stream, lock(&self.context.side_streams));
        let sides = &sides[..sides.len().min(launches.len())];
        let follow = |leader: Stream, follower: Stream, event: sys::CUevent| {
            // SAFETY: the handles belong to the current context, and the lock keeps the events to this thread.
            unsafe {
                check(ORDER, sys::cuEventRecord(event, leader.0))?;
                check(ORDER, sys::cuStreamWaitEvent(follower.0, event, 0))
            }
        };
        sides.iter().try_for_each(|&(side, event)| follow(main, side, event.0))?;
        let queued = launches.iter().zip(sides.iter().cycle()).try_for_each(|(launch, &(side, _))| launch.queue(side));
        sides.iter().try_for_each(|&(side, event)| follow(side, main, event.0)).and(queued)
    }

    fn time(&self, work: &dyn Fn(Stream) -> Result<()>) -> Result<Duration> {
        const TIME: &str = "time a kernel";
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;
        let stream = self.context.stream;
        // SAFETY: the events are made, used and destroyed here, and the symbol has this signature in every driver.
        // cudarc binds only its successor, which drivers before CUDA 12.8 lack.
        unsafe {
            let elapsed = sys::culib().get::<Elapsed>(b"cuEventElapsedTime\0");
            let elapsed = elapsed.map_err(|cause| crate::Error::Gpu { action: TIME, cause: cause.to_string() })?;
            let start = fetch(TIME, |event| sys::cuEventCreate(event, 0))?;
            let end = fetch(TIME, |event| sys::cuEventCreate(event, 0))?;
            let milliseconds = check(TIME, sys::cuEventRecord(start, stream.0))
                .and_then(|()| work(stream))
                .and_then(|()| check(TIME, sys::cuEventRecord(end, stream.0)))
                .and_then(|()| self.finish())
                .and_then(|()| fetch(TIME, |time| elapsed(time, start, end)));
            sys::cuEventDestroy_v2(start);
            sys::cuEventDestroy_v2(end);
            Ok(Duration::from_secs_f32(milliseconds?.max(0.0) / 1e3))
        }
    }
}
