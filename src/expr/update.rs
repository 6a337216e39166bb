//! Updates: GraphBLAS's `C<M, replace> accum= T`, recorded and checked. `exec/assign.rs` carries them out.

use std::marker::PhantomData;

use super::signature::{check_mask, check_operands, check_same_shape};
use super::{Expr, IndexList, Method, Node, Submatrix};
use crate::Result;
use crate::algebra::{Element, ElementOrDynamic, Function, IntoOperator, Scalar, Type, implied_cast};
use crate::error::ensure;
use crate::matrix::{Mask, Tensor};
use crate::storage::Stored;

/// `C<M, replace> accum= T`, waiting to be [`run`](Self::run). `C` holds `T`, and the new entries `New`.
///
/// Where the mask allows, `C` takes the entries of `T`. With no accumulator, it loses its other entries there. With an
/// accumulator it keeps them, and where `C` and `T` both have an entry, the accumulator combines the two. Where the
/// mask forbids, `C` stays as it is, unless `replace` is set, which deletes its entries there.
///
/// ```
/// use maskmul::algebra::{Min, Plus};
/// use maskmul::{Engine, Matrix};
///
/// let roads = Matrix::from_triples((3, 3), [(0, 1, 2.0), (1, 2, 3.0), (0, 2, 9.0)])?;
/// let mut best = roads.clone();
/// best.update(best.mxm(&roads, (Min, Plus))).accum(Min).run(&Engine::new()?)?;
/// assert_eq!(best.get(0, 2)?, Some(5.0));
/// # Ok::<(), maskmul::Error>(())
/// ```
#[must_use = "nothing is changed until `run` is called"]
pub struct Update<'a, T, const AXES: usize, New = T> {
    pub(crate) target: &'a mut Tensor<T, AXES>,
    pub(crate) assignment: Assignment,
    new: PhantomData<fn() -> New>,
}

/// An update without its target and its types.
#[derive(Clone)]
pub(crate) struct Assignment {
    pub(crate) assigned: Assigned,
    pub(crate) method: Option<Method>,
    pub(crate) submatrix: Option<Submatrix>,
    /// The mask given to the update itself, which has the target's shape.
    pub(crate) mask: Option<Mask>,
    pub(crate) accumulator: Option<Function>,
    /// The type that the accumulator casts the new values to, if the user did not name it.
    implied_type: Option<Type>,
    pub(crate) replace: bool,
}

/// What an update writes.
#[derive(Clone)]
pub(crate) enum Assigned {
    Expression(Node),
    Scalar(Scalar),
}

impl<T, const AXES: usize> Tensor<T, AXES> {
    /// Writes an expression's entries to this, cast to its type. The expression may read this very matrix.
    pub fn update<U>(&mut self, entries: impl Into<Expr<U, AXES>>) -> Update<'_, T, AXES, U> {
        let Expr { node, method, .. } = entries.into();
        Update::new(self, Assignment { method, ..Assignment::of(Assigned::Expression(node)) })
    }

    /// Writes one value, cast to this one's type, to every position, or to those of a mask or a region.
    pub fn fill<U: Element>(&mut self, value: U) -> Update<'_, T, AXES> {
        Update::new(self, Assignment::of(Assigned::Scalar(Scalar::of(value))))
    }
}

impl<'a, T, const AXES: usize, New> Update<'a, T, AXES, New> {
    fn new(target: &'a mut Tensor<T, AXES>, assignment: Assignment) -> Self {
        Self { target, assignment, new: PhantomData }
    }

    /// The mask, of the target's shape. By default it is the expression's last mask, if only steps such as `apply` and
    /// `select`, and transposes, come after that.
    pub fn mask(mut self, mask: Mask) -> Self {
        self.assignment.mask = Some(mask);
        self
    }

    /// Combines entries as `accumulator(old, new)`. Where only the old or only the new entry exists, it is kept and the
    /// accumulator is not called. An operator that names no type computes in the target's type, which must hold the new
    /// values.
    pub fn accum<Op: IntoOperator<T>>(mut self, accumulator: Op) -> Self
    where
        New: ElementOrDynamic,
    {
        const { implied_cast::<New>(Op::RIGHT_OPERAND_TYPE) };
        self.assignment.implied_type = Op::RIGHT_OPERAND_TYPE;
        self.assignment.accumulator = Some(accumulator.into_operator().function);
        self
    }

    /// Removes the entries that the mask forbids.
    pub fn replace(mut self) -> Self {
        self.assignment.replace = true;
        self
    }
}

impl<T, New> Update<'_, T, 2, New> {
    /// Writes entry `(i, j)` to `(rows[i], columns[j])`, and changes nothing else unless it is to
    /// [`replace`](Self::replace). An index may repeat only in a [`fill`](Tensor::fill). The expression's own mask is of
    /// the region's shape, and then `replace` too stays within the region.
    pub fn at(mut self, rows: impl IndexList, columns: impl IndexList) -> Self {
        self.assignment.submatrix = Some(Submatrix::new(rows, columns));
        self
    }
}

impl<T, New> Update<'_, T, 1, New> {
    /// Writes entry `i` to `indices[i]`, as for a matrix.
    pub fn at(mut self, indices: impl IndexList) -> Self {
        self.assignment.submatrix = Some(Submatrix::new(indices, ..));
        self
    }
}

impl Assignment {
    fn of(assigned: Assigned) -> Self {
        Self {
            assigned,
            method: None,
            submatrix: None,
            mask: None,
            accumulator: None,
            implied_type: None,
            replace: false,
        }
    }

    pub(crate) fn expression(&self) -> Option<&Node> {
        match &self.assigned {
            Assigned::Expression(node) => Some(node),
            Assigned::Scalar(_) => None,
        }
    }

    /// The expression's own mask, if that is the update's mask too.
    pub(crate) fn expression_mask(&self) -> Option<Mask> {
        if self.mask.is_some() { None } else { self.expression()?.last_mask() }
    }

    /// What the burble calls the update.
    pub(crate) fn name(&self) -> &'static str {
        match (self.expression(), &self.submatrix) {
            (Some(node), None) => node.name(),
            _ => "assign",
        }
    }

    /// Checks that shapes fit and that every cast exists.
    pub(crate) fn check(&self, target: &Stored) -> Result<()> {
        let whole = ("the target", target.shape());
        let written = match &self.submatrix {
            Some(submatrix) => ("the region", submatrix.shape(target.shape())?),
            None => whole,
        };
        let ty = match &self.assigned {
            Assigned::Expression(node) => {
                let signature = node.signature()?;
                check_same_shape(("the result", signature.shape), written)?;
                signature.ty
            }
            Assigned::Scalar(value) => value.ty,
        };
        if let Some(mask) = &self.mask {
            check_mask(mask, whole)?;
        }
        ty.check_cast(target.ty())?;

        let Some(accumulator) = &self.accumulator else { return Ok(()) };
        ensure!(!accumulator.is_positional(), Domain, "{accumulator} is positional, so it cannot be an accumulator");
        check_operands(accumulator, target.ty(), ty)?;
        accumulator.output.check_cast(target.ty())?;
        match (self.implied_type, &self.assigned) {
            (None, _) => Ok(()),
            // A literal is an i32 or an f64 unless it says otherwise, so a scalar is judged by its value.
            (Some(implied), Assigned::Scalar(value)) if value.fits_in(implied) => Ok(()),
            (Some(implied), _) => ty.check_widening(implied),
        }
    }
}
