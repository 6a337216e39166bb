//! The ways to intersect two sparse vectors that need no bitmap. The streamed vector's indices are the *keys*.
//!
//! | Method          | SIMD steps, for `r` resident indices and `s` keys in blocks of `W` |
//! |-----------------|--------------------------------------------------------------------|
//! | `search_window` | `s / W`, with the resident vector in registers                     |
//! | `block_merge`   | `r / 2W + s / W`                                                   |
//! | `gallop`        | `s log(r / s)` scalar steps                                        |

use super::matches::Matches;
use super::vectors::Sides;
use crate::host::simd::{Lanes, Sink, Sinks, block};
use crate::host::{self, Span};

/// A resident vector that is more than this many times as long as the streamed one is searched, not merged.
pub(super) const GALLOP_RATIO: u32 = 32;

/// Appends to `matches` the positions at which two vectors have the same index. `starts` are the positions of their
/// first indices, and all positions must fit in 32 bits. This is for vectors that are each used once, so it never
/// builds a bitmap.
#[inline(always)]
pub(in crate::cpu) fn list_matches<L: Lanes>(
    lanes: L,
    indices: Sides<&[u32]>,
    starts: Sides<usize>,
    matches: &mut Matches,
) {
    let Sides { resident, streamed: keys } = indices;
    let streamed = Span { start: starts.streamed, len: keys.len() as u32 };
    let bases = matches.begin_pair(Span { start: starts.resident, len: resident.len() as u32 }, streamed);
    let mut pair = Intersection::<L, true> { lanes, keys, matches, bases, count: 0, limit: usize::MAX };
    match resident.len() {
        len if len <= L::WIDTH => pair.search_window::<1>(&lanes.window(resident)),
        len if len <= L::WINDOW_LENGTH.min(2 * L::WIDTH) => pair.search_window::<2>(&lanes.window(resident)),
        len if len <= L::WINDOW_LENGTH => pair.search_window::<4>(&lanes.window(resident)),
        len if len / GALLOP_RATIO as usize > keys.len() => pair.gallop(resident),
        _ => pair.block_merge(resident),
    }
    matches.len += pair.count;
}

/// The matching of one pair. With `POSITIONS`, its matches are written after the first `matches.len`.
pub(super) struct Intersection<'a, L, const POSITIONS: bool> {
    pub(super) lanes: L,
    pub(super) keys: &'a [u32],
    pub(super) matches: &'a mut Matches,
    /// What is added to a position within each vector.
    pub(super) bases: Sides<u32>,
    /// The matches so far. The matching may stop once there are `limit` of them.
    pub(super) count: usize,
    pub(super) limit: usize,
}

impl<L: Lanes, const POSITIONS: bool> Intersection<'_, L, POSITIONS> {
    /// Matches the block of keys at `key_at` with a *window*: some consecutive indices of the resident vector, held in
    /// SIMD registers. The window begins at `window_at` in that vector.
    #[inline(always)]
    fn match_block<const REGISTERS: usize>(
        &mut self,
        window: &L::Window<'_, REGISTERS>,
        window_at: usize,
        key_at: usize,
    ) {
        let out = if POSITIONS {
            let end = self.matches.len + self.count;
            Some(Sinks {
                resident: Sink {
                    base: self.bases.resident + window_at as u32,
                    out: block(&mut self.matches.resident, end),
                },
                keys: Sink { base: self.bases.streamed + key_at as u32, out: block(&mut self.matches.streamed, end) },
            })
        } else {
            None
        };
        self.count += self.lanes.find(window, &self.keys[key_at..], out);
    }

    /// Matches every key with a window that holds the whole resident vector.
    #[inline(always)]
    pub(super) fn search_window<const REGISTERS: usize>(&mut self, window: &L::Window<'_, REGISTERS>) {
        // The first block is matched even if there are no keys, so the commonest pairs take no loop.
        self.match_block(window, 0, 0);
        let mut key_at = L::WIDTH;
        while key_at < self.keys.len() {
            self.match_block(window, 0, key_at);
            key_at += L::WIDTH;
        }
    }

    /// Matches two registers of resident indices with a block of keys at each step. The side that ends lower then
    /// advances, by arithmetic and not by a branch.
    #[inline(always)]
    pub(super) fn block_merge(&mut self, resident: &[u32]) {
        let keys = self.keys;
        let mut window_at = 0;
        let mut key_at = 0;
        while window_at < resident.len() && key_at < keys.len() && self.count < self.limit {
            self.match_block::<2>(&self.lanes.window(&resident[window_at..]), window_at, key_at);
            let last_resident = resident[resident.len().min(window_at + 2 * L::WIDTH) - 1];
            let last_key = keys[keys.len().min(key_at + L::WIDTH) - 1];
            window_at += usize::from(last_resident <= last_key) * 2 * L::WIDTH;
            key_at += usize::from(last_key <= last_resident) * L::WIDTH;
        }
    }

    /// Searches for each key from where the last one was. A position is written whether or not the key is there, and
    /// the count advances only if it is.
    #[inline(always)]
    pub(super) fn gallop(&mut self, resident: &[u32]) {
        let mut resident_at = 0;
        for (key_at, &key) in self.keys.iter().enumerate() {
            let mean_gap = resident.len() / self.keys.len();
            resident_at += host::gallop(&resident[resident_at..], key, mean_gap);
            if POSITIONS {
                let end = self.matches.len + self.count;
                self.matches.resident[end] = self.bases.resident + resident_at as u32;
                self.matches.streamed[end] = self.bases.streamed + key_at as u32;
            }
            self.count += usize::from(resident.get(resident_at) == Some(&key));
            if self.count >= self.limit {
                break;
            }
        }
    }
}
