//! Looks up a batch of one core's entries in another core.

use std::ops::Range;

use crate::Result;
use crate::cpu::dot3::{Matches, list_matches};
use crate::host::Flag;
use crate::host::simd::{Cpu, Kernel, Lanes, STREAM_AHEAD, prefetch};
use crate::kernel::Lookup;
use crate::storage::{Compressed, Core, Pattern, PatternView};

/// The structure of a core, on the host.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pattern: Option<PatternView<'a>>,
    pub(super) present: Option<&'a [Flag]>,
    width: usize,
}

impl<'a> Shape<'a> {
    pub(super) fn of_compressed(core: &'a Compressed) -> Result<Self> {
        Ok(Self { pattern: Some(core.pattern.host()?), present: None, width: core.width })
    }

    pub(super) fn of(core: &'a Core) -> Result<Self> {
        let pattern = core.pattern().map(Pattern::host).transpose()?;
        Ok(Self { pattern, present: core.host_present()?, width: core.width })
    }
}

/// The vector and the index of each entry, or place, in a batch.
#[derive(Default)]
pub(super) struct Slots {
    vectors: Vec<u32>,
    indices: Vec<u32>,
}

impl Slots {
    pub(super) fn list<'a>(&'a mut self, shape: Shape<'a>, batch: Range<usize>) -> [&'a [u32]; 2] {
        if let Some(pattern) = shape.pattern {
            pattern.list_vectors(batch.clone(), &mut self.vectors);
            return [&self.vectors, &pattern.indices[batch]];
        }
        self.vectors.clear();
        self.indices.clear();
        let (mut vector, mut index) = (batch.start / shape.width, batch.start % shape.width);
        while self.indices.len() < batch.len() {
            self.indices.extend(index as u32..shape.width.min(index + batch.len() - self.indices.len()) as u32);
            self.vectors.resize(self.indices.len(), vector as u32);
            (vector, index) = (vector + 1, 0);
        }
        [&self.vectors, &self.indices]
    }
}

/// Finds which entries of a compressed core another core has.
pub(super) struct Finder<'a> {
    cpu: Cpu,
    shapes: [Shape<'a>; 2],
    lookup: Lookup,
    slots: Slots,
    matches: Matches,
    /// For each entry of the last batch that was found, its place in the batch and its position in the other core.
    pub(super) own: Vec<u32>,
    pub(super) other: Vec<usize>,
}

impl<'a> Finder<'a> {
    /// `shapes` are the own and the other.
    pub(super) fn new(cpu: Cpu, shapes: [Shape<'a>; 2], lookup: Lookup) -> Self {
        let (slots, matches, own, other) = Default::default();
        Self { cpu, shapes, lookup, slots, matches, own, other }
    }

    /// Makes `other` the place of every entry in a dense core, whether or not that has an entry there.
    pub(super) fn locate(&mut self, batch: Range<usize>) {
        self.other.clear();
        let Lookup::Strided { per_vector: across, per_index: along } = self.lookup else {
            return self.other.extend(batch);
        };
        let [vectors, indices] = self.slots.list(self.shapes[0], batch);
        let place = |(&vector, &index): (&u32, &u32)| vector as usize * across + index as usize * along;
        self.other.extend(vectors.iter().zip(indices).map(place));
    }

    pub(super) fn find(&mut self, batch: Range<usize>) {
        let Self { cpu, lookup, shapes, matches, own, other, .. } = self;
        own.clear();
        if let (Lookup::Search, Some(patterns)) = (*lookup, shapes[0].pattern.zip(shapes[1].pattern)) {
            other.clear();
            return cpu.run(Search { patterns, batch, own, other, matches });
        }
        self.locate(batch);
        let Self { shapes, own, other, .. } = self;
        own.extend(0..other.len() as u32);
        if let Some(present) = shapes[1].present {
            let mut found = 0;
            for k in 0..other.len() {
                (own[found], other[found]) = (k as u32, other[k]);
                found += usize::from(present[other[k]].is_set());
            }
            own.truncate(found);
            other.truncate(found);
        }
    }
}

struct Search<'a> {
    patterns: (PatternView<'a>, PatternView<'a>),
    batch: Range<usize>,
    own: &'a mut Vec<u32>,
    other: &'a mut Vec<usize>,
    matches: &'a mut Matches,
}

impl Kernel for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { patterns: (own, other), batch, matches, .. } = self;
        let (mut vector, mut next) = (own.vector_at(batch.start), batch.start);
        while next < batch.end {
            // Matches have 32-bit positions, so a round ends before the other's would pass that.
            let origin = other.offset(vector);
            matches.clear();
            while next < batch.end && other.offset(vector + 1) - origin <= u32::MAX as usize {
                let (whole, mut range) = (own.range(vector), other.range(vector));
                let keys = &own.indices[next..whole.end.min(batch.end)];
                for ahead in [STREAM_AHEAD / 2, STREAM_AHEAD / 2 + 16] {
                    prefetch(keys, ahead);
                    prefetch(other.indices, range.start + ahead);
                }
                if next > whole.start {
                    range.start += other.indices[range.clone()].partition_point(|&index| index < keys[0]);
                }
                list_matches(
                    lanes,
                    &other.indices[range.clone()],
                    keys,
                    [range.start - origin, next - batch.start],
                    matches,
                );
                (vector, next) = (vector + 1, next + keys.len());
            }
            self.own.extend(&matches.streamed[..matches.len]);
            self.other.extend(matches.held[..matches.len].iter().map(|&position| origin + position as usize));
        }
    }
}
