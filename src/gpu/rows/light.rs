//! Launches `rows_light.cu`.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::Arc;

use super::Run;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Module, Source, Template};
use crate::gpu::prelude::{Arithmetic, most_shared_memory};

/// The terms that a thread holds; `OWN` in `rows_light.cu`.
const OWN: usize = 8;
const MOST_THREADS: usize = 1024;
/// A bin joins a later one if its vectors would there take no more threads than this on each multiprocessor. That saves
/// compiling and launching a kernel for next to nothing.
const SPARE_THREADS: usize = 256;

/// The threads that share a vector, with what their kernels are compiled for.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Team {
    threads: usize,
    offset: Type,
    key: Type,
}

impl Team {
    /// One for each bin, of 1, 2, 4 ... threads, for as long as their terms fit in shared memory.
    pub(in crate::gpu) fn all(offset: Type, arithmetic: &Arithmetic, width: usize, capability: u32) -> Vec<Self> {
        let team = |threads: usize| {
            let key = if width < u32::MAX as usize / (OWN * threads) { Type::U32 } else { Type::U64 };
            Self { threads, offset, key }
        };
        let fits = |team: &Self| {
            team.shared_bytes(Some(arithmetic)).max(team.shared_bytes(None)) < most_shared_memory(capability) - 1024
        };
        (0..=MOST_THREADS.ilog2()).map(|bits| team(1 << bits)).take_while(fits).collect()
    }

    pub(in crate::gpu) fn source(self, arithmetic: &Arithmetic) -> Source {
        let source = arithmetic.source(Template::RowsLight, self.offset).typed("Key", self.key);
        source.constant("TeamThreads", format_args!("{}u", self.threads))
    }

    fn block(self) -> usize {
        if self.threads > 32 { self.threads } else { 128 }
    }

    /// The `Room`s of a block: to sum by an arithmetic, or else to count.
    fn shared_bytes(self, arithmetic: Option<&Arithmetic>) -> usize {
        let (capacity, cell) = (OWN * self.threads, self.offset.size().max(self.key.size()));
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
    /// `sizes` are the vectors that each of `teams` is the least one for, and they add up to `end`.
    pub(super) fn light_bins(&self, teams: &[Team], sizes: &[usize], mut end: usize) -> Result<Vec<Bin>> {
        let device = self.terms.device;
        let mut bins = Vec::<(Team, Range<usize>)>::new();
        let spare = SPARE_THREADS * device.info().multiprocessors as usize;
        for (&team, &size) in teams.iter().zip(sizes).rev().filter(|bin| *bin.1 > 0) {
            match bins.last_mut().filter(|later| size * later.0.threads <= spare) {
                Some(later) => later.1.start -= size,
                None => bins.push((team, end - size..end)),
            }
            end -= size;
        }
        let modules = device.modules(bins.iter().map(|bin| bin.0.source(&self.arithmetic)).collect())?;
        Ok(bins.into_iter().zip(modules).map(|((team, listed), module)| Bin { team, module, listed }).collect())
    }

    pub(super) fn over_bins(&self, bins: &[Bin], list: u64, step: Step<'_>) -> Result<()> {
        let (entry, name, more, arithmetic): (&'static CStr, _, _, _) = match step {
            Step::Count { lengths } => (c"count_indices", "rows: count", vec![lengths], None),
            Step::Sum { outputs } => {
                (c"sum_terms", "rows: sum", [&self.operands, outputs].concat(), Some(&self.arithmetic))
            }
        };
        let launches = bins.iter().map(|Bin { team, module, listed }| {
            let own = [list + 4 * listed.start as u64, listed.len() as u64];
            let kernel = module.kernel(entry, &[&self.job[..], &own, &more].concat());
            let kernel = kernel.block_shape(team.block(), team.shared_bytes(arithmetic));
            kernel.blocks((listed.len() * team.threads).div_ceil(team.block())).step(name, listed.len(), "vectors")
        });
        self.terms.device.run_together(launches.collect())
    }
}

pub(super) enum Step<'a> {
    Count { lengths: u64 },
    Sum { outputs: &'a [u64] },
}
