//! SpMV. The vector may be a bitmap, and a mask may say which vectors of the left operand to compute.

use std::ops::Range;

use super::{batches, cuts, sum_size, values_of};
use crate::Result;
use crate::algebra::{Scalar, Spmv, Terminal, Type};
use crate::cpu::values::{Places, Reader, sums_of_counts, terms};
use crate::host::simd::prefetch;
use crate::host::{self, Flag, Items, Scratch, typed};
use crate::kernel::{Product, PullMask, Spmm};
use crate::storage::{Array, Core, HostValues, PatternView};

/// How many allowed vectors ahead their indices are asked for.
const LOOK_AHEAD: usize = 8;

/// A job, with its arrays on the host.
#[derive(Clone, Copy)]
struct Operands<'a> {
    job: &'a Spmm,
    left: PatternView<'a>,
    left_values: HostValues<'a>,
    dense: HostValues<'a>,
    present: Option<&'a [Flag]>,
    mask: Option<Mask<'a>>,
    constant_term: Option<Scalar>,
    /// True if any one term is as good as the sum of all.
    first_term_suffices: bool,
}

#[derive(Clone, Copy)]
struct Mask<'a> {
    /// `None` if every flag is set.
    present: Option<&'a [Flag]>,
    complemented: bool,
}

impl Mask<'_> {
    #[inline(always)]
    fn allows(self, vector: usize) -> bool {
        self.present.is_none_or(|flags| flags[vector].is_set()) != self.complemented
    }
}

pub(super) fn spmv(job: &Spmm, mask: Option<&PullMask>) -> Result<Core> {
    let size = sum_size(job);
    let mask = match mask {
        Some(PullMask { present, complemented }) => {
            Some(Mask { present: present.as_ref().map(Array::flags).transpose()?, complemented: *complemented })
        }
        None => None,
    };
    let operands = Operands {
        job,
        left: job.left.pattern.host()?,
        left_values: job.left.values.host()?,
        dense: job.right.values.host()?,
        present: job.right.present.as_ref().map(Array::flags).transpose()?,
        mask,
        constant_term: job.constant_term(),
        first_term_suffices: size == 0 || job.semiring.add.terminal == Terminal::Always,
    };
    let cuts = cuts(operands.left, 1);
    let workspace = || Worker::new(operands);
    let ([flags, sums], counts) = Items::assemble([1, size], &cuts, workspace, |worker, piece, [flags, sums]| {
        let first = cuts[piece];
        for batch in batches(operands.left, first..cuts[piece + 1]) {
            let own = batch.start - first..batch.end - first;
            worker.compute(batch, &mut sums[own.start * size..own.end * size]);
            for (flag, &length) in flags[own].iter_mut().zip(&worker.lengths) {
                *flag = (length > 0).into();
            }
        }
        host::count_set(flags)
    })?;
    let nnz = counts.into_iter().sum();
    Ok(Core::dense(job.left.vectors(), 1, Array::new(Type::Bool, flags), nnz, values_of(job, sums)))
}

struct Worker<'a> {
    operands: Operands<'a>,
    factors: Reader<'a>,
    dense: Reader<'a>,
    /// The terms of each vector in the batch, and if those are not all of its entries, their positions.
    lengths: Vec<u32>,
    matches: Vec<usize>,
    /// The batch's vectors that have entries and that the mask allows.
    allowed: Vec<u32>,
    products: Scratch,
    zeros: Scratch,
}

impl<'a> Worker<'a> {
    fn new(operands: Operands<'a>) -> Self {
        Self {
            operands,
            factors: Reader::new(operands.left_values),
            dense: Reader::new(operands.dense),
            lengths: Vec::new(),
            matches: Vec::new(),
            allowed: Vec::new(),
            products: Scratch::default(),
            zeros: Scratch::default(),
        }
    }

    /// Sets `lengths`, and fills `sums` unless that is empty.
    fn compute(&mut self, vectors: Range<usize>, sums: &mut [u8]) {
        let Operands { job, left, present, mask, first_term_suffices, .. } = self.operands;
        let Spmm { semiring, flipxy, .. } = job;
        let entries = left.offset(vectors.start)..left.offset(vectors.end);
        // A vector's holes are often at the vertices that have no edges, where no entry meets them.
        let meets_no_hole = || present.is_none_or(|present| host::are_all_set(present, &left.indices[entries.clone()]));
        let takes_every_entry = mask.is_none() && !first_term_suffices && meets_no_hole();
        if takes_every_entry {
            left.list_lengths(vectors, &mut self.lengths);
        } else {
            self.find_matches(vectors, entries.len());
        }
        if sums.is_empty() {
            return;
        }
        if let Some(term) = self.operands.constant_term {
            return sums_of_counts(&semiring.add, term)(&self.lengths, sums);
        }

        let lengths = &self.lengths[..];
        let (factors, values) = if takes_every_entry {
            let factors = self.factors.read(Places::From(entries.start), entries.len());
            let indices = &left.indices[entries.start..];
            let dense = self.operands.dense;
            if let Some(loops) = semiring.loops(*flipxy) {
                // An iso vector has its one value at index zero.
                let indices = if dense.iso { typed(self.zeros.take(4 * entries.len())) } else { indices };
                let neutral = semiring.add.neutral;
                return (loops.spmv)(Spmv { lengths, factors, indices, dense: dense.bytes, neutral, sums });
            }
            (factors, self.dense.gather(indices[..entries.len()].iter().map(|&index| index as usize)))
        } else {
            let factors = self.factors.read(Places::Listed(&self.matches), self.matches.len());
            (factors, self.dense.gather(self.matches.iter().map(|&position| left.indices[position] as usize)))
        };
        semiring.add.reduce_runs(terms(semiring, factors, values, *flipxy, &mut self.products), lengths, sums);
    }

    /// Lists the entries that give a term in `matches`, and counts each vector's in `lengths`.
    fn find_matches(&mut self, vectors: Range<usize>, entries: usize) {
        let Operands { left, present, first_term_suffices, .. } = self.operands;
        self.list_allowed(vectors.clone());
        self.lengths.clear();
        self.lengths.resize(vectors.len(), 0);
        self.matches.resize(if first_term_suffices { vectors.len() } else { entries } + 1, 0);
        let matches = &mut self.matches[..];
        let mut count = 0;
        for (k, &vector) in self.allowed.iter().enumerate() {
            let later = self.allowed[(k + LOOK_AHEAD).min(self.allowed.len() - 1)];
            prefetch(left.indices, left.offset(later as usize));
            let positions = left.range(vector as usize);
            let before = count;
            if !first_term_suffices {
                for (position, &index) in positions.clone().zip(&left.indices[positions]) {
                    matches[count] = position;
                    count += usize::from(present.is_none_or(|present| present[index as usize].is_set()));
                }
            } else if let Some(position) = first_present(left.indices, positions, present) {
                matches[count] = position;
                count += 1;
            }
            self.lengths[vector as usize - vectors.start] = (count - before) as u32;
        }
        self.matches.truncate(count);
    }

    /// The allowed vectors are listed first, with no branch, so that their indices can be asked for early.
    fn list_allowed(&mut self, vectors: Range<usize>) {
        let Operands { left, mask, .. } = self.operands;
        self.allowed.resize(vectors.len() + 1, 0);
        let allowed = &mut self.allowed[..];
        let mut count = 0;
        for vector in vectors {
            allowed[count] = vector as u32;
            count += usize::from(mask.is_none_or(|mask| mask.allows(vector)) & !left.range(vector).is_empty());
        }
        self.allowed.truncate(count);
    }
}

/// The first of these positions whose index is present. Flags are read eight at a time, past the end if need be,
/// because a branch on each would be mispredicted.
#[inline(always)]
fn first_present(indices: &[u32], mut positions: Range<usize>, present: Option<&[Flag]>) -> Option<usize> {
    let Some(present) = present else { return positions.next() };
    while let Some(eight) = indices[positions.start..].first_chunk::<8>() {
        let mut found = 0;
        for (k, &index) in eight.iter().enumerate() {
            found |= u32::from(present[index as usize].is_set()) << k;
        }
        if found != 0 || positions.len() <= 8 {
            let first = positions.start + found.trailing_zeros() as usize;
            return (first < positions.end).then_some(first);
        }
        positions.start += 8;
    }
    positions.find(|&position| present[indices[position] as usize].is_set())
}
