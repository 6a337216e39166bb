//! One thread's part in a product: from a batch of pairs of vectors to their dot products.

use super::batch::{Matches, Method, Pairs, Shape, Usage, Vectors};
use super::dense::match_dense;
use super::matching::MatchSparse;
use super::resident::Resident;
use crate::algebra::{DynSemiring, Scalar, Terminal};
use crate::cpu::values::{Reader, terms};
use crate::host::Scratch;
use crate::host::simd::Cpu;
use crate::kernel::Dot3;
use crate::kernel::Product;
use crate::storage::HostValues;

/// With a terminal value in reach, a pair is first matched only this far.
const FIRST_LOOK: usize = 16;
/// Below this mean length of two vectors together, most have at most four indices.
const TINY_LENGTH: usize = 8;

/// A batch's results.
#[derive(Clone, Copy)]
pub(super) enum Found<'a> {
    /// If all terms are equal: each pair's count of matches, or where one is as good as many, whether it has any.
    Counts(&'a [u32]),
    /// The pairs that have a value, and those values.
    Values { pairs: &'a [u32], values: &'a [u8] },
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

pub(super) struct Worker<'a> {
    matcher: Matcher<'a>,
    semiring: &'a DynSemiring,
    counts_only: bool,
    /// Matches after which a pair may stop.
    enough: usize,
    /// The values of the held and of the streamed operand, and whether the latter is the multiplier's left.
    values: [Reader<'a>; 2],
    flipxy: bool,
    products: Scratch,
    matched: Vec<u32>,
    sums: Scratch,
}

impl<'a> Worker<'a> {
    pub(super) fn new(
        cpu: Cpu,
        job: &'a Dot3,
        [held, streamed]: [Vectors<'a>; 2],
        values: [HostValues<'a>; 2],
        flipxy: bool,
    ) -> Self {
        let (semiring, constant_term) = (&job.semiring, job.constant_term());
        let enough = match (constant_term, semiring.add.terminal) {
            (Some(term), _) if semiring.add.absorbs(term) => 1,
            (None, Terminal::Always) => 1,
            // A minimum or a maximum seldom reaches the end of its type.
            (None, Terminal::At(end)) if end == Scalar::zero(end.ty) || end == Scalar::TRUE.cast(end.ty) => FIRST_LOOK,
            _ => usize::MAX,
        };
        let (counts, resident, usage, products, matched, sums) = Default::default();
        let (tiny, matches) =
            (job.dots.mean_lengths() < TINY_LENGTH, Matches { wide: held.wide || streamed.wide, ..Matches::default() });
        let (matcher, values) =
            (Matcher { cpu, held, streamed, tiny, counts, matches, resident, usage }, values.map(Reader::new));
        Self {
            matcher,
            semiring,
            counts_only: constant_term.is_some(),
            enough,
            values,
            flipxy,
            products,
            matched,
            sums,
        }
    }

    pub(super) fn take_usage(&mut self) -> Usage {
        std::mem::take(&mut self.matcher.usage)
    }

    pub(super) fn compute(&mut self, pairs: Pairs<'_>) -> Found<'_> {
        if self.counts_only {
            self.matcher.find::<false>(pairs, self.enough);
            return Found::Counts(&self.matcher.counts[..pairs.held.len()]);
        }
        self.matched.clear();
        // Growing these a step at a time is a tenth of a tiny product.
        let Matches { pairs: found, counts, .. } = &mut self.matcher.matches;
        for list in [&mut self.matched, found, counts] {
            list.reserve(pairs.held.len().saturating_sub(list.len()));
        }
        self.fold_all(pairs);
        Found::Values { pairs: &self.matched, values: self.sums.take(self.matched.len() * self.semiring.ty().size()) }
    }

    fn fold_all(&mut self, pairs: Pairs<'_>) {
        let (mut first, mut cut_short, ty) = (0, Vec::new(), self.semiring.ty());
        while first < pairs.held.len() {
            let (earlier, taken) =
                (self.matched.len(), self.matcher.find::<true>(pairs.slice(first..pairs.held.len()), self.enough));
            let Matches { pairs: matched, counts, .. } = &self.matcher.matches;
            self.matched.extend(matched.iter().map(|pair| pair + first as u32));
            if self.enough == FIRST_LOOK {
                cut_short.extend(
                    (earlier..).zip(counts).filter(|&(_, &count)| count as usize >= FIRST_LOOK).map(|cut| cut.0),
                );
            }
            self.fold_round(earlier);
            first += taken;
        }
        for place in cut_short {
            if !self
                .semiring
                .add
                .is_terminal(Scalar::from_bytes(ty, &self.sums.take((place + 1) * ty.size())[place * ty.size()..]))
            {
                let pair = self.matched[place] as usize;
                self.matcher.find::<true>(pairs.slice(pair..pair + 1), usize::MAX);
                self.fold_round(place);
            }
        }
    }

    /// Gathers the values at a round's matches, multiplies them in one loop, and folds each pair's run of terms into
    /// the sums from `first` on.
    fn fold_round(&mut self, first: usize) {
        let (Matches { held, streamed, len, origins, counts, .. }, size) =
            (&self.matcher.matches, self.semiring.ty().size());
        let [held_values, streamed_values] = &mut self.values;
        let values = [(held_values, held, origins[0]), (streamed_values, streamed, origins[1])]
            .map(|(reader, positions, origin)| reader.gather(positions[..*len].iter().map(|&at| origin + at as usize)));
        let sums = &mut self.sums.take(self.matched.len() * size)[first * size..];
        self.semiring.add.reduce_runs(
            terms(self.semiring, values[0], values[1], self.flipxy, &mut self.products),
            counts,
            sums,
        );
    }
}
