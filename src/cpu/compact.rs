//! Drops the entries whose bit is clear.

use crate::algebra::Element;
use crate::host::{self, GRAIN};
use crate::matrix::{Array, Pattern, Values, Wanted};
use crate::{Result, burble, with_type};

/// The entries of `pattern` whose bit is set in `alive`, which has a word to spare at its end.
/// If that is all of them, the pattern is shared.
pub(super) fn compact(pattern: &Pattern, values: Values, alive: &[u64], wanted: Wanted) -> Result<(Pattern, Values)> {
    let ranks = host::prefix_sums(alive.iter().map(|word| word.count_ones() as usize));
    let (kept, entries) = (ranks[alive.len()], pattern.entries());
    burble::say!("  {kept} of {entries} entries are kept");
    if kept == entries {
        return Ok((pattern.clone(), values));
    }
    burble::timed("compact", kept, "entries", || {
        let view = pattern.host()?;
        let indices = match wanted {
            Wanted::Everything => keep(view.indices, alive, &ranks)?,
            Wanted::ValuesByVector => host::zeroed::<u32>(kept)?.into(),
        };
        let values = values.map(|array| with_type!(array.ty(), T => keep(array.host::<T>()?, alive, &ranks)))?;
        let rank = |position: usize| {
            ranks[position / 64] + (alive[position / 64] & !(!0 << (position % 64))).count_ones() as usize
        };
        Ok((Pattern::tabulate(view.vectors(), |vector| rank(view.offset(vector)), indices)?, values))
    })
}

fn keep<T: Element>(items: &[T], alive: &[u64], ranks: &[usize]) -> Result<Array> {
    const WORDS: usize = GRAIN / 64;
    let mut kept = host::zeroed::<T>(ranks[alive.len()])?;
    let words = &alive[..items.len().div_ceil(64)];
    let bounds: Vec<usize> = ranks[..words.len()].iter().step_by(WORDS).copied().chain([kept.len()]).collect();
    let pieces = host::split_by(&mut kept, &bounds).into_iter().zip(words.chunks(WORDS).zip(items.chunks(GRAIN)));
    host::map_each(pieces, |(mut places, (words, items))| {
        for (&word, items) in words.iter().zip(items.chunks(64)) {
            let (mut bits, (own, rest)) = (word, places.split_at_mut(word.count_ones() as usize));
            for place in own {
                *place = items[bits.trailing_zeros() as usize];
                bits &= bits - 1;
            }
            places = rest;
        }
    });
    Ok(kept.into())
}

/// A bit for each of up to 64 flags.
#[inline(always)]
pub(super) fn word_of(flags: impl Iterator<Item = bool>) -> u64 {
    flags.enumerate().fold(0, |word, (bit, flag)| word | u64::from(flag) << bit)
}
