//! A product of bitmaps on the CPU, by the kernels for full matrices.
//!
//! The holes of the operands are padded with the monoid's neutral value. In most semirings a term with that value changes
//! no sum, so the padded product has the right value wherever the true one has an entry, and `overlap` finds where that
//! is. It does not hold for every value, since zero times infinity is NaN, so the operands' values are checked first.

mod overlap;

use self::overlap::Overlap;
use super::PlannedProduct;
use crate::Result;
use crate::algebra::{Coordinates, DynSemiring, Operands, Plus, Scalar, Side, Terminal};
use crate::exec::{Context, Placement, ewise, strided};
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, Scratch};
use crate::storage::{Compressed, Core, Storage, Values};

/// The values whose terms are checked at a time.
const BATCH: usize = 1024;
/// Padding pays if there are this many dot products for each row of A and each column of B.
const MIN_DOTS_PER_VECTOR: usize = 1;

/// True if both operands are dense, one has holes, and the semiring is one in which padding is harmless as a rule.
pub(super) fn may_serve(context: Context<'_>, a: &Storage, b: &Storage, semiring: &DynSemiring) -> bool {
    let have_holes = a.is_dense() && b.is_dense() && !(a.is_complete() && b.is_complete());
    let has_values = a.core.values.each().is_some() || b.core.values.each().is_some();
    let is_suitable = semiring.add.terminal != Terminal::Always && semiring.has_cheap_terms();
    if !matches!(context.placement, Placement::Cpu) || !have_holes || !has_values || !is_suitable {
        return false;
    }
    let one = Values::Iso(Scalar::TRUE.cast(semiring.ty()));
    let is_harmless =
        |matrix: &Storage, side| matrix.is_complete() || matches!(vanishes(semiring, side, &one), Ok(true));
    is_harmless(a, Side::Left) && is_harmless(b, Side::Right)
}

/// The product by a GEMM, or `None` if the operands' values forbid padding. Both are dense and have entries.
pub(super) fn gemm(context: Context<'_>, product: &PlannedProduct) -> Result<Option<Storage>> {
    let Some(padded) = pad(product)? else { return Ok(None) };
    let whole = strided::gemm(context, &padded.a, &padded.b, &product.semiring)?;
    let overlap = Overlap::of(context, &product.a, &product.b)?;
    if overlap.is_everywhere() {
        return Ok(Some(whole));
    }
    let (present, nnz) = overlap.bitmap()?;
    let Core { vectors, width, values, .. } = whole.core.clone();
    Ok(Some(whole.with_core(Core::dense(vectors, width, present, nnz, values))))
}

/// The same dot products with full operands, and those of their positions that have a term. It is `None` if padding
/// cannot serve, or would not pay.
pub(super) fn dots(
    context: Context<'_>,
    product: &PlannedProduct,
    positions: &Storage<Compressed>,
) -> Result<Option<(PlannedProduct, Storage<Compressed>)>> {
    let PlannedProduct { a, b, semiring, .. } = product;
    let pays = positions.core.nnz() >= MIN_DOTS_PER_VECTOR * (a.core.vectors + b.core.vectors);
    if !pays || !may_serve(context, a, b, semiring) {
        return Ok(None);
    }
    let Some(padded) = pad(product)? else { return Ok(None) };
    let overlap = Overlap::of(context, a, b)?;
    if overlap.is_everywhere() {
        return Ok(Some((padded, positions.clone())));
    }
    let with_terms = ewise::keep_flagged(context, &positions.clone().into(), overlap.flags_at(positions)?)?;
    Ok(Some((padded, context.compressed(&with_terms)?)))
}

/// The product with full operands, unless a term with the padding could change a sum.
fn pad(product: &PlannedProduct) -> Result<Option<PlannedProduct>> {
    let semiring = &product.semiring;
    let padded = |matrix: &Storage| matrix.clone().padded(semiring.add.neutral);
    let a = padded(&product.a)?;
    let b = if product.b.core.is(&product.a.core) { product.b.with_core(a.core.clone()) } else { padded(&product.b)? };
    for (original, side, other) in [(&product.a, Side::Left, &b), (&product.b, Side::Right, &a)] {
        if !original.is_complete() && !vanishes(semiring, side, &other.core.values)? {
            return Ok(None);
        }
    }
    Ok(Some(PlannedProduct { a, b, ..product.clone() }))
}

/// True if the padding, as the multiplier's operand on `side`, gives a term with each of `values` that changes no sum.
///
/// Such a term is the neutral value itself. In a sum of floats it may be a zero of either sign, so a sum whose own terms
/// are all -0.0 may lose its sign, as it may in any GEMM.
fn vanishes(semiring: &DynSemiring, side: Side, values: &Values) -> Result<bool> {
    let DynSemiring { add, multiply, .. } = semiring;
    let is_float_sum = add.function.is::<Plus>() && add.ty().rounds();
    let size = add.ty().size();
    let check_piece = |room: &mut [Scratch; 4], piece: &[u8]| {
        let [paddings, wanted, terms, sums] = room.each_mut().map(|room| room.take(piece.len().min(BATCH * size)));
        host::fill(add.neutral.bytes(), paddings);
        host::fill(if is_float_sum { add.identity.bytes() } else { add.neutral.bytes() }, wanted);
        piece.chunks(BATCH * size).all(|batch| {
            let len = batch.len();
            let operands = Operands::ordered(&paddings[..len], batch, side == Side::Right);
            multiply.apply_batch(Cpu::PORTABLE, &mut terms[..len], operands, Coordinates::UNUSED);
            if !is_float_sum {
                return terms[..len] == wanted[..len];
            }
            add.function.apply_each(&mut sums[..len], &terms[..len], &wanted[..len]);
            sums[..len] == wanted[..len]
        })
    };
    let pieces = values.host()?.bytes.chunks(GRAIN * size);
    Ok(!host::map_each_with(pieces, Default::default, check_piece).contains(&false))
}
