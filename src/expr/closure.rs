//! `apply` and `select` with a Rust closure, which only the CPU can run.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use super::{Expr, Step};
use crate::algebra::{Element, Type};
use crate::matrix::{Matrix, Tensor};
use crate::storage::{Storage, Values};
use crate::{Result, host};

/// Gives a value for each entry of a band of a matrix, and is told the row at which the band begins.
type Map = dyn Fn(&Storage, u64) -> Result<Values> + Send + Sync;

/// A user's closure, as a step.
#[derive(Clone)]
pub(crate) struct Closure {
    /// A closure that panics leaves no matrix half changed.
    pub(crate) map: Arc<AssertUnwindSafe<Box<Map>>>,
    pub(crate) outcome: Outcome,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    /// The closure gives the new values, which have this type.
    Values(Type),
    /// It says which entries stay.
    Selection,
}

impl Closure {
    fn of_values<T: Element, U: Element>(outcome: Outcome, change: impl Fn(T) -> U + Send + Sync + 'static) -> Self {
        Self::new(outcome, move |matrix, _| {
            Ok(Matrix::wrap(matrix.clone()).map(&change)?.storage()?.core.values.clone())
        })
    }

    fn of_entries<T: Element, U: Element>(
        outcome: Outcome,
        change: impl Fn(u64, u64, T) -> U + Send + Sync + 'static,
    ) -> Self {
        Self::new(outcome, move |matrix, first_row| {
            map_entries(matrix, |row, col, value| change(first_row + row, col, value))
        })
    }

    fn new(outcome: Outcome, map: impl Fn(&Storage, u64) -> Result<Values> + Send + Sync + 'static) -> Self {
        Self { map: Arc::new(AssertUnwindSafe(Box::new(map))), outcome }
    }
}

/// `change(row, column, value)` at each place that has an entry, and zero at the others.
fn map_entries<T: Element, U: Element>(matrix: &Storage, change: impl Fn(u64, u64, T) -> U + Sync) -> Result<Values> {
    let Storage { layout, major, minor, core } = matrix;
    let pattern = core.host_pattern()?;
    let present = core.host_present()?;
    let values = core.values.host()?;
    let items = host::typed::<T::Pod>(values.bytes);
    let end_of = |vector: usize| pattern.map_or((vector + 1) * core.width, |pattern| pattern.offset(vector + 1));
    let changed = host::in_pieces(core.places(), &|first, piece: &mut [U]| {
        if piece.is_empty() {
            return;
        }
        let mut vector = pattern.map_or_else(|| first / core.width, |pattern| pattern.vector_at(first));
        for (place, out) in (first..).zip(piece) {
            while place >= end_of(vector) {
                vector += 1;
            }
            if present.is_none_or(|present| present[place].is_set()) {
                let index =
                    pattern.map_or_else(|| place - vector * core.width, |pattern| pattern.indices[place] as usize);
                let (row, col) = layout.order(major.global_index(vector), minor.global_index(index));
                *out = change(row, col, T::from_pod(items[place * values.step()]));
            }
        }
    })?;
    Ok(Values::Each(changed.into()))
}

macro_rules! methods {
    ($($owner:ident)*) => {$(
        impl<T: Element, const AXES: usize> $owner<T, AXES> {
            /// As [`apply`](Self::apply), with a closure. It may be called on any thread and in any order, and only
            /// once for all the entries of an iso matrix. It is never called for a position that has no entry.
            ///
            /// An expression with a closure runs on the CPU under [`Backend::Auto`](crate::Backend), and is an
            /// [`Error::NeedsCpu`](crate::Error) under [`Backend::Gpu`](crate::Backend).
            ///
            /// ```
            /// use maskmul::{Engine, Vector};
            ///
            /// let limit = 10;
            /// let counts = Vector::from_dense(vec![4_u32, 25, 9])?;
            /// let roots = counts.select_with(move |count| count < limit).apply_with(u32::isqrt).eval(&Engine::new()?)?;
            /// assert_eq!(roots.to_dense(0)?, [2, 0, 3]);
            /// # Ok::<(), maskmul::Error>(())
            /// ```
            pub fn apply_with<U: Element>(&self, change: impl Fn(T) -> U + Send + Sync + 'static) -> Expr<U, AXES> {
                Expr::from(self).then(Step::Closure(Closure::of_values(Outcome::Values(U::TYPE), change)))
            }

            /// As [`select`](Self::select), with a closure; see [`apply_with`](Self::apply_with).
            pub fn select_with(&self, keeps: impl Fn(T) -> bool + Send + Sync + 'static) -> Expr<T, AXES> {
                Expr::from(self).then(Step::Closure(Closure::of_values(Outcome::Selection, keeps)))
            }

            /// As [`apply_with`](Self::apply_with), with a closure of the row, the column and the value. A vector's
            /// entries are in column 0.
            pub fn apply_indexed<U: Element>(
                &self,
                change: impl Fn(u64, u64, T) -> U + Send + Sync + 'static,
            ) -> Expr<U, AXES> {
                Expr::from(self).then(Step::Closure(Closure::of_entries(Outcome::Values(U::TYPE), change)))
            }

            /// As [`select_with`](Self::select_with), with a closure of the row, the column and the value.
            pub fn select_indexed(&self, keeps: impl Fn(u64, u64, T) -> bool + Send + Sync + 'static) -> Expr<T, AXES> {
                Expr::from(self).then(Step::Closure(Closure::of_entries(Outcome::Selection, keeps)))
            }
        }
    )*};
}

methods!(Tensor Expr);
