//! SpMM, by a full operand or a bitmap.
//!
//! An entry of the left operand whose vector of a bitmap is empty is dropped from its batch. If the vectors that remain
//! are all full, the batch takes the loop for a full operand. Otherwise each term is added under its place's bit.

use std::ops::Range;

use super::bitmap::{self, PackedBitmap, fill, full_vector};
use super::unfused::{Buffers, add_vectors};
use super::{batches, cuts, sum_size, values_of};
use crate::Result;
use crate::algebra::{DenseRows, Type};
use crate::cpu::values::{Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{Items, typed, typed_mut};
use crate::kernel::Spmm;
use crate::storage::{Array, Core, HostValues, PatternView};

/// A job, with its arrays on the host.
#[derive(Clone, Copy)]
struct Operands<'a> {
    cpu: Cpu,
    job: &'a Spmm,
    left: PatternView<'a>,
    left_values: HostValues<'a>,
    /// The right operand's values. If it is iso, they are those of one vector, and the stride is zero.
    dense: &'a [u8],
    stride: usize,
    bitmap: Option<&'a PackedBitmap>,
    /// The bits of a vector that has every entry.
    full_vector: &'a [u64],
}

pub(super) fn spmm(cpu: Cpu, job: &Spmm) -> Result<Core> {
    let width = job.right.width;
    let vectors = job.left.vectors();
    let size = sum_size(job);
    let packed = PackedBitmap::of(&job.right)?;
    let (dense, stride) = match job.right.values.iso() {
        Some(value) => (&Array::filled(value, width)?, 0),
        None => (job.right.values.each().expect("it is not iso"), width),
    };
    let operands = Operands {
        cpu,
        job,
        left: job.left.pattern.host()?,
        left_values: job.left.values.host()?,
        dense: dense.bytes()?,
        stride,
        bitmap: packed.as_ref(),
        full_vector: &full_vector(width),
    };

    let cuts = cuts(operands.left, width);
    let words_per_vector = operands.full_vector.len();
    let sizes = [8 * words_per_vector, width * size];
    let workspace = || Worker::new(operands);
    let ([bits, sums], counts) = Items::assemble(sizes, &cuts, workspace, |worker, piece, [bits, sums]| {
        let first = cuts[piece];
        let bits = typed_mut::<u64>(bits);
        for batch in batches(operands.left, first..cuts[piece + 1]) {
            let part = |per_vector: usize| (batch.start - first) * per_vector..(batch.end - first) * per_vector;
            worker.compute(batch.clone(), &mut bits[part(words_per_vector)], &mut sums[part(width * size)]);
        }
        bits.iter().map(|word| word.count_ones() as usize).sum::<usize>()
    })?;

    let nnz = counts.into_iter().sum();
    let values = values_of(job, sums);
    if nnz == vectors * width {
        return Ok(Core::full(vectors, width, values));
    }
    let flags = bitmap::unpack(typed(bits.bytes()), width)?;
    Ok(Core::dense(vectors, width, Array::new(Type::Bool, flags), nnz, values))
}

struct Worker<'a> {
    operands: Operands<'a>,
    factors: Reader<'a>,
    /// The entries of each vector in the batch that give terms.
    lengths: Vec<u32>,
    /// With a bitmap, how full the right operand's vector is for each entry of the batch.
    fills: Vec<u8>,
    /// The position of each entry that gives terms, its index, and the bits of the right operand's vector there.
    positions: Vec<usize>,
    indices: Vec<u32>,
    present: Vec<u64>,
    buffers: Buffers,
}

impl<'a> Worker<'a> {
    fn new(operands: Operands<'a>) -> Self {
        Self {
            operands,
            factors: Reader::new(operands.left_values),
            lengths: Vec::new(),
            fills: Vec::new(),
            positions: Vec::new(),
            indices: Vec::new(),
            present: Vec::new(),
            buffers: Buffers::default(),
        }
    }

    /// Sets the `bits` of some vectors' entries, which are clear, and fills `sums` unless that is empty.
    fn compute(&mut self, vectors: Range<usize>, bits: &mut [u64], sums: &mut [u8]) {
        let Operands { cpu, job, left, dense, stride, bitmap, full_vector, .. } = self.operands;
        let entries = left.offset(vectors.start)..left.offset(vectors.end);
        left.list_lengths(vectors, &mut self.lengths);
        let mut indices = &left.indices[entries.clone()];
        let fills = match bitmap {
            Some(bitmap) => self.list_fills(bitmap, indices),
            None => fill::FULL,
        };
        let factors = if fills & fill::EMPTY != 0 {
            self.drop_empty(entries);
            indices = &self.indices;
            self.factors.read(Places::Listed(&self.positions), self.positions.len())
        } else {
            self.factors.read(Places::From(entries.start), entries.len())
        };
        let present = if let Some(bitmap) = bitmap.filter(|_| fills & fill::PARTIAL != 0) {
            gather_vectors(bitmap.words(), full_vector.len(), indices, &mut self.present);
            unite(&self.present, &self.lengths, bits);
            Some(&self.present[..])
        } else {
            for (bits, &length) in bits.chunks_exact_mut(full_vector.len()).zip(&self.lengths) {
                for (word, &full) in bits.iter_mut().zip(full_vector) {
                    *word = if length > 0 { full } else { 0 };
                }
            }
            None
        };
        if sums.is_empty() {
            return;
        }
        let lengths = &self.lengths[..];
        let neutral = job.semiring.add.neutral;
        let rows =
            DenseRows { lengths, factors, indices, dense, width: job.right.width, stride, present, neutral, sums };
        match job.semiring.loops(job.flipxy) {
            Some(loops) => (loops.dense_rows)(cpu, rows),
            None => add_vectors(job, rows, &mut self.buffers),
        }
    }

    /// Lists how full the vector at each of `indices` is, and returns the union of those.
    fn list_fills(&mut self, bitmap: &PackedBitmap, indices: &[u32]) -> u8 {
        let all_fills = bitmap.fills();
        self.fills.clear();
        self.fills.extend(indices.iter().map(|&index| all_fills[index as usize]));
        self.fills.iter().fold(0, |union, fill| union | fill)
    }

    /// Lists those of a batch's entries whose vector of the bitmap is not empty, and shortens `lengths` to match.
    fn drop_empty(&mut self, entries: Range<usize>) {
        self.positions.resize(entries.len() + 1, 0);
        let positions = &mut self.positions[..];
        let mut kept = 0;
        for (position, &own) in entries.zip(&self.fills) {
            positions[kept] = position;
            kept += usize::from(own != fill::EMPTY);
        }
        self.positions.truncate(kept);
        self.indices.clear();
        self.indices.extend(self.positions.iter().map(|&position| self.operands.left.indices[position]));

        let mut fills = &self.fills[..];
        for length in &mut self.lengths {
            let own = fills.split_off(..*length as usize).expect("each entry has a fill");
            *length = own.iter().map(|&own| u32::from(own != fill::EMPTY)).sum();
        }
    }
}

/// Makes `out` the words of the vectors at some indices.
fn gather_vectors(words: &[u64], words_per_vector: usize, indices: &[u32], out: &mut Vec<u64>) {
    out.clear();
    if words_per_vector == 1 {
        return out.extend(indices.iter().map(|&index| words[index as usize]));
    }
    for &index in indices {
        out.extend(&words[index as usize * words_per_vector..][..words_per_vector]);
    }
}

/// Sets the `bits` of each run of vectors to the union of theirs.
fn unite(mut words: &[u64], lengths: &[u32], bits: &mut [u64]) {
    let words_per_vector = bits.len() / lengths.len();
    for (bits, &length) in bits.chunks_exact_mut(words_per_vector).zip(lengths) {
        let run = words.split_off(..length as usize * words_per_vector).expect("each vector has its words");
        for (k, union) in bits.iter_mut().enumerate() {
            *union = run.iter().skip(k).step_by(words_per_vector).fold(0, |union, word| union | word);
        }
    }
}
