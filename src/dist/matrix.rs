//! A matrix of which each rank holds one tile.

use std::fmt::{self, Debug};
use std::marker::PhantomData;

use super::exchange::redistribute;
use super::{World, partition};
use crate::algebra::{Dynamic, Element, IntoReducer, Reducer, Scalar, Type};
use crate::storage::{Storage, Tile};
use crate::{AnyMatrix, Engine, Layout, Matrix, Result};

/// A matrix of `T` of which each rank holds a rectangle. Methods that can fail involve every rank.
pub struct DistMatrix<'w, T> {
    pub(super) world: &'w World,
    pub(super) shape: (u64, u64),
    /// This rank's rectangle. Those of different ranks do not overlap.
    pub(super) tile: Tile,
    element: PhantomData<fn() -> T>,
}

impl<'w, T> DistMatrix<'w, T> {
    pub(super) fn new(world: &'w World, shape: (u64, u64), tile: Tile) -> Self {
        Self { world, shape, tile, element: PhantomData }
    }

    /// The matrix that has other contents in this rank's rectangle.
    pub(super) fn with_local<U>(&self, storage: Storage) -> DistMatrix<'w, U> {
        DistMatrix::new(self.world, self.shape, Tile { corner: self.tile.corner, storage })
    }

    pub(super) fn to_dynamic(&self) -> DistMatrix<'w, Dynamic> {
        self.with_local(self.tile.storage.clone())
    }

    /// The same structure with the iso value `true`, which takes fewer bytes to send.
    pub(super) fn without_values(&self) -> DistMatrix<'w, Dynamic> {
        let storage = &self.tile.storage;
        self.with_local(storage.with_core(storage.core.without_values()))
    }

    /// Rows and columns.
    pub fn shape(&self) -> (u64, u64) {
        self.shape
    }

    /// The type of the values.
    pub fn element_type(&self) -> Type {
        self.tile.storage.ty()
    }

    /// The number of entries on all ranks.
    pub fn entries(&self) -> Result<u64> {
        sum_over_ranks(self.world, self.local().entries())
    }

    /// This rank's rectangle, numbered from its [`corner`](Self::corner).
    pub fn local(&self) -> Matrix<T> {
        Matrix::wrap(self.tile.storage.clone())
    }

    /// The row and the column at which this rank's rectangle begins.
    pub fn corner(&self) -> (u64, u64) {
        (self.tile.corner.row, self.tile.corner.col)
    }

    /// The transpose. No data moves.
    pub fn t(&self) -> Self {
        let (rows, cols) = self.shape;
        Self::new(self.world, (cols, rows), self.tile.transposed())
    }

    /// Reduces every entry by a monoid. Every rank gets the result.
    pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
        let monoid = monoid.into_reducer();
        self.world.together(|| {
            let local = AnyMatrix::wrap(self.tile.storage.clone()).reduce(monoid, engine)?;
            reduce_over_ranks(self.world, local, monoid)
        })
    }

    /// The whole matrix on rank 0, and `None` on the others.
    pub fn gather(&self) -> Result<Option<Matrix<T>>> {
        let regions = partition::all_for_rank_zero(self.world, self.shape);
        let whole = self.world.together(|| redistribute(self.world, &self.tile, &regions, Layout::ByRow))?;
        Ok((self.world.rank() == 0).then(|| Matrix::wrap(whole.storage)))
    }
}

pub(super) fn sum_over_ranks(world: &World, local: u64) -> Result<u64> {
    Ok(world.all_gather(&[local])?.concat().iter().sum())
}

/// Reduces one value from each rank, in order of rank, so that every rank gets the same bits.
pub(super) fn reduce_over_ranks<T: Element>(world: &World, local: T, monoid: Reducer<T>) -> Result<T> {
    let words = world.all_gather(&[Scalar::of(local).words])?.concat();
    let values = words.into_iter().map(|words| Scalar { ty: T::TYPE, words });
    Ok(monoid.monoid.reduce_partials(values).get())
}

impl<T> Clone for DistMatrix<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.world, self.shape, self.tile.clone())
    }
}

impl<T> Debug for DistMatrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols) = self.shape;
        write!(f, "DistMatrix({rows}x{cols}, here {} at {:?})", self.tile.storage, self.corner())
    }
}
