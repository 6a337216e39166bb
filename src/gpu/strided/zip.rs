//! Maps, copies and broadcasts of N-dimensional arrays.

use super::Target;
use crate::Result;
use crate::device::{PtrMut, Queue, Untyped, parameters, template};
use crate::gpu::common::{DeviceOperator, LoneValues, OperatorParam, Pointers, offset_prelude};
use crate::kernel::{StridedLayout, Zip};
use crate::storage::{Array, Values, offset_type};

/// The most axes that an array has.
const MAX_RANK: usize = 8;
/// A thread takes as many items as fill this many bytes of the target, up to `MAX_PACK`.
const PACK_BYTES: usize = 16;
const MAX_PACK: usize = 8;
/// If every operand is read many times, a thread has this many packs in flight, since it waits for nothing else.
const PACKS_OF_BROADCAST: usize = 4;

parameters! {
    struct Strides { offset: usize, strides: [usize; MAX_RANK] }

    struct Layouts { shape: [usize; MAX_RANK], inverses: [usize; MAX_RANK], out: Strides, a: Strides, b: Strides }

    struct ZipItems<'a> for zip { layouts: Layouts, packs: usize, op: OperatorParam<'a>, out: PtrMut<'a, Untyped> }
}

template!(static ZIP = "strided/zip.cu", kernels: [ZipItems]);

pub(super) fn zip(queue: Queue<'_>, job: &Zip, arrays: &[Array], target: Target<'_>) -> Result<()> {
    let device = queue.device;
    let [a, b] = &job.operands;
    let layouts = [target.layout, &a.layout, &b.layout];
    let widest_pack = (PACK_BYTES / job.rule.output.size()).clamp(1, MAX_PACK);
    let pack = if layouts.iter().all(|layout| allows_pack(layout, widest_pack)) { widest_pack } else { 1 };
    let packs = target.layout.len() / pack;

    let a_values = a.values(arrays);
    let b_values = b.values(arrays);
    let is_broadcast = all_are_repeated(&[(&a.layout, &a_values), (&b.layout, &b_values)]);
    let at_once = if is_broadcast { PACKS_OF_BROADCAST } else { 1 };
    let operator = DeviceOperator::new(Some(&job.rule), &a_values, &b_values, LoneValues::Dropped);
    let rank = target.layout.shape.len();
    let end = target.layout.end().max(a.layout.end()).max(b.layout.end());
    let prelude = operator
        .variant
        .declare(offset_prelude(offset_type(end)))
        .int("RANK", rank)
        .int("PACK", pack)
        .int("AT_ONCE", at_once)
        .flag("CountsPositions", job.counts)
        .flag("ASteps", a.layout.strides[rank - 1] != 0)
        .flag("BSteps", b.layout.strides[rank - 1] != 0);
    let module = device.module(ZIP.with(prelude))?;

    let mut shape = [1; MAX_RANK];
    shape[..rank].copy_from_slice(&target.layout.shape);
    shape[rank - 1] /= pack;
    let launch = module.launch(ZipItems {
        layouts: Layouts {
            shape,
            inverses: shape.map(|length| usize::MAX / length),
            out: Strides::new(target.layout, pack),
            a: Strides::new(&a.layout, pack),
            b: Strides::new(&b.layout, pack),
        },
        packs,
        op: operator.param(device)?,
        out: device.output(target.array)?,
    });
    queue.run(launch.striding(packs.div_ceil(at_once))?.label("map", target.layout.len(), "items"))
}

/// True if the last axis stands still, or is contiguous and every run along it is whole aligned packs.
fn allows_pack(layout: &StridedLayout, pack: usize) -> bool {
    let last = layout.shape.len() - 1;
    let mut starts = layout.strides[..last].iter().chain([&layout.offset, &layout.shape[last]]);
    match layout.strides[last] {
        0 => true,
        1 => starts.all(|start| start.is_multiple_of(pack)),
        _ => false,
    }
}

/// True if some operand is not iso, and each such operand is repeated along an axis.
fn all_are_repeated(operands: &[(&StridedLayout, &Values)]) -> bool {
    let mut any = false;
    for (layout, values) in operands {
        if values.each().is_some() {
            if !layout.strides.contains(&0) {
                return false;
            }
            any = true;
        }
    }
    any
}

impl Strides {
    /// A step along the last axis is a pack.
    fn new(layout: &StridedLayout, pack: usize) -> Self {
        let rank = layout.strides.len();
        let mut strides = [0; MAX_RANK];
        strides[..rank].copy_from_slice(&layout.strides);
        strides[rank - 1] *= pack;
        Self { offset: layout.offset, strides }
    }
}
