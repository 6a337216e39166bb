//! What kernels see of a matrix: equally wide vectors over 32-bit local indices, whatever its shape and layout.
//!
//! A *place* is an index into the array of values. A compressed core has a place for each entry. A dense core, which is
//! bitmap or full, has one for each index of each vector.

mod pattern;
mod pattern_view;
mod values;
mod views;

pub(crate) use pattern::{Pattern, offset_type};
pub(crate) use pattern_view::{Offsets, PatternView};
pub(crate) use values::{HostValues, Values};
pub(crate) use views::{Compressed, CoreFormat, DenseCore};

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::Flag;
use crate::storage::Array;

#[derive(Clone)]
pub(crate) struct Core {
    pub(crate) vectors: usize,
    /// The indices within a vector are below this.
    pub(crate) width: usize,
    pub(crate) structure: Structure,
    pub(crate) values: Values,
}

/// Which indices of which vectors have an entry.
#[derive(Clone)]
pub(crate) enum Structure {
    Compressed(Pattern),
    Bitmap {
        /// A `bool` for each of the `vectors * width` places.
        present: Array,
        nnz: usize,
    },
    Full,
}

impl Core {
    pub(crate) fn compressed(width: usize, pattern: Pattern, values: Values) -> Self {
        Self { vectors: pattern.vectors(), width, structure: Structure::Compressed(pattern), values }
    }

    pub(crate) fn full(vectors: usize, width: usize, values: Values) -> Self {
        Self { vectors, width, structure: Structure::Full, values }
    }

    /// A bitmap in which `nnz` of the flags are set, or a full core if that is all of them.
    pub(crate) fn dense(vectors: usize, width: usize, present: Array, nnz: usize, values: Values) -> Self {
        let structure = if nnz == vectors * width { Structure::Full } else { Structure::Bitmap { present, nnz } };
        Self { vectors, width, structure, values }
    }

    /// A compressed core with no entries.
    pub(crate) fn empty(vectors: usize, width: usize, ty: Type) -> Result<Self> {
        let pattern = Pattern::tabulate(vectors, |_| 0, Vec::<u32>::new().into())?;
        Ok(Self::compressed(width, pattern, Values::Iso(Scalar::zero(ty))))
    }

    pub(crate) fn nnz(&self) -> usize {
        match &self.structure {
            Structure::Bitmap { nnz, .. } => *nnz,
            Structure::Compressed(_) | Structure::Full => self.places(),
        }
    }

    /// The length of the array of values, or what it would be if they were not iso.
    pub(crate) fn places(&self) -> usize {
        match &self.structure {
            Structure::Compressed(pattern) => pattern.nnz(),
            Structure::Bitmap { .. } | Structure::Full => self.vectors * self.width,
        }
    }

    /// The pattern, if the core is compressed.
    pub(crate) fn pattern(&self) -> Option<&Pattern> {
        if let Structure::Compressed(pattern) = &self.structure { Some(pattern) } else { None }
    }

    /// The flags, if the core is a bitmap.
    pub(crate) fn present(&self) -> Option<&Array> {
        if let Structure::Bitmap { present, .. } = &self.structure { Some(present) } else { None }
    }

    /// [`Self::pattern`] on the host.
    pub(crate) fn host_pattern(&self) -> Result<Option<PatternView<'_>>> {
        self.pattern().map(Pattern::host).transpose()
    }

    /// [`Self::present`] on the host.
    pub(crate) fn host_present(&self) -> Result<Option<&[Flag]>> {
        self.present().map(Array::flags).transpose()
    }

    /// True if the values are iso and true, so that as a mask the core is structural.
    pub(crate) fn is_all_true(&self) -> bool {
        match &self.values {
            Values::Iso(value) => value.ty.check_cast(Type::Bool).is_ok() && value.is_true(),
            Values::Each(_) => false,
        }
    }

    /// The same structure with the iso value `true`.
    pub(crate) fn without_values(&self) -> Self {
        self.with_values(Values::Iso(Scalar::TRUE))
    }

    pub(crate) fn with_values(&self, values: Values) -> Self {
        Self { values, structure: self.structure.clone(), ..*self }
    }

    /// The arrays of the structure, and then that of the values. A full iso core has none.
    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Array> {
        let values = self.values.each();
        let arrays = match &self.structure {
            Structure::Compressed(pattern) => [Some(&pattern.offsets), Some(&pattern.indices), values],
            Structure::Bitmap { present, .. } => [Some(present), values, None],
            Structure::Full => [values, None, None],
        };
        arrays.into_iter().flatten()
    }

    /// The size of all the arrays.
    pub(crate) fn bytes(&self) -> usize {
        self.arrays().map(Array::size).sum()
    }

    /// The same core, with `change` made to each array.
    pub(crate) fn with_arrays(&self, change: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        let structure = match &self.structure {
            Structure::Compressed(Pattern { offsets, indices }) => {
                Structure::Compressed(Pattern { offsets: change(offsets)?, indices: change(indices)? })
            }
            Structure::Bitmap { present, nnz } => Structure::Bitmap { present: change(present)?, nnz: *nnz },
            Structure::Full => Structure::Full,
        };
        Ok(Self { structure, values: self.values.map(change)?, ..*self })
    }

    /// True if the two are clones, which share all their arrays. No array is read.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.vectors == other.vectors
            && self.width == other.width
            && self.values.iso() == other.values.iso()
            && self.arrays().map(Array::id).eq(other.arrays().map(Array::id))
    }
}
