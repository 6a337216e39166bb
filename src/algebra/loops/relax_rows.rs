//! The inner loop of a relaxation on the CPU: it passes values along their edges, and adds each term to the value at its
//! edge's end by an atomic. Few terms improve anything, so a group of them is compared at once.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, bytes_of, pod_read_unaligned};

use crate::host::simd::{Cpu, Kernel, Lanes, prefetch_for_later};
use crate::host::{SharedSlice, typed};

/// The terms that are multiplied together, and those that are compared together.
const BLOCK: usize = 8;
const GROUP: usize = 64;
const ROOM: usize = GROUP + RelaxRow::MAX_EDGES;
/// How many rows ahead their edges are prefetched, and then the values at the ends of those.
const EDGES_AHEAD: usize = 16;
const VALUES_AHEAD: usize = 4;

/// Some edges of one vertex.
pub(crate) struct RelaxRow {
    pub(crate) vertex: u32,
    /// No more than [`Self::MAX_EDGES`].
    pub(crate) places: Range<usize>,
}

impl RelaxRow {
    /// One prefetch covers a row this long.
    pub(crate) const MAX_EDGES: usize = 32;
}

/// A vertex whose value was replaced. The values are given as their [`bits_of`].
pub(crate) struct Improvement {
    pub(crate) vertex: u32,
    pub(crate) old: u64,
    pub(crate) new: u64,
    /// The value that the new one came from.
    pub(crate) passed: u64,
}

pub(crate) struct RelaxRows<'a> {
    pub(crate) rows: &'a [RelaxRow],
    pub(crate) indices: &'a [u32],
    /// A value for each place, or one for all.
    pub(crate) weights: &'a [u8],
    /// A value for each vertex.
    pub(crate) values: SharedSlice<'a, u8>,
    pub(crate) improvements: &'a mut Vec<Improvement>,
}

/// The bits of a value of at most 8 bytes.
#[inline(always)]
pub(crate) fn bits_of<P: Pod>(value: P) -> u64 {
    let bytes = bytes_of(&value);
    match size_of::<P>() {
        1 => bytes[0].into(),
        2 => pod_read_unaligned::<u16>(bytes).into(),
        4 => pod_read_unaligned::<u32>(bytes).into(),
        _ => pod_read_unaligned(bytes),
    }
}

/// Starts loading a row's items into L2.
#[inline(always)]
fn prefetch_row<P>(items: &[P], places: &Range<usize>) {
    prefetch_for_later(items, places.start);
    prefetch_for_later(items, places.end - 1);
    if places.len() > BLOCK {
        let lines = (RelaxRow::MAX_EDGES * size_of::<P>()).div_ceil(64);
        (1..lines).for_each(|line| prefetch_for_later(items, places.start + line * places.len() / lines));
    }
}

impl RelaxRows<'_> {
    /// `change(term, value)` is zero unless the monoid picks the term.
    #[inline(always)]
    pub(crate) fn run<P: Pod>(self, cpu: Cpu, change: impl Fn(P, P) -> u64, multiply: impl Fn(P, P) -> P) {
        cpu.run(Relaxing { job: self, change, multiply, value: PhantomData })
    }
}

struct Relaxing<'a, P, Change, Multiply> {
    job: RelaxRows<'a>,
    change: Change,
    multiply: Multiply,
    value: PhantomData<P>,
}

/// Terms that pass `passed[k]` to the vertex `ends[k]`. There is room for a row beyond a full group.
struct Listed<P> {
    ends: [u32; ROOM],
    terms: [P; ROOM],
    passed: [P; ROOM],
}

impl<P: Pod, Change: Fn(P, P) -> u64, Multiply: Fn(P, P) -> P> Kernel for Relaxing<'_, P, Change, Multiply> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(mut self, lanes: L) {
        let RelaxRows { rows, indices, .. } = self.job;
        let values = self.job.values.cast::<P>();
        let weights = typed::<P>(self.job.weights);
        let iso = if let [weight] = weights { Some([*weight; BLOCK]) } else { None };
        let weight_at = |place: usize| iso.map_or_else(|| weights[place], |iso| iso[0]);
        // So few terms cannot pay for a group.
        if rows.len() <= 2 && rows.iter().all(|row| row.places.len() <= BLOCK) {
            for row in rows {
                let passed = values.get(row.vertex as usize);
                for place in row.places.clone() {
                    self.offer(values, indices[place], (self.multiply)(passed, weight_at(place)), passed);
                }
            }
            return;
        }

        let prefetch_edges = |row: &RelaxRow| {
            prefetch_row(indices, &row.places);
            if iso.is_none() {
                prefetch_row(weights, &row.places);
            }
        };
        rows.iter().take(EDGES_AHEAD).for_each(prefetch_edges);
        let mut listed = Listed { ends: [0; ROOM], terms: [P::zeroed(); ROOM], passed: [P::zeroed(); ROOM] };
        let mut len = 0;
        for (k, row) in rows.iter().enumerate() {
            if let Some(later) = rows.get(k + EDGES_AHEAD) {
                prefetch_edges(later);
            }
            if let Some(soon) = rows.get(k + VALUES_AHEAD) {
                indices[soon.places.clone()].iter().for_each(|&end| values.prefetch(end as usize));
            }
            let passed = values.get(row.vertex as usize);
            let mut place = row.places.start;
            while place < row.places.end {
                // A whole block is listed, and the next edges overwrite the excess.
                let mut count = BLOCK.min(row.places.end - place);
                if let Some(ends) = indices[place..].first_chunk::<BLOCK>() {
                    let weights =
                        iso.as_ref().unwrap_or_else(|| weights[place..].first_chunk().expect("as many as indices"));
                    let terms: [P; BLOCK] = std::array::from_fn(|lane| (self.multiply)(passed, weights[lane]));
                    listed.ends[len..][..BLOCK].copy_from_slice(ends);
                    listed.terms[len..][..BLOCK].copy_from_slice(&terms);
                } else {
                    count = 1;
                    listed.ends[len] = indices[place];
                    listed.terms[len] = (self.multiply)(passed, weight_at(place));
                }
                listed.passed[len..][..BLOCK].fill(passed);
                place += count;
                len += count;
            }
            if len >= GROUP {
                self.compare(lanes, values, &listed, GROUP);
                listed.ends.copy_within(GROUP.., 0);
                listed.terms.copy_within(GROUP.., 0);
                listed.passed.copy_within(GROUP.., 0);
                len -= GROUP;
            }
        }
        self.compare(lanes, values, &listed, len);
    }
}

impl<P: Pod, Change: Fn(P, P) -> u64, Multiply> Relaxing<'_, P, Change, Multiply> {
    /// Offers those of the first `len` terms that improve the value at their end. `len` is at most [`GROUP`].
    #[inline(always)]
    fn compare<L: Lanes>(&mut self, lanes: L, values: SharedSlice<'_, P>, listed: &Listed<P>, len: usize) {
        let mut old = [P::zeroed(); GROUP];
        for (old, &end) in old[..len].iter_mut().zip(&listed.ends) {
            *old = values.get(end as usize);
        }
        let changes = std::array::from_fn(|k| (self.change)(listed.terms[k], old[k]));
        let mut improving = lanes.nonzero_words(&changes) & !u64::MAX.unbounded_shl(len as u32);
        while improving != 0 {
            let k = improving.trailing_zeros() as usize;
            improving &= improving - 1;
            self.offer(values, listed.ends[k], listed.terms[k], listed.passed[k]);
        }
    }

    #[inline(always)]
    fn offer(&mut self, values: SharedSlice<'_, P>, vertex: u32, term: P, passed: P) {
        let mut old = values.get(vertex as usize);
        while (self.change)(term, old) != 0 {
            if let Err(other) = values.compare_exchange(vertex as usize, old, term) {
                old = other;
            } else {
                let improvement =
                    Improvement { vertex, old: bits_of(old), new: bits_of(term), passed: bits_of(passed) };
                return self.job.improvements.push(improvement);
            }
        }
    }
}
