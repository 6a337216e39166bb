//! Launches the relaxation of edges.

use super::frontier::{CHUNK_EDGES, Flags, Frontier, FrontierParam, Status};
use crate::Result;
use crate::algebra::{DynSemiring, Type, cuda_literal};
use crate::device::{Device, Ptr, PtrMut, RESIDENT_BLOCK, Source, Untyped, parameters, template};
use crate::gpu::common::{PatternParam, Pointers, ValuesParam, WARP, offset_prelude, with_semiring};
use crate::kernel::{Relax, Relaxed};
use crate::storage::Array;

/// A step takes at least as long as this many terms, and counts so against a budget.
const STEP_TERMS: u64 = 1 << 10;

parameters! {
    struct Network<'a> { values: PtrMut<'a, Untyped>, queued_in: PtrMut<'a, u32>, parked: PtrMut<'a, u32> }

    struct RelaxEdges<'a> for relax_edges {
        edges: PatternParam<'a>,
        weights: ValuesParam<'a>,
        seeds: Ptr<'a, u32>,
        seed_values: ValuesParam<'a>,
        seed_count: usize,
        target: u64,
        network: Network<'a>,
        frontier: FrontierParam<'a>,
    }

    struct FlagValues<'a> for flag_values {
        values: Ptr<'a, Untyped>,
        size: usize,
        target: u64,
        present: PtrMut<'a, bool>,
        count: PtrMut<'a, u64>,
    }
}

template!(static RELAX = "propagate/relax.cu", kernels: [RelaxEdges, FlagValues], constants: [RESIDENT_BLOCK, CHUNK_EDGES]);

pub(in crate::gpu) fn source(offset: Type, semiring: &DynSemiring, is_ordered: bool) -> Source {
    let identity = format!("return {};", cuda_literal(semiring.add.identity));
    let prelude = with_semiring(offset_prelude(offset), semiring, false);
    RELAX.with(prelude.function("identity()", identity).flag("IsOrdered", is_ordered))
}

pub(in crate::gpu) fn relax(device: &Device, job: &Relax<'_>) -> Result<Relaxed> {
    let edges = &job.matrix.pattern;
    let size = edges.vectors();
    let module = device.module(source(edges.offsets.ty(), job.semiring, job.order.is_some()))?;
    let values = Array::allocate(device, job.semiring.ty(), size)?;
    let queued_in = device.scratch(size)?;
    let parked = device.scratch(size.div_ceil(WARP))?;
    let frontier = Frontier::new(device, edges)?;
    let target = job.target.unwrap_or(u32::MAX).into();
    let parameters = RelaxEdges {
        edges: PatternParam::untiled(device, edges)?,
        weights: ValuesParam::new(device, &job.matrix.values)?,
        seeds: device.input(&job.seeds.pattern.indices)?,
        seed_values: ValuesParam::new(device, &job.seeds.values)?,
        seed_count: job.seeds.nnz(),
        target,
        network: Network { values: device.output(&values)?, queued_in: queued_in.ptr_mut(), parked: parked.ptr_mut() },
        frontier: frontier.param(),
    };
    let may_improve = |status: &Status| job.order.is_none() || status.has_improving_edge != 0;
    let is_over_budget =
        |status: &Status| may_improve(status) && status.terms + status.steps * STEP_TERMS >= job.max_terms;
    let launch = || module.launch(parameters).label("relax", edges.nnz(), "entries");
    let status = frontier.run(device, launch, is_over_budget, job.watch)?;

    let flags = Flags::new(device, size)?;
    let present = device.output(&flags.present)?;
    let launch = module.launch(FlagValues {
        values: device.input(&values)?,
        size,
        target,
        present,
        count: flags.count.ptr_mut(),
    });
    device.run(launch.one_wave()?.label("flag values", size, "vertices"))?;
    let values = flags.into_vector(device, values)?;
    Ok(Relaxed {
        values,
        progress: status.progress(),
        may_improve: may_improve(&status),
        is_finished: status.is_finished != 0,
    })
}
