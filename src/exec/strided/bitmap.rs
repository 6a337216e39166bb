//! Reductions and broadcasts of a bitmap on the CPU. Its values and its flags are each a full matrix, so it needs no indices.

use super::{broadcast, reduce_full};
use crate::Result;
use crate::algebra::{DynMonoid, Function, Land, Lor, Scalar, Type};
use crate::exec::Context;
use crate::host::{self, GRAIN};
use crate::storage::{Core, Layout, Storage, Values};

/// A bitmap with more places than this for each entry is better compressed.
const MAX_PLACES_PER_ENTRY: usize = 4;

/// True if a matrix is dense, and has enough entries for a pass over all its places to pay. A record's operator is any
/// Rust code, so it must not be given what a hole holds.
pub(in crate::exec) fn suits_bitmap_pass(context: Context<'_>, matrix: &Storage) -> bool {
    context.kernels.traits().uses_host_memory
        && matrix.is_dense()
        && matrix.core.places() / MAX_PLACES_PER_ENTRY <= matrix.core.nnz()
        && matrix.ty().check_cast(Type::Bool).is_ok()
}

/// As [`reduce_full`], for a bitmap. The monoid must have a neutral value, which `any` does not.
pub(in crate::exec) fn reduce_bitmap(
    context: Context<'_>,
    matrix: &Storage,
    layout: Layout,
    monoid: &DynMonoid,
) -> Result<Storage> {
    let sums = reduce_full(context, &matrix.clone().padded(monoid.neutral)?, layout, monoid)?;
    with_flags(&sums, &reduce_full(context, &flags_of(matrix), layout, &DynMonoid::of::<bool, Lor>())?)
}

/// As [`broadcast`], where the matrix or the column is a bitmap, or both are.
pub(in crate::exec) fn broadcast_bitmap(
    context: Context<'_>,
    matrix: &Storage,
    column: &Storage,
    layout: Layout,
    function: Function,
) -> Result<Storage> {
    let values = broadcast(context, matrix, column, layout, function)?;
    if column.is_complete() {
        return Ok(matrix.with_values(values.core.values));
    }
    let both = Function::binary::<bool, Land>();
    with_flags(&values, &broadcast(context, &flags_of(matrix), &flags_of(column), layout, both)?)
}

/// The full matrix that is true where a dense one has an entry.
fn flags_of(matrix: &Storage) -> Storage {
    let flags = matrix.core.present().cloned().map_or(Values::Iso(Scalar::TRUE), Values::Each);
    matrix.with_core(Core::full(matrix.core.vectors, matrix.core.width, flags))
}

/// The entries of a full matrix at which `flags`, which is full and not iso, is true.
fn with_flags(matrix: &Storage, flags: &Storage) -> Result<Storage> {
    let present = flags.core.values.each().expect("the flags came from a bitmap").clone();
    let nnz = host::map_each(present.bytes()?.chunks(GRAIN), host::count_set).into_iter().sum();
    let Core { vectors, width, values, .. } = matrix.core.clone();
    Ok(matrix.with_core(Core::dense(vectors, width, present, nnz, values)))
}
