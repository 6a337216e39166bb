//! `s = reduce(values)`: all the values of a core, reduced by a monoid of their type.
//!
//! At least one value is present. The cost is one pass over the values, which ends early at a terminal value. Pieces
//! are reduced by themselves and then in order, so a float sum has the same bits at any thread count.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::Result;
use crate::algebra::{DynMonoid, Scalar, Terminal};
use crate::host::{self, Flag, GRAIN, Scratch, typed, typed_mut, with_same_size_type};
use crate::storage::Array;

/// With `present`, only the values whose flag is set count.
pub(super) fn reduce(values: &Array, present: Option<&Array>, monoid: &DynMonoid) -> Result<Scalar> {
    let bytes = values.bytes()?;
    let present = present.map(Array::flags).transpose()?;
    let size = values.ty().size();

    let pieces = if monoid.terminal == Terminal::Always {
        // Any value is an answer, so only the first is read.
        let first = match present {
            Some(present) => present.iter().position(|flag| flag.is_set()).unwrap_or(0),
            None => 0,
        };
        vec![Range { start: first, end: first + 1 }]
    } else {
        host::chunk_ranges(values.len(), GRAIN)
    };

    let reduce_piece = |scratch: &mut Scratch, piece: Range<usize>| {
        let mut terms = &bytes[piece.start * size..piece.end * size];
        if let Some(present) = present {
            terms = present_values(terms, size, &present[piece], scratch.take(terms.len()));
        }
        (!terms.is_empty()).then(|| monoid.reduce(terms))
    };
    Ok(reduce_pieces(pieces, monoid, Scratch::default, reduce_piece))
}

/// Reduces pieces in parallel, and then their results in order. `reduce_piece` gives `None` for one with no terms.
pub(super) fn reduce_pieces<Workspace: Send>(
    pieces: Vec<Range<usize>>,
    monoid: &DynMonoid,
    workspace: impl Fn() -> Workspace + Sync,
    reduce_piece: impl Fn(&mut Workspace, Range<usize>) -> Option<Scalar> + Sync,
) -> Scalar {
    // Only pieces after one that has reached a terminal value are skipped, so the threads cannot change the result.
    let first_terminal = AtomicUsize::new(usize::MAX);
    let partials = host::map_each_with(pieces, workspace, |workspace, piece| {
        let start = piece.start;
        if first_terminal.load(Relaxed) < start {
            return None;
        }
        let partial = reduce_piece(workspace, piece)?;
        if monoid.is_terminal(partial) {
            first_terminal.fetch_min(start, Relaxed);
        }
        Some(partial)
    });
    monoid.reduce_scalars(partials.into_iter().flatten())
}

/// Copies the values whose flag is set to `out`. Every value is written, and the count advances only for those, so
/// there is no branch.
fn present_values<'a>(values: &[u8], size: usize, present: &[Flag], out: &'a mut [u8]) -> &'a [u8] {
    let mut count = 0;
    with_same_size_type!(size, Item => {
        let kept = typed_mut::<Item>(out);
        for (&value, flag) in typed::<Item>(values).iter().zip(present) {
            kept[count] = value;
            count += usize::from(flag.is_set());
        }
    });
    &out[..count * size]
}
