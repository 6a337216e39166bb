//! Conversions between the dense formats and the compressed one.

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Offset, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{PatternKernels, PatternParam, Pointers, offset_prelude, same_size_type, tile_blocks};
use crate::gpu::ewise;
use crate::kernel::{Ewise, EwiseKind, Lookup};
use crate::storage::{Array, Compressed, Core, DenseCore, Pattern, offset_type};

parameters! {
    struct ListPlaces<'a> for list_places {
        vectors: usize,
        width: usize,
        offsets: PtrMut<'a, Offset>,
        indices: PtrMut<'a, u32>,
    }

    struct FillBitmap<'a> for fill_bitmap {
        pattern: PatternParam<'a>,
        values: Ptr<'a, Untyped>,
        width: usize,
        present: PtrMut<'a, bool>,
        dense_values: PtrMut<'a, Untyped>,
    }
}

template!(static FORMAT = "convert/format.cu", kernels: [ListPlaces, FillBitmap]);

/// `ty` is that of the values, or `None` if none are moved.
pub(super) fn source(offset: Type, ty: Option<Type>) -> Source {
    FORMAT.with(offset_prelude(offset).alias("T", same_size_type(ty.unwrap_or(Type::U32))))
}

/// The entries of a dense core, which has some.
pub(in crate::gpu) fn compress(device: &Device, core: &DenseCore) -> Result<Compressed> {
    let every_place =
        Compressed { width: core.width, pattern: full_pattern(device, core)?, values: core.values.clone() };
    if core.present.is_none() {
        return Ok(every_place);
    }
    ewise::ewise(device, &keep_present(&every_place.to_core(), &core.to_core()))?.to_compressed()
}

/// The job that keeps the places of a bitmap that have entries.
fn keep_present<'a>(every_place: &'a Core, bitmap: &'a Core) -> Ewise<'a> {
    let kind = EwiseKind::Filter { complemented: false };
    Ewise { scanned: every_place, probed: bitmap, lookup: Lookup::Same, kind, op: None }
}

pub(in crate::gpu) fn needs_to_compress(core: &DenseCore) -> Result<Vec<Source>> {
    let mut sources = vec![source(offset_type(core.places()), None)];
    if core.present.is_some() {
        let every_place = Core::full(core.vectors, core.width, core.values.clone()).to_compressed()?;
        sources.extend(ewise::needs(&keep_present(&every_place.into(), &core.to_core())));
    }
    Ok(sources)
}

pub(in crate::gpu) fn needs_for_bitmap(core: &Compressed) -> Vec<Source> {
    let offset = core.pattern.offsets.ty();
    vec![PatternKernels::source(offset), source(offset, core.values.each().map(Array::ty))]
}

/// The pattern with an entry at every place of a dense core.
fn full_pattern(device: &Device, core: &DenseCore) -> Result<Pattern> {
    let places = core.places();
    let offset = offset_type(places);
    let offsets = Array::allocate(device, offset, core.vectors + 1)?;
    let indices = Array::allocate(device, Type::U32, places)?;
    let module = device.module(source(offset, None))?;
    let launch = module.launch(ListPlaces {
        vectors: core.vectors,
        width: core.width,
        offsets: device.output(&offsets)?,
        indices: device.output(&indices)?,
    });
    device.run(launch.threads(places + 1).label("list places", places, "places"))?;
    Ok(Pattern { offsets, indices })
}

/// The bitmap of a compressed core, which has entries.
pub(in crate::gpu) fn to_bitmap(device: &Device, core: &Compressed) -> Result<DenseCore> {
    let offset = core.pattern.offsets.ty();
    let nnz = core.nnz();
    let places = core.vectors() * core.width;
    let present = Array::allocate_zeroed(device, Type::Bool, places)?;
    let values = core.values.map(|each| Array::allocate_zeroed(device, each.ty(), places))?;
    let pattern = PatternKernels::new(device, offset)?.tile(&core.pattern)?;
    let module = device.module(source(offset, values.each().map(Array::ty)))?;
    let launch = module.launch(FillBitmap {
        pattern: pattern.param(device)?,
        values: device.input(core.values.each())?,
        width: core.width,
        present: device.output(&present)?,
        dense_values: device.output(values.each())?,
    });
    device.run(launch.blocks(tile_blocks(nnz)).label("to bitmap", nnz, "entries"))?;
    Ok(DenseCore { vectors: core.vectors(), width: core.width, present: Some(present), nnz, values })
}
