//! Chooses the tiles of a product from a sample of it.
//!
//! The rows are cut into strips, and each strip is cut across the columns separately. So the tiles can cost alike
//! however the entries lie, and there can be any number of them.

use std::ops::Range;

use crate::storage::{Position, Storage};
use crate::{Result, host};

/// To even out the costs, a range may get up to this many times its share of an operand.
const MAX_EXCESS: f64 = 1.4;
/// The fractional parts of this number's multiples are spread evenly, and follow no period that the data could have.
const GOLDEN_RATIO_FRACTION: f64 = 0.618_033_988_749_895;
/// Each point costs a few misses of the cache.
const POINTS_PER_PIECE: usize = 1024;

/// A sampled position, and the cost of all the entries that it stands for.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(crate) struct Point {
    pub(crate) at: Position,
    pub(crate) cost: f64,
}

impl Point {
    /// Samples up to `max_count` evenly spread entries of a matrix, or positions of a dense one. Their costs add up to
    /// `total_cost`.
    pub(crate) fn sample(matrix: &Storage, max_count: usize, total_cost: f64) -> Result<Vec<Self>> {
        let Storage { layout, major, minor, core } = matrix;
        let pattern = core.host_pattern()?;
        let places = core.places();
        let count = max_count.min(places);
        let point = |k: usize| {
            let place = (k as f64 + jitter(k)) * places as f64 / count as f64;
            let place = (place as usize).min(places - 1);
            let (vector, index) = match pattern {
                Some(pattern) => (pattern.vector_at(place), pattern.indices[place] as usize),
                None => (place / core.width, place % core.width),
            };
            let (row, col) = layout.order(major.global_index(vector), minor.global_index(index));
            Self { at: Position { row, col }, cost: total_cost / count as f64 }
        };
        Ok(host::map_each(host::chunk_ranges(count, POINTS_PER_PIECE), |piece| piece.map(point).collect::<Vec<_>>())
            .concat())
    }

    pub(crate) fn total_cost<'a>(points: impl IntoIterator<Item = &'a Self>) -> f64 {
        points.into_iter().map(|point| point.cost).sum()
    }
}

/// Item `k` of a sequence that is spread evenly over `0.0..1.0`.
fn jitter(k: usize) -> f64 {
    (k as f64 * GOLDEN_RATIO_FRACTION).fract()
}

/// Samples of where the costs of `C = A*B` lie, in any one unit, such as bytes or nanoseconds.
pub(crate) struct Survey {
    /// What it costs to hold the rows of A.
    pub(crate) a: Vec<Point>,
    /// What it costs to hold the columns of B.
    pub(crate) b: Vec<Point>,
    /// What the entries of C cost.
    pub(crate) results: Vec<Point>,
}

impl Survey {
    /// A survey for a product with no mask to say where its entries are. Their rows are taken to be spread as those of
    /// A are, and their columns as those of B. `result_cost(k, point)` is the cost of what point `k` of A leads to.
    pub(crate) fn unmasked(a: Vec<Point>, b: Vec<Point>, result_cost: impl Fn(usize, &Point) -> f64) -> Self {
        let mut results = Vec::new();
        for (k, in_a) in a.iter().enumerate() {
            if let Some(in_b) = b.get((jitter(k) * b.len() as f64) as usize) {
                results.push(Point { at: Position { row: in_a.at.row, col: in_b.at.col }, cost: result_cost(k, in_a) });
            }
        }
        Self { a, b, results }
    }

    /// Cuts `rows` into strips, whose costs are in proportion to `shares`.
    pub(crate) fn strips(&self, rows: Range<u64>, shares: &[usize]) -> Vec<Range<u64>> {
        cut(rows, |at| at.row, &self.a, self.results.iter(), shares)
    }

    /// Cuts `cols` into `count` ranges that cost alike within the strip of `rows`.
    pub(crate) fn across(&self, rows: &Range<u64>, cols: Range<u64>, count: usize) -> Vec<Range<u64>> {
        cut(cols, |at| at.col, &self.b, self.results_within(rows), &vec![1; count])
    }

    /// The cost of all the tiles in a strip, apart from its rows of A.
    pub(crate) fn cost_across(&self, rows: &Range<u64>) -> f64 {
        Point::total_cost(self.b.iter().chain(self.results_within(rows)))
    }

    fn results_within(&self, rows: &Range<u64>) -> impl Iterator<Item = &Point> {
        self.results.iter().filter(|point| rows.contains(&point.at.row))
    }
}

/// Takes the row, or else the column, of a position.
type IndexOf = fn(Position) -> u64;

/// Cuts some rows or columns into a range for each of `shares`. The costs of the ranges are in proportion to those, as
/// far as they can be while no range holds over [`MAX_EXCESS`] times its share of the operand.
fn cut<'a>(
    whole: Range<u64>,
    index_of: IndexOf,
    operand: &'a [Point],
    results: impl Iterator<Item = &'a Point>,
    shares: &[usize],
) -> Vec<Range<u64>> {
    let cost = RunningCost::new(results.chain(operand), index_of, &whole);
    let operand_cost = RunningCost::new(operand.iter(), index_of, &whole);
    let mut shares_left = shares.iter().sum::<usize>() as f64;
    let max_operand_per_share = MAX_EXCESS * Point::total_cost(operand) / shares_left;

    let mut ranges = Vec::new();
    let mut start = whole.start;
    for &share in shares {
        let share = share as f64;
        let spent = cost.before(start);
        let even_end = cost.reach(spent + (cost.before(whole.end) - spent) * share / shares_left);
        shares_left -= share;
        // This range must not hold too much of the operand, nor leave too much of it to the later ones.
        let max_end = operand_cost.reach(operand_cost.before(start) + max_operand_per_share * share);
        let min_operand_before_end = operand_cost.before(whole.end) - max_operand_per_share * shares_left;
        let min_end = if min_operand_before_end > 0.0 { operand_cost.reach(min_operand_before_end) } else { start };
        let end = if shares_left == 0.0 { whole.end } else { even_end.min(max_end).max(min_end).max(start) };
        ranges.push(start..end);
        start = end;
    }
    ranges
}

/// The prefix sums of some points' costs, in order of row or of column. The last step is at the end of the range.
struct RunningCost {
    steps: Vec<CostStep>,
}

struct CostStep {
    index: u64,
    cost_before: f64,
}

impl RunningCost {
    /// Points outside `whole` are left out.
    fn new<'a>(points: impl Iterator<Item = &'a Point>, index_of: IndexOf, whole: &Range<u64>) -> Self {
        let mut points: Vec<&Point> = points.filter(|point| whole.contains(&index_of(point.at))).collect();
        points.sort_by_cached_key(|point| index_of(point.at));
        let mut steps = Vec::with_capacity(points.len() + 1);
        let mut cost_before = 0.0;
        for point in points {
            steps.push(CostStep { index: index_of(point.at), cost_before });
            cost_before += point.cost;
        }
        steps.push(CostStep { index: whole.end, cost_before });
        Self { steps }
    }

    /// The cost of the points below an index.
    fn before(&self, index: u64) -> f64 {
        self.steps[self.steps.partition_point(|step| step.index < index)].cost_before
    }

    /// The last index with no more than `cost` before it.
    fn reach(&self, cost: f64) -> u64 {
        let within_reach = self.steps.partition_point(|step| step.cost_before <= cost);
        self.steps[within_reach.saturating_sub(1)].index
    }
}

#[cfg(test)]
mod tests {
    use crate::plan::{Point, Survey};
    use crate::storage::Position;

    fn diagonal(cost: impl Fn(u64) -> f64) -> Vec<Point> {
        (0..1000).map(|k| Point { at: Position { row: k, col: k }, cost: cost(k) }).collect()
    }

    #[test]
    fn strips_follow_their_shares_of_the_cost_but_never_hold_far_more_of_an_operand() {
        let survey =
            |cost: fn(u64) -> f64| Survey { a: diagonal(|_| 1.0), b: diagonal(|_| 1.0), results: diagonal(cost) };
        assert_eq!(survey(|_| 9.0).strips(0..1000, &[3, 1, 1]), [0..600, 600..800, 800..1000]);
        assert_eq!(survey(|k| if k < 400 { 2.0 } else { 1.0 }).strips(0..1000, &[1, 1]), [0..400, 400..1000]);
        let lopsided = survey(|k| if k < 40 { 1e6 } else { 0.0 });
        assert_eq!(lopsided.strips(0..1000, &[1; 4]), [0..10, 10..300, 300..650, 650..1000]);
        assert_eq!(lopsided.across(&(100..200), 100..200, 2), [100..150, 150..200]);
    }
}
