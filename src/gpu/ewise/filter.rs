//! Select and masking of a compressed core in a single pass, where an entry's partner is found without a search.

use super::tiles::{Pass, SLACK, STATE_FLAG_BITS, SinglePass, TileShape, tuned};
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Flag, Ptr, PtrMut, Source, Untyped, parameters, template};
use crate::gpu::common::{DeviceOperator, LoneValues, OperatorParam, OperatorVariant, Pointers, same_size_type};
use crate::kernel::{Ewise, EwiseKind, Lookup};
use crate::storage::{Array, Compressed, Values};

parameters! {
    struct Test<'a> {
        op: OperatorParam<'a>,
        b_present: Ptr<'a, bool>,
        b_vector_stride: usize,
        b_index_stride: usize,
        complemented: Flag,
    }

    struct Filter<'a> for filter {
        pass: Pass<'a>,
        test: Test<'a>,
        values: Ptr<'a, Untyped>,
        kept_values: PtrMut<'a, Untyped>,
    }
}

template!(static FILTER = "ewise/filter.cu", kernels: [Filter], constants: [SLACK, STATE_FLAG_BITS]);

/// What the kernel is compiled for, beside its operator.
struct Variant {
    /// The type of the values that are kept, or `None` if they are iso.
    ty: Option<Type>,
    b_is_iso: bool,
    is_strided: bool,
    always_finds: bool,
}

impl Variant {
    /// A thread holds its entries in registers, so it takes fewer if they are wide.
    fn shape(&self) -> TileShape {
        let is_wide = self.ty.is_some_and(|ty| ty.size() > size_of::<u64>());
        let threads = tuned("t", 256);
        TileShape { threads, slots: threads * if is_wide { 4 } else { tuned("n", 8) }, vector_steps: 1 }
    }

    fn source(&self, offset: Type, operator: &OperatorVariant) -> Source {
        let tests_values = self.ty.is_some() && operator.reads_a();
        let stored = if tests_values { "AValue" } else { same_size_type(self.ty.unwrap_or(Type::U32)) };
        let prelude = operator
            .declare(self.shape().prelude(offset))
            .flag("HasB", false)
            .flag("KeepsB", false)
            .alias("Stored", stored)
            .flag("HasValues", self.ty.is_some())
            .flag("TestsValues", tests_values)
            .flag("BIsIso", self.b_is_iso || !operator.reads_b())
            .flag("IsStrided", self.is_strided)
            .flag("AlwaysFound", self.always_finds)
            .flag("TuneEager", tuned("e", 0) > 0)
            .unsigned("TuneBlocks", tuned("b", 5));
        FILTER.with(prelude)
    }
}

/// The sources for one test of values of type `ty`, or of iso values, with a partner in any format.
pub(super) fn sources(offset: Type, operator: &OperatorVariant, ty: Type) -> Vec<Source> {
    let mut sources = Vec::new();
    for ty in [Some(ty), None] {
        for is_strided in [false, true] {
            for always_finds in [false, true] {
                sources.push(Variant { ty, b_is_iso: false, is_strided, always_finds }.source(offset, operator));
            }
        }
    }
    sources
}

/// Runs a job that is a filter, and whose scanned core is `a`.
pub(super) fn filter(device: &Device, job: &Ewise<'_>, a: &Compressed) -> Result<Compressed> {
    let offset = a.pattern.offsets.ty();
    let ty = a.values.each().map(Array::ty);
    let variant = Variant {
        ty,
        b_is_iso: job.probed.values.iso().is_some(),
        is_strided: job.lookup != Lookup::Same,
        always_finds: job.always_finds(),
    };
    let operator = DeviceOperator::new(job.op, &a.values, &job.probed.values, LoneValues::Dropped);
    let module = device.module(variant.source(offset, &operator.variant))?;

    let (b_vector_stride, b_index_stride) = job.lookup.strides();
    let test = Test {
        op: operator.param(device)?,
        b_present: device.input(job.probed.present())?,
        b_vector_stride,
        b_index_stride,
        complemented: (job.kind == EwiseKind::Filter { complemented: true }).into(),
    };
    let values = device.input(a.values.each())?;
    let pass = SinglePass { device, offset, shape: variant.shape(), a: &a.pattern, b: None, max_nnz: a.nnz(), ty };
    let kept = pass.run(&|pass, kept_values, queue| {
        queue(module.launch(Filter { pass, test, values, kept_values }).label("filter", a.nnz(), "entries"))
    })?;
    if kept.pattern.nnz() == a.nnz() {
        return Ok(a.clone());
    }
    let values = kept.values.map_or_else(|| a.values.clone(), Values::Each);
    Ok(Compressed { width: a.width, pattern: kept.pattern, values })
}
