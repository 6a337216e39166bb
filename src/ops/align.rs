//! Turns `C<M> = A*B` into a [`Dot3`]: rows of A against columns of B, numbered alike, in the semiring's type.

use super::runner::Runner;
use crate::Result;
use crate::algebra::{Element, Semiring};
use crate::cpu::{Excluded, product_pattern};
use crate::matrix::{Array, Axis, Core, Dot3, Dots, Keep, Layout, Mask, Operand, Pattern, Storage};

/// A product ready for a back end.
pub(super) struct Aligned<T> {
    /// The positions to compute. The result takes its layout and axes.
    pub(super) frame: Storage,
    /// `None` if the result is sure to be empty.
    pub(super) job: Option<Dot3<T>>,
}

pub(super) fn align<T: Element>(
    runner: Runner<'_>,
    [a, b]: [&Storage; 2],
    mask: Option<&Mask>,
    ring: Semiring<T>,
) -> Result<Aligned<T>> {
    let typed = |operand: &Storage| {
        runner.cast::<T>(&operand.core.values).map(|values| operand.with_core(operand.core.with_values(values)))
    };
    let typed_a = typed(a)?;
    let typed_b = if a.core.is(&b.core) { b.with_core(typed_a.core.clone()) } else { typed(b)? };

    let rows = in_layout(runner, &typed_a, Layout::ByRow)?;
    let cols = match typed_a.core.is(&typed_b.core) && (a.layout, b.layout) == (Layout::ByColumn, Layout::ByRow) {
        true => typed_b.with_transposed_core(rows.core.clone()),
        false => in_layout(runner, &typed_b, Layout::ByColumn)?,
    };
    let (width, [row_table, col_table]) = rows.minor.common_numbering(&cols.minor)?;
    let (rows, cols) = (renumbered(runner, rows, width, row_table)?, renumbered(runner, cols, width, col_table)?);

    let allowed = mask
        .map(|mask| runner.select(&mask.storage.core, Keep::True).map(|core| mask.storage.with_core(core)))
        .transpose()?;
    let frame = match allowed {
        Some(allowed) if mask.is_some_and(|mask| !mask.complemented) => allowed,
        excluded => reachable(&rows, &cols, excluded)?,
    };
    let empty = [&frame, &rows, &cols].iter().any(|storage| storage.core.entries() == 0);
    let (near, far) = frame.layout.order(rows, cols);
    let operand = |storage: Storage, axis: &Axis| {
        Ok::<_, crate::Error>(Operand { picks: axis.slots_in(&storage.major)?, core: storage.core })
    };
    let job = match frame.core.pattern() {
        Some(mask) if !empty => Some(Dot3 {
            dots: Dots {
                mask: mask.clone(),
                mask_width: frame.core.width,
                near: operand(near, &frame.major)?,
                far: operand(far, &frame.minor)?,
            },
            ring,
            flipped: frame.layout == Layout::ByColumn,
        }),
        _ => None,
    };
    Ok(Aligned { frame, job })
}

pub(super) fn in_layout(runner: Runner<'_>, matrix: &Storage, layout: Layout) -> Result<Storage> {
    Ok(if matrix.layout == layout {
        matrix.clone()
    } else {
        matrix.with_transposed_core(runner.transpose(&matrix.core)?)
    })
}

/// The same vectors, `width` wide, with each index replaced by its item of `table`. The minor axis is left plain.
fn renumbered(runner: Runner<'_>, matrix: Storage, width: usize, table: Option<Array>) -> Result<Storage> {
    let (Some(table), Some(pattern)) = (table, matrix.core.pattern()) else { return Ok(matrix) };
    let pattern = Pattern { offsets: pattern.offsets.clone(), indices: runner.gather(&table, &pattern.indices)? };
    let core = Core::compressed(width, pattern, matrix.core.values.clone());
    Ok(Storage { minor: Axis::plain(width as u64), ..matrix.with_core(core) })
}

/// The positions where a row and a column have an index in common, less those that are `excluded`.
fn reachable(rows: &Storage, cols: &Storage, excluded: Option<Storage>) -> Result<Storage> {
    let (vectors, width) = (rows.core.vectors, cols.core.vectors);
    let (left, right) =
        (rows.core.without_values().to_compressed()?, cols.core.without_values().transposed()?.to_compressed()?);
    let excluded = excluded.map(|mask| mask.to_layout(Layout::ByRow)).transpose()?;
    let tables = excluded
        .as_ref()
        .map(|mask| Ok::<_, crate::Error>([rows.major.slots_in(&mask.major)?, mask.minor.slots_in(&cols.major)?]));
    let [vector_table, index_table] = tables.transpose()?.unwrap_or_default();
    let excluded = match excluded.as_ref().and_then(|mask| mask.core.pattern()) {
        Some(pattern) => Some(Excluded {
            pattern: pattern.host()?,
            vectors: vector_table.as_ref().map(Array::host).transpose()?,
            indices: index_table.as_ref().map(Array::host).transpose()?,
        }),
        None => None,
    };
    let core = match (left.pattern(), right.pattern()) {
        (Some(own), Some(other)) if own.entries().min(other.entries()) > 0 => {
            Core::compressed(width, product_pattern(own, other, width, excluded)?, left.values.clone())
        }
        _ => Core::empty::<bool>(vectors, width)?,
    };
    Ok(Storage { layout: Layout::ByRow, major: rows.major.clone(), minor: cols.major.clone(), core })
}
