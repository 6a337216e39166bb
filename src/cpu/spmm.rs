//! A compressed core times a dense one: SpMV, SpMM, the pull step of a traversal, and the reduction of each vector.

use std::ops::Range;

use super::values::{Places, Reader, sums_of_counts, terms};
use crate::algebra::{DenseRows, Terminal, Type};
use crate::host::simd::{Cpu, prefetch};
use crate::host::{self, Flag, GRAIN, Items, Scratch, typed_mut};
use crate::kernel::Product;
use crate::kernel::{PullMask, Spmm};
use crate::storage::{Array, Core, HostValues, PatternView, Values};
use crate::{Result, burble};

/// Entries and vectors in a batch.
const BATCH: usize = 2048;

/// `job.right` is full, or one wide; only then may it be a bitmap, or have a mask, which is a bitmap.
pub(crate) fn times_dense(cpu: Cpu, job: &Spmm, mask: Option<&PullMask>) -> Result<Core> {
    let (left, width) = (job.left.pattern.host()?, job.right.width);
    let (values, present) = (
        [job.left.values.host()?, job.right.values.host()?],
        job.right.present.as_ref().map(Array::flags).transpose()?,
    );
    let mask =
        mask.map(|mask| Ok((mask.present.as_ref().map(Array::flags).transpose()?, mask.complemented))).transpose()?;
    let (iso, vectors) = (job.iso_result(), left.vectors());
    let size = if iso.is_some() { 0 } else { job.semiring.ty().size() };
    let cuts = left.cuts((8 * GRAIN / (4 + width)).max(64));
    let workspace = || {
        let (lengths, matches, rooms) = Default::default();
        let first_ends = iso.is_some() || job.semiring.add.terminal == Terminal::Always;
        Worker {
            cpu,
            job,
            left,
            present,
            mask,
            first_ends,
            dense: values[1],
            readers: values.map(Reader::new),
            lengths,
            matches,
            rooms,
        }
    };
    let ([flags, sums], counts) = burble::timed("sparse times dense", left.indices.len(), "entries", || {
        Items::assemble([1, width * size], &cuts, workspace, |worker, piece, [flags, sums]| {
            let first = cuts[piece];
            let entries = left.offset(first + flags.len()) - left.offset(first);
            let step = (BATCH * flags.len() / (entries + flags.len())).max(1);
            for (flags, start) in flags.chunks_mut(step).zip((0..).step_by(step)) {
                let end = start + flags.len();
                worker.batch(first + start..first + end, &mut sums[start * width * size..end * width * size]);
                flags.iter_mut().zip(&worker.lengths).for_each(|(flag, &length)| *flag = (length > 0).into());
            }
            host::count_set(flags)
        })
    })?;

    let entries = counts.into_iter().sum::<usize>() * width;
    let widen = |(): &mut (), piece: usize, [places]: [&mut [u8]; 1]| {
        places.chunks_mut(width).zip(&flags.bytes()[cuts[piece]..]).for_each(|(places, &flag)| places.fill(flag))
    };
    let widened =
        (entries < vectors * width && width > 1).then(|| Items::assemble([width], &cuts, || (), widen)).transpose()?;
    let present = Array::new(Type::Bool, widened.map_or(flags, |([places], _)| places));
    let values = iso.unwrap_or_else(|| Values::Each(Array::new(job.semiring.ty(), sums)));
    Ok(Core::dense(vectors, width, present, entries, values))
}

struct Worker<'a> {
    cpu: Cpu,
    job: &'a Spmm,
    left: PatternView<'a>,
    present: Option<&'a [Flag]>,
    /// The mask's flags, unless it is full, and whether it is complemented.
    mask: Option<(Option<&'a [Flag]>, bool)>,
    /// Whether one term is as good as all.
    first_ends: bool,
    dense: HostValues<'a>,
    readers: [Reader<'a>; 2],
    /// The terms of each vector in the batch, and if those are not all of its entries, their positions.
    lengths: Vec<u32>,
    matches: Vec<usize>,
    rooms: [Scratch; 3],
}

impl Worker<'_> {
    /// Leaves `lengths`, and fills `sums` unless that is empty.
    fn batch(&mut self, vectors: Range<usize>, sums: &mut [u8]) {
        let (left, Spmm { semiring, flipxy, right, .. }) = (self.left, self.job);
        let entries = left.offset(vectors.start)..left.offset(vectors.end);
        let whole = right.width > 1 || (self.present.is_none() && self.mask.is_none() && !self.first_ends);
        self.lengths.clear();
        match whole {
            true => left.list_lengths(vectors, &mut self.lengths),
            false => self.find_matches(vectors, entries.len()),
        }
        if sums.is_empty() {
            return;
        } else if let Some(term) = self.job.constant_term().filter(|_| right.width == 1) {
            return sums_of_counts(&semiring.add, term)(&self.lengths, sums);
        }
        let ([factors, dense], [room, ..]) = (&mut self.readers, &mut self.rooms);
        if !whole {
            let indices = self.matches.iter().map(|&position| left.indices[position] as usize);
            let values = [factors.read(Places::Listed(&self.matches), self.matches.len()), dense.gather(indices)];
            return semiring.add.reduce_runs(terms(semiring, values[0], values[1], *flipxy, room), &self.lengths, sums);
        }
        let (factors, indices) =
            (factors.read(Places::From(entries.start), entries.len()), &left.indices[entries.start..]);
        match semiring.loops(*flipxy).filter(|_| !self.dense.iso) {
            Some(loops) => {
                let (lengths, dense, width, neutral) =
                    (&self.lengths[..], self.dense.bytes, right.width, semiring.add.neutral);
                (loops.dense_rows)(self.cpu, DenseRows { lengths, factors, indices, dense, width, neutral, sums })
            }
            None if right.width == 1 => {
                let values = [factors, dense.gather(indices[..entries.len()].iter().map(|&index| index as usize))];
                semiring.add.reduce_runs(terms(semiring, values[0], values[1], *flipxy, room), &self.lengths, sums)
            }
            None => add_vectors(self.job, (&self.lengths, factors, indices), dense, &mut self.rooms, sums),
        }
    }

    fn find_matches(&mut self, vectors: Range<usize>, entries: usize) {
        let (left, present) = (self.left, self.present);
        let has = |position: usize| present.is_none_or(|present| present[left.indices[position] as usize].is_set());
        let (matches, mut count) = (&mut self.matches, 0);
        matches.resize(if self.first_ends { vectors.len() } else { entries } + 1, 0);
        self.lengths.resize(vectors.len(), 0);
        // The allowed vectors are listed first, with no branch, so that their indices can be asked for early.
        let allowed = typed_mut::<u32>(self.rooms[1].take(4 * vectors.len() + 4));
        let listed = vectors.clone().fold(0, |listed, vector| {
            allowed[listed] = vector as u32;
            let allows = |(flags, complemented): (Option<&[Flag]>, bool)| {
                flags.is_none_or(|flags| flags[vector].is_set()) ^ complemented
            };
            listed + usize::from(self.mask.is_none_or(allows) & !left.range(vector).is_empty())
        });
        for (k, &vector) in allowed[..listed].iter().enumerate() {
            prefetch(left.indices, left.offset(allowed[listed.min(k + 9) - 1] as usize));
            let (range, before) = (left.range(vector as usize), count);
            if !self.first_ends {
                range.for_each(|position| (matches[count], count) = (position, count + usize::from(has(position))));
            } else if let Some(position) = first_present(left.indices, range, present) {
                (matches[count], count) = (position, count + 1);
            }
            self.lengths[vector as usize - vectors.start] = (count - before) as u32;
        }
        matches.truncate(count);
    }
}

/// The first of these positions whose index is present. Flags are read eight at a time, past the end if need be,
/// because a branch on each would be mispredicted.
#[inline(always)]
fn first_present(indices: &[u32], mut positions: Range<usize>, present: Option<&[Flag]>) -> Option<usize> {
    let Some(present) = present else { return positions.next() };
    while let Some(eight) = indices[positions.start..].first_chunk::<8>() {
        let found = (0..8).fold(0, |found, k| found | u32::from(present[eight[k] as usize].is_set()) << k);
        if found != 0 || positions.len() <= 8 {
            return Some(positions.start + found.trailing_zeros() as usize).filter(|&first| first < positions.end);
        }
        positions.start += 8;
    }
    positions.find(|&position| present[indices[position] as usize].is_set())
}

/// What [`DenseRows`] does, for a semiring with no loop of its own: each term is a whole vector.
fn add_vectors(
    job: &Spmm,
    (lengths, factors, indices): (&[u32], &[u8], &[u32]),
    dense: &mut Reader<'_>,
    [products, spread, old]: &mut [Scratch; 3],
    sums: &mut [u8],
) {
    let (Spmm { semiring, flipxy, .. }, width, size) = (job, job.right.width, job.semiring.ty().size());
    let mut entries = factors.chunks_exact(size).zip(indices);
    let (spread, old) = (spread.take(width * size), old.take(width * size));
    for (sums, &length) in sums.chunks_exact_mut(width * size).zip(lengths) {
        for (k, (factor, &index)) in entries.by_ref().take(length as usize).enumerate() {
            host::fill(factor, spread);
            let terms =
                terms(semiring, spread, dense.read(Places::From(index as usize * width), width), *flipxy, products);
            if k == 0 {
                sums.copy_from_slice(terms);
            } else {
                old.copy_from_slice(sums);
                semiring.add.function.apply_each(sums, old, terms);
            }
        }
    }
}
