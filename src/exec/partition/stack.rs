//! Puts the bands of a result together. Unlike tiles, they can be joined in the memory where they lie.

use super::Band;
use crate::algebra::Scalar;
use crate::exec::Context;
use crate::kernel::Part;
use crate::storage::{Array, Axis, Compressed, Core, Layout, Pattern, Storage, Values, offset_type};
use crate::{Result, host};

/// The matrix of one or more consecutive bands.
pub(in crate::exec) fn stack(context: Context<'_>, mut bands: Vec<Band>) -> Result<Storage> {
    if bands.len() == 1 {
        return Ok(bands.remove(0).matrix);
    }
    let first_rows: Vec<u64> = bands.iter().map(|band| band.first_row).collect();
    let compressed = bands.into_iter().map(|band| context.compressed_in_layout(&band.matrix, Layout::ByRow));
    let bands: Vec<Storage<Compressed>> = compressed.collect::<Result<_>>()?;

    let mut minor = bands[0].minor.clone();
    for band in &bands {
        minor = minor.union(&band.minor)?;
    }
    let rows = bands.iter().map(|band| band.major.len).sum();
    let major = Axis::covering(rows, first_rows.iter().copied().zip(bands.iter().map(|band| &band.major)))?;
    let mut cores = Vec::new();
    for (band, first_row) in bands.into_iter().zip(first_rows) {
        let (band_rows, _) = major.window(&(first_row..first_row + band.major.len));
        cores.push(context.renumber_compressed(&band, &band_rows, &minor)?.core);
    }
    let core = Core::compressed(minor.local_len(), stack_patterns(context, &cores)?, stack_values(context, &cores)?);
    Ok(Storage { layout: Layout::ByRow, major, minor, core })
}

fn whole(array: Array) -> Part {
    Part { range: 0..array.len(), array, added: 0 }
}

fn stack_patterns(context: Context<'_>, cores: &[Compressed]) -> Result<Pattern> {
    let starts = host::prefix_sums(cores.iter().map(Compressed::nnz));
    let offset_type = offset_type(starts[cores.len()]);
    let mut offsets = Vec::new();
    for (band, core) in cores.iter().enumerate() {
        let array = context.kernels.cast(&core.pattern.offsets, offset_type)?;
        // A band's first offset is the last of the band before it.
        offsets.push(Part { range: usize::from(band > 0)..array.len(), array, added: starts[band] as u64 });
    }
    let indices: Vec<Part> = cores.iter().map(|core| whole(core.pattern.indices.clone())).collect();
    Ok(Pattern { offsets: context.kernels.concatenate(&offsets)?, indices: context.kernels.concatenate(&indices)? })
}

fn stack_values(context: Context<'_>, cores: &[Compressed]) -> Result<Values> {
    let mut isos = cores.iter().filter(|core| core.nnz() > 0).map(|core| core.values.iso());
    let first = isos.next().unwrap_or(Some(Scalar::zero(cores[0].values.ty())));
    if let Some(value) = first
        && isos.all(|iso| iso == first)
    {
        return Ok(Values::Iso(value));
    }
    let parts = cores.iter().map(|core| context.kernels.expand_iso(&core.values, core.nnz()).map(whole));
    Ok(Values::Each(context.kernels.concatenate(&parts.collect::<Result<Vec<_>>>()?)?))
}
