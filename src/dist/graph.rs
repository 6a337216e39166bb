//! A simple graph over all ranks, and its triangles.

use std::path::Path;

use super::{DistMatrix, World, edges};
use crate::algebra::{First, OffDiag, Pair, Plus, Semiring};
use crate::host::{self, GRAIN};
use crate::io::EdgeRules;
use crate::storage::{Axis, PatternView, Values, gather};
use crate::{Engine, Layout, Matrix, Result, burble};

/// An undirected graph without loops, of which each rank holds a strip of the adjacency matrix.
#[derive(Clone, Debug)]
pub struct DistGraph<'w> {
    /// Each tile is sparse, by row, and has no hyperlist.
    adjacency: DistMatrix<'w, bool>,
    vertices: u64,
    edges: u64,
}

impl<'w> DistGraph<'w> {
    /// Reads an edge list or a square matrix as [`Graph`](crate::graph::Graph) does for its triangles. Every rank goes
    /// through the file, and keeps only its share of the edges.
    pub fn read(world: &'w World, path: impl AsRef<Path>, rules: EdgeRules) -> Result<Self> {
        let _operation = burble::on_host("read");
        let host = Engine::host()?;
        world.together(|| {
            let edges::LocalEdges { vertices, matrix } = edges::read(world, path.as_ref(), &rules)?;
            let symmetric = matrix.union(matrix.t(), First).select(OffDiag(0)).eval(&host)?;
            drop(matrix);
            let mut adjacency = DistMatrix::from_parts(world, symmetric, First)?;

            let strip = adjacency.tile.storage.to_layout(Layout::ByRow)?.to_compressed()?;
            let (rows, cols) = strip.shape();
            adjacency.tile.storage = strip.renumber(&Axis::plain(rows), &Axis::plain(cols), &gather)?.into();
            let edges = adjacency.entries()? / 2;
            Ok(Self { adjacency, vertices, edges })
        })
    }

    /// The number of vertices.
    pub fn vertices(&self) -> u64 {
        self.vertices
    }

    /// The number of edges.
    pub fn edges(&self) -> u64 {
        self.edges
    }

    /// As [`Graph::triangles`](crate::graph::Graph::triangles). Every rank gets the count.
    pub fn triangles(&self, engine: &Engine) -> Result<u64> {
        let lower = self.adjacency.world.together(|| self.oriented_by_degree())?;
        lower.mxm(&lower.t(), Semiring::<u64>::new(Plus, Pair)).mask(lower.structure()).reduce(Plus, engine)
    }

    /// As [`Matrix::oriented_by_degree`]. Every rank learns the degree of every vertex.
    fn oriented_by_degree(&self) -> Result<DistMatrix<'w, bool>> {
        let tile = &self.adjacency.tile;
        let strip = tile.storage.core.to_compressed()?;
        let pattern = strip.pattern.host()?;
        let mut local_degrees = Vec::new();
        pattern.list_lengths(0..pattern.vectors(), &mut local_degrees);
        let degrees = self.adjacency.world.all_gather(&local_degrees)?.concat();

        let is_upward = upward_edges(pattern, tile.corner.row as usize, &degrees)?;
        let is_upward = Matrix::<bool>::wrap(tile.storage.with_values(Values::Each(is_upward.into())));
        let oriented = is_upward.filled(true).mask(is_upward.values()).eval(&Engine::host()?)?;
        Ok(self.adjacency.with_local(oriented.storage()?.clone()))
    }
}

/// For each entry of a strip that begins at `first_row`, whether its row comes before its column when the vertices are
/// sorted by degree and then by number.
fn upward_edges(strip: PatternView<'_>, first_row: usize, degrees: &[u32]) -> Result<Vec<bool>> {
    let sort_key = |vertex: usize| u64::from(degrees[vertex]) << 32 | vertex as u64;
    let cuts = strip.cuts(GRAIN);
    let bounds: Vec<usize> = cuts.iter().map(|&row| strip.offset(row)).collect();
    host::assemble(&bounds, &|piece, flags: &mut [bool]| {
        for row in cuts[piece]..cuts[piece + 1] {
            let row_key = sort_key(first_row + row);
            let row_flags = &mut flags[strip.offset(row) - bounds[piece]..];
            for (flag, &col) in row_flags.iter_mut().zip(strip.vector(row)) {
                *flag = row_key < sort_key(col as usize);
            }
        }
    })
}
