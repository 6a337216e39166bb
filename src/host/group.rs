//! A parallel, stable counting sort: the core of building, transposing and regrouping.

use std::ops::{AddAssign, Range};

use bytemuck::Pod;

use super::{GRAIN, Items, SharedSlice, chunk_ranges, map_each, zeroed};
use crate::Result;

/// Items whose places are found, and asked for, before any is written.
const BATCH: usize = 64;

/// Items in order of key, ties in their first order.
pub(crate) struct Grouped {
    /// Group `g` has the places `offsets[g]..offsets[g + 1]`. They are `u64` if `wide`, else `u32`.
    pub(crate) offsets: Items,
    pub(crate) companions: Vec<u32>,
    pub(crate) values: Option<Items>,
}

/// Lists a `u32` for each item in a range.
type Companions<'a> = &'a (dyn Fn(Range<usize>, &mut Vec<u32>) + Sync);

/// Orders items by their `keys`, all below `groups`. `values` are their size and bytes.
pub(crate) fn group(
    keys: &[u32],
    (groups, wide): (usize, bool),
    companions: Companions<'_>,
    values: Option<(usize, &[u8])>,
) -> Result<Grouped> {
    if wide {
        group_with::<u64>(keys, groups, companions, values)
    } else {
        group_with::<u32>(keys, groups, companions, values)
    }
}

fn group_with<Count: Pod + Send + AddAssign + From<u8> + Into<u64>>(
    keys: &[u32],
    groups: usize,
    companions: Companions<'_>,
    values: Option<(usize, &[u8])>,
) -> Result<Grouped> {
    // Each part has a counter for every group, so parts are only added while the items outnumber those.
    let (len, affordable) = (keys.len(), keys.len() / GRAIN.max(groups));
    let part_count = if affordable < 2 { 1 } else { affordable.min(rayon::current_num_threads()) };
    let counted = map_each(chunk_ranges(len, len.div_ceil(part_count).max(1)), |range| {
        let mut counts = zeroed::<Count>(groups)?;
        keys[range.clone()].iter().for_each(|&key| counts[key as usize] += 1.into());
        Ok((range, counts))
    });
    let mut parts = counted.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut offsets, mut total) = (zeroed::<Count>(groups + 1)?, Count::from(0));
    for group in 0..groups {
        for (_, counts) in &mut parts {
            total += std::mem::replace(&mut counts[group], total);
        }
        offsets[group + 1] = total;
    }

    let (mut sorted, size) = (zeroed::<u32>(len)?, values.map_or(0, |values| values.0));
    let mut sorted_values = values.map(|_| Items::zeroed(size, len)).transpose()?;
    let (companion_places, value_places) =
        (SharedSlice::new(&mut sorted), SharedSlice::new(sorted_values.as_mut().map_or(&mut [], Items::bytes_mut)));
    map_each(parts, |(range, mut next)| {
        let (mut listed, mut places) = (Vec::new(), [0; BATCH]);
        for start in range.clone().step_by(GRAIN) {
            companions(start..range.end.min(start + GRAIN), &mut listed);
            for (listed, first) in listed.chunks(BATCH).zip((start..).step_by(BATCH)) {
                for (place, &key) in places.iter_mut().zip(&keys[first..first + listed.len()]) {
                    *place = next[key as usize].into() as usize;
                    next[key as usize] += 1.into();
                    companion_places.prefetch(*place);
                    value_places.prefetch(*place * size);
                }
                let places = places[..listed.len()].iter().copied();
                places.clone().zip(listed).for_each(|(place, &companion)| companion_places.set(place, companion));
                values.inspect(|(_, bytes)| value_places.scatter(size, places, &bytes[first * size..]));
            }
        }
    });
    Ok(Grouped { offsets: offsets.into(), companions: sorted, values: sorted_values })
}
