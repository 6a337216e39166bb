//! Launches `visit.cu`.

use super::compact::{Finish, compact};
use super::map::cast;
use super::pattern::{Positions, bit_words, tile_blocks};
use super::prelude::{common_offset, positioned, values};
use crate::Result;
use crate::algebra::{Function, Scalar, Type};
use crate::device::{Device, Source, Template};
use crate::matrix::{Array, Core, Kept, Layout, Lookup, Rule, Values, Visit, Wanted};

/// A [`Rule`] on the device.
pub(super) struct DeviceRule {
    /// The part of a prelude that `rule.cuh` needs, but for `Offset`.
    pub(super) prelude: Source,
    /// `Rule` in `rule.cuh`.
    pub(super) parameter: Vec<u64>,
    _labels: Vec<Option<Array>>,
}

pub(super) fn rule_prelude(rule: Option<(&Function, bool, Type)>, [own, other]: [Type; 2]) -> Source {
    placed_prelude(rule, [own, other], [false; 2])
}

/// The same, given whether positions come by row, and whether they have labels.
fn placed_prelude(
    rule: Option<(&Function, bool, Type)>,
    [own, other]: [Type; 2],
    [by_row, labelled]: [bool; 2],
) -> Source {
    let placeholder = Function::pick(Type::Bool, 1);
    let (function, flipped, output) = rule.unwrap_or((&placeholder, false, Type::Bool));
    let types = [("Own", own), ("Other", other), ("T", function.ty), ("Middle", function.output), ("Out", output)];
    let source = types.into_iter().fold(Source::new(Template::Visit), |source, (name, ty)| source.typed(name, ty));
    source
        .function("apply(T x, T y, long long row, long long col)", function.cuda())
        .constant("Flipped", flipped)
        .constant("Positional", function.is_positional())
        .constant("ByRow", by_row)
        .constant("Labelled", labelled)
        .constant("HasRule", rule.is_some())
}

impl DeviceRule {
    /// Unless `keeps_lone` ones, values that the rule does not read are not sent.
    pub(super) fn new(device: &Device, rule: Option<&Rule>, operands: [&Values; 2], keeps_lone: bool) -> Result<Self> {
        let unread = Values::Iso(Scalar::zero(rule.map_or(Type::Bool, |rule| rule.function.ty)));
        let operands = [0, 1].map(|side| {
            if rule.is_some_and(|rule| keeps_lone || rule.reads()[side]) { operands[side] } else { &unread }
        });
        let mut parameter = [values(device, operands[0])?, values(device, operands[1])?].concat();
        let axes = rule.filter(|rule| rule.function.is_positional()).map(|rule| &rule.axes);
        let labels = [0, 1]
            .map(|side| axes.and_then(|axes| axes[side].labels.as_ref()).map(|labels| Array::from(labels.to_vec())));
        let (layout, first_row) = rule.map_or((Layout::ByRow, 0), |rule| (rule.layout, rule.first_row));
        let firsts = layout.order(first_row, 0);
        parameter.extend([Array::address(labels[0].as_ref(), device)?, Array::address(labels[1].as_ref(), device)?]);
        parameter.extend([firsts.0, firsts.1]);
        let prelude = placed_prelude(
            rule.map(|rule| (&rule.function, rule.flipped, rule.output)),
            operands.map(Values::ty),
            [axes.is_some() && layout == Layout::ByRow, labels.iter().any(Option::is_some)],
        );
        Ok(Self { prelude, parameter, _labels: labels.into() })
    }
}

pub(super) fn source(offset: Type, rule: &Source, [own_dense, sure]: [bool; 2], lookup: Lookup, kept: Kept) -> Source {
    let lookup = match lookup {
        Lookup::Same => 0,
        Lookup::Search => 1,
        Lookup::Strided(_) => 2,
    };
    let kept = match kept {
        Kept::Both => 0,
        Kept::Either => 1,
        Kept::Passing { .. } => 2,
    };
    let source = positioned(Template::Visit, offset).and_prelude_of(rule).constant("OwnDense", own_dense);
    source.constant("LookupNumber", lookup).constant("KeptNumber", kept).constant("Sure", sure)
}

pub(crate) fn visit(device: &Device, job: &Visit<'_>) -> Result<Core> {
    let (Visit { own, other, lookup, kept, .. }, places) = (*job, job.own.places());
    let searched = other.pattern().filter(|_| lookup == Lookup::Search);
    let positions = Positions::new(device, common_offset([own].into_iter().chain(searched.map(|_| other)), 0))?;
    let rule = DeviceRule::new(device, job.rule, [&own.values, &other.values], kept == Kept::Either)?;
    let module = device.module(source(
        positions.offset,
        &rule.prelude,
        [own.pattern().is_none(), job.always_finds()],
        lookup,
        kept,
    ))?;

    let needs_slots = lookup != Lookup::Same || job.rule.is_some_and(|rule| rule.function.is_positional());
    let anchored = own.pattern().filter(|_| needs_slots).map(|pattern| positions.anchor(pattern)).transpose()?;
    let other_offsets = searched.map(|pattern| cast(device, &pattern.offsets, positions.offset)).transpose()?;
    let results = job.computes().map(|rule| Array::allocate(device, rule.output, places)).transpose()?;
    let marks = match own.pattern() {
        _ if job.keeps_all() => None,
        Some(_) => Some(Array::allocate(device, Type::U32, bit_words(places))?),
        None => Some(Array::allocate(device, Type::Bool, places)?),
    };
    let count = marks.as_ref().filter(|_| own.pattern().is_none()).map(|_| device.allocate_zeroed(1, 8)).transpose()?;
    let (address, strides) =
        (|array| Array::address(array, device), if let Lookup::Strided(strides) = lookup { strides } else { [0; 2] });
    let parameters = [
        &anchored.as_ref().map_or([0, 0, 0, 0, places as u64], |anchored| anchored.parameter)[..],
        &[address(own.present())?, own.width as u64, address(other_offsets.as_ref())?],
        &[
            address(searched.map(|pattern| &pattern.indices))?,
            address(other.present())?,
            strides[0] as u64,
            strides[1] as u64,
        ],
        &[(kept == Kept::Passing { complemented: true }).into()],
        &rule.parameter,
        &[address(results.as_ref())?, address(marks.as_ref())?, count.as_ref().map_or(0, |count| count.address())],
    ];
    device.run(
        module.kernel(c"visit", &parameters.concat()).blocks(tile_blocks(places)).step("visit", places, "entries"),
    )?;

    let values = results.map_or_else(|| own.values.clone(), Values::Each);
    match (marks, own.pattern(), count) {
        (Some(marks), Some(pattern), _) => {
            let finish = Finish::copy(positions.offset, &values);
            let (pattern, values) =
                compact(&positions, (pattern, values), marks.device(device)?, finish, Wanted::Everything)?;
            Ok(Core::compressed(own.width, pattern, values))
        }
        (Some(marks), _, Some(count)) => {
            Ok(Core::dense(own.vectors, own.width, (marks, device.read::<u64>(&count, 0, 1)?[0] as usize), values))
        }
        _ => Ok(own.with_values(values)),
    }
}
