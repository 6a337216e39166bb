//! The row-wise product on the GPU. `rows.cuh` and the templates beside it describe each step.

mod copy;
mod heavy;
pub(super) mod light;
pub(super) mod push;

use std::sync::Arc;

use light::{Step, Team};

use super::map::cast;
use super::pattern::{Positions, Scan};
use super::prelude::{Arithmetic, common_offset, positioned};
use crate::algebra::Type;
use crate::device::{Device, Module, Source, Template};
use crate::kernel::Saxpy;
use crate::storage::{Array, Core, Pattern, Values, offset_type};
use crate::{Result, burble};

/// `MOST_BINS` and `BIN_BLOCK` in `rows_plan.cu`.
const MOST_BINS: usize = 16;
const BIN_BLOCK: usize = 1024;

pub(super) fn plan_source(offset: Type) -> Source {
    positioned(Template::RowsPlan, offset)
}

/// Two patterns on the device, with their terms numbered.
struct Terms<'a> {
    device: &'a Device,
    plan: Arc<Module>,
    offsets: [Array; 2],
    scan: Scan<'a>,
}

impl<'a> Terms<'a> {
    fn new(device: &'a Device, [left, right]: [&Pattern; 2], offset: Type) -> Result<Self> {
        let (plan, entries) = (device.module(plan_source(offset))?, left.nnz());
        let offsets = [cast(device, &left.offsets, offset)?, cast(device, &right.offsets, offset)?];
        let counts = device.allocate(entries, 4)?;
        let parameters = [left.indices.device(device)?, entries as u64, offsets[1].device(device)?, counts.address()];
        device.run(plan.kernel(c"count_terms", &parameters).threads(entries).step(
            "count terms",
            entries,
            "entries",
        ))?;
        let scan = Positions::new(device, Type::U64)?.scan_counts(counts.address(), entries)?;
        Ok(Self { device, plan, offsets, scan })
    }

    /// For each vector of the left operand and then the end, the terms before it.
    fn before_vectors(&self) -> Result<Array> {
        self.list(&self.scan, Some(&self.offsets[0]), self.offsets[0].len())
    }

    /// `count` of a scan's sums, as `u64`: those at `positions`, or the first.
    fn list(&self, scan: &Scan<'_>, positions: Option<&Array>, count: usize) -> Result<Array> {
        let (device, sums) = (self.device, Array::allocate(self.device, Type::U64, count)?);
        let parameters =
            [&scan.parameter()[..], &[Array::address(positions, device)?, count as u64, sums.device(device)?]];
        device
            .run(self.plan.kernel(c"list_sums", &parameters.concat()).threads(count).step("offsets", count, "vectors"))
            .map(|()| sums)
    }
}

/// As [`crate::cpu::terms_before`].
pub(crate) fn terms_before(device: &Device, patterns: [&Pattern; 2]) -> Result<Vec<usize>> {
    let offset =
        patterns.map(|pattern| pattern.offsets.ty()).into_iter().find(|&ty| ty == Type::U64).unwrap_or(Type::U32);
    let before = Terms::new(device, patterns, offset)?.before_vectors()?;
    Ok(before.host::<u64>()?.iter().map(|&terms| terms as usize).collect())
}

/// The terms of the product of two patterns.
pub(crate) fn count_terms(device: &Device, patterns: [&Pattern; 2]) -> Result<usize> {
    let offset =
        patterns.map(|pattern| pattern.offsets.ty()).into_iter().find(|&ty| ty == Type::U64).unwrap_or(Type::U32);
    Terms::new(device, patterns, offset)?.scan.total()
}

/// What every step of one product needs.
struct Run<'a> {
    terms: Terms<'a>,
    offset: Type,
    width: usize,
    arithmetic: Arithmetic,
    /// `Job` in `rows.cuh`, and the operands' `Values`.
    job: Vec<u64>,
    operands: Vec<u64>,
}

pub(crate) fn rows(device: &Device, job: &Saxpy) -> Result<Core> {
    let [left, right] = [&job.left.pattern, &job.right.pattern];
    let (mask, address) = (job.mask.as_ref().map(|mask| &mask.core), |array| Array::address(array, device));
    // A vector has no more terms than the right operand has entries.
    let operands = [job.left.to_core(), job.right.to_core()];
    let cores = operands.iter().chain(mask.filter(|mask| mask.pattern().is_some()));
    let offset = common_offset(cores, right.nnz() + heavy::BATCH_TERMS);
    let (terms, arithmetic, mask_pattern) =
        (Terms::new(device, [left, right], offset)?, Arithmetic::of(job), mask.and_then(Core::pattern));
    let mask_offsets = mask_pattern.map(|pattern| cast(device, &pattern.offsets, offset)).transpose()?;
    let words = [
        &[
            terms.offsets[0].device(device)?,
            left.indices.device(device)?,
            terms.offsets[1].device(device)?,
            right.indices.device(device)?,
        ][..],
        &[
            job.right.width as u64,
            address(mask_offsets.as_ref())?,
            address(mask_pattern.map(|pattern| &pattern.indices))?,
        ],
        &[address(mask.and_then(Core::present))?, job.mask.as_ref().is_some_and(|mask| mask.complemented).into()],
        &terms.scan.parameter(),
    ];
    let (words, operands) = (words.concat(), arithmetic.operands(device, job)?);
    let run = Run { terms, offset, width: job.right.width, arithmetic, job: words, operands };
    let pushed = if left.vectors() == 1 { run.push(left.nnz())? } else { None };
    pushed.map_or_else(|| run.by_bins(left, job.mask.is_some()), Ok)
}

impl Run<'_> {
    fn by_bins(&self, left: &Pattern, is_masked: bool) -> Result<Core> {
        let vectors = left.vectors();
        let Self { terms: Terms { device, plan, .. }, arithmetic, .. } = self;
        let teams = Team::all(self.offset, arithmetic, self.width, device.info().capability_number());
        let (counts, bins) = (device.allocate_zeroed(2 * MOST_BINS, 4)?, teams.len() + 1);
        let fill_bins = |lists: [u64; 2]| {
            let parameters = [&self.job[..], &[vectors as u64, bins as u64, counts.address()], &lists].concat();
            let kernel = plan.kernel(c"fill_bins", &parameters).block_shape(BIN_BLOCK, 0);
            device.run(kernel.blocks(vectors.div_ceil(BIN_BLOCK)).step("bins", vectors, "vectors"))
        };
        fill_bins([0; 2])?;
        let sizes: Vec<usize> =
            device.read::<u32>(&counts, 0, bins + 1)?.into_iter().map(|size| size as usize).collect();
        if sizes[bins] == 0 && !is_masked {
            return self.copied(left);
        }
        let (light, heavy) = (sizes[..teams.len()].iter().sum::<usize>(), sizes[teams.len()]);
        burble::say!(
            "  vectors for teams of 1, 2, 4 ... threads: {:?}; for a global sort: {heavy}",
            &sizes[..teams.len()]
        );
        let (list, heavy_terms) = (device.allocate(light + heavy, 4)?, device.allocate(heavy, 8)?);
        fill_bins([list.address(), heavy_terms.address()])?;

        let heavy =
            device.read::<u32>(&list, light, heavy)?.into_iter().zip(device.read::<u64>(&heavy_terms, 0, heavy)?);
        let mut batches = self.heavy_batches(heavy.collect())?;
        if let ([_], 1) = (&batches[..], vectors) {
            return Ok(batches.remove(0).core.into());
        }
        let (lengths, bins) = (device.allocate_zeroed(vectors, 4)?, self.light_bins(&teams, &sizes, light)?);
        self.over_bins(&bins, list.address(), Step::Count { lengths: lengths.address() })?;
        batches.iter().try_for_each(|batch| batch.copy_lengths(device, lengths.address()))?;

        let places = Positions::new(device, Type::U64)?.scan_counts(lengths.address(), vectors)?;
        let entries = places.total()?;
        let (indices, values) = (Array::allocate(device, Type::U32, entries)?, arithmetic.allocate(device, entries)?);
        let outputs =
            [&places.parameter()[..], &[indices.device(device)?, Array::address(values.each(), device)?]].concat();
        self.over_bins(&bins, list.address(), Step::Sum { outputs: &outputs })?;
        batches.iter().try_for_each(|batch| batch.copy_entries(self, &outputs))?;
        self.result(&self.terms.list(&places, None, vectors + 1)?, indices, values)
    }

    /// `offsets` are `u64`.
    fn result(&self, offsets: &Array, indices: Array, values: Values) -> Result<Core> {
        let offsets = cast(self.terms.device, offsets, offset_type(indices.len()))?;
        Ok(Core::compressed(self.width, Pattern { offsets, indices }, values))
    }
}
