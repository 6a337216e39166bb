//! Looks up a batch of one core's entries in another core.

use std::ops::Range;

use super::dot3::{Matches, list_matches};
use super::values::Places;
use crate::Result;
use crate::host::simd::{Cpu, Kernel, Lanes};
use crate::matrix::{Core, Lookup, Pattern, PatternView};

/// The structure of a core, on the host.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pattern: Option<PatternView<'a>>,
    pub(super) present: Option<&'a [bool]>,
    width: usize,
}

impl<'a> Shape<'a> {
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

pub(super) struct Finder<'a> {
    cpu: Cpu,
    shapes: [Shape<'a>; 2],
    lookup: Lookup,
    positions: Vec<usize>,
    matches: Matches,
}

impl<'a> Finder<'a> {
    /// `shapes` are the own and the other.
    pub(super) fn new(cpu: Cpu, shapes: [Shape<'a>; 2], lookup: Lookup) -> Self {
        Self { cpu, shapes, lookup, positions: Vec::new(), matches: Matches::default() }
    }

    /// Sets whether the other core has each own entry from `start` on, and returns where. One that it lacks gets some
    /// position that exists. `slots` are needed unless the lookup is [`Lookup::Same`].
    pub(super) fn find(&mut self, start: usize, slots: [&[u32]; 2], found: &mut [bool]) -> Places<'_> {
        let (Self { cpu, lookup, shapes: [own, other], positions, matches }, [vectors, indices]) = (self, slots);
        positions.clear();
        match (*lookup, own.pattern.zip(other.pattern), other.present) {
            (Lookup::Search, Some(patterns), _) => {
                positions.resize(found.len(), 0);
                found.fill(false);
                cpu.run(Search { patterns, start, vectors, positions, found, matches });
            }
            (Lookup::Strided([across, along]), _, present) => {
                let place = |(&vector, &index): (&u32, &u32)| vector as usize * across + index as usize * along;
                positions.extend(vectors.iter().zip(indices).map(place));
                found.iter_mut().zip(&*positions).for_each(|(flag, &at)| *flag = present.is_none_or(|has| has[at]));
            }
            (_, _, present) => {
                match present {
                    Some(present) => found.copy_from_slice(&present[start..][..found.len()]),
                    None => found.fill(true),
                }
                return Places::From(start);
            }
        }
        Places::Listed(positions)
    }
}

struct Search<'a> {
    patterns: (PatternView<'a>, PatternView<'a>),
    start: usize,
    vectors: &'a [u32],
    positions: &'a mut [usize],
    found: &'a mut [bool],
    matches: &'a mut Matches,
}

impl Kernel for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let (Self { patterns: (own, other), start, vectors, positions, found, matches }, mut next) = (self, 0);
        while next < vectors.len() {
            // Matches have 32-bit positions, so a round ends before the other's would pass that.
            let origin = other.offset(vectors[next] as usize);
            matches.clear();
            while let Some(&vector) =
                vectors.get(next).filter(|&&v| other.offset(v as usize + 1) - origin <= u32::MAX as usize)
            {
                let (whole, mut range) = (own.range(vector as usize), other.range(vector as usize));
                let keys = &own.indices[start + next..whole.end.min(start + vectors.len())];
                if keys.len() < whole.len() {
                    range.start += other.indices[range.clone()].partition_point(|&index| index < keys[0]);
                }
                list_matches(lanes, &other.indices[range.clone()], keys, [range.start - origin, next], matches);
                next += keys.len();
            }
            for (&theirs, &ours) in matches.held.iter().zip(&matches.streamed[..matches.len]) {
                (positions[ours as usize], found[ours as usize]) = (origin + theirs as usize, true);
            }
        }
    }
}
