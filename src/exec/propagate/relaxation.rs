//! Propagation by relaxing edges, which serves any values.
//!
//! Passing on the better values first does little work twice, unless edges improve the values that pass along them, as
//! negative weights do. The job then has a budget of terms. Each time that it runs out, the values are searched for an
//! improving cycle, and the job goes on from them with twice as much. Its last attempts keep no order, as in the method of
//! Bellman and Ford, so that their steps are bounded.

use super::cycles::improving_cycle;
use super::problem::{Placed, Problem};
use crate::algebra::{DynMonoid, Dynamic, Land, Lor, Max, Min, Plus, Reducer, Times};
use crate::kernel::{Best, Relax};
use crate::plan::cost;
use crate::storage::{Compressed, Storage};
use crate::{Error, Result, burble};

/// The first budget, in terms for each entry and each vertex.
const FIRST_BUDGET: u64 = 8;
const ORDERED_ATTEMPTS: u32 = 3;

/// The order of a built-in monoid that picks by comparing. Of `plus` and `times`, those are the ones on `bool`.
fn order_of(monoid: &DynMonoid) -> Option<Best> {
    let function = &monoid.function;
    if function.is::<Min>() || function.is::<Land>() || function.is::<Times>() {
        Some(Best::Least)
    } else if function.is::<Max>() || function.is::<Lor>() || function.is::<Plus>() {
        Some(Best::Greatest)
    } else {
        None
    }
}

impl Problem<'_> {
    pub(super) fn by_relaxation(&self) -> Result<Storage> {
        self.execute(cost::RELAX_ENTRY, |placed| placed.relax())
    }
}

impl Placed<'_> {
    fn relax(&self) -> Result<Storage> {
        let kernels = self.context.kernels;
        let semiring = &self.problem.semiring;
        let matrix = self.cast(self.by_row(true)?)?;
        let mut seeds = self.cast(self.seeds()?)?;
        let mut order = order_of(&semiring.add);
        let can_skip = order.is_some() && self.target().is_some() && !self.may_improve(&matrix, &seeds)?;
        let mut max_terms = FIRST_BUDGET * (matrix.nnz() + matrix.vectors()) as u64;
        let mut unordered_steps = 0;
        for attempt in 1.. {
            let target = self.target().filter(|_| can_skip && attempt == 1);
            let watch = &|progress| self.watch(progress);
            let relaxed =
                kernels.relax(&Relax { matrix: &matrix, seeds: &seeds, semiring, order, target, max_terms, watch })?;
            burble::say!("  relaxation: {} steps, {} terms", relaxed.progress.steps, relaxed.progress.terms);
            if relaxed.is_finished {
                return self.vector(relaxed.values);
            }
            let improved = kernels.compressed(&relaxed.values.into())?;
            let earlier = std::mem::replace(&mut seeds, improved);
            if let Some(local) = improving_cycle(&matrix, &seeds, semiring)? {
                return Err(Error::ImprovingCycle { index: self.axis.global_index(local) });
            }
            // A best path has fewer edges than there are vertices. An attempt may spend two steps on other things.
            unordered_steps += if order.is_none() { relaxed.progress.steps.saturating_sub(2) } else { 0 };
            if unordered_steps > matrix.vectors() as u64
                && let Some(local) = super::cycles::first_change(&earlier, &seeds)?
            {
                return Err(Error::ImprovingCycle { index: self.axis.global_index(local) });
            }
            order = order.filter(|_| attempt < ORDERED_ATTEMPTS);
            max_terms = max_terms.saturating_mul(2);
        }
        unreachable!("the attempts have no end")
    }

    fn cast(&self, core: Compressed) -> Result<Compressed> {
        Ok(Compressed { values: self.context.kernels.cast_values(&core.values, self.problem.semiring.ty())?, ..core })
    }

    /// True if the matrix's least or greatest entry improves the least or the greatest seed.
    fn may_improve(&self, matrix: &Compressed, seeds: &Compressed) -> Result<bool> {
        let semiring = &self.problem.semiring;
        let extremes = |core: &Compressed| -> Result<Vec<_>> {
            let extreme = |name| {
                let monoid = Reducer::<Dynamic>::named(name, semiring.ty())?.monoid;
                self.context.kernels.reduce_core(&core.to_core(), &monoid)
            };
            Ok(vec![extreme("min")?, extreme("max")?])
        };
        let weights = extremes(matrix)?;
        let improves =
            |seed| weights.iter().any(|&weight| semiring.add.improves(semiring.multiply.apply(seed, weight), seed));
        Ok(extremes(seeds)?.into_iter().any(improves))
    }
}
