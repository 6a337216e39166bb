//! The plain loops that apply one operator to a batch of values, which the compiler vectorises where it can.

use crate::algebra::{BinaryOp, Coordinates, Element, IndexOp, Numeric, Operands, RecordOp, UnaryOp};
use crate::host::{typed, typed_mut};

/// Fills its first argument from as many operands and, if the operator is positional, as many rows and columns.
pub(in crate::algebra) type ElementLoop = fn(&mut [u8], Operands<&[u8]>, Coordinates<'_>);

#[inline(always)]
fn map_pairs<T: Element>(out: &mut [u8], xs: &[u8], ys: &[u8], apply: impl Fn(T, T) -> T) {
    let operands = typed::<T::Pod>(xs).iter().zip(typed::<T::Pod>(ys));
    for (result, (&x, &y)) in typed_mut(out).iter_mut().zip(operands) {
        *result = apply(T::from_pod(x), T::from_pod(y)).to_pod();
    }
}

pub(in crate::algebra) fn binary<T: Numeric, Op: BinaryOp<T>>(
    out: &mut [u8],
    operands: Operands<&[u8]>,
    _: Coordinates<'_>,
) {
    map_pairs::<T>(out, operands.x, operands.y, Op::apply);
}

pub(in crate::algebra) fn unary<T: Numeric, Op: UnaryOp<T>>(
    out: &mut [u8],
    operands: Operands<&[u8]>,
    _: Coordinates<'_>,
) {
    map_pairs::<T>(out, operands.x, operands.x, |x, _| Op::apply(x));
}

pub(in crate::algebra) fn record<T: Element, Op: RecordOp<T>>(
    out: &mut [u8],
    operands: Operands<&[u8]>,
    _: Coordinates<'_>,
) {
    map_pairs::<T>(out, operands.x, operands.y, Op::apply);
}

pub(in crate::algebra) fn indexed<T: Numeric, Op: IndexOp<T>>(
    out: &mut [u8],
    operands: Operands<&[u8]>,
    at: Coordinates<'_>,
) {
    let values = typed::<T::Pod>(operands.x).iter().zip(typed::<T::Pod>(operands.y));
    let coordinates = at.rows.iter().zip(at.cols);
    for (result, ((&x, &y), (&row, &col))) in typed_mut(out).iter_mut().zip(values.zip(coordinates)) {
        *result = Op::apply(T::from_pod(x), row, col, T::from_pod(y)).to_pod();
    }
}

/// Copies `x`, whatever its type.
pub(in crate::algebra) fn first(out: &mut [u8], operands: Operands<&[u8]>, _: Coordinates<'_>) {
    out.copy_from_slice(&operands.x[..out.len()]);
}

/// Copies `y`, whatever its type.
pub(in crate::algebra) fn second(out: &mut [u8], operands: Operands<&[u8]>, _: Coordinates<'_>) {
    out.copy_from_slice(&operands.y[..out.len()]);
}
