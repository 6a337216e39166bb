//! Views of an array, which change its layout and copy nothing.

use std::ops::Range;

use super::Dense;
use crate::error::ensure;
use crate::kernel::StridedLayout;
use crate::{Error, Result};

impl<T> Dense<T> {
    /// The array with its last two axes swapped.
    #[must_use]
    pub fn t(&self) -> Self {
        let mut order = Vec::from_iter(0..self.shape().len());
        if let [.., rows, cols] = &mut order[..] {
            std::mem::swap(rows, cols);
        }
        Self::wrap(self.view.permuted(&order))
    }

    /// The array whose axis `k` is this one's `order[k]`.
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        let shape = self.shape();
        let is_permutation = order.len() == shape.len() && (0..shape.len()).all(|axis| order.contains(&axis));
        ensure!(is_permutation, Dimension, "{order:?} does not list each axis of {shape:?} once");
        Ok(Self::wrap(self.view.permuted(order)))
    }

    /// The part within a range on each of the first axes.
    pub fn slice(&self, ranges: &[Range<usize>]) -> Result<Self> {
        let shape = self.shape();
        let is_within = |(range, &len): (&Range<usize>, &usize)| range.start <= range.end && range.end <= len;
        ensure!(
            ranges.len() <= shape.len() && ranges.iter().zip(shape).all(is_within),
            Dimension,
            "the ranges {ranges:?} do not lie within {shape:?}"
        );
        let mut layout = self.view.layout.clone();
        for (axis, range) in ranges.iter().enumerate() {
            layout.shape[axis] = range.len();
            layout.offset += range.start * layout.strides[axis];
        }
        Ok(Self::wrap(self.view.with_layout(layout)))
    }

    /// The same items in another shape. They must lie in order, as those of a result do.
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let old = &self.view.layout;
        let new = StridedLayout { offset: old.offset, ..StridedLayout::packed(shape)? };
        ensure!(
            new.len() == old.len(),
            Dimension,
            "{:?} cannot become {shape:?}: they have different numbers of items",
            old.shape
        );
        ensure!(
            old.is_packed() || self.view.iso().is_some(),
            "this view of {:?} must be copied before it can become {shape:?}",
            old.shape
        );
        Ok(Self::wrap(self.view.with_layout(new)))
    }

    /// The array repeated to fill `shape`. Axes are matched from the last, and one of length 1 stretches.
    pub fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        StridedLayout::check_shape(shape)?;
        match self.view.broadcast(shape) {
            Some(view) => Ok(Self::wrap(view)),
            None => Err(Error::Dimension(format!("{:?} cannot be repeated to fill {shape:?}", self.shape()))),
        }
    }

    /// Every window of `size` items along an axis, `step` apart. The axis then numbers the windows, and a new last one
    /// runs along each.
    pub fn windows(&self, axis: usize, size: usize, step: usize) -> Result<Self> {
        let shape = self.shape();
        ensure!(
            axis < shape.len() && (1..=shape[axis]).contains(&size) && step > 0,
            Dimension,
            "{shape:?} has no windows of {size}, {step} apart, along axis {axis}"
        );
        let mut layout = self.view.layout.clone();
        let stride = layout.strides[axis];
        layout.shape[axis] = (shape[axis] - size) / step + 1;
        // A step past the axis leaves one window. It is capped, so that the stride cannot overflow.
        layout.strides[axis] = stride * step.min(shape[axis]);
        layout.shape.push(size);
        layout.strides.push(stride);
        StridedLayout::check_shape(&layout.shape)?;
        Ok(Self::wrap(self.view.with_layout(layout)))
    }
}
