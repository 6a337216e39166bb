//! The sum of all the vectors of a compressed core of floats, by atomics that never round.

use crate::algebra::{DynMonoid, Plus, Type};
use crate::device::{BLOCK, Device, Module, Prelude, Ptr, PtrMut, Scratch, Source, Untyped, parameters, template};
use crate::gpu::common::Pointers;
use crate::storage::{Array, Compressed, Core, Values};
use crate::{Result, burble};

/// A core that is this many times wider than it has entries is sorted, which takes no memory for unused indices.
const MAX_WIDTH_PER_ENTRY: usize = 4;
/// More passes than this cost as much as the sort.
const MAX_SLICES: usize = 4;
/// Bits are numbered from that of the smallest `f64`, which is 2 to this power.
const LOWEST_EXPONENT: i32 = -1074;
/// The number after the highest bit of the largest `f64`.
const END_OF_BITS: usize = 2098;
const TERMS_PER_BLOCK: usize = 8 * BLOCK;
const BIT_LIMIT: usize = 4096;
const SIGNIFICAND_BITS: usize = f64::MANTISSA_DIGITS as usize;

parameters! {
    #[derive(bytemuck::Pod, bytemuck::Zeroable)]
    struct Summary { top: u64, depth: u64, nnz: u64 }

    /// The bits of an `f64`.
    struct Rounder { words: [u64; 1] }

    struct Slice { fine: Rounder, coarse: Rounder }

    struct ClearSums<'a> for clear_sums {
        sums: PtrMut<'a, Untyped>,
        count: usize,
        present: PtrMut<'a, bool>,
        summary: PtrMut<'a, Summary>,
    }

    struct AddSlice<'a> for add_slice {
        indices: Ptr<'a, u32>,
        values: Ptr<'a, Untyped>,
        nnz: usize,
        slice: Slice,
        max_bits: usize,
        sums: PtrMut<'a, Untyped>,
        present: PtrMut<'a, bool>,
        summary: PtrMut<'a, Summary>,
    }

    struct JoinSlices<'a> for join_slices {
        sums: Ptr<'a, Untyped>,
        slices: usize,
        width: usize,
        present: PtrMut<'a, bool>,
        results: PtrMut<'a, Untyped>,
        summary: PtrMut<'a, Summary>,
    }
}

template! {
    static ACROSS = "reduce/across.cu",
    kernels: [ClearSums, AddSlice, JoinSlices],
    constants: [BIT_LIMIT, TERMS_PER_BLOCK],
}

/// The kernels, if the monoid is the sum of real floats.
pub(in crate::gpu) fn source(monoid: &DynMonoid) -> Option<Source> {
    let is_float_sum = monoid.function.is::<Plus>() && matches!(monoid.ty(), Type::F32 | Type::F64);
    is_float_sum.then(|| ACROSS.with(Prelude::new().element("T", monoid.ty())))
}

impl Rounder {
    const NONE: Self = Self { words: [0] };

    /// Rounds away the bits below the one with this number.
    fn at(bit: usize) -> Self {
        let exponent = bit as i32 + LOWEST_EXPONENT + SIGNIFICAND_BITS as i32 - 1;
        Self { words: [libm::ldexp(1.0, exponent).to_bits()] }
    }
}

/// Slices of `slice_bits` each that cover the values' bits, the highest first. It is `None` if there would be too many,
/// or if a sum or a rounder could overflow.
fn slices_for(summary: &Summary, slice_bits: usize) -> Option<Vec<Slice>> {
    let top = summary.top as usize;
    let bottom = BIT_LIMIT - summary.depth as usize;
    let count = top.saturating_sub(bottom).div_ceil(slice_bits).max(1);
    if count > MAX_SLICES || top + SIGNIFICAND_BITS >= END_OF_BITS {
        return None;
    }
    let rounder_below = |slice: usize| match slice {
        _ if slice == 0 || slice == count => Rounder::NONE,
        _ => Rounder::at(bottom + slice * slice_bits),
    };
    Some((0..count).rev().map(|slice| Slice { fine: rounder_below(slice), coarse: rounder_below(slice + 1) }).collect())
}

/// One vector that is the sum of the core's, or `None` if this method does not suit them.
pub(in crate::gpu) fn sum_vectors(device: &Device, core: &Compressed, monoid: &DynMonoid) -> Result<Option<Core>> {
    let (Some(source), Some(values)) = (source(monoid), core.values.each()) else { return Ok(None) };
    if core.width > MAX_WIDTH_PER_ENTRY * core.nnz() {
        return Ok(None);
    }
    let module = device.module(source)?;
    let run = Run {
        device,
        module: &module,
        core,
        values,
        present: Array::allocate(device, Type::Bool, core.width)?,
        results: Array::allocate(device, values.ty(), core.width)?,
        summary: device.scratch(1)?,
    };
    // A sum has at most one term from each vector, and its carries need room above the slice.
    let carry_bits = core.vectors().min(core.nnz()).next_power_of_two().ilog2() as usize;
    let slice_bits = SIGNIFICAND_BITS.saturating_sub(carry_bits + 2);

    // The first try takes each value whole, and finds the bits that they span.
    let mut summary = run.add(&[Slice { fine: Rounder::NONE, coarse: Rounder::NONE }], slice_bits)?;
    let Some(slices) = slices_for(&summary, slice_bits) else { return Ok(None) };
    burble::say!(
        "slices",
        slices.len(),
        "the sums are made by atomics, in {} slices of {slice_bits} bits",
        slices.len()
    );
    if slices.len() > 1 {
        summary = run.add(&slices, BIT_LIMIT)?;
    }
    Ok(Some(Core::dense(1, core.width, run.present, summary.nnz as usize, Values::Each(run.results))))
}

/// The operand and the result of one reduction.
struct Run<'a> {
    device: &'a Device,
    module: &'a Module,
    core: &'a Compressed,
    values: &'a Array,
    present: Array,
    results: Array,
    summary: Scratch<Summary>,
}

impl Run<'_> {
    /// Sums each slice and joins the sums. The result is right unless the values span more than `max_bits`.
    fn add(&self, slices: &[Slice], max_bits: usize) -> Result<Summary> {
        let Self { device, module, core, .. } = *self;
        let width = core.width;
        let nnz = core.nnz();
        let present = device.output(&self.present)?;
        let summary = self.summary.ptr_mut();
        let all_sums = device.allocate(slices.len() * width, size_of::<f64>())?;
        for (number, &slice) in slices.iter().enumerate() {
            let sums = all_sums.ptr_mut().byte_add(number * width * size_of::<f64>());
            let launch = module.launch(ClearSums { sums, count: width, present, summary });
            device.run(launch.threads(width).label("clear", width, "sums"))?;
            let indices = device.input(&core.pattern.indices)?;
            let values = device.input(self.values)?;
            let launch = module.launch(AddSlice { indices, values, nnz, slice, max_bits, sums, present, summary });
            device.run(launch.blocks(nnz.div_ceil(TERMS_PER_BLOCK)).label("add", nnz, "entries"))?;
        }
        let results = device.output(&self.results)?;
        let sums = all_sums.ptr();
        let launch = module.launch(JoinSlices { sums, slices: slices.len(), width, present, results, summary });
        device.run(launch.blocks(width.div_ceil(TERMS_PER_BLOCK)).label("join", width, "sums"))?;
        self.summary.read_first(device)
    }
}
