//! Chains that may drop entries of a compressed domain, in a single pass.

use super::chain::{Declaration, Inputs, MAX_OPERANDS, ValueUse};
use super::tiles::{Pass, SLACK, STATE_FLAG_BITS, SinglePass, TileShape, tuned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{Pointers, same_size_type};
use crate::kernel::Chain;
use crate::storage::{Array, Compressed};

parameters! {
    struct Filter<'a> for filter {
        pass: Pass<'a>,
        inputs: Inputs<'a>,
        untested: Ptr<'a, Untyped>,
        results: PtrMut<'a, Untyped>,
    }
}

template!(static FILTER = "ewise/filter.cu", kernels: [Filter], constants: [SLACK, STATE_FLAG_BITS, MAX_OPERANDS]);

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
        let untested = kept.filter(|_| !declaration.reads_domain_values());
        Self { declaration, ty: computed_type.or(kept.map(Array::ty)), untested }
    }

    /// A thread holds its entries in registers, so it takes fewer if each needs many.
    fn shape(&self) -> TileShape {
        let bytes = self.declaration.bytes_per_position().max(self.ty.map_or(0, Type::size));
        let threads = tuned("t", 256);
        let entries_per_thread = if bytes > size_of::<u64>() { 4 } else { tuned("n", 8) };
        TileShape { threads, slots: threads * entries_per_thread, vector_steps: 1 }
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
            .flag("TunePersistent", tuned("q", 0) > 0)
            .unsigned("TuneBlocks", tuned("b", 5));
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
        let launch = module.launch(Filter { pass, inputs, untested, results }).label("filter", nnz, "entries");
        if tuned("q", 0) > 0 {
            return device.run(launch.block_shape(variant.shape().threads, 0).one_wave()?);
        }
        queue(launch)
    })?;
    if kept.pattern.nnz() == nnz && chain.computed_type().is_none() {
        return Ok(domain.clone());
    }
    Ok(kept.in_place_of(domain))
}
