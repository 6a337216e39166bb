//! Chains that may drop entries of a compressed domain, in a single pass.

use super::chain::{Declaration, Inputs, MAX_OPERANDS, ValueUse};
use super::tiles::{Pass, SLACK, SinglePass, TileShape};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Pointers, same_size_type};
use crate::kernel::Chain;
use crate::storage::{Array, Compressed};

/// Large blocks make few tiles, whose look-backs get in each other's way less.
const THREADS: usize = 512;
const AHEAD_TILES: usize = 150;
/// A thread has registers for eight entries of this size, or for four of twice the size, if three blocks are resident.
const NARROW_ENTRY_BYTES: usize = 8;

parameters! {
    struct Filter<'a> for filter {
        pass: Pass<'a>,
        inputs: Inputs<'a>,
        untested: Ptr<'a, Untyped>,
        results: PtrMut<'a, Untyped>,
    }
}

template!(static FILTER = "ewise/filter.cu", kernels: [Filter], constants: [SLACK, MAX_OPERANDS]);

/// What the kernel is compiled for.
struct Variant<'a> {
    declaration: Declaration<'a>,
    /// The type of the result's values, or `None` if they are iso.
    ty: Option<Type>,
    /// The domain's values, if they go to the result and the chain does not read them.
    untested: Option<&'a Array>,
}

impl<'a> Variant<'a> {
    fn of(chain: &'a Chain) -> Self {
        let computed_type = chain.computed_type();
        let declaration = Declaration::new(chain, ValueUse::read_if(computed_type.is_some()));
        let kept = chain.domain.values.each().filter(|_| computed_type.is_none());
        let untested = kept.filter(|_| declaration.domain_bytes_read() == 0);
        Self { declaration, ty: computed_type.or(kept.map(Array::ty)), untested }
    }

    /// A thread holds its entries in registers. This is about the bytes that each takes, beside its index.
    fn bytes_per_entry(&self) -> usize {
        let untested = self.untested.map_or(0, |values| values.ty().size());
        self.ty.map_or(0, Type::size).max(self.declaration.bytes_per_position() + untested)
    }

    fn shape(&self) -> TileShape {
        let entries_per_thread = if self.bytes_per_entry() > NARROW_ENTRY_BYTES { 4 } else { 8 };
        TileShape { threads: THREADS, slots: THREADS * entries_per_thread, vector_steps: 1, ahead_tiles: AHEAD_TILES }
    }

    fn source(&self) -> Source {
        let stored = match self.untested {
            Some(values) => same_size_type(values.ty()),
            None => "Chain::Value",
        };
        let prelude = self
            .declaration
            .prelude(self.shape().prelude(self.declaration.offset))
            .flag("HasB", false)
            .flag("KeepsB", false)
            .alias("Stored", stored)
            .flag("StoresValues", self.ty.is_some())
            .flag("CopiesUntested", self.untested.is_some())
            .unsigned("TestedBytes", self.declaration.domain_bytes_read())
            .unsigned("Blocks", if self.bytes_per_entry() > 2 * NARROW_ENTRY_BYTES { 2 } else { 3 });
        FILTER.with(prelude)
    }
}

pub(super) fn source(chain: &Chain) -> Source {
    Variant::of(chain).source()
}

/// `domain` is the chain's.
pub(super) fn filter(device: &Device, chain: &Chain, domain: &Compressed) -> Result<Compressed> {
    let variant = Variant::of(chain);
    let operands = variant.declaration.resident(device)?;
    let inputs = operands.param(device)?;
    let untested = device.input(variant.untested)?;

    let nnz = domain.nnz();
    let offset = variant.declaration.offset;
    let pass = SinglePass {
        device,
        offset,
        shape: variant.shape(),
        a: &domain.pattern,
        b: None,
        max_nnz: nnz,
        ty: variant.ty,
    };
    let kept = pass.run(&|pass, results, queue| {
        let module = device.module(variant.source())?;
        queue(module.launch(Filter { pass, inputs, untested, results }).label("filter", nnz, "entries"))
    })?;
    if kept.pattern.nnz() == nnz && chain.computed_type().is_none() {
        return Ok(domain.clone());
    }
    Ok(kept.in_place_of(domain))
}
