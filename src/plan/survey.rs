//! Chooses the tiles of a product from a sample of it. The rows are cut into strips, and each strip has cuts of its own
//! across the columns, so tiles can cost alike however the entries lie, and there can be any number of them.

use std::ops::Range;

use crate::Result;
use crate::storage::Storage;

/// For the sake of even costs, a range may get this many times its share of an operand.
const MOST_EXCESS: f64 = 1.4;
/// Steps by this fraction of a whole never fall into step with a pattern in the data.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// A sampled row and column, and the cost of all that it stands for.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Point {
    pub(crate) at: [u64; 2],
    pub(crate) cost: f64,
}

impl Storage {
    /// Up to `most` evenly spread places, which share `cost`.
    pub(crate) fn sample(&self, most: usize, cost: f64) -> Result<Vec<Point>> {
        let (Self { layout, major, minor, core }, places) = (self, self.core.places());
        let (pattern, count) = (core.pattern().map(|pattern| pattern.host()).transpose()?, most.min(places));
        let point = |k: usize| {
            let place = (k as f64 + (k as f64 * GOLDEN).fract()) * places as f64 / count as f64;
            let place = (place as usize).min(places - 1);
            let (vector, index) = pattern.map_or((place / core.width, place % core.width), |pattern| {
                (pattern.vector_at(place), pattern.indices[place] as usize)
            });
            Point {
                at: layout.order(major.global_index(vector), minor.global_index(index)).into(),
                cost: cost / count as f64,
            }
        };
        Ok((0..count).map(point).collect())
    }
}

/// What holding the rows of A and the columns of B costs, and what the entries of the result cost, in any one unit.
pub(crate) struct Survey {
    pub(crate) operands: [Vec<Point>; 2],
    pub(crate) results: Vec<Point>,
}

impl Survey {
    /// Where no mask says where the result's entries are, they are taken to follow those of both operands. `cost` gives
    /// what is made of each point of A, with its number.
    pub(crate) fn unmasked(operands: [Vec<Point>; 2], cost: impl Fn(usize, &Point) -> f64) -> Self {
        let [a, b] = &operands;
        let result = |(k, own): (usize, &Point)| {
            let partner = b.get(((k as f64 * GOLDEN).fract() * b.len() as f64) as usize)?;
            Some(Point { at: [own.at[0], partner.at[1]], cost: cost(k, own) })
        };
        Self { results: a.iter().enumerate().filter_map(result).collect(), operands }
    }

    /// Cuts `rows` into strips, whose costs are in proportion to `shares`.
    pub(crate) fn strips(&self, rows: Range<u64>, shares: &[usize]) -> Vec<Range<u64>> {
        self.cut(0, rows, self.results.iter(), shares)
    }

    /// The cost of all the tiles in a strip, apart from its rows of A.
    pub(crate) fn cost_across(&self, rows: &Range<u64>) -> f64 {
        self.operands[1].iter().chain(self.within(rows)).map(|point| point.cost).sum()
    }

    /// Cuts `columns` into `count` ranges that cost alike within a strip.
    pub(crate) fn across(&self, rows: &Range<u64>, columns: Range<u64>, count: usize) -> Vec<Range<u64>> {
        self.cut(1, columns, self.within(rows), &vec![1; count])
    }

    fn within(&self, rows: &Range<u64>) -> impl Iterator<Item = &Point> {
        self.results.iter().filter(|point| rows.contains(&point.at[0]))
    }

    fn cut<'a>(
        &'a self,
        side: usize,
        whole: Range<u64>,
        results: impl Iterator<Item = &'a Point>,
        shares: &[usize],
    ) -> Vec<Range<u64>> {
        let (operand, mut shares_left) = (&self.operands[side], shares.iter().sum::<usize>() as f64);
        let most = MOST_EXCESS * operand.iter().map(|point| point.cost).sum::<f64>() / shares_left;
        let (cost, held) = (Curve::new(results.chain(operand), side, &whole), Curve::new(operand.iter(), side, &whole));
        let mut start = whole.start;
        let ranges = shares.iter().map(|&share| {
            let (share, spent) = (share as f64, cost.before(start));
            let even = cost.reach(spent + (cost.before(whole.end) - spent) * share / shares_left);
            shares_left -= share;
            let (latest, rest) =
                (held.reach(held.before(start) + most * share), held.before(whole.end) - most * shares_left);
            let earliest = if rest > 0.0 { held.reach(rest) } else { start };
            let end = if shares_left == 0.0 { whole.end } else { even.min(latest).max(earliest).max(start) };
            std::mem::replace(&mut start, end)..end
        });
        ranges.collect()
    }
}

/// Ascending indices, each with the cost before it. The last is the end of the range.
struct Curve(Vec<(u64, f64)>);

impl Curve {
    fn new<'a>(points: impl Iterator<Item = &'a Point>, side: usize, whole: &Range<u64>) -> Self {
        let steps = points.map(|point| (point.at[side], point.cost)).filter(|step| whole.contains(&step.0));
        let mut steps: Vec<_> = steps.chain([(whole.end, 0.0)]).collect();
        steps.sort_by_key(|step| step.0);
        steps.iter_mut().fold(0.0, |before, step| before + std::mem::replace(&mut step.1, before));
        Self(steps)
    }

    fn before(&self, index: u64) -> f64 {
        self.0[self.0.partition_point(|step| step.0 < index)].1
    }

    /// The last index with no more than `cost` before it.
    fn reach(&self, cost: f64) -> u64 {
        self.0[self.0.partition_point(|step| step.1 <= cost).saturating_sub(1)].0
    }
}

#[cfg(test)]
mod tests {
    use crate::plan::{Point, Survey};

    fn diagonal(cost: impl Fn(u64) -> f64) -> Vec<Point> {
        (0..1000).map(|k| Point { at: [k, k], cost: cost(k) }).collect()
    }

    #[test]
    fn strips_follow_their_shares_of_the_cost_but_never_hold_far_more_of_an_operand() {
        let survey =
            |cost: fn(u64) -> f64| Survey { operands: [(); 2].map(|()| diagonal(|_| 1.0)), results: diagonal(cost) };
        assert_eq!(survey(|_| 9.0).strips(0..1000, &[3, 1, 1]), [0..600, 600..800, 800..1000]);
        assert_eq!(survey(|k| if k < 400 { 2.0 } else { 1.0 }).strips(0..1000, &[1, 1]), [0..400, 400..1000]);
        let lopsided = survey(|k| if k < 40 { 1e6 } else { 0.0 });
        assert_eq!(lopsided.strips(0..1000, &[1; 4]), [0..10, 10..300, 300..650, 650..1000]);
        assert_eq!(lopsided.across(&(100..200), 100..200, 2), [100..150, 150..200]);
    }
}
