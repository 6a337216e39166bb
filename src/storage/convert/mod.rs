//! Changes of format, layout and axes, on the host. This file has them for whole matrices.

mod density;
mod fit;
mod pad;
mod pick;
mod renumber;
mod transpose;

pub(crate) use pick::Picks;
pub(crate) use renumber::gather;

use crate::algebra::Scalar;
use crate::error::ensure;
use crate::storage::{Array, Axis, Compressed, Format, Layout, MAX_LOCAL_INDICES, Storage};
use crate::{Result, host};

impl Storage {
    /// The same entries in the format that suits a matrix which has just been built.
    pub(crate) fn conformed(&self) -> Result<Self> {
        self.to_format(self.natural_format())
    }

    /// The same entries under the same axes, sparse or hypersparse.
    pub(crate) fn to_compressed(&self) -> Result<Storage<Compressed>> {
        Ok(self.with_core(self.core.to_compressed()?))
    }

    pub(crate) fn to_layout(&self, layout: Layout) -> Result<Self> {
        if layout == self.layout {
            return Ok(self.clone());
        }
        Ok(self.with_transposed_core(self.core.transposed()?))
    }

    pub(crate) fn to_format(&self, format: Format) -> Result<Self> {
        if format == self.format() {
            return Ok(self.clone());
        }
        match format {
            Format::Hypersparse => self.to_hypersparse(),
            Format::Sparse => self.to_sparse(),
            Format::Bitmap | Format::Full => self.to_dense(format),
        }
    }

    fn to_hypersparse(&self) -> Result<Self> {
        Ok(self.to_compressed()?.with_used_major()?.into())
    }

    fn to_sparse(&self) -> Result<Self> {
        self.ensure_fits(self.major.len, Format::Sparse)?;
        Ok(self.to_compressed()?.renumber(&Axis::plain(self.major.len), &self.minor, &gather)?.into())
    }

    /// `format` is bitmap or full.
    fn to_dense(&self, format: Format) -> Result<Self> {
        self.ensure_fits(self.major.len.max(self.minor.len), format)?;
        let (rows, cols) = self.shape();
        let places = rows * cols;
        let nnz = self.core.nnz();
        if format == Format::Bitmap {
            host::ensure_room(places.into())?;
        } else {
            ensure!(
                self.is_complete(),
                Dimension,
                "a full {rows}x{cols} matrix has {places} entries, and this one has {nnz}; use bitmap"
            );
        }
        let plain = self.renumber(&Axis::plain(self.major.len), &Axis::plain(self.minor.len), &gather)?;
        let mut core = plain.core.to_dense()?;
        if format == Format::Full {
            core.present = None;
        } else if core.present.is_none() {
            core.present = Some(Array::filled(Scalar::TRUE, nnz)?);
        }
        Ok(plain.with_core(core.into()))
    }

    /// Fails if a dimension of `len` is too long to go without a hyperlist, as it must in `format`.
    fn ensure_fits(&self, len: u64, format: Format) -> Result<()> {
        let (rows, cols) = self.shape();
        ensure!(
            len <= MAX_LOCAL_INDICES,
            TooLarge,
            "a {rows}x{cols} matrix cannot be {format}: that format stops at a dimension of {MAX_LOCAL_INDICES}"
        );
        Ok(())
    }
}
