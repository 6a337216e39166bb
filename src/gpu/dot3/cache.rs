//! What a prepared product learns from its patterns, kept for its later runs.

use std::sync::{Arc, Mutex};

use super::phases::Buckets;
use super::variant::Variant;
use crate::host::lock;

/// The analysis of the latest run.
#[derive(Default)]
pub(in crate::gpu) struct AnalysisCache(Mutex<Option<Arc<Analysis>>>);

/// What one run learnt from the patterns. It serves any later run that starts from the same [`Variant`].
pub(super) struct Analysis {
    pub(super) begun_as: Variant,
    /// The variant that the run ended with. It keeps only those assumptions about the mask that proved right.
    pub(super) variant: Variant,
    /// `None` if phase1 finishes every entry.
    pub(super) buckets: Option<Buckets>,
}

impl AnalysisCache {
    pub(super) fn get(&self, variant: &Variant) -> Option<Arc<Analysis>> {
        lock(&self.0).clone().filter(|analysis| analysis.begun_as == *variant)
    }

    /// The kernels that fill the buckets must have ended, since the next run may be on another stream.
    pub(super) fn set(&self, analysis: Analysis) {
        *lock(&self.0) = Some(Arc::new(analysis));
    }
}
