//! A product in which no vector of the left operand has two entries, such as a selection or a permutation of rows. Its
//! terms are its entries, in order.

use super::terms::{Multiplier, are_values_of, copy_spans};
use super::{Operands, Row};
use crate::Result;
use crate::algebra::{Side, Type};
use crate::host::{self, GRAIN, Items, typed, typed_mut, with_same_size_type};
use crate::storage::{Array, Core, Pattern};

pub(super) fn applies(Operands { left, .. }: &Operands<'_>) -> bool {
    left.indices.len() <= left.vectors() && (0..left.vectors()).all(|vector| left.range(vector).len() < 2)
}

/// Computes the product. `before[v]` is the number of terms in the vectors before `v`.
pub(super) fn copy(operands: &Operands<'_>, before: &[usize]) -> Result<Core> {
    let Operands { left, right, right_values, size, .. } = *operands;
    let cuts = host::balanced_cuts(left.vectors(), GRAIN / 4, |vector| before[vector] + vector);
    let bounds: Vec<usize> = cuts.iter().map(|&vector| before[vector]).collect();
    let copies_values = !right_values.iso && are_values_of(operands, Side::Right);

    let workspace = || (Multiplier::new(operands), Vec::new());
    let ([indices, sums], _) =
        Items::assemble([4, size], &bounds, workspace, |(multiplier, spans), piece, [indices, sums]| {
            let entries = operands.entries_of(&(cuts[piece]..cuts[piece + 1]));
            operands.list_spans(entries.clone(), spans);
            let row = Row::new(cuts[piece], entries.start, spans, spans.len(), bounds[piece + 1] - bounds[piece]);
            copy_spans(right.indices, row, typed_mut(indices));
            if copies_values {
                with_same_size_type!(size, C => copy_spans::<C>(typed(right_values.bytes), row, typed_mut(sums)));
            } else if !sums.is_empty() {
                sums.copy_from_slice(multiplier.of_row(row));
            }
        })?;
    let pattern = Pattern::tabulate(left.vectors(), |vector| before[vector], Array::new(Type::U32, indices))?;
    Ok(Core::compressed(operands.width, pattern, operands.values_of(sums)))
}
