//! The buffer in which a thread collects the entries of one piece.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Result;
use crate::host::{self, PieceBuffer};

#[derive(Default)]
pub(super) struct Output {
    /// Both arrays go on past the last entry.
    indices: Vec<u32>,
    sums: Vec<u64>,
    /// The bytes of a sum.
    size: usize,
    len: usize,
    /// Room for [`Self::retain`] to count in.
    kept_before: Vec<u32>,
}

/// Some entries of an [`Output`], or room for them.
pub(super) struct Entries<'a> {
    pub(super) indices: &'a mut [u32],
    pub(super) sums: &'a mut [u8],
}

impl PieceBuffer for Output {
    fn len(&self) -> usize {
        self.len
    }

    fn parts(&self) -> [&[u8]; 2] {
        [cast_slice(&self.indices[..self.len]), &cast_slice(&self.sums)[..self.len * self.size]]
    }
}

impl Output {
    /// Drops all entries. The next will have sums of `size` bytes.
    pub(super) fn clear(&mut self, size: usize) {
        self.size = size;
        self.len = 0;
    }

    /// Room for `more` entries after the last. [`Self::advance`] then says how many were written.
    #[inline]
    pub(super) fn room(&mut self, more: usize) -> Result<Entries<'_>> {
        if self.len + more > self.indices.len() {
            self.grow(self.len + more)?;
        }
        Ok(self.between(self.len, self.len + more))
    }

    #[cold]
    fn grow(&mut self, len: usize) -> Result<()> {
        let len = len.max(2 * self.indices.len());
        // Fresh zeros cost nothing until they are written, and most room that is asked for is never used.
        let mut indices = host::zeroed(len)?;
        let mut sums = host::zeroed((len * self.size).div_ceil(8))?;
        let words = (self.len * self.size).div_ceil(8);
        indices[..self.len].copy_from_slice(&self.indices[..self.len]);
        sums[..words].copy_from_slice(&self.sums[..words]);
        self.indices = indices;
        self.sums = sums;
        Ok(())
    }

    #[inline]
    pub(super) fn advance(&mut self, written: usize) {
        self.len += written;
    }

    /// The entries from `start` on.
    pub(super) fn since(&mut self, start: usize) -> Entries<'_> {
        self.between(start, self.len)
    }

    #[inline]
    fn between(&mut self, start: usize, end: usize) -> Entries<'_> {
        let sums = &mut cast_slice_mut(&mut self.sums)[start * self.size..end * self.size];
        Entries { indices: &mut self.indices[start..end], sums }
    }

    /// Keeps those of the entries from `start` on whose flag is set. They form vectors of these `lengths`, which are
    /// updated to match.
    pub(super) fn retain(&mut self, start: usize, keep: &[bool], lengths: &mut [u32]) {
        let size = self.size;
        let len = self.len - start;
        let keep = &keep[..len];
        // Counting each vector's flags by itself would cost a mispredicted branch for each.
        let mut kept_before = std::mem::take(&mut self.kept_before);
        kept_before.resize(len + 1, 0);

        let Entries { indices, sums } = self.since(start);
        let mut kept = 0;
        for (k, (&is_kept, before)) in keep.iter().zip(&mut kept_before).enumerate() {
            *before = kept as u32;
            indices[kept] = indices[k];
            kept += usize::from(is_kept);
        }
        kept_before[len] = kept as u32;
        if size > 0 && kept > 0 {
            host::retain_flagged(size, sums, keep);
        }

        let mut first = 0;
        for length in lengths {
            let end = first + *length as usize;
            *length = kept_before[end].wrapping_sub(kept_before[first]);
            first = end;
        }
        self.kept_before = kept_before;
        self.len = start + kept;
    }
}
