//! The row-wise product (saxpy) on the GPU. `saxpy/job.cuh` and the templates beside it describe each step.

mod copy;
mod heavy;
mod light;
mod plan;
mod push;

use light::Team;
use plan::Terms;
pub(super) use plan::{count_terms, terms_before};
pub(super) use push::source as push_source;

use super::common::{Arithmetic, PatternKernels, Pointers, ScanParam, ValuesParam, widest_offset, with_offsets};
use super::convert::{cast, cast_source};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, Offset, Ptr, PtrMut, Source, Untyped, parameters};
use crate::kernel::Saxpy;
use crate::storage::{Array, Core, Pattern, Values, offset_type};

parameters! {
    /// `Job` in `saxpy/job.cuh`.
    struct Job<'a> {
        left_offsets: Ptr<'a, Offset>,
        left_indices: Ptr<'a, u32>,
        right_offsets: Ptr<'a, Offset>,
        right_indices: Ptr<'a, u32>,
        width: usize,
        mask_offsets: Ptr<'a, Offset>,
        mask_indices: Ptr<'a, u32>,
        mask_present: Ptr<'a, bool>,
        complemented: Flag,
        terms: ScanParam<'a>,
    }
}

/// What every step of one product needs.
struct Run<'a> {
    device: &'a Device,
    terms: &'a Terms<'a>,
    offset: Type,
    arithmetic: Arithmetic,
    job: Job<'a>,
    left: ValuesParam<'a>,
    right: ValuesParam<'a>,
}

/// Where the entries of the result go. `places` is the scan of its vectors' lengths.
#[derive(Clone, Copy)]
struct Output<'a> {
    places: ScanParam<'a>,
    indices: PtrMut<'a, u32>,
    sums: PtrMut<'a, Untyped>,
}

/// The sources for products of any operands. Some repeat.
pub(super) fn sources(offset: Type, arithmetic: &Arithmetic, capability: u32) -> Vec<Source> {
    let mut sources = vec![
        plan::source(offset),
        PatternKernels::source(Type::U64),
        cast_source(Type::U64, offset),
        copy::source(offset, arithmetic),
        heavy::source(offset, arithmetic),
    ];
    sources.extend(push::source(offset, arithmetic));
    for width in [1, u32::MAX as usize] {
        let teams = Team::all(offset, arithmetic, width, capability);
        sources.extend(teams.iter().map(|team| team.source(arithmetic)));
    }
    sources
}

pub(super) fn saxpy(device: &Device, job: &Saxpy) -> Result<Core> {
    let left = &job.left.pattern;
    let right = &job.right.pattern;
    let mask = job.mask.as_ref().map(|mask| &mask.core);
    let mask_pattern = mask.and_then(Core::pattern);
    let offset = widest_offset(&[
        left.offsets.ty(),
        right.offsets.ty(),
        mask_pattern.map_or(Type::U32, |pattern| pattern.offsets.ty()),
        // A vector has no more terms than the right operand has entries.
        offset_type(right.nnz() + heavy::BATCH_TERMS),
    ]);
    let terms = Terms::new(device, left, right, offset)?;
    let mask_pattern = mask_pattern.map(|pattern| with_offsets(device, pattern, offset)).transpose()?;
    let arithmetic = Arithmetic::of(job);
    let run = Run {
        device,
        terms: &terms,
        offset,
        job: Job {
            left_offsets: device.input(&terms.left_offsets)?,
            left_indices: device.input(&left.indices)?,
            right_offsets: device.input(&terms.right_offsets)?,
            right_indices: device.input(&right.indices)?,
            width: job.right.width,
            mask_offsets: device.input(mask_pattern.as_ref().map(|pattern| &pattern.offsets))?,
            mask_indices: device.input(mask_pattern.as_ref().map(|pattern| &pattern.indices))?,
            mask_present: device.input(mask.and_then(Core::present))?,
            complemented: job.mask.as_ref().is_some_and(|mask| mask.complemented).into(),
            terms: terms.scan.param(),
        },
        left: arithmetic.operand(device, &job.left.values)?,
        right: arithmetic.operand(device, &job.right.values)?,
        arithmetic,
    };
    if left.vectors() == 1
        && let Some(pushed) = run.push(left.nnz())?
    {
        return Ok(pushed);
    }
    run.by_bins(left, job.mask.is_some())
}

impl Run<'_> {
    fn by_bins(&self, left: &Pattern, is_masked: bool) -> Result<Core> {
        let device = self.device;
        let vectors = left.vectors();
        let teams = Team::all(self.offset, &self.arithmetic, self.job.width, device.info().capability_number());
        let sizes = self.bin_sizes(vectors, teams.len())?;
        if !sizes.any_vector_has_two_entries && !is_masked {
            return self.copied(left);
        }
        let (list, heavy_vectors) = self.list_bins(vectors, &sizes)?;
        let mut batches = self.heavy_batches(heavy_vectors)?;
        if batches.len() == 1 && vectors == 1 {
            return Ok(batches.remove(0).core.into());
        }

        let lengths = device.zeroed_scratch(vectors)?;
        let bins = self.light_bins(&teams, &sizes.light)?;
        self.count_light(&bins, list.ptr(), lengths.ptr_mut())?;
        for batch in &batches {
            self.terms.copy_lengths(&batch.list, &batch.core.pattern, lengths.ptr_mut())?;
        }

        let places = PatternKernels::new(device, Type::U64)?.scan_counts(lengths.ptr(), vectors)?;
        let nnz = places.total()?;
        let indices = Array::allocate(device, Type::U32, nnz)?;
        let values = self.arithmetic.allocate(device, nnz)?;
        let output =
            Output { places: places.param(), indices: device.output(&indices)?, sums: device.output(values.each())? };
        self.sum_light(&bins, list.ptr(), output)?;
        for batch in &batches {
            self.copy_batch(batch, output)?;
        }
        self.result(&self.terms.list_sums(&places, None, vectors + 1)?, indices, values)
    }

    /// `offsets` are `u64`.
    fn result(&self, offsets: &Array, indices: Array, values: Values) -> Result<Core> {
        let offsets = cast(self.device, offsets, offset_type(indices.len()))?;
        Ok(Core::compressed(self.job.width, Pattern { offsets, indices }, values))
    }
}
