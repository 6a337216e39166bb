//! Matrices over arrays that something else owns, such as a memory map or another language's array.

use std::marker::PhantomData;

use crate::algebra::{Element, Type};
use crate::host::Items;
use crate::matrix::{IndexInteger, Matrix};
use crate::storage::{Array, Axis, CompressedArrays, Layout, Pattern, Storage, Values, is_canonical, offset_type};
use crate::{Result, burble, host};

impl<T: Element> Matrix<T> {
    /// As [`from_compressed`](Self::from_compressed), for arrays that are lent. The matrix keeps their owners, and reads
    /// the values, and indices of 32 bits, where they are. It copies an array before it would change it, which includes
    /// sorting it.
    ///
    /// ```
    /// use std::sync::Arc;
    /// use maskmul::{Layout, Matrix};
    ///
    /// let values: Arc<[f64]> = [2.5, 4.0].into();
    /// let mut a = Matrix::from_lent((2, 3), Layout::ByRow, [0_u32, 1, 2], [2_u32, 0], values.clone())?;
    /// assert_eq!(a.to_compressed::<u32, u32>()?.values.as_ptr(), values.as_ptr());
    /// a.set(0, 2, 7.0)?;
    /// assert_eq!((a.get(0, 2)?, values[0]), (Some(7.0), 2.5));
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn from_lent<Index: IndexInteger>(
        shape: (u64, u64),
        layout: Layout,
        offsets: impl AsRef<[Index]>,
        indices: impl AsRef<[Index]> + Send + Sync + 'static,
        values: impl AsRef<[T]> + Send + Sync + 'static,
    ) -> Result<Self> {
        let _operation = burble::on_host("build");
        let values = lent(T::TYPE, values)?;
        if are_ready(shape, layout, offsets.as_ref(), indices.as_ref(), values.len()) {
            let offsets = bytemuck::cast_slice::<Index, u32>(offsets.as_ref());
            let offsets = host::in_pieces(offsets.len(), &|start, piece: &mut [u32]| {
                piece.copy_from_slice(&offsets[start..][..piece.len()]);
            })?;
            let pattern = Pattern { offsets: offsets.into(), indices: lent(Type::U32, indices)? };
            return Storage::from_canonical(shape, layout, pattern, Values::of(values)?).map(Self::wrap);
        }
        let arrays = CompressedArrays::new(offsets.as_ref(), indices.as_ref(), values)?;
        if size_of::<Index>() != size_of::<u32>() || arrays.need_hyperlist(shape) {
            return Storage::from_compressed(shape, layout, arrays, None).map(Self::wrap);
        }
        arrays.check(shape, layout)?;
        let CompressedArrays { offsets, values, .. } = arrays;
        let offsets = Array::from(offsets).cast(offset_type(values.len()))?;
        let pattern = Pattern { offsets, indices: lent(Type::U32, indices)? };
        Storage::from_checked(shape, layout, pattern, Values::of(values)?, None).map(Self::wrap)
    }

    /// As [`from_dense`](Self::from_dense), for values that are lent as in [`from_lent`](Self::from_lent).
    pub fn from_lent_dense(
        shape: (u64, u64),
        layout: Layout,
        values: impl AsRef<[T]> + Send + Sync + 'static,
    ) -> Result<Self> {
        Storage::from_dense(shape, layout, lent(T::TYPE, values)?).map(Self::wrap)
    }
}

/// True if the arrays are valid, and are as a sparse matrix keeps them.
fn are_ready<Index: IndexInteger>(
    (rows, cols): (u64, u64),
    layout: Layout,
    offsets: &[Index],
    indices: &[Index],
    values: usize,
) -> bool {
    let (vectors, width) = layout.order(rows, cols);
    size_of::<Index>() == size_of::<u32>()
        && values == indices.len()
        && !Axis::needs_hyperlist(rows.max(cols), values)
        && is_canonical(bytemuck::cast_slice(offsets), bytemuck::cast_slice(indices), vectors, width)
}

/// An owner of items, which gives their bytes.
struct Bytes<Owner, Item>(Owner, PhantomData<fn() -> Item>);

impl<Owner: AsRef<[Item]>, Item: bytemuck::NoUninit> AsRef<[u8]> for Bytes<Owner, Item> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(self.0.as_ref())
    }
}

/// The items have the size of `ty`. They are copied if they are less aligned than kernels need, as complex ones may be.
fn lent<Item: bytemuck::NoUninit>(ty: Type, owner: impl AsRef<[Item]> + Send + Sync + 'static) -> Result<Array> {
    let items = Items::Lent(Box::new(Bytes(owner, PhantomData)));
    let is_aligned = items.bytes().as_ptr().addr().is_multiple_of(ty.size().min(size_of::<u64>()));
    let array = Array::new(ty, items);
    if is_aligned { Ok(array) } else { array.off_device() }
}
