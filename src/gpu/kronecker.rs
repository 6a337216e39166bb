//! Launches `kronecker.cu`.

use super::pattern::{unanchored, with_offsets};
use super::prelude::positioned;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::KroneckerPattern;
use crate::storage::{Array, Pattern, offset_type};

pub(super) fn source(offset: Type) -> Source {
    positioned(Template::Kronecker, offset)
}

/// As [`crate::cpu::pair_up`].
pub(crate) fn pair_up(device: &Device, [left, right]: [&Pattern; 2], width: usize) -> Result<KroneckerPattern> {
    let (vectors, entries) = (left.vectors() * right.vectors(), left.nnz() * right.nnz());
    let offset = offset_type(entries);
    let [left, right] = [with_offsets(device, left, offset)?, with_offsets(device, right, offset)?];
    let mut parameters = [unanchored(device, &left)?, unanchored(device, &right)?].concat();
    let fresh = || Array::allocate(device, Type::U32, entries);
    let (offsets, indices, positions) = (Array::allocate(device, offset, vectors + 1)?, fresh()?, [fresh()?, fresh()?]);
    parameters.extend([
        width as u64,
        offsets.device(device)?,
        indices.device(device)?,
        positions[0].device(device)?,
        positions[1].device(device)?,
    ]);
    let module = device.module(source(offset))?;
    device.run(
        module.kernel(c"pair_up", &parameters).threads(entries.max(vectors + 1)).step("pair up", entries, "entries"),
    )?;
    let [outer_positions, inner_positions] = positions;
    Ok(KroneckerPattern { pattern: Pattern { offsets, indices }, outer_positions, inner_positions })
}
