//! The dense product over any semiring, blocked for the caches (Goto and van de Geijn, 2008).
//!
//! A thread takes a band of rows. It packs a block of each operand into panels, and adds their terms to a tile of
//! sums that stays in registers. Every sum takes its terms in order, so the bands do not affect it.

use std::ops::Range;

use super::gemm::{Operand, Product, Scales};
use crate::algebra::{DynSemiring, Function, Tile, Type};
use crate::host::simd::Cpu;
use crate::host::{self, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::BlasLayout;

/// The most rows and columns of a block of sums, which stays in L2.
pub(super) const BLOCK_ROWS: usize = 192;
const BLOCK_COLUMNS: usize = 512;
/// The terms that a panel in L1 has for each sum.
const BLOCK_TERMS: usize = 128;

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Workspace {
    packed_a: Scratch,
    packed_b: Scratch,
    sums: Scratch,
    spare: Spare,
}

/// Two buffers for the operands and results of an operator's loop.
#[derive(Default)]
struct Spare {
    first: Scratch,
    second: Scratch,
}

/// Computes these rows of the product. `out` begins at the first of them.
pub(super) fn multiply_band(
    cpu: Cpu,
    product: &Product<'_>,
    rows: Range<usize>,
    workspace: &mut Workspace,
    out: &mut [u8],
) {
    let Workspace { packed_a, packed_b, sums, spare } = workspace;
    let semiring = product.semiring;
    let size = semiring.ty().size();
    let width = Tile::columns(size);
    let height = rows.len().next_multiple_of(Tile::ROWS);
    let panel_bytes = height * width * size;
    // A float minimum or maximum starts as NaN, and is quicker once it is a number. So its first term goes alone.
    let starts_as_nan = semiring.ty().is_float() && semiring.add.neutral.cast(Type::F64).get::<f64>().is_nan();
    let lone_terms = usize::from(starts_as_nan);

    for columns in host::ranges(0..product.cols, BLOCK_COLUMNS) {
        // The sums are in panels as wide as a tile. Those past the edges of the result are dropped.
        let sums = sums.take(columns.len().div_ceil(width) * panel_bytes);
        host::fill(semiring.add.neutral.bytes(), sums);
        for terms in host::ranges(0..lone_terms, 1).chain(host::ranges(lone_terms..product.terms, BLOCK_TERMS)) {
            let left = packed_a.take(height * terms.len() * size);
            let right = packed_b.take(terms.len() * width * size);
            pack(product.a, size, rows.clone(), terms.clone(), terms.len(), left);
            for (panel, sums) in host::ranges(columns.clone(), width).zip(sums.chunks_mut(panel_bytes)) {
                pack(product.b, size, terms.clone(), panel, width, right);
                let tile = Tile { left, right, sums };
                match semiring.fused {
                    Some(loops) => (loops.tiles)(cpu, tile),
                    None => add_terms(semiring, tile, rows.len(), spare),
                }
            }
        }
        for (panel, sums) in host::ranges(columns, width).zip(sums.chunks(panel_bytes)) {
            for (row, sums) in sums.chunks(width * size).take(rows.len()).enumerate() {
                let out = &mut out[(row * product.out_leading + panel.start) * size..][..panel.len() * size];
                let sums = &sums[..out.len()];
                match product.scales {
                    Some(scales) => store_scaled(semiring, scales, sums, spare, out),
                    None => out.copy_from_slice(sums),
                }
            }
        }
    }
}

/// Copies a block of a matrix to rows that begin `width` apart. Each is filled up with its last value, so that an
/// operator never sees one that no operand has.
fn pack(matrix: Operand<'_>, size: usize, rows: Range<usize>, cols: Range<usize>, width: usize, out: &mut [u8]) {
    let BlasLayout { by_row, leading } = matrix.layout;
    let (row_stride, col_stride) = if by_row { (leading, 1) } else { (1, leading) };
    with_same_size_type!(size, C => {
        for (row, packed) in rows.zip(typed_mut::<C>(out).chunks_mut(width)) {
            let values = &typed::<C>(matrix.values)[row * row_stride + cols.start * col_stride..];
            host::copy_strided(values, col_stride, &mut packed[..cols.len()]);
            let last = packed[cols.len() - 1];
            packed[cols.len()..].fill(last);
        }
    })
}

/// Does what [`Tile`] asks, for a semiring that has no fused loop. All the terms of one row of sums are made together, as
/// lines of the tile's width. Half of the lines are then added to the other half, until one is left.
fn add_terms(semiring: &DynSemiring, Tile { left, right, sums }: Tile<'_>, rows: usize, spare: &mut Spare) {
    let size = semiring.ty().size();
    let line = Tile::columns(size) * size;
    let term_count = right.len() / line;
    for (factors, sums) in left.chunks(term_count * size).zip(sums.chunks_mut(line)).take(rows) {
        let mut lines = spare.first.take(right.len() + line);
        let mut other = spare.second.take(right.len() + line);
        for (copies, factor) in other.chunks_mut(line).zip(factors.chunks(size)) {
            host::fill(factor, copies);
        }
        // The sums come first, so that `any` prefers a term to their starting value.
        lines[..line].copy_from_slice(sums);
        apply(&semiring.multiply, &other[..right.len()], right, &mut lines[line..]);
        while lines.len() > line {
            // Of an odd number of lines, the middle one is kept as it is.
            let paired = lines.len() / line / 2 * line;
            let kept = lines.len() - paired;
            apply(&semiring.add.function, &lines[..paired], &lines[kept..], &mut other[..paired]);
            other[paired..kept].copy_from_slice(&lines[paired..kept]);
            (lines, other) = (&mut other[..kept], lines);
        }
        sums.copy_from_slice(lines);
    }
}

/// Sets `out` to `alpha * sums + beta * out`.
fn store_scaled(
    semiring: &DynSemiring,
    Scales { alpha, beta }: Scales,
    sums: &[u8],
    spare: &mut Spare,
    out: &mut [u8],
) {
    let copies = spare.first.take(sums.len());
    host::fill(alpha.bytes(), copies);
    // As in BLAS, a beta of zero means that the old values are not read, so a NaN among them does not spread.
    if !beta.is_true() {
        return apply(&semiring.multiply, copies, sums, out);
    }
    let (scaled_sums, scaled_old) = spare.second.take(2 * sums.len()).split_at_mut(sums.len());
    apply(&semiring.multiply, copies, sums, scaled_sums);
    host::fill(beta.bytes(), copies);
    apply(&semiring.multiply, copies, out, scaled_old);
    apply(&semiring.add.function, scaled_sums, scaled_old, out);
}

/// Applies a function that reads no position to each pair of values.
fn apply(function: &Function, xs: &[u8], ys: &[u8], out: &mut [u8]) {
    function.apply_each(out, xs, ys);
}
