//! Launches `zip.cu`.

use crate::Result;
use crate::device::{Queue, Template};
use crate::gpu::prelude::positioned;
use crate::gpu::rule::DeviceRule;
use crate::kernel::{StridedLayout, Zip};
use crate::storage::{Array, offset_type};

/// A thread takes as many items as fill this, in the target.
const PACK_BYTES: usize = 16;
const MOST_PACK: usize = 8;
/// If every operand is read many times, a thread has this many packs in flight, since it waits for nothing else.
const PACKS_OF_BROADCAST: usize = 4;

pub(super) fn zip(queue: Queue<'_>, job: &Zip, arrays: &[Array], target: &StridedLayout, out: u64) -> Result<()> {
    let (layouts, last) = ([target, &job.operands[0].layout, &job.operands[1].layout], target.shape.len() - 1);
    let allows = |pack: usize, layout: &StridedLayout| {
        let mut starts = layout.strides[..last].iter().chain([&layout.offset, &layout.shape[last]]);
        layout.strides[last] == 0 || (layout.strides[last] == 1 && starts.all(|start| start.is_multiple_of(pack)))
    };
    let most = (PACK_BYTES / job.rule.output.size()).clamp(1, MOST_PACK);
    let pack = if layouts.iter().all(|layout| allows(most, layout)) { most } else { 1 };

    let values = job.operands.each_ref().map(|operand| operand.values(arrays));
    let (rule, packs) =
        (DeviceRule::new(queue.device, Some(&job.rule), values.each_ref(), false)?, target.len() / pack);
    let mut read = layouts[1..].iter().zip(&values).filter(|(_, values)| values.each().is_some()).peekable();
    let is_broadcast = read.peek().is_some() && read.all(|(layout, _)| layout.strides.contains(&0));
    let at_once = if is_broadcast { PACKS_OF_BROADCAST } else { 1 };
    let reach = layouts.iter().map(|layout| layout.end()).max().unwrap_or(0);
    let source = positioned(Template::Zip, offset_type(reach))
        .and_prelude_of(&rule.prelude)
        .constant("RANK", last + 1)
        .constant("PACK", pack)
        .constant("AT_ONCE", at_once)
        .constant("Counts", job.counts)
        .constant("OwnStep", layouts[1].strides[last] != 0)
        .constant("OtherStep", layouts[2].strides[last] != 0);
    let mut sizes = target.shape.clone();
    sizes[last] /= pack;
    sizes.extend(sizes.clone().into_iter().map(|len| usize::MAX / len).chain(layouts.map(|layout| layout.offset)));
    layouts
        .iter()
        .for_each(|layout| sizes.extend(layout.strides[..last].iter().copied().chain([layout.strides[last] * pack])));
    let sizes = sizes.into_iter().chain([packs]).map(|size| size as u64);
    let (parameters, module) = (Vec::from_iter(sizes.chain(rule.parameter).chain([out])), queue.device.module(source)?);
    queue.run(module.kernel(c"zip", &parameters).striding(packs.div_ceil(at_once))?.step("map", target.len(), "items"))
}
