//! The array type, and the views of it that copy nothing.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::Range;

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

    fn with(&self, frame: StridedLayout) -> Self {
        Self::wrap(self.view.with(frame))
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
        &self.view.frame.shape
    }

    /// The array with its last two axes swapped.
    #[must_use]
    pub fn t(&self) -> Self {
        let mut order = Vec::from_iter(0..self.shape().len());
        order.last_chunk_mut::<2>().into_iter().for_each(|last| last.reverse());
        self.with(self.view.frame.permuted(&order))
    }

    /// The array whose axis `k` is this one's `order[k]`.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        let (shape, rank) = (self.shape(), self.shape().len());
        ensure!(
            order.len() == rank && (0..rank).all(|axis| order.contains(&axis)),
            "{order:?} does not list each axis of {shape:?} once"
        );
        Ok(self.with(self.view.frame.permuted(order)))
    }

    /// The part within a range on each of the first axes.
    pub fn slice(&self, ranges: &[Range<usize>]) -> Result<Self> {
        let (mut frame, shape) = (self.view.frame.clone(), self.shape());
        let fit = ranges.len() <= shape.len()
            && ranges.iter().zip(shape).all(|(range, &len)| range.start <= range.end && range.end <= len);
        ensure!(fit, "the ranges {ranges:?} do not lie within {shape:?}");
        for (axis, range) in ranges.iter().enumerate() {
            (frame.shape[axis], frame.offset) = (range.len(), frame.offset + range.start * frame.strides[axis]);
        }
        Ok(self.with(frame))
    }

    /// The same items in another shape. They must lie in order, as those of a result do.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let (own, frame) = (&self.view.frame, StridedLayout::packed(shape)?);
        ensure!(
            frame.len() == own.len(),
            "{:?} cannot become {shape:?}: they have different numbers of items",
            own.shape
        );
        ensure!(
            own.is_packed() || self.view.iso().is_some(),
            "this view of {:?} must be copied before it can become {shape:?}",
            own.shape
        );
        Ok(self.with(StridedLayout { offset: own.offset, ..frame }))
    }

    /// The array repeated to fill `shape`. Axes are matched from the last, and one of length 1 stretches.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        let frame = StridedLayout::packed(shape).map(|_| self.view.frame.broadcast(shape))?;
        frame
            .map(|frame| self.with(frame))
            .ok_or_else(|| Error::Invalid(format!("{:?} cannot be repeated to fill {shape:?}", self.shape())))
    }

    /// Every window of `size` items along an axis, `step` apart. The axis then numbers the windows, and a new last one
    /// runs along each.
    pub fn windows(&self, axis: usize, size: usize, step: usize) -> Result<Self> {
        let mut frame = self.view.frame.clone();
        let spare = frame.shape.get(axis).and_then(|len| len.checked_sub(size)).filter(|_| size.min(step) > 0);
        let cause = || format!("{:?} has no windows of {size}, {step} apart, along axis {axis}", self.shape());
        frame.shape[axis] = spare.ok_or_else(|| Error::Invalid(cause()))? / step + 1;
        frame.shape.push(size);
        frame.strides.push(frame.strides[axis]);
        frame.strides[axis] *= step.min(self.shape()[axis]);
        StridedLayout::packed(&frame.shape).map(|_| self.with(frame))
    }
}

impl<T: Element> Dense<T> {
    /// The values come with the last axis fastest. For a matrix by column, give the reversed shape and call
    /// [`t`](Self::t).
    pub fn from_vec(shape: &[usize], values: Vec<T>) -> Result<Self> {
        let frame = StridedLayout::packed(shape)?;
        ensure!(
            frame.len() == values.len(),
            "{shape:?} has {} items, and there are {} values",
            frame.len(),
            values.len()
        );
        Ok(Self::wrap(View::of(Values::Each(values.into()), frame)))
    }

    /// Item `(i, j, ..)` is `values[i * strides[0] + j * strides[1] + ..]`. A matrix with a leading dimension has the
    /// strides `[leading, 1]` by row, and `[1, leading]` by column.
    pub fn from_strided(shape: &[usize], strides: &[usize], values: Vec<T>) -> Result<Self> {
        let mut frame = StridedLayout { strides: strides.into(), ..StridedLayout::packed(shape)? };
        let fits = strides.len() == shape.len() && frame.end() <= values.len();
        ensure!(fits, "{shape:?} with the strides {strides:?} does not lie within {} values", values.len());
        frame
            .strides
            .iter_mut()
            .for_each(|stride| *stride = if shape.contains(&0) { 0 } else { values.len().min(*stride) });
        Ok(Self::wrap(View::of(Values::Each(values.into()), frame)))
    }

    /// One value everywhere. It takes no memory until it is written to.
    pub fn full(shape: &[usize], value: T) -> Result<Self> {
        Self::from(value).broadcast(shape)
    }

    /// One item.
    pub fn get(&self, index: &[usize]) -> Result<T> {
        let (frame, shape) = (&self.view.frame, self.shape());
        let is_inside = index.len() == shape.len() && index.iter().zip(shape).all(|(index, len)| index < len);
        ensure!(is_inside, "{index:?} is outside {shape:?}; indices start at 0");
        let position =
            frame.offset + index.iter().zip(&frame.strides).map(|(index, stride)| index * stride).sum::<usize>();
        Ok(host::typed(self.values()?.host()?.at(position))[0])
    }

    /// The items, with the last axis fastest.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let packed = self.packed()?;
        let items = &packed.storage()?[packed.view.frame.offset.min(packed.view.frame.end())..packed.view.frame.end()];
        host::in_pieces(items.len(), &|start, places: &mut [T]| places.copy_from_slice(&items[start..][..places.len()]))
    }

    /// The values that it is a view of, as [`from_strided`](Self::from_strided) took them, on the host.
    pub fn storage(&self) -> Result<&[T]> {
        Ok(host::typed(self.values()?.host()?.bytes))
    }

    /// The same items in order, copied on the host unless they are so already.
    pub(super) fn packed(&self) -> Result<Self> {
        if self.view.frame.is_packed() && self.values()?.each().is_some() {
            return Ok(self.clone());
        }
        self.copy().eval(&Engine::host()?)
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
