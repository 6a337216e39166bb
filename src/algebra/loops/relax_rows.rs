//! The inner loop of a relaxation on the CPU: it passes values along their edges, and adds each term to the value at its
//! edge's end by an atomic. Few terms improve anything, so a group of them is compared at once.

use std::ops::Range;

use bytemuck::{Pod, bytes_of, pod_read_unaligned};

use crate::host::simd::{Cpu, Kernel, Lanes, prefetch_for_later};
use crate::host::{SharedSlice, set_bits, typed};

/// The terms that are multiplied together, and those that are compared together.
const BLOCK: usize = 8;
const GROUP: usize = 64;
const ROOM: usize = GROUP + RelaxRow::MAX_EDGES;
/// How many rows ahead their edges are prefetched, and then the values at the ends of those.
const EDGES_AHEAD: usize = 16;
const VALUES_AHEAD: usize = 3;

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
        let Self { rows, indices, weights, values, improvements } = self;
        let weights = typed::<P>(weights);
        let iso = if let [weight] = weights { Some([*weight; BLOCK]) } else { None };
        let edges = Edges { indices, weights, iso, multiply };
        cpu.run(Relaxing { rows, edges, sums: Sums { values: values.cast(), change, improvements } })
    }
}

/// A term that brings `passed`, multiplied by a weight, to the vertex `end`.
#[derive(Clone, Copy)]
struct Term<P> {
    end: u32,
    value: P,
    passed: P,
}

/// Terms, with an array for each field. There is room for a row beyond a full group.
struct Terms<P> {
    len: usize,
    ends: [u32; ROOM],
    values: [P; ROOM],
    passed: [P; ROOM],
}

struct Edges<'a, P, Multiply> {
    indices: &'a [u32],
    weights: &'a [P],
    /// A block of the one weight, if they are iso.
    iso: Option<[P; BLOCK]>,
    multiply: Multiply,
}

/// The values, and the monoid that adds terms to them.
struct Sums<'a, P, Change> {
    values: SharedSlice<'a, P>,
    change: Change,
    improvements: &'a mut Vec<Improvement>,
}

struct Relaxing<'a, P, Change, Multiply> {
    rows: &'a [RelaxRow],
    edges: Edges<'a, P, Multiply>,
    sums: Sums<'a, P, Change>,
}

impl<P: Pod, Change: Fn(P, P) -> u64, Multiply: Fn(P, P) -> P> Kernel for Relaxing<'_, P, Change, Multiply> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) {
        let Self { rows, edges, mut sums } = self;
        let values = sums.values;
        // So few terms cannot pay for a group.
        if rows.len() <= 2 && rows.iter().all(|row| row.places.len() <= BLOCK) {
            for row in rows {
                let passed = values.get(row.vertex as usize);
                row.places.clone().for_each(|place| sums.add(edges.term(passed, place)));
            }
            return;
        }

        let mut listed = Terms::new();
        // The terms that improve a value wait until the next group has been listed. Meanwhile the cache lines of those
        // values arrive from the other cores.
        let mut improving = Terms::new();
        rows.iter().take(EDGES_AHEAD).for_each(|row| edges.prefetch(&row.places));
        for (k, row) in rows.iter().enumerate() {
            if let Some(later) = rows.get(k + EDGES_AHEAD) {
                edges.prefetch(&later.places);
            }
            if let Some(soon) = rows.get(k + VALUES_AHEAD) {
                edges.indices[soon.places.clone()].iter().for_each(|&end| values.prefetch(end as usize));
            }
            edges.list(values.get(row.vertex as usize), &row.places, &mut listed);
            if listed.len >= GROUP {
                sums.add_all(&mut improving);
                sums.compare_group(lanes, &mut listed, &mut improving);
            }
        }
        sums.add_all(&mut improving);
        sums.compare_group(lanes, &mut listed, &mut improving);
        sums.add_all(&mut improving);
    }
}

impl<P: Pod> Terms<P> {
    #[inline(always)]
    fn new() -> Self {
        Self { len: 0, ends: [0; ROOM], values: [P::zeroed(); ROOM], passed: [P::zeroed(); ROOM] }
    }

    #[inline(always)]
    fn get(&self, slot: usize) -> Term<P> {
        Term { end: self.ends[slot], value: self.values[slot], passed: self.passed[slot] }
    }

    #[inline(always)]
    fn set(&mut self, slot: usize, term: Term<P>) {
        self.ends[slot] = term.end;
        self.values[slot] = term.value;
        self.passed[slot] = term.passed;
    }
}

impl<P: Pod, Multiply: Fn(P, P) -> P> Edges<'_, P, Multiply> {
    #[inline(always)]
    fn prefetch(&self, places: &Range<usize>) {
        prefetch_row(self.indices, places);
        if self.iso.is_none() {
            prefetch_row(self.weights, places);
        }
    }

    #[inline(always)]
    fn term(&self, passed: P, place: usize) -> Term<P> {
        let weight = self.iso.as_ref().map_or_else(|| self.weights[place], |iso| iso[0]);
        Term { end: self.indices[place], value: (self.multiply)(passed, weight), passed }
    }

    /// Lists a row's terms in blocks of a fixed size. It reads nothing beyond the row, which has not been prefetched.
    #[inline(always)]
    fn list(&self, passed: P, places: &Range<usize>, listed: &mut Terms<P>) {
        let Range { start, end } = *places;
        if end - start >= BLOCK {
            for first in (start..end).step_by(BLOCK) {
                // The last block is moved back to end with the row.
                let place = first.min(end - BLOCK);
                let slot = listed.len + place - start;
                let weights = match &self.iso {
                    Some(block) => block,
                    None => &self.weights[place..][..BLOCK],
                };
                let values: [P; BLOCK] = std::array::from_fn(|lane| (self.multiply)(passed, weights[lane]));
                listed.ends[slot..][..BLOCK].copy_from_slice(&self.indices[place..][..BLOCK]);
                listed.values[slot..][..BLOCK].copy_from_slice(&values);
                listed.passed[slot..][..BLOCK].fill(passed);
            }
        } else {
            // The last edge is repeated to fill half a block, and the next row overwrites the excess.
            for first in (0..end - start).step_by(BLOCK / 2) {
                for k in first..first + BLOCK / 2 {
                    listed.set(listed.len + k, self.term(passed, (start + k).min(end - 1)));
                }
            }
        }
        listed.len += end - start;
    }
}

impl<P: Pod, Change: Fn(P, P) -> u64> Sums<'_, P, Change> {
    /// Takes up to [`GROUP`] of the `listed` terms, and moves those that beat the value at their end to `improving`.
    #[inline(always)]
    fn compare_group<L: Lanes>(&self, lanes: L, listed: &mut Terms<P>, improving: &mut Terms<P>) {
        let len = listed.len.min(GROUP);
        let mut old = [P::zeroed(); GROUP];
        for (old, &end) in old[..len].iter_mut().zip(&listed.ends) {
            *old = self.values.get(end as usize);
        }
        let changes = std::array::from_fn(|slot| (self.change)(listed.values[slot], old[slot]));
        for slot in set_bits(lanes.nonzero_words(&changes) & !u64::MAX.unbounded_shl(len as u32)) {
            self.values.prefetch_to_write(listed.ends[slot] as usize);
            improving.set(improving.len, listed.get(slot));
            improving.len += 1;
        }
        listed.ends.copy_within(GROUP.., 0);
        listed.values.copy_within(GROUP.., 0);
        listed.passed.copy_within(GROUP.., 0);
        listed.len -= len;
    }

    #[inline(always)]
    fn add_all(&mut self, terms: &mut Terms<P>) {
        for slot in 0..std::mem::take(&mut terms.len) {
            self.add(terms.get(slot));
        }
    }

    #[inline(always)]
    fn add(&mut self, Term { end, value, passed }: Term<P>) {
        let mut old = self.values.get(end as usize);
        while (self.change)(value, old) != 0 {
            if let Err(other) = self.values.compare_exchange(end as usize, old, value) {
                old = other;
            } else {
                let improvement =
                    Improvement { vertex: end, old: bits_of(old), new: bits_of(value), passed: bits_of(passed) };
                return self.improvements.push(improvement);
            }
        }
    }
}
