//! The seeds of a walk, on the host.

use crate::Result;
use crate::kernel::Seeds;

#[derive(Clone, Copy)]
pub(super) struct SeedList<'a> {
    places: &'a [u64],
    weights: &'a [f64],
}

impl<'a> SeedList<'a> {
    pub(super) fn new(seeds: &'a Seeds) -> Result<Self> {
        Ok(Self { places: seeds.places.host()?, weights: seeds.weights.host()? })
    }

    /// Sets `out` to the rank that jumps to each column of the vertices from `first` on, given the columns' `jumps`.
    #[inline(always)]
    pub(super) fn write_jumps(self, jumps: &[f64], first: usize, out: &mut [f64]) {
        out.fill(0.0);
        let first_place = (first * jumps.len()) as u64;
        let skipped = self.places.partition_point(|&place| place < first_place);
        for (&place, &weight) in self.places[skipped..].iter().zip(&self.weights[skipped..]) {
            let within = (place - first_place) as usize;
            let Some(jump) = out.get_mut(within) else { break };
            *jump = jumps[within % jumps.len()] * weight;
        }
    }
}
