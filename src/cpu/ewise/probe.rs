//! An element-wise job goes through the entries of one core, the *scanned* one, and looks each up in the other, the
//! *probed* one. This finds, for a batch of scanned entries, their *partners*: the probed entries at the same
//! positions.

use std::ops::Range;

use super::op::LocalIndices;
use crate::Result;
use crate::cpu::matching::{Matches, Sides, list_matches};
use crate::host::Flag;
use crate::host::simd::{Cpu, Kernel, Lanes, STREAM_AHEAD, prefetch};
use crate::kernel::Lookup;
use crate::storage::{Compressed, Core, Pattern, PatternView};

/// Which entries a core has, in the host's memory. A full core has neither a pattern nor flags.
#[derive(Clone, Copy)]
pub(super) struct HostStructure<'a> {
    pub(super) pattern: Option<PatternView<'a>>,
    pub(super) present: Option<&'a [Flag]>,
    width: usize,
}

impl<'a> HostStructure<'a> {
    pub(super) fn of(core: &'a Core) -> Result<Self> {
        let pattern = core.pattern().map(Pattern::host).transpose()?;
        Ok(Self { pattern, present: core.host_present()?, width: core.width })
    }

    pub(super) fn of_compressed(core: &'a Compressed) -> Result<Self> {
        Ok(Self { pattern: Some(core.pattern.host()?), present: None, width: core.width })
    }
}

/// Buffers for the [`LocalIndices`] of a batch.
#[derive(Default)]
pub(super) struct IndexLists {
    pub(super) vectors: Vec<u32>,
    pub(super) indices: Vec<u32>,
}

impl IndexLists {
    pub(super) fn view(&self) -> LocalIndices<'_> {
        LocalIndices { vectors: &self.vectors, indices: &self.indices }
    }

    pub(super) fn clear(&mut self) {
        self.vectors.clear();
        self.indices.clear();
    }

    /// The local indices of a batch of a compressed core's entries, or of a dense core's places.
    pub(super) fn list<'a>(&'a mut self, core: HostStructure<'a>, batch: Range<usize>) -> LocalIndices<'a> {
        if let Some(pattern) = core.pattern {
            pattern.list_vectors(batch.clone(), &mut self.vectors);
            return LocalIndices { vectors: &self.vectors, indices: &pattern.indices[batch] };
        }
        self.clear();
        let mut vector = batch.start / core.width;
        let mut first_index = batch.start % core.width;
        while self.indices.len() < batch.len() {
            let remaining = batch.len() - self.indices.len();
            let end_index = core.width.min(first_index + remaining);
            self.indices.extend(first_index as u32..end_index as u32);
            self.vectors.resize(self.indices.len(), vector as u32);
            vector += 1;
            first_index = 0;
        }
        self.view()
    }

    /// The local indices of the `chosen` entries of a batch.
    pub(super) fn select(&mut self, batch: LocalIndices<'_>, chosen: &[u32]) -> LocalIndices<'_> {
        self.clear();
        self.vectors.extend(chosen.iter().map(|&k| batch.vectors[k as usize]));
        self.indices.extend(chosen.iter().map(|&k| batch.indices[k as usize]));
        self.view()
    }
}

/// The entries of a batch that have a partner.
#[derive(Default)]
pub(super) struct Partners {
    /// The position of each, counted from the start of the batch.
    pub(super) in_batch: Vec<u32>,
    /// The position of its partner in the probed core.
    pub(super) in_probed: Vec<usize>,
}

/// One thread's means to look up scanned entries in the probed core.
pub(super) struct Prober<'a> {
    cpu: Cpu,
    scanned: HostStructure<'a>,
    probed: HostStructure<'a>,
    lookup: Lookup,
    batch_indices: IndexLists,
    matches: Matches,
    partners: Partners,
}

impl<'a> Prober<'a> {
    pub(super) fn new(cpu: Cpu, scanned: HostStructure<'a>, probed: HostStructure<'a>, lookup: Lookup) -> Self {
        Self {
            cpu,
            scanned,
            probed,
            lookup,
            batch_indices: IndexLists::default(),
            matches: Matches::default(),
            partners: Partners::default(),
        }
    }

    /// Where a probed core that needs no search would keep each entry's partner, whether or not it has one.
    pub(super) fn locate(&mut self, batch: Range<usize>) -> &[usize] {
        let places = &mut self.partners.in_probed;
        places.clear();
        match (self.lookup, self.scanned.pattern) {
            (Lookup::BY_INDEX, Some(pattern)) => {
                places.extend(pattern.indices[batch].iter().map(|&index| index as usize))
            }
            (Lookup::BY_VECTOR, _) => {
                let at = self.batch_indices.list(self.scanned, batch);
                places.extend(at.vectors.iter().map(|&vector| vector as usize));
            }
            (Lookup::Strided { per_vector, per_index }, _) => {
                let at = self.batch_indices.list(self.scanned, batch);
                let entries = at.vectors.iter().zip(at.indices);
                places
                    .extend(entries.map(|(&vector, &index)| vector as usize * per_vector + index as usize * per_index));
            }
            (Lookup::Same | Lookup::Search, _) => places.extend(batch),
        }
        places
    }

    /// The entries of a batch of a compressed core that have a partner.
    pub(super) fn find(&mut self, batch: Range<usize>) -> &Partners {
        self.partners.in_batch.clear();
        if let (Lookup::Search, Some(scanned), Some(probed)) = (self.lookup, self.scanned.pattern, self.probed.pattern)
        {
            self.partners.in_probed.clear();
            self.cpu.run(Search { scanned, probed, batch, matches: &mut self.matches, partners: &mut self.partners });
            return &self.partners;
        }
        self.partners.in_batch.extend(0..batch.len() as u32);
        self.locate(batch);
        if let Some(present) = self.probed.present {
            self.partners.keep_present(present);
        }
        &self.partners
    }
}

impl Partners {
    /// Drops the entries of a whole batch whose partner is absent. Each is copied down, and the count advances only if
    /// it stays, so there is no branch.
    fn keep_present(&mut self, present: &[Flag]) {
        let mut kept = 0;
        for k in 0..self.in_probed.len() {
            let place = self.in_probed[k];
            self.in_batch[kept] = k as u32;
            self.in_probed[kept] = place;
            kept += usize::from(present[place].is_set());
        }
        self.in_batch.truncate(kept);
        self.in_probed.truncate(kept);
    }
}

/// Intersects each scanned vector in a batch with the probed vector of the same number, by dot3's methods. The probed
/// vector is the resident one.
struct Search<'a> {
    scanned: PatternView<'a>,
    probed: PatternView<'a>,
    batch: Range<usize>,
    matches: &'a mut Matches,
    partners: &'a mut Partners,
}

impl Kernel for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { scanned, probed, batch, matches, partners } = self;
        let mut vector = scanned.vector_at(batch.start);
        let mut next = batch.start;
        while next < batch.end {
            // Matches hold 32-bit positions, so each round counts from its own origin and ends before they overflow.
            let origin = probed.offset(vector);
            matches.clear();
            while next < batch.end && probed.offset(vector + 1) - origin <= u32::MAX as usize {
                let scanned_range = scanned.range(vector);
                if scanned_range.is_empty() {
                    vector = scanned.next_used_vector(vector);
                    continue;
                }
                let mut probed_range = probed.range(vector);
                let keys = &scanned.indices[next..scanned_range.end.min(batch.end)];
                // Two cache lines of each pattern are fetched ahead.
                for ahead in [STREAM_AHEAD / 2, STREAM_AHEAD / 2 + 16] {
                    prefetch(keys, ahead);
                    prefetch(probed.indices, probed_range.start + ahead);
                }
                // If the batch begins within a vector, skip what earlier batches have been through.
                if next > scanned_range.start {
                    probed_range.start +=
                        probed.indices[probed_range.clone()].partition_point(|&index| index < keys[0]);
                }
                let indices = Sides { resident: &probed.indices[probed_range.clone()], streamed: keys };
                let starts = Sides { resident: probed_range.start - origin, streamed: next - batch.start };
                list_matches(lanes, indices, starts, matches);
                vector += 1;
                next += keys.len();
            }
            partners.in_batch.extend(matches.streamed_positions().map(|position| position as u32));
            partners.in_probed.extend(matches.resident_positions().map(|position| origin + position));
        }
    }
}
