//! One thread's part in a product: from a batch of pairs of vectors to their dot products.

use super::batch::{Matches, Method, Pairs, Shape, Usage, Vectors};
use super::dense::{FullDots, match_dense};
use super::matching::MatchSparse;
use super::resident::Resident;
use crate::algebra::{BinaryOp, Element, Min, Plus, Semiring, Terminal, Times};
use crate::cpu::Cpu;
use crate::matrix::{Dot3, ValuesView};

/// With a terminal value in reach, a pair is first matched only this far.
const FIRST_LOOK: usize = 16;
/// Below this mean length of two vectors together, most have at most four indices.
const TINY_LENGTH: usize = 8;

/// A batch's results.
#[derive(Clone, Copy)]
pub(super) enum Found<'a, T> {
    /// If all terms are equal: each pair's count of matches, or where one is as good as many, whether it has any.
    Counts(&'a [u32]),
    /// The pairs that have a value, and those values.
    Values { pairs: &'a [u32], values: &'a [T] },
}

/// The part of a [`Worker`] that does not depend on the type of the values.
struct Matcher<'a> {
    cpu: Cpu,
    held: Vectors<'a>,
    streamed: Vectors<'a>,
    tiny: bool,
    counts: Vec<u32>,
    matches: Matches,
    resident: Resident,
    usage: Usage,
}

impl Matcher<'_> {
    /// Runs one round, and returns how many pairs it took.
    fn find<const POSITIONS: bool>(&mut self, pairs: Pairs<'_>, enough: usize) -> usize {
        let Self { cpu, held: held_vectors, tiny, counts, matches, resident, usage, .. } = self;
        counts.resize(pairs.held.len().max(counts.len()), 0);
        matches.clear();
        if let (Shape::Sparse(held), Shape::Sparse(streamed)) = (held_vectors.shape, self.streamed.shape) {
            return cpu.run(MatchSparse::<POSITIONS> {
                held_vectors,
                held,
                streamed,
                packed: self.streamed.packed,
                pairs,
                tiny: *tiny,
                enough,
                counts,
                matches,
                resident,
                usage,
            });
        }
        let taken = match_dense([held_vectors, &self.streamed], pairs, enough, counts, POSITIONS.then_some(matches));
        let sparse = matches!(held_vectors.shape, Shape::Sparse(_)) || matches!(self.streamed.shape, Shape::Sparse(_));
        usage.note(if sparse { Method::SparseDense } else { Method::DenseDense }, taken);
        taken
    }
}

pub(super) struct Worker<'a, T> {
    matcher: Matcher<'a>,
    ring: Semiring<T>,
    counts_only: bool,
    /// Matches after which a pair may stop.
    enough: usize,
    /// The values of the held and of the streamed operand, and whether the latter is the multiplier's left.
    values: [ValuesView<'a, T>; 2],
    flipped: bool,
    /// Those values at a round's matches.
    operands: [Vec<T>; 2],
    matched: Vec<u32>,
    sums: Vec<T>,
}

impl<'a, T: Element> Worker<'a, T> {
    pub(super) fn new(
        cpu: Cpu,
        job: &Dot3<T>,
        [held, streamed]: [Vectors<'a>; 2],
        values: [ValuesView<'a, T>; 2],
        flipped: bool,
    ) -> Self {
        let (ring, constant_term) = (job.ring, job.constant_term());
        let enough = match (constant_term, ring.add.terminal) {
            (Some(term), _) if ring.add.absorbs(term) => 1,
            (None, Terminal::Always) => 1,
            // A minimum or a maximum seldom reaches the end of its type.
            (None, Terminal::At(end)) if end == T::ZERO || end == T::ONE => FIRST_LOOK,
            _ => usize::MAX,
        };
        let (counts, resident, usage, operands, matched, sums) = Default::default();
        let (tiny, matches) =
            (job.dots.mean_lengths() < TINY_LENGTH, Matches { wide: held.wide || streamed.wide, ..Matches::default() });
        let matcher = Matcher { cpu, held, streamed, tiny, counts, matches, resident, usage };
        Self { matcher, ring, counts_only: constant_term.is_some(), enough, values, flipped, operands, matched, sums }
    }

    pub(super) fn take_usage(&mut self) -> Usage {
        std::mem::take(&mut self.matcher.usage)
    }

    pub(super) fn compute(&mut self, pairs: Pairs<'_>) -> Found<'_, T> {
        if self.counts_only {
            self.matcher.find::<false>(pairs, self.enough);
            return Found::Counts(&self.matcher.counts[..pairs.held.len()]);
        }
        self.matched.clear();
        self.sums.clear();
        if !self.full_dots(pairs, (Plus, Times)) && !self.full_dots(pairs, (Min, Plus)) {
            self.fold_all(pairs);
        }
        Found::Values { pairs: &self.matched, values: &self.sums }
    }

    /// Computes the batch if both sides are full and this is the semiring.
    fn full_dots<Add: BinaryOp<T>, Multiply: BinaryOp<T>>(&mut self, pairs: Pairs<'_>, ring: (Add, Multiply)) -> bool {
        let Self { matcher: Matcher { cpu, held: held_vectors, streamed, usage, .. }, matched, sums, .. } = self;
        let (Shape::Full, Shape::Full) = (held_vectors.shape, streamed.shape) else { return false };
        let [ValuesView::Each(held), ValuesView::Each(streamed)] = self.values else { return false };
        let applies = self.ring.add.operator.is::<Add>() && self.ring.multiply.is::<Multiply>();
        if applies {
            usage.note(Method::DenseDense, pairs.held.len());
            cpu.run(FullDots { held_vectors, held, streamed, pairs, matched, sums, _ring: ring });
        }
        applies
    }

    fn fold_all(&mut self, pairs: Pairs<'_>) {
        let (mut first, mut cut_short) = (0, Vec::new());
        while first < pairs.held.len() {
            let (earlier, taken) =
                (self.sums.len(), self.matcher.find::<true>(pairs.slice(first..pairs.held.len()), self.enough));
            let Matches { pairs: matched, counts, .. } = &self.matcher.matches;
            self.matched.extend(matched.iter().map(|pair| pair + first as u32));
            if self.enough == FIRST_LOOK {
                cut_short.extend(
                    (earlier..).zip(counts).filter(|&(_, &count)| count as usize >= FIRST_LOOK).map(|cut| cut.0),
                );
            }
            self.sums.resize(self.matched.len(), T::ZERO);
            self.fold_round(earlier);
            first += taken;
        }
        for place in cut_short {
            if !self.ring.add.ends_at(self.sums[place]) {
                let pair = self.matched[place] as usize;
                self.matcher.find::<true>(pairs.slice(pair..pair + 1), usize::MAX);
                self.fold_round(place);
            }
        }
    }

    /// Gathers the values at a round's matches, multiplies them in one loop, and folds each pair's run of terms into
    /// the sums from `first` on.
    fn fold_round(&mut self, first: usize) {
        let Matches { held, streamed, len, origins, counts, .. } = &self.matcher.matches;
        for (((out, values), positions), &origin) in
            self.operands.iter_mut().zip(self.values).zip([held, streamed]).zip(origins)
        {
            out.clear();
            match values {
                ValuesView::Iso(value) => out.resize(*len, value),
                ValuesView::Each(values) => {
                    let values = &values[origin..];
                    out.extend(positions[..*len].iter().map(|&position| values[position as usize]));
                }
            }
        }
        let [held, streamed] = &mut self.operands;
        let (terms, right) = if self.flipped { (streamed, held) } else { (held, streamed) };
        (self.ring.multiply.apply_all)(terms, right);
        (self.ring.add.fold_runs)(terms, counts, &mut self.sums[first..]);
    }
}
