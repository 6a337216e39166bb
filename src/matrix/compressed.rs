//! CSR and CSC arrays, in and out, with no copy where their types are the matrix's own.

use std::borrow::Cow;

use crate::algebra::{Element, Type};
use crate::error::ensure;
use crate::matrix::Matrix;
use crate::storage::{Array, CompressedArrays, Format, Layout, Pattern, Storage, Values, offset_type};
use crate::{Error, Result, burble, host};

/// A type for the offsets and the indices of [`CompressedParts`]: `u32`, `i32`, `u64`, `i64`, `usize` or `isize`.
pub trait IndexInteger: bytemuck::Pod + Send + Sync + TryFrom<u64> + TryInto<u64> + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! index_integers {
    ($($integer:ty)*) => {$(
        impl sealed::Sealed for $integer {}
        impl IndexInteger for $integer {}
    )*};
}

index_integers!(u32 i32 u64 i64 usize isize);

/// The arrays of CSR, if the layout is by row, or of CSC. Row or column `k` has its entries from `offsets[k]` up to
/// `offsets[k + 1]`.
///
/// A sparse matrix keeps offsets and indices of 32 bits, so `u32` and `i32` need no copy, and nor do values.
///
/// ```
/// use maskmul::{CompressedParts, Matrix};
///
/// let a = Matrix::from_triples((3, 4), [(0, 1, 2.5), (2, 0, 4.0)])?;
/// let parts: CompressedParts<f64> = a.to_compressed()?;
/// assert_eq!((&*parts.offsets, &*parts.indices, &*parts.values), (&[0, 1, 1, 2][..], &[1, 0][..], &[2.5, 4.0][..]));
/// assert_eq!(Matrix::try_from(parts)?, a);
/// # Ok::<(), maskmul::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct CompressedParts<'a, T: Clone, Offset: Clone = u32, Index: Clone = Offset> {
    /// Rows and columns.
    pub shape: (u64, u64),
    /// Whether the offsets are those of the rows or of the columns.
    pub layout: Layout,
    /// One for each row or column, and then the number of entries.
    pub offsets: Cow<'a, [Offset]>,
    /// The column or the row of each entry. Those that a matrix gives ascend within each row or column.
    pub indices: Cow<'a, [Index]>,
    /// The value of each entry.
    pub values: Cow<'a, [T]>,
}

impl<T: Element> Matrix<T> {
    /// The arrays in this matrix's [`layout`](Self::layout). Those that it has as they are wanted are borrowed. It is
    /// an error if an offset or an index is too large for its type.
    pub fn to_compressed<Offset: IndexInteger, Index: IndexInteger>(
        &self,
    ) -> Result<CompressedParts<'_, T, Offset, Index>> {
        let _operation = burble::on_host("export");
        let storage = self.storage()?;
        let made = Arrays::of::<Offset, Index>(storage)?;
        let own = |made: &Array| storage.core.arrays().find(|own| own.is(made));
        Ok(CompressedParts {
            shape: self.shape(),
            layout: self.layout(),
            offsets: lend_integers(own(&made.offsets), made.offsets)?,
            indices: lend_integers(own(&made.indices), made.indices)?,
            values: match own(&made.values) {
                Some(values) => values.elements()?.into(),
                None => made.values.into_elements()?.into(),
            },
        })
    }

    /// As [`to_compressed`](Self::to_compressed), with arrays that are owned. Those that no other matrix shares are
    /// moved, under the terms of [`into_dense`](Self::into_dense).
    pub fn into_compressed<Offset: IndexInteger, Index: IndexInteger>(
        self,
    ) -> Result<CompressedParts<'static, T, Offset, Index>> {
        let _operation = burble::on_host("export");
        let shape = self.shape();
        let layout = self.layout();
        let Arrays { offsets, indices, values } = Arrays::of::<Offset, Index>(self.storage()?)?;
        drop(self);
        Ok(CompressedParts {
            shape,
            layout,
            offsets: into_integers(offsets)?.into(),
            indices: into_integers(indices)?.into(),
            values: values.into_elements()?.into(),
        })
    }
}

/// As [`Matrix::from_compressed`]. Owned values, and owned offsets and indices of 32 bits, are taken over.
impl<T: Element, Offset: IndexInteger, Index: IndexInteger> TryFrom<CompressedParts<'_, T, Offset, Index>>
    for Matrix<T>
{
    type Error = Error;

    fn try_from(parts: CompressedParts<'_, T, Offset, Index>) -> Result<Self> {
        let CompressedParts { shape, layout, offsets, indices, values } = parts;
        let arrays = CompressedArrays::new(&offsets, &indices, values.into_owned().into())?;
        let are_narrow = size_of::<Offset>() == size_of::<u32>() && size_of::<Index>() == size_of::<u32>();
        if !are_narrow || offset_type(indices.len()) != Type::U32 || arrays.need_hyperlist(shape) {
            return Storage::from_compressed(shape, layout, arrays, None).map(Self::wrap);
        }
        arrays.check(shape, layout)?;
        let values = arrays.values;
        let pattern = Pattern {
            offsets: bytemuck::cast_vec::<Offset, u32>(offsets.into_owned()).into(),
            indices: bytemuck::cast_vec::<Index, u32>(indices.into_owned()).into(),
        };
        Storage::from_checked(shape, layout, pattern, Values::of(values)?, None).map(Self::wrap)
    }
}

/// A matrix's entries with no hyperlist and no iso value. The offsets and the indices are `u32` or `u64`.
struct Arrays {
    offsets: Array,
    indices: Array,
    values: Array,
}

impl Arrays {
    /// It fails unless the offsets and the indices fit these types.
    fn of<Offset: IndexInteger, Index: IndexInteger>(matrix: &Storage) -> Result<Self> {
        let nnz = matrix.core.nnz();
        ensure_fits::<Offset>("offsets", nnz as u64)?;
        ensure_fits::<Index>("indices", matrix.minor.len.saturating_sub(1))?;
        let Storage { minor, core, .. } = matrix.to_format(Format::Sparse)?.to_compressed()?;
        let Pattern { offsets, mut indices } = core.pattern;
        if minor.hyperlist.is_some() {
            let local = indices.host::<u32>()?;
            indices = host::tabulate(nnz, |entry| minor.global_index(local[entry] as usize))?.into();
        }
        let values = match core.values {
            Values::Each(values) => values,
            Values::Iso(value) => Array::filled(value, nnz)?,
        };
        Ok(Self { offsets, indices, values })
    }
}

fn ensure_fits<Integer: IndexInteger>(what: &str, max: u64) -> Result<()> {
    let name = std::any::type_name::<Integer>();
    ensure!(
        Integer::try_from(max).is_ok(),
        TooLarge,
        "the {what} go up to {max}, which {name} cannot hold; ask for u64"
    );
    Ok(())
}

/// The items of `made`, which are borrowed from `own` if that is the same array and they have the size that is wanted.
fn lend_integers<Integer: IndexInteger>(own: Option<&Array>, made: Array) -> Result<Cow<'_, [Integer]>> {
    match own {
        Some(own) if own.ty().size() == size_of::<Integer>() => Ok(host::typed(own.bytes()?).into()),
        _ => Ok(into_integers(made)?.into()),
    }
}

/// The items must fit.
fn into_integers<Integer: IndexInteger>(array: Array) -> Result<Vec<Integer>> {
    let ty = if size_of::<Integer>() == size_of::<u32>() { Type::U32 } else { Type::U64 };
    let same_size = array.cast(ty)?;
    drop(array);
    same_size.into_vec()
}
