//! Decides when a resident vector is worth loading into a bitmap or a table.
//!
//! How many pairs will use a vector is not known, since they may go on in later batches. So it is loaded once the pairs
//! so far would have paid for that.

use crate::host::Span;

/// A vector of up to this many entries is loaded without looking at its pairs.
const ALWAYS_LOADED: u32 = 64;
/// What a loaded vector saves over a merge or a gallop, in steps of loading: for each key, and for each pair.
const SAVING_PER_KEY: usize = 4;
const SAVING_PER_PAIR: usize = 16;

#[derive(Default)]
pub(in crate::cpu) struct Payback {
    /// What is still to be saved before anything is allocated. It keeps a tiny job from paying for a wide bitmap.
    setup: usize,
    /// The vector that was last asked about, and what loading it would have saved so far.
    vector: Span,
    saving: usize,
}

impl Payback {
    /// One that loads nothing until the pairs would have saved `setup` steps.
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
