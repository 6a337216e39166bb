//! Launches `push.cu`.

use super::Run;
use crate::Result;
use crate::algebra::{Max, Min, Plus, Terminal, Type};
use crate::device::{Source, Template};
use crate::gpu::pattern::Positions;
use crate::gpu::prelude::Arithmetic;
use crate::storage::{Array, Core, Pattern};

/// The bitmap may have this many bits, and this many more for each entry of the vector. Past that, sorting costs less.
const FREE_BITS: usize = 1 << 26;
const BITS_PER_ENTRY: usize = 1 << 10;

/// The kernels, if atomics can add the terms so that their order changes no bit.
pub(in crate::gpu) fn source(offset: Type, arithmetic: &Arithmetic) -> Option<Source> {
    let (add, ty) = (&arithmetic.semiring.add, arithmetic.semiring.ty());
    let adds = add.exact && add.function.is::<Plus>();
    let picks = add.function.is::<Min>() || add.function.is::<Max>() || add.terminal == Terminal::Always;
    let is_atomic = (adds || picks) && ty.is_real() && ty.size() >= 4;
    (is_atomic || arithmetic.iso.is_some()).then(|| arithmetic.source(Template::Push, offset).constant("Adds", adds))
}

impl Run<'_> {
    /// The product of a left operand that is one vector of `entries`, unless it is better sorted.
    pub(super) fn push(&self, entries: usize) -> Result<Option<Core>> {
        let (device, words) = (self.terms.device, self.width.div_ceil(32));
        let source =
            source(self.offset, &self.arithmetic).filter(|_| self.width <= FREE_BITS + BITS_PER_ENTRY * entries);
        let Some(module) = source.map(|source| device.module(source)).transpose()? else { return Ok(None) };
        let over_terms = |entry, name, more: &[u64]| {
            let kernel = module.kernel(entry, &[&self.job[..], more].concat());
            device.run(kernel.resident()?.step(name, entries, "entries"))
        };
        let marks = device.allocate_zeroed(words, 4)?;
        over_terms(c"mark_indices", "push: mark", &[marks.address()])?;
        let ranks = Positions::new(device, self.offset)?.scan_bits(marks.address(), words)?;
        let (length, [within, before]) = (ranks.total()?, ranks.parameter());
        let pattern = Pattern {
            offsets: Array::allocate(device, self.offset, 2)?,
            indices: Array::allocate(device, Type::U32, length)?,
        };
        let values = self.arithmetic.allocate(device, length)?;
        let outputs =
            [pattern.offsets.device(device)?, pattern.indices.device(device)?, Array::address(values.each(), device)?];
        let kernel =
            module.kernel(c"list_indices", &[&[marks.address(), words as u64, within, before][..], &outputs].concat());
        device.run(kernel.threads(words).step("push: list", length, "entries"))?;
        if values.each().is_some() && length > 0 {
            over_terms(
                c"add_terms",
                "push: add",
                &[&[marks.address(), within, before], &self.operands[..], &outputs[2..]].concat(),
            )?;
        }
        Ok(Some(Core::compressed(self.width, pattern, values)))
    }
}
