//! A row-wise product with no mask, whose right operand is diagonal and so only scales the entries of the left one.

use super::{Job, Run};
use crate::Result;
use crate::algebra::Type;
use crate::device::{PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Arithmetic, Pointers, ValuesParam};
use crate::storage::{Core, Pattern};

parameters! {
    struct FindOffDiagonal<'a> for find_off_diagonal { job: Job<'a>, found: PtrMut<'a, u32> }

    struct ScaleEntries<'a> for scale_entries {
        job: Job<'a>,
        entries: usize,
        left: ValuesParam<'a>,
        right: ValuesParam<'a>,
        values: PtrMut<'a, Untyped>,
    }
}

template!(static SCALE = "saxpy/scale.cu", kernels: [FindOffDiagonal, ScaleEntries]);

pub(super) fn source(offset: Type, arithmetic: &Arithmetic) -> Source {
    SCALE.with(arithmetic.prelude(offset))
}

impl Run<'_> {
    /// The product, which shares the left operand's pattern, if the right one is diagonal and every entry has a term.
    pub(super) fn scaled(&self, left: &Pattern, right: &Pattern) -> Result<Option<Core>> {
        let device = self.device;
        let width = self.job.width;
        let entries = left.nnz();
        if right.vectors() != width || right.nnz() > width || self.terms.scan.total()? != entries {
            return Ok(None);
        }
        let module = device.module(source(self.offset, &self.arithmetic))?;
        let found = device.zeroed_scratch::<u32>(1)?;
        let launch = module.launch(FindOffDiagonal { job: self.job, found: found.ptr_mut() });
        device.run(launch.threads(width).label("saxpy: check the diagonal", width, "vectors"))?;
        if found.read_first(device)? != 0 {
            return Ok(None);
        }
        let values = self.arithmetic.allocate(device, entries)?;
        if let Some(each) = values.each() {
            let Self { job, left, right, .. } = *self;
            let launch = module.launch(ScaleEntries { job, entries, left, right, values: device.output(each)? });
            device.run(launch.threads(entries).label("saxpy: scale", entries, "entries"))?;
        }
        Ok(Some(Core::compressed(width, left.clone(), values)))
    }
}
