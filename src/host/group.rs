//! A parallel, stable counting sort: the core of building, transposing and regrouping.

use std::ops::Range;

use super::{GRAIN, SharedSlice, chunk_ranges, map_each, tabulate, zeroed};
use crate::Result;
use crate::algebra::Element;

/// Where each item goes when items are ordered by key, ties in their first order.
pub(crate) struct Grouping {
    /// Consecutive ranges of the source, each with the next free place of every group.
    parts: Vec<(Range<usize>, Vec<u64>)>,
    /// Group `g` takes the places `offsets[g]..offsets[g + 1]`.
    pub(crate) offsets: Vec<u64>,
}

impl Grouping {
    /// Counts the keys, all below `groups`, that `keys` yields for ranges of `0..len`.
    pub(crate) fn count<Keys: Iterator<Item = u32>>(
        len: usize,
        groups: usize,
        keys: impl Fn(Range<usize>) -> Keys + Sync,
    ) -> Result<Self> {
        // Each part has a counter for every group, so parts are only added while the items outnumber those.
        let affordable = len / GRAIN.max(2 * groups);
        let part_count = if affordable < 2 { 1 } else { affordable.min(rayon::current_num_threads()) };
        let counted = map_each(chunk_ranges(len, len.div_ceil(part_count).max(1)), |range| {
            let mut counts = zeroed::<u64>(groups)?;
            keys(range.clone()).for_each(|key| counts[key as usize] += 1);
            Ok((range, counts))
        });
        let mut parts = counted.into_iter().collect::<Result<Vec<_>>>()?;
        let mut offsets = zeroed(groups + 1)?;
        let mut total = 0;
        for group in 0..groups {
            for (_, counts) in &mut parts {
                total += std::mem::replace(&mut counts[group], total);
            }
            offsets[group + 1] = total;
        }
        Ok(Self { parts, offsets })
    }

    /// Orders `items`, which must come with the keys that were counted.
    pub(crate) fn scatter<T: Element, Items: Iterator<Item = (u32, T)>>(
        &self,
        items: impl Fn(Range<usize>) -> Items + Sync,
    ) -> Result<Vec<T>> {
        let mut sorted = zeroed(self.offsets[self.offsets.len() - 1] as usize)?;
        let places = SharedSlice::new(&mut sorted);
        let outcomes = map_each(&self.parts, |(range, starts)| {
            let mut next = tabulate(starts.len(), |group| starts[group])?;
            items(range.clone()).for_each(|(key, item)| {
                places.set(next[key as usize] as usize, item);
                next[key as usize] += 1;
            });
            Ok(())
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        Ok(sorted)
    }
}
