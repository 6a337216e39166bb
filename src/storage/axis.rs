//! One dimension of a matrix, and the 32-bit local indices that stand for its rows or columns.

use std::ops::Range;
use std::sync::Arc;

use rayon::slice::ParallelSliceMut;

use crate::burble::Timer;
use crate::error::ensure;
use crate::storage::Array;
use crate::{Result, host};

/// The largest dimension.
pub const MAX_DIMENSION: u64 = 1 << 60;
/// The limit on the number of an axis's local indices. The few values above it are sentinels in the kernels.
pub(crate) const MAX_LOCAL_INDICES: u64 = (1 << 32) - 16;
/// Stands in for the local index of a row or column that is not in the hyperlist.
pub(crate) const NO_LOCAL_INDEX: u32 = u32::MAX;

/// The rows or the columns of a matrix. An index into `0..len` is called global.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) len: u64,
    /// The global index of each local index, in ascending order. Without it, local and global indices are equal.
    pub(crate) hyperlist: Option<Arc<Vec<u64>>>,
}

/// A numbering of the indices of two axes that keeps their order, and gives an index that both have one number.
pub(crate) struct CommonNumbering {
    /// Every number is below this. Some may be unused.
    pub(crate) width: usize,
    /// The number of each local index of the left axis, or `None` if its local indices are those numbers.
    pub(crate) left_table: Option<Array>,
    /// The same for the right axis.
    pub(crate) right_table: Option<Array>,
}

/// Where an index of one axis falls in another.
struct Search {
    /// Its local index in the first axis.
    local: usize,
    /// How many local indices of the other axis stand for a lower index.
    rank: usize,
    /// True if the other axis has it too, in which case `rank` is its local index there.
    is_found: bool,
}

impl Axis {
    /// An axis with no hyperlist.
    pub(crate) fn plain(len: u64) -> Self {
        Self { len, hyperlist: None }
    }

    /// The axis whose hyperlist has `indices`, which may be in any order and may repeat.
    pub(crate) fn with_hyperlist(len: u64, mut indices: Vec<u64>) -> Result<Self> {
        if indices.len() > host::GRAIN {
            indices.par_sort_unstable()
        } else {
            indices.sort_unstable()
        }
        indices.dedup();
        indices.shrink_to_fit();
        ensure!(
            indices.len() as u64 <= MAX_LOCAL_INDICES,
            TooLarge,
            "a matrix can have entries in at most {MAX_LOCAL_INDICES} rows and as many columns"
        );
        Ok(Self { len, hyperlist: Some(Arc::new(indices)) })
    }

    /// The number of local indices.
    pub(crate) fn local_len(&self) -> usize {
        match &self.hyperlist {
            Some(hyperlist) => hyperlist.len(),
            None => self.len as usize,
        }
    }

    #[inline]
    pub(crate) fn global_index(&self, local: usize) -> u64 {
        match &self.hyperlist {
            Some(hyperlist) => hyperlist[local],
            None => local as u64,
        }
    }

    /// As [`Self::global_index`], and `len` for the local index one past the last.
    #[inline]
    pub(super) fn global_index_or_end(&self, local: usize) -> u64 {
        if local < self.local_len() { self.global_index(local) } else { self.len }
    }

    /// The local index of a global index below `len`, or [`NO_LOCAL_INDEX`].
    #[inline]
    pub(crate) fn local_index(&self, global: u64) -> u32 {
        let Some(hyperlist) = &self.hyperlist else { return global as u32 };
        match hyperlist.binary_search(&global) {
            Ok(local) => local as u32,
            Err(_) => NO_LOCAL_INDEX,
        }
    }

    /// How many local indices stand for a global index below this one.
    pub(crate) fn local_indices_below(&self, global: u64) -> usize {
        match &self.hyperlist {
            Some(hyperlist) => hyperlist.partition_point(|&listed| listed < global),
            None => global as usize,
        }
    }

    /// The axis of a range of global indices, numbered from its start, and the local indices that the range has here.
    pub(crate) fn window(&self, range: &Range<u64>) -> (Self, Range<usize>) {
        let locals = self.local_indices_below(range.start)..self.local_indices_below(range.end);
        if *range == (0..self.len) {
            return (self.clone(), locals);
        }
        let mut window = Self::plain(range.end - range.start);
        if let Some(hyperlist) = &self.hyperlist {
            let shifted = hyperlist[locals.clone()].iter().map(|global| global - range.start);
            window.hyperlist = Some(Arc::new(shifted.collect()));
        }
        (window, locals)
    }

    /// An axis of `len` with a local index for each one of some shorter axes. Each of those comes with the global
    /// index at which it begins.
    pub(crate) fn covering<'a>(len: u64, parts: impl Iterator<Item = (u64, &'a Self)> + Clone) -> Result<Self> {
        let in_use = parts.clone().map(|(_, part)| part.local_len()).sum();
        if !Self::needs_hyperlist(len, in_use) {
            return Ok(Self::plain(len));
        }
        let mut indices = Vec::with_capacity(in_use);
        for (first, part) in parts {
            indices.extend((0..part.local_len()).map(|local| first + part.global_index(local)));
        }
        Self::with_hyperlist(len, indices)
    }

    /// An axis with a local index for every global index that has one in either.
    pub(crate) fn union(&self, other: &Self) -> Result<Self> {
        let Some(hyperlist) = &self.hyperlist else { return Ok(self.clone()) };
        let Some(other_hyperlist) = &other.hyperlist else { return Ok(other.clone()) };
        if hyperlist.len() < other_hyperlist.len() {
            return other.union(self);
        }
        let _timer = Timer::host("merge hyperlists");
        if hyperlist == other_hyperlist {
            return Ok(self.clone());
        }
        let is_shared = other.search_in(self, other.local_len(), |search| search.is_found.into())?;
        let mut missing = Vec::new();
        for (&global, is_shared) in other_hyperlist.iter().zip(is_shared) {
            if is_shared == 0 {
                missing.push(global);
            }
        }
        if missing.is_empty() {
            return Ok(self.clone());
        }
        let mut indices = [&hyperlist[..], &missing].concat();
        // A stable sort merges two ascending runs in one pass.
        indices.sort();
        Self::with_hyperlist(self.len, indices)
    }

    /// The axis with a local index for some more global indices, which may be in any order and may repeat.
    pub(crate) fn including(&self, indices: impl Iterator<Item = u64>) -> Result<Self> {
        match self.hyperlist {
            Some(_) => self.union(&Self::with_hyperlist(self.len, indices.collect())?),
            None => Ok(self.clone()),
        }
    }

    /// A table from each local index here to the one in `other` for the same global index, or to [`NO_LOCAL_INDEX`].
    /// It is `None` if the two axes have the same local indices.
    pub(crate) fn local_indices_in(&self, other: &Self) -> Result<Option<Array>> {
        if self.hyperlist == other.hyperlist {
            return Ok(None);
        }
        let local_in_other = |search: Search| if search.is_found { search.rank as u32 } else { NO_LOCAL_INDEX };
        Ok(Some(self.search_in(other, self.local_len(), local_in_other)?.into()))
    }

    /// For each local index here, and then for the end of the axis, how many local indices of `other` come before it.
    /// It is `None` if the two axes have the same local indices.
    pub(crate) fn ranks_in(&self, other: &Self) -> Result<Option<Array>> {
        if self.hyperlist == other.hyperlist {
            return Ok(None);
        }
        if let (None, Some(hyperlist)) = (&self.hyperlist, &other.hyperlist) {
            return Ok(Some(ranks_of_all(hyperlist, self.local_len() + 1)?.into()));
        }
        Ok(Some(self.search_in(other, self.local_len() + 1, |search| search.rank as u32)?.into()))
    }

    /// Numbers this axis, which is the left one, alike with `right`. It costs less than their [`Self::union`].
    pub(crate) fn common_numbering(&self, right: &Self) -> Result<CommonNumbering> {
        if self.hyperlist == right.hyperlist || self.hyperlist.is_none() {
            let right_table = right.local_indices_in(self)?;
            return Ok(CommonNumbering { width: self.local_len(), left_table: None, right_table });
        }
        if right.hyperlist.is_none() {
            let left_table = self.local_indices_in(right)?;
            return Ok(CommonNumbering { width: right.local_len(), left_table, right_table: None });
        }
        let width = self.local_len() + right.local_len();
        ensure!(
            width as u64 <= MAX_LOCAL_INDICES,
            TooLarge,
            "the operands use over {MAX_LOCAL_INDICES} indices of their inner dimension"
        );
        // An index's number is how many items of the two hyperlists are below it, so they need not be merged.
        let number = |search: Search| (search.local + search.rank) as u32;
        let left_table = self.search_in(right, self.local_len(), number)?;
        let right_table = right.search_in(self, right.local_len(), number)?;
        Ok(CommonNumbering { width, left_table: Some(left_table.into()), right_table: Some(right_table.into()) })
    }

    /// Looks up the first `count` local indices in `other`, and lists what `item` makes of each search. A local index
    /// past the last stands for the end of the axis.
    fn search_in(&self, other: &Self, count: usize, item: impl Fn(Search) -> u32 + Sync) -> Result<Vec<u32>> {
        let _timer = Timer::host("merge hyperlists");
        host::in_pieces(count, &|start, table: &mut [u32]| {
            let mut rank = 0;
            for (out, local) in table.iter_mut().zip(start..) {
                let global = self.global_index_or_end(local);
                *out = match &other.hyperlist {
                    Some(hyperlist) => {
                        rank += host::gallop(&hyperlist[rank..], global, 1);
                        item(Search { local, rank, is_found: hyperlist.get(rank) == Some(&global) })
                    }
                    None => item(Search { local, rank: global.min(other.len) as usize, is_found: true }),
                };
            }
        })
    }
}

/// For each index below `count`, how many items of a hyperlist are below it. That stays the same from one item to the
/// next, so the table is filled in runs.
fn ranks_of_all(hyperlist: &[u64], count: usize) -> Result<Vec<u32>> {
    host::in_pieces(count, &|start, table: &mut [u32]| {
        let mut rank = hyperlist.partition_point(|&listed| listed < start as u64);
        let mut filled = 0;
        while filled < table.len() {
            let run_end = hyperlist.get(rank).map_or(usize::MAX, |&listed| listed as usize + 1 - start);
            let run_end = run_end.min(table.len());
            table[filled..run_end].fill(rank as u32);
            filled = run_end;
            rank += 1;
        }
    })
}
