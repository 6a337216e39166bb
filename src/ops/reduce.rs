//! Reduction of a matrix to a scalar.

use super::placement::Demand;
use super::work::STREAM_SECONDS;
use crate::algebra::{Element, Reducer};
use crate::{Engine, Matrix, Result, burble};

impl<T: Element> Matrix<T> {
    /// Folds every entry by a monoid. With no entries, the result is its identity.
    pub fn reduce(&self, monoid: impl Into<Reducer<T>>, engine: &Engine) -> Result<T> {
        let (monoid, core) = (monoid.into(), &self.storage.core);
        burble::say!("reduce: {monoid} in {}\n  A: {}", T::TYPE, self.storage);
        let arrays =
            core.values.each().into_iter().flat_map(|values| [values].into_iter().chain(core.present())).collect();
        let demand = Demand { arrays, core_seconds: &|| Ok(core.places() as f64 * STREAM_SECONDS) };
        engine.execute("reduce", demand, |runner| runner.reduce(core, &monoid))
    }
}
