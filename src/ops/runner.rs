//! One interface to the kernels of both back ends, with the cases that need no kernel taken out.

use crate::algebra::{Element, Reducer};
use crate::cpu::{self, Cpu};
use crate::device::Device;
use crate::matrix::{Array, Core, Dot3, Format, Keep, Pattern, Storage, Values, Wanted};
use crate::{Result, burble, gpu};

#[derive(Clone, Copy)]
pub(super) enum Runner<'a> {
    Cpu(Cpu),
    Gpu(&'a Device),
}

impl Runner<'_> {
    pub(super) fn cast<T: Element>(self, values: &Values) -> Result<Values> {
        values.cast::<T>(|array| match self {
            Self::Cpu(_) => array.cast::<T>(),
            Self::Gpu(device) => gpu::cast(device, array, T::TYPE),
        })
    }

    /// `table[position]` for each of `positions`.
    pub(super) fn gather(self, table: &Array, positions: &Array) -> Result<Array> {
        match self {
            Self::Cpu(_) => {
                let positions = positions.host::<u32>()?;
                table.gather(positions.len(), &|k| positions[k] as usize)
            }
            Self::Gpu(device) => gpu::gather(device, table, positions),
        }
    }

    pub(super) fn transpose(self, core: &Core) -> Result<Core> {
        match self {
            Self::Gpu(device) if core.entries() > 0 => gpu::transpose(device, core),
            _ => burble::timed("transpose", core.entries(), "entries", || core.transposed()),
        }
    }

    /// The result is compressed.
    pub(super) fn select(self, core: &Core, keep: Keep) -> Result<Core> {
        let iso = core.values.iso::<bool>().filter(|_| keep == Keep::True);
        let core = match self {
            _ if iso == Some(false) => return Core::empty::<bool>(core.vectors, core.width),
            Self::Gpu(device) if keep == Keep::True && core.pattern().is_none() && core.entries() > 0 => {
                return gpu::select(device, core, keep);
            }
            _ => core.to_compressed()?,
        };
        match (core.pattern().filter(|pattern| pattern.entries() > 0 && iso.is_none()), self) {
            (None, _) => Ok(core),
            (Some(pattern), Self::Cpu(cpu)) => cpu::select(cpu, &core, pattern, keep),
            (Some(_), Self::Gpu(device)) => gpu::select(device, &core, keep),
        }
    }

    /// A compressed matrix with plain axes as full if it has every entry, and else as a bitmap.
    pub(super) fn to_dense(self, matrix: &Storage) -> Result<Storage> {
        match (matrix.core.pattern().filter(|pattern| pattern.entries() > 0), self) {
            (Some(_), _) if matrix.is_complete() => matrix.to_format(Format::Full),
            (Some(pattern), Self::Gpu(device)) => Ok(matrix.with_core(gpu::to_bitmap(device, &matrix.core, pattern)?)),
            _ => matrix.to_format(Format::Bitmap),
        }
    }

    pub(super) fn dot3<T: Element>(self, job: &Dot3<T>, wanted: Wanted) -> Result<Core> {
        let (pattern, values) = match self {
            Self::Cpu(cpu) => cpu::dot3(cpu, job, wanted)?,
            Self::Gpu(device) => gpu::dot3(device, job, wanted)?,
        };
        Ok(Core::compressed(job.dots.mask_width, pattern, values))
    }

    /// The fold of a product's entries.
    pub(super) fn dot3_total<T: Element>(self, job: &Dot3<T>, monoid: &Reducer<T>) -> Result<T> {
        // The GPU adds terms in whatever order its threads finish, which only a count or an exact monoid allows.
        let any_order = monoid.exact || (job.constant_term().is_some() && job.iso_result().is_none());
        match self {
            Self::Cpu(cpu) => cpu::dot3_total(cpu, job, monoid),
            Self::Gpu(device) if any_order && monoid.operator.same_as(&job.ring.add.operator) => {
                gpu::dot3_total(device, job)
            }
            Self::Gpu(_) => self.reduce(&self.dot3(job, Wanted::ValuesByVector)?, monoid),
        }
    }

    pub(super) fn reduce<T: Element>(self, core: &Core, monoid: &Reducer<T>) -> Result<T> {
        match (&core.values, self) {
            _ if core.entries() == 0 => Ok(monoid.identity),
            (Values::Iso(value), _) => Ok(monoid.repeat(T::from_number(*value), core.entries() as u64)),
            (Values::Each(values), Self::Cpu(_)) => cpu::reduce(values, core.present(), monoid),
            (Values::Each(values), Self::Gpu(device)) => gpu::reduce(device, values, core.present(), monoid),
        }
    }

    /// For each vector, its fold and whether it has one.
    pub(super) fn reduce_vectors<T: Element>(
        self,
        pattern: &Pattern,
        values: &Values,
        monoid: &Reducer<T>,
    ) -> Result<(Array, Array)> {
        match self {
            Self::Gpu(device) if pattern.entries() > 0 => gpu::reduce_vectors(device, pattern, values, monoid),
            _ => cpu::reduce_vectors(pattern, values, monoid),
        }
    }
}
