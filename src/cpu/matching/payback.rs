//! Decides when a resident vector is worth loading into a bitmap or a table.
//!
//! The number of pairs that will use a vector is not known in advance, since they may continue in later batches. So the
//! vector is loaded as soon as the pairs seen so far would have saved as much as loading it costs.

use crate::host::Span;

/// A vector of up to this many entries is loaded without looking at its pairs.
const ALWAYS_LOADED: u32 = 64;
/// What a loaded vector saves over a merge or a gallop, in steps of loading: for each key, and for each pair.
const SAVING_PER_KEY: usize = 4;
const SAVING_PER_PAIR: usize = 16;

#[derive(Default)]
pub(in crate::cpu) struct Payback {
    /// The steps that must still be saved before the bitmap is allocated at all. This keeps a tiny job from paying for
    /// a wide bitmap.
    setup: usize,
    /// The vector that was last asked about, and what loading it would have saved so far.
    vector: Span,
    saving: usize,
}

impl Payback {
    /// A `Payback` that loads no vector until the pairs would have saved `setup` steps in all.
    pub(super) fn after(setup: usize) -> Self {
        Self { setup, ..Self::default() }
    }

    /// True if `resident` should be loaded before these vectors are streamed past it.
    #[inline(always)]
    pub(in crate::cpu) fn pays(&mut self, resident: Span, streamed: &[Span]) -> bool {
        if resident.len <= ALWAYS_LOADED && self.setup == 0 {
            return true;
        }
        if self.vector != resident {
            self.vector = resident;
            self.saving = 0;
        }
        for span in streamed.iter().filter(|span| span.len > 0) {
            let saving = SAVING_PER_KEY * span.len as usize + SAVING_PER_PAIR;
            self.setup = self.setup.saturating_sub(saving);
            self.saving += saving;
            if self.saving >= resident.len as usize && self.setup == 0 {
                return true;
            }
        }
        false
    }
}
