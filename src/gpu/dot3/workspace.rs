//! The device memory of one run of a masked product, and the `Job` that points into it.

use super::choice::Output;
use super::parameters::{Job, OperandParam, Status};
use super::variant::Variant;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Buffer, Device, Ptr, PtrMut};
use crate::gpu::common::{Pointers, TiledPattern, bit_words};
use crate::gpu::convert::cast;
use crate::kernel::{Dots, Operand};
use crate::storage::Array;

/// A dot product is split over blocks once it streams a 16th as many indices as the mask has entries, so that one warp
/// does not hold up the whole job. That length is kept within these bounds.
const MIN_SPLIT_LENGTH: usize = 2048;
const MAX_SPLIT_LENGTH: usize = 1 << 17;

pub(super) struct Workspace<'a> {
    pub(super) device: &'a Device,
    pub(super) dots: &'a Dots,
    mask: &'a TiledPattern,
    pub(super) variant: Variant,
    /// The offsets of the operands that are compressed, in the variant's type.
    a_offsets: Option<Array>,
    b_offsets: Option<Array>,
    /// Everything that must begin as zero, so that one call clears it all. The status comes first.
    cleared: Buffer,
    layout: Layout,
    /// A value for each entry of the mask, if the kernels store any.
    pub(super) sums: Option<Array>,
}

/// Where the parts of the cleared buffer begin, in bytes.
struct Layout {
    waiting: usize,
    /// It is empty unless the variant is swept.
    waiting_for_a: usize,
    /// It is empty if the output is fused.
    alive: usize,
    /// It is `None` unless phase1 makes the tallies.
    tallies: Option<usize>,
    end: usize,
}

impl Layout {
    fn new(dots: &Dots, variant: &Variant) -> Self {
        // Kernels read the bits 16 bytes at a time.
        let bit_bytes = (size_of::<u32>() * bit_words(dots.mask.nnz())).next_multiple_of(16);
        let waiting = size_of::<Status>().next_multiple_of(16);
        let waiting_for_a = waiting + bit_bytes;
        let alive = if variant.is_swept() { waiting_for_a + bit_bytes } else { waiting_for_a };
        let mut end = if variant.output == Output::Fused { alive } else { alive + bit_bytes };
        let mut tallies = None;
        if variant.first_phase.tallies() {
            tallies = Some(end);
            end += size_of::<u64>() * groups(dots, variant);
        }
        Self { waiting, waiting_for_a, alive, tallies, end }
    }
}

/// The first group of tasks whose resident vector is one of B. Group 0 is for the split tasks, and a group for each
/// vector of A follows. B's vectors have groups of their own unless A and B are one matrix.
fn first_b_group(dots: &Dots, variant: &Variant) -> usize {
    if variant.is_symmetric { 1 } else { 1 + dots.mask.vectors() }
}

fn groups(dots: &Dots, variant: &Variant) -> usize {
    first_b_group(dots, variant) + dots.mask_width
}

impl<'a> Workspace<'a> {
    pub(super) fn new(device: &'a Device, dots: &'a Dots, mask: &'a TiledPattern, variant: Variant) -> Result<Self> {
        let a_offsets = offsets_of(device, &dots.a, variant.offset)?;
        let b_offsets = offsets_of(device, &dots.b, variant.offset)?;
        let layout = Layout::new(dots, &variant);
        let cleared = device.allocate_zeroed(layout.end, 1)?;
        let sums = variant.stored_type().map(|ty| Array::allocate(device, ty, dots.mask.nnz())).transpose()?;
        Ok(Self { device, dots, mask, variant, a_offsets, b_offsets, cleared, layout, sums })
    }

    /// The number of groups that tasks may fall into.
    pub(super) fn groups(&self) -> usize {
        groups(self.dots, &self.variant)
    }

    /// The parameter of every kernel, with null tallies.
    pub(super) fn job(&self) -> Result<Job<'_>> {
        let device = self.device;
        Ok(Job {
            mask: self.mask.param(device)?,
            a: OperandParam::new(device, &self.dots.a, self.a_offsets.as_ref())?,
            b: OperandParam::new(device, &self.dots.b, self.b_offsets.as_ref())?,
            may_be_triangular: self.variant.may_be_triangular.into(),
            split_length: (self.dots.mask.nnz() / 16).clamp(MIN_SPLIT_LENGTH, MAX_SPLIT_LENGTH),
            first_b_group: first_b_group(self.dots, &self.variant),
            status: self.cleared.ptr_mut(),
            sums: device.output(&self.sums)?,
            alive: self.alive().cast_mut(),
            waiting: self.cleared.ptr_mut().byte_add(self.layout.waiting),
            waiting_for_a: self.waiting_for_a().map_or(PtrMut::NULL, Ptr::cast_mut),
            tallies: PtrMut::NULL,
        })
    }

    /// A bit for each entry of the mask, which is clear for a zombie.
    pub(super) fn alive(&self) -> Ptr<'_, u32> {
        self.cleared.ptr().byte_add(self.layout.alive)
    }

    /// If [`Variant::is_swept`], a bit for each entry that phase1 left to phase3 with its vector of A as the resident
    /// one.
    pub(super) fn waiting_for_a(&self) -> Option<Ptr<'_, u32>> {
        self.variant.is_swept().then(|| self.cleared.ptr().byte_add(self.layout.waiting_for_a))
    }

    /// The tallies, if phase1 makes them.
    pub(super) fn phase1_tallies(&self) -> Option<PtrMut<'_, u64>> {
        Some(self.cleared.ptr_mut().byte_add(self.layout.tallies?))
    }

    /// Waits for the kernels, and reads what they have to tell.
    pub(super) fn status(&self) -> Result<Status> {
        Ok(self.device.read::<Status>(&self.cleared, 0, 1)?[0])
    }
}

/// An operand's offsets in the type `offset`, if it is compressed.
pub(super) fn offsets_of(device: &Device, operand: &Operand, offset: Type) -> Result<Option<Array>> {
    operand.core.pattern().map(|pattern| cast(device, &pattern.offsets, offset)).transpose()
}
