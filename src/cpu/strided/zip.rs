//! Maps, copies and broadcasts, a batch of items at a time.

use std::ops::Range;

use bytemuck::Pod;

use crate::Result;
use crate::algebra::{Numeric, Type};
use crate::cpu::ewise::{BatchOp, LocalIndices};
use crate::cpu::values::{BATCH, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{self, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::{StridedLayout, Zip};
use crate::storage::{Array, HostValues};

pub(super) fn zip(cpu: Cpu, job: &Zip, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    let [first, second] = &job.operands;
    let first_values = first.values(arrays);
    let second_values = second.values(arrays);
    let first_values = first_values.host()?;
    let second_values = second_values.host()?;
    let size = job.rule.output.size();

    // The target's positions ascend with its items, so each piece of the items has its own part of the target.
    let item_bounds = host::piece_bounds(target.len());
    let mut byte_bounds = vec![0];
    byte_bounds.extend(item_bounds[1..item_bounds.len() - 1].iter().map(|&item| target.position(item) * size));
    byte_bounds.push(out.len());

    let new_worker = || Worker {
        evaluator: BatchOp::new(cpu, &job.rule, first_values.ty, second_values.ty),
        first: Operand::new(first_values, &first.layout),
        second: Operand::new(second_values, &second.layout),
        results: Scratch::default(),
    };
    let parts = host::split_by(out, &byte_bounds).into_iter().enumerate();
    host::map_each_with(parts, new_worker, |Worker { evaluator, first, second, results }, (piece, part)| {
        let part_start = byte_bounds[piece] / size;
        for batch in host::ranges(item_bounds[piece]..item_bounds[piece + 1], BATCH) {
            let firsts = if job.counts { first.positions(batch.clone()) } else { first.read(batch.clone()) };
            let seconds = second.read(batch.clone());
            let bytes = batch.len() * size;
            if let Some(start) = contiguous_start(target, &batch) {
                evaluator.apply(
                    firsts,
                    seconds,
                    LocalIndices::UNUSED,
                    &mut part[(start - part_start) * size..][..bytes],
                );
            } else {
                let results = results.take(bytes);
                evaluator.apply(firsts, seconds, LocalIndices::UNUSED, results);
                with_same_size_type!(size, C => scatter::<C>(typed(results), target, batch, typed_mut(part), part_start))
            }
        }
    });
    Ok(())
}

/// What one thread keeps between batches.
struct Worker<'a> {
    evaluator: BatchOp<'a>,
    first: Operand<'a>,
    second: Operand<'a>,
    results: Scratch,
}

struct Operand<'a> {
    values: HostValues<'a>,
    layout: &'a StridedLayout,
    reader: Reader<'a>,
    gathered: Scratch,
}

impl<'a> Operand<'a> {
    fn new(values: HostValues<'a>, layout: &'a StridedLayout) -> Self {
        Self { values, layout, reader: Reader::new(values), gathered: Scratch::default() }
    }

    /// The values of these items, side by side. They are copied only if they do not lie so already.
    fn read(&mut self, items: Range<usize>) -> &[u8] {
        let start = if self.values.iso { Some(0) } else { contiguous_start(self.layout, &items) };
        if let Some(start) = start {
            return self.reader.read(Places::From(start), items.len());
        }
        let size = self.values.ty.size();
        let stride = last_stride(self.layout);
        let out = self.gathered.take(items.len() * size);
        with_same_size_type!(size, C => {
            let values = typed::<C>(self.values.bytes);
            let out = typed_mut::<C>(out);
            self.layout.for_each_run(items, |start, run| host::copy_strided(&values[start..], stride, &mut out[run]))
        });
        out
    }

    /// The positions of these items, in the operand's type, which is `i32` or `i64`.
    fn positions(&mut self, items: Range<usize>) -> &[u8] {
        let out = self.gathered.take(items.len() * self.values.ty.size());
        match self.values.ty {
            Type::I32 => list_positions::<i32>(self.layout, items, typed_mut(out)),
            _ => list_positions::<i64>(self.layout, items, typed_mut(out)),
        }
        out
    }
}

/// The layout's last stride is 0 or 1.
fn list_positions<N: Numeric + Pod>(layout: &StridedLayout, items: Range<usize>, out: &mut [N]) {
    let stride = last_stride(layout);
    layout.for_each_run(items, |start, run| {
        let start: N = (start as u64).cast();
        if stride == 0 {
            out[run].fill(start);
        } else {
            out[run].iter_mut().zip(0_u32..).for_each(|(position, k)| *position = start.plus(k.cast()));
        }
    });
}

/// Writes the results for these items to `part`, which begins at the target's position `part_start`.
fn scatter<C: Copy>(results: &[C], target: &StridedLayout, items: Range<usize>, part: &mut [C], part_start: usize) {
    let stride = last_stride(target);
    target.for_each_run(items, |start, run| {
        let out = &mut part[start - part_start..];
        if stride == 1 {
            out[..run.len()].copy_from_slice(&results[run]);
        } else {
            out.iter_mut().step_by(stride).zip(&results[run]).for_each(|(place, &result)| *place = result);
        }
    })
}

/// The position of the first of these items, if the others follow it with no gap.
fn contiguous_start(layout: &StridedLayout, items: &Range<usize>) -> Option<usize> {
    let (width, stride) = layout.axes().next_back()?;
    let is_contiguous = layout.is_packed() || (stride == 1 && items.start % width + items.len() <= width);
    is_contiguous.then(|| layout.position(items.start))
}

fn last_stride(layout: &StridedLayout) -> usize {
    layout.strides[layout.strides.len() - 1]
}
