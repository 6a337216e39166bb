//! How far beyond the best waiting value a step reaches. This is the bucket width of delta-stepping (Meyer and Sanders,
//! 2003), but it is a difference of keys, and each step's outcome corrects it.
//!
//! A narrow step has too little work for a team. A wide one passes on values that improve again later.

/// The terms that a step should have for each member.
const TERMS_PER_MEMBER: u64 = 16 << 10;
/// While little is wasted, a step may instead have a quarter as many terms as all the steps before it.
const GROWTH: u64 = 4;
/// A step is too large if it has four times the terms that it should.
const EXCESS: u64 = 4;
/// The width falls if over a quarter of a step's work is wasted. It may rise if under a tenth is.
const TOO_MUCH_WASTE: u64 = 4;
const LITTLE_WASTE: u64 = 10;

/// What a step did.
#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    /// The values that were passed on, their terms, and the highest of their keys.
    pub(super) passed: u64,
    pub(super) terms: u64,
    pub(super) highest_key: u64,
    /// The work of the values within the limit that were replaced by better ones. Most had been passed on in vain.
    /// A value's work is its terms, and one more.
    pub(super) wasted: u64,
    /// True if an edge improved the value that passed along it.
    pub(super) has_improving_edge: bool,
}

impl Outcome {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            passed: self.passed + other.passed,
            terms: self.terms + other.terms,
            highest_key: self.highest_key.max(other.highest_key),
            wasted: self.wasted + other.wasted,
            has_improving_edge: self.has_improving_edge || other.has_improving_edge,
        }
    }
}

pub(super) struct Width {
    width: u64,
    /// The bounds on the terms that a step should have.
    min_terms: u64,
    max_terms: u64,
    /// The wasted work that has not yet been offset by as much useful work. The width does not rise while this is
    /// large, so that a hub's edges cannot be relaxed in vain every few steps.
    debt: u64,
    /// The terms since the last step that wasted more than a little.
    clean_terms: u64,
    terms_per_entry: u64,
    is_fixed: bool,
}

impl Width {
    /// For values that have no order.
    pub(super) const UNLIMITED: Self = Self {
        width: u64::MAX,
        min_terms: 0,
        max_terms: 0,
        debt: 0,
        clean_terms: 0,
        terms_per_entry: 0,
        is_fixed: true,
    };

    /// The first step takes only the best value.
    pub(super) fn new(members: usize, vertices: usize, nnz: usize) -> Self {
        let min_terms = members as u64 * TERMS_PER_MEMBER;
        let max_terms = min_terms.max(vertices as u64);
        let terms_per_entry = (nnz / vertices + 1) as u64;
        Self { width: 0, min_terms, max_terms, debt: 0, clean_terms: 0, terms_per_entry, is_fixed: false }
    }

    fn wanted_terms(&self) -> u64 {
        (self.clean_terms / GROWTH).clamp(self.min_terms, self.max_terms)
    }

    /// The limit of a step whose best entry has this key.
    pub(super) fn limit(&self, lowest_key: u64) -> u64 {
        lowest_key.saturating_add(self.width)
    }

    /// True if a step with so many entries could be narrower, and should be.
    pub(super) fn takes_too_many(&self, entries: usize) -> bool {
        !self.is_fixed && self.width > 0 && entries as u64 * self.terms_per_entry > EXCESS * self.wanted_terms()
    }

    /// Halves the width, or the part of it that was in use.
    pub(super) fn narrow(&mut self, lowest_key: u64, highest_key: u64) {
        self.width = self.width.min(highest_key.saturating_sub(lowest_key)) / 2;
    }

    /// Corrects the width after a step that began at `lowest_key`. The next one begins at `next_key`.
    pub(super) fn learn(&mut self, outcome: Outcome, lowest_key: u64, next_key: u64) {
        if self.is_fixed {
            return;
        }
        let work = outcome.terms + outcome.passed;
        let wasted = outcome.wasted.min(work);
        self.debt = (self.debt + 2 * wasted).saturating_sub(work);
        let is_clean = wasted * LITTLE_WASTE <= work && self.debt < self.min_terms;
        self.clean_terms = if is_clean { self.clean_terms + outcome.terms } else { 0 };
        if wasted * TOO_MUCH_WASTE > work || outcome.terms > EXCESS * self.wanted_terms() {
            self.narrow(lowest_key, outcome.highest_key);
        } else if is_clean && outcome.terms < self.wanted_terms() {
            let wider = self.width.saturating_add(self.width / 2 + 1);
            self.width = wider.max(next_key.saturating_sub(lowest_key));
        }
    }
}
