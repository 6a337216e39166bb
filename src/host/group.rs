//! A parallel, stable counting sort: the core of building, transposing and regrouping.

use std::ops::{AddAssign, Range};

use bytemuck::Pod;

use super::{GRAIN, Items, SharedSlice, chunk_ranges, cleared, map_each, typed, with_same_size_type, zeroed};
use crate::Result;

/// With up to this many groups, the lines that are being written stay in the cache, and it pays to ask for each one's
/// successor. With more, each is asked for this many items before it is needed.
const CACHED_GROUPS: usize = 1 << 17;
const LOOK_AHEAD: usize = 16;

/// Items in order of key, ties in their first order.
pub(crate) struct Grouped {
    /// Group `g` has the places `offsets[g]..offsets[g + 1]`. They are `u64` if that was asked for, else `u32`.
    pub(crate) offsets: Items,
    pub(crate) companions: Vec<u32>,
    pub(crate) values: Option<Items>,
}

/// What goes with each key.
#[derive(Clone, Copy)]
pub(crate) struct Cargo<'a> {
    /// Lists a `u32` for each item in a range.
    pub(crate) companions: &'a (dyn Fn(Range<usize>, &mut Vec<u32>) + Sync),
    /// Values of `size` bytes; none if that is zero.
    pub(crate) values: &'a [u8],
    pub(crate) size: usize,
}

trait Count: Pod + Send + Sync + AddAssign + From<u8> + Into<u64> {}

impl Count for u32 {}
impl Count for u64 {}

/// Orders items by their `keys`, all below `groups`. The offsets are `u64` if `wide`.
pub(crate) fn group(keys: &[u32], groups: usize, wide: bool, cargo: Cargo<'_>) -> Result<Grouped> {
    if wide { group_with::<u64>(keys, groups, cargo) } else { group_with::<u32>(keys, groups, cargo) }
}

fn group_with<N: Count>(keys: &[u32], groups: usize, cargo: Cargo<'_>) -> Result<Grouped> {
    // Each part has a counter for every group, so parts are only added while the items outnumber those.
    let (len, size) = (keys.len(), cargo.size);
    let part_count = (len / GRAIN.max(groups)).clamp(1, rayon::current_num_threads());
    let counted = map_each(chunk_ranges(len, len.div_ceil(part_count).max(1)), |range| {
        let mut counts = zeroed::<N>(groups)?;
        keys[range.clone()].iter().for_each(|&key| counts[key as usize] += 1.into());
        Ok((range, counts))
    });
    let mut parts = counted.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut offsets, mut total) = (zeroed::<N>(groups + 1)?, N::from(0));
    for group in 0..groups {
        for (_, counts) in &mut parts {
            total += std::mem::replace(&mut counts[group], total);
        }
        offsets[group + 1] = total;
    }

    let (mut companions, mut values) = (cleared::<u32>(len)?, Items::cleared(size, len)?);
    let out = (SharedSlice::new(&mut companions), SharedSlice::new(values.bytes_mut()));
    map_each(
        parts,
        |(range, mut next)| with_same_size_type!(size.max(1), C => deal::<N, C>(keys, range, &mut next, cargo, (out.0, out.1.cast()))),
    );
    Ok(Grouped { offsets: offsets.into(), companions, values: (size > 0).then_some(values) })
}

/// Writes the items in `range` to the `next` places of their groups.
fn deal<N: Count, C: Pod>(
    keys: &[u32],
    range: Range<usize>,
    next: &mut [N],
    cargo: Cargo<'_>,
    (companions, values): (SharedSlice<'_, u32>, SharedSlice<'_, C>),
) {
    let (mut listed, own_values, cached) = (Vec::new(), typed::<C>(cargo.values), next.len() <= CACHED_GROUPS);
    for start in range.clone().step_by(GRAIN / 8) {
        (cargo.companions)(start..range.end.min(start + GRAIN / 8), &mut listed);
        for ((&companion, &key), item) in listed.iter().zip(&keys[start..]).zip(start..) {
            let place = next[key as usize].into() as usize;
            next[key as usize] += 1.into();
            let soon = match cached {
                true => (place + 16, place + 64 / size_of::<C>()),
                false => [next[*keys.get(item + LOOK_AHEAD).unwrap_or(&key) as usize].into() as usize; 2].into(),
            };
            companions.prefetch(soon.0);
            companions.set(place, companion);
            if let Some(&value) = own_values.get(item) {
                values.prefetch(soon.1);
                values.set(place, value);
            }
        }
    }
}
