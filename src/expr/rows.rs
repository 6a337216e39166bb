//! Operations on each row or column as a whole: combining it with a vector's entry, softmax, and argmax.

use super::{Expr, Source};
use crate::algebra::{
    ColIndex, Div, ElementOrDynamic, Exp, Float, IntoOperator, Max, Min, Minus, Monoid, Plus, Real, implied_cast,
};
use crate::expr::VectorOperand;
use crate::matrix::Tensor;
use crate::storage::Layout;

impl<T> Expr<T, 2> {
    /// The column of each row's one entry.
    fn only_columns(&self) -> Expr<u64, 1> {
        self.apply(ColIndex(0)).cast::<u64>().reduce_rows(Min)
    }
}

macro_rules! methods {
    ($($owner:ident)*) => {$(
        impl<T> $owner<T, 2> {
            /// `operator(A(i, j), vector[i])` for each entry. A row for which the vector has no entry is left empty.
            /// With a reduction of the rows, it normalises them.
            ///
            /// ```
            /// use maskmul::algebra::{Div, Plus};
            /// use maskmul::{Engine, Matrix};
            ///
            /// let a = Matrix::from_triples((2, 2), [(0, 0, 1.0), (0, 1, 3.0), (1, 1, 5.0)])?;
            /// let shares = a.combine_rows(a.reduce_rows(Plus), Div).eval(&Engine::new()?)?;
            /// assert_eq!(shares.to_dense(0.0)?, [0.25, 0.75, 0.0, 1.0]);
            /// # Ok::<(), maskmul::Error>(())
            /// ```
            #[doc(alias = "normalize", alias = "normalise", alias = "scale_rows", alias = "broadcast")]
            pub fn combine_rows<B: ElementOrDynamic, Op: IntoOperator<T>>(
                &self,
                vector: impl VectorOperand<B>,
                operator: Op,
            ) -> Expr<Op::Output, 2> {
                let implied = const { implied_cast::<B>(Op::RIGHT_OPERAND_TYPE) };
                let function = operator.into_operator().function;
                Expr::from(self).binary(vector.into(), implied, |a, v| Source::Broadcast(a, v, Layout::ByRow, function).into())
            }

            /// As [`combine_rows`](Self::combine_rows), with `vector[j]`.
            #[doc(alias = "scale_columns")]
            pub fn combine_columns<B: ElementOrDynamic, Op: IntoOperator<T>>(
                &self,
                vector: impl VectorOperand<B>,
                operator: Op,
            ) -> Expr<Op::Output, 2> {
                let implied = const { implied_cast::<B>(Op::RIGHT_OPERAND_TYPE) };
                let function = operator.into_operator().function;
                Expr::from(self).binary(vector.into(), implied, |a, v| Source::Broadcast(a, v, Layout::ByColumn, function).into())
            }

            /// The exponential of each entry, divided by the sum of those in its row. A position with no entry counts
            /// for nothing. The row's largest value is subtracted first, so none overflows.
            pub fn softmax_rows(&self) -> Expr<T, 2> where T: Float, Max: Monoid<T>, Plus: Monoid<T> {
                let scores = Expr::from(self);
                let weights = scores.combine_rows(scores.reduce_rows(Max), Minus).apply(Exp);
                weights.combine_rows(weights.reduce_rows(Plus), Div)
            }

            /// For each row that has entries, the column of its [`largest`](Self::largest).
            pub fn argmax_rows(&self) -> Expr<u64, 1> where T: Real {
                self.largest(1).only_columns()
            }

            /// For each row that has entries, the column of its [`smallest`](Self::smallest).
            pub fn argmin_rows(&self) -> Expr<u64, 1> where T: Real {
                self.smallest(1).only_columns()
            }
        }
    )*};
}

methods!(Tensor Expr);
