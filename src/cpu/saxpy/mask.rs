//! The mask of a row-wise product, on the host.

use std::ops::Range;

use crate::Result;
use crate::host::{self, Flag};
use crate::kernel::SaxpyMask;
use crate::storage::{Pattern, PatternView};

#[derive(Clone, Copy)]
pub(super) struct Mask<'a> {
    /// A compressed mask has a pattern, a bitmap has flags, and a full one has neither.
    pattern: Option<PatternView<'a>>,
    present: Option<&'a [Flag]>,
    width: usize,
    complemented: bool,
}

/// What a mask says of one vector.
#[derive(Clone, Copy)]
pub(super) enum RowMask<'a> {
    AllowsAll,
    /// Only these indices are allowed.
    Allows(&'a [u32]),
    /// All but these indices are allowed.
    Forbids(&'a [u32]),
    /// An index is allowed if its flag is set, or if that is clear and the mask is `complemented`.
    Flags {
        present: &'a [Flag],
        complemented: bool,
    },
}

impl<'a> Mask<'a> {
    pub(super) fn new(SaxpyMask { core, complemented }: &'a SaxpyMask) -> Result<Self> {
        Ok(Self {
            pattern: core.pattern().map(Pattern::host).transpose()?,
            present: core.host_present()?,
            width: core.width,
            complemented: *complemented,
        })
    }

    /// The mask's pattern, if it is compressed and not complemented, so that it lists the positions to compute.
    pub(super) fn listed(&self) -> Option<PatternView<'a>> {
        self.pattern.filter(|_| !self.complemented)
    }

    #[inline]
    pub(super) fn row(&self, vector: usize) -> RowMask<'a> {
        let complemented = self.complemented;
        match (self.pattern, self.present) {
            (Some(pattern), _) if complemented => RowMask::Forbids(pattern.vector(vector)),
            (Some(pattern), _) => RowMask::Allows(pattern.vector(vector)),
            (None, Some(all)) => RowMask::Flags { present: &all[vector * self.width..][..self.width], complemented },
            (None, None) if complemented => RowMask::Allows(&[]),
            (None, None) => RowMask::AllowsAll,
        }
    }
}

impl RowMask<'_> {
    /// The same mask, for entries that are known to lie in a window.
    pub(super) fn within(self, window: &Range<usize>) -> Self {
        match self {
            Self::Allows(indices) => Self::Allows(within(indices, window)),
            Self::Forbids(indices) => Self::Forbids(within(indices, window)),
            other => other,
        }
    }

    /// Sets each of `keep` to whether the index beside it is allowed. The indices ascend.
    pub(super) fn test(self, indices: &[u32], keep: &mut [bool]) {
        match self {
            Self::AllowsAll => keep.fill(true),
            Self::Allows(listed) => flag_listed(listed, indices, true, keep),
            Self::Forbids(listed) => flag_listed(listed, indices, false, keep),
            Self::Flags { present, complemented } => {
                for (keep, &index) in keep.iter_mut().zip(indices) {
                    *keep = present[index as usize].is_set() != complemented;
                }
            }
        }
    }
}

/// Those of some ascending indices that lie in a window.
pub(super) fn within<'a>(indices: &'a [u32], window: &Range<usize>) -> &'a [u32] {
    &indices[positions_within(indices, window)]
}

pub(super) fn positions_within(indices: &[u32], window: &Range<usize>) -> Range<usize> {
    let below = |limit: usize| match (indices.first(), indices.last()) {
        (Some(&first), _) if first as usize >= limit => 0,
        (_, Some(&last)) if (last as usize) < limit => indices.len(),
        _ => indices.partition_point(|&index| (index as usize) < limit),
    };
    below(window.start)..below(window.end)
}

/// Gives `if_listed` to the flag of each index that is in `listed`, and its opposite to the others.
fn flag_listed(mut listed: &[u32], indices: &[u32], if_listed: bool, flags: &mut [bool]) {
    for (flag, &index) in flags.iter_mut().zip(indices) {
        listed = &listed[host::gallop(listed, index, 1)..];
        *flag = (listed.first() == Some(&index)) == if_listed;
    }
}
