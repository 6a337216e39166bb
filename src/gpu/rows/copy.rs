//! Launches `rows_copy.cu`.

use super::Run;
use crate::Result;
use crate::algebra::Type;
use crate::device::Template;
use crate::gpu::pattern::tile_blocks;
use crate::storage::{Array, Core, Pattern};

impl Run<'_> {
    /// The product with no mask, where no vector of `left` has two entries.
    pub(super) fn copied(&self, left: &Pattern) -> Result<Core> {
        let (terms, device) = (&self.terms, self.terms.device);
        let (count, module) =
            (terms.scan.total()?, device.module(self.arithmetic.source(Template::RowsCopy, self.offset))?);
        let (indices, values) = (Array::allocate(device, Type::U32, count)?, self.arithmetic.allocate(device, count)?);
        let outputs = [indices.device(device)?, Array::address(values.each(), device)?];
        let parameters = [&self.job[..], &[left.nnz() as u64, count as u64], &self.operands, &outputs].concat();
        device.run(module.kernel(c"copy_terms", &parameters).blocks(tile_blocks(count)).step(
            "rows: copy",
            count,
            "terms",
        ))?;
        self.result(&terms.before_vectors()?, indices, values)
    }
}
