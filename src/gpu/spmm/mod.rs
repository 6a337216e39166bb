//! Products of a compressed core with a dense one: SpMV, SpMM and pull.

mod lanes;
mod merge_path;
mod pull;

use lanes::Lanes;
use merge_path::Holes;

use super::common::{Arithmetic, Pointers, ValuesParam};
use crate::Result;
use crate::algebra::{Terminal, Type};
use crate::device::{Device, Offset, Ptr, PtrMut, Source, Untyped, parameters};
use crate::kernel::{PullMask, Spmm};
use crate::storage::{Array, Core, Values};

parameters! {
    /// `DenseSums` in `spmm/vectors.cuh`.
    struct DenseSums<'a> { values: PtrMut<'a, Untyped>, has_term: PtrMut<'a, bool>, width: usize }

    /// `Product` in `spmm/vectors.cuh`. Its `a` is the job's left operand, and its `b` the right one.
    struct ProductParam<'a> {
        a_offsets: Ptr<'a, Offset>,
        a_indices: Ptr<'a, u32>,
        a_values: ValuesParam<'a>,
        b_values: ValuesParam<'a>,
        b_present: Ptr<'a, bool>,
        c: DenseSums<'a>,
    }
}

/// A job with the arrays of its result.
struct Run<'a> {
    device: &'a Device,
    job: &'a Spmm,
    arithmetic: Arithmetic,
    /// The columns that the kernels compute. If the result is iso and the dense operand full, one column says all.
    computed_width: usize,
    sums: Values,
    /// A flag for each vector of the result, or for each place if the dense operand has holes in several columns.
    has_term: Array,
}

/// The product, with only those vectors that a mask allows if there is one. A mask needs a dense operand of one column.
pub(super) fn spmm(device: &Device, job: &Spmm, mask: Option<&PullMask>) -> Result<Core> {
    let arithmetic = Arithmetic::of(job);
    let vectors = job.left.vectors();
    let width = job.right.width;
    let pulls = pulls(job, &arithmetic, mask.is_some());
    let flags_by_place = Holes::of(&job.right) == Holes::InManyColumns;
    let run = Run {
        device,
        job,
        computed_width: computed_width(job, &arithmetic),
        sums: arithmetic.allocate(device, vectors * width)?,
        has_term: Array::allocate(device, Type::Bool, if flags_by_place { vectors * width } else { vectors })?,
        arithmetic,
    };
    if pulls { run.pull(mask) } else { run.merge_path() }
}

/// The kernels of a product.
pub(super) fn source(job: &Spmm, is_masked: bool) -> Source {
    let arithmetic = &Arithmetic::of(job);
    let offset = job.left.pattern.offsets.ty();
    match pulls(job, arithmetic, is_masked) {
        true => pull::source(offset, arithmetic, pull::lanes(arithmetic, mean_length(job))),
        false => merge_path::source(offset, arithmetic, merge_path::lanes(job, arithmetic), Holes::of(&job.right)),
    }
}

fn pulls(job: &Spmm, arithmetic: &Arithmetic, is_masked: bool) -> bool {
    job.right.width == 1 && (is_masked || ends_early(arithmetic))
}

fn computed_width(job: &Spmm, arithmetic: &Arithmetic) -> usize {
    let columns_are_alike = arithmetic.iso.is_some() && Holes::of(&job.right) != Holes::InManyColumns;
    if columns_are_alike { 1 } else { job.right.width }
}

fn mean_length(job: &Spmm) -> usize {
    job.left.nnz() / job.left.vectors()
}

/// True if a sum is likely to be terminal after a few terms, so that most entries need not be read.
fn ends_early(arithmetic: &Arithmetic) -> bool {
    match arithmetic.semiring.add.terminal {
        Terminal::Always => true,
        Terminal::At(_) => arithmetic.semiring.ty() == Type::Bool,
        Terminal::Never => false,
    }
}

/// A range of mean lengths of vectors, fine enough that every variant of the kernels is chosen for at least one.
fn sample_lengths() -> impl Iterator<Item = usize> {
    (0..u32::BITS).map(|bits| 1 << bits)
}

/// The sources for SpMV and pull with any operands. Some repeat.
pub(super) fn spmv_sources(offset: Type, arithmetic: &Arithmetic) -> Vec<Source> {
    let mut sources = reduction_sources(offset, arithmetic);
    for mean_length in sample_lengths() {
        sources.push(merge_path::source(offset, arithmetic, Lanes::for_spmv(mean_length), Holes::InOneColumn));
        sources.push(pull::source(offset, arithmetic, pull::lanes(arithmetic, mean_length)));
    }
    sources
}

/// The sources for SpMV with a full vector, which is how each vector of a matrix is reduced. Some repeat.
pub(super) fn reduction_sources(offset: Type, arithmetic: &Arithmetic) -> Vec<Source> {
    let source = |mean_length| merge_path::source(offset, arithmetic, Lanes::for_spmv(mean_length), Holes::None);
    sample_lengths().map(source).collect()
}

impl Run<'_> {
    fn offset(&self) -> Type {
        self.job.left.pattern.offsets.ty()
    }

    fn mean_length(&self) -> usize {
        mean_length(self.job)
    }

    fn param(&self) -> Result<ProductParam<'_>> {
        let Self { device, job: Spmm { left, right, .. }, arithmetic, .. } = self;
        let rows_differ = right.present.is_some() || right.values.each().is_some();
        Ok(ProductParam {
            a_offsets: device.input(&left.pattern.offsets)?,
            a_indices: if rows_differ { device.input(&left.pattern.indices)? } else { Ptr::NULL },
            a_values: arithmetic.operand(device, &left.values)?,
            b_values: arithmetic.operand(device, &right.values)?,
            b_present: device.input(&right.present)?,
            c: DenseSums {
                values: device.output(self.sums.each())?,
                has_term: device.output(&self.has_term)?,
                width: self.computed_width,
            },
        })
    }

    /// The result, in which `set_flags` vectors have every entry and the rest have none. `present` is not read if
    /// that is all of them.
    fn result(&self, present: Array, set_flags: usize) -> Core {
        let width = self.job.right.width;
        Core::dense(self.job.left.vectors(), width, present, set_flags * width, self.sums.clone())
    }
}
