//! One interface to the kernels of both back ends, with the cases that need no kernel taken out.

use crate::algebra::{Element, Reducer};
use crate::cpu::{self, Cpu};
use crate::device::Device;
use crate::matrix::{Array, Core, Dot3, Keep, Pattern, Values, Wanted};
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
        let core = core.to_compressed()?;
        let Some(pattern) = core.pattern().filter(|pattern| pattern.entries() > 0) else { return Ok(core) };
        match (keep, core.values.iso(), self) {
            (Keep::True, Some(true), _) => Ok(core),
            (Keep::True, Some(false), _) => Core::empty::<bool>(core.vectors, core.width),
            (.., Self::Cpu(cpu)) => cpu::select(cpu, &core, pattern, keep),
            (.., Self::Gpu(device)) => gpu::select(device, &core, pattern, keep),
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
