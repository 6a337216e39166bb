//! Launches `rows_heavy.cu`.

use super::{Run, plan_source};
use crate::algebra::Type;
use crate::device::{Device, Template};
use crate::gpu::compact;
use crate::gpu::pattern::{Positions, bit_words, tile_blocks, unanchored};
use crate::gpu::transpose::Entries;
use crate::storage::{Array, Compressed, Pattern};
use crate::{Result, host};

/// A batch ends once it has this many terms. It takes up to 40 bytes for each in `f64`.
pub(super) const BATCH_TERMS: usize = 1 << 26;

/// Some vectors of the result.
pub(super) struct Batch {
    /// Which they are.
    list: Array,
    pub(super) core: Compressed,
}

impl Run<'_> {
    /// Computes the vectors that are listed, each with its count of terms.
    pub(super) fn heavy_batches(&self, mut vectors: Vec<(u32, u64)>) -> Result<Vec<Batch>> {
        vectors.sort_unstable();
        let before = host::prefix_sums(vectors.iter().map(|vector| vector.1 as usize));
        let cuts = host::balanced_cuts(vectors.len(), BATCH_TERMS, |k| before[k]);
        let batch = |cut: &[usize]| {
            let offsets =
                before[cut[0]..=cut[1]].iter().map(|terms| (terms - before[cut[0]]) as u64).collect::<Vec<_>>();
            let list = vectors[cut[0]..cut[1]].iter().map(|vector| vector.0).collect::<Vec<_>>();
            self.heavy_batch(list.into(), offsets.into(), before[cut[1]] - before[cut[0]])
        };
        cuts.windows(2).map(batch).collect()
    }

    fn heavy_batch(&self, list: Array, offsets: Array, count: usize) -> Result<Batch> {
        let (device, width) = (self.terms.device, self.width);
        let (positions, offsets) = (Positions::new(device, self.offset)?, offsets.cast(self.offset)?);
        let module = device.module(self.arithmetic.source(Template::RowsHeavy, self.offset))?;
        let fresh = || Array::allocate(device, Type::U32, count);
        let terms = Entries { keys: fresh()?, companions: fresh()?, values: self.arithmetic.allocate(device, count)? };
        let batch = [list.device(device)?, offsets.device(device)?, 0, 0, list.len() as u64, count as u64];
        let kernel = module
            .kernel(c"expand_terms", &[&self.job[..], &batch, &self.operands, &terms.parameter(device)?].concat());
        device.run(kernel.threads(count).step("rows: expand", count, "terms"))?;

        let terms = terms.sorted(&positions, width + 1)?.swapped().sorted(&positions, list.len())?.swapped();
        let (alive, [indices, owners, values]) = (device.allocate(bit_words(count), 4)?, terms.parameter(device)?);
        let kernel =
            module.kernel(c"fold_runs", &[indices, owners, count as u64, width as u64, values, alive.address()]);
        device.run(kernel.blocks(tile_blocks(count)).step("rows: fold", count, "terms"))?;
        let listed = Compressed { width, pattern: Pattern { offsets, indices: terms.keys }, values: terms.values };
        Ok(Batch { list, core: compact::kept(&positions, &listed, alive.address())? })
    }
}

impl Batch {
    fn pattern(&self) -> &Pattern {
        &self.core.pattern
    }

    pub(super) fn copy_lengths(&self, device: &Device, lengths: u64) -> Result<()> {
        let (offsets, count) = (&self.pattern().offsets, self.list.len());
        let module = device.module(plan_source(offsets.ty()))?;
        let kernel = module
            .kernel(c"copy_lengths", &[self.list.device(device)?, count as u64, offsets.device(device)?, lengths]);
        device.run(kernel.threads(count).step("rows: lengths", count, "vectors"))
    }

    /// `outputs` are the scan of the result's lengths, its indices and its values.
    pub(super) fn copy_entries(&self, run: &Run<'_>, outputs: &[u64]) -> Result<()> {
        let (device, entries) = (run.terms.device, self.core.nnz());
        let module = device.module(run.arithmetic.source(Template::RowsHeavy, run.offset))?;
        let batch = [&[self.list.device(device)?][..], &unanchored(device, self.pattern())?].concat();
        let parameters = [&batch[..], &[Array::address(self.core.values.each(), device)?], outputs].concat();
        device.run(module.kernel(c"copy_entries", &parameters).threads(entries).step("rows: place", entries, "entries"))
    }
}
