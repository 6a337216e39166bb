//! One vector with many terms, added up in a dense one: the push step of a traversal, or the reduction of columns.
//!
//! Parts of the left operand have dense vectors of their own, which are then added in order.

use std::ops::Range;

use super::sums::Terms;
use super::{Operands, ask_ahead};
use crate::Result;
use crate::cpu::values::BATCH;
use crate::host::{self, GRAIN, Items, Scratch, with_same_size_type};
use crate::kernel::Product;
use crate::kernel::Saxpy;
use crate::storage::{Array, Core, Values};

const MOST_PARTS: usize = 16;

pub(super) fn spread(job: &Saxpy, operands: Operands<'_>, terms: usize) -> Result<Core> {
    let (Operands { left, right, width, .. }, iso, add) = (operands, job.iso_result(), &job.semiring.add);
    let (values, size) = ([job.left.values.host()?, job.right.values.host()?], add.ty().size());
    // Only where the order of terms cannot matter may the parts depend on the threads.
    let part_count = match iso.is_some() || add.exact {
        true => (terms / GRAIN.max(width / 2)).min(rayon::current_num_threads()),
        // Each part costs a pass over the width, so their number grows slowly.
        false => (2 * terms / GRAIN.max(width)).isqrt().next_power_of_two().min(MOST_PARTS),
    };
    let ranges = host::chunk_ranges(left.indices.len(), left.indices.len().div_ceil(part_count.max(1)));
    let parts = host::map_each(ranges, |entries| {
        let (mut present, mut spans) = (host::zeroed::<bool>(width)?, Vec::new());
        let mut sums = Items::zeroed(size, if iso.is_some() { 0 } else { width })?;
        with_same_size_type!(size, C => {
            let mut terms = Terms::<C>::new(job, values, sums.bytes_mut());
            for first in entries.clone().step_by(BATCH) {
                operands.list_spans(first..entries.end.min(first + BATCH), &mut spans);
                let mut mark = |span: &Range<usize>| right.indices[span.clone()].iter().for_each(|&index| present[index as usize] = true);
                let whole = spans[0].start..spans[spans.len() - 1].end;
                let adjoin = spans.windows(2).all(|pair| pair[0].end == pair[1].start);
                if adjoin && (iso.is_some() || terms.take_as_they_are(whole.clone(), right.indices)) {
                    mark(&whole);
                    continue;
                }
                for (k, span) in spans.iter().enumerate() {
                    match iso {
                        Some(_) => ask_ahead(right.indices, 1, &spans, k),
                        None => terms.take((first + k, &spans, k), right.indices, |index| (index, true)),
                    }
                    mark(span);
                }
            }
            terms.flush();
        });
        Ok((present, sums))
    });
    let mut parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut present, mut sums) = parts.remove(0);

    let mask = job.mask.as_ref().map(|mask| Ok((Core::from(mask.core.to_dense()?), mask.complemented))).transpose()?;
    let mask = mask.as_ref().map(|(core, complemented)| Ok((core.host_present()?, *complemented))).transpose()?;
    let bounds = |scale: usize| host::piece_bounds(width).iter().map(|bound| bound * scale).collect::<Vec<_>>();
    let sum_parts = host::split_by(sums.bytes_mut(), &bounds(if iso.is_some() { 0 } else { size }));
    let pieces = host::split_by(&mut present, &bounds(1)).into_iter().zip(sum_parts).zip(bounds(1));
    let counts =
        host::map_each_with(pieces, <(Vec<u32>, Scratch)>::default, |(slots, room), ((present, sums), start)| {
            for (flags, terms) in &parts {
                present.iter_mut().zip(&flags[start..]).for_each(|(own, other)| *own |= other);
                if !sums.is_empty() {
                    slots.resize(present.len(), 0);
                    let flags = flags[start..][..present.len()].iter().zip(0..);
                    let count = flags.fold(0, |count, (&flag, slot)| {
                        slots[count] = slot;
                        count + usize::from(flag)
                    });
                    let kept = room.take(count * size);
                    host::gather(size, &terms.bytes()[start * size..], slots.iter().map(|&slot| slot as usize), kept);
                    (add.scatter)(kept, &slots[..count], sums);
                }
            }
            match mask {
                Some((Some(flags), complemented)) => {
                    present.iter_mut().zip(&flags[start..]).for_each(|(own, flag)| *own &= flag.is_set() ^ complemented)
                }
                Some((None, true)) => present.fill(false),
                _ => {}
            }
            host::count_set(bytemuck::cast_slice(present))
        });
    let values = iso.unwrap_or_else(|| Values::Each(Array::new(add.ty(), sums)));
    Ok(Core::dense(1, width, present.into(), counts.into_iter().sum(), values))
}
