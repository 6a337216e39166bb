//! The queues of a resident kernel, and the loop that launches it.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Launch, PtrMut, Scratch, parameters};
use crate::kernel::{Progress, Watch};
use crate::storage::{Array, DenseCore, Pattern, Values};

pub(in crate::gpu) const CHUNK_EDGES: usize = 256;
/// A launch ends after this many steps or terms. Either takes a few milliseconds.
const STEPS_PER_LAUNCH: u64 = 1 << 10;
const TERMS_PER_LAUNCH: u64 = 1 << 28;

parameters! {
    /// These three are in `propagate/frontier.cuh`.
    #[derive(Pod, Zeroable)]
    pub(in crate::gpu) struct Tally { vertices: u64, chunks: u64, terms: u64 }

    #[derive(Pod, Zeroable)]
    pub(in crate::gpu) struct Status { steps: u64, terms: u64, is_finished: u64, has_improving_edge: u64, tallies: [Tally; 3] }

    pub(in crate::gpu) struct FrontierParam<'a> {
        queues: PtrMut<'a, u32>,
        chunks: PtrMut<'a, u64>,
        status: PtrMut<'a, Status>,
        arrivals: PtrMut<'a, u32>,
        steps_per_launch: u64,
        terms_per_launch: u64,
    }
}

impl Status {
    pub(super) fn progress(&self) -> Progress {
        Progress { steps: self.steps, terms: self.terms }
    }
}

pub(in crate::gpu) struct Frontier {
    queues: Scratch<u32>,
    chunks: Scratch<u64>,
    status: Scratch<Status>,
    arrivals: Scratch<u32>,
}

impl Frontier {
    pub(in crate::gpu) fn new(device: &Device, edges: &Pattern) -> Result<Self> {
        Ok(Self {
            queues: device.scratch(2 * edges.vectors())?,
            // A vertex has chunks only if it fills one, so at least half of them are full.
            chunks: device.scratch(2 * edges.nnz() / CHUNK_EDGES)?,
            status: device.zeroed_scratch(1)?,
            arrivals: device.zeroed_scratch(1)?,
        })
    }

    pub(in crate::gpu) fn param(&self) -> FrontierParam<'_> {
        FrontierParam {
            queues: self.queues.ptr_mut(),
            chunks: self.chunks.ptr_mut(),
            status: self.status.ptr_mut(),
            arrivals: self.arrivals.ptr_mut(),
            steps_per_launch: STEPS_PER_LAUNCH,
            terms_per_launch: TERMS_PER_LAUNCH,
        }
    }

    /// Launches a resident kernel again and again, until its job is finished or `gives_up`.
    pub(in crate::gpu) fn run<'a>(
        &self,
        device: &Device,
        launch: impl Fn() -> Launch<'a>,
        gives_up: impl Fn(&Status) -> bool,
        watch: Watch<'_>,
    ) -> Result<Status> {
        loop {
            device.run(launch().resident())?;
            let status = self.status.read_first(device)?;
            if status.is_finished != 0 || gives_up(&status) {
                return Ok(status);
            }
            watch(status.progress())?;
        }
    }
}

/// The flags of a result's entries and their number, for a kernel to fill.
pub(super) struct Flags {
    pub(super) present: Array,
    pub(super) count: Scratch<u64>,
}

impl Flags {
    pub(super) fn new(device: &Device, size: usize) -> Result<Self> {
        Ok(Self { present: Array::allocate(device, Type::Bool, size)?, count: device.zeroed_scratch(1)? })
    }

    pub(super) fn into_vector(self, device: &Device, values: Array) -> Result<DenseCore> {
        Ok(DenseCore::vector(self.present, self.count.read_first(device)? as usize, Values::Each(values)))
    }
}
