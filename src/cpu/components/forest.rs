//! A union-find forest that threads share without locks.

use crate::host::SharedSlice;

/// A parent for each vertex. A root is its own parent, and any other vertex comes after its parent.
///
/// Only a compare-and-swap gives a root a parent. Every other write replaces a parent with an ancestor, so a thread
/// that reads an old parent still reaches the right tree, and the accesses need no ordering.
#[derive(Clone, Copy)]
pub(super) struct Forest<'a> {
    parents: SharedSlice<'a, u32>,
}

impl<'a> Forest<'a> {
    pub(super) fn new(parents: &'a mut [u32]) -> Self {
        Self { parents: SharedSlice::new(parents) }
    }

    #[inline(always)]
    pub(super) fn parent(self, vertex: u32) -> u32 {
        self.parents.get(vertex as usize)
    }

    /// Starts loading a vertex's parent.
    #[inline(always)]
    pub(super) fn prefetch(self, vertex: u32) {
        self.parents.prefetch(vertex as usize);
    }

    /// The root of a vertex's tree. Each vertex on the way is given its grandparent as its parent.
    #[inline(always)]
    pub(super) fn root(self, vertex: u32) -> u32 {
        self.climb(vertex, |vertex, _, grandparent| self.parents.set(vertex, grandparent))
    }

    /// Makes a vertex's root its parent, and returns it. No tree may be joined any more.
    #[inline(always)]
    pub(super) fn flatten(self, vertex: u32) -> u32 {
        // An ancestor may have been flattened by another thread in the meantime, which a plain store would undo.
        let root = self.climb(self.parent(vertex), |ancestor, parent, grandparent| {
            _ = self.parents.compare_exchange(ancestor, parent, grandparent);
        });
        self.parents.set(vertex as usize, root);
        root
    }

    /// Finds a root, and calls `shorten(vertex, parent, grandparent)` for each vertex that is not next to it.
    #[inline(always)]
    fn climb(self, mut vertex: u32, shorten: impl Fn(usize, u32, u32)) -> u32 {
        let mut parent = self.parent(vertex);
        loop {
            let grandparent = self.parent(parent);
            if grandparent == parent {
                return parent;
            }
            shorten(vertex as usize, parent, grandparent);
            vertex = parent;
            parent = grandparent;
        }
    }

    /// Joins the trees of two vertices, and returns the root of the whole.
    #[inline(always)]
    pub(super) fn join(self, mut first: u32, mut second: u32) -> u32 {
        loop {
            first = self.root(first);
            second = self.root(second);
            let earlier = first.min(second);
            let later = first.max(second);
            if earlier == later || self.parents.compare_exchange(later as usize, later, earlier).is_ok() {
                return earlier;
            }
        }
    }
}
