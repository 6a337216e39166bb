//! A product with a matrix that has every entry of its diagonal and no other. That scales the other operand, whose
//! pattern the result shares.

use super::Operands;
use super::terms::are_values_of;
use crate::Result;
use crate::algebra::Side;
use crate::cpu::values::{BATCH, Places, Reader};
use crate::host::{self, GRAIN, Items};
use crate::storage::{Compressed, Core, PatternView};

/// The side on which the job has such an operand.
pub(super) fn find(operands: &Operands<'_>) -> Option<Side> {
    if is_diagonal(operands.left, operands.job.left.width) {
        Some(Side::Left)
    } else {
        is_diagonal(operands.right, operands.width).then_some(Side::Right)
    }
}

fn is_diagonal(pattern: PatternView<'_>, width: usize) -> bool {
    if pattern.vectors() != width || pattern.indices.len() != width {
        return false;
    }
    let has_own_index = |vector: usize| pattern.offset(vector) == vector && pattern.indices[vector] as usize == vector;
    !host::map_each(host::ranges(0..width, 2 * GRAIN), |mut vectors| vectors.all(has_own_index)).contains(&false)
}

pub(super) fn scale(operands: &Operands<'_>, diagonal_side: Side) -> Result<Core> {
    let Operands { job, size, .. } = *operands;
    let (matrix, pattern, matrix_values, diagonal_values) = match diagonal_side {
        Side::Left => (&job.right, operands.right, operands.right_values, operands.left_values),
        Side::Right => (&job.left, operands.left, operands.left_values, operands.right_values),
    };
    if are_values_of(operands, diagonal_side.other()) {
        return Ok(matrix.to_core());
    }

    let diagonal_is_x = (diagonal_side == Side::Left) != job.flipxy;
    let bounds = host::piece_bounds(if size == 0 { 0 } else { matrix.nnz() });
    let workspace = || (Reader::new(matrix_values), Reader::new(diagonal_values), Vec::new());
    let ([sums], _) = Items::assemble([size], &bounds, workspace, |(values, diagonal, vectors), piece, [mut sums]| {
        let start = bounds[piece];
        let on_diagonal = match diagonal_side {
            Side::Left => {
                pattern.list_vectors(start..bounds[piece + 1], vectors);
                &vectors[..]
            }
            Side::Right => &pattern.indices[start..bounds[piece + 1]],
        };
        for (first, batch) in (start..).step_by(BATCH).zip(on_diagonal.chunks(BATCH)) {
            let factors = diagonal.gather(batch.iter().map(|&place| place as usize));
            let values = values.read(Places::From(first), batch.len());
            let out = sums.split_off_mut(..batch.len() * size).expect("each entry has a sum");
            let (x, y) = if diagonal_is_x { (factors, values) } else { (values, factors) };
            job.semiring.multiply.apply_each(out, x, y);
        }
    })?;
    Ok(Compressed { values: operands.values_of(sums), ..matrix.clone() }.into())
}
