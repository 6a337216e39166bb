//! The entries that wait for the second pass, because their vector of `b` is much longer than their vector of `a`.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::host::{self, GRAIN};

/// An entry is deferred if its vector of `b` is longer than twice its vector of `a` by more than this. The lookups that
/// are then saved pay for sorting the entry.
pub(super) const DEFER_MARGIN: u32 = 256;
/// Deferred entries are split into at most this many classes, which are sorted in parallel.
const MAX_CLASSES: usize = 256;
/// A class has about this many entries, unless that makes too many classes. A small one has few different
/// indices, and so is sorted in few passes.
const CLASS_ENTRIES: usize = 1 << 10;

/// The mask's entry `(vector, index)`, which is at `position`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Deferred {
    pub(super) index: u32,
    pub(super) vector: u32,
    pub(super) position: u64,
}

/// True if an entry whose vectors have these lengths is better off with `b` resident.
#[inline]
pub(super) fn is_much_longer(b_len: u32, a_len: u32) -> bool {
    b_len.saturating_sub(DEFER_MARGIN) / 2 > a_len
}

/// Joins the lists of the first pass's pieces, so that entries with the same vector of `b` are neighbours.
///
/// Entries are split into classes by the low bits of their index, and each class is sorted by itself. Both steps run on
/// every thread, as the first steps of one comparison sort would not.
pub(super) fn group_by_index(mut pieces: Vec<Vec<Deferred>>) -> Result<Vec<Deferred>> {
    let len: usize = pieces.iter().map(Vec::len).sum();
    let classes = (len / CLASS_ENTRIES).next_power_of_two().min(MAX_CLASSES);
    let part_count = (len / GRAIN).clamp(1, MAX_CLASSES);
    let pieces_per_part = pieces.len().div_ceil(part_count).max(1);

    let parts = host::map_each(pieces.chunks_mut(pieces_per_part), |pieces| {
        let mut by_class = vec![Vec::new(); classes];
        for piece in pieces {
            // Taking the list frees it as soon as it has been read.
            for entry in std::mem::take(piece) {
                by_class[entry.index as usize & (classes - 1)].push(entry);
            }
        }
        by_class
    });

    let class_len = |class: usize| parts.iter().map(|by_class| by_class[class].len()).sum();
    let bounds = host::prefix_sums((0..classes).map(class_len));
    host::assemble(&bounds, &|class, out: &mut [Deferred]| {
        let mut filled = 0;
        for by_class in &parts {
            let entries = &by_class[class];
            out[filled..filled + entries.len()].copy_from_slice(entries);
            filled += entries.len();
        }
        // The entries came in the order of their vectors, which a stable sort keeps.
        out.sort_by_key(|entry| entry.index);
    })
}
