//! Takes a region out of a matrix, and puts one in. Both are products with the matrix that has a one for each item of a
//! list.

use std::sync::Arc;

use super::context::Context;
use super::indices::{Indices, Kind, check_index};
use crate::algebra::{DynMonoid, DynSemiring, Max, Scalar, Type};
use crate::error::ensure;
use crate::kernel::Lookup;
use crate::storage::{
    Array, Axis, Core, Layout, MAX_LOCAL_INDICES, NO_LOCAL_INDEX, Pattern, Storage, Values, offset_type,
};
use crate::{Error, Result, host};

/// Fails if an index is listed twice. They are all below `dimension`.
fn check_distinct(list: &[u64], dimension: u64) -> Result<()> {
    let repeated = if Axis::needs_hyperlist(dimension, list.len()) {
        let mut sorted = list.to_vec();
        sorted.sort_unstable();
        sorted.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0])
    } else {
        let mut seen = host::zeroed::<bool>(dimension as usize)?;
        list.iter().copied().find(|&index| std::mem::replace(&mut seen[index as usize], true))
    };
    let refusal = |index| Error::Invalid(format!("the index {index} is listed twice, so what it gets is ambiguous"));
    repeated.map(refusal).map_or(Ok(()), Err)
}

/// The axis of the matrix that a selection will be multiplied with, whose slots are all that it needs.
#[derive(Clone, Copy)]
enum Used<'a> {
    Indices(&'a Axis),
    Places(&'a Axis),
}

impl Context<'_> {
    /// `matrix(rows, columns)`.
    pub(super) fn extract(self, matrix: &Storage, region: &[Indices; 2]) -> Result<Storage> {
        let ranges = [0, 1].map(|side| region[side].range(matrix.axes()[side].len));
        if let [Some(rows), Some(cols)] = ranges {
            let window = self.window(matrix, &[rows, cols])?;
            let can_trim = window.core.pattern().is_some_and(|pattern| pattern.indices.is_on_host());
            return if can_trim { window.trimmed() } else { Ok(window) };
        }
        let [rows, cols] = [0, 1]
            .map(|side| self.selection(&region[side], matrix.axes()[side].len, Used::Indices(matrix.axes()[side])));
        self.between(rows?, matrix, cols?.map(|selection| selection.transposed()))
    }

    /// The matrix of `shape` that has `matrix` at `region`, and nothing else.
    pub(super) fn embed(self, matrix: &Storage, region: &[Indices; 2], shape: (u64, u64)) -> Result<Storage> {
        let dimensions = [shape.0, shape.1];
        let [rows, cols] =
            [0, 1].map(|side| self.selection(&region[side], dimensions[side], Used::Places(matrix.axes()[side])));
        self.between(rows?.map(|selection| selection.transposed()), matrix, cols?)
    }

    /// The entries of `matrix` that lie in a region, in which no index may repeat.
    pub(super) fn within(self, matrix: &Storage, region: &[Indices; 2]) -> Result<Storage> {
        if matrix.core.pattern().is_none() {
            // A pass over every place could cost far more than the region does.
            return self.embed(&self.extract(matrix, region)?, region, matrix.shape());
        }
        let strides: [[usize; 2]; 2] = matrix.layout.order([1, 0], [0, 1]).into();
        (0..2).try_fold(matrix.clone(), |kept, side| {
            let axis = matrix.axes()[side];
            if region[side].range(axis.len) == Some(0..axis.len) {
                return Ok(kept);
            }
            let mut flags = host::zeroed::<bool>(axis.local_len())?;
            if let Some(range) = region[side].range(axis.len) {
                flags[axis.local_indices_below(range.start)..axis.local_indices_below(range.end)].fill(true);
            } else {
                let list = self.list(&region[side], axis.len)?;
                check_distinct(&list, axis.len)?;
                let slots = list.iter().map(|&index| axis.local_index(index)).filter(|&slot| slot != NO_LOCAL_INDEX);
                slots.for_each(|slot| flags[slot as usize] = true);
            }
            let count = host::count_set(bytemuck::cast_slice(&flags));
            let inside = Core::dense(1, axis.local_len(), (flags.into(), count), Values::Iso(Scalar::TRUE));
            self.passing(&kept, (&inside, Lookup::Strided(strides[side])), false)
        })
    }

    /// The square matrix with the entries of `column` on a diagonal.
    pub(super) fn as_diagonal(self, column: &Storage, diagonal: i64) -> Result<Storage> {
        let column = self.compressed(&self.in_layout(column, Layout::ByColumn)?)?;
        let (len, by_row) = (column.shape().0, self.in_layout(&column, Layout::ByRow)?);
        let [own, turned] = [&column, &by_row].map(|matrix| matrix.core.pattern().expect("it was compressed"));
        let pattern = Pattern { offsets: turned.offsets.clone(), indices: own.indices.clone() };
        let core = Core::compressed(column.core.width, pattern, column.core.values.clone());
        let (square, size) = (Storage { minor: by_row.major.clone(), core, ..by_row }, len + diagonal.unsigned_abs());
        let firsts = [diagonal.min(0), diagonal.max(0)].map(i64::unsigned_abs);
        self.embed(&square, &firsts.map(|first| (first..first + len).into()), (size, size))
    }

    fn between(self, left: Option<Storage>, matrix: &Storage, right: Option<Storage>) -> Result<Storage> {
        let moving = |side| DynSemiring::moving(matrix.ty(), side);
        let matrix =
            left.into_iter().try_fold(matrix.clone(), |matrix, left| self.multiply([left, matrix], &moving(1)))?;
        right.into_iter().try_fold(matrix, |matrix, right| self.multiply([matrix, right], &moving(0)))
    }

    /// The matrix with an entry at `(k, indices[k])` for each `k`; `None` if that is the identity.
    fn selection(self, indices: &Indices, dimension: u64, used: Used<'_>) -> Result<Option<Storage>> {
        let (len, one) = (indices.len(dimension)?, Values::Iso(Scalar::TRUE));
        Ok(Some(match (&indices.0, used) {
            (Kind::All, _) => return Ok(None),
            (Kind::Range(_), _) if len == dimension => return Ok(None),
            (Kind::Range(range), Used::Indices(axis) | Used::Places(axis)) => {
                let first = if let Used::Indices(_) = used { range.start } else { 0 };
                let slots = axis.local_indices_below(first)..axis.local_indices_below(first + len);
                let [places, indices] = [0, range.start]
                    .map(|added| host::tabulate(slots.len(), |k| axis.global_index(slots.start + k) - first + added));
                Storage::build((len, dimension), Layout::ByRow, [places?, indices?], one, None)?
            }
            (Kind::Vector(stored), Used::Indices(Axis { hyperlist: None, .. })) => {
                self.one_hot(stored.storage()?, dimension)?
            }
            (_, Used::Indices(axis)) => self.selecting(&self.list(indices, dimension)?, axis.clone())?,
            (_, Used::Places(_)) => {
                let list = self.list(indices, dimension)?;
                check_distinct(&list, dimension)?;
                let labelled = Axis::needs_hyperlist(dimension, list.len())
                    .then(|| Axis::with_hyperlist(dimension, list.to_vec()));
                self.selecting(&list, labelled.unwrap_or(Ok(Axis::plain(dimension)))?)?
            }
        }))
    }

    /// The matrix with an entry at `(k, list[k])` wherever `minor` has a slot for that index.
    fn selecting(self, list: &[u64], minor: Axis) -> Result<Storage> {
        ensure!(list.len() as u64 <= MAX_LOCAL_INDICES, "a list has at most {MAX_LOCAL_INDICES} indices");
        let (one, mut slots) = (
            Values::Iso(Scalar::TRUE),
            match minor.hyperlist {
                Some(_) => host::tabulate(list.len(), |k| minor.local_index(list[k]))?,
                None => list.iter().map(|&index| index as u32).collect(),
            },
        );
        let offsets = if minor.hyperlist.is_some() && slots.contains(&NO_LOCAL_INDEX) {
            let before = host::prefix_sums(slots.iter().map(|&slot| usize::from(slot != NO_LOCAL_INDEX)));
            slots.retain(|&slot| slot != NO_LOCAL_INDEX);
            Array::from(Vec::from_iter(before.into_iter().map(|count| count as u64))).cast(offset_type(list.len()))?
        } else {
            let column = self.runner.to_compressed(&Core::full(list.len(), 1, one.clone()))?;
            column.pattern().expect("it was compressed").offsets.clone()
        };
        let core = Core::compressed(minor.local_len(), Pattern { offsets, indices: slots.into() }, one);
        Ok(Storage { layout: Layout::ByRow, major: Axis::plain(list.len() as u64), minor, core })
    }

    /// The items of a list or a vector, on the host.
    fn list(self, indices: &Indices, dimension: u64) -> Result<Arc<[u64]>> {
        match &indices.0 {
            Kind::Vector(stored) => {
                let values = self.checked_indices(stored.storage()?, dimension)?.core.values;
                Ok(self.runner.listed(&values, stored.nnz())?.host()?.into())
            }
            Kind::List(list, _) => Ok(list.clone()),
            Kind::All | Kind::Range(_) => unreachable!("a range is never written out"),
        }
    }

    /// The matrix with an entry at `(i, column[i])` for each entry of `column`. Nothing leaves the device, unless
    /// `width` is too large for a slot for every index.
    pub(super) fn one_hot(self, column: &Storage, width: u64) -> Result<Storage> {
        let (column, one) = (self.checked_indices(column, width)?, Values::Iso(Scalar::TRUE));
        let by_row = self.compressed(&self.in_layout(&column, Layout::ByRow)?)?;
        let (entries, shape) = (by_row.core.nnz(), (column.shape().0, width));
        if width > MAX_LOCAL_INDICES || entries == 0 {
            let (rows, cols) = (
                by_row.positions()?.map(|entry| entry.0).collect::<Vec<_>>(),
                self.runner.listed(&by_row.core.values, entries)?,
            );
            return Storage::build(shape, Layout::ByRow, [&rows[..], cols.host::<u64>()?], one, None);
        }
        let offsets = by_row.core.pattern().expect("it was compressed").offsets.clone();
        let indices = self.runner.listed(&self.runner.cast(&by_row.core.values, Type::U32)?, entries)?;
        Ok(Storage {
            minor: Axis::plain(width),
            core: Core::compressed(width as usize, Pattern { offsets, indices }, one),
            ..by_row
        })
    }

    /// The values as `u64`, if they are all below `dimension`.
    fn checked_indices(self, column: &Storage, dimension: u64) -> Result<Storage> {
        let column = self.cast(column, Type::U64)?;
        let highest = (column.core.nnz() > 0)
            .then(|| self.runner.reduce(&column.core, &DynMonoid::of::<u64, Max>()))
            .transpose()?;
        check_index(highest.map(|highest| highest.get()), dimension).map(|()| column)
    }
}
