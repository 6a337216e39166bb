//! Declares a rule to `rule.cuh`, and gives it its parameter.

use super::prelude::values;
use crate::Result;
use crate::algebra::{Function, Scalar, Side, Type};
use crate::device::{Device, Source, Template};
use crate::kernel::EwiseOp;
use crate::storage::{Array, Layout, Values};

/// A [`EwiseOp`] on the device.
pub(super) struct DeviceRule {
    /// The part of a prelude that `rule.cuh` needs, but for `Offset`.
    pub(super) prelude: Source,
    /// `EwiseOp` in `rule.cuh`.
    pub(super) parameter: Vec<u64>,
    _labels: Vec<Option<Array>>,
}

/// The flags say whether positions come by row, and whether they have labels.
pub(super) fn rule_prelude(
    rule: Option<(&Function, bool, Type)>,
    [own, other]: [Type; 2],
    [by_row, labelled]: [bool; 2],
) -> Source {
    let placeholder = Function::pick(Type::Bool, Side::Right);
    let (function, flipxy, output) = rule.unwrap_or((&placeholder, false, Type::Bool));
    let types = [("Own", own), ("Other", other), ("T", function.ty), ("Middle", function.output), ("Out", output)];
    let source = types.into_iter().fold(Source::new(Template::Visit), |source, (name, ty)| source.typed(name, ty));
    source
        .function("apply(T x, T y, long long row, long long col)", function.cuda())
        .constant("Flipped", flipxy)
        .constant("Positional", function.is_positional())
        .constant("ByRow", by_row)
        .constant("Labelled", labelled)
        .constant("HasRule", rule.is_some())
}

impl DeviceRule {
    /// Unless `keeps_lone` ones, values that the rule does not read are not sent.
    pub(super) fn new(
        device: &Device,
        rule: Option<&EwiseOp>,
        operands: [&Values; 2],
        keeps_lone: bool,
    ) -> Result<Self> {
        let unread = Values::Iso(Scalar::zero(rule.map_or(Type::Bool, |rule| rule.function.ty)));
        let operands = [0, 1].map(|side| {
            if rule.is_some_and(|rule| keeps_lone || [rule.reads_scanned(), rule.reads_probed()][side]) {
                operands[side]
            } else {
                &unread
            }
        });
        let mut parameter = [values(device, operands[0])?, values(device, operands[1])?].concat();
        let axes = rule.filter(|rule| rule.function.is_positional()).map(|rule| [&rule.major, &rule.minor]);
        let labels = [0, 1]
            .map(|side| axes.and_then(|axes| axes[side].hyperlist.as_ref()).map(|labels| Array::from(labels.to_vec())));
        let (layout, first_row) = rule.map_or((Layout::ByRow, 0), |rule| (rule.layout, rule.first_row));
        let firsts = layout.order(first_row, 0);
        parameter.extend([Array::address(labels[0].as_ref(), device)?, Array::address(labels[1].as_ref(), device)?]);
        parameter.extend([firsts.0, firsts.1]);
        let prelude = rule_prelude(
            rule.map(|rule| (&rule.function, rule.flipxy, rule.output)),
            operands.map(Values::ty),
            [axes.is_some() && layout == Layout::ByRow, labels.iter().any(Option::is_some)],
        );
        Ok(Self { prelude, parameter, _labels: labels.into() })
    }
}
