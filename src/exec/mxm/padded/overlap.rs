//! Where a product of two dense matrices has entries: at each row of A and column of B that share an inner index.
//!
//! Two vectors that together have more entries than there are inner indices must share one. That settles nearly every
//! position of nearly full operands, and the others compare the vectors' bits until they find a common one.

use crate::Result;
use crate::algebra::Type;
use crate::exec::Context;
use crate::host::{self, GRAIN, Items, typed_mut};
use crate::storage::{Array, Compressed, Layout, Storage};

pub(super) struct Overlap {
    rows: Vectors,
    cols: Vectors,
    inner: usize,
}

/// The rows of A, or the columns of B.
struct Vectors {
    count: usize,
    /// It is `None` if the operand has no holes.
    bits: Option<Bits>,
    /// The fewest entries that a vector has, if it has any.
    min_length: usize,
    has_empty: bool,
}

struct Bits {
    /// A bit for each inner index, in whole words for each vector.
    words: Vec<u64>,
    words_per_vector: usize,
    /// The entries of each vector.
    lengths: Vec<u32>,
}

impl Overlap {
    pub(super) fn of(context: Context<'_>, a: &Storage, b: &Storage) -> Result<Self> {
        let rows = Vectors::of(context, a, Layout::ByRow)?;
        let cols = Vectors::of(context, b, Layout::ByColumn)?;
        Ok(Self { rows, cols, inner: a.shape().1 as usize })
    }

    /// True if every position is known to have an entry.
    pub(super) fn is_everywhere(&self) -> bool {
        !self.rows.has_empty && !self.cols.has_empty && self.rows.min_length + self.cols.min_length > self.inner
    }

    /// A flag for each position, row after row, and the number that are set.
    pub(super) fn bitmap(&self) -> Result<(Array, usize)> {
        let width = self.cols.count;
        let used_cols = host::tabulate(width, |col| u8::from(self.cols.length(col) > 0))?;
        let cuts: Vec<usize> = (0..self.rows.count).step_by(GRAIN.div_ceil(width)).chain([self.rows.count]).collect();
        let fill_piece = |(): &mut (), piece: usize, [flags]: [&mut [u8]; 1]| {
            for (flags, row) in flags.chunks_exact_mut(width).zip(cuts[piece]..) {
                let length = self.rows.length(row);
                if length + self.cols.min_length > self.inner {
                    flags.copy_from_slice(&used_cols);
                } else if length > 0 {
                    flags.iter_mut().enumerate().for_each(|(col, flag)| *flag = self.has_entry(row, col).into());
                }
            }
            host::count_set(flags)
        };
        let ([flags], counts) = Items::assemble([width], &cuts, || (), fill_piece)?;
        Ok((Array::new(Type::Bool, flags), counts.into_iter().sum()))
    }

    /// A flag for each entry of a matrix of the product's shape.
    pub(super) fn flags_at(&self, positions: &Storage<Compressed>) -> Result<Vec<bool>> {
        let pattern = positions.core.pattern.host()?;
        host::in_pieces(positions.core.nnz(), &|start, flags: &mut [bool]| {
            let mut vectors = Vec::new();
            pattern.list_vectors(start..start + flags.len(), &mut vectors);
            for ((flag, vector), &index) in flags.iter_mut().zip(vectors).zip(&pattern.indices[start..]) {
                let major = positions.major.global_index(vector as usize);
                let minor = positions.minor.global_index(index as usize);
                let (row, col) = positions.layout.order(major as usize, minor as usize);
                *flag = self.has_entry(row, col);
            }
        })
    }

    #[inline]
    fn has_entry(&self, row: usize, col: usize) -> bool {
        if self.rows.length(row) + self.cols.length(col) > self.inner {
            return true;
        }
        // Beside a full vector, only an empty one comes this far.
        let (Some(of_rows), Some(of_cols)) = (&self.rows.bits, &self.cols.bits) else { return false };
        of_rows.vector(row).iter().zip(of_cols.vector(col)).any(|(ours, theirs)| ours & theirs != 0)
    }
}

impl Vectors {
    /// The rows of a dense matrix, if `layout` is by row, or else its columns.
    fn of(context: Context<'_>, matrix: &Storage, layout: Layout) -> Result<Self> {
        let count = matrix.major_axis_in(layout).local_len();
        let inner = matrix.major_axis_in(layout.other()).local_len();
        if matrix.is_complete() {
            return Ok(Self { count, bits: None, min_length: inner, has_empty: false });
        }
        let structure = context.in_layout(&matrix.with_core(matrix.core.without_values()), layout)?;
        let flags = structure.core.present().expect("a dense matrix with holes is a bitmap").bytes()?;
        let bits = Bits::of(flags, inner)?;
        let lengths = &bits.lengths;
        let min_length = lengths.iter().filter(|&&length| length > 0).min().map_or(0, |&length| length as usize);
        Ok(Self { count, min_length, has_empty: lengths.contains(&0), bits: Some(bits) })
    }

    #[inline]
    fn length(&self, vector: usize) -> usize {
        self.bits.as_ref().map_or(self.min_length, |bits| bits.lengths[vector] as usize)
    }
}

impl Bits {
    fn of(flags: &[u8], width: usize) -> Result<Self> {
        let vectors = flags.len() / width;
        let words_per_vector = width.div_ceil(64);
        let cuts: Vec<usize> = (0..vectors).step_by(GRAIN.div_ceil(width)).chain([vectors]).collect();
        let pack_piece = |(): &mut (), piece: usize, [words, lengths]: [&mut [u8]; 2]| {
            let outs = typed_mut::<u64>(words).chunks_exact_mut(words_per_vector).zip(typed_mut::<u32>(lengths));
            for ((words, length), flags) in outs.zip(flags[cuts[piece] * width..].chunks_exact(width)) {
                for (word, flags) in words.iter_mut().zip(flags.chunks(64)) {
                    *word = host::pack_flags(flags);
                    *length += word.count_ones();
                }
            }
        };
        let sizes = [size_of::<u64>() * words_per_vector, size_of::<u32>()];
        let ([words, lengths], _) = Items::assemble(sizes, &cuts, || (), pack_piece)?;
        let words = Array::new(Type::U64, words).into_vec()?;
        Ok(Self { words, words_per_vector, lengths: Array::new(Type::U32, lengths).into_vec()? })
    }

    #[inline]
    fn vector(&self, vector: usize) -> &[u64] {
        &self.words[vector * self.words_per_vector..][..self.words_per_vector]
    }
}
