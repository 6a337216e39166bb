//! Kernels for any core. Each deals with the cases that need no kernel, such as iso values or no entries, so that no
//! back end has to.

use super::{Ewise, EwiseKind, Kernels, Lookup, RowFilter, TopK};
use crate::Result;
use crate::algebra::{DynMonoid, Scalar, Type};
use crate::storage::{Array, Compressed, Core, CoreFormat, DenseCore, Values};

impl dyn Kernels + '_ {
    pub(crate) fn cast_values(&self, values: &Values, ty: Type) -> Result<Values> {
        values.cast(ty, |array| self.cast(array, ty))
    }

    /// An array of `len` values, even if they are iso.
    pub(crate) fn expand_iso(&self, values: &Values, len: usize) -> Result<Array> {
        match values {
            Values::Each(array) => Ok(array.clone()),
            Values::Iso(value) => self.fill(*value, len),
        }
    }

    /// The same entries in the other layout.
    pub(crate) fn transposed(&self, core: &Core) -> Result<Core> {
        if let Some(transposed) = core.transposed_for_free() {
            return Ok(transposed);
        }
        if core.nnz() == 0 {
            return core.transposed();
        }
        self.transpose(core)
    }

    /// True if a core has the same bits as its transpose, which is given.
    pub(crate) fn is_symmetric(&self, core: &Core, transposed: &Core) -> Result<bool> {
        if core.vectors != core.width {
            return Ok(false);
        }
        for (array, partner) in core.arrays().zip(transposed.arrays()) {
            let same_size = array.ty() == partner.ty() && array.len() == partner.len();
            if !same_size || !self.are_equal(array, partner)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) fn compressed(&self, core: &Core) -> Result<Compressed> {
        match core.by_format() {
            CoreFormat::Compressed(compressed) => Ok(compressed),
            CoreFormat::Dense(dense) if dense.nnz == 0 => dense.to_compressed(),
            CoreFormat::Dense(dense) => self.compress(&dense),
        }
    }

    /// The same entries, full if there is one at every place and else a bitmap.
    pub(crate) fn dense(&self, core: &Core) -> Result<DenseCore> {
        match core.by_format() {
            CoreFormat::Dense(dense) => Ok(dense),
            CoreFormat::Compressed(compressed) if (1..core.vectors * core.width).contains(&core.nnz()) => {
                self.to_bitmap(&compressed)
            }
            CoreFormat::Compressed(compressed) => compressed.to_dense(),
        }
    }

    /// As [`Kernels::ewise`], which is spared a job that would change nothing.
    pub(crate) fn run_ewise(&self, job: &Ewise<'_>) -> Result<Core> {
        if job.keeps_all() && job.op.is_none() {
            return Ok(job.scanned.clone());
        }
        self.ewise(job)
    }

    /// The best entries of each vector.
    pub(crate) fn best_entries(&self, core: &Core, top: TopK) -> Result<Compressed> {
        if top.count == 1
            && core.nnz() > 0
            && let Some(best) = self.best_of_each(core, top.largest)
        {
            return best;
        }
        let core = self.compressed(core)?;
        if core.nnz() == 0 { Ok(core) } else { self.top_k(&core, top) }
    }

    /// Applies a row filter to a product that has been stored already.
    pub(crate) fn filter_rows(&self, mut core: Core, filter: &RowFilter) -> Result<Core> {
        for predicate in &filter.predicates {
            if core.nnz() == 0 {
                break;
            }
            let scalar = Core::full(core.vectors, core.width, Values::Iso(predicate.scalar));
            core = self.ewise(&Ewise {
                scanned: &core,
                probed: &scalar,
                lookup: Lookup::Same,
                kind: EwiseKind::Filter { complemented: false },
                op: Some(&predicate.op),
            })?;
        }
        match filter.top {
            Some(top) => Ok(self.best_entries(&core, top)?.into()),
            None => Ok(core),
        }
    }

    /// The reduction of a core's entries by a monoid of their type.
    pub(crate) fn reduce_core(&self, core: &Core, monoid: &DynMonoid) -> Result<Scalar> {
        match &core.values {
            _ if core.nnz() == 0 => Ok(monoid.identity),
            Values::Iso(value) => Ok(monoid.repeat(*value, core.nnz() as u64)),
            Values::Each(values) => self.reduce(values, core.present(), monoid),
        }
    }
}
