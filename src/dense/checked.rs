//! Checks an operation's operands, and works out the shape and type of its result.

use crate::algebra::{DynMonoid, DynSemiring, Function, Type};
use crate::error::ensure;
use crate::exec::{Elementwise, Formula, Product, Scales};
use crate::kernel::View;
use crate::{Error, Result};

/// An operation that can be computed, with the shape and type of its result.
pub(super) struct Checked {
    pub(super) formula: Formula,
    pub(super) shape: Vec<usize>,
    pub(super) ty: Type,
}

impl Checked {
    pub(super) fn count(shape: &[usize], axis: usize, ty: Type) -> Result<Self> {
        check_axis(shape, axis)?;
        Ok(Self { formula: Formula::Count { axis }, shape: shape.into(), ty })
    }

    pub(super) fn cast(values: &View, ty: Type) -> Result<Self> {
        values.ty().check_cast(ty)?;
        Ok(Self { formula: Formula::copy(values), shape: values.shape().into(), ty })
    }

    /// With `flipxy`, `a` is the function's right operand.
    pub(super) fn zip(a: &View, b: &View, function: Function, flipxy: bool) -> Result<Self> {
        check_function(&function, a, b)?;
        let shape = common_shape(a.shape(), b.shape());
        let (Some(first), Some(second)) = (a.broadcast(&shape), b.broadcast(&shape)) else {
            return Err(mismatch(a, b, "from the last, their axes must be equally long, or one of them 1"));
        };
        let formula = Formula::Zip(Elementwise { first, second, function, flipxy });
        Ok(Self { formula, shape, ty: function.output })
    }

    pub(super) fn product(a: &View, b: &View, semiring: DynSemiring, scales: Option<Scales>) -> Result<Self> {
        check_function(&semiring.multiply, a, b)?;
        let (Some([a_batch, rows, terms]), Some([b_batch, b_rows, cols])) = (batch_shape(a), batch_shape(b)) else {
            return Err(mismatch(a, b, "each must be a matrix, or a batch of them on a first axis"));
        };
        if terms != b_rows || (a_batch != b_batch && a_batch != 1 && b_batch != 1) {
            return Err(mismatch(a, b, "A must have as many columns as B has rows, and a batch as long or of 1"));
        }
        if let Some(Scales { alpha, beta }) = &scales {
            for shape in [alpha.shape(), beta.shape()] {
                ensure!(shape.is_empty(), Dimension, "alpha and beta have no axes, and one is {shape:?}");
            }
        }
        let batch = if a_batch == 1 { b_batch } else { a_batch };
        let is_batched = a.shape().len() == 3 || b.shape().len() == 3;
        let shape = if is_batched { vec![batch, rows, cols] } else { vec![rows, cols] };
        let a = a.repeated(&[batch, rows, terms]);
        let b = b.repeated(&[batch, terms, cols]);
        Ok(Self { formula: Formula::Product(Box::new(Product { a, b, semiring, scales })), shape, ty: semiring.output })
    }

    /// With no axis, every item is reduced.
    pub(super) fn reduce(values: &View, axis: Option<usize>, monoid: DynMonoid) -> Result<Self> {
        let mut shape = Vec::new();
        if let Some(axis) = axis {
            check_axis(values.shape(), axis)?;
            shape.extend(values.shape());
            shape.remove(axis);
        }
        values.ty().check_cast(monoid.ty())?;
        Ok(Self { formula: Formula::Reduce { values: values.clone(), axis, monoid }, shape, ty: monoid.ty() })
    }
}

fn check_axis(shape: &[usize], axis: usize) -> Result<()> {
    ensure!(axis < shape.len(), Dimension, "{shape:?} has no axis {axis}; they are counted from 0");
    Ok(())
}

fn check_function(function: &Function, a: &View, b: &View) -> Result<()> {
    ensure!(
        !function.is_positional(),
        Domain,
        "{function} needs a row and a column, so it takes a Matrix and not a dense array"
    );
    a.ty().check_cast(function.ty)?;
    b.ty().check_cast(function.ty)
}

fn mismatch(a: &View, b: &View, rule: &str) -> Error {
    Error::Dimension(format!("A is {:?} and B is {:?}, but {rule}", a.shape(), b.shape()))
}

/// The shape that both broadcast to, if there is one. Axes are matched from the last.
fn common_shape(a: &[usize], b: &[usize]) -> Vec<usize> {
    let (longer, shorter) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = longer.to_vec();
    for (len, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *len == 1 {
            *len = other;
        }
    }
    shape
}

/// `[batch, rows, cols]` of a matrix, or of a batch of them.
fn batch_shape(view: &View) -> Option<[usize; 3]> {
    match *view.shape() {
        [rows, cols] => Some([1, rows, cols]),
        [batch, rows, cols] => Some([batch, rows, cols]),
        _ => None,
    }
}
