//! Estimates how long one CPU core takes over an operation, from a sample of its entries.

use super::node::{Node, Source};
use crate::Result;
use crate::storage::{Layout, Storage};

const SAMPLES: usize = 64;
/// Costs on one thread of a server processor with all its threads busy, which is the kind found beside a GPU.
/// They are fitted to `cargo bench --bench shapes`.
pub(super) const ENTRY_SECONDS: f64 = 25e-9;
const COUNTED_INDEX_SECONDS: f64 = 0.8e-9;
const VALUED_INDEX_SECONDS: f64 = 2.2e-9;
const DENSE_INDEX_SECONDS: f64 = 0.6e-9;
pub(super) const TRANSPOSE_SECONDS: f64 = 100e-9;
const TERM_SECONDS: f64 = 12e-9;
pub(super) const STREAM_SECONDS: f64 = 1.5e-9;
pub(super) const GEMM_SECONDS: f64 = 0.04e-9;
pub(super) const SELECT_SECONDS: f64 = 8e-9;

pub(super) fn core_seconds(node: &Node) -> Result<f64> {
    estimate(node).map(|(seconds, entries)| seconds + entries * STREAM_SECONDS)
}

/// The seconds, and the entries of the result.
fn estimate(node: &Node) -> Result<(f64, f64)> {
    let operands = node.operands().map(estimate).collect::<Result<Vec<_>>>()?;
    let mask = node.split_mask().0.filter(|mask| !mask.complemented).map(|mask| mask.stored.storage()).transpose()?;
    let (seconds, entries) = match &*node.source {
        Source::Stored(stored) => (0.0, stored.nnz() as f64),
        Source::Product([a, b], semiring) => {
            let inner = a.stored().map_or(a.facts()?.shape.1, |a| a.base().axes()[1].local_len() as u64).max(1) as f64;
            let terms = operands[0].1 * operands[1].1 / inner;
            match (a.stored().zip(b.stored()), mask) {
                (Some((a, b)), Some(mask)) => {
                    let [a, b] = [a.storage()?, b.storage()?];
                    let valued = [a, b]
                        .iter()
                        .zip(semiring.multiply.reads)
                        .any(|(own, read)| read && own.core.values.each().is_some());
                    (masked_product(a, b, mask, valued)?, mask.core.nnz() as f64)
                }
                (stored, _) => {
                    let dense = stored.map(|(a, b)| [a, b].map(|own| own.base().core.pattern().is_none()));
                    let each = match dense {
                        Some([true, true]) => GEMM_SECONDS,
                        Some([true, _] | [_, true]) => DENSE_INDEX_SECONDS,
                        _ => TERM_SECONDS,
                    };
                    let (rows, cols) = node.facts()?.shape;
                    (terms * each, terms.min(rows as f64 * cols as f64))
                }
            }
        }
        Source::Kronecker(..) => (0.0, mask.map_or(operands[0].1 * operands[1].1, |mask| mask.core.nnz() as f64)),
        Source::Transposed(_) | Source::Reduced(..) => (0.0, operands[0].1),
        _ => operands.iter().fold((0.0, 0.0), |sums, operand| (sums.0 + operand.1 * TERM_SECONDS, sums.1 + operand.1)),
    };
    let steps = node.split_mask().1.count() as f64 * entries * SELECT_SECONDS;
    Ok((seconds + steps + operands.iter().map(|operand| operand.0).sum::<f64>(), entries))
}

fn is_on_host(matrix: &Storage) -> bool {
    matrix.core.pattern().is_none_or(|pattern| pattern.offsets.is_on_host() && pattern.indices.is_on_host())
}

/// The length of a row of `matrix` if `layout` is by row, else of a column; the mean if that is all that is at hand.
fn length(matrix: &Storage, layout: Layout, index: Option<u64>) -> Result<f64> {
    let (core, is_along) = (&matrix.core, matrix.layout == layout);
    Ok(match index {
        Some(index) if is_along && is_on_host(matrix) => matrix.vector_length(index)? as f64,
        _ => core.places() as f64 / if is_along { core.vectors } else { core.width }.max(1) as f64,
    })
}

/// A product under a mask that is not complemented; `valued` if its terms differ.
fn masked_product(a: &Storage, b: &Storage, mask: &Storage, valued: bool) -> Result<f64> {
    let entries = mask.core.nnz();
    let shorter = |[row, col]: [_; 2]| Ok(length(a, Layout::ByRow, row)?.min(length(b, Layout::ByColumn, col)?));
    let streamed = if is_on_host(mask) {
        let points = mask.sample(SAMPLES.min(entries / 64 + 1), 1.0)?;
        points.iter().map(|point| Ok(point.cost * shorter(point.at.map(Some))?)).sum::<Result<f64>>()?
    } else {
        shorter([None; 2])?
    };
    let per_index = match (a.core.pattern().or(b.core.pattern()), valued) {
        (None, _) => DENSE_INDEX_SECONDS,
        (_, true) => VALUED_INDEX_SECONDS,
        (_, false) => COUNTED_INDEX_SECONDS,
    };
    Ok(entries as f64 * (ENTRY_SECONDS + streamed * per_index) + transposes(a, b))
}

fn transposes(a: &Storage, b: &Storage) -> f64 {
    let turned =
        [(a, Layout::ByColumn), (b, Layout::ByRow)].into_iter().filter(|(operand, wrong)| operand.layout == *wrong);
    turned.map(|(operand, _)| operand.core.places() as f64 * TRANSPOSE_SECONDS).sum()
}
