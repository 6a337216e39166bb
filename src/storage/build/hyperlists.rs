//! Makes the axes for lists of global indices, and turns those into local indices.

use super::Index;
use crate::Result;
use crate::host::{self, GRAIN};
use crate::storage::Axis;

/// The major and the minor axis for some entries, each with a hyperlist if it needs one.
///
/// The axes of a square matrix share one hyperlist, so that its products need no renumbering.
pub(super) fn choose_axes<I: Index>(
    major_len: u64,
    minor_len: u64,
    majors: &[I],
    minors: &[I],
) -> Result<(Axis, Axis)> {
    let nnz = majors.len();
    let axis_for = |len: u64, lists: &[&[I]]| {
        if !Axis::needs_hyperlist(len, nnz) {
            return Ok(Axis::plain(len));
        }
        Axis::with_hyperlist(len, lists.iter().flat_map(|list| without_recent_repeats(list)).collect())
    };
    if major_len == minor_len {
        let shared = axis_for(major_len, &[majors, minors])?;
        return Ok((shared.clone(), shared));
    }
    Ok((axis_for(major_len, &[majors])?, axis_for(minor_len, &[minors])?))
}

/// Every index of a list at least once. Most repeats are caught by a small hash table, which leaves less to sort.
fn without_recent_repeats<I: Index>(list: &[I]) -> Vec<u64> {
    const TABLE_LEN: usize = 1 << 16;
    /// 2^64 over the golden ratio, as in Fibonacci hashing.
    const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
    let new_table = || vec![u64::MAX; TABLE_LEN.min(list.len())];
    let pieces = host::map_each_with(list.chunks(GRAIN), new_table, |recent, piece| {
        let mut kept = Vec::new();
        for &index in piece {
            let index: u64 = index.into();
            let hash = (index.wrapping_mul(MULTIPLIER) >> 32) as usize;
            let bucket = (hash * recent.len()) >> 32;
            if std::mem::replace(&mut recent[bucket], index) != index {
                kept.push(index);
            }
        }
        kept
    });
    pieces.concat()
}

impl Axis {
    /// The local index of each of some global indices, all of which the axis has.
    pub(in crate::storage) fn local_indices<I: Index>(&self, globals: &[I]) -> Result<Vec<u32>> {
        let Some(hyperlist) = &self.hyperlist else {
            return host::tabulate(globals.len(), |entry| globals[entry].into() as u32);
        };
        let hyperlist = hyperlist.as_slice();
        let (&[first, ..], &[.., last]) = (hyperlist, hyperlist) else { return Ok(Vec::new()) };

        // The top bits of an index choose a bucket of the hyperlist, and only that bucket is searched. There are about as
        // many buckets as items.
        let shift = ((last - first) / (hyperlist.len() as u64 + 1) + 1).ilog2();
        let bucket_of = |global: u64| ((global - first) >> shift) as usize;
        let mut bucket_sizes = vec![0; bucket_of(last) + 1];
        for &global in hyperlist {
            bucket_sizes[bucket_of(global)] += 1;
        }
        let bucket_starts = host::prefix_sums(bucket_sizes);
        host::tabulate(globals.len(), |entry| {
            let global = globals[entry].into();
            let bucket = bucket_of(global);
            let start = bucket_starts[bucket];
            let end = bucket_starts[bucket + 1];
            (start + hyperlist[start..end].partition_point(|&listed| listed < global)) as u32
        })
    }
}
