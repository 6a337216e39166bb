//! Gives a matrix other hyperlists, which changes the local indices in its core and nothing else.

use crate::Result;
use crate::storage::{Array, Axis, Compressed, Pattern, PatternView, Storage};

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
        let fitted = self.fitted()?;
        let axis = fitted.major.union(&fitted.minor)?;
        fitted.renumber(&axis, &axis, &gather)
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

    /// As [`Self::renumber`] on the host, where the axes may be longer than the matrix's own. Of the arrays, it reads
    /// only the offsets unless the minor hyperlist changes.
    pub(crate) fn lengthened(&self, major: &Axis, minor: &Axis) -> Result<Self> {
        let mut matrix = self.clone();
        if major.hyperlist.is_none() && self.major.hyperlist.is_none() && major.len > self.major.len {
            let old = PatternView::of_offsets(&self.core.pattern.offsets)?;
            let offset = |vector: usize| old.offset(vector.min(old.vectors()));
            matrix.core.pattern = Pattern::tabulate(major.local_len(), offset, self.core.pattern.indices.clone())?;
            matrix.major = major.clone();
        }
        matrix.renumber(major, minor, &gather)
    }

    /// The same matrix with hyperlists that suit its nnz. One that is no longer needed goes, and one that is over twice
    /// as long as nnz is pruned to the indices in use.
    pub(crate) fn trimmed(&self) -> Result<Self> {
        let nnz = self.core.nnz();
        let unless_needless = |axis: &Axis| match axis.hyperlist {
            Some(_) if !Axis::needs_hyperlist(axis.len, nnz) => Axis::plain(axis.len),
            _ => axis.clone(),
        };
        let is_too_long = |axis: &Axis| axis.hyperlist.is_some() && axis.local_len() > 2 * nnz;
        let mut matrix = self.renumber(&unless_needless(&self.major), &unless_needless(&self.minor), &gather)?;
        if is_too_long(&matrix.major) {
            matrix = matrix.with_used_major()?;
        }
        if is_too_long(&matrix.minor) {
            matrix = matrix.with_used_minor()?;
        }
        Ok(matrix)
    }
}
