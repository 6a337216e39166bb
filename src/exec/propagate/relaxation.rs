//! Propagation by relaxing edges, which serves any values.
//!
//! Passing on the better values first does little work twice, unless edges improve the values that pass along them, as
//! negative weights do. The job then has a budget of terms. Each time that it runs out, the values are searched for an
//! improving cycle, and the job is tried again with a larger budget. Those later attempts keep no order, as in the
//! method of Bellman and Ford, so that their steps are bounded.

use super::cycles::{first_change, first_with_value, improving_cycle};
use super::problem::{Placed, Problem};
use crate::algebra::{
    Dynamic, First, Function, Land, Lor, Max, Min, Plus, Reducer, SaturatingPlus, Terminal, Times, Type,
};
use crate::kernel::Progress;
use crate::kernel::{Best, Relax, Relaxed};
use crate::plan::cost;
use crate::storage::{Compressed, Storage};
use crate::{Error, Result, burble};

/// The first budget, in terms for each entry and each vertex, and the factor by which it grows.
const FIRST_BUDGET: u64 = 2;
const BUDGET_GROWTH: u64 = 4;
/// The steps of an attempt that may pass on no value: the GPU plants the seeds in one, and ends with another.
const IDLE_STEPS: u64 = 2;

/// The order of a built-in monoid that picks by comparing. Of `plus` and `times`, those are the ones on `bool`.
fn order_of(function: &Function) -> Option<Best> {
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
        let semiring = &self.problem.semiring;
        let matrix = self.cast(self.by_row(true)?)?;
        let seeds = self.cast(self.seeds()?)?;
        let order = order_of(&semiring.add.function);
        let mut job = Relax {
            matrix: &matrix,
            seeds: &seeds,
            semiring,
            order,
            target: None,
            max_terms: FIRST_BUDGET * (matrix.nnz() + matrix.vectors()) as u64,
            watch: &|progress| self.watch(progress),
        };
        if let (Some(target), Some(best)) = (self.target(), order)
            && self.no_edge_improves(best, &matrix, &seeds)?
        {
            job.target = Some(target);
            job.max_terms = u64::MAX;
        }
        let mut relaxed = self.attempt(&job)?;
        let may_have_saturated = relaxed.may_improve && semiring.multiply.is::<SaturatingPlus>();
        if !relaxed.is_finished {
            relaxed = self.finish_unordered(&job, relaxed)?;
        }
        // A sum that has reached the best end of its type has been cut off there, unless that end is zero.
        if may_have_saturated
            && let Terminal::At(best) = semiring.add.terminal
            && best.is_true()
            && let Some(local) = first_with_value(&self.entries(&relaxed)?, best)?
        {
            return Err(Error::ImprovingCycle { index: self.axis.global_index(local) });
        }
        self.vector(relaxed.values)
    }

    fn attempt(&self, job: &Relax<'_>) -> Result<Relaxed> {
        let relaxed = self.context.kernels.relax(job)?;
        let Progress { steps, terms } = relaxed.progress;
        burble::say!("relaxed terms", terms, "relaxation took {steps} steps and {terms} terms");
        Ok(relaxed)
    }

    /// Goes on from a job that ran out of terms, until the values are final or are known never to be.
    fn finish_unordered(&self, first_job: &Relax<'_>, unfinished: Relaxed) -> Result<Relaxed> {
        let no_fixed_point = |local| Err(Error::ImprovingCycle { index: self.axis.global_index(local) });
        let mut values = self.entries(&unfinished)?;
        // Values that were passed on out of turn would each set off a wave of their own, so the seeds start afresh.
        let mut seeds = first_job.seeds.clone();
        let mut max_terms = first_job.max_terms;
        let mut steps = 0;
        loop {
            if let Some(local) = improving_cycle(first_job.matrix, &values, first_job.semiring)? {
                return no_fixed_point(local);
            }
            max_terms = max_terms.saturating_mul(BUDGET_GROWTH);
            let relaxed = self.attempt(&Relax { seeds: &seeds, order: None, max_terms, ..*first_job })?;
            if relaxed.is_finished {
                return Ok(relaxed);
            }
            values = self.entries(&relaxed)?;
            let earlier = std::mem::replace(&mut seeds, values.clone());
            // Each step adds an edge to the paths that have been tried, and a best path has fewer than there are vertices.
            steps += relaxed.progress.steps.saturating_sub(IDLE_STEPS);
            if steps > first_job.matrix.vectors() as u64
                && let Some(local) = first_change(&earlier, &values)?
            {
                return no_fixed_point(local);
            }
        }
    }

    fn entries(&self, relaxed: &Relaxed) -> Result<Compressed> {
        self.context.kernels.compressed(&relaxed.values.to_core())
    }

    pub(super) fn cast(&self, core: Compressed) -> Result<Compressed> {
        Ok(Compressed { values: self.context.kernels.cast_values(&core.values, self.problem.semiring.ty())?, ..core })
    }

    /// True if it can be proved that no edge improves the value that passes along it. Only then is a value final once
    /// nothing better is waiting.
    fn no_edge_improves(&self, best: Best, matrix: &Compressed, seeds: &Compressed) -> Result<bool> {
        let multiply = &self.problem.semiring.multiply;
        let ty = multiply.ty;
        let extreme = |name, core: &Compressed| -> Result<f64> {
            let monoid = Reducer::<Dynamic>::named(name, ty)?.monoid;
            Ok(self.context.kernels.reduce_core(&core.to_core(), &monoid)?.cast(Type::F64).get())
        };
        // A multiplier that picks the worse of its operands, or only hands the value on, improves nothing.
        let picks = multiply.is::<Min>() || multiply.is::<Max>() || ty == Type::Bool;
        let preferred = order_of(multiply);
        if multiply.is::<First>() || (picks && preferred.is_some_and(|preferred| preferred != best)) {
            return Ok(true);
        }
        let adds = multiply.is::<SaturatingPlus>() || (multiply.is::<Plus>() && ty.rounds());
        let scales = multiply.is::<Times>() && ty.rounds();
        Ok(match best {
            Best::Least if adds => extreme("min", matrix)? >= 0.0,
            Best::Greatest if adds => extreme("max", matrix)? <= 0.0,
            Best::Least if scales => extreme("min", seeds)? >= 0.0 && extreme("min", matrix)? >= 1.0,
            Best::Greatest if scales => {
                extreme("min", seeds)? >= 0.0 && extreme("min", matrix)? >= 0.0 && extreme("max", matrix)? <= 1.0
            }
            _ => false,
        })
    }
}
