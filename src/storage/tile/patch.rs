//! An old core laid over a new one, and the part of it that falls inside.

use std::ops::Range;

use crate::Result;
use crate::storage::{Core, PatternView, Structure};

/// What is added to a patch's vectors and indices to give those of the new core.
#[derive(Clone, Copy)]
pub(super) struct Shift {
    pub(super) vectors: isize,
    pub(super) indices: isize,
}

/// A core that is laid over a new one, beyond whose edges it may reach.
pub(super) struct Patch<'a> {
    pub(super) core: &'a Core,
    /// The bytes of its indices if it is compressed, of its flags if it is a bitmap, and none if it is full.
    pub(super) structure: &'a [u8],
    /// The bytes of its values, or none if they are iso.
    pub(super) values: &'a [u8],
    pub(super) shift: Shift,
    pattern: Option<PatternView<'a>>,
    /// If its vectors are not consecutive in the new core, the ascending number that each has before the shift.
    vector_map: Option<&'a [u32]>,
    /// Its indices that fall inside the new core.
    kept_indices: Range<usize>,
}

/// One vector of a patch, and where it goes.
pub(super) struct Overlap {
    /// Its number in the patch.
    pub(super) source: usize,
    /// Its number in the new core, counted from the start of the range that was asked about.
    pub(super) target: usize,
}

impl<'a> Patch<'a> {
    /// `width` is that of the new core.
    pub(super) fn new(core: &'a Core, shift: Shift, vector_map: Option<&'a [u32]>, width: usize) -> Result<Self> {
        let unshifted = |index: usize| (index as isize - shift.indices).clamp(0, core.width as isize) as usize;
        let structure = match &core.structure {
            Structure::Compressed(pattern) => pattern.indices.bytes()?,
            Structure::Bitmap { present, .. } => present.bytes()?,
            Structure::Full => &[],
        };
        Ok(Self {
            core,
            structure,
            values: core.values.array_bytes()?,
            shift,
            pattern: core.host_pattern()?,
            vector_map,
            kept_indices: unshifted(0)..unshifted(width),
        })
    }

    /// Its pattern, if its vectors are consecutive in the new core and lose no index there.
    pub(super) fn whole_pattern(&self) -> Option<PatternView<'a>> {
        self.pattern.filter(|_| self.vector_map.is_none() && self.kept_indices == (0..self.core.width))
    }

    /// The patch's vectors that go to a range of the new core's. If none of them has an entry, none is listed.
    pub(super) fn overlaps(&self, targets: &Range<usize>) -> impl Iterator<Item = Overlap> + use<'a> {
        let first_target = targets.start as isize - self.shift.vectors;
        let end_target = targets.end as isize - self.shift.vectors;
        let mut sources = self.vectors_before(first_target)..self.vectors_before(end_target);
        if let Some(pattern) = self.pattern
            && pattern.offset(sources.start) == pattern.offset(sources.end)
        {
            sources = 0..0;
        }
        let vector_map = self.vector_map;
        sources.map(move |source| {
            let mapped = match vector_map {
                Some(map) => map[source] as usize,
                None => source,
            };
            Overlap { source, target: (mapped as isize - first_target) as usize }
        })
    }

    /// How many of the patch's vectors have a number below `limit` before the shift.
    fn vectors_before(&self, limit: isize) -> usize {
        match self.vector_map {
            Some(map) => map.partition_point(|&mapped| (mapped as isize) < limit),
            None => limit.clamp(0, self.core.vectors as isize) as usize,
        }
    }

    /// The places of one of the patch's vectors that fall inside the new core.
    #[inline(always)]
    pub(super) fn kept_places(&self, vector: usize) -> Range<usize> {
        let Range { start: low, end: high } = self.kept_indices;
        let Some(pattern) = self.pattern else {
            let first = vector * self.core.width;
            return first + low..first + high;
        };
        let Range { start, end } = pattern.range(vector);
        let first_at_or_above = |limit: usize, from: usize| {
            from + pattern.indices[from..end].partition_point(|&index| (index as usize) < limit)
        };
        // The tests before each search spare it where the answer is plain.
        let first = if low == 0 { start } else { first_at_or_above(low, start) };
        if high == self.core.width || first == end {
            first..end
        } else if pattern.indices[first] as usize >= high {
            first..first
        } else {
            first..first_at_or_above(high, first)
        }
    }
}
