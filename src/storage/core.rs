//! What kernels see of a matrix: equally wide vectors over 32-bit slots, whatever its dimensions and layout.

use crate::Result;
use crate::algebra::{Scalar, Type};
use crate::host::Flag;
use crate::storage::{Array, Pattern};

#[derive(Clone)]
pub(crate) struct Core {
    pub(crate) vectors: usize,
    pub(crate) width: usize,
    pub(crate) structure: Structure,
    pub(crate) values: Values,
}

#[derive(Clone)]
pub(crate) enum Structure {
    Compressed(Pattern),
    /// `present` has a `bool` for each of the `vectors * width` places.
    Bitmap {
        present: Array,
        entries: usize,
    },
    Full,
}

#[derive(Clone)]
pub(crate) enum Values {
    /// One value for every entry.
    Iso(Scalar),
    /// A value for each entry of a compressed core, or for each place of a dense one.
    Each(Array),
}

impl Core {
    pub(crate) fn compressed(width: usize, pattern: Pattern, values: Values) -> Self {
        Self { vectors: pattern.vectors(), width, structure: Structure::Compressed(pattern), values }
    }

    pub(crate) fn full(vectors: usize, width: usize, values: Values) -> Self {
        Self { vectors, width, structure: Structure::Full, values }
    }

    /// A bitmap, or full if every place is present.
    pub(crate) fn dense(vectors: usize, width: usize, (present, entries): (Array, usize), values: Values) -> Self {
        let structure =
            if entries == vectors * width { Structure::Full } else { Structure::Bitmap { present, entries } };
        Self { vectors, width, structure, values }
    }

    /// A compressed core with no entries.
    pub(crate) fn empty(vectors: usize, width: usize, ty: Type) -> Result<Self> {
        let pattern = Pattern::tabulate(vectors, |_| 0, Vec::<u32>::new().into())?;
        Ok(Self::compressed(width, pattern, Values::Iso(Scalar::zero(ty))))
    }

    pub(crate) fn nnz(&self) -> usize {
        match &self.structure {
            Structure::Bitmap { entries, .. } => *entries,
            _ => self.places(),
        }
    }

    /// The length that an array of values has.
    pub(crate) fn places(&self) -> usize {
        self.pattern().map_or_else(|| self.vectors * self.width, Pattern::nnz)
    }

    pub(crate) fn pattern(&self) -> Option<&Pattern> {
        if let Structure::Compressed(pattern) = &self.structure { Some(pattern) } else { None }
    }

    pub(crate) fn present(&self) -> Option<&Array> {
        if let Structure::Bitmap { present, .. } = &self.structure { Some(present) } else { None }
    }

    pub(crate) fn host_present(&self) -> Result<Option<&[Flag]>> {
        self.present().map(Array::flags).transpose()
    }

    /// Whether, as a mask, it allows all of its entries.
    pub(crate) fn is_all_true(&self) -> bool {
        self.values.iso().is_some_and(|value| value.ty.check_cast(Type::Bool).is_ok() && value.is_true())
    }

    /// The same structure with a value that nobody will read.
    pub(crate) fn without_values(&self) -> Self {
        self.with_values(Values::Iso(Scalar::TRUE))
    }

    pub(crate) fn with_values(&self, values: Values) -> Self {
        Self { values, structure: self.structure.clone(), ..*self }
    }

    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Array> {
        let pattern = self.pattern().into_iter().flat_map(|pattern| [&pattern.offsets, &pattern.indices]);
        pattern.chain(self.present()).chain(self.values.each())
    }

    pub(crate) fn bytes(&self) -> usize {
        self.arrays().map(Array::size).sum()
    }

    /// The same core, with `change` made to each array.
    pub(crate) fn with_arrays(&self, change: impl Fn(&Array) -> Result<Array>) -> Result<Self> {
        let structure = match &self.structure {
            Structure::Compressed(Pattern { offsets, indices }) => {
                Structure::Compressed(Pattern { offsets: change(offsets)?, indices: change(indices)? })
            }
            Structure::Bitmap { present, entries } => {
                Structure::Bitmap { present: change(present)?, entries: *entries }
            }
            Structure::Full => Structure::Full,
        };
        Ok(Self { structure, values: self.values.map(change)?, ..*self })
    }

    /// Whether the two share all their data.
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.values.iso() == other.values.iso()
            && (self.vectors, self.width, self.arrays().count()) == (other.vectors, other.width, other.arrays().count())
            && self.arrays().zip(other.arrays()).all(|(own, others)| own.is(others))
    }
}

impl Values {
    /// Stores one value if all have the same bits.
    pub(crate) fn of(array: Array) -> Result<Self> {
        let (ty, bytes) = (array.ty(), array.bytes()?);
        Ok(match bytes.len().checked_sub(ty.size()) {
            None => Self::Iso(Scalar::zero(ty)),
            Some(last) if bytes[..last] == bytes[ty.size()..] => Self::Iso(Scalar::from_bytes(ty, bytes)),
            _ => Self::Each(array),
        })
    }

    pub(crate) fn ty(&self) -> Type {
        match self {
            Self::Iso(value) => value.ty,
            Self::Each(array) => array.ty(),
        }
    }

    pub(crate) fn each(&self) -> Option<&Array> {
        if let Self::Each(array) = self { Some(array) } else { None }
    }

    pub(crate) fn iso(&self) -> Option<Scalar> {
        if let Self::Iso(value) = self { Some(*value) } else { None }
    }

    /// The values as `ty`, given a way to cast an array.
    pub(crate) fn cast(&self, ty: Type, cast: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        self.iso().map_or_else(|| self.map(cast), |value| Ok(Self::Iso(value.cast(ty))))
    }

    /// Changes the array, if there is one.
    pub(crate) fn map(&self, change: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        self.each().map_or_else(|| Ok(self.clone()), |array| change(array).map(Self::Each))
    }

    pub(crate) fn host(&self) -> Result<HostValues<'_>> {
        Ok(match self {
            Self::Iso(value) => HostValues { ty: value.ty, bytes: value.bytes(), iso: true },
            Self::Each(array) => HostValues { ty: array.ty(), bytes: array.bytes()?, iso: false },
        })
    }
}

/// [`Values`] on the host.
#[derive(Clone, Copy)]
pub(crate) struct HostValues<'a> {
    pub(crate) ty: Type,
    pub(crate) bytes: &'a [u8],
    pub(crate) iso: bool,
}

impl<'a> HostValues<'a> {
    /// What to multiply a position by to index the values.
    pub(crate) fn step(&self) -> usize {
        usize::from(!self.iso)
    }

    pub(crate) fn at(&self, position: usize) -> &'a [u8] {
        &self.bytes[position * self.step() * self.ty.size()..][..self.ty.size()]
    }
}
