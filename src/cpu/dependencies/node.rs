//! What a search knows of one vertex, and numbers of paths that may be too large for an `f64`.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use bytemuck::Zeroable;

use crate::kernel::SCALE_BITS;

/// What a value is multiplied by when its scale rises by one.
const SCALE_STEP: f64 = f64::from_bits((1023 - SCALE_BITS as u64) << 52);

/// An `f64` that one thread writes in one step, and that others read in later ones.
#[derive(Zeroable)]
#[repr(transparent)]
pub(super) struct SharedF64(AtomicU64);

impl SharedF64 {
    #[inline]
    pub(super) fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Relaxed))
    }

    #[inline]
    pub(super) fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Relaxed);
    }

    pub(super) fn into_inner(self) -> f64 {
        f64::from_bits(self.0.into_inner())
    }
}

/// What a search knows of one vertex. All of it is in one cache line.
#[derive(Zeroable)]
#[repr(align(16))]
pub(super) struct Node {
    /// The levels of one search are numbered on from those of the last, so nodes need no clearing between them.
    pub(super) level: AtomicU32,
    scale: AtomicU32,
    /// On the way out, the value of the number of paths. On the way back, `1 + dependency` divided by that.
    pub(super) value: SharedF64,
}

impl Node {
    #[inline]
    pub(super) fn level(&self) -> u32 {
        self.level.load(Relaxed)
    }

    #[inline]
    pub(super) fn scaled(&self) -> Scaled {
        Scaled { value: self.value.get(), scale: self.scale.load(Relaxed) }
    }

    #[inline]
    pub(super) fn set_paths(&self, paths: Scaled) {
        let is_large = paths.value >= 1.0 / SCALE_STEP;
        self.value.set(if is_large { paths.value * SCALE_STEP } else { paths.value });
        self.scale.store(paths.scale + u32::from(is_large), Relaxed);
    }
}

/// A value, with the scale of the number of paths that it stands for or was divided by.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    pub(super) value: f64,
    pub(super) scale: u32,
}

impl Scaled {
    pub(super) const ZERO: Self = Self { value: 0.0, scale: 0 };
    pub(super) const ONE: Self = Self { value: 1.0, scale: 0 };

    /// Adds a number of paths.
    #[inline]
    pub(super) fn add_paths(&mut self, paths: Self) {
        if self.scale | paths.scale == 0 {
            self.value += paths.value;
            return;
        }
        let scale = self.scale.max(paths.scale);
        self.value = self.value * factor(scale - self.scale) + paths.value * factor(scale - paths.scale);
        self.scale = scale;
    }

    /// Adds what a successor passes back. It has at least as many paths, so its scale is no lower.
    #[inline]
    pub(super) fn add_share(&mut self, share: Self) {
        self.value += share.value * factor(share.scale.wrapping_sub(self.scale));
    }
}

/// [`SCALE_STEP`] to the power `steps`. A term that is three steps down is below 2^-480, and is dropped.
#[inline]
fn factor(steps: u32) -> f64 {
    const FACTORS: [f64; 4] = [1.0, SCALE_STEP, SCALE_STEP * SCALE_STEP, 0.0];
    FACTORS[steps.min(3) as usize]
}
