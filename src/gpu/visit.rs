//! Launches `visit.cu`.

use super::compact;
use super::map::cast;
use super::pattern::{Positions, bit_words, tile_blocks};
use super::prelude::{common_offset, positioned};
use super::rule::DeviceRule;
use crate::Result;
use crate::algebra::Type;
use crate::device::{Device, Source, Template};
use crate::kernel::{Ewise, EwiseKind, Lookup};
use crate::storage::{Array, Compressed, Core, Values};

pub(super) fn source(
    offset: Type,
    rule: &Source,
    [own_dense, sure]: [bool; 2],
    lookup: Lookup,
    kept: EwiseKind,
) -> Source {
    let lookup = match lookup {
        Lookup::Same => 0,
        Lookup::Search => 1,
        Lookup::Strided { .. } => 2,
    };
    let kept = match kept {
        EwiseKind::Intersection => 0,
        EwiseKind::Union => 1,
        EwiseKind::Filter { .. } => 2,
    };
    let source = positioned(Template::Visit, offset).and_prelude_of(rule).constant("OwnDense", own_dense);
    source.constant("LookupNumber", lookup).constant("KeptNumber", kept).constant("Sure", sure)
}

pub(crate) fn visit(device: &Device, job: &Ewise<'_>) -> Result<Core> {
    let (Ewise { scanned: own, probed: other, lookup, kind: kept, .. }, places) = (*job, job.scanned.places());
    let searched = other.pattern().filter(|_| lookup == Lookup::Search);
    let positions = Positions::new(device, common_offset([own].into_iter().chain(searched.map(|_| other)), 0))?;
    let rule = DeviceRule::new(device, job.op, [&own.values, &other.values], kept == EwiseKind::Union)?;
    let module = device.module(source(
        positions.offset,
        &rule.prelude,
        [own.pattern().is_none(), job.always_finds()],
        lookup,
        kept,
    ))?;

    let needs_slots = lookup != Lookup::Same || job.op.is_some_and(|rule| rule.function.is_positional());
    let anchored = own.pattern().filter(|_| needs_slots).map(|pattern| positions.anchor(pattern)).transpose()?;
    let other_offsets = searched.map(|pattern| cast(device, &pattern.offsets, positions.offset)).transpose()?;
    let results = job.computes().map(|rule| Array::allocate(device, rule.output, places)).transpose()?;
    let marks = match own.pattern() {
        _ if job.keeps_all() => None,
        Some(_) => Some(Array::allocate(device, Type::U32, bit_words(places))?),
        None => Some(Array::allocate(device, Type::Bool, places)?),
    };
    let count = marks.as_ref().filter(|_| own.pattern().is_none()).map(|_| device.allocate_zeroed(1, 8)).transpose()?;
    let (address, strides) = (
        |array| Array::address(array, device),
        if let Lookup::Strided { per_vector, per_index } = lookup { [per_vector, per_index] } else { [0; 2] },
    );
    let parameters = [
        &anchored.as_ref().map_or([0, 0, 0, 0, places as u64], |anchored| anchored.parameter)[..],
        &[address(own.present())?, own.width as u64, address(other_offsets.as_ref())?],
        &[
            address(searched.map(|pattern| &pattern.indices))?,
            address(other.present())?,
            strides[0] as u64,
            strides[1] as u64,
        ],
        &[(kept == EwiseKind::Filter { complemented: true }).into()],
        &rule.parameter,
        &[address(results.as_ref())?, address(marks.as_ref())?, count.as_ref().map_or(0, |count| count.address())],
    ];
    device.run(
        module.kernel(c"visit", &parameters.concat()).blocks(tile_blocks(places)).step("visit", places, "entries"),
    )?;

    let values = results.map_or_else(|| own.values.clone(), Values::Each);
    match (marks, own.pattern(), count) {
        (Some(marks), Some(pattern), _) => {
            let listed = Compressed { width: own.width, pattern: pattern.clone(), values };
            Ok(compact::kept(&positions, &listed, marks.device(device)?)?.into())
        }
        (Some(marks), _, Some(count)) => {
            Ok(Core::dense(own.vectors, own.width, marks, device.read::<u64>(&count, 0, 1)?[0] as usize, values))
        }
        _ => Ok(own.with_values(values)),
    }
}
