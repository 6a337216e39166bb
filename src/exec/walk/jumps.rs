//! Checks the seeds that a walk jumps to, and lays those of several walks side by side.

use crate::error::ensure;
use crate::kernel::Seeds;
use crate::storage::Axis;
use crate::{Result, Vector};

/// The rows that a walk jumps to, in ascending order, each with its part of the jumps. The parts add up to 1.
pub(super) struct Jumps(Vec<(u64, f64)>);

impl Jumps {
    pub(super) fn new(seeds: &Vector<f64>, rows: u64) -> Result<Self> {
        let size = seeds.size();
        ensure!(size == rows, Dimension, "the seeds are a vector of size {size}, and the matrix has {rows} rows");
        let mut listed: Vec<(u64, f64)> = seeds.iter()?.filter(|&(_, weight)| weight != 0.0).collect();
        ensure!(!listed.is_empty(), Domain, "a random walk needs at least one seed with a weight above zero");
        let mut greatest = 0.0;
        for &(row, weight) in &listed {
            let is_allowed = weight.is_finite() && weight > 0.0;
            ensure!(is_allowed, Domain, "a seed needs a finite weight that is not negative, and {row} has {weight}");
            greatest = weight.max(greatest);
        }
        // Dividing by the greatest weight first keeps the total from overflowing.
        let total: f64 = listed.iter().map(|&(_, weight)| weight / greatest).sum();
        for (_, weight) in &mut listed {
            *weight = *weight / greatest / total;
        }
        Ok(Self(listed))
    }

    pub(super) fn to_vector(&self, rows: u64) -> Result<Vector<f64>> {
        Vector::from_pairs(rows, self.0.iter().copied())
    }

    /// The seeds of some walks. A row may repeat.
    pub(super) fn rows(walks: &[Self]) -> impl Iterator<Item = u64> {
        walks.iter().flat_map(|walk| &walk.0).map(|&(row, _)| row)
    }

    /// An axis with a local index for each seed of some walks.
    pub(super) fn axis(walks: &[Self], rows: u64) -> Result<Axis> {
        Axis::with_hyperlist(rows, Self::rows(walks).collect())
    }

    /// The seeds of a job of `width` columns, whose vertices are the local indices of `axis`.
    pub(super) fn side_by_side(walks: &[Self], width: usize, axis: &Axis) -> Seeds {
        let mut listed = Vec::new();
        for (walk, column) in walks.iter().zip(0..) {
            let place = |row| u64::from(axis.local_index(row)) * width as u64 + column;
            listed.extend(walk.0.iter().map(|&(row, weight)| (place(row), weight)));
        }
        listed.sort_by_key(|&(place, _)| place);
        let (places, weights): (Vec<u64>, Vec<f64>) = listed.into_iter().unzip();
        Seeds { places: places.into(), weights: weights.into() }
    }
}
