//! The best entry of each vector, which is a top-1 with no marks and no compaction.

use std::ops::Range;

use crate::algebra::Real;
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, typed};
use crate::storage::{Array, Compressed, Core, Pattern, PatternView};
use crate::{Result, with_type};

/// A vector of at least twice this many values is read by vector instructions, this many values at a time.
const LANES: usize = 32;

/// As a top-1 of any core. It is `None` for iso values, and for types that are seldom used, which are not worth their
/// code.
pub(super) fn best_of_each(cpu: Cpu, core: &Core, largest: bool) -> Option<Result<Compressed>> {
    if core.values.each().is_none() || core.places() > u32::MAX as usize {
        return None;
    }
    with_type!(core.values.ty(), T in [I32 I64 U32 U64 F32 F64] => Some(match largest {
        true => keep_best::<T>(cpu, core, |x, y| x > y),
        false => keep_best::<T>(cpu, core, |x, y| x < y),
    }), else None)
}

fn keep_best<T: Real + bytemuck::Pod>(
    cpu: Cpu,
    core: &Core,
    beats: impl Fn(T, T) -> bool + Copy + Sync,
) -> Result<Compressed> {
    let pattern = core.host_pattern()?;
    let present = core.present().map(Array::bytes).transpose()?;
    let values = typed::<T>(core.values.array_bytes()?);
    let offset = |vector: usize| pattern.map_or(vector * core.width, |pattern| pattern.offset(vector));
    let cuts = host::balanced_cuts(core.vectors, GRAIN, |vector| offset(vector) + vector);
    let pieces = host::map_each(cuts.windows(2), |cut| {
        cpu.vectorised(
            #[inline(always)]
            || {
                let mut places = Vec::with_capacity(cut[1] - cut[0]);
                let mut listed = (Vec::new(), Vec::new());
                for vector in cut[0]..cut[1] {
                    let range = offset(vector)..offset(vector + 1);
                    let entries = present.map_or(range.len(), |present| host::count_set(&present[range.clone()]));
                    if let Some(present) = present.filter(|_| entries < range.len()) {
                        places.extend(best_among_holes(values, present, range, beats, &mut listed));
                    } else if entries > 0 {
                        places.push((range.start + position_of_best(&values[range], beats)) as u32);
                    }
                }
                places
            },
        )
    });
    of_places(core, pattern, &cuts, &pieces)
}

/// The place of the best entry among some places of a bitmap, if they have any. `listed` is room for the entries.
fn best_among_holes<T: Real + bytemuck::Pod>(
    values: &[T],
    present: &[u8],
    places: Range<usize>,
    beats: impl Fn(T, T) -> bool,
    (kept_values, kept_places): &mut (Vec<T>, Vec<u32>),
) -> Option<u32> {
    kept_values.resize(places.len(), T::zeroed());
    kept_places.resize(places.len(), 0);
    let mut kept = 0;
    for place in places {
        kept_values[kept] = values[place];
        kept_places[kept] = place as u32;
        kept += usize::from(present[place]);
    }
    (kept > 0).then(|| kept_places[position_of_best(&kept_values[..kept], beats)])
}

/// The first of the best values. NaN loses to every other.
#[inline(always)]
fn position_of_best<T: Real>(values: &[T], beats: impl Fn(T, T) -> bool) -> usize {
    let Some(first) = values.iter().position(|value| value.partial_cmp(value).is_some()) else { return 0 };
    let mut best = values[first];
    if values.len() < 2 * LANES {
        let mut position = first;
        for (place, &value) in values.iter().enumerate() {
            position = std::hint::select_unpredictable(beats(value, best), place, position);
            best = if beats(value, best) { value } else { best };
        }
        return position;
    }

    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut best_of_lanes = [best; LANES];
    for block in blocks {
        for (best, &value) in best_of_lanes.iter_mut().zip(block) {
            *best = if beats(value, *best) { value } else { *best };
        }
    }
    for &value in best_of_lanes.iter().chain(rest) {
        best = if beats(value, best) { value } else { best };
    }
    let lacks_best = |block: &&[T; LANES]| block.iter().fold(true, |lacks, &value| lacks & (value != best));
    let skipped = blocks.iter().take_while(lacks_best).count() * LANES;
    skipped + values[skipped..].iter().position(|&value| value == best).expect("the best is one of them")
}

/// The entries at some places, one for each vector that has any. `pieces[k]` has those of `cuts[k]..cuts[k + 1]`.
fn of_places(core: &Core, pattern: Option<PatternView<'_>>, cuts: &[usize], pieces: &[Vec<u32>]) -> Result<Compressed> {
    let bounds = host::prefix_sums(pieces.iter().map(Vec::len));
    let places = pieces.concat();
    let place = |entry: usize| places[entry] as usize;
    let index = |entry: usize| {
        pattern.map_or_else(|| (place(entry) % core.width) as u32, |pattern| pattern.indices[place(entry)])
    };
    let write_lengths = |piece: usize, lengths: &mut [u32]| {
        if core.present().is_some() {
            return pieces[piece].iter().for_each(|&place| lengths[place as usize / core.width - cuts[piece]] = 1);
        }
        for (length, vector) in lengths.iter_mut().zip(cuts[piece]..) {
            *length = pattern.is_none_or(|pattern| !pattern.range(vector).is_empty()).into();
        }
    };
    Ok(Compressed {
        width: core.width,
        pattern: Pattern::of_lengths(cuts, &bounds, &write_lengths, host::tabulate(places.len(), index)?.into())?,
        values: core.values.map(|values| values.gather(places.len(), place))?,
    })
}
