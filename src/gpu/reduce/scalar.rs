//! The reduction of an array to one value.

use crate::Result;
use crate::algebra::{DynMonoid, Scalar};
use crate::device::{Device, Prelude, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Pointers, partial_bytes, with_monoid};
use crate::storage::Array;

/// A block takes this many values, until there are `MAX_BLOCKS`. Neither depends on the GPU, so a float sum does not.
const VALUES_PER_BLOCK: usize = 4096;
const MAX_BLOCKS: usize = 2048;

parameters! {
    struct ReduceValues<'a> for reduce_values {
        values: Ptr<'a, Untyped>,
        present: Ptr<'a, bool>,
        count: usize,
        partials: PtrMut<'a, Untyped>,
    }

    struct ReducePartials<'a> for reduce_partials { partials: PtrMut<'a, Untyped>, count: usize }
}

template!(static REDUCE = "reduce/scalar.cu", kernels: [ReduceValues, ReducePartials]);

pub(in crate::gpu) fn source(monoid: &DynMonoid) -> Source {
    REDUCE.with(with_monoid(Prelude::new(), monoid).assert_size("Partial", partial_bytes(monoid.ty())))
}

/// The sum of the values that are `present`, or the identity if none is.
pub(in crate::gpu) fn reduce(
    device: &Device,
    values: &Array,
    present: Option<&Array>,
    monoid: &DynMonoid,
) -> Result<Scalar> {
    let count = values.len();
    let blocks = count.div_ceil(VALUES_PER_BLOCK).min(MAX_BLOCKS);
    let module = device.module(source(monoid))?;
    let partial_bytes = partial_bytes(monoid.ty());
    let partials = device.allocate(blocks, partial_bytes)?;
    let launch = module.launch(ReduceValues {
        values: device.input(values)?,
        present: device.input(present)?,
        count,
        partials: partials.ptr_mut(),
    });
    device.run(launch.blocks(blocks).label("reduce", count, "values"))?;
    if blocks > 1 {
        let launch = module.launch(ReducePartials { partials: partials.ptr_mut(), count: blocks });
        device.run(launch.label("reduce", blocks, "values"))?;
    }
    // The first partial sum is now the whole, and it has its value and then a word that says if it has a term.
    let words = device.read::<u64>(&partials, 0, partial_bytes / size_of::<u64>())?;
    if words.last() == Some(&0) {
        return Ok(monoid.identity);
    }
    Ok(Scalar::from_bytes(monoid.ty(), bytemuck::cast_slice(&words)))
}
