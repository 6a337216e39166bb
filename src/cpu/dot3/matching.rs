//! Finds the indices that pairs of sparse vectors have in common. Nothing here depends on the semiring or its type.

use super::batch::{Matches, Method, Pairs, Span, Usage, Vectors};
use super::packed::{Packed, count_common};
use super::resident::Resident;
use crate::host::simd::{Kernel, Lanes, Sink, Sinks, block, prefetch};

/// Pairs ahead whose streamed vector is prefetched.
const LOOK_AHEAD: usize = 12;
/// Indices in a cache line, and the most lines of one vector to prefetch; the hardware follows on from there.
const LINE: usize = 16;
const MOST_LINES: usize = 24;
/// A held vector this many times longer than the streamed one is searched, not merged.
const GALLOP_RATIO: u32 = 32;

/// One round of matching. It writes `counts`, or with `POSITIONS` fills `matches`, and returns how many pairs it took.
pub(super) struct MatchSparse<'a, const POSITIONS: bool> {
    pub(super) held_vectors: &'a Vectors<'a>,
    pub(super) held: &'a [u32],
    pub(super) streamed: &'a [u32],
    /// The streamed vectors again, if they were packed; only counts use them.
    pub(super) packed: Option<&'a Packed>,
    pub(super) pairs: Pairs<'a>,
    /// Whether most vectors have only a few indices, so that a loop for each held vector would be mispredicted.
    pub(super) tiny: bool,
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
    fn run<L: Lanes>(mut self, lanes: L) -> usize {
        let (mut next, mut over) = (0, false);
        while !over {
            if self.tiny {
                next = self.pass_tiny(lanes, next);
            }
            let Some(&slot) = self.pairs.held.get(next) else { break };
            let held = self.held_vectors.span(slot);
            (next, over) = match held.len as usize {
                len if len > L::WINDOW_LENGTH => self.run_of_long(lanes, next, held),
                len if len <= L::WIDTH => self.run_in_window::<L, 1>(lanes, next, held),
                len if len <= 2 * L::WIDTH => self.run_in_window::<L, 2>(lanes, next, held),
                _ => self.run_in_window::<L, 4>(lanes, next, held),
            };
        }
        next
    }
}

impl<const POSITIONS: bool> MatchSparse<'_, POSITIONS> {
    /// Takes pairs from `first` on with no branch on their lengths, until one is longer or needs its positions.
    #[inline(always)]
    fn pass_tiny<L: Lanes>(&mut self, lanes: L, first: usize) -> usize {
        let (vectors, mut next) = (*self.held_vectors, first);
        for ((&slot, streamed), place) in
            self.pairs.held[first..].iter().zip(&self.pairs.streamed[first..]).zip(&mut self.counts[first..])
        {
            let held = vectors.span(slot);
            if held.len.max(streamed.len) > 4 {
                break;
            }
            *place = lanes.count_tiny(held.of(self.held), streamed.of(self.streamed)) as u32;
            if POSITIONS && *place > 0 {
                break;
            }
            next += 1;
        }
        self.usage.note(Method::Registers, next - first);
        next
    }

    /// Calls `matcher` for the pairs from `first` on that share its held vector. Returns where it stopped, and
    /// whether the round is over.
    #[inline(always)]
    fn for_run<L: Lanes>(
        &mut self,
        lanes: L,
        first: usize,
        held: Span,
        held_lines: usize,
        mut matcher: impl FnMut(&mut Step<'_, L, POSITIONS>, &mut Resident, &mut Usage),
    ) -> (usize, bool) {
        let (Pairs { held: slots, streamed: spans }, indices, enough) = (self.pairs, self.streamed, self.enough);
        let (spans, counts, slot) = (&spans[..slots.len()], &mut self.counts[..slots.len()], slots[first]);
        for k in first..slots.len() {
            if slots[k] != slot {
                return (k, false);
            }
            let packed = self.packed.filter(|_| !POSITIONS && held_lines > 4);
            match packed.zip(spans.get(k + 4)) {
                Some((packed, &later)) => (packed.prefetch(later), ask_ahead(indices, &spans[k..], 2)).0,
                None => ask_ahead(indices, &spans[k..], held_lines),
            }
            let bases = if POSITIONS { self.matches.begin(held, spans[k]) } else { [0; 2] };
            let mut step = Step {
                lanes,
                span: spans[k],
                keys: spans[k].of(indices),
                matches: &mut *self.matches,
                bases,
                count: 0,
                enough,
            };
            matcher(&mut step, self.resident, self.usage);
            let count = step.count;
            if !POSITIONS {
                counts[k] = count as u32;
            } else if self.matches.end(k, count) {
                return (k + 1, true);
            }
        }
        (slots.len(), false)
    }

    #[inline(always)]
    fn run_in_window<L: Lanes, const REGISTERS: usize>(&mut self, lanes: L, first: usize, held: Span) -> (usize, bool) {
        let window = lanes.window::<REGISTERS>(held.of(self.held));
        let (next, over) = self.for_run(
            lanes,
            first,
            held,
            REGISTERS * L::WIDTH / LINE,
            #[inline(always)]
            |step, _, _| step.in_window(&window),
        );
        self.usage.note(Method::Registers, next - first);
        (next, over)
    }

    #[inline(always)]
    fn run_of_long<L: Lanes>(&mut self, lanes: L, first: usize, span: Span) -> (usize, bool) {
        let packed = self.packed.filter(|_| !POSITIONS);
        let (indices, width, held) = (self.held, self.held_vectors.width, span.of(self.held));
        self.for_run(
            lanes,
            first,
            span,
            usize::MAX,
            #[inline(always)]
            |step, resident, usage| {
                let lookups = step.keys.len() as u32;
                if lookups == 0 {
                } else if resident.holds::<POSITIONS>(indices, width, span, lookups) {
                    if let Some(words) = packed.and_then(|packed| packed.of(step.span)) {
                        usage.note(Method::Packed, 1);
                        step.count = count_common(words, &resident.bits, held[0]);
                    } else {
                        usage.note(Method::Bitmap, 1);
                        step.in_bitmap(resident, held);
                    }
                } else if span.len / GALLOP_RATIO > lookups {
                    usage.note(Method::Gallop, 1);
                    step.gallop(held);
                } else {
                    usage.note(Method::Merge, 1);
                    step.merge(held);
                }
            },
        )
    }
}

/// Adds to `matches` the positions at which two vectors have the same index, counted from their `origins`.
#[inline(always)]
pub(in crate::cpu) fn list_matches<L: Lanes>(
    lanes: L,
    held: &[u32],
    keys: &[u32],
    origins: [usize; 2],
    matches: &mut Matches,
) {
    let [held_span, span] =
        [(origins[0], held), (origins[1], keys)].map(|(start, list)| Span { start, len: list.len() as u32 });
    let bases = matches.begin(held_span, span);
    let mut step = Step::<L, true> { lanes, span, keys, matches, bases, count: 0, enough: usize::MAX };
    match held.len() {
        len if len <= L::WIDTH => step.in_window::<1>(&lanes.window(held)),
        len if len <= L::WINDOW_LENGTH.min(2 * L::WIDTH) => step.in_window::<2>(&lanes.window(held)),
        len if len <= L::WINDOW_LENGTH => step.in_window::<4>(&lanes.window(held)),
        len if len / GALLOP_RATIO as usize > keys.len() => step.gallop(held),
        _ => step.merge(held),
    }
    matches.len += step.count;
}

/// Prefetches for pairs to come. Streamed vectors are seldom much longer than the held one, which fills `held_lines`.
#[inline(always)]
fn ask_ahead(indices: &[u32], coming: &[Span], held_lines: usize) {
    if let Some(&Span { start, len }) = coming.get(LOOK_AHEAD) {
        prefetch(indices, start);
        prefetch(indices, (start + len as usize).wrapping_sub(1));
        if held_lines > 1 {
            prefetch(indices, start + LINE.min(len as usize));
        }
    }
    if held_lines > 4
        && let Some(&Span { start, len }) = coming.get(2)
    {
        (2..MOST_LINES.min(len as usize / LINE)).for_each(|line| prefetch(indices, start + line * LINE));
    }
}

/// The matching of one pair.
struct Step<'a, L, const POSITIONS: bool> {
    lanes: L,
    span: Span,
    keys: &'a [u32],
    matches: &'a mut Matches,
    bases: [u32; 2],
    count: usize,
    enough: usize,
}

impl<L: Lanes, const POSITIONS: bool> Step<'_, L, POSITIONS> {
    /// Matches the window that begins at `at_held` with one block of keys.
    #[inline(always)]
    fn find<const REGISTERS: usize>(&mut self, window: &L::Window<'_, REGISTERS>, at_held: usize, at_key: usize) {
        let (Matches { held, streamed, len, .. }, [held_base, key_base]) = (&mut *self.matches, self.bases);
        let (at, bases) = (*len + self.count, [held_base + at_held as u32, key_base + at_key as u32]);
        let out = if POSITIONS {
            let resident = Sink { base: bases[0], out: block(held, at) };
            Some(Sinks { resident, keys: Sink { base: bases[1], out: block(streamed, at) } })
        } else {
            None
        };
        self.count += self.lanes.find(window, &self.keys[at_key..], out);
    }

    /// Matches every key with a window that has the whole of the held vector.
    #[inline(always)]
    fn in_window<const REGISTERS: usize>(&mut self, window: &L::Window<'_, REGISTERS>) {
        self.find(window, 0, 0);
        let mut at_key = L::WIDTH;
        while at_key < self.keys.len() {
            self.find(window, 0, at_key);
            at_key += L::WIDTH;
        }
    }

    #[inline(always)]
    fn merge(&mut self, held: &[u32]) {
        let (keys, mut at_held, mut at_key) = (self.keys, 0, 0);
        while at_held < held.len() && at_key < keys.len() && self.count < self.enough {
            self.find::<2>(&self.lanes.window(&held[at_held..]), at_held, at_key);
            let last_held = held[held.len().min(at_held + 2 * L::WIDTH) - 1];
            let last_key = keys[keys.len().min(at_key + L::WIDTH) - 1];
            at_held += usize::from(last_held <= last_key) * 2 * L::WIDTH;
            at_key += usize::from(last_key <= last_held) * L::WIDTH;
        }
    }

    #[inline(always)]
    fn in_bitmap(&mut self, resident: &Resident, held: &[u32]) {
        // In a triangular product, about half of the keys lie before the held vector or after it.
        let (keys, [held_base, key_base]) = (self.keys, self.bases);
        let (mut at_key, mut end, block_in) = (0, keys.len(), (2 * L::WIDTH).min(keys.len() - 1));
        if keys[block_in] < held[0] {
            at_key = keys.partition_point(|&key| key < held[0]);
        }
        if keys[end - 1 - block_in] > held[held.len() - 1] {
            end = keys.partition_point(|&key| key <= held[held.len() - 1]);
        }
        let Matches { held: held_out, streamed: key_out, len, .. } = self.matches;
        while at_key < end && self.count < self.enough {
            let out = if POSITIONS {
                Some(Sink { base: key_base + at_key as u32, out: block(key_out, *len + self.count) })
            } else {
                None
            };
            self.count += self.lanes.probe(&resident.bits, &keys[at_key..end], out);
            at_key += L::WIDTH;
        }
        if POSITIONS {
            let found = *len..*len + self.count;
            for (position, &key_position) in held_out[found.clone()].iter_mut().zip(&key_out[found]) {
                *position = held_base + resident.position(keys[(key_position - key_base) as usize]);
            }
        }
    }

    /// Finds each key from where the last was.
    #[inline(always)]
    fn gallop(&mut self, held: &[u32]) {
        let mut at_held = 0;
        for (at_key, &key) in self.keys.iter().enumerate() {
            at_held += crate::host::gallop(&held[at_held..], key, held.len() / self.keys.len());
            if POSITIONS {
                let at = self.matches.len + self.count;
                (self.matches.held[at], self.matches.streamed[at]) =
                    (self.bases[0] + at_held as u32, self.bases[1] + at_key as u32);
            }
            self.count += usize::from(held.get(at_held) == Some(&key));
            if self.count >= self.enough {
                break;
            }
        }
    }
}
