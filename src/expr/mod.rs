//! Expressions and updates: what a user asks for, recorded and checked but not computed. `exec` computes them.

mod closure;
mod indices;
mod method;
mod methods;
mod node;
mod operands;
mod operation;
mod options;
mod rows;
mod signature;
mod update;

use std::fmt::{self, Debug};
use std::marker::PhantomData;

pub(crate) use closure::{Closure, Outcome};
pub use indices::Indices;
pub(crate) use indices::{IndexKind, Submatrix, check_index};
pub use method::Method;
pub(crate) use node::Node;
pub use operands::{IndexList, MatrixOperand, VectorOperand};
pub(crate) use operation::{Operation, Source, Step};
pub use options::ProductOptions;
pub(crate) use signature::{Signature, check_operands, diagonal_rows};
pub use update::Update;
pub(crate) use update::{Assigned, Assignment};

use crate::Result;
use crate::algebra::{Element, Type};
use crate::matrix::Tensor;

/// A matrix or a vector that has not been computed yet.
///
/// Operations on matrices, vectors and expressions make expressions. Nothing is computed, and no error is reported,
/// until [`eval`](Self::eval), [`reduce`](Self::reduce) or an [`Update`] runs, and then the whole goes to one back end.
/// An expression holds its operands as they were when it was made, and one that is used twice is computed once.
#[must_use = "nothing is computed until `eval`, `reduce` or `update` is called"]
pub struct Expr<T, const AXES: usize> {
    pub(crate) node: Node,
    pub(crate) method: Option<Method>,
    element: PhantomData<fn() -> T>,
}

impl<T, const AXES: usize> Expr<T, AXES> {
    pub(crate) fn new(node: Node, method: Option<Method>) -> Self {
        Self { node, method, element: PhantomData }
    }

    /// Overrides the planner for the products in this expression.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Every value converted as by [`Numeric::cast`](crate::algebra::Numeric::cast).
    pub fn cast<U: Element>(self) -> Expr<U, AXES> {
        Expr::new(self.node.then(Step::Cast(U::TYPE)), self.method)
    }

    /// The type of the result's values, or why the expression cannot be computed.
    pub fn element_type(&self) -> Result<Type> {
        Ok(self.node.signature()?.ty)
    }
}

impl<T, const AXES: usize> From<&Tensor<T, AXES>> for Expr<T, AXES> {
    fn from(tensor: &Tensor<T, AXES>) -> Self {
        Self::new(Node::stored(tensor.stored.clone()), None)
    }
}

impl<T, const AXES: usize> From<Tensor<T, AXES>> for Expr<T, AXES> {
    fn from(tensor: Tensor<T, AXES>) -> Self {
        Self::new(Node::stored(tensor.stored), None)
    }
}

impl<T, const AXES: usize> From<&Self> for Expr<T, AXES> {
    fn from(expr: &Self) -> Self {
        expr.clone()
    }
}

impl<T, const AXES: usize> Clone for Expr<T, AXES> {
    fn clone(&self) -> Self {
        Self::new(self.node.clone(), self.method)
    }
}

impl<T, const AXES: usize> Debug for Expr<T, AXES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node.signature() {
            Ok(signature) => {
                let (rows, cols) = signature.shape;
                write!(f, "Expr<{}>({}, {rows}x{cols})", signature.ty, self.node.name())
            }
            Err(cause) => write!(f, "Expr({cause})"),
        }
    }
}
