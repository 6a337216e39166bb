//! Vectors of a row-wise product whose terms fit in shared memory. A team of threads takes each.

use std::ops::Range;
use std::sync::Arc;

use super::filter::{DeviceFilter, Filter};
use super::{Job, Output, Run};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Module, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Arithmetic, ScanParam, ValuesParam, WARP, max_shared_memory};

/// The terms that a thread holds.
const OWN: usize = 8;
const MAX_THREADS: usize = 1024;
/// For a top-k, a team compares every pair of its entries.
const MAX_TOP_THREADS: usize = 8;
/// A bin of vectors is given to a larger team than it needs if it would then take at most this many threads on each
/// multiprocessor. That saves compiling and launching a kernel for next to nothing.
const SPARE_THREADS: usize = 256;

parameters! {
    struct CountIndices<'a> for count_indices {
        job: Job<'a>,
        list: Ptr<'a, u32>,
        count: usize,
        lengths: PtrMut<'a, u32>,
    }

    struct SumTerms<'a> for sum_terms {
        job: Job<'a>,
        list: Ptr<'a, u32>,
        count: usize,
        left: ValuesParam<'a>,
        right: ValuesParam<'a>,
        filter: Filter<'a>,
        lengths: PtrMut<'a, u32>,
        places: ScanParam<'a>,
        indices: PtrMut<'a, u32>,
        sums: PtrMut<'a, Untyped>,
    }
}

template!(static LIGHT = "saxpy/light.cu", kernels: [CountIndices, SumTerms], constants: [OWN]);

/// The threads that share a vector, with what their kernels are compiled for.
#[derive(Clone, Copy)]
pub(super) struct Team {
    threads: usize,
    offset: Type,
    key: Type,
}

impl Team {
    /// The teams of 1, 2, 4 ... threads, up to the largest whose terms fit in shared memory. Each has a bin of vectors.
    pub(super) fn all(
        offset: Type,
        arithmetic: &Arithmetic,
        filter: &DeviceFilter,
        width: usize,
        capability: u32,
    ) -> Vec<Self> {
        let team = |threads: usize| {
            let key = if width < u32::MAX as usize / (OWN * threads) { Type::U32 } else { Type::U64 };
            Self { threads, offset, key }
        };
        let fits = |team: &Self| {
            team.shared_bytes(Some(arithmetic)).max(team.shared_bytes(None)) < max_shared_memory(capability) - 1024
        };
        let max_threads = if filter.top().is_some() { MAX_TOP_THREADS } else { MAX_THREADS };
        (0..=max_threads.ilog2()).map(|bits| team(1 << bits)).take_while(fits).collect()
    }

    pub(super) fn source(self, arithmetic: &Arithmetic, filter: &DeviceFilter) -> Source {
        let prelude = arithmetic.prelude(self.offset).element("Key", self.key).unsigned("TeamThreads", self.threads);
        LIGHT.with(filter.declare(prelude))
    }

    fn block(self) -> usize {
        if self.threads > WARP { self.threads } else { 128 }
    }

    /// The bytes of shared memory for a block's `Room`s, in the kernel that sums with `arithmetic`, or with `None` in
    /// the kernel that only counts.
    fn shared_bytes(self, arithmetic: Option<&Arithmetic>) -> usize {
        let capacity = OWN * self.threads;
        let cell = self.offset.size().max(self.key.size());
        let each = arithmetic.map_or(8, |arithmetic| cell + arithmetic.semiring.ty().size() + 2);
        let parts = [8 * capacity.div_ceil(32), capacity * each];
        self.block() / self.threads * 16 * (parts.iter().map(|bytes| bytes.div_ceil(16)).sum::<usize>() | 1)
    }
}

/// Some of the listed vectors, with the team that takes each.
pub(super) struct Bin {
    team: Team,
    module: Arc<Module>,
    listed: Range<usize>,
}

impl Run<'_> {
    /// Gives each vector its team, and loads the teams' kernels. `sizes[k]` is the number of vectors for which
    /// `teams[k]` is the smallest team that is large enough.
    pub(super) fn light_bins(&self, teams: &[Team], sizes: &[usize]) -> Result<Vec<Bin>> {
        let mut bins = Vec::<(Team, Range<usize>)>::new();
        let mut end: usize = sizes.iter().sum();
        let spare = SPARE_THREADS * self.device.info().multiprocessors as usize;
        for (&team, &size) in teams.iter().zip(sizes).rev().filter(|bin| *bin.1 > 0) {
            match bins.last_mut() {
                Some((larger, listed)) if size * larger.threads <= spare => listed.start -= size,
                _ => bins.push((team, end - size..end)),
            }
            end -= size;
        }
        let modules =
            self.device.modules(bins.iter().map(|(team, _)| team.source(&self.arithmetic, self.filter)).collect())?;
        Ok(bins.into_iter().zip(modules).map(|((team, listed), module)| Bin { team, module, listed }).collect())
    }

    /// Writes the length of each vector of the bins.
    pub(super) fn count_light(&self, bins: &[Bin], list: Ptr<'_, u32>, lengths: PtrMut<'_, u32>) -> Result<()> {
        if !self.filter.keeps_all() {
            return self.sum_terms(bins, list, lengths, Output::NONE, "saxpy: count");
        }
        let mut launches = Vec::new();
        for Bin { team, module, listed } in bins {
            let count = listed.len();
            let launch = module.launch(CountIndices { job: self.job, list: list.add(listed.start), count, lengths });
            let launch = launch.block_shape(team.block(), team.shared_bytes(None));
            launches.push(launch.threads(count * team.threads).label("saxpy: count", count, "vectors"));
        }
        self.device.run_together(launches)
    }

    /// Writes the entries of each vector of the bins.
    pub(super) fn sum_light(&self, bins: &[Bin], list: Ptr<'_, u32>, output: Output<'_>) -> Result<()> {
        self.sum_terms(bins, list, PtrMut::NULL, output, "saxpy: sum")
    }

    /// Adds up and filters each vector, and writes either its length or its entries.
    fn sum_terms(
        &self,
        bins: &[Bin],
        list: Ptr<'_, u32>,
        lengths: PtrMut<'_, u32>,
        output: Output<'_>,
        label: &'static str,
    ) -> Result<()> {
        let filter = self.filter.param(self.device, self.job.width)?;
        let Self { job, left, right, .. } = *self;
        let Output { places, indices, sums } = output;
        let mut launches = Vec::new();
        for Bin { team, module, listed } in bins {
            let count = listed.len();
            let list = list.add(listed.start);
            let launch =
                module.launch(SumTerms { job, list, count, left, right, filter, lengths, places, indices, sums });
            let launch = launch.block_shape(team.block(), team.shared_bytes(Some(&self.arithmetic)));
            launches.push(launch.threads(count * team.threads).label(label, count, "vectors"));
        }
        self.device.run_together(launches)
    }
}
