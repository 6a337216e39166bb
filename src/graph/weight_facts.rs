//! What searches need to know of all of a graph's weights. Each fact takes a pass over them, so the graph keeps it.

use std::sync::OnceLock;

use super::Graph;
use crate::algebra::{Abs, IntoOperator, Lt, Min, Plus};
use crate::{Engine, Result};

/// Each is known once a search has needed it.
#[derive(Clone, Default)]
pub(super) struct WeightFacts {
    least: OnceLock<f64>,
    /// The sum of the magnitudes. An edge of infinite weight is as good as none, and is left out.
    magnitude: OnceLock<f64>,
}

fn remembered(fact: &OnceLock<f64>, find: impl FnOnce() -> Result<f64>) -> Result<f64> {
    if let Some(&known) = fact.get() {
        return Ok(known);
    }
    let found = find()?;
    Ok(*fact.get_or_init(|| found))
}

impl Graph {
    /// The least weight of an edge or a loop.
    pub(super) fn least_weight(&self, engine: &Engine) -> Result<f64> {
        remembered(&self.weight_facts.least, || {
            let of_edges = self.adjacency.reduce(Min, engine)?;
            match &self.loops {
                Some(loops) => Ok(of_edges.min(loops.reduce(Min, engine)?)),
                None => Ok(of_edges),
            }
        })
    }

    /// True if the weights add up to more than an `f64` holds.
    pub(super) fn weights_can_overflow(&self, engine: &Engine) -> Result<bool> {
        let finite = self.adjacency.select(Lt.right(f64::INFINITY));
        Ok(!remembered(&self.weight_facts.magnitude, || finite.apply(Abs).reduce(Plus, engine))?.is_finite())
    }
}
