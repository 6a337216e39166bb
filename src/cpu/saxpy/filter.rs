//! Drops from freshly computed vectors the entries that the mask, a select or the top-k rejects.

use std::ops::Range;

use super::Operands;
use super::mask::RowMask;
use super::output::{Entries, Output};
use crate::algebra::Scalar;
use crate::cpu::ewise::{BatchOp, LocalIndices};
use crate::cpu::topk::Ranker;
use crate::cpu::values::{BATCH, Places, Reader};
use crate::host::{self, PieceBuffer};
use crate::storage::HostValues;

pub(super) struct Filter<'a> {
    operands: &'a Operands<'a>,
    selects: Vec<Select<'a>>,
    ranker: Option<Ranker>,
    /// The result's value, if it is iso.
    iso: Option<Reader<'a>>,
    keep: Vec<bool>,
    /// The vector of each entry, if a select needs to know it.
    vectors: Vec<u32>,
}

struct Select<'a> {
    op: BatchOp<'a>,
    is_positional: bool,
    scalar: Reader<'a>,
}

/// Consecutive vectors at the end of an [`Output`].
pub(super) struct FreshRows<'a> {
    pub(super) first_vector: usize,
    /// The position of their first entry.
    pub(super) start: usize,
    pub(super) lengths: &'a mut [u32],
}

impl<'a> Filter<'a> {
    pub(super) fn new(operands: &'a Operands<'a>) -> Self {
        let Operands { cpu, job, .. } = *operands;
        let ty = job.semiring.ty();
        let reader_of = |value: &'a Scalar| Reader::new(HostValues { ty: value.ty, bytes: value.bytes(), iso: true });
        let selects = job.filter.predicates.iter().map(|predicate| Select {
            op: BatchOp::new(cpu, &predicate.op, ty, predicate.scalar.ty),
            is_positional: predicate.op.function.is_positional(),
            scalar: reader_of(&predicate.scalar),
        });
        Self {
            operands,
            selects: selects.collect(),
            ranker: job.filter.top.map(|top| Ranker::new(ty, top)),
            iso: operands.iso_result.as_ref().and_then(|iso| iso.host().ok()).map(Reader::new),
            keep: Vec::new(),
            vectors: Vec::new(),
        }
    }

    /// Applies the job's mask, for vectors whose accumulator has not done so.
    pub(super) fn apply_mask(&mut self, out: &mut Output, rows: &mut FreshRows<'_>) {
        let Some(mask) = &self.operands.mask else { return };
        let indices = out.since(rows.start).indices;
        self.keep.resize(indices.len(), false);
        for (vector, entries) in (rows.first_vector..).zip(rows.ranges()) {
            match mask.row(vector) {
                RowMask::Forbids([]) => self.keep[entries].fill(true),
                row_mask => row_mask.test(&indices[entries.clone()], &mut self.keep[entries]),
            }
        }
        rows.retain(out, &self.keep);
    }

    /// Applies the selects, and then the top-k.
    #[inline]
    pub(super) fn apply_steps(&mut self, out: &mut Output, rows: &mut FreshRows<'_>) {
        for select in 0..self.selects.len() {
            self.apply_select(select, out, rows);
        }
        if self.ranker.is_some() {
            self.apply_top(out, rows);
        }
    }

    fn apply_select(&mut self, select: usize, out: &mut Output, rows: &mut FreshRows<'_>) {
        let Select { op, is_positional, scalar } = &mut self.selects[select];
        let size = self.operands.size;
        let Entries { indices, sums } = out.since(rows.start);
        self.vectors.clear();
        if *is_positional {
            for (vector, entries) in (rows.first_vector..).zip(rows.ranges()) {
                self.vectors.resize(entries.end, vector as u32);
            }
        }
        self.keep.clear();
        for batch in host::ranges(0..indices.len(), BATCH) {
            let values = match &mut self.iso {
                Some(iso) => iso.read(Places::From(0), batch.len()),
                None => &sums[batch.start * size..batch.end * size],
            };
            let scalars = scalar.read(Places::From(0), batch.len());
            let vectors = self.vectors.get(batch.clone()).unwrap_or_default();
            let verdicts = &mut [0; BATCH][..batch.len()];
            op.apply(values, scalars, LocalIndices { vectors, indices: &indices[batch] }, verdicts);
            self.keep.extend(verdicts.iter().map(|&verdict| verdict != 0));
        }
        rows.retain(out, &self.keep);
    }

    fn apply_top(&mut self, out: &mut Output, rows: &mut FreshRows<'_>) {
        let Some(ranker) = &mut self.ranker else { return };
        let size = self.operands.size;
        self.keep.clear();
        self.keep.resize(out.len() - rows.start, false);
        let sums = out.since(rows.start).sums;
        for entries in rows.ranges() {
            let values = (size > 0).then(|| &sums[entries.start * size..entries.end * size]);
            ranker.flag_best(values, &mut self.keep[entries]);
        }
        rows.retain(out, &self.keep);
    }
}

impl FreshRows<'_> {
    /// The positions of each vector's entries, counted from the first.
    fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.lengths.iter().map(move |&length| {
            let start = end;
            end += length as usize;
            start..end
        })
    }

    fn retain(&mut self, out: &mut Output, keep: &[bool]) {
        out.retain(self.start, keep, self.lengths);
    }
}
