//! The row-wise product on the GPU. `rows.cuh` and the templates beside it describe each step.

mod heavy;

use std::sync::Arc;

use super::map::cast;
use super::pattern::{Positions, Scan};
use super::prelude::{Arithmetic, common_offset, positioned};
use crate::algebra::Type;
use crate::device::{BLOCK, Device, Module, Source, Template};
use crate::matrix::{Array, Core, Pattern, Rows, offset_type};
use crate::{Result, burble};

/// The threads that share a vector, and their name in the burble, for each bin whose terms fit in shared memory.
pub(super) const TEAMS: [(usize, &str); 3] =
    [(1, "rows: a thread each"), (32, "rows: a warp each"), (BLOCK, "rows: a block each")];

/// The terms that a thread's share of shared memory holds.
fn terms_per_thread(arithmetic: &Arithmetic) -> usize {
    if arithmetic.ring.ty().size() <= 8 { 8 } else { 4 }
}

pub(super) fn plan_source(offset: Type) -> Source {
    positioned(Template::RowsPlan, offset)
}

pub(super) fn light_source(offset: Type, arithmetic: &Arithmetic, team: usize, width: usize) -> Source {
    let capacity = team * terms_per_thread(arithmetic);
    let key = if width < u32::MAX as usize / capacity { Type::U32 } else { Type::U64 };
    let source = arithmetic.source(Template::RowsLight, offset).typed("Key", key);
    source.constant("TeamThreads", format_args!("{team}u")).constant("Capacity", format_args!("{capacity}u"))
}

/// Two patterns on the device, with their terms numbered.
struct Terms<'a> {
    device: &'a Device,
    plan: Arc<Module>,
    offsets: [Array; 2],
    scan: Scan,
}

impl<'a> Terms<'a> {
    fn new(device: &'a Device, [left, right]: [&Pattern; 2], offset: Type) -> Result<Self> {
        let (plan, entries) = (device.module(plan_source(offset))?, left.entries());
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

    /// `count` of a scan's sums, as `u64`: those at `positions`, or the first.
    fn list(&self, scan: &Scan, positions: Option<&Array>, count: usize) -> Result<Array> {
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
    let terms = Terms::new(device, patterns, offset)?;
    let before = terms.list(&terms.scan, Some(&terms.offsets[0]), patterns[0].vectors() + 1)?;
    Ok(before.host::<u64>()?.iter().map(|&terms| terms as usize).collect())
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

pub(crate) fn rows(device: &Device, job: &Rows) -> Result<Core> {
    let [left, right] = [&job.left, &job.right].map(|core| core.pattern().expect("both are compressed"));
    let (mask, address) = (job.mask.as_ref().map(|mask| &mask.core), |array| Array::address(array, device));
    // A vector has no more terms than the right operand has entries.
    let cores = [&job.left, &job.right].into_iter().chain(mask.filter(|mask| mask.pattern().is_some()));
    let offset = common_offset(cores, right.entries() + heavy::BATCH_TERMS);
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
    Run { terms, offset, width: job.right.width, arithmetic, job: words, operands }.compute(left.vectors())
}

impl Run<'_> {
    fn compute(&self, vectors: usize) -> Result<Core> {
        let Self { terms: Terms { device, plan, .. }, arithmetic, .. } = self;
        let (sizes, lists, heavy_terms) =
            (device.allocate_zeroed(4, 4)?, device.allocate(4 * vectors, 4)?, device.allocate(vectors, 8)?);
        let capacities = TEAMS.map(|(team, _)| (team * terms_per_thread(arithmetic)) as u64);
        let parameters =
            [&self.job[..], &[vectors as u64], &capacities, &[sizes.address(), lists.address(), heavy_terms.address()]];
        device
            .run(plan.kernel(c"fill_bins", &parameters.concat()).threads(vectors).step("bins", vectors, "vectors"))?;
        let sizes: Vec<usize> = sizes.read::<u32>(0, 4)?.into_iter().map(|size| size as usize).collect();
        burble::say!("  vectors by thread, warp, block and global sort: {sizes:?}");

        let heavy = lists.read::<u32>(3 * vectors, sizes[3])?.into_iter().zip(heavy_terms.read::<u64>(0, sizes[3])?);
        let mut batches = self.heavy_batches(heavy.collect())?;
        if let ([_], 1) = (&batches[..], vectors) {
            return Ok(batches.remove(0).core);
        }
        let (lengths, bins) =
            (device.allocate_zeroed(vectors, 4)?, (0..TEAMS.len()).filter(|&bin| sizes[bin] > 0).collect::<Vec<_>>());
        let modules = device.modules(
            bins.iter().map(|&bin| light_source(self.offset, arithmetic, TEAMS[bin].0, self.width)).collect(),
        )?;
        let over_bins = |entry, more: &[u64]| {
            let launches = bins.iter().zip(&modules).map(|(&bin, module)| {
                let list = [lists.address() + (4 * bin * vectors) as u64, sizes[bin] as u64];
                let kernel = module.kernel(entry, &[&self.job[..], &list, more].concat());
                kernel.threads(sizes[bin] * TEAMS[bin].0).step(TEAMS[bin].1, sizes[bin], "vectors")
            });
            device.run_together(launches.collect())
        };
        over_bins(c"count_indices", &[lengths.address()])?;
        batches.iter().try_for_each(|batch| batch.copy_lengths(device, lengths.address()))?;

        let places = Positions::new(device, Type::U64)?.scan_counts(lengths.address(), vectors)?;
        let entries = places.total()?;
        let (indices, values) = (Array::allocate(device, Type::U32, entries)?, arithmetic.allocate(device, entries)?);
        let outputs =
            [&places.parameter()[..], &[indices.device(device)?, Array::address(values.each(), device)?]].concat();
        over_bins(c"sum_terms", &[&self.operands[..], &outputs].concat())?;
        batches.iter().try_for_each(|batch| batch.copy_entries(self, &outputs))?;
        let offsets = cast(device, &self.terms.list(&places, None, vectors + 1)?, offset_type(entries))?;
        Ok(Core::compressed(self.width, Pattern { offsets, indices }, values))
    }
}
