//! How far beyond the best waiting value a step reaches. This is the bucket width of delta-stepping (Meyer and Sanders,
//! 2003), but it is a difference of keys, and each step's outcome corrects it.
//!
//! A narrow step has too little work for a team. A wide one passes on values that improve again later.

/// The terms that a step should have for each member.
const TERMS_PER_MEMBER: u64 = 16 << 10;
/// The width falls if more than one value in this many is replaced, and may rise if fewer than one in so many is.
const TOO_MANY_REPLACED: u64 = 4;
const FEW_REPLACED: u64 = 10;

/// What a step did.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// The values that were passed on, their terms, and the highest of their keys.
    pub(super) passed: u64,
    pub(super) terms: u64,
    pub(super) highest_key: u64,
    /// The values within the limit that were replaced by better ones. Most of them had been passed on in vain.
    pub(super) replaced: u64,
    /// True if an edge improved the value that passed along it.
    pub(super) has_improving_edge: bool,
}

impl Outcome {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            passed: self.passed + other.passed,
            terms: self.terms + other.terms,
            highest_key: self.highest_key.max(other.highest_key),
            replaced: self.replaced + other.replaced,
            has_improving_edge: self.has_improving_edge || other.has_improving_edge,
        }
    }
}

pub(super) struct Width {
    width: u64,
    wanted_terms: u64,
    /// The most entries that a step should begin with.
    max_entries: u64,
}

impl Width {
    /// For values that have no order. It never changes.
    pub(super) const UNLIMITED: Self = Self { width: u64::MAX, wanted_terms: u64::MAX, max_entries: u64::MAX };

    /// The first step takes only the best value.
    pub(super) fn new(members: usize, mean_degree: usize) -> Self {
        let wanted_terms = members as u64 * TERMS_PER_MEMBER;
        Self { width: 0, wanted_terms, max_entries: 4 * wanted_terms / (mean_degree as u64 + 1) + 1 }
    }

    /// The limit of a step whose best entry has this key.
    pub(super) fn limit(&self, lowest_key: u64) -> u64 {
        lowest_key.saturating_add(self.width)
    }

    /// True if a step with so many entries could be narrower, and should be.
    pub(super) fn takes_too_many(&self, entries: usize) -> bool {
        self.width > 0 && entries as u64 > self.max_entries
    }

    /// Halves the width, or the part of it that was in use.
    pub(super) fn narrow(&mut self, lowest_key: u64, highest_key: u64) {
        self.width = self.width.min(highest_key.saturating_sub(lowest_key)) / 2;
    }

    /// Corrects the width after a step that began at `lowest_key`. The next one begins at `next_key`.
    pub(super) fn learn(&mut self, outcome: Outcome, lowest_key: u64, next_key: u64) {
        if self.wanted_terms == u64::MAX {
            return;
        }
        if outcome.replaced * TOO_MANY_REPLACED > outcome.passed || outcome.terms > 4 * self.wanted_terms {
            self.narrow(lowest_key, outcome.highest_key);
        } else if outcome.replaced * FEW_REPLACED <= outcome.passed && outcome.terms < self.wanted_terms {
            let wider = self.width.saturating_add(self.width / 2 + 1);
            self.width = wider.max(next_key.saturating_sub(lowest_key));
        }
    }
}
