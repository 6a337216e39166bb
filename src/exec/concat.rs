//! Joins a grid of matrices, or a list of vectors, into one.

use super::Context;
use super::partition::{self, Band};
use crate::algebra::Type;
use crate::error::ensure;
use crate::plan::{Workload, cost};
use crate::storage::{Core, Layout, MAX_DIMENSION, Origin, Position, Storage, Tile};
use crate::{Engine, Error, Matrix, Result, Vector, burble};

impl<T> Matrix<T> {
    /// The matrix that is made of a grid of blocks, which are given row by row. The blocks of a row have equally many
    /// rows, and those of a column equally many columns.
    ///
    /// The result has the layout of the block with the most entries, and the format that suits its density.
    ///
    /// ```
    /// use maskmul::{Engine, Matrix};
    ///
    /// let likes = Matrix::from_triples((2, 1), [(1, 0, 5)])?;
    /// let (users, films) = (Matrix::new((2, 2))?, Matrix::new((1, 1))?);
    /// let graph = Matrix::concat(&[[&users, &likes], [&likes.t(), &films]], &Engine::new()?)?;
    /// assert_eq!(graph.to_triples()?, [(1, 2, 5), (2, 1, 5)]);
    /// # Ok::<(), maskmul::Error>(())
    /// ```
    pub fn concat<'a>(blocks: &[impl AsRef<[&'a Self]>], engine: &Engine) -> Result<Self>
    where
        T: 'a,
    {
        let _operation = burble::operation("concat");
        let mut rows = Vec::new();
        for row in blocks {
            rows.push(row.as_ref().iter().map(|block| block.storage()).collect::<Result<_>>()?);
        }
        let grid = Grid::new(&rows)?;
        let largest = grid.tiles.iter().rev().max_by_key(|tile| tile.storage.core.nnz());
        let layout = largest.map_or(Layout::ByRow, |tile| tile.storage.layout);
        grid.join(layout, Origin::ComputedMatrix, engine).map(Self::wrap)
    }
}

impl<T> Vector<T> {
    /// One or more vectors, end to end.
    pub fn concat(parts: &[&Self], engine: &Engine) -> Result<Self> {
        let rows = parts.iter().map(|part| Ok(vec![part.storage()?])).collect::<Result<Vec<_>>>()?;
        Grid::new(&rows)?.join(Layout::ByColumn, Origin::ComputedVector, engine).map(Self::wrap)
    }
}

/// Blocks that fit together.
struct Grid {
    /// Row by row.
    tiles: Vec<Tile>,
    blocks_per_row: usize,
    shape: (u64, u64),
    ty: Type,
}

impl Grid {
    fn new(rows: &[Vec<&Storage>]) -> Result<Self> {
        let Some(first_row) = rows.first().filter(|row| !row.is_empty()) else {
            return Err(Error::Dimension("there is nothing to concatenate".into()));
        };
        let blocks_per_row = first_row.len();
        let ty = first_row[0].ty();
        let mut tiles = Vec::new();
        let mut corner = Position { row: 0, col: 0 };
        for (i, row) in rows.iter().enumerate() {
            ensure!(
                row.len() == blocks_per_row,
                Dimension,
                "row {i} has {} blocks, and row 0 has {blocks_per_row}",
                row.len()
            );
            let (height, _) = row[0].shape();
            corner.col = 0;
            for (j, &block) in row.iter().enumerate() {
                let (_, width) = first_row[j].shape();
                let (block_rows, block_cols) = block.shape();
                ensure!(
                    block.shape() == (height, width),
                    Dimension,
                    "block ({i}, {j}) is {block_rows}x{block_cols}, but the first blocks of its row and its column make it {height}x{width}"
                );
                ensure!(block.ty() == ty, Domain, "block ({i}, {j}) holds {}, and block (0, 0) holds {ty}", block.ty());
                tiles.push(Tile { corner, storage: block.clone() });
                corner.col = corner.col.saturating_add(width);
            }
            corner.row = corner.row.saturating_add(height);
        }
        ensure!(corner.row.max(corner.col) <= MAX_DIMENSION, TooLarge, "the blocks add up to a dimension of over 2^60");
        Ok(Self { tiles, blocks_per_row, shape: (corner.row, corner.col), ty })
    }

    fn join(&self, layout: Layout, origin: Origin, engine: &Engine) -> Result<Storage> {
        let cores: Vec<Core> = self.tiles.iter().map(|tile| tile.storage.core.clone()).collect();
        let places = cores.iter().map(Core::places).fold(0, usize::saturating_add);
        let cost = || Ok(places as f64 * cost::STREAM_ENTRY);
        engine.execute("concat", Workload::new(&cores, places as u64, &cost), &mut |context| {
            let whole = if context.kernels.traits().uses_host_memory {
                self.join_on_host(context, layout, origin)?
            } else {
                self.join_on_device(context, layout)?
            };
            context.conformed(&whole, origin)
        })
    }

    fn join_on_host(&self, context: Context<'_>, layout: Layout, origin: Origin) -> Result<Storage> {
        let mut tiles = Vec::new();
        for Tile { corner, storage } in self.tiles.iter().filter(|tile| tile.storage.core.nnz() > 0) {
            tiles.push(Tile { corner: *corner, storage: context.in_layout(&storage.fitted()?, layout)? });
        }
        let nnz = tiles.iter().map(|tile| tile.storage.core.nnz()).fold(0, usize::saturating_add);
        let are_dense = nnz > 0 && tiles.iter().all(|tile| tile.storage.is_dense());
        if are_dense && origin.suits_dense_format(self.shape, nnz) && Storage::can_be_dense(self.shape) {
            return Storage::dense_from_tiles(self.shape, layout, &tiles);
        }
        Storage::stitched(self.shape, layout, self.ty, tiles)
    }

    /// The GPU can only lay vectors end to end. So blocks that share their vectors are joined in the other layout, and
    /// the strips that they make are transposed and joined in this one.
    fn join_on_device(&self, context: Context<'_>, layout: Layout) -> Result<Storage> {
        let rows: Vec<&[Tile]> = self.tiles.chunks(self.blocks_per_row).collect();
        let (strips, blocks_per_strip) = layout.order(rows.len(), self.blocks_per_row);
        let mut joined_strips = Vec::new();
        for strip in 0..strips {
            let block = |number: usize| {
                let (i, j) = layout.order(strip, number);
                rows[i][j].storage.clone()
            };
            joined_strips.push(end_to_end(context, layout.other(), (0..blocks_per_strip).map(block))?);
        }
        context.in_layout(&end_to_end(context, layout, joined_strips.into_iter())?, layout)
    }
}

/// Some matrices one below the other, if `layout` is by row, or else side by side.
fn end_to_end(context: Context<'_>, layout: Layout, parts: impl Iterator<Item = Storage>) -> Result<Storage> {
    let by_row = |matrix: Storage| if layout == Layout::ByRow { matrix } else { matrix.transposed() };
    let mut bands = Vec::new();
    let mut first_row = 0;
    for matrix in parts.map(by_row) {
        let (rows, _) = matrix.shape();
        bands.push(Band { first_row, matrix });
        first_row += rows;
    }
    partition::stack(context, bands).map(by_row)
}
