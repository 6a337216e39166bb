//! Chooses the momentum of each step of a walk on an undirected graph.
//!
//! There the step's matrix has real eigenvalues. If they lie within `radius` of zero, a momentum of
//! `2 / (1 + sqrt(1 - radius^2))` shrinks the error by `sqrt(momentum - 1)` at each step, where a plain step shrinks it
//! by `radius`: 0.56 against 0.85. This is the second-order Richardson method. The radius is near the damping in a road
//! map and far below it in a well-mixed graph, so it is estimated from how fast the changes shrink.

pub(super) struct Momentum {
    damping: f64,
    tolerance: f64,
    /// The estimate, which only grows.
    radius: f64,
    latest: Option<Taken>,
    /// The latest change over the one before it.
    ratio: f64,
}

/// A step that was taken.
#[derive(Clone, Copy)]
struct Taken {
    momentum: f64,
    change: f64,
}

impl Momentum {
    pub(super) fn new(damping: f64, tolerance: f64) -> Self {
        Self { damping, tolerance, radius: 0.0, latest: None, ratio: 1.0 }
    }

    /// The momentum of the next step. The last step must be plain, so one that is likely to be the last gets 1.
    pub(super) fn next(&self) -> f64 {
        match self.latest {
            Some(Taken { change, .. }) if change * self.ratio.min(1.0) >= self.tolerance => {
                2.0 / (1.0 + (1.0 - self.radius * self.radius).sqrt())
            }
            _ => 1.0,
        }
    }

    /// Takes note of a step. Its change measures the error that the step before it left.
    pub(super) fn record(&mut self, momentum: f64, change: f64) {
        if let Some(before) = self.latest {
            self.ratio = change / before.change;
            let squared = self.ratio * self.ratio;
            // An error that shrinks more slowly than the momentum promises belongs to an eigenvalue beyond the radius.
            if squared > before.momentum - 1.0 {
                let eigenvalue = (squared + before.momentum - 1.0) / (before.momentum * self.ratio);
                self.radius = self.radius.max(eigenvalue).min(self.damping);
            }
        }
        self.latest = Some(Taken { momentum, change });
    }
}
