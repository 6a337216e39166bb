//! Dot products in which many indices match. The resident vector's values are scattered into a table with a place for
//! every index, and one loop of the semiring (`algebra/loops/scattered_dots.rs`) reads each streamed vector against it.
//!
//! The order in which a dot product's terms are added depends only on its streamed vector. If a resident vector is used
//! too little to be worth scattering whole, only its matching entries are scattered and the same loop runs, so that
//! choice changes no bit of the result.

mod table;

pub(super) use table::positions_of;

use self::table::Table;
use super::worker::{BatchResult, Roles};
use crate::Result;
use crate::algebra::{DynMonoid, ScatteredLoop};
use crate::cpu::matching::{Pairs, Payback, Vectors};
use crate::host::simd::Cpu;
use crate::host::{self, Scratch, Span};

/// One thread's state.
pub(super) struct Scattered<'a> {
    table: Table<'a>,
    resident_vectors: Vectors<'a>,
    payback: Payback,
    /// The vector that the table holds.
    loaded: Span,
    run_ends: Vec<u32>,
    sums: Scratch,
    has_term: Vec<bool>,
    live_pairs: Vec<u32>,
}

impl<'a> Scattered<'a> {
    /// Both operands are sparse, and their values have 4 or 8 bytes.
    pub(super) fn new(cpu: Cpu, add: &'a DynMonoid, run: ScatteredLoop, roles: Roles<'a>) -> Result<Self> {
        Ok(Self {
            table: Table::new(cpu, add, run, roles)?,
            resident_vectors: roles.vectors.resident,
            payback: Payback::default(),
            loaded: Span::default(),
            run_ends: Vec::new(),
            sums: Scratch::default(),
            has_term: Vec::new(),
            live_pairs: Vec::new(),
        })
    }

    pub(super) fn compute(&mut self, pairs: Pairs<'_>) -> BatchResult<'_> {
        let size = self.table.size();
        let sums = self.sums.take(pairs.len() * size);
        self.has_term.resize(pairs.len(), false);
        pairs.list_run_ends(&mut self.run_ends);

        let mut first = 0;
        for &end in &self.run_ends {
            let run = first..end as usize;
            first = run.end;
            let resident = self.resident_vectors.span(pairs.resident[run.start]);
            if resident.len == 0 {
                self.has_term[run].fill(false);
                continue;
            }
            if resident != self.loaded {
                self.table.clear(self.loaded.of(self.resident_vectors.indices()));
                let pays = self.payback.pays(resident, &pairs.streamed[run.clone()]);
                self.loaded = if pays { resident } else { Span::default() };
                self.table.scatter(self.loaded.positions());
            }
            if resident == self.loaded {
                let sums = &mut sums[run.start * size..run.end * size];
                self.table.compute(&pairs.streamed[run.start..], sums, &mut self.has_term[run]);
            } else {
                for pair in run {
                    let sum = &mut sums[pair * size..][..size];
                    self.has_term[pair] = self.table.compute_by_search(resident, pairs.streamed[pair], sum);
                }
            }
        }
        list_flagged(&self.has_term, &mut self.live_pairs);
        if self.live_pairs.len() < pairs.len() {
            host::retain_flagged(size, sums, &self.has_term);
        }
        BatchResult::Sums { pairs: &self.live_pairs, sums: &sums[..self.live_pairs.len() * size] }
    }
}

/// Fills `numbers` with the positions of the flags that are set, with no branch on each flag.
fn list_flagged(flags: &[bool], numbers: &mut Vec<u32>) {
    numbers.clear();
    numbers.extend(0..flags.len() as u32);
    if host::count_set(bytemuck::cast_slice(flags)) < flags.len() {
        let kept = host::retain_flagged(size_of::<u32>(), bytemuck::cast_slice_mut(numbers), flags);
        numbers.truncate(kept);
    }
}
