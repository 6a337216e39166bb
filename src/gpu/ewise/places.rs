//! Chains whose results stay at the positions of their domain, or are reduced.

use super::chain::{Declaration, Inputs, MAX_OPERANDS, ValueUse};
use crate::Result;
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::{Device, Prelude, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{
    PatternKernels, PatternParam, Pointers, TiledPattern, offset_prelude, tile_blocks, with_monoid,
};
use crate::gpu::reduce::reduce;
use crate::kernel::Chain;
use crate::storage::{Array, Core, Values};

parameters! {
    struct Domain<'a> { pattern: PatternParam<'a>, width: usize }

    struct WritePlaces<'a> for write_places {
        domain: Domain<'a>,
        inputs: Inputs<'a>,
        results: PtrMut<'a, Untyped>,
        present: PtrMut<'a, bool>,
        count: PtrMut<'a, u64>,
    }

    struct ReduceChain<'a> for reduce_chain {
        domain: Domain<'a>,
        inputs: Inputs<'a>,
        sums: PtrMut<'a, Untyped>,
        has_terms: PtrMut<'a, bool>,
    }
}

template!(static PLACES = "ewise/places.cu", kernels: [WritePlaces], constants: [MAX_OPERANDS]);
template!(static REDUCE = "reduce/chain.cu", kernels: [ReduceChain], constants: [MAX_OPERANDS]);

/// What `ewise/domain.cuh` needs.
fn prelude(chain: &Chain, declaration: &Declaration<'_>) -> Prelude {
    declaration.prelude(offset_prelude(declaration.offset)).flag("IsDense", chain.domain.pattern().is_none())
}

fn stored(chain: &Chain) -> Declaration<'_> {
    Declaration::new(chain, ValueUse::read_if(chain.computed_type().is_some()))
}

fn source_of(chain: &Chain, declaration: &Declaration<'_>) -> Source {
    let stores_values = chain.computed_type().is_some();
    PLACES.with(prelude(chain, declaration).flag("StoresValues", stores_values).flag("StoresFlags", !chain.keeps_all()))
}

pub(super) fn source(chain: &Chain) -> Source {
    source_of(chain, &stored(chain))
}

/// The domain's pattern in tiles, if the kernel reads it.
fn tiled(device: &Device, chain: &Chain, declaration: &Declaration<'_>) -> Result<Option<TiledPattern>> {
    match chain.domain.pattern() {
        Some(pattern) if declaration.needs_vectors() => {
            Ok(Some(PatternKernels::new(device, declaration.offset)?.tile(pattern)?))
        }
        _ => Ok(None),
    }
}

fn domain<'a>(device: &'a Device, core: &Core, tiled: Option<&'a TiledPattern>) -> Result<Domain<'a>> {
    let pattern = match tiled {
        Some(tiled) => tiled.param(device)?,
        None => PatternParam::count_only(core.places()),
    };
    Ok(Domain { pattern, width: core.width })
}

/// The domain must be dense, or the chain must keep all its entries.
pub(super) fn write_places(device: &Device, chain: &Chain) -> Result<Core> {
    let core = &chain.domain;
    let places = core.places();
    let declaration = stored(chain);
    let module = device.module(source_of(chain, &declaration))?;
    let tiled = tiled(device, chain, &declaration)?;
    let operands = declaration.resident(device)?;

    let results = chain.computed_type().map(|ty| Array::allocate(device, ty, places)).transpose()?;
    let mut flags = None;
    if !chain.keeps_all() {
        flags = Some((Array::allocate(device, Type::Bool, places)?, device.zeroed_scratch(1)?));
    }
    let (present, count) = match &flags {
        Some((present, count)) => (device.output(present)?, count.ptr_mut()),
        None => (PtrMut::NULL, PtrMut::NULL),
    };
    let launch = module.launch(WritePlaces {
        domain: domain(device, core, tiled.as_ref())?,
        inputs: operands.param(device)?,
        results: device.output(&results)?,
        present,
        count,
    });
    device.run(launch.blocks(tile_blocks(places)).label("ewise", places, "entries"))?;

    let values = results.map_or_else(|| core.values.clone(), Values::Each);
    match flags {
        Some((present, nnz)) => {
            Ok(Core::dense(core.vectors, core.width, present, nnz.read_first(device)? as usize, values))
        }
        None => Ok(core.with_values(values)),
    }
}

pub(in crate::gpu) fn reduce_chain(device: &Device, chain: &Chain, monoid: &DynMonoid) -> Result<Scalar> {
    let places = chain.domain.places();
    let declaration = Declaration::new(chain, ValueUse::Read);
    let module = device.module(reduce_source(chain, &declaration, monoid))?;
    let tiled = tiled(device, chain, &declaration)?;
    let operands = declaration.resident(device)?;

    let blocks = tile_blocks(places);
    let sums = Array::allocate(device, monoid.ty(), blocks)?;
    let has_terms = Array::allocate(device, Type::Bool, blocks)?;
    let launch = module.launch(ReduceChain {
        domain: domain(device, &chain.domain, tiled.as_ref())?,
        inputs: operands.param(device)?,
        sums: device.output(&sums)?,
        has_terms: device.output(&has_terms)?,
    });
    device.run(launch.blocks(blocks).label("chain", places, "entries"))?;
    reduce(device, &sums, Some(&has_terms), monoid)
}

fn reduce_source(chain: &Chain, declaration: &Declaration<'_>, monoid: &DynMonoid) -> Source {
    REDUCE.with(with_monoid(prelude(chain, declaration), monoid))
}

pub(super) fn needs(chain: &Chain) -> Vec<Source> {
    let declaration = stored(chain);
    [source_of(chain, &declaration)].into_iter().chain(tiling_source(chain, &declaration)).collect()
}

pub(in crate::gpu) fn needs_to_reduce(chain: &Chain, monoid: &DynMonoid) -> Vec<Source> {
    let declaration = Declaration::new(chain, ValueUse::Read);
    let sources = [reduce_source(chain, &declaration, monoid), crate::gpu::reduce::source(monoid)];
    sources.into_iter().chain(tiling_source(chain, &declaration)).collect()
}

/// The kernels that [`tiled`] takes, if any.
fn tiling_source(chain: &Chain, declaration: &Declaration<'_>) -> Option<Source> {
    let is_tiled = chain.domain.pattern().is_some() && declaration.needs_vectors();
    is_tiled.then(|| PatternKernels::source(declaration.offset))
}
