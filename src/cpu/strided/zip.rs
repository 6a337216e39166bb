//! Maps, copies and broadcasts, a batch of items at a time.

use std::ops::Range;

use crate::Result;
use crate::algebra::{Numeric, Type};
use crate::cpu::values::{BATCH, Evaluator, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{self, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::{StridedLayout, Zip};
use crate::storage::{Array, HostValues};

pub(super) fn zip(cpu: Cpu, job: &Zip, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    let owners = job.operands.each_ref().map(|operand| operand.values(arrays));
    let (values, size) = ([owners[0].host()?, owners[1].host()?], job.rule.output.size());
    // The target's positions ascend with its items, so each piece has its own part of it.
    let items = host::piece_bounds(target.len());
    let starts = items[1..items.len() - 1].iter().map(|&item| target.position(item) * size);
    let starts: Vec<usize> = [0].into_iter().chain(starts).chain([out.len()]).collect();
    let workspace = || {
        let evaluator = Evaluator::new(cpu, &job.rule, values.map(|side| side.ty));
        (evaluator, values.map(Reader::new), <[Scratch; 3]>::default())
    };
    let parts = host::split_by(out, &starts).into_iter().enumerate();
    host::map_each_with(parts, workspace, |(evaluator, [own, other], [own_room, other_room, results]), (k, part)| {
        for batch in host::ranges(items[k]..items[k + 1], BATCH) {
            let operands = [
                match job.counts {
                    true if values[0].ty == Type::I32 => {
                        positions::<i32>(&job.operands[0].layout, batch.clone(), own_room)
                    }
                    true => positions::<i64>(&job.operands[0].layout, batch.clone(), own_room),
                    false => read((values[0], own), &job.operands[0].layout, batch.clone(), own_room),
                },
                read((values[1], other), &job.operands[1].layout, batch.clone(), other_room),
            ];
            let (skipped, bytes) = (starts[k] / size, batch.len() * size);
            if let Some(first) = unbroken(target, &batch) {
                evaluator.apply(operands, [&[]; 2], None, &mut part[(first - skipped) * size..][..bytes]);
                continue;
            }
            let (results, step) = (results.take(bytes), target.strides[target.strides.len() - 1]);
            evaluator.apply(operands, [&[]; 2], None, results);
            with_same_size_type!(size, C => {
                let (places, results) = (typed_mut::<C>(part), typed::<C>(results));
                target.for_each_run(batch, |first, run| match step {
                    1 => places[first - skipped..][..run.len()].copy_from_slice(&results[run]),
                    _ => places[first - skipped..].iter_mut().step_by(step).zip(&results[run]).for_each(|(place, &x)| *place = x),
                })
            })
        }
    });
    Ok(())
}

/// The position of the first of these items, if the others follow it.
fn unbroken(layout: &StridedLayout, items: &Range<usize>) -> Option<usize> {
    let (width, step) = layout.axes().next_back()?;
    let is_packed = || layout.is_packed() || (step == 1 && items.start % width + items.len() <= width);
    is_packed().then(|| layout.position(items.start))
}

fn read<'a>(
    (values, reader): (HostValues<'a>, &'a mut Reader<'_>),
    layout: &StridedLayout,
    items: Range<usize>,
    room: &'a mut Scratch,
) -> &'a [u8] {
    if let Some(first) = if values.iso { Some(0) } else { unbroken(layout, &items) } {
        return reader.read(Places::From(first), items.len());
    }
    let (size, step) = (values.ty.size(), layout.strides[layout.strides.len() - 1]);
    let out = room.take(items.len() * size);
    with_same_size_type!(size, C => {
        let (values, places) = (typed::<C>(values.bytes), typed_mut::<C>(out));
        layout.for_each_run(items, |first, run| host::copy_strided(&values[first..], step, &mut places[run]))
    });
    out
}

fn positions<'a, N: Numeric + bytemuck::Pod>(
    layout: &StridedLayout,
    items: Range<usize>,
    room: &'a mut Scratch,
) -> &'a [u8] {
    let (out, step) = (room.take(size_of::<N>() * items.len()), layout.strides[layout.strides.len() - 1]);
    let places = typed_mut::<N>(out);
    layout.for_each_run(items, |first, run| {
        let (first, places): (N, _) = ((first as u64).cast(), &mut places[run]);
        match step {
            0 => places.fill(first),
            _ => places.iter_mut().zip(0_u32..).for_each(|(place, k)| *place = first.plus(k.cast())),
        }
    });
    out
}
