//! The steps of the row-wise product that see no values: numbering the terms, and sorting vectors into bins by them.

use std::sync::Arc;

use super::tasks::{TASK_BYTES, Tasks};
use super::{Job, Run};
use crate::algebra::Type;
use crate::device::{Device, Module, Offset, Ptr, PtrMut, Scratch, Source, Untyped, parameters, template};
use crate::gpu::common::{PatternKernels, Pointers, Scan, ScanParam, offset_prelude, widest_offset};
use crate::gpu::convert::cast;
use crate::storage::{Array, Pattern};
use crate::{Result, burble};

/// The counters of `fill_bins`, which `saxpy/plan.cu` describes.
const HEAVY_BIN: usize = 11;
const TASK_BIN: usize = 12;
const HAS_SUMS: usize = 13;
const HAS_PARTS: usize = 14;
const COUNTERS: usize = 15;
const BIN_BLOCK: usize = 1024;

parameters! {
    struct CountTerms<'a> for count_terms {
        left_indices: Ptr<'a, u32>,
        entries: usize,
        right_offsets: Ptr<'a, Offset>,
        counts: PtrMut<'a, u32>,
    }

    struct ListSums<'a> for list_sums {
        sums: ScanParam<'a>,
        positions: Ptr<'a, Offset>,
        count: usize,
        out: PtrMut<'a, u64>,
    }

    struct Lists<'a> { vectors: PtrMut<'a, u32>, heavy_terms: PtrMut<'a, u64>, tasks: PtrMut<'a, Untyped> }

    struct FillBins<'a> for fill_bins {
        job: Job<'a>,
        vectors: usize,
        teams: usize,
        sizes: PtrMut<'a, u32>,
        lists: Lists<'a>,
    }

    struct CopyLengths<'a> for copy_lengths {
        list: Ptr<'a, u32>,
        count: usize,
        offsets: Ptr<'a, Offset>,
        lengths: PtrMut<'a, u32>,
    }
}

template! {
    static PLAN = "saxpy/plan.cu",
    kernels: [CountTerms, ListSums, FillBins, CopyLengths],
    constants: [HEAVY_BIN, TASK_BIN, HAS_SUMS, HAS_PARTS, COUNTERS, BIN_BLOCK],
}

pub(super) fn source(offset: Type) -> Source {
    PLAN.with(offset_prelude(offset))
}

/// The exclusive prefix sum of the number of terms in each vector of `left * right`, followed by the total.
pub(in crate::gpu) fn terms_before(device: &Device, left: &Pattern, right: &Pattern) -> Result<Vec<usize>> {
    let offset = widest_offset(&[left.offsets.ty(), right.offsets.ty()]);
    let before = Terms::new(device, left, right, offset)?.before_vectors()?;
    Ok(before.host::<u64>()?.iter().map(|&terms| terms as usize).collect())
}

/// The number of terms in the product of two patterns.
pub(in crate::gpu) fn count_terms(device: &Device, left: &Pattern, right: &Pattern) -> Result<usize> {
    let offset = widest_offset(&[left.offsets.ty(), right.offsets.ty()]);
    Terms::new(device, left, right, offset)?.scan.total()
}

/// The terms of the product of two patterns, numbered in the order of the left one's entries.
pub(super) struct Terms<'a> {
    device: &'a Device,
    module: Arc<Module>,
    pub(super) left_offsets: Array,
    pub(super) right_offsets: Array,
    /// The terms before each entry of the left operand, as `u64`.
    pub(super) scan: Scan<'a>,
}

impl<'a> Terms<'a> {
    pub(super) fn new(device: &'a Device, left: &Pattern, right: &Pattern, offset: Type) -> Result<Self> {
        let module = device.module(source(offset))?;
        let entries = left.nnz();
        let left_offsets = cast(device, &left.offsets, offset)?;
        let right_offsets = cast(device, &right.offsets, offset)?;
        let counts = device.scratch(entries)?;
        let launch = module.launch(CountTerms {
            left_indices: device.input(&left.indices)?,
            entries,
            right_offsets: device.input(&right_offsets)?,
            counts: counts.ptr_mut(),
        });
        device.run(launch.threads(entries).label("count terms", entries, "entries"))?;
        let scan = PatternKernels::new(device, Type::U64)?.scan_counts(counts.ptr(), entries)?;
        Ok(Self { device, module, left_offsets, right_offsets, scan })
    }

    /// For each vector of the left operand and then the end, the terms before it.
    pub(super) fn before_vectors(&self) -> Result<Array> {
        self.list_sums(&self.scan, Some(&self.left_offsets), self.left_offsets.len())
    }

    /// Copies `count` prefix sums out of a scan of `u64`: those at `positions`, or with no positions the first `count`.
    pub(super) fn list_sums(&self, scan: &Scan<'_>, positions: Option<&Array>, count: usize) -> Result<Array> {
        let device = self.device;
        let out = Array::allocate(device, Type::U64, count)?;
        let launch = self.module.launch(ListSums {
            sums: scan.param(),
            positions: device.input(positions)?,
            count,
            out: device.output(&out)?,
        });
        device.run(launch.threads(count).label("offsets", count, "vectors"))?;
        Ok(out)
    }

    /// Gives the vectors of `list` the lengths that they have in a pattern of their own.
    pub(super) fn copy_lengths(&self, list: &Array, pattern: &Pattern, lengths: PtrMut<'_, u32>) -> Result<()> {
        let device = self.device;
        let count = list.len();
        let offsets = device.input(&pattern.offsets)?;
        let launch = self.module.launch(CopyLengths { list: device.input(list)?, count, offsets, lengths });
        device.run(launch.threads(count).label("saxpy: lengths", count, "vectors"))
    }
}

/// How many vectors each bin has.
pub(super) struct BinSizes {
    /// For teams of 1, 2, 4 ... threads.
    pub(super) light: Vec<usize>,
    heavy: usize,
    tasks: usize,
    /// True if a vector has several entries in the left operand, so that it has terms to add.
    pub(super) has_sums: bool,
    /// True if a vector is shared among several tasks.
    pub(super) has_parts: bool,
    on_device: Scratch<u32>,
}

/// The vectors that have terms, by the kernels that take them.
pub(super) struct Bins {
    /// The vectors for the teams, bin after bin.
    pub(super) light: Scratch<u32>,
    /// The vectors for a global sort, each with its count of terms.
    pub(super) heavy: Vec<(u32, u64)>,
    pub(super) tasks: Tasks,
}

impl Run<'_> {
    pub(super) fn bin_sizes(&self, vectors: usize, teams: usize) -> Result<BinSizes> {
        let on_device = self.device.zeroed_scratch::<u32>(2 * COUNTERS)?;
        let lists = Lists { vectors: PtrMut::NULL, heavy_terms: PtrMut::NULL, tasks: PtrMut::NULL };
        self.fill_bins(FillBins { job: self.job, vectors, teams, sizes: on_device.ptr_mut(), lists })?;
        let sizes = on_device.read(self.device, 0..COUNTERS)?;
        Ok(BinSizes {
            light: sizes[..teams].iter().map(|&size| size as usize).collect(),
            heavy: sizes[HEAVY_BIN] as usize,
            tasks: sizes[TASK_BIN] as usize,
            has_sums: sizes[HAS_SUMS] != 0,
            has_parts: sizes[HAS_PARTS] != 0,
            on_device,
        })
    }

    pub(super) fn list_bins(&self, vectors: usize, sizes: &BinSizes) -> Result<Bins> {
        let device = self.device;
        let BinSizes { light, heavy, tasks, .. } = sizes;
        burble::say!("teams", format_args!("{light:?}"), "vectors for teams of 1, 2, 4 ... threads: {light:?}");
        burble::say!("global sort", heavy, "vectors for a global sort: {heavy}; tasks for accumulators: {tasks}");
        let light_total: usize = light.iter().sum();
        let list = device.scratch(light_total + heavy)?;
        let heavy_terms = device.scratch(*heavy)?;
        let task_list = device.allocate(*tasks, TASK_BYTES)?;
        let lists = Lists { vectors: list.ptr_mut(), heavy_terms: heavy_terms.ptr_mut(), tasks: task_list.ptr_mut() };
        let counters = sizes.on_device.ptr_mut();
        self.fill_bins(FillBins { job: self.job, vectors, teams: light.len(), sizes: counters, lists })?;
        let heavy_vectors = list.read(device, light_total..light_total + heavy)?;
        let heavy = heavy_vectors.into_iter().zip(heavy_terms.read(device, 0..*heavy)?).collect();
        Ok(Bins { light: list, heavy, tasks: Tasks { list: task_list, count: *tasks } })
    }

    fn fill_bins(&self, parameters: FillBins<'_>) -> Result<()> {
        let launch = self.terms.module.launch(parameters).block_shape(BIN_BLOCK, 0).threads(parameters.vectors);
        self.device.run(launch.label("saxpy: bins", parameters.vectors, "vectors"))
    }
}
