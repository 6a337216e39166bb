//! Launches `reduce.cu`.

use super::prelude::with_monoid;
use crate::Result;
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::{Device, Source, Template};
use crate::storage::Array;

/// Values for one block, until there are `MOST_BLOCKS`. Neither depends on the GPU, so neither does a float sum.
const VALUES_PER_BLOCK: usize = 4096;
const MOST_BLOCKS: usize = 2048;

pub(super) fn source(monoid: &DynMonoid) -> Source {
    with_monoid(Source::new(Template::Reduce), monoid)
}

/// The words of a `Partial` in `sum.cuh`.
pub(super) fn partial_words(ty: Type) -> usize {
    ty.size().div_ceil(8) + 1
}

/// Folds the values that are `present`, of which there is at least one.
pub(crate) fn reduce(device: &Device, values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
    let (count, module, words) = (values.len(), device.module(source(monoid))?, partial_words(monoid.ty()));
    let blocks = count.div_ceil(VALUES_PER_BLOCK).min(MOST_BLOCKS);
    let (partials, present) = (device.allocate(words * blocks, 8)?, Array::address(present, device)?);
    let kernel = module.kernel(c"reduce_all", &[values.device(device)?, present, count as u64, partials.address()]);
    device.run(kernel.blocks(blocks).step("reduce", count, "values"))?;
    if blocks > 1 {
        device.run(
            module.kernel(c"reduce_partials", &[partials.address(), blocks as u64]).step("reduce", blocks, "values"),
        )?;
    }
    Ok(Scalar::from_bytes(monoid.ty(), bytemuck::cast_slice(&device.read::<u64>(&partials, 0, words)?)))
}
