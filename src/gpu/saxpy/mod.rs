//! The row-wise product (saxpy) on the GPU.
//!
//! `plan` counts each vector's terms and sends it to one of three methods:
//!
//! - `light`: a team of 1 to 1,024 threads sorts the terms of a vector, if they are few or far apart.
//! - `tasks`: a warp accumulates most other vectors, in a hash table or in a bitmap of one range of indices at a time.
//! - `heavy`: vectors with very many entries in the left operand have all their terms expanded and sorted together.
//!
//! Each method first counts the entries of its vectors, and then writes them to their places in the result. A product
//! in which no two terms are added is a `copy` or a `scale`, and a product of one vector may be a `push`.

mod copy;
mod filter;
mod heavy;
mod light;
mod needs;
mod plan;
mod push;
mod scale;
mod tasks;

use filter::DeviceFilter;
use light::Team;
pub(super) use needs::{Outline, needs_to_count, sources};
use plan::Terms;
pub(super) use plan::{count_terms, terms_before};
pub(super) use push::source as push_source;

use super::common::{Arithmetic, PatternKernels, Pointers, ScanParam, ValuesParam, with_offsets};
use super::convert::cast;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, Offset, Ptr, PtrMut, Untyped, parameters};
use crate::kernel::{Kernels, Product, Saxpy};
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
    filter: &'a DeviceFilter,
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

impl Output<'_> {
    /// For a run that only counts.
    const NONE: Self = Self {
        places: ScanParam { within_tile: Ptr::NULL, before_tile: Ptr::NULL },
        indices: PtrMut::NULL,
        sums: PtrMut::NULL,
    };
}

pub(super) fn saxpy(device: &Device, job: &Saxpy) -> Result<Core> {
    let left = &job.left.pattern;
    let right = &job.right.pattern;
    let mask = job.mask.as_ref().map(|mask| &mask.core);
    let mask_pattern = mask.and_then(Core::pattern);
    let outline = Outline::of(job);
    let offset = outline.offset;
    let arithmetic = outline.arithmetic.clone();
    let _forecast = device.forecast(move |capability| outline.needs(capability));
    let terms = Terms::new(device, left, right, offset)?;
    let mask_pattern = mask_pattern.map(|pattern| with_offsets(device, pattern, offset)).transpose()?;
    let filter = DeviceFilter::new(&job.filter);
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
        filter: &filter,
    };
    let kernels: &dyn Kernels = device;
    let pushed = if left.vectors() == 1 { run.push(left.nnz())? } else { None };
    let product = match pushed {
        Some(pushed) => kernels.filter_rows(pushed, &job.filter)?,
        None => run.by_bins(left, right, job.mask.is_some())?,
    };
    Ok(match job.iso_result() {
        Some(iso) => product.with_values(iso),
        None => product,
    })
}

impl Run<'_> {
    fn by_bins(&self, left: &Pattern, right: &Pattern, is_masked: bool) -> Result<Core> {
        let device = self.device;
        let keeps_all = !is_masked && self.filter.keeps_all();
        if keeps_all && let Some(scaled) = self.scaled(left, right)? {
            return Ok(scaled);
        }
        let vectors = left.vectors();
        let capability = device.info().capability_number();
        let teams = Team::all(self.offset, &self.arithmetic, self.filter, self.job.width, capability);
        let sizes = self.bin_sizes(vectors, teams.len())?;
        if keeps_all && !sizes.has_sums {
            return self.copied(left);
        }
        let bins = self.list_bins(vectors, &sizes)?;
        // The teams' kernels come first, because the others have been compiling since the forecast.
        let light_bins = self.light_bins(&teams, &sizes.light)?;
        let mut batches = self.heavy_batches(bins.heavy)?;
        if batches.len() == 1 && vectors == 1 {
            return Ok(batches.remove(0).core.into());
        }

        let lengths = device.zeroed_scratch(vectors)?;
        self.count_light(&light_bins, bins.light.ptr(), lengths.ptr_mut())?;
        let tasks = self.count_tasks(&bins.tasks, lengths.ptr_mut())?;
        for batch in &batches {
            self.terms.copy_lengths(&batch.list, &batch.core.pattern, lengths.ptr_mut())?;
        }

        let places = PatternKernels::new(device, Type::U64)?.scan_counts(lengths.ptr(), vectors)?;
        let nnz = places.total()?;
        let indices = Array::allocate(device, Type::U32, nnz)?;
        let values = self.arithmetic.allocate(device, nnz)?;
        let output =
            Output { places: places.param(), indices: device.output(&indices)?, sums: device.output(values.each())? };
        self.sum_light(&light_bins, bins.light.ptr(), output)?;
        if let Some(tasks) = &tasks {
            self.sum_tasks(tasks, output, nnz)?;
        }
        for batch in &batches {
            self.copy_batch(batch, output)?;
        }
        let product = self.result(&self.terms.list_sums(&places, None, vectors + 1)?, indices, values)?;
        match self.filter.top() {
            // Each task of a vector has kept the best of its own share.
            Some(top) if sizes.has_parts => Ok((device as &dyn Kernels).best_entries(&product, top)?.into()),
            _ => Ok(product),
        }
    }

    /// The result's core. `offsets` are `u64`, and are narrowed if its entries allow.
    fn result(&self, offsets: &Array, indices: Array, values: Values) -> Result<Core> {
        let offsets = cast(self.device, offsets, offset_type(indices.len()))?;
        Ok(Core::compressed(self.job.width, Pattern { offsets, indices }, values))
    }
}
