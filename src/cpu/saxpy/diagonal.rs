//! A product with a diagonal matrix that has an entry wherever the other operand needs one. That scales the other
//! operand, whose pattern the result shares.

use super::terms::are_values_of;
use super::{Operands, count_terms};
use crate::Result;
use crate::algebra::Side;
use crate::cpu::values::{BATCH, Places, Reader};
use crate::host::{self, GRAIN, Items};
use crate::storage::{Compressed, Core};

/// The side of the product that has such a diagonal operand, if either does.
pub(super) fn find(Operands { job, .. }: &Operands<'_>) -> Result<Option<Side>> {
    for (side, diagonal, other) in [(Side::Left, &job.left, &job.right), (Side::Right, &job.right, &job.left)] {
        if is_diagonal(diagonal)?
            && (diagonal.nnz() == diagonal.width || count_terms(&job.left.pattern, &job.right.pattern)? == other.nnz())
        {
            return Ok(Some(side));
        }
    }
    Ok(None)
}

fn is_diagonal(core: &Compressed) -> Result<bool> {
    if core.vectors() != core.width || core.nnz() > core.width {
        return Ok(false);
    }
    let pattern = core.pattern.host()?;
    let is_on_diagonal = |vector: usize| pattern.vector(vector).iter().all(|&index| index as usize == vector);
    let pieces = host::ranges(0..core.width, 2 * GRAIN);
    Ok(!host::map_each(pieces, |mut vectors| vectors.all(is_on_diagonal)).contains(&false))
}

pub(super) fn scale(operands: &Operands<'_>, diagonal_side: Side) -> Result<Core> {
    let Operands { job, size, .. } = *operands;
    let (matrix, pattern, matrix_values, diagonal_values) = match diagonal_side {
        Side::Left => (&job.right, operands.right, operands.right_values, operands.left_values),
        Side::Right => (&job.left, operands.left, operands.left_values, operands.right_values),
    };
    let diagonal_pattern = if diagonal_side == Side::Left { operands.left } else { operands.right };
    let has_every_entry = diagonal_pattern.indices.len() == diagonal_pattern.vectors();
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
            let places = batch.iter().map(|&place| place as usize);
            let factors = if has_every_entry {
                diagonal.gather(places)
            } else {
                diagonal.gather(places.map(|place| diagonal_pattern.offset(place)))
            };
            let values = values.read(Places::From(first), batch.len());
            let out = sums.split_off_mut(..batch.len() * size).expect("each entry has a sum");
            let (x, y) = if diagonal_is_x { (factors, values) } else { (values, factors) };
            job.semiring.multiply.apply_each(out, x, y);
        }
    })?;
    Ok(Compressed { values: operands.values_of(sums), ..matrix.clone() }.into())
}
