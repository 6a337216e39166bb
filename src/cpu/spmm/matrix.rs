//! SpMM, by a full operand or a bitmap.
//!
//! An entry of the left operand whose vector of a bitmap is empty is dropped from its batch. If the vectors that remain
//! are all full, the batch takes the loop for a full operand. Otherwise each term is added under its place's bit.

use std::ops::Range;

use super::bitmap::{PlaceBits, full_vector};
use super::{batches, cuts, sum_size, values_of};
use crate::Result;
use crate::algebra::{DenseRows, Type};
use crate::cpu::values::{Places, Reader, terms};
use crate::host::simd::Cpu;
use crate::host::{self, Items, Scratch, typed, typed_mut, with_same_size_type};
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
    /// Its bits, if it is a bitmap, and those of a vector that has every entry.
    present: Option<&'a [u64]>,
    full_vector: &'a [u64],
}

pub(super) fn spmm(cpu: Cpu, job: &Spmm) -> Result<Core> {
    let width = job.right.width;
    let vectors = job.left.vectors();
    let size = sum_size(job);
    let present = PlaceBits::of(&job.right)?;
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
        present: present.as_ref().map(PlaceBits::words),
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
    let flags = PlaceBits::new(bits, width).to_flags(width)?;
    Ok(Core::dense(vectors, width, Array::new(Type::Bool, flags), nnz, values))
}

struct Worker<'a> {
    operands: Operands<'a>,
    factors: Reader<'a>,
    /// The entries of each vector in the batch that give terms.
    lengths: Vec<u32>,
    /// With a bitmap, the position of each such entry, its index, and the bits of the right operand's vector there.
    positions: Vec<usize>,
    indices: Vec<u32>,
    present: Vec<u64>,
    buffers: Buffers,
}

/// A vector each, for a semiring with no loop of its own.
#[derive(Default)]
struct Buffers {
    factors: Scratch,
    terms: Scratch,
    sums: Scratch,
}

impl<'a> Worker<'a> {
    fn new(operands: Operands<'a>) -> Self {
        Self {
            operands,
            factors: Reader::new(operands.left_values),
            lengths: Vec::new(),
            positions: Vec::new(),
            indices: Vec::new(),
            present: Vec::new(),
            buffers: Buffers::default(),
        }
    }

    /// Sets the `bits` of some vectors' entries, which are clear, and fills `sums` unless that is empty.
    fn compute(&mut self, vectors: Range<usize>, bits: &mut [u64], sums: &mut [u8]) {
        let Operands { cpu, job, left, dense, stride, full_vector, .. } = self.operands;
        let entries = left.offset(vectors.start)..left.offset(vectors.end);
        left.list_lengths(vectors, &mut self.lengths);
        let (factors, indices, present) = if let Some(all_present) = self.operands.present {
            let has_holes = self.drop_empty(entries, all_present, bits);
            let factors = self.factors.read(Places::Listed(&self.positions), self.positions.len());
            (factors, &self.indices[..], has_holes.then_some(&self.present[..]))
        } else {
            for (bits, &length) in bits.chunks_exact_mut(full_vector.len()).zip(&self.lengths) {
                for (word, &full) in bits.iter_mut().zip(full_vector) {
                    *word = if length > 0 { full } else { 0 };
                }
            }
            (self.factors.read(Places::From(entries.start), entries.len()), &left.indices[entries.start..], None)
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

    /// Lists those of a batch's entries whose vector of the bitmap is not empty, and shortens `lengths` to match. It
    /// sets the result's `bits`, and returns true if any of those vectors has a hole.
    fn drop_empty(&mut self, entries: Range<usize>, all_present: &[u64], bits: &mut [u64]) -> bool {
        // The common width of one word is compiled apart, without the loops over words.
        match self.operands.full_vector {
            &[word] => self.drop_empty_of_width(entries, all_present, &[word], bits),
            words => self.drop_empty_of_width(entries, all_present, words, bits),
        }
    }

    #[inline(always)]
    fn drop_empty_of_width(
        &mut self,
        entries: Range<usize>,
        all_present: &[u64],
        full: &[u64],
        bits: &mut [u64],
    ) -> bool {
        let words = full.len();
        self.positions.resize(entries.len() + 1, 0);
        self.indices.resize(entries.len() + 1, 0);
        self.present.resize((entries.len() + 1) * words, 0);
        let (positions, indices, present) = (&mut self.positions[..], &mut self.indices[..], &mut self.present[..]);
        let mut rest = entries.clone().zip(&self.operands.left.indices[entries]);
        let mut kept = 0;
        let mut has_holes = false;
        for (length, bits) in self.lengths.iter_mut().zip(bits.chunks_exact_mut(words)) {
            let kept_before = kept;
            for (position, &index) in rest.by_ref().take(*length as usize) {
                let own = &all_present[index as usize * words..][..words];
                let mut has_entry = false;
                let mut lacks_entry = false;
                for word in 0..words {
                    present[kept * words + word] = own[word];
                    bits[word] |= own[word];
                    has_entry |= own[word] != 0;
                    lacks_entry |= own[word] != full[word];
                }
                positions[kept] = position;
                indices[kept] = index;
                kept += usize::from(has_entry);
                has_holes |= has_entry & lacks_entry;
            }
            *length = (kept - kept_before) as u32;
        }
        self.positions.truncate(kept);
        self.indices.truncate(kept);
        has_holes
    }
}

/// What a semiring's own loop does, for one that has none: a whole vector of terms is made, and then added.
fn add_vectors(Spmm { semiring, flipxy, .. }: &Spmm, rows: DenseRows<'_>, buffers: &mut Buffers) {
    let DenseRows { dense, width, stride, .. } = rows;
    let size = semiring.ty().size();
    let words = width.div_ceil(64);
    let factors = buffers.factors.take(width * size);
    let new_sums = buffers.sums.take(width * size);
    let mut entries = rows.factors.chunks_exact(size).zip(rows.indices).enumerate();
    host::fill(rows.neutral.bytes(), rows.sums);
    for (sums, &length) in rows.sums.chunks_exact_mut(width * size).zip(rows.lengths) {
        for (k, (factor, &index)) in entries.by_ref().take(length as usize) {
            host::fill(factor, factors);
            let values = &dense[index as usize * stride * size..][..width * size];
            semiring.add.function.apply_each(
                new_sums,
                sums,
                terms(semiring, factors, values, *flipxy, &mut buffers.terms),
            );
            match rows.present {
                Some(present) => {
                    with_same_size_type!(size, C => copy_where::<C>(&present[k * words..], typed(new_sums), typed_mut(sums)))
                }
                None => sums.copy_from_slice(new_sums),
            }
        }
    }
}

/// Copies the items whose bit is set.
fn copy_where<C: Copy>(bits: &[u64], items: &[C], out: &mut [C]) {
    for ((&word, items), out) in bits.iter().zip(items.chunks(64)).zip(out.chunks_mut(64)) {
        if word.count_ones() as usize == items.len() {
            out.copy_from_slice(items);
            continue;
        }
        let mut rest = word;
        while rest != 0 {
            let place = rest.trailing_zeros() as usize;
            out[place] = items[place];
            rest &= rest - 1;
        }
    }
}
