//! Dot products of two full operands, compiled for a whole semiring.

use super::folding::fold_lanes;
use super::fused::{LOOK_AHEAD, prefetch_vector};
use crate::algebra::types::pod::on_pods;
use crate::algebra::{BinaryOp, Numeric};
use crate::host::{typed, typed_mut};

/// `sums[k]` is the dot product of vector `picks[0][k]` of `operands[0]` with vector `picks[1][k]` of `operands[1]`.
pub(crate) struct FullDots<'a> {
    pub(crate) operands: [&'a [u8]; 2],
    pub(crate) picks: [&'a [u32]; 2],
    pub(crate) width: usize,
    pub(crate) sums: &'a mut [u8],
}

impl FullDots<'_> {
    #[inline(always)]
    pub(super) fn run<T: Numeric, Add: BinaryOp<T>, Multiply: BinaryOp<T>>(self) {
        let add = on_pods::<T>(Add::apply);
        let multiply = on_pods::<T>(Multiply::apply);
        let [left, right] = self.operands.map(typed::<T::Pod>);
        let [left_picks, right_picks] = self.picks;
        let width = self.width;
        let pairs = left_picks.iter().zip(right_picks);
        for (k, (sum, (&left_pick, &right_pick))) in typed_mut(self.sums).iter_mut().zip(pairs).enumerate() {
            if let Some(&later) = right_picks.get(k + LOOK_AHEAD) {
                prefetch_vector(right, later as usize * width, width);
            }
            let xs = &left[left_pick as usize * width..][..width];
            let ys = &right[right_pick as usize * width..][..width];
            *sum = fold_lanes::<T::Pod, false>(xs, ys, multiply, add);
        }
    }
}
