//! One pass over the entries or places of a core, each of which is looked up in another.

use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, Offset, Ptr, PtrMut, Scratch, Source, Untyped, parameters, template};
use crate::gpu::common::{
    DeviceOperator, LoneValues, OperatorParam, OperatorVariant, PatternKernels, PatternParam, Pointers, bit_words,
    keep_marked, offset_prelude, offset_type_of, tile_blocks, widest_offset, with_offsets,
};
use crate::kernel::{Ewise, EwiseKind, Lookup};
use crate::storage::{Array, Compressed, Core, Pattern, Values};

parameters! {
    /// Its `a` is the scanned core, and its `b` the probed one.
    struct Job<'a> {
        a: PatternParam<'a>,
        a_present: Ptr<'a, bool>,
        width: usize,
        b_offsets: Ptr<'a, Offset>,
        b_indices: Ptr<'a, u32>,
        b_present: Ptr<'a, bool>,
        b_vector_stride: usize,
        b_index_stride: usize,
        complemented: Flag,
    }

    struct Emult<'a> for emult {
        job: Job<'a>,
        op: OperatorParam<'a>,
        results: PtrMut<'a, Untyped>,
        marks: PtrMut<'a, Untyped>,
        count: PtrMut<'a, u64>,
    }
}

template!(static EMULT = "ewise/emult.cu", kernels: [Emult]);

/// What the kernel is compiled for, beside its operator.
struct Variant {
    a_is_dense: bool,
    always_finds: bool,
    lookup: Lookup,
    kind: EwiseKind,
}

impl Variant {
    fn of(job: &Ewise<'_>) -> Self {
        let a_is_dense = job.scanned.pattern().is_none();
        Self { a_is_dense, always_finds: job.always_finds(), lookup: job.lookup, kind: job.kind }
    }

    /// False if no job is like this. A search may fail, a dense core meets only another of its shape, and a union here
    /// is of dense cores. `filter` takes the filters of compressed cores that need no search.
    fn occurs(&self) -> bool {
        let is_sure_search = self.lookup == Lookup::Search && self.always_finds;
        let suits_format = if self.a_is_dense { self.lookup == Lookup::Same } else { self.kind != EwiseKind::Union };
        let is_single_pass =
            !self.a_is_dense && self.lookup != Lookup::Search && matches!(self.kind, EwiseKind::Filter { .. });
        suits_format && !is_sure_search && !is_single_pass
    }

    fn source(&self, offset: Type, operator: &OperatorVariant) -> Source {
        // These are the numbers of the template's `Lookup` and `Keep`.
        let lookup = match self.lookup {
            Lookup::Same => 0,
            Lookup::Search => 1,
            Lookup::Strided { .. } => 2,
        };
        let keep = match self.kind {
            EwiseKind::Intersection => 0,
            EwiseKind::Union => 1,
            EwiseKind::Filter { .. } => 2,
        };
        let prelude = operator
            .declare(offset_prelude(offset))
            .flag("ADense", self.a_is_dense)
            .flag("AlwaysFound", self.always_finds)
            .int("LookupNumber", lookup)
            .int("KeepNumber", keep);
        EMULT.with(prelude)
    }
}

/// The sources for one operator and one kind of job, on operands of any format.
pub(super) fn sources(offset: Type, operator: &OperatorVariant, kind: EwiseKind) -> Vec<Source> {
    let mut sources = Vec::new();
    for lookup in [Lookup::Same, Lookup::Search, Lookup::BY_VECTOR] {
        for a_is_dense in [false, true] {
            for always_finds in [false, true] {
                let variant = Variant { a_is_dense, always_finds, lookup, kind };
                if variant.occurs() {
                    sources.push(variant.source(offset, operator));
                }
            }
        }
    }
    sources
}

/// Where the kernel says which of the scanned core's positions the result has.
enum Marks<'a> {
    /// It has them all.
    Unneeded,
    /// A bit for each entry of this pattern.
    Bits { pattern: &'a Pattern, alive: Scratch<u32> },
    /// A flag for each place of a dense core, and the number of those that are set.
    Flags { present: Array, nnz: Scratch<u64> },
}

impl<'a> Marks<'a> {
    fn new(device: &Device, job: &Ewise<'a>) -> Result<Self> {
        let places = job.scanned.places();
        Ok(match job.scanned.pattern() {
            _ if job.keeps_all() => Self::Unneeded,
            Some(pattern) => Self::Bits { pattern, alive: device.scratch(bit_words(places))? },
            None => {
                Self::Flags { present: Array::allocate(device, Type::Bool, places)?, nnz: device.zeroed_scratch(1)? }
            }
        })
    }
}

pub(super) fn emult(device: &Device, job: &Ewise<'_>) -> Result<Core> {
    let Ewise { scanned: a, probed: b, lookup, kind, op } = *job;
    let places = a.places();
    let searched = b.pattern().filter(|_| lookup == Lookup::Search);
    let searched_offset = searched.map_or(Type::U32, |pattern| pattern.offsets.ty());
    let kernels = PatternKernels::new(device, widest_offset(&[offset_type_of(a), searched_offset]))?;
    let lone = if kind == EwiseKind::Union { LoneValues::Kept } else { LoneValues::Dropped };
    let operator = DeviceOperator::new(op, &a.values, &b.values, lone);
    let module = device.module(Variant::of(job).source(kernels.offset, &operator.variant))?;

    let needs_coordinates = lookup != Lookup::Same || op.is_some_and(|op| op.function.is_positional());
    let tiled = match a.pattern() {
        Some(pattern) if needs_coordinates => Some(kernels.tile(pattern)?),
        _ => None,
    };
    let searched = searched.map(|pattern| with_offsets(device, pattern, kernels.offset)).transpose()?;
    let (b_vector_stride, b_index_stride) = lookup.strides();
    let job_param = Job {
        a: match &tiled {
            Some(tiled) => tiled.param(device)?,
            None => PatternParam::count_only(places),
        },
        a_present: device.input(a.present())?,
        width: a.width,
        b_offsets: device.input(searched.as_ref().map(|pattern| &pattern.offsets))?,
        b_indices: device.input(searched.as_ref().map(|pattern| &pattern.indices))?,
        b_present: device.input(b.present())?,
        b_vector_stride,
        b_index_stride,
        complemented: (kind == EwiseKind::Filter { complemented: true }).into(),
    };
    let results = job.computes().map(|op| Array::allocate(device, op.output, places)).transpose()?;
    let marks = Marks::new(device, job)?;
    let (marks_param, count) = match &marks {
        Marks::Unneeded => (PtrMut::NULL, PtrMut::NULL),
        Marks::Bits { alive, .. } => (alive.ptr_mut().cast(), PtrMut::NULL),
        Marks::Flags { present, nnz } => (device.output(present)?, nnz.ptr_mut()),
    };
    let launch = module.launch(Emult {
        job: job_param,
        op: operator.param(device)?,
        results: device.output(&results)?,
        marks: marks_param,
        count,
    });
    device.run(launch.blocks(tile_blocks(places)).label("ewise", places, "entries"))?;

    let values = results.map_or_else(|| a.values.clone(), Values::Each);
    match marks {
        Marks::Unneeded => Ok(a.with_values(values)),
        Marks::Bits { pattern, alive } => {
            let unfiltered = Compressed { width: a.width, pattern: pattern.clone(), values };
            Ok(keep_marked(&kernels, &unfiltered, alive.ptr())?.into())
        }
        Marks::Flags { present, nnz } => {
            let nnz = nnz.read_first(device)? as usize;
            Ok(Core::dense(a.vectors, a.width, present, nnz, values))
        }
    }
}
