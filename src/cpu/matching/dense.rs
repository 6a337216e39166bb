//! Matching for pairs in which one vector or both are bitmap or full.
//!
//! The sparser vector of a pair is scanned, and the other is probed at each of its indices. The cost is the number of
//! entries of the scanned vector if it is sparse, and otherwise its width. Counting the matches of a sparse vector with
//! a full one needs no scan, since every index matches.

use super::matches::Matches;
use super::vectors::{Format, Pairs, Sides, Vectors};
use crate::host::Span;

/// Runs one round, and returns how many pairs it took. It writes `counts`, and lists the positions in `matches` if that
/// is given. A pair may stop once it has `limit` matches.
pub(super) fn match_dense(
    vectors: &Sides<Vectors<'_>>,
    pairs: Pairs<'_>,
    limit: usize,
    counts: &mut [u32],
    mut matches: Option<&mut Matches>,
) -> usize {
    let formats = Sides { resident: vectors.resident.format, streamed: vectors.streamed.format };
    let scans_resident =
        matches!((formats.resident, formats.streamed), (Format::Sparse(_), _) | (Format::Bitmap(_), Format::Full));
    let formats = Scan::of(formats, scans_resident);

    for (k, (&local_index, &streamed)) in pairs.resident.iter().zip(pairs.streamed).enumerate() {
        let resident = vectors.resident.span(local_index);
        let spans = Scan::of(Sides { resident, streamed }, scans_resident);
        let out = matches.as_deref_mut().map(|matches| {
            let bases = matches.begin_pair(resident, streamed);
            let lists = Sides {
                resident: PositionList { base: bases.resident, out: &mut matches.resident[matches.len..] },
                streamed: PositionList { base: bases.streamed, out: &mut matches.streamed[matches.len..] },
            };
            Scan::of(lists, scans_resident)
        });
        let count = match_pair(formats, spans, limit, out);
        counts[k] = count as u32;
        if let Some(matches) = matches.as_deref_mut()
            && matches.end_pair(k, count)
        {
            return k + 1;
        }
    }
    pairs.len()
}

/// Something about the vector of a pair that is scanned, and about the one that is probed.
#[derive(Clone, Copy)]
struct Scan<T> {
    scanned: T,
    probed: T,
}

impl<T> Scan<T> {
    #[inline(always)]
    fn of(Sides { resident, streamed }: Sides<T>, scans_resident: bool) -> Self {
        if scans_resident {
            Self { scanned: resident, probed: streamed }
        } else {
            Self { scanned: streamed, probed: resident }
        }
    }
}

/// Where one vector's positions are written, each with `base` added.
struct PositionList<'a> {
    base: u32,
    out: &'a mut [u32],
}

/// Returns the number of matches of one pair, and lists them if there is an `out`. The probed vector is never sparse,
/// and it is full if the scanned one is.
#[inline(always)]
fn match_pair(
    formats: Scan<Format<'_>>,
    spans: Scan<Span>,
    limit: usize,
    out: Option<Scan<PositionList<'_>>>,
) -> usize {
    // A dense vector is empty only if its operand lacks it altogether.
    let scanned = if spans.probed.len == 0 { Span::default() } else { spans.scanned };
    match (formats.scanned, formats.probed) {
        (Format::Sparse(indices), Format::Bitmap(present)) => {
            let present = spans.probed.of(present);
            scan(scanned.of(indices).iter().map(|&index| (index, present[index as usize].is_set())), limit, out)
        }
        (Format::Bitmap(in_scanned), Format::Bitmap(in_probed)) => {
            let flags = scanned.of(in_scanned).iter().zip(spans.probed.of(in_probed));
            scan((0..).zip(flags.map(|(first, second)| first.is_set() & second.is_set())), limit, out)
        }
        (Format::Bitmap(present), _) => {
            scan((0..).zip(scanned.of(present).iter().map(|flag| flag.is_set())), limit, out)
        }
        // From here on, every scanned index is a match.
        _ if out.is_none() => scanned.len as usize,
        (Format::Sparse(indices), _) => scan(scanned.of(indices).iter().map(|&index| (index, true)), limit, out),
        (Format::Full, _) => scan((0..scanned.len).map(|index| (index, true)), limit, out),
    }
}

/// Counts the matches among `steps`, and lists them if there is an `out`. Each step is the index at one position of the
/// scanned vector, and whether that is a match.
#[inline(always)]
fn scan(steps: impl Iterator<Item = (u32, bool)>, limit: usize, out: Option<Scan<PositionList<'_>>>) -> usize {
    let Some(Scan { scanned, probed }) = out else {
        let matching = steps.filter(|&(_, is_match)| is_match);
        // With no limit the loop has no exit, so it can be vectorised.
        return if limit == usize::MAX { matching.count() } else { matching.take(limit).count() };
    };
    let mut count = 0;
    // Every step is written, and the count advances only for a match, so there is no branch on that.
    for ((index, is_match), position) in steps.zip(scanned.base..) {
        scanned.out[count] = position;
        probed.out[count] = probed.base + index;
        count += usize::from(is_match);
        if count >= limit {
            break;
        }
    }
    count
}
