//! A parallel, stable counting sort: the core of building, transposing and regrouping.
//!
//! Each thread counts the keys of its part of the items. A prefix sum over all the counts gives every thread its own
//! first position in every group, and the threads then scatter their items.

use std::ops::{AddAssign, Range};

use bytemuck::Pod;

use super::{
    GRAIN, Items, SharedSlice, chunk_ranges, cleared, map_each, prefix_sums, ranges, typed, with_same_size_type, zeroed,
};
use crate::Result;

/// With up to this many groups, the cache line that each is writing stays in the cache, so its next line is prefetched.
const CACHED_GROUPS: usize = 1 << 17;
/// With more groups, an item's own line is prefetched this many items before it is written.
const LOOK_AHEAD: usize = 16;
const CACHE_LINE_BYTES: usize = 64;
/// The items whose indices are listed at a time.
const BATCH: usize = GRAIN / 8;

/// Items in order of key, with ties in their first order.
pub(crate) struct Grouped {
    /// Group `g` has the positions `offsets[g]..offsets[g + 1]`. They are `u64` if that was asked for, else `u32`.
    pub(crate) offsets: Items,
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Option<Items>,
}

/// What moves with each key: an index, and perhaps a value.
#[derive(Clone, Copy)]
pub(crate) struct Payload<'a> {
    /// Fills the vector with the index of each item in a range.
    pub(crate) list_indices: &'a (dyn Fn(Range<usize>, &mut Vec<u32>) + Sync),
    pub(crate) values: &'a [u8],
    /// The bytes of a value, or zero if there are no values.
    pub(crate) value_size: usize,
}

trait Offset: Pod + Send + Sync + AddAssign + From<u8> + Into<u64> {
    fn of(position: usize) -> Self;
}

impl Offset for u32 {
    fn of(position: usize) -> Self {
        position as Self
    }
}

impl Offset for u64 {
    fn of(position: usize) -> Self {
        position as Self
    }
}

/// One thread's items.
struct Part<N> {
    items: Range<usize>,
    /// For each group, first how many of these items it has, and then the position of the next one.
    cursors: Vec<N>,
}

/// Orders items by their `keys`, which are all below `groups`.
pub(crate) fn group(keys: &[u32], groups: usize, wide_offsets: bool, payload: Payload<'_>) -> Result<Grouped> {
    if wide_offsets { group_with::<u64>(keys, groups, payload) } else { group_with::<u32>(keys, groups, payload) }
}

fn group_with<N: Offset>(keys: &[u32], groups: usize, payload: Payload<'_>) -> Result<Grouped> {
    let mut parts = count::<N>(keys, groups)?;
    let offsets = counts_to_cursors(&mut parts, groups)?;

    let size = payload.value_size;
    let mut indices = cleared::<u32>(keys.len())?;
    let mut values = Items::cleared(size, keys.len())?;
    let shared_indices = SharedSlice::new(&mut indices);
    let shared_values = SharedSlice::new(values.bytes_mut());
    map_each(parts, |mut part| {
        with_same_size_type!(size.max(1), C => {
            scatter::<N, C>(keys, part.items, &mut part.cursors, payload, shared_indices, shared_values.cast())
        })
    });
    Ok(Grouped { offsets: offsets.into(), indices, values: (size > 0).then_some(values) })
}

fn count<N: Offset>(keys: &[u32], groups: usize) -> Result<Vec<Part<N>>> {
    // Each part has a counter for every group, so there are only as many parts as leave more items than counters.
    let part_count = (keys.len() / GRAIN.max(groups)).clamp(1, rayon::current_num_threads());
    let part_len = keys.len().div_ceil(part_count).max(1);
    let parts = map_each(chunk_ranges(keys.len(), part_len), |items| {
        let mut counts = zeroed::<N>(groups)?;
        for &key in &keys[items.clone()] {
            counts[key as usize] += 1.into();
        }
        Ok(Part { items, cursors: counts })
    });
    parts.into_iter().collect()
}

/// Turns the parts' counts into their first positions, and returns the offsets of the groups. Threads take a range of
/// groups each, first to add up its counts and then to hand out its positions.
fn counts_to_cursors<N: Offset>(parts: &mut [Part<N>], groups: usize) -> Result<Vec<N>> {
    let mut offsets = zeroed::<N>(groups + 1)?;
    let mut of_parts: Vec<_> = parts.iter_mut().map(|part| part.cursors.chunks_mut(GRAIN)).collect();
    let mut next_cursors = || of_parts.iter_mut().flat_map(Iterator::next).collect::<Vec<_>>();
    let mut pieces: Vec<_> = offsets[1..].chunks_mut(GRAIN).map(|ends| (ends, next_cursors())).collect();

    let totals = map_each(&mut pieces, |(lengths, cursors)| {
        for counts in cursors {
            for (length, count) in lengths.iter_mut().zip(&mut **counts) {
                let earlier = *length;
                *length += std::mem::replace(count, earlier);
            }
        }
        lengths.iter().map(|&length| length.into() as usize).sum()
    });
    map_each(pieces.into_iter().zip(prefix_sums(totals)), |((ends, cursors), first)| {
        let first = N::of(first);
        let mut total = first;
        for end in ends.iter_mut() {
            total += *end;
            *end = total;
        }
        for cursors in cursors {
            cursors[0] += first;
            for (cursor, &start) in cursors[1..].iter_mut().zip(&*ends) {
                *cursor += start;
            }
        }
    });
    Ok(offsets)
}

/// Writes each of `items` at its group's cursor, and moves that on.
fn scatter<N: Offset, C: Pod>(
    keys: &[u32],
    items: Range<usize>,
    cursors: &mut [N],
    payload: Payload<'_>,
    out_indices: SharedSlice<'_, u32>,
    out_values: SharedSlice<'_, C>,
) {
    let values = typed::<C>(payload.values);
    let are_lines_cached = cursors.len() <= CACHED_GROUPS;
    let mut indices = Vec::new();
    for batch in ranges(items, BATCH) {
        let start = batch.start;
        (payload.list_indices)(batch, &mut indices);
        for ((&index, &key), item) in indices.iter().zip(&keys[start..]).zip(start..) {
            let position = cursors[key as usize].into() as usize;
            cursors[key as usize] += 1.into();
            let (index_ahead, value_ahead) = if are_lines_cached {
                (position + CACHE_LINE_BYTES / size_of::<u32>(), position + CACHE_LINE_BYTES / size_of::<C>())
            } else {
                let key_ahead = *keys.get(item + LOOK_AHEAD).unwrap_or(&key);
                let position_ahead = cursors[key_ahead as usize].into() as usize;
                (position_ahead, position_ahead)
            };
            out_indices.prefetch(index_ahead);
            out_indices.set(position, index);
            if let Some(&value) = values.get(item) {
                out_values.prefetch(value_ahead);
                out_values.set(position, value);
            }
        }
    }
}
