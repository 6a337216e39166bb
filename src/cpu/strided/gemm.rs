//! The dense product over any semiring, blocked for the caches (Goto and van de Geijn, 2008).
//!
//! A thread takes a band of rows. It copies a block of each operand into panels, and adds their terms to a tile of
//! sums that stays in registers. Every sum takes its terms in order, so the bands do not affect it.

use std::ops::Range;

use crate::Result;
use crate::algebra::{DynSemiring, Scalar, Tile, Type};
use crate::host::simd::Cpu;
use crate::host::{self, GRAIN, Scratch, typed, typed_mut, with_same_size_type};
use crate::kernel::{BlasLayout, Gemm, StridedLayout, View};
use crate::storage::Array;

/// The most rows and columns of a block of sums, which stays in L2; and the terms that a panel in L1 has for each.
const BLOCK_ROWS: usize = 192;
const BLOCK_COLUMNS: usize = 512;
const BLOCK_TERMS: usize = 128;
/// Terms that are worth waking a thread for.
const PIECE_TERMS: usize = 32 * GRAIN;

/// A matrix from its first item on.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub(super) values: &'a [u8],
    pub(super) layout: BlasLayout,
}

/// One product of a batch.
pub(super) struct Product<'a> {
    pub(super) semiring: &'a DynSemiring,
    pub(super) operands: [Operand<'a>; 2],
    pub(super) scales: Option<[Scalar; 2]>,
    /// Saxpy, columns and terms.
    pub(super) sizes: [usize; 3],
    /// That of the result, which is by row.
    pub(super) leading: usize,
}

/// Whether faer computes this product. Without the feature `faer`, floats take the kernel in this file too.
pub(super) fn uses_faer(job: &Gemm) -> bool {
    cfg!(feature = "faer") && job.is_blas()
}

pub(super) fn gemm(cpu: Cpu, job: &Gemm, arrays: &[Array], target: &StridedLayout, out: &mut [u8]) -> Result<()> {
    let ([batch, rows, cols, terms], ty, threads) = (job.sizes(), job.semiring.ty(), rayon::current_num_threads());
    let owners = job.operands.each_ref().map(|operand| operand.values(arrays));
    let (values, size) = ([owners[0].host()?.bytes, owners[1].host()?.bytes], ty.size());
    let scale = |view: &View| view.values(arrays).host().map(|own| Scalar::from_bytes(ty, own.at(view.layout.offset)));
    let scales = job.scales.as_ref().map(|[alpha, beta]| Ok([scale(alpha)?, scale(beta)?])).transpose()?;
    let blas_layout = |layout: &StridedLayout| layout.blas_layout().expect("it was laid out so");
    let start = |layout: &StridedLayout, matrix: usize| (layout.offset + matrix * layout.strides[0]) * size;
    let product = |matrix: usize| {
        let operand = |side: usize, layout: &StridedLayout| Operand {
            values: &values[side][start(layout, matrix)..],
            layout: blas_layout(layout),
        };
        let operands = [0, 1].map(|side| operand(side, &job.operands[side].layout));
        Product {
            semiring: &job.semiring,
            operands,
            scales,
            sizes: [rows, cols, terms],
            leading: blas_layout(target).leading,
        }
    };

    let band = match uses_faer(job) {
        true => rows,
        false => {
            let bands = rows.div_ceil(BLOCK_ROWS).next_multiple_of(threads.div_ceil(batch));
            rows.div_ceil(bands)
                .max(PIECE_TERMS / (cols * terms))
                .next_multiple_of(Tile::ROWS)
                .min(BLOCK_ROWS)
                .min(rows)
        }
    };
    let (bands, each) = (rows.div_ceil(band), (PIECE_TERMS / (band * cols * terms)).max(1));
    let first_byte = |unit: usize| start(target, unit / bands) + unit % bands * band * target.strides[1] * size;
    let one_by_one = uses_faer(job) && batch < threads;
    let pieces = host::chunk_ranges(batch * bands, if one_by_one { batch } else { each });
    let bounds: Vec<usize> =
        [0].into_iter().chain(pieces[1..].iter().map(|piece| first_byte(piece.start))).chain([out.len()]).collect();
    let parts = host::split_by(out, &bounds).into_iter().zip(pieces).zip(&bounds);
    host::map_each_with(parts, <[Scratch; 5]>::default, |rooms, ((part, units), skipped)| {
        for unit in units {
            let (product, out, first) =
                (product(unit / bands), &mut part[first_byte(unit) - skipped..], unit % bands * band);
            #[cfg(feature = "faer")]
            if uses_faer(job) {
                super::blas::multiply(&product, out, one_by_one);
                continue;
            }
            product.multiply_band(cpu, first..rows.min(first + band), rooms, out);
        }
    });
    Ok(())
}

impl Operand<'_> {
    /// Copies a block to rows that begin `width` apart. Each is filled up with its last value, so that
    /// an operator never sees one that no operand has.
    fn copy(self, size: usize, [rows, cols]: [Range<usize>; 2], width: usize, out: &mut [u8]) {
        let BlasLayout { by_row, leading } = self.layout;
        let [down, across] = if by_row { [leading, 1] } else { [1, leading] };
        with_same_size_type!(size, C => {
            for (row, places) in rows.zip(typed_mut::<C>(out).chunks_mut(width)) {
                let values = &typed::<C>(self.values)[row * down + cols.start * across..];
                host::copy_strided(values, across, &mut places[..cols.len()]);
                let last = places[cols.len() - 1];
                places[cols.len()..].fill(last);
            }
        })
    }
}

impl Product<'_> {
    /// `out` begins at the band's first item.
    fn multiply_band(
        &self,
        cpu: Cpu,
        rows: Range<usize>,
        [left, right, sums, rooms @ ..]: &mut [Scratch; 5],
        out: &mut [u8],
    ) {
        let (Self { semiring, operands: [a, b], sizes: [_, cols, terms], .. }, size) =
            (self, self.semiring.ty().size());
        let (width, height) = (Tile::columns(size), rows.len().next_multiple_of(Tile::ROWS));
        for columns in host::ranges(0..*cols, BLOCK_COLUMNS) {
            // The sums are in panels as wide as a tile. Those past the edges are dropped.
            let sums = sums.take(height * columns.len().next_multiple_of(width) * size);
            host::fill(semiring.add.neutral.bytes(), sums);
            // A float minimum starts as NaN, and is quicker once it is a number; so its first term goes alone.
            let alone =
                usize::from(semiring.ty().is_float() && semiring.add.neutral.cast(Type::F64).get::<f64>().is_nan());
            for terms in host::ranges(0..alone, 1).chain(host::ranges(alone..*terms, BLOCK_TERMS)) {
                let (left, right) = (left.take(height * terms.len() * size), right.take(terms.len() * width * size));
                a.copy(size, [rows.clone(), terms.clone()], terms.len(), left);
                for (panel, sums) in host::ranges(columns.clone(), width).zip(sums.chunks_mut(height * width * size)) {
                    b.copy(size, [terms.clone(), panel], width, right);
                    let tile = Tile { left, right, sums };
                    match semiring.fused {
                        Some(loops) => (loops.tiles)(cpu, tile),
                        None => self.add_terms(tile, rows.len(), rooms),
                    }
                }
            }
            for (panel, sums) in host::ranges(columns, width).zip(sums.chunks(height * width * size)) {
                for (row, sums) in sums.chunks(width * size).take(rows.len()).enumerate() {
                    let places = &mut out[(row * self.leading + panel.start) * size..][..panel.len() * size];
                    self.store(&sums[..places.len()], rooms, places);
                }
            }
        }
    }

    /// What [`Tile`] asks, for a semiring with no loop of its own: a row's terms are made together, and folded in
    /// halves.
    fn add_terms(&self, Tile { left, right, sums }: Tile<'_>, rows: usize, [first, second]: &mut [Scratch; 2]) {
        let (DynSemiring { add, multiply, .. }, size) = (self.semiring, self.semiring.ty().size());
        let line = Tile::columns(size) * size;
        for (factors, sums) in left.chunks(right.len() / line * size).zip(sums.chunks_mut(line)).take(rows) {
            let (mut terms, mut other) = (first.take(right.len() + line), second.take(right.len() + line));
            other.chunks_mut(line).zip(factors.chunks(size)).for_each(|(spread, factor)| host::fill(factor, spread));
            // The sums come first, so that `any` prefers a term to their starting value.
            terms[..line].copy_from_slice(sums);
            (multiply.each)(&mut terms[line..], [&other[..right.len()], right], [&[]; 2]);
            while terms.len() > line {
                let (half, kept) = (terms.len() / line / 2 * line, (terms.len() / line).div_ceil(2) * line);
                (add.function.each)(&mut other[..half], [&terms[..half], &terms[kept..]], [&[]; 2]);
                other[half..kept].copy_from_slice(&terms[half..kept]);
                (terms, other) = (&mut other[..kept], terms);
            }
            sums.copy_from_slice(terms);
        }
    }

    fn store(&self, sums: &[u8], [first, second]: &mut [Scratch; 2], places: &mut [u8]) {
        let Some([alpha, beta]) = self.scales else { return places.copy_from_slice(sums) };
        let (DynSemiring { add, multiply, .. }, len) = (self.semiring, sums.len());
        let (spread, (new, old)) = (first.take(len), second.take(2 * len).split_at_mut(len));
        // As in BLAS, a beta of zero means that the old values are not read, so a NaN among them does not spread.
        if !beta.is_true() {
            host::fill(alpha.bytes(), spread);
            return (multiply.each)(places, [spread, sums], [&[]; 2]);
        }
        for (scale, values, scaled) in [(alpha, sums, &mut *new), (beta, &*places, &mut *old)] {
            host::fill(scale.bytes(), spread);
            (multiply.each)(scaled, [spread, values], [&[]; 2]);
        }
        (add.function.each)(places, [new, old], [&[]; 2]);
    }
}
