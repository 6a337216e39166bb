//! What kernels see of a matrix: equally wide vectors over 32-bit slots, whatever its dimensions and layout.

use std::ops::Range;

use super::Array;
use crate::algebra::{Element, Number, Type};
use crate::{Result, host};

/// Offsets are 32 bits wide up to this many entries. The margin lets kernels run a little past the end.
const MOST_NARROW: usize = u32::MAX as usize - (1 << 20);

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

/// Vector `v` has the ascending `indices[offsets[v]..offsets[v + 1]]`. Offsets are `u32` or `u64`.
#[derive(Clone)]
pub(crate) struct Pattern {
    pub(crate) offsets: Array,
    pub(crate) indices: Array,
}

#[derive(Clone)]
pub(crate) enum Values {
    /// One value for every entry.
    Iso(Number),
    /// A value for each entry of a compressed core, or for each place of a dense one.
    Each(Array),
}

/// The type that holds positions up to `count`.
pub(crate) fn offset_type(count: usize) -> Type {
    if count <= MOST_NARROW { Type::U32 } else { Type::U64 }
}

impl Core {
    pub(crate) fn compressed(width: usize, pattern: Pattern, values: Values) -> Self {
        Self { vectors: pattern.vectors(), width, structure: Structure::Compressed(pattern), values }
    }

    /// A compressed core with no entries, of type `T`.
    pub(crate) fn empty<T: Element>(vectors: usize, width: usize) -> Result<Self> {
        let pattern = Pattern::tabulate(vectors, |_| 0, Vec::<u32>::new().into())?;
        Ok(Self::compressed(width, pattern, Values::new(Vec::<T>::new())))
    }

    pub(crate) fn entries(&self) -> usize {
        match &self.structure {
            Structure::Bitmap { entries, .. } => *entries,
            _ => self.places(),
        }
    }

    /// The length that an array of values has.
    pub(crate) fn places(&self) -> usize {
        self.pattern().map_or_else(|| self.vectors * self.width, Pattern::entries)
    }

    pub(crate) fn pattern(&self) -> Option<&Pattern> {
        if let Structure::Compressed(pattern) = &self.structure { Some(pattern) } else { None }
    }

    pub(crate) fn present(&self) -> Option<&Array> {
        if let Structure::Bitmap { present, .. } = &self.structure { Some(present) } else { None }
    }

    /// The same structure with a value that nobody will read.
    pub(crate) fn without_values(&self) -> Self {
        self.with_values(Values::Iso(Number::Unsigned(1)))
    }

    pub(crate) fn with_values(&self, values: Values) -> Self {
        Self { values, structure: self.structure.clone(), ..*self }
    }

    pub(crate) fn arrays(&self) -> impl Iterator<Item = &Array> {
        let pattern = self.pattern().into_iter().flat_map(|pattern| [&pattern.offsets, &pattern.indices]);
        pattern.chain(self.present()).chain(self.values.each())
    }

    /// Whether the two share all their data.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let values = match (&self.values, &other.values) {
            (Values::Iso(own), Values::Iso(others)) => own.is(*others),
            (own, others) => own.each().is_some() == others.each().is_some(),
        };
        values
            && (self.vectors, self.width, self.arrays().count()) == (other.vectors, other.width, other.arrays().count())
            && self.arrays().zip(other.arrays()).all(|(own, others)| own.is(others))
    }
}

impl Pattern {
    /// Stores the offsets in the narrowest type that holds them.
    pub(crate) fn new(offsets: Vec<u64>, indices: Vec<u32>) -> Result<Self> {
        let offsets = Array::from(offsets);
        let offsets = if offset_type(indices.len()) == Type::U32 { offsets.cast::<u32>()? } else { offsets };
        Ok(Self { offsets, indices: indices.into() })
    }

    /// The pattern whose offsets are `offset(0)` to `offset(vectors)`.
    pub(crate) fn tabulate(vectors: usize, offset: impl Fn(usize) -> usize + Sync, indices: Array) -> Result<Self> {
        let offsets = match offset_type(indices.len()) {
            Type::U32 => host::tabulate(vectors + 1, |vector| offset(vector) as u32)?.into(),
            _ => host::tabulate(vectors + 1, |vector| offset(vector) as u64)?.into(),
        };
        Ok(Self { offsets, indices })
    }

    pub(crate) fn vectors(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn entries(&self) -> usize {
        self.indices.len()
    }

    pub(crate) fn host(&self) -> Result<PatternView<'_>> {
        let offsets = match self.offsets.ty() {
            Type::U32 => Offsets::Narrow(self.offsets.host()?),
            _ => Offsets::Wide(self.offsets.host()?),
        };
        Ok(PatternView { offsets, indices: self.indices.host()? })
    }
}

impl Values {
    /// Stores one value if all have the same bits.
    pub(crate) fn new<T: Element>(values: Vec<T>) -> Self {
        let same = |a: &T, b: &T| bytemuck::bytes_of(a) == bytemuck::bytes_of(b);
        match values.first() {
            Some(first) if values.iter().all(|value| same(value, first)) => Self::Iso(first.to_number()),
            _ => Self::Each(values.into()),
        }
    }

    pub(crate) fn each(&self) -> Option<&Array> {
        if let Self::Each(array) = self { Some(array) } else { None }
    }

    pub(crate) fn iso<T: Element>(&self) -> Option<T> {
        if let Self::Iso(number) = self { Some(T::from_number(*number)) } else { None }
    }

    /// The values as `T`, given a way to cast an array.
    pub(crate) fn cast<T: Element>(&self, cast: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        self.iso::<T>().map_or_else(|| self.map(cast), |value| Ok(Self::Iso(value.to_number())))
    }

    /// Changes the array, if there is one.
    pub(crate) fn map(&self, change: impl FnOnce(&Array) -> Result<Array>) -> Result<Self> {
        self.each().map_or_else(|| Ok(self.clone()), |array| change(array).map(Self::Each))
    }

    pub(crate) fn host<T: Element>(&self) -> Result<ValuesView<'_, T>> {
        Ok(match self {
            Self::Iso(number) => ValuesView::Iso(T::from_number(*number)),
            Self::Each(array) => ValuesView::Each(array.host()?),
        })
    }
}

#[derive(Clone, Copy)]
pub(crate) enum ValuesView<'a, T> {
    Iso(T),
    Each(&'a [T]),
}

impl<T: Copy> ValuesView<'_, T> {
    #[inline(always)]
    pub(crate) fn at(&self, position: usize) -> T {
        match self {
            Self::Iso(value) => *value,
            Self::Each(values) => values[position],
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Offsets<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

/// A [`Pattern`] on the host.
#[derive(Clone, Copy)]
pub(crate) struct PatternView<'a> {
    pub(crate) offsets: Offsets<'a>,
    pub(crate) indices: &'a [u32],
}

impl<'a> PatternView<'a> {
    pub(crate) fn vectors(&self) -> usize {
        match self.offsets {
            Offsets::Narrow(offsets) => offsets.len() - 1,
            Offsets::Wide(offsets) => offsets.len() - 1,
        }
    }

    #[inline(always)]
    pub(crate) fn offset(&self, vector: usize) -> usize {
        match self.offsets {
            Offsets::Narrow(offsets) => offsets[vector] as usize,
            Offsets::Wide(offsets) => offsets[vector] as usize,
        }
    }

    #[inline(always)]
    pub(crate) fn range(&self, vector: usize) -> Range<usize> {
        self.offset(vector)..self.offset(vector + 1)
    }

    #[inline(always)]
    pub(crate) fn vector(&self, vector: usize) -> &'a [u32] {
        &self.indices[self.range(vector)]
    }

    /// The vector that holds the entry at `position`.
    pub(crate) fn vector_at(&self, position: usize) -> usize {
        let after = match self.offsets {
            Offsets::Narrow(offsets) => offsets.partition_point(|&offset| offset as usize <= position),
            Offsets::Wide(offsets) => offsets.partition_point(|&offset| offset as usize <= position),
        };
        after - 1
    }

    /// The position of the entry that a vector has at `index`.
    pub(crate) fn find(&self, vector: usize, index: u32) -> Option<usize> {
        Some(self.offset(vector) + self.vector(vector).binary_search(&index).ok()?)
    }

    /// The vector and index of evenly spaced entries: one in 256, so that looking at them costs little, up to `most`.
    pub(crate) fn sample(self, most: usize) -> impl ExactSizeIterator<Item = (u32, u32)> + 'a {
        let (entries, count) = (self.indices.len(), most.min(self.indices.len() / 256));
        let positions = (0..count).map(move |k| (2 * k + 1) * entries / (2 * count));
        positions.map(move |position| (self.vector_at(position) as u32, self.indices[position]))
    }

    /// Makes `vectors` the vector of each entry in `positions`.
    pub(crate) fn list_vectors(&self, positions: Range<usize>, vectors: &mut Vec<u32>) {
        vectors.resize(positions.len(), 0);
        if positions.is_empty() {
            return;
        }
        let (first, last) = (self.vector_at(positions.start), self.vector_at(positions.end - 1));
        match self.offsets {
            Offsets::Narrow(offsets) => {
                number(first, offsets[first + 1..=last].iter().map(|&end| end as usize - positions.start), vectors)
            }
            Offsets::Wide(offsets) => {
                number(first, offsets[first + 1..=last].iter().map(|&end| end as usize - positions.start), vectors)
            }
        }
    }

    /// The vector of each entry in `positions`.
    pub(crate) fn vectors_of(self, positions: Range<usize>) -> impl Iterator<Item = u32> + 'a {
        positions.clone().step_by(host::GRAIN).flat_map(move |start| {
            let mut vectors = Vec::new();
            self.list_vectors(start..positions.end.min(start + host::GRAIN), &mut vectors);
            vectors
        })
    }
}

/// Gives the places before the first of `ends` the number `first`, those before the second the next, and so on.
///
/// Each run writes a whole block, and the next overwrites the excess, so short runs cost no mispredicted branch.
fn number(first: usize, ends: impl Iterator<Item = usize>, places: &mut Vec<u32>) {
    const BLOCK: usize = 8;
    let (len, mut start) = (places.len(), 0);
    places.resize(len + BLOCK, 0);
    let (all, mut number) = (places.as_mut_slice(), first as u32);
    for end in ends {
        all[start..start + BLOCK].fill(number);
        if end > start + BLOCK {
            all[start + BLOCK..end].fill(number);
        }
        (start, number) = (end, number + 1);
    }
    all[start..].fill(number);
    places.truncate(len);
}
