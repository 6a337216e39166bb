//! A row-wise product with no mask, in which no vector of the left operand has two entries.

use super::{Job, Run};
use crate::Result;
use crate::algebra::Type;
use crate::device::{PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Arithmetic, Pointers, ValuesParam, tile_blocks};
use crate::storage::{Array, Core, Pattern};

parameters! {
    struct CopyTerms<'a> for copy_terms {
        job: Job<'a>,
        entries: usize,
        count: usize,
        left: ValuesParam<'a>,
        right: ValuesParam<'a>,
        indices: PtrMut<'a, u32>,
        values: PtrMut<'a, Untyped>,
    }
}

template!(static COPY = "saxpy/copy.cu", kernels: [CopyTerms]);

pub(super) fn source(offset: Type, arithmetic: &Arithmetic) -> Source {
    COPY.with(arithmetic.prelude(offset))
}

impl Run<'_> {
    /// The product, whose entries are its terms in order.
    pub(super) fn copied(&self, left: &Pattern) -> Result<Core> {
        let device = self.device;
        let count = self.terms.scan.total()?;
        let module = device.module(source(self.offset, &self.arithmetic))?;
        let indices = Array::allocate(device, Type::U32, count)?;
        let values = self.arithmetic.allocate(device, count)?;
        let launch = module.launch(CopyTerms {
            job: self.job,
            entries: left.nnz(),
            count,
            left: self.left,
            right: self.right,
            indices: device.output(&indices)?,
            values: device.output(values.each())?,
        });
        device.run(launch.blocks(tile_blocks(count)).label("saxpy: copy", count, "terms"))?;
        self.result(&self.terms.before_vectors()?, indices, values)
    }
}
