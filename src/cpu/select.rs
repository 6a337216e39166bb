//! Keeps the entries of a compressed core that meet a rule.

use super::compact::{compact, word_of};
use crate::host::{self, GRAIN};
use crate::matrix::{Core, Keep, Pattern, Wanted};
use crate::{Result, burble, with_type};

/// `pattern` is that of `core`, and has entries.
pub(crate) fn select(core: &Core, pattern: &Pattern, keep: Keep) -> Result<Core> {
    let entries = pattern.entries();
    let mut alive = host::zeroed::<u64>(entries / 64 + 1)?;
    let pieces = alive.chunks_mut(GRAIN / 64).zip(host::chunk_ranges(entries, GRAIN));
    let values = burble::timed("select", entries, "entries", || -> Result<_> {
        match (keep, core.values.each()) {
            (Keep::True, None) => unreachable!("iso values are judged without a kernel"),
            (Keep::True, Some(array)) => with_type!(array.ty(), T => {
                let values = array.host::<T>()?;
                host::map_each(pieces, |(words, range)| {
                    for (word, values) in words.iter_mut().zip(values[range].chunks(64)) {
                        *word = word_of(values.iter().map(|value| crate::algebra::Element::cast(*value)));
                    }
                });
                Ok(core.without_values().values)
            }),
            (Keep::TowardsLonger, _) => {
                let view = pattern.host()?;
                let order = |vector: u32| (view.range(vector as usize).len() as u64) << 32 | u64::from(vector);
                host::map_each_with(pieces, Vec::new, |vectors, (words, range)| {
                    view.list_vectors(range.clone(), vectors);
                    for (word, (from, to)) in
                        words.iter_mut().zip(vectors.chunks(64).zip(view.indices[range].chunks(64)))
                    {
                        *word = word_of(from.iter().zip(to).map(|(&from, &to)| order(from) < order(to)));
                    }
                });
                Ok(core.values.clone())
            }
        }
    })?;
    let (pattern, values) = compact(pattern, values, &alive, Wanted::Everything)?;
    Ok(Core::compressed(core.width, pattern, values))
}
