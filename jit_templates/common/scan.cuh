// Exclusive prefix sums in two levels: within tiles, and over the tiles' totals. A reader adds the two, which saves the
// pass that would write the final sums. The kernels that make them are in common/pattern.cu.
//
// Prelude: Offset.
#pragma once
#include "common/warp.cuh"

constexpr u32 SCAN_ITEMS_PER_THREAD = 8;
constexpr u32 SCAN_TILE = BLOCK * SCAN_ITEMS_PER_THREAD;

template <class N> struct ScanOf {
    const N* within_tile;
    const N* before_tile;

    /// The sum of the items before `item`.
    __device__ N before(u64 item) const { return before_tile[item / SCAN_TILE] + within_tile[item]; }

    /// The number of set bits before a position, if this is the scan of the words of `bits`.
    __device__ N rank(const u32* bits, u64 position) const {
        return before(position / WARP) + __popc(bits[position / WARP] & low_bits(position % WARP));
    }
};
using Scan = ScanOf<Offset>;

/// The sum over the threads before this one, in a block of `Threads`. `total` is the sum over all.
template <u32 Threads = BLOCK, class N> __device__ inline N block_exclusive_sum(N mine, N& total) {
    __shared__ N warp_totals[Threads / WARP];
    const N inclusive = warp_inclusive_sum(mine);
    N before = inclusive - mine;
    if (lane() == WARP - 1) warp_totals[warp_in_block()] = inclusive;
    __syncthreads();
    total = 0;
    for (u32 warp = 0; warp < Threads / WARP; ++warp) {
        if (warp < warp_in_block()) before += warp_totals[warp];
        total += warp_totals[warp];
    }
    __syncthreads();
    return before;
}
