//! Element-wise operations. `emult` also serves apply, select and masking, and `union` is eWiseAdd.

mod emult;
mod union;

pub(super) use emult::emult;
pub(super) use union::{merge, scatter};

use super::common::{LoneValues, OperatorVariant, Signature};
use crate::algebra::{DynMonoid, Function, Side, Type};
use crate::device::Source;
use crate::kernel::EwiseKind;

/// The sources that mask a matrix of the monoid's type, and that update one by replacing or by accumulating with it.
pub(super) fn sources(offset: Type, monoid: &DynMonoid) -> Vec<Source> {
    let ty = monoid.ty();
    let operator = |function: Function, lone| {
        let signature = Signature { function, flipxy: false, output: function.output };
        OperatorVariant::new(Some(signature), ty, ty, lone)
    };
    let masking = EwiseKind::Filter { complemented: false };
    let structural_mask = OperatorVariant::new(None, ty, ty, LoneValues::Dropped);
    let mut sources = emult::sources(offset, &structural_mask, masking);
    if ty.check_cast(Type::Bool).is_ok() {
        let valued_mask = operator(Function::pick(Type::Bool, Side::Right), LoneValues::Dropped);
        sources.extend(emult::sources(offset, &valued_mask, masking));
    }
    let accumulate = operator(monoid.function, LoneValues::Kept);
    let replace = operator(Function::pick(ty, Side::Right), LoneValues::Kept);
    sources.extend(emult::sources(offset, &accumulate, EwiseKind::Intersection));
    sources.extend(emult::sources(offset, &accumulate, EwiseKind::Union));
    sources.push(union::source(offset, &accumulate));
    sources.push(union::source(offset, &replace));
    sources
}
