//! Benchmark graphs. A name and a seed give the same graph on every machine.

mod families;

use std::str::FromStr;

use rayon::prelude::*;

use crate::{Error, Layout, Matrix, Result, burble, host};
use families::{Family, Random};

const MAX_SCALE: u32 = 28;
/// While the matrix is built, an entry has a value and two copies of its column.
const BUILD_BYTES_PER_ENTRY: u128 = 16;
/// No stage keeps more than three words for a vertex.
const BYTES_PER_VERTEX: u128 = 24;

/// A benchmark graph, named by its family and the log2 of its vertices, as in `kron20`.
///
/// | Family | Graph |
/// |---|---|
/// | `kron` | Graph500's Kronecker graph, 16 draws a vertex, with shuffled ids |
/// | `urand` | Uniformly random, 16 draws a vertex |
/// | `mesh` | A 27-point stencil on a periodic grid |
/// | `road` | A plane grid with 30% of its links missing and 5% diagonals |
/// | `collab` | Overlapping cliques of 4 to 128 vertices |
///
/// A graph that the memory cannot hold is an [`Error::OutOfMemory`].
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    family: Family,
    scale: u32,
    seed: u64,
}

/// An entry's row and column in one word, so that keys sort by row and then by column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Zeroable)]
struct Key(u64);

impl Key {
    fn new(row: u64, col: u64) -> Self {
        Self(row << 32 | col)
    }

    fn row(self) -> u64 {
        self.0 >> 32
    }

    fn col(self) -> u64 {
        self.0 & u64::from(u32::MAX)
    }
}

impl FromStr for Workload {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        for family in Family::ALL {
            if let Some(Ok(scale @ ..=MAX_SCALE)) = name.strip_prefix(family.name()).map(str::parse) {
                return Ok(Self { family, scale, seed: 0 });
            }
        }
        let families = Family::ALL.map(Family::name).join(", ");
        Err(Error::UnknownName {
            kind: "workload",
            name: name.into(),
            choices: format!("use one of {families} and a scale up to {MAX_SCALE}, as in kron20"),
        })
    }
}

impl Workload {
    /// Another graph of the same kind. The default seed is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The symmetric matrix, with no diagonal and with `A(i, j) = 1 + (i + j) % 7`.
    pub fn matrix(self) -> Result<Matrix<f64>> {
        let _operation = burble::on_host("generate");
        let nnz = 2 * self.draws() * self.family.distinct_percent() / 100;
        self.ensure_room(BUILD_BYTES_PER_ENTRY * u128::from(nnz))?;
        self.weighted(self.keys()?)
    }

    /// The graph renumbered in ascending order of (degree, id), with each edge once, from lower to higher.
    pub fn oriented(self) -> Result<Matrix<f64>> {
        let _operation = burble::on_host("generate");
        let mut keys = self.keys()?;
        let rank = self.ranks_by_degree(&keys)?;
        keys.par_iter_mut().for_each(|key| *key = Key::new(rank[key.row() as usize], rank[key.col() as usize]));
        drop(rank);
        keys.retain(|key| key.row() < key.col());
        keys.shrink_to_fit();
        keys.par_sort_unstable();
        self.weighted(keys)
    }

    fn vertices(self) -> usize {
        1 << self.scale
    }

    /// The edges that are drawn, with loops and repeats.
    fn draws(self) -> u64 {
        self.family.draws(self.scale)
    }

    fn ensure_room(self, entry_bytes: u128) -> Result<()> {
        host::ensure_room_for_job(entry_bytes + BYTES_PER_VERTEX * self.vertices() as u128)
    }

    /// The entries of the symmetric matrix, sorted and distinct.
    fn keys(self) -> Result<Vec<Key>> {
        self.ensure_room(2 * u128::from(self.draws()) * size_of::<Key>() as u128)?;
        let mut keys = host::reserved(2 * self.draws() as usize)?;
        self.family.draw(self.scale, Random::new(self.seed), &mut |count, edge| {
            let start = keys.len();
            keys.resize(start + 2 * count as usize, Key(0));
            keys[start..].par_chunks_exact_mut(2).enumerate().for_each(|(number, both_ways)| {
                let (i, j) = edge(number as u64);
                both_ways.copy_from_slice(&[Key::new(i, j), Key::new(j, i)]);
            });
        })?;
        keys.retain(|key| key.row() != key.col());
        keys.par_sort_unstable();
        keys.dedup();
        keys.shrink_to_fit();
        Ok(keys)
    }

    fn row_offsets(self, keys: &[Key]) -> Result<Vec<usize>> {
        host::tabulate(self.vertices() + 1, |row| keys.partition_point(|key| key.row() < row as u64))
    }

    /// Each vertex's place in ascending order of (degree, id).
    fn ranks_by_degree(self, keys: &[Key]) -> Result<Vec<u64>> {
        let offsets = self.row_offsets(keys)?;
        let mut order = host::tabulate(self.vertices(), |vertex| vertex)?;
        order.par_sort_unstable_by_key(|&vertex| (offsets[vertex + 1] - offsets[vertex], vertex));
        let mut ranks = host::zeroed(self.vertices())?;
        for (rank, vertex) in order.into_iter().enumerate() {
            ranks[vertex] = rank as u64;
        }
        Ok(ranks)
    }

    /// The keys are dropped before the values are made, so that the two never take memory together.
    fn weighted(self, keys: Vec<Key>) -> Result<Matrix<f64>> {
        let offsets = self.row_offsets(&keys)?;
        let columns = host::tabulate(keys.len(), |position| keys[position].col() as u32)?;
        drop(keys);
        let values = host::in_pieces(columns.len(), &|start, values: &mut [f64]| {
            let mut row = offsets.partition_point(|&offset| offset <= start) - 1;
            for (position, value) in (start..).zip(values) {
                while offsets[row + 1] <= position {
                    row += 1;
                }
                *value = (1 + (row + columns[position] as usize) % 7) as f64;
            }
        })?;
        let order = self.vertices() as u64;
        Matrix::from_compressed((order, order), Layout::ByRow, &offsets, &columns, values)
    }
}
