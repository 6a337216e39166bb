//! The product over all ranks. Each gets the rows of A and the columns of B for one tile, and computes that alone.

use std::fmt::{self, Debug};

use super::{DistMask, DistMatrix};
use crate::algebra::{Dynamic, Element, IntoReducer, IntoSemiring, Scalar, Semiring, Type};
use crate::storage::{Region, Storage, Tile};
use crate::{AnyMatrix, Engine, Expr, Layout, Method, Result, burble};

/// A product of two [`DistMatrix`] that has not been computed yet.
#[must_use = "nothing is computed until `eval` or `reduce` is called"]
pub struct DistProduct<'w, T> {
    operands: [DistMatrix<'w, Dynamic>; 2],
    semiring: Semiring<T>,
    mask: Option<DistMask<'w>>,
    method: Option<Method>,
    largest: Option<u64>,
}

impl<'w, T> DistMatrix<'w, T> {
    /// As [`Matrix::mxm`](crate::Matrix::mxm).
    pub fn mxm<B, S: IntoSemiring<T>>(&self, right: &DistMatrix<'w, B>, semiring: S) -> DistProduct<'w, S::Output> {
        let operands = [self.values().matrix, right.values().matrix];
        DistProduct { operands, semiring: semiring.into_semiring(), mask: None, method: None, largest: None }
    }
}

impl<'w, T> DistProduct<'w, T> {
    /// Computes only what the mask allows. It takes the place of any earlier one.
    pub fn mask(self, mask: DistMask<'w>) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// Overrides the planner on every rank.
    pub fn method(self, method: Method) -> Self {
        Self { method: Some(method), ..self }
    }

    /// Keeps the `count` largest entries of each row, of those that the mask allows.
    pub fn largest(self, count: u64) -> Self {
        Self { largest: Some(count), ..self }
    }

    /// The type of the result's values, or why the product cannot be computed.
    pub fn element_type(&self) -> Result<Type> {
        let blank = |own: &DistMatrix<'_, Dynamic>| Storage::empty(own.shape, Layout::ByRow, own.element_type());
        let mask = self.mask.as_ref().map(|mask| blank(&mask.matrix)).transpose()?;
        self.expression([blank(&self.operands[0])?, blank(&self.operands[1])?], mask).element_type()
    }

    /// Computes the product. Each rank's tile stays where it was made.
    pub fn eval(&self, engine: &Engine) -> Result<DistMatrix<'w, T>> {
        let (world, shape) = (self.operands[0].world, self.shape());
        world.together(|| {
            let (product, region, corner) = self.own_part()?;
            let own = [0, 1].map(|side| region[side].start - corner[side]..region[side].end - corner[side]);
            let storage = product.eval(engine)?.storage()?.window(&own)?;
            let mut tile = Tile { corner: region.map(|range| range.start), storage };
            if let Some(count) = self.largest {
                tile = world.window(&world.strips(shape, &tile)?, &tile, Layout::ByRow)?;
                tile.storage = AnyMatrix::wrap(tile.storage).largest(count).eval(engine)?.storage()?.clone();
            }
            Ok(DistMatrix::new(world, shape, tile))
        })
    }

    /// The fold of the product's entries, which are not stored. Every rank gets it.
    pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
        let (world, monoid) = (self.operands[0].world, monoid.into_reducer());
        if self.largest.is_some() {
            return self.eval(engine)?.reduce(monoid, engine);
        }
        world.together(|| {
            let own = self.own_part()?.0.reduce(monoid, engine)?;
            Ok(world.fold(Scalar::of(own), &monoid.monoid)?.get())
        })
    }

    fn shape(&self) -> (u64, u64) {
        (self.operands[0].shape.0, self.operands[1].shape.1)
    }

    fn expression(&self, operands: [Storage; 2], mask: Option<Storage>) -> Expr<T, 2> {
        let [a, b] = operands.map(AnyMatrix::wrap);
        let mask = mask.zip(self.mask.as_ref()).map(|(own, mask)| (AnyMatrix::wrap(own).values(), mask.complemented));
        let product = mask.into_iter().fold(a.mxm(&b, self.semiring), |product, (mask, complemented)| {
            product.mask(if complemented { !mask } else { mask })
        });
        let product = self.method.into_iter().fold(product, Expr::method);
        self.largest.into_iter().fold(product, |product, count| product.largest(count))
    }

    /// The expression for this rank's region, that region, and where the expression's first row and column lie.
    fn own_part(&self) -> Result<(Expr<T, 2>, Region, [u64; 2])> {
        let (world, multiply, _) = (self.operands[0].world, self.semiring.semiring.multiply, self.element_type()?);
        let listing = self.mask.as_ref().filter(|mask| !mask.complemented).map(|mask| &mask.matrix.tile);
        let layouts = [Layout::ByRow, if listing.is_some() { Layout::ByColumn } else { Layout::ByRow }];
        let [a, b] = [0, 1].map(|side| {
            let Tile { corner, storage } = &self.operands[side].tile;
            let is_read = if side == 0 { multiply.reads.x } else { multiply.reads.y };
            let read = if is_read { storage.core.clone() } else { storage.core.without_values() };
            Ok::<_, crate::Error>(Tile { corner: *corner, storage: storage.with_core(read).to_layout(layouts[side])? })
        });
        let operands = [a?, b?];
        let regions = world.grid(self.shape(), operands.each_ref(), listing)?;
        let region = regions[world.rank()].clone();
        burble::say!("rank {} of {}: rows {:?}, columns {:?}", world.rank(), world.ranks(), region[0], region[1]);

        // A positional multiplier must see the rows and columns of the whole.
        let in_place = multiply.is_positional();
        let fetch = |wanted: &[Region], own: &Tile, shape, layout| {
            let tile = world.window(wanted, own, layout)?;
            if in_place { Storage::stitched(shape, layout, own.storage.ty(), vec![tile]) } else { Ok(tile.storage) }
        };
        let operand = |side: usize| {
            let (shape, mut wanted) = (self.operands[side].shape, regions.clone());
            wanted.iter_mut().for_each(|region| region[1 - side] = 0..self.operands[0].shape.1);
            fetch(&wanted, &operands[side], shape, layouts[side])
        };
        let (a, b) = (operand(0)?, operand(1)?);
        let mask = self.mask.as_ref().map(|mask| fetch(&regions, &mask.matrix.tile, self.shape(), Layout::ByRow));
        let corner = if in_place { [0, 0] } else { [region[0].start, region[1].start] };
        Ok((self.expression([a, b], mask.transpose()?), region, corner))
    }
}

impl<T> Debug for DistProduct<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DistProduct({}, {}x{})", self.semiring.semiring, self.shape().0, self.shape().1)
    }
}
