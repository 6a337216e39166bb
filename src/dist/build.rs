//! Builds a distributed matrix from a file, or from a part on each rank.

use std::path::Path;

use super::exchange::exchange_parts;
use super::{DistMatrix, World, partition};
use crate::algebra::{Dynamic, ElementOrDynamic, IntoOperator, Operator};
use crate::error::ensure;
use crate::io::{self, EdgeRules, Share};
use crate::storage::{Position, Storage, Tile};
use crate::{Engine, Expr, Layout, Matrix, Result};

/// The share of a file that this rank keeps. It fails for standard input, which only one rank has.
pub(super) fn share_of_file(world: &World, path: &Path) -> Result<Share> {
    ensure!(path != Path::new("-"), "every rank reads the input, so it must be a file and not standard input");
    Ok(Share { reader: world.rank() as u64, readers: world.ranks() as u64 })
}

impl<'w> DistMatrix<'w, Dynamic> {
    /// As [`io::read_matrix_with`]. Every rank goes through the file, and keeps only its share.
    pub fn read(world: &'w World, path: impl AsRef<Path>, rules: EdgeRules) -> Result<Self> {
        let path = path.as_ref();
        world.together(|| {
            let part = io::read_share_of_matrix(path, rules, share_of_file(world, path)?)?;
            let plus = Operator::named("plus", part.element_type())?;
            Self::from_parts(world, part, plus)
        })
    }
}

impl<'w, T: ElementOrDynamic> DistMatrix<'w, T> {
    /// Joins the ranks' parts, which all have the shape of the whole and any of its entries. Where several have one,
    /// `duplicates` combines them in order of rank. Each rank then holds a strip of rows.
    pub fn from_parts(
        world: &'w World,
        part: Matrix<T>,
        duplicates: impl IntoOperator<T, Output = T> + Clone,
    ) -> Result<Self> {
        world.together(|| {
            let shape = part.shape();
            let ty = part.element_type();
            ensure_parts_agree(world, &part)?;
            let output = duplicates.clone().into_operator().function.output;
            ensure!(output == ty, Domain, "the operator for duplicates gives {output}, and the matrix holds {ty}");

            // Each copy of the entries is dropped as soon as the next has been made.
            let local =
                Tile { corner: Position { row: 0, col: 0 }, storage: part.storage()?.to_layout(Layout::ByRow)? };
            drop(part);
            let strips = partition::strips(world, shape, &local)?;
            let received = exchange_parts(world, &local, &strips)?;
            drop(local);

            // Every rank's part has the shape of the whole, so each one that was received has that of the strip.
            let strip = &strips[world.rank()];
            let storage = match union_of(received, duplicates) {
                Some(union) => union.eval(&Engine::host()?)?.storage()?.clone(),
                None => Storage::empty(strip.shape(), Layout::ByRow, ty)?,
            };
            Ok(Self::new(world, shape, Tile { corner: strip.corner(), storage }))
        })
    }
}

/// Fails on each rank whose part differs in shape or type from that of rank 0.
fn ensure_parts_agree<T>(world: &World, part: &Matrix<T>) -> Result<()> {
    let (rows, cols) = part.shape();
    let here = format!("{rows}x{cols} of {}", part.element_type());
    let descriptions = world.all_gather(here.as_bytes())?;
    let first = String::from_utf8_lossy(&descriptions[0]);
    ensure!(here == first, Dimension, "its part of a matrix is {here}, and that of rank 0 is {first}");
    Ok(())
}

/// The eWiseAdd of tiles of one shape, or `None` if there are none. Neighbours are added in pairs, round after round,
/// so an entry is copied a logarithmic number of times.
fn union_of<T: ElementOrDynamic>(
    tiles: Vec<Tile>,
    operator: impl IntoOperator<T, Output = T> + Clone,
) -> Option<Expr<T, 2>> {
    let mut terms: Vec<Expr<T, 2>> = tiles.into_iter().map(|tile| Matrix::wrap(tile.storage).into()).collect();
    while terms.len() > 1 {
        let add_pair = |pair: &[Expr<T, 2>]| match pair.get(1) {
            Some(second) => pair[0].union(second, operator.clone()),
            None => pair[0].clone(),
        };
        terms = terms.chunks(2).map(add_pair).collect();
    }
    terms.pop()
}
