//! Makes one mask of several, so that a product computes nothing that any of them forbids.

use crate::Result;
use crate::algebra::Type;
use crate::exec::evaluate::Evaluator;
use crate::exec::ewise::{self, BinaryOperator};
use crate::exec::{Context, Placement};
use crate::expr::Step;
use crate::plan::{MaskMatrix, Pipeline};

/// On the CPU, the pattern of a sparse matrix that `steps` intersect a product with. No other position need be computed.
pub(in crate::exec) fn mask_of_intersection(
    evaluator: Evaluator<'_>,
    steps: &[&Step<Pipeline>],
) -> Result<Option<MaskMatrix>> {
    if !matches!(evaluator.context.placement, Placement::Cpu) {
        return Ok(None);
    }
    for step in steps.iter().take_while(|step| step.reads_whole_vectors().is_none()) {
        if let Step::Intersect(other, _) = step
            && other.is_at_hand()
            && let Some(other) = evaluator.matrix_at_hand(&other.start)?
            && !other.is_dense()
        {
            return Ok(Some(MaskMatrix::structure_of(other)));
        }
    }
    Ok(None)
}

/// Merges into a product's `mask` the masks among `steps` that can be moved before the others, and returns the rest.
pub(in crate::exec) fn merge_masks<'s>(
    context: Context<'_>,
    mask: Option<MaskMatrix>,
    steps: Vec<&'s Step<Pipeline>>,
) -> Result<(Option<MaskMatrix>, Vec<&'s Step<Pipeline>>)> {
    let Some(mut merged) = mask else { return Ok((None, steps)) };
    let mut others = Vec::new();
    let mut must_stay = false;
    for step in steps {
        must_stay |= step.reads_whole_vectors().is_some();
        if let Step::Mask(mask) = step
            && !must_stay
            && let Some(both) = both(context, &merged, &MaskMatrix::of(mask)?)?
        {
            merged = both;
        } else {
            others.push(step);
        }
    }
    Ok((Some(merged), others))
}

/// The mask that allows only what both masks allow. It is `None` if making it would take a pass over a bitmap or full
/// mask, which may be far larger than the product.
fn both(context: Context<'_>, first: &MaskMatrix, second: &MaskMatrix) -> Result<Option<MaskMatrix>> {
    let lists_positions = |mask: &MaskMatrix| !mask.complemented && !mask.storage.is_dense();
    for (listing, other) in [(first, second), (second, first)] {
        if lists_positions(listing) {
            return Ok(Some(listing.with_storage(ewise::restrict(context, &listing.storage, other)?)));
        }
    }
    if first.storage.is_dense() || second.storage.is_dense() {
        return Ok(None);
    }
    let first_forbids = ewise::true_entries(context, &first.storage)?;
    let second_forbids = ewise::true_entries(context, &second.storage)?;
    let either_forbids = ewise::union(context, &first_forbids, &second_forbids, BinaryOperator::second(Type::Bool))?;
    Ok(Some(first.with_storage(either_forbids)))
}
