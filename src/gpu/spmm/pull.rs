//! SpMV row by row, for when a mask or a terminal value spares most of the entries.

use super::{Lanes, ProductParam, Run};
use crate::Result;
use crate::algebra::{Terminal, Type};
use crate::device::{Flag, Ptr, PtrMut, Source, parameters, template};
use crate::gpu::common::{Arithmetic, Pointers};
use crate::kernel::PullMask;
use crate::storage::Core;

parameters! {
    struct Pull<'a> for pull {
        product: ProductParam<'a>,
        rows: usize,
        set_flags: PtrMut<'a, u64>,
        mask: Ptr<'a, bool>,
        complemented: Flag,
    }
}

template!(static PULL = "spmm/pull.cu", kernels: [Pull]);

pub(super) fn source(offset: Type, arithmetic: &Arithmetic, lanes: Lanes) -> Source {
    PULL.with(lanes.declare(arithmetic.prelude(offset).flag("FlagsByPlace", false)))
}

/// If any one term ends a sum, a vector gets a single lane however long it is.
pub(super) fn lanes(arithmetic: &Arithmetic, mean_length: usize) -> Lanes {
    let ends_at_once = arithmetic.semiring.add.terminal == Terminal::Always;
    Lanes::for_spmv(if ends_at_once { 1 } else { mean_length })
}

impl Run<'_> {
    pub(super) fn pull(&self, mask: Option<&PullMask>) -> Result<Core> {
        let device = self.device;
        let left = &self.job.left;
        let lanes = lanes(&self.arithmetic, self.mean_length());
        let module = device.module(source(self.offset(), &self.arithmetic, lanes))?;
        let set_flags = device.zeroed_scratch(1)?;
        let launch = module.launch(Pull {
            product: self.param()?,
            rows: left.vectors(),
            set_flags: set_flags.ptr_mut(),
            mask: device.input(mask.and_then(|mask| mask.present.as_ref()))?,
            complemented: mask.is_some_and(|mask| mask.complemented).into(),
        });
        device.run(launch.threads(left.vectors() * lanes.count()).label("pull", left.nnz(), "entries"))?;
        let set_flags = set_flags.read_first(device)? as usize;
        Ok(self.result(self.has_term.clone(), set_flags))
    }
}
