//! Builds a matrix from arrays that a user or a file gave. Everything is checked here, so kernels check nothing.
//!
//! `coordinates` and `compressed` each check their input and put its entries into vectors. Then `sort` orders each
//! vector, and `duplicates` combines the entries that share a position.

mod canonical;
mod compressed;
mod coordinates;
mod duplicates;
mod hyperlists;
mod sort;

pub(crate) use canonical::is_canonical;
pub(crate) use compressed::{CompressedArrays, ensure_offsets};
pub(crate) use coordinates::Coordinates;

use crate::algebra::{Element, Function, Scalar, Type};
use crate::error::ensure;
use crate::storage::{Array, Axis, Compressed, Core, Layout, MAX_DIMENSION, MAX_LOCAL_INDICES, Storage, Values};
use crate::{Error, Result};

/// The type of the items in a list of rows or of columns.
pub(crate) trait Index: Element + bytemuck::Pod + Into<u64> + Ord {}

impl Index for u32 {}
impl Index for u64 {}

pub(crate) fn ensure_shape((rows, cols): (u64, u64)) -> Result<()> {
    ensure!(rows.max(cols) <= MAX_DIMENSION, TooLarge, "a matrix cannot be {rows}x{cols}: a dimension is at most 2^60");
    Ok(())
}

impl Storage {
    /// A matrix with no entries.
    pub(crate) fn empty(shape: (u64, u64), layout: Layout, ty: Type) -> Result<Self> {
        let no_indices: &[u64] = &[];
        Self::build(shape, layout, no_indices, no_indices, Values::Iso(Scalar::zero(ty)), None)
    }

    /// A full matrix from its values in the order of the layout.
    pub(crate) fn from_dense((rows, cols): (u64, u64), layout: Layout, values: Array) -> Result<Self> {
        let places = u128::from(rows) * u128::from(cols);
        ensure!(
            places == values.len() as u128,
            Dimension,
            "a full {rows}x{cols} matrix has {places} values, and there are {}",
            values.len()
        );
        Self::full((rows, cols), layout, Values::of(values)?)
    }

    /// A full matrix. `values` must be iso, or have one for each position.
    pub(crate) fn full((rows, cols): (u64, u64), layout: Layout, values: Values) -> Result<Self> {
        if rows.min(cols) == 0 {
            return Self::empty((rows, cols), layout, values.ty());
        }
        ensure!(
            rows.max(cols) <= MAX_LOCAL_INDICES,
            TooLarge,
            "a full matrix cannot be {rows}x{cols}: a dimension is at most {MAX_LOCAL_INDICES}"
        );
        let (major, minor) = layout.order(rows, cols);
        let core = Core::full(major as usize, minor as usize, values);
        Ok(Self { layout, major: Axis::plain(major), minor: Axis::plain(minor), core })
    }
}

/// The last steps of a build. It takes a matrix that is jumbled, which means that the indices within a vector may be
/// out of order and may repeat. It sorts them, combines duplicates, and conforms the result.
fn finish(mut jumbled: Storage<Compressed>, combine: Option<Function>) -> Result<Storage> {
    if let Some(duplicate) = sort::sort_vectors(&mut jumbled.core)? {
        match combine {
            Some(combine) if !combine.is_positional() => {
                jumbled.core.values.ty().check_cast(combine.ty)?;
                jumbled.core = duplicates::combine(&jumbled.core, &combine)?;
            }
            _ => {
                let major = jumbled.major.global_index(duplicate.vector);
                let minor = jumbled.minor.global_index(duplicate.index as usize);
                let (row, col) = jumbled.layout.order(major, minor);
                return Err(Error::RepeatedPosition { row, col });
            }
        }
    }
    Storage::from(jumbled).conformed()
}
