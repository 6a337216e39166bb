//! Dot products of two full operands, compiled for a whole semiring.

use super::fused::{LOOK_AHEAD, prefetch_vector};
use super::sums::add_in_lanes;
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Numeric};
use crate::host::{typed, typed_mut};

/// `sums[k]` is the dot product of vector `a_vectors[k]` of `a` with vector `b_vectors[k]` of `b`.
pub(crate) struct FullDots<'a> {
    pub(crate) a: &'a [u8],
    pub(crate) b: &'a [u8],
    pub(crate) a_vectors: &'a [u32],
    /// It may go on past the last sum.
    pub(crate) b_vectors: &'a [u32],
    pub(crate) width: usize,
    pub(crate) sums: &'a mut [u8],
}

impl FullDots<'_> {
    #[inline(always)]
    pub(super) fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        let add = on_pods::<T>(Add::apply);
        let multiply = on_pods::<T>(Multiply::apply);
        let Self { a_vectors, b_vectors, width, .. } = self;
        let a = typed::<T::Pod>(self.a);
        let b = typed::<T::Pod>(self.b);
        let pairs = a_vectors.iter().zip(b_vectors);
        for (k, (sum, (&a_vector, &b_vector))) in typed_mut(self.sums).iter_mut().zip(pairs).enumerate() {
            if let Some(&later) = b_vectors.get(k + LOOK_AHEAD) {
                prefetch_vector(b, later as usize * width, width);
            }
            let xs = &a[a_vector as usize * width..][..width];
            let ys = &b[b_vector as usize * width..][..width];
            *sum = add_in_lanes::<T::Pod, false>(xs, ys, multiply, add);
        }
    }
}
