//! The values of a core: an array of them, or a single one if the core is iso.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::storage::Array;

#[derive(Clone)]
pub(crate) enum Values {
    /// One value that every entry has.
    Iso(Scalar),
    /// A value for each place.
    Each(Array),
}

impl Values {
    /// The values of an array, which are iso if they all have the same bits.
    pub(crate) fn of(array: Array) -> Result<Self> {
        let ty = array.ty();
        let bytes = array.bytes()?;
        if bytes.is_empty() {
            return Ok(Self::Iso(Scalar::zero(ty)));
        }
        // The values are all equal if the array equals itself shifted by one value.
        let is_iso = bytes[..bytes.len() - ty.size()] == bytes[ty.size()..];
        Ok(if is_iso { Self::Iso(Scalar::from_bytes(ty, bytes)) } else { Self::Each(array) })
    }

    pub(crate) fn ty(&self) -> Type {
        match self {
            Self::Iso(value) => value.ty,
            Self::Each(array) => array.ty(),
        }
    }

    /// The array, unless the values are iso.
    pub(crate) fn each(&self) -> Option<&Array> {
        if let Self::Each(array) = self { Some(array) } else { None }
    }

    /// The one value, if the values are iso.
    pub(crate) fn iso(&self) -> Option<Scalar> {
        if let Self::Iso(value) = self { Some(*value) } else { None }
    }

    /// The bytes that each place takes, which is none if the values are iso.
    pub(crate) fn bytes_per_place(&self) -> usize {
        match self {
            Self::Iso(_) => 0,
            Self::Each(array) => array.ty().size(),
        }
    }

    /// The bytes of the array on the host, or no bytes if the values are iso.
    pub(crate) fn array_bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Iso(_) => Ok(&[]),
            Self::Each(array) => array.bytes(),
        }
    }

    /// As [`Self::array_bytes`], to be changed.
    pub(crate) fn array_bytes_mut(&mut self) -> Result<&mut [u8]> {
        match self {
            Self::Iso(_) => Ok(&mut []),
            Self::Each(array) => array.bytes_mut(),
        }
    }

    /// The values as `ty`. `cast_array` does that to an array, on whichever back end has it.
    pub(crate) fn cast(&self, ty: Type, cast_array: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        match self {
            Self::Iso(value) => Ok(Self::Iso(value.cast(ty))),
            Self::Each(array) => Ok(Self::Each(cast_array(array)?)),
        }
    }

    /// The values with `change` made to their array. An iso value stays as it is.
    pub(crate) fn map(&self, change: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        match self {
            Self::Iso(value) => Ok(Self::Iso(*value)),
            Self::Each(array) => Ok(Self::Each(change(array)?)),
        }
    }

    pub(crate) fn host(&self) -> Result<HostValues<'_>> {
        Ok(match self {
            Self::Iso(value) => HostValues { ty: value.ty, bytes: value.bytes(), iso: true },
            Self::Each(array) => HostValues { ty: array.ty(), bytes: array.bytes()?, iso: false },
        })
    }
}

/// [`Values`] on the host. If they are iso, `bytes` has the one value.
#[derive(Clone, Copy)]
pub(crate) struct HostValues<'a> {
    pub(crate) ty: Type,
    pub(crate) bytes: &'a [u8],
    pub(crate) iso: bool,
}

impl<'a> HostValues<'a> {
    /// The value at a place is number `place * step` in `bytes`, so iso values are read without a branch.
    pub(crate) fn step(&self) -> usize {
        usize::from(!self.iso)
    }

    /// The bytes of the value at a place.
    pub(crate) fn at(&self, place: usize) -> &'a [u8] {
        let size = self.ty.size();
        &self.bytes[place * self.step() * size..][..size]
    }

    /// Fills `out` with the values from the place `first` on.
    pub(in crate::storage) fn copy_from_place(&self, first: usize, out: &mut [u8]) {
        if out.is_empty() {
            return;
        }
        if self.iso {
            crate::host::fill(self.bytes, out);
        } else {
            out.copy_from_slice(&self.bytes[first * self.ty.size()..][..out.len()]);
        }
    }
}
