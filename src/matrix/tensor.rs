//! What matrices and vectors have in common.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use crate::algebra::{Dynamic, Element, Scalar, Type};
use crate::storage::{Array, Format, Storage, Stored, Values};
use crate::{Result, burble, host};

/// A [`Matrix`] or a [`Vector`] of `T`. A position either has an entry or has none; a stored zero is an entry.
///
/// Cloning copies nothing, and changing one clone leaves the others as they were. The data goes to the GPU when an
/// operation first needs it there, and a result stays there until it is read, which is why reading can fail.
pub struct Tensor<T, const AXES: usize> {
    pub(crate) stored: Stored,
    element: PhantomData<fn() -> T>,
}

/// A matrix of `T`.
///
/// ```
/// use maskmul::Matrix;
///
/// let a = Matrix::from_triples((2, 3), [(0, 1, 2.5), (1, 2, 0.0)])?;
/// assert_eq!((a.entries(), a.get(1, 2)?, a.get(0, 0)?), (2, Some(0.0), None));
/// assert_eq!(a.t().to_triples()?, [(1, 0, 2.5), (2, 1, 0.0)]);
/// # Ok::<(), maskmul::Error>(())
/// ```
pub type Matrix<T> = Tensor<T, 2>;

/// A vector of `T`, sparse or dense. Operations see it as a matrix of one column.
pub type Vector<T> = Tensor<T, 1>;

/// A matrix whose element type is known only at run time, as files give it.
pub type AnyMatrix = Matrix<Dynamic>;

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// The values must be of type `T`, and a vector must be stored by column.
    pub(crate) fn wrap(stored: impl Into<Stored>) -> Self {
        Self { stored: stored.into(), element: PhantomData }
    }

    /// The storage, with any pending edits merged into it.
    pub(crate) fn storage(&self) -> Result<&Storage> {
        self.stored.storage()
    }

    /// The type of the values.
    pub fn element_type(&self) -> Type {
        self.stored.ty()
    }

    /// The number of entries.
    pub fn entries(&self) -> u64 {
        self.stored.nnz() as u64
    }

    /// How the entries are kept, once any pending edits have been merged.
    pub fn format(&self) -> Format {
        self.storage().map_or_else(|_| self.stored.unmerged().0.format(), Storage::format)
    }

    /// Whether one stored value serves every entry.
    pub fn is_iso(&self) -> bool {
        self.storage().is_ok_and(|storage| storage.core.values.iso().is_some())
    }

    /// Whether the GPU holds any of the data.
    pub fn is_on_gpu(&self) -> bool {
        self.stored.unmerged_core().arrays().any(Array::is_on_device)
    }

    /// Merges any pending edits now, as `GrB_wait` does. It is never needed, but it frees the memory of the edits, and
    /// lets you choose when the time is spent.
    pub fn merge_edits(&mut self) -> Result<()> {
        self.stored.merge_edits()
    }

    /// The same positions, all with `value`. It shares this one's structure.
    pub fn filled<U: Element>(&self, value: U) -> Tensor<U, AXES> {
        Tensor::wrap(self.stored.filled(Scalar::of(value)))
    }

    /// Every value converted as by [`Numeric::cast`](crate::algebra::Numeric::cast), on the host. To its own type,
    /// nothing is copied.
    pub fn cast<U: Element>(&self) -> Result<Tensor<U, AXES>> {
        Ok(Tensor::wrap(self.cast_to(U::TYPE)?.stored))
    }

    /// As [`cast`](Self::cast), to a type that is known only at run time.
    pub fn cast_to(&self, ty: Type) -> Result<Tensor<Dynamic, AXES>> {
        self.element_type().check_cast(ty)?;
        if self.element_type() == ty {
            return Ok(Tensor::wrap(self.stored.clone()));
        }
        let _operation = burble::on_host("cast");
        let storage = self.storage()?;
        let values = storage.core.values.cast(ty, |array| array.cast(ty))?;
        Ok(Tensor::wrap(storage.with_values(values)))
    }

    /// The same entries in another format. [`Format::Full`] needs an entry at every position.
    pub fn to_format(&self, format: Format) -> Result<Self> {
        let _operation = burble::on_host("change the format");
        self.storage()?.to_format(format).map(Self::wrap)
    }
}

impl<T: Element, const AXES: usize> Tensor<T, AXES> {
    /// Every value changed by a closure, on the host. It also converts to and from a
    /// [`Record`](crate::algebra::Record).
    pub fn map<U: Element>(&self, change: impl Fn(T) -> U + Sync) -> Result<Tensor<U, AXES>> {
        let _operation = burble::on_host("map");
        let storage = self.storage()?;
        let values = match &storage.core.values {
            Values::Iso(_) if self.entries() == 0 => Values::Iso(Scalar::zero(U::TYPE)),
            Values::Iso(value) => Values::Iso(Scalar::of(change(value.get()))),
            Values::Each(array) => {
                let values = host::typed::<T::Pod>(array.bytes()?);
                let present = storage.core.host_present()?;
                // The closure never sees what a bitmap holds where it has no entry.
                let changed = |place: usize| match present {
                    Some(present) if !present[place].is_set() => U::zeroed(),
                    _ => change(T::from_pod(values[place])),
                };
                Values::Each(host::tabulate(values.len(), changed)?.into())
            }
        };
        Ok(Tensor::wrap(storage.with_values(values)))
    }

    /// The entries as `(row, column, value)`, in the order in which they are stored.
    pub(super) fn triples(&self) -> Result<impl Iterator<Item = (u64, u64, T)> + '_> {
        let storage = self.storage()?;
        let values = storage.core.values.host()?;
        let step = values.step();
        let values = host::typed::<T::Pod>(values.bytes);
        Ok(storage.positions()?.map(move |(row, col, place)| (row, col, T::from_pod(values[place * step]))))
    }

    pub(super) fn entry(&self, row: u64, col: u64) -> Result<Option<T>> {
        Ok(self.stored.get(row, col)?.map(|value| value.get()))
    }

    /// Sets an entry, or with no value removes it, and returns the old one.
    pub(super) fn put(&mut self, row: u64, col: u64, value: Option<T>) -> Result<Option<T>> {
        let old = self.stored.put(row, col, value.map(Scalar::of))?;
        Ok(old.map(|old| old.get()))
    }
}

impl<T: Element, const AXES: usize> From<Tensor<T, AXES>> for Tensor<Dynamic, AXES> {
    fn from(typed: Tensor<T, AXES>) -> Self {
        Self::wrap(typed.stored)
    }
}

impl<T, const AXES: usize> Clone for Tensor<T, AXES> {
    fn clone(&self) -> Self {
        Self::wrap(self.stored.clone())
    }
}

impl<T, const AXES: usize> Debug for Tensor<T, AXES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if AXES == 1 { "Vector" } else { "Matrix" };
        write!(f, "{name}<{}>({})", self.element_type(), self.stored)
    }
}
