//! The edits of a matrix in one layout, behind a Bloom filter that spares most readers a search for them.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::tree::{Edit, EditTree, Key};

/// The filter has at least this many bits for each edit, and an edit sets two. So at most one search in 16 is in vain.
const BITS_PER_EDIT: usize = 32;
const MIN_FILTER_WORDS: usize = 32;
/// Stands for all of a vector, in place of a minor index.
const WHOLE_VECTOR: u64 = u64::MAX;

#[derive(Clone)]
pub(super) struct Edits {
    tree: EditTree,
    len: usize,
    /// A bit for each edit's position and one for its vector, by their hashes. Clones share the filter and all set bits
    /// in it, since a bit too many only costs a search. The number of words is a power of two.
    filter: Arc<[AtomicU64]>,
    /// The edits that have been marked in the filter, of which some may since have been forgotten.
    marked: usize,
}

impl Edits {
    pub(super) fn new() -> Self {
        Self { tree: EditTree::default(), len: 0, filter: empty_filter(0), marked: 0 }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn get(&self, key: Key) -> Option<&Edit> {
        if self.is_marked(key) { self.tree.get(key) } else { None }
    }

    /// False if a vector is sure to have no edit.
    #[inline]
    pub(super) fn may_change_vector(&self, major: u64) -> bool {
        self.is_marked(Key { major, minor: WHOLE_VECTOR })
    }

    /// The edits of one vector, in order.
    pub(super) fn of_vector(&self, major: u64) -> impl Iterator<Item = &Edit> {
        self.tree.iter_from(Key { major, minor: 0 }).take_while(move |edit| edit.key.major == major)
    }

    /// All the edits, in order.
    pub(super) fn iter(&self) -> impl Iterator<Item = &Edit> {
        self.tree.iter_from(Key::default())
    }

    /// Adds an edit at a position that has none.
    pub(super) fn insert(&mut self, edit: Edit) {
        if self.marked * BITS_PER_EDIT >= 64 * self.filter.len() {
            self.filter = empty_filter(2 * self.len);
            self.marked = self.len;
            self.iter().for_each(|old| self.mark(old.key));
        }
        self.mark(edit.key);
        self.marked += 1;
        self.len += 1;
        self.overwrite(edit);
    }

    /// Replaces the edit that a position has.
    pub(super) fn overwrite(&mut self, edit: Edit) {
        self.tree.replace(edit.key, Some(edit));
    }

    /// Forgets the edit that a position has.
    pub(super) fn forget(&mut self, key: Key) {
        self.tree.replace(key, None);
        self.len -= 1;
    }

    /// Whatever hands a matrix to another thread also makes these bits visible there, so they need no ordering.
    fn mark(&self, key: Key) {
        for marked in [key, Key { minor: WHOLE_VECTOR, ..key }] {
            let (word, bit) = self.word_and_bit(marked);
            word.fetch_or(bit, Relaxed);
        }
    }

    #[inline]
    fn is_marked(&self, key: Key) -> bool {
        let (word, bit) = self.word_and_bit(key);
        word.load(Relaxed) & bit != 0
    }

    #[inline]
    fn word_and_bit(&self, key: Key) -> (&AtomicU64, u64) {
        let hash = foldhash::fast::FixedState::default().hash_one((key.major, key.minor));
        (&self.filter[(hash / 64) as usize & (self.filter.len() - 1)], 1 << (hash % 64))
    }
}

fn empty_filter(edits: usize) -> Arc<[AtomicU64]> {
    let words = (edits * BITS_PER_EDIT / 64).next_power_of_two().max(MIN_FILTER_WORDS);
    (0..words).map(|_| AtomicU64::new(0)).collect()
}
