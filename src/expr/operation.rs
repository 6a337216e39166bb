//! The operations that an expression is made of.
//!
//! [`Source`] and [`Step`] are generic over their operands: in an expression those are [`Node`]s, and in a plan they
//! are pipelines.

use super::{Closure, Node, Outcome, Submatrix};
use crate::algebra::{BoundOperator, DynMonoid, DynSemiring, Function, Type};
use crate::kernel::TopK;
use crate::matrix::Mask;
use crate::storage::{Layout, Stored};

/// What one node of an expression does.
pub(crate) enum Operation {
    Stored(Stored),
    Source(Source<Node>),
    Step(Node, Step<Node>),
}

/// An operation that makes a new matrix from whole operands. A vector is a matrix of one column.
#[derive(Clone)]
pub(crate) enum Source<Operand> {
    Transpose(Operand),
    Mxm(Operand, Operand, Box<DynSemiring>),
    Union(Operand, Operand, Function),
    Kronecker(Operand, Operand, Function),
    /// Each entry of a matrix combined with a column's entry for its row, if the layout is by row, or else for its column.
    Broadcast(Operand, Operand, Layout, Function),
    /// The column with the reduction of each row, if the layout is by row, or else of each column.
    Reduce(Operand, Layout, Box<DynMonoid>),
    Extract(Operand, Submatrix),
    /// The square matrix that has a column's entries on this diagonal.
    AsDiagonal(Operand, i64),
    /// This diagonal of a matrix, as a column.
    Diagonal(Operand, i64),
    /// The matrix of this width that has an entry at `(i, column[i])` for each entry of a column.
    OneHot(Operand, u64),
}

/// An operation that keeps its input's shape and adds no entry. It can be done to a band of rows without seeing the
/// other rows, unless it [reads whole columns](Self::reads_whole_vectors).
#[derive(Clone)]
pub(crate) enum Step<Operand> {
    Apply(BoundOperator),
    Select(BoundOperator),
    Closure(Closure),
    Mask(Mask),
    /// emult with another matrix, which is the operator's `y`.
    Intersect(Operand, Function),
    /// Keeps the best of each row, if the layout is by row, or else of each column.
    Top(Layout, TopK),
    Cast(Type),
    /// A cast that the user did not ask for, and which is therefore refused if it could lose a value.
    Widen(Type),
    Layout(Layout),
}

impl Operation {
    pub(super) fn operands(&self) -> Vec<Node> {
        match self {
            Self::Stored(_) => Vec::new(),
            Self::Source(source) => source.operands().cloned().collect(),
            Self::Step(input, step) => [input].into_iter().chain(step.operand()).cloned().collect(),
        }
    }
}

impl<Operand> Source<Operand> {
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Operand> {
        let (first, second) = match self {
            Self::Mxm(a, b, _) | Self::Union(a, b, _) | Self::Kronecker(a, b, _) | Self::Broadcast(a, b, ..) => {
                (a, Some(b))
            }
            Self::Transpose(a)
            | Self::Reduce(a, ..)
            | Self::Extract(a, _)
            | Self::AsDiagonal(a, _)
            | Self::Diagonal(a, _)
            | Self::OneHot(a, _) => (a, None),
        };
        [first].into_iter().chain(second)
    }

    /// The same operation on other operands.
    pub(crate) fn map<New>(&self, mut change: impl FnMut(&Operand) -> New) -> Source<New> {
        match self {
            Self::Transpose(a) => Source::Transpose(change(a)),
            Self::Mxm(a, b, semiring) => Source::Mxm(change(a), change(b), semiring.clone()),
            Self::Union(a, b, function) => Source::Union(change(a), change(b), *function),
            Self::Kronecker(a, b, function) => Source::Kronecker(change(a), change(b), *function),
            Self::Broadcast(a, b, layout, function) => Source::Broadcast(change(a), change(b), *layout, *function),
            Self::Reduce(a, layout, monoid) => Source::Reduce(change(a), *layout, monoid.clone()),
            Self::Extract(a, submatrix) => Source::Extract(change(a), submatrix.clone()),
            Self::AsDiagonal(a, k) => Source::AsDiagonal(change(a), *k),
            Self::Diagonal(a, k) => Source::Diagonal(change(a), *k),
            Self::OneHot(a, width) => Source::OneHot(change(a), *width),
        }
    }

    /// True if the result may have far more entries than the operands, so that it is best not stored whole.
    pub(crate) fn expands(&self) -> bool {
        matches!(self, Self::Mxm(..) | Self::Kronecker(..))
    }
}

impl<Operand> Step<Operand> {
    /// The operand that the step has besides the matrix that it is done to.
    pub(crate) fn operand(&self) -> Option<&Operand> {
        match self {
            Self::Intersect(other, _) => Some(other),
            Self::Apply(_) | Self::Select(_) | Self::Closure(_) | Self::Mask(_) | Self::Top(..) => None,
            Self::Cast(_) | Self::Widen(_) | Self::Layout(_) => None,
        }
    }

    /// The layout whose vectors the step reads as a whole, if what it does to an entry depends on the others there. A
    /// later mask cannot be moved before such a step.
    pub(crate) fn reads_whole_vectors(&self) -> Option<Layout> {
        match self {
            Self::Top(layout, _) => Some(*layout),
            Self::Apply(_) | Self::Select(_) | Self::Closure(_) | Self::Mask(_) | Self::Intersect(..) => None,
            Self::Cast(_) | Self::Widen(_) | Self::Layout(_) => None,
        }
    }

    /// The same step with another operand.
    pub(crate) fn map<New>(&self, change: impl FnOnce(&Operand) -> New) -> Step<New> {
        match self {
            Self::Apply(operator) => Step::Apply(*operator),
            Self::Select(operator) => Step::Select(*operator),
            Self::Closure(closure) => Step::Closure(closure.clone()),
            Self::Mask(mask) => Step::Mask(mask.clone()),
            Self::Intersect(other, function) => Step::Intersect(change(other), *function),
            Self::Top(layout, top) => Step::Top(*layout, *top),
            Self::Cast(ty) => Step::Cast(*ty),
            Self::Widen(ty) => Step::Widen(*ty),
            Self::Layout(layout) => Step::Layout(*layout),
        }
    }

    /// True if it may leave far fewer entries than it was given.
    pub(crate) fn thins(&self) -> bool {
        match self {
            Self::Select(_) | Self::Mask(_) | Self::Intersect(..) | Self::Top(..) => true,
            Self::Closure(closure) => closure.outcome == Outcome::Selection,
            Self::Apply(_) | Self::Cast(_) | Self::Widen(_) | Self::Layout(_) => false,
        }
    }
}
