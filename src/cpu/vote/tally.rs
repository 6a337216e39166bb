//! Finds the smallest of the most frequent labels among one vertex's votes.
//!
//! If the votes are few, each is compared with all the others. If there are more, a majority is looked for first, since
//! most vertices soon have one. With no majority, the votes are added up in a table of counts. Two labels may share a
//! slot of that table, which makes a count too high, so the winner's votes are counted again. If it then has fewer, the
//! votes are sorted instead.

use std::hint::select_unpredictable;

use crate::host::simd::Lanes;
use crate::kernel::NO_LABEL;

/// The votes that are compared with a label at once. So many items must follow a vertex's votes.
pub(super) const BLOCK: usize = 16;
/// So few votes are compared with no branch on their number.
const HANDFUL: usize = 4;
/// The table has at most 2 to this power of places, which keeps it in L2.
const MAX_PLACE_BITS: u32 = 18;

pub(super) struct Tally {
    /// They are zero between vertices, and their number is a power of two.
    counts: Vec<u32>,
    /// True if each label has a place of its own.
    is_exact: bool,
    sorted: Vec<u32>,
}

impl Tally {
    /// For labels up to `max_label`, which is [`NO_LABEL`] if a vertex has none.
    pub(super) fn new(max_label: u32) -> Self {
        let label_bits = u32::BITS - max_label.leading_zeros();
        let counts = vec![0; 1 << label_bits.min(MAX_PLACE_BITS)];
        Self { counts, is_exact: label_bits <= MAX_PLACE_BITS, sorted: Vec::new() }
    }

    /// The winner of the first `count` of `votes`, or [`NO_LABEL`] if none of them is for a label.
    #[inline(always)]
    pub(super) fn winner<L: Lanes>(&mut self, lanes: L, votes: &[u32], count: usize) -> u32 {
        if count <= HANDFUL {
            return winner_of_handful(votes, count);
        }
        if count <= L::FEW_VOTES.min(BLOCK) {
            return lanes.most_frequent(&votes[..count]);
        }
        let candidate = votes[count / 2];
        if support(candidate, votes, count) as usize > count / 2 && candidate != NO_LABEL {
            return candidate;
        }
        if count <= L::FEW_VOTES {
            return lanes.most_frequent(&votes[..count]);
        }
        if self.is_exact {
            return self.best_in_table(&votes[..count], |label| label).label();
        }
        // The high bits are mixed in, so that neighbours in a mesh do not share places.
        let best = self.best_in_table(&votes[..count], |label| label.wrapping_add((label >> MAX_PLACE_BITS) * 40_503));
        if support(best.label(), votes, count) == best.votes() {
            best.label()
        } else {
            self.by_sorting(&votes[..count])
        }
    }

    #[inline(always)]
    fn best_in_table(&mut self, votes: &[u32], place_of: impl Fn(u32) -> u32) -> Score {
        let counts = &mut self.counts[..];
        let last_place = counts.len() - 1;
        let mut best = Score::new(0, NO_LABEL);
        for &label in votes {
            let count = &mut counts[place_of(label) as usize & last_place];
            *count += u32::from(label != NO_LABEL);
            best = best.max(Score::new(*count, label));
        }
        for &label in votes {
            counts[place_of(label) as usize & last_place] = 0;
        }
        best
    }

    #[inline(never)]
    fn by_sorting(&mut self, votes: &[u32]) -> u32 {
        self.sorted.clear();
        self.sorted.extend(votes.iter().filter(|&&label| label != NO_LABEL));
        self.sorted.sort_unstable();
        let scores = self.sorted.chunk_by(u32::eq).map(|same| Score::new(same.len() as u32, same[0]));
        scores.max().map_or(NO_LABEL, Score::label)
    }
}

/// A count of votes above the complement of a label, so that the winner has the greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score(u64);

impl Score {
    #[inline(always)]
    fn new(votes: u32, label: u32) -> Self {
        Self(u64::from(votes) << 32 | u64::from(!label))
    }

    fn votes(self) -> u32 {
        (self.0 >> 32) as u32
    }

    fn label(self) -> u32 {
        !(self.0 as u32)
    }
}

/// How many of the first `count` of `votes` are for a label.
#[inline(always)]
fn support(label: u32, votes: &[u32], count: usize) -> u32 {
    let mut matches = [0_u32; BLOCK];
    let mut left = count as u32;
    for block in &votes.as_chunks::<BLOCK>().0[..count.div_ceil(BLOCK)] {
        for lane in 0..BLOCK {
            matches[lane] += u32::from((block[lane] == label) & ((lane as u32) < left));
        }
        left = left.wrapping_sub(BLOCK as u32);
    }
    matches.iter().sum()
}

#[inline(always)]
fn winner_of_handful(votes: &[u32], count: usize) -> u32 {
    let mut labels = *votes.first_chunk::<HANDFUL>().expect("the votes are padded");
    for (label, lane) in labels.iter_mut().zip(0_u32..) {
        *label = select_unpredictable(lane < count as u32, *label, NO_LABEL);
    }
    // With so few, two votes for a label lose only to two for a smaller one.
    let [a, b, c, d] = labels;
    let if_equal = |first: u32, second: u32| select_unpredictable(first == second, first, NO_LABEL);
    let pairs = [if_equal(a, b), if_equal(a, c), if_equal(a, d), if_equal(b, c), if_equal(b, d), if_equal(c, d)];
    let repeated = pairs.into_iter().fold(NO_LABEL, u32::min);
    select_unpredictable(repeated == NO_LABEL, a.min(b).min(c.min(d)), repeated)
}
