//! A sorted map of edits whose clones share their nodes: a B+ tree that copies the path to a change.
//!
//! A clone costs nothing, and an edit costs a logarithm whether or not there are clones. So a writer can hand a
//! snapshot to its readers after every edit.

use std::ops::Range;
use std::sync::Arc;

use crate::algebra::{Scalar, Type};

/// The most edits of a leaf, and children of a branch. A change copies its leaf, and any branch that a clone shares.
const MAX_NODE_LEN: usize = 16;

/// A position, as global indices of the major and the minor axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub(super) major: u64,
    pub(super) minor: u64,
}

/// The new state of one position.
#[derive(Clone, PartialEq)]
pub(super) struct Edit {
    pub(super) key: Key,
    value: Packed,
}

/// A value without its type, in a third of the room of a [`Scalar`].
#[derive(Clone, PartialEq)]
enum Packed {
    Removed,
    Word(u64),
    Words(Box<[u64; 4]>),
}

impl Key {
    pub(super) fn transposed(self) -> Self {
        Self { major: self.minor, minor: self.major }
    }
}

impl Edit {
    /// With no value, the edit removes the entry.
    pub(super) fn new(key: Key, value: Option<Scalar>) -> Self {
        let value = match value {
            None => Packed::Removed,
            Some(Scalar { words: [word, 0, 0, 0], .. }) => Packed::Word(word),
            Some(Scalar { words, .. }) => Packed::Words(Box::new(words)),
        };
        Self { key, value }
    }

    /// The value that was given, whose type was `ty`.
    pub(super) fn value(&self, ty: Type) -> Option<Scalar> {
        match &self.value {
            Packed::Removed => None,
            Packed::Word(word) => Some(Scalar { ty, words: [*word, 0, 0, 0] }),
            Packed::Words(words) => Some(Scalar { ty, words: **words }),
        }
    }
}

/// Only the root may be empty. Nodes that have become short are not joined, since a merge soon discards them all.
#[derive(Clone)]
pub(super) struct EditTree(Node);

#[derive(Clone)]
enum Node {
    Leaf(Arc<[Edit]>),
    Branch(Arc<[Child]>),
}

#[derive(Clone)]
struct Child {
    last_key: Key,
    node: Node,
}

impl Default for EditTree {
    fn default() -> Self {
        Self(Node::Leaf(Arc::default()))
    }
}

impl EditTree {
    pub(super) fn get(&self, key: Key) -> Option<&Edit> {
        self.leaf_from(key).first().filter(|edit| edit.key == key)
    }

    /// The edits from a key on, in order.
    pub(super) fn iter_from(&self, key: Key) -> impl Iterator<Item = &Edit> {
        let mut next_key = key;
        let next_leaf = move || {
            let leaf = self.leaf_from(next_key);
            let last_key = leaf.last()?.key;
            next_key = Key { minor: last_key.minor + 1, ..last_key };
            Some(leaf)
        };
        std::iter::from_fn(next_leaf).flatten()
    }

    /// Makes `edit` the one at `key`, or with `None` forgets the one that is there.
    pub(super) fn replace(&mut self, key: Key, edit: Option<Edit>) {
        self.0.replace(key, edit);
        if self.0.len() == 0 {
            *self = Self::default();
        } else if self.0.len() > MAX_NODE_LEN {
            self.0 = Node::Branch(self.0.halves().into());
        }
    }

    /// The first edit from a key on, and those that follow it in its leaf.
    fn leaf_from(&self, key: Key) -> &[Edit] {
        let mut node = &self.0;
        loop {
            match node {
                Node::Leaf(edits) => return &edits[count_below(edits, key, |edit| edit.key)..],
                Node::Branch(children) => match children.get(count_below(children, key, |child| child.last_key)) {
                    Some(child) => node = &child.node,
                    None => return &[],
                },
            }
        }
    }
}

impl Node {
    fn len(&self) -> usize {
        match self {
            Self::Leaf(edits) => edits.len(),
            Self::Branch(children) => children.len(),
        }
    }

    fn last_key(&self) -> Key {
        match self {
            Self::Leaf(edits) => edits[edits.len() - 1].key,
            Self::Branch(children) => children[children.len() - 1].last_key,
        }
    }

    /// As [`EditTree::replace`]. It may leave this node empty, or one too long.
    fn replace(&mut self, key: Key, edit: Option<Edit>) {
        match self {
            Self::Leaf(edits) => {
                let start = count_below(edits, key, |old| old.key);
                let is_found = edits.get(start).is_some_and(|old| old.key == key);
                *edits = spliced(edits, start..start + usize::from(is_found), edit.as_slice());
            }
            Self::Branch(children) => {
                let number = count_below(children, key, |child| child.last_key).min(children.len() - 1);
                let child = &mut Arc::make_mut(children)[number];
                child.node.replace(key, edit);
                match child.node.len() {
                    0 => *children = spliced(children, number..number + 1, &[]),
                    1..=MAX_NODE_LEN => child.last_key = child.node.last_key(),
                    _ => {
                        let halves = child.node.halves();
                        *children = spliced(children, number..number + 1, &halves);
                    }
                }
            }
        }
    }

    fn halves(&self) -> [Child; 2] {
        let middle = self.len() / 2;
        [0..middle, middle..self.len()].map(|half| {
            let node = match self {
                Self::Leaf(edits) => Self::Leaf(edits[half].into()),
                Self::Branch(children) => Self::Branch(children[half].into()),
            };
            Child { last_key: node.last_key(), node }
        })
    }
}

/// How many items have a key below `key`. Unlike a bisection, it waits for all of a node's cache lines at once.
fn count_below<T>(items: &[T], key: Key, key_of: impl Fn(&T) -> Key) -> usize {
    let number = |key: Key| u128::from(key.major) << 64 | u128::from(key.minor);
    items.iter().filter(|item| number(key_of(item)) < number(key)).count()
}

/// The items, with `new` in place of those in `old`.
fn spliced<T: Clone>(items: &[T], old: Range<usize>, new: &[T]) -> Arc<[T]> {
    items[..old.start].iter().chain(new).chain(&items[old.end..]).cloned().collect()
}
