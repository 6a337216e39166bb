//! A random walk. A step is an SpMV, or for several columns an SpMM, and one pass over the vertices.

use std::sync::Arc;

use super::common::{Pointers, offset_prelude};
use super::spmm::{self, spmm};
use crate::Result;
use crate::algebra::{DynSemiring, Plus, Scalar, Semiring, Times, Type};
use crate::device::{
    BLOCK, Device, Kernel, Module, Offset, Ptr, PtrMut, Scratch, Source, Untyped, parameters, template,
};
use crate::kernel::{self, Census, Spmm, Start, StepSums, Walk, Walker};
use crate::storage::{Array, DenseCore, Values};

/// The most blocks of a pass. It does not depend on the GPU, so neither do the bits of the totals.
const MAX_BLOCKS: usize = 1024;
/// The totals that a kernel has for each column.
const TOTALS: usize = 3;
const PANEL: usize = Walk::PANEL;

parameters! {
    struct Vertices<'a> {
        count: usize,
        outgoing_offsets: Ptr<'a, Offset>,
        out_weights: Ptr<'a, f64>,
        neighbours: Ptr<'a, u32>,
    }

    struct Seeds<'a> { places: Ptr<'a, u64>, weights: Ptr<'a, f64>, count: usize }

    struct Step<'a> {
        damping: f64,
        jumps: [f64; PANEL],
        seeds: Seeds<'a>,
        momentum: f64,
        inflows: Ptr<'a, Untyped>,
        has_inflow: Ptr<'a, bool>,
        shares: Ptr<'a, Untyped>,
        earlier: PtrMut<'a, Untyped>,
    }

    struct TakeCensus<'a> for take_census { vertices: Vertices<'a>, totals: PtrMut<'a, f64> }

    struct StartShares<'a> for start_shares {
        vertices: Vertices<'a>,
        constant: f64,
        per_weight: f64,
        paired: f64,
        shares: PtrMut<'a, Untyped>,
    }

    struct UpdateShares<'a> for update_shares { vertices: Vertices<'a>, step: Step<'a>, totals: PtrMut<'a, f64> }

    struct WriteRanks<'a> for write_ranks {
        vertices: Vertices<'a>,
        shares: Ptr<'a, Untyped>,
        wanted: usize,
        scale: f64,
        ranks: PtrMut<'a, f64>,
    }
}

template! {
    static SHARES = "walk/shares.cu",
    kernels: [TakeCensus, StartShares, UpdateShares, WriteRanks],
    constants: [PANEL],
}

pub(super) fn source(offset: Type, share_type: Type, width: usize) -> Source {
    SHARES.with(offset_prelude(offset).element("Share", share_type).unsigned("Width", width))
}

pub(super) fn census(device: &Device, job: &Walk) -> Result<Census> {
    let passes = Passes::new(device, job)?;
    passes.run("census", TakeCensus { vertices: passes.vertices()?, totals: passes.totals.ptr_mut() })?;
    let [vertices, out_weight, paired] = passes.read_totals()?[0];
    Ok(Census { vertices, out_weight, paired })
}

pub(super) fn walker<'a>(device: &'a Device, job: &'a Walk, start: Start) -> Result<Box<dyn Walker + 'a>> {
    let passes = Passes::new(device, job)?;
    let shares = Array::allocate(device, job.share_type, job.incoming.vectors() * job.width)?;
    let earlier = Array::allocate(device, job.share_type, job.incoming.vectors() * job.width)?;
    let Start { constant, per_weight, paired } = start;
    let parameters =
        StartShares { vertices: passes.vertices()?, constant, per_weight, paired, shares: device.output(&shares)? };
    passes.run("start", parameters)?;
    Ok(Box::new(DeviceWalker { passes, shares, earlier }))
}

/// Launches the passes over a walk's vertices.
struct Passes<'a> {
    device: &'a Device,
    job: &'a Walk,
    module: Arc<Module>,
    blocks: usize,
    /// A row for each block.
    totals: Scratch<f64>,
}

impl<'a> Passes<'a> {
    fn new(device: &'a Device, job: &'a Walk) -> Result<Self> {
        let module = device.module(source(job.outgoing_offsets.ty(), job.share_type, job.width))?;
        let blocks = (job.incoming.vectors() * job.width).div_ceil(BLOCK).min(MAX_BLOCKS);
        Ok(Self { device, job, module, blocks, totals: device.scratch(blocks * job.width * TOTALS)? })
    }

    fn vertices(&self) -> Result<Vertices<'a>> {
        Ok(Vertices {
            count: self.job.incoming.vectors(),
            outgoing_offsets: self.device.input(&self.job.outgoing_offsets)?,
            out_weights: self.device.input(&self.job.out_weights)?,
            neighbours: self.device.input(self.job.finds_pairs.then_some(&self.job.incoming.pattern.indices))?,
        })
    }

    fn run(&self, name: &'static str, parameters: impl Kernel) -> Result<()> {
        let launch = self.module.launch(parameters).blocks(self.blocks);
        self.device.run(launch.label(name, self.job.incoming.vectors(), "vertices"))
    }

    /// Waits for the latest kernel, and adds up the totals of its blocks in each column.
    fn read_totals(&self) -> Result<Vec<[f64; TOTALS]>> {
        let row_len = self.job.width * TOTALS;
        let rows = self.totals.read(self.device, 0..self.blocks * row_len)?;
        let total = |place: usize| rows[place..].iter().step_by(row_len).sum();
        Ok((0..self.job.width).map(|column| std::array::from_fn(|k| total(column * TOTALS + k))).collect())
    }
}

struct DeviceWalker<'a> {
    passes: Passes<'a>,
    shares: Array,
    /// The shares before the latest step, which the next step overwrites.
    earlier: Array,
}

/// The product of the incoming edges and the shares.
fn inflows(job: &Walk, shares: &Array) -> Spmm {
    let mut left = job.incoming.clone();
    if left.values.iso().is_some() {
        left.values = Values::Iso(Scalar::of(1.0_f64).cast(job.share_type));
    }
    let values = Values::Each(shares.clone());
    let right = DenseCore { vectors: left.vectors(), width: job.width, present: None, nnz: shares.len(), values };
    Spmm { left, right, semiring: plus_times(job.share_type), flipxy: false }
}

pub(super) fn needs(job: &Walk) -> Result<Vec<Source>> {
    let shares = Array::filled(Scalar::zero(job.share_type), job.incoming.vectors() * job.width)?;
    let passes = source(job.outgoing_offsets.ty(), job.share_type, job.width);
    Ok(vec![passes, spmm::source(&inflows(job, &shares), false)])
}

fn plus_times(ty: Type) -> DynSemiring {
    match ty {
        Type::F32 => Semiring::<f32>::new(Plus, Times).semiring,
        _ => Semiring::<f64>::new(Plus, Times).semiring,
    }
}

impl Walker for DeviceWalker<'_> {
    fn step(&mut self, kernel::Step { damping, jumps, momentum }: kernel::Step) -> Result<Vec<StepSums>> {
        let passes = &self.passes;
        let device = passes.device;
        let inflows = spmm(device, &inflows(passes.job, &self.shares), None)?;
        let seeds = passes.job.seeds.as_ref();
        let step = Step {
            damping,
            jumps,
            seeds: Seeds {
                places: device.input(seeds.map(|seeds| &seeds.places))?,
                weights: device.input(seeds.map(|seeds| &seeds.weights))?,
                count: seeds.map_or(0, |seeds| seeds.places.len()),
            },
            momentum,
            inflows: device.input(inflows.values.each())?,
            has_inflow: device.input(inflows.present())?,
            shares: device.input(&self.shares)?,
            earlier: device.output(&self.earlier)?,
        };
        passes.run("update", UpdateShares { vertices: passes.vertices()?, step, totals: passes.totals.ptr_mut() })?;
        std::mem::swap(&mut self.shares, &mut self.earlier);
        let columns = passes.read_totals()?.into_iter();
        Ok(columns.map(|[change, leaving, dangling]| StepSums { change, leaving, dangling }).collect())
    }

    fn finish(self: Box<Self>, scales: &[f64]) -> Result<Vec<Array>> {
        let passes = &self.passes;
        let device = passes.device;
        let vertices = passes.vertices()?;
        let shares = device.input(&self.shares)?;
        let mut columns = Vec::new();
        for (wanted, &scale) in scales.iter().enumerate() {
            let ranks = Array::allocate(device, Type::F64, vertices.count)?;
            passes.run("finish", WriteRanks { vertices, shares, wanted, scale, ranks: device.output(&ranks)? })?;
            columns.push(ranks);
        }
        Ok(columns)
    }
}
