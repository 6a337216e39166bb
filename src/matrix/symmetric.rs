//! The undirected graph of a square matrix.

use super::{Core, Layout, Matrix, Pattern, Storage, Stored};
use crate::error::ensure;
use crate::{Result, host};

impl<T> Matrix<T> {
    /// The matrix that is `true` at `(i, j)` and `(j, i)` for every entry `(i, j)` off the diagonal of this square one.
    /// It is stored by row, sparse or hypersparse, and serves as its own other layout.
    pub fn symmetric_pattern(&self) -> Result<Matrix<bool>> {
        let (rows, cols) = self.shape();
        ensure!(rows == cols, "a graph needs a square matrix, and this one is {rows}x{cols}");
        let storage = self.storage()?;
        let matrix = storage.with_core(storage.core.without_values().to_compressed()?).with_shared_axis()?;
        let (core, mirror) = (&matrix.core, matrix.core.transposed()?);
        let [own, mirrored] = [core, &mirror].map(|core| core.pattern().expect("it was compressed").host());
        let (own, mirrored) = (own?, mirrored?);
        let piece = (host::GRAIN * core.vectors / (core.entries() + core.vectors).max(1)).max(1);
        let pieces = host::chunk_ranges(core.vectors, piece);

        let lengths = host::map_each(pieces.clone(), |vectors| {
            vectors.map(|vector| union(own.vector(vector), mirrored.vector(vector), vector).count()).collect::<Vec<_>>()
        });
        let offsets = host::prefix_sums(lengths.into_iter().flatten());
        let bounds: Vec<usize> =
            pieces.iter().map(|vectors| offsets[vectors.start]).chain([offsets[core.vectors]]).collect();
        let indices = host::assemble(&bounds, &|k, places| {
            let merged =
                pieces[k].clone().flat_map(|vector| union(own.vector(vector), mirrored.vector(vector), vector));
            places.iter_mut().zip(merged).for_each(|(place, index)| *place = index);
        })?;
        let pattern = Pattern::tabulate(core.vectors, |vector| offsets[vector], indices.into())?;
        let core = Core::compressed(core.width, pattern, core.values.clone());
        let mut stored = Stored::from(Storage { layout: Layout::ByRow, ..matrix.with_core(core.clone()) });
        stored.twin = Some(core);
        Ok(Matrix::wrap(stored))
    }
}

/// The indices in either of two ascending lists, except `diagonal`.
fn union<'a>(mut left: &'a [u32], mut right: &'a [u32], diagonal: usize) -> impl Iterator<Item = u32> + 'a {
    let merged = std::iter::from_fn(move || {
        let [x, y] = [left, right].map(|list| list.first().copied().unwrap_or(u32::MAX));
        let next = Some(x.min(y)).filter(|&next| next != u32::MAX)?;
        (left, right) = (&left[usize::from(x == next)..], &right[usize::from(y == next)..]);
        Some(next)
    });
    merged.filter(move |&index| index as usize != diagonal)
}
