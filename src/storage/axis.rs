//! One dimension of a matrix, and the 32-bit slots that stand for its indices.

use std::sync::Arc;

use rayon::slice::ParallelSliceMut;

use crate::error::ensure;
use crate::storage::Array;
use crate::{Result, host};

/// The largest dimension.
pub const MAX_DIMENSION: u64 = 1 << 60;
/// The most slots on an axis. The few values above are sentinels in the kernels.
pub(crate) const MAX_LOCAL_INDICES: u64 = (1 << 32) - 16;
/// Stands for "no such slot".
pub(crate) const NO_LOCAL_INDEX: u32 = u32::MAX;

/// Either every index is its own slot, or `hyperlist` lists in ascending order the indices that have one.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) len: u64,
    pub(crate) hyperlist: Option<Arc<Vec<u64>>>,
}

impl Axis {
    pub(crate) fn plain(len: u64) -> Self {
        Self { len, hyperlist: None }
    }

    /// The axis with a slot for each distinct one of `indices`.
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

    pub(crate) fn local_len(&self) -> usize {
        self.hyperlist.as_ref().map_or(self.len as usize, |hyperlist| hyperlist.len())
    }

    #[inline]
    pub(crate) fn global_index(&self, slot: usize) -> u64 {
        self.hyperlist.as_ref().map_or(slot as u64, |hyperlist| hyperlist[slot])
    }

    /// The slot of an index below `len`, or [`NO_LOCAL_INDEX`].
    #[inline]
    pub(crate) fn local_index(&self, index: u64) -> u32 {
        self.hyperlist.as_ref().map_or(index as u32, |hyperlist| {
            hyperlist.binary_search(&index).map_or(NO_LOCAL_INDEX, |slot| slot as u32)
        })
    }

    /// For each slot here, the slot of the same index in `other`; `None` if the two axes number alike.
    pub(crate) fn local_indices_in(&self, other: &Self) -> Result<Option<Array>> {
        if self.hyperlist == other.hyperlist {
            return Ok(None);
        }
        let own_slot = |_, rank: usize, present| if present { rank as u32 } else { NO_LOCAL_INDEX };
        self.rank_in(other, 0, own_slot).map(Some)
    }

    /// For each slot here and then the end, how many slots of `other` come before; `None` if the two number alike.
    pub(crate) fn ranks_in(&self, other: &Self) -> Result<Option<Array>> {
        (self.hyperlist != other.hyperlist).then(|| self.rank_in(other, 1, |_, rank, _| rank as u32)).transpose()
    }

    /// A numbering of both axes in which a shared index has one number and order
    /// is kept. Returns its width, and each axis's table into it unless that axis needs none.
    pub(crate) fn common_numbering(&self, other: &Self) -> Result<(usize, [Option<Array>; 2])> {
        match (&self.hyperlist, &other.hyperlist) {
            (own, others) if own == others => Ok((self.local_len(), [None, None])),
            (Some(_), None) => Ok((other.local_len(), [self.local_indices_in(other)?, None])),
            (None, _) => Ok((self.local_len(), [None, other.local_indices_in(self)?])),
            _ => {
                let width = self.local_len() + other.local_len();
                ensure!(
                    width as u64 <= MAX_LOCAL_INDICES,
                    TooLarge,
                    "the operands use over {MAX_LOCAL_INDICES} indices of their inner dimension"
                );
                // An index's number is how many hyperlist of both axes are below it, which needs no merged list.
                let below = |slot: usize, rank: usize, _| (slot + rank) as u32;
                Ok((width, [Some(self.rank_in(other, 0, below)?), Some(other.rank_in(self, 0, below)?)]))
            }
        }
    }

    /// For each slot, `item(slot, the slots of other with a lower index, whether other has this index)`,
    /// and the same for `ends` more past the last.
    fn rank_in(&self, other: &Self, ends: usize, item: impl Fn(usize, usize, bool) -> u32 + Sync) -> Result<Array> {
        let table = host::in_pieces(self.local_len() + ends, &|start, places: &mut [u32]| {
            let mut rank = 0;
            for (place, slot) in places.iter_mut().zip(start..) {
                let index = if slot < self.local_len() { self.global_index(slot) } else { self.len };
                let Some(hyperlist) = &other.hyperlist else {
                    *place = item(slot, index as usize, true);
                    continue;
                };
                rank += host::gallop(&hyperlist[rank..], index, 1);
                *place = item(slot, rank, hyperlist.get(rank) == Some(&index));
            }
        });
        table.map(Array::from)
    }

    /// How many slots have an index below this one.
    pub(crate) fn local_indices_below(&self, index: u64) -> usize {
        self.hyperlist.as_ref().map_or(index as usize, |hyperlist| hyperlist.partition_point(|&label| label < index))
    }

    /// An axis with a slot for every index that has one in either.
    pub(crate) fn union(&self, other: &Self) -> Result<Self> {
        match (&self.hyperlist, &other.hyperlist) {
            (Some(own), Some(others)) if own.len() < others.len() => other.union(self),
            (Some(own), Some(others)) if own != others => {
                let shared = other.rank_in(self, 0, |_, _, present| present.into())?;
                let extra = others.iter().zip(shared.host::<u32>()?).filter(|pair| *pair.1 == 0).map(|pair| *pair.0);
                let mut extra = extra.peekable();
                if extra.peek().is_none() {
                    return Ok(self.clone());
                }
                // A stable sort merges two runs in one pass.
                let mut all: Vec<u64> = own.iter().copied().chain(extra).collect();
                all.sort();
                Self::with_hyperlist(self.len, all)
            }
            (Some(_), None) => Ok(other.clone()),
            _ => Ok(self.clone()),
        }
    }
}
