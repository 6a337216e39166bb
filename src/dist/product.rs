//! The product over all ranks. Each rank gets the rows of A and the columns of B for one region, and computes it alone.
//!
//! This file only moves tiles. The checks, the typing and the computation are those of an ordinary [`Expr`], which
//! `DistProduct::expression` makes: over empty placeholders to check the whole product, and over tiles to compute it.

use std::fmt::{self, Debug};

use super::exchange::redistribute;
use super::matrix::reduce_over_ranks;
use super::{DistMask, DistMatrix, World, partition};
use crate::algebra::{Dynamic, Element, ElementOrDynamic, IntoReducer, IntoSemiring, Semiring, Type, implied_cast};
use crate::storage::{Region, Storage, Tile};
use crate::{AnyMatrix, Engine, Expr, Layout, Mask, Method, ProductOptions, Result, burble};

/// A product of two [`DistMatrix`] that has not been computed yet.
#[must_use = "nothing is computed until `eval` or `reduce` is called"]
pub struct DistProduct<'w, T> {
    a: DistMatrix<'w, Dynamic>,
    b: DistMatrix<'w, Dynamic>,
    semiring: Semiring<T>,
    /// The type that must hold the values of B, if that could not be checked when the program was compiled.
    implied: Option<Type>,
    options: ProductOptions<DistMask<'w>>,
}

/// What one rank computes.
struct LocalProduct<T> {
    expression: Expr<T, 2>,
    /// The rank's region of the whole product.
    region: Region,
}

impl<'w, T> DistMatrix<'w, T> {
    /// As [`Matrix::mxm`](crate::Matrix::mxm). A semiring that names no type never narrows the right operand, so this
    /// does not compile:
    ///
    /// ```compile_fail,E0080
    /// use maskmul::Matrix;
    /// use maskmul::algebra::{Plus, Times};
    /// use maskmul::dist::{DistMatrix, World};
    ///
    /// let world = World::start().unwrap();
    /// let three = DistMatrix::from_parts(&world, Matrix::full((1, 1), 3_i32).unwrap(), Plus).unwrap();
    /// let half = DistMatrix::from_parts(&world, Matrix::full((1, 1), 0.5_f64).unwrap(), Plus).unwrap();
    /// let _ = three.mxm(&half, (Plus, Times));
    /// ```
    pub fn mxm<B: ElementOrDynamic, S: IntoSemiring<T>>(
        &self,
        right: &DistMatrix<'w, B>,
        semiring: S,
    ) -> DistProduct<'w, S::Output> {
        DistProduct {
            a: self.to_dynamic(),
            b: right.to_dynamic(),
            semiring: semiring.into_semiring(),
            implied: const { implied_cast::<B>(S::RIGHT_OPERAND_TYPE) },
            options: ProductOptions::default(),
        }
    }
}

impl<'w, T> DistProduct<'w, T> {
    /// As [`Expr::with_options`]. They take the place of any earlier ones, and so does each of the shorthands below.
    pub fn with_options(self, options: ProductOptions<DistMask<'w>>) -> Self {
        Self { options, ..self }
    }

    /// Sets [`ProductOptions::mask`].
    pub fn mask(mut self, mask: DistMask<'w>) -> Self {
        self.options.mask = Some(mask);
        self
    }

    /// Sets [`ProductOptions::method`], for every rank.
    pub fn method(mut self, method: Method) -> Self {
        self.options.method = Some(method);
        self
    }

    /// Sets [`ProductOptions::largest`].
    pub fn largest(mut self, count: u64) -> Self {
        self.options.largest = Some(count);
        self
    }

    /// The type of the result's values, or why the product cannot be computed.
    pub fn element_type(&self) -> Result<Type> {
        let mask = match &self.options.mask {
            Some(mask) => Some(mask.of_part(placeholder(&mask.matrix)?)),
            None => None,
        };
        self.expression(placeholder(&self.a)?, placeholder(&self.b)?, mask).element_type()
    }

    /// Computes the product. Each rank's tile stays where it was made.
    pub fn eval(&self, engine: &Engine) -> Result<DistMatrix<'w, T>> {
        let world = self.world();
        world.together(|| {
            let LocalProduct { expression, region } = self.distribute()?;
            let mut storage = expression.eval(engine)?.storage()?.clone();
            if self.is_positional() {
                storage = storage.window(&region)?;
            }
            let mut tile = Tile { corner: region.corner(), storage };
            if let Some(count) = self.options.largest {
                // Each rank has kept the largest in its part of a row. Those now meet on one rank, which chooses again.
                let strips = partition::strips(world, self.shape(), &tile)?;
                tile = redistribute(world, &tile, &strips, Layout::ByRow)?;
                tile.storage = AnyMatrix::wrap(tile.storage).largest(count).eval(engine)?.storage()?.clone();
            }
            Ok(DistMatrix::new(world, self.shape(), tile))
        })
    }

    /// Reduces the product's entries by a monoid, without storing them. Every rank gets the result.
    pub fn reduce<Add: IntoReducer<T, Output: Element>>(&self, monoid: Add, engine: &Engine) -> Result<Add::Output> {
        let monoid = monoid.into_reducer();
        if self.options.largest.is_some() {
            return self.eval(engine)?.reduce(monoid, engine);
        }
        self.world().together(|| {
            let local = self.distribute()?.expression.reduce(monoid, engine)?;
            reduce_over_ranks(self.world(), local, monoid)
        })
    }

    fn world(&self) -> &'w World {
        self.a.world
    }

    fn shape(&self) -> (u64, u64) {
        (self.a.shape.0, self.b.shape.1)
    }

    /// True if the multiplier reads rows or columns. It must see those of the whole product, so each rank's operands
    /// and result then have the shape of the whole, and are empty outside its region.
    fn is_positional(&self) -> bool {
        self.semiring.semiring.multiply.is_positional()
    }

    /// This product as an ordinary expression, with other matrices in the place of A, B and the mask.
    fn expression(&self, a: Storage, b: Storage, mask: Option<Mask>) -> Expr<T, 2> {
        let a = Expr::from(AnyMatrix::wrap(a));
        let b = Expr::from(AnyMatrix::wrap(b));
        let product: Expr<T, 2> = a.product(b, self.implied, self.semiring);
        product.with_options(ProductOptions { mask, method: self.options.method, largest: self.options.largest })
    }

    /// Checks the product, gives each rank a region of it, and fetches what this rank needs for its region.
    fn distribute(&self) -> Result<LocalProduct<T>> {
        self.element_type()?;
        let world = self.world();
        // A mask that lists positions leads to dot products, which read B by column. Saxpy reads it by row.
        let listing_mask = self.options.mask.as_ref().and_then(DistMask::listing_tile);
        let b_layout = if listing_mask.is_some() { Layout::ByColumn } else { Layout::ByRow };
        let reads = self.semiring.semiring.multiply.reads;
        let a = ready_to_send(&self.a, reads.x, Layout::ByRow)?;
        let b = ready_to_send(&self.b, reads.y, b_layout)?;

        let regions = partition::grid(world, self.shape(), &a.tile, &b.tile, listing_mask)?;
        let region = regions[world.rank()].clone();
        burble::say!(
            "rank",
            world.rank(),
            "rank {} of {}: rows {:?}, columns {:?}",
            world.rank(),
            world.ranks(),
            region.rows,
            region.cols
        );

        let inner = 0..self.a.shape.1;
        let mut rows_of_a = Vec::new();
        let mut cols_of_b = Vec::new();
        for Region { rows, cols } in &regions {
            rows_of_a.push(Region { rows: rows.clone(), cols: inner.clone() });
            cols_of_b.push(Region { rows: inner.clone(), cols: cols.clone() });
        }
        let a = self.fetch(&a, &rows_of_a, Layout::ByRow)?;
        let b = self.fetch(&b, &cols_of_b, b_layout)?;
        let mask = match &self.options.mask {
            Some(mask) => Some(mask.of_part(self.fetch(&mask.matrix, &regions, Layout::ByRow)?)),
            None => None,
        };
        Ok(LocalProduct { expression: self.expression(a, b, mask), region })
    }

    /// This rank's region of an operand or of the mask. `regions` has one for each rank.
    fn fetch(&self, matrix: &DistMatrix<'w, Dynamic>, regions: &[Region], layout: Layout) -> Result<Storage> {
        let tile = redistribute(self.world(), &matrix.tile, regions, layout)?;
        if self.is_positional() {
            return Storage::stitched(matrix.shape, layout, matrix.element_type(), vec![tile]);
        }
        Ok(tile.storage)
    }
}

/// A matrix with the shape and type of a distributed one, and no entries.
fn placeholder(matrix: &DistMatrix<'_, Dynamic>) -> Result<Storage> {
    Storage::empty(matrix.shape, Layout::ByRow, matrix.element_type())
}

/// An operand in a layout, and without its values unless they are read.
fn ready_to_send<'w>(
    operand: &DistMatrix<'w, Dynamic>,
    is_read: bool,
    layout: Layout,
) -> Result<DistMatrix<'w, Dynamic>> {
    let operand = if is_read { operand.clone() } else { operand.without_values() };
    Ok(operand.with_local(operand.tile.storage.to_layout(layout)?))
}

impl<T> Debug for DistProduct<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, cols) = self.shape();
        write!(f, "DistProduct({}, {rows}x{cols})", self.semiring.semiring)
    }
}
