//! Brandes' dependencies, by resident kernels that take a batch of sources through all their levels.
//!
//! Many sources go in `bundles` of 32 for as long as their searches share their work. The others go to `single`, which
//! takes any graph. This file has what the two have in common.

mod bundles;
mod single;

use bytemuck::{Pod, Zeroable};

use super::common::{Pointers, RowsParam, hub_list, step_words, widest_offset, with_offsets};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Buffer, Device, Flag, Launch, Needs, Ptr, PtrMut, Scratch, Untyped, parameters};
use crate::kernel::Dependencies;
use crate::storage::{Array, Pattern};

parameters! {
    /// `Progress` in `dependencies/levels.cuh`.
    #[derive(Pod, Zeroable)]
    struct Progress { level: u64, depth: u64, listed: u64, turn: u64 }

    /// `Batch` in `dependencies/levels.cuh`.
    struct Batch<'a> {
        outgoing: RowsParam<'a>,
        incoming: RowsParam<'a>,
        is_symmetric: Flag,
        sources: Ptr<'a, u32>,
        source_count: usize,
        listed: PtrMut<'a, u32>,
        level_ends: PtrMut<'a, u32>,
        words: PtrMut<'a, Untyped>,
        progress: PtrMut<'a, Progress>,
    }
}

/// A job on the device, and how far it has got.
struct Run<'a> {
    device: &'a Device,
    job: &'a Dependencies<'a>,
    /// The job's patterns, with one type of offset.
    outgoing: Pattern,
    incoming: Pattern,
    sources: Array,
    totals: Array,
    /// The sources whose dependencies are in `totals`.
    done: usize,
    level_ends: Scratch<u32>,
    words: Buffer,
    progress: Scratch<Progress>,
}

/// The work list of a batch, and the hubs of one of its steps.
struct Lists {
    items: Scratch<u32>,
    hubs: Scratch<u32>,
}

pub(super) fn needs(job: &Dependencies<'_>) -> Needs {
    let offset = widest_offset(&[job.outgoing.offsets.ty(), job.incoming.offsets.ty()]);
    match job.sources.len() {
        ..bundles::MIN_BUNDLED_SOURCES => vec![single::source(offset)].into(),
        _ => {
            Needs { certain: vec![bundles::source(offset)], possible: vec![single::source(offset)], ..Needs::default() }
        }
    }
}

pub(super) fn dependencies(device: &Device, job: &Dependencies<'_>) -> Result<Array> {
    let mut run = Run::new(device, job)?;
    bundles::search(&mut run)?;
    if run.sources_left() > 0 {
        single::search(&mut run)?;
    }
    Ok(run.totals)
}

impl<'a> Run<'a> {
    fn new(device: &'a Device, job: &'a Dependencies<'a>) -> Result<Self> {
        let offset = widest_offset(&[job.outgoing.offsets.ty(), job.incoming.offsets.ty()]);
        let outgoing = with_offsets(device, job.outgoing, offset)?;
        let incoming = with_offsets(device, job.incoming, offset)?;
        // The graph is uploaded first, so that batches are sized to the memory which that leaves.
        for array in [&outgoing.offsets, &outgoing.indices, &incoming.offsets, &incoming.indices] {
            array.on_device(device)?;
        }
        Ok(Self {
            device,
            job,
            sources: job.sources.to_vec().into(),
            totals: Array::allocate_zeroed(device, Type::F64, outgoing.vectors())?,
            done: 0,
            level_ends: device.scratch(outgoing.vectors() + 1)?,
            words: step_words(device)?,
            progress: device.zeroed_scratch(1)?,
            outgoing,
            incoming,
        })
    }

    fn vertices(&self) -> usize {
        self.outgoing.vectors()
    }

    fn sources_left(&self) -> usize {
        self.job.sources.len() - self.done
    }

    /// How many things of this size for each vertex a batch may have. It leaves half of the free memory.
    fn affordable(&self, bytes_per_vertex: usize) -> usize {
        self.device.room() / 2 / bytes_per_vertex / self.vertices()
    }

    /// Room for `items` in all, of which a step has at most `per_vertex` for one vertex.
    fn lists(&self, items: usize, per_vertex: usize) -> Result<Lists> {
        Ok(Lists { items: self.device.scratch(items)?, hubs: hub_list(self.device, &self.outgoing, per_vertex)? })
    }

    /// The batch of the next `count` sources.
    fn batch<'b>(&'b self, count: usize, lists: &'b Lists) -> Result<Batch<'b>> {
        Ok(Batch {
            outgoing: RowsParam::new(self.device, &self.outgoing, &lists.hubs)?,
            incoming: RowsParam::new(self.device, &self.incoming, &lists.hubs)?,
            is_symmetric: self.job.outgoing.is(self.job.incoming).into(),
            sources: self.device.input(&self.sources)?.add(self.done),
            source_count: count,
            listed: lists.items.ptr_mut(),
            level_ends: self.level_ends.ptr_mut(),
            words: self.words.ptr_mut(),
            progress: self.progress.ptr_mut(),
        })
    }

    /// Launches a batch's kernel until the batch is over. Returns the number of its levels, or 0 if it was given up.
    fn search<'b>(&self, launch: impl Fn() -> Launch<'b>) -> Result<usize> {
        loop {
            self.device.run(launch().resident())?;
            let progress = self.progress.read_first(self.device)?;
            if progress.level == 0 {
                return Ok(progress.depth as usize);
            }
        }
    }

    /// Notes that the dependencies of a batch of `count` sources have been added.
    fn advance(&mut self, count: usize) {
        self.done += count;
        (self.job.progress)(self.done);
    }
}
