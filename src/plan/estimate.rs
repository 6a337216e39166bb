//! Estimates the cost of a whole schedule before any of it has run.

use super::profile::Profile;
use super::{Factor, MaskMatrix, Pipeline, PlannerInput, ProductPlan, Schedule, Start, cost};
use crate::Result;
use crate::algebra::DynSemiring;
use crate::expr::Source;
use crate::storage::Layout;

/// What computing something costs, and about how many entries it has.
#[derive(Clone, Copy)]
struct Estimate {
    cost: f64,
    nnz: f64,
}

impl Schedule {
    /// The cost, in the unit of [`cost`].
    pub(crate) fn cost(&self) -> Result<f64> {
        let mut earlier = Vec::new();
        for pipeline in self.pipelines() {
            earlier.push(estimate(pipeline, &earlier)?);
        }
        Ok(earlier.iter().map(|task| task.cost + task.nnz * cost::STREAM_ENTRY).sum())
    }
}

fn estimate(pipeline: &Pipeline, earlier: &[Estimate]) -> Result<Estimate> {
    let operands = pipeline.operands().map(|operand| estimate(operand, earlier)).collect::<Result<Vec<_>>>()?;
    let (mask, steps) = pipeline.split_mask();
    let mask = mask.map(MaskMatrix::unmerged);
    let free = |nnz| Estimate { cost: 0.0, nnz };
    let start = match &pipeline.start {
        Start::Stored(stored) => free(stored.nnz() as f64),
        Start::Earlier(task) => free(earlier[*task].nnz),
        Start::Source(source) => match &**source {
            Source::Mxm(a, b, semiring) => {
                product((a, operands[0].nnz), (b, operands[1].nnz), semiring, mask.as_ref())?
            }
            Source::Kronecker(..) => match mask {
                Some(MaskMatrix { storage, complemented: false }) => free(storage.core.nnz() as f64),
                _ => free(operands[0].nnz * operands[1].nnz),
            },
            Source::Transpose(_) | Source::Reduce(..) => free(operands[0].nnz),
            Source::Broadcast(..) => Estimate { cost: operands[0].nnz * cost::STEP_ENTRY, nnz: operands[0].nnz },
            _ => {
                let nnz: f64 = operands.iter().map(|operand| operand.nnz).sum();
                Estimate { cost: nnz * cost::MERGE_ENTRY, nnz }
            }
        },
    };
    let (rows, cols) = pipeline.shape;
    let of_operands: f64 = operands.iter().map(|operand| operand.cost).sum();
    let of_steps = steps.len() as f64 * start.nnz * cost::STEP_ENTRY;
    let reads = if let Some(Source::Reduce(..)) = pipeline.source() { start.nnz * cost::STREAM_ENTRY } else { 0.0 };
    Ok(Estimate { cost: of_operands + start.cost + of_steps + reads, nnz: start.nnz.min(rows as f64 * cols as f64) })
}

/// Each operand comes with its estimated entries.
fn product(
    (a, a_nnz): (&Pipeline, f64),
    (b, b_nnz): (&Pipeline, f64),
    semiring: &DynSemiring,
    mask: Option<&MaskMatrix>,
) -> Result<Estimate> {
    let a_factor = a.as_stored().map(Factor::unmerged);
    let b_factor = b.as_stored().map(Factor::unmerged);
    let input = if let (Some(a), Some(b)) = (&a_factor, &b_factor) {
        let mut input = PlannerInput::new(a, b, semiring, mask);
        input.sample(a, b, mask)?;
        input
    } else {
        let a = a_factor.map_or(Profile::estimated(a.shape.0, a.shape.1, a_nnz), |a| a.profile(Layout::ByRow));
        let b = b_factor.map_or(Profile::estimated(b.shape.1, b.shape.0, b_nnz), |b| b.profile(Layout::ByColumn));
        PlannerInput::of_profiles(a, b, semiring, mask)
    };
    Ok(Estimate { cost: ProductPlan::choose(&input).cost(), nnz: input.result_nnz() })
}
