//! Cuts a range of vectors, or of indices, out of a core.

use std::ops::Range;

use super::{concatenate, copy_source};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Ptr, PtrMut, Source, parameters, template};
use crate::gpu::common::{
    PatternKernels, Pointers, bit_words, keep_marked, needs_to_keep_marked, offset_prelude, offset_type_of,
    read_offset, tile_blocks,
};
use crate::kernel::{Kernels, Part};
use crate::storage::{Array, Compressed, Core, Pattern, PatternView};

parameters! {
    struct MarkWindow<'a> for mark_window {
        indices: Ptr<'a, u32>,
        nnz: usize,
        first: usize,
        count: usize,
        alive: PtrMut<'a, u32>,
    }
}

template!(static WINDOW = "convert/window.cu", kernels: [MarkWindow]);

pub(super) fn source(offset: Type) -> Source {
    WINDOW.with(offset_prelude(offset))
}

/// How much is uploaded of an array that is not on the device yet.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::gpu) enum Upload {
    /// All of it, and the array keeps that copy.
    WholeArray,
    /// Only the part that is wanted, and the array gains no copy.
    WantedPart,
}

/// The entries of a core, which has some, in a range of vectors and a range of indices. Neither range is empty.
pub(in crate::gpu) fn window(
    device: &Device,
    core: &Core,
    vectors: Range<usize>,
    indices: Range<usize>,
) -> Result<Core> {
    let kernels: &dyn Kernels = device;
    let mut core = core.clone();
    if vectors.len() < core.vectors {
        if core.present().is_some() {
            core = kernels.compressed(&core)?.into();
        }
        core = cut_vectors(device, &core, vectors, Upload::WholeArray)?;
    }
    if indices.len() < core.width {
        core = cut_indices(device, &kernels.compressed(&core)?, indices)?.into();
    }
    Ok(core)
}

/// One or more vectors of a compressed or full core.
pub(in crate::gpu) fn cut_vectors(device: &Device, core: &Core, vectors: Range<usize>, upload: Upload) -> Result<Core> {
    let Some(Pattern { offsets, indices }) = core.pattern() else {
        let places = vectors.start * core.width..vectors.end * core.width;
        let values = core.values.map(|array| cut_array(device, array, places, 0, upload))?;
        return Ok(Core::full(vectors.len(), core.width, values));
    };
    let entries = offset_at(device, offsets, vectors.start)?..offset_at(device, offsets, vectors.end)?;
    let offsets = cut_array(device, offsets, vectors.start..vectors.end + 1, entries.start, upload)?;
    let values = core.values.map(|array| cut_array(device, array, entries.clone(), 0, upload))?;
    let indices = cut_array(device, indices, entries, 0, upload)?;
    Ok(Core::compressed(core.width, Pattern { offsets, indices }, values))
}

/// A range of an array's items, on the device, with `subtracted` taken from each.
fn cut_array(device: &Device, array: &Array, range: Range<usize>, subtracted: usize, upload: Upload) -> Result<Array> {
    let added = (subtracted as u64).wrapping_neg();
    if upload == Upload::WholeArray || array.is_on_device() {
        return concatenate(device, &[Part { array: array.clone(), range, added }]);
    }
    let size = array.ty().size();
    let buffer = device.upload(&array.bytes()?[range.start * size..range.end * size])?;
    let part = Array::from_device(buffer, array.ty(), range.len());
    if added == 0 {
        return Ok(part);
    }
    concatenate(device, &[Part { array: part, range: 0..range.len(), added }])
}

/// One offset, from the host if it is there.
fn offset_at(device: &Device, offsets: &Array, vector: usize) -> Result<usize> {
    match offsets.buffer() {
        Some(buffer) if !offsets.is_on_host() => read_offset(device, buffer, offsets.ty(), vector),
        _ => Ok(PatternView::new(offsets, &[])?.offset(vector)),
    }
}

/// The entries in a range of indices, which are then numbered from its start.
fn cut_indices(device: &Device, core: &Compressed, indices: Range<usize>) -> Result<Compressed> {
    let offset = core.pattern.offsets.ty();
    let nnz = core.nnz();
    let module = device.module(source(offset))?;
    let alive = device.scratch(bit_words(nnz))?;
    let launch = module.launch(MarkWindow {
        indices: device.input(&core.pattern.indices)?,
        nnz,
        first: indices.start,
        count: indices.len(),
        alive: alive.ptr_mut(),
    });
    device.run(launch.blocks(tile_blocks(nnz)).label("select", nnz, "entries"))?;
    let mut kept = keep_marked(&PatternKernels::new(device, offset)?, core, alive.ptr())?;
    kept.width = indices.len();
    if indices.start > 0 {
        let all = 0..kept.nnz();
        kept.pattern.indices = cut_array(device, &kept.pattern.indices, all, indices.start, Upload::WholeArray)?;
    }
    Ok(kept)
}

pub(in crate::gpu) fn needs_for_window(core: &Core, cuts_indices: bool) -> Vec<Source> {
    let mut sources: Vec<Source> = core.arrays().map(|array| copy_source(array.ty())).collect();
    if cuts_indices {
        let offset = offset_type_of(core);
        sources.extend(needs_to_keep_marked(source(offset), offset, core.values.each().map(Array::ty)));
    }
    sources
}
