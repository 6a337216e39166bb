//! Reads one rank's share of a graph's edges, with the vertices numbered alike on every rank.

use std::path::Path;

use super::World;
use super::build::share_of_file;
use super::matrix::sum_over_ranks;
use crate::algebra::First;
use crate::error::ensure;
use crate::graph::build::{edges_of_dense, ensure_square};
use crate::io::{self, Content, EdgeList, EdgeRules, StatedVertices, Weights};
use crate::named::renumber;
use crate::storage::{Axis, MAX_LOCAL_INDICES};
use crate::{AnyMatrix, Error, Matrix, Result, host};

pub(super) struct LocalEdges {
    /// The number of vertices in the whole graph. Those with no edge may have no row in `matrix`.
    pub(super) vertices: u64,
    /// This rank's edges, in a square matrix whose dimension is small enough to need no hyperlist.
    pub(super) matrix: Matrix<bool>,
}

pub(super) fn read(world: &World, path: &Path, rules: &EdgeRules) -> Result<LocalEdges> {
    let share = io::read_share(path, rules, Weights::Ignored, share_of_file(world, path)?)?;
    let edges = match share.content {
        Content::Edges(list) => of_list(world, list),
        Content::Matrix { .. } if rules.bipartite => Err(no_bipartite()),
        Content::Matrix { matrix, .. } if share.is_dense => of_matrix(world, &edges_of_dense(&matrix)?),
        Content::Matrix { matrix, .. } => of_matrix(world, &matrix),
    };
    edges.map_err(io::in_file(path))
}

fn no_bipartite() -> Error {
    Error::Invalid("a bipartite graph has no triangles, so it is not shared among ranks".into())
}

fn of_list(world: &World, list: EdgeList) -> Result<LocalEdges> {
    if list.bipartite {
        return Err(no_bipartite());
    }
    let (stated_count, stated_ids) = match list.vertices {
        StatedVertices::Range(ids) => (Some(ids.end - ids.start), Vec::new()),
        StatedVertices::List(ids) => (None, ids),
        StatedVertices::None => (list.labels.map(|names| names.len() as u64), Vec::new()),
    };
    let matrix = renumbered(world, list.sources, list.targets, stated_ids)?;
    Ok(LocalEdges { vertices: stated_count.unwrap_or(matrix.shape().0), matrix })
}

fn of_matrix(world: &World, part: &AnyMatrix) -> Result<LocalEdges> {
    ensure_square(part.shape())?;
    let (vertices, _) = part.shape();
    let nnz = sum_over_ranks(world, part.entries())?;
    let mut matrix = part.filled(true);
    if Axis::needs_hyperlist(vertices, nnz as usize) {
        let (sources, targets) = matrix.iter()?.map(|(source, target, _)| (source, target)).unzip();
        matrix = renumbered(world, sources, targets, Vec::new())?;
    }
    Ok(LocalEdges { vertices, matrix })
}

/// The matrix of this rank's edges. It has a row for each id that is stated or that any rank has, in ascending order.
fn renumbered(
    world: &World,
    mut sources: Vec<u64>,
    mut targets: Vec<u64>,
    stated_ids: Vec<u64>,
) -> Result<Matrix<bool>> {
    // This replaces each id in the two lists by its index in `local_ids`.
    let local_ids = renumber(&mut [sources.as_mut_slice(), targets.as_mut_slice()]);
    let mut all_ids = stated_ids;
    // The ranks send their ids one at a time, since each may have nearly all of them.
    for rank in 0..world.ranks() {
        let sent: &[u64] = if rank == world.rank() { &local_ids } else { &[] };
        all_ids.append(&mut world.all_gather(sent)?[rank]);
        all_ids.sort();
        all_ids.dedup();
    }
    let size = all_ids.len() as u64;
    ensure!(size <= MAX_LOCAL_INDICES, TooLarge, "a graph can have edges at {MAX_LOCAL_INDICES} vertices at most");
    let row_of = host::tabulate(local_ids.len(), |k| all_ids.partition_point(|&id| id < local_ids[k]) as u64)?;
    for vertex in sources.iter_mut().chain(&mut targets) {
        *vertex = row_of[*vertex as usize];
    }
    Matrix::from_coordinates((size, size), [&sources, &targets], &vec![true; sources.len()], First)
}
