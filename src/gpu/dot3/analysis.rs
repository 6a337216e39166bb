//! What a product learns from its patterns, kept for later products of the same patterns.

use std::sync::{Arc, Mutex};

use super::run::Buckets;
use super::variant::Variant;
use crate::host::lock;

/// The findings of the latest run. They serve any other that begins as the same [`Variant`].
#[derive(Default)]
pub(crate) struct Analysis(Mutex<Option<Arc<Findings>>>);

pub(super) struct Findings {
    pub(super) begun_as: Variant,
    /// With just the guesses about the mask that proved right.
    pub(super) variant: Variant,
    /// `None` if phase1 finishes every entry.
    pub(super) buckets: Option<Buckets>,
}

impl Analysis {
    pub(super) fn of(&self, variant: &Variant) -> Option<Arc<Findings>> {
        lock(&self.0).clone().filter(|findings| findings.begun_as == *variant)
    }

    /// The kernels that fill the buckets must have ended, since the next run may be on another stream.
    pub(super) fn keep(&self, findings: Findings) {
        *lock(&self.0) = Some(Arc::new(findings));
    }
}
