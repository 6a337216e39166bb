//! Chooses the momentum of each step of a walk on an undirected graph, by Chebyshev's method.
//!
//! There the step's matrix has real eigenvalues. If they lie within `radius` of zero, the momentum settles at
//! `2 / (1 + sqrt(1 - radius^2))` and each step shrinks the error by `sqrt(momentum - 1)`, where a plain step shrinks
//! it by `radius`: 0.56 against 0.85. The radius is near the damping in a road map and far below it in a well-mixed
//! graph, so it is estimated from how fast the changes shrink.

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
    pub(super) fn new(damping: f64, tolerance: f64, mean_degree: f64) -> Self {
        // The first estimate is the Alon-Boppana bound: no large regular graph of this degree mixes faster.
        let degree = mean_degree.max(2.0);
        let radius = damping * 2.0 * (degree - 1.0).sqrt() / degree;
        Self { damping, tolerance, radius, latest: None, ratio: 1.0 }
    }

    /// The momentum of the next step.
    pub(super) fn next(&self) -> f64 {
        let Some(latest) = self.latest else { return 1.0 };
        // The last step must be plain. Momentum is dropped once the step after a plain one is expected to be the last.
        let expected_change = latest.change * self.ratio.min(1.0);
        if expected_change * self.radius < self.tolerance {
            return 1.0;
        }
        // Chebyshev's recurrence begins anew after a plain step, for which it takes 2.
        let previous = if latest.momentum == 1.0 { 2.0 } else { latest.momentum };
        1.0 / (1.0 - self.radius * self.radius * previous / 4.0)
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
