//! Values in batches that stay in L1.
//!
//! Kernels handle values as bytes. They gather a batch, and hand it to a loop that was compiled for the operator, so
//! the call through a function pointer is paid once for the whole batch.

use crate::algebra::{DynMonoid, DynSemiring, Operands, Scalar, Type, cast_each};
use crate::host::{self, Scratch};
use crate::storage::HostValues;

/// Items in a batch.
pub(super) const BATCH: usize = 1024;

/// Where a batch's items are in an array.
#[derive(Clone, Copy)]
pub(super) enum Places<'a> {
    /// One after another, from this position on.
    From(usize),
    Listed(&'a [usize]),
}

/// Gives an operand's values at any places as one slice, whether or not they are iso.
pub(super) struct Reader<'a> {
    values: HostValues<'a>,
    scratch: Scratch,
}

impl<'a> Reader<'a> {
    pub(super) fn new(values: HostValues<'a>) -> Self {
        Self { values, scratch: Scratch::default() }
    }

    pub(super) fn ty(&self) -> Type {
        self.values.ty
    }

    /// The first `len` values at `places`. Consecutive ones are not copied.
    pub(super) fn read(&mut self, places: Places<'_>, len: usize) -> &[u8] {
        let size = self.values.ty.size();
        match places {
            Places::From(_) if self.values.iso => self.repeat_iso(len),
            Places::From(start) => &self.values.bytes[start * size..][..len * size],
            Places::Listed(list) => self.gather(list[..len].iter().copied()),
        }
    }

    #[inline]
    pub(super) fn gather(&mut self, positions: impl ExactSizeIterator<Item = usize>) -> &[u8] {
        let HostValues { ty, bytes, iso } = self.values;
        if iso {
            return self.repeat_iso(positions.len());
        }
        let out = self.scratch.take(positions.len() * ty.size());
        host::gather(ty.size(), bytes, positions, out);
        out
    }

    /// `len` copies of the iso value. The scratch holds nothing else, so it is filled only when it grows.
    fn repeat_iso(&mut self, len: usize) -> &[u8] {
        /// Every element type's size divides this.
        const MAX_SIZE: usize = 32;
        let bytes = len * self.values.ty.size();
        if self.scratch.capacity() < bytes {
            host::fill(self.values.bytes, self.scratch.take(bytes.next_multiple_of(MAX_SIZE)));
        }
        self.scratch.take(bytes)
    }
}

/// Multiplies a batch of pairs of values, of which `first` is the multiplier's `y` if `flipxy`. The terms are written
/// to `scratch`, unless the multiplier only picks one of its operands.
pub(super) fn terms<'a>(
    semiring: &DynSemiring,
    first: &'a [u8],
    second: &'a [u8],
    flipxy: bool,
    scratch: &'a mut Scratch,
) -> &'a [u8] {
    let operands = Operands::ordered(first, second, flipxy);
    if let Some(side) = semiring.multiply.picked_side() {
        return operands.on(side);
    }
    let out = scratch.take(first.len());
    semiring.multiply.apply_each(out, operands.x, operands.y);
    out
}

/// A function that takes counts, and writes for each the sum of that many copies of `term`.
pub(super) fn sums_of_counts(add: &DynMonoid, term: Scalar) -> impl Fn(&[u32], &mut [u8]) + Sync {
    let ty = term.ty;
    let scaling = add.scaling();
    let sum_is_count = scaling.is_some() && term == Scalar::TRUE.cast(ty);
    move |counts, sums| {
        let count_bytes = bytemuck::cast_slice(counts);
        if sum_is_count {
            cast_each(count_bytes, Type::U32, sums, ty);
        } else if let Some(times) = scaling {
            let mut copies = Scratch::default();
            let copies = copies.take(sums.len());
            host::fill(term.bytes(), copies);
            times.apply_each(sums, copies, cast_batch(count_bytes, Type::U32, ty, &mut Scratch::default()));
        } else {
            for (sum, &count) in sums.chunks_exact_mut(ty.size()).zip(counts) {
                sum.copy_from_slice(add.repeat(term, count.into()).bytes());
            }
        }
    }
}

/// Items of type `from` as type `to`. They are written to `scratch` unless the types are the same.
pub(super) fn cast_batch<'a>(items: &'a [u8], from: Type, to: Type, scratch: &'a mut Scratch) -> &'a [u8] {
    if from == to {
        return items;
    }
    let out = scratch.take(items.len() / from.size() * to.size());
    cast_each(items, from, out, to);
    out
}
