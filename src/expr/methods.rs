//! The operations, as methods of matrices and vectors and of expressions alike.
//!
//! Each method calls `implied_cast` itself, so that the compiler's refusal to narrow an operand names the user's line.

use super::{Expr, IndexList, MatrixOperand, Node, Source, Step, Submatrix, VectorOperand};
use crate::algebra::{
    ElementOrDynamic, Integer, IntoOperator, IntoReducer, IntoSemiring, IntoUnary, Semiring, Type, implied_cast,
};
use crate::kernel::TopK;
use crate::matrix::{Mask, Tensor};
use crate::storage::Layout;

impl<T, const AXES: usize> Expr<T, AXES> {
    /// The expression whose node is made from this one's.
    fn unary<U, const OUT: usize>(self, make: impl FnOnce(Node) -> Source<Node>) -> Expr<U, OUT> {
        Expr::new(make(self.node).into(), self.method)
    }

    /// The expression whose node is made from this one's and another's. If an operator would cast that one to a type
    /// which the user did not name, and its own type is known only at run time, that is `implied`.
    pub(super) fn binary<B, U, const RIGHT: usize, const OUT: usize>(
        self,
        right: Expr<B, RIGHT>,
        implied: Option<Type>,
        make: impl FnOnce(Node, Node) -> Node,
    ) -> Expr<U, OUT> {
        let right_node = match implied {
            Some(ty) => right.node.then(Step::Widen(ty)),
            None => right.node,
        };
        Expr::new(make(self.node, right_node), self.method.or(right.method))
    }

    pub(super) fn then<U>(self, step: Step<Node>) -> Expr<U, AXES> {
        Expr::new(self.node.then(step), self.method)
    }

    fn top(self, top: TopK) -> Self {
        let layout = if AXES == 1 { Layout::ByColumn } else { Layout::ByRow };
        self.then(Step::Top(layout, top))
    }

    pub(crate) fn product<B, U, const RIGHT: usize, const OUT: usize>(
        self,
        right: Expr<B, RIGHT>,
        implied: Option<Type>,
        semiring: Semiring<U>,
    ) -> Expr<U, OUT> {
        self.binary(right, implied, |a, b| Source::Mxm(a, b, Box::new(semiring.semiring)).into())
    }

    /// The transpose. A vector is held as a column, so its transpose is a matrix of one row.
    fn transposed<const OUT: usize>(self) -> Expr<T, OUT> {
        Expr::new(self.node.transposed(), self.method)
    }
}

impl<T> Expr<T, 2> {
    /// The transpose.
    pub fn t(&self) -> Self {
        self.clone().transposed()
    }
}

macro_rules! methods {
    ($($owner:ident)*) => {$(
        impl<T, const AXES: usize> $owner<T, AXES> {
            /// Only the positions that `mask` allows. A product computes no others, so its cost follows the mask unless
            /// that is complemented. It is also the mask of an [`Update`](crate::Update) of the expression.
            pub fn mask(&self, mask: Mask) -> Expr<T, AXES> {
                Expr::from(self).then(Step::Mask(mask))
            }

            /// An operator applied to each entry: `Sqrt`, `Times.right(2.0)`, `RowIndex(0)`.
            pub fn apply<Op: IntoUnary<T>>(&self, operator: Op) -> Expr<Op::Output, AXES> {
                Expr::from(self).then(Step::Apply(operator.into_unary().bound.simplified()))
            }

            /// The entries for which an operator is not zero: `Tril(-1)`, `Gt.right(0.5)`, `IsFinite`. If this follows
            /// a product that has no sparse mask, entries are dropped as they are computed, and the whole product is
            /// never stored.
            pub fn select(&self, predicate: impl IntoUnary<T>) -> Expr<T, AXES> {
                Expr::from(self).then(Step::Select(predicate.into_unary().bound.simplified()))
            }

            /// The `count` largest entries of each row of a matrix, or of a whole vector. Of equal values the lowest
            /// indices win, and NaN loses to everything. Like `select`, it saves storing a whole product.
            pub fn largest(&self, count: u64) -> Expr<T, AXES> {
                Expr::from(self).top(TopK { count, largest: true })
            }

            /// As [`largest`](Self::largest), for the smallest.
            pub fn smallest(&self, count: u64) -> Expr<T, AXES> {
                Expr::from(self).top(TopK { count, largest: false })
            }

            /// The union of the two patterns (eWiseAdd). Where both operands have an entry, the value is the operator's
            /// result. Where only one has, it is that entry's value, cast to the operator's type.
            pub fn union<B: ElementOrDynamic, Op: IntoOperator<T>>(
                &self,
                other: impl Into<Expr<B, AXES>>,
                operator: Op,
            ) -> Expr<Op::Output, AXES> {
                // An entry with no partner is cast even if the operator does not read it.
                let implied = const { implied_cast::<B>(Op::IMPLIED_TYPE) };
                let function = operator.into_operator().function;
                Expr::from(self).binary(other.into(), implied, |a, b| Source::Union(a, b, function).into())
            }

            /// The intersection of the two patterns, with the operator's result at each entry (eWiseMult). If `other`
            /// is a product, it is computed only where this has entries.
            pub fn intersection<B: ElementOrDynamic, Op: IntoOperator<T>>(
                &self,
                other: impl Into<Expr<B, AXES>>,
                operator: Op,
            ) -> Expr<Op::Output, AXES> {
                let implied = const { implied_cast::<B>(Op::RIGHT_OPERAND_TYPE) };
                let function = operator.into_operator().function;
                Expr::from(self).binary(other.into(), implied, |a, b| a.then(Step::Intersect(b, function)))
            }
        }

        impl<T> $owner<T, 2> {
            /// The product with `right` over a semiring.
            ///
            /// `C(i, j)` is the sum of `multiply(A(i, k), B(k, j))` over every `k` where both are entries. If there is
            /// no such `k`, C has no entry there. A sum that comes to zero is still an entry.
            ///
            /// ```
            /// use maskmul::algebra::{Min, Plus};
            /// use maskmul::{Engine, Matrix};
            ///
            /// let roads = Matrix::from_triples((3, 3), [(0, 1, 2.0), (1, 2, 3.0), (0, 2, 9.0)])?;
            /// let detours = roads.mxm(&roads, (Min, Plus)).mask(roads.structure()).eval(&Engine::new()?)?;
            /// assert_eq!(detours.to_triples()?, [(0, 2, 5.0)]);
            /// # Ok::<(), maskmul::Error>(())
            /// ```
            pub fn mxm<B: ElementOrDynamic, S: IntoSemiring<T>>(
                &self,
                right: impl MatrixOperand<B>,
                semiring: S,
            ) -> Expr<S::Output, 2> {
                let implied = const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) };
                Expr::from(self).product(right.into(), implied, semiring.into_semiring())
            }

            /// The product with a vector, taken as a column.
            pub fn mxv<B: ElementOrDynamic, S: IntoSemiring<T>>(
                &self,
                right: impl VectorOperand<B>,
                semiring: S,
            ) -> Expr<S::Output, 1> {
                let implied = const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) };
                Expr::from(self).product(right.into(), implied, semiring.into_semiring())
            }

            /// The Kronecker product: each entry `x` becomes a block like `right`, in which `y` is `operator(x, y)`.
            pub fn kronecker<B: ElementOrDynamic, Op: IntoOperator<T>>(
                &self,
                right: impl MatrixOperand<B>,
                operator: Op,
            ) -> Expr<Op::Output, 2> {
                let implied = const { implied_cast::<B>(Op::RIGHT_OPERAND_TYPE) };
                let function = operator.into_operator().function;
                Expr::from(self).binary(right.into(), implied, |a, b| Source::Kronecker(a, b, function).into())
            }

            /// The reduction of each row. A row with no entries gives no entry. A product is not stored.
            pub fn reduce_rows<Add: IntoReducer<T>>(&self, monoid: Add) -> Expr<Add::Output, 1> {
                let monoid = Box::new(monoid.into_reducer().monoid);
                Expr::from(self).unary(|a| Source::Reduce(a, Layout::ByRow, monoid))
            }

            /// As [`reduce_rows`](Self::reduce_rows), for each column.
            pub fn reduce_columns<Add: IntoReducer<T>>(&self, monoid: Add) -> Expr<Add::Output, 1> {
                let monoid = Box::new(monoid.into_reducer().monoid);
                Expr::from(self).unary(|a| Source::Reduce(a, Layout::ByColumn, monoid))
            }

            /// The matrix whose entry `(i, j)` is this one's `(rows[i], columns[j])`. Indices may repeat, and the same
            /// permutation twice renumbers a graph.
            pub fn extract(&self, rows: impl IndexList, columns: impl IndexList) -> Expr<T, 2> {
                Expr::from(self).unary(|a| Source::Extract(a, Submatrix::new(rows, columns)))
            }

            /// One row.
            pub fn row(&self, row: u64) -> Expr<T, 1> {
                self.extract([row], ..).transposed()
            }

            /// One column.
            pub fn column(&self, column: u64) -> Expr<T, 1> {
                Expr::from(self).unary(|a| Source::Extract(a, Submatrix::new(.., [column])))
            }

            /// The entries `(i, i + k)`, from the first that the matrix has room for.
            pub fn diagonal(&self, k: i64) -> Expr<T, 1> {
                Expr::from(self).unary(|a| Source::Diagonal(a, k))
            }

            /// The same entries in a layout. `a.t().stored(Layout::ByRow)` is the transposition that moves data.
            pub fn stored(&self, layout: Layout) -> Expr<T, 2> {
                Expr::from(self).then(Step::Layout(layout))
            }
        }

        impl<T> $owner<T, 1> {
            /// The product of this vector, taken as a row, with a matrix.
            pub fn vxm<B: ElementOrDynamic, S: IntoSemiring<T>>(
                &self,
                right: impl MatrixOperand<B>,
                semiring: S,
            ) -> Expr<S::Output, 1> {
                let implied = const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) };
                let row: Expr<T, 2> = Expr::from(self).transposed();
                let product: Expr<S::Output, 2> = row.product(right.into(), implied, semiring.into_semiring());
                product.transposed()
            }

            /// The matrix of `operator(self[i], right[j])`. Under a mask, or as the second operand of an intersection,
            /// it is computed only where it is wanted; so it also scales a matrix by row and column.
            pub fn outer<B: ElementOrDynamic, Op: IntoOperator<T>>(
                &self,
                right: impl VectorOperand<B>,
                operator: Op,
            ) -> Expr<Op::Output, 2> {
                let implied = const { implied_cast::<B>(Op::RIGHT_OPERAND_TYPE) };
                let function = operator.into_operator().function;
                Expr::from(self).binary(right.into(), implied, |a, b| Source::Kronecker(a, b.transposed(), function).into())
            }

            /// The vector whose entry `i` is this one's `indices[i]`. Indices may repeat.
            pub fn extract(&self, indices: impl IndexList) -> Expr<T, 1> {
                Expr::from(self).unary(|a| Source::Extract(a, Submatrix::new(indices, ..)))
            }

            /// The matrix of `width` columns that is `true` at `(i, self[i])`. A product with it gathers, and one with
            /// its transpose scatters, adding what meets at an index.
            pub fn one_hot(&self, width: u64) -> Expr<bool, 2> where T: Integer {
                Expr::from(self).unary(|a| Source::OneHot(a, width))
            }

            /// The smallest square matrix whose [`diagonal`](crate::Matrix::diagonal) `k` is this vector.
            pub fn as_diagonal(&self, k: i64) -> Expr<T, 2> {
                Expr::from(self).unary(|a| Source::AsDiagonal(a, k))
            }
        }
    )*};
}

methods!(Tensor Expr);
