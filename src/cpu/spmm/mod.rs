//! A compressed core times a dense one.
//!
//! `vector` has SpMV, which also serves the pull step of a traversal and the reduction of each vector. `matrix` has
//! SpMM. Both take the left operand in batches whose lists stay in L1.

mod bitmap;
mod matrix;
mod unfused;
mod vector;

use std::ops::Range;

use crate::Result;
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, Items};
use crate::kernel::{Product, Pull, Spmm};
use crate::storage::{Array, Core, PatternView, Values};

/// Entries and vectors in a batch.
const BATCH: usize = 2048;

pub(super) fn spmm(cpu: Cpu, job: &Spmm) -> Result<Core> {
    if job.right.width == 1 { vector::spmv(job, None) } else { matrix::spmm(cpu, job) }
}

pub(super) fn pull(Pull { product, mask }: &Pull) -> Result<Core> {
    vector::spmv(product, Some(mask))
}

/// The first vector of each piece that a thread takes, and then the end.
fn cuts(left: PatternView<'_>, width: usize) -> Vec<usize> {
    left.cuts((8 * GRAIN / (4 + width)).max(64))
}

/// Cuts a piece into batches of equally many vectors.
fn batches(left: PatternView<'_>, vectors: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let entries = left.offset(vectors.end) - left.offset(vectors.start);
    let step = BATCH * vectors.len() / (entries + vectors.len());
    host::ranges(vectors, step.max(1))
}

/// The bytes of a sum, which are none for an iso result.
fn sum_size(job: &Spmm) -> usize {
    if job.iso_result().is_some() { 0 } else { job.semiring.ty().size() }
}

fn values_of(job: &Spmm, sums: Items) -> Values {
    job.iso_result().unwrap_or_else(|| Values::Each(Array::new(job.semiring.ty(), sums)))
}
