//! The union of a compressed core with a dense one, in place.

use super::find::{Shape, Slots};
use crate::cpu::values::{BATCH, Evaluator, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Scratch, SharedSlice, typed_mut};
use crate::kernel::EwiseOp;
use crate::storage::{Compressed, Core, Structure, Values};
use crate::{Result, burble};

/// Adds the entries of a compressed core to a dense one, whose values are the rule's own and of its output type. The
/// target is changed only once nothing can fail. With no rule, it is iso and stays so.
pub(crate) fn scatter(cpu: Cpu, target: &mut Core, source: &Compressed, rule: Option<&EwiseOp>) -> Result<()> {
    let (shape, values, width) = (Shape::of_compressed(source)?, source.values.host()?, target.width);
    let (view, ty) = (source.pattern.host()?, target.values.ty());
    let pieces = host::piece_bounds(source.nnz());
    // Entries ascend by place, so each piece has its own part of the target.
    let starts = pieces[1..pieces.len() - 1].iter().map(|&at| view.vector_at(at) * width + view.indices[at] as usize);
    let starts: Vec<usize> = [0].into_iter().chain(starts).chain([target.places()]).collect();
    let bounds = |size: usize| starts.iter().map(|start| start * size).collect::<Vec<_>>();
    let (flags, count) = match &mut target.structure {
        Structure::Bitmap { present, entries } => (typed_mut::<Flag>(present.bytes_mut()?), Some(entries)),
        _ => (&mut [][..], None),
    };
    let (dense, size) =
        if let Values::Each(array) = &mut target.values { (array.bytes_mut()?, ty.size()) } else { (&mut [][..], 0) };

    let parts = host::split_by(flags, &bounds(usize::from(count.is_some())))
        .into_iter()
        .zip(host::split_by(dense, &bounds(size)));
    let workspace = || {
        let rooms: (Slots, Vec<usize>, Vec<Flag>, [Scratch; 2]) = Default::default();
        (rule.map(|rule| Evaluator::new(cpu, rule, [ty, values.ty])), Reader::new(values), rooms)
    };
    let added = burble::timed("scatter", source.nnz(), "entries", || {
        host::map_each_with(parts.enumerate(), workspace, |(evaluator, reader, rooms), (k, (flags, dense))| {
            let (slots, places, had, [old, new]) = rooms;
            host::ranges(pieces[k]..pieces[k + 1], BATCH).fold(0, |added, batch| {
                let (slots @ [vectors, indices], len) = (slots.list(shape, batch.clone()), batch.len());
                places.splice(
                    ..,
                    vectors.iter().zip(indices).map(|(&v, &i)| v as usize * width + i as usize - starts[k]),
                );
                had.splice(
                    ..,
                    places
                        .iter()
                        .map(|&at| flags.get_mut(at).map_or(Flag::SET, |flag| std::mem::replace(flag, Flag::SET))),
                );
                if let Some(evaluator) = evaluator {
                    let (old, new) = (old.take(len * size), new.take(len * size));
                    host::gather(size, dense, places.iter().copied(), old);
                    evaluator.apply(
                        [old, reader.read(Places::From(batch.start), len)],
                        slots,
                        Some([had, &[Flag::SET; BATCH]]),
                        new,
                    );
                    SharedSlice::new(dense).scatter(size, places.iter().copied(), new);
                }
                added + had.iter().filter(|had| !had.is_set()).count()
            })
        })
    });
    count.into_iter().for_each(|count| *count += added.iter().sum::<usize>());
    Ok(())
}
