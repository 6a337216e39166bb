//! Decides whether a row suits a dense accumulator, and cuts a wide one into windows whose sums stay in the cache.

use std::ops::Range;

use super::dense::DenseRow;
use super::{Operands, Row, mask};
use crate::{Result, host};

/// A dense accumulator may have at most this many slots for each term of its row. Empty slots cost little, since its
/// bitmap is read 256 or more slots at a time.
const SLOTS_PER_TERM: usize = 1024;
/// A dense accumulator of up to `CACHED_BYTES` stays in L2, or nearly so. A larger one is used only if the row has a
/// term for every `SLOTS_PER_UNCACHED_TERM` slots.
const CACHED_BYTES: usize = 4 << 20;
const SLOTS_PER_UNCACHED_TERM: usize = 16;
/// A wide vector is computed in windows of this many bytes of sums, if each span has `TERMS_PER_CUT` in each window.
const WINDOW_BYTES: usize = 256 << 10;
/// Cutting a span, which is a vector of the right operand, at the end of a window takes a binary search. This many
/// terms pay for one.
pub(super) const TERMS_PER_CUT: usize = 48;

/// A range that holds a row's indices, which are known to lie within `bounds`. It is the narrowest one, unless the row
/// has so many terms that the rest of `bounds` costs little.
#[inline]
pub(super) fn extent(operands: &Operands<'_>, row: Row<'_>, bounds: Range<usize>) -> Range<usize> {
    if row.terms * SLOTS_PER_UNCACHED_TERM >= bounds.len() {
        return bounds;
    }
    let mut min = u32::MAX;
    let mut max = 0;
    for span in row.spans {
        let indices = &operands.right.indices[span.clone()];
        if let (Some(&first), Some(&last)) = (indices.first(), indices.last()) {
            min = min.min(first);
            max = max.max(last);
        }
    }
    min as usize..max as usize + 1
}

/// The slots of a dense accumulator for a row whose extent has this length, or `None` if its terms are too far apart.
#[inline]
pub(super) fn window_len(operands: &Operands<'_>, row: Row<'_>, extent: usize) -> Option<usize> {
    let bytes = extent * operands.size.max(1);
    if extent > row.terms * SLOTS_PER_TERM {
        return None;
    }
    let windows = bytes.div_ceil(WINDOW_BYTES);
    if windows > 1 && row.terms >= windows * row.spans.len() * TERMS_PER_CUT {
        return Some(extent.div_ceil(windows));
    }
    (bytes <= CACHED_BYTES || extent <= row.terms * SLOTS_PER_UNCACHED_TERM).then_some(extent)
}

/// Calls `visit` for each window of `window_len` indices of a row.
#[inline]
pub(super) fn for_each_window(
    operands: &Operands<'_>,
    whole: &DenseRow<'_>,
    window_len: usize,
    spans: &mut Vec<Range<usize>>,
    mut visit: impl FnMut(&DenseRow<'_>) -> Result<()>,
) -> Result<()> {
    if window_len >= whole.window.len() {
        return visit(whole);
    }
    spans.clear();
    spans.extend(whole.row.spans.iter().map(|span| span.start..span.start));
    for window in host::ranges(whole.window.clone(), window_len) {
        let mut terms = 0;
        for (span, uncut) in spans.iter_mut().zip(whole.row.spans) {
            let rest = &operands.right.indices[span.end..uncut.end];
            let len = mask::positions_within(rest, &(0..window.end)).end;
            *span = span.end..span.end + len;
            terms += len;
        }
        let forbidden = mask::within(whole.forbidden, &window);
        visit(&DenseRow {
            row: Row::new(whole.row.vector, whole.row.first_entry, spans, spans.len(), terms),
            window,
            forbidden,
        })?;
    }
    Ok(())
}

/// Cuts spans down to the entries whose indices lie in a window, and returns the number of those.
pub(super) fn clip(indices: &[u32], spans: &mut [Range<usize>], window: &Range<usize>) -> usize {
    let mut terms = 0;
    for span in spans {
        let kept = mask::positions_within(&indices[span.clone()], window);
        *span = span.start + kept.start..span.start + kept.end;
        terms += kept.len();
    }
    terms
}
