//! Launches `reduce.cu`.

use super::prelude::{positioned, with_monoid};
use crate::Result;
use crate::algebra::{Element, Reducer, Type, from_word, to_word};
use crate::device::{Device, Source, Template};
use crate::matrix::{Array, Pattern, Values};

/// Values for one block, until there are `MOST_BLOCKS`. Neither depends on the GPU, so neither does a float sum.
const VALUES_PER_BLOCK: usize = 4096;
const MOST_BLOCKS: usize = 2048;

pub(super) fn source<T: Element>(offset: Type, monoid: &Reducer<T>) -> Source {
    with_monoid(positioned(Template::Reduce, offset), monoid)
}

/// Folds the values that are `present`, of which there is at least one.
pub(crate) fn reduce<T: Element>(
    device: &Device,
    values: &Array,
    present: Option<&Array>,
    monoid: &Reducer<T>,
) -> Result<T> {
    let (count, module) = (values.len(), device.module(source(Type::U32, monoid))?);
    let blocks = count.div_ceil(VALUES_PER_BLOCK).min(MOST_BLOCKS);
    let (partials, present) = (device.allocate(2 * blocks, 8)?, Array::address(present, device)?);
    let kernel = module.kernel(c"reduce_all", &[values.device(device)?, present, count as u64, partials.address()]);
    device.run(kernel.blocks(blocks).step("reduce", count, "values"))?;
    let partials = partials.read::<u64>(0, 2 * blocks)?;
    let folds: Vec<T> = partials.chunks(2).filter(|pair| pair[1] != 0).map(|pair| from_word(pair[0])).collect();
    Ok((monoid.fold)(&folds))
}

/// For each vector, its fold and whether it has one.
pub(crate) fn reduce_vectors<T: Element>(
    device: &Device,
    pattern: &Pattern,
    values: &Values,
    monoid: &Reducer<T>,
) -> Result<(Array, Array)> {
    let (vectors, module) = (pattern.vectors(), device.module(source(pattern.offsets.ty(), monoid))?);
    let (sums, present) = (device.allocate(vectors, size_of::<T>())?, device.allocate(vectors, 1)?);
    let (each, iso) = (Array::address(values.each(), device)?, values.iso::<T>().map_or(0, to_word));
    let parameters = [pattern.offsets.device(device)?, vectors as u64, each, iso, sums.address(), present.address()];
    device.run(module.kernel(c"reduce_vectors", &parameters).threads(vectors).step(
        "reduce",
        pattern.entries(),
        "values",
    ))?;
    Ok((Array::from_device(sums, T::TYPE, vectors), Array::from_device(present, Type::Bool, vectors)))
}
