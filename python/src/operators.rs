//! Operators by name, and the types that they compute in.

use maskmul::algebra::{Dynamic, IntoOperator, IntoUnary, Operator, Reducer, Semiring, Type, Unary};
use maskmul::{Indices, Result};
use pyo3::prelude::*;

use crate::arrays::{Array, first, with_items};

/// What `named` gives for `ty`. An operator that only `bool` has, such as `lor`, computes in `bool` whatever it is given.
fn on_type_or_bool<Named>(ty: Type, named: impl Fn(Type) -> Result<Named>) -> Result<Named> {
    named(ty).or_else(|unknown| named(Type::Bool).map_err(|_| unknown))
}

/// The semiring in the `asked` type, or else in the one that holds both operands. It counts and numbers in `i64`.
pub(crate) fn semiring(name: &str, operands: Type, asked: Option<Type>) -> Result<Semiring<Dynamic>> {
    if let Some(ty) = asked {
        return Semiring::named(name, ty);
    }
    let (_, multiplier) = name.split_once(['_', '.']).unwrap_or_default();
    let reads_no_value =
        ["pair", "oneb", "firsti", "firstj", "secondi", "secondj"].contains(&multiplier.trim_end_matches('1'));
    on_type_or_bool(if reads_no_value { Type::I64 } else { operands }, |ty| Semiring::named(name, ty))
}

pub(crate) fn monoid(name: &str, entries: Type) -> Result<Reducer<Dynamic>> {
    on_type_or_bool(entries, |ty| Reducer::named(name, ty))
}

/// The type that a monoid computes in for entries of this type.
pub(crate) fn monoid_type(name: &str, entries: Type) -> Result<Type> {
    on_type_or_bool(entries, |ty| Reducer::named(name, ty).map(|_| ty))
}

/// What an operator on one entry is given besides. A scalar is an array of one item.
#[derive(FromPyObject)]
pub(crate) struct Fixed(Option<i64>, Option<Array>, Option<Array>);

/// A unary operator, perhaps with a parameter, or a binary one with its left or its right operand fixed.
pub(crate) fn unary(name: &str, entries: Type, Fixed(parameter, left, right): Fixed) -> Result<Unary<Dynamic>> {
    match (left, right) {
        (Some(left), _) => with_items!(left, left: T => {
            Ok(IntoOperator::<T>::left(Operator::named(name, type_of::<T>())?, first(left)).into_unary())
        }),
        (None, Some(right)) => with_items!(right, right: T => {
            Ok(IntoOperator::<T>::right(Operator::named(name, type_of::<T>())?, first(right)).into_unary())
        }),
        (None, None) => {
            // As in NumPy, a function such as `sqrt` takes integers as floats.
            let unary = Unary::named(name, entries)
                .or_else(|unknown| Unary::named(name, entries.promote(Type::F64)).map_err(|_| unknown))?;
            Ok(parameter.map_or(unary, |parameter| unary.with(parameter)))
        }
    }
}

fn type_of<T: maskmul::algebra::Element>() -> Type {
    T::TYPE
}

/// Some rows or columns: all of them, a range, or an array of `uint64`.
#[derive(FromPyObject)]
pub(crate) enum Selection {
    Range(u64, u64),
    List(Array),
}

pub(crate) fn indices(selection: Option<Selection>) -> Indices {
    match selection {
        None => (..).into(),
        Some(Selection::Range(start, end)) => (start..end).into(),
        Some(Selection::List(list)) => list.items::<u64>().as_ref().into(),
    }
}
