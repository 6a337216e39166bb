//! Finds the indices that pairs of vectors have in common. Nothing here depends on the semiring or its type.

use super::resident::Resident;
use crate::burble;
use crate::cpu::simd::{Kernel, Lanes, MOST_LANES, Out, prefetch};

/// Pairs ahead whose streamed vector is prefetched.
const LOOK_AHEAD: usize = 12;
/// A batch of positions ends after this many, so that they and their values stay in L1.
const BATCH_MATCHES: usize = 1024;
/// A held vector this many times longer than the streamed one is searched, not merged.
const GALLOP_RATIO: u32 = 32;

/// Consecutive entries of one vector.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Span {
    pub(super) start: usize,
    pub(super) len: u32,
}

impl Span {
    #[inline(always)]
    pub(super) fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.start..self.start + self.len as usize]
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pair {
    pub(super) held: Span,
    pub(super) streamed: Span,
}

/// The ways to match a pair: the CPU's buckets.
#[derive(Clone, Copy)]
pub(super) enum Method {
    Registers,
    Merge,
    Bitmap,
    Gallop,
    SparseDense,
    DenseDense,
}

/// How many pairs each method took.
#[derive(Default)]
pub(super) struct Usage([usize; 6]);

impl Usage {
    #[inline(always)]
    pub(super) fn note(&mut self, method: Method, pairs: usize) {
        self.0[method as usize] += pairs;
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own += other);
    }

    pub(super) fn report(&self) {
        let names = ["registers", "block merge", "resident bitmap", "gallop", "sparse-dense", "dense-dense"];
        for (name, pairs) in names.iter().zip(self.0).filter(|&(_, pairs)| pairs > 0) {
            burble::say!("  bucket {name}: {pairs} entries");
        }
    }
}

/// The positions of matches within their held and their streamed vectors, pair after pair.
#[derive(Default)]
pub(super) struct Matches {
    pub(super) held: Vec<u32>,
    pub(super) streamed: Vec<u32>,
    pub(super) len: usize,
}

impl Matches {
    /// Makes room for `more` matches, and for a block's overshoot.
    #[inline(always)]
    pub(super) fn reserve(&mut self, more: usize) {
        let needed = self.len + more + MOST_LANES;
        if self.held.len() < needed {
            self.held.resize(2 * needed, 0);
            self.streamed.resize(2 * needed, 0);
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.len >= BATCH_MATCHES
    }
}

#[inline(always)]
fn block(positions: &mut [u32], at: usize) -> Out<'_> {
    positions[at..].first_chunk_mut().expect("room was reserved")
}

/// Matches sparse vectors. It writes `counts`, with `POSITIONS` fills `matches`, and returns how many pairs it took.
pub(super) struct MatchSparse<'a, const POSITIONS: bool> {
    pub(super) held: &'a [u32],
    pub(super) streamed: &'a [u32],
    pub(super) width: usize,
    pub(super) pairs: &'a [Pair],
    /// A pair may stop once it has this many matches.
    pub(super) enough: usize,
    pub(super) counts: &'a mut [u32],
    pub(super) matches: &'a mut Matches,
    pub(super) resident: &'a mut Resident,
    pub(super) usage: &'a mut Usage,
}

impl<const POSITIONS: bool> Kernel for MatchSparse<'_, POSITIONS> {
    type Output = usize;

    #[inline(always)]
    fn run<L: Lanes>(self, lanes: L) -> usize {
        let Self { held: held_indices, streamed, width, pairs, enough, counts, matches, resident, usage } = self;
        let (mut taken, mut long) = (pairs.len(), 0);
        for (k, (pair, count)) in pairs.iter().zip(counts).enumerate() {
            if let Some(later) = pairs.get(k + LOOK_AHEAD) {
                let Span { start, len } = later.streamed;
                [0, len.min(16), len.min(32)].iter().for_each(|&ahead| prefetch(streamed, start + ahead as usize));
            }
            let (held, keys) = (pair.held.of(held_indices), pair.streamed.of(streamed));
            if POSITIONS {
                matches.reserve(held.len().min(keys.len()));
            }
            let mut step = Step::<L, POSITIONS> { lanes, matches: &mut *matches, count: 0, enough };
            if !POSITIONS && (held.len().max(keys.len()) <= 4) {
                step.count = lanes.count_tiny(held, keys);
            } else if held.len() <= L::WINDOW.min(L::BITMAP_LENGTH) {
                step.in_registers(held, keys);
            } else if !keys.is_empty() {
                long += 1;
                if held.len() > L::BITMAP_LENGTH
                    && resident.holds::<POSITIONS>(held_indices, width, pair.held, pair.streamed.len)
                {
                    usage.note(Method::Bitmap, 1);
                    step.in_bitmap(resident, held, keys);
                } else if pair.held.len / GALLOP_RATIO > pair.streamed.len {
                    usage.note(Method::Gallop, 1);
                    step.gallop(held, keys);
                } else {
                    usage.note(Method::Merge, 1);
                    step.merge(held, keys);
                }
            }
            *count = step.count as u32;
            if POSITIONS {
                matches.len += *count as usize;
                if matches.is_full() {
                    taken = k + 1;
                    break;
                }
            }
        }
        usage.note(Method::Registers, taken - long);
        taken
    }
}

/// The matching of one pair.
struct Step<'a, L, const POSITIONS: bool> {
    lanes: L,
    matches: &'a mut Matches,
    count: usize,
    enough: usize,
}

impl<L: Lanes, const POSITIONS: bool> Step<'_, L, POSITIONS> {
    /// Matches one window of `held` with one block of `keys`.
    #[inline(always)]
    fn intersect(&mut self, held: &[u32], at_held: usize, keys: &[u32], at_key: usize) {
        let Matches { held: held_out, streamed: key_out, len } = self.matches;
        let at = *len + self.count;
        let out = if POSITIONS {
            Some([(at_held as u32, block(held_out, at)), (at_key as u32, block(key_out, at))])
        } else {
            None
        };
        self.count += self.lanes.intersect(&held[at_held..], &keys[at_key..], out);
    }

    #[inline(always)]
    fn in_registers(&mut self, held: &[u32], keys: &[u32]) {
        let mut at_key = 0;
        loop {
            self.intersect(held, 0, keys, at_key);
            at_key += L::WIDTH;
            if at_key >= keys.len() {
                break;
            }
        }
    }

    #[inline(always)]
    fn merge(&mut self, held: &[u32], keys: &[u32]) {
        let (mut at_held, mut at_key) = (0, 0);
        while at_held < held.len() && at_key < keys.len() && self.count < self.enough {
            self.intersect(held, at_held, keys, at_key);
            let last_held = held[held.len().min(at_held + L::WINDOW) - 1];
            let last_key = keys[keys.len().min(at_key + L::WIDTH) - 1];
            at_held += usize::from(last_held <= last_key) * L::WINDOW;
            at_key += usize::from(last_key <= last_held) * L::WIDTH;
        }
    }

    #[inline(always)]
    fn in_bitmap(&mut self, resident: &Resident, held: &[u32], keys: &[u32]) {
        // In a triangular product, about half of the keys lie before the held vector or after it.
        let (mut at_key, mut end, block_in) = (0, keys.len(), L::WIDTH.min(keys.len() - 1));
        if keys[block_in] < held[0] {
            at_key = keys.partition_point(|&key| key < held[0]);
        }
        if keys[end - 1 - block_in] > held[held.len() - 1] {
            end = keys.partition_point(|&key| key <= held[held.len() - 1]);
        }
        let Matches { held: held_out, streamed: key_out, len } = self.matches;
        while at_key < end && self.count < self.enough {
            let out = if POSITIONS { Some((at_key as u32, block(key_out, *len + self.count))) } else { None };
            self.count += self.lanes.probe(&resident.bits, &keys[at_key..end], out);
            at_key += L::WIDTH;
        }
        if POSITIONS {
            let found = *len..*len + self.count;
            for (position, &at_key) in held_out[found.clone()].iter_mut().zip(&key_out[found]) {
                *position = resident.position(keys[at_key as usize]);
            }
        }
    }

    /// Finds each key by doubling steps from where the last was, then by halving.
    #[inline(always)]
    fn gallop(&mut self, held: &[u32], keys: &[u32]) {
        let mut at_held = 0;
        for (at_key, &key) in keys.iter().enumerate() {
            let (rest, mut reach) = (&held[at_held..], held.len() / keys.len());
            while rest.get(reach).is_some_and(|&index| index < key) {
                reach *= 2;
            }
            at_held += rest[..reach.min(rest.len())].partition_point(|&index| index < key);
            if POSITIONS {
                let at = self.matches.len + self.count;
                (self.matches.held[at], self.matches.streamed[at]) = (at_held as u32, at_key as u32);
            }
            self.count += usize::from(held.get(at_held) == Some(&key));
            if self.count >= self.enough {
                break;
            }
        }
    }
}
