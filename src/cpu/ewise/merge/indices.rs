//! Merges one piece of two patterns.
//!
//! Each side's entries become one ascending list of (vector, index) keys. The merge of two such lists has no branch
//! that depends on a vector's length or on an index.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::Piece;
use crate::storage::PatternView;

/// One core's entries in a piece. They are numbered from 1, because each list has a sentinel before them and one after.
#[derive(Default)]
pub(super) struct KeyList {
    /// `(vector << 32 | index) + 1` for each entry. The sentinels are below and above every key.
    keys: Vec<u64>,
    /// The low half is the entry's position in the merged piece. For the first core, the high half is the number of the
    /// second core's entry that was current at that step, which is its partner if it has one.
    targets: Vec<u64>,
}

impl KeyList {
    #[inline(always)]
    fn load(&mut self, pattern: PatternView<'_>, entries: Range<usize>, vectors: &mut Vec<u32>) {
        let len = entries.len();
        pattern.list_vectors(entries.clone(), vectors);
        self.keys.resize(len + 2, 0);
        self.targets.resize(len + 2, 0);
        for (key, (&vector, &index)) in self.keys[1..].iter_mut().zip(vectors.iter().zip(&pattern.indices[entries])) {
            *key = (u64::from(vector) << 32 | u64::from(index)) + 1;
        }
        self.keys[len + 1] = u64::MAX;
    }

    /// The position of every entry in the merged piece.
    pub(super) fn all_targets(&self) -> impl ExactSizeIterator<Item = usize> {
        self.targets[1..self.targets.len() - 1].iter().map(|&target| target as u32 as usize)
    }

    /// The position in the merged piece of the entry that has `k` before it in the list.
    pub(super) fn target(&self, k: usize) -> usize {
        self.targets[k + 1] as u32 as usize
    }

    /// For a shared entry of the first core, how many of the second core's entries in the piece precede its partner.
    pub(super) fn partner(&self, k: usize) -> usize {
        (self.targets[k + 1] >> 32) as usize - 1
    }

    pub(super) fn vector(&self, k: usize) -> u32 {
        ((self.keys[k + 1] - 1) >> 32) as u32
    }

    pub(super) fn index(&self, k: usize) -> u32 {
        (self.keys[k + 1] - 1) as u32
    }
}

/// The number of the current entry in each list.
#[derive(Clone, Copy)]
struct Cursor {
    first: usize,
    second: usize,
}

/// One thread's lists. After a merge they say where each entry went.
#[derive(Default)]
pub(super) struct Merger {
    pub(super) first: KeyList,
    pub(super) second: KeyList,
    vectors: Vec<u32>,
}

impl Merger {
    /// Fills `indices`, which has exactly the length of the piece's union.
    #[inline(always)]
    pub(super) fn merge(
        &mut self,
        first: PatternView<'_>,
        second: PatternView<'_>,
        piece: &Piece,
        indices: &mut [u32],
    ) {
        self.first.load(first, piece.first.clone(), &mut self.vectors);
        self.second.load(second, piece.second.clone(), &mut self.vectors);
        // Slices of visibly equal length share their bounds checks.
        let first_keys = &self.first.keys[..];
        let second_keys = &self.second.keys[..];
        let first_targets = &mut self.first.targets[..first_keys.len()];
        let second_targets = &mut self.second.targets[..second_keys.len()];
        let len = indices.len();

        // A list whose current key is not the one emitted writes to its sentinel, which spares a branch.
        let mut emit = |target: usize, at: Cursor, key: u64| {
            let in_first = first_keys[at.first] == key;
            let in_second = second_keys[at.second] == key;
            first_targets[select_unpredictable(in_first, at.first, 0)] = (at.second << 32 | target) as u64;
            second_targets[select_unpredictable(in_second, at.second, 0)] = target as u64;
            indices[target] = (key - 1) as u32;
        };

        // Each step of a merge waits for the one before, so two independent merges run from the two ends.
        let mut front = Cursor { first: 1, second: 1 };
        let mut back = Cursor { first: first_keys.len() - 2, second: second_keys.len() - 2 };
        for step in 0..len.div_ceil(2) {
            let first_low = first_keys[front.first];
            let second_low = second_keys[front.second];
            let first_high = first_keys[back.first];
            let second_high = second_keys[back.second];
            emit(step, front, first_low.min(second_low));
            emit(len - 1 - step, back, first_high.max(second_high));
            front.first += usize::from(first_low <= second_low);
            front.second += usize::from(second_low <= first_low);
            back.first -= usize::from(first_high >= second_high);
            back.second -= usize::from(second_high >= first_high);
        }
    }
}
