//! Where the items of an N-dimensional array lie in a flat one.

use std::ops::Range;

use crate::Result;
use crate::error::ensure;

const MOST_AXES: usize = 8;
/// More items than any memory holds, and few enough that no size overflows.
const MOST_ITEMS: usize = 1 << 48;

/// Item `(i, j, ..)` is at `offset + i * strides[0] + j * strides[1] + ..`. Items are numbered with the last axis
/// fastest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StridedLayout {
    pub(crate) offset: usize,
    pub(crate) shape: Vec<usize>,
    pub(crate) strides: Vec<usize>,
}

impl StridedLayout {
    /// Every item at its own number.
    pub(crate) fn packed(shape: &[usize]) -> Result<Self> {
        let count = shape.iter().fold(1_usize, |count, &len| count.saturating_mul(len.max(1)));
        ensure!(
            shape.len() <= MOST_AXES && count <= MOST_ITEMS,
            TooLarge,
            "an array cannot be {shape:?}: it has at most {MOST_AXES} axes and 2^48 items"
        );
        let strides = (1..=shape.len()).map(|next| shape[next..].iter().product()).collect();
        Ok(Self { offset: 0, shape: shape.into(), strides })
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The position after the last that is used.
    pub(crate) fn end(&self) -> usize {
        let reach = |(len, stride): (usize, usize)| (len - 1).saturating_mul(stride);
        if self.len() == 0 { 0 } else { self.axes().map(reach).fold(self.offset + 1, usize::saturating_add) }
    }

    /// The length and the stride of each axis.
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The frame whose axis `k` is this one's `order[k]`.
    pub(crate) fn permuted(&self, order: &[usize]) -> Self {
        let (shape, strides) = order.iter().map(|&axis| (self.shape[axis], self.strides[axis])).unzip();
        Self { offset: self.offset, shape, strides }
    }

    /// The axes, from the longest stride to the shortest.
    pub(crate) fn order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.shape.len());
        order.sort_by_key(|&axis| std::cmp::Reverse(self.strides[axis]));
        order
    }

    /// Whether the items lie in their order, with no gaps.
    pub(crate) fn is_packed(&self) -> bool {
        let next = |size: usize, (len, stride)| (len == 1 || stride == size).then_some(size * len);
        self.len() == 0 || self.axes().rev().try_fold(1, next).is_some()
    }

    /// Whether each axis steps over the whole of those with shorter strides, so that no two items share a position.
    pub(crate) fn is_nested(&self) -> bool {
        let next =
            |end: usize, (len, stride): (usize, usize)| (len == 1 || stride >= end).then(|| end + (len - 1) * stride);
        self.len() == 0 || self.permuted(&self.order()).axes().rev().try_fold(1, next).is_some()
    }

    /// The same items repeated to fill `shape`, as NumPy broadcasts: axes are matched from the last.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let added = std::iter::repeat_n((1, 0), shape.len().checked_sub(self.shape.len())?);
        let stride = |((len, stride), &wanted)| if len == 1 { Some(0) } else { (len == wanted).then_some(stride) };
        let strides = added.chain(self.axes()).zip(shape).map(stride).collect::<Option<_>>()?;
        Some(Self { offset: self.offset, shape: shape.into(), strides })
    }

    /// Frames of one shape, with as few axes as serve them all, though at least one, in the order of the first's
    /// strides.
    pub(crate) fn merged<const N: usize>(frames: [&Self; N]) -> [Self; N] {
        let mut merged = frames.map(|frame| Self { offset: frame.offset, shape: Vec::new(), strides: Vec::new() });
        for axis in frames[0].order().into_iter().filter(|&axis| frames[0].shape[axis] > 1) {
            let len = frames[0].shape[axis];
            let joins =
                merged.iter().zip(frames).all(|(own, frame)| own.strides.last() == Some(&(len * frame.strides[axis])));
            for (own, frame) in merged.iter_mut().zip(frames) {
                let outer = if joins { own.strides.pop().and(own.shape.pop()) } else { None };
                own.shape.push(outer.unwrap_or(1) * len);
                own.strides.push(frame.strides[axis]);
            }
        }
        merged.map(|own| if own.shape.is_empty() { Self { shape: vec![1], strides: vec![1], ..own } } else { own })
    }

    pub(crate) fn position(&self, item: usize) -> usize {
        self.axes()
            .rev()
            .fold((self.offset, item), |(at, rest), (len, stride)| (at + rest % len * stride, rest / len))
            .0
    }

    /// Calls `visit(position, numbers)` for each run of these items along the last axis, numbering them from 0.
    #[inline]
    pub(crate) fn for_each_run(&self, items: Range<usize>, mut visit: impl FnMut(usize, Range<usize>)) {
        let mut axes = self.axes().rev();
        let [(width, step), (height, stride)] = [(); 2].map(|()| axes.next().unwrap_or((1, 0)));
        let mut item = items.start;
        while item < items.end {
            let (mut column, end) = (item % width, items.end.min((item + 1).next_multiple_of(width * height)));
            let mut row = self.position(item - column);
            while item < end {
                let (number, len) = (item - items.start, (width - column).min(end - item));
                visit(row + column * step, number..number + len);
                (item, row, column) = (item + len, row + stride, 0);
            }
        }
    }
}
