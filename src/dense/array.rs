//! The array type: making one, and reading its items.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use crate::algebra::{Element, Scalar};
use crate::error::ensure;
use crate::kernel::{Data, StridedLayout, View};
use crate::storage::Values;
use crate::{Engine, Error, Result, host};

/// An array of `T` with up to 8 axes, and a value at every position.
///
/// Clones and views share their data, and writing to one leaves the others as they were. The data goes to the GPU when
/// an operation first needs it there, and a result stays there until it is read.
pub struct Dense<T> {
    pub(super) view: View,
    element: PhantomData<fn() -> T>,
}

impl<T> Dense<T> {
    pub(super) fn wrap(view: View) -> Self {
        Self { view, element: PhantomData }
    }

    pub(super) fn values(&self) -> Result<&Values> {
        match &self.view.data {
            Data::Values(values) => Ok(values),
            Data::Slot(_) => {
                Err(Error::Invalid("this array stands for one in a pipeline, and has no values of its own".into()))
            }
        }
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.view.shape()
    }
}

impl<T: Element> Dense<T> {
    /// The values come with the last axis fastest. For a matrix by column, give the reversed shape and call
    /// [`t`](Self::t).
    pub fn from_vec(shape: &[usize], values: Vec<T>) -> Result<Self> {
        let layout = StridedLayout::packed(shape)?;
        let items = layout.len();
        ensure!(items == values.len(), Dimension, "{shape:?} has {items} items, and there are {} values", values.len());
        Ok(Self::wrap(View::new(Values::Each(values.into()), layout)))
    }

    /// Item `(i, j, ..)` is `values[i * strides[0] + j * strides[1] + ..]`. A matrix with a leading dimension has the
    /// strides `[leading, 1]` by row, and `[1, leading]` by column.
    pub fn from_strided(shape: &[usize], strides: &[usize], values: Vec<T>) -> Result<Self> {
        StridedLayout::check_shape(shape)?;
        let mut layout = StridedLayout { offset: 0, shape: shape.into(), strides: strides.into() };
        ensure!(
            strides.len() == shape.len() && layout.end() <= values.len(),
            Dimension,
            "{shape:?} with the strides {strides:?} does not lie within {} values",
            values.len()
        );
        // A stride that no item uses could be anything. It is capped, so that later arithmetic cannot overflow.
        let max_stride = if layout.len() == 0 { 0 } else { values.len() };
        for stride in &mut layout.strides {
            *stride = max_stride.min(*stride);
        }
        Ok(Self::wrap(View::new(Values::Each(values.into()), layout)))
    }

    /// One value everywhere. It takes no memory until it is written to.
    pub fn full(shape: &[usize], value: T) -> Result<Self> {
        Self::from(value).broadcast(shape)
    }

    /// One item.
    pub fn get(&self, index: &[usize]) -> Result<T> {
        let shape = self.shape();
        ensure!(index.len() == shape.len(), Dimension, "{index:?} is outside {shape:?}; give an index for each axis");
        let mut position = self.view.layout.offset;
        for (&index, (len, stride)) in index.iter().zip(self.view.layout.axes()) {
            if index >= len {
                return Err(Error::IndexOutOfRange { index: index as i128, dimension: len as u64 });
            }
            position += index * stride;
        }
        Ok(Scalar::from_bytes(T::TYPE, self.values()?.host()?.at(position)).get())
    }

    /// The items, with the last axis fastest.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let packed = self.packed()?;
        let layout = &packed.view.layout;
        let bytes = packed.values()?.host()?.bytes;
        host::in_pieces(layout.len(), &|start, piece: &mut [T]| {
            let items = &host::typed::<T::Pod>(bytes)[layout.offset + start..][..piece.len()];
            for (place, &item) in piece.iter_mut().zip(items) {
                *place = T::from_pod(item);
            }
        })
    }

    /// As [`to_vec`](Self::to_vec). If the array is all of its storage, in order, that is moved as by
    /// [`Matrix::into_dense`](crate::Matrix::into_dense).
    pub fn into_vec(self) -> Result<Vec<T>> {
        let layout = &self.view.layout;
        match self.values()?.each().cloned() {
            Some(values) if layout.is_packed() && values.len() == layout.len() => {
                drop(self);
                values.into_elements()
            }
            _ => self.to_vec(),
        }
    }

    /// The values that it is a view of, as [`from_strided`](Self::from_strided) took them, on the host.
    /// For `bool`, each call looks through them once.
    pub fn storage(&self) -> Result<&[T]> {
        Ok(T::slice_from_pod(host::typed(self.values()?.host()?.bytes)))
    }

    /// The same items in order, copied on the host unless they are so already.
    fn packed(&self) -> Result<Self> {
        if self.view.layout.is_packed() && self.values()?.each().is_some() {
            return Ok(self.clone());
        }
        crate::burble::host_operation("pack", || self.copy().eval(&Engine::host()?))
    }
}

/// An array with no axes.
impl<T: Element> From<T> for Dense<T> {
    fn from(value: T) -> Self {
        Self::wrap(View::scalar(Scalar::of(value)))
    }
}

impl<T> From<&Self> for Dense<T> {
    fn from(array: &Self) -> Self {
        array.clone()
    }
}

/// The two have one shape and equal items. An array that cannot be read equals nothing.
impl<T: Element + PartialEq> PartialEq for Dense<T> {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape()
            && matches!((self.to_vec(), other.to_vec()), (Ok(ours), Ok(theirs)) if ours == theirs)
    }
}

impl<T> Clone for Dense<T> {
    fn clone(&self) -> Self {
        Self::wrap(self.view.clone())
    }
}

impl<T> Debug for Dense<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dense<{}>({:?})", self.view.ty(), self.shape())
    }
}
