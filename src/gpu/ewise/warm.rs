//! The element-wise kernels that `cache warm` covers. A chain's source follows from its job, so this makes small jobs.

use super::merge::SetOperation;
use super::{filter, places, scatter, tiles};
use crate::algebra::{DynMonoid, Function, Scalar, Side, Type};
use crate::device::Source;
use crate::gpu::common::{LoneValues, OperatorVariant, Signature};
use crate::host::Items;
use crate::kernel::{Chain, Ewise, EwiseKind, EwiseOp, Lookup};
use crate::storage::{Array, Core, Pattern, Values};

/// The sources that mask a matrix of the monoid's type, and that update one by replacing or by accumulating with it.
pub(in crate::gpu) fn sources(offset: Type, monoid: &DynMonoid) -> Vec<Source> {
    let ty = monoid.ty();
    let mut sources = vec![tiles::cut_source(offset)];
    for complemented in [false, true] {
        let kind = EwiseKind::Filter { complemented };
        sources.extend(chains(ty, kind, None));
        if ty.check_cast(Type::Bool).is_ok() {
            sources.extend(chains(ty, kind, Some(Function::pick(Type::Bool, Side::Right))));
        }
    }
    sources.extend(chains(ty, EwiseKind::Intersection, Some(monoid.function)));
    sources.extend(chains(ty, EwiseKind::Union, Some(monoid.function)));

    let operator = |function: Option<Function>, lone| {
        let signature = function.map(|function| Signature { function, flipxy: false, output: function.output });
        OperatorVariant::new(signature, ty, ty, lone)
    };
    for function in [None, Some(Function::pick(ty, Side::Left)), Some(monoid.function)] {
        sources.push(SetOperation::Intersection.source(offset, &operator(function, LoneValues::Dropped)));
    }
    if ty.check_cast(Type::Bool).is_ok() {
        let is_true = operator(Some(Function::pick(Type::Bool, Side::Right)), LoneValues::Kept);
        sources.push(SetOperation::Filter.source(offset, &is_true));
    }
    for function in [monoid.function, Function::pick(ty, Side::Right)] {
        let operator = operator(Some(function), LoneValues::Kept);
        sources.push(SetOperation::Union.source(offset, &operator));
        sources.push(scatter::source(offset, &operator));
    }
    sources
}

/// The sources of one step on operands in every pair of formats.
fn chains(ty: Type, kind: EwiseKind, function: Option<Function>) -> Vec<Source> {
    let op = function.map(EwiseOp::on_values);
    let values = Values::Each(Array::new(ty, Items::Words(Vec::new(), 0)));
    let pattern = Pattern { offsets: vec![0_u32, 1].into(), indices: vec![0_u32].into() };
    let compressed = Core::compressed(2, pattern, values.clone());
    let iso = compressed.with_values(Values::Iso(Scalar::TRUE));
    let bitmap = || Core::dense(1, 2, vec![true, false].into(), 1, values.clone());
    let full = Core::full(1, 2, values.clone());

    let mut pairs = Vec::new();
    for scanned in [bitmap(), full.clone()] {
        pairs.extend([bitmap(), full.clone()].map(|probed| (scanned.clone(), probed, Lookup::Same)));
    }
    if kind != EwiseKind::Union {
        pairs.push((compressed.clone(), compressed.clone(), Lookup::Search));
        pairs.push((compressed.clone(), compressed.clone(), Lookup::Same));
        pairs.push((compressed.clone(), bitmap(), Lookup::BY_VECTOR));
        pairs.push((compressed.clone(), full, Lookup::BY_VECTOR));
    }
    if kind == (EwiseKind::Filter { complemented: false }) {
        // These find the true entries of a mask, and compress a bitmap.
        pairs.push((iso, compressed.clone(), Lookup::Same));
        pairs.push((compressed, bitmap(), Lookup::Same));
    }
    let source = |(scanned, probed, lookup): &(Core, Core, Lookup)| {
        let chain = Chain::from(&Ewise { scanned, probed, lookup: *lookup, kind, op: op.as_ref() });
        if scanned.pattern().is_some() && !chain.keeps_all() { filter::source(&chain) } else { places::source(&chain) }
    };
    pairs.iter().map(source).collect()
}
