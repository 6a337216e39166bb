//! `C = first ∪ second` for two compressed cores, with `op(first, second)` where both have an entry.
//!
//! Both cores have entries. With no operator, `first` is iso and gives its value to the result.
//!
//! A first pass finds the shared entries, which gives every piece its position in the result. A second pass merges each
//! piece's indices (`indices.rs`) and computes its values (`values.rs`). Both are linear in the entries of the two
//! cores.

mod indices;
mod values;

use std::ops::Range;

use self::indices::Merger;
use self::values::ValueWriter;
use super::batch::OpInputs;
use super::probe::{HostStructure, Prober};
use crate::algebra::Type;
use crate::cpu::compact::LiveEntries;
use crate::cpu::values::BATCH;
use crate::host::simd::Cpu;
use crate::host::{self, Items, typed_mut};
use crate::kernel::{EwiseOp, Lookup};
use crate::storage::{Array, Compressed, Pattern, PatternView, Values};
use crate::{Result, burble};

/// The entries of both cores together in one piece. With this many, a piece's lists stay in L2.
const PIECE: usize = 1 << 13;

/// A position in each core.
#[derive(Clone, Copy)]
struct Cut {
    first: usize,
    second: usize,
}

/// The entries of each core that lie between two cuts.
struct Piece {
    first: Range<usize>,
    second: Range<usize>,
}

pub(in crate::cpu) fn merge(
    cpu: Cpu,
    first: &Compressed,
    second: &Compressed,
    op: Option<&EwiseOp>,
) -> Result<Compressed> {
    let shared = burble::timed("match", first.nnz(), "entries", || find_shared(cpu, first, second))?;
    let op = match op {
        Some(op) => Some(OpInputs { op, scanned: first.values.host()?, probed: second.values.host()? }),
        None => None,
    };
    // If the second core adds no entry, the result shares the first one's pattern. A positional operator still takes
    // the full merge, which lists the vector of each entry.
    if shared.count() == second.nnz() {
        match op {
            None => return Ok(first.clone()),
            Some(op) if !op.op.function.is_positional() => {
                return Ok(Compressed { values: overlay_values(cpu, first.nnz(), &shared, op)?, ..first.clone() });
            }
            Some(_) => {}
        }
    }
    merge_pieces(cpu, first, second, &shared, op)
}

/// The entries of `first` that `second` has too.
fn find_shared(cpu: Cpu, first: &Compressed, second: &Compressed) -> Result<LiveEntries> {
    let scanned = HostStructure::of_compressed(first)?;
    let probed = HostStructure::of_compressed(second)?;
    let prober = || Prober::new(cpu, scanned, probed, Lookup::Search);
    let shared = LiveEntries::mark_with(first.nnz(), prober, |prober, start, flags| {
        for (flags, start) in flags.chunks_mut(BATCH).zip((start..).step_by(BATCH)) {
            for &k in &prober.find(start..start + flags.len()).in_batch {
                flags[k as usize] = true;
            }
        }
    })?;
    Ok(shared)
}

/// The values of a union whose pattern is that of the first core, which has `nnz` entries.
fn overlay_values(cpu: Cpu, nnz: usize, shared: &LiveEntries, inputs: OpInputs<'_>) -> Result<Values> {
    let output = inputs.op.output;
    let bounds = host::piece_bounds(nnz);
    let write_piece = |writer: &mut ValueWriter<'_>, piece: usize, [out]: [&mut [u8]; 1]| {
        let batches = host::ranges(bounds[piece]..bounds[piece + 1], BATCH);
        for (batch, out) in batches.zip(out.chunks_mut(BATCH * output.size())) {
            writer.write_overlaid(batch, out);
        }
    };
    let ([values], _) =
        Items::assemble([output.size()], &bounds, || ValueWriter::new(cpu, inputs, shared), write_piece)?;
    Ok(Values::Each(Array::new(output, values)))
}

fn merge_pieces(
    cpu: Cpu,
    first: &Compressed,
    second: &Compressed,
    shared: &LiveEntries,
    op: Option<OpInputs<'_>>,
) -> Result<Compressed> {
    let first_pattern = first.pattern.host()?;
    let second_pattern = second.pattern.host()?;
    let position_in_result = |cut: Cut| cut.first + cut.second - shared.rank(cut.first);
    let cuts = cut_into_pieces(first_pattern, second_pattern);
    let bounds: Vec<usize> = cuts.iter().map(|&cut| position_in_result(cut)).collect();
    let nnz = bounds[bounds.len() - 1];

    let value_size = op.map_or(0, |inputs| inputs.op.output.size());
    let workspace = || (Merger::default(), op.map(|inputs| ValueWriter::new(cpu, inputs, shared)));
    let ([indices, values], _) = burble::timed("merge", nnz, "entries", || {
        Items::assemble([size_of::<u32>(), value_size], &bounds, workspace, |(merger, writer), k, [indices, values]| {
            let piece = Piece { first: cuts[k].first..cuts[k + 1].first, second: cuts[k].second..cuts[k + 1].second };
            cpu.vectorised(
                #[inline(always)]
                || merger.merge(first_pattern, second_pattern, &piece, typed_mut(indices)),
            );
            if let Some(writer) = writer {
                writer.write_merged(merger, &piece, values);
            }
        })
    })?;

    let offset = |vector| position_in_result(Cut::before_vector(first_pattern, second_pattern, vector));
    let pattern = Pattern::tabulate(first.vectors(), offset, Array::new(Type::U32, indices))?;
    let values = match op {
        Some(inputs) => Values::Each(Array::new(inputs.op.output, values)),
        None => first.values.clone(),
    };
    Ok(Compressed { width: first.width, pattern, values })
}

impl Cut {
    fn before_vector(first: PatternView<'_>, second: PatternView<'_>, vector: usize) -> Self {
        Self { first: first.offset(vector), second: second.offset(vector) }
    }
}

/// Cuts from the start of both patterns to their end. No cut falls between the two copies of a shared entry.
fn cut_into_pieces(first: PatternView<'_>, second: PatternView<'_>) -> Vec<Cut> {
    let entries_before = |vector: usize| first.offset(vector) + second.offset(vector);
    let vector_cuts = host::balanced_cuts(first.vectors(), PIECE, entries_before);
    let mut cuts = vec![Cut { first: 0, second: 0 }];
    for &end in &vector_cuts[1..] {
        // Only the last vector before a cut can be long. It is cut again at every `PIECE`-th index of its longer copy.
        let last = end - 1;
        let longer = std::cmp::max_by_key(first.vector(last), second.vector(last), |indices| indices.len());
        for &key in longer.iter().step_by(PIECE).skip(1) {
            let position_of_key = |pattern: PatternView<'_>| {
                pattern.offset(last) + pattern.vector(last).partition_point(|&index| index < key)
            };
            cuts.push(Cut { first: position_of_key(first), second: position_of_key(second) });
        }
        cuts.push(Cut::before_vector(first, second, end));
    }
    cuts
}
