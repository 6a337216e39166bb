//! A product with no mask, in which no vector of the left operand has two entries: a selection of rows, a permutation
//! or a scaling. Its terms are then its entries, in order.

use super::{Operands, ask_ahead};
use crate::Result;
use crate::algebra::Type;
use crate::cpu::values::{Places, Reader, terms};
use crate::host::simd::Cpu;
use crate::host::{self, Items, Scratch};
use crate::kernel::Product;
use crate::kernel::Saxpy;
use crate::storage::{Array, Core, Pattern, Values};

/// The product, in pieces between `cuts`. `before` is the terms before each vector.
pub(super) fn copied(cpu: Cpu, job: &Saxpy, operands: Operands<'_>, cuts: &[usize], before: &[usize]) -> Result<Core> {
    let (Saxpy { semiring, flipxy, .. }, Operands { left, right, width, .. }) = (job, operands);
    let (factors, values, iso) = (job.left.values.host()?, job.right.values.host()?, job.iso_result());
    let size = if iso.is_some() { 0 } else { semiring.ty().size() };
    let multiplies = size > 0 && semiring.multiply.picked_side() != Some(crate::algebra::Side::of_first(!flipxy));
    let bounds: Vec<usize> = cuts.iter().map(|&vector| before[vector]).collect();
    let workspace = || (Reader::new(factors), Vec::new(), Vec::new(), [Scratch::default(), Scratch::default()]);
    let ([indices, sums], _) = Items::assemble(
        [4, size],
        &bounds,
        workspace,
        |(factors, spans, owners, [old, new]), piece, [indices, sums]| {
            let entries = left.offset(cuts[piece])..left.offset(cuts[piece + 1]);
            operands.list_spans(entries.clone(), spans);
            let copy = |size: usize, items: &[u8], out: &mut [u8]| {
                let runs = spans.iter().enumerate().map(|(k, span)| {
                    ask_ahead(items, size, spans, k);
                    span.clone()
                });
                host::copy_runs(cpu, runs, size, items, out)
            };
            copy(4, bytemuck::cast_slice(right.indices), indices);
            match size {
                0 => {}
                _ if values.iso => host::fill(values.bytes, sums),
                _ => copy(size, values.bytes, sums),
            }
            if multiplies {
                owners.clear();
                spans.iter().zip(entries).for_each(|(span, entry)| owners.resize(owners.len() + span.len(), entry));
                let old = old.take(sums.len());
                old.copy_from_slice(sums);
                sums.copy_from_slice(terms(
                    semiring,
                    factors.read(Places::Listed(owners), owners.len()),
                    old,
                    *flipxy,
                    new,
                ));
            }
        },
    )?;
    let pattern = Pattern::tabulate(left.vectors(), |vector| before[vector], Array::new(Type::U32, indices))?;
    Ok(Core::compressed(width, pattern, iso.unwrap_or_else(|| Values::Each(Array::new(semiring.ty(), sums)))))
}
