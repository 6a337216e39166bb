//! Synchronous label propagation (Raghavan, Albert and Kumara, 2007), as LDBC Graphalytics defines it.
//!
//! In a *round*, each vertex takes the label that most of its *voters* had before the round, and of several such labels
//! the smallest. A vertex whose voters have no label keeps its own.
//!
//! Labels need not settle, but in the end they alternate between two states. So both back ends write each round over the
//! labels of two rounds before, and stop when that changes none.

use crate::storage::{Array, Pattern};
use crate::{Result, burble};

/// The label of a vertex that has none.
pub(crate) const NO_LABEL: u32 = u32::MAX;

/// One or more rounds of label propagation, on a square pattern that has entries.
pub(crate) struct Vote<'a> {
    /// Vector `v` lists voters of vertex `v`.
    pub(crate) edges: &'a Pattern,
    /// The transpose, which lists further voters. It is `None` if the pattern is symmetric.
    pub(crate) transposed: Option<&'a Pattern>,
    /// A `u32` for each vertex.
    pub(crate) labels: &'a Array,
    pub(crate) rounds: u64,
    /// Hears of the rounds that have been taken, and of their total.
    pub(crate) progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl Vote<'_> {
    /// The number of voters of all the vertices.
    pub(crate) fn voters(&self) -> usize {
        self.edges.nnz() + self.transposed.map_or(0, Pattern::nnz)
    }

    /// Takes the rounds, and returns the last labels. `first` and `second` both begin as the job's labels.
    ///
    /// `round(number, latest, earlier)` writes the next labels over `earlier`, and says whether that changed any.
    pub(crate) fn take_rounds<Labels>(
        &self,
        first: Labels,
        second: Labels,
        mut round: impl FnMut(u64, &Labels, &mut Labels) -> Result<bool>,
    ) -> Result<Labels> {
        let mut latest = first;
        let mut earlier = second;
        for number in 0..self.rounds {
            (self.progress)(number, self.rounds);
            let has_changed = round(number, &latest, &mut earlier)?;
            std::mem::swap(&mut latest, &mut earlier);
            if !has_changed {
                burble::say!("labels repeat", number + 1, "the labels repeat after {} rounds", number + 1);
                let remaining = self.rounds - (number + 1);
                return Ok(if remaining.is_multiple_of(2) { latest } else { earlier });
            }
        }
        Ok(latest)
    }
}
