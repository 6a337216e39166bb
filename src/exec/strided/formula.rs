//! One operation on N-dimensional arrays, before it is broken into jobs.

use crate::algebra::{DynMonoid, DynSemiring, Function, Scalar, Side};
use crate::kernel::View;

/// An operation whose operands have been checked against the shape of its result.
#[derive(Clone)]
pub(crate) enum Formula {
    Zip(Elementwise),
    /// Each item's index along an axis.
    Count {
        axis: usize,
    },
    Product(Box<Product>),
    /// The reduction along an axis, or with none, of every item.
    Reduce {
        values: View,
        axis: Option<usize>,
        monoid: DynMonoid,
    },
}

/// A binary function of the items of two arrays, which have the result's shape.
#[derive(Clone)]
pub(crate) struct Elementwise {
    pub(crate) first: View,
    pub(crate) second: View,
    pub(crate) function: Function,
    /// True if `first` is the function's right operand.
    pub(crate) flipxy: bool,
}

/// A batch of matrix products. A and B have three axes, of which the first numbers the matrices.
#[derive(Clone)]
pub(crate) struct Product {
    pub(crate) a: View,
    pub(crate) b: View,
    pub(crate) semiring: DynSemiring,
    pub(crate) scales: Option<Scales>,
}

/// The factors in `alpha * A * B + beta * target`. They have no axes.
#[derive(Clone)]
pub(crate) struct Scales {
    pub(crate) alpha: View,
    pub(crate) beta: View,
}

impl Elementwise {
    /// The function that gives the items of `view`, and reads no second operand.
    pub(super) fn copy(view: View) -> Self {
        let second = View::constant(Scalar::zero(view.ty()), view.shape());
        Self { function: Function::pick(view.ty(), Side::Left), first: view, second, flipxy: false }
    }
}

impl Formula {
    /// The items of `view`, cast to the type of whatever they are written to.
    pub(crate) fn copy(view: &View) -> Self {
        Self::Zip(Elementwise::copy(view.clone()))
    }

    pub(super) fn operands(&self) -> Vec<&View> {
        match self {
            Self::Zip(zip) => vec![&zip.first, &zip.second],
            Self::Count { .. } => Vec::new(),
            Self::Product(product) => match &product.scales {
                Some(scales) => vec![&product.a, &product.b, &scales.alpha, &scales.beta],
                None => vec![&product.a, &product.b],
            },
            Self::Reduce { values, .. } => vec![values],
        }
    }
}
