//! Gives a matrix other hyperlists, which changes the local indices in its core and nothing else.

use crate::storage::{Array, Axis, Compressed, Storage};
use crate::{Result, host};

/// Does what [`gather`] does, on whichever back end has the arrays.
type Gather<'a> = dyn Fn(&Array, &Array) -> Result<Array> + 'a;

/// `table[position]` for each of `positions`, which are `u32`, on the host.
pub(crate) fn gather(table: &Array, positions: &Array) -> Result<Array> {
    let positions = positions.host::<u32>()?;
    table.gather(positions.len(), |k| positions[k] as usize)
}

impl Storage {
    /// The same matrix under other axes, which must have a local index for every row and column that has an entry. A
    /// dense matrix has no hyperlists, and is returned as it is.
    pub(crate) fn renumber(&self, major: &Axis, minor: &Axis, gather: &Gather<'_>) -> Result<Self> {
        match self.as_compressed() {
            Some(compressed) => Ok(compressed.renumber(major, minor, gather)?.into()),
            None => Ok(self.clone()),
        }
    }

    /// The same square matrix, with one hyperlist for its rows and its columns, or none.
    pub(crate) fn with_shared_axis(&self) -> Result<Self> {
        let axis = self.major.union(&self.minor)?;
        self.renumber(&axis, &axis, &gather)
    }
}

impl Storage<Compressed> {
    /// The same matrix under other axes, which must have a local index for every row and column that has an entry.
    pub(crate) fn renumber(&self, major: &Axis, minor: &Axis, gather: &Gather<'_>) -> Result<Self> {
        let mut pattern = self.core.pattern.clone();
        if let Some(ranks) = major.ranks_in(&self.major)? {
            pattern.offsets = gather(&pattern.offsets, &ranks)?;
        }
        if let Some(table) = self.minor.local_indices_in(minor)? {
            pattern.indices = gather(&table, &pattern.indices)?;
        }
        let core = Compressed { width: minor.local_len(), pattern, values: self.core.values.clone() };
        Ok(Self { layout: self.layout, major: major.clone(), minor: minor.clone(), core })
    }

    /// The same matrix with hyperlists that suit its nnz. One that is no longer needed goes, and one that is over twice
    /// as long as nnz is pruned to the indices in use.
    pub(crate) fn trimmed(&self) -> Result<Self> {
        let nnz = self.core.nnz();
        let trim = |axis: &Axis, pruned: fn(&Self) -> Result<Axis>| match axis.hyperlist {
            Some(_) if !Axis::needs_hyperlist(axis.len, nnz) => Ok(Axis::plain(axis.len)),
            Some(_) if axis.local_len() > 2 * nnz => pruned(self),
            _ => Ok(axis.clone()),
        };
        let major = trim(&self.major, Self::used_major)?;
        let minor = trim(&self.minor, Self::used_minor)?;
        self.renumber(&major, &minor, &gather)
    }

    /// The major axis, with a hyperlist of just the vectors that have entries.
    pub(crate) fn used_major(&self) -> Result<Axis> {
        let pattern = self.core.pattern.host()?;
        let used = (0..pattern.vectors()).filter(|&vector| !pattern.range(vector).is_empty());
        Axis::with_hyperlist(self.major.len, used.map(|vector| self.major.global_index(vector)).collect())
    }

    /// The minor axis, with a hyperlist of just the indices that entries have.
    pub(crate) fn used_minor(&self) -> Result<Axis> {
        let indices = self.core.pattern.host()?.indices;
        let used = host::tabulate(indices.len(), |entry| self.minor.global_index(indices[entry] as usize))?;
        Axis::with_hyperlist(self.minor.len, used)
    }
}
