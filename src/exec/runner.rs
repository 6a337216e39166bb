//! One interface to the kernels of both back ends.

use crate::algebra::{DynMonoid, Scalar, Type};
use crate::device::Device;
use crate::host::simd::Cpu;
use crate::kernel::{Dot3, Ewise, EwiseOp, Keep, Part, Rows, Wanted};
use crate::storage::{Array, Core, Pattern, Values};
use crate::{Result, burble, cpu, gpu};

#[derive(Clone, Copy)]
pub(crate) enum Runner<'a> {
    Cpu(Cpu),
    Gpu(&'a Device),
}

/// What each back end keeps between products of the same patterns, under a mask whose entries all get a value.
#[derive(Default)]
pub(super) struct Analysis(cpu::Analysis, gpu::Analysis);

impl Runner<'_> {
    pub(super) fn cast(self, values: &Values, ty: Type) -> Result<Values> {
        values.cast(ty, |array| match self {
            Self::Cpu(_) => array.cast(ty),
            Self::Gpu(device) => gpu::cast(device, array, ty),
        })
    }

    /// An array of `len` values, even if they are iso.
    pub(super) fn listed(self, values: &Values, len: usize) -> Result<Array> {
        match (values, self) {
            (Values::Each(array), _) => Ok(array.clone()),
            (Values::Iso(value), Self::Cpu(_)) => Array::filled(*value, len),
            (Values::Iso(value), Self::Gpu(device)) => gpu::filled(device, *value, len),
        }
    }

    /// `table[position]` for each of `positions`.
    pub(super) fn gather(self, table: &Array, positions: &Array) -> Result<Array> {
        match self {
            Self::Cpu(_) => crate::storage::gather(table, positions),
            Self::Gpu(device) => gpu::gather(device, table, positions),
        }
    }

    pub(super) fn join(self, parts: &[Part]) -> Result<Array> {
        match self {
            Self::Cpu(_) => cpu::join(parts),
            Self::Gpu(device) => gpu::join(device, parts),
        }
    }

    pub(super) fn transpose(self, core: &Core) -> Result<Core> {
        match (core.transposed_for_free(), self) {
            (Some(turned), _) => Ok(turned),
            (_, Self::Gpu(device)) if core.nnz() > 0 => gpu::transpose(device, core),
            _ => burble::timed("transpose", core.nnz(), "entries", || core.transposed()),
        }
    }

    /// Whether a core and its transpose have the same bits.
    pub(super) fn is_symmetric(self, core: &Core, transposed: &Core) -> Result<bool> {
        core.arrays().zip(transposed.arrays()).try_fold(core.vectors == core.width, |equal, (a, b)| match self {
            _ if !equal || (a.ty(), a.len()) != (b.ty(), b.len()) => Ok(false),
            Self::Cpu(_) => a.has_items_of(b),
            Self::Gpu(device) => gpu::are_equal(device, [a, b]),
        })
    }

    pub(super) fn to_compressed(self, core: &Core) -> Result<Core> {
        match self {
            Self::Gpu(device) if core.pattern().is_none() && core.nnz() > 0 => gpu::to_compressed(device, core),
            _ => core.to_compressed(),
        }
    }

    /// Full if the core has every entry, and else a bitmap.
    pub(super) fn to_dense(self, core: &Core) -> Result<Core> {
        match (core.pattern().filter(|pattern| (1..core.vectors * core.width).contains(&pattern.nnz())), self) {
            (Some(pattern), Self::Gpu(device)) => gpu::to_bitmap(device, core, pattern),
            _ => core.to_dense(),
        }
    }

    /// The result is compressed.
    pub(super) fn select(self, core: &Core, keep: Keep) -> Result<Core> {
        let core = self.to_compressed(core)?;
        match (core.pattern().filter(|pattern| pattern.nnz() > 0), self) {
            (None, _) => Ok(core),
            (Some(pattern), Self::Cpu(cpu)) => cpu::select(cpu, &core, pattern, keep),
            (Some(pattern), Self::Gpu(device)) => gpu::select(device, &core, pattern, keep),
        }
    }

    pub(super) fn visit(self, job: &Ewise<'_>) -> Result<Core> {
        match self {
            _ if job.keeps_all() && job.rule.is_none() => Ok(job.own.clone()),
            Self::Cpu(cpu) => cpu::visit(cpu, job),
            Self::Gpu(device) => gpu::visit(device, job),
        }
    }

    /// The union of two compressed cores that have entries. With no rule, the first is iso and gives its value.
    pub(super) fn merge(self, cores: [&Core; 2], rule: Option<&EwiseOp>) -> Result<Core> {
        match self {
            Self::Cpu(cpu) => cpu::merge(cpu, cores, rule),
            Self::Gpu(device) => gpu::merge(device, cores, rule),
        }
    }

    /// Adds the entries of a compressed core to a dense one, in place unless its arrays are shared.
    pub(super) fn scatter(self, target: &mut Core, source: &Core, rule: Option<&EwiseOp>) -> Result<()> {
        match self {
            Self::Cpu(cpu) => cpu::scatter(cpu, target, source, rule),
            Self::Gpu(device) => gpu::scatter(device, target, source, rule),
        }
    }

    /// As [`cpu::pair_up`].
    pub(super) fn pair_up(self, patterns: [&Pattern; 2], width: usize) -> Result<(Pattern, [Array; 2])> {
        match self {
            Self::Cpu(_) => cpu::pair_up(patterns, width),
            Self::Gpu(device) => gpu::pair_up(device, patterns, width),
        }
    }

    /// For each vector of a row-wise product and then the end, how many terms come before.
    pub(super) fn terms_before(self, patterns: [&Pattern; 2]) -> Result<Vec<usize>> {
        match self {
            Self::Cpu(_) => cpu::terms_before(patterns),
            Self::Gpu(device) => gpu::terms_before(device, patterns),
        }
    }

    /// A dense right operand must be full or one wide, and only if it is one wide may there be a mask, a dense one.
    pub(super) fn rows(self, job: &Rows) -> Result<Core> {
        match (self, job.right.pattern()) {
            (Self::Cpu(cpu), Some(_)) => cpu::rows(cpu, job),
            (Self::Cpu(cpu), None) => cpu::times_dense(cpu, job),
            (Self::Gpu(device), Some(_)) => gpu::rows(device, job),
            (Self::Gpu(device), None) => gpu::times_dense(device, job),
        }
    }

    pub(super) fn dot3(self, job: &Dot3, wanted: Wanted, analysis: Option<&Analysis>) -> Result<Core> {
        let (pattern, values) = match self {
            Self::Cpu(cpu) => cpu::dot3(cpu, job, wanted, analysis.map(|own| &own.0))?,
            Self::Gpu(device) => gpu::dot3(device, job, wanted, analysis.map(|own| &own.1))?,
        };
        Ok(Core::compressed(job.dots.mask_width, pattern, values))
    }

    /// The fold of a product's entries by a monoid of their type.
    pub(super) fn dot3_total(self, job: &Dot3, monoid: &DynMonoid) -> Result<Scalar> {
        // The GPU adds terms in whatever order its threads finish, which only a count or an exact monoid allows.
        let counts = job.constant_term().is_some() && job.iso_result().is_none();
        let any_order = counts || (monoid.exact && monoid.ty().is_real());
        match self {
            Self::Cpu(cpu) => cpu::dot3_total(cpu, job, monoid),
            Self::Gpu(device) if any_order && monoid.function.same_as(&job.semiring.add.function) => {
                gpu::dot3_total(device, job)
            }
            Self::Gpu(_) => self.reduce(&self.dot3(job, Wanted::ValuesByVector, None)?, monoid),
        }
    }

    /// The fold of a core's entries by a monoid of their type.
    pub(super) fn reduce(self, core: &Core, monoid: &DynMonoid) -> Result<Scalar> {
        match (&core.values, self) {
            _ if core.nnz() == 0 => Ok(monoid.identity),
            (Values::Iso(value), _) => Ok(monoid.repeat(*value, core.nnz() as u64)),
            (Values::Each(values), Self::Cpu(_)) => cpu::reduce(values, core.present(), monoid),
            (Values::Each(values), Self::Gpu(device)) => gpu::reduce(device, values, core.present(), monoid),
        }
    }
}
