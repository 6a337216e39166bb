//! Chooses a region for each rank. All the ranks share their samples, so each works out the same regions.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::World;
use crate::Result;
use crate::plan::{Point, Survey};
use crate::storage::{Layout, Region, Tile};

/// The points that are sampled from one matrix, by all the ranks together.
const SAMPLES: usize = 1 << 15;

// These costs are nanoseconds on one core. Only their ratios matter.
/// To receive an entry of an operand.
const RECEIVE_COST: f64 = 3.0;
/// To start the dot product at an entry of the mask.
const DOT_COST: f64 = 25.0;
/// For each index of the shorter vector in a dot product.
const DOT_INDEX_COST: f64 = 1.0;
/// For each term of a saxpy product.
const TERM_COST: f64 = 12.0;

/// The whole matrix for rank 0, and nothing for the others.
pub(super) fn all_for_rank_zero(world: &World, shape: (u64, u64)) -> Vec<Region> {
    let mut regions = vec![Region::whole((0, 0)); world.ranks()];
    regions[0] = Region::whole(shape);
    regions
}

/// A strip of rows for each rank, with about as many entries in each. `local` is this rank's tile of the matrix.
pub(super) fn strips(world: &World, (rows, cols): (u64, u64), local: &Tile) -> Result<Vec<Region>> {
    let survey = Survey { a: sample(world, local, 1.0)?, b: Vec::new(), results: Vec::new() };
    let strips = survey.strips(0..rows, &vec![1; world.ranks()]);
    Ok(strips.into_iter().map(|rows| Region { rows, cols: 0..cols }).collect())
}

/// A region of `C<M> = A*B` for each rank, with about as much work in each. It is given this rank's tiles.
///
/// A is by row. If there is a mask, it lists the positions to compute, and B is by column. Otherwise B is by row.
pub(super) fn grid(
    world: &World,
    (rows, cols): (u64, u64),
    a: &Tile,
    b: &Tile,
    mask: Option<&Tile>,
) -> Result<Vec<Region>> {
    let survey = survey(world, a, b, mask)?;
    let ranks_per_strip = ranks_per_strip(world.ranks());
    let strips = survey.strips(0..rows, &ranks_per_strip);
    let spans = match mask {
        Some(mask) => column_spans(world, mask, &strips)?,
        None => vec![0..cols; strips.len()],
    };
    let mut regions = Vec::new();
    for ((strip, span), ranks) in strips.into_iter().zip(spans).zip(ranks_per_strip) {
        // Leaving out a few columns is not worth a copy of all the others.
        let is_nearly_whole = span.end - span.start > cols - cols / 8;
        let span = if is_nearly_whole { 0..cols } else { span };
        for cols in survey.across(&strip, span, ranks) {
            regions.push(Region { rows: strip.clone(), cols });
        }
    }
    Ok(regions)
}

/// Shares the ranks among the strips of a grid that is about square, and has at least two strips if it can.
fn ranks_per_strip(ranks: usize) -> Vec<usize> {
    let strips = ((ranks as f64).sqrt().round() as usize).max(2).min(ranks);
    (0..strips).map(|strip| (ranks + strip) / strips).collect()
}

/// Samples of where the time of a product goes. The arguments are as in [`grid`].
fn survey(world: &World, a: &Tile, b: &Tile, mask: Option<&Tile>) -> Result<Survey> {
    let a_points = sample(world, a, RECEIVE_COST)?;
    let b_points = sample(world, b, RECEIVE_COST)?;
    let Some(mask) = mask else {
        // An entry A(i, k) makes a term with each entry in row k of B.
        let terms = vector_lengths(world, b, a_points.iter().map(|point| point.at.col))?;
        return Ok(Survey::unmasked(a_points, b_points, |k, point| point.cost / RECEIVE_COST * terms[k] * TERM_COST));
    };
    let mut results = sample(world, mask, 1.0)?;
    let row_lengths = vector_lengths(world, a, results.iter().map(|point| point.at.row))?;
    let col_lengths = vector_lengths(world, b, results.iter().map(|point| point.at.col))?;
    for (k, point) in results.iter_mut().enumerate() {
        point.cost *= DOT_COST + DOT_INDEX_COST * row_lengths[k].min(col_lengths[k]);
    }
    Ok(Survey { a: a_points, b: b_points, results })
}

/// Points from every rank's tile, at their positions in the whole matrix.
fn sample(world: &World, local: &Tile, cost_per_entry: f64) -> Result<Vec<Point>> {
    let total_cost = cost_per_entry * local.storage.core.nnz() as f64;
    let mut points = Point::sample(&local.storage, SAMPLES.div_ceil(world.ranks()), total_cost)?;
    for point in &mut points {
        point.at.row += local.corner.row;
        point.at.col += local.corner.col;
    }
    Ok(world.all_gather(&points)?.concat())
}

/// The length, over all the ranks, of some rows of a matrix that is by row, or some columns of one that is by column.
fn vector_lengths(world: &World, local: &Tile, vectors: impl Iterator<Item = u64>) -> Result<Vec<f64>> {
    let region = local.region();
    let local_vectors = local.storage.layout.major(region.rows, region.cols);
    let mut local_lengths = Vec::new();
    for vector in vectors {
        let is_here = local_vectors.contains(&vector);
        let length = if is_here { local.storage.vector_length(vector - local_vectors.start)? } else { 0 };
        local_lengths.push(length as u32);
    }
    let mut totals = vec![0.0; local_lengths.len()];
    for lengths in world.all_gather(&local_lengths)? {
        for (total, length) in totals.iter_mut().zip(lengths) {
            *total += f64::from(length);
        }
    }
    Ok(totals)
}

/// The smallest range that holds some columns.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Span {
    start: u64,
    end: u64,
}

impl Span {
    const EMPTY: Self = Self { start: u64::MAX, end: 0 };

    fn include(&mut self, other: Self) {
        self.start = self.start.min(other.start);
        self.end = self.end.max(other.end);
    }
}

/// For each strip, the columns from the first to the last in which the mask has an entry. For a banded mask, that
/// leaves out most of B.
fn column_spans(world: &World, mask: &Tile, strips: &[Range<u64>]) -> Result<Vec<Range<u64>>> {
    let mut spans = vec![Span::EMPTY; strips.len()];
    for spans_of_rank in world.all_gather(&local_column_spans(mask, strips)?)? {
        for (span, of_rank) in spans.iter_mut().zip(spans_of_rank) {
            span.include(of_rank);
        }
    }
    Ok(spans.into_iter().map(|span| span.start.min(span.end)..span.end).collect())
}

/// As [`column_spans`], for this rank's tile alone.
fn local_column_spans(Tile { corner, storage }: &Tile, strips: &[Range<u64>]) -> Result<Vec<Span>> {
    let mut spans = vec![Span::EMPTY; strips.len()];
    let mut include = |row: u64, first_col: u64, last_col: u64| {
        let strip = strips.partition_point(|strip| strip.end <= corner.row + row);
        spans[strip].include(Span { start: corner.col + first_col, end: corner.col + last_col + 1 });
    };
    if storage.layout == Layout::ByRow
        && let Some(pattern) = storage.core.host_pattern()?
    {
        // The indices of a row ascend, so only its first and last are read.
        for vector in 0..pattern.vectors() {
            let indices = pattern.vector(vector);
            if let (Some(&first), Some(&last)) = (indices.first(), indices.last()) {
                let row = storage.major.global_index(vector);
                include(row, storage.minor.global_index(first as usize), storage.minor.global_index(last as usize));
            }
        }
    } else {
        for (row, col, _) in storage.positions()? {
            include(row, col, col);
        }
    }
    Ok(spans)
}
