//! Reads single entries and vectors of a matrix on the host, through any pending edits and with no merge.

use std::ops::Range;

use super::edits::Edits;
use super::tree::{Edit, Key};
use crate::Result;
use crate::algebra::Scalar;
use crate::host::Flag;
use crate::host::simd::prefetch;
use crate::storage::{Axis, Core, HostValues, Layout, NO_LOCAL_INDEX, PatternView, Position, Storage};

/// A matrix in one layout. The indices that its methods take and give are global.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub(super) layout: Layout,
    /// The length of the minor axis after any growth.
    pub(super) minor_len: u64,
    pub(super) edits: Option<&'a Edits>,
    /// The value that every entry has, whatever the base and the edits hold.
    pub(super) filling: Option<&'a Scalar>,
    pub(super) base: HostBase<'a>,
}

/// The matrix before its edits.
#[derive(Clone, Copy)]
pub(super) struct HostBase<'a> {
    pub(super) major: &'a Axis,
    pub(super) minor: &'a Axis,
    pub(super) width: usize,
    pub(super) pattern: Option<PatternView<'a>>,
    pub(super) present: Option<&'a [Flag]>,
    pub(super) values: HostValues<'a>,
}

impl<'a> HostBase<'a> {
    pub(super) fn new(major: &'a Axis, minor: &'a Axis, core: &'a Core, filling: Option<&'a Scalar>) -> Result<Self> {
        let values = match filling {
            Some(value) => HostValues { ty: value.ty, bytes: value.bytes(), iso: true },
            None => core.values.host()?,
        };
        let pattern = core.host_pattern()?;
        Ok(Self { major, minor, width: core.width, pattern, present: core.host_present()?, values })
    }

    /// The places of a vector. It has none if it lies beyond the base.
    #[inline]
    pub(super) fn places_of(&self, major: u64) -> Range<usize> {
        local_index(self.major, major).map_or(0..0, |vector| self.places_of_local(vector))
    }

    #[inline]
    pub(super) fn places_of_local(&self, vector: usize) -> Range<usize> {
        match self.pattern {
            Some(pattern) => pattern.range(vector),
            None => vector * self.width..(vector + 1) * self.width,
        }
    }

    #[inline]
    fn get(&self, key: Key) -> Option<Scalar> {
        let places = self.places_of(key.major);
        if places.is_empty() {
            return None;
        }
        let index = local_index(self.minor, key.minor)?;
        let within_vector = match self.pattern {
            Some(pattern) => pattern.indices[places.clone()].binary_search(&(index as u32)).ok()?,
            None => index,
        };
        self.value_at(places.start + within_vector)
    }

    #[inline]
    fn value_at(&self, place: usize) -> Option<Scalar> {
        let has_entry = self.present.is_none_or(|present| present[place].is_set());
        has_entry.then(|| Scalar::from_bytes(self.values.ty, self.values.at(place)))
    }

    /// The minor index of a place of the vector that begins at `first_place`.
    #[inline]
    fn minor_at(&self, place: usize, first_place: usize) -> u64 {
        match self.pattern {
            Some(pattern) => self.minor.global_index(pattern.indices[place] as usize),
            None => (place - first_place) as u64,
        }
    }
}

#[inline]
fn local_index(axis: &Axis, global: u64) -> Option<usize> {
    let local = if global < axis.len { axis.local_index(global) } else { NO_LOCAL_INDEX };
    (local != NO_LOCAL_INDEX).then_some(local as usize)
}

impl<'a> Reader<'a> {
    /// The reader of a matrix that has no edits.
    pub(crate) fn of(storage: &'a Storage) -> Result<Self> {
        let base = HostBase::new(&storage.major, &storage.minor, &storage.core, None)?;
        Ok(Self { layout: storage.layout, minor_len: storage.minor.len, edits: None, filling: None, base })
    }

    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    #[inline]
    pub(crate) fn get(&self, at: Position) -> Option<Scalar> {
        let (major, minor) = self.layout.order(at.row, at.col);
        let key = Key { major, minor };
        match self.edits.and_then(|edits| edits.get(key)) {
            Some(edit) => self.value_of(edit),
            None => self.base.get(key),
        }
    }

    pub(crate) fn vectors_before_edits(&self) -> usize {
        self.base.major.local_len()
    }

    /// The number of places that a vector has in the base. This also prefetches the vector, since a caller that counts
    /// its places is about to read them.
    #[inline]
    pub(crate) fn places_before_edits(&self, major: u64) -> usize {
        let places = self.base.places_of(major);
        if let Some(pattern) = self.base.pattern {
            prefetch(pattern.indices, places.start);
        }
        places.len()
    }

    /// What it costs to read a vector: its places and its edits. Edits are counted no further than `limit`.
    #[inline]
    pub(crate) fn vector_cost(&self, major: u64, limit: usize) -> usize {
        let edits = self.edits_that_may_change(major).map_or(0, |edits| edits.of_vector(major).take(limit).count());
        self.places_before_edits(major) + edits
    }

    /// Visits every entry of a matrix that has no edits, in order. A long run of empty vectors is passed by a search.
    pub(crate) fn visit_all(&self, mut visit: impl FnMut(Position, Scalar)) {
        let mut vector = 0;
        while vector < self.base.major.local_len() {
            if let Some(pattern) = self.base.pattern {
                if pattern.offset(vector) == pattern.indices.len() {
                    return;
                }
                vector = pattern.next_used_vector(vector);
            }
            self.visit_places(self.base.major.global_index(vector), self.base.places_of_local(vector), &mut visit);
            vector += 1;
        }
    }

    /// Visits the entries of a vector in order.
    pub(crate) fn visit_vector(&self, major: u64, visit: impl FnMut(Position, Scalar)) {
        self.visit_places(major, self.base.places_of(major), visit);
    }

    /// As [`Self::visit_vector`], for a caller that has already found the vector's places in the base.
    fn visit_places(&self, major: u64, mut places: Range<usize>, mut visit: impl FnMut(Position, Scalar)) {
        let mut visit_any = |minor: u64, value: Option<Scalar>| {
            if let Some(value) = value {
                let (row, col) = self.layout.order(major, minor);
                visit(Position { row, col }, value);
            }
        };
        let first_place = places.start;
        let minor_at = |place: usize| self.base.minor_at(place, first_place);
        if let Some(edits) = self.edits_that_may_change(major) {
            for edit in edits.of_vector(major) {
                while !places.is_empty() && minor_at(places.start) <= edit.key.minor {
                    if minor_at(places.start) < edit.key.minor {
                        visit_any(minor_at(places.start), self.base.value_at(places.start));
                    }
                    places.start += 1;
                }
                visit_any(edit.key.minor, self.value_of(edit));
            }
        }
        for place in places {
            visit_any(minor_at(place), self.base.value_at(place));
        }
    }

    /// The matrix's edits, unless a vector is sure to have none.
    #[inline]
    pub(super) fn edits_that_may_change(&self, major: u64) -> Option<&'a Edits> {
        self.edits.filter(|edits| edits.may_change_vector(major))
    }

    /// The value that an edit leaves at its position.
    pub(super) fn value_of(&self, edit: &Edit) -> Option<Scalar> {
        let value = edit.value(self.base.values.ty)?;
        Some(self.filling.copied().unwrap_or(value))
    }
}
