//! `target = target ∪ source`, in place, where the target is dense and the source is compressed.
//!
//! The target is the operator's scanned operand and has its output type. With no operator, it is iso and stays so. It
//! is changed only once nothing can fail. The cost follows the source's entries, not the target's places.

use std::ops::Range;

use super::op::BatchOp;
use super::probe::{HostStructure, IndexLists};
use crate::Result;
use crate::cpu::values::{BATCH, Places, Reader};
use crate::host::simd::Cpu;
use crate::host::{self, Flag, Scratch, SharedSlice, typed_mut};
use crate::kernel::EwiseOp;
use crate::storage::{Compressed, Core, PatternView, Structure, Values};

pub(in crate::cpu) fn scatter(cpu: Cpu, target: &mut Core, source: &Compressed, op: Option<&EwiseOp>) -> Result<()> {
    let structure = HostStructure::of_compressed(source)?;
    let source_values = source.values.host()?;
    let width = target.width;
    let ty = target.values.ty();
    let entry_bounds = host::piece_bounds(source.nnz());
    let place_bounds = place_bounds(source.pattern.host()?, &entry_bounds, target);

    let present: &mut [Flag] = match &mut target.structure {
        Structure::Bitmap { present, .. } => typed_mut(present.bytes_mut()?),
        _ => &mut [],
    };
    let values: &mut [u8] = match &mut target.values {
        Values::Each(array) => array.bytes_mut()?,
        Values::Iso(_) => &mut [],
    };
    let parts = split_places(present, &place_bounds).into_iter().zip(split_places(values, &place_bounds));
    let pieces = parts.enumerate().map(|(k, (present, values))| Piece {
        entries: entry_bounds[k]..entry_bounds[k + 1],
        first_place: place_bounds[k],
        present,
        values,
    });

    let worker = || Worker {
        source: structure,
        source_values: Reader::new(source_values),
        op: op.map(|op| BatchOp::new(cpu, op, ty, source_values.ty)),
        width,
        value_size: ty.size(),
        buffers: Buffers::default(),
    };
    let added = host::map_each_with(pieces, worker, Worker::scatter_piece);
    if let Structure::Bitmap { nnz, .. } = &mut target.structure {
        *nnz += added.iter().sum::<usize>();
    }
    Ok(())
}

/// Where each piece's part of the target begins, and then the number of places. The source's entries ascend by place,
/// so no two pieces write to the same part.
fn place_bounds(source: PatternView<'_>, entry_bounds: &[usize], target: &Core) -> Vec<usize> {
    let mut bounds = vec![0];
    for &position in &entry_bounds[1..entry_bounds.len() - 1] {
        bounds.push(source.vector_at(position) * target.width + source.indices[position] as usize);
    }
    bounds.push(target.places());
    bounds
}

/// Cuts one of the target's arrays, which has equally many items for each place. An empty one gives empty parts.
fn split_places<'a, T>(items: &'a mut [T], place_bounds: &[usize]) -> Vec<&'a mut [T]> {
    let per_place = items.len() / place_bounds[place_bounds.len() - 1];
    let bounds: Vec<usize> = place_bounds.iter().map(|place| place * per_place).collect();
    host::split_by(items, &bounds)
}

/// Some of the source's entries, and the part of the target that they fall in.
struct Piece<'a> {
    entries: Range<usize>,
    first_place: usize,
    /// It is empty if the target is full.
    present: &'a mut [Flag],
    /// It is empty if the target is iso.
    values: &'a mut [u8],
}

struct Worker<'a> {
    source: HostStructure<'a>,
    source_values: Reader<'a>,
    op: Option<BatchOp<'a>>,
    width: usize,
    value_size: usize,
    buffers: Buffers,
}

#[derive(Default)]
struct Buffers {
    indices: IndexLists,
    /// For each entry of the batch: its place in the piece's part, and whether the target had an entry there.
    places: Vec<usize>,
    was_present: Vec<Flag>,
    old_values: Scratch,
    new_values: Scratch,
}

impl Worker<'_> {
    /// Returns how many entries the target gained.
    fn scatter_piece(&mut self, mut piece: Piece<'_>) -> usize {
        let mut added = 0;
        for batch in host::ranges(piece.entries.clone(), BATCH) {
            added += self.scatter_batch(batch, &mut piece);
        }
        added
    }

    fn scatter_batch(&mut self, batch: Range<usize>, piece: &mut Piece<'_>) -> usize {
        let Buffers { indices, places, was_present, old_values, new_values } = &mut self.buffers;
        let at = indices.list(self.source, batch.clone());
        let width = self.width;
        let first_place = piece.first_place;
        let entries = at.vectors.iter().zip(at.indices);
        places.clear();
        places.extend(entries.map(|(&vector, &index)| vector as usize * width + index as usize - first_place));

        let present = &mut *piece.present;
        was_present.clear();
        was_present.extend(places.iter().map(|&place| match present.get_mut(place) {
            Some(flag) => std::mem::replace(flag, Flag::SET),
            None => Flag::SET,
        }));

        if let Some(op) = &mut self.op {
            let size = self.value_size;
            let old_values = old_values.take(batch.len() * size);
            let new_values = new_values.take(batch.len() * size);
            let source_values = self.source_values.read(Places::From(batch.start), batch.len());
            host::gather(size, piece.values, places.iter().copied(), old_values);
            op.apply(old_values, source_values, at, new_values);
            op.keep_unpaired_probed(source_values, was_present, new_values);
            SharedSlice::new(piece.values).scatter(size, places.iter().copied(), new_values);
        }
        was_present.iter().filter(|flag| !flag.is_set()).count()
    }
}
