//! A matrix of which each rank holds one tile.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::ops::Not;
use std::path::Path;

use super::World;
use crate::algebra::{Dynamic, Element, ElementOrDynamic, IntoOperator, IntoReducer, Operator, Scalar, Type};
use crate::error::ensure;
use crate::io::{self, EdgeRules, Share};
use crate::storage::{Storage, Tile};
use crate::{AnyMatrix, Engine, Expr, Layout, Matrix, Result};

/// A matrix of `T` of which each rank holds a rectangle. Methods that can fail involve every rank.
pub struct DistMatrix<'w, T> {
    pub(super) world: &'w World,
    pub(super) shape: (u64, u64),
    pub(super) tile: Tile,
    element: PhantomData<fn() -> T>,
}

/// The positions at which a [`DistProduct`](super::DistProduct) may have entries. `!mask` allows all the others.
#[derive(Clone, Debug)]
pub struct DistMask<'w> {
    pub(super) matrix: DistMatrix<'w, Dynamic>,
    pub(super) complemented: bool,
}

impl Not for DistMask<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Self { complemented: !self.complemented, ..self }
    }
}

impl World {
    pub(super) fn share(&self) -> Share {
        Share { reader: self.rank() as u64, readers: self.ranks() as u64 }
    }

    /// Fails for standard input, which only one rank has.
    pub(super) fn check_path(&self, path: &Path) -> Result<()> {
        ensure!(path != Path::new("-"), "every rank reads the input, so it must be a file and not standard input");
        Ok(())
    }

    /// The fold of every rank's value, in order of rank.
    pub(super) fn fold(&self, own: Scalar, monoid: &crate::algebra::DynMonoid) -> Result<Scalar> {
        Ok(monoid
            .reduce_partials(self.all_gather(&[own.words])?.concat().into_iter().map(|words| Scalar { words, ..own })))
    }
}

impl<'w> DistMatrix<'w, Dynamic> {
    /// As [`io::read_matrix_with`]. Every rank goes through the file, and keeps only its share.
    pub fn read(world: &'w World, path: impl AsRef<Path>, rules: EdgeRules) -> Result<Self> {
        world.together(|| {
            world.check_path(path.as_ref())?;
            let part = io::read_share_of_matrix(path.as_ref(), rules, world.share())?;
            let add = Operator::named("plus", part.element_type())?;
            Self::from_parts(world, part, add)
        })
    }
}

impl<'w, T> DistMatrix<'w, T> {
    pub(super) fn new(world: &'w World, shape: (u64, u64), tile: Tile) -> Self {
        Self { world, shape, tile, element: PhantomData }
    }

    /// Joins the ranks' parts, which all have the shape of the whole and any of its entries. Where several have one,
    /// `duplicates` combines them in order of rank. Each rank then holds a strip of rows.
    pub fn from_parts(
        world: &'w World,
        part: Matrix<T>,
        duplicates: impl IntoOperator<T, Output = T> + Clone,
    ) -> Result<Self>
    where
        T: ElementOrDynamic,
    {
        world.together(|| {
            let (shape, ty) = (part.shape(), part.element_type());
            let kinds = world.all_gather(format!("{}x{} of {ty}", shape.0, shape.1).as_bytes())?;
            let [first, own] = [0, world.rank()].map(|rank| String::from_utf8_lossy(&kinds[rank]));
            ensure!(own == first, Dimension, "its part of a matrix is {own}, and that of rank 0 is {first}");
            let given = duplicates.clone().into_operator().function.output;
            ensure!(given == ty, Domain, "the operator for duplicates gives {given}, and the matrix holds {ty}");

            let tile = Tile { corner: [0, 0], storage: { part }.storage()?.to_layout(Layout::ByRow)? };
            let strips = world.strips(shape, &tile)?;
            let (parts, rows) = (world.parts_within(&strips, &{ tile })?, &strips[world.rank()][0]);
            let mut parts: Vec<Expr<T, 2>> = parts.into_iter().map(|part| Matrix::wrap(part.storage).into()).collect();
            while parts.len() > 1 {
                let joined =
                    |pair: &[Expr<T, 2>]| pair[1..].iter().fold(pair[0].clone(), |x, y| x.union(y, duplicates.clone()));
                parts = parts.chunks(2).map(joined).collect();
            }
            let storage = match parts.first() {
                Some(strip) => strip.eval(&Engine::host()?)?.storage()?.clone(),
                None => Storage::empty((rows.end - rows.start, shape.1), Layout::ByRow, ty)?,
            };
            Ok(Self::new(world, shape, Tile { corner: [rows.start, 0], storage }))
        })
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
        Ok(self.world.all_gather(&[self.local().entries()])?.concat().iter().sum())
    }

    /// This rank's rectangle, numbered from its [`corner`](Self::corner).
    pub fn local(&self) -> Matrix<T> {
        Matrix::wrap(self.tile.storage.clone())
    }

    /// The row and the column at which this rank's rectangle begins.
    pub fn corner(&self) -> (u64, u64) {
        self.tile.corner.into()
    }

    /// The transpose. No data moves.
    pub fn t(&self) -> Self {
        let Tile { corner: [row, col], storage } = &self.tile;
        Self::new(
            self.world,
            (self.shape.1, self.shape.0),
            Tile { corner: [*col, *row], storage: storage.transposed() },
        )
    }

    /// As [`Matrix::structure`].
    pub fn structure(&self) -> DistMask<'w> {
        let storage = self.tile.storage.with_core(self.tile.storage.core.without_values());
        Self::new(self.world, self.shape, Tile { storage, ..self.tile }).values()
    }

    /// As [`Matrix::values`].
    pub fn values(&self) -> DistMask<'w> {
        DistMask { matrix: DistMatrix::new(self.world, self.shape, self.tile.clone()), complemented: false }
    }

    /// The fold of every entry, which every rank gets.
    pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
        let monoid = monoid.into_reducer();
        self.world.together(|| {
            let own = AnyMatrix::wrap(self.tile.storage.clone()).reduce(monoid, engine)?;
            Ok(self.world.fold(Scalar::of(own), &monoid.monoid)?.get())
        })
    }

    /// The whole matrix on rank 0, and `None` on the others.
    pub fn gather(&self) -> Result<Option<Matrix<T>>> {
        let Self { world, shape, tile, .. } = self;
        let whole = world.together(|| world.window(&world.all_for_first(*shape), tile, Layout::ByRow))?;
        Ok((world.rank() == 0).then(|| Matrix::wrap(whole.storage)))
    }
}

impl<T> Clone for DistMatrix<'_, T> {
    fn clone(&self) -> Self {
        Self::new(self.world, self.shape, self.tile.clone())
    }
}

impl<T> Debug for DistMatrix<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DistMatrix({}x{}, here {} at {:?})", self.shape.0, self.shape.1, self.tile.storage, self.corner())
    }
}
