//! The values of a union. Every value is first copied to its position, and then the operator's results replace those of
//! the shared entries.

use std::ops::Range;

use super::Piece;
use super::indices::Merger;
use crate::algebra::Type;
use crate::cpu::compact::LiveEntries;
use crate::cpu::ewise::LocalIndices;
use crate::cpu::ewise::batch::{OpInputs, OpReaders};
use crate::cpu::ewise::probe::IndexLists;
use crate::cpu::values::{Places, Reader, cast_batch};
use crate::host::simd::Cpu;
use crate::host::{Scratch, SharedSlice};

/// One thread's means to write a union's values. The first core is the operator's scanned operand.
pub(super) struct ValueWriter<'a> {
    output: Type,
    readers: OpReaders<'a>,
    /// The entries of the first core that the second has too.
    shared: &'a LiveEntries,
    /// The shared entries of the range at hand, counted from its start.
    shared_here: Vec<usize>,
    /// Their local indices, for a positional operator.
    shared_indices: IndexLists,
    scratch: Scratch,
}

impl<'a> ValueWriter<'a> {
    pub(super) fn new(cpu: Cpu, inputs: OpInputs<'a>, shared: &'a LiveEntries) -> Self {
        Self {
            output: inputs.op.output,
            readers: OpReaders::new(cpu, inputs),
            shared,
            shared_here: Vec::new(),
            shared_indices: IndexLists::default(),
            scratch: Scratch::default(),
        }
    }

    /// Writes the values of a piece whose indices `merger` has just merged.
    pub(super) fn write_merged(&mut self, merger: &Merger, piece: &Piece, out: &mut [u8]) {
        self.list_shared(piece.first.clone());
        let OpReaders { op, scanned: first, probed: second } = &mut self.readers;
        let size = self.output.size();
        let out = SharedSlice::new(out);

        let copied = read_as(first, piece.first.clone(), self.output, &mut self.scratch);
        out.scatter(size, merger.first.all_targets(), copied);
        let copied = read_as(second, piece.second.clone(), self.output, &mut self.scratch);
        out.scatter(size, merger.second.all_targets(), copied);

        let shared = &self.shared_here;
        if op.is_positional() {
            self.shared_indices.clear();
            self.shared_indices.vectors.extend(shared.iter().map(|&k| merger.first.vector(k)));
            self.shared_indices.indices.extend(shared.iter().map(|&k| merger.first.index(k)));
        }
        let first_values = first.gather(shared.iter().map(|&k| piece.first.start + k));
        let second_values = second.gather(shared.iter().map(|&k| piece.second.start + merger.first.partner(k)));
        let results = self.scratch.take(shared.len() * size);
        op.apply(first_values, second_values, self.shared_indices.view(), results);
        out.scatter(size, shared.iter().map(|&k| merger.first.target(k)), results);
    }

    /// Writes the values of a batch of the first core's entries, where every entry of the second core is shared. The
    /// partners then come in order, and an entry's rank among the shared ones is its partner's position.
    pub(super) fn write_overlaid(&mut self, batch: Range<usize>, out: &mut [u8]) {
        self.list_shared(batch.clone());
        let OpReaders { op, scanned: first, probed: second } = &mut self.readers;
        let size = self.output.size();
        out.copy_from_slice(read_as(first, batch.clone(), self.output, &mut self.scratch));

        let shared = &self.shared_here;
        let first_values = first.gather(shared.iter().map(|&k| batch.start + k));
        let second_values = second.read(Places::From(self.shared.rank(batch.start)), shared.len());
        let results = self.scratch.take(shared.len() * size);
        op.apply(first_values, second_values, LocalIndices::UNUSED, results);
        SharedSlice::new(out).scatter(size, shared.iter().copied(), results);
    }

    fn list_shared(&mut self, entries: Range<usize>) {
        let start = entries.start;
        self.shared_here.clear();
        self.shared.for_each_in(entries, |position| self.shared_here.push(position - start));
    }
}

/// The values of consecutive entries, cast to `ty`.
fn read_as<'a>(reader: &'a mut Reader<'_>, entries: Range<usize>, ty: Type, scratch: &'a mut Scratch) -> &'a [u8] {
    let stored_type = reader.ty();
    cast_batch(reader.read(Places::From(entries.start), entries.len()), stored_type, ty, scratch)
}
