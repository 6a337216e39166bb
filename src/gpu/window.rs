//! Cuts a range of vectors, or of indices, out of a core.

use std::ops::Range;

use super::compact;
use super::map::join;
use super::pattern::{Positions, bit_words, read_offset, tile_blocks};
use super::select;
use crate::Result;
use crate::device::Device;
use crate::kernel::{Kernels, Part};
use crate::storage::{Array, Compressed, Core, Pattern, PatternView};

/// What becomes of an array that is not on the device yet.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sending {
    /// It is uploaded, and stays.
    Whole,
    /// Only the part that is wanted is uploaded, and the array gains no copy.
    Part,
}

/// The entries of a core, which has some, in a range of vectors and one of indices. Neither is empty.
pub(crate) fn window(device: &Device, core: &Core, [vectors, indices]: [Range<usize>; 2]) -> Result<Core> {
    let compressed = |core: &Core| (device as &dyn Kernels).compressed(core);
    let mut core = core.clone();
    if vectors.len() < core.vectors {
        let sliceable = if core.present().is_some() { compressed(&core)?.into() } else { core };
        core = cut_vectors(device, &sliceable, vectors, Sending::Whole)?;
    }
    if indices.len() < core.width { cut_indices(device, &compressed(&core)?, indices) } else { Ok(core) }
}

/// Some vectors of a compressed or full core, of which there is at least one.
pub(crate) fn cut_vectors(device: &Device, core: &Core, vectors: Range<usize>, sending: Sending) -> Result<Core> {
    let part = |array: &Array, range: Range<usize>, added: u64| {
        if sending == Sending::Whole || array.is_on_device() {
            return join(device, &[Part { array: array.clone(), range, added }]);
        }
        let (ty, len) = (array.ty(), range.len());
        let sent =
            Array::from_device(device.upload(&array.bytes()?[range.start * ty.size()..][..len * ty.size()])?, ty, len);
        if added == 0 { Ok(sent) } else { join(device, &[Part { array: sent, range: 0..len, added }]) }
    };
    let Some(Pattern { offsets, indices }) = core.pattern() else {
        let places = vectors.start * core.width..vectors.end * core.width;
        return Ok(Core::full(vectors.len(), core.width, core.values.map(|array| part(array, places, 0))?));
    };
    let entries = offset(device, offsets, vectors.start)?..offset(device, offsets, vectors.end)?;
    let offsets = part(offsets, vectors.start..vectors.end + 1, (entries.start as u64).wrapping_neg())?;
    let values = core.values.map(|array| part(array, entries.clone(), 0))?;
    Ok(Core::compressed(core.width, Pattern { offsets, indices: part(indices, entries, 0)? }, values))
}

fn offset(device: &Device, offsets: &Array, vector: usize) -> Result<usize> {
    if offsets.is_on_host() {
        return Ok(PatternView::new(offsets, &[])?.offset(vector));
    }
    read_offset(device, offsets.buffer().expect("an array is somewhere"), offsets.ty(), vector)
}

/// The entries of a compressed core that have some indices, which are then numbered from the first.
fn cut_indices(device: &Device, core: &Compressed, indices: Range<usize>) -> Result<Core> {
    let pattern = &core.pattern;
    let (offset, entries) = (pattern.offsets.ty(), pattern.nnz());
    let (module, alive) = (device.module(select::source(offset))?, device.allocate(bit_words(entries), 4)?);
    let parameters =
        [pattern.indices.device(device)?, entries as u64, indices.start as u64, indices.len() as u64, alive.address()];
    device.run(
        module.kernel(c"mark_between", &parameters).blocks(tile_blocks(entries)).step("select", entries, "entries"),
    )?;
    let kept = compact::kept(&Positions::new(device, offset)?, core, alive.address())?;
    let mut pattern = kept.pattern;
    if indices.start > 0 {
        let added = (indices.start as u64).wrapping_neg();
        pattern.indices = join(device, &[Part { range: 0..pattern.nnz(), array: pattern.indices, added }])?;
    }
    Ok(Core::compressed(indices.len(), pattern, kept.values))
}
