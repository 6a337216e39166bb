//! Combines the entries that share a position, in a core whose vectors have been sorted.

use std::ops::Range;

use crate::Result;
use crate::algebra::{Function, Scalar};
use crate::host::{self, GRAIN};
use crate::storage::{Array, Compressed, HostValues, Pattern, PatternView, Values};

/// The core with one entry at each position. Duplicates are combined by `operator`, from the first to the last.
pub(super) fn combine(core: &Compressed, operator: &Function) -> Result<Compressed> {
    let pieces = Pieces::new(core.pattern.host()?)?;
    let indices = pieces.indices()?;
    let values = match core.values {
        Values::Iso(value) if apply(operator, value, value) == value => Values::Iso(value),
        _ => Values::of(pieces.values(core.values.host()?, operator)?)?,
    };
    let pattern = Pattern::tabulate(core.vectors(), |vector| pieces.new_offsets[vector], indices.into())?;
    Ok(Compressed { width: core.width, pattern, values })
}

fn apply(operator: &Function, x: Scalar, y: Scalar) -> Scalar {
    operator.apply(x, y).cast(operator.output)
}

/// Some consecutive entries of the old core.
enum Run {
    /// Each is alone at its position, and is copied.
    Distinct(Range<usize>),
    /// All are at one position, and become one entry.
    Duplicates(Range<usize>),
}

/// The old pattern, cut into pieces of work, and where its vectors go.
struct Pieces<'a> {
    pattern: PatternView<'a>,
    new_offsets: Vec<usize>,
    /// The first vector of each piece, and then the number of vectors.
    cuts: Vec<usize>,
    /// The new offset of each of `cuts`.
    bounds: Vec<usize>,
}

impl<'a> Pieces<'a> {
    fn new(pattern: PatternView<'a>) -> Result<Self> {
        let new_lengths = host::tabulate(pattern.vectors(), |vector| {
            let indices = pattern.vector(vector);
            indices.len() - indices.windows(2).filter(|pair| pair[0] == pair[1]).count()
        })?;
        let new_offsets = host::prefix_sums(new_lengths);
        let cuts = pattern.cuts(GRAIN);
        let bounds = cuts.iter().map(|&vector| new_offsets[vector]).collect();
        Ok(Self { pattern, new_offsets, cuts, bounds })
    }

    /// Visits all the entries of a piece in order. A distinct run is as long as it can be, and may span many vectors.
    fn for_each_run(&self, piece: usize, visit: &mut dyn FnMut(Run)) {
        let vectors = self.cuts[piece]..self.cuts[piece + 1];
        let mut visited = self.pattern.offset(vectors.start);
        for vector in vectors.clone() {
            let indices = self.pattern.vector(vector);
            if indices.len() == self.new_offsets[vector + 1] - self.new_offsets[vector] {
                continue;
            }
            let mut start = self.pattern.offset(vector);
            for equal_indices in indices.chunk_by(|a, b| a == b) {
                let end = start + equal_indices.len();
                if equal_indices.len() > 1 {
                    visit(Run::Distinct(visited..start));
                    visit(Run::Duplicates(start..end));
                    visited = end;
                }
                start = end;
            }
        }
        visit(Run::Distinct(visited..self.pattern.offset(vectors.end)));
    }

    fn indices(&self) -> Result<Vec<u32>> {
        host::assemble(&self.bounds, &|piece, out: &mut [u32]| {
            let mut written = 0;
            self.for_each_run(piece, &mut |run| {
                let kept = match run {
                    Run::Distinct(entries) => entries,
                    Run::Duplicates(entries) => entries.start..entries.start + 1,
                };
                out[written..][..kept.len()].copy_from_slice(&self.pattern.indices[kept.clone()]);
                written += kept.len();
            })
        })
    }

    fn values(&self, old: HostValues<'_>, operator: &Function) -> Result<Array> {
        let size = old.ty.size();
        let value_at = |entry: usize| Scalar::from_bytes(old.ty, old.at(entry));
        Array::assemble(old.ty, &self.bounds, &|piece, out| {
            let mut written = 0;
            self.for_each_run(piece, &mut |run| match run {
                Run::Distinct(entries) => {
                    old.copy_from_place(entries.start, &mut out[written * size..][..entries.len() * size]);
                    written += entries.len();
                }
                Run::Duplicates(entries) => {
                    let mut combined = value_at(entries.start);
                    for entry in entries.start + 1..entries.end {
                        combined = apply(operator, combined, value_at(entry));
                    }
                    out[written * size..][..size].copy_from_slice(combined.cast(old.ty).bytes());
                    written += 1;
                }
            })
        })
    }
}
