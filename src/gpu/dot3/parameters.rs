//! The templates of the masked product, and the parameters of their kernels.

use bytemuck::{Pod, Zeroable};

use super::bucket::Bucket;
use crate::Result;
use crate::device::{Device, Flag, Offset, Ptr, PtrMut, Untyped, parameters, template};
use crate::gpu::common::{PatternParam, Pointers, ScanParam};
use crate::kernel::Operand;
use crate::storage::Array;

const BUCKETS: usize = Bucket::ALL.len();
/// The stages of a bucket, each of which has a list of items.
const STAGES: usize = 8;
/// The threads in a block of `count_items` and `place_items`.
pub(super) const PLAN_BLOCK: usize = 1024;
/// The size of an `Item` of `dot3/bucket.cuh`.
pub(super) const ITEM_BYTES: usize = 16;

// `dot3/job.cuh` says what each field means.
parameters! {
    /// What the kernels tell the host between the phases.
    #[derive(Pod, Zeroable)]
    pub(super) struct Status {
        any_waiting: u64,
        longest_split: usize,
        not_triangular: u64,
        tasks: [usize; BUCKETS],
        items: [usize; BUCKETS * STAGES],
        tasks_placed: u64,
        items_placed: [u64; BUCKETS * STAGES],
        counters: [[u64; 4]; 64],
    }

    pub(super) struct OperandParam<'a> {
        offsets: Ptr<'a, Offset>,
        indices: Ptr<'a, u32>,
        present: Ptr<'a, bool>,
        values: Ptr<'a, Untyped>,
        iso: u64,
        vector_map: Ptr<'a, u32>,
        width: usize,
    }

    pub(super) struct Job<'a> {
        mask: PatternParam<'a>,
        a: OperandParam<'a>,
        b: OperandParam<'a>,
        may_be_triangular: Flag,
        split_length: usize,
        first_b_group: usize,
        status: PtrMut<'a, Status>,
        sums: PtrMut<'a, Untyped>,
        alive: PtrMut<'a, u32>,
        waiting: PtrMut<'a, u32>,
        waiting_for_a: PtrMut<'a, u32>,
        tallies: PtrMut<'a, u64>,
    }

    pub(super) struct DenseDots<'a> for dense_dots { job: Job<'a> }

    pub(super) struct Phase1<'a> for phase1 { job: Job<'a> }

    pub(super) struct TallyTasks<'a> for tally_tasks { job: Job<'a> }

    pub(super) struct CountItems<'a> for count_items { job: Job<'a>, groups: usize }

    pub(super) struct PlaceItems<'a> for place_items { job: Job<'a>, groups: usize, items: PtrMut<'a, Untyped> }

    pub(super) struct GatherTasks<'a> for gather_tasks { job: Job<'a>, ranks: ScanParam<'a>, tasks: PtrMut<'a, Untyped> }

    pub(super) struct Phase3<'a> for phase3 {
        job: Job<'a>,
        items: Ptr<'a, Untyped>,
        item_count: usize,
        all_tasks: Ptr<'a, Untyped>,
    }

    pub(super) struct DotSlices<'a> for dot_slices {
        job: Job<'a>,
        items: Ptr<'a, Untyped>,
        tasks: Ptr<'a, Untyped>,
        slices: usize,
        partials: PtrMut<'a, Untyped>,
    }

    pub(super) struct AddSlices<'a> for add_slices {
        job: Job<'a>,
        items: Ptr<'a, Untyped>,
        tasks: Ptr<'a, Untyped>,
        slices: usize,
        partials: Ptr<'a, Untyped>,
        item_count: usize,
    }
}

template!(pub(super) static DENSE = "dot3/dense.cu", kernels: [DenseDots]);
template!(pub(super) static PHASE1 = "dot3/phase1.cu", kernels: [Phase1]);
template!(pub(super) static SCREENED = "dot3/screened.cu", kernels: [Phase1]);
template!(pub(super) static TABLED = "dot3/tabled.cu", kernels: [Phase1]);
template! {
    pub(super) static PHASE2 = "dot3/phase2.cu",
    kernels: [TallyTasks, CountItems, PlaceItems, GatherTasks],
    constants: [PLAN_BLOCK, STAGES],
}
template!(pub(super) static PHASE3 = "dot3/phase3.cu", kernels: [Phase3]);
template!(pub(super) static SPLIT = "dot3/split.cu", kernels: [DotSlices, AddSlices]);

impl<'a> OperandParam<'a> {
    /// `offsets` are the operand's own in the kernel's type, if it is compressed.
    pub(super) fn new(device: &'a Device, operand: &'a Operand, offsets: Option<&'a Array>) -> Result<Self> {
        let values = &operand.core.values;
        Ok(Self {
            values: device.input(values.each())?,
            iso: values.iso().map_or(0, |value| value.words[0]),
            ..Self::pattern(device, operand, offsets)?
        })
    }

    /// As [`Self::new`], but without the values, for a kernel that reads only the pattern.
    pub(super) fn pattern(device: &'a Device, operand: &'a Operand, offsets: Option<&'a Array>) -> Result<Self> {
        let core = &operand.core;
        Ok(Self {
            offsets: device.input(offsets)?,
            indices: device.input(core.pattern().map(|pattern| &pattern.indices))?,
            present: device.input(core.present())?,
            values: Ptr::NULL,
            iso: 0,
            vector_map: device.input(&operand.vector_map)?,
            width: core.width,
        })
    }
}

impl Status {
    /// The items of a bucket, in all its stages.
    pub(super) fn items_of(&self, bucket: Bucket) -> usize {
        self.items[bucket as usize * STAGES..][..STAGES].iter().sum()
    }

    /// The counters that add up to the fused sum, or to the balance that [`Self::mirrors_balance`] checks.
    pub(super) fn totals(&self) -> impl Iterator<Item = u64> {
        self.counters.into_iter().map(|sector| sector[0])
    }

    /// True if every entry `(i, j)` that was skipped in a symmetric product was found by a computed entry `(j, i)`.
    pub(super) fn mirrors_balance(&self) -> bool {
        self.totals().fold(0, u64::wrapping_add) == 0
    }
}
