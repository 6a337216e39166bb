//! SpMV and SpMM in tiles of equal work, whatever the lengths of the vectors.

use super::{DenseSums, Lanes, ProductParam, Run};
use crate::Result;
use crate::algebra::Type;
use crate::device::{BLOCK, Module, Ptr, PtrMut, Source, parameters, template};
use crate::gpu::common::{Arithmetic, Pointers, tile_blocks};
use crate::kernel::Spmm;
use crate::storage::{Array, Core, DenseCore};

/// The places that a thread of `widen_flags` writes.
const FLAGS_PER_THREAD: usize = 16;

parameters! {
    struct Job<'a> {
        product: ProductParam<'a>,
        vectors: usize,
        set_flags: PtrMut<'a, u64>,
        nnz: usize,
        tiles: usize,
        cuts: PtrMut<'a, u32>,
        carries: DenseSums<'a>,
    }

    struct CutTiles<'a> for cut_tiles { job: Job<'a> }

    struct MultiplyTiles<'a> for multiply_tiles { job: Job<'a> }

    struct AddCarries<'a> for add_carries { job: Job<'a> }

    struct WidenFlags<'a> for widen_flags {
        has_term: Ptr<'a, bool>,
        width: usize,
        places: usize,
        present: PtrMut<'a, bool>,
    }
}

template!(static MERGE_PATH = "spmm/merge_path.cu", kernels: [CutTiles, MultiplyTiles, AddCarries, WidenFlags]);

/// Whether the dense operand lacks entries.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holes {
    None,
    InOneColumn,
    /// It is a bitmap of several columns. Each position of the result then needs a flag of its own, where otherwise one
    /// for each vector is enough.
    InManyColumns,
}

impl Holes {
    pub(super) fn of(operand: &DenseCore) -> Self {
        match operand.width {
            _ if operand.nnz == operand.places() => Self::None,
            1 => Self::InOneColumn,
            _ => Self::InManyColumns,
        }
    }
}

pub(super) fn source(offset: Type, arithmetic: &Arithmetic, lanes: Lanes, holes: Holes) -> Source {
    let prelude = lanes.declare(arithmetic.prelude(offset));
    let prelude =
        prelude.flag("BHasHoles", holes == Holes::InOneColumn).flag("FlagsByPlace", holes == Holes::InManyColumns);
    MERGE_PATH.with(prelude.unsigned("QUADS", quads(arithmetic)))
}

/// A thread reads this many times four entries, which must fit in shared memory.
fn quads(arithmetic: &Arithmetic) -> usize {
    if arithmetic.semiring.ty().size() <= 8 { 2 } else { 1 }
}

pub(super) fn lanes(job: &Spmm, arithmetic: &Arithmetic) -> Lanes {
    let loaded_type = if arithmetic.iso.is_some() { Some(Type::Bool) } else { job.right.values.each().map(Array::ty) };
    Lanes::choose(super::mean_length(job), super::computed_width(job, arithmetic), loaded_type)
}

impl Run<'_> {
    pub(super) fn merge_path(&self) -> Result<Core> {
        let Self { device, arithmetic, .. } = self;
        let right = &self.job.right;
        let nnz = self.job.left.nnz();
        let vectors = self.job.left.vectors();
        let holes = Holes::of(right);
        // For an iso result, the only thing that is read of the dense operand is its flags.
        let lanes = lanes(self.job, arithmetic);
        let module = device.module(source(self.offset(), arithmetic, lanes, holes))?;

        // This is the template's `TILE_STEPS`.
        let tile_steps = BLOCK * 4 * quads(arithmetic) - 4;
        let tiles = (nnz + vectors).div_ceil(tile_steps);
        let set_flags = device.scratch(1)?;
        let cuts = device.scratch(tiles + 1)?;
        let carries = arithmetic.allocate(device, tiles * right.width)?;
        let carry_has_term = Array::allocate(device, Type::Bool, tiles * (self.has_term.len() / vectors))?;
        let job = Job {
            product: self.param()?,
            vectors,
            set_flags: set_flags.ptr_mut(),
            nnz,
            tiles,
            cuts: cuts.ptr_mut(),
            carries: DenseSums {
                values: device.output(carries.each())?,
                has_term: device.output(&carry_has_term)?,
                width: self.computed_width,
            },
        };
        let slices = self.computed_width.div_ceil(lanes.columns * lanes.pack);
        let carry_blocks = ((tiles - 1) * lanes.count()).div_ceil(BLOCK) * slices;
        device.run(module.launch(CutTiles { job }).blocks(tile_blocks(vectors)).label("cut", vectors, "vectors"))?;
        device.run(module.launch(MultiplyTiles { job }).blocks(tiles * slices).label("spmm", nnz, "entries"))?;
        device.run(module.launch(AddCarries { job }).blocks(carry_blocks).label("carries", tiles, "tiles"))?;

        let set_flags = set_flags.read_first(device)? as usize;
        if holes == Holes::InManyColumns {
            return Ok(Core::dense(vectors, right.width, self.has_term.clone(), set_flags, self.sums.clone()));
        }
        let needs_bitmap = set_flags < vectors && right.width > 1;
        let present = if needs_bitmap { self.bitmap(&module)? } else { self.has_term.clone() };
        Ok(self.result(present, set_flags))
    }

    /// A flag for each place of the result, from the flags of its vectors.
    fn bitmap(&self, module: &Module) -> Result<Array> {
        let device = self.device;
        let width = self.job.right.width;
        let places = self.has_term.len() * width;
        let present = Array::allocate(device, Type::Bool, places)?;
        let launch = module.launch(WidenFlags {
            has_term: device.input(&self.has_term)?,
            width,
            places,
            present: device.output(&present)?,
        });
        device.run(launch.threads(places.div_ceil(FLAGS_PER_THREAD)).label("bitmap", places, "places"))?;
        Ok(present)
    }
}
