//! A sum for each vertex, which costs only the parts of it that are used.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::node::SharedF64;
use crate::Result;
use crate::host::simd::prefetch;
use crate::host::{self, GRAIN};

/// The vertices that share one flag.
const BLOCK: usize = 1024;

pub(super) struct Sums {
    values: Vec<SharedF64>,
    /// For each block, true if a sum in it may not be zero.
    is_used: Vec<AtomicBool>,
}

impl Sums {
    pub(super) fn new(vertices: usize) -> Result<Self> {
        Ok(Self { values: host::zeroed(vertices)?, is_used: host::zeroed(vertices.div_ceil(BLOCK))? })
    }

    #[inline]
    pub(super) fn prefetch(&self, vertex: u32) {
        prefetch(&self.values, vertex as usize);
    }

    /// No other thread may add to the same vertex at the same time.
    #[inline]
    pub(super) fn add(&self, vertex: u32, term: f64) {
        let sum = &self.values[vertex as usize];
        sum.set(sum.get() + term);
        let is_used = &self.is_used[vertex as usize / BLOCK];
        if !is_used.load(Relaxed) {
            is_used.store(true, Relaxed);
        }
    }

    /// Adds each of `parts` in turn, and leaves it zero.
    pub(super) fn take_from(&mut self, parts: &[&Self]) {
        let is_used = |block: &usize| parts.iter().any(|part| part.is_used[*block].load(Relaxed));
        let blocks: Vec<usize> = (0..self.is_used.len()).filter(is_used).collect();
        let piece_blocks = (GRAIN / BLOCK).div_ceil(parts.len());
        host::map_each(blocks.chunks(piece_blocks), |blocks| {
            for &block in blocks {
                let vertices = block * BLOCK..self.values.len().min((block + 1) * BLOCK);
                for part in parts.iter().filter(|part| part.is_used[block].swap(false, Relaxed)) {
                    for (sum, term) in self.values[vertices.clone()].iter().zip(&part.values[vertices.clone()]) {
                        sum.set(sum.get() + term.get());
                        term.set(0.0);
                    }
                }
            }
        });
    }

    /// The values keep their memory.
    pub(super) fn into_values(self) -> Vec<f64> {
        self.values.into_iter().map(SharedF64::into_inner).collect()
    }
}
