//! Where the items of an N-dimensional array lie in a flat one.

use std::ops::Range;

use crate::Result;
use crate::error::ensure;

const MAX_AXES: usize = 8;
/// More items than any memory holds, and few enough that no size overflows.
const MAX_ITEMS: usize = 1 << 48;

/// Item `(i, j, ..)` is at the *position* `offset + i * strides[0] + j * strides[1] + ..`. An item's *number* counts the
/// items before it, with the last axis fastest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StridedLayout {
    pub(crate) offset: usize,
    pub(crate) shape: Vec<usize>,
    pub(crate) strides: Vec<usize>,
}

/// How each matrix of a batch lies, in the terms of BLAS.
#[derive(Clone, Copy)]
pub(crate) struct BlasLayout {
    pub(crate) by_row: bool,
    /// The leading dimension: the distance between rows if it is by row, and otherwise between columns.
    pub(crate) leading: usize,
}

impl StridedLayout {
    /// The layout of an array with no axes, whose one item is at `offset`.
    pub(crate) fn scalar(offset: usize) -> Self {
        Self { offset, shape: Vec::new(), strides: Vec::new() }
    }

    /// The layout in which each item's position is its number.
    pub(crate) fn packed(shape: &[usize]) -> Result<Self> {
        Self::check_shape(shape)?;
        let strides = (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect();
        Ok(Self { offset: 0, shape: shape.into(), strides })
    }

    pub(crate) fn check_shape(shape: &[usize]) -> Result<()> {
        // An empty axis counts as 1, since the strides of the others must not overflow either.
        let items = shape.iter().map(|&len| len.max(1)).fold(1, usize::saturating_mul);
        ensure!(
            shape.len() <= MAX_AXES && items <= MAX_ITEMS,
            TooLarge,
            "an array cannot be {shape:?}: it has at most {MAX_AXES} axes and 2^48 items"
        );
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// One more than the last position that is used, or zero if there are no items.
    pub(crate) fn end(&self) -> usize {
        if self.len() == 0 {
            return 0;
        }
        let mut end = self.offset + 1;
        for (len, stride) in self.axes() {
            end = end.saturating_add((len - 1).saturating_mul(stride));
        }
        end
    }

    /// The length and the stride of each axis.
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// The layout whose axis `k` is this one's `order[k]`.
    pub(crate) fn permuted(&self, order: &[usize]) -> Self {
        let shape = order.iter().map(|&axis| self.shape[axis]).collect();
        let strides = order.iter().map(|&axis| self.strides[axis]).collect();
        Self { offset: self.offset, shape, strides }
    }

    /// The axes, from the longest stride to the shortest.
    pub(crate) fn memory_order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.shape.len());
        order.sort_by_key(|&axis| std::cmp::Reverse(self.strides[axis]));
        order
    }

    /// Whether the items lie in the order of their numbers, with no gaps.
    pub(crate) fn is_packed(&self) -> bool {
        let mut inner_items = 1;
        for (len, stride) in self.axes().rev() {
            if len != 1 && stride != inner_items {
                return self.len() == 0;
            }
            inner_items *= len;
        }
        true
    }

    /// Whether each axis steps over the whole of those with shorter strides, so that no two items share a position.
    pub(crate) fn is_nested(&self) -> bool {
        if self.len() == 0 {
            return true;
        }
        let mut inner_span = 1;
        for (len, stride) in self.permuted(&self.memory_order()).axes().rev() {
            if len != 1 && stride < inner_span {
                return false;
            }
            inner_span += (len - 1) * stride;
        }
        true
    }

    /// The same items repeated to fill `shape`, as NumPy broadcasts: axes are matched from the last, and one of length 1
    /// stretches.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Option<Self> {
        let new_axes = shape.len().checked_sub(self.shape.len())?;
        let mut strides = vec![0; new_axes];
        for ((len, stride), &wanted) in self.axes().zip(&shape[new_axes..]) {
            match len {
                1 => strides.push(0),
                _ if len == wanted => strides.push(stride),
                _ => return None,
            }
        }
        Some(Self { offset: self.offset, shape: shape.into(), strides })
    }

    /// Simplifies layouts of one shape together, so that loops over them are as few and as long as they can be.
    ///
    /// The axes are put in the memory order of the first layout. Those of length 1 go, and two neighbours become one
    /// where that suits every layout. At least one axis is left.
    pub(crate) fn merged<const N: usize>(layouts: [&Self; N]) -> [Self; N] {
        let mut results = layouts.map(|layout| Self::scalar(layout.offset));
        for axis in layouts[0].memory_order() {
            let len = layouts[0].shape[axis];
            if len <= 1 {
                continue;
            }
            let joins_previous = (0..N).all(|k| results[k].strides.last() == Some(&(len * layouts[k].strides[axis])));
            for (result, layout) in results.iter_mut().zip(layouts) {
                let mut merged_len = len;
                if joins_previous && let Some(previous_len) = result.shape.pop() {
                    result.strides.pop();
                    merged_len *= previous_len;
                }
                result.shape.push(merged_len);
                result.strides.push(layout.strides[axis]);
            }
        }
        for result in results.iter_mut().filter(|result| result.shape.is_empty()) {
            result.shape.push(1);
            result.strides.push(1);
        }
        results
    }

    /// For the three axes of a batch of matrices: how they lie, if BLAS can take them.
    pub(crate) fn blas_layout(&self) -> Option<BlasLayout> {
        let leading = |contiguous: usize, other: usize| {
            let len = self.shape[contiguous];
            let leading = if self.shape[other] == 1 { len } else { self.strides[other] };
            let is_contiguous = self.strides[contiguous] == 1 || len == 1;
            (is_contiguous && leading >= len).then_some(leading)
        };
        match leading(2, 1) {
            Some(leading) => Some(BlasLayout { by_row: true, leading }),
            None => Some(BlasLayout { by_row: false, leading: leading(1, 2)? }),
        }
    }

    /// The position of the item with this number.
    pub(crate) fn position(&self, mut number: usize) -> usize {
        let mut position = self.offset;
        for (len, stride) in self.axes().rev() {
            position += number % len * stride;
            number /= len;
        }
        position
    }

    /// Cuts a range of items into runs along the last axis, and calls `visit` with each run's first position and its
    /// items, counted from the start of the range.
    #[inline]
    pub(crate) fn for_each_run(&self, items: Range<usize>, mut visit: impl FnMut(usize, Range<usize>)) {
        let mut axes = self.axes().rev();
        let (width, column_stride) = axes.next().unwrap_or((1, 0));
        let (height, row_stride) = axes.next().unwrap_or((1, 0));
        let mut item = items.start;
        // The divisions in `position` are done once for each plane of the last two axes, and not for each run.
        while item < items.end {
            let plane_end = items.end.min((item + 1).next_multiple_of(width * height));
            let mut column = item % width;
            let mut row_position = self.position(item - column);
            while item < plane_end {
                let first = item - items.start;
                let len = (width - column).min(plane_end - item);
                visit(row_position + column * column_stride, first..first + len);
                item += len;
                row_position += row_stride;
                column = 0;
            }
        }
    }
}
