//! A sequence of jobs that is run again and again, which a back end may record once.

use std::ops::Range;

use super::{Job, StridedLayout};
use crate::Result;
use crate::storage::Array;

/// A job, and where its result goes.
pub(crate) struct StridedStep {
    pub(crate) job: Job,
    pub(crate) target_slot: usize,
    pub(crate) target_layout: StridedLayout,
}

/// A copy between the array in a slot and a range of the staging buffer.
pub(crate) struct StagedCopy {
    pub(crate) slot: usize,
    pub(crate) bytes: Range<usize>,
}

/// Copies in from a staging buffer on the host, steps, and copies out to that buffer.
pub(crate) struct Sequence<'a> {
    pub(crate) inputs: Vec<StagedCopy>,
    pub(crate) steps: &'a [StridedStep],
    pub(crate) outputs: Vec<StagedCopy>,
    /// An array for each slot, from the back end's `allocate`. They must outlive the recording.
    pub(crate) arrays: &'a [Array],
    pub(crate) staging_bytes: usize,
}

/// A [`Sequence`] that a back end has recorded, with its staging buffer.
pub(crate) trait Recorded: Send + Sync {
    fn staging(&self) -> &[u8];

    fn staging_mut(&mut self) -> &mut [u8];

    /// Runs the whole sequence, and waits for it.
    fn run(&mut self) -> Result<()>;
}
