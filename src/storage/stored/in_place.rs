//! Edits a dense core in place.

use crate::Result;
use crate::algebra::Scalar;
use crate::storage::{Array, Core, Structure, Values};

/// Sets the entry at a place of a dense core, or with no value removes it. That leaves `new_nnz` entries.
pub(super) fn put(core: &mut Core, place: usize, value: Option<Scalar>, new_nnz: usize) -> Result<()> {
    let places = core.places();
    match value {
        None if core.present().is_none() => {
            core.structure = Structure::Bitmap { present: Array::filled(Scalar::TRUE, places)?, nnz: places };
        }
        Some(value) => {
            if let Values::Iso(iso) = core.values
                && iso != value
            {
                core.values = Values::Each(Array::filled(iso, places)?);
            }
        }
        None => {}
    }

    // Borrowing an array may copy it, and so fail. Both are borrowed before either is written.
    let size = core.values.bytes_per_place();
    let values = core.values.array_bytes_mut()?;
    if let Structure::Bitmap { present, nnz } = &mut core.structure {
        present.bytes_mut()?[place] = value.is_some().into();
        *nnz = new_nnz;
    }
    if let Some(value) = value
        && size > 0
    {
        values[place * size..][..size].copy_from_slice(value.bytes());
    }
    Ok(())
}
