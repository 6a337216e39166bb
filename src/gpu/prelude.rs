//! Declares types and operators to the templates.

use crate::algebra::{Element, Reducer, Terminal, Type, cuda_literal};
use crate::device::{Source, Template};

/// A source whose positions are of type `offset`.
pub(super) fn positioned(template: Template, offset: Type) -> Source {
    Source::new(template).alias("Offset", offset.cuda())
}

/// The unsigned type as large as `ty`, so that kernels which only move values are compiled once for each size.
pub(super) fn carrier(ty: Type) -> Type {
    match ty.size() {
        1 => Type::U8,
        2 => Type::U16,
        4 => Type::U32,
        _ => Type::U64,
    }
}

/// Adds what `sum.cuh` needs.
pub(super) fn with_monoid<T: Element>(source: Source, monoid: &Reducer<T>) -> Source {
    let terminal = if let Terminal::At(value) = monoid.terminal { Some(value) } else { None };
    let returning = |value| format!("return {};", cuda_literal::<T>(value));
    source
        .alias("T", T::TYPE.cuda())
        .function("add(T x, T y)", (monoid.operator.formula)().body)
        .function("neutral()", returning(monoid.neutral()))
        .function("terminal()", returning(terminal.unwrap_or(T::ZERO)))
        .constant("HasTerminal", terminal.is_some())
        .constant("AnyTermEnds", monoid.terminal == Terminal::Always)
}
