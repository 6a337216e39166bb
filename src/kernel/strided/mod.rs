//! Jobs on N-dimensional arrays, as both back ends are given them.

mod layout;

use std::sync::Arc;

pub(crate) use layout::StridedLayout;

use crate::Result;
use crate::algebra::{DynMonoid, DynSemiring, Scalar, Type};
use crate::kernel::EwiseOp;
use crate::storage::{Array, Storage, Values};

/// An array that a program will have when it runs.
#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) program: Arc<()>,
    pub(crate) index: usize,
    pub(crate) ty: Type,
}

#[derive(Clone)]
pub(crate) enum Data {
    Values(Values),
    Slot(Slot),
}

/// An N-dimensional array of any type.
#[derive(Clone)]
pub(crate) struct View {
    pub(crate) data: Data,
    pub(crate) frame: StridedLayout,
}

impl View {
    pub(crate) fn scalar(value: Scalar) -> Self {
        Self::of(Values::Iso(value), StridedLayout { offset: 0, shape: Vec::new(), strides: Vec::new() })
    }

    pub(crate) fn of(values: Values, frame: StridedLayout) -> Self {
        Self { data: Data::Values(values), frame }
    }

    pub(crate) fn with(&self, frame: StridedLayout) -> Self {
        Self { data: self.data.clone(), frame }
    }

    /// The view broadcast to a shape that it is known to fit.
    pub(crate) fn repeated(&self, shape: &[usize]) -> Self {
        self.with(self.frame.broadcast(shape).expect("it fits"))
    }

    pub(crate) fn ty(&self) -> Type {
        match &self.data {
            Data::Values(values) => values.ty(),
            Data::Slot(slot) => slot.ty,
        }
    }

    pub(crate) fn iso(&self) -> Option<Scalar> {
        if let Data::Values(values) = &self.data { values.iso() } else { None }
    }

    /// Its values, given the arrays of its program.
    pub(crate) fn values(&self, arrays: &[Array]) -> Values {
        match &self.data {
            Data::Values(values) => values.clone(),
            Data::Slot(slot) => Values::Each(arrays[slot.index].clone()),
        }
    }
}

impl Storage {
    /// The rows and columns of a matrix that has every entry, in a dense core unless it has none.
    pub(crate) fn view(&self) -> Result<View> {
        let frame = StridedLayout::packed(&[self.major.len as usize, self.minor.len as usize])?;
        Ok(View::of(self.core.values.clone(), frame.permuted(&self.layout.order([0, 1], [1, 0]).0)))
    }
}

/// What fills a target, which has items, no two of them at one position, and is not among the operands.
#[derive(Clone)]
pub(crate) enum Job {
    Zip(Box<Zip>),
    Gemm(Box<Gemm>),
    Folds(Box<Folds>),
}

/// Each item from those of two operands. Their frames and the target's are [merged](StridedLayout::merged).
#[derive(Clone)]
pub(crate) struct Zip {
    pub(crate) operands: [View; 2],
    pub(crate) rule: EwiseOp,
    /// Whether the first operand's values are its positions, as `i32` or `i64`.
    pub(crate) counts: bool,
}

/// A batch of products. The operands and the target have three axes, and arrays of the semiring's type. An operand has a
/// [`leading`](StridedLayout::leading) dimension, and so has the target, by row, with its matrices one after another.
#[derive(Clone)]
pub(crate) struct Gemm {
    pub(crate) operands: [View; 2],
    pub(crate) semiring: DynSemiring,
    /// For `plus_times` only: `alpha` and `beta`, with no axes. If `beta` is zero, the target is not read.
    pub(crate) scales: Option<[View; 2]>,
}

/// From packed values of shape `[outer, len, inner]` to a packed target of `[outer, parts, inner]`, whose fold along
/// the middle axis is the same. `parts` is [`Folds::parts`].
#[derive(Clone)]
pub(crate) struct Folds {
    pub(crate) values: View,
    pub(crate) monoid: DynMonoid,
}

impl StridedLayout {
    /// For a batch of matrices that BLAS can take: whether they are by row, and their leading dimension.
    pub(crate) fn leading(&self) -> Option<(bool, usize)> {
        let lies = |along: usize, across: usize| {
            let leading = if self.shape[across] == 1 { self.shape[along] } else { self.strides[across] };
            ((self.strides[along] == 1 || self.shape[along] == 1) && leading >= self.shape[along]).then_some(leading)
        };
        lies(2, 1).map(|leading| (true, leading)).or_else(|| lies(1, 2).map(|leading| (false, leading)))
    }
}

impl Gemm {
    /// The batch, and a product's rows, columns and terms.
    pub(crate) fn sizes(&self) -> [usize; 4] {
        let [a, b] = self.operands.each_ref().map(|operand| &operand.frame.shape);
        [a[0], a[1], b[2], a[2]]
    }

    /// Whether BLAS has this product.
    pub(crate) fn is_blas(&self) -> bool {
        self.semiring.is_plus_times() && self.semiring.ty().rounds()
    }
}

impl Folds {
    /// The most values in a part, where they are neighbours and where they are not. Few enough are added one after
    /// another that a float sum is about as accurate as a pairwise one.
    pub(crate) const MOST_NEIGHBOURS: usize = 1 << 15;
    pub(crate) const MOST_APART: usize = 32;

    pub(crate) fn sizes(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.values.frame.shape[axis])
    }

    pub(crate) fn parts(&self) -> usize {
        let [_, len, inner] = self.sizes();
        len.div_ceil(if inner == 1 { Self::MOST_NEIGHBOURS } else { Self::MOST_APART })
    }
}
