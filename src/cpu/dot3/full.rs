//! A masked product of two full operands (SDDMM), by the semiring's fused loop.
//!
//! Every index matches, so there is no matching and there are no zombies. The cost is the mask's entries times the
//! width.

use crate::algebra::FullDots;
use crate::host::GRAIN;
use crate::host::simd::Cpu;
use crate::kernel::{Dot3, Dots, Operand};
use crate::storage::{Array, PatternView, Structure};
use crate::{Result, burble};

/// Terms in one piece of work, and the fewest entries that a piece has however wide the operands are.
const PIECE_TERMS: usize = 8 * GRAIN;
const MIN_PIECE: usize = 16;

pub(super) struct FullProduct<'a> {
    mask: PatternView<'a>,
    a: &'a [u8],
    b: &'a [u8],
    width: usize,
    full_dots: fn(Cpu, FullDots<'_>),
    /// The position in the mask at which each piece begins, and then the mask's nnz.
    pub(super) bounds: Vec<usize>,
}

impl<'a> FullProduct<'a> {
    /// It is `None` if an operand does not suit the fused loop, or the semiring has none.
    pub(super) fn new(job: &'a Dot3) -> Result<Option<Self>> {
        let Dots { mask, a, b, .. } = &job.dots;
        let Some(loops) = job.semiring.loops(job.flipxy) else { return Ok(None) };
        let (Some(a_values), Some(b_values)) = (full_values(a), full_values(b)) else { return Ok(None) };
        let width = a.core.width;
        let piece_len = (PIECE_TERMS / width).max(MIN_PIECE);
        burble::say!("bucket", "dense-dense", "bucket dense-dense: {} entries", mask.nnz());
        Ok(Some(Self {
            mask: mask.host()?,
            a: a_values.bytes()?,
            b: b_values.bytes()?,
            width,
            full_dots: loops.full_dots,
            bounds: (0..mask.nnz()).step_by(piece_len).chain([mask.nnz()]).collect(),
        }))
    }

    /// Writes the sum of each entry in a piece.
    pub(super) fn compute(&self, cpu: Cpu, piece: usize, sums: &mut [u8]) {
        let start = self.bounds[piece];
        let mut vectors = Vec::new();
        self.mask.list_vectors(start..self.bounds[piece + 1], &mut vectors);
        // The indices run on past the piece, so that the loop can prefetch for the next one.
        let indices = &self.mask.indices[start..];
        (self.full_dots)(
            cpu,
            FullDots { a: self.a, b: self.b, a_vectors: &vectors, b_vectors: indices, width: self.width, sums },
        );
    }
}

/// An operand's values, if it is full, is not iso, and numbers its vectors as the mask does.
fn full_values(operand: &Operand) -> Option<&Array> {
    let is_full = matches!(operand.core.structure, Structure::Full);
    if is_full && operand.vector_map.is_none() { operand.core.values.each() } else { None }
}
