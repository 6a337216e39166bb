//! The operations, as methods of matrices and vectors and of expressions alike.

use super::expr::Expr;
use super::indices::Indices;
use super::node::{Node, Source, Step};
use crate::algebra::{Element, Integer, IntoOperator, IntoReducer, IntoSemiring, IntoUnary};
use crate::matrix::{Mask, Tensor};
use crate::storage::Layout;
use crate::{Engine, Result};

impl<T, const AXES: usize> Expr<T, AXES> {
    fn then<U>(self, step: Step) -> Expr<U, AXES> {
        Expr::new(self.node.then(step), self.method)
    }

    fn within<U, const OUT: usize>(self, source: impl FnOnce(Node) -> Source) -> Expr<U, OUT> {
        Expr::new(source(self.node), self.method)
    }

    fn beside<B, U, const OTHER: usize, const OUT: usize>(
        self,
        other: Expr<B, OTHER>,
        node: impl FnOnce([Node; 2]) -> Node,
    ) -> Expr<U, OUT> {
        Expr::new(node([self.node, other.node]), self.method.or(other.method))
    }

    fn top(self, count: u64, largest: bool) -> Self {
        self.then(Step::Top { layout: if AXES == 1 { Layout::ByColumn } else { Layout::ByRow }, count, largest })
    }
}

impl<T> Expr<T, 2> {
    /// The transpose.
    pub fn t(&self) -> Self {
        Self::new(self.node.clone().transposed(), self.method)
    }
}

fn product<A>(pair: [Node; 2], semiring: impl IntoSemiring<A>) -> Node {
    Source::Product(pair, Box::new(semiring.into_semiring().semiring)).into()
}

macro_rules! methods {
    ($($owner:ident)*) => {$(
        impl<T, const AXES: usize> $owner<T, AXES> {
            /// Only the positions that `mask` allows. A product computes no others, so its cost follows the mask unless
            /// that is complemented. As an expression's last step, it is also the mask of an [`Update`](crate::Update).
            pub fn mask(&self, mask: Mask) -> Expr<T, AXES> {
                Expr::from(self).then(Step::Mask(mask))
            }

            /// An operator applied to each entry: `Sqrt`, `Times.right(2.0)`, `RowIndex(0)`.
            pub fn apply<Op: IntoUnary<T>>(&self, operator: Op) -> Expr<Op::Output, AXES> {
                Expr::from(self).then(Step::Apply(operator.into_unary().bound))
            }

            /// The entries for which an operator is not zero: `Tril(-1)`, `Gt.right(0.5)`, `IsFinite`.
            /// After a product, the whole of that is never stored.
            pub fn select(&self, predicate: impl IntoUnary<T>) -> Expr<T, AXES> {
                Expr::from(self).then(Step::Select(predicate.into_unary().bound))
            }

            /// The `count` largest entries of each row of a matrix, or of a whole vector. Of equal values the lowest
            /// indices win, and NaN loses to everything. After a product, the whole of that is never stored.
            pub fn largest(&self, count: u64) -> Expr<T, AXES> {
                Expr::from(self).top(count, true)
            }

            /// As [`largest`](Self::largest), for the smallest.
            pub fn smallest(&self, count: u64) -> Expr<T, AXES> {
                Expr::from(self).top(count, false)
            }

            /// The positions that either has (eWiseAdd). Where both do, the value is the operator's; elsewhere it is
            /// the only one, cast to the operator's type.
            pub fn union<B, Op: IntoOperator<T>>(&self, other: impl Into<Expr<B, AXES>>, operator: Op) -> Expr<Op::Output, AXES> {
                Expr::from(self).beside(other.into(), |pair| Source::Union(pair, operator.into_operator().function).into())
            }

            /// The positions that both have, with the operator's value (eWiseMult). If `other` is a product, it is
            /// computed only where this has entries.
            pub fn intersection<B, Op: IntoOperator<T>>(&self, other: impl Into<Expr<B, AXES>>, operator: Op) -> Expr<Op::Output, AXES> {
                Expr::from(self).beside(other.into(), |[own, other]| own.then(Step::Intersect(other, operator.into_operator().function)))
            }

            /// Folds every entry by a monoid. With no entries, the result is its identity. A product is not stored.
            pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
                Ok(Expr::from(self).total(&monoid.into_reducer().fold, engine)?.get())
            }
        }

        impl<T> $owner<T, 2> {
            /// The product with `right` over a semiring.
            ///
            /// `C(i, j)` folds `multiply(A(i, k), B(k, j))` over every `k` where both are entries. With no such `k`
            /// there is no entry; a fold that comes to zero is one.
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
            pub fn mxm<B, S: IntoSemiring<T>>(&self, right: impl Into<Expr<B, 2>>, semiring: S) -> Expr<S::Output, 2> {
                Expr::from(self).beside(right.into(), |pair| product(pair, semiring))
            }

            /// The product with a vector, taken as a column.
            pub fn mxv<B, S: IntoSemiring<T>>(&self, right: impl Into<Expr<B, 1>>, semiring: S) -> Expr<S::Output, 1> {
                Expr::from(self).beside(right.into(), |pair| product(pair, semiring))
            }

            /// The Kronecker product: each entry `x` becomes a block like `right`, in which `y` is `operator(x, y)`.
            pub fn kronecker<B, Op: IntoOperator<T>>(&self, right: impl Into<Expr<B, 2>>, operator: Op) -> Expr<Op::Output, 2> {
                Expr::from(self).beside(right.into(), |pair| Source::Kronecker(pair, operator.into_operator().function).into())
            }

            /// The fold of each row. A row with no entries gives no entry. A product is not stored.
            pub fn reduce_rows<Add: IntoReducer<T>>(&self, monoid: Add) -> Expr<Add::Output, 1> {
                Expr::from(self).within(|node| Source::Reduced(node, Layout::ByRow, Box::new(monoid.into_reducer().fold)))
            }

            /// As [`reduce_rows`](Self::reduce_rows), for each column.
            pub fn reduce_columns<Add: IntoReducer<T>>(&self, monoid: Add) -> Expr<Add::Output, 1> {
                Expr::from(self).within(|node| Source::Reduced(node, Layout::ByColumn, Box::new(monoid.into_reducer().fold)))
            }

            /// The matrix whose entry `(i, j)` is this one's `(rows[i], columns[j])`. Indices may repeat, and the same
            /// permutation twice renumbers a graph.
            pub fn extract(&self, rows: impl Into<Indices>, columns: impl Into<Indices>) -> Expr<T, 2> {
                Expr::from(self).within(|node| Source::Extract(node, [rows.into(), columns.into()]))
            }

            /// One row.
            pub fn row(&self, row: u64) -> Expr<T, 1> {
                self.extract([row], ..).within(Source::Transposed)
            }

            /// One column.
            pub fn column(&self, column: u64) -> Expr<T, 1> {
                Expr::from(self).within(|node| Source::Extract(node, [(..).into(), [column].into()]))
            }

            /// The entries `(i, i + k)`, from the first that the matrix has room for.
            pub fn diagonal(&self, k: i64) -> Expr<T, 1> {
                Expr::from(self).within(|node| Source::DiagonalOf(node, k))
            }

            /// The same entries in a layout. `a.t().stored(Layout::ByRow)` is the transposition that moves data.
            pub fn stored(&self, layout: Layout) -> Expr<T, 2> {
                Expr::from(self).then(Step::Layout(layout))
            }
        }

        impl<T> $owner<T, 1> {
            /// The product of this vector, taken as a row, with a matrix.
            pub fn vxm<B, S: IntoSemiring<T>>(&self, right: impl Into<Expr<B, 2>>, semiring: S) -> Expr<S::Output, 1> {
                Expr::from(self).beside(right.into(), |[own, right]| product([own.transposed(), right], semiring).transposed())
            }

            /// The matrix of `operator(self[i], right[j])`. Under a mask, or as the second operand of an intersection,
            /// it is computed only where it is wanted; so it also scales a matrix by row and column.
            pub fn outer<B, Op: IntoOperator<T>>(&self, right: impl Into<Expr<B, 1>>, operator: Op) -> Expr<Op::Output, 2> {
                let function = operator.into_operator().function;
                Expr::from(self).beside(right.into(), |[own, right]| Source::Kronecker([own, right.transposed()], function).into())
            }

            /// The vector whose entry `i` is this one's `indices[i]`. Indices may repeat.
            pub fn extract(&self, indices: impl Into<Indices>) -> Expr<T, 1> {
                Expr::from(self).within(|node| Source::Extract(node, [indices.into(), (..).into()]))
            }

            /// The matrix of `width` columns that is `true` at `(i, self[i])`. A product with it gathers, and one with
            /// its transpose scatters, folding what meets at an index.
            pub fn one_hot(&self, width: u64) -> Expr<bool, 2> where T: Integer {
                Expr::from(self).within(|node| Source::OneHot(node, width))
            }

            /// The smallest square matrix whose [`diagonal`](crate::Matrix::diagonal) `k` is this vector.
            pub fn as_diagonal(&self, k: i64) -> Expr<T, 2> {
                Expr::from(self).within(|node| Source::AsDiagonal(node, k))
            }
        }
    )*};
}

methods!(Tensor Expr);
