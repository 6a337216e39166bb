//! One thread's part in a product: from a batch of vector numbers to their dot products.

use super::dense::{FullDots, Shape, match_dense};
use super::matching::{MatchSparse, Matches, Method, Pair, Span, Usage};
use super::resident::Resident;
use super::schedule::{Deliver, Places};
use crate::Result;
use crate::algebra::{BinaryOp, Element, Min, Plus, Semiring, Terminal, Times};
use crate::cpu::Cpu;
use crate::cpu::simd::prefetch;
use crate::matrix::{Array, Dot3, NO_SLOT, Offsets, Operand, PatternView, ValuesView};

/// With a terminal value in reach, a pair is first matched only this far.
const FIRST_LOOK: usize = 16;

/// An operand on the host.
#[derive(Clone, Copy)]
pub(super) struct Side<'a, T> {
    pub(super) pattern: Option<PatternView<'a>>,
    shape: Shape<'a>,
    values: ValuesView<'a, T>,
    picks: Option<&'a [u32]>,
    width: usize,
}

impl<'a, T: Element> Side<'a, T> {
    pub(super) fn new(Operand { core, picks }: &'a Operand) -> Result<Self> {
        let pattern = core.pattern().map(|pattern| pattern.host()).transpose()?;
        let dense = core.present().map(Array::host).transpose()?.map_or(Shape::Full, Shape::Bitmap);
        let shape = pattern.map_or(dense, |pattern| Shape::Sparse(pattern.indices));
        Ok(Self {
            pattern,
            shape,
            values: core.values.host()?,
            picks: picks.as_ref().map(Array::host).transpose()?,
            width: core.width,
        })
    }

    /// Writes the span of each slot's vector.
    #[inline(always)]
    fn spans<'b>(&self, slots: &[u32], spans: impl Iterator<Item = &'b mut Span>) {
        if let (None, Some(Offsets::Narrow(offsets))) = (self.picks, self.pattern.map(|pattern| pattern.offsets)) {
            return spans.zip(slots).for_each(|(span, &slot)| {
                let ends = &offsets[slot as usize..slot as usize + 2];
                *span = Span { start: ends[0] as usize, len: ends[1] - ends[0] };
            });
        }
        for (span, &slot) in spans.zip(slots) {
            let vector = self.picks.map_or(slot, |picks| picks[slot as usize]);
            let range = match self.pattern {
                _ if vector == NO_SLOT => 0..0,
                Some(pattern) => pattern.range(vector as usize),
                None => vector as usize * self.width..(vector as usize + 1) * self.width,
            };
            *span = Span { start: range.start, len: range.len() as u32 };
        }
    }
}

pub(super) struct Worker<'a, T> {
    cpu: Cpu,
    ring: Semiring<T>,
    constant_term: Option<T>,
    /// Matches after which a pair may stop.
    enough: usize,
    held: Side<'a, T>,
    streamed: Side<'a, T>,
    /// Whether the streamed vector is the multiplier's left operand.
    flipped: bool,
    pub(super) pairs: Vec<Pair>,
    counts: Vec<u32>,
    sums: Vec<T>,
    matches: Matches,
    /// The values at the matches, of the held and of the streamed side.
    operands: [Vec<T>; 2],
    resident: Resident,
    usage: Usage,
}

impl<'a, T: Element> Worker<'a, T> {
    pub(super) fn new(cpu: Cpu, job: &Dot3<T>, held: Side<'a, T>, streamed: Side<'a, T>, flipped: bool) -> Self {
        let (ring, constant_term) = (job.ring, job.constant_term());
        let enough = match (constant_term, ring.add.terminal) {
            (Some(term), _) if ring.add.absorbs(term) => 1,
            (None, Terminal::Always) => 1,
            // A minimum or a maximum seldom reaches the end of its type.
            (None, Terminal::At(end)) if end == T::ZERO || end == T::ONE => FIRST_LOOK,
            _ => usize::MAX,
        };
        let (pairs, counts, sums, matches, operands, resident, usage) = Default::default();
        Self {
            cpu,
            ring,
            constant_term,
            enough,
            held,
            streamed,
            flipped,
            pairs,
            counts,
            sums,
            matches,
            operands,
            resident,
            usage,
        }
    }

    /// Makes these pairs of mask slots the batch. Returns the longest streamed length.
    pub(super) fn look_up(&mut self, held: &[u32], streamed: &[u32]) -> u32 {
        self.pairs.resize(held.len(), Pair::default());
        self.held.spans(held, self.pairs.iter_mut().map(|pair| &mut pair.held));
        let mut longest = 0;
        self.streamed.spans(streamed, self.pairs.iter_mut().map(|pair| &mut pair.streamed));
        self.pairs.iter().for_each(|pair| longest = longest.max(pair.streamed.len));
        longest
    }

    pub(super) fn take_usage(&mut self) -> Usage {
        std::mem::take(&mut self.usage)
    }

    /// Computes the batch and delivers it.
    pub(super) fn compute(&mut self, places: Places<'_>, deliver: &Deliver<'_, T>) -> Option<T> {
        let (len, add) = (self.pairs.len(), self.ring.add);
        self.counts.resize(len, 0);
        self.sums.resize(len, T::ZERO);
        if let Some(term) = self.constant_term {
            self.find_matches::<false>(0, len, self.enough);
            let counted = self.sums.iter_mut().zip(&self.counts);
            match add.scales() {
                _ if self.enough == 1 => self.sums.fill(term),
                true => counted.for_each(|(sum, count)| *sum = term.times(count.cast())),
                false => counted.for_each(|(sum, &count)| *sum = add.repeat(term, count.into())),
            }
        } else if !self.full_dots((Plus, Times)) && !self.full_dots((Min, Plus)) {
            self.fold_all(0, len, self.enough);
            for k in 0..if self.enough == FIRST_LOOK { len } else { 0 } {
                if self.counts[k] as usize >= FIRST_LOOK && !add.ends_at(self.sums[k]) {
                    self.fold_all(k, k + 1, usize::MAX);
                }
            }
        }
        deliver(places, &self.counts, &self.sums, &mut self.operands[0])
    }

    /// Computes the batch if both sides are full and this is the semiring.
    fn full_dots<Add: BinaryOp<T>, Multiply: BinaryOp<T>>(&mut self, ring: (Add, Multiply)) -> bool {
        let (Shape::Full, Shape::Full) = (self.held.shape, self.streamed.shape) else { return false };
        let (ValuesView::Each(held), ValuesView::Each(streamed)) = (self.held.values, self.streamed.values) else {
            return false;
        };
        let applies = self.ring.add.operator.is::<Add>() && self.ring.multiply.is::<Multiply>();
        if applies {
            self.usage.note(Method::DenseDense, self.pairs.len());
            self.cpu.run(FullDots {
                held,
                streamed,
                pairs: &self.pairs,
                counts: &mut self.counts,
                sums: &mut self.sums,
                _ring: ring,
            });
        }
        applies
    }

    /// Matches pairs from `first` towards `end`, and returns where it stopped.
    fn find_matches<const POSITIONS: bool>(&mut self, first: usize, end: usize, enough: usize) -> usize {
        let Self { matches, resident, usage, .. } = self;
        let (pairs, counts, width) = (&self.pairs[first..end], &mut self.counts[first..end], self.held.width);
        matches.len = 0;
        first
            + match [self.held.shape, self.streamed.shape] {
                [Shape::Sparse(held), Shape::Sparse(streamed)] => self.cpu.run(MatchSparse::<POSITIONS> {
                    held,
                    streamed,
                    width,
                    pairs,
                    enough,
                    counts,
                    matches,
                    resident,
                    usage,
                }),
                shapes => {
                    let taken = match_dense(shapes, pairs, enough, counts, POSITIONS.then_some(matches));
                    let sparse = self.held.pattern.or(self.streamed.pattern).is_some();
                    usage.note(if sparse { Method::SparseDense } else { Method::DenseDense }, taken);
                    taken
                }
            }
    }

    /// Gathers the values at the matches, multiplies them in one loop, and folds each pair's run of terms.
    fn fold_all(&mut self, mut first: usize, end: usize, enough: usize) {
        while first < end {
            let stop = self.find_matches::<true>(first, end, enough);
            let (pairs, counts, len) = (&self.pairs[first..stop], &self.counts[first..stop], self.matches.len);
            let [held, streamed] = &mut self.operands;
            gather(self.held.values, pairs.iter().map(|pair| pair.held.start), counts, &self.matches.held[..len], held);
            gather(
                self.streamed.values,
                pairs.iter().map(|pair| pair.streamed.start),
                counts,
                &self.matches.streamed[..len],
                streamed,
            );
            let (terms, right) = if self.flipped { (streamed, held) } else { (held, streamed) };
            (self.ring.multiply.apply_all)(&mut terms[..len], &right[..len]);
            (self.ring.add.fold_runs)(&terms[..len], counts, &mut self.sums[first..stop]);
            first = stop;
        }
    }
}

/// Copies the values at `positions`, of which each vector in `starts` has its count, to the front of `out`.
fn gather<T: Element>(
    values: ValuesView<'_, T>,
    starts: impl Iterator<Item = usize>,
    counts: &[u32],
    positions: &[u32],
    out: &mut Vec<T>,
) {
    if out.len() < positions.len() {
        out.resize(2 * positions.len(), T::ZERO);
    }
    let values = match values {
        ValuesView::Iso(value) => return out[..positions.len()].fill(value),
        ValuesView::Each(values) => values,
    };
    let mut at = 0;
    for (start, &count) in starts.zip(counts) {
        let (run, vector) = (at..at + count as usize, &values[start..]);
        out[run.clone()]
            .iter_mut()
            .zip(&positions[run])
            .for_each(|(place, &position)| *place = vector[position as usize]);
        at += count as usize;
    }
    let _ = prefetch::<T>;
}
