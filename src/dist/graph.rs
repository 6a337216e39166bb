//! A simple graph over all ranks, and its triangles.

use std::path::Path;

use super::{DistMatrix, World};
use crate::algebra::{First, OffDiag, Pair, Plus, Semiring};
use crate::error::ensure;
use crate::graph::build::{edges_of_dense, ensure_square};
use crate::host::{self, GRAIN};
use crate::io::{self, Content, EdgeList, EdgeRules, StatedVertices, Weights};
use crate::named::renumber;
use crate::storage::{Axis, MAX_LOCAL_INDICES, Tile, Values, gather};
use crate::{AnyMatrix, Engine, Error, Layout, Matrix, Result};

/// An undirected graph without loops, of which each rank holds a strip of the adjacency matrix.
#[derive(Clone, Debug)]
pub struct DistGraph<'w> {
    /// Sparse, by row, with no labels.
    adjacency: DistMatrix<'w, bool>,
    vertices: u64,
    edges: u64,
}

impl<'w> DistGraph<'w> {
    /// Reads an edge list or a square matrix as [`Graph`](crate::graph::Graph) does for its triangles. Every rank goes
    /// through the file, and keeps only its share of the edges.
    pub fn read(world: &'w World, path: impl AsRef<Path>, rules: EdgeRules) -> Result<Self> {
        let (path, host) = (path.as_ref(), Engine::host()?);
        world.together(|| {
            world.check_path(path)?;
            let share = io::read_share(path, &rules, Weights::Ignored, world.share())?;
            let (vertices, part) = match share.content {
                Content::Edges(edges) => world.listed(edges),
                Content::Matrix { .. } if rules.bipartite => Err(no_bipartite()),
                Content::Matrix { matrix, .. } => {
                    let edges = if share.is_dense { edges_of_dense(&matrix)? } else { matrix };
                    world.pattern(&edges).map(|own| (edges.shape().0, own))
                }
            }
            .map_err(io::in_file(path))?;
            let both_ways = part.union(part.t(), First).select(OffDiag(0)).eval(&host)?;
            drop(part);
            let mut adjacency = DistMatrix::from_parts(world, both_ways, First)?;
            let own = &adjacency.tile.storage;
            let [rows, cols] = [own.shape().0, own.shape().1].map(Axis::plain);
            adjacency.tile.storage = own.to_compressed()?.to_layout(Layout::ByRow)?.renumber(&rows, &cols, &gather)?;
            Ok(Self { edges: adjacency.entries()? / 2, adjacency, vertices })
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

    /// As [`Matrix::oriented_by_degree`], for which every rank learns every degree.
    fn oriented_by_degree(&self) -> Result<DistMatrix<'w, bool>> {
        let DistMatrix { world, shape, tile: Tile { corner, storage }, .. } = &self.adjacency;
        let (pattern, mut own) = (storage.core.pattern().expect("it was compressed").host()?, Vec::new());
        pattern.list_lengths(0..pattern.vectors(), &mut own);
        let (degrees, cuts) = (world.all_gather(&own)?.concat(), pattern.cuts(GRAIN));
        let bounds: Vec<usize> = cuts.iter().map(|&vector| pattern.offset(vector)).collect();
        let leads = host::assemble(&bounds, &|piece, places: &mut [bool]| {
            let order = |vertex: usize| u64::from(degrees[vertex]) << 32 | vertex as u64;
            for vector in cuts[piece]..cuts[piece + 1] {
                let (own, places) =
                    (order(corner[0] as usize + vector), &mut places[pattern.offset(vector) - bounds[piece]..]);
                places
                    .iter_mut()
                    .zip(pattern.vector(vector))
                    .for_each(|(place, &other)| *place = own < order(other as usize));
            }
        })?;
        let leads = Matrix::<bool>::wrap(storage.with_values(Values::Each(leads.into())));
        let kept = leads.filled(true).mask(leads.values()).eval(&Engine::host()?)?;
        Ok(DistMatrix::new(world, *shape, Tile { corner: *corner, storage: kept.storage()?.clone() }))
    }
}

fn no_bipartite() -> Error {
    Error::Invalid("a bipartite graph has no triangles, so it is not shared among ranks".into())
}

impl World {
    /// The number of vertices of a list, and this rank's edges.
    fn listed(&self, edges: EdgeList) -> Result<(u64, Matrix<bool>)> {
        if edges.bipartite {
            return Err(no_bipartite());
        }
        let (count, stated) = match edges.vertices {
            StatedVertices::Range(ids) => (Some(ids.end - ids.start), Vec::new()),
            StatedVertices::List(ids) => (None, ids),
            StatedVertices::None => (edges.labels.map(|labels| labels.len() as u64), Vec::new()),
        };
        let own = self.renumbered([edges.sources, edges.targets], stated)?;
        Ok((count.unwrap_or(own.shape().0), own))
    }

    /// This rank's edges of a matrix, on vertices that are few enough to have a slot each.
    fn pattern(&self, part: &AnyMatrix) -> Result<Matrix<bool>> {
        ensure_square(part.shape())?;
        let (size, entries) = (part.shape().0, self.all_gather(&[part.entries()])?.concat().iter().sum::<u64>());
        let edges = part.filled(true);
        if Axis::needs_hyperlist(size, entries as usize) {
            let (sources, targets) = edges.iter()?.map(|(source, target, _)| (source, target)).unzip();
            return self.renumbered([sources, targets], Vec::new());
        }
        Ok(edges)
    }

    /// The matrix of this rank's edges, with a row for each id that any rank has or that is `stated`, in ascending
    /// order.
    fn renumbered(&self, mut ends: [Vec<u64>; 2], stated: Vec<u64>) -> Result<Matrix<bool>> {
        let own = renumber(&mut ends.each_mut().map(Vec::as_mut_slice));
        let mut ids = stated;
        // One rank's ids at a time, since each may have nearly all.
        for rank in 0..self.ranks() {
            ids.append(&mut self.all_gather(if rank == self.rank() { &own } else { &[] })?[rank]);
            ids.sort();
            ids.dedup();
        }
        let size = ids.len() as u64;
        ensure!(size <= MAX_LOCAL_INDICES, TooLarge, "a graph can have edges at {MAX_LOCAL_INDICES} vertices at most");
        let rows = host::tabulate(own.len(), |k| ids.partition_point(|&id| id < own[k]) as u64)?;
        ends.iter_mut().flatten().for_each(|end| *end = rows[*end as usize]);
        Matrix::from_coordinates((size, size), [&ends[0], &ends[1]], &vec![true; ends[0].len()], First)
    }
}
