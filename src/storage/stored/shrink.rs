//! Drops the last rows and columns of a matrix.

use super::layouts::Layouts;
use crate::Result;
use crate::storage::{Core, Region, Storage, Structure, Values, gather, offset_type};

impl Layouts {
    /// Keeps the first `rows` and `cols`. After an error, nothing has changed.
    pub(super) fn shrink(&mut self, (rows, cols): (u64, u64)) -> Result<()> {
        let Storage { layout, major, minor, .. } = &self.storage;
        if rows.min(cols) == 0 {
            *self = Storage::empty((rows, cols), *layout, self.storage.ty())?.into();
            return Ok(());
        }
        let (major_len, minor_len) = layout.order(rows, cols);
        if minor_len == minor.len && major.hyperlist.is_none() && self.cached_transpose.is_none() {
            let vectors = major_len as usize;
            if drop_vectors_in_place(&mut self.storage.core, vectors)? {
                self.storage.major.len = major_len;
                return Ok(());
            }
        }

        let region = Region::whole((rows, cols));
        // A cached transpose is numbered by the matrix's own axes.
        let whole = if self.cached_transpose.is_some() { self.storage.clone() } else { self.storage.fitted()? };
        let window = whole.window(&region)?;
        let Some(compressed) = window.as_compressed() else {
            *self = window.conformed()?.into();
            return Ok(());
        };
        let storage = Storage::from(compressed.trimmed()?).fitted()?;
        let stays_symmetric = self.is_known_symmetric() && rows == cols;
        let cached_transpose = match self.in_other_layout() {
            Some(_) if stays_symmetric && storage.major.hyperlist == storage.minor.hyperlist => {
                Some(storage.core.clone())
            }
            Some(other) => Some(other.window(&region)?.renumber(&storage.minor, &storage.major, &gather)?.core),
            None => None,
        };
        *self = Self { storage, cached_transpose };
        Ok(())
    }
}

/// Keeps the first `vectors` of a core with no copy, and returns true. It does nothing if an array is shared or is on
/// the GPU, or if most of the memory would lie idle.
fn drop_vectors_in_place(core: &mut Core, vectors: usize) -> Result<bool> {
    if !core.arrays().all(|array| array.is_on_host() && !array.is_shared()) {
        return Ok(false);
    }
    let places = match core.host_pattern()? {
        Some(pattern) => pattern.offset(vectors),
        None => vectors * core.width,
    };
    if 2 * places < core.places() {
        return Ok(false);
    }
    match &mut core.structure {
        Structure::Compressed(pattern) => {
            if pattern.offsets.ty() != offset_type(places) {
                return Ok(false);
            }
            pattern.offsets.truncate(vectors + 1);
            pattern.indices.truncate(places);
        }
        Structure::Bitmap { present, nnz } => {
            *nnz -= present.flags()?[places..].iter().filter(|flag| flag.is_set()).count();
            present.truncate(places);
        }
        Structure::Full => {}
    }
    if let Values::Each(values) = &mut core.values {
        values.truncate(places);
    }
    core.vectors = vectors;
    Ok(true)
}
