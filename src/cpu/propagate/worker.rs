//! One member's part in a relaxation: it lists terms in batches, and keeps the vertices that they improve in its heap.
//!
//! A batch is multiplied and added by the operators' own loops, so this code is compiled once for each size of value.
//! Listing a term also prefetches the value at its end, so the reads of a batch overlap.

use std::ops::Range;

use bytemuck::{Pod, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};

use super::frontier::Piece;
use super::heap::{Entry, Heap, Keys};
use super::width::Outcome;
use crate::algebra::{DynSemiring, Terminal};
use crate::host::SharedSlice;
use crate::host::simd::prefetch_range;
use crate::storage::PatternView;

/// The terms of a batch, and the entries that are checked together.
const BATCH: usize = 256;
const GROUP: usize = 128;
/// How many entries ahead a vertex's value and offsets are prefetched, and then its edges.
const VERTICES_AHEAD: usize = 16;
const EDGES_AHEAD: usize = 8;
/// A member goes on with the near vertices that it finds, with no barrier, for up to this many terms (bucket fusion:
/// Zhang and others, 2020).
const FUSED_TERMS: u64 = 16 << 10;

/// The bits of a value, as the unsigned integer of its size.
pub(super) trait Bits: Pod + Eq + Into<u64> + Send + Sync {}
impl<Unsigned: Pod + Eq + Into<u64> + Send + Sync> Bits for Unsigned {}

/// The graph, and the best value that each vertex has had.
pub(super) struct Network<'a, B> {
    pub(super) edges: PatternView<'a>,
    /// The weight at a place is `weights[place & place_mask]`. The mask is zero if they are iso.
    pub(super) weights: &'a [B],
    pub(super) place_mask: usize,
    pub(super) values: SharedSlice<'a, B>,
    pub(super) semiring: &'a DynSemiring,
    pub(super) keys: Keys,
    pub(super) target: Option<u32>,
}

impl<B: Bits> Network<'_, B> {
    /// No value with a higher key than this is needed.
    pub(super) fn target_key(&self) -> u64 {
        self.target.map_or(u64::MAX, |target| self.keys.of(self.values.get(target as usize).into()))
    }

    #[inline(always)]
    fn prefetch_edges(&self, places: &Range<usize>) {
        prefetch_range(self.edges.indices, places);
        if self.place_mask != 0 {
            prefetch_range(self.weights, places);
        }
    }

    /// Gives a vertex the value `new`, which improves the `old` that it was seen to have, unless it now has a better one.
    #[inline(always)]
    pub(super) fn improve(&self, vertex: u32, mut old: B, new: B) -> bool {
        while let Err(other) = self.values.compare_exchange(vertex as usize, old, new) {
            old = other;
            if self.sum(new, old) == old {
                return false;
            }
        }
        true
    }

    pub(super) fn sum(&self, term: B, value: B) -> B {
        let mut sum = term;
        if self.semiring.add.terminal != Terminal::Always {
            self.semiring.add.function.apply_each(bytes_of_mut(&mut sum), bytes_of(&term), bytes_of(&value));
        }
        sum
    }
}

/// A value that is to be passed along the edges at some places.
struct Live<B> {
    value: B,
    places: Range<usize>,
}

/// Terms that have been listed. Each passes `passed[k]` along an edge of `weights[k]` to the vertex `ends[k]`.
struct Batch<B> {
    len: usize,
    ends: [u32; BATCH],
    passed: [B; BATCH],
    weights: [B; BATCH],
    terms: [B; BATCH],
    old: [B; BATCH],
    new: [B; BATCH],
}

pub(super) struct Worker<B> {
    pub(super) heap: Heap,
    pub(super) outcome: Outcome,
    /// The heap's lowest key, as of the end of this worker's last step.
    pub(super) lowest_key: Option<u64>,
    /// The near entries that are being passed on, while the heap lists the next ones.
    fused: Vec<Entry>,
    live: Vec<Live<B>>,
    batch: Batch<B>,
}

impl<B: Bits> Worker<B> {
    pub(super) fn new(keys: Keys) -> Self {
        let zeros = [B::zeroed(); BATCH];
        let batch =
            Batch { len: 0, ends: [0; BATCH], passed: zeros, weights: zeros, terms: zeros, old: zeros, new: zeros };
        Self {
            heap: Heap::new(keys),
            outcome: Outcome::default(),
            lowest_key: None,
            fused: Vec::new(),
            live: Vec::new(),
            batch,
        }
    }

    /// Passes on the values of some pieces of the frontier, and then for a while the near ones that those lead to.
    pub(super) fn step(&mut self, network: &Network<'_, B>, pieces: &mut dyn Iterator<Item = Piece<'_, Entry>>) {
        for piece in pieces {
            self.list_terms(network, piece);
        }
        self.add_batch(network);
        let max_terms = self.outcome.terms + FUSED_TERMS;
        let mut fused = std::mem::take(&mut self.fused);
        let has_room = |worker: &Self| {
            let terms_per_value = worker.outcome.terms / worker.outcome.passed.max(1);
            worker.outcome.terms + worker.heap.near.len() as u64 * terms_per_value < max_terms
        };
        while !self.heap.near.is_empty()
            && (self.heap.near.len() == 1 && self.outcome.terms < max_terms || has_room(self))
        {
            fused.clear();
            std::mem::swap(&mut fused, &mut self.heap.near);
            self.list_terms(network, Piece { items: &fused, len: fused.len() });
            self.add_batch(network);
        }
        self.fused = fused;
        self.lowest_key = self.heap.lowest_key();
    }

    #[inline(always)]
    fn list_terms(&mut self, network: &Network<'_, B>, piece: Piece<'_, Entry>) {
        let mut live = std::mem::take(&mut self.live);
        for first in (0..piece.len).step_by(GROUP) {
            let group = Piece { items: &piece.items[first..], len: GROUP.min(piece.len - first) };
            self.find_live(network, group, &mut live);
            for (k, Live { value, places }) in live.iter().enumerate() {
                if let Some(later) = live.get(k + EDGES_AHEAD) {
                    network.prefetch_edges(&later.places);
                }
                let mut places = places.clone();
                while places.len() > BATCH - self.batch.len {
                    let end = places.start + BATCH - self.batch.len;
                    self.batch.list(network, *value, places.start..end);
                    self.add_batch(network);
                    places.start = end;
                }
                self.batch.list(network, *value, places);
            }
        }
        self.live = live;
    }

    /// Lists the entries that are neither stale nor worse than the target, and starts loading the edges of the first few.
    #[inline(always)]
    fn find_live(&mut self, network: &Network<'_, B>, group: Piece<'_, Entry>, live: &mut Vec<Live<B>>) {
        let Network { edges, values, keys, .. } = *network;
        let target_key = network.target_key();
        live.clear();
        for (k, entry) in group.items[..group.len].iter().enumerate() {
            if let Some(later) = group.items.get(k + VERTICES_AHEAD) {
                values.prefetch(later.vertex as usize);
                edges.prefetch_offset(later.vertex as usize);
            }
            let value = values.get(entry.vertex as usize);
            let key = keys.of(entry.value);
            if value.into() == { entry.value } && key <= target_key {
                let places = edges.range(entry.vertex as usize);
                if live.len() < EDGES_AHEAD {
                    network.prefetch_edges(&places);
                }
                self.outcome.terms += places.len() as u64;
                self.outcome.highest_key = self.outcome.highest_key.max(key);
                live.push(Live { value, places });
            }
        }
        self.outcome.passed += live.len() as u64;
    }

    /// Adds the batch's terms to the values at their ends, and empties it.
    fn add_batch(&mut self, network: &Network<'_, B>) {
        let Batch { len, ends, passed, weights, terms, old, new } = &mut self.batch;
        let len = std::mem::take(len);
        let DynSemiring { add, multiply, .. } = network.semiring;
        multiply.apply_each(cast_slice_mut(&mut terms[..len]), cast_slice(&passed[..len]), cast_slice(&weights[..len]));
        let values = network.values;
        for (old, &end) in old[..len].iter_mut().zip(&ends[..len]) {
            *old = values.get(end as usize);
        }
        add.function.apply_each(cast_slice_mut(&mut new[..len]), cast_slice(&terms[..len]), cast_slice(&old[..len]));

        // The terms that improve are listed first, so that the others cost no mispredicted branch.
        let is_any = add.terminal == Terminal::Always;
        let keys = network.keys;
        for first in (0..len).step_by(64) {
            let mut improving = 0_u64;
            for k in (first..len.min(first + 64)).rev() {
                improving = 2 * improving + u64::from((new[k] != old[k]) | is_any);
            }
            while improving != 0 {
                let k = first + improving.trailing_zeros() as usize;
                improving &= improving - 1;
                if network.improve(ends[k], old[k], terms[k]) {
                    self.outcome.replaced += u64::from(keys.of(old[k].into()) <= self.heap.limit());
                    self.outcome.has_improving_edge |= keys.of(terms[k].into()) < keys.of(passed[k].into());
                    self.heap.push(Entry { value: terms[k].into(), vertex: ends[k] });
                }
            }
        }
    }
}

impl<B: Bits> Batch<B> {
    /// Lists the terms that pass `value` along the edges at some places. They must fit.
    #[inline(always)]
    fn list(&mut self, network: &Network<'_, B>, value: B, places: Range<usize>) {
        let Network { edges, weights, place_mask, values, .. } = *network;
        let slots = self.len..self.len + places.len();
        self.len = slots.end;
        let listed =
            self.ends[slots.clone()].iter_mut().zip(&mut self.passed[slots.clone()]).zip(&mut self.weights[slots]);
        for (((listed_end, passed), weight), (&end, place)) in
            listed.zip(edges.indices[places.clone()].iter().zip(places))
        {
            values.prefetch(end as usize);
            *listed_end = end;
            *passed = value;
            *weight = weights[place & place_mask];
        }
    }
}
